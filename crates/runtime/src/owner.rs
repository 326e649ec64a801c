//! The root of the tree, and the Tokio runtime under it.

use std::num::NonZero;
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use tokio::runtime::{Builder, Handle, RuntimeFlavor};
use tokio::time::Instant;

use crate::blocking::{Gate, LaneLimits, Line, ThreadCache};
use crate::budget::{Budget, KEY_CAPACITY, Share};
use crate::durable::Registry;
use crate::error::{check_name, require};
use crate::executor::{Executor, Reactor};
use crate::group::Group;
use crate::sync::{Arc, Mutex};
use crate::{Context, Deadline, Error, ErrorKind, GroupState, Name, Report};

/// What all the contexts of one owner have in common.
pub(crate) struct Resources {
    pub(crate) settings: OwnerBuilder,
    /// Ages are counted from here.
    pub(crate) born: Instant,
    pub(crate) threads: Arc<ThreadCache>,
    pub(crate) lanes: Arc<Gate<3>>,
    pub(crate) budget: Budget,
    pub(crate) targets: Arc<Registry>,
}

/// The settings of an [`Owner`]. All are checked by [`build`](Self::build), before any thread starts.
///
/// ```
/// use gleaner_runtime::{Owner, OwnerBuilder};
///
/// let owner = OwnerBuilder { memory_limit: Some(1 << 30), ..Owner::builder("demo") }.build()?;
/// # owner.shutdown()?;
/// # Ok::<(), gleaner_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct OwnerBuilder {
    /// The name of the root group and of the threads.
    pub name: Name,
    /// How many threads run tasks, by default one for each available core. See also [`current_thread`](Self::current_thread).
    pub workers: Option<usize>,
    /// The stack size, in bytes, of every thread started under this owner. The default is the standard library's.
    pub stack_size: Option<usize>,
    /// How long [`Owner::shutdown`] may take. The default is 30 seconds.
    pub shutdown_timeout: Duration,
    /// How many calls the three lanes run at once between them, from 3 to 512. The default is four for each core.
    ///
    /// Tokio's own blocking calls, such as its name look-ups, get threads besides: an eighth as many, and at least two.
    /// [`Isolated`](crate::Isolated) executors do not draw on it.
    pub blocking_capacity: usize,
    /// The limits of the lanes, in the order of [`LaneKind`](crate::blocking::LaneKind).
    pub lanes: [LaneLimits; 3],
    /// How long a thread for blocking calls waits for another before it leaves. The default is 30 seconds.
    pub keep_alive: Duration,
    /// How many bytes the process may use, from which the [process budget](Context::budget) derives.
    ///
    /// The default is the first of these that exists:
    ///
    /// 1. the environment variable `GLEANER_RUNTIME_MEMORY_LIMIT`, a number of bytes;
    /// 2. the tightest limit of the cgroups, v1 or v2, that the process is in or under;
    /// 3. physical memory, as `/proc/meminfo` gives it;
    /// 4. the most that a budget can hold, which also caps the result of the others.
    pub memory_limit: Option<usize>,
    /// How much of the memory limit goes to the process budget. The default is all of it.
    pub memory_share: Share,
    /// How many [`Key`](crate::budget::Key)s the tree of the process budget holds. The default is 4,096.
    pub key_capacity: usize,
    /// How many paths the [`durable`](crate::durable) writers can have written and not retired. The default is 4,096.
    pub target_capacity: usize,
}

impl OwnerBuilder {
    /// Starts no workers: tasks run on the caller's thread, while it is inside [`Owner::block_on`].
    pub fn current_thread(self) -> Self {
        Self { workers: None, ..self }
    }

    /// Runs tasks on this many threads.
    ///
    /// No more tasks than that run at once, even if some are in [`block_in_place`](tokio::task::block_in_place).
    pub fn workers(self, workers: usize) -> Self {
        Self { workers: Some(workers), ..self }
    }

    /// Starts the runtime.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Configuration`] for a setting out of range, and [`ErrorKind::Io`] if Tokio cannot start.
    pub fn build(self) -> Result<Owner, Error> {
        let resources = self.resources()?;
        let mut tokio = self.workers.map_or_else(Builder::new_current_thread, |_| Builder::new_multi_thread());
        let reactor = self.start_tokio(&self.name, tokio.worker_threads(self.workers.unwrap_or(1)))?;
        Ok(self.assemble(resources, reactor.handle().clone(), Some(reactor)))
    }

    /// Starts a Tokio runtime, the owner's or a runner's, whose own threads keep to these settings.
    pub(crate) fn start_tokio(&self, name: &str, tokio: &mut Builder) -> Result<Reactor, Error> {
        if let Some(bytes) = self.stack_size {
            tokio.thread_stack_size(bytes);
        }
        tokio.thread_name(name).thread_keep_alive(self.keep_alive).max_blocking_threads(self.unmanaged_threads());
        Reactor::start(name, tokio.enable_all())
    }

    pub(crate) fn resources(&self) -> Result<Resources, Error> {
        check_name(&self.name)?;
        require(self.workers != Some(0), "`workers` must be at least 1")?;
        require(self.stack_size != Some(0), "`stack_size` must not be zero")?;
        require((3..=512).contains(&self.blocking_capacity), "`blocking_capacity` must be from 3 to 512")?;
        require(self.lanes.iter().all(LaneLimits::are_nonzero), "no limit of a lane may be zero")?;
        require(self.target_capacity > 0, "`target_capacity` must be at least 1")?;
        let lines = self.lanes.map(|lane| Line::new(lane.ceiling.min(self.blocking_capacity), lane.queue_depth));
        Ok(Resources {
            settings: self.clone(),
            born: Instant::now(),
            threads: ThreadCache::new(format!("{}-io", self.name), self.stack_size, self.keep_alive),
            lanes: Gate::new(self.blocking_capacity, lines),
            budget: self.process_budget()?,
            targets: Arc::new(Registry { capacity: self.target_capacity, histories: Mutex::default() }),
        })
    }

    /// How many threads Tokio's own blocking calls get.
    pub(crate) fn unmanaged_threads(&self) -> usize {
        (self.blocking_capacity / 8).max(2)
    }

    fn assemble(self, resources: Resources, handle: Handle, reactor: Option<Reactor>) -> Owner {
        let group = Group::new(self.name, None, Executor::on_tokio(&handle, Arc::new(resources)), false);
        Owner { root: Context { group }, handle, reactor }
    }
}

pub(crate) fn cores() -> usize {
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
#[derive(Debug)]
pub struct Owner {
    root: Context,
    handle: Handle,
    /// `None` when the Tokio runtime is someone else's.
    reactor: Option<Reactor>,
}

impl Owner {
    /// Default settings for an owner whose root group and threads are called `name`.
    pub fn builder(name: impl Into<Name>) -> OwnerBuilder {
        let cores = cores();
        OwnerBuilder {
            name: name.into(),
            workers: Some(cores),
            stack_size: None,
            shutdown_timeout: Duration::from_secs(30),
            blocking_capacity: (4 * cores).clamp(3, 512),
            lanes: LaneLimits::for_cores(cores),
            keep_alive: Duration::from_secs(30),
            memory_limit: None,
            memory_share: Share::All,
            key_capacity: KEY_CAPACITY,
            target_capacity: 4096,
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
        let timeout = self.root.group.resources().settings.shutdown_timeout;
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
        let Some(mut reactor) = self.reactor.take_if(|_| Handle::try_current().is_err()) else {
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
        self.root.group.resources().threads.close();
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;
    use crate::testing::{AMPLE, With, hang, holding, logged};

    #[test]
    fn bad_settings_are_refused() {
        let good = || Owner::builder("test");
        for bad in [
            Owner::builder(" "),
            Owner::builder("a\0b"),
            good().workers(0),
            good().with(|it| it.stack_size = Some(0)),
            good().with(|it| it.blocking_capacity = 2),
            good().with(|it| it.blocking_capacity = 513),
        ] {
            assert_eq!(bad.build().unwrap_err().kind(), ErrorKind::Configuration);
        }
        assert_eq!(Owner::attach("test").unwrap_err().kind(), ErrorKind::Unsupported);
    }

    #[test]
    fn a_thread_that_the_system_refuses_is_an_io_error() {
        let owner =
            Owner::builder("test").current_thread().with(|it| it.stack_size = Some(usize::MAX / 4)).build().unwrap();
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
        assert_eq!((defaults.workers, defaults.blocking_capacity), (Some(cores), (4 * cores).min(512)));
        assert_eq!([defaults.keep_alive, defaults.shutdown_timeout], [Duration::from_secs(30); 2]);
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
        assert!(std::ptr::eq(left.group.resources(), right.group.resources()));
        assert!(Arc::ptr_eq(&left.group.executor, &right.group.executor));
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
