//! Looking at a writer without holding it.

use serde::Serialize;

use super::TargetTotals;
use super::writer::Shared;
use crate::sync::Weak;

/// Reads the figures of a [`Writer`](super::Writer). It cannot write, and keeps nothing running.
#[derive(Clone, Debug)]
pub struct Observer(pub(super) Weak<Shared>);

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
