//! Pipelines of service discovery, as they are written.

mod legacy;

use std::fmt;

use crate::diagnostic::{Error, Path, Warning, nearest};
use crate::files::check_name_length;
use crate::files::common_keys::{boolean, field, text};
use crate::node::Node;
use crate::peer::Peer;
use crate::scalar;

const KEYS: [&str; 8] = ["name", "disabled", "discoverer", "services", "shard", "discover", "classify", "compose"];
const RULE_KEYS: [&str; 3] = ["id", "match", "config_template"];
const SHARD_KEYS: [&str; 2] = ["replicas", "index"];
/// Each target is scored once for each replica.
const MOST_REPLICAS: u32 = 1000;

/// The ways of finding targets, in the order in which the dashboard is told of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DiscovererKind {
    /// The sockets that listen on this machine.
    Listeners,
    /// The pods and services of a cluster.
    Kubernetes,
    /// The items of a list at some URL.
    Http,
    /// The devices in some networks.
    Snmp,
    /// The running containers of an engine.
    Docker,
}

impl DiscovererKind {
    /// Every kind.
    pub const ALL: [Self; 5] = [Self::Listeners, Self::Kubernetes, Self::Http, Self::Snmp, Self::Docker];
    /// What to say of any other name.
    pub const UNKNOWN: &str = "the discoverer must be `net_listeners`, `docker`, `k8s`, `http` or `snmp`";

    /// The kind that is written as `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// How it is written.
    pub fn name(self) -> &'static str {
        match self {
            Self::Listeners => "net_listeners",
            Self::Kubernetes => "k8s",
            Self::Http => "http",
            Self::Snmp => "snmp",
            Self::Docker => "docker",
        }
    }
}

/// A pipeline's identity, shown as `<discoverer>:<name>`, after its peer's name if it has one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PipelineId {
    /// Its discoverer.
    pub kind: DiscovererKind,
    /// The operator's name for it.
    pub name: String,
    /// The plugin that it is borrowed from, for the modules that are taken from there.
    pub peer: Option<Peer>,
}

impl PipelineId {
    /// Makes a name fit for an id, or refuses it.
    pub fn new(kind: DiscovererKind, name: &str) -> Result<Self, Error> {
        let name = name.trim().replace([' ', '/', '\\', ':', '*', '?', '"', '<', '>', '|'], "_");
        check_name_length(&name)?;
        match name.chars().find(|c| matches!(c, '=' | '\'') || c.is_control() || c.is_whitespace()) {
            Some(unfit) => Err(Error::unplaced(format_args!("a pipeline's name cannot hold {unfit:?}"))),
            None if name.is_empty() => Err(Error::unplaced("a pipeline needs a `name`")),
            None => Ok(Self { kind, name, peer: None }),
        }
    }
}

impl fmt::Display for PipelineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.peer.iter().try_for_each(|peer| write!(f, "{peer}:"))?;
        write!(f, "{}:{}", self.kind.name(), self.name)
    }
}

/// One pipeline. What its options and templates mean is for the caller to find out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pipeline {
    /// Its discoverer and its name.
    pub id: PipelineId,
    /// The discoverer's options.
    pub options: Node,
    /// At least one, in written order.
    pub rules: Vec<Rule>,
    /// Which of the targets are this process's, if not all.
    pub shard: Option<Shard>,
}

/// What to make of the targets that match. The two templates are text nodes, which keep their lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// Names the rule in messages, and is the module of its jobs unless they say.
    pub id: String,
    /// Gives `true` for a target that matches.
    pub condition: Node,
    /// Gives the jobs. Without it, a target that matches goes through no further rule.
    pub template: Option<Node>,
}

/// One of several processes that split a pipeline's targets among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// How many there are, at least 1.
    pub replicas: u32,
    /// Which of them this is, from 0. Without it, the number at the end of the host's name.
    pub index: Option<u32>,
}

/// What a file under `<plugin>/sd/` holds.
#[derive(Clone, Debug, Default)]
pub struct PipelineFile {
    /// `None` if the file is empty or turns itself off.
    pub pipeline: Option<Pipeline>,
    /// What was passed over.
    pub warnings: Vec<Warning>,
}

impl PipelineFile {
    /// Reads the bytes of the file at `path`, after which the pipeline is named unless it says.
    pub fn parse(path: &std::path::Path, bytes: &[u8]) -> Result<Self, Error> {
        let (document, mut warnings) = Node::from_contents(bytes)?;
        if document.is_null() || field(&document, Path::Root, "disabled", boolean)? == Some(true) {
            return Ok(Self::default());
        }
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = text(&document, Path::Root, "name")?.filter(|name| !name.trim().is_empty()).unwrap_or(&stem);
        let document = legacy::convert(&document, &mut warnings)?;
        Ok(Self { pipeline: Some(Pipeline::read(name, &document, &mut warnings)?), warnings })
    }
}

impl Pipeline {
    /// Reads what the daemon sends for the pipeline `id`. Its `name` and `disabled` are ignored.
    pub fn from_payload(id: &PipelineId, payload: &Node) -> Result<Self, Error> {
        let pipeline = Self::read(&id.name, payload, &mut Vec::new())?;
        let cause = || Error::new(None, Path::Root.key("discoverer"), format_args!("must be `{}`", id.kind.name()));
        Some(pipeline).filter(|pipeline| pipeline.id.kind == id.kind).ok_or_else(cause)
    }

    /// Whether a job of `module` could come of it. Doubt counts as yes, as where a target can choose the module.
    pub fn may_propose(&self, module: &str) -> bool {
        let is_choice = |line: &str| line.contains("module") && (line.contains(module) || line.contains("{{"));
        let may = |rule: &Rule| {
            let Some(template) = rule.template.as_ref().and_then(Node::as_str) else { return false };
            rule.id.starts_with(module) || template.contains("toYaml") || template.lines().any(is_choice)
        };
        self.id.kind == DiscovererKind::Http || self.rules.iter().any(may)
    }

    fn read(name: &str, document: &Node, warnings: &mut Vec<Warning>) -> Result<Self, Error> {
        let fault = |key, cause| Error::new(document.get(key).unwrap_or(document).line(), Path::Root.key(key), cause);
        warnings.extend(unknown_keys(document, Path::Root, &KEYS));
        // A form sends the discoverers that are not chosen as null.
        let given = document.get("discoverer").map(Node::entries).unwrap_or_default();
        let chosen: Vec<_> = given.iter().filter(|entry| given.len() == 1 || !entry.value().is_null()).collect();
        let [discoverer] = chosen[..] else {
            return Err(fault("discoverer", "expected one discoverer with its options, such as `docker: {}`"));
        };
        let kind =
            DiscovererKind::named(discoverer.key()).ok_or_else(|| fault("discoverer", DiscovererKind::UNKNOWN))?;
        let id = PipelineId::new(kind, name).map_err(|error| error.or_at(document, Path::Root.key("name")))?;

        let (list, mut rules) = (Path::Root.key("services"), Vec::new());
        for (index, item) in document.get("services").and_then(Node::as_list).unwrap_or_default().iter().enumerate() {
            if item.is_null() {
                warnings.push(Warning::empty_item(item, list.index(index)));
                continue;
            }
            warnings.extend(unknown_keys(item, list.index(index), &RULE_KEYS));
            rules.push(Rule::read(item, list.index(index))?);
        }
        if rules.is_empty() {
            return Err(fault("services", "expected a list of at least one rule"));
        }
        let shard = document.get("shard").filter(|shard| !shard.is_null());
        warnings.extend(shard.into_iter().flat_map(|shard| unknown_keys(shard, Path::Root.key("shard"), &SHARD_KEYS)));
        Ok(Self {
            id,
            options: discoverer.value().clone(),
            rules,
            shard: shard.map(Shard::read).transpose()?.flatten(),
        })
    }
}

impl Rule {
    /// The module that a rule's id stands for. Converting a file of the earlier form gives ids such as `nginx_2`.
    pub fn module(id: &str, exists: impl Fn(&str) -> bool) -> &str {
        match id.rsplit_once('_') {
            Some((module, count)) if count.parse::<u32>().is_ok() && !exists(id) && exists(module) => module,
            _ => id,
        }
    }

    fn read(item: &Node, path: Path<'_>) -> Result<Self, Error> {
        let written = |key| Ok(text(item, path, key)?.filter(|text| !text.trim().is_empty()).and(item.get(key)));
        let required =
            |key| written(key)?.ok_or_else(|| Error::new(item.line(), path, format_args!("a rule needs `{key}`")));
        let id = required("id")?.as_str().unwrap_or_default().trim().to_owned();
        Ok(Self { id, condition: required("match")?.clone(), template: written("config_template")?.cloned() })
    }
}

impl Shard {
    /// A form sends an empty map for none.
    fn read(shard: &Node) -> Result<Option<Self>, Error> {
        let path = Path::Root.key("shard");
        let number = |key, range: std::ops::Range<u32>| {
            field(shard, path, key, |value| {
                let number = scalar::integer(value.as_str().unwrap_or_default()).map_err(Error::unplaced)?;
                let cause = || Error::unplaced(format_args!("must be from {} to {}", range.start, range.end - 1));
                u32::try_from(number).ok().filter(|number| range.contains(number)).ok_or_else(cause)
            })
        };
        match number("replicas", 1..MOST_REPLICAS + 1)? {
            Some(replicas) => Ok(Some(Self { replicas, index: number("index", 0..replicas)? })),
            None if shard.as_map().is_some_and(<[_]>::is_empty) => Ok(None),
            None => Err(Error::new(shard.line(), path, "expected `replicas:` and their number below it")),
        }
    }
}

fn unknown_keys(map: &Node, path: Path<'_>, keys: &[&str]) -> Vec<Warning> {
    let unknown = map.entries().iter().filter(|entry| !keys.contains(&entry.key()) && !entry.has_anchor);
    unknown.map(|entry| Warning::unknown_key(entry, path, nearest(entry.key(), keys.iter().copied()))).collect()
}

#[cfg(test)]
mod tests;
