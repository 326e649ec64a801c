//! The host's table of the secret stores that are open.

use std::collections::BTreeMap;

use gleaner_manager::Effect;

use crate::builds::Edition;
use crate::cast::{Config, Thing};

/// The generation of each store that serves.
pub(crate) type Table = BTreeMap<Thing, Edition>;

/// For each store that a job names, the generation that was open.
pub(crate) type Loan = Vec<Option<Edition>>;

#[derive(Debug, Default)]
pub(crate) struct Stores {
    pub(crate) open: Table,
}

impl Stores {
    /// What a job would be given now.
    pub(crate) fn lend(&self, job: Config) -> Loan {
        job.stores.iter().map(|store| self.open.get(store).copied()).collect()
    }

    pub(crate) fn carry_out(&mut self, effect: &Effect) {
        match effect {
            Effect::OpenStore(id, built) => drop(self.open.insert(Thing::named(id), Edition::of(built))),
            Effect::CloseStore(id) => drop(self.open.remove(&Thing::named(id))),
            _ => {}
        }
    }
}
