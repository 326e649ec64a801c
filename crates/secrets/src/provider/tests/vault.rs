use std::time::Duration;

use gleaner_config::StoreKind::Vault;
use jiff::fmt::rfc2822::DateTimePrinter;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Store, World, fails, pass};

const KEY: &str = "kv/db#pass";
const READ: &str = "GET /v1/kv/db";
const LOGIN: &str = "POST /v1/auth/approle/login";
const RENEW: &str = "POST /v1/auth/token/renew-self";
const LOOK_UP: &str = "GET /v1/auth/token/lookup-self";

const SECRET: &str = r#"{"data": {"pass": "plum"}}"#;
const FORBIDDEN: &str = r#"{"errors": ["1 error occurred:\n\t* permission denied\n\n"]}"#;
const INVALID: &str = r#"{"errors": ["2 errors occurred:\n\t* permission denied\n\t* invalid token\n\n"]}"#;

fn lease(token: &str, seconds: u64) -> Value {
    json!({"auth": {"client_token": token, "lease_duration": seconds, "renewable": true}, "data": null})
}

fn with_token(world: &World) -> Store {
    world.store(Vault, json!({"mode": "token", "mode_token": {"token": " MARK "}}))
}

fn with_role(world: &World) -> Store {
    world.store(Vault, json!({"mode": "approle", "mode_approle": {"role_id": "MARK-role", "secret_id": "MARK-id"}}))
}

/// A store that holds the token `MARK-1`, which lives for `seconds`.
async fn logged_in(seconds: u64) -> (World, Store) {
    let world = World::new().await;
    let store = with_role(&world);
    world.mock.ok(lease("MARK-1", seconds)).ok(SECRET);
    store.get(KEY).await.unwrap();
    assert_eq!(world.mock.heard([LOGIN, READ])[0].body, r#"{"role_id":"MARK-role","secret_id":"MARK-id"}"#);
    (world, store)
}

/// In minutes, since the clock also runs by itself.
async fn upkeep(store: &Store) -> Option<u64> {
    store.provider.upkeep().await.map(|wait| (wait.as_secs() + 30) / 60)
}

#[tokio::test]
async fn both_versions_of_kv_are_read() {
    let world = World::new().await;
    let store = with_token(&world);
    let metadata =
        json!({"created_time": "2026-01-02T03:04:05Z", "deletion_time": "", "destroyed": false, "version": 1});
    world.mock.ok(json!({"data": {"data": {"pass": "two"}, "metadata": metadata}}));
    world.mock.ok(json!({"data": {"pass": "one", "data": {"pass": "inner"}, "metadata": {"version": 1}}}));
    assert_eq!(store.get("/kv//./data/é %23%2541%#pass").await.unwrap(), "two");
    assert_eq!(store.get(KEY).await.unwrap(), "one");
    let heard = world.mock.heard(["GET /v1/kv/data/%C3%A9%20%23%2541%25", READ]);
    assert_eq!((&*heard[0].headers["x-vault-token"], heard[0].headers.get("x-vault-namespace")), ("MARK", None));
    assert_eq!(upkeep(&store).await, None);
}

#[tokio::test]
async fn a_token_file_is_read_at_every_fetch() {
    let world = World::new().await;
    let store = world.store(Vault, json!({"mode": "token_file", "mode_token_file": {"path": world.write("t", "")}}));
    for token in ["MARK-1", "MARK-2"] {
        world.write("t", format!("{token}\n"));
        world.mock.ok(SECRET);
        store.get(KEY).await.unwrap();
        assert_eq!(world.mock.heard([READ])[0].headers["x-vault-token"], token);
    }
    for (content, words) in [
        (&b" \n"[..], "`mode_token_file.path` is empty"),
        (b"MARK\xff", "is not UTF-8"),
        (b"MARK\nMARK", "has a line break"),
        (&vec![b'a'; (1 << 20) + 1], "larger than 1 MiB"),
    ] {
        world.write("t", content);
        fails(store.get(KEY).await, words);
    }
    world.mock.heard([]);
}

#[tokio::test]
async fn odd_answers_are_put_in_our_own_words() {
    let world = World::new().await;
    let store = with_token(&world);
    let gone = |time, destroyed| {
        let metadata = json!({"created_time": "MARK", "deletion_time": time, "destroyed": destroyed, "version": 2});
        json!({"data": {"data": null, "metadata": metadata}}).to_string()
    };
    #[rustfmt::skip]
    let cases: &[(_, &str, _, _)] = &[
        (204, "",                          false, "status 204; the answer is empty"),
        (200, r#"{"data": null}"#,         false, "holds no data"),
        (200, r#"{"data": "MARK"}"#,       false, "holds no data"),
        (200, &gone("MARK", false),        false, "holds no data"),
        (200, "<html>MARK",                false, "not in the form"),
        (200, &"MARK".repeat(262_145),     false, "limit of 1048576 bytes"),
        (404, &gone("MARK", false),        false, "status 404 (deleted)"),
        (404, &gone("", true),             false, "status 404 (destroyed)"),
        (404, r#"{"errors": []}"#,         false, "needs `data/`"),
        (307, "MARK",                      false, "redirects are not followed"),
        (500, r#"{"errors": ["MARK"]}"#,   false, "cannot read from Vault: status 500"),
        (403, FORBIDDEN,                   true,  "status 403 (permission denied)"),
        (403, INVALID,                     true,  "status 403 (invalid token)"),
    ];
    for &(status, body, is_denied, words) in cases {
        world.mock.answer(status, body);
        let error = fails(store.get(KEY).await, words);
        assert_eq!((error.is_denied(), error.throttled()), (is_denied, None), "{error}");
        world.mock.heard([READ]);
    }
}

#[tokio::test]
async fn throttling_is_reported_with_the_pause_that_was_asked_for() {
    let world = World::new().await;
    let store = with_token(&world);
    let throttled = async |status, pause: &str, body| {
        world.mock.answer_with(status, &format!("Retry-After: {pause}"), body);
        fails(store.get(KEY).await, &format!("status {status}")).throttled().unwrap()
    };
    assert_eq!(throttled(429, "7", "MARK").await, Some(Duration::from_secs(7)));
    assert_eq!(throttled(503, "MARK", r#"{"errors": ["Vault is sealed"]}"#).await, None);
    assert_eq!(throttled(503, "Sun, 06 Nov 1994 08:49:37 GMT", "").await, Some(Duration::ZERO));
    let later = DateTimePrinter::new().timestamp_to_rfc9110_string(&(Timestamp::now() + SignedDuration::from_hours(1)));
    assert!((3500..=3600).contains(&throttled(429, &later.unwrap(), "").await.unwrap().as_secs()));
}

#[tokio::test]
async fn a_test_tells_a_narrow_token_from_a_wrong_one() {
    let world = World::new().await;
    let Store { provider, .. } = with_token(&world);
    world.mock.ok("{}").answer(403, FORBIDDEN).answer(403, r#"{"errors": ["permission denied"]}"#);
    for is_live in [true, false, false] {
        assert_eq!(provider.test().await.unwrap(), is_live);
    }
    world.mock.answer(403, INVALID).answer(403, r#"{"errors": ["permission denied", "MARK"]}"#).answer(403, "");
    for _ in 0..3 {
        assert!(fails(provider.test().await, "status 403").is_denied());
    }
    world.mock.heard([LOOK_UP; 6]);

    let Store { provider, .. } = with_role(&world);
    world.mock.answer(403, FORBIDDEN).ok(lease("MARK", 60)).ok("{}");
    fails(provider.test().await, "cannot log in to Vault: status 403");
    pass(10).await;
    assert!(provider.test().await.unwrap());
    world.mock.heard([LOGIN, LOGIN, LOOK_UP]);
}

#[tokio::test]
async fn a_role_logs_in_at_its_mount_and_namespace_with_what_its_file_holds_then() {
    let world = World::new().await;
    let file = world.write("proof", "");
    for (mode, options, field) in [
        ("approle", json!({"role_id": "a", "secret_id_file": file, "mount": "/east/one/"}), "secret_id"),
        ("kubernetes", json!({"role": "a", "token_file": file, "mount": "east/one"}), "jwt"),
    ] {
        let store = world.store(Vault, json!({"mode": mode, format!("mode_{mode}"): options, "namespace": "team"}));
        world.write("proof", "MARK-old");
        world.mock.answer(400, r#"{"errors": ["MARK-old is invalid"]}"#).ok(lease("MARK-1", 3600)).ok(SECRET);
        assert!(fails(store.get(KEY).await, "cannot log in to Vault: status 400").is_denied());
        world.write("proof", "MARK-\"new\"\n");
        assert_eq!(store.get(KEY).await.unwrap(), "plum");

        let heard = world.mock.heard(["POST /v1/auth/east/one/login", "POST /v1/auth/east/one/login", READ]);
        assert_eq!(serde_json::from_str::<Value>(&heard[1].body).unwrap()[field], "MARK-\"new\"");
        assert!(heard.iter().all(|heard| heard.headers["x-vault-namespace"] == "team"));
        assert_eq!(heard[2].headers["x-vault-token"], "MARK-1");
    }
}

#[tokio::test]
async fn a_token_is_renewed_when_used_past_half_of_its_life_and_replaced_after_its_end() {
    let (world, store) = logged_in(3600).await;
    pass(1700).await;
    world.mock.ok(SECRET).ok(lease("MARK-1", 3600)).ok(SECRET).ok(lease("MARK-2", 3600)).ok(SECRET);
    for seconds in [100, 3600, 0] {
        store.get(KEY).await.unwrap();
        pass(seconds).await;
    }
    let heard = world.mock.heard([READ, RENEW, READ, LOGIN, READ]);
    assert_eq!([1, 2, 4].map(|index| &heard[index].headers["x-vault-token"]), ["MARK-1", "MARK-1", "MARK-2"]);
}

#[tokio::test]
async fn a_token_that_cannot_be_renewed_is_replaced_at_its_next_use() {
    for (status, renewal) in [(403, INVALID.to_owned()), (400, String::new()), (200, lease("MARK-1", 1790).to_string())]
    {
        let (world, store) = logged_in(3600).await;
        pass(1800).await;
        world.mock.answer(status, renewal).ok(lease("MARK-2", 3600)).ok(SECRET);
        assert_eq!((upkeep(&store).await, upkeep(&store).await), (None, None));
        store.get(KEY).await.unwrap();
        assert_eq!(world.mock.heard([RENEW, LOGIN, READ])[2].headers["x-vault-token"], "MARK-2");
    }
}

#[tokio::test]
async fn upkeep_renews_in_time_and_outlasts_an_outage() {
    let (world, store) = logged_in(7200).await;
    assert_eq!(upkeep(&store).await, Some(60));
    world.mock.heard([]);
    world.mock.answer(503, "").ok(lease("MARK-1", 7200)).ok(lease("MARK-1", 4800));
    for (seconds, next) in [(3600, Some(30)), (1800, Some(60)), (3600, Some(40)), (4800, None)] {
        pass(seconds).await;
        assert_eq!(upkeep(&store).await, next);
    }
    world.mock.heard([RENEW; 3]);
}

#[tokio::test]
async fn a_token_without_an_end_needs_no_upkeep() {
    let (world, store) = logged_in(0).await;
    pass(30 * 86_400).await;
    world.mock.ok(SECRET);
    assert_eq!((upkeep(&store).await, store.get(KEY).await.unwrap()), (None, "plum".to_owned()));
    world.mock.heard([READ]);
}

#[tokio::test]
async fn a_revoked_token_is_replaced_but_a_forbidden_path_keeps_the_login() {
    let (world, store) = logged_in(3600).await;
    world.mock.answer(403, FORBIDDEN).ok("{}");
    assert!(!fails(store.get(KEY).await, "let the role's policies read this path").is_denied());
    world.mock.heard([READ, LOOK_UP]);

    world.mock.answer(403, INVALID).ok(lease("MARK-2", 3600)).ok(SECRET);
    assert_eq!(store.get(KEY).await.unwrap(), "plum");
    world.mock.heard([READ, LOGIN, READ]);

    // Older versions of Vault answer so for a revoked token.
    world.mock.answer(403, FORBIDDEN).answer(403, FORBIDDEN).ok(lease("MARK-3", 3600)).ok(SECRET);
    assert_eq!(store.get(KEY).await.unwrap(), "plum");
    assert_eq!(world.mock.heard([READ, LOOK_UP, LOGIN, READ])[3].headers["x-vault-token"], "MARK-3");
}
