//! Tasks: how one is described, started and held.

mod handle;
mod supervised;

use serde::Serialize;

pub use self::handle::TaskHandle;
use self::supervised::Supervised;
use crate::group::{Key, Ticket};
use crate::{GroupId, Name};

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
}

impl TaskSpec {
    /// A worker that is left to notice cancellation by itself.
    pub fn new(name: impl Into<Name>) -> Self {
        Self { name: name.into(), kind: TaskKind::default(), drop_on_cancel: false }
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

impl From<&'static str> for TaskSpec {
    fn from(name: &'static str) -> Self {
        Self::new(name)
    }
}

impl From<String> for TaskSpec {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

/// Hands an admitted task to its executor, with no lock held.
pub(crate) fn launch<F>((ticket, id): (Ticket, TaskId), drop_on_cancel: bool, future: F) -> TaskHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let group = ticket.group().clone();
    let cell = group.executor().spawn(Supervised::new(future, ticket, drop_on_cancel));
    TaskHandle::new(cell, group, id)
}

#[cfg(test)]
mod tests;
