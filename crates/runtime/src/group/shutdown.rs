//! Ending a subtree: seal, cancel, drain, abort, report.
//!
//! No task coordinates a shutdown. Each step can be repeated, so every caller takes them all, and the first to finish
//! publishes the report.

use std::time::Duration;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use tokio::time::{Instant, timeout_at};

use super::{Entry, Group, Settled, State, Visited, WorkKind};
use crate::sync::{Arc, race};
use crate::{GroupId, Name};

/// How much remaining work a group's report names.
const MOST_NAMED: usize = 64;

/// The shutdown of one group. A group that has one admits nothing.
pub(super) struct Seal {
    began: Instant,
    deadline: Instant,
    /// The most tasks that a deadline has found here. They stay timed out in a later report, such as an ancestor's.
    timed_out: u64,
    pub(super) report: Option<Report>,
}

/// A sealed and cancelled subtree, held so that a group that empties still appears in the report.
pub(crate) struct Shutdown {
    /// Starts with the group that is being shut down.
    subtree: Vec<Visited>,
}

impl Group {
    pub(crate) fn begin_shutdown(self: &Arc<Self>, deadline: Instant) -> Shutdown {
        let now = Instant::now();
        let subtree = self.walk(|_, state| {
            let seal =
                state.seal.get_or_insert_with(|| Box::new(Seal { began: now, deadline, timed_out: 0, report: None }));
            seal.deadline = seal.deadline.min(deadline);
        });
        self.cancel();
        for Visited { group, .. } in &subtree {
            // Earlier callers may be waiting for a later deadline.
            group.on_progress.notify_waiters();
        }
        Shutdown { subtree }
    }

    /// Waits until the deadline passes or another caller has published the report.
    async fn out_of_time(&self) {
        let deadline =
            || self.state.lock().seal.as_ref().filter(|seal| seal.report.is_none()).map(|seal| seal.deadline);
        while let Some(current) = deadline() {
            if timeout_at(current, self.progress(|| deadline() != Some(current))).await.is_err() {
                return;
            }
        }
    }

    /// Aborts the tasks that are left, and describes the group as it was just before.
    fn cut_short(&self, depth: usize, now: Instant) -> GroupReport {
        let mut state = self.state.lock();
        let describe = |work: &Entry| Remaining { name: work.name.clone(), kind: work.kind, abandoned: work.abandoned };
        let report = GroupReport {
            id: self.id,
            name: self.name.clone(),
            depth,
            elapsed: state.seal.as_ref().map(|seal| now.saturating_duration_since(seal.began)).unwrap_or_default(),
            poisoned: state.poisoned,
            counts: state.counts(),
            remaining: state.work.items().iter().take(MOST_NAMED).map(describe).collect(),
            remaining_unnamed: state.work.items().len().saturating_sub(MOST_NAMED),
        };
        self.abandon(state, |entry| matches!(entry.kind, WorkKind::Task(_)));
        report
    }

    /// Offers `report` as this group's, and returns the one that stands.
    fn publish(&self, report: Report) -> Report {
        let mut state = self.state.lock();
        let seal = state.seal.as_mut().expect("a shutdown seals all the groups that it reports");
        let report = seal.report.get_or_insert(report).clone();
        drop(state);
        self.on_progress.notify_waiters();
        report
    }
}

impl State {
    /// The counts at a deadline.
    fn counts(&mut self) -> Counts {
        let Settled { completed, cancelled, aborted, failed, panicked } = self.settled;
        let mut counts = Counts { completed, cancelled, aborted, failed, panicked, ..Counts::default() };
        let tasks = || self.work.items().iter().filter(|entry| matches!(entry.kind, WorkKind::Task(_)));
        let seal = self.seal.as_mut().expect("a shutdown seals all the groups that it reports");
        seal.timed_out = seal.timed_out.max(tasks().count() as u64);
        counts.timed_out = seal.timed_out;
        counts.leaked = tasks().filter(|task| task.abandoned).count() as u64;
        counts.blocking_running =
            self.work.items().iter().filter(|work| work.kind == WorkKind::Blocking).count() as u64;
        counts.threads_running = self.threads.into();
        counts.refused_children = self.refused_children.into();
        counts
    }
}

impl Shutdown {
    pub(crate) async fn drain(self) -> Report {
        // All the groups are already cancelled and none can refill, so waiting for each in turn loses no time. Those
        // with an earlier deadline of their own come first, since whoever set it may be gone.
        let mut in_turn: Vec<_> = self.subtree.iter().collect();
        in_turn.sort_by_cached_key(|each| each.group.state.lock().seal.as_ref().map(|seal| seal.deadline));
        let drained = async {
            for Visited { group, depth } in in_turn {
                let is_drained = || group.state.lock().is_drained();
                race(group.progress(is_drained), group.out_of_time()).await;
                if !is_drained() && *depth > 0 {
                    group.cut_short(*depth, Instant::now());
                }
                group.progress(is_drained).await;
            }
        };
        race(self.subtree[0].group.out_of_time(), drained).await;
        self.finish()
    }

    pub(crate) fn finish(self) -> Report {
        let now = Instant::now();
        let groups: Arc<[_]> = self.subtree.iter().map(|each| each.group.cut_short(each.depth, now)).collect();
        for (index, Visited { group, .. }) in self.subtree.iter().enumerate().skip(1) {
            group.publish(Report { tree: groups.clone(), index });
        }
        let report = self.subtree[0].group.publish(Report { tree: groups, index: 0 });
        for Visited { group, .. } in &self.subtree {
            // Last, so that the aborted tasks of a runner are queued before it is told to leave.
            if group.parent.as_ref().is_some_and(|parent| !Arc::ptr_eq(&parent.group.executor, &group.executor)) {
                group.executor.queue.close();
            }
        }
        report
    }
}

/// How the work of a group ended. Each task or thread that is gone is in exactly one of the first five counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Returned before any cancellation. What it returned makes no difference.
    pub completed: u64,
    /// Returned, or was dropped as it had asked, after cancellation.
    pub cancelled: u64,
    /// Was dropped by an abort that came before this report.
    pub aborted: u64,
    /// Was lost because its executor or thread could not run it.
    pub failed: u64,
    /// Panicked, while running or while being dropped.
    pub panicked: u64,
    /// Tasks still there at the group's deadline, which aborted them. Those seen dropped since are in `aborted` too.
    pub timed_out: u64,
    /// Those of the timed-out tasks that an earlier abort had already failed to end.
    pub leaked: u64,
    /// Blocking calls that have not returned.
    pub blocking_running: u64,
    /// Owned threads that have not returned, which is no fault.
    pub threads_running: u64,
    /// Children that were born closed.
    pub refused_children: u64,
}

impl Counts {
    fn plus(self, other: Self) -> Self {
        Self {
            completed: self.completed + other.completed,
            cancelled: self.cancelled + other.cancelled,
            aborted: self.aborted + other.aborted,
            failed: self.failed + other.failed,
            panicked: self.panicked + other.panicked,
            timed_out: self.timed_out + other.timed_out,
            leaked: self.leaked + other.leaked,
            blocking_running: self.blocking_running + other.blocking_running,
            threads_running: self.threads_running + other.threads_running,
            refused_children: self.refused_children + other.refused_children,
        }
    }
}

/// Work that had not ended when a report was made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Remaining {
    /// The name of the task, the thread, or the blocking call's executor.
    pub name: Name,
    /// What it is.
    pub kind: WorkKind,
    /// Whether it had been given up on before: a task aborted, or a blocking call whose caller timed out or left.
    pub abandoned: bool,
}

/// One group's part of a [`Report`], without its descendants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GroupReport {
    /// The group's identity.
    pub id: GroupId,
    /// The group's name.
    pub name: Name,
    /// How far it is below the group whose shutdown made this report.
    pub depth: usize,
    /// The time from its closing to this report.
    pub elapsed: Duration,
    /// Whether a panic had closed it to new tasks.
    pub poisoned: bool,
    /// How its work ended.
    pub counts: Counts,
    /// Up to 64 pieces of work that had not ended.
    pub remaining: Vec<Remaining>,
    /// How many more there were.
    pub remaining_unnamed: usize,
}

/// The result of shutting down a group and its descendants.
///
/// It covers the groups that existed when the shutdown began. The tree is kept, and serialized, as a flat list with
/// depths, so that no tree is too deep for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// Shared by the reports of all the groups that were shut down together.
    pub(super) tree: Arc<[GroupReport]>,
    pub(super) index: usize,
}

impl Report {
    /// The group that this report is about.
    pub fn group(&self) -> &GroupReport {
        &self.tree[self.index]
    }

    /// That group and all its descendants, each followed by its own.
    pub fn groups(&self) -> &[GroupReport] {
        let descendants = self.tree[self.index + 1..].iter().take_while(|other| other.depth > self.group().depth);
        &self.tree[self.index..=self.index + descendants.count()]
    }

    /// The reports of its children.
    pub fn children(&self) -> impl Iterator<Item = Self> {
        let children = (self.index..).zip(self.groups()).filter(|(_, other)| other.depth == self.group().depth + 1);
        children.map(|(index, _)| Self { tree: self.tree.clone(), index })
    }

    /// The counts of all its groups, added up.
    pub fn total(&self) -> Counts {
        self.groups().iter().map(|group| group.counts).fold(Counts::default(), Counts::plus)
    }

    /// Whether, in all its groups, nothing failed or panicked and no task or blocking call was left.
    pub fn is_healthy(&self) -> bool {
        let Counts { failed, panicked, timed_out, leaked, blocking_running, .. } = self.total();
        failed + panicked + timed_out + leaked + blocking_running == 0
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut report = serializer.serialize_struct("Report", 2)?;
        report.serialize_field("healthy", &self.is_healthy())?;
        report.serialize_field("groups", self.groups())?;
        report.end()
    }
}
