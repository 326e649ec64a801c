//! Commands that change nothing, and calls that are no commands at all.

use serde_json::json;

use super::*;

#[test]
#[rustfmt::skip]
fn a_query_is_answered_in_any_state_and_sends_no_frame() {
    const ALL: &[Act] = &[Ask("schema"), Ask("GET"), Ask("userconfig a {}"), Ask("test {}"), Tell(KILN, "test a {}")];
    for state in [&[ADD][..], RUNNING, &[ADD, ENABLE, DOWN], &[ADD, DISABLE], &[ADD, ENABLE]] {
        check(state, &[("all five", ALL, "200, 200, 200, 200, 200")]);
    }
    check(&[], &[("only `get` needs the job", ALL, "200, 404, 200, 200, 200")]);
    check(&[ADD, Object(Invalid)], &[("the module objects", ALL, "500, 500, 400, 422, 422")]);
    check(&[ADD, Object(Overdue)], &[("the module is cut off", ALL, "503, 503, 503, 503, 503")]);
}

#[test]
#[rustfmt::skip]
fn a_test_owns_nothing_and_refuses_only_its_twin() {
    check(&[Ponder, Tell(KILN, "test east { n: 1 }")], &[
        ("its twin",        &[Ask("test { n: 1 }"), Answer],  "503, 200"),
        ("another",         &[Ask("test { n: 2 }"), Answer],  "200, 200"),
        ("its twin, later", &[Answer, Ask("test { n: 1 }")],  "200, 200"),
        ("the job itself",  &[USER_FILE, ENABLE, Pass],       "create accepted, probe1, install, 200, running"),
        ("a failed check",  &[Object(Transient), Answer],     "422"),
    ]);
}

#[test]
fn a_call_that_cannot_be_served_gets_a_code_and_no_frame() {
    #[rustfmt::skip]
    let cases = [
        ("nothing:here",                                     "404"),
        ("config",                                           "404"),
        ("config other:collector:kiln schema",               "404"),
        ("config p:collector:oven add east {}",              "404"),
        ("config p:collector:kiln_a:east get",               "404"),
        ("config p:collector:kiln",                          "400"),
        ("config p:collector:kiln get",                      "400"),
        ("config p:collector:kiln update {}",                "400"),
        ("config p:collector:kiln: enable",                  "400"),
        ("config p:collector:kiln:east add west {}",         "400"),
        ("config p:collector:kiln add {}",                   "400"),
        ("config p:collector:kiln add a.b {}",               "400"),
        ("config p:collector:kiln add a'b {}",               "400"),
        ("config p:collector:kiln add west",                 "400"),
        ("config p:collector:kiln add west ~",               "400"),
        ("config p:collector:kiln add west []",              "400"),
        ("config p:collector:kiln test west {",              "400"),
        ("config p:collector:kiln add west { priority: x }", "400"),
        ("config p:collector:kiln test a { priority: x }",   "422"),
        ("config p:collector:kiln:east polish",              "501"),
    ];
    for (line, want) in cases {
        let mut stage = Stage::after(RUNNING);
        stage.call(line, "application/yaml");
        assert_eq!((&*stage.play(&[]), stage.manager.census().totals.rejected), (want, 1), "{line}");
    }
}

#[test]
#[rustfmt::skip]
fn a_job_is_named_by_the_command_and_its_payload_read_as_its_type_says() {
    check(&[], &[
        ("not by the payload", &[Tell(KILN, "add west { name: b, module: solo }")],     "202, west create accepted"),
        ("JSON",               &[Use(r#"config p:collector:kiln add east {"n": 1}"#)],  "202, create accepted"),
        ("YAML is not JSON",   &[Use("config p:collector:kiln add east {n: 1}")],       "400"),
    ]);
    assert!(Stage::after(&[Tell(KILN, "add eu:1 {}")]).objects.contains_key("p:collector:kiln:eu_1"));
}

#[test]
fn a_refusal_repeats_nothing_of_the_payload() {
    let payloads =
        ["{ password: sesame", "{ update_every: sesame }", "{ labels: sesame }", "{ guid: sesame }", "[sesame]"];
    for command in ["collector:kiln add a", "collector:kiln test a", "vnode add a"] {
        for (payload, kind) in payloads.iter().flat_map(|it| [(it, "application/json"), (it, "application/yaml")]) {
            let mut stage = Stage::after(&[]);
            stage.call(&format!("config p:{command} {payload}"), kind);
            assert!(!stage.reply.body().contains("sesame"), "{}", stage.reply.body());
        }
    }
}

#[test]
fn the_form_has_the_common_keys_and_never_fills_in_a_retry() {
    let mut stage = Stage::after(&[Files(&[(User, "update_every: 1")]), Ask("get")]);
    assert_eq!((&stage.body()["update_every"], stage.body().get("autodetection_retry")), (&json!(2), None));
    stage.play(&[Ask("schema")]);
    let properties = &stage.body()["jsonSchema"]["properties"];
    assert_eq!(properties["update_every"]["default"], 5);
    assert_eq!(properties["autodetection_retry"].get("default"), None);
    assert_eq!(stage.body()["uiSchema"]["key"]["ui:widget"], "password");
}

#[test]
fn the_reason_for_a_failure_heads_the_form_until_the_job_runs() {
    let mut stage = Stage::after(&[ADD, ENABLE, Fail(Invalid)]);
    assert_eq!(stage.body()["message"], "why");
    stage.play(&[Ask("schema")]);
    assert_eq!(stage.body()["jsonSchema"]["description"], "This job has failed: why");
    stage.play(&[ENABLE, Pass, Ask("schema")]);
    assert_eq!(stage.body()["jsonSchema"].get("description"), None);
}

#[test]
fn userconfig_is_a_file_with_the_name_first() {
    let text = |act| Stage::after(&[act]).reply.body().to_owned();
    assert!(text(Ask("userconfig west { name: b }")).starts_with("jobs:\n  - name: west\n    update_every: 5\n"));
    assert!(text(Ask("userconfig {}")).starts_with("jobs:\n  - name: test\n"));
    assert_eq!(text(Tell("vnode", "userconfig a.b {}")), "- name: a.b\n  hostname: a.b\n  guid: \"\"\n  labels: {}");
}
