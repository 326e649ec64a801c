//! What a shutdown found.

use std::fmt;
use std::time::Duration;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::sync::Arc;
use crate::{GroupId, Name, WorkKind};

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
#[derive(Clone)]
pub struct Report {
    /// Shared by the reports of all the groups that were shut down together.
    tree: Arc<[GroupReport]>,
    index: usize,
}

impl Report {
    pub(super) fn new(tree: Arc<[GroupReport]>, index: usize) -> Self {
        Self { tree, index }
    }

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
        children.map(|(index, _)| Self::new(self.tree.clone(), index))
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

impl PartialEq for Report {
    fn eq(&self, other: &Self) -> bool {
        self.groups() == other.groups()
    }
}

impl Eq for Report {}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Report").field(&self.groups()).finish()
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
