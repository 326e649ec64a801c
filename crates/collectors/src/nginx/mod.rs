//! Reads NGINX's `stub_status` page.

use std::time::Duration;

use gleaner_sdk::charts::{Chart, Dimension, Samples};
use gleaner_sdk::net::{HttpClient, HttpOptions, RedactedUrl};
use gleaner_sdk::{Collector, Env, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The page has about a hundred bytes. This is room for the wrong page, so that the error can say that it is wrong.
const MAX_PAGE: u64 = 1 << 20;

/// Connections and requests of NGINX, from its `stub_status` page.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Config {
    #[serde(flatten)]
    http: HttpOptions,
}

impl Default for Config {
    fn default() -> Self {
        Self { http: HttpOptions::new("http://127.0.0.1/stub_status", Duration::from_secs(1)) }
    }
}

/// The `nginx` module.
pub struct Nginx(HttpClient);

impl Collector for Nginx {
    const NAME: &str = "nginx";
    type Config = Config;

    async fn new(config: Config, env: &Env, out: &mut Samples) -> Result<Self> {
        for chart in charts() {
            out.declare(chart);
        }
        Ok(Self(env.http(&config.http).await?))
    }

    async fn collect(&mut self, out: &mut Samples) -> Result<()> {
        let page = self.0.text(MAX_PAGE).await?;
        read(&page, out).ok_or_else(|| Error::new(NotStubStatus(self.0.url().clone())))
    }

    fn timeout(config: &Config) -> Duration {
        config.http.timeout.0
    }
}

fn charts() -> [Chart; 4] {
    [
        Chart::new("connections", "nginx.connections", "connections")
            .title("Open client connections")
            .family("connections")
            .gauge("active"),
        Chart::new("connections_statuses", "nginx.connections_status", "connections")
            .title("Open connections by what they are doing")
            .family("connections")
            .gauge("reading")
            .gauge("writing")
            .dimension(Dimension::gauge("waiting").named("idle")),
        Chart::new("connections_accepted_handled", "nginx.connections_accepted_handled", "connections/s")
            .title("New connections, and those that were served")
            .family("connections")
            .dimension(Dimension::counter("accepts").named("accepted"))
            .counter("handled"),
        Chart::new("requests", "nginx.requests", "requests/s")
            .title("Requests from clients")
            .family("requests")
            .counter("requests"),
    ]
}

/// Stages the page's numbers, or gives `None` if it is some other page.
fn read(page: &str, out: &mut Samples) -> Option<()> {
    let (totals, states) = page.trim_start().strip_prefix("Active connections:")?.split_once("Reading:")?;
    // Tengine has a fourth total, which is passed over.
    for (text, keys) in
        [(totals, &["active", "accepts", "handled", "requests"][..]), (states, &["reading", "writing", "waiting"])]
    {
        let mut numbers = text.split_ascii_whitespace().filter_map(|word| word.parse().ok());
        for key in keys {
            out.set(key, numbers.next()?);
        }
    }
    Some(())
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is not a status page; add `stub_status;` to that NGINX location, or correct `url`")]
struct NotStubStatus(RedactedUrl);

#[cfg(test)]
mod tests;
