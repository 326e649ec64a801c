//! The whole process, driven over its pipes as the daemon would, mostly with the collectors of `examples/unruly`.
//!
//! Cargo rebuilds that example only when no target is named, so choose tests by name and not with `--test`.

#![expect(clippy::unwrap_used, reason = "the helpers of a test may panic too")]

mod daemon;
mod functions;
mod jobs;
mod leaks;
mod panics;
mod stuck;
mod transcript;
