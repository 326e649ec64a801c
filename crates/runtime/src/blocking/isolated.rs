//! Executors for calls that may never return.

use std::fmt;
use std::time::Duration;

use super::call::{self, Host};
use super::gate::{Gate, Line, saturate};
use super::terms::{Standing, Terms, Timeouts};
use crate::Error;
use crate::group::Group;
use crate::sync::Arc;

const DEFAULT_QUEUE_DEPTH: usize = 1024;

/// Runs blocking calls that can hang for ever, such as a name look-up or a read on a dead mount.
///
/// It has a fixed number of slots, shared by its clones and by nothing else. A call holds its slot until it returns or
/// panics, even if its caller has gone, so calls that hang can stop this executor and no other. Callers get slots in
/// the order in which they came.
///
/// It is small enough for every job to have its own, and holds no thread while idle. Threads are borrowed from the
/// owner, which starts one whenever none is free.
#[derive(Clone)]
pub struct Isolated(Arc<Shared>);

struct Shared {
    group: Arc<Group>,
    name: &'static str,
    gate: Gate<1>,
}

impl Host<1> for Shared {
    fn gate(&self) -> &Gate<1> {
        &self.gate
    }
}

impl Isolated {
    pub(super) fn new(group: Arc<Group>, name: &'static str, capacity: usize) -> Self {
        Self(Arc::new(Shared { group, name, gate: Gate::new(capacity, [Line::new(capacity, DEFAULT_QUEUE_DEPTH)]) }))
    }

    /// Lets at most `depth` callers wait for a slot, instead of 1,024. Zero refuses a call that cannot start.
    #[must_use]
    pub fn with_queue_depth(self, depth: usize) -> Self {
        self.0.gate.with_line(0, |line| line.depth = saturate(depth));
        self
    }

    /// Waits for a slot, then runs `work` on another thread.
    ///
    /// If the future is dropped while it waits for a slot, `work` never runs. If it is dropped later, `work` runs on
    /// and its result is discarded.
    ///
    /// # Errors
    ///
    /// - [`Closed`](crate::ErrorKind::Closed) if the executor is closed, or its group cancelled, before `work` starts.
    /// - [`Capacity`](crate::ErrorKind::Capacity) if the queue is full.
    /// - [`Panicked`](crate::ErrorKind::Panicked) if `work` panics, which does not poison the group.
    /// - [`Configuration`](crate::ErrorKind::Configuration) if the capacity is zero.
    /// - [`Io`](crate::ErrorKind::Io) if no thread can be started.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
        self.run_within(Timeouts::default(), work).await
    }

    /// [`run`](Self::run), with limits on the waiting.
    ///
    /// # Errors
    ///
    /// Those of `run`, and [`TimedOut`](crate::ErrorKind::TimedOut).
    pub async fn run_within<T: Send + 'static>(
        &self,
        timeouts: Timeouts,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        let (name, group, standing) = (self.0.name.into(), self.0.group.clone(), Standing::Ordinary);
        call::run(&self.0, 0, Terms { name, group, standing, timeouts, slow_after: Duration::MAX }, work).await
    }

    /// How many calls hold a slot, including those whose callers have gone.
    pub fn running(&self) -> usize {
        self.0.gate.with_line(0, |line| line.running().len())
    }

    /// Refuses queued and future calls, and waits for the running ones. Its group and other executors carry on.
    ///
    /// It can be called again, say after a timeout has dropped the first wait.
    pub async fn close(&self) {
        self.0.gate.close();
        self.0.group.progress(|| self.running() == 0).await;
    }
}

impl fmt::Debug for Isolated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Isolated").field("name", &self.0.name).field("running", &self.running()).finish()
    }
}
