//! The secret stores that are open: building one, lending it to jobs, and keeping its login alive.

use std::collections::BTreeMap;
use std::sync::Arc;

use gleaner_config::StoreId;
use gleaner_manager::{Built, Failure, JobSpec, StoreSpec};
use gleaner_runtime::{Context, TaskSpec};
use gleaner_secrets::{Scope, Store};
use tracing::{Instrument, error, info};

use super::common::Common;
use super::{guard, journal};

/// How many calls that may hang, such as name look-ups, one store can have under way.
const BLOCKING_CALLS: usize = 4;

/// Only the control loop changes it, so a job is lent exactly the generations that the manager has in mind.
#[derive(Default)]
pub(super) struct Stores(BTreeMap<StoreId, Open>);

struct Open {
    store: Arc<Store>,
    upkeep: Context,
}

impl Stores {
    pub(super) fn open(&mut self, id: StoreId, built: Built, runner: &Context) {
        let store: Arc<Store> = built.value.downcast().expect("the manager hands back what it was given");
        let (upkeep, kept, span) = (runner.child("store"), store.clone(), journal::store_span(&id));
        let keeping_up = async move { _ = kept.keep_up().await }.instrument(span.clone());
        match upkeep.spawn(TaskSpec::new("upkeep").drop_on_cancel(), keeping_up) {
            Ok(_) => span.in_scope(|| info!("ready")),
            Err(refusal) => span.in_scope(|| error!("its login will not be renewed: {refusal}")),
        }
        self.0.insert(id, Open { store, upkeep });
    }

    pub(super) fn close(&mut self, id: &StoreId) {
        self.0.remove(id);
    }

    pub(super) fn lend(&self, job: &JobSpec) -> Scope {
        job.stores.iter().filter_map(|id| Some(self.0.get(id)?.store.clone())).collect()
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.upkeep.cancel();
    }
}

/// The store's blocking calls belong to `owner`, which must outlast every job that reads it.
pub(super) async fn build(common: &Common, spec: &StoreSpec, owner: &Context) -> Result<Store, Failure> {
    let isolated = owner.isolated("store", BLOCKING_CALLS);
    let built = Store::build(spec.id.clone(), spec.options.clone(), common.resolver.clone(), isolated).await;
    let (store, warnings) = built.map_err(guard::secret_failure)?;
    warnings.iter().for_each(|warning| common.warn_once(&spec.source, warning.line(), warning));
    Ok(store)
}
