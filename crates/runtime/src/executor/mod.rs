//! Where tasks run.
//!
//! A task is a cell that puts itself in a [`Queue`] when woken. What differs between executors is who drains that
//! queue: a few Tokio tasks ([`pump`]), or threads of its own ([`runner`]).

mod queue;
mod runner;

use std::ops::Deref;
use std::time::Duration;

use async_task::Task;
use tokio::runtime::{Builder, Handle, Runtime};

use self::queue::{Queue, pump};
use self::runner::Crew;
pub use self::runner::Stall;
pub(crate) use self::runner::{OnStall, note_poll};
use crate::blocking::start_thread;
use crate::group::Group;
use crate::owner::Resources;
use crate::sync::Arc;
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
        let resources = parent.executor.resources.clone();
        let executor = Arc::new(Self { queue: Arc::default(), resources, is_runner: true });
        let stack_size = parent.resources().settings.stack_size;
        let crew = Crew::new(&name, executor.queue.clone(), stack_size)?;
        let group = parent.child(name, executor)?;
        crew.hire(Duration::ZERO)?;
        let root = Arc::downgrade(&group);
        start_thread(&format!("{}-watch", group.name), stack_size, move || crew.watch(&root, &on_stall))?;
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
    pub(crate) fn stop(mut self, patience: Duration) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_timeout(patience);
        }
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

impl Deref for Reactor {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        self.0.as_ref().expect("the runtime is only taken from a reactor that is going away")
    }
}

#[cfg(test)]
mod tests;
