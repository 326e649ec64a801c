//! The corners that a sweep must reach for its passing to mean something.

use std::collections::BTreeMap;
use std::fmt;

use gleaner_manager::{Census, Effect, Event, Parting};
use gleaner_wire::control::Command::{Add, Update};

use self::Corner::*;
use crate::collectors::{Collectors, Phase};
use crate::daemon::Order;
use crate::fate::Time;
use crate::invariants::{FUSE, GRACE};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Corner {
    ContendedClaim,
    Yield,
    ParkedComposite,
    Fuse,
    BusySupersession,
    Quarantine,
    RotationInMidProbe,
    /// A store has changed under a probe, which then passes.
    StalePass,
    /// The same, and it fails.
    StaleFailure,
    /// A store has changed while a candidate that has passed waited for the incumbent to end.
    StaleWait,
    /// A change of a store is refused while jobs run on it.
    RefusalUnderDependents,
    /// A caller is cancelled, or runs out of time, after the commit.
    CutAfterCommit,
    /// A job has waited for a store from a file or a replay.
    ExpectedStore,
    BuildFuse,
    /// A build succeeds after it has been abandoned.
    LateBuild,
    RotationInMidBuild,
    LateOutdated,
}

const CORNERS: [Corner; 17] = [
    ContendedClaim,
    Yield,
    ParkedComposite,
    Fuse,
    BusySupersession,
    Quarantine,
    RotationInMidProbe,
    StalePass,
    StaleFailure,
    StaleWait,
    RefusalUnderDependents,
    CutAfterCommit,
    ExpectedStore,
    BuildFuse,
    LateBuild,
    RotationInMidBuild,
    LateOutdated,
];

#[derive(Debug, Default)]
pub(crate) struct Coverage {
    pub(crate) steps: u64,
    /// How many steps were in each corner.
    reached: BTreeMap<Corner, u64>,
}

impl Coverage {
    pub(crate) fn event(&mut self, event: &Event, collectors: &Collectors) {
        self.steps += 1;
        let is_probing = || collectors.instances.values().any(|it| it.is(Phase::Probing));
        self.count(RotationInMidProbe, matches!(event, Event::Rotate(_)) && is_probing());
        let Collectors { instances, stores, .. } = collectors;
        match event {
            Event::Rotate(_) => self.count(RotationInMidBuild, stores.builds.values().any(|it| !it.is_abandoned)),
            Event::Built(attempt, Ok(_)) => self.count(LateBuild, stores.builds[attempt].is_abandoned),
            Event::Outdated(generation) => self.count(LateOutdated, instances[generation].is_retired),
            Event::Probed(generation, outcome) => {
                let it = &instances[generation];
                let corner = if outcome.is_ok() { StalePass } else { StaleFailure };
                self.count(corner, !it.is_retired && collectors.is_stale(it));
            }
            Event::Released(generation, Parting::Clean) if instances[generation].phase == Phase::Installed => {
                let name = instances[generation].thing.full_name;
                let mut heirs = instances.values().filter(|it| it.thing.full_name == name && it.is(Phase::Passed));
                self.count(StaleWait, heirs.any(|it| collectors.is_stale(it)));
            }
            _ => {}
        }
    }

    /// For a rejection that has been checked for harm.
    pub(crate) fn rejection(&mut self, Order { thing, command, .. }: Order, collectors: &Collectors) {
        let mut running = collectors.instances.values().filter(|it| it.is(Phase::Installed));
        let has_dependents = running.any(|it| it.config.stores.contains(&thing));
        self.count(RefusalUnderDependents, matches!(command, Add | Update) && has_dependents);
    }

    /// For an effect that nothing but the time has caused.
    pub(crate) fn timed_effect(&mut self, now: Time, effect: &Effect, collectors: &Collectors) {
        if let Effect::Abandon(attempt) = effect {
            self.count(BuildFuse, collectors.stores.builds.get(attempt).is_some_and(|it| now == it.since + FUSE));
        }
        let Effect::Retire(generation) = effect else { return };
        let Some(it) = collectors.instances.get(generation) else { return };
        self.count(Fuse, it.is(Phase::Probing) && now == it.since + FUSE);
        let mut others = collectors.instances.values().filter(|other| other.thing.full_name == it.thing.full_name);
        let is_kept_out = others.any(|other| other.phase == Phase::Installed && other.is_retired);
        self.count(BusySupersession, it.is(Phase::Passed) && is_kept_out && now == it.since + GRACE);
    }

    pub(crate) fn census(&mut self, census: &Census) {
        self.count(ContendedClaim, census.load.claim_waiters > 0);
        self.count(Yield, census.load.yielded > 0);
        self.count(ParkedComposite, census.load.parked > 0);
        self.count(Quarantine, census.attempts.quarantined > 0);
    }

    pub(crate) fn missed(&self) -> Vec<Corner> {
        CORNERS.into_iter().filter(|corner| !self.reached.contains_key(corner)).collect()
    }

    pub(crate) fn count(&mut self, corner: Corner, is_reached: bool) {
        if is_reached {
            *self.reached.entry(corner).or_default() += 1;
        }
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} steps, reaching {:?}", self.steps, self.reached)
    }
}
