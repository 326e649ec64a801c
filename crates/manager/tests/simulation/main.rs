//! A seeded simulation of the manager that ships, with a virtual clock.
//!
//! A seed makes one history. The [daemon], a [user], [files], [collectors], [builds] and [searches] act and misbehave
//! at random, and the [invariants] are checked after each step, which is one event handed to the manager. Then the
//! faults stop, and what the world comes [to rest](rest) at is compared with the [intent] of those who configured it,
//! the [succession] of each store's changes, the [course] of each pipeline, and the [ranking] of all that is proposed.
//!
//! | Variable | Effect |
//! | --- | --- |
//! | `GLEANER_SIM_SEED=7` | Plays only that history, and prints all of it |
//! | `GLEANER_SIM_STEPS=10000000` | Plays one history after another until it has made so many steps |
//!
//! ```text
//! GLEANER_SIM_STEPS=10000000 cargo test --release -p gleaner-manager --test simulation -- --nocapture
//! ```

mod builds;
mod cast;
mod collectors;
mod course;
mod coverage;
mod daemon;
mod fate;
mod files;
mod intent;
mod invariants;
mod ranking;
mod rest;
mod searches;
mod stores;
mod succession;
mod trace;
mod user;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::coverage::Coverage;
use crate::trace::Trace;
use crate::world::World;

const QUICK_STEPS: u64 = 100_000;
/// How many lines of its trace a failure shows.
const TAIL: usize = 60;

#[test]
fn every_history_keeps_the_invariants() {
    if let Some(seed) = setting("GLEANER_SIM_SEED") {
        let (trace, has_passed) = replay(seed);
        eprintln!("{}", trace.join("\n"));
        assert!(has_passed, "seed {seed} breaks an invariant");
        return;
    }
    let steps = setting("GLEANER_SIM_STEPS").unwrap_or(QUICK_STEPS);
    let (mut coverage, mut seed) = (Coverage::default(), 0);
    while coverage.steps < steps {
        // Writing a trace costs more than the history, so only a failure is played again to get one.
        if !play(seed, &mut coverage, &mut Trace::off()) {
            let (trace, _) = replay(seed);
            let tail = trace[trace.len().saturating_sub(TAIL)..].join("\n");
            panic!("seed {seed} breaks an invariant; replay it with GLEANER_SIM_SEED={seed}\n{tail}");
        }
        seed += 1;
    }
    eprintln!("{seed} histories, {coverage}");
    assert_eq!(coverage.missed(), [], "the sweep has not reached all that it must");
}

#[test]
fn a_seed_replays_exactly() {
    assert_eq!(replay(1), replay(1));
    assert_ne!(replay(1), replay(2));
}

/// Returns whether the history passed. A panic in the manager fails it like a broken invariant.
fn play(seed: u64, coverage: &mut Coverage, trace: &mut Trace) -> bool {
    let outcome = catch_unwind(AssertUnwindSafe(|| World::new(seed, coverage, trace).play()));
    let Err(panic) = outcome else { return true };
    let complaint = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    trace.note(|| complaint.unwrap_or_default().to_owned());
    false
}

fn replay(seed: u64) -> (Vec<String>, bool) {
    let mut trace = Trace::on();
    let has_passed = play(seed, &mut Coverage::default(), &mut trace);
    (trace.into_lines(), has_passed)
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}
