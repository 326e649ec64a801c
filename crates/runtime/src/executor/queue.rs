//! The cells that are ready to be polled, first come first served.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem;
use std::task::{Context, Poll, Waker};

use async_task::Runnable;
use tokio::task::coop::consume_budget;

use super::BATCH;
use crate::sync::{Arc, Mutex};

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    ready: VecDeque<Runnable>,
    /// The drainers that found nothing to do, by their numbers. The last to sleep is the first to be woken.
    sleepers: Vec<(usize, Waker)>,
    drainers: usize,
    ever_joined: usize,
    closed: bool,
    /// Whether a drainer has run out of cells since anyone asked.
    has_emptied: bool,
}

impl Queue {
    /// Queues a cell, or drops it if nobody is left to run it.
    pub(super) fn push(&self, cell: Runnable) {
        let mut state = self.state.lock();
        if state.drainers == 0 {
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

    /// Has the drainers leave once they have run what is queued.
    pub(crate) fn close(&self) {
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
        let mut state = self.state.lock();
        state.drainers += 1;
        state.ever_joined += 1;
        Drainer { queue: self.clone(), number: state.ever_joined }
    }
}

/// The right to take cells from a queue. The last one to go drops the cells that are left.
pub(super) struct Drainer {
    queue: Arc<Queue>,
    number: usize,
}

impl Drainer {
    /// Gives true when there is a cell to take, and false when the queue is closed and empty.
    pub(super) fn poll_ready(&self, cx: &Context<'_>) -> Poll<bool> {
        let mut state = self.queue.state.lock();
        state.sleepers.retain(|(number, _)| *number != self.number);
        if state.ready.is_empty() && !state.closed {
            state.has_emptied = true;
            state.sleepers.push((self.number, cx.waker().clone()));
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
    pub(super) fn take_share(&self, batch: &mut VecDeque<Runnable>) {
        let mut state = self.queue.state.lock();
        let share = state.ready.len().div_ceil(state.drainers).min(BATCH);
        batch.extend(state.ready.drain(..share));
    }
}

impl Drop for Drainer {
    fn drop(&mut self) {
        let mut state = self.queue.state.lock();
        state.drainers -= 1;
        let orphans = (state.drainers == 0).then(|| mem::take(&mut state.ready));
        drop(state);
        drop(orphans);
    }
}

/// Drains a queue from inside a Tokio runtime, which has one of these for each worker.
pub(super) async fn pump(drainer: Drainer) {
    let mut batch = VecDeque::new();
    while poll_fn(|cx| drainer.poll_ready(cx)).await {
        drainer.take_share(&mut batch);
        while let Some(cell) = batch.pop_front() {
            cell.run();
            // The cells spend this task's cooperative budget. Once it is gone, their sockets and timers would only
            // say "later", so this is where the worker gets to serve I/O and its other tasks.
            consume_budget().await;
        }
    }
}
