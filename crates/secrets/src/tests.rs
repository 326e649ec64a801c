use std::fs;
use std::path::Path;
use std::time::Duration;

use gleaner_config::Node;
use gleaner_net::Net;
use gleaner_runtime::Owner;
use serde_json::json;
use tokio::time::{advance, pause, sleep};

use crate::{Asker, Error, ErrorKind, MAX_BYTES, MAX_TIME, Purpose, Resolved, Resolver, Scope};

fn resolver() -> Resolver {
    Resolver::new(Net::new("test", |_| None), |name| match name {
        "A" => Some(" p@ss/é w~\n".to_owned()),
        "EMPTY" => Some(String::new()),
        "HUGE" => Some("x".repeat(MAX_BYTES / 2 + 1)),
        _ => None,
    })
}

async fn resolve_for(job: &str, resolver: &Resolver, node: impl Into<Node>) -> Result<Resolved, Error> {
    let owner = Owner::attach("test").unwrap();
    let isolated = &owner.context().isolated("files", 1);
    resolver.resolve(&node.into(), Asker { job, purpose: Purpose::Use, stores: &Scope::default(), isolated }).await
}

async fn resolve(node: impl Into<Node>) -> Result<Resolved, Error> {
    resolve_for("east", &resolver(), node).await
}

/// A reference to a shell script in `dir`, which is its working directory.
fn script(dir: &Path, text: &str) -> String {
    fs::write(dir.join("script"), format!("cd {}\n{text}", dir.display())).unwrap();
    format!("${{cmd:/bin/sh {}/script}}", dir.display())
}

/// Real processes take real time, so there is no other way to wait for them.
async fn until(holds: impl Fn() -> bool) {
    let polls = async {
        while !holds() {
            sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(8), polls).await.unwrap();
}

/// Whether the process whose id a script has written to `child` is alive, once it has.
fn child_lives(dir: &Path) -> Option<bool> {
    let id = fs::read_to_string(dir.join("child")).ok().filter(|id| id.ends_with('\n'))?;
    Some(Path::new("/proc").join(id.trim()).join("cwd").exists())
}

#[tokio::test]
async fn a_reference_is_replaced_by_its_value_and_only_once() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "\u{feff}\n ${env:A}\nline\r\n").unwrap();
    let plain = "pa$$word ${A} $${1} ${} $env:A ${env:A";
    let cases = [
        ("<${env:A}|${env:EMPTY}|${env:A}>", "<p@ss/é w~||p@ss/é w~>"),
        ("${env+urienc:A}", "p%40ss%2F%C3%A9%20w~"),
        (&format!("<${{file:{}}}>", file.path().display()), "<${env:A}\nline>"),
        ("<${cmd: /bin/echo  'a   b' $A;}>", "<'a b' $A;>"),
        ("<${cmd:/bin/cat}>", "<>"),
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
    assert!(!resolve(tree("${1}")).await.unwrap().has_references);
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
        ("${env:KEY}${A:-hunter2}",  Invalid,    "unknown scheme"),
        ("${store:vault:a:b}",       Invalid,    "is malformed"),
        ("${store:vault:a:b#c}",     Unresolved, "`${store:vault:a:b#c}` names a store that does not exist"),
        ("${cmd:}",                  Unresolved, "absolute"),
        ("${cmd:echo hunter2}",      Unresolved, "`${cmd:echo ...}` needs an absolute path"),
        ("${cmd:/bin/ls hunter2}",   Unresolved, "exit status: 2"),
        ("${cmd:DIR/binary}",        Unresolved, "cannot be started: Permission denied"),
        ("${cmd:/bin/cat /dev/zero}", Unresolved, "more than 20 MiB"),
        ("${env:HUGE}${env:HUGE}",   Invalid,    "more than 20 MiB"),
        ("${env:A}${env:KEY}",       Unresolved, "`${env:KEY}` names a variable that is not set"),
        ("${file:etc/key}",          Unresolved, "absolute"),
        ("${file:DIR}",              Unresolved, "not a regular file"),
        ("${file:DIR/none}",         Unresolved, "/none}` cannot be read"),
        ("${file:DIR/binary}",       Unresolved, "other than UTF-8"),
        ("${file:DIR/large}",        Unresolved, "more than 20 MiB"),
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

#[tokio::test]
async fn nothing_is_looked_up_unless_all_is_well_formed() {
    let dir = tempfile::tempdir().unwrap();
    assert!(resolve(json!([script(dir.path(), "touch ran"), "${store:vault:a}"])).await.is_err());
    assert!(!dir.path().join("ran").exists());
}

#[tokio::test]
async fn jobs_share_one_run_of_a_command() {
    let (dir, resolver) = (tempfile::tempdir().unwrap(), resolver());
    let counter = script(dir.path(), "echo >> runs; wc -l < runs");
    for (job, want) in [("east", "1 1"), ("west", "1 1"), ("east", "2 2")] {
        let resolved = resolve_for(job, &resolver, &*format!("{counter} {counter}")).await.unwrap();
        assert_eq!(resolved.node.as_str(), Some(want));
    }
}

#[tokio::test]
async fn a_command_that_hangs_is_killed_with_its_children() {
    let dir = tempfile::tempdir().unwrap();
    let reference = script(dir.path(), "sleep 60 & echo $! > child; wait");
    let (outcome, ()) = tokio::join!(resolve(&*reference), async {
        until(|| child_lives(dir.path()) == Some(true)).await;
        pause();
        advance(MAX_TIME).await;
        tokio::time::resume();
    });
    assert!(outcome.unwrap_err().to_string().ends_with("gave no result in 10 seconds"));
    until(|| child_lives(dir.path()) == Some(false)).await;
}

#[tokio::test]
async fn a_command_that_is_no_longer_wanted_is_killed_too() {
    let dir = tempfile::tempdir().unwrap();
    let reference = script(dir.path(), "sleep 60 & echo $! > child; wait");
    tokio::select! {
        outcome = resolve(&*reference) => panic!("{outcome:?}"),
        () = until(|| child_lives(dir.path()) == Some(true)) => {}
    }
    until(|| child_lives(dir.path()) == Some(false)).await;
}

#[tokio::test]
async fn an_agent_that_a_command_leaves_running_neither_holds_it_up_nor_is_killed() {
    let dir = tempfile::tempdir().unwrap();
    let reference = script(dir.path(), "sh -c 'while [ -e script ]; do sleep 0.1; done' & echo $! > child; echo key");
    assert_eq!(resolve(&*reference).await.unwrap().node.as_str(), Some("key"));
    assert_eq!(child_lives(dir.path()), Some(true));
}
