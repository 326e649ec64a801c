//! What must be true of secret stores, and of the jobs that name them, once the world has come to rest.

use gleaner_wire::control::{SourceType, Status};

use super::Past;
use crate::cast::{JOBS, STORES, Thing};
use crate::files::Entry;
use crate::invariants::ensure;
use crate::succession::Wanted;
use crate::world::World;

impl World<'_> {
    pub(super) fn check_stores(&self, past: Past) {
        for store in STORES {
            let wanted = self.store_watch.succession.wanted(store);
            self.check_source(store, wanted);
            if self.daemon.features.dyncfg {
                self.check_listing(store, wanted);
            }
            if let (Past::Calm, Some(saved)) = (past, self.daemon.saved.get(&store).and_then(|it| it.config)) {
                ensure!(BestSource, wanted == Wanted::Saved(saved), "the saved {} is lost", store.id);
            }
        }
    }

    /// Whatever its policy for retries, a job has been tried with the secrets that there are now.
    pub(super) fn check_renewal(&self, name: &str, winners: &[Entry]) {
        let collectors = &self.collectors;
        if let Some(it) = collectors.running(name) {
            ensure!(Renewed, !collectors.is_stale(it), "{name} still runs on {:?}", it.loan);
            ensure!(Renewed, !it.is_outdated, "{name} is outdated, and has not been restarted");
        } else if self.is_certain(name, winners) && !collectors.is_spoiled(name) {
            for entry in winners.iter().filter(|entry| !entry.config.stores.is_empty() && self.can_run(**entry)) {
                let is_tried = collectors.has_tried(entry.thing, entry.config);
                ensure!(Renewed, is_tried, "{name} is left stopped, and r{} is untried", entry.config.revision);
            }
        }
    }

    /// The configurations that jobs, in whatever state, are sure to have, while the manager has nothing to do.
    pub(crate) fn holders(&self) -> Vec<Entry> {
        let winners = JOBS.into_iter().map(|job| (job.full_name, self.winners(job.full_name)));
        winners.filter(|(name, winners)| self.is_certain(name, winners)).flat_map(|(_, winners)| winners).collect()
    }

    fn may_be_named(&self, store: Thing) -> bool {
        let of_job = |job: Thing| self.winners(job.full_name).into_iter().map(|it| it.config);
        let mut configs =
            JOBS.into_iter().flat_map(of_job).chain(self.collectors.instances.values().map(|it| it.config));
        configs.any(|it| it.stores.contains(&store)) || JOBS.iter().any(|job| self.is_in_doubt(job.full_name))
    }

    fn is_gone(&self, store: Thing, wanted: Wanted) -> bool {
        wanted == Wanted::Nothing || (wanted == Wanted::Orphan && !self.may_be_named(store))
    }

    fn check_source(&self, store: Thing, wanted: Wanted) {
        let serving = self.collectors.stores.open.get(&store).map(|it| it.revision);
        let is_right = match wanted {
            // Whatever served before a configuration that cannot be built may go on.
            Wanted::Filed(config) | Wanted::Saved(config) => {
                serving == Some(config.revision) || self.store_watch.succession.hopeless.contains(&config.revision)
            }
            Wanted::Nothing | Wanted::Orphan | Wanted::Unknown => serving.is_none() || !self.is_gone(store, wanted),
        };
        ensure!(BestSource, is_right, "{} serves r{serving:?}, and should be {wanted:?}", store.id);
    }

    fn check_listing(&self, store: Thing, wanted: Wanted) {
        let listed = self.daemon.objects.get(store.id).map(|it| (it.status, it.source_type));
        let is_open = self.collectors.stores.open.contains_key(&store);
        let status = if is_open { Status::Running } else { Status::Failed };
        let is_exhibit = listed == Some((Status::Failed, SourceType::Dyncfg))
            && !is_open
            && self.store_watch.succession.may_be_exhibited(store);
        let is_true = match wanted {
            Wanted::Filed(_) => listed == Some((status, SourceType::User)),
            Wanted::Saved(_) => listed == Some((status, SourceType::Dyncfg)),
            Wanted::Nothing | Wanted::Orphan | Wanted::Unknown => {
                listed.map_or(!is_open, |(shown, _)| shown == status && !self.is_gone(store, wanted))
            }
        };
        ensure!(TrueView, is_true || is_exhibit, "{} is listed as {listed:?}, and should be {wanted:?}", store.id);
    }
}
