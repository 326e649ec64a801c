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
//! assert_eq!(owner.block_on(receipt.wait(Duration::from_secs(60))), Outcome::Durable(receipt.version));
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

mod files;
mod registry;
mod writer;

use std::cmp::Ordering;
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;
use tokio::sync::watch;
use tokio::time::timeout_at;

pub use self::files::{Files, SystemFiles};
pub(crate) use self::registry::Registry;
pub use self::registry::{TargetId, TargetTotals};
use self::writer::Shared;
pub use self::writer::{Writer, WriterBuilder};
use crate::sync::Weak;
use crate::{Deadline, Error, ErrorKind, Name};

/// The whole content of one file.
#[derive(Clone, PartialEq, Eq)]
pub struct Snapshot {
    /// What the file holds. A path belongs to the first resource that is written to it.
    pub resource: Name,
    /// Where it goes.
    pub path: PathBuf,
    /// Its content.
    pub bytes: Vec<u8>,
    /// Its place among the snapshots of that path. `None` puts it after all that were accepted before.
    pub generation: Option<u64>,
}

impl Snapshot {
    /// A snapshot whose generation is left to the writer.
    pub fn new(resource: impl Into<Name>, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { resource: resource.into(), path: path.into(), bytes: bytes.into(), generation: None }
    }
}

/// It leaves the content out, which may be large or secret.
impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("resource", &self.resource).field("path", &self.path).finish_non_exhaustive()
    }
}

/// Why a snapshot or a retirement was refused. It converts to an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{}", self.explain().1)]
#[non_exhaustive]
pub enum Reason {
    /// The writer, or its group, has shut down.
    Closed,
    /// The path names no file, or no generation is left to allocate.
    Invalid,
    /// The writer has as many writes, bytes or receipts pending as it may.
    Backlog,
    /// The process budget has no room for the snapshot.
    Budget,
    /// The registry, or the writer's memory of it, has no slot for another path.
    TooManyTargets,
    /// The path is another resource's or is live in another writer, or the resource has work pending for another path.
    Conflict,
    /// A write to the path had an unknown outcome.
    Fenced,
    /// The identity that this writer knew the path by has been retired. A new writer can use the path.
    Retired,
    /// Only a writer that has shut down, and has no write running, can retire a path.
    NotFinished,
    /// Only the writer that saw a path's latest durable generation can retire it.
    NotLatest,
}

impl Reason {
    fn explain(self) -> (ErrorKind, &'static str) {
        match self {
            Self::Closed => (ErrorKind::Closed, "the writer has shut down"),
            Self::Invalid => (ErrorKind::Configuration, "the path names no file, or its generations are used up"),
            Self::Backlog => (ErrorKind::Capacity, "the writer is at its `max_writes` or `max_bytes`"),
            Self::Budget => (ErrorKind::Capacity, "the process budget is full"),
            Self::TooManyTargets => (ErrorKind::Capacity, "there are already `target_capacity` paths"),
            Self::Conflict => (ErrorKind::Unsupported, "the path or the resource is otherwise in use"),
            Self::Fenced => (ErrorKind::Poisoned, "an earlier write to the path had an unknown outcome"),
            Self::Retired => (ErrorKind::Closed, "the path was retired; use a new writer"),
            Self::NotFinished => (ErrorKind::Unsupported, "the writer has not finished; await its `shutdown`"),
            Self::NotLatest => (ErrorKind::Unsupported, "the writer has not seen the path's latest generation"),
        }
    }
}

impl From<Reason> for Error {
    fn from(reason: Reason) -> Self {
        Self::new(reason.explain().0, reason.explain().1)
    }
}

/// A snapshot that a writer refused.
#[derive(Debug, thiserror::Error)]
#[error("cannot write `{}`: {reason}", snapshot.path.display())]
pub struct Rejected {
    /// What was submitted.
    pub snapshot: Snapshot,
    /// Why it is back.
    pub reason: Reason,
}

/// Refuses for `reason`, unless the condition `holds`.
fn ensure(holds: bool, reason: Reason) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(reason) }
}

/// One generation of one target.
///
/// Versions of different targets have no order: every `<` and `>=` between them is false. So a write to a path that
/// was retired and used again cannot pass for evidence about an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    /// The identity that the path had.
    pub target: TargetId,
    /// The generation, as supplied or allocated.
    pub generation: u64,
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self.target == other.target).then(|| self.generation.cmp(&other.generation))
    }
}

/// How a write ended, or that it has not been seen to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "only `Durable` means that the snapshot is safe"]
pub enum Outcome {
    /// This version is on disk. It is the receipt's own, or a later one that took its place.
    Durable(Version),
    /// The write left the target as it was.
    Failed(Error),
    /// The target may hold the new bytes and may lose them in a crash. It is now fenced.
    Unknown(Error),
    /// The wait ended first. The write goes on, and the receipt can be asked again.
    Unobserved,
}

/// Proof that a snapshot was accepted. It keeps its outcome for good, and keeps no writer alive.
#[derive(Debug)]
pub struct Receipt {
    /// The version that the snapshot was accepted as.
    pub version: Version,
    outcome: watch::Receiver<Outcome>,
}

impl Receipt {
    /// Waits for the write to end, but not beyond `deadline`.
    pub async fn wait(&mut self, deadline: impl Into<Deadline>) -> Outcome {
        let settled = self.outcome.wait_for(|outcome| *outcome != Outcome::Unobserved);
        // However the wait ends, the answer is what the channel holds by then.
        drop(timeout_at(deadline.into().instant(), settled).await);
        self.outcome.borrow().clone()
    }
}

/// A write that had not ended by the deadline of [`Writer::shutdown`](Writer::shutdown).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unfinished {
    /// What it was a snapshot of.
    pub resource: Name,
    /// Which snapshot it was.
    pub version: Version,
    /// Whether it had started, and so may yet succeed. If not, it has failed.
    pub running: bool,
}

/// Reads the figures of a [`Writer`]. It cannot write, and keeps nothing running.
#[derive(Clone, Debug)]
pub struct Observer(Weak<Shared>);

impl Observer {
    /// The figures, or `None` once the writer is dropped and its last write has ended.
    ///
    /// It does no I/O, and looks at no more entries than the registry has slots.
    pub fn summary(&self) -> Option<Summary> {
        self.0.upgrade().map(|writer| writer.summary())
    }
}

/// What a writer holds and has done. There are no names or paths in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Whether it has stopped taking snapshots.
    pub closed: bool,
    /// Writes that have not started.
    pub queued: usize,
    /// Writes under way.
    pub running: usize,
    /// The bytes of both.
    pub bytes: usize,
    /// The receipts for both that are still held.
    pub receipts: usize,
    /// Writes that ended durable.
    pub durable: u64,
    /// Writes that failed or were discarded, and left their targets untouched.
    pub failed: u64,
    /// Writes that fenced their targets.
    pub unknown: u64,
    /// The registry, which all the writers of the owner share.
    pub targets: TargetTotals,
}

#[cfg(test)]
mod tests;
