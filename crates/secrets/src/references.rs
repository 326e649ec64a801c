//! All the references in one configuration.

use std::borrow::Cow;
use std::collections::BTreeMap;

use gleaner_config::Node;
use gleaner_runtime::Isolated;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::MAX_BYTES;
use crate::error::{Cause, Error};
use crate::lookup::look_up;
use crate::scrub::Scrubber;
use crate::syntax::{Reference, Scheme, Target, references};

/// All but the characters that mean nothing in any part of a URL.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A configuration whose references are all well formed.
#[derive(Clone, Debug)]
pub struct References {
    node: Node,
    /// Each with the first line that asks for it.
    targets: BTreeMap<Target, Option<u32>>,
}

/// A configuration with values in place of its references.
#[derive(Clone, Debug)]
pub struct Resolved {
    /// The copy to give to a collector. Its values keep their lines.
    pub node: Node,
    /// Knows the values that were looked up.
    pub scrubber: Scrubber,
}

impl References {
    /// Finds the references in the text values of `node`, at any depth. It looks nothing up, and allocates nothing if
    /// there are none.
    ///
    /// # Errors
    ///
    /// [`Invalid`](crate::ErrorKind::Invalid), for the first reference that is malformed or not supported.
    pub fn parse(node: &Node) -> Result<Self, Error> {
        let mut found = Self { node: node.clone(), targets: BTreeMap::new() };
        found.gather(node)?;
        Ok(found)
    }

    /// Whether there is nothing to resolve.
    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// Looks every reference up afresh, and gives all the values or none. One that is written twice is looked up once.
    ///
    /// Files are read on `isolated`, so a dead mount costs one of its slots. The time limit is the caller's to set.
    ///
    /// # Errors
    ///
    /// [`Unresolved`](crate::ErrorKind::Unresolved) if a look-up fails, and [`Invalid`](crate::ErrorKind::Invalid) if
    /// the values come to more than [`MAX_BYTES`].
    pub async fn resolve(&self, env: impl Fn(&str) -> Option<String>, isolated: &Isolated) -> Result<Resolved, Error> {
        if self.is_empty() {
            return Ok(Resolved { node: self.node.clone(), scrubber: Scrubber::default() });
        }
        let (mut values, mut room) = (BTreeMap::new(), Room::new());
        for (target, &line) in &self.targets {
            let value = look_up(target, &env, isolated).await.and_then(|value| room.admit(value));
            values.insert(target, value.map_err(|cause| target.error(line, cause))?);
        }
        let node = substitute(&self.node, &values, &mut Room::new())?;
        let secrets = values.iter().filter(|(target, _)| target.scheme != Scheme::Text);
        Ok(Resolved { node, scrubber: Scrubber::new(secrets.map(|(_, value)| value.as_str())) })
    }

    fn gather(&mut self, node: &Node) -> Result<(), Error> {
        for reference in references(node.as_str().unwrap_or_default(), node.line()) {
            self.targets.entry(reference?.target).or_insert(node.line());
        }
        let entries = node.as_map().unwrap_or_default().iter().filter(|entry| !is_internal(entry.key()));
        let mut children = entries.map(|entry| entry.value()).chain(node.as_list().unwrap_or_default());
        children.try_for_each(|child| self.gather(child))
    }
}

/// Keys such as `__source__` hold notes on where a job came from, which may quote anything.
fn is_internal(key: &str) -> bool {
    key.strip_prefix("__").is_some_and(|rest| rest.ends_with("__"))
}

fn substitute(node: &Node, values: &BTreeMap<&Target, String>, room: &mut Room) -> Result<Node, Error> {
    let Some(text) = node.as_str() else {
        return node.try_map(|key, child| {
            if key.is_some_and(is_internal) { Ok(child.clone()) } else { substitute(child, values, room) }
        });
    };
    let (mut result, mut copied) = (String::new(), 0);
    for reference in references(text, node.line()) {
        let Reference { span, target, is_encoded } = reference?;
        let value = values[&target].as_str();
        let value = if is_encoded { utf8_percent_encode(value, RESERVED).into() } else { Cow::from(value) };
        result += &text[copied..span.start];
        result += &room.admit(value).map_err(|cause| target.error(node.line(), cause))?;
        copied = span.end;
    }
    Ok(if copied == 0 { node.clone() } else { node.with_text(&(result + &text[copied..])) })
}

/// How many more bytes references may give.
struct Room(usize);

impl Room {
    fn new() -> Self {
        Self(MAX_BYTES)
    }

    fn admit<T: AsRef<str>>(&mut self, value: T) -> Result<T, Cause> {
        self.0 = self.0.checked_sub(value.as_ref().len()).ok_or(Cause::TooMuch)?;
        Ok(value)
    }
}
