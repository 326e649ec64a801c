//! First-in, first-out queues whose items are charged to a budget.

mod contents;
mod park;

use std::fmt;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use serde::Serialize;
use tokio::task::coop::cooperative;
use tokio::time::timeout_at;

use self::contents::{Contents, Entry, Locked};
use super::meter::{Role, Wakeups};
use super::tally::Event;
use super::{Budget, Cost, Limit, Permit, Reason, Refusal, Rejected, Snapshot};
use crate::sync::{Arc, Mutex, Notify, race};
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
pub struct Queue<T>(Arc<Shared<T>>);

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
        let contents = Mutex::new(Contents::new());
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
        self.offer(Entry::new(item, cost.into())).map_err(|Rejected { item, refusal }| self.reject(item, refusal))
    }

    /// Like [`try_push`](Self::try_push), for an item that is charged already. The charge moves to the queue as by
    /// [`Permit::rebind`].
    ///
    /// # Errors
    ///
    /// As for `try_push`, or if the permit is from another tree. The permit comes back unchanged.
    pub fn try_push_with_permit(&self, item: T, permit: Permit) -> Result<(), Rejected<(T, Permit)>> {
        let source = permit.budget.clone();
        let (left, entered) = match source.chain().route(self.0.budget.chain()) {
            Ok(route) => route,
            Err(refusal) => return Err(self.reject((item, permit), refusal)),
        };
        let (entry, mut locked) = (Entry::new(item, permit.cost), self.lock());
        if let Err(Rejected { item, refusal }) = locked.push(entry, entered) {
            return Err(self.reject((item, permit), refusal));
        }
        entered.count_move_in();
        // Before the discarded items go: if one of them panicked, the permit would release what is now the queue's.
        permit.hand_over(left, &mut locked.wakeups);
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
            let Err(rejected) = self.offer(Entry::new(item, cost)) else { return Ok(()) };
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

    /// Like [`pop`](Self::pop), for a thread that may block. It needs no Tokio runtime, and must not run in a task.
    ///
    /// # Errors
    ///
    /// `Timeout` at `deadline`, and `Disconnected` when the queue is closed and empty.
    pub fn pop_blocking(&self, deadline: impl Into<Deadline>) -> Result<T, RecvTimeoutError> {
        let popped = park::block_on(self.next(|locked| locked.pop()), deadline.into());
        popped.ok_or(RecvTimeoutError::Timeout)?.ok_or(RecvTimeoutError::Disconnected)
    }

    /// Refuses all further pushes and wakes everyone who waits. What is queued can still be popped.
    ///
    /// As under a closed [`Key`](super::Key), a permit from this queue can then grow only after it is rebound.
    pub fn close(&self) {
        self.0.budget.0.meter.close(&mut Wakeups::default());
    }

    /// Whether the queue, or a key above it, is closed.
    pub fn is_closed(&self) -> bool {
        self.0.budget.is_closed()
    }

    /// The queue's figures.
    pub fn snapshot(&self) -> QueueSnapshot {
        self.lock().snapshot()
    }

    fn lock(&self) -> Locked<'_, T> {
        Locked::new(&self.0)
    }

    fn offer(&self, entry: Entry<T>) -> Result<(), Rejected<T>> {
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
                if popped.is_some() || self.is_closed() {
                    return popped;
                }
                locked.next_arrival()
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

impl<T> fmt::Debug for Queue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Queue").field(&self.0.budget.path()).field(&self.0.policy).finish()
    }
}

#[cfg(test)]
mod tests;
