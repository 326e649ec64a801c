//! What became of a snapshot.

use std::cmp::Ordering;

use tokio::sync::watch;
use tokio::time::timeout_at;

use super::TargetId;
use crate::{Deadline, Error, Name};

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
    pub(super) version: Version,
    pub(super) outcome: watch::Receiver<Outcome>,
}

impl Receipt {
    /// The version that the snapshot was accepted as.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Waits for the write to end, but not beyond `deadline`.
    pub async fn wait(&mut self, deadline: impl Into<Deadline>) -> Outcome {
        let settled = self.outcome.wait_for(|outcome| *outcome != Outcome::Unobserved);
        // However the wait ends, the answer is what the channel holds by then.
        drop(timeout_at(deadline.into().instant(), settled).await);
        self.outcome.borrow().clone()
    }
}

/// A write that had not ended by the deadline of [`Writer::shutdown`](super::Writer::shutdown).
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
