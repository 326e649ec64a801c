//! Where tasks run.
//!
//! A task is a cell that puts itself in a [`Queue`] when woken. What differs between executors is who drains that
//! queue: a few Tokio tasks ([`pump`]), or a thread of its own ([`runner`]).

mod pump;
mod queue;
mod reactor;
mod runner;

use async_task::Task;
use tokio::runtime::Handle;

use self::queue::Queue;
pub(crate) use self::reactor::Reactor;
use crate::Error;
use crate::owner::Resources;
use crate::sync::Arc;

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

    pub(crate) fn on_runner(name: &str, resources: Arc<Resources>) -> Result<Arc<Self>, Error> {
        let executor = Arc::new(Self { queue: Arc::default(), resources });
        runner::start(&executor.queue, name, executor.resources.stack_size)?;
        Ok(executor)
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
