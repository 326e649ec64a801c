//! The clock, the dice, and all that is yet to happen.

use std::collections::BTreeMap;

use fastrand::Rng;
use gleaner_manager::Event;

use crate::cast::{Config, JOBS, PIPELINES, STORE_SETS, STORES, Thing, URLS, VNODES};
use crate::daemon::Request;

/// Virtual milliseconds.
pub(crate) type Time = u64;
pub(crate) const SECOND: Time = 1000;

/// Something on its way to the manager.
pub(crate) enum Arrival {
    Request(Request),
    Event(Event),
}

pub(crate) struct Fate {
    pub(crate) now: Time,
    /// How many things in a hundred go wrong.
    pub(crate) faults: u32,
    /// Quarantines last, so in most histories there are none.
    pub(crate) has_quarantines: bool,
    /// Whether most jobs name one virtual node that is slow to appear. It takes that to make a composite.
    is_crowded: bool,
    /// How many jobs in a hundred name a store. With none, there are no stores.
    secrecy: u32,
    /// Whether there are pipelines, and jobs with endpoints.
    pub(crate) has_discovery: bool,
    rng: Rng,
    jobs: &'static [Thing],
    agenda: BTreeMap<(Time, u32), Arrival>,
    counter: u32,
}

impl Fate {
    /// Each history has a temper of its own, which reaches more corners than one average would.
    pub(crate) fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (faults, has_quarantines) = ([3, 15, 40][rng.u32(..3) as usize], rng.u32(..4) == 0);
        let is_crowded = rng.u32(..4) == 0;
        let secrecy = [0, 0, 40, 90, 90][rng.u32(..5) as usize];
        let casts = [&JOBS[..], &JOBS[..3], &JOBS[..1], &JOBS[2..3], &JOBS[3..]];
        let jobs = casts[rng.u32(..if is_crowded { 2 } else { 5 }) as usize];
        let (has_discovery, (now, agenda, counter)) = (rng.u32(..5) < 2, Default::default());
        Self { now, faults, has_quarantines, is_crowded, secrecy, has_discovery, rng, jobs, agenda, counter }
    }

    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        self.rng.u64(..bound)
    }

    pub(crate) fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub(crate) fn goes_wrong(&mut self) -> bool {
        self.chance(self.faults)
    }

    pub(crate) fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }

    pub(crate) fn among<T>(&mut self, items: impl Iterator<Item = T>) -> Option<T> {
        let items: Vec<_> = items.collect();
        let place = self.below(items.len().max(1) as u64);
        items.into_iter().nth(place as usize)
    }

    /// How long a piece of work takes. Slow work ends on either side of each limit, or right on it.
    pub(crate) fn duration(&mut self) -> Time {
        if !self.goes_wrong() {
            return self.below(40);
        }
        let limit = self.pick(&[1, 2, 2, 2, 10, 10, 30, 120, 120, 300]) * SECOND;
        if self.chance(15) { limit } else { limit / 2 + self.below(limit) }
    }

    /// A number that has not been used, and is greater than all that have.
    pub(crate) fn fresh(&mut self) -> u32 {
        self.counter += 1;
        self.counter
    }

    pub(crate) fn job(&mut self) -> Thing {
        self.pick(self.jobs)
    }

    /// A pipeline, a store, a virtual node, or else a job.
    pub(crate) fn thing(&mut self) -> Thing {
        if self.has_discovery && self.chance(40) {
            return self.pick(&PIPELINES);
        }
        if self.chance(self.secrecy / 2) {
            return self.pick(&[STORES[0], STORES[0], STORES[1]]);
        }
        if self.chance(if self.is_crowded { 12 } else { 22 }) { self.pick(&VNODES) } else { self.job() }
    }

    pub(crate) fn config(&mut self, thing: Thing) -> Config {
        let (revision, is_valid) = (self.fresh(), !self.chance(10));
        let [none, first, second, both] = STORE_SETS;
        if !thing.is_job() {
            return Config { revision, is_valid, vnode: None, stores: none, retry: None, url: None };
        }
        Config {
            revision,
            is_valid,
            vnode: if self.is_crowded && self.chance(85) {
                Some(VNODES[0])
            } else {
                self.chance(30).then(|| self.pick(&VNODES))
            },
            stores: if self.chance(self.secrecy) { self.pick(&[first, first, first, second, both]) } else { none },
            retry: self.pick(&[None, None, None, Some(0), Some(20)]),
            url: (self.has_discovery && self.chance(60)).then(|| self.pick(&URLS)),
        }
    }

    /// What is planned for one moment arrives in the order of planning.
    pub(crate) fn plan(&mut self, at: Time, arrival: Arrival) {
        let number = self.fresh();
        self.agenda.insert((at, number), arrival);
    }

    pub(crate) fn after(&mut self, delay: Time, event: Event) {
        self.plan(self.now + delay, Arrival::Event(event));
    }

    pub(crate) fn next_time(&self) -> Option<Time> {
        self.agenda.first_key_value().map(|((at, _), _)| *at)
    }

    pub(crate) fn take_next(&mut self) -> Option<Arrival> {
        self.agenda.pop_first().map(|(_, arrival)| arrival)
    }

    pub(crate) fn forget_plans(&mut self) {
        self.agenda.clear();
    }
}
