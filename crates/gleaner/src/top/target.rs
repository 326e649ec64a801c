//! One job, scraped once a second.

use std::env;
use std::time::{Duration, Instant};

use gleaner_sdk::bench::{Bench, Server};
use gleaner_sdk::config::Node;
use gleaner_sdk::net::{Net, RedactedUrl};
use gleaner_sdk::runtime::Context;
use gleaner_sdk::{Env, Module, Result};
use tokio::time::sleep_until;

use super::board::Reading;
use super::sample;
use crate::VERSION;

const INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Target {
    title: String,
    module: Module,
    options: Node,
    env: Env,
    /// `None` until the check has passed.
    job: Option<Bench>,
    due: Instant,
    _sample: Option<Server>,
}

impl Target {
    pub(super) fn at(url: &str, module: &Module, context: &Context) -> Self {
        let net = Net::new(&format!("Netdata gleaner.plugin/{VERSION}"), |name| env::var(name).ok());
        Self {
            title: RedactedUrl::parse(url).to_string(),
            module: module.clone(),
            options: Node::default().with("url", url),
            env: Env { job: "top".to_owned(), net, ..Bench::env(context) },
            job: None,
            due: Instant::now(),
            _sample: None,
        }
    }

    /// Serves the sample exporter on loopback, for as long as the target lives.
    pub(super) async fn sample(module: &Module, context: &Context) -> Result<Self> {
        let started = Instant::now();
        let server = Server::start(context, move || sample::page(started.elapsed().as_secs_f64())).await?;
        let target = Self::at(&server.url("/metrics"), module, context);
        Ok(Self { title: format!("{} (built-in sample)", target.title), _sample: Some(server), ..target })
    }

    /// Safe to show.
    pub(super) fn title(&self) -> &str {
        &self.title
    }

    /// Scrapes when the next scrape is due. The first is due at once.
    pub(super) async fn next(&mut self) -> Result<Reading<'_>> {
        sleep_until(self.due.into()).await;
        let at = Instant::now();
        self.due = at + INTERVAL;
        let job = match &mut self.job {
            Some(job) => job.collect().await.map(|()| job)?,
            none => none.insert(Bench::start(&self.module, &self.options, &self.env).await?),
        };
        Ok(Reading { at, charts: job.charts(), losses: job.losses().cloned().collect() })
    }
}
