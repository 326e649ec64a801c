//! The history of every path that the writers of one owner have written.

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;

use super::{Reason, ensure};
use crate::Name;
use crate::sync::{Arc, Mutex, unique};

/// The identity of a path from its first write to its retirement, unique in the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetId(u64);

/// How full the registry of targets is. It holds no paths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TargetTotals {
    /// All its slots.
    pub capacity: usize,
    /// Those that hold a history.
    pub used: usize,
    /// The others.
    pub free: usize,
    /// Targets that a writer has work for.
    pub live: usize,
    /// Targets with a write of unknown outcome. One can be live as well, until its writer lets go.
    pub fenced: usize,
    /// Targets that are neither.
    pub idle: usize,
}

#[derive(Debug)]
pub(crate) struct Registry {
    pub(crate) capacity: usize,
    pub(crate) histories: Mutex<HashMap<Arc<Path>, History>>,
}

pub(crate) struct History {
    resource: Name,
    record: Record,
    live: bool,
}

/// What one writer passes on to the next.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub(super) target: TargetId,
    /// The highest generation that was ever accepted, so that one that failed is not allocated again.
    pub(super) accepted: Option<u64>,
    pub(super) durable: Option<u64>,
    pub(super) fenced: bool,
}

/// The sole authority to write a path. Its holder changes `record`, and then publishes it.
pub(super) struct Claim {
    registry: Arc<Registry>,
    pub(super) path: Arc<Path>,
    pub(super) record: Record,
}

impl Registry {
    /// Makes a path live, for a writer that knows it by the identity `known` or not at all.
    pub(super) fn claim(self: &Arc<Self>, path: &Path, name: &Name, known: Option<TargetId>) -> Result<Claim, Reason> {
        let mut histories = self.histories.lock();
        let current = histories.get(path).map(|history| history.record.target);
        ensure(known.is_none() || known == current, Reason::Retired)?;
        ensure(current.is_some() || histories.len() < self.capacity, Reason::TooManyTargets)?;
        let path = Arc::<Path>::from(path);
        let history = histories.entry(path.clone()).or_insert_with(|| {
            let target = TargetId(unique());
            let record = Record { target, accepted: None, durable: None, fenced: false };
            History { resource: name.clone(), record, live: false }
        });
        ensure(!history.record.fenced, Reason::Fenced)?;
        ensure(history.resource == *name && !history.live, Reason::Conflict)?;
        history.live = true;
        Ok(Claim { registry: self.clone(), path, record: history.record })
    }

    /// Forgets a path, if it is just as it was `seen` and nobody has any doubt about it or use for it.
    pub(super) fn retire(&self, path: &Path, seen: Record) -> Result<(), Reason> {
        let mut histories = self.histories.lock();
        let history = histories.get(path).filter(|now| now.record.target == seen.target).ok_or(Reason::Retired)?;
        ensure(!history.record.fenced, Reason::Fenced)?;
        ensure(!history.live, Reason::Conflict)?;
        ensure(history.record.durable == seen.durable, Reason::NotLatest)?;
        histories.remove(path);
        Ok(())
    }

    pub(super) fn record(&self, path: &Path) -> Option<Record> {
        self.histories.lock().get(path).map(|history| history.record)
    }

    pub(crate) fn totals(&self) -> TargetTotals {
        let histories = self.histories.lock();
        let count = |is: fn(&&History) -> bool| histories.values().filter(is).count();
        TargetTotals {
            capacity: self.capacity,
            used: histories.len(),
            free: self.capacity - histories.len(),
            live: count(|history| history.live),
            fenced: count(|history| history.record.fenced),
            idle: count(|history| !history.live && !history.record.fenced),
        }
    }
}

impl Claim {
    pub(super) fn publish(&self) {
        self.registry.histories.lock().entry(self.path.clone()).and_modify(|history| history.record = self.record);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut histories = self.registry.histories.lock();
        if self.record.accepted.is_none() {
            // Its first snapshot was refused, which must not cost a slot.
            histories.remove(&self.path);
        } else if let Some(history) = histories.get_mut(&self.path) {
            (history.record, history.live) = (self.record, false);
        }
    }
}
