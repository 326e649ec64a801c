//! Builds a [`Node`] from JSON, within limits.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::limits::{Size, check_depth, check_length};
use super::{Content, Node, error_on};
use crate::diagnostic::Error;

pub(super) fn parse(bytes: &[u8]) -> Result<Node, Error> {
    check_length(bytes).map_err(Error::unplaced)?;
    let mut json = serde_json::Deserializer::from_slice(bytes);
    let node = Builder { total: &mut Size::default(), depth: 0 }.deserialize(&mut json);
    node.and_then(|node| json.end().map(|()| node))
        .map_err(|error| error_on(error.line(), format_args!("cannot be read as JSON: {error}")))
}

struct Builder<'a> {
    total: &'a mut Size,
    /// How many lists and maps enclose the value.
    depth: usize,
}

impl Builder<'_> {
    fn inside(&mut self) -> Builder<'_> {
        Builder { total: self.total, depth: self.depth + 1 }
    }

    fn open<E: de::Error>(&self) -> Result<(), E> {
        check_depth(self.depth + 1).map_err(E::custom)
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Node, D::Error> {
        let node = json.deserialize_any(Builder { total: self.total, depth: self.depth })?;
        self.total.grow(Size::one(node.as_str().unwrap_or_default())).map_err(de::Error::custom)?;
        Ok(node)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::default())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Value::from(value).into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(Value::from(value).into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(Value::from(value).into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        Ok(Value::from(value).into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Node, A::Error> {
        self.open()?;
        let items = std::iter::from_fn(|| list.next_element_seed(self.inside()).transpose());
        Ok(Node { line: None, content: Content::List(items.collect::<Result<_, _>>()?) })
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Node, A::Error> {
        self.open()?;
        let mut entries = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            self.total.grow(Size::one(&key)).map_err(de::Error::custom)?;
            entries.push((key, map.next_value_seed(self.inside())?));
        }
        Ok(Node::map_of(entries))
    }
}
