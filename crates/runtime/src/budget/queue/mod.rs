//! First-in, first-out queues whose items are charged to a budget.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use serde::Serialize;
use tokio::task::coop::cooperative;
use tokio::time::{Instant, timeout_at};

use super::meter::{Amount, Chain, Meter, Role, Wakeups};
use super::{Budget, Cost, Event, Limit, Permit, Reason, Refusal, Rejected, Snapshot};
use crate::sync::{Arc, Mutex, MutexGuard, Notify, race};
use crate::{Deadline, Error};

/// What a [`Queue`] does when its budget refuses a push.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// Refuses the push.
    Reject,
    /// Has [`Queue::push`] wait for room. It does not wait out a rate limit, or for an item that can never fit.
    Wait,
    /// Replaces all that is queued with the new item, if the queue's own count or bytes are in the way and that makes
    /// enough room. Otherwise, as at a rate limit or an ancestor's limit, it refuses and keeps what it has.
    Coalesce,
    /// Refuses the push, but every push and pop first discards the items that have expired.
    DropStale {
        /// The age at which an item expires.
        max_age: Duration,
    },
    /// Refuses the push, discards all that is queued, and closes the queue.
    CloseSlowConsumer {
        /// A push or pop that finds an item of this age also discards everything and closes the queue.
        max_age: Option<Duration>,
    },
}

/// A first-in, first-out queue in which every item holds a charge, from [`Budget::queue`].
///
/// Clones are the same queue, and each can push and pop. Dropping one closes nothing: call [`close`](Self::close).
#[derive(Debug)]
pub struct Queue<T>(Arc<Shared<T>>);

#[derive(Debug)]
struct Shared<T> {
    /// The queue's own level. Closing the queue is closing this.
    budget: Budget,
    policy: Policy,
    contents: Mutex<Contents<T>>,
    arrival: Arc<Notify>,
    /// Each waiting push holds a clone, so it is counted however it ends.
    waiters: Arc<()>,
}

/// What a [`Queue`] holds and has seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct QueueSnapshot {
    /// The queue's own budget, which also counts the items that were popped with their permit.
    pub budget: Snapshot,
    /// Items in the queue.
    pub depth: usize,
    /// How long the first of them has been there.
    pub oldest_age: Option<Duration>,
    /// Pushes that are waiting for room.
    pub waiters: usize,
    /// Pushes that have had to wait.
    pub waits: u64,
    /// Those of them that ran out of time.
    pub missed_deadlines: u64,
}

impl Budget {
    /// A new queue, with a budget of its own under this one.
    ///
    /// # Errors
    ///
    /// As for [`child`](Self::child).
    pub fn queue<T>(&self, name: &str, limit: Limit, policy: Policy) -> Result<Queue<T>, Error> {
        let budget = self.descend(name, limit, Role::Closable, None)?;
        let contents =
            Mutex::new(Contents { entries: VecDeque::new(), is_awaited: false, waits: 0, missed_deadlines: 0 });
        Ok(Queue(Arc::new(Shared { budget, policy, contents, arrival: Arc::default(), waiters: Arc::default() })))
    }
}

impl<T> Queue<T> {
    /// Adds `item` at the back, charged at `cost`: its bytes, or a [`Cost::control`]. It never waits.
    ///
    /// # Errors
    ///
    /// If the queue is closed, or its budget refuses and its [`Policy`] does not make room.
    pub fn try_push(&self, item: T, cost: impl Into<Cost>) -> Result<(), Rejected<T>> {
        self.offer(item, cost.into()).map_err(|Rejected { item, refusal }| self.reject(item, refusal))
    }

    /// Like [`try_push`](Self::try_push), for an item that is charged already. The charge moves to the queue as by
    /// [`Permit::rebind`].
    ///
    /// # Errors
    ///
    /// As for `try_push`, or if the permit is from another tree. The permit comes back unchanged.
    pub fn try_push_with_permit(&self, item: T, mut permit: Permit) -> Result<(), Rejected<(T, Permit)>> {
        let source = permit.budget.clone();
        let (left, entered) = match source.chain().route(self.0.budget.chain()) {
            Ok(route) => route,
            Err(refusal) => return Err(self.reject((item, permit), refusal)),
        };
        let (entry, mut locked) = (Entry { item, cost: permit.cost, pushed: Instant::now() }, self.lock());
        if let Err(Rejected { item, refusal }) = locked.push(entry, entered) {
            return Err(self.reject((item, permit), refusal));
        }
        entered.count_move_in();
        // Before the discarded items go: if one of them panicked, the permit would release what is now the queue's.
        left.release(|meter| permit.cost.on(meter), &mut locked.wakeups);
        permit.cost.amount = Amount::ZERO;
        Ok(())
    }

    /// Like [`try_push`](Self::try_push), but under [`Policy::Wait`] it waits for room until `deadline`. Dropping the
    /// future drops the item and leaves nothing charged.
    ///
    /// # Errors
    ///
    /// As for `try_push`, or with [`Reason::TimedOut`].
    pub async fn push(
        &self,
        mut item: T,
        cost: impl Into<Cost>,
        deadline: impl Into<Deadline>,
    ) -> Result<(), Rejected<T>> {
        let (cost, deadline, chain) = (cost.into(), deadline.into().instant(), self.0.budget.chain());
        let mut waiter = None;
        loop {
            let Err(rejected) = self.offer(item, cost) else { return Ok(()) };
            item = rejected.item;
            if self.0.policy != Policy::Wait || !chain.is_worth_waiting(&rejected.refusal, cost) {
                return Err(self.reject(item, rejected.refusal));
            }
            if waiter.replace(self.0.waiters.clone()).is_none() {
                self.0.contents.lock().waits += 1;
            }
            if timeout_at(deadline, chain.room(cost)).await.is_err() {
                self.0.contents.lock().missed_deadlines += 1;
                return Err(self.reject(item, Refusal { reason: Reason::TimedOut, ..rejected.refusal }));
            }
        }
    }

    /// Takes the first item, if there is one, and releases its charge.
    pub fn try_pop(&self) -> Option<T> {
        self.lock().pop()
    }

    /// Takes the first item, if there is one. It stays charged to the queue until the permit is dropped or rebound.
    pub fn try_pop_with_permit(&self) -> Option<(T, Permit)> {
        self.lock().pop_with_permit()
    }

    /// Waits for [`try_pop`](Self::try_pop) to give an item. `None` means that the queue is closed and empty. Dropping
    /// the future loses no item.
    pub async fn pop(&self) -> Option<T> {
        cooperative(self.next(|locked| locked.pop())).await
    }

    /// Like [`pop`](Self::pop), for [`try_pop_with_permit`](Self::try_pop_with_permit).
    pub async fn pop_with_permit(&self) -> Option<(T, Permit)> {
        cooperative(self.next(|locked| locked.pop_with_permit())).await
    }

    /// Refuses all further pushes and wakes everyone who waits. What is queued can still be popped.
    ///
    /// As under a closed [`Key`](super::Key), a permit from this queue can then grow only after it is rebound.
    pub fn close(&self) {
        self.0.budget.0.meter.close(&mut Wakeups::default());
    }

    /// The queue's figures.
    pub fn snapshot(&self) -> QueueSnapshot {
        let Contents { ref entries, waits, missed_deadlines, .. } = *self.0.contents.lock();
        let (budget, oldest_age) = (self.0.budget.snapshot(), entries.front().map(|entry| entry.pushed.elapsed()));
        let waiters = Arc::strong_count(&self.0.waiters) - 1;
        QueueSnapshot { budget, depth: entries.len(), oldest_age, waiters, waits, missed_deadlines }
    }

    fn lock(&self) -> Locked<'_, T> {
        Locked {
            contents: self.0.contents.lock_patiently(),
            wakeups: Wakeups::default(),
            discarded: Vec::new(),
            queue: &self.0,
        }
    }

    fn offer(&self, item: T, cost: Cost) -> Result<(), Rejected<T>> {
        // The clock is read before the lock is taken.
        let entry = Entry { item, cost, pushed: Instant::now() };
        self.lock().push(entry, self.0.budget.chain()).inspect(|()| self.0.budget.0.tally.add(Event::Admitted, 1))
    }

    fn reject<I>(&self, item: I, refusal: Refusal) -> Rejected<I> {
        Rejected { item, refusal: self.0.budget.refuse(refusal) }
    }

    async fn next<I>(&self, pop: impl Fn(&mut Locked<'_, T>) -> Option<I>) -> Option<I> {
        loop {
            let arrival = {
                let mut locked = self.lock();
                let popped = pop(&mut locked);
                // Under the lock, so that no push can be accepted after a receiver has seen the end.
                if popped.is_some() || self.0.budget.is_closed() {
                    return popped;
                }
                locked.contents.is_awaited = true;
                self.0.arrival.notified()
            };
            race(arrival, self.0.budget.chain().closed()).await;
        }
    }
}

impl<T> Clone for Queue<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

// What happens under a queue's lock, which is where the policies apply.
//
// Items are charged and released under the lock too. Otherwise a push could find the budget full of an item that is
// not yet, or no longer, in the queue, and refuse to coalesce or close on a consumer that keeps up.

/// An item. While it is queued, its cost is charged to the queue's whole chain.
struct Entry<T> {
    item: T,
    cost: Cost,
    pushed: Instant,
}

struct Contents<T> {
    entries: VecDeque<Entry<T>>,
    /// Whether the next push has a receiver to wake.
    is_awaited: bool,
    waits: u64,
    missed_deadlines: u64,
}

/// A locked queue. The fields drop in order, so wakers and the items' destructors run after the lock is released.
struct Locked<'a, T> {
    contents: MutexGuard<'a, Contents<T>>,
    wakeups: Wakeups,
    discarded: Vec<Entry<T>>,
    queue: &'a Shared<T>,
}

impl<'a, T> Locked<'a, T> {
    /// Adds `entry`. `uncharged` is the start of the queue's chain, up to where its cost is charged already.
    fn push(&mut self, entry: Entry<T>, uncharged: Chain<'_>) -> Result<(), Rejected<T>> {
        if let Err(refusal) = self.admit(entry.cost, uncharged) {
            return Err(Rejected { item: entry.item, refusal });
        }
        self.contents.entries.push_back(entry);
        if mem::take(&mut self.contents.is_awaited) {
            self.wakeups.add(&self.queue.arrival);
        }
        Ok(())
    }

    fn pop(&mut self) -> Option<T> {
        self.expire();
        let Entry { item, cost, .. } = self.contents.entries.pop_front()?;
        self.queue.budget.chain().release(|meter| cost.on(meter), &mut self.wakeups);
        Some(item)
    }

    fn pop_with_permit(&mut self) -> Option<(T, Permit)> {
        self.expire();
        let Entry { item, cost, .. } = self.contents.entries.pop_front()?;
        Some((item, Permit { budget: self.queue.budget.clone(), cost }))
    }

    fn admit(&mut self, cost: Cost, uncharged: Chain<'_>) -> Result<(), Refusal> {
        // A push that is too late must discard nothing, and expiry itself can close the queue.
        self.queue.budget.chain().check_open()?;
        self.expire();
        self.queue.budget.chain().check_open()?;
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
        let (chain, entries) = (self.queue.budget.chain(), &mut self.contents.entries);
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
        let chain = self.queue.budget.chain();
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

#[cfg(test)]
mod tests;
