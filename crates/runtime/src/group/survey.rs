//! Looking at the running tasks of a subtree.

use super::{Entry, Group, Key, WorkKind};
use crate::sync::Arc;
use crate::{GroupId, Name, Stall, TaskId, TaskKind};

/// One group, as it is while its lock is held.
pub(crate) struct Surveyed<'a> {
    pub(crate) name: &'a Name,
    pub(crate) depth: usize,
    /// Tasks, blocking calls and threads.
    pub(crate) entries: usize,
    work: &'a [Entry],
    now: u64,
}

impl Surveyed<'_> {
    /// The name, kind and age in nanoseconds of each task among the first `entries`.
    pub(crate) fn tasks(&self, entries: usize) -> impl Iterator<Item = (&Name, TaskKind, u64)> {
        self.work.iter().take(entries).filter_map(|entry| match entry.kind {
            WorkKind::Task(kind) => Some((&entry.name, kind, self.now.saturating_sub(entry.serial))),
            WorkKind::Blocking | WorkKind::Thread => None,
        })
    }
}

impl Group {
    /// Shows at most `most` groups to `visit`, this one first. Returns whether those were all.
    pub(crate) fn survey(self: &Arc<Self>, most: usize, mut visit: impl FnMut(Surveyed<'_>)) -> bool {
        let now = self.now();
        let (_, is_whole) = self.walk_within(most, |group, state, depth| {
            let work = state.work.items();
            visit(Surveyed { name: &group.name, depth, entries: work.len(), work, now });
        });
        is_whole
    }

    /// Describes the task in a slot of some group of this subtree.
    pub(crate) fn identify(self: &Arc<Self>, wanted: GroupId, slot: Key) -> Option<Stall> {
        let mut found = None;
        self.walk(|group, state| {
            if let Some(Entry { name, serial, .. }) = state.work.get_mut(slot).filter(|_| group.id == wanted) {
                let task = TaskId { group: wanted, slot, serial: *serial };
                found = Some(Stall { task, name: name.clone(), group: group.name.clone() });
            }
        });
        found
    }
}
