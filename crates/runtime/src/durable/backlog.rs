//! What one writer has accepted and not finished. It decides the order of writes, and does no I/O.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::Path;

use tokio::sync::watch;

use super::files::Failure;
use super::registry::{Claim, Record, Shared};
use super::snapshot::ensure;
use super::{Outcome, Reason, Receipt, Snapshot, Summary, Unfinished, Version};
use crate::budget::{Budget, Permit};
use crate::sync::Arc;
use crate::{Error, Name};

const RECEIPTS_PER_WRITE: usize = 4;

#[derive(Default)]
pub(super) struct Backlog {
    /// Each path that this writer has used, as it last saw it. Retired ones stay, so that it cannot use them again.
    pub(super) seen: HashMap<Arc<Path>, Record>,
    /// The resources that have work. Each is either in `ready` or being written.
    pending: BTreeMap<Name, Pending>,
    ready: VecDeque<Name>,
    /// The figures that only ever go up.
    history: Summary,
}

/// What bounds a backlog.
pub(super) struct Bounds {
    pub(super) writes: usize,
    pub(super) bytes: usize,
    pub(super) budget: Budget,
    pub(super) registry: Shared,
}

struct Pending {
    claim: Claim,
    running: Option<Promise>,
    queued: Option<(Promise, Content)>,
}

/// One write, as its receipts see it.
struct Promise {
    version: Version,
    bytes: usize,
    outcome: watch::Sender<Outcome>,
}

pub(super) struct Content {
    pub(super) bytes: Vec<u8>,
    permit: Permit,
}

/// A write that has left the queue. It must come back through [`Backlog::finish`].
pub(super) struct Write {
    pub(super) resource: Name,
    pub(super) path: Arc<Path>,
    pub(super) content: Content,
    /// Nothing has been made durable under this identity, so another process may have been the last to write here.
    pub(super) is_first: bool,
}

/// Outcomes to be sent once the writer's lock is released.
pub(super) type Answers = Vec<(watch::Sender<Outcome>, Outcome)>;

impl Backlog {
    /// Takes the bytes out of `snapshot`, unless it is refused or a later generation already covers it.
    pub(super) fn accept(&mut self, path: &Path, snapshot: &mut Snapshot, bounds: &Bounds) -> Result<Receipt, Reason> {
        let load = self.summary();
        if let Some(pending) = self.pending.get_mut(&snapshot.resource) {
            ensure(*pending.claim.path == *path, Reason::Conflict)?;
            return pending.offer(snapshot, &load, bounds);
        }
        let known = self.seen.get(path).map(|record| record.target);
        ensure(known.is_some() || self.seen.len() < bounds.registry.capacity, Reason::TooManyTargets)?;
        let claim = bounds.registry.claim(path, &snapshot.resource, known)?;
        let mut pending = Pending { claim, running: None, queued: None };
        let receipt = pending.offer(snapshot, &load, bounds)?;
        self.shelve(snapshot.resource.clone(), pending);
        Ok(receipt)
    }

    /// Starts the write of the resource that has waited longest.
    pub(super) fn start(&mut self) -> Option<Write> {
        let resource = self.ready.pop_front()?;
        let Pending { claim, running, queued } = self.pending.get_mut(&resource)?;
        let (promise, content) = queued.take()?;
        *running = Some(promise);
        Some(Write { resource, path: claim.path.clone(), content, is_first: claim.record.durable.is_none() })
    }

    pub(super) fn finish(&mut self, resource: Name, result: Result<(), Failure>) -> Answers {
        let mut pending = self.pending.remove(&resource).expect("a resource is pending while it is written");
        let promise = pending.running.take().expect("only a write that started can finish");
        let (outcome, count) = match result {
            Ok(()) => {
                pending.claim.record.durable = Some(promise.version.generation);
                (Outcome::Durable(promise.version), &mut self.history.durable)
            }
            Err(Failure::Untouched(error)) => (Outcome::Failed(error), &mut self.history.failed),
            Err(Failure::Unknown(error)) => {
                pending.claim.record.fenced = true;
                (Outcome::Unknown(error), &mut self.history.unknown)
            }
        };
        *count += 1;
        pending.claim.publish();
        let mut answers = vec![(promise.outcome, outcome)];
        if let Some((behind, _)) = pending.queued.take_if(|_| pending.claim.record.fenced) {
            self.history.failed += 1;
            answers.push((behind.outcome, Outcome::Failed(Reason::Fenced.into())));
        }
        self.shelve(resource, pending);
        answers
    }

    /// Fails every write that has not started.
    pub(super) fn discard(&mut self, error: &Error) -> Answers {
        let queued = self.pending.values_mut().filter_map(|pending| pending.queued.take());
        let answers: Answers = queued.map(|(promise, _)| (promise.outcome, Outcome::Failed(error.clone()))).collect();
        self.history.failed += answers.len() as u64;
        self.pending.retain(|_, pending| pending.running.is_some());
        self.ready.clear();
        answers
    }

    /// Puts a resource at the back of the line if it has a write queued, and otherwise lets go of its path.
    fn shelve(&mut self, resource: Name, pending: Pending) {
        self.seen.insert(pending.claim.path.clone(), pending.claim.record);
        if pending.queued.is_some() {
            self.ready.push_back(resource.clone());
            self.pending.insert(resource, pending);
        }
    }

    /// How many resources have work.
    pub(super) fn resources(&self) -> usize {
        self.pending.len()
    }

    /// By resource, and then by generation.
    pub(super) fn unfinished(&self) -> Vec<Unfinished> {
        let mut unfinished = Vec::new();
        for (resource, pending) in &self.pending {
            for &Promise { version, .. } in pending.promises() {
                let running = pending.running.as_ref().is_some_and(|running| running.version == version);
                unfinished.push(Unfinished { resource: resource.clone(), version, running });
            }
        }
        unfinished
    }

    pub(super) fn summary(&self) -> Summary {
        let mut summary = self.history;
        for pending in self.pending.values() {
            summary.running += usize::from(pending.running.is_some());
            summary.queued += usize::from(pending.queued.is_some());
            summary.bytes += pending.promises().map(|promise| promise.bytes).sum::<usize>();
            summary.receipts += pending.promises().map(|promise| promise.outcome.receiver_count()).sum::<usize>();
        }
        summary
    }
}

impl Pending {
    /// In order of generation.
    fn promises(&self) -> impl Iterator<Item = &Promise> {
        self.running.iter().chain(self.queued.as_ref().map(|(promise, _)| promise))
    }

    fn offer(&mut self, snapshot: &mut Snapshot, load: &Summary, bounds: &Bounds) -> Result<Receipt, Reason> {
        let Record { target, accepted, durable, .. } = self.claim.record;
        let generation = snapshot.generation.or(accepted.unwrap_or(0).checked_add(1)).ok_or(Reason::Invalid)?;
        let version = Version { target, generation };
        if let Some(generation) = durable.filter(|durable| *durable >= generation) {
            return Ok(Receipt {
                version,
                outcome: watch::channel(Outcome::Durable(Version { target, generation })).1,
            });
        }
        ensure(load.receipts < bounds.writes.saturating_mul(RECEIPTS_PER_WRITE), Reason::Backlog)?;
        if let Some(covering) = self.promises().find(|promise| promise.version >= version) {
            return Ok(Receipt { version, outcome: covering.outcome.subscribe() });
        }

        let (size, old_size) = (snapshot.bytes.len(), self.queued.as_ref().map_or(0, |(promise, _)| promise.bytes));
        ensure(load.bytes - old_size + size <= bounds.bytes, Reason::Backlog)?;
        if let Some((_, content)) = self.queued.as_mut().filter(|_| size > old_size) {
            content.permit.grow(size - old_size).map_err(|_| Reason::Budget)?;
        }
        let (outcome, mut permit) = if let Some((promise, content)) = self.queued.take() {
            (promise.outcome, content.permit)
        } else {
            ensure(load.queued + load.running < bounds.writes, Reason::Backlog)?;
            (watch::Sender::new(Outcome::Unobserved), bounds.budget.try_reserve(size).map_err(|_| Reason::Budget)?)
        };
        permit.shrink(old_size.saturating_sub(size));
        let receipt = Receipt { version, outcome: outcome.subscribe() };
        let content = Content { bytes: std::mem::take(&mut snapshot.bytes), permit };
        self.queued = Some((Promise { version, bytes: size, outcome }, content));
        self.claim.record.accepted = accepted.max(Some(generation));
        Ok(receipt)
    }
}
