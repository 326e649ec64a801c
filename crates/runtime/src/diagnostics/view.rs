//! The published forms. A change to one is a new version.

use std::time::Duration;

use serde::Serialize;

use crate::blocking::LaneTotals;
use crate::task::KINDS;
use crate::{Counts, Name, TaskKind, durable, schedule};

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

impl<T> Section<T> {
    pub(super) fn of(scope: Scope, data: Option<T>) -> Option<Self> {
        data.map(|data| Self { scope, data })
    }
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
