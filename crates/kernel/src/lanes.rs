//! One queue per resource.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use crate::OpId;

/// The operations of each lane. Ids grow with time, so an ordered set is a queue that can be left from the middle.
/// An empty lane takes no memory.
#[derive(Debug)]
pub(crate) struct Lanes<L>(BTreeMap<L, BTreeSet<OpId>>);

impl<L: Ord> Lanes<L> {
    pub(crate) fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Joins the back of a lane. Returns whether that is also its head.
    pub(crate) fn join(&mut self, lane: L, op: OpId) -> bool {
        let queue = self.0.entry(lane).or_default();
        queue.insert(op);
        queue.len() == 1
    }

    pub(crate) fn is_empty(&self, lane: &L) -> bool {
        !self.0.contains_key(lane)
    }

    pub(crate) fn is_head(&self, lane: &L, op: OpId) -> bool {
        self.0.get(lane).and_then(BTreeSet::first) == Some(&op)
    }

    /// Leaves a lane from any place. Returns the operation that has become its head, if the head has changed.
    pub(crate) fn leave(&mut self, lane: L, op: OpId) -> Option<OpId> {
        let Entry::Occupied(mut queue) = self.0.entry(lane) else { return None };
        queue.get_mut().remove(&op);
        let Some(&head) = queue.get().first() else {
            queue.remove();
            return None;
        };
        (head > op).then_some(head)
    }
}
