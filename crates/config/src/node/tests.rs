use proptest::prelude::*;
use serde_json::json;

use super::limits::{MAX_DEPTH, MAX_FILE_BYTES, MAX_VALUES};
use super::*;

fn yaml(text: &str) -> Node {
    Node::from_yaml(text.as_bytes()).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

#[test]
fn the_dialect() {
    #[rustfmt::skip]
    let cases = [
        ("nothing",                "",                                json!(null)),
        ("only comments",          "# a: 1\n",                        json!(null)),
        ("spelling is kept",       "[0123, 1.50, on, 12:30]",         json!(["0123", "1.50", "on", "12:30"])),
        ("nulls",                  "[~, null, NULL, 'null', !!str ~]", json!([null, null, null, "null", "~"])),
        ("an empty string tag",    "a: !!str\n",                      json!({"a": ""})),
        ("base64",                 "a: !!binary aGk=",                json!({"a": "hi"})),
        ("the last key counts",    "a: 1\na: 2",                      json!({"a": 2})),
        ("the first document",     "a: 1\n---\n[broken",              json!({"a": 1})),
        ("own keys beat a merge",  "{a: 1, <<: {a: 2, b: 2}}",        json!({"a": 1, "b": 2})),
        ("the earlier merge wins", "<<: [{a: 1}, {a: 2, b: 2}]",      json!({"a": 1, "b": 2})),
        ("a merge is shallow",     "{<<: {a: {b: 1}}, a: {c: 1}}",    json!({"a": {"c": 1}})),
        ("a quoted `<<` is a key", "'<<': 1",                         json!({"<<": 1})),
        ("aliases",                "[&a {b: &c 1}, *a, *c]",          json!([{"b": 1}, {"b": 1}, 1])),
        ("a mark and CRLF",        "\u{feff}a: |\r\n  x\r\nb: 1\r\n", json!({"a": "x\n", "b": 1})),
        ("tabs",                   "a:\t1\t# b\tc\n#\td\n",           json!({"a": 1})),
        ("a bracket at the margin", "a: [\n  1,\n]\n",                json!({"a": [1]})),
    ];
    for (name, text, want) in cases {
        assert_eq!(yaml(text), want.into(), "{name}");
    }
}

#[test]
fn a_login_is_never_folded_into_the_value_above_it() {
    let of_any = ["password:hunter2", "pasword:hunter2", "X-Api-Key:hunter2", "url:http://ann:hunter2@kiln"];
    let of_a_url = ["password hunter2", "token=hunter2"];
    for (above, lost) in of_any.map(|it| ("east", it)).into_iter().chain(of_a_url.map(|it| ("http://kiln/", it))) {
        let clean = format!("# é\na: {above}\n  wing\n  {lost}");
        for text in [format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n")), clean] {
            let error = Node::from_yaml(text.as_bytes()).unwrap_err();
            assert!(error.line() == Some(4) && !error.to_string().contains("hunter2"), "{error}");
        }
    }
    // Programs that write YAML fold long values.
    for rest in ["password=b", "password expired", "keycloak:logins:rate", "http://kiln", "the token:b"] {
        assert_eq!(yaml(&format!("a: b\n  {rest}\nkey: c")), json!({"a": format!("b {rest}"), "key": "c"}).into());
    }
}

#[test]
fn no_break_spaces_are_refused_only_as_indentation() {
    let error = Node::from_yaml("modules:\n\u{a0}\u{a0}nginx: no".as_bytes()).unwrap_err();
    assert!(error.line() == Some(2) && error.to_string().contains("no-break"), "{error}");
    assert_eq!(yaml("'\u{a0}a': \u{a0}b"), json!({"\u{a0}a": "\u{a0}b"}).into());
}

#[test]
fn encodings() {
    let utf16: Vec<u8> = "\u{feff}a: é".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Node::from_yaml(&utf16), Ok(yaml("a: é")));
    assert_eq!(Node::from_yaml(b"# caf\xe9\na: 1"), Ok(yaml("a: 1")));
    assert_eq!(Node::from_yaml(b"a: 1\nb: caf\xe9").unwrap_err().line(), Some(2));
}

#[test]
fn an_error_has_a_line_and_quotes_nothing() {
    let values = ["[hunter2", "'hunter2", "*hunter2", "!hunter2", "@hunter2", "hunter2: x", "{{hunter2}}", "&a [*a]"];
    for value in values {
        let error = Node::from_yaml(format!("user: me\npassword: {value}").as_bytes()).unwrap_err();
        assert_eq!(error.line(), Some(2), "{value}");
        assert!(!error.to_string().contains("hunter") && !error.to_string().contains('@'), "{error}");
    }
    assert_eq!(Node::from_yaml(b"a: 1\n<<: 5").unwrap_err().line(), Some(2));
    assert_eq!(Node::from_json(b"{\n\"a\": yes}").unwrap_err().line(), Some(2));
}

#[test]
fn a_file_that_unfolds_hugely_is_refused() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let chain = |links, item: fn(usize) -> String| {
        (0..links).fold("- &a0 x\n".to_owned(), |text, n| format!("{text}- &a{} [{}]\n", n + 1, item(n)))
    };
    let cases = [
        (nested(MAX_DEPTH + 1), "deep"),
        (nested(100_000), "deep"),
        ("- ".repeat(100_000), "deep"),
        (chain(MAX_DEPTH, |n| format!("*a{n}")), "deep"),
        (chain(30, |n| format!("*a{n}, *a{n}")), "alias"),
        (format!("[&a {}, {}]", "x".repeat(100_000), "*a, ".repeat(5000)), "alias"),
        ("#".repeat(MAX_FILE_BYTES + 1), "larger"),
    ];
    for (text, word) in cases {
        let error = Node::from_yaml(text.as_bytes()).unwrap_err();
        assert!(error.to_string().contains(word), "{error}");
    }
    yaml(&nested(MAX_DEPTH));
}

#[test]
fn keys_and_values_know_their_lines() {
    let node = yaml("\na:\n  - x\n  -\n\n  - y\nb:\n\nc: 1\n");
    assert_eq!(node.entries().iter().map(Entry::line).collect::<Vec<_>>(), [2, 7, 9].map(Some));
    assert_eq!(
        node.get("a").unwrap().as_list().unwrap().iter().map(Node::line).collect::<Vec<_>>(),
        [3, 4, 6].map(Some)
    );
    assert_eq!(node.get("b").unwrap().line(), Some(7));
}

#[test]
fn equality_ignores_layout() {
    assert_eq!(yaml("{a: 1, b: [x]}"), yaml("\n\nb:\n  - 'x'\na: 1"));
    for other in ["{a: 1}", "{a: 1, b: [y]}", "{a: 1.0, b: [x]}", "{a: 1, c: [x]}"] {
        assert_ne!(yaml("{a: 1, b: [x]}"), yaml(other));
    }
}

#[test]
fn keys_can_be_set_and_removed() {
    let node = yaml("{a: 1, b: 2}");
    assert_eq!(node.with("a", "x").with("c", json!(3)).without(&["b"]), yaml("{a: x, c: 3}"));
    assert_eq!(Node::default().with("a", "x"), yaml("a: x"));
}

#[test]
fn debug_shows_no_value() {
    assert_eq!(format!("{:?}", yaml("password: [hunter2]")), r#"{"password": [_]}"#);
}

#[test]
fn json_has_the_same_limits() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Node::from_json(nested(MAX_DEPTH).as_bytes()).is_ok());
    let cases = [(nested(MAX_DEPTH + 1), "deep"), (format!("[{}null]", "null,".repeat(MAX_VALUES)), "values")];
    for (text, word) in cases {
        assert!(Node::from_json(text.as_bytes()).unwrap_err().to_string().contains(word), "{word}");
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = || prop::collection::vec(any::<char>(), 0..6).prop_map(String::from_iter);
    let scalar = prop_oneof![
        any::<Option<bool>>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from)
    ];
    scalar.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(crate::repeatable())]

    #[test]
    fn any_json_is_read_as_json(value in any_json()) {
        prop_assert_eq!(Node::from_json(value.to_string().as_bytes()), Ok(value.into()));
    }

    #[test]
    fn no_text_causes_a_panic(text in r#"([-?:,\[\]{}#|>'"\n\t a]|: |- |&a |\*a|<<: |!!str |---){0,24}"#) {
        if let Err(error) = Node::from_yaml(text.as_bytes()) {
            prop_assert!(error.line().is_some());
        }
    }
}
