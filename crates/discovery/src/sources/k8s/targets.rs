//! From an object to its group of targets.

use gleaner_template::Value;

use super::Role;
use super::api::{Api, Failure};
use super::env::Environments;
use super::objects::{Metadata, Object, Pairs, Port};
use crate::rules::Rules;
use crate::target::{Group, Target};

#[rustfmt::skip]
pub(super) fn fields(role: Role) -> &'static [&'static str] {
    match role {
        Role::Pod => &[
            "Address", "Namespace", "Name", "Annotations", "Labels", "Env", "NodeName", "PodIP", "ControllerName",
            "ControllerKind", "ContName", "Image", "Port", "PortName", "PortProtocol",
        ],
        Role::Service => &[
            "Address", "Namespace", "Name", "Annotations", "Labels", "Port", "PortName", "PortProtocol", "ClusterIP",
            "ExternalName", "Type",
        ],
    }
}

/// Which of the costly fields some rule reads. The others are left empty, so a change to them renders nothing.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    annotations: bool,
    labels: bool,
    env: bool,
}

impl Wanted {
    pub(super) fn by(rules: &Rules) -> Self {
        Self { annotations: rules.read("Annotations"), labels: rules.read("Labels"), env: rules.read("Env") }
    }
}

pub(super) struct Builder {
    role: Role,
    wanted: Wanted,
    pub(super) environments: Environments,
}

impl Builder {
    pub(super) fn new(role: Role, wanted: Wanted) -> Self {
        Self { role, wanted, environments: Environments::default() }
    }

    pub(super) fn key(&self, object: &Object<'_>) -> String {
        [self.kind(), &object.metadata.namespace, &object.metadata.name].join("/")
    }

    /// The most that its group can have.
    pub(super) fn count_targets(&self, Object { spec, .. }: &Object<'_>) -> usize {
        match self.role {
            Role::Pod => spec.containers.as_deref().unwrap_or_default().iter().map(|it| it.ports.len().max(1)).sum(),
            Role::Service => spec.ports.len(),
        }
    }

    pub(super) async fn group(&mut self, key: String, object: &Object<'_>, api: &Api) -> Result<Group, Failure> {
        let targets = match self.role {
            Role::Pod => self.of_pod(object, api).await?,
            Role::Service => self.of_service(object),
        };
        let (kind, namespace, name) = (self.kind(), &*object.metadata.namespace, &*object.metadata.name);
        let source = format!("discoverer=k8s,kind={kind},namespace={namespace},{kind}_name={name}");
        Ok(Group { key, source, targets })
    }

    async fn of_pod(&mut self, pod: &Object<'_>, api: &Api) -> Result<Vec<Target>, Failure> {
        let (namespace, name, ip) = (&*pod.metadata.namespace, &*pod.metadata.name, &*pod.status.pod_ip);
        let mut targets = Vec::new();
        // A pod that has ended still shows its address, which another may have by now.
        if ip.is_empty() || matches!(&*pod.status.phase, "Succeeded" | "Failed") {
            return Ok(targets);
        }
        let (annotations, labels) = self.maps(&pod.metadata);
        let controller = pod.metadata.owner_references.iter().find(|owner| owner.controller);
        for container in pod.spec.containers.as_deref().unwrap_or_default() {
            let env = match self.wanted.env {
                true => self.environments.of(container, namespace, api).await?,
                false => map(None),
            };
            for port in container.ports.iter().map(Some).chain(container.ports.is_empty().then_some(None)) {
                let fields = Value::record([
                    ("Address", port.map_or_else(|| ip.into(), |port| address(ip, port))),
                    ("Namespace", namespace.into()),
                    ("Name", name.into()),
                    ("Annotations", annotations.clone()),
                    ("Labels", labels.clone()),
                    ("Env", env.clone()),
                    ("NodeName", (*pod.spec.node_name).into()),
                    ("PodIP", ip.into()),
                    ("ControllerName", controller.map_or("", |owner| &owner.name).into()),
                    ("ControllerKind", controller.map_or("", |owner| &owner.kind).into()),
                    ("ContName", (*container.name).into()),
                    ("Image", (*container.image).into()),
                    ("Port", port.map(|port| port.number.to_string()).unwrap_or_default().into()),
                    ("PortName", port.map_or("", |port| &port.name).into()),
                    ("PortProtocol", port.map_or("", |port| &port.protocol).into()),
                ]);
                targets.push(Target { id: id(&[namespace, name, &container.name], port), fields });
            }
        }
        Ok(targets)
    }

    fn of_service(&self, Object { metadata, spec, .. }: &Object<'_>) -> Vec<Target> {
        if spec.cluster_ip.is_empty() {
            return Vec::new();
        }
        let (namespace, name) = (&*metadata.namespace, &*metadata.name);
        let (annotations, labels) = self.maps(metadata);
        let target = |port: &Port<'_>| Target {
            id: id(&[namespace, name], Some(port)),
            fields: Value::record([
                ("Address", address(&format!("{name}.{namespace}.svc"), port)),
                ("Namespace", namespace.into()),
                ("Name", name.into()),
                ("Annotations", annotations.clone()),
                ("Labels", labels.clone()),
                ("Port", port.number.to_string().into()),
                ("PortName", (*port.name).into()),
                ("PortProtocol", (*port.protocol).into()),
                ("ClusterIP", (*spec.cluster_ip).into()),
                ("ExternalName", (*spec.external_name).into()),
                ("Type", (*spec.r#type).into()),
            ]),
        };
        spec.ports.iter().map(target).collect()
    }

    /// The annotations and the labels.
    fn maps(&self, Metadata { annotations, labels, .. }: &Metadata<'_>) -> (Value, Value) {
        (map(self.wanted.annotations.then_some(annotations)), map(self.wanted.labels.then_some(labels)))
    }

    fn kind(&self) -> &'static str {
        match self.role {
            Role::Pod => "pod",
            Role::Service => "service",
        }
    }
}

fn map(pairs: Option<&Pairs<'_>>) -> Value {
    Value::map(pairs.into_iter().flatten().map(|(key, value)| (&**key, &**value)))
}

fn address(host: &str, Port { number, .. }: &Port<'_>) -> Value {
    if host.contains(':') { format!("[{host}]:{number}") } else { format!("{host}:{number}") }.into()
}

fn id(names: &[&str], port: Option<&Port<'_>>) -> String {
    let names = names.join("_");
    match port {
        Some(port) => format!("{names}_{}_{}", port.protocol.to_ascii_lowercase(), port.number),
        None => names,
    }
}
