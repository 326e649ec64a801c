//! When a failed job is probed again.

use std::time::Duration;

use super::*;
use crate::{Next, Notice};

#[test]
#[rustfmt::skip]
fn a_job_has_one_retry_and_whatever_settles_it_voids_that() {
    check(&[ADD, ENABLE, DOWN], &[
        ("it comes back by itself",          &[Wait(1), Pass, Wait(600)],      "probe1, install, running"),
        ("it fails again with no frame",     &[Wait(1), DOWN, Wait(1)],        "probe1"),
        ("not if no retry can help",         &[Wait(1), Fail(Permanent), Wait(600)], "probe1"),
        ("not once disabled",                &[DISABLE, Wait(600)],            "200, disabled"),
        ("not once removed",                 &[REMOVE, Wait(600)],             "200, delete"),
        ("not once added again",             &[ADD, Wait(600)],                "202, create accepted"),
        ("not if overtaken in the lane",     &[ENABLE, Wait(1), Pass],         "probe1, install, 200, running"),
        ("but if that is cancelled",         &[ENABLE, Wait(1), Cancel],       "probe1, 499, retire, probe1"),
    ]);
    check(RUNNING, &[("a job does not vanish in silence", &[Vanish, Wait(1)], "failed, probe1")]);
}

#[test]
#[rustfmt::skip]
fn the_configuration_has_the_last_word_on_retries() {
    check(&[Files(&[(User, "autodetection_retry: 0")]), ENABLE, DOWN], &[("zero is never", &[Wait(600)], "")]);
    check(&[Files(&[(Stock, "autodetection_retry: 7")]), ENABLE, DOWN], &[
        ("a number is the interval", &[Wait(6)],                      ""),
        ("for an unlisted job too",  &[Wait(7), DOWN, Wait(7), Pass], "probe, probe, install, create running"),
    ]);
}

#[test]
fn a_stock_guess_is_retried_only_if_it_has_ever_worked_here() {
    let story = |worked| Stage::with(settings(), worked).play(&[STOCK_FILE, ENABLE, DOWN, Wait(60)]);
    assert_eq!(story(&[]), "create accepted, probe1, 200, delete");
    assert_eq!(story(&["kiln_east"]), "create accepted, probe1, 200, delete, probe1");

    let mut stage = Stage::after(&[STOCK_FILE, ENABLE, Pass, RESTART, Pass, Rotate]);
    assert_eq!(stage.play(&[ENABLE, DOWN, Wait(1)]), "probe1, 200, delete, probe1");
    assert_eq!(stage.remembered, ["kiln_east".into()]);
}

#[test]
#[rustfmt::skip]
fn a_discovered_guess_gets_a_few_minutes_to_start() {
    let found = [Seeks(Some((User, ""))), Tell("sd:http:web", "enable"), Finds("a", &["n: 1"]), ENABLE];
    check(&found, &[("a wrong login is not repeated", &[Fail(Credentials), Wait(3600)], "200, failed")]);
    check(&[&found[..], &[DOWN]].concat(), &[
        ("it is left alone at first", &[Wait(9)],        ""),
        ("it was only slow",          &[Wait(10), Pass], "probe1, install, running"),
        ("it is not there",           &[Wait(10), DOWN, Wait(30), DOWN, Wait(90), DOWN, Wait(270), DOWN, Wait(3600)], "probe1, probe1, probe1, probe1"),
    ]);
}

#[test]
fn pauses_double_up_to_a_ceiling_and_a_repeat_is_no_news() {
    for (kind, first, ceiling) in [(Transient, 1, 60), (Credentials, 5, 600)] {
        let mut stage = Stage::after(&[USER_FILE, ENABLE]);
        for round in 0..12 {
            stage.play(&[Fail(kind), Freeze(600)]);
            let Some(Notice::Failed { next: Next::Retry(pause), expected, .. }) = stage.notices.pop() else { panic!() };
            let most = Duration::from_secs(ceiling.min(first << round));
            assert!((most * 4 / 5..=most).contains(&pause), "{pause:?} in round {round}");
            assert_eq!(expected, round > 0);
        }
    }
}

#[test]
#[rustfmt::skip]
fn a_retry_gives_way_to_a_command_that_stops_its_job() {
    check(&[ADD, ENABLE, DOWN, Wait(1)], &[
        ("disable",               &[DISABLE, Wait(600)],   "retire, 200, disabled"),
        ("remove",                &[REMOVE, Wait(600)],    "retire, 200, delete"),
        ("even if it clings",     &[Cling, DISABLE],       "retire, 200, disabled"),
        ("not to another",        &[RESTART],              ""),
        ("nor to a duplicate",    &[RESTART, SameUid, DISABLE], "400"),
        ("nor behind another",    &[RESTART, DISABLE],     ""),
        ("until that has gone",   &[Patience(1), RESTART, Patience(9), DISABLE, Wait(1)], "504, retire, 200, disabled"),
    ]);
    check(&[USER_FILE, ENABLE, DOWN, Wait(1)], &[
        ("nor to one that will be refused", &[REMOVE, Pass], "install, running, 405"),
    ]);
}
