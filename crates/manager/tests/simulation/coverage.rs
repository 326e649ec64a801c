//! The corners that a sweep must reach for its passing to mean something.

use std::collections::BTreeMap;
use std::fmt;

use gleaner_manager::{Census, Effect, Event};

use self::Corner::*;
use crate::collectors::{Collectors, Phase};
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
}

const CORNERS: [Corner; 7] =
    [ContendedClaim, Yield, ParkedComposite, Fuse, BusySupersession, Quarantine, RotationInMidProbe];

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
    }

    /// For an effect that nothing but the time has caused.
    pub(crate) fn timed_effect(&mut self, now: Time, effect: &Effect, collectors: &Collectors) {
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

    fn count(&mut self, corner: Corner, is_reached: bool) {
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
