//! References to secrets in configuration, and their values.
//!
//! A reference can stand anywhere in a text value, and not in a key:
//!
//! | Written | Gives |
//! | --- | --- |
//! | `${env:NAME}` | The environment variable, trimmed |
//! | `${file:/path}` | The content of a regular file, trimmed |
//! | `${text:X}` | `X`, so `${text:$}{a:b}` is the literal `${a:b}` |
//! | `${env+urienc:NAME}` | With any scheme: the value, percent-encoded for use in a URL |
//!
//! Without a colon or a closing brace it is plain text, as `${1}` is. What a reference gives is never searched for
//! more references.
//!
//! ```
//! use gleaner_config::Node;
//! use gleaner_secrets::References;
//!
//! # let owner = gleaner_runtime::Owner::builder("example").current_thread().build()?;
//! # let isolated = owner.context().isolated("files", 1);
//! let references = References::parse(&Node::from_yaml(b"password: ${env:KEY}")?)?;
//! let resolved = owner.block_on(references.resolve(|_| Some("hunter2".into()), &isolated))?;
//! assert_eq!(resolved.node.get("password").and_then(Node::as_str), Some("hunter2"));
//! assert_eq!(resolved.scrubber.scrub("bad key hunter2"), "bad key [secret]");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod lookup;
mod provider;
mod references;
mod scrub;
mod syntax;

pub use crate::error::{Error, ErrorKind};
pub use crate::references::{References, Resolved};
pub use crate::scrub::Scrubber;

/// The most that one file may hold, and that all the references in one configuration may give together.
pub const MAX_BYTES: usize = 20 << 20;

#[cfg(test)]
mod tests;
