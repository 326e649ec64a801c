//! A container as the engine lists it, and its targets.

use std::collections::{BTreeMap, BTreeSet};

use gleaner_net::docker::Port;
use gleaner_template::Value;
use serde::Deserialize;

use crate::target::{Group, Target};

pub(super) const FIELDS: [&str; 13] = [
    "ID",
    "Name",
    "Image",
    "Command",
    "Labels",
    "PrivatePort",
    "PublicPort",
    "PublicPortIP",
    "PortProtocol",
    "NetworkMode",
    "NetworkDriver",
    "IPAddress",
    "Address",
];

/// Engines write an empty list or map as `null`, or leave it out.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Container {
    id: String,
    names: Option<Vec<String>>,
    image: String,
    command: String,
    labels: Option<BTreeMap<String, String>>,
    /// A set, since their order changes from one listing to the next.
    ports: Option<BTreeSet<Port>>,
    host_config: Option<HostConfig>,
    network_settings: Option<NetworkSettings>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct HostConfig {
    network_mode: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct NetworkSettings {
    networks: Option<BTreeMap<String, Option<Network>>>,
}

#[derive(Deserialize)]
struct Network {
    #[serde(default, rename = "IPAddress")]
    ip: String,
}

impl Container {
    /// The key of its group, since a container keeps its name when it is made anew.
    pub(super) fn name(&self) -> Option<&str> {
        Some(self.names.as_ref()?.first()?.trim_start_matches('/'))
    }

    pub(super) fn count_targets(&self) -> usize {
        let networks = self.network_settings.iter().flat_map(|it| &it.networks).flat_map(BTreeMap::values).flatten();
        networks.count().saturating_mul(self.ports.as_ref().map_or(0, BTreeSet::len))
    }

    /// One target for each network and port.
    pub(super) fn into_group(self) -> Option<Group> {
        let (name, ports) = (self.name()?.to_owned(), self.ports?);
        let (labels, mode) = (Value::map(self.labels.unwrap_or_default()), self.host_config.unwrap_or_default());
        let mut targets = Vec::new();
        for (network, settings) in self.network_settings?.networks? {
            let Some(Network { ip }) = settings else { continue };
            let host = if ip.contains(':') { format!("[{ip}]") } else { ip.clone() };
            for Port { private_port, protocol, public_ip, public_port } in &ports {
                let fields = Value::record([
                    ("ID", self.id.as_str().into()),
                    ("Name", name.as_str().into()),
                    ("Image", self.image.as_str().into()),
                    ("Command", self.command.as_str().into()),
                    ("Labels", labels.clone()),
                    ("PrivatePort", private_port.to_string().into()),
                    ("PublicPort", public_port.to_string().into()),
                    ("PublicPortIP", public_ip.as_str().into()),
                    ("PortProtocol", protocol.as_str().into()),
                    ("NetworkMode", mode.network_mode.as_str().into()),
                    ("NetworkDriver", network.as_str().into()),
                    ("IPAddress", ip.as_str().into()),
                    ("Address", format!("{host}:{private_port}").into()),
                ]);
                let id = format!("{name}_{ip}_{public_ip}_{protocol}_{public_port}_{private_port}");
                targets.push(Target { id, fields });
            }
        }
        Some(Group {
            key: name.clone(),
            source: format!("discoverer=docker,container={name},image={}", self.image),
            targets,
        })
    }
}
