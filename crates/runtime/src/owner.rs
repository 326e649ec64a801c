//! The root of the tree, and the Tokio runtime under it.

use std::num::NonZero;
use std::sync::LazyLock;
use std::time::Duration;
use std::{fmt, thread};

use tokio::runtime::{Builder, Handle, RuntimeFlavor};
use tokio::time::Instant;

use crate::error::{check_name, require};
use crate::executor::{Executor, Reactor};
use crate::group::Group;
use crate::sync::Arc;
use crate::{Context, Deadline, Error, ErrorKind, GroupState, Name, Report, blocking, budget, durable};

/// What all the contexts of one owner have in common.
pub(crate) struct Resources {
    pub(crate) stack_size: Option<usize>,
    pub(crate) cores: usize,
    /// How many threads each Tokio runtime may have for its own blocking calls.
    pub(crate) unmanaged_threads: usize,
    /// Ages are counted from here.
    pub(crate) born: Instant,
    pub(crate) blocking: blocking::Shared,
    pub(crate) budget: budget::Shared,
    pub(crate) durable: durable::Shared,
}

/// The settings of an [`Owner`]. All are checked by [`build`](Self::build), before any thread starts.
#[derive(Clone, Debug)]
#[must_use]
pub struct OwnerBuilder {
    name: Name,
    /// `None` runs tasks on the thread that calls `block_on`.
    workers: Option<usize>,
    stack_size: Option<usize>,
    shutdown_timeout: Duration,
    pub(crate) blocking: blocking::Settings,
    pub(crate) budget: budget::Settings,
    pub(crate) durable: durable::Settings,
}

impl OwnerBuilder {
    /// Starts no workers: tasks run on the caller's thread, while it is inside [`Owner::block_on`].
    pub fn current_thread(self) -> Self {
        Self { workers: None, ..self }
    }

    /// Runs tasks on this many threads. The default is one for each available core.
    ///
    /// No more tasks than that run at once, even if some are in [`block_in_place`](tokio::task::block_in_place).
    pub fn workers(self, workers: usize) -> Self {
        Self { workers: Some(workers), ..self }
    }

    /// The stack size, in bytes, of every thread started under this owner. The default is the standard library's.
    pub fn stack_size(self, bytes: usize) -> Self {
        Self { stack_size: Some(bytes), ..self }
    }

    /// How long [`Owner::shutdown`] may take. The default is 30 seconds.
    pub fn shutdown_timeout(self, shutdown_timeout: Duration) -> Self {
        Self { shutdown_timeout, ..self }
    }

    /// Starts the runtime.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Configuration`] for a setting out of range, and [`ErrorKind::Io`] if Tokio cannot start.
    pub fn build(self) -> Result<Owner, Error> {
        let resources = self.resources()?;
        let mut tokio = self.workers.map_or_else(Builder::new_current_thread, |_| Builder::new_multi_thread());
        tokio
            .enable_all()
            .worker_threads(self.workers.unwrap_or(1))
            .thread_name(&*self.name)
            .thread_keep_alive(self.blocking.keep_alive)
            .max_blocking_threads(self.blocking.unmanaged_threads());
        if let Some(bytes) = self.stack_size {
            tokio.thread_stack_size(bytes);
        }
        let reactor = Reactor::start(&self.name, &mut tokio)?;
        Ok(self.assemble(resources, reactor.handle().clone(), Some(reactor)))
    }

    pub(crate) fn resources(&self) -> Result<Resources, Error> {
        check_name(&self.name)?;
        require(self.workers != Some(0), "`workers` must be at least 1")?;
        require(self.stack_size != Some(0), "`stack_size` must not be zero")?;
        Ok(Resources {
            stack_size: self.stack_size,
            cores: cores(),
            unmanaged_threads: self.blocking.unmanaged_threads(),
            born: Instant::now(),
            blocking: self.blocking.build(&self.name, self.stack_size)?,
            budget: self.budget.build()?,
            durable: self.durable.build()?,
        })
    }

    fn assemble(self, resources: Resources, handle: Handle, reactor: Option<Reactor>) -> Owner {
        let root = Context::new(Group::root(self.name, Executor::on_tokio(&handle, Arc::new(resources))));
        Owner { root, handle, reactor, shutdown_timeout: self.shutdown_timeout }
    }
}

fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(4, NonZero::get));
    *CORES
}

/// The one owner of an executor and of everything that runs on it.
///
/// It cannot be cloned, and no [`Context`] leads back to it. End it with [`shutdown`](Self::shutdown): dropping it
/// aborts every task without waiting, and logs a warning.
///
/// ```compile_fail,E0599
/// let second = gleaner_runtime::Owner::builder("demo").build().unwrap().clone();
/// ```
pub struct Owner {
    root: Context,
    handle: Handle,
    /// `None` when the Tokio runtime is someone else's.
    reactor: Option<Reactor>,
    shutdown_timeout: Duration,
}

impl Owner {
    /// Default settings for an owner whose root group and threads are called `name`.
    pub fn builder(name: impl Into<Name>) -> OwnerBuilder {
        let cores = cores();
        OwnerBuilder {
            name: name.into(),
            workers: Some(cores),
            stack_size: None,
            blocking: blocking::Settings::for_cores(cores),
            budget: budget::Settings::default(),
            durable: durable::Settings::default(),
            shutdown_timeout: Duration::from_secs(30),
        }
    }

    /// An owner on the Tokio runtime that the caller is in, for tests. Keep it alive as long as its contexts.
    ///
    /// End it by awaiting [`Context::shutdown`] on its root context, which leaves the Tokio runtime running.
    ///
    /// A paused clock does not wait for other threads: it jumps to the next timer while an
    /// [`Isolated`](crate::Isolated) call or a runner is still at work.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Configuration`] for a blank name, and [`ErrorKind::Unsupported`] outside a Tokio runtime.
    pub fn attach(name: impl Into<Name>) -> Result<Self, Error> {
        let builder = Self::builder(name);
        let resources = builder.resources()?;
        let handle = Handle::try_current()
            .map_err(|_| Error::new(ErrorKind::Unsupported, "there is no Tokio runtime here to attach to"))?;
        Ok(builder.assemble(resources, handle, None))
    }

    /// The context of the root group. Give each component a [`child`](Context::child) of it.
    pub fn context(&self) -> Context {
        self.root.clone()
    }

    /// Runs `future` on this thread, and with it the tasks of a current-thread owner.
    ///
    /// # Panics
    ///
    /// When called from async code.
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        match &self.reactor {
            Some(reactor) => reactor.block_on(future),
            None => self.handle.block_on(future),
        }
    }

    /// [`shutdown_by`](Self::shutdown_by) the end of the configured timeout.
    ///
    /// # Errors
    ///
    /// As for `shutdown_by`.
    pub fn shutdown(self) -> Result<Report, Error> {
        let timeout = self.shutdown_timeout;
        self.shutdown_by(timeout)
    }

    /// Shuts the root group down, then stops the executor in the time that is left.
    ///
    /// The deadline holds even if tasks have blocked every worker and runner. Only a task that blocks the thread of a
    /// current-thread owner can overrun it, since that is the thread of this call.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] from async code or on an attached owner, where blocking could stall the very tasks
    /// it waits for. The owner is dropped all the same.
    pub fn shutdown_by(mut self, deadline: impl Into<Deadline>) -> Result<Report, Error> {
        let deadline = deadline.into();
        let Some(reactor) = self.reactor.take_if(|_| Handle::try_current().is_err()) else {
            let remedy = "this owner cannot block here; await `shutdown` on its context instead";
            return Err(Error::new(ErrorKind::Unsupported, remedy));
        };
        let report = if self.handle.runtime_flavor() == RuntimeFlavor::CurrentThread {
            reactor.block_on(self.root.shutdown(deadline))
        } else {
            // A task that blocks its worker can stop the workers' timers, and the deadline must pass regardless.
            let timer = Reactor::start(self.root.name(), Builder::new_current_thread().enable_time())?;
            timer.block_on(self.root.shutdown(deadline))
        };
        reactor.stop(deadline.instant().saturating_duration_since(Instant::now()));
        Ok(report)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if self.root.state() != GroupState::ShutDown {
            let aborted = self.root.shutdown_now().total().timed_out;
            tracing::warn!(owner = self.root.name(), aborted, "the owner was dropped without a shutdown");
        }
        self.root.resources().blocking.close();
    }
}

impl fmt::Debug for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Owner").field("root", &self.root).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;
    use crate::testing::{AMPLE, hang, holding, logged};

    #[test]
    fn bad_settings_are_refused() {
        let good = || Owner::builder("test");
        for bad in [
            Owner::builder(" "),
            Owner::builder("a\0b"),
            good().workers(0),
            good().stack_size(0),
            good().blocking_capacity(2),
            good().blocking_capacity(513),
        ] {
            assert_eq!(bad.build().unwrap_err().kind(), ErrorKind::Configuration);
        }
        assert_eq!(Owner::attach("test").unwrap_err().kind(), ErrorKind::Unsupported);
    }

    #[test]
    fn a_thread_that_the_system_refuses_is_an_io_error() {
        let owner = Owner::builder("test").current_thread().stack_size(usize::MAX / 4).build().unwrap();
        assert_eq!(owner.context().runner("runner").unwrap_err().kind(), ErrorKind::Io);
        assert_eq!(owner.context().thread("thread", || ()).unwrap_err().kind(), ErrorKind::Io);
        let files = owner.context().isolated("files", 1);
        assert_eq!(owner.block_on(files.run(|| ())).unwrap_err().kind(), ErrorKind::Io);
        assert_eq!(files.running(), 0);
    }

    #[test]
    fn shutdown_waits_for_the_executors_threads_in_the_time_that_is_left() {
        let owner = Owner::builder("test").workers(1).build().unwrap();
        let (step, steps) = std::sync::mpsc::channel();
        owner.handle.spawn_blocking(move || {
            step.send("began").unwrap();
            thread::sleep(Duration::from_millis(200));
            step.send("ended").unwrap();
        });
        steps.recv().unwrap();
        owner.shutdown().unwrap();
        assert_eq!(steps.try_recv(), Ok("ended"));
    }

    #[test]
    fn defaults_follow_the_cores() {
        let (cores, defaults) = (thread::available_parallelism().unwrap().get(), Owner::builder("test"));
        assert_eq!((defaults.workers, defaults.blocking.capacity), (Some(cores), (4 * cores).min(512)));
        assert_eq!([defaults.blocking.keep_alive, defaults.shutdown_timeout], [Duration::from_secs(30); 2]);
    }

    #[test]
    fn every_context_of_a_current_thread_owner_runs_on_the_callers_thread() {
        let owner = Owner::builder("test").current_thread().build().unwrap();
        let task = owner.context().child("a").child("b").spawn("where", async { thread::current().id() });
        assert_eq!(owner.block_on(task.unwrap()), Ok(thread::current().id()));
    }

    #[tokio::test]
    async fn contexts_share_the_owners_capacity_and_budget_and_add_none() {
        let (_owner, group) = crate::testing::attached();
        let [left, right] = ["left", "right"].map(|name| group.child(name));
        let _permit = left.budget().try_reserve(7).unwrap();
        assert_eq!(right.budget().snapshot().bytes, 7);
        assert!(Arc::ptr_eq(left.resources(), right.resources()));
        assert!(Arc::ptr_eq(left.group().executor(), right.group().executor()));
    }

    #[test]
    fn shutdown_lets_tasks_clean_up() {
        for builder in [Owner::builder("test").current_thread(), Owner::builder("test").workers(2)] {
            let owner = builder.build().unwrap();
            let context = owner.context();
            owner.context().spawn("tidy", async move { context.cancelled().await }).unwrap();
            let report = owner.shutdown().unwrap();
            assert!(report.is_healthy() && report.total().cancelled == 1, "{report:?}");
        }
    }

    #[test]
    fn shutdown_does_not_outwait_its_deadline_for_a_blocked_worker() {
        let owner = Owner::builder("test").workers(1).build().unwrap();
        let ((_release, hang), (started, has_started)) = (hang(), std::sync::mpsc::channel());
        owner.context().spawn("stuck", async move { started.send(()).map(|()| hang()) }).unwrap();
        has_started.recv().unwrap();
        assert_eq!(owner.shutdown_by(Duration::from_millis(5)).unwrap().total().timed_out, 1);
    }

    #[tokio::test]
    async fn shutdown_is_an_error_from_async_code() {
        let owner = Owner::builder("test").build().unwrap();
        assert_eq!(owner.shutdown().unwrap_err().kind(), ErrorKind::Unsupported);
    }

    #[test]
    fn dropping_an_owner_drops_its_tasks_and_warns() {
        let owner = Owner::builder("test").current_thread().build().unwrap();
        let (context, held) = (owner.context(), Arc::new(()));
        context.spawn("held", holding(held.clone())).unwrap();
        assert_eq!(logged(|| drop(owner)), [tracing::Level::WARN]);
        assert_eq!(Arc::strong_count(&held), 1);
        assert_eq!(context.spawn("late", pending::<()>()).unwrap_err().kind(), ErrorKind::Closed);
    }

    #[tokio::test]
    async fn an_attached_owner_leaves_its_runtime_running() {
        let owner = Owner::attach("test").unwrap();
        assert!(owner.context().shutdown(AMPLE).await.is_healthy());
        assert!(logged(|| drop(owner)).is_empty());
        assert_eq!(tokio::spawn(async { 7 }).await.unwrap(), 7);
    }
}
