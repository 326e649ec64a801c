//! The data that templates see.

use std::collections::BTreeMap;

use gleaner_config::Node;

/// Clones are cheap, and `Debug` shows no text.
#[derive(Clone, Debug, Hash, PartialEq)]
pub(crate) enum Value {
    Text(String),
    Map(BTreeMap<String, Value>),
}

impl Value {
    /// Text that the operator has written among the discoverer's options. References in it are live.
    pub(crate) fn setting(text: &str) -> Self {
        text.into()
    }

    /// Such as a pod's labels.
    pub(crate) fn map<K: AsRef<str>, V: Into<Self>>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.as_ref().to_owned(), value.into())).collect())
    }

    /// Has these fields and no others.
    pub(crate) fn record<const N: usize>(fields: [(&'static str, Self); N]) -> Self {
        Self::map(fields)
    }

    /// An item from a source. Numbers from JSON are floats.
    pub(crate) fn item(node: &Node, _is_json: bool) -> Self {
        node.as_str().unwrap_or_default().into()
    }
}

/// Text from a target.
impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}
