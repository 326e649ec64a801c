//! The host's side of secret stores: builds that are slow, fail, hang and return late, and the table of what is open.

use std::collections::BTreeMap;
use std::sync::Arc;

use gleaner_manager::FailureKind::{Dependency, Invalid, Overdue};
use gleaner_manager::{AttemptId, Built, Effect, Event, Failure, StoreSpec};

use crate::cast::{Config, Thing};
use crate::daemon;
use crate::fate::{Fate, Time};

/// What a build makes, and so one generation of a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Edition {
    pub(crate) attempt: AttemptId,
    pub(crate) store: Thing,
    pub(crate) revision: u32,
    /// The number of the call that has brought it, unless a file has.
    pub(crate) call: Option<u32>,
}

impl Edition {
    pub(crate) fn of(built: &Built) -> Self {
        *built.value.downcast_ref().expect("the manager hands back what it was given")
    }
}

/// The generation of each store that serves.
pub(crate) type Table = BTreeMap<Thing, Edition>;

/// For each store that a job names, the generation that was open.
pub(crate) type Loan = Vec<Option<Edition>>;

/// A build that has not ended.
#[derive(Debug)]
pub(crate) struct Build {
    pub(crate) edition: Edition,
    pub(crate) since: Time,
    pub(crate) is_abandoned: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Stores {
    pub(crate) open: Table,
    pub(crate) builds: BTreeMap<AttemptId, Build>,
}

impl Stores {
    /// What a job would be given now.
    pub(crate) fn lend(&self, job: Config) -> Loan {
        job.stores.iter().map(|store| self.open.get(store).copied()).collect()
    }

    pub(crate) fn carry_out(&mut self, fate: &mut Fate, effect: &Effect) {
        match effect {
            Effect::Build(attempt, spec) => self.build(fate, *attempt, spec),
            Effect::OpenStore(id, built) => drop(self.open.insert(Thing::store(id), Edition::of(built))),
            Effect::CloseStore(id) => drop(self.open.remove(&Thing::store(id))),
            Effect::Abandon(attempt) => {
                let Some(build) = self.builds.get_mut(attempt) else { return };
                build.is_abandoned = true;
                // Whichever end comes first counts.
                let delay = fate.duration();
                fate.after(delay, Event::Built(*attempt, Err(Failure::new(Overdue, "dropped"))));
            }
            _ => {}
        }
    }

    fn build(&mut self, fate: &mut Fate, attempt: AttemptId, spec: &StoreSpec) {
        let (store, config) = (Thing::store(&spec.id), Config::read(&spec.options));
        let edition = Edition { attempt, store, revision: config.revision, call: daemon::call_of(&spec.source) };
        self.builds.insert(attempt, Build { edition, since: fate.now, is_abandoned: false });
        // What a reference resolves to can spoil options that are sound as written.
        let kinds = [Dependency, Dependency, Dependency, Invalid];
        let kind = if config.is_valid { fate.goes_wrong().then(|| fate.pick(&kinds)) } else { Some(Invalid) };
        let fingerprint = std::array::from_fn(|place| config.revision.to_le_bytes()[place % 4]);
        let outcome = kind.map_or_else(
            || Ok(Built { value: Arc::new(edition), fingerprint }),
            |kind| Err(Failure::new(kind, "it failed")),
        );
        let delay = fate.duration();
        fate.after(delay, Event::Built(attempt, outcome));
    }
}
