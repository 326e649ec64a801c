//! Who owns a name, and what a change of the files touches.

use gleaner_wire::Features;
use gleaner_wire::control::SourceType::{self, Discovered};

use super::*;
use crate::{Notice, Settings};

const BOTH: Act = Files(&[(Stock, "n: 0"), (User, "n: 1")]);

#[test]
#[rustfmt::skip]
fn the_best_source_wins_and_its_alternatives_are_tried_in_written_order() {
    check(&[Files(&[(Stock, "n: 0"), (User, "n: 1"), (Discovered, "n: 0"), (User, "vnode: far"), (User, "n: 3")])], &[
        ("until one passes",          &[ENABLE, Pass],       "probe1, install, 200, running"),
        ("past one that cannot run",  &[ENABLE, DOWN, Pass], "probe1, probe3, install, 200, running"),
        ("and again if any may pass", &[ENABLE, DOWN, Fail(Permanent), Wait(1)], "probe1, probe3, 200, failed, probe1"),
    ]);
    check(&[Files(&[(Stock, "n: 0"), (Discovered, "n: 1")])], &[("discovery beats stock", &[ENABLE], "probe1")]);
}

#[test]
#[rustfmt::skip]
fn a_change_touches_only_what_differs() {
    check(&[USER_FILE, ENABLE, Pass], &[
        ("the same again",        &[USER_FILE],                                     ""),
        ("a neighbour",           &[Files(&[(User, "name: west"), (User, "n: 1")])], "west create accepted"),
        ("a weaker source",       &[BOTH],                                          ""),
        ("a later alternative",   &[Files(&[(User, "n: 1"), (User, "n: 2")]), RESTART, DOWN], "probe1, probe2"),
        ("an earlier one",        &[Files(&[(User, "n: 2"), (User, "n: 1")])],      "create accepted"),
        ("an edit, once it passes", &[Files(&[(User, "n: 2")]), ENABLE, Pass],      "create accepted, probe2, retire, install, 200, running"),
        ("a withdrawal",          &[Files(&[])],                                    "retire, delete"),
    ]);
    check(&[USER_FILE, ENABLE], &[
        ("only the latest of several", &[Files(&[(User, "n: 2")]), Files(&[(User, "n: 3")]), DOWN, ENABLE],
            "200, failed, create accepted, probe3"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_name_goes_to_a_stronger_source_and_back_when_that_is_withdrawn() {
    check(&[Files(&[(Stock, "n: 0")]), ENABLE, Pass], &[
        ("up",   &[BOTH, ENABLE, Pass], "create accepted, probe1, retire, install, 200, running"),
    ]);
    check(&[BOTH, ENABLE, Pass], &[
        ("down", &[Files(&[(Stock, "n: 0")]), ENABLE], "retire, create accepted, probe0"),
    ]);
    check(&[USER_FILE, ENABLE, DOWN], &[("a failed owner keeps it", &[BOTH, ENABLE], "probe1")]);
    check(&[ADD, DISABLE], &[("so does a disabled one", &[Files(&[(User, "n: 2")]), ENABLE], "probe1")]);
}

#[test]
#[rustfmt::skip]
fn what_a_caller_has_hidden_stays_hidden_until_it_changes_or_the_plugin_reloads() {
    check(&[USER_FILE, ADD], &[
        ("its withdrawal is nothing to the caller's job", &[Files(&[])], ""),
        ("removal brings nothing back", &[REMOVE, USER_FILE, BOTH],      "200, delete"),
        ("an edit does",  &[REMOVE, Files(&[(User, "n: 2")])],           "200, delete, create accepted"),
    ]);
    assert!(Stage::after(&[USER_FILE, ADD, REMOVE]).play(&[Rotate]).ends_with(", create accepted"));
}

#[test]
fn one_full_name_has_one_owner_and_the_loser_is_told_once() {
    const OURS: (SourceType, &str) = (User, "name: a_b, n: 1");
    const THEIRS: (SourceType, &str) = (User, "module: kiln_a, name: b, n: 2");
    let mut stage = Stage::after(&[Files(&[OURS, THEIRS]), Files(&[THEIRS, OURS])]);
    assert!(matches!(&stage.notices[..], [Notice::Displaced(owner)] if owner.module == "kiln"));
    let both = [Tell("collector:kiln_a:b", "enable"), Tell("collector:kiln:a_b", "enable"), DOWN];
    assert_eq!(stage.play(&both), "404, b probe1, 200, b failed");
    assert_eq!(stage.play(&[Tell("collector:kiln_a", "add b {}")]), "202, b delete, b create accepted");
}

#[test]
#[rustfmt::skip]
fn a_module_takes_its_jobs_with_it_when_it_is_switched() {
    const OFF: Act = Switch("kiln", false);
    check(&[Files(&[(User, "name: west")]), ADD, ENABLE, Pass], &[
        ("off",            &[OFF, ADD],                  "kiln delete, retire, delete, west delete, 404"),
        ("and on",         &[OFF, Switch("kiln", true)], "kiln delete, retire, delete, west delete, kiln create accepted, west create accepted"),
        ("another",        &[Switch("oven", true)],      "oven create accepted"),
        ("during an add",  &[Ponder, Tell(KILN, "add south {}"), OFF, Answer], "kiln delete, retire, delete, west delete, 404"),
    ]);
    check(&[USER_FILE, ENABLE, Pass], &[
        ("no job is created without its template", &[UPDATE, OFF, DOWN], "probe2, kiln delete, retire, 200, failed, delete"),
    ]);
}

#[test]
#[rustfmt::skip]
fn with_no_daemon_to_enable_them_jobs_start_by_themselves() {
    let terminal = Settings { terminal: true, ..settings() };
    let old = Settings { features: Features::of(Some("1.37.1")), ..settings() };
    const EDIT: Act = Files(&[(User, "n: 2")]);
    let cases: &[(&Settings, &[Act], &str)] = &[
        (&terminal, &[USER_FILE, DOWN, Wait(1), Pass],       "probe1, create failed, probe1, install, running"),
        (&terminal, &[STOCK_FILE, DOWN],                     "probe1"),
        (&terminal, &[ADD, Pass],                            "202, create accepted, probe1, install, running"),
        (&terminal, &[USER_FILE, DISABLE, DOWN, EDIT],       "probe1, create failed, 200, disabled, disabled"),
        (&old,      &[USER_FILE, Pass, EDIT, Pass],          "probe1, install, probe2, retire, install"),
        (&old,      &[USER_FILE, Pass, EDIT, Fail(Invalid)], "probe1, install, probe2"),
        (&old,      &[Files(&[(User, "vnode: far")]), Hosts(&[vnodes::FAR]), Wait(600)], ""),
    ];
    for &(settings, acts, want) in cases {
        assert_eq!(Stage::with(settings.clone(), &[]).play(acts), want);
    }
}
