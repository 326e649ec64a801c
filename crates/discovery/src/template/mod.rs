//! Go's `text/template`, over text that knows where it came from.
//!
//! ```text
//! source ─► lex ─► parse ─► tree ─► eval ─► a draft, in pieces of known origin
//! ```
//!
//! Variables, functions and constant patterns are settled once, by the parser.

mod encode;
mod eval;
mod functions;
mod lex;
mod parse;
mod pattern;
mod ports;
mod print;
mod printf;
mod text;
mod tree;

use std::borrow::Cow;

pub(crate) use self::eval::Renderer;
pub(crate) use self::parse::parse;
pub(crate) use self::text::{Draft, Origin, Piece, Text};
pub(crate) use self::tree::Template;

/// The most bytes of a template's output, and of any text on the way to it.
pub(crate) const MOST_BYTES: usize = 1 << 20;
/// How deep blocks, parentheses, calls of templates and values may nest.
const MOST_DEPTH: usize = 100;

/// What is wrong. It may quote the template, but never a value.
type Cause = Cow<'static, str>;

/// What is wrong with a template, or has gone wrong in it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    /// Counted from the template's first, which is 1.
    pub(crate) line: u32,
    pub(crate) cause: Cause,
}

fn too_deep() -> Cause {
    format!("it nests more than {MOST_DEPTH} deep").into()
}

/// Refuses to make text of this length.
fn check_length(bytes: usize) -> Result<(), Cause> {
    if bytes > MOST_BYTES { Err(format!("it makes text of more than {} MiB", MOST_BYTES >> 20).into()) } else { Ok(()) }
}

#[cfg(test)]
mod tests;
