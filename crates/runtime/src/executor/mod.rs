//! Where tasks run.
//!
//! A task is a cell that puts itself in a [`Queue`] when woken. What differs between executors is who drains that
//! queue: a few Tokio tasks ([`pump`]), or threads of its own ([`runner`]).

mod runner;

use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem;
use std::ops::Deref;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use async_task::{Runnable, Task};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::coop::{consume_budget, has_budget_remaining};

use self::runner::Crew;
pub use self::runner::Stall;
pub(crate) use self::runner::{OnStall, is_demoted, note_poll};
use crate::blocking::start_thread;
use crate::group::Group;
use crate::owner::Resources;
use crate::sync::{Arc, Mutex};
use crate::{Error, Name};

/// The most cells that are polled before a drainer considers giving way to I/O and timers.
const BATCH: usize = 32;

/// The groups' hold on a queue. When the last group lets go, the drainers leave.
pub(crate) struct Executor {
    pub(crate) queue: Arc<Queue>,
    pub(crate) resources: Arc<Resources>,
    is_runner: bool,
}

impl Executor {
    pub(crate) fn on_tokio(tokio: &Handle, resources: Arc<Resources>) -> Arc<Self> {
        let executor = Arc::new(Self { queue: Arc::default(), resources, is_runner: false });
        for _ in 0..tokio.metrics().num_workers() {
            tokio.spawn(pump(executor.queue.drainer()));
        }
        executor
    }

    /// A child of `parent` with a runner for its executor.
    pub(crate) fn runner(parent: &Arc<Group>, name: Name, on_stall: OnStall) -> Result<Arc<Group>, Error> {
        let (resources, settings) = (parent.executor.resources.clone(), &parent.resources().settings);
        let executor = Arc::new(Self { queue: Arc::default(), resources, is_runner: true });
        let crew = Crew::new(&name, executor.queue.clone(), settings)?;
        let group = parent.child(name, executor)?;
        crew.hire(Duration::ZERO)?;
        let root = Arc::downgrade(&group);
        start_thread(&format!("{}-watch", group.name), settings.stack_size, move || crew.watch(&root, &on_stall))?;
        Ok(group)
    }

    /// One that polls a cell for each call of the returned function, which says whether there was one.
    #[cfg(all(test, model))]
    pub(crate) fn by_hand(resources: Arc<Resources>) -> (Arc<Self>, impl Fn() -> bool + Send + 'static) {
        let executor = Arc::new(Self { queue: Arc::default(), resources, is_runner: false });
        let drainer = executor.queue.drainer();
        (executor, move || drainer.pop().map(async_task::Runnable::run).is_some())
    }

    /// An `eager` task is first polled here, but never on a runner, where one that blocks must not hold up its spawner.
    pub(crate) fn spawn<F: Future<Output: Send> + Send + 'static>(&self, future: F, eager: bool) -> Task<F::Output> {
        let queue = self.queue.clone();
        let (cell, task) = async_task::spawn(future, move |cell| queue.push(cell));
        if eager && !self.is_runner {
            cell.run();
        } else {
            self.queue.push(cell);
        }
        task
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        self.queue.close();
    }
}

/// A plain [`Runtime`] waits for ever for its blocking threads when dropped, and panics if that is in async code.
#[derive(Debug)]
pub(crate) struct Reactor(Option<Runtime>);

impl Reactor {
    pub(crate) fn start(name: &str, builder: &mut Builder) -> Result<Self, Error> {
        let runtime = builder.build().map_err(|cause| Error::cannot_start(name, &cause))?;
        Ok(Self(Some(runtime)))
    }

    /// Stops the runtime, and waits at most `patience` for its threads.
    pub(crate) fn stop(&mut self, patience: Duration) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_timeout(patience);
        }
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        self.stop(Duration::ZERO);
    }
}

impl Deref for Reactor {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        self.0.as_ref().expect("the runtime is only taken from a reactor that is going away")
    }
}

/// The cells that one drainer has taken. They stay within reach of the others, in case one of them blocks.
type Batch = Arc<Mutex<VecDeque<Runnable>>>;

#[derive(Default)]
pub(crate) struct Queue {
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
    fn push(&self, cell: Runnable) {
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

    /// Has the drainers leave once they have run what is queued.
    pub(crate) fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        let sleepers = mem::take(&mut state.sleepers);
        drop(state);
        sleepers.into_iter().for_each(|(_, waker)| waker.wake());
    }

    /// Whether it is closed and empty.
    fn is_finished(&self) -> bool {
        let state = self.state.lock();
        state.closed && state.ready.is_empty()
    }

    /// Whether cells are waiting, and no drainer has run out of them since the last call.
    fn has_stayed_busy(&self) -> bool {
        let mut state = self.state.lock();
        !mem::take(&mut state.has_emptied) && !state.ready.is_empty()
    }

    fn drainer(self: &Arc<Self>) -> Drainer {
        Drainer { queue: self.clone(), batch: self.state.lock().batches.push_mut(Batch::default()).clone() }
    }
}

/// The right to take cells from a queue. The last one to go drops the cells that are left.
struct Drainer {
    queue: Arc<Queue>,
    batch: Batch,
}

impl Drainer {
    /// Gives true when there is a cell to take, and false when the queue is closed and empty.
    fn poll_ready(&self, cx: &Context<'_>) -> Poll<bool> {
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

    fn backlog(&self) -> usize {
        self.queue.state.lock().ready.len()
    }

    fn pop(&self) -> Option<Runnable> {
        self.queue.state.lock().ready.pop_front()
    }

    /// Takes a batch under one lock, leaving the other drainers their share.
    fn take_share(&self) -> impl Iterator<Item = Runnable> {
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

/// Drains a queue from inside a Tokio runtime, which has one of these for each worker.
async fn pump(drainer: Drainer) {
    while poll_fn(|cx| drainer.poll_ready(cx)).await {
        for cell in drainer.take_share() {
            cell.run();
            // The cells spend this task's cooperative budget. Once it is gone, their sockets and timers would only
            // say "later", so this is where the worker gets to serve I/O and its other tasks.
            consume_budget().await;
            // If that was the last of it, the next cell could do nothing, and it may be the same cell every time.
            if !has_budget_remaining() {
                consume_budget().await;
            }
        }
    }
}

#[cfg(test)]
mod tests;
