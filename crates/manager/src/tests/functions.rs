//! The catalog of Functions, and their calls.

use gleaner_wire::Features;

use super::*;
use crate::Parting::Clean;
use crate::{Settings, Trouble};

const SERVING: &[Act] = &[ADD, ENABLE, Offers(&["all", "own"]), Pass];
const WEST_TOO: &[Act] = &[Tell(KILN, "add west {}"), Tell(WEST, "enable"), Offers(&["all"]), Pass];

#[test]
#[rustfmt::skip]
fn a_function_is_listed_for_as_long_as_something_serves_it() {
    check(&[ADD, ENABLE, Offers(&["all", "config", "own"])], &[
        ("not by a candidate",    &[Use("own"), DOWN], "404, 200, failed"),
        ("before the result",     &[Pass],             "install, +all, +own, 200, running"),
    ]);
    check(SERVING, &[
        ("as its job offers it",  &[Offers(&["all", "own"]), Offers(&["all", "new"])], "-own, +new"),
        ("until its job stops",   &[DISABLE, Use("own"), Offers(&["own"])], "-all, -own, retire, 200, disabled, 404"),
        ("a shared one once",     WEST_TOO,            "202, west create accepted, west probe, west install, 200, west running"),
    ]);
    check(&[SERVING, WEST_TOO].concat(), &[
        ("until its last job stops", &[DISABLE, Tell(WEST, "disable")], "-own, retire, 200, disabled, -all, west retire, 200, west disabled"),
    ]);
    check(&[ModuleOffers(&["any"])], &[
        ("a module's is kept",    &[ModuleOffers(&["new"]), Use("any"), Return], "+new, module invoke, 200"),
        ("while the module is on", &[Switch("kiln", false), Switch("kiln", true)], "-any, kiln delete, +any, kiln create accepted"),
    ]);
}

#[test]
fn a_daemon_that_cannot_be_told_of_a_withdrawal_gets_503() {
    let mut stage = Stage::with(Settings { features: Features::of(Some("2.10.0")), ..settings() }, &[]);
    stage.play(SERVING);
    assert_eq!(stage.play(&[DISABLE, Use("own"), Use("other")]), "retire, 200, disabled, 503, 404");
}

#[test]
#[rustfmt::skip]
fn the_caller_of_a_shared_function_chooses_the_job() {
    const TO_WEST: &str = "west invoke east/west";
    check(&[WEST_TOO, SERVING].concat(), &[
        ("the first by name",       &[Use("all info")],                                  "invoke east/west"),
        ("by argument",             &[Use("all __job:west")],                            TO_WEST),
        ("the last argument",       &[Use("all __job:east __job=west")],                 TO_WEST),
        ("before the payload",      &[Use(r#"all __job:west {"__job": "east"}"#)],       TO_WEST),
        ("by payload",              &[Use(r#"all {"__job": "west"}"#)],                  TO_WEST),
        ("its selections first",    &[Use(r#"all {"__job": "east", "selections": {"__job": ["west"]}}"#)], TO_WEST),
        ("just one",                &[Use("all __job:east,west")],                       "400"),
        ("that exists",             &[Use("all __job:south")],                           "404"),
        ("in JSON",                 &[Use("all {")],                                     "400"),
        ("an owned one has no choice", &[Use("own __job:west")],                         "invoke"),
    ]);
    check(&[Files(&[(User, "module: solo, name: solo")]), Tell("collector:solo", "enable"), Offers(&["all"]), Pass], &[
        ("nor has a single instance", &[Use("all __job:west")], "solo invoke"),
    ]);
}

#[test]
#[rustfmt::skip]
fn calls_run_side_by_side_and_each_gets_one_answer() {
    check(&[SERVING, &[Use("own")]].concat(), &[
        ("two at once",          &[Use("own"), Return, Return], "invoke, 200, 200"),
        ("during a probe",       &[RESTART, Use("own")],        "probe1, invoke"),
        ("a cancel",             &[Cancel, Cancel, Use("own")], "499, abandon, invoke"),
        ("a deadline",           &[Wait(10)],                   "504, abandon"),
        ("a late answer",        &[Cling, Cancel, Return],      "499, abandon"),
        ("the job stops",        &[Cling, DISABLE, Return],     "-all, -own, abandon, 503, retire, 200, disabled"),
    ]);
    check(SERVING, &[("the fuse", &[Patience(200), Use("own"), Wait(200)], "invoke, abandon, warn, 504")]);
    assert_eq!(Stage::after(&[SERVING, &[Use("own"), Use("all")]].concat()).manager.census().invocations, 2);
}

#[test]
#[rustfmt::skip]
fn a_handler_that_outlives_its_cut_quarantines_only_its_bundle_until_it_returns() {
    check(&[WEST_TOO, SERVING, &[Cling, Use("own"), Cancel]].concat(), &[
        ("all of its bundle",    &[Use("own"), Use("all")],           "503, 503"),
        ("no other",             &[Use("all __job:west")],            "west invoke east/west"),
        ("until it returns",     &[Wait(2), LetGo(Clean), Use("own")], "warn, warn, invoke"),
    ]);
    check(SERVING, &[
        ("so does a hung poll",  &[Falter(Trouble::Hung), Use("own"), Offers(&["all", "own"]), Use("own")], "warn, 503, invoke"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_panic_closes_its_bundle_for_good() {
    check(SERVING, &[
        ("in a call",        &[Use("own"), Panic, Use("all")],                       "invoke, warn, 500, 503"),
        ("in a cut call",    &[Cling, Use("own"), Cancel, Panic, Use("all")],        "invoke, 499, abandon, warn, 503"),
        ("in a poll",        &[Falter(Trouble::Panicked), Falter(Trouble::Hung), Offers(&["own"]), Use("own")], "warn, 503"),
    ]);
    check(&[SERVING, &[Use("own"), Panic, RESTART, Offers(&["own"])]].concat(), &[
        ("a new generation has a new one", &[Pass, Use("own")], "-all, -own, retire, install, +own, 200, running, invoke"),
    ]);
}
