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

mod view;

use std::time::Duration;

pub use self::view::{KindTotals, List, NamedTask, Scope, Section, TaskAge, ViewV1, ViewV2};
use crate::task::KINDS;
use crate::{Context, Counts, Report, durable, schedule};

/// Samples a group and its descendants. It comes from [`Context::diagnostics`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Sampler<'a> {
    context: &'a Context,
    long_running: Duration,
    list_budgets: Option<(usize, usize)>,
    shutdown: Option<Counts>,
    schedules: Option<schedule::Stats>,
    metadata: Option<durable::Summary>,
}

impl Context {
    /// Prepares to sample this group and its descendants.
    pub fn diagnostics(&self) -> Sampler<'_> {
        let (list_budgets, shutdown, schedules, metadata) = Default::default();
        Sampler { context: self, long_running: Duration::from_secs(30), list_budgets, shutdown, schedules, metadata }
    }
}

impl Sampler<'_> {
    /// The age from which a task counts as long-running, instead of 30 seconds.
    pub fn long_running(self, long_running: Duration) -> Self {
        Self { long_running, ..self }
    }

    /// Gives [`v2`](Self::v2) a [`list`](Self::list) without the names. The budgets limit nothing else.
    pub fn with_details(self, scan: usize, output: usize) -> Self {
        Self { list_budgets: Some((scan, output)), ..self }
    }

    /// Gives [`v2`](Self::v2) the totals of a shutdown.
    pub fn with_shutdown(self, report: &Report) -> Self {
        Self { shutdown: Some(report.total()), ..self }
    }

    /// Gives [`v2`](Self::v2) the figures of some schedules, if their scheduler is still there.
    pub fn with_schedules(self, observer: &schedule::Observer) -> Self {
        Self { schedules: observer.summary(), ..self }
    }

    /// Gives [`v2`](Self::v2) the figures of a durable writer, if it is still there.
    pub fn with_metadata(self, observer: &durable::Observer) -> Self {
        Self { metadata: observer.summary(), ..self }
    }

    /// Totals by kind of task and by blocking lane.
    pub fn v1(&self) -> ViewV1 {
        let threshold = u64::try_from(self.long_running.as_nanos()).unwrap_or(u64::MAX);
        let (mut groups, mut local_tasks, mut counts) = (0, 0, KINDS.map(|_| (0, 0, 0)));
        self.context.group().survey(usize::MAX, |group| {
            for (_, kind, age) in group.tasks(usize::MAX) {
                let (active, long_running, oldest) = &mut counts[kind as usize];
                *active += 1;
                *long_running += u64::from(age >= threshold);
                *oldest = age.max(*oldest);
            }
            if group.depth == 0 {
                local_tasks = counts.iter().map(|(active, ..)| active).sum();
            }
            groups += 1;
        });
        let kinds = KINDS.map(|kind| {
            let (active, long_running, oldest) = counts[kind as usize];
            KindTotals { kind, active, long_running, oldest: Duration::from_nanos(oldest) }
        });
        let lanes = self.context.resources().blocking.totals();
        ViewV1 { groups, tasks: kinds.iter().map(|kind| kind.active).sum(), local_tasks, kinds, lanes }
    }

    /// [`v1`](Self::v1), and the sections that this sampler was given.
    pub fn v2(&self) -> ViewV2 {
        let details = self.list_budgets.map(|(scan, output)| {
            let List { tasks, truncated } = self.list(scan, output);
            List { tasks: tasks.into_iter().map(|named| named.task).collect(), truncated }
        });
        ViewV2 {
            totals: self.v1(),
            schedules: Section::of(Scope::Local, self.schedules),
            metadata: Section::of(Scope::Process, self.metadata),
            shutdown: Section::of(Scope::Subtree, self.shutdown),
            details: Section::of(Scope::Subtree, details),
        }
    }

    /// Up to `output` tasks with their names, oldest first. It looks at no more than `scan` tasks and `scan` groups.
    pub fn list(&self, scan: usize, output: usize) -> List<NamedTask> {
        let (mut tasks, mut room, mut truncated) = (Vec::new(), scan, false);
        let is_whole = self.context.group().survey(scan, |group| {
            tasks.extend(group.tasks(room).map(|(name, kind, age)| NamedTask {
                name: name.clone(),
                group: group.name.clone(),
                task: TaskAge { kind, age: Duration::from_nanos(age) },
            }));
            truncated |= group.entries > room;
            room = room.saturating_sub(group.entries);
        });
        tasks.sort_by_key(|named| std::cmp::Reverse(named.task.age));
        truncated |= !is_whole || tasks.len() > output;
        tasks.truncate(output);
        List { tasks, truncated }
    }
}

#[cfg(test)]
mod tests;
