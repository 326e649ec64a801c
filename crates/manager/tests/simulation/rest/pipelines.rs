//! What must be true of pipelines once the world has come to rest.

use super::Past;
use crate::course::{Course, Standing};
use crate::invariants::ensure;
use crate::world::World;

impl World<'_> {
    pub(super) fn check_pipelines(&self, past: Past) {
        for (pipeline, &Course { standing, owed, .. }) in &self.pipeline_watch.courses {
            let id = pipeline.id;
            ensure!(Progress, owed.is_none(), "{id} was held up, and {owed:?} is not built again");
            ensure!(Progress, standing.is_none_or(|it| it.is_enabled.is_some()), "{id} is left accepted");
            let listed = self.daemon.objects.get(id).map(|it| (it.status, it.source_type));
            let due = standing.map(|it| (it.status(), it.version.author.rank()));
            ensure!(TrueView, listed == due || !self.daemon.features.dyncfg, "{id} is {listed:?}, and not {due:?}");
            if let (Past::Calm, Some(saved)) = (past, self.daemon.saved.get(pipeline)) {
                let is_kept = saved.config.is_none_or(|it| Some(it.revision) == standing.map(|it| it.version.revision));
                ensure!(BestSource, is_kept, "the saved {id} is lost");
                let is_searching = standing.is_some_and(Standing::searches);
                ensure!(OneSearch, !(is_searching && saved.is_disabled), "{id} was saved as disabled");
            }
        }
    }
}
