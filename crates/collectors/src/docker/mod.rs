//! Lists the containers of a Docker or Podman engine, with one request in most collections.

mod api;
mod charts;
mod config;
mod functions;
mod health;
mod rare;
#[cfg(test)]
mod tests;

use std::time::Duration;

use gleaner_sdk::charts::{ChartSet, Samples};
use gleaner_sdk::config::SimplePatterns;
use gleaner_sdk::function::Functions;
use gleaner_sdk::{Collector, Env, Result};

use self::api::{Access, Api, Container};
use self::charts::{CONTAINER, ENGINE, HEALTHS, STATES};
use self::config::Config;
use self::health::Healths;
use self::rare::{Images, Rare, Sizes};

/// The `docker` module.
pub(crate) struct Docker {
    access: Access,
    /// Given up after a failure, since the engine may have been replaced by another version.
    api: Option<Api>,
    selector: SimplePatterns,
    shows_arguments: bool,
    healths: Healths,
    images: Rare<Images>,
    sizes: Option<Rare<Sizes>>,
}

impl Collector for Docker {
    const NAME: &str = "docker";
    const STOCK_JOBS: Option<&str> = Some("jobs: [{name: local}]");
    const CHARTS: &[&ChartSet] = &[&ENGINE, &CONTAINER];
    const JOB_FUNCTIONS: Option<fn(&Self) -> Functions> =
        Some(|docker| functions::all(docker.access.clone(), docker.shows_arguments));
    type Config = Config;

    async fn new(config: Config, env: &Env, _: &mut Samples) -> Result<Self> {
        Ok(Self {
            access: Access::new(&config, env)?,
            api: None,
            selector: config.container_selector,
            shows_arguments: config.functions.show_values,
            healths: Healths::default(),
            images: Rare::new("images"),
            sizes: config.collect_container_size.then(|| Rare::new("the sizes of containers")),
        })
    }

    async fn collect(&mut self, out: &mut Samples) -> Result<()> {
        let api = match self.api.take() {
            Some(api) => api,
            None => self.access.connect().await?,
        };
        let listing = api.containers(None).await?;
        let containers = listing.items()?;
        self.healths.refresh(&api, &containers).await?;
        self.images.refresh(rare::images(&api, &containers), out).await;
        if let Some(sizes) = &mut self.sizes {
            sizes.refresh(rare::sizes(&api), out).await;
        }
        self.stage_totals(&containers, out);
        containers.iter().for_each(|container| self.stage(container, out));
        self.api = Some(api);
        Ok(())
    }

    fn timeout(config: &Config) -> Duration {
        config.timeout.0
    }
}

impl Docker {
    fn stage_totals(&self, containers: &[Container<'_>], out: &mut Samples) {
        let mut charts = out.charts(&ENGINE, &[]);
        let [running, paused] =
            ["running", "paused"].map(|state| containers.iter().filter(|it| it.state == state).count());
        for (key, count) in [("running", running), ("paused", paused), ("exited", containers.len() - running - paused)]
        {
            charts.set(key, count as i64);
        }
        let healths = Vec::from_iter(containers.iter().map(|container| self.healths.of(container)));
        for health in HEALTHS {
            charts.set(health, healths.iter().filter(|&it| it == health).count() as i64);
        }
        if let Some(Images { used, unused, bytes }) = self.images.answer {
            charts.set("active", used).set("dangling", unused).set("size", bytes);
        }
    }

    fn stage(&self, container: &Container<'_>, out: &mut Samples) {
        let is_selected = |name: &&str| self.selector.as_str().is_empty() || self.selector.matches(name);
        let Some(name) = container.name().filter(is_selected).filter(|_| !container.asks_to_be_ignored()) else {
            return;
        };
        let fields = [name, &container.image];
        let mut charts = out.charts(&CONTAINER, &fields);
        charts.set_state(STATES, &container.state).set_state(HEALTHS, self.healths.of(container));
        if let Some(&bytes) = self.sizes.as_ref().and_then(|sizes| sizes.answer.as_ref()?.get(&*container.id)) {
            charts.set("writable_layer", bytes);
        }
    }
}
