//! Exclusive rights, each with its line of waiters.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use crate::OpId;

/// A waiter's place in a line: those who take back what they lent come first, and then all in order of asking.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    is_newcomer: bool,
    number: u64,
    op: OpId,
}

/// The claims that are held, each with those who wait for it. A free claim takes no memory.
#[derive(Debug)]
pub(crate) struct Claims<K> {
    lines: BTreeMap<K, BTreeSet<Place>>,
    asked: u64,
}

impl<K: Ord + Clone> Claims<K> {
    pub(crate) fn new() -> Self {
        Self { lines: BTreeMap::new(), asked: 0 }
    }

    /// Takes a claim, or joins its line.
    pub(crate) fn take(&mut self, key: &K, op: OpId, is_newcomer: bool) -> Result<(), Place> {
        match self.lines.entry(key.clone()) {
            Entry::Vacant(free) => {
                free.insert(BTreeSet::new());
                Ok(())
            }
            Entry::Occupied(mut line) => {
                self.asked += 1;
                let place = Place { is_newcomer, number: self.asked, op };
                line.get_mut().insert(place);
                Err(place)
            }
        }
    }

    /// Gives up a claim. Returns the waiter that now holds it.
    pub(crate) fn release(&mut self, key: &K) -> Option<OpId> {
        let next = self.lines.get_mut(key)?.pop_first();
        if next.is_none() {
            self.lines.remove(key);
        }
        next.map(|place| place.op)
    }

    pub(crate) fn leave_line(&mut self, key: &K, place: Place) {
        if let Some(line) = self.lines.get_mut(key) {
            line.remove(&place);
        }
    }

    pub(crate) fn held(&self) -> usize {
        self.lines.len()
    }
}
