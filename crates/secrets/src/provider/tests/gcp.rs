use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use gleaner_config::StoreKind::Gcp;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Store, World, fails, pass};

const KEY: &str = "p/db";
const READ: &str = "GET /v1/projects/p/secrets/db/versions/latest:access";
const METADATA: &str = "GET /computeMetadata/v1/instance/service-accounts/default/token";
const TOKEN: &str = r#"{"access_token": "MARK-token", "expires_in": 3599}"#;

/// These nine digits and their sum are the customary check of a CRC.
const SECRET: &str = r#"{"payload": {"data": "MTIzNDU2Nzg5", "dataCrc32c": "3808858755"}}"#;

fn with_key_file(world: &World, content: &Value) -> Store {
    let path = world.write("key.json", content.to_string());
    world.store(Gcp, json!({"mode": "service_account_file", "mode_service_account_file": {"path": path}}))
}

fn key_file(world: &World, der: &[u8]) -> Value {
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", BASE64_STANDARD.encode(der));
    json!({"client_email": "me@p.example", "private_key": pem, "token_uri": format!("{}/token", world.mock.url)})
}

#[tokio::test]
async fn the_metadata_servers_token_is_kept() {
    let world = World::new().await;
    let store = world.store(Gcp, json!({"mode": "metadata"}));
    assert!(!store.provider.test().await.unwrap());
    world.mock.ok(TOKEN).ok(SECRET).ok(SECRET);
    assert_eq!([store.get(KEY).await.unwrap(), store.get("p/db/7").await.unwrap()], ["123456789"; 2]);
    let heard = world.mock.heard([METADATA, READ, &READ.replace("latest", "7")]);
    assert_eq!(heard[0].headers["metadata-flavor"], "Google");
    assert_eq!(heard[2].headers["authorization"], "Bearer MARK-token");
}

#[tokio::test]
async fn a_key_file_signs_a_jwt_that_its_public_key_verifies() {
    let (world, key) = (World::new().await, RsaKeyPair::generate(KeySize::Rsa2048).unwrap());
    let file = key_file(&world, key.as_der().unwrap().as_ref());
    let store = with_key_file(&world, &file);
    world.mock.answer(400, json!({"error": "invalid_grant", "error_description": "MARK"})).ok(TOKEN).ok(SECRET);
    assert!(fails(store.get(KEY).await, "status 400 (invalid_grant)").is_denied());
    pass(1).await;
    assert_eq!(store.get(KEY).await.unwrap(), "123456789");

    let body = world.mock.heard(["POST /token", "POST /token", READ]).remove(1).body;
    let jwt = body.strip_prefix("grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion=").unwrap();
    let parts = Vec::from_iter(jwt.split('.').map(|part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap()));
    let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public_key());
    public.verify(jwt.rsplit_once('.').unwrap().0.as_bytes(), &parts[2]).unwrap();

    let [header, claims] = [0, 1].map(|index| serde_json::from_slice::<Value>(&parts[index]).unwrap());
    assert_eq!(header, json!({"alg": "RS256", "typ": "JWT"}));
    let (now, scope) = (claims["iat"].as_i64().unwrap(), "https://www.googleapis.com/auth/cloud-platform");
    assert!(now.abs_diff(Timestamp::now().as_second()) < 60);
    let want = json!({"iss": "me@p.example", "aud": file["token_uri"], "scope": scope, "iat": now, "exp": now + 3600});
    assert_eq!(claims, want);
}

#[tokio::test]
async fn an_unfit_key_file_is_not_quoted() {
    let world = World::new().await;
    fails(with_key_file(&world, &json!("MARK")).get(KEY).await, "must be JSON with `client_email`");
    fails(with_key_file(&world, &key_file(&world, b"MARK")).get(KEY).await, "holds no RSA `private_key`");
    world.mock.heard([]);
}

#[tokio::test]
async fn odd_answers_are_put_in_our_own_words() {
    let world = World::new().await;
    let store = world.store(Gcp, json!({"mode": "metadata"}));
    world.mock.ok(TOKEN).ok(json!({"name": "a"})).ok(json!({"payload": {"dataCrc32c": "0"}}));
    assert_eq!([store.get(KEY).await.unwrap(), store.get(KEY).await.unwrap()], [""; 2]);

    let refusal = |status| json!({"error": {"message": "MARK", "status": status}});
    for (status, body, words) in [
        (200, json!({"payload": {"data": "/w=="}}), "the secret is binary"),
        (200, json!({"payload": {"data": "MARK!"}}), "not in the form"),
        (200, json!({"payload": {"data": "MTIz", "dataCrc32c": "1"}}), "does not match its checksum"),
        (400, refusal("FAILED_PRECONDITION"), "disabled or destroyed"),
        (403, refusal("PERMISSION_DENIED"), "secretmanager.secretAccessor"),
        (404, refusal("MARK"), "no such secret"),
        (429, refusal("RESOURCE_EXHAUSTED"), "limiting the rate"),
    ] {
        world.mock.answer(status, body);
        let error = fails(store.get(KEY).await, words);
        assert_eq!((error.is_denied(), error.throttled().is_some()), (false, status == 429));
    }
}
