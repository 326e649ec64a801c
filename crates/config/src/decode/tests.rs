use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::*;
use crate::{CommonKeys, Glob, Seconds, Secret, SelectorSet};

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Http {
    url: String,
    password: Secret,
    timeout: Seconds,
    tls_skip_verify: bool,
    headers: BTreeMap<String, String>,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    /// A documented variant has a schema of its own.
    #[default]
    Replace,
    Drop,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
enum Loose {
    Text(String),
    Number(u32),
    Group(Group),
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(tag = "mode", rename_all = "lowercase")]
enum Mode {
    Auto,
    Exact { id: String },
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
struct Group {
    family: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    groups: Vec<Group>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
struct Profiles {
    label: String,
    #[serde(flatten)]
    mode: Mode,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Options {
    #[serde(flatten)]
    http: Http,
    port: u16,
    offset: i64,
    ratio: f64,
    limit: Option<u64>,
    grace: Option<Seconds>,
    /// A documented reference is wrapped.
    action: Action,
    fallback: Option<Action>,
    globs: Vec<Glob>,
    selector: SelectorSet,
    group: Option<Group>,
    loose: Option<Loose>,
    profiles: Option<Profiles>,
    anything: Value,
}

fn yaml(text: &str) -> Node {
    Node::from_yaml(text.as_bytes()).unwrap()
}

#[test]
fn a_value_is_read_as_its_option_means_it() {
    #[rustfmt::skip]
    let cases = [
        ("password",        "0123",                   json!("0123")),
        ("password",        "no",                     json!("no")),
        ("password",        "",                       json!("")),
        ("timeout",         "'3'",                    json!(3)),
        ("timeout",         "250ms",                  json!(0.25)),
        ("tls_skip_verify", "'yes'",                  json!(true)),
        ("headers",         "{a: 1.50, 2: on}",       json!({"a": "1.50", "2": "on"})),
        ("headers",         "",                       json!({})),
        ("port",            "'0x50'",                 json!(80)),
        ("offset",          "-9223372036854775807",   json!(-9_223_372_036_854_775_807_i64)),
        ("ratio",           "2",                      json!(2.0)),
        ("limit",           "",                       json!(null)),
        ("limit",           "'0'",                    json!(0)),
        ("grace",           "2m",                     json!(120)),
        ("action",          "DROP",                   json!("drop")),
        ("action",          "",                       json!("replace")),
        ("fallback",        "Drop",                   json!("drop")),
        ("globs",           "[a*, 12]",               json!(["a*", "12"])),
        ("selector",        "{deny: [go_*]}",         json!({"allow": [], "deny": ["go_*"]})),
        ("group",           "{family: 1, groups: [{family: 2}]}", json!({"family": "1", "groups": [{"family": "2"}]})),
        ("loose",           "5",                      json!(5)),
        ("loose",           "'5'",                    json!("5")),
        ("loose",           "{family: 5}",            json!({"family": "5"})),
        ("profiles",        "{label: 1, mode: Exact, id: 2}", json!({"label": "1", "mode": "exact", "id": "2"})),
        ("anything",        "{a: [1, '1', on, 0.5, 012, ~]}", json!({"a": [1, "1", true, 0.5, "012", null]})),
    ];
    let decoder = Decoder::<Options>::new();
    for (key, text, want) in cases {
        let options = decoder.decode_strict(&yaml(&format!("{key}: {text}")));
        assert_eq!(options.map(|options| json!(options)[key].take()), Ok(want), "{key}: {text}");
    }
}

#[test]
fn an_error_names_the_key_and_the_line_but_not_the_value() {
    #[rustfmt::skip]
    let cases = [
        ("timeout: 5 or hunter2",            "`timeout`: expected a number of seconds"),
        ("tls_skip_verify: hunter2",         "`tls_skip_verify`: expected `yes` or `no`"),
        ("password: [hunter2]",              "`password`: expected text"),
        ("headers: hunter2",                 "`headers`: expected a map"),
        ("headers: {a: {b: hunter2}}",       "`headers.a`: expected text"),
        ("port: 70000",                      "`port`: must be at most 65535"),
        ("port: 010",                        "`port`: a leading zero"),
        ("limit: -1",                        "`limit`: must be at least 0"),
        ("offset: 9223372036854775808",      "`offset`: expected i64"),
        ("action: hunter2",                  "`action`: expected one of `drop`, `replace`"),
        ("globs: hunter2",                   "`globs`: expected a list"),
        ("globs: [a, '[hunter2']",           "`globs[1]`: not a valid glob"),
        ("selector: {deny: ['a{hunter2}']}", "`selector.deny[0]`: not a valid selector"),
        ("group: {family: a, groups: [{}]}", "`group.groups[0]`: the key `family` is missing"),
        ("loose: {family: [hunter2]}",       "`loose.family`: expected text"),
    ];
    let decoder = Decoder::<Options>::new();
    for (text, start) in cases {
        let error = decoder.decode(&yaml(&format!("url: x\n{text}"))).unwrap_err();
        assert!(error.to_string().starts_with(start) && !format!("{error:?}").contains("hunter2"), "{text}: {error}");
        assert_eq!(error.line(), Some(2), "{text}");
    }
}

#[test]
fn what_is_passed_over_is_a_warning_or_if_strict_an_error() {
    #[rustfmt::skip]
    let cases = [
        ("tls_skip_verfy: yes",        "`tls_skip_verfy`: unknown key; did you mean `tls_skip_verify`?"),
        ("URL: x",                     "`URL`: unknown key; did you mean `url`?"),
        ("update_evry: 5",             "`update_evry`: unknown key; did you mean `update_every`?"),
        ("selector: {alow: []}",       "`selector.alow`: unknown key; did you mean `allow`?"),
        ("colour: red",                "`colour`: unknown key; remove it"),
        ("password=hunter2: x",        "`password...`: unknown key; remove it"),
        ("group: {family: a,hunter2}", "`group`: unknown key without a value"),
        ("globs: [~]",                 "`globs[0]`: empty list item"),
    ];
    let decoder = Decoder::<Options>::new().suggesting(CommonKeys::KEYS);
    for (text, start) in cases {
        let node = yaml(&format!("port: 1\n{text}"));
        let (options, warnings) = decoder.decode(&node).unwrap();
        let [warning] = &warnings[..] else { panic!("{text}: {warnings:?}") };
        assert!(warning.to_string().starts_with(start), "{text}: {warning}");
        assert_eq!((options.port, warning.line()), (1, Some(2)), "{text}");
        assert_eq!(decoder.decode_strict(&node).unwrap_err().to_string(), warning.to_string());
    }
}

#[test]
fn a_misspelt_key_is_blamed_rather_than_the_missing_one() {
    let error = Decoder::<Group>::new().decode_strict(&yaml("family: a\ngroups: [{famly: b}]")).unwrap_err();
    assert_eq!(error.to_string(), "`groups[0].famly`: unknown key; did you mean `family`?");
}

#[test]
fn a_node_is_laid_over_the_defaults() {
    let headers = BTreeMap::from([("a".into(), "1".into())]);
    let http = Http { url: "here".into(), timeout: Seconds::from_secs(9), headers, ..Http::default() };
    let decoder = Decoder::with_defaults(&Options { http, globs: vec!["x".parse().unwrap()], ..Options::default() });
    let cases = [
        ("", "url", json!("here")),
        ("url: there", "timeout", json!(9)),
        ("timeout:", "timeout", json!(0)),
        ("headers: {b: 2}", "headers", json!({"a": "1", "b": "2"})),
        ("globs: [y]", "globs", json!(["y"])),
    ];
    for (text, key, want) in cases {
        assert_eq!(json!(decoder.decode_strict(&yaml(text)).unwrap())[key], want, "{text}");
    }
    assert_eq!(decoder.schema()["properties"]["url"]["default"], "here");
}

#[test]
fn a_secret_is_marked_in_the_schema_and_hidden_from_debug() {
    let decoder = Decoder::<Http>::new();
    assert_eq!(decoder.schema()["$schema"], "http://json-schema.org/draft-07/schema#");
    assert_eq!(
        decoder.schema()["properties"]["password"],
        json!({"type": "string", "format": "password", "default": ""})
    );
    assert!(!format!("{:?}", decoder.decode(&yaml("password: hunter2")).unwrap()).contains("hunter2"));
}

#[test]
fn a_decoder_can_be_shared_whatever_it_makes() {
    fn shared<T: Send + Sync>() {}
    shared::<(Decoder<std::rc::Rc<Group>>, Node)>();
}

#[test]
fn the_warnings_about_one_document_have_a_limit() {
    let keys: String = (0..100).map(|n| format!("k{n}: 1\n")).collect();
    let (options, warnings) = Decoder::<Options>::new().decode(&yaml(&format!("{keys}port: 1"))).unwrap();
    assert_eq!((options.port, warnings.len()), (1, 20));
    assert!(warnings[19].to_string().ends_with("are not listed)"));
}
