//! The handle that components hold.

use std::mem;

use tokio::time::Instant;

use crate::error::check_name;
use crate::executor::Executor;
use crate::group::{Group, Tag};
use crate::sync::Arc;
use crate::{Deadline, Error, GroupId, GroupState, Name, Report, Stall, TaskHandle, TaskId, TaskSpec, WorkKind, task};

/// A handle on one task group, and through it on the executor and threads of its [`Owner`](crate::Owner).
///
/// Clones are the same group. Dropping a handle stops nothing: a group lasts while it has a handle, work or a child,
/// and then leaves its parent.
#[derive(Clone, Debug)]
pub struct Context {
    pub(crate) group: Arc<Group>,
}

impl Context {
    /// The group's name, which other groups may share.
    pub fn name(&self) -> &str {
        &self.group.name
    }

    /// The group's identity, which is unique in the process.
    pub fn id(&self) -> GroupId {
        self.group.id
    }

    /// Where the group is in its life.
    pub fn state(&self) -> GroupState {
        self.group.state()
    }

    /// A new group under this one. It costs one allocation and no thread.
    ///
    /// Where [`try_child`](Self::try_child) would fail, the child is born closed and refuses all work, and this
    /// group's report counts the refusal.
    pub fn child(&self, name: impl Into<Name>) -> Self {
        let name = name.into();
        self.try_child(name.clone()).unwrap_or_else(|_| Self { group: self.group.closed_child(name) })
    }

    /// A new group under this one.
    ///
    /// # Errors
    ///
    /// If the name is blank, or this group is shutting down or poisoned.
    pub fn try_child(&self, name: impl Into<Name>) -> Result<Self, Error> {
        let name = name.into();
        check_name(&name)?;
        self.group.child(name, self.group.executor.clone()).map(|group| Self { group })
    }

    /// A new group under this one whose tasks, and its descendants' tasks, run on a thread of their own.
    ///
    /// That thread also drives the sockets and timers that they create, so they wake no other thread. It leaves when
    /// the group is shut down or gone.
    ///
    /// A watchdog contains the tasks that block their thread or spin. Within a tenth of a second the other tasks get a
    /// new thread. After a second the task is named in the log, and its thread gets a low priority: at once, if more
    /// have stalled together than there are cores. The task stays in its group, and so in every report, until its poll
    /// returns. A runner that falls behind gets more threads, up to one for each core. What a library starts there with
    /// `tokio::spawn` is not watched, and must not block.
    ///
    /// Tokio's cooperative budget does not apply there: a loop over a source that is always ready must call
    /// [`yield_now`](crate::yield_now). A runner keeps real time even when a test has paused Tokio's clock.
    ///
    /// # Errors
    ///
    /// As for [`try_child`](Self::try_child), or if the thread cannot start.
    pub fn runner(&self, name: impl Into<Name>) -> Result<Self, Error> {
        self.runner_with(name, |Stall { name, group, .. }| {
            tracing::error!(group = &**group, task = &**name, "a task is blocking its thread");
        })
    }

    /// A [`runner`](Self::runner) that calls `on_stall` instead of logging. It must be quick.
    ///
    /// # Errors
    ///
    /// As for `runner`.
    pub fn runner_with(
        &self,
        name: impl Into<Name>,
        on_stall: impl Fn(&Stall) + Send + 'static,
    ) -> Result<Self, Error> {
        let name = name.into();
        check_name(&name)?;
        Executor::runner(&self.group, name, Box::new(on_stall)).map(|group| Self { group })
    }

    /// Starts a task in this group. `spec` is a name, or a [`TaskSpec`] to say more.
    ///
    /// By default the task is left to notice [`cancelled`](Self::cancelled) and clean up after itself. It runs on if
    /// its handle is dropped.
    ///
    /// # Errors
    ///
    /// If the group is shutting down or poisoned. The future is then dropped without being polled.
    pub fn spawn<F>(&self, spec: impl Into<TaskSpec>, future: F) -> Result<TaskHandle<F::Output>, Error>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let mut spec = spec.into();
        let admitted = self.group.admit(mem::take(&mut spec.name), WorkKind::Task(spec.kind), Tag::NONE)?;
        // Each layer that a future is moved through can copy it onto the stack.
        Ok(if const { size_of::<F>() > task::LARGEST_INLINE_FUTURE } {
            task::launch(admitted, &spec, Box::pin(future))
        } else {
            task::launch(admitted, &spec, future)
        })
    }

    /// Signals cancellation to this group and its descendants. It does not wait, and the group still takes tasks.
    pub fn cancel(&self) {
        self.group.cancel();
    }

    /// Whether this group or an ancestor has been cancelled, directly or by a shutdown.
    pub fn is_cancelled(&self) -> bool {
        self.group.is_cancelled()
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled).
    pub fn cancelled(&self) -> impl Future<Output = ()> + Send {
        self.group.cancelled()
    }

    /// Whether this group issued `task`, be it running or gone.
    pub fn owns(&self, task: TaskId) -> bool {
        task.group == self.id()
    }

    /// Waits until `task` is gone. Returns false, at once, if it is another group's.
    pub async fn wait(&self, task: TaskId) -> bool {
        self.group.gone(task).await;
        self.owns(task)
    }

    /// Aborts `task` and waits until it is gone. Returns false, at once, if it is gone or is another group's.
    pub async fn abort_and_wait(&self, task: TaskId) -> bool {
        self.group.abort(task) && self.wait(task).await
    }

    /// Ends this group and its descendants, and reports how that went.
    ///
    /// The call itself, before any `await`, closes the whole subtree to new work and then cancels it. The future
    /// waits for tasks and blocking calls to end, and at `deadline` aborts the remaining tasks and returns. A task that
    /// awaits the shutdown of its own group is therefore waiting for itself. The deadline is a timer of the Tokio
    /// runtime that polls the future.
    ///
    /// Another call can bring the deadline forward but not put it back, and every call gets the same report.
    pub fn shutdown<D: Into<Deadline>>(&self, deadline: D) -> impl Future<Output = Report> + Send + 'static + use<D> {
        self.group.begin_shutdown(deadline.into().instant()).drain()
    }

    /// A [`shutdown`](Self::shutdown) with no time at all: tasks are aborted without a chance to clean up, and those
    /// not yet dropped are reported as remaining.
    pub fn shutdown_now(&self) -> Report {
        self.group.begin_shutdown(Instant::now()).finish()
    }
}
