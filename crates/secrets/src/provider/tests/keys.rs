use gleaner_config::StoreKind::{Aws, Azure, Gcp, Vault};

use super::fails;
use crate::provider::Key;

#[test]
fn a_key_names_a_document_and_perhaps_a_field() {
    #[rustfmt::skip]
    let cases = [
        (Vault, "kv/data/db#pass#word",  "kv/data/db",          Some("pass#word")),
        (Vault, "kv/a%2541#a",           "kv/a%2541",           Some("a")),
        (Aws,   "arn:aws:x:secret:a/b",  "arn:aws:x:secret:a/b", None),
        (Aws,   "db#pass",               "db",                  Some("pass")),
        (Aws,   "db#",                   "db",                  None),
        (Azure, "my-vault/db-1",         "my-vault/db-1",       None),
        (Gcp,   "corp.example:p/db",     "corp.example:p/db/latest", None),
        (Gcp,   "p/db/",                 "p/db/latest",         None),
        (Gcp,   "p/db_1/7",              "p/db_1/7",            None),
    ];
    for (kind, key, document, field) in cases {
        let parsed = Key::parse(kind, key).unwrap();
        assert_eq!((parsed.document.as_str(), parsed.field.as_deref()), (document, field), "{key}");
    }
}

#[test]
fn a_key_that_is_malformed_or_could_leave_its_place_is_refused() {
    let long = "a".repeat(4097);
    let cases: [(_, &[&str]); 4] = [
        (Vault, &["kv/db", "kv/db#", "#a", "/#a", "kv/../sys#a", "kv/%2e%2E/sys#a", "kv/.%2e#a", "kv?x#a", "k%0Av#a"]),
        (Aws, &["", "#a", &long]),
        (Azure, &["v", "v/", "/s", "v/s/1", "v.example/s", "v@h/s", "v/s#a", "v/..", "v/s?a", "v/%2e"]),
        (Gcp, &["p", "p/", "/s", "../s", "./s", "p/..", "p/s/..", "p/s/1/2", "p/s#a", "p/s/1?a", "%2e%2e/s"]),
    ];
    for (kind, keys) in cases {
        for key in keys {
            fails(Key::parse(kind, key), "the key");
        }
    }
}

#[test]
fn a_field_is_its_text_or_else_compact_json() {
    let document = r#"{"a.b": " x\n", "long": 123456789012345678901234567890, "price": 1.10, "no": null,
        "nested": {"z": [1, true], "a": "MARK"}, "half": "\ud800MARK"}"#;
    let pick = |field: &str, document: &str| Key::parse(Aws, &format!("s#{field}")).unwrap().pick(&document.into());
    for (field, want) in [
        ("a.b", " x\n"),
        ("long", "123456789012345678901234567890"),
        ("price", "1.10"),
        ("no", "null"),
        ("nested", r#"{"z":[1,true],"a":"MARK"}"#),
        ("", document),
    ] {
        assert_eq!(pick(field, document).unwrap().expose(), want);
    }
    fails(pick("a", document), "no field of that name");
    fails(pick("half", document), "not valid JSON");
    fails(pick("a", "MARK"), "not a JSON object");
    fails(pick("0", r#"["MARK"]"#), "not a JSON object");
}
