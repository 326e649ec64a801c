//! The life of an operation: admitted, queued, started, finished.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::time::Instant;

use crate::lanes::Lanes;
use crate::ledger::Ledger;
use crate::{Caller, Cut, OpId, Overdue, Refusal, Step};

/// Orders commands of type `C` on lanes named by `L`, for callers named by `U`.
///
/// The driver reports what happens through [`call`](Self::call), [`submit`](Self::submit), [`cancel`](Self::cancel),
/// [`advance`](Self::advance) and [`finish`](Self::finish). After each of them it takes [`Step`]s from
/// [`poll`](Self::poll) until there are none, and it calls `advance` again by [`next_deadline`](Self::next_deadline).
///
/// ```
/// use gleaner_kernel::{Kernel, Step};
///
/// let mut kernel = Kernel::<u32, &str, &str>::new();
/// let first = kernel.submit(Some("kiln"), "light");
/// let second = kernel.submit(Some("kiln"), "cool");
/// assert_eq!((kernel.poll(), kernel.poll()), (Some(Step::Start(first, "light")), None));
/// kernel.finish(first);
/// assert_eq!(kernel.poll(), Some(Step::Start(second, "cool")));
/// ```
#[derive(Debug)]
pub struct Kernel<U, L, C> {
    operations: BTreeMap<OpId, Operation<L, C>>,
    ledger: Ledger<U>,
    lanes: Lanes<L>,
    /// Operations whose turn has come. One that is dropped in the meantime is passed over.
    ready: VecDeque<OpId>,
    /// Answers and interruptions that the driver has not taken yet.
    cuts: VecDeque<Step<U, L, C>>,
    next_id: u64,
}

#[derive(Debug)]
struct Operation<L, C> {
    lane: Option<L>,
    phase: Phase<C>,
}

#[derive(Debug)]
enum Phase<C> {
    Queued(C),
    Started,
}

impl<U: Ord + Clone, L: Ord + Clone, C> Kernel<U, L, C> {
    /// A kernel with nothing to do.
    pub fn new() -> Self {
        Self {
            operations: BTreeMap::new(),
            ledger: Ledger::new(),
            lanes: Lanes::new(),
            ready: VecDeque::new(),
            cuts: VecDeque::new(),
            next_id: 0,
        }
    }

    /// Admits a command that nobody waits for. With no lane, it starts at once.
    pub fn submit(&mut self, lane: Option<L>, command: C) -> OpId {
        let op = OpId(self.next_id);
        self.next_id += 1;
        if lane.clone().is_none_or(|lane| self.lanes.join(lane, op)) {
            self.ready.push_back(op);
        }
        self.operations.insert(op, Operation { lane, phase: Phase::Queued(command) });
        op
    }

    /// Admits a command with a caller, who then comes back exactly once: from [`finish`](Self::finish), or in a
    /// [`Step::Answer`].
    pub fn call(&mut self, now: Instant, caller: Caller<U>, lane: Option<L>, command: C) -> Result<OpId, Refusal> {
        self.ledger.open(now, OpId(self.next_id), caller)?;
        Ok(self.submit(lane, command))
    }

    /// Ends an operation and frees its lane. Returns the caller, if one is still owed an answer.
    pub fn finish(&mut self, op: OpId) -> Option<U> {
        let lane = self.operations.remove(&op)?.lane;
        self.ready.extend(lane.and_then(|lane| self.lanes.leave(lane, op)));
        self.ledger.settle(op).map(|caller| caller.uid)
    }

    /// The caller has given up. Nothing happens if that caller is unknown or has had an answer.
    pub fn cancel(&mut self, now: Instant, uid: &U) {
        // A cancellation that comes after the deadline must find the call timed out.
        self.advance(now);
        if let Some(op) = self.ledger.find(uid) {
            self.cut(now, op, Cut::Cancelled);
        }
    }

    /// Cuts every call whose deadline has passed.
    pub fn advance(&mut self, now: Instant) {
        while let Some((_, op)) = self.ledger.next_deadline().filter(|(deadline, _)| *deadline <= now) {
            self.cut(now, op, Cut::TimedOut);
        }
    }

    /// Cuts every call, for a driver that is about to stop.
    pub fn close(&mut self, now: Instant) {
        while let Some((_, op)) = self.ledger.next_deadline() {
            self.cut(now, op, Cut::Closed);
        }
    }

    /// The next thing for the driver to do.
    pub fn poll(&mut self) -> Option<Step<U, L, C>> {
        if let Some(step) = self.cuts.pop_front() {
            return Some(step);
        }
        loop {
            let op = self.ready.pop_front()?;
            let phase = self.operations.get_mut(&op).map(|it| mem::replace(&mut it.phase, Phase::Started));
            if let Some(Phase::Queued(command)) = phase {
                return Some(Step::Start(op, command));
            }
        }
    }

    /// When [`advance`](Self::advance) next has work.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.ledger.next_deadline().map(|(deadline, _)| deadline)
    }

    fn cut(&mut self, now: Instant, op: OpId, cut: Cut) {
        let Some(caller) = self.ledger.cut(now, op) else { return };
        self.cuts.push_back(Step::Answer(caller.uid, cut));
        if (cut, caller.overdue) == (Cut::TimedOut, Overdue::Continue) {
            return;
        }
        match self.operations.get(&op) {
            Some(Operation { lane, phase: Phase::Started }) => self.cuts.push_back(Step::Interrupt(op, lane.clone())),
            Some(Operation { phase: Phase::Queued(_), .. }) | None => {
                self.finish(op);
            }
        }
    }
}

impl<U: Ord + Clone, L: Ord + Clone, C> Default for Kernel<U, L, C> {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(test)]
mod tests;
