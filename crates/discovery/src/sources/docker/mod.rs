//! The running containers of a Docker or Podman engine.

mod container;

use std::time::Duration;

use gleaner_config::{Address, PipelineId};
use gleaner_net::docker::{self, Engine, List};
use gleaner_net::overlong_list;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::container::Container;
use super::Discoverer;
use super::period::Period;
use super::poll::{Poll, Polling};
use crate::rules::Rules;
use crate::sink::Sink;
use crate::{Error, Process, Surroundings};

const TIMEOUT: Duration = Duration::from_secs(2);
const INTERVAL: Duration = Duration::from_secs(60);
const MOST_BYTES: u64 = 32 << 20;
const NO_LIST: &str = "the answer is not a list of containers; check that `address` is an engine's";

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// The engine, as `unix:///path` or `tcp://host:port`. Empty means `DOCKER_HOST`, or else the usual socket.
    address: Address,
    /// How long one request may take.
    timeout: Period,
    /// The time between two listings.
    interval: Period,
}

impl Default for Options {
    fn default() -> Self {
        Self { address: Address::default(), timeout: Period::of(TIMEOUT), interval: Period::of(INTERVAL) }
    }
}

#[derive(Clone)]
pub(super) struct Docker {
    address: docker::Address,
    timeout: Duration,
    interval: Duration,
}

impl Docker {
    async fn list(&self, query: &[(&str, &str)], surroundings: &Surroundings) -> Result<Vec<Container>, Error> {
        let Surroundings { net, isolated, .. } = surroundings;
        let engine = Engine::connect(&self.address, self.timeout, net, isolated).await.map_err(Error::new)?;
        let body = engine.get(&["containers", "json"], query, MOST_BYTES).await.map_err(Error::new)?;
        match isolated.run(move || serde_json::from_slice::<Option<List<_>>>(&body)).await.map_err(Error::new)? {
            Ok(list) => Ok(list.unwrap_or_default().0),
            Err(error) => Err(Error::new(overlong_list(&error).as_deref().unwrap_or(NO_LIST))),
        }
    }
}

impl Discoverer for Docker {
    type Options = Options;
    type Feed = Polling<Containers>;

    fn new(Options { address, timeout, interval }: Options, process: &dyn Process) -> Result<Self, Error> {
        let address = docker::Address::choose(address.expose(), process.variable("DOCKER_HOST").as_deref());
        Ok(Self {
            address: address.map_err(Error::new)?,
            timeout: timeout.or(TIMEOUT),
            interval: interval.or(INTERVAL),
        })
    }

    fn fields(&self) -> Vec<&'static str> {
        container::FIELDS.into()
    }

    fn feeds(&self, _: &PipelineId, _: &Rules, surroundings: &Surroundings) -> Vec<Self::Feed> {
        let source = Containers { docker: self.clone(), surroundings: surroundings.clone() };
        vec![Polling { source, interval: Some(self.interval) }]
    }

    async fn test(&self, surroundings: &Surroundings) -> Result<bool, Error> {
        self.list(&[("limit", "1")], surroundings).await.map(|_| true)
    }
}

pub(super) struct Containers {
    docker: Docker,
    surroundings: Surroundings,
}

impl Poll for Containers {
    async fn poll(&mut self, sink: &mut Sink) -> Result<(), Error> {
        for container in self.docker.list(&[], &self.surroundings).await? {
            if container.name().is_some_and(|name| sink.admits(name, container.count_targets()))
                && let Some(group) = container.into_group()
            {
                sink.put(group).await;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
