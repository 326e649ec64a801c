//! Builds of stores and pipelines that are slow, fail, hang and return late.

use std::collections::BTreeMap;
use std::sync::Arc;

use gleaner_config::Node;
use gleaner_manager::FailureKind::{Dependency, Invalid, Overdue};
use gleaner_manager::{AttemptId, Built, Effect, Event, Failure, Source};

use crate::cast::{Config, Thing};
use crate::daemon;
use crate::fate::{Fate, Time};

/// What a build makes: one generation of a store, or a pipeline that is ready to search.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Edition {
    pub(crate) attempt: AttemptId,
    pub(crate) thing: Thing,
    pub(crate) revision: u32,
    /// The number of the call that has brought it, unless a file has.
    pub(crate) call: Option<u32>,
}

impl Edition {
    pub(crate) fn of(built: &Built) -> Self {
        *built.value.downcast_ref().expect("the manager hands back what it was given")
    }
}

#[derive(Debug)]
pub(crate) struct Build {
    pub(crate) edition: Edition,
    pub(crate) since: Time,
    pub(crate) is_abandoned: bool,
}

/// Those that have not ended.
pub(crate) type Builds = BTreeMap<AttemptId, Build>;

pub(crate) fn carry_out(builds: &mut Builds, fate: &mut Fate, effect: &Effect) {
    match effect {
        Effect::Build(attempt, spec) => {
            builds.insert(*attempt, build(fate, *attempt, Thing::named(&spec.id), &spec.options, &spec.source));
        }
        Effect::Compile(attempt, spec) => {
            let (thing, options) = (Thing::named(spec.id()), &spec.pipeline.options);
            builds.insert(*attempt, build(fate, *attempt, thing, options, &spec.source));
        }
        Effect::Abandon(attempt) => {
            let Some(build) = builds.get_mut(attempt) else { return };
            build.is_abandoned = true;
            // Whichever end comes first counts.
            let delay = fate.duration();
            fate.after(delay, Event::Built(*attempt, Err(Failure::new(Overdue, "dropped"))));
        }
        _ => {}
    }
}

fn build(fate: &mut Fate, attempt: AttemptId, thing: Thing, options: &Node, source: &Source) -> Build {
    let config = Config::read(options);
    let edition = Edition { attempt, thing, revision: config.revision, call: daemon::call_of(source) };
    // What a store's reference resolves to can spoil options that are sound as written. A pipeline's build reads none.
    let (kinds, is_spoiled) = ([Dependency, Dependency, Dependency, Invalid], thing.is_store() && fate.goes_wrong());
    let kind = if config.is_valid { is_spoiled.then(|| fate.pick(&kinds)) } else { Some(Invalid) };
    let fingerprint = std::array::from_fn(|place| config.revision.to_le_bytes()[place % 4]);
    let outcome = kind.map_or_else(
        || Ok(Built { value: Arc::new(edition), fingerprint }),
        |kind| Err(Failure::new(kind, "it failed")),
    );
    let delay = fate.duration();
    fate.after(delay, Event::Built(attempt, outcome));
    Build { edition, since: fate.now, is_abandoned: false }
}
