//! The Netdata plugin protocol as values and bytes. It does no I/O.
//!
//! The daemon disables a plugin, until the daemon itself restarts, for one line that it cannot follow. So every line
//! is written here, and any text may be passed in: no input can shift a field or start a line.

pub mod chart;
pub mod control;
mod features;
pub mod field;
pub mod host;
pub mod id;
pub mod reader;

pub use features::Features;
