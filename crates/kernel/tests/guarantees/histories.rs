//! Random histories, watched by an observer that knows only what a driver is told.

use std::collections::{BTreeMap, BTreeSet};

use gleaner_kernel::Load;
use proptest::prelude::*;
use proptest::sample::{Index, subsequence};
use proptest::test_runner::RngSeed;

use crate::driver::{Driver, Event};

#[derive(Debug, Clone)]
enum Move {
    Admit(bool, String),
    /// Does something to one of the unfinished operations.
    Touch(fn(char) -> Event<'static>, Index),
    Wait(u64),
    Close,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Phase {
    Staging,
    Queued,
    Running,
    Yielded,
    Reclaiming,
}

struct Seen {
    lanes: BTreeSet<char>,
    claims: Vec<char>,
    phase: Phase,
}

impl Seen {
    /// The claims that it is sure to hold.
    fn held(&self) -> &[char] {
        match self.phase {
            Phase::Staging | Phase::Queued => &[],
            Phase::Running => &self.claims,
            Phase::Yielded | Phase::Reclaiming => &self.claims[..self.claims.len().saturating_sub(1)],
        }
    }
}

struct Observer {
    driver: Driver,
    /// Names grow in order of arrival.
    unfinished: BTreeMap<char, Seen>,
    owed: BTreeSet<char>,
}

impl Observer {
    fn apply(&mut self, event: Event) {
        let mut shift = |name, from, to| {
            let seen = self.unfinished.get_mut(&name).filter(|seen| seen.phase == from);
            seen.map(|seen| seen.phase = to).is_some()
        };
        let is_due = match event {
            Event::Staged(name) => shift(name, Phase::Staging, Phase::Queued),
            Event::Yield(name) => shift(name, Phase::Running, Phase::Yielded),
            Event::Reclaim(name) => shift(name, Phase::Yielded, Phase::Reclaiming),
            Event::Finish(name) => self.unfinished.remove(&name).is_some(),
            Event::Call(name, words) | Event::Submit(name, words) => {
                let lanes = words.chars().filter(char::is_ascii_digit).collect();
                let claims = words.chars().filter(char::is_ascii_uppercase).collect();
                self.unfinished.insert(name, Seen { lanes, claims, phase: Phase::Queued });
                self.owed.extend(matches!(event, Event::Call(..)).then_some(name));
                true
            }
            Event::Cancel(_) | Event::Wait(_) | Event::Close => true,
        };
        if is_due {
            self.driver.report(event);
            self.driver.drain().into_iter().for_each(|(what, name)| self.hear(what, name));
            self.check();
        }
    }

    fn hear(&mut self, what: &str, name: char) {
        let mut shift = |from, to| {
            let seen = self.unfinished.get_mut(&name).expect("steps are about unfinished operations");
            assert_eq!(std::mem::replace(&mut seen.phase, to), from, "{what}");
        };
        match what {
            "stage" => shift(Phase::Queued, Phase::Staging),
            "start" => shift(Phase::Queued, Phase::Running),
            "resume" => shift(Phase::Reclaiming, Phase::Running),
            "drop" => {
                let phase = self.unfinished.remove(&name).map(|seen| seen.phase);
                assert!(matches!(phase, Some(Phase::Staging | Phase::Queued)), "dropped from {phase:?}");
            }
            "done" | "cancelled" | "late" | "closed" => assert!(self.owed.remove(&name), "a second answer"),
            _ => assert!(["interrupt", "stop"].contains(&what), "{what}"),
        }
    }

    fn check(&self) {
        let (mut lanes, mut claims, mut running) = (BTreeSet::new(), BTreeSet::new(), 0);
        for seen in self.unfinished.values() {
            let is_started = !matches!(seen.phase, Phase::Staging | Phase::Queued);
            let is_head = seen.lanes.is_disjoint(&lanes);
            assert!(is_head || !is_started, "only the head of a lane runs");
            assert!(seen.held().iter().all(|&claim| claims.insert(claim)), "a claim has one holder");
            if is_head && matches!(seen.phase, Phase::Queued | Phase::Reclaiming) {
                assert!(!seen.claims.is_empty(), "nothing waits without a reason");
            }
            lanes.extend(&seen.lanes);
            running += usize::from(is_started);
        }
        let load = self.driver.kernel.load();
        assert_eq!((load.running, load.queued), (running, self.unfinished.len() - running));
    }

    /// Does what a diligent driver would do next. There is always something, or the kernel is deadlocked.
    fn wind_down(&mut self) {
        while !self.unfinished.is_empty() {
            let next = self.unfinished.iter().rev().find_map(|(&name, seen)| match seen.phase {
                Phase::Staging => Some(Event::Staged(name)),
                Phase::Running => Some(Event::Finish(name)),
                Phase::Yielded => Some(Event::Reclaim(name)),
                Phase::Queued | Phase::Reclaiming => None,
            });
            self.apply(next.expect("no deadlock"));
        }
    }
}

fn a_move() -> impl Strategy<Value = Move> {
    let words = subsequence(&["1", "2", "3", "J", "K", "L", "query", "staged", "wanted"], 0..6);
    let touches: &[fn(char) -> Event<'static>] =
        &[Event::Staged, Event::Yield, Event::Yield, Event::Reclaim, Event::Reclaim, Event::Finish, Event::Cancel];
    prop_oneof![
        15 => (any::<bool>(), words).prop_map(|(has_caller, words)| Move::Admit(has_caller, words.join(" "))),
        50 => (prop::sample::select(touches.to_vec()), any::<Index>()).prop_map(|(touch, at)| Move::Touch(touch, at)),
        4 => (0..8_u64).prop_map(Move::Wait),
        1 => Just(Move::Close),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_history_keeps_order_answers_once_and_drains(moves in prop::collection::vec(a_move(), 0..250)) {
        let mut observer = Observer { driver: Driver::new(), unfinished: BTreeMap::new(), owed: BTreeSet::new() };
        for (name, next) in ('a'..).zip(&moves) {
            let names: Vec<_> = observer.unfinished.keys().copied().collect();
            observer.apply(match next {
                Move::Admit(true, words) => Event::Call(name, words),
                Move::Admit(false, words) => Event::Submit(name, words),
                Move::Touch(_, _) if names.is_empty() => continue,
                Move::Touch(touch, at) => touch(*at.get(&names)),
                Move::Wait(seconds) => Event::Wait(*seconds),
                Move::Close => Event::Close,
            });
        }
        observer.wind_down();
        prop_assert!(observer.owed.is_empty());
        let kernel = &observer.driver.kernel;
        prop_assert_eq!((kernel.load(), kernel.next_deadline()), (Load::default(), None));
    }
}
