//! Tasks: how one is described, started and held.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use async_task::FallibleTask;
use pin_project_lite::pin_project;
use serde::Serialize;

use crate::group::{Group, Key, Ticket};
use crate::sync::Arc;
use crate::{GroupId, JoinError, Name, executor, unwind};

/// A future larger than this is boxed before it is passed on.
pub(crate) const LARGEST_INLINE_FUTURE: usize = 1024;

/// The identity of a task. It names the group that issued it, and is never issued again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TaskId {
    pub(crate) group: GroupId,
    pub(crate) slot: Key,
    pub(crate) serial: u64,
}

impl TaskId {
    /// The group that issued it.
    pub fn group(self) -> GroupId {
        self.group
    }
}

/// Makes the enum, its wire names and the list of its values from one text, so that none can lack a kind.
macro_rules! task_kinds {
    ($($(#[$attribute:meta])* $kind:ident,)*) => {
        /// What a task is for. It labels the task in reports and diagnostics, and does not change how it runs.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
        #[serde(rename_all = "snake_case")]
        pub enum TaskKind {
            $($(#[$attribute])* $kind,)*
        }

        /// Each at the position of its discriminant.
        pub(crate) const KINDS: [TaskKind; [$(TaskKind::$kind),*].len()] = [$(TaskKind::$kind),*];
    };
}

task_kinds! {
    /// A loop that lasts as long as its group.
    Service,
    /// A piece of work that ends by itself.
    #[default]
    Worker,
    /// The loop that times a schedule.
    ScheduleDriver,
    /// One run of a schedule.
    ScheduleRun,
    /// Clean-up.
    Shutdown,
    /// Anything else.
    Other,
}

/// A task's name, its kind, and what cancellation does to it. A bare name converts into one.
#[derive(Clone, Debug)]
#[must_use]
pub struct TaskSpec {
    pub(crate) name: Name,
    pub(crate) kind: TaskKind,
    pub(crate) drop_on_cancel: bool,
    /// The spawner, which must be a task of the same executor, may make the first poll itself.
    pub(crate) eager: bool,
}

impl TaskSpec {
    /// A worker that is left to notice cancellation by itself.
    pub fn new(name: impl Into<Name>) -> Self {
        Self { name: name.into(), kind: TaskKind::default(), drop_on_cancel: false, eager: false }
    }

    /// Sets what the task is for.
    pub fn kind(self, kind: TaskKind) -> Self {
        Self { kind, ..self }
    }

    /// Has the task dropped, at whatever `await` it has reached, when its group is cancelled.
    pub fn drop_on_cancel(self) -> Self {
        Self { drop_on_cancel: true, ..self }
    }
}

impl<N: Into<Name>> From<N> for TaskSpec {
    fn from(name: N) -> Self {
        Self::new(name)
    }
}

/// Hands an admitted task to its executor, with no lock held.
pub(crate) fn launch<F>((ticket, id): (Ticket, TaskId), spec: &TaskSpec, future: F) -> TaskHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let group = ticket.group.clone();
    let task = Supervised { future: Some(future), ticket, drop_on_cancel: spec.drop_on_cancel, parked: false };
    TaskHandle { cell: Some(group.executor.spawn(task, spec.eager).fallible()), group, id }
}

/// Awaits or aborts one task. Dropping it leaves the task running, and still its group's.
#[derive(Debug)]
pub struct TaskHandle<T> {
    /// `None` once the result has been handed over.
    cell: Option<FallibleTask<Outcome<T>>>,
    group: Arc<Group>,
    id: TaskId,
}

impl<T> TaskHandle<T> {
    /// The task's identity, for use with its group once this handle is gone.
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// Has the task dropped instead of polled again. Awaiting the handle then confirms that it was.
    pub fn abort(&self) {
        self.group.abort(self.id);
    }

    /// Whether awaiting the handle would return at once.
    pub fn is_finished(&self) -> bool {
        self.cell.as_ref().is_none_or(FallibleTask::is_finished)
    }
}

impl<T> Future for TaskHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let cell = self.cell.as_mut().expect("a task handle was polled after it gave its result");
        let outcome = ready!(Pin::new(cell).poll(cx));
        self.cell = None;
        Poll::Ready(outcome.and_then(|mut outcome| outcome.0.take()).unwrap_or(Err(JoinError::Aborted)))
    }
}

impl<T> Drop for TaskHandle<T> {
    fn drop(&mut self) {
        if let Some(cell) = self.cell.take() {
            cell.detach();
        }
    }
}

pin_project! {
    /// Makes every task end the same way: dropped, then counted, then seen.
    struct Supervised<F> {
        // `None` once the task has ended.
        #[pin]
        future: Option<F>,
        ticket: Ticket,
        drop_on_cancel: bool,
        parked: bool,
    }

    impl<F> PinnedDrop for Supervised<F> {
        fn drop(this: Pin<&mut Self>) {
            // An executor that has stopped drops its cells without polling them.
            if this.future.is_some() {
                this.end::<()>(Err(JoinError::Aborted));
            }
        }
    }
}

impl<F> Supervised<F> {
    fn end<T>(self: Pin<&mut Self>, result: Result<T, JoinError>) -> Outcome<T> {
        let mut this = self.project();
        let result = match unwind::catch(|| this.future.set(None)) {
            Ok(()) => result,
            Err(panic) => {
                unwind::discard(result);
                Err(JoinError::Panicked(panic))
            }
        };
        this.ticket.settle(result.as_ref().err());
        Outcome(Some(result))
    }
}

impl<F: Future> Supervised<F> {
    fn advance(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<F::Output, JoinError>> {
        let this = self.project();
        executor::note_poll(this.ticket.group.id, this.ticket.slot);
        let go_on = || this.ticket.interruption(*this.drop_on_cancel).map_or(Ok(()), Err);
        go_on()?;
        let future = this.future.as_pin_mut().expect("a cell is not polled after it has ended");
        let poll = unwind::catch(|| future.poll(cx)).map_err(JoinError::Panicked)?;
        // A cell's waker never changes, so the group needs it once, and not at all from a task that never waits.
        if poll.is_pending() && !std::mem::replace(this.parked, true) {
            this.ticket.park(cx.waker().clone(), *this.drop_on_cancel);
            go_on()?;
        }
        poll.map(Ok)
    }
}

impl<F: Future> Future for Supervised<F> {
    type Output = Outcome<F::Output>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let result = ready!(self.as_mut().advance(cx));
        Poll::Ready(self.end(result))
    }
}

/// A task's result while it waits in the cell, where a destructor that panicked would abort the process.
#[derive(Debug)]
struct Outcome<T>(Option<Result<T, JoinError>>);

impl<T> Drop for Outcome<T> {
    fn drop(&mut self) {
        unwind::discard(self.0.take());
    }
}

#[cfg(test)]
mod tests;
