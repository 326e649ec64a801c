//! What targets need of the API's objects. All else is skipped unread, and text is borrowed from the answer.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use gleaner_net::{Bounded, overlong_list};
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Error;

/// The parser's own message is withheld, since it can quote a value.
pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Error> {
    const FOREIGN: &str = "the answer is not what the Kubernetes API gives; check the server's address";
    serde_json::from_slice(json).map_err(|error| Error::new(overlong_list(&error).as_deref().unwrap_or(FOREIGN)))
}

/// Of any list within an object.
pub(super) const MOST_ITEMS: usize = 10_000;

/// Keeps one item more than a list may have, and skips the rest. Whoever may create a pod can make one long, so that
/// must not fail the page.
pub(super) struct List<T>(Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while self.len() <= MOST_ITEMS {
            let Some(item) = items.next_element()? else { return Ok(self) };
            self.0.push(item);
        }
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(self)
    }
}

/// Whether a namespace, a node, a ConfigMap or a Secret could have this name. If so, it is safe in a path, a
/// selector and a message.
pub(super) fn is_name(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    text.len() <= 253
        && text.bytes().next().is_some_and(is_plain)
        && text.bytes().all(|byte| is_plain(byte) || matches!(byte, b'-' | b'.'))
}

/// A bare `Cow` would be copied wherever it is inside another type.
#[derive(Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

pub(super) type Pairs<'a> = BTreeMap<Text<'a>, Text<'a>>;

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
pub(super) struct Page<'a> {
    pub(super) metadata: PageMetadata,
    pub(super) items: Option<Bounded<Object<'a>, 100_000>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PageMetadata {
    pub(super) resource_version: String,
    #[serde(default)]
    pub(super) r#continue: String,
}

/// A pod or a service. One type reads both, as their fields do not clash.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Object<'a> {
    pub(super) metadata: Metadata<'a>,
    pub(super) spec: Spec<'a>,
    pub(super) status: Status<'a>,
}

impl Object<'_> {
    /// Whether one of its lists has more than [`MOST_ITEMS`].
    pub(super) fn is_overlong(&self) -> bool {
        let containers = self.spec.containers.as_deref().unwrap_or_default();
        let own = [self.metadata.owner_references.len(), self.spec.ports.len(), containers.len()];
        let inner = containers.iter().flat_map(|it| [it.ports.len(), it.env_from.len(), it.env.len()]);
        inner.chain(own).any(|length| length > MOST_ITEMS)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", rename_all = "camelCase")]
pub(super) struct Metadata<'a> {
    pub(super) name: Text<'a>,
    pub(super) namespace: Text<'a>,
    pub(super) resource_version: Text<'a>,
    pub(super) labels: Pairs<'a>,
    pub(super) annotations: Pairs<'a>,
    pub(super) owner_references: List<Owner<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Owner<'a> {
    pub(super) name: Text<'a>,
    pub(super) kind: Text<'a>,
    pub(super) controller: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", rename_all = "camelCase")]
pub(super) struct Spec<'a> {
    pub(super) node_name: Text<'a>,
    /// Null in a bookmark.
    pub(super) containers: Option<List<Container<'a>>>,
    pub(super) ports: List<Port<'a>>,
    #[serde(rename = "clusterIP")]
    pub(super) cluster_ip: Text<'a>,
    pub(super) external_name: Text<'a>,
    pub(super) r#type: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Status<'a> {
    #[serde(rename = "podIP")]
    pub(super) pod_ip: Text<'a>,
    pub(super) phase: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", rename_all = "camelCase")]
pub(super) struct Container<'a> {
    pub(super) name: Text<'a>,
    pub(super) image: Text<'a>,
    pub(super) ports: List<Port<'a>>,
    pub(super) env_from: List<Import<'a>>,
    pub(super) env: List<Variable<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Port<'a> {
    pub(super) name: Text<'a>,
    #[serde(rename = "port", alias = "containerPort")]
    pub(super) number: i32,
    pub(super) protocol: Text<'a>,
}

/// All the keys of a ConfigMap or a Secret, as variables.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", rename_all = "camelCase")]
pub(super) struct Import<'a> {
    pub(super) prefix: Text<'a>,
    pub(super) config_map_ref: Option<Reference<'a>>,
    pub(super) secret_ref: Option<Reference<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", rename_all = "camelCase")]
pub(super) struct Variable<'a> {
    pub(super) name: Text<'a>,
    pub(super) value: Text<'a>,
    pub(super) value_from: ValueFrom<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", rename_all = "camelCase")]
pub(super) struct ValueFrom<'a> {
    pub(super) config_map_key_ref: Option<Reference<'a>>,
    pub(super) secret_key_ref: Option<Reference<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Reference<'a> {
    pub(super) name: Text<'a>,
    pub(super) key: Text<'a>,
}

/// A ConfigMap or a Secret.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Store<'a> {
    pub(super) data: BTreeMap<Text<'a>, Option<Text<'a>>>,
}
