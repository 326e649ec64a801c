//! What is running, and for how long.
//!
//! - **Sampling pays, not spawning.** Every figure comes from a scan at the time of the call. A scan locks one group at
//!   a time, so it is exact for each group but not one instant for all.
//! - **Views are safe to publish.** They hold no name, id, path or payload, and taking one does no I/O.
//! - **A published version never changes**, in its types or in its wire names.
//! - **A list of tasks has bounded cost**, however many groups there are or tasks there were. It says when it is cut.
//!
//! ```
//! use gleaner_runtime::{Owner, TaskKind, TaskSpec};
//!
//! let owner = Owner::builder("demo").current_thread().build()?;
//! let listener = TaskSpec::new("listener").kind(TaskKind::Service).drop_on_cancel();
//! owner.context().child("server").spawn(listener, std::future::pending::<()>())?;
//!
//! let view = owner.context().diagnostics().v1();
//! assert_eq!((view.groups, view.tasks, view.local_tasks), (2, 1, 0));
//! assert_eq!(owner.context().diagnostics().list(100, 10).tasks[0].name, "listener");
//! # owner.shutdown()?;
//! # Ok::<(), gleaner_runtime::Error>(())
//! ```

use std::time::Duration;

use serde::Serialize;

use crate::blocking::{LaneKind, LaneTotals};
use crate::task::KINDS;
use crate::{Context, Counts, Name, TaskKind, durable, schedule};

/// Samples a group and its descendants. It comes from [`Context::diagnostics`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Sampler<'a> {
    /// The group at the top.
    pub context: &'a Context,
    /// The age from which a task counts as long-running. The default is 30 seconds.
    pub long_running: Duration,
    /// The two budgets of a [`list`](Self::list) for [`v2`](Self::v2), which omits the names. They limit nothing else.
    pub details: Option<(usize, usize)>,
    /// For `v2`, from [`Report::total`](crate::Report::total).
    pub shutdown: Option<Counts>,
    /// For `v2`, from [`schedule::Observer::summary`].
    pub schedules: Option<schedule::Stats>,
    /// For `v2`, from [`durable::Observer::summary`].
    pub metadata: Option<durable::Summary>,
}

impl Context {
    /// Prepares to sample this group and its descendants.
    pub fn diagnostics(&self) -> Sampler<'_> {
        let (details, shutdown, schedules, metadata) = Default::default();
        Sampler { context: self, long_running: Duration::from_secs(30), details, shutdown, schedules, metadata }
    }
}

impl Sampler<'_> {
    /// Totals by kind of task and by blocking lane.
    pub fn v1(&self) -> ViewV1 {
        let threshold = u64::try_from(self.long_running.as_nanos()).unwrap_or(u64::MAX);
        let (mut groups, mut local_tasks, mut counts) = (0, 0, KINDS.map(|_| (0, 0, 0)));
        let now = self.context.group.now();
        self.context.group.walk_within(usize::MAX, |_, state, depth| {
            for (_, kind, age) in state.tasks(usize::MAX, now) {
                let (active, long_running, oldest) = &mut counts[kind as usize];
                *active += 1;
                *long_running += u64::from(age >= threshold);
                *oldest = age.max(*oldest);
            }
            if depth == 0 {
                local_tasks = counts.iter().map(|(active, ..)| active).sum();
            }
            groups += 1;
        });
        let kinds = KINDS.map(|kind| {
            let (active, long_running, oldest) = counts[kind as usize];
            KindTotals { kind, active, long_running, oldest: Duration::from_nanos(oldest) }
        });
        let lanes = [LaneKind::Storage, LaneKind::Metadata, LaneKind::Cpu].map(|kind| self.context.lane(kind).totals());
        ViewV1 { groups, tasks: kinds.iter().map(|kind| kind.active).sum(), local_tasks, kinds, lanes }
    }

    /// [`v1`](Self::v1), and the sections that this sampler was given.
    pub fn v2(&self) -> ViewV2 {
        let details = self.details.map(|(scan, output)| {
            let List { tasks, truncated } = self.list(scan, output);
            List { tasks: tasks.into_iter().map(|named| named.task).collect(), truncated }
        });
        ViewV2 {
            totals: self.v1(),
            schedules: self.schedules.map(|data| Section { scope: Scope::Local, data }),
            metadata: self.metadata.map(|data| Section { scope: Scope::Process, data }),
            shutdown: self.shutdown.map(|data| Section { scope: Scope::Subtree, data }),
            details: details.map(|data| Section { scope: Scope::Subtree, data }),
        }
    }

    /// Up to `output` tasks with their names, oldest first. It looks at no more than `scan` tasks and `scan` groups.
    pub fn list(&self, scan: usize, output: usize) -> List<NamedTask> {
        let (mut tasks, mut room, mut truncated) = (Vec::new(), scan, false);
        let now = self.context.group.now();
        let (_, is_whole) = self.context.group.walk_within(scan, |group, state, _| {
            tasks.extend(state.tasks(room, now).map(|(name, kind, age)| NamedTask {
                name: name.clone(),
                group: group.name.clone(),
                task: TaskAge { kind, age: Duration::from_nanos(age) },
            }));
            truncated |= state.work.items().len() > room;
            room = room.saturating_sub(state.work.items().len());
        });
        tasks.sort_by_key(|named| std::cmp::Reverse(named.task.age));
        truncated |= !is_whole || tasks.len() > output;
        tasks.truncate(output);
        List { tasks, truncated }
    }
}

/// Totals over a group and its descendants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "view", rename = "v1")]
pub struct ViewV1 {
    /// The group itself is one.
    pub groups: u64,
    /// In all those groups.
    pub tasks: u64,
    /// In the group itself.
    pub local_tasks: u64,
    /// One for each kind.
    pub kinds: [KindTotals; KINDS.len()],
    /// The blocking lanes, which all groups of the owner share.
    pub lanes: [LaneTotals; 3],
}

/// The totals, and a section for each source that the sampler was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "view", rename = "v2")]
pub struct ViewV2 {
    /// The first version, whole.
    pub totals: ViewV1,
    /// The observed schedules, added up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedules: Option<Section<schedule::Stats>>,
    /// The observed writer, with the registry that all writers share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Section<durable::Summary>>,
    /// How the work of a shutdown ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shutdown: Option<Section<Counts>>,
    /// Single tasks, oldest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Section<List<TaskAge>>>,
}

/// The running tasks of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct KindTotals {
    /// Their kind.
    pub kind: TaskKind,
    /// How many there are.
    pub active: u64,
    /// How many are at least as old as the sampler's threshold.
    pub long_running: u64,
    /// The greatest age, or zero.
    pub oldest: Duration,
}

/// One optional part of a view.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Section<T> {
    /// What the figures cover.
    pub scope: Scope,
    /// The figures.
    pub data: T,
}

/// What the figures of a [`Section`] cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// The one component that supplied them.
    Local,
    /// A group and its descendants.
    Subtree,
    /// In part, all that shares the owner.
    Process,
}

/// Some or all of the running tasks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct List<T> {
    /// Oldest first.
    pub tasks: Vec<T>,
    /// Whether a budget ran out, so that there may be more.
    pub truncated: bool,
}

/// A running task, with nothing that says which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct TaskAge {
    /// What it is for.
    pub kind: TaskKind,
    /// The time since it was spawned.
    pub age: Duration,
}

/// A running task, for a log. Names may hold what should not be published.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NamedTask {
    /// The task's name.
    pub name: Name,
    /// Its group's name.
    pub group: Name,
    /// Its kind and age.
    pub task: TaskAge,
}

#[cfg(test)]
mod tests;
