//! Each service against a mock on loopback. Every endpoint of every store here points at that mock.

mod aws;
mod azure;
mod gcp;
mod keys;
mod options;
mod session;
mod vault;

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::Arc;

use gleaner_config::StoreKind;
use gleaner_net::Net;
use gleaner_runtime::Owner;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Key, Provider, ProviderError, Surroundings};
use crate::mock::{Mock, pass};

/// A process with its own variables and files, and a server for it to talk to.
struct World {
    mock: Mock,
    variables: HashMap<String, String>,
    folder: TempDir,
    owner: Owner,
}

struct Store {
    kind: StoreKind,
    provider: Provider,
}

impl World {
    async fn new() -> Self {
        let (folder, owner) = (TempDir::new().unwrap(), Owner::attach("test").unwrap());
        Self { mock: Mock::start().await, variables: HashMap::new(), folder, owner }
    }

    fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    /// Returns the file's path.
    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    fn surroundings(&self) -> Surroundings {
        let variables = self.variables.clone();
        Surroundings {
            net: Net::new("test", |_| None),
            isolated: self.owner.context().isolated("store", 1),
            env: Arc::new(move |name| variables.get(name).cloned()),
        }
    }

    fn store(&self, kind: StoreKind, mut options: Value) -> Store {
        let properties = super::schema(kind)["properties"].as_object().unwrap();
        for (name, _) in properties.iter().filter(|(_, property)| property["format"] == "address") {
            if options.get(name).is_none() {
                options[name] = json!(self.mock.url);
            }
        }
        options["timeout"] = json!(60);
        let (provider, warnings) = Provider::new(kind, &options.into(), self.surroundings()).unwrap();
        assert_eq!(warnings, []);
        Store { kind, provider }
    }
}

impl Store {
    async fn get(&self, key: &str) -> Result<String, ProviderError> {
        let key = Key::parse(self.kind, key)?;
        Ok(key.pick(&self.provider.fetch(&key.document).await?)?.expose().to_owned())
    }
}

/// Every credential and every server's text here has `MARK` in it, so this also shows that none is in the error.
#[track_caller]
fn fails<T: Debug>(outcome: Result<T, ProviderError>, words: &str) -> ProviderError {
    let error = outcome.unwrap_err();
    assert!(error.to_string().contains(words), "wanted {words:?} in: {error}");
    assert!(!format!("{error} {error:?}").contains("MARK"), "{error:?}");
    error
}

#[tokio::test]
async fn a_provider_and_its_futures_can_cross_threads_and_it_shows_no_credential() {
    fn shareable(_: &(impl Send + Sync)) {}
    fn sendable(_: impl Future + Send) {}
    let options = json!({"mode": "token", "mode_token": {"token": "MARK"}});
    let Store { provider, .. } = World::new().await.store(StoreKind::Vault, options);
    shareable(&provider);
    sendable(provider.fetch(""));
    sendable(provider.test());
    sendable(provider.upkeep());
    assert!(!format!("{provider:?}").contains("MARK"));
}
