//! What a writer is given, and how it says no.

use std::fmt;
use std::path::PathBuf;

use crate::{Error, ErrorKind, Name};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.explain().1)
    }
}

impl std::error::Error for Reason {}

impl From<Reason> for Error {
    fn from(reason: Reason) -> Self {
        Self::new(reason.explain().0, reason.explain().1)
    }
}

/// A snapshot that a writer refused.
#[derive(Debug)]
pub struct Rejected {
    /// What was submitted.
    pub snapshot: Snapshot,
    /// Why it is back.
    pub reason: Reason,
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot write `{}`: {}", self.snapshot.path.display(), self.reason)
    }
}

impl std::error::Error for Rejected {}

/// Refuses for `reason`, unless the condition `holds`.
pub(super) fn ensure(holds: bool, reason: Reason) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(reason) }
}
