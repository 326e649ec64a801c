//! The cells that are ready to be polled, first come first served.

use std::collections::VecDeque;
use std::mem;
use std::task::{Context, Poll, Waker};

use async_task::Runnable;

use super::BATCH;
use crate::sync::{Arc, Mutex};

/// The cells that one drainer has taken. They stay within reach of the others, in case one of them blocks.
type Batch = Arc<Mutex<VecDeque<Runnable>>>;

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    ready: VecDeque<Runnable>,
    /// The drainers that found nothing to do. The last to sleep is the first to be woken.
    sleepers: Vec<(Batch, Waker)>,
    /// One for each drainer.
    batches: Vec<Batch>,
    closed: bool,
    /// Whether a drainer has run out of cells since anyone asked.
    has_emptied: bool,
}

impl Queue {
    /// Queues a cell, or drops it if nobody is left to run it.
    pub(super) fn push(&self, cell: Runnable) {
        let mut state = self.state.lock();
        if state.batches.is_empty() {
            drop(state);
            return drop(cell);
        }
        state.ready.push_back(cell);
        let sleeper = state.sleepers.pop();
        drop(state);
        if let Some((_, waker)) = sleeper {
            waker.wake();
        }
    }

    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        let sleepers = mem::take(&mut state.sleepers);
        drop(state);
        sleepers.into_iter().for_each(|(_, waker)| waker.wake());
    }

    /// Whether it is closed and empty.
    pub(super) fn is_finished(&self) -> bool {
        let state = self.state.lock();
        state.closed && state.ready.is_empty()
    }

    /// Whether cells are waiting, and no drainer has run out of them since the last call.
    pub(super) fn has_stayed_busy(&self) -> bool {
        let mut state = self.state.lock();
        !mem::take(&mut state.has_emptied) && !state.ready.is_empty()
    }

    pub(super) fn drainer(self: &Arc<Self>) -> Drainer {
        Drainer { queue: self.clone(), batch: self.state.lock().batches.push_mut(Batch::default()).clone() }
    }
}

/// The right to take cells from a queue. The last one to go drops the cells that are left.
pub(super) struct Drainer {
    queue: Arc<Queue>,
    batch: Batch,
}

impl Drainer {
    /// Gives true when there is a cell to take, and false when the queue is closed and empty.
    pub(super) fn poll_ready(&self, cx: &Context<'_>) -> Poll<bool> {
        let mut state = self.queue.state.lock();
        let State { ready, sleepers, batches, .. } = &mut *state;
        sleepers.retain(|(batch, _)| !Arc::ptr_eq(batch, &self.batch));
        if ready.is_empty() {
            batches.iter().for_each(|batch| ready.append(&mut batch.lock()));
        }
        if state.ready.is_empty() && !state.closed {
            state.has_emptied = true;
            state.sleepers.push((self.batch.clone(), cx.waker().clone()));
            return Poll::Pending;
        }
        Poll::Ready(!state.ready.is_empty())
    }

    pub(super) fn backlog(&self) -> usize {
        self.queue.state.lock().ready.len()
    }

    pub(super) fn pop(&self) -> Option<Runnable> {
        self.queue.state.lock().ready.pop_front()
    }

    /// Takes a batch under one lock, leaving the other drainers their share.
    pub(super) fn take_share(&self) -> impl Iterator<Item = Runnable> {
        let mut state = self.queue.state.lock();
        let share = state.ready.len().div_ceil(state.batches.len()).min(BATCH);
        self.batch.lock().extend(state.ready.drain(..share));
        std::iter::from_fn(|| self.batch.lock().pop_front())
    }
}

impl Drop for Drainer {
    fn drop(&mut self) {
        let mut state = self.queue.state.lock();
        state.ready.append(&mut self.batch.lock());
        state.batches.retain(|batch| !Arc::ptr_eq(batch, &self.batch));
        let orphans = state.batches.is_empty().then(|| mem::take(&mut state.ready));
        drop(state);
        drop(orphans);
    }
}
