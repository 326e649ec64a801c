//! The values behind `${...}` references: variables, files, commands and secret stores.
//!
//! [`gleaner_config::Referent`] has what a reference can ask for. A [`Resolver`] puts values in place of all that one
//! configuration holds, on a copy, and gives a [`Scrubber`] that keeps them out of messages.
//!
//! ```text
//! resolver ─┬─► variable, file
//!           ├─► sharing ─► command
//!           └─► store ─► sharing ─► pace ─► provider
//! ```
//!
//! ```
//! use gleaner_config::Node;
//! use gleaner_secrets::{Asker, Purpose, Resolver, Scope};
//!
//! # let owner = gleaner_runtime::Owner::builder("example").current_thread().build()?;
//! # let (net, isolated) = (gleaner_net::Net::new("example", |_| None), &owner.context().isolated("files", 1));
//! let resolver = Resolver::new(net, |_| Some("hunter2".into()));
//! let asker = Asker { job: "east", purpose: Purpose::Use, stores: &Scope::default(), isolated };
//! let resolved = owner.block_on(resolver.resolve(&Node::from_yaml(b"password: ${env:KEY}")?, asker))?;
//! assert_eq!(resolved.node.get("password").and_then(Node::as_str), Some("hunter2"));
//! assert_eq!(resolved.scrubber.scrub("bad key hunter2"), "bad key [secret]");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod command;
mod error;
mod file;
mod pace;
mod provider;
mod resolver;
mod scrub;
mod sharing;
mod store;

use std::time::Duration;

pub use crate::error::{Error, ErrorKind};
pub use crate::provider::{EntraLogin, LoginError};
pub use crate::resolver::{Asker, Resolved, Resolver};
pub use crate::scrub::Scrubber;
pub use crate::sharing::Purpose;
pub use crate::store::{Scope, Store};

/// The most that one file or command may give, and that all the references in one configuration may give together.
pub const MAX_BYTES: usize = 20 << 20;
/// The longest that one file or command may take.
const MAX_TIME: Duration = Duration::from_secs(10);

#[cfg(test)]
mod mock;
#[cfg(test)]
mod tests;
