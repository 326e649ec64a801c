//! Finding `${scheme:operand}` references. Looking them up is for the caller.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use crate::diagnostic::{Error, Path};
use crate::node::Node;
use crate::store::{StoreId, StoreKind};

/// What a reference asks for. It displays as the reference, less whatever may be a credential.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Referent {
    /// The environment variable with this name.
    Env(String),
    /// The content of the file at this path.
    File(String),
    /// The output of this program, with its arguments.
    Command(String),
    /// What this store holds under this key.
    Store(StoreId, String),
    /// This very text.
    Text(String),
}

impl fmt::Display for Referent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Env(name) => write!(f, "${{env:{}}}", name.escape_debug()),
            Self::File(path) => write!(f, "${{file:{}}}", path.escape_debug()),
            Self::Command(line) => {
                let mut words = line.split_whitespace();
                let program = words.next().unwrap_or_default().escape_debug();
                write!(f, "${{cmd:{program}{}}}", if words.next().is_some() { " ..." } else { "" })
            }
            Self::Store(id, key) => write!(f, "${{store:{id}:{}}}", key.escape_debug()),
            Self::Text(_) => f.write_str("${text:...}"),
        }
    }
}

impl fmt::Debug for Referent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One reference in a text value.
#[derive(Debug)]
pub struct Reference {
    /// Where it stands in the text.
    pub span: Range<usize>,
    /// The line of the text, if it came from YAML.
    pub line: Option<u32>,
    /// What it asks for.
    pub referent: Referent,
    /// Whether that is to be percent-encoded.
    pub is_encoded: bool,
}

impl Reference {
    /// What gives a literal `${`.
    pub const LITERAL_OPENING: &str = "${text:$}{";

    /// Whether references are looked for in the value of this key.
    pub fn are_sought_under(key: &str) -> bool {
        !is_internal(key)
    }
}

impl Node {
    /// Shows `visit` each reference in this value, at any depth and in written order. Keys hold none.
    pub fn visit_references(&self, visit: &mut impl FnMut(Result<Reference, Error>)) {
        self.own_references().for_each(&mut *visit);
        let entries = self.entries().iter().filter(|entry| !is_internal(entry.key()));
        let children = entries.map(|entry| entry.value()).chain(self.as_list().unwrap_or_default());
        children.for_each(|child| child.visit_references(visit));
    }

    /// The stores that the well-formed references in this value name.
    pub fn stores(&self) -> BTreeSet<StoreId> {
        let mut stores = BTreeSet::new();
        self.visit_references(&mut |reference| {
            if let Ok(Reference { referent: Referent::Store(id, _), .. }) = reference {
                stores.insert(id);
            }
        });
        stores
    }

    /// A copy in which `append` has put some text in place of each reference. What it puts there is not searched.
    pub fn replace_references<E: From<Error>>(
        &self,
        append: &mut impl FnMut(&Reference, &mut String) -> Result<(), E>,
    ) -> Result<Self, E> {
        let Some(text) = self.as_str() else {
            return self.try_map(|key, child| {
                if key.is_some_and(is_internal) { Ok(child.clone()) } else { child.replace_references(append) }
            });
        };
        let (mut result, mut copied) = (String::new(), 0);
        for reference in self.own_references() {
            let reference = reference?;
            result += &text[copied..reference.span.start];
            append(&reference, &mut result)?;
            copied = reference.span.end;
        }
        Ok(if copied == 0 { self.clone() } else { self.with_text(&(result + &text[copied..])) })
    }

    /// Those of a text value, from left to right.
    fn own_references(&self) -> impl Iterator<Item = Result<Reference, Error>> {
        let (text, line, mut end) = (self.as_str().unwrap_or_default(), self.line(), 0);
        let braces = std::iter::from_fn(move || {
            let start = end + text[end..].find("${")?;
            end = start + text[start..].find('}')? + 1;
            Some(start..end)
        });
        braces.filter_map(move |span| {
            let (head, operand) = text[span.start + "${".len()..span.end - "}".len()].split_once(':')?;
            let reference = |(referent, is_encoded)| Reference { span, line, referent, is_encoded };
            Some(read(head, operand).map(reference).map_err(|cause| Error::new(line, Path::Root, cause)))
        })
    }
}

/// Keys such as `__source__` hold notes on where a job came from, which may quote anything.
fn is_internal(key: &str) -> bool {
    key.strip_prefix("__").is_some_and(|rest| rest.ends_with("__"))
}

/// An error quotes nothing: any of it may be a password, as in `${PASSWORD:-hunter2}` or a literal one with braces.
fn read(head: &str, operand: &str) -> Result<(Referent, bool), &'static str> {
    let (scheme, is_encoded) = match head.split_once('+') {
        None => (head, false),
        Some((scheme, "urienc")) => (scheme, true),
        Some(_) => return Err("a reference has an unknown modifier; the only one is `+urienc`"),
    };
    let referent = match scheme {
        "env" => Referent::Env(operand.into()),
        "file" => Referent::File(operand.into()),
        "cmd" => Referent::Command(operand.into()),
        "store" => read_store(operand)?,
        "text" => Referent::Text(operand.into()),
        _ => {
            return Err("a reference has an unknown scheme; use `env`, `file`, `cmd` or `store`, \
                        or write `${text:$}{` for a literal `${`");
        }
    };
    Ok((referent, is_encoded))
}

fn read_store(operand: &str) -> Result<Referent, &'static str> {
    const SHAPE: &str = "a reference to a store must have the form `${store:KIND:NAME:KEY}`";
    let mut parts = operand.splitn(3, ':').map(str::trim).filter(|part| !part.is_empty());
    let (Some(kind), Some(name), Some(key)) = (parts.next(), parts.next(), parts.next()) else { return Err(SHAPE) };
    let kind = StoreKind::named(kind).ok_or(StoreKind::UNKNOWN)?;
    Ok(Referent::Store(StoreId::new(kind, name).map_err(|_| SHAPE)?, key.into()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(text: &str) -> Vec<String> {
        let mut all = Vec::new();
        Node::from(text)
            .visit_references(&mut |it| all.push(it.map_or_else(|e| e.to_string(), |it| it.referent.to_string())));
        all
    }

    #[test]
    fn a_reference_is_shown_without_what_may_be_a_credential() {
        let text = "${env:A}${file+urienc:/k} ${cmd: /bin/get hunter2}${text:hunter2}${store: vault :a.b: c:d#e }";
        let want = ["${env:A}", "${file:/k}", "${cmd:/bin/get ...}", "${text:...}", "${store:vault:a.b:c:d#e}"];
        assert_eq!(shown(text), want);
        assert_eq!(shown("pa$$word ${A} $${1} ${} $env:A ${env:A"), [""; 0]);
    }

    #[test]
    fn a_malformed_one_is_explained_and_not_quoted() {
        #[rustfmt::skip]
        let cases = [
            ("${PASS:-hunter2}",           "unknown scheme"),
            ("a${hunter2:x}",              "unknown scheme"),
            ("${:A}",                      "unknown scheme"),
            ("${ENV:A}",                   "unknown scheme"),
            ("${env+:hunter2}",            "unknown modifier"),
            ("${store:vault:hunter2}",     "KIND:NAME:KEY"),
            ("${store:vault: :hunter2}",   "KIND:NAME:KEY"),
            ("${store:vault:a b:hunter2}", "KIND:NAME:KEY"),
            ("${store:hunter2:a:b}",       "`azure-kv`"),
        ];
        for (written, words) in cases {
            let error = shown(written).concat();
            assert!(error.contains(words) && !error.contains("hunter2"), "{written}: {error}");
        }
    }

    #[test]
    fn stores_are_found_at_any_depth_but_not_in_keys_or_internal_notes() {
        let node = Node::from(json!({
            "a": [{ "${store:vault:key:k}": "${bad:x}${store:vault:one:k}" }],
            "b": "${store:gcp-sm:two:k}${store:vault:one:other}",
            "__source__": "${store:vault:note:k}",
        }));
        assert_eq!(node.stores().iter().map(StoreId::to_string).collect::<Vec<_>>(), ["gcp-sm:two", "vault:one"]);
    }
}
