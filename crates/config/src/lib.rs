//! Finding and reading configuration.
//!
//! A file becomes a [`Node`], a tree that remembers how each scalar was spelled and where it stood. Nothing is given
//! a type until a [`Decoder`] knows what the option expects, so `password: 0123` stays four characters while
//! `timeout: "5"` is five seconds.
//!
//! ```
//! use gleaner_config::{Decoder, Node, Seconds, Secret};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Options {
//!     password: Secret,
//!     timeout: Seconds,
//! }
//!
//! let node = Node::from_yaml(b"password: 0123\ntimeout: 1m 30s\ntimout: 2\n")?;
//! let (options, warnings) = Decoder::<Options>::new().decode(&node)?;
//! assert_eq!((options.password.expose(), options.timeout), ("0123", Seconds::from_secs(90)));
//! assert_eq!(warnings[0].line(), Some(3));
//! assert_eq!(warnings[0].to_string(), "`timout`: unknown key; did you mean `timeout`?");
//! # Ok::<(), gleaner_config::Error>(())
//! ```
//!
//! Any value might be a credential, so an [`Error`] or a [`Warning`] names keys and lines and never repeats a value.

mod decode;
mod diagnostic;
mod files;
mod matcher;
mod node;
mod peer;
mod pipeline;
mod quote;
mod reference;
mod scalar;
mod seconds;
mod secret;
mod store;
mod vnode;

pub use regex::Regex;

pub use crate::decode::{Credential, Decoder, OrText};
pub use crate::diagnostic::{Error, Warning, nearest};
pub use crate::files::{
    CommonKeys, DaemonFile, Found, Job, JobFile, MainFile, Origin, PeerFile, Roots, Saved, StoreFile, VnodeFile,
    check_name_length, clean_name, full_name, read_file, usual_place,
};
pub use crate::matcher::{Glob, Matcher, PatternError, Selector, SelectorSet, SimplePatterns, re2};
pub use crate::node::{Entry, Node, limits};
pub use crate::peer::Peer;
pub use crate::pipeline::{DiscovererKind, Pipeline, PipelineFile, PipelineId, Rule, Shard};
pub use crate::quote::{Quote, inert};
pub use crate::reference::{Reference, Referent};
pub use crate::seconds::Seconds;
pub use crate::secret::{Address, Secret, Username};
pub use crate::store::{Store, StoreId, StoreKind};
pub use crate::vnode::{UniqueValue, Vnode};

/// Property tests that run the same cases every time.
#[cfg(test)]
fn repeatable() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
