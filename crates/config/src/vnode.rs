//! Virtual nodes.

use std::collections::BTreeMap;

use crate::diagnostic::{Error, Path};
use crate::files::check_name_length;
use crate::files::common_keys::{labels, text};
use crate::node::Node;
use crate::peer::Peer;

/// A host that jobs can file their charts under.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vnode {
    /// What jobs call it.
    pub name: String,
    /// What the dashboard calls it.
    pub hostname: String,
    /// A UUID, as it was written.
    pub guid: String,
    /// The host's labels.
    pub labels: BTreeMap<String, String>,
    /// The plugin that it is borrowed from, for the modules that are taken from there.
    pub peer: Option<Peer>,
}

/// A hostname or a GUID, which no two vnodes of one plugin may share.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UniqueValue {
    /// `hostname` or `guid`.
    pub key: &'static str,
    text: String,
    peer: Option<Peer>,
}

impl Vnode {
    /// Reads what the daemon sends for the vnode `name`, which is also its hostname unless the payload gives one.
    ///
    /// Text that the protocol cannot carry is refused and not repaired, as a repaired host would be another host.
    pub fn from_payload(name: &str, payload: &Node) -> Result<Self, Error> {
        Self::read(payload, Path::Root, Some(name))
    }

    /// Its hostname, and its GUID in one spelling.
    pub fn unique_values(&self) -> [UniqueValue; 2] {
        let values = [("hostname", self.hostname.clone()), ("guid", digits(&self.guid).map(char::from).collect())];
        values.map(|(key, text)| UniqueValue { key, text, peer: self.peer })
    }

    /// The key of a [unique value](Self::unique_values) that the two share. Names are not compared.
    pub fn clashes_with(&self, other: &Self) -> Option<&'static str> {
        self.unique_values().into_iter().zip(other.unique_values()).find_map(|(a, b)| (a == b).then_some(a.key))
    }

    /// Reads one vnode. Without a `name` it is named after its hostname.
    pub(crate) fn read(node: &Node, path: Path<'_>, name: Option<&str>) -> Result<Self, Error> {
        if node.as_map().is_none() {
            return Err(Error::new(node.line(), path, "a vnode must be a map of `key: value` pairs"));
        }
        let blame = |key, cause| Error::new(node.get(key).unwrap_or(node).line(), path.key(key), cause);
        let required = |key, default| text(node, path, key)?.or(default).ok_or_else(|| blame(key, "missing; add it"));

        let hostname = required("hostname", name)?;
        let (name, name_key) = name.map_or((hostname, "hostname"), |name| (name, "name"));
        for (key, text) in [(name_key, name), ("hostname", hostname)] {
            check_name_length(text).map_err(|error| error.or_at(node.get(key).unwrap_or(node), path.key(key)))?;
        }
        check_name(name).map_err(|cause| blame(name_key, cause))?;
        check_word(hostname).map_err(|cause| blame("hostname", cause))?;
        let guid = required("guid", None)?;
        check_uuid(guid).map_err(|cause| blame("guid", cause))?;

        let labels = labels(node, path)?;
        for entry in node.get("labels").map(Node::entries).unwrap_or_default() {
            check_word(entry.key())
                .and(check_field(entry.value().as_str().unwrap_or_default()))
                .map_err(|cause| Error::new(entry.line(), path.key("labels").key(entry.key()), cause))?;
        }
        Ok(Self { name: name.into(), hostname: hostname.into(), guid: guid.into(), labels, peer: None })
    }
}

type Verdict = Result<(), &'static str>;

/// A name becomes part of an id.
fn check_name(name: &str) -> Verdict {
    if name.contains(|c: char| c.is_whitespace() || matches!(c, ':' | '=' | '\'' | '"' | '\\')) {
        return Err("a vnode's name cannot hold white space, `:`, `=`, a quote or a backslash");
    }
    check_word(name)
}

fn check_word(text: &str) -> Verdict {
    if text.is_empty() || text.trim() != text {
        return Err("cannot be empty, or start or end with white space");
    }
    check_field(text)
}

/// The daemon reads these texts between single quotes, where a backslash escapes the closing one.
fn check_field(text: &str) -> Verdict {
    if text.contains(|c: char| c == '\'' || c.is_control()) {
        return Err("cannot hold `'` or a control character");
    }
    let backslashes = text.len() - text.trim_end_matches('\\').len();
    if backslashes.is_multiple_of(2) { Ok(()) } else { Err("cannot end in a lone backslash") }
}

fn check_uuid(guid: &str) -> Verdict {
    let groups = || guid.split('-').map(str::len);
    let is_uuid =
        (groups().eq([8, 4, 4, 4, 12]) || groups().eq([32])) && digits(guid).all(|digit| digit.is_ascii_hexdigit());
    if is_uuid { Ok(()) } else { Err("expected a UUID, such as `uuidgen` prints") }
}

fn digits(guid: &str) -> impl Iterator<Item = u8> {
    guid.bytes().filter(|&byte| byte != b'-').map(|byte| byte.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const GUID: &str = "a1d4e7f0-2b5c-4869-8ace-13579bdf0246";
    const OTHER: &str = "0b9c3d1e64f24a578b30c2d5e8f1a496";

    fn read(name: &str, payload: Value) -> Result<Vnode, Error> {
        Vnode::from_payload(name, &payload.into())
    }

    #[test]
    fn the_hostname_defaults_to_the_name_and_is_freer_than_it() {
        let hostname = |payload| read("kiln.lan", payload).unwrap().hostname;
        assert_eq!(hostname(json!({"guid": GUID, "name": "ignored", "hostname": "", "labels": null})), "kiln.lan");
        assert_eq!(hostname(json!({"guid": OTHER, "hostname": r"hall 2: kiln\\"})), r"hall 2: kiln\\");
    }

    #[test]
    fn what_the_protocol_cannot_carry_is_refused_by_its_key() {
        #[rustfmt::skip]
        let cases = [
            ("a=b", json!({"guid": GUID}),                            "`name`"),
            ("",    json!({"guid": GUID, "hostname": "a"}),           "`name`"),
            ("a",   json!([]),                                        "a vnode must be a map"),
            ("a",   json!({}),                                        "`guid`: missing"),
            ("a",   json!({"guid": "12"}),                            "`guid`"),
            ("a",   json!({"guid": GUID.replace('a', "g")}),          "`guid`"),
            ("a",   json!({"guid": format!("{OTHER}----")}),          "`guid`"),
            ("a",   json!({"guid": GUID, "hostname": "o'ven"}),       "`hostname`"),
            ("a",   json!({"guid": GUID, "hostname": "oven "}),       "`hostname`"),
            ("a",   json!({"guid": GUID, "labels": {"": "a"}}),       "`labels.`"),
            ("a",   json!({"guid": GUID, "labels": {"hall": "a\n"}}), "`labels.hall`"),
            ("a",   json!({"guid": GUID, "labels": {"hall": "a\\"}}), "`labels.hall`"),
        ];
        for (name, payload, want) in cases {
            let error = read(name, payload).unwrap_err().to_string();
            assert!(error.starts_with(want), "{error}");
        }
    }

    #[test]
    fn guids_clash_however_they_are_written() {
        let vnode = |name, guid: &str| read(name, json!({"guid": guid})).unwrap();
        let kiln = vnode("kiln", GUID);
        assert_eq!(kiln.clashes_with(&vnode("oven", &GUID.to_uppercase().replace('-', ""))), Some("guid"));
        assert_eq!(kiln.clashes_with(&vnode("kiln", OTHER)), Some("hostname"));
        assert_eq!(kiln.clashes_with(&vnode("oven", OTHER)), None);
    }
}
