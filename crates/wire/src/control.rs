//! The control half of the protocol: calls that arrive on standard input, and the frames that answer them.
//!
//! A [`Decoder`] turns bytes into [`Input`]s. Each [`Call`] is owed one [`Reply`], and [`ConfigFrame`]s tell the
//! daemon which objects its dashboard can configure.

mod call;
mod decoder;
mod dyncfg;
mod function;
mod header;
mod reply;
mod selections;

pub use call::{Call, Flaw, Input, Payload, Uid};
pub use decoder::Decoder;
pub use dyncfg::{Command, ConfigFrame, Object, ObjectKind, SourceType, Status};
pub use function::{Function, FunctionFrame};
pub use reply::Reply;
pub use selections::{NotJson, Selections};

/// Asks the daemon not to start the plugin again until the daemon itself restarts.
pub const DISABLE: &[u8] = b"DISABLE\n";

/// Shows a daemon of any version that the plugin is alive. It gives up on one that is silent for two minutes.
pub const KEEPALIVE: &[u8] = b"\n";
