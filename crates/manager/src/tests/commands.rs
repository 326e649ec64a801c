//! Each command that changes a job, in each state and with each outcome.

use gleaner_wire::control::{Command, ObjectKind, SourceType};

use super::*;

#[test]
#[rustfmt::skip]
fn an_absent_job_can_only_be_added() {
    check(&[], &[
        ("add",     &[ADD],     "202, create accepted"),
        ("update",  &[UPDATE],  "404"),
        ("enable",  &[ENABLE],  "404"),
        ("restart", &[RESTART], "404"),
        ("disable", &[DISABLE], "404"),
        ("remove",  &[REMOVE],  "404"),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_accepted_job_waits_for_the_daemon() {
    check(&[ADD], &[
        ("nothing", &[Wait(600)],    ""),
        ("add",     &[ADD],          "202, create accepted"),
        ("update",  &[UPDATE],       "403, accepted"),
        ("enable",  &[ENABLE, Pass], "probe1, install, 200, running"),
        ("restart", &[RESTART],      "405, accepted"),
        ("disable", &[DISABLE],      "200, disabled"),
        ("remove",  &[REMOVE],       "200, delete"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_running_job_is_replaced_only_by_what_has_passed() {
    check(RUNNING, &[
        ("add",             &[ADD],                    "202, create accepted"),
        ("update",          &[UPDATE, Pass],           "probe2, retire, install, 200, running"),
        ("the same update", &[Ask("update { n: 1 }")], "200, running"),
        ("enable",          &[ENABLE],                 "200, running"),
        ("restart",         &[RESTART, Pass],          "probe1, retire, install, 200, running"),
        ("disable",         &[DISABLE],                "retire, 200, disabled"),
        ("remove",          &[REMOVE, ENABLE],         "retire, 200, delete, 404"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_failed_job_is_probed_again() {
    check(&[ADD, ENABLE, DOWN], &[
        ("add",     &[ADD],           "202, create accepted"),
        ("update",  &[UPDATE, Pass],  "probe2, install, 200, running"),
        ("enable",  &[ENABLE, Pass],  "probe1, install, 200, running"),
        ("restart", &[RESTART, Pass], "probe1, install, 200, running"),
        ("disable", &[DISABLE],       "200, disabled"),
        ("remove",  &[REMOVE],        "200, delete"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_disabled_job_is_probed_only_when_enabled() {
    check(&[ADD, DISABLE], &[
        ("add",                &[ADD],                              "202, create accepted"),
        ("update",             &[UPDATE, ENABLE],                   "200, disabled, probe2"),
        ("an invalid update",  &[Object(Invalid), UPDATE, ENABLE],  "400, disabled, probe1"),
        ("a secret is away",   &[Object(Dependency), UPDATE],       "503, disabled"),
        ("its vnode is away",  &[Ask("update { vnode: far }")],     "503, disabled"),
        ("enable",             &[ENABLE, Pass],                     "probe1, install, 200, running"),
        ("restart",            &[RESTART],                          "405, disabled"),
        ("disable",            &[DISABLE],                          "200, disabled"),
        ("remove",             &[REMOVE],                           "200, delete"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_job_from_a_file_cannot_be_removed_until_an_update_adopts_it() {
    check(&[USER_FILE], &[
        ("accepted",          &[REMOVE],                         "405"),
        ("running",           &[ENABLE, Pass, REMOVE],           "probe1, install, 200, running, 405"),
        ("failed",            &[ENABLE, DOWN, REMOVE],           "probe1, 200, failed, 405"),
        ("disabled",          &[DISABLE, REMOVE],                "200, disabled, 405"),
        ("adopted, disabled", &[DISABLE, UPDATE, REMOVE],        "200, disabled, 200, create disabled, 200, delete"),
    ]);
    check(&[USER_FILE, ENABLE, Pass], &[
        ("adopted unchanged", &[Ask("update { n: 1 }"), Pass],   "probe1, retire, install, 200, create running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_failed_probe_stops_the_incumbent_unless_the_configuration_is_invalid() {
    check(RUNNING, &[
        ("update, target down",   &[UPDATE, DOWN, RESTART],               "probe2, retire, 200, failed, probe2"),
        ("restart, target down",  &[RESTART, DOWN],                       "probe1, retire, 422, failed"),
        ("update, secret away",   &[Object(Dependency), UPDATE, Fail(Dependency)], "probe2, retire, 200, failed"),
        ("update, vnode away",    &[Ask("update { vnode: far }")],        "retire, 200, failed"),
        ("restart, secret away",  &[RESTART, Fail(Dependency)],           "probe1, retire, 422, failed"),
        ("update, cut off",       &[UPDATE, Fail(Overdue)],               "probe2, retire, 503, failed"),
        ("add, invalid",          &[Object(Invalid), ADD, ENABLE],        "400, 200, running"),
        ("update, invalid",       &[Object(Invalid), UPDATE, RESTART],    "400, running, probe1"),
        ("update, invalid later", &[UPDATE, Fail(Invalid), RESTART],      "probe2, 400, running, probe1"),
        ("update, never to work", &[UPDATE, Fail(Permanent), RESTART],    "probe2, 400, running, probe1"),
        ("restart, invalid",      &[RESTART, Fail(Invalid)],              "probe1, 422, running"),
    ]);
    check(&[USER_FILE, ENABLE], &[
        ("enable, target down",   &[DOWN],                                "200, failed"),
        ("enable, invalid",       &[Fail(Invalid), Wait(600)],            "200, failed"),
        ("enable, cut off",       &[Fail(Overdue)],                       "503, failed"),
        ("enable, no result",     &[Crash],                               "200, failed"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_stock_job_leaves_the_list_when_its_target_is_absent() {
    check(&[STOCK_FILE, ENABLE], &[
        ("enable",              &[DOWN, Ask("get")],    "200, delete, 404"),
        ("restart",             &[Pass, RESTART, DOWN], "install, 200, running, probe1, retire, 422, delete"),
        ("not once adopted",    &[Pass, UPDATE, DOWN],  "install, 200, running, probe2, retire, 200, create failed"),
        ("not for its file",    &[Fail(Invalid)],       "200, failed"),
        ("not for what it needs", &[Fail(Dependency)],  "200, failed"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_job_that_is_added_again_collects_until_the_next_command_settles_it() {
    check(&[ADD, ENABLE, Pass, Tell(KILN, "add east { n: 2 }")], &[
        ("a pass",    &[ENABLE, Pass], "probe2, retire, install, 200, running"),
        ("a failure", &[ENABLE, DOWN], "probe2, retire, 200, failed"),
        ("disable",   &[DISABLE],      "retire, 200, disabled"),
        ("remove",    &[REMOVE],       "retire, 200, delete"),
        ("its own end", &[Vanish, Wait(600)], ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_caller_who_has_gone_changes_nothing() {
    check(RUNNING, &[
        ("a cancelled update",  &[UPDATE, Cancel, Pass, RESTART],   "probe2, 499, retire, probe1"),
        ("a late update",       &[UPDATE, Wait(10), Pass, RESTART], "probe2, 504, retire, probe1"),
        ("a late restart",      &[RESTART, Wait(10), Pass],         "probe1, 504, retire"),
        ("a late validation",   &[Ponder, UPDATE, Wait(10), Answer], "504, abandon"),
        ("even once room has been made", &[Cling, UPDATE, Pass, Cancel, LetGo(crate::Parting::Clean), Pass],
            "probe2, retire, 499, retire, failed, probe1, install, running"),
    ]);
    check(&[ADD, ENABLE], &[
        ("a cancelled enable",  &[Cancel, Pass],           "499, retire"),
        ("but enable outlives its deadline", &[Wait(10), Cancel, Pass], "504, install, running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_replayed_job_is_taken_while_what_it_needs_is_away() {
    check(&[], &[
        ("a secret", &[Object(Dependency), ADD, ENABLE, Fail(Dependency), Wait(1)], "202, create accepted, probe1, 200, failed, probe1"),
        ("a vnode",  &[Tell(KILN, "add east { vnode: far }"), ENABLE],              "202, create accepted, 200, failed"),
    ]);
    check(&[Files(&[(User, "n: 0")])], &[
        ("and beats its file with one probe", &[ADD, ENABLE, Ask("update { n: 1 }"), ENABLE, Pass],
            "202, create accepted, probe1, install, 200, running, 200, running, 200, running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_the_daemon_sends_only_once_is_not_lost_to_a_delay() {
    check(&[Patience(10)], &[
        ("a slow add",        &[Ponder, ADD, Wait(10), Answer],        "504, create accepted"),
        ("a busy one",        &[Object(Overdue), ADD],                 "202, create accepted"),
        ("a queued disable",  &[ADD, ENABLE, DISABLE, Wait(10), DOWN], "202, create accepted, probe1, 504, 504, failed, disabled"),
        ("an update that lacks something", &[ADD, DISABLE, Ask("update { vnode: far }")],
            "202, create accepted, 200, disabled, 200, disabled"),
    ]);
    check(&[], &[
        ("a user's slow add is dropped", &[Ponder, ADD, Wait(10), Answer], "504, abandon"),
        ("and a busy one refused",       &[Object(Overdue), ADD],          "503"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_single_instance_module_is_its_own_job() {
    const SOLO: &str = "collector:solo";
    const ON: Act = Tell(SOLO, "enable");
    check(&[Files(&[(Stock, "module: solo, name: solo")])], &[
        ("it runs",              &[ON, Pass],                             "solo probe, solo install, 200, solo running"),
        ("it stays when failed", &[ON, DOWN],                             "solo probe, 200, solo failed"),
        ("it has no sibling",    &[Tell(SOLO, "add b {}"), Tell("collector:solo:b", "get")], "400, 404"),
        ("not even in a file",   &[Files(&[(User, "module: solo")])],     "warn, solo delete"),
        ("it is never removed",  &[Tell(SOLO, "disable"), Tell(SOLO, "update {}"), Tell(SOLO, "remove")],
            "200, solo disabled, 200, solo create disabled, 405"),
    ]);
}

#[test]
#[rustfmt::skip]
fn only_a_module_with_functions_can_have_a_job_that_does_nothing_else() {
    check(&[], &[
        ("with",    &[Tell(KILN, "add east { function_only: yes }")],               "202, create accepted"),
        ("without", &[Tell("collector:kiln_a", "add east { function_only: yes }")], "400"),
        ("in a file", &[Files(&[(User, "module: kiln_a, function_only: yes")]), Tell("collector:kiln_a:east", "enable")],
            "create accepted, 200, failed"),
    ]);
}

#[test]
fn an_object_advertises_what_its_kind_its_source_and_the_daemon_allow() {
    let files = Files(&[(User, "name: west"), (User, "module: solo, name: solo")]);
    let prologue = [files, ADD, Tell("vnode", "add far { guid: 5f0c1b527a434c0e9d1a3b6e8f2a7c11 }")];
    let stage = Stage::after(&prologue);
    let job = "schema get enable disable update restart test userconfig";
    #[rustfmt::skip]
    let cases = [
        ("p:collector:kiln",      ObjectKind::Template, "Jobs",   "add schema enable disable test userconfig"),
        ("p:collector:kiln:west", ObjectKind::Job,      "Jobs",   job),
        ("p:collector:kiln:east", ObjectKind::Job,      "Jobs",   &format!("{job} remove")),
        ("p:collector:solo",      ObjectKind::Single,   "Jobs",   job),
        ("p:vnode",               ObjectKind::Template, "Vnodes", "add schema userconfig test"),
        ("p:vnode:far",           ObjectKind::Job,      "Vnodes", "userconfig schema get update test remove"),
    ];
    for (id, kind, folder, commands) in cases {
        let object = &stage.objects[id];
        let words: Vec<_> = object.commands.iter().map(|command| command.word()).collect();
        assert_eq!(
            (object.kind, &object.path, &*words.join(" ")),
            (kind, &format!("/collectors/p/{folder}"), commands)
        );
    }
    let added = &stage.objects["p:collector:kiln:east"];
    assert_eq!((added.source_type, &*added.source), (SourceType::Dyncfg, "user=oneil"));

    let features = gleaner_wire::Features::of(Some("1.45.0"));
    let mut old = Stage::with(crate::Settings { features, ..settings() }, &[]);
    old.play(&prologue);
    assert!(old.objects.values().all(|object| !object.commands.contains(&Command::Userconfig)));
}

#[test]
fn a_refused_replay_is_logged_with_its_object_and_its_reason() {
    let mut stage = Stage::after(&[USER_FILE, ENABLE, Pass, Patience(10)]);
    assert_eq!(stage.play(&[UPDATE, Fail(Permanent)]), "probe2, 400, warn, running");
    assert_eq!(stage.play(&[Object(Invalid), ADD]), "400, warn");
    assert_eq!(stage.warnings, ["the saved configuration of `p:collector:kiln:east` is refused: why"; 2]);

    assert_eq!(stage.play(&[Tell("vnode", "add far { guid: hunter2 }")]), "400, warn");
    let warning = &stage.warnings[2];
    assert!(warning.contains("`p:vnode:far`") && warning.contains("guid") && !warning.contains("hunter2"), "{warning}");
    assert_eq!(stage.play(&[Patience(9), ADD]), "400", "a user reads the answer");
}
