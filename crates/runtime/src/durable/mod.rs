//! Small files of state that are replaced whole, and survive a crash.
//!
//! Give a [`Writer`] a [`Snapshot`] of a resource, and it gives back a [`Receipt`] at once. The write happens on the
//! [metadata lane](crate::blocking::LaneKind::Metadata), and the receipt tells how it ended.
//!
//! ```
//! use std::time::Duration;
//!
//! use gleaner_runtime::Owner;
//! use gleaner_runtime::durable::{Outcome, Snapshot};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let directory = tempfile::tempdir()?;
//! let path = directory.path().join("state/offsets");
//! let owner = Owner::builder("demo").current_thread().build()?;
//! let writer = owner.context().durable_writer("state").build()?;
//!
//! writer.submit(Snapshot::new("offsets", &path, "41"))?;
//! let mut receipt = writer.submit(Snapshot::new("offsets", &path, "42"))?;
//! assert_eq!(owner.block_on(receipt.wait(Duration::from_secs(60))), Outcome::Durable(receipt.version()));
//! assert_eq!(std::fs::read_to_string(&path)?, "42");
//! assert!(owner.shutdown()?.is_healthy());
//! # Ok(())
//! # }
//! ```
//!
//! # Guarantees
//!
//! - **All of the old bytes or all of the new**, for any reader, even if the process is killed. A write fills and
//!   syncs a temporary file beside the target, renames it, and syncs the directory. Temporary files that a killed
//!   process left are removed by the next one that writes that target.
//! - **Accepted is not durable.** Only [`Outcome::Durable`] is. Giving up on a receipt neither stops nor undoes a write.
//! - **Generations only go up.** A resource has one write running and at most one queued, which a newer snapshot
//!   replaces. Resources take turns.
//! - **Doubt is final.** If the directory cannot be synced after the rename, nobody knows what a crash would leave.
//!   The target is then *fenced*: no writer of this owner writes or retires it again.
//! - **Memory is accounted for.** A snapshot is charged to the [process budget](crate::Context::budget) from when it
//!   is accepted until its write exits.
//! - **The last snapshot gets through.** A writer works until its group has shut down, so a task can save its state
//!   after it is cancelled. A shutdown waits for what was accepted before it began, and a task that submits later
//!   holds it up by awaiting the receipt.
//!
//! # Targets
//!
//! The owner keeps a bounded registry with a history for each path: its [`TargetId`], its resource and its durable
//! generation. A path is *live* while one writer has work for it, and other writers are then refused. At other times
//! any writer can carry the history on. Only [`Writer::retire`] frees a path, and its slot, for a new identity.
//!
//! The registry is in memory. It locks no file against other processes and starts empty after a restart, so to keep
//! generations across restarts, store them in the file and supply them. Paths are made absolute and compared as text:
//! links and `..` are not resolved.

mod backlog;
mod files;
mod observer;
mod receipt;
mod registry;
mod snapshot;
mod writer;

pub use self::files::{Files, SystemFiles};
pub use self::observer::{Observer, Summary};
pub use self::receipt::{Outcome, Receipt, Unfinished, Version};
pub(crate) use self::registry::{Settings, Shared};
pub use self::registry::{TargetId, TargetTotals};
pub use self::snapshot::{Reason, Rejected, Snapshot};
pub use self::writer::{Writer, WriterBuilder};

#[cfg(test)]
mod tests;
