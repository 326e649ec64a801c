//! Virtual nodes, and the jobs that name them.

use serde_json::json;

use super::*;

pub(super) const FAR: &str = "{ name: far, guid: 5f0c1b52-7a43-4c0e-9d1a-3b6e8f2a7c11 }";
const OVEN: &str = "{ name: far, hostname: oven, guid: 5f0c1b52-7a43-4c0e-9d1a-3b6e8f2a7c11 }";
const RENAMED: &str = "{ name: near, guid: 5f0c1b52-7a43-4c0e-9d1a-3b6e8f2a7c11 }";

const DEFINE: Act = Tell("vnode", "add far { guid: 5f0c1b52-7a43-4c0e-9d1a-3b6e8f2a7c11 }");
const REVISE: Act = Tell("vnode:far", "update { hostname: oven, guid: 5f0c1b52-7a43-4c0e-9d1a-3b6e8f2a7c11 }");
const UNDEFINE: Act = Tell("vnode:far", "remove");
const LODGE: Act = Tell(KILN, "add east { vnode: far, autodetection_retry: 0 }");
const LODGE_WEST: Act = Tell(KILN, "add west { vnode: far, autodetection_retry: 0 }");

#[test]
#[rustfmt::skip]
fn each_command_gives_its_code_and_then_its_frame() {
    check(&[], &[
        ("add",               &[DEFINE],                                          "202, far create running"),
        ("absent",            &[Tell("vnode:far", "get"), REVISE, UNDEFINE],      "404, 404, 404"),
        ("the template",      &[Tell("vnode", "schema"), Tell("vnode", "get")],   "200, 400"),
        ("no GUID",           &[Tell("vnode", "add a {}"), Tell("vnode", "test a {}")], "400, 400"),
        ("a bad name",        &[Tell("vnode", "add a=b { guid: 5f0c1b527a434c0e9d1a3b6e8f2a7c11 }")], "400"),
    ]);
    check(&[DEFINE], &[
        ("add again",         &[DEFINE],                                          "202, far create running"),
        ("update",            &[REVISE, REVISE],                                  "202, far create running, 202"),
        ("a replayed one",    &[Patience(10), REVISE, REVISE],                    "202, far create running, 202, far running"),
        ("remove",            &[UNDEFINE],                                        "200, far delete"),
        ("no state",          &[Tell("vnode:far", "enable"), Tell("vnode:far", "disable"), Tell("vnode:far", "restart")], "501, 501, 501"),
        ("its GUID is taken", &[Tell("vnode", "add b { guid: 5F0C1B527A434C0E9D1A3B6E8F2A7C11 }")], "400"),
        ("its hostname too",  &[Tell("vnode", "test b { hostname: far, guid: 0b9c3d1e64f24a578b30c2d5e8f1a496 }")], "400"),
        ("for files as well", &[Hosts(&[RENAMED])],                               "warn"),
    ]);
}

#[test]
fn get_shows_it_and_test_names_its_jobs() {
    let mut stage = Stage::after(&[DEFINE, LODGE, LODGE_WEST, Tell("vnode:far", "get")]);
    let guid = "5f0c1b52-7a43-4c0e-9d1a-3b6e8f2a7c11";
    assert_eq!(stage.body(), json!({ "name": "far", "hostname": "far", "guid": guid, "labels": {} }));
    assert_eq!(stage.play(&[Tell("vnode:far", "test { guid: 5f0c1b527a434c0e9d1a3b6e8f2a7c11 }")]), "202");
    assert_eq!(stage.body()["message"], "this would affect kiln:east, kiln:west");
}

#[test]
#[rustfmt::skip]
fn a_caller_replaces_what_a_file_says_and_removal_does_not_bring_it_back() {
    check(&[Hosts(&[FAR])], &[
        ("the file is followed", &[Hosts(&[FAR]), Hosts(&[OVEN]), Hosts(&[])], "far create running, far delete"),
        ("it cannot be removed", &[UNDEFINE],                              "405"),
        ("until it is adopted",  &[REVISE, UNDEFINE, Hosts(&[FAR])],       "202, far create running, 200, far delete"),
        ("then the file is moot", &[REVISE, Hosts(&[OVEN]), Hosts(&[])],   "202, far create running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_revision_reaches_a_job_without_restarting_it() {
    check(&[Hosts(&[FAR]), LODGE, ENABLE], &[
        ("from a caller",       &[Pass, REVISE],         "install on far, 200, running, 202, far create running, move to oven"),
        ("from a file",         &[Pass, Hosts(&[OVEN])], "install on far, 200, running, far create running, move to oven"),
        ("during the probe",    &[REVISE, Pass],         "202, far create running, install on oven, 200, running"),
        ("only if it differs",  &[Pass, DEFINE],         "install on far, 200, running, 202, far create running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_virtual_node_stays_while_a_job_in_any_state_names_it() {
    for state in [&[][..], &[ENABLE, Pass], &[ENABLE, DOWN], &[DISABLE], &[ENABLE, Pass, ADD]] {
        check(&[&[DEFINE, LODGE], state].concat(), &[("removal", &[UNDEFINE], "409")]);
    }
    check(&[Hosts(&[FAR]), LODGE], &[
        ("and goes with the last", &[Hosts(&[]), REMOVE], "warn, 200, delete, far delete"),
        ("a file can rename it",   &[Hosts(&[RENAMED])],  "near create running, warn"),
        ("no caller gets its GUID", &[Hosts(&[]), Tell("vnode", "add b { guid: 5f0c1b527a434c0e9d1a3b6e8f2a7c11 }")], "warn, 400"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_removal_waits_for_the_probe_that_decides_it_and_holds_up_no_job() {
    check(&[DEFINE, LODGE, ENABLE, Pass, UPDATE, UNDEFINE], &[
        ("the job moves out",   &[Pass],   "retire, install, 200, running, 200, far delete"),
        ("or stays",            &[Fail(Invalid)], "400, running, 409"),
        ("a neighbour goes on", &[LODGE_WEST, Tell(WEST, "enable"), DOWN], "202, west create accepted, west probe, 200, west failed"),
    ]);
    let moving_in = [DEFINE, ADD, ENABLE, Pass, Ask("update { vnode: far }"), UNDEFINE];
    check(&moving_in, &[("the job moves in", &[Pass], "retire, install on far, 200, running, 409")]);
    assert_eq!(Stage::after(&moving_in).manager.census().load.claim_waiters, 1);
}

const WAITING: &[Act] = &[LODGE, ENABLE, LODGE_WEST, Tell(WEST, "enable")];

#[test]
#[rustfmt::skip]
fn the_jobs_that_wait_for_a_virtual_node_start_once_it_has_taken_effect() {
    check(WAITING, &[
        ("side by side",       &[DEFINE],                 "202, far create running, probe, west probe"),
        ("from a file too",    &[Hosts(&[FAR])],          "far create running, probe, west probe"),
        ("unless disabled",    &[DISABLE, DEFINE],        "200, disabled, 202, far create running, west probe"),
    ]);
    check(&[WAITING, &[DEFINE]].concat(), &[
        ("each frees its own lane", &[Pass, Tell(WEST, "disable")], "west install on far, west running, west retire, 200, west disabled"),
        ("one can be disabled alone", &[DISABLE, Pass],   "retire, 200, disabled, west install on far, west running"),
        ("a failure undoes nothing", &[DOWN, Pass],       "install on far, running"),
        ("a stop ends them all", &[Stop],                 "retire, west retire"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_composite_that_is_parked_behind_one_job_holds_up_no_other() {
    let parked = [WAITING, &[UPDATE, DEFINE]].concat();
    let load = Stage::after(&parked).manager.census().load;
    assert_eq!((load.parked, load.claims), (1, 1), "the one claim is the update's");
    check(&parked, &[
        ("it goes on after it",     &[Fail(Invalid)], "400, failed, west probe, probe"),
        ("less what has moved out", &[Pass],          "install, 200, running, west probe"),
        ("a command takes its job out", &[Tell(WEST, "remove")], "west probe, west retire, 200, west delete"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_replay_that_clashes_takes_effect_once_the_clash_has_ended() {
    const HEIR: Act = Tell("vnode", "add heir { hostname: far, guid: 0b9c3d1e64f24a578b30c2d5e8f1a496 }");
    check(&[Hosts(&[FAR]), Patience(10)], &[("it is kept", &[HEIR, Tell("vnode:heir", "get")], "202, warn, 404")]);
    check(&[Hosts(&[FAR]), Patience(10), HEIR], &[
        ("by a later replay",    &[REVISE],     "202, far create running, heir create running"),
        ("by the file",          &[Hosts(&[])], "far delete, heir create running"),
        ("not while it lasts",   &[DEFINE],     "202, far create running"),
        ("not once removed",     &[Tell("vnode:heir", "remove"), Hosts(&[])], "200, far delete"),
        ("not once overwritten", &[Tell("vnode:heir", "update { guid: 0b9c3d1e64f24a578b30c2d5e8f1a496 }"), Hosts(&[])],
            "202, heir create running, far delete"),
    ]);
    check(&[Hosts(&[FAR, "{ name: heir, hostname: oven, guid: 0b9c3d1e64f24a578b30c2d5e8f1a496 }"]), Patience(10)], &[
        ("two that have swapped", &[HEIR, REVISE], "202, warn, 202, warn, far create running, heir create running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_a_file_says_returns_when_its_rival_makes_room() {
    check(&[DEFINE, Hosts(&[RENAMED])], &[
        ("by its removal",     &[UNDEFINE], "200, far delete, near create running"),
        ("by a change",        &[Tell("vnode:far", "update { guid: 0b9c3d1e64f24a578b30c2d5e8f1a496 }")],
            "202, far create running, near create running"),
        ("not by any change",  &[REVISE],   "202, far create running"),
        ("not once it has left", &[Hosts(&[]), UNDEFINE], "200, far delete"),
    ]);
}

#[test]
fn userconfig_says_so_if_a_file_would_give_it_another_name() {
    let text = |command| Stage::after(&[Tell("vnode", command)]).reply.body().to_owned();
    assert!(text("userconfig far { hostname: oven }").starts_with("# In a file, `name` is ignored"));
    assert!(text("userconfig far { hostname: far }").starts_with("- name: far"));
}

#[test]
fn many_are_added_in_linear_time_and_still_told_apart() {
    let (mut stage, began) = (Stage::after(&[]), std::time::Instant::now());
    let mut add = |name: u32, guid: u32| {
        stage.call(&format!("config p:vnode add v{name} {{ guid: '{guid:032}' }}"), "application/yaml");
        stage.reply.code()
    };
    assert!((0..15_000).all(|n| add(n, n) == 202));
    assert_eq!([add(15_000, 7), add(7, 15_000), add(15_000, 7)], [400, 202, 202]);
    assert!(began.elapsed().as_secs() < 60);
}
