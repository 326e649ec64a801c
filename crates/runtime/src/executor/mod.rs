//! Where tasks run.
//!
//! A task is a cell that puts itself in a [`Queue`] when woken. What differs between executors is who drains that
//! queue: a few Tokio tasks ([`pump`]), or threads of its own ([`runner`]).

mod pulse;
mod pump;
mod queue;
mod reactor;
mod runner;
mod watchdog;

use std::time::Duration;

use async_task::Task;
use tokio::runtime::Handle;

pub(crate) use self::pulse::{is_demoted, note_poll};
use self::queue::Queue;
pub(crate) use self::reactor::Reactor;
use self::runner::Crew;
pub(crate) use self::watchdog::OnStall;
pub use self::watchdog::Stall;
use crate::group::Group;
use crate::owner::Resources;
use crate::sync::Arc;
use crate::{Error, Name};

/// The most cells that are polled before a drainer considers giving way to I/O and timers.
const BATCH: usize = 32;

/// The groups' hold on a queue. When the last group lets go, the drainers leave.
pub(crate) struct Executor {
    queue: Arc<Queue>,
    resources: Arc<Resources>,
}

impl Executor {
    pub(crate) fn on_tokio(tokio: &Handle, resources: Arc<Resources>) -> Arc<Self> {
        let executor = Arc::new(Self { queue: Arc::default(), resources });
        pump::start(&executor.queue, tokio);
        executor
    }

    /// A child of `parent` with a runner for its executor.
    pub(crate) fn runner(parent: &Arc<Group>, name: Name, on_stall: OnStall) -> Result<Arc<Group>, Error> {
        let executor = Arc::new(Self { queue: Arc::default(), resources: parent.executor().resources.clone() });
        let crew = Crew::new(&name, executor.queue.clone(), &executor.resources)?;
        let group = parent.child(name, executor)?;
        crew.hire(Duration::ZERO)?;
        watchdog::start(crew, &group, on_stall)?;
        Ok(group)
    }

    /// One that polls a cell for each call of the returned function, which says whether there was one.
    #[cfg(all(test, model))]
    pub(crate) fn by_hand(resources: Arc<Resources>) -> (Arc<Self>, impl Fn() -> bool + Send + 'static) {
        let executor = Arc::new(Self { queue: Arc::default(), resources });
        let drainer = executor.queue.drainer();
        (executor, move || drainer.pop().map(async_task::Runnable::run).is_some())
    }

    pub(crate) fn resources(&self) -> &Arc<Resources> {
        &self.resources
    }

    pub(crate) fn spawn<F>(&self, future: F) -> Task<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        let queue = self.queue.clone();
        let (cell, task) = async_task::spawn(future, move |cell| queue.push(cell));
        self.queue.push(cell);
        task
    }

    /// Has the drainers leave once they have run what is queued.
    pub(crate) fn close(&self) {
        self.queue.close();
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        self.close();
    }
}

/// Lets other tasks run, and keeps sockets and timers served however often it is called.
///
/// On a [runner](crate::Context::runner) the task goes to the back of the queue, and no system call is made unless
/// I/O has gone unchecked for a quarter of a millisecond. Elsewhere it resumes after Tokio has checked for I/O.
/// [`tokio::task::yield_now`] does the same in both places, so libraries that call it need no change.
pub async fn yield_now() {
    tokio::task::yield_now().await;
}

#[cfg(test)]
mod tests;
