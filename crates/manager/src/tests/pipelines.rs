//! Pipelines of service discovery, and the jobs that they propose.

use gleaner_wire::Features;
use gleaner_wire::control::SourceType;
use serde_json::json;

use super::stage::group;
use super::*;
use crate::{Finding, Notice, Parting, Settings};

const HTTP: &str = "sd:http";
const WEB: &str = "sd:http:web";

const FILED: Act = Seeks(Some((User, "v: 1")));
const EDITED: Act = Seeks(Some((User, "v: 2")));
const CREATE: Act = Tell(HTTP, "add web { discoverer: { http: { v: 1 } }, services: [{ id: kiln, match: a }] }");
const CHANGE: Act = Tell(WEB, "update { discoverer: { http: { v: 2 } }, services: [{ id: kiln, match: a }] }");
const TRY: Act = Tell(HTTP, "test { discoverer: { http: {} }, services: [{ id: kiln, match: a }] }");
const START: Act = Tell(WEB, "enable");
const EAST: Act = Finds("a", &["n: 1, url: 'http://localhost/m'"]);
const SEARCHING: &[Act] = &[FILED, START, EAST, Completes, ENABLE, Pass];

#[test]
#[rustfmt::skip]
fn each_command_gives_its_code_and_then_its_frame() {
    check(&[], &[
        ("add",             &[CREATE, CHANGE, START, START],                    "202, web create accepted, 403, search, 200, web running, 200, web running"),
        ("absent",          &[Tell(WEB, "get"), START, CHANGE, Tell(WEB, "remove")], "404, 404, 404, 404"),
        ("an unknown kind", &[Tell("sd:abacus", "schema"), Tell("sd:abacus", "add a {}")], "404, 400"),
        ("another kind",    &[Tell("sd:k8s", "add a { discoverer: { http: {} }, services: [{ id: a, match: a }] }")], "400"),
        ("invalid",         &[Object(Invalid), CREATE],                         "400"),
        ("a test",          &[TRY, Object(Transient), TRY, Object(Invalid), TRY], "200, 422, 400"),
        ("its twin",        &[Ponder, TRY, TRY, Answer],                        "503, 200"),
    ]);
    check(SEARCHING, &[
        ("disable",         &[Tell(WEB, "disable"), CHANGE],                    "abandon, 200, web disabled, retire, delete, 200, web create disabled"),
        ("remove",          &[Tell(WEB, "remove"), CHANGE, Tell(WEB, "remove")], "405, 200, abandon, search, web create running, 200, abandon, web delete, retire, delete"),
        ("add over it",     &[CREATE, START],                                   "202, abandon, web create accepted, search, 200, web running"),
        ("the same again",  &[CHANGE, CHANGE],                                  "200, abandon, search, web create running, 200, web running"),
        ("no restart",      &[Tell(WEB, "restart")],                            "501"),
    ]);
}

#[test]
fn get_shows_the_pipeline_and_the_form_its_failure() {
    let shard = "add web { discoverer: { http: {} }, services: [{ id: a, match: b }], shard: { replicas: 3 } }";
    let mut stage = Stage::after(&[Tell(HTTP, shard), START, Falters, Tell(WEB, "get")]);
    let body = stage.body();
    assert_eq!(
        json!([body["name"], body["services"], body["shard"]]),
        json!(["web", [{ "id": "a", "match": "b" }], { "replicas": 3 }])
    );
    stage.play(&[Tell(WEB, "schema")]);
    assert_eq!(stage.body()["jsonSchema"]["description"], "This pipeline has failed: why");
    assert_eq!(stage.body()["uiSchema"]["discoverer"]["http"]["key"]["ui:widget"], "password");
}

#[test]
#[rustfmt::skip]
fn jobs_follow_their_groups_and_outlast_a_failure_of_the_source() {
    check(SEARCHING, &[
        ("the same again",  &[EAST],                                ""),
        ("another",         &[Finds("b", &["name: west"])],         "west create accepted"),
        ("changed",         &[Finds("a", &["n: 2"]), ENABLE, Pass], "create accepted, probe2, retire, install, 200, running"),
        ("gone",            &[Finds("a", &[])],                     "retire, delete"),
        ("a failure",       &[Falters, Falters, Wait(600), Recovers], "web failed, web running"),
        ("tried at once",   &[Falters, START],                      "web failed, abandon, search, 200, web running"),
    ]);
    let stage = Stage::after(SEARCHING);
    assert_eq!(stage.objects["p:collector:kiln:east"].source, "item=a,file=user");
}

#[test]
#[rustfmt::skip]
fn a_new_search_touches_only_what_it_finds_changed() {
    check(&[SEARCHING, &[EDITED]].concat(), &[
        ("found again",   &[EAST, Completes],       ""),
        ("not yet",       &[Falters, Wait(600)],    "web failed"),
        ("not found",     &[Completes],             "retire, delete"),
    ]);
    check(SEARCHING, &[
        ("late news",     &[Cling, Tell(WEB, "disable"), EAST, Falters], "abandon, 200, web disabled, retire, delete"),
        ("a reload",      &[Rotate],                "abandon, retire, rotated, vnode create accepted, kiln create accepted, a create accepted, web delete, delete, web create accepted"),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_cannot_be_built_fails_alone_and_replaces_nothing_that_works() {
    check(&[Object(Invalid)], &[
        ("a file",          &[FILED, START, Relent, EDITED],    "warn, web create accepted, 422, web failed, search, web running"),
    ]);
    check(SEARCHING, &[
        ("an edit",         &[Object(Invalid), EDITED, Relent, FILED], "warn, web running"),
        ("an update",       &[Object(Invalid), CHANGE],         "400"),
        ("a cancelled one", &[Ponder, CHANGE, Cancel],          "499, abandon"),
    ]);
    check(&[Seeks(Some((Stock, "v: 1"))), START, EAST], &[
        ("a file that hides a stock one", &[Object(Invalid), FILED], "warn, abandon, web create failed, delete"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_stuck_build_holds_up_nothing_else_and_only_the_latest_file_is_tried_again() {
    check(&[Ponder, Cling, FILED, Wait(122)], &[
        ("a caller",  &[START, CHANGE],                             "422, web failed, 503"),
        ("a job",     &[Answer, ADD],                               "warn, 202, create accepted"),
        ("the file",  &[START, EDITED, Answer, LetGo(Parting::Clean), Wait(60)], "422, web failed, warn, web failed, warn, search, web running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_caller_hides_a_file_and_removal_does_not_bring_it_back() {
    check(&[FILED, START, CHANGE], &[
        ("edits",    &[EDITED, Seeks(None)],                "" ),
        ("removal",  &[Tell(WEB, "remove"), FILED, EDITED], "200, abandon, web delete, web create accepted"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_discovered_job_ranks_between_a_users_and_a_stock_one() {
    check(&[FILED, START], &[
        ("a user's",    &[USER_FILE, EAST, Files(&[])],                     "create accepted, create accepted"),
        ("a stock one", &[STOCK_FILE, EAST, ENABLE, Pass, Finds("a", &[])], "create accepted, create accepted, probe1, install, 200, running, retire, create accepted"),
        ("a caller's",  &[EAST, ENABLE, Pass, UPDATE, Pass, Finds("a", &[])], "create accepted, probe1, install, 200, running, probe2, retire, install, 200, create running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn of_several_targets_for_one_name_the_one_that_runs_stays() {
    check(&[FILED, START, EAST, Finds("b", &["n: 2"]), ENABLE, DOWN, Pass], &[
        ("another comes",         &[Finds("c", &["n: 3"])],                                ""),
        ("one that failed goes",  &[Finds("a", &[])],                                      ""),
        ("its own goes",          &[Finds("a", &[]), Finds("c", &["n: 3"]), Finds("b", &[]), ENABLE], "create accepted, probe3"),
    ]);
    let mut stage = Stage::after(&[FILED, START]);
    stage.report(Finding::Groups((0..1000).map(|n| group(&n.to_string(), &[&format!("n: {n}")])).collect()));
    assert_eq!(stage.notices, [Notice::Reserve]);
    assert_eq!(stage.play(&[&[ENABLE][..], &[DOWN; 32]].concat()).matches("probe").count(), 32);
    assert_eq!(stage.manager.census().failed, 1);
    assert_eq!(stage.manager.census().down, 0, "it is only a guess");
}

#[test]
#[rustfmt::skip]
fn no_endpoint_is_read_by_a_discovered_job_and_a_configured_one() {
    const MINE: Act = Files(&[(User, "name: west, url: 'http://u:p@127.0.0.1:80/m'")]);
    check(SEARCHING, &[
        ("a file",          &[MINE, Files(&[])],                                    "west create accepted, retire, delete, west delete, create accepted"),
        ("a caller",        &[Tell(KILN, "add west { url: 'http://localhost/m' }")], "202, west create accepted, retire, delete"),
        ("another query",   &[Tell(KILN, "add west { url: 'http://localhost/m?a' }")], "202, west create accepted"),
        ("another module",  &[Tell("collector:kiln_a", "add b { url: 'http://localhost/m' }")], "202, b create accepted"),
    ]);
    let mut stage = Stage::after(&[MINE, FILED, START]);
    assert_eq!(stage.play(&[Finds("a", &["url: 'http://localhost/other'", "url: 'http://localhost/m'"])]), "");
    assert_eq!(stage.notices, [Notice::Redundant("kiln_west".into())]);
}

#[test]
#[rustfmt::skip]
fn a_job_keeps_its_endpoint_from_other_names_and_not_from_its_own_successor() {
    const OWN: (SourceType, &str) = (User, "url: 'http://localhost/m'");
    const OTHER: (SourceType, &str) = (User, "name: west, url: 'http://localhost/m'");
    check(&[Files(&[OWN]), FILED, START, EAST], &[
        ("it takes over at once", &[Files(&[])],                                       "create accepted"),
        ("another name has it",   &[Files(&[OWN, OTHER]), Files(&[OTHER])],            "west create accepted, delete"),
        ("and has let go",        &[Files(&[OWN, OTHER]), Files(&[OWN]), Files(&[])],  "west create accepted, west delete, create accepted"),
    ]);
}

#[test]
fn groups_whose_endpoint_is_taken_are_reported_once_and_crowd_out_no_other() {
    const MINE: Act = Files(&[(User, "name: west, url: 'http://localhost/m'")]);
    let crowd = || Finding::Groups((0..40).map(|n| group(&n.to_string(), &["url: 'http://localhost/m'"])).collect());
    let mut stage = Stage::after(&[MINE, FILED, START]);
    stage.report(crowd());
    assert_eq!(stage.play(&[EDITED]), "abandon, search, web running");
    stage.report(crowd());
    assert_eq!(stage.play(&[Completes, Finds("last", &["n: 1"]), ENABLE]), "create accepted, probe1");
    assert_eq!(stage.notices, vec![Notice::Redundant("kiln_west".into()); 40]);
}

#[test]
#[rustfmt::skip]
fn a_stock_rules_job_leaves_its_endpoint_to_that_of_a_persons_rule() {
    const OWN: [Act; 2] = [
        Tell(HTTP, "add own { discoverer: { http: {} }, services: [{ id: kiln, match: a }] }"),
        Tell("sd:http:own", "enable"),
    ];
    const TWIN: Act = Finds("b", &["name: west, url: 'http://127.0.0.1/m'"]);
    check(&[&[Seeks(Some((Stock, "v: 1"))), START, EAST, ENABLE, Pass][..], &OWN].concat(), &[
        ("while that is found", &[TWIN, Finds("b", &[])],                                 "retire, delete, west create accepted, create accepted, west delete"),
        ("another endpoint",    &[Finds("b", &["name: west, url: 'http://localhost/n'"])], "west create accepted"),
        ("the same name",       &[Finds("b", &["url: 'http://localhost/m'"])],             ""),
    ]);
    check(&[SEARCHING, &OWN].concat(), &[("a person may ask for two", &[TWIN], "west create accepted")]);
}

#[test]
#[rustfmt::skip]
fn jobs_outlast_a_reload_while_their_source_is_down() {
    check(&[SEARCHING, &[Rotate, START]].concat(), &[
        ("they come back",         &[Falters, ENABLE, Pass],               "web failed, create accepted, probe1, install, 200, running"),
        ("and stay if found",      &[Falters, Recovers, EAST, Completes],  "web failed, create accepted, web running"),
        ("or else go",             &[Falters, Recovers, Completes],        "web failed, create accepted, web running, delete"),
        ("not if seen to be gone", &[Finds("a", &[]), Falters],            "web failed"),
        ("nor after a full look",  &[Completes, Falters],                  "web failed"),
    ]);
    check(&[SEARCHING, &[Rotate, Rotate, START]].concat(), &[("a second reload too", &[Falters], "web failed, create accepted")]);
    check(&[SEARCHING, &[Rotate, Tell(WEB, "disable"), START]].concat(), &[("not once disabled", &[Falters], "web failed")]);
}

#[test]
fn only_a_stock_rules_job_is_expected_to_fail() {
    for (kind, is_quiet) in [(Stock, true), (User, false)] {
        let stage = Stage::after(&[Seeks(Some((kind, "v: 1"))), START, EAST, ENABLE, Fail(Transient)]);
        assert!(matches!(stage.notices[..], [Notice::Failed { expected, .. }] if expected == is_quiet), "{kind:?}");
    }
}

#[test]
fn a_job_of_a_module_that_is_off_is_reported_once_and_comes_with_its_module() {
    let mut stage = Stage::after(&[Switch("kiln", false), FILED, START]);
    assert_eq!(stage.play(&[EAST, Finds("b", &["name: west"])]), "warn");
    assert_eq!(stage.play(&[Switch("kiln", true)]), "kiln create accepted, create accepted, west create accepted");
}

#[test]
fn without_dyncfg_a_pipeline_and_its_jobs_start_by_themselves() {
    let mut stage = Stage::with(Settings { features: Features::of(Some("v1.44.0")), ..settings() }, &[]);
    assert_eq!(stage.play(&[FILED, EAST, Pass]), "search, probe1, install");
}

#[test]
fn without_dyncfg_too_discovery_leaves_no_last_good_version_running() {
    let cases: [(&str, Act, &[Act]); 3] = [
        ("another target takes over", EAST, &[Finds("b", &["n: 2"]), Finds("a", &[])]),
        ("a user's job does", EAST, &[Files(&[(User, "n: 2")])]),
        ("a target displaces a stock job", STOCK_FILE, &[Finds("a", &["n: 2"])]),
    ];
    for (case, incumbent, successor) in cases {
        let mut stage = Stage::with(Settings { features: Features::of(Some("v1.44.0")), ..settings() }, &[]);
        stage.play(&[FILED, incumbent, Pass]);
        assert_eq!(stage.play(&[successor, &[Fail(Invalid)]].concat()), "probe2, retire", "{case}");
    }
}

#[test]
fn a_stock_pipeline_counts_as_failed_only_if_it_has_ever_worked() {
    let mut stage = Stage::after(&[Seeks(Some((Stock, ""))), START, Falters, Completes]);
    assert_eq!(stage.manager.census().failed_pipelines, 0);
    stage.play(&[Recovers, Falters]);
    assert_eq!(stage.manager.census().failed_pipelines, 1);
}
