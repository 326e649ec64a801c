//! What an engine is asked, and the parts of its answers that we read.

use std::borrow::Cow;
use std::time::Duration;

use gleaner_sdk::net::docker::{self, Engine, List};
use gleaner_sdk::net::overlong_list;
use gleaner_sdk::{Env, Error, Result};
use serde::Deserialize;

use super::config::{Config, USUAL_ADDRESS};

/// Room for about 20,000 containers.
const MOST_BYTES: u64 = 64 << 20;

/// The way to an engine.
#[derive(Clone)]
pub(super) struct Access {
    address: docker::Address,
    timeout: Duration,
    env: Env,
}

impl Access {
    pub(super) fn new(config: &Config, env: &Env) -> Result<Self> {
        let written = Some(config.address.expose()).filter(|&address| address != USUAL_ADDRESS).unwrap_or_default();
        let address = docker::Address::choose(written, env.variable("DOCKER_HOST").as_deref());
        Ok(Self { address: address.map_err(Error::invalid_config)?, timeout: config.timeout.0, env: env.clone() })
    }

    pub(super) async fn connect(&self) -> Result<Api> {
        let Env { net, isolated, .. } = &self.env;
        Engine::connect(&self.address, self.timeout, net, isolated).await.map(Api).map_err(Error::new)
    }
}

pub(super) struct Api(Engine);

impl Api {
    /// Stopped ones too.
    pub(super) async fn containers(&self, query: Option<(&str, &str)>) -> Result<Listing> {
        let query = Vec::from_iter([("all", "1")].into_iter().chain(query));
        self.0.get(&["containers", "json"], &query, MOST_BYTES).await.map(Listing).map_err(Error::new)
    }

    pub(super) async fn images(&self) -> Result<Listing> {
        self.0.get(&["images", "json"], &[], MOST_BYTES).await.map(Listing).map_err(Error::new)
    }
}

/// An answer, from which its items borrow their text.
pub(super) struct Listing(Vec<u8>);

impl Listing {
    pub(super) fn items<'a, T: Deserialize<'a>>(&'a self) -> Result<Vec<T>> {
        const NO_LIST: &str = "the answer is not the list that was asked for; check that `address` is an engine's";
        match serde_json::from_slice::<Option<List<T>>>(&self.0) {
            Ok(list) => Ok(list.unwrap_or_default().0),
            Err(error) => Err(Error::new(overlong_list(&error).unwrap_or_else(|| NO_LIST.to_owned()))),
        }
    }
}

/// Engines write an empty list or map as `null`, or leave it out.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Container<'a> {
    #[serde(borrow)]
    pub(super) id: Cow<'a, str>,
    names: Option<Vec<String>>,
    #[serde(borrow)]
    pub(super) image: Cow<'a, str>,
    #[serde(borrow, rename = "ImageID")]
    pub(super) image_id: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) state: Cow<'a, str>,
    /// For people, such as `Up 2 hours (healthy)`.
    #[serde(borrow)]
    pub(super) status: Cow<'a, str>,
    /// From version 1.52 of the API on.
    #[serde(borrow)]
    pub(super) health: Option<Verdict<'a>>,
    labels: Option<Labels>,
    pub(super) size_rw: i64,
}

#[derive(Deserialize)]
pub(super) struct Verdict<'a> {
    #[serde(default, borrow, rename = "Status")]
    pub(super) status: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Labels {
    #[serde(default, rename = "netdata.cloud/ignore")]
    ignore: String,
}

impl Container<'_> {
    pub(super) fn name(&self) -> Option<&str> {
        own_name(self.names.as_deref()?)
    }

    pub(super) fn asks_to_be_ignored(&self) -> bool {
        self.labels.as_ref().is_some_and(|it| ["true", "yes"].iter().any(|word| it.ignore.eq_ignore_ascii_case(word)))
    }
}

/// The others, with a slash inside, are what linked containers call it.
pub(super) fn own_name(names: &[String]) -> Option<&str> {
    names.iter().map(|name| name.trim_start_matches('/')).min_by_key(|name| name.contains('/'))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Image<'a> {
    #[serde(borrow)]
    pub(super) id: Cow<'a, str>,
    pub(super) size: i64,
    /// Before version 1.51 of the API, it is always -1.
    pub(super) containers: i64,
}
