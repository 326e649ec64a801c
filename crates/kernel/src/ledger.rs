//! Which uids are taken, and until when their callers wait.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use crate::{Caller, OpId, Refusal};

/// How long the uid of a cut call stays taken. Its work may still be going on, and a repeat would run it twice.
const COOLING: Duration = Duration::from_secs(60);

/// The callers that are owed an answer. Taking one out is the only way to learn whom to answer, and works only once.
#[derive(Debug)]
pub(crate) struct Ledger<U> {
    callers: BTreeMap<OpId, Caller<U>>,
    uids: BTreeMap<U, OpId>,
    deadlines: BTreeSet<(Instant, OpId)>,
    /// Uids that are in `uids` with no caller, each with the time when it becomes free, oldest first.
    cooling: VecDeque<(Instant, U)>,
}

impl<U: Ord + Clone> Ledger<U> {
    pub(crate) fn new() -> Self {
        Self { callers: BTreeMap::new(), uids: BTreeMap::new(), deadlines: BTreeSet::new(), cooling: VecDeque::new() }
    }

    pub(crate) fn open(&mut self, now: Instant, op: OpId, caller: Caller<U>) -> Result<(), Refusal> {
        while let Some((_, uid)) = self.cooling.pop_front_if(|(free_at, _)| *free_at <= now) {
            self.uids.remove(&uid);
        }
        if self.uids.contains_key(&caller.uid) {
            return Err(Refusal::DuplicateUid);
        }
        self.uids.insert(caller.uid.clone(), op);
        self.deadlines.insert((caller.deadline, op));
        self.callers.insert(op, caller);
        Ok(())
    }

    /// Takes out the caller of a finished operation, and frees the uid.
    pub(crate) fn settle(&mut self, op: OpId) -> Option<Caller<U>> {
        self.take(op).inspect(|caller| {
            self.uids.remove(&caller.uid);
        })
    }

    /// Takes out the caller of an unfinished operation. The uid stays taken for a while.
    pub(crate) fn cut(&mut self, now: Instant, op: OpId) -> Option<Caller<U>> {
        self.take(op).inspect(|caller| self.cooling.push_back((now + COOLING, caller.uid.clone())))
    }

    pub(crate) fn caller(&self, op: OpId) -> Option<&U> {
        self.callers.get(&op).map(|caller| &caller.uid)
    }

    pub(crate) fn find(&self, uid: &U) -> Option<OpId> {
        self.uids.get(uid).copied()
    }

    /// The earliest deadline, and whose it is.
    pub(crate) fn next_deadline(&self) -> Option<(Instant, OpId)> {
        self.deadlines.first().copied()
    }

    fn take(&mut self, op: OpId) -> Option<Caller<U>> {
        self.callers.remove(&op).inspect(|caller| {
            self.deadlines.remove(&(caller.deadline, op));
        })
    }
}
