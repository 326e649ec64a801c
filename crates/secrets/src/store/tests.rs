//! From a job's references, through a store, to a mock of Vault.

use std::fs;

use gleaner_net::Net;
use gleaner_runtime::Owner;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::mock::{Mock, pass};
use crate::{Asker, ErrorKind};

const READ: &str = "GET /v1/kv/db";
const PASS: &str = "${store:vault:v:kv/db#pass}";
const SECRET: &str = r#"{"data": {"user": "ops", "pass": "plum"}}"#;

struct World {
    mock: Mock,
    folder: TempDir,
    resolver: Resolver,
    isolated: Isolated,
    _owner: Owner,
}

impl World {
    async fn new() -> Self {
        let (owner, resolver) = (Owner::attach("test").unwrap(), Resolver::new(Net::new("test", |_| None), |_| None));
        let (folder, isolated) = (TempDir::new().unwrap(), owner.context().isolated("store", 1));
        Self { mock: Mock::start().await, folder, resolver, isolated, _owner: owner }
    }

    /// Returns a reference to the file.
    fn write(&self, content: &str) -> String {
        fs::write(self.folder.path().join("file"), content).unwrap();
        format!("${{file:{}/file}}", self.folder.path().display())
    }

    async fn build(&self, mode: &str, block: Value) -> Result<Arc<Store>, Error> {
        let options = json!({ "addr": self.mock.url, "timeout": 60, "mode": mode, format!("mode_{mode}"): block });
        let id = StoreId::new(StoreKind::Vault, "v").unwrap();
        Store::build(id, options.into(), self.resolver.clone(), self.isolated.clone())
            .await
            .map(|(store, _)| store.into())
    }

    async fn resolve(&self, store: &Arc<Store>, job: &str, text: &str) -> Result<String, Error> {
        let stores = &Scope::from_iter([store.clone()]);
        let asker = Asker { job, purpose: Purpose::Use, stores, isolated: &self.isolated };
        Ok(self.resolver.resolve(&text.into(), asker).await?.node.as_str().unwrap().to_owned())
    }
}

#[tokio::test]
async fn the_fields_of_one_secret_and_the_jobs_that_want_it_cost_one_read() {
    let world = World::new().await;
    let store = world.build("token", json!({ "token": "t" })).await.unwrap();
    world.mock.ok(SECRET);
    let both = format!("${{store:vault:v:kv/db#user}}:{PASS}");
    let (east, west) = tokio::join!(world.resolve(&store, "east", &both), world.resolve(&store, "west", PASS));
    assert_eq!((&*east.unwrap(), &*west.unwrap()), ("ops:plum", "plum"));
    world.mock.heard([READ]);
}

#[tokio::test]
async fn a_generation_serves_whoever_holds_it_whatever_has_been_built_since() {
    let world = World::new().await;
    let old = world.build("token", json!({ "token": "old" })).await.unwrap();
    let new = world.build("token", json!({ "token": "new" })).await.unwrap();
    for (store, token) in [(new, "new"), (old, "old")] {
        world.mock.ok(SECRET);
        world.resolve(&store, token, PASS).await.unwrap();
        assert_eq!(world.mock.heard([READ])[0].headers["x-vault-token"], token);
    }
}

#[tokio::test]
async fn a_store_that_is_turned_down_reads_its_own_references_again() {
    let world = World::new().await;
    let store = world.build("token", json!({ "token": world.write("first") })).await.unwrap();
    world.mock.answer(403, "{}");
    assert_eq!(world.resolve(&store, "east", PASS).await.unwrap_err().kind(), ErrorKind::Unresolved);
    world.mock.heard([READ]);

    world.write("second");
    pass(REVIEW.as_secs()).await;
    world.mock.answer(403, "{}").ok(SECRET);
    assert_eq!(world.resolve(&store, "east", PASS).await.unwrap(), "plum");
    assert_eq!(world.mock.heard([READ, READ])[1].headers["x-vault-token"], "second");
}

#[tokio::test]
async fn a_login_that_is_denied_is_repeated_after_growing_pauses_however_many_ask() {
    let world = World::new().await;
    world.write("proof");
    let (pod, role) =
        (json!({ "role": "r", "token_file": world.folder.path().join("file") }), json!({ "role_id": "r" }));
    for (mode, options, pauses) in [("kubernetes", pod, [1, 2, 4]), ("approle", role, [10, 960, 960])] {
        let (store, login) = (world.build(mode, options).await.unwrap(), format!("POST /v1/auth/{mode}/login"));
        for pause in pauses {
            world.mock.answer(if mode == "approle" { 400 } else { 403 }, "{}");
            assert!(world.resolve(&store, "east", PASS).await.is_err());
            pass(pause - 1).await;
            assert!(world.resolve(&store, "east", PASS).await.is_err());
            world.mock.heard([&login]);
            pass(1).await;
        }
    }
}

#[tokio::test]
async fn two_stores_are_alike_if_their_options_mean_the_same_and_resolve_to_the_same() {
    let world = World::new().await;
    let fingerprint = async |block| world.build("token", block).await.unwrap().fingerprint();
    let reference = world.write("first");
    let first = fingerprint(json!({ "token": reference })).await;
    assert_eq!(first, fingerprint(json!({ "unknown": 1, "token": reference })).await);
    assert_ne!(first, fingerprint(json!({ "token": "first" })).await);
    assert_ne!(first, fingerprint(json!({ "token": world.write("second") })).await);
}

#[tokio::test]
async fn a_store_cannot_refer_to_a_store_and_shows_nothing_that_its_references_gave() {
    let world = World::new().await;
    assert_eq!(world.build("token", json!({ "token": PASS })).await.unwrap_err().kind(), ErrorKind::Invalid);
    let store = world.build("token_file", json!({ "path": world.write("/no/hunter2") })).await.unwrap();
    for error in [world.resolve(&store, "east", PASS).await.unwrap_err(), store.test().await.unwrap_err()] {
        assert!(error.to_string().contains("[secret]") && !error.to_string().contains("hunter2"), "{error}");
    }
}
