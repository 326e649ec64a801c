//! The data that templates see.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use gleaner_config::Node;

use crate::digest::digest;
use crate::target::Target;
use crate::{Origin, Text};

/// Text and numbers know where they came from. Clones are cheap, and `Debug` shows no text.
#[derive(Clone, Default, Hash, PartialEq)]
pub enum Value {
    /// No value.
    #[default]
    Nil,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64, Origin),
    /// Any other number.
    Float(Float, Origin),
    /// A string.
    Text(Text),
    /// Go's slice.
    List(Arc<[Value]>),
    /// Go's map, with text for keys.
    Map(Map),
    /// Go's struct.
    Record(Arc<[(&'static str, Value)]>),
    /// What a template starts with. Its fields can be had only by name, so it is known which of them rules read.
    Target(Arc<Target>),
    /// The thing that the [`Host`](crate::Host) lends. Its functions may change it, so each field is asked of it anew.
    Lent,
}

/// A float that can be hashed.
#[derive(Clone, Copy, PartialEq)]
pub struct Float(pub f64);

impl Hash for Float {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

/// Entries in the order of their keys, of which none occurs twice.
#[derive(Clone, Default, Hash, PartialEq)]
pub struct Map(Arc<[(Text, Value)]>);

impl Map {
    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.binary_search_by(|(known, _)| known.as_str().cmp(key)).ok().map(|index| &self.0[index].1)
    }

    /// All of them.
    pub fn entries(&self) -> &[(Text, Value)] {
        &self.0
    }
}

/// Of two equal keys the last counts.
impl FromIterator<(Text, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(entries: I) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.reverse();
        entries.sort_by(|(a, _), (b, _)| a.as_str().cmp(b.as_str()));
        entries.dedup_by(|(a, _), (b, _)| a.as_str() == b.as_str());
        Self(entries.into())
    }
}

impl Value {
    /// Text that the operator has written among the discoverer's options. References in it are live.
    pub fn setting(text: &str) -> Self {
        Self::Text(Text::new(text, Origin::Setting))
    }

    /// Such as a pod's labels.
    pub fn map<K: AsRef<str>, V: Into<Self>>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        let entry = |(key, value): (K, V)| (Text::new(key.as_ref(), Origin::Target), value.into());
        Self::Map(entries.into_iter().map(entry).collect())
    }

    /// Has these fields and no others.
    pub fn record<const N: usize>(fields: [(&'static str, Self); N]) -> Self {
        Self::Record(fields.into())
    }

    /// An item from a source. Numbers from JSON are floats.
    pub fn item(node: &Node, is_json: bool) -> Self {
        Self::of_node(node, is_json, Origin::ItemKey, Origin::Target)
    }

    /// A document whose keys and values have these origins.
    pub(crate) fn of_node(node: &Node, is_json: bool, keys: Origin, values: Origin) -> Self {
        let inner = |node| Self::of_node(node, is_json, keys, values);
        if let Some(text) = node.as_str() {
            let typed = node.as_plain().and_then(|plain| Self::of_plain(plain, is_json, values));
            typed.unwrap_or_else(|| Self::Text(Text::new(text, values)))
        } else if let Some(entries) = node.as_map() {
            Self::Map(entries.iter().map(|entry| (Text::new(entry.key(), keys), inner(entry.value()))).collect())
        } else {
            node.as_list().map_or(Self::Nil, |items| items.iter().map(inner).collect())
        }
    }

    /// A whole number that would not print as it was spelled, such as `0123`, stays text.
    fn of_plain(plain: &str, is_json: bool, origin: Origin) -> Option<Self> {
        match plain {
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(Self::Bool(true)),
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(Self::Bool(false)),
            _ if is_json || plain.contains('.') => plain.parse().ok().map(|float| Self::Float(Float(float), origin)),
            _ => plain.parse().ok().filter(|int: &i64| int.to_string() == plain).map(|int| Self::Int(int, origin)),
        }
    }

    /// What `.name` gives.
    pub fn field(&self, name: &str) -> Option<Self> {
        match (self, name) {
            (Self::Map(map), _) => map.get(name).cloned(),
            (Self::Record(fields), _) => fields.iter().find(|(known, _)| *known == name).map(|(_, it)| it.clone()),
            (Self::Target(target), "TUID") => Some(target.id.as_str().into()),
            (Self::Target(target), "Hash") => {
                Some(Self::Int(digest(&target.id).cast_signed() & i64::MAX, Origin::Target))
            }
            (Self::Target(target), _) => target.fields.field(name),
            _ => None,
        }
    }

    /// Whether `if` takes it.
    pub(crate) fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(truth) => *truth,
            Self::Int(int, _) => *int != 0,
            Self::Float(Float(float), _) => *float != 0.0,
            Self::Text(_) | Self::List(_) | Self::Map(_) => self.len() != Some(0),
            Self::Record(_) | Self::Target(_) | Self::Lent => true,
        }
    }

    /// The bytes of text, or the values in a list or a map.
    pub(crate) fn len(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.as_str().len()),
            Self::List(items) => Some(items.len()),
            Self::Map(map) => Some(map.0.len()),
            _ => None,
        }
    }

    /// Go's name for its kind.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Nil => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(..) => "int",
            Self::Float(..) => "float64",
            Self::Text(_) => "string",
            Self::List(_) => "slice",
            Self::Map(_) => "map",
            Self::Record(_) => "struct",
            Self::Target(_) | Self::Lent => "ptr",
        }
    }

    /// Go's name for its type.
    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "<nil>",
            Self::List(_) => "[]interface {}",
            Self::Map(_) => "map[string]interface {}",
            _ => self.kind(),
        }
    }

    /// The origin of whatever is computed from it: the least trusted of all that it holds.
    pub fn origin(&self) -> Origin {
        match self {
            Self::Nil | Self::Bool(_) => Origin::Template,
            Self::Int(_, origin) | Self::Float(_, origin) => *origin,
            Self::Text(text) => text.origin().derived(),
            Self::List(items) => Origin::of_all(items.iter().map(Self::origin)),
            Self::Map(map) => Origin::of_all(map.0.iter().map(|(key, it)| key.origin().derived().max(it.origin()))),
            Self::Record(fields) => Origin::of_all(fields.iter().map(|(_, value)| value.origin())),
            Self::Target(_) | Self::Lent => Origin::Target,
        }
    }

    /// The same, with nothing in it trusted more than `origin`.
    pub(crate) fn tainted(self, origin: Origin) -> Self {
        let inner = |value: &Self| value.clone().tainted(origin);
        match self {
            _ if origin == Origin::Template => self,
            Self::Nil | Self::Bool(_) | Self::Target(_) | Self::Lent => self,
            Self::Int(int, own) => Self::Int(int, own.max(origin)),
            Self::Float(float, own) => Self::Float(float, own.max(origin)),
            Self::Text(text) => Self::Text(text.tainted(origin)),
            Self::List(items) => items.iter().map(inner).collect(),
            Self::Map(map) => Self::Map(Map(map.0.iter().map(|(key, it)| (key.tainted(origin), inner(it))).collect())),
            Self::Record(fields) => Self::Record(fields.iter().map(|(name, value)| (*name, inner(value))).collect()),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Record(fields) => f.debug_map().entries(fields.iter().map(|(name, value)| (name, value))).finish(),
            _ => f.write_str(self.kind()),
        }
    }
}

/// Text from a target.
impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(Text::new(text, Origin::Target))
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}
