//! Finding references in a text.

use std::fmt;
use std::ops::Range;

use crate::error::{Cause, Error};

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scheme {
    Env,
    File,
    Text,
}

/// What a reference asks for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub(crate) scheme: Scheme,
    pub(crate) operand: String,
}

impl Target {
    pub(crate) fn error(&self, line: Option<u32>, cause: Cause) -> Error {
        Error { reference: format!("{self:?}"), line, cause }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scheme {
            Scheme::Env => write!(f, "${{env:{}}}", self.operand.escape_debug()),
            Scheme::File => write!(f, "${{file:{}}}", self.operand.escape_debug()),
            // Its operand is its value.
            Scheme::Text => f.write_str("${text:...}"),
        }
    }
}

/// One reference, and where it stands in its text.
pub(crate) struct Reference {
    pub(crate) span: Range<usize>,
    pub(crate) target: Target,
    pub(crate) is_encoded: bool,
}

/// The references in `text`, which stands on `line`, from left to right.
pub(crate) fn references(text: &str, line: Option<u32>) -> impl Iterator<Item = Result<Reference, Error>> {
    let mut end = 0;
    let braces = std::iter::from_fn(move || {
        let start = end + text[end..].find("${")?;
        end = start + text[start..].find('}')? + 1;
        Some(start..end)
    });
    braces.filter_map(move |span| {
        let (head, operand) = text[span.start + "${".len()..span.end - "}".len()].split_once(':')?;
        Some(match read_head(head) {
            Ok((scheme, is_encoded)) => {
                Ok(Reference { span, target: Target { scheme, operand: operand.into() }, is_encoded })
            }
            // Any of it may be a password, as in `${PASSWORD:-hunter2}` or a literal one with braces.
            Err(cause) => {
                let scheme = if matches!(cause, Cause::Unsupported) { head } else { "..." };
                Err(Error { reference: format!("${{{scheme}:...}}"), line, cause })
            }
        })
    })
}

fn read_head(head: &str) -> Result<(Scheme, bool), Cause> {
    let (scheme, is_encoded) = match head.split_once('+') {
        None => (head, false),
        Some((scheme, "urienc")) => (scheme, true),
        Some(_) => return Err(Cause::UnknownModifier),
    };
    let scheme = match scheme {
        "env" => Scheme::Env,
        "file" => Scheme::File,
        "text" => Scheme::Text,
        "cmd" | "store" => return Err(Cause::Unsupported),
        _ => return Err(Cause::UnknownScheme),
    };
    Ok((scheme, is_encoded))
}
