//! Budgets that come and go with a tenant, a topic or a connection.

use std::collections::HashMap;

use tokio::time::timeout_at;

use super::meter::{Amount, Role, Wakeups};
use super::{Budget, Limit, Snapshot};
use crate::sync::{Arc, Mutex, unique};
use crate::{Deadline, Error, ErrorKind};

/// The right to close and retire one generation of a named budget, from [`Budget::key`].
///
/// Dropping it closes nothing. A key that is never retired gives up its name once no handle, permit or queue is left
/// on it or under it.
#[derive(Clone, Debug)]
pub struct Key {
    budget: Budget,
    /// A number that is higher for each later key.
    pub generation: u64,
}

impl Budget {
    /// A new budget under this one that can be closed, and whose name no other key under this one has.
    ///
    /// # Errors
    ///
    /// As for [`child`](Self::child). Also [`ErrorKind::Configuration`] if the name is taken, [`ErrorKind::Capacity`]
    /// if the tree has all the keys that it may, and [`ErrorKind::Closed`] under a closed key.
    pub fn key(&self, name: &str, limit: Limit) -> Result<Key, Error> {
        self.chain().check_open()?;
        let lease = Lease::take(self, name)?;
        Ok(Key { generation: lease.generation, budget: self.descend(name, limit, Role::Closable, Some(lease))? })
    }
}

impl Key {
    /// The key's budget. Clone it for those who reserve, since it gives no way to close the key.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Makes the budget and all under it refuse reservations, growth, incoming permits and pushes, and wakes their
    /// waiters. Permits can still be dropped, shrunk or moved out, and queues emptied.
    pub fn close(&self) {
        self.budget.0.meter.close(&mut Wakeups::default());
    }

    /// Closes the key, waits until it holds nothing, and then frees its name for a new generation.
    ///
    /// # Errors
    ///
    /// At `deadline`, with what is still held. The key stays closed and keeps its name, and the call can be repeated.
    pub async fn retire(&self, deadline: impl Into<Deadline>) -> Result<(), Snapshot> {
        let retired = timeout_at(deadline.into().instant(), self.retire_when_empty());
        retired.await.map_err(|_| self.budget.snapshot())
    }

    pub(super) async fn retire_when_empty(&self) {
        self.close();
        self.budget.0.meter.until(|held| held == Amount::ZERO).await;
        self.budget.0.lease.iter().for_each(Lease::end);
    }
}

/// The address of a key's parent, which outlives the key, and the key's name.
type Slot = (usize, Box<str>);

/// The names that the keys of one tree have taken.
pub(super) struct Names {
    pub(super) capacity: usize,
    pub(super) generations: Mutex<HashMap<Slot, u64>>,
}

/// One generation's hold on a name.
pub(super) struct Lease {
    names: Arc<Names>,
    slot: Slot,
    generation: u64,
}

impl Lease {
    fn take(parent: &Budget, name: &str) -> Result<Self, Error> {
        let (names, slot) = (&parent.0.names, (Arc::as_ptr(&parent.0).addr(), name.into()));
        let fail = |kind, why| Err(Error::new(kind, format!("cannot add key `{}/{name}`: {why}", parent.0.meter.path)));
        let mut generations = names.generations.lock();
        if generations.contains_key(&slot) {
            return fail(ErrorKind::Configuration, "the name is taken until its key is retired");
        }
        if generations.len() == names.capacity {
            return fail(ErrorKind::Capacity, "the tree is at its `key_capacity`");
        }
        let generation = unique();
        generations.insert(slot.clone(), generation);
        Ok(Self { names: names.clone(), slot, generation })
    }

    /// Frees the name, unless a later generation has it by now.
    fn end(&self) {
        let generations = &mut self.names.generations.lock();
        if generations.get(&self.slot) == Some(&self.generation) {
            generations.remove(&self.slot);
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.end();
    }
}
