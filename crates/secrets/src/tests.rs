use std::fs;

use gleaner_config::Node;
use gleaner_runtime::Owner;
use serde_json::json;

use crate::{Error, ErrorKind, MAX_BYTES, References, Resolved};

async fn resolve(node: impl Into<Node>) -> Result<Resolved, Error> {
    fn on_any_thread<F: Send>(future: F) -> F {
        future
    }
    let env = |name: &str| match name {
        "A" => Some(" p@ss/é w~\n".to_owned()),
        "EMPTY" => Some(String::new()),
        "HUGE" => Some("x".repeat(MAX_BYTES / 2 + 1)),
        _ => None,
    };
    let owner = Owner::attach("test").unwrap();
    on_any_thread(References::parse(&node.into())?.resolve(env, &owner.context().isolated("files", 1))).await
}

#[tokio::test]
async fn a_reference_is_replaced_by_its_value_and_only_once() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "\n ${env:A}\nline\r\n").unwrap();
    let plain = "pa$$word ${A} $${1} ${} $env:A ${env:A";
    let cases = [
        ("<${env:A}|${env:EMPTY}|${env:A}>", "<p@ss/é w~||p@ss/é w~>"),
        ("${env+urienc:A}", "p%40ss%2F%C3%A9%20w~"),
        (&format!("<${{file:{}}}>", file.path().display()), "<${env:A}\nline>"),
        ("OPS$${env:EMPTY}", "OPS$"),
        ("${text:$}{env:A} ${text: a:b }", "${env:A}  a:b "),
        (plain, plain),
    ];
    for (written, meant) in cases {
        assert_eq!(resolve(written).await.unwrap().node.as_str(), Some(meant));
    }
}

#[tokio::test]
async fn values_resolve_at_any_depth_but_keys_and_internal_notes_do_not() {
    let tree = |value| json!({"a": [{"${text:k}": value}, 5, null], "__source__": ["${no:such}"]});
    assert_eq!(resolve(tree("${text:v}")).await.unwrap().node, tree("v").into());
    assert!(References::parse(&tree("${1}").into()).unwrap().is_empty());
}

#[tokio::test]
async fn values_and_errors_keep_their_lines() {
    let yaml = |text: &str| Node::from_yaml(text.as_bytes()).unwrap();
    assert_eq!(resolve(yaml("a: 1\nb: ${env:A}")).await.unwrap().node.get("b").unwrap().line(), Some(2));
    assert_eq!(resolve(yaml("a: ${env:A}\nb: ${env:B}")).await.unwrap_err().line(), Some(2));
}

#[tokio::test]
async fn an_error_names_the_reference_and_says_whether_to_try_again() {
    use ErrorKind::{Invalid, Unresolved};
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("binary"), b"hunter2\xff").unwrap();
    fs::File::create(dir.path().join("large")).unwrap().set_len(MAX_BYTES as u64 + 1).unwrap();
    #[rustfmt::skip]
    let cases = [
        ("${PASS:-hunter2}",         Invalid,    "`${...:...}` has an unknown scheme"),
        ("a${hunter2:x}",            Invalid,    "`${...:...}` has an unknown scheme"),
        ("${:A}",                    Invalid,    "unknown scheme"),
        ("${ENV:A}",                 Invalid,    "unknown scheme"),
        ("${env+:A}",                Invalid,    "unknown modifier"),
        ("${cmd:/bin/echo hunter2}", Invalid,    "`${cmd:...}` is not supported"),
        ("${store:vault:a:b}",       Invalid,    "not supported"),
        ("${env:HUGE}${env:HUGE}",   Invalid,    "more than 20 MiB"),
        ("${env:A}${env:KEY}",       Unresolved, "`${env:KEY}` names a variable that is not set"),
        ("${file:etc/key}",          Unresolved, "absolute"),
        ("${file:DIR}",              Unresolved, "not a regular file"),
        ("${file:DIR/none}",         Unresolved, "/none}` cannot be read"),
        ("${file:DIR/binary}",       Unresolved, "not UTF-8"),
        ("${file:DIR/large}",        Unresolved, "larger than 20 MiB"),
    ];
    for (written, kind, words) in cases {
        let error = resolve(&*written.replace("DIR", dir.path().to_str().unwrap())).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{written}");
        assert!(error.to_string().contains(words) && !format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn only_what_was_looked_up_is_secret() {
    let resolved = resolve("${env:A}${text:refused}").await.unwrap();
    assert_eq!(resolved.scrubber.scrub("p@ss/é w~ refused"), "[secret] refused");
    assert!(!format!("{resolved:?}").contains("p@ss"));
}
