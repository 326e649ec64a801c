//! The caller's end of a task.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use async_task::{FallibleTask, Task};

use super::supervised::Outcome;
use crate::group::Group;
use crate::sync::Arc;
use crate::{JoinError, TaskId};

/// Awaits or aborts one task. Dropping it leaves the task running, and still its group's.
pub struct TaskHandle<T> {
    /// `None` once the result has been handed over.
    cell: Option<FallibleTask<Outcome<T>>>,
    group: Arc<Group>,
    id: TaskId,
}

impl<T> TaskHandle<T> {
    pub(super) fn new(cell: Task<Outcome<T>>, group: Arc<Group>, id: TaskId) -> Self {
        Self { cell: Some(cell.fallible()), group, id }
    }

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
        Poll::Ready(outcome.and_then(Outcome::claim).unwrap_or(Err(JoinError::Aborted)))
    }
}

impl<T> Drop for TaskHandle<T> {
    fn drop(&mut self) {
        if let Some(cell) = self.cell.take() {
            cell.detach();
        }
    }
}

impl<T> fmt::Debug for TaskHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TaskHandle").field(&self.id).finish()
    }
}
