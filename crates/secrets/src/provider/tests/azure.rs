use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use gleaner_config::StoreKind::Azure;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Store, World, fails, pass};

const KEY: &str = "east/db";
const READ: &str = "GET /secrets/db?api-version=7.4";
const LOGIN: &str = "POST /corp.example/oauth2/v2.0/token";
const IMDS: &str = "GET /metadata/identity/oauth2/token?api-version=2018-02-01&resource=https%3A%2F%2Fvault.azure.net";
const REQUEST: &str = "grant_type=client_credentials&client_id=app&scope=https%3A%2F%2Fvault.azure.net%2F.default";
const SECRET: &str = r#"{"value": "plum"}"#;

fn token(expires_in: impl Into<Value>) -> Value {
    json!({"access_token": "MARK-token", "expires_in": expires_in.into()})
}

fn principal(world: &World) -> Store {
    let login = json!({"tenant_id": "corp.example", "client_id": "app", "client_secret": "MARK&a=b"});
    world.store(Azure, json!({"mode": "Service_Principal", "mode_service_principal": login}))
}

#[tokio::test]
async fn a_service_principal_logs_in_again_when_its_token_is_refused() {
    let world = World::new().await;
    let store = principal(&world);
    assert!(!store.provider.test().await.unwrap());
    world.mock.ok(token(3599)).ok(SECRET).answer(401, "MARK").ok(token(3599)).ok(SECRET);
    assert_eq!([store.get(KEY).await.unwrap(), store.get(KEY).await.unwrap()], ["plum"; 2]);
    let heard = world.mock.heard([LOGIN, READ, READ, LOGIN, READ]);
    assert_eq!(heard[0].body, format!("{REQUEST}&client_secret=MARK%26a%3Db"));
    assert_eq!(heard[1].headers["authorization"], "Bearer MARK-token");
}

#[tokio::test]
async fn a_tokens_life_is_read_in_any_of_its_forms() {
    let by_date = json!({"access_token": "MARK", "expires_on": (Timestamp::now().as_second() + 3600).to_string()});
    for answer in [token(3600), token("3600"), by_date] {
        let world = World::new().await;
        let store = world.store(Azure, json!({"mode": "managed_identity"}));
        world.mock.ok(&answer).ok(SECRET).ok(SECRET).ok(&answer).ok(SECRET);
        for seconds in [0, 3200, 101] {
            pass(seconds).await;
            store.get(KEY).await.unwrap();
        }
        assert_eq!(world.mock.heard([IMDS, READ, READ, IMDS, READ])[0].headers["metadata"], "true");
    }
}

#[tokio::test]
async fn app_service_and_another_cloud_have_endpoints_of_their_own() {
    let mut world = World::new().await;
    world.set("IDENTITY_ENDPOINT", format!("{}/msi/token", world.mock.url));
    world.set("IDENTITY_HEADER", "MARK-key");
    let options = json!({
        "mode": "managed_identity",
        "mode_managed_identity": {"client_id": "a&b"},
        "scope": "api://vaults/.default",
        "endpoint": format!("{}/{{vault}}/", world.mock.url),
    });
    world.mock.ok(token(60)).ok(SECRET);
    world.store(Azure, options).get(KEY).await.unwrap();
    let login = "GET /msi/token?api-version=2019-08-01&resource=api%3A%2F%2Fvaults&client_id=a%26b";
    let heard = world.mock.heard([login, "GET /east/secrets/db?api-version=7.4"]);
    assert_eq!(heard[0].headers["x-identity-header"], "MARK-key");
}

#[tokio::test]
async fn the_default_chain_takes_the_first_identity_that_is_described() {
    let mut world = World::new().await;
    let first_request = async |world: &World, line| {
        world.mock.ok(token(60)).ok(SECRET);
        world.store(Azure, json!({"mode": "default", "authority_host": ""})).get(KEY).await.unwrap();
        world.mock.heard([line, READ]).remove(0)
    };
    world.set("AZURE_AUTHORITY_HOST", format!("{}/", world.mock.url));
    world.set("AZURE_TENANT_ID", "corp.example");
    world.set("AZURE_CLIENT_ID", "app");
    let managed = format!("{IMDS}&client_id=app");
    first_request(&world, &*managed).await;

    world.set("AZURE_FEDERATED_TOKEN_FILE", world.write("jwt", "MARK-jwt\n"));
    let kind = "urn%3Aietf%3Aparams%3Aoauth%3Aclient-assertion-type%3Ajwt-bearer";
    let federated = format!("{REQUEST}&client_assertion_type={kind}&client_assertion=MARK-jwt");
    assert_eq!(first_request(&world, LOGIN).await.body, federated);

    world.set("AZURE_CLIENT_SECRET", "MARK");
    assert_eq!(first_request(&world, LOGIN).await.body, format!("{REQUEST}&client_secret=MARK"));

    world.mock.answer(401, "");
    fails(world.store(Azure, json!({"mode": "default"})).get(KEY).await, "status 401");
    world.mock.heard([LOGIN]);
}

#[tokio::test]
async fn the_default_chain_ends_with_az_if_the_machine_has_no_identity() {
    let mut world = World::new().await;
    // What it does is in a second file, since a program that was just written can be too busy to start.
    let az = world.write("az", "#!/bin/sh\n. \"$0.sh\"");
    world.set("PATH", format!("/absent::{}", world.folder.path().display()));
    let store = world.store(Azure, json!({"mode": "default"}));
    world.mock.answer(400, "MARK");
    fails(store.get(KEY).await, "check the client id. As the last resort, `az` was not found");
    world.mock.heard([IMDS]);

    set_permissions(&az, Permissions::from_mode(0o755)).unwrap();
    for (script, words) in [("echo MARK >&2; exit 1", "`az` has failed"), ("echo MARK", "`az` gave no token")] {
        world.write("az.sh", script);
        pass(60).await;
        world.mock.answer(400, "");
        fails(store.get(KEY).await, words);
        world.mock.heard([IMDS]);
    }

    world.write("az.sh", r#"echo "{\"accessToken\": \"$*\", \"expiresOn\": \"2001-02-03 04:05:06.000000\"}""#);
    pass(60).await;
    // A metadata service that is only busy must not lead to another identity.
    for status in [404, 410, 429, 500] {
        world.mock.answer(status, "");
        assert!(fails(store.get(KEY).await, "managed identity").throttled().is_some(), "{status}");
        world.mock.heard([IMDS]);
    }
    world.mock.answer(400, "").ok(SECRET).ok(SECRET);
    assert_eq!([store.get(KEY).await.unwrap(), store.get(KEY).await.unwrap()], ["plum"; 2]);
    let arguments = "Bearer account get-access-token --output json --resource https://vault.azure.net";
    assert_eq!(world.mock.heard([IMDS, READ, READ])[2].headers["authorization"], arguments);

    world.set("IDENTITY_ENDPOINT", world.mock.url.clone());
    world.set("IDENTITY_HEADER", "MARK");
    world.mock.answer(401, "");
    assert!(fails(world.store(Azure, json!({"mode": "default"})).get(KEY).await, "`IDENTITY_HEADER`").is_denied());
}

#[tokio::test]
async fn refusals_are_known_by_their_codes() {
    let world = World::new().await;
    let store = principal(&world);
    world.mock.answer(401, json!({"error": "invalid_client", "error_description": "MARK", "error_codes": [7000222]}));
    assert!(fails(store.get(KEY).await, "(AADSTS7000222); the client secret has expired").is_denied());
    pass(1).await;
    world.mock.answer(429, "MARK");
    assert_eq!(fails(store.get(KEY).await, "cannot log in").throttled(), Some(None));
    world.mock.ok(json!({"access_token": ""})).ok(token(3600));
    fails(store.get(KEY).await, "not in the form");

    let refusal = |code, inner| json!({"error": {"code": code, "message": "MARK", "innererror": {"code": inner}}});
    for (status, body, words) in [
        (404, refusal("SecretNotFound", "MARK"), "no such secret"),
        (403, refusal("Forbidden", "SecretDisabled"), "enable the secret"),
        (403, refusal("Forbidden", "ForbiddenByRbac"), "Key Vault Secrets User"),
        (200, json!({"value": ""}), "the secret is empty"),
        (200, json!({"id": "MARK"}), "the secret is empty"),
    ] {
        world.mock.answer(status, body);
        assert!(!fails(store.get(KEY).await, words).is_denied());
    }
}
