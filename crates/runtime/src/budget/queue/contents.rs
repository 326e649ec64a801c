//! What happens under a queue's lock, which is where the policies apply.
//!
//! Items are charged and released under the lock too. Otherwise a push could find the budget full of an item that is
//! not yet, or no longer, in the queue, and refuse to coalesce or close on a consumer that keeps up.

use std::collections::VecDeque;
use std::mem;

use tokio::sync::futures::Notified;
use tokio::time::Instant;

use super::{Policy, QueueSnapshot, Shared};
use crate::budget::chain::Chain;
use crate::budget::meter::{Amount, Meter, Wakeups};
use crate::budget::tally::Event;
use crate::budget::{Cost, Permit, Reason, Refusal, Rejected};
use crate::sync::{Arc, MutexGuard};

/// An item. While it is queued, its cost is charged to the queue's whole chain.
pub(super) struct Entry<T> {
    item: T,
    cost: Cost,
    pushed: Instant,
}

impl<T> Entry<T> {
    /// Reads the clock, so call it before taking the lock.
    pub(super) fn new(item: T, cost: Cost) -> Self {
        Self { item, cost, pushed: Instant::now() }
    }
}

pub(super) struct Contents<T> {
    entries: VecDeque<Entry<T>>,
    /// Whether the next push has a receiver to wake.
    is_awaited: bool,
    pub(super) waits: u64,
    pub(super) missed_deadlines: u64,
}

impl<T> Contents<T> {
    pub(super) fn new() -> Self {
        Self { entries: VecDeque::new(), is_awaited: false, waits: 0, missed_deadlines: 0 }
    }
}

/// A locked queue. The fields drop in order, so wakers and the items' destructors run after the lock is released.
pub(super) struct Locked<'a, T> {
    contents: MutexGuard<'a, Contents<T>>,
    pub(super) wakeups: Wakeups,
    discarded: Vec<Entry<T>>,
    queue: &'a Shared<T>,
}

impl<'a, T> Locked<'a, T> {
    pub(super) fn new(queue: &'a Shared<T>) -> Self {
        Self { contents: queue.contents.lock(), wakeups: Wakeups::default(), discarded: Vec::new(), queue }
    }

    /// Adds `entry`. `uncharged` is the start of the queue's chain, up to where its cost is charged already.
    pub(super) fn push(&mut self, entry: Entry<T>, uncharged: Chain<'_>) -> Result<(), Rejected<T>> {
        if let Err(refusal) = self.admit(entry.cost, uncharged) {
            return Err(Rejected { item: entry.item, refusal });
        }
        self.contents.entries.push_back(entry);
        if mem::take(&mut self.contents.is_awaited) {
            self.wakeups.add(&self.queue.arrival);
        }
        Ok(())
    }

    pub(super) fn pop(&mut self) -> Option<T> {
        self.expire();
        let Entry { item, cost, .. } = self.contents.entries.pop_front()?;
        self.chain().release(|meter| cost.on(meter), &mut self.wakeups);
        Some(item)
    }

    pub(super) fn pop_with_permit(&mut self) -> Option<(T, Permit)> {
        self.expire();
        let Entry { item, cost, .. } = self.contents.entries.pop_front()?;
        Some((item, Permit { budget: self.queue.budget.clone(), cost }))
    }

    pub(super) fn next_arrival(&mut self) -> Notified<'a> {
        self.contents.is_awaited = true;
        self.queue.arrival.notified()
    }

    pub(super) fn snapshot(&self) -> QueueSnapshot {
        let Contents { ref entries, waits, missed_deadlines, .. } = *self.contents;
        let (budget, oldest_age) = (self.queue.budget.snapshot(), entries.front().map(|entry| entry.pushed.elapsed()));
        let waiters = Arc::strong_count(&self.queue.waiters) - 1;
        QueueSnapshot { budget, depth: entries.len(), oldest_age, waiters, waits, missed_deadlines }
    }

    fn chain(&self) -> Chain<'a> {
        self.queue.budget.chain()
    }

    fn admit(&mut self, cost: Cost, uncharged: Chain<'_>) -> Result<(), Refusal> {
        // A push that is too late must discard nothing, and expiry itself can close the queue.
        self.chain().check_open()?;
        self.expire();
        self.chain().check_open()?;
        let Err(refusal) = uncharged.admit(cost, |_| Amount::ZERO, &mut self.wakeups) else { return Ok(()) };
        let is_own = Arc::ptr_eq(&refusal.budget, &self.queue.budget.0.meter.path);
        match self.queue.policy {
            Policy::Coalesce if is_own && refusal.is_for_room() => return self.coalesce(cost, uncharged),
            Policy::CloseSlowConsumer { .. } if refusal.reason != Reason::Closed => self.close_as_slow(),
            _ => {}
        }
        Err(refusal)
    }

    /// Pays for `cost` out of what the queued items hold. Nothing is given up until the rest has been granted.
    fn coalesce(&mut self, cost: Cost, uncharged: Chain<'_>) -> Result<(), Refusal> {
        let (chain, entries) = (self.chain(), &mut self.contents.entries);
        let held = |meter: &Meter| entries.iter().fold(Amount::ZERO, |sum, entry| sum.plus(entry.cost.on(meter)));
        uncharged.admit(cost, held, &mut self.wakeups)?;
        Chain(&chain.0[uncharged.0.len()..]).release(held, &mut self.wakeups);
        uncharged.release(|meter| held(meter).less(cost.on(meter)), &mut self.wakeups);
        self.queue.budget.0.tally.add(Event::Coalesced, entries.len());
        self.discarded.extend(entries.drain(..));
        Ok(())
    }

    #[inline]
    fn expire(&mut self) {
        let entries = &self.contents.entries;
        let expired = |max_age| entries.iter().take_while(|entry| entry.pushed.elapsed() >= max_age).count();
        match self.queue.policy {
            Policy::DropStale { max_age } => self.discard(expired(max_age)),
            Policy::CloseSlowConsumer { max_age: Some(max_age) } if expired(max_age) > 0 => self.close_as_slow(),
            _ => {}
        }
    }

    fn close_as_slow(&mut self) {
        self.queue.budget.0.meter.close(&mut self.wakeups);
        self.queue.budget.0.tally.add(Event::ClosedAsSlow, 1);
        self.discard(self.contents.entries.len());
    }

    /// Discards the first `count` items.
    fn discard(&mut self, count: usize) {
        let chain = self.chain();
        for entry in self.contents.entries.drain(..count) {
            chain.release(|meter| entry.cost.on(meter), &mut self.wakeups);
            self.queue.budget.0.tally.add(Event::Dropped, 1);
            self.discarded.push(entry);
        }
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        let mut wakeups = Wakeups::default();
        for entry in &self.contents.lock().entries {
            self.budget.chain().release(|meter| entry.cost.on(meter), &mut wakeups);
        }
    }
}
