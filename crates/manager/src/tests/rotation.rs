//! The end of a run.

use super::*;
use crate::Parting::Clean;

/// What every run begins with.
const ANEW: &str = "rotated, vnode create accepted, kiln create accepted, a create accepted";

#[track_caller]
fn check(prologue: &[Act], cases: &[(&str, &[Act], &str)]) {
    for (name, acts, want) in cases {
        super::check(prologue, &[(name, acts, &want.replace("ANEW", ANEW))]);
    }
}

#[test]
#[rustfmt::skip]
fn a_rotation_ends_everything_and_announces_everything_again() {
    check(&[USER_FILE, ENABLE, Offers(&["own"]), Pass], &[
        ("a running job",  &[Rotate],                     "-own, retire, ANEW, create accepted"),
        ("in mid-probe",   &[UPDATE, DISABLE, Rotate, Pass], "probe2, 499, 499, retire, -own, retire, ANEW, create accepted"),
        ("an open call",   &[Use("own"), Rotate],         "invoke, 499, abandon, -own, retire, ANEW, create accepted"),
        ("a validation",   &[Ponder, ADD, Rotate, Answer], "499, abandon, -own, retire, ANEW, create accepted"),
    ]);
    check(&[], &[
        ("a retry, and a job that is the daemon's to replay", &[ADD, ENABLE, DOWN, Rotate, Wait(600), ENABLE],
            "202, create accepted, probe1, 200, failed, ANEW, delete, 404"),
    ]);
    check(&[ModuleOffers(&["any"]), Hosts(&[vnodes::FAR])], &[
        ("virtual nodes first", &[Rotate],
            "-any, rotated, vnode create accepted, far create running, +any, kiln create accepted, a create accepted"),
    ]);
}

#[test]
fn a_job_that_is_listed_anew_as_its_round_is_cut_does_not_stay_listed() {
    const OURS: Act = Files(&[(User, "name: a_b")]);
    const THEIRS: Act = Files(&[(User, "module: kiln_a, name: b")]);
    let mut stage = Stage::with(crate::Settings { terminal: true, ..settings() }, &[]);
    stage.play(&[OURS, Pass, Cling, THEIRS, Pass]);
    assert_eq!(stage.play(&[Rotate, Files(&[])]), "b retire, b delete, b create failed");
    stage.play(&[LetGo(Clean)]);
    assert_eq!(stage.objects.keys().filter(|id| id.ends_with('b')).count(), 0);
}

#[test]
#[rustfmt::skip]
fn the_next_run_waits_a_moment_for_the_last_frames_of_the_old() {
    check(&[USER_FILE, ENABLE, Pass, Cling, Rotate], &[
        ("until they have come",    &[Wait(1), LetGo(Clean)],                  "ANEW, create accepted"),
        ("calls are answered",      &[Ask("get"), Use("own"), ADD],            "503, 503, 503"),
        ("rotations collapse",      &[Rotate, Rotate, LetGo(Clean), Wait(60)], "ANEW, create accepted"),
        ("the latest files count",  &[Files(&[(User, "name: west")]), LetGo(Clean)], "ANEW, west create accepted, delete"),
        ("a stop does not wait",    &[Stop, LetGo(Clean), Wait(60)],           ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn stuck_work_belongs_to_the_process_and_keeps_only_its_own_job_pending() {
    const TWO: Act = Files(&[(User, "n: 1, autodetection_retry: 0"), (User, "name: west")]);
    check(&[TWO, ENABLE, Cling], &[
        ("the rotation goes on", &[Rotate, Wait(2)], "499, retire, warn, ANEW, create accepted, west create accepted"),
    ]);
    check(&[TWO, ENABLE, Cling, Rotate, Wait(2)], &[
        ("a probe",     &[ENABLE, Wait(600), LetGo(Clean), Pass], "503, accepted, warn, probe1, install, running"),
        ("a neighbour", &[Tell(WEST, "enable"), Pass],            "west probe, west install, 200, west running"),
    ]);
    check(&[TWO, ENABLE, Pass, Cling, Rotate, Wait(2), ENABLE, Pass, Wait(600)], &[
        ("a runtime",   &[LetGo(Clean), Pass],                    "warn, warn, probe1, install, running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_rotation_that_cannot_be_completed_asks_for_a_fresh_process() {
    check(&[ADD, ENABLE, Pass, Cling, Rotate], &[("after thirty seconds", &[Freeze(30), ENABLE], "warn, exit fresh, 503")]);
    check(&[ModuleOffers(&["any"]), Use("any")], &[
        ("a closed module bundle",  &[Panic, Rotate],          "warn, 500, -any, exit fresh"),
        ("a stuck one",             &[Cling, Cancel, Rotate],  "499, abandon, -any, exit fresh"),
    ]);
    check(&[ADD, ENABLE, Offers(&["own"]), Pass, Use("own"), Panic], &[("not a job's", &[Rotate], "-own, retire, ANEW, delete")]);
}

#[test]
#[rustfmt::skip]
fn a_stop_answers_everyone_and_leaves_the_charts() {
    check(RUNNING, &[
        ("open calls",   &[RESTART, DISABLE, Stop],            "probe1, 503, 503, retire"),
        ("later ones",   &[Stop, DISABLE],                     "503"),
        ("nothing starts", &[Stop, Rotate, Files(&[(User, "name: west")])], ""),
    ]);
    check(&[ADD, ENABLE, DOWN], &[("not even a retry", &[Stop, Freeze(600)], "")]);
}
