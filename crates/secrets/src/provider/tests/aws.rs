use gleaner_config::StoreKind::Aws;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Store, World, fails, pass};

const READ: &str = "POST /";
const SECRET: &str = r#"{"SecretString": "{\"pass\": \"plum\"}"}"#;
const TASK_PATH: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";

fn store(world: &World, mode: &str) -> Store {
    world.store(Aws, json!({"auth_mode": mode, "region": "eu-west-1"}))
}

async fn with_keys() -> World {
    let mut world = World::new().await;
    world.set("AWS_ACCESS_KEY_ID", " MARK-id\n");
    world.set("AWS_SECRET_ACCESS_KEY", "MARK-key");
    world
}

fn for_an_hour(token: &str) -> Value {
    let end = Timestamp::now() + SignedDuration::from_hours(1);
    json!({"AccessKeyId": "MARK-id", "SecretAccessKey": "MARK-key", "Token": token, "Expiration": end.to_string()})
}

#[tokio::test]
async fn keys_from_the_environment_sign_the_request() {
    let world = with_keys().await;
    let store = store(&world, "env");
    assert!(store.provider.test().await.unwrap());
    world.mock.ok(SECRET);
    assert_eq!(store.get("a/\"b#pass").await.unwrap(), "plum");

    let heard = world.mock.heard([READ]).remove(0);
    assert_eq!(heard.body, r#"{"SecretId":"a/\"b"}"#);
    assert_eq!(heard.headers["x-amz-target"], "secretsmanager.GetSecretValue");
    let day = &heard.headers["x-amz-date"][..8];
    let start = format!(
        "AWS4-HMAC-SHA256 Credential=MARK-id/{day}/eu-west-1/secretsmanager/aws4_request, \
         SignedHeaders=content-type;host;x-amz-date;x-amz-target, Signature="
    );
    assert_eq!(heard.headers["authorization"].strip_prefix(&start).map(str::len), Some(64));
}

#[tokio::test]
async fn a_missing_or_unfit_variable_is_named() {
    let mut world = World::new().await;
    world.set("AWS_ACCESS_KEY_ID", "MARK");
    fails(store(&world, "env").provider.test().await, "`AWS_SECRET_ACCESS_KEY` is not set");
    fails(store(&world, "ecs").provider.test().await, "_RELATIVE_URI` is not set");
    for path in ["MARK", "//MARK", "/MARK#a"] {
        world.set(TASK_PATH, path);
        fails(store(&world, "ecs").provider.test().await, "must be a path");
    }
    world.mock.heard([]);
}

#[tokio::test]
async fn a_tasks_credentials_are_kept_until_they_near_their_end_or_are_refused() {
    let mut world = World::new().await;
    world.set(TASK_PATH, "/v2/MARK?a=b");
    let (store, login) = (store(&world, "ecs"), "GET /v2/MARK?a=b");
    world.mock.ok(for_an_hour("MARK-1")).ok(SECRET).ok(SECRET).ok(for_an_hour("MARK-2"));
    world.mock.ok(SECRET).answer(400, r#"{"__type": "ExpiredTokenException"}"#).ok(for_an_hour("MARK-3")).ok(SECRET);
    for seconds in [0, 3200, 101, 0] {
        pass(seconds).await;
        store.get("db").await.unwrap();
    }
    let heard = world.mock.heard([login, READ, READ, login, READ, READ, login, READ]);
    assert_eq!([2, 4, 7].map(|index| &heard[index].headers["x-amz-security-token"]), ["MARK-1", "MARK-2", "MARK-3"]);
    assert!(heard[1].headers["authorization"].contains("x-amz-date;x-amz-security-token;x-amz-target"));
}

#[tokio::test]
async fn an_instances_credentials_take_three_steps_and_are_not_kept_without_a_date() {
    let world = World::new().await;
    let store = store(&world, "imds");
    let (open, roles) = ("PUT /latest/api/token", "GET /latest/meta-data/iam/security-credentials/");
    for _ in 0..2 {
        world.mock.ok("MARK-session").ok("web+a=b,c@d\n").ok(json!({"AccessKeyId": "a", "SecretAccessKey": "b"}));
        world.mock.ok(SECRET);
        store.get("db").await.unwrap();
        let heard = world.mock.heard([open, roles, &format!("{roles}web+a=b,c@d"), READ]);
        assert_eq!(heard[0].headers["x-aws-ec2-metadata-token-ttl-seconds"], "21600");
        assert_eq!([1, 2].map(|index| &heard[index].headers["x-aws-ec2-metadata-token"]), ["MARK-session"; 2]);
    }
    for (status, role, words) in [
        (200, "../MARK", "no valid role"),
        (200, "..", "no valid role"),
        (200, &"a".repeat(65), "no valid role"),
        (404, "MARK", "attach a role"),
    ] {
        world.mock.ok("MARK-session").answer(status, role);
        fails(store.provider.test().await, words);
        world.mock.heard([open, roles]);
    }
    world.mock.ok("MARK-session").ok("web").ok(json!({"Code": "MARK", "AccessKeyId": "", "SecretAccessKey": ""}));
    fails(store.provider.test().await, "not in the form");
}

#[tokio::test]
async fn refusals_are_known_by_their_codes() {
    let world = with_keys().await;
    let store = store(&world, "env");
    for (code, words, is_denied, is_throttled) in [
        ("ResourceNotFoundException", "no such secret", false, false),
        ("AccessDeniedException", "allow `secretsmanager:GetSecretValue`", false, false),
        ("com.amazon.MARK#ThrottlingException:http://MARK/", "(ThrottlingException)", false, true),
        ("InvalidSignatureException", "this machine's clock", true, false),
        ("MARK", "status 400; check", false, false),
    ] {
        world.mock.answer(400, json!({"__type": code, "message": "MARK"}));
        world.mock.answer_with(400, &format!("X-Amzn-Errortype: {code}"), "");
        for _ in 0..2 {
            let error = fails(store.get("db").await, words);
            assert_eq!((error.is_denied(), error.throttled().is_some()), (is_denied, is_throttled), "{error}");
        }
        world.mock.heard([READ; 2]);
    }
    world.mock.ok(json!({"SecretBinary": "MARK"})).ok("{}");
    fails(store.get("db").await, "the secret is binary");
    fails(store.get("db").await, "not in the form");
}
