//! The items of a list at some URL.

mod items;
mod yaml;

use std::time::Duration;

use gleaner_config::{PipelineId, Seconds};
use gleaner_net::{HttpClient, HttpOptions, RedactedUrl};
use gleaner_template::{Value, digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::items::{Format, Item};
use super::Discoverer;
use super::poll::{Poll, Polling};
use crate::rules::{Rules, Trust};
use crate::sink::Sink;
use crate::target::{Group, Target};
use crate::{Error, Process, Surroundings};

const MOST_BYTES: u64 = 10 << 20;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Options {
    #[serde(flatten)]
    request: HttpOptions,
    /// The time between two fetches. 0 fetches once.
    interval: Seconds,
    /// How the list is written. `auto` goes by the answer's content type, or else tries JSON and then YAML.
    format: Format,
    /// Let items hold `env` and `store` references, and name programs, local files and sockets. Whoever controls the
    /// list can then have those secrets sent anywhere.
    trust_references: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            request: HttpOptions::new("", Duration::from_secs(2)),
            interval: Seconds::from_secs(60),
            format: Format::Auto,
            trust_references: false,
        }
    }
}

pub(super) struct Http(Options);

impl Discoverer for Http {
    type Options = Options;
    type Feed = Polling<List>;

    fn new(options: Options, _: &dyn Process) -> Result<Self, Error> {
        options.request.check()?;
        Ok(Self(options))
    }

    fn fields(&self) -> Vec<&'static str> {
        vec!["Item"]
    }

    fn trust(&self) -> Trust {
        if self.0.trust_references { Trust::References } else { Trust::Remote }
    }

    fn feeds(&self, _: &PipelineId, _: &Rules, surroundings: &Surroundings) -> Vec<Self::Feed> {
        let source = List { options: self.0.clone(), surroundings: surroundings.clone() };
        vec![Polling { source, interval: Some(self.0.interval.0).filter(|interval| !interval.is_zero()) }]
    }

    /// Only a GET is sure to change nothing.
    async fn test(&self, surroundings: &Surroundings) -> Result<bool, Error> {
        let is_harmless = matches!(self.0.request.method.as_str(), "" | "GET");
        if is_harmless {
            fetch(&self.0, surroundings).await?;
        }
        Ok(is_harmless)
    }
}

pub(super) struct List {
    options: Options,
    surroundings: Surroundings,
}

impl Poll for List {
    async fn poll(&mut self, sink: &mut Sink) -> Result<(), Error> {
        let url = RedactedUrl::parse(self.options.request.url.expose()).to_string();
        let place = url.split_once('?').map_or(url.as_str(), |(place, _)| place);
        // It must not depend on the item, or a change that the rules ignore would restart the job.
        let source = format!("discoverer=http,url={place},hash={:x}", digest(place));
        for Item { digest, name, value } in fetch(&self.options, &self.surroundings).await? {
            let key = format!("{digest:016x}");
            let id = format!("http_{}_{key}", name.unwrap_or_else(|| format!("item-{key}")));
            let targets = vec![Target { id, fields: Value::record([("Item", value)]) }];
            sink.put(Group { source: source.clone(), key, targets }).await;
        }
        Ok(())
    }
}

/// Each fetch has a client of its own, which reads the TLS files anew and leaves no connection open.
async fn fetch(options: &Options, Surroundings { net, isolated, .. }: &Surroundings) -> Result<Vec<Item>, Error> {
    let mut client = HttpClient::new(&options.request, net, isolated).await?;
    let answer = client.answer(MOST_BYTES).await?;
    let format = options.format.given(answer.header("content-type").unwrap_or_default());
    let items = isolated.run(move || items::parse(&answer.body, format)).await.map_err(Error::new)?;
    items.map_err(|flaw| Error::new(format_args!("{}: {flaw}", client.url())))
}

#[cfg(test)]
mod tests;
