//! Collector code that does not return.

use super::*;
use crate::Parting::{Clean, Unsafe};

#[test]
#[rustfmt::skip]
fn the_fuse_bounds_giving_a_result_and_not_holding_one() {
    check(&[ADD, ENABLE, Wait(10)], &[
        ("it burns for two minutes",     &[Wait(109)],                     ""),
        ("and then fails the job",       &[Wait(110)],                     "retire, warn, failed"),
        ("a pass after the cut is void", &[Cling, Wait(110), Pass],        "retire, warn, failed"),
        ("a running job has no fuse",    &[Pass, Wait(9999)],              "install, running"),
    ]);
    check(&[ADD, ENABLE, Pass, Patience(200)], &[
        ("it stops the incumbent",       &[UPDATE, Wait(120)],             "probe2, retire, warn, retire, 503, failed"),
        ("a test has one",               &[Ponder, Ask("test {}"), Wait(120)], "abandon, warn, 503"),
        ("so has a validation",          &[Ponder, UPDATE, Wait(120)],     "abandon, warn, 503, running"),
        ("a caller's deadline beats it", &[Patience(120), UPDATE, Wait(120)], "probe2, retire, warn, 504"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_stuck_probe_keeps_its_job_from_being_probed_again() {
    check(&[ADD, ENABLE, Pass, Cling, RESTART, Cancel], &[
        ("a successor waits for it",    &[UPDATE, Wait(1), LetGo(Clean)],  "probe2"),
        ("for two seconds",             &[UPDATE, Wait(2)],                "warn, 503, running"),
        ("and is not applied later",    &[UPDATE, Wait(2), LetGo(Clean), RESTART], "warn, 503, running, warn, probe1"),
    ]);
    check(&[ADD, Cling, ENABLE, Cancel], &[
        ("the daemon's enable is kept", &[ENABLE, Wait(600), LetGo(Clean)], "warn, 503, accepted, warn, probe1"),
        ("until it is taken back",      &[ENABLE, Wait(2), DISABLE, LetGo(Clean)], "warn, 503, accepted, 200, disabled, warn"),
    ]);
    check(&[ADD, Cling, ENABLE, Wait(120)], &[
        ("retries become one",          &[Wait(600), LetGo(Clean), Pass, Wait(600)], "warn, warn, probe1, install, running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_successor_is_installed_only_once_the_incumbent_has_cleaned_up() {
    check(&[ADD, ENABLE, Pass, Cling], &[
        ("not before",              &[UPDATE, Pass, Wait(1)],                 "probe2, retire"),
        ("but then, in silence",    &[UPDATE, Pass, Wait(1), LetGo(Clean)],   "probe2, retire, install, 200, running"),
        ("even after a disable",    &[DISABLE, ENABLE, Pass],                 "retire, 200, disabled, probe1"),
        ("or a removal",            &[REMOVE, ADD, ENABLE, Pass],             "retire, 200, delete, 202, create accepted, probe1"),
        ("after two seconds it fails", &[UPDATE, Pass, Wait(2)],              "probe2, retire, warn, retire, 503, failed"),
        ("and so if it ends meanwhile", &[UPDATE, Pass, Crash],               "probe2, retire, 200, failed"),
    ]);
    check(&[ADD, ENABLE, Pass, Cling, UPDATE, Pass, Wait(600)], &[
        ("it starts on the release", &[LetGo(Clean), Pass], "warn, warn, probe2, install, running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_collector_that_blocks_its_thread_is_contained_and_its_job_starts_again() {
    check(&[ADD, ENABLE, Pass, Cling], &[
        ("it is fenced off at once", &[Block], "retire, failed"),
        ("and replaced once it ends", &[Block, Wait(1), Pass, LetGo(Clean)], "retire, failed, probe1, install, running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_failed_clean_up_quarantines_the_job_for_the_life_of_the_process() {
    check(&[ADD, ENABLE, Pass, Cling], &[
        ("a runtime's",      &[RESTART, Pass, LetGo(Unsafe), Wait(600)],  "probe1, retire, warn, retire, 503, failed"),
        ("with no new probe", &[DISABLE, LetGo(Unsafe), ENABLE],          "retire, 200, disabled, warn, 503, failed"),
        ("a probe's",        &[RESTART, Cancel, LetGo(Unsafe), RESTART],  "probe1, 499, retire, warn, retire, 503, failed"),
    ]);
    check(&[ADD, ENABLE, Pass, Cling, DISABLE, LetGo(Unsafe), Rotate], &[
        ("past a rotation",  &[ADD, ENABLE],                              "202, create accepted, 503, failed"),
        ("and no other job", &[Tell(KILN, "add west {}"), Tell(WEST, "enable")], "202, west create accepted, west probe"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_stuck_inspection_is_not_joined_by_its_like() {
    check(&[ADD, Cling, Ponder, Ask("get"), Cancel], &[
        ("one that is only ending is no obstacle", &[Ask("get"), Answer],          "200"),
        ("one that is stuck is",    &[Wait(2), Ask("get")],                        "warn, 503"),
        ("but not for others",      &[Wait(2), Ask("schema"), ADD, Answer],        "warn, warn, 200, 202, create accepted"),
        ("and only until it ends",  &[Wait(2), Answer, Ask("get")],                "warn, warn, 200"),
    ]);
}

#[test]
fn the_census_of_attempts_is_exact_and_what_is_held_has_a_name() {
    let west = [Tell(KILN, "add west {}"), Tell(WEST, "enable"), Cling, Cancel, LetGo(Unsafe)];
    let mut stage = Stage::after(&west);
    stage.play(&[ADD, ENABLE, Pass, Cling, RESTART, Cancel, Pass, Ponder, Ask("get")]);
    let census = stage.manager.census();
    assert_eq!(census.attempts, crate::AttemptCensus { probing: 1, admitted: 1, contained: 1, quarantined: 1 });
    assert_eq!((census.totals.disposed, census.totals.panics), (1, 1));
    let held: Vec<_> = stage.manager.held().collect();
    assert_eq!(held, ["the probe of kiln_west is quarantined", "the probe of kiln_east is contained"]);
}
