//! Operations: a cancellation, a deadline and a tally for some of a group's tasks.

use std::future::pending;
use std::time::Duration;
use std::{fmt, thread};

use serde::Serialize;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::group::{Group, Tag};
use crate::sync::{Arc, Mutex, Notify, race, until};
use crate::{Context, Deadline, Error, ErrorKind, TaskHandle, TaskSpec, WorkKind, task, unwind};

/// How long [`Operation::wait`] allows for aborted tasks to be dropped.
const CONFIRMATION: Duration = Duration::from_secs(1);

/// How one task of an [`Operation`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Its future returned.
    Returned,
    /// The operation was cancelled.
    Cancelled,
    /// The operation's deadline passed.
    Expired,
    /// The group was cancelled.
    GroupCancelled,
    /// It panicked, while running or while being dropped.
    Panicked,
    /// It was aborted before any of those.
    Aborted,
}

/// How many tasks of an [`Operation`] are running, and how many have ended with each [`Outcome`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is named after its outcome")]
pub struct Tally {
    pub active: u64,
    pub returned: u64,
    pub cancelled: u64,
    pub expired: u64,
    pub group_cancelled: u64,
    pub panicked: u64,
    pub aborted: u64,
}

/// How a wait for an [`Operation`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Waited {
    /// All its tasks ended in time.
    Finished,
    /// Some were aborted, and all are gone.
    Aborted,
    /// This many were aborted but not seen to go. The group still accounts for them.
    Unconfirmed(u64),
}

type Spawned<T> = Result<TaskHandle<Option<T>>, Error>;
type Observer = Box<dyn Fn(Outcome) + Send + Sync>;

/// The settings of an [`Operation`], from [`Context::operation`].
#[must_use]
pub struct OperationBuilder(Shared);

/// One request, say, whose tasks run in a long-lived group but can be cancelled, timed and awaited together.
///
/// It belongs to the group that made it, and its memory does not grow with the tasks that it has run. Clones are the
/// same operation, and dropping them stops nothing.
///
/// ```
/// # use std::time::Duration;
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), gleaner_runtime::Error> {
/// # let owner = gleaner_runtime::Owner::attach("demo")?;
/// let request = owner.context().operation().deadline(Duration::from_millis(10)).start();
/// request.spawn("quick", async {})?;
/// request.spawn("slow", std::future::pending::<()>())?;
///
/// assert_eq!(request.wait(Duration::from_secs(5)).await, gleaner_runtime::Waited::Finished);
/// assert_eq!((request.tally().returned, request.tally().expired), (1, 1));
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Operation(Arc<Shared>);

struct Shared {
    group: Arc<Group>,
    deadline: Option<Instant>,
    observer: Option<Observer>,
    state: Mutex<State>,
    on_cancel: Notify,
    on_idle: Notify,
}

#[derive(Default)]
struct State {
    tally: Tally,
    closed: bool,
    cancelled: bool,
}

impl Context {
    /// Begins to describe an operation on this group.
    pub fn operation(&self) -> OperationBuilder {
        let (group, state) = (self.group.clone(), Mutex::default());
        let (on_cancel, on_idle) = (Notify::new(), Notify::new());
        OperationBuilder(Shared { group, deadline: None, observer: None, state, on_cancel, on_idle })
    }
}

impl OperationBuilder {
    /// Drops the operation's tasks at this instant, or after this long.
    pub fn deadline(self, deadline: impl Into<Deadline>) -> Self {
        Self(Shared { deadline: Some(deadline.into().instant()), ..self.0 })
    }

    /// Calls `observer` once for each task, after its future is dropped. It must be quick.
    pub fn observe(self, observer: impl Fn(Outcome) + Send + Sync + 'static) -> Self {
        Self(Shared { observer: Some(Box::new(observer)), ..self.0 })
    }

    /// The operation, with no task yet.
    pub fn start(self) -> Operation {
        Operation(Arc::new(self.0))
    }
}

impl Operation {
    /// Starts a task that is dropped when the operation is cancelled or expires, or its group is cancelled. Its handle
    /// then gives `None`.
    ///
    /// # Errors
    ///
    /// If the operation is closed, cancelled or expired, or the group takes no task. Nothing is counted then.
    pub fn spawn<F>(&self, spec: impl Into<TaskSpec>, future: F) -> Spawned<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.start(spec.into(), false, future)
    }

    /// As [`spawn`](Self::spawn), but the task carries on when the group is cancelled, up to the shutdown's deadline.
    ///
    /// # Errors
    ///
    /// As for `spawn`.
    pub fn spawn_draining<F>(&self, spec: impl Into<TaskSpec>, future: F) -> Spawned<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.start(spec.into(), true, future)
    }

    /// Refuses further tasks, and lets the running ones go on.
    pub fn close(&self) {
        self.0.state.lock().closed = true;
    }

    /// Refuses further tasks, and has the running ones dropped. It does not wait.
    pub fn cancel(&self) {
        self.0.state.lock().cancelled = true;
        self.0.on_cancel.notify_waiters();
    }

    /// The counts so far.
    pub fn tally(&self) -> Tally {
        self.0.state.lock().tally
    }

    /// Waits this long for the tasks. Then it aborts them, and allows one more second for them to go.
    pub async fn wait(&self, grace: Duration) -> Waited {
        self.wait_until(grace, grace.saturating_add(CONFIRMATION)).await
    }

    /// Closes the operation and waits for its tasks until `grace`. Then it aborts them, and waits for them to go until
    /// `deadline`, which may be the same moment. It never waits past `deadline`.
    pub async fn wait_until(&self, grace: impl Into<Deadline>, deadline: impl Into<Deadline>) -> Waited {
        let deadline = deadline.into();
        self.close();
        if timeout_at(grace.into().min(deadline).instant(), self.gone()).await.is_ok() {
            return Waited::Finished;
        }
        self.0.group.abort_tagged(Tag::of(&self.0));
        match timeout_at(deadline.instant(), self.gone()).await {
            Ok(()) => Waited::Aborted,
            Err(_) => Waited::Unconfirmed(self.0.group.watch_tagged(Tag::of(&self.0)) as u64),
        }
    }

    /// A task stops being active when its future is dropped, and leaves its group just afterwards.
    pub(crate) async fn gone(&self) {
        until(&self.0.on_idle, || self.tally().active == 0).await;
        self.0.group.progress(|| self.0.group.watch_tagged(Tag::of(&self.0)) == 0).await;
    }

    fn start<F>(&self, spec: TaskSpec, is_draining: bool, future: F) -> Spawned<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        // Held across the admission, so that whoever closes the operation then finds all its tasks in the group.
        let mut state = self.0.state.lock();
        if state.closed || state.cancelled || self.0.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(Error::new(ErrorKind::Closed, "the operation is closed, cancelled or past its deadline"));
        }
        let admitted = self.0.group.admit(spec.name, WorkKind::Task(spec.kind), Tag::of(&self.0))?;
        state.tally.active += 1;
        drop(state);
        let verdict = Verdict { operation: self.clone(), outcome: Outcome::Aborted };
        let spec = TaskSpec { name: "".into(), drop_on_cancel: false, ..spec };
        Ok(if const { size_of::<F>() > task::LARGEST_INLINE_FUTURE } {
            task::launch(admitted, &spec, member((Box::pin(future), verdict), is_draining))
        } else {
            task::launch(admitted, &spec, member((future, verdict), is_draining))
        })
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Operation").field(&self.tally()).finish()
    }
}

/// Runs one task of an operation. As a pair, its future is dropped before its verdict even if it is never polled.
async fn member<F: Future>(task: (F, Verdict), is_draining: bool) -> Option<F::Output> {
    let mut verdict = task.1;
    let interrupted = async { Err(verdict.operation.0.interrupted(is_draining).await) };
    let result = race(interrupted, async { Ok(task.0.await) }).await;
    verdict.outcome = result.as_ref().err().copied().unwrap_or(Outcome::Returned);
    result.ok()
}

impl Shared {
    /// Waits until a task must be dropped, and says why.
    async fn interrupted(&self, is_draining: bool) -> Outcome {
        async fn when(event: Option<impl Future<Output = ()>>, outcome: Outcome) -> Outcome {
            let Some(event) = event else { return pending().await };
            event.await;
            outcome
        }
        let cancelled = when(Some(until(&self.on_cancel, || self.state.lock().cancelled)), Outcome::Cancelled);
        let expired = when(self.deadline.map(sleep_until), Outcome::Expired);
        let group_cancelled = when((!is_draining).then(|| self.group.cancelled()), Outcome::GroupCancelled);
        race(cancelled, race(expired, group_cancelled)).await
    }
}

/// Counts a task's outcome when it is dropped.
struct Verdict {
    operation: Operation,
    outcome: Outcome,
}

impl Drop for Verdict {
    fn drop(&mut self) {
        let (operation, outcome) =
            (&self.operation.0, if thread::panicking() { Outcome::Panicked } else { self.outcome });
        if let Some(observer) = &operation.observer {
            unwind::contain("the observer of an operation", || observer(outcome));
        }
        let mut state = operation.state.lock();
        let tally = &mut state.tally;
        *match outcome {
            Outcome::Returned => &mut tally.returned,
            Outcome::Cancelled => &mut tally.cancelled,
            Outcome::Expired => &mut tally.expired,
            Outcome::GroupCancelled => &mut tally.group_cancelled,
            Outcome::Panicked => &mut tally.panicked,
            Outcome::Aborted => &mut tally.aborted,
        } += 1;
        tally.active -= 1;
        let is_idle = tally.active == 0;
        drop(state);
        if is_idle {
            operation.on_idle.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests;
