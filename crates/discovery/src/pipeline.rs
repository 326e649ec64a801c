//! A pipeline that is ready to run, whatever its discoverer.

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use gleaner_config::{Decoder, DiscovererKind, Node, PipelineId};
use serde_json::Value;
use tokio::sync::mpsc::Sender;

use crate::drive::{Report, drive};
use crate::rules::Rules;
use crate::shard::Share;
use crate::sink::{Mistakes, Sink};
use crate::sources::{self, Discoverer};
use crate::{Error, Process, Surroundings};

/// A discoverer whose options are sound, and rules that parse. It can be run any number of times.
pub struct Pipeline {
    id: PipelineId,
    discoverer: Box<dyn Run>,
    rules: Arc<Rules>,
    share: Share,
    mistakes: Mistakes,
}

impl Pipeline {
    /// The JSON Schema of a discoverer's options.
    pub fn schema(kind: DiscovererKind) -> Value {
        (sources::of(kind).schema)()
    }

    /// A discoverer's options as they were written, with their types and defaults. They need not be valid.
    pub fn options(kind: DiscovererKind, options: &Node) -> Result<Value, Error> {
        (sources::of(kind).options)(options)
    }

    /// Touches neither a file nor the network. It also returns the mistakes that do not keep it from running.
    pub fn build(written: &gleaner_config::Pipeline, process: &dyn Process) -> Result<(Self, Vec<Error>), Error> {
        (sources::of(written.id.kind).build)(written, process)
    }

    /// Those that [`build`](Self::build) has returned, and then each way in which a rule has failed on a target.
    pub fn mistakes(&self) -> Vec<Error> {
        self.mistakes.all()
    }

    /// Reads the source once, and renders nothing. `false` means that this discoverer cannot be tried.
    pub async fn test(&self, surroundings: &Surroundings) -> Result<bool, Error> {
        self.discoverer.test(surroundings).await
    }

    /// Finds targets and proposes jobs, for as long as this is polled.
    pub async fn run(&self, surroundings: &Surroundings, reports: Sender<Report>) -> Infallible {
        self.discoverer.run(self, surroundings, reports).await
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline").field("id", &self.id).finish_non_exhaustive()
    }
}

type Build = fn(&gleaner_config::Pipeline, &dyn Process) -> Result<(Pipeline, Vec<Error>), Error>;

/// A discoverer with its type erased.
pub(crate) struct Maker {
    schema: fn() -> Value,
    options: fn(&Node) -> Result<Value, Error>,
    build: Build,
}

impl Maker {
    pub(crate) fn of<D: Discoverer>() -> Self {
        Self {
            schema: || decoder::<D>().schema().clone(),
            options: |node| Ok(serde_json::to_value(decoder::<D>().decode(node)?.0).expect("options serialise as JSON")),
            build: build::<D>,
        }
    }
}

fn decoder<D: Discoverer>() -> Decoder<D::Options> {
    Decoder::with_defaults(&D::Options::default())
}

fn build<D: Discoverer>(
    written: &gleaner_config::Pipeline,
    process: &dyn Process,
) -> Result<(Pipeline, Vec<Error>), Error> {
    let (options, warnings) = decoder::<D>().decode(&written.options)?;
    let discoverer = D::new(options, process).map_err(|error| error.on(written.options.line()))?;
    let (rules, mut mistakes) = Rules::compile(&written.rules, &discoverer.fields(), discoverer.trust())?;
    mistakes.extend(warnings.iter().map(|warning| Error::new(warning).on(warning.line())));
    let share = written.shard.map_or(Ok(Share::ALL), |shard| Share::of(shard, process))?;
    if share.is_empty() {
        mistakes.push(Error::new("this host's ordinal is not below `shard.replicas`, so it gets no target"));
    }
    let (id, discoverer, rules) = (written.id.clone(), Box::new(discoverer), rules.into());
    Ok((Pipeline { id, discoverer, rules, share, mistakes: Mistakes::new(mistakes.clone()) }, mistakes))
}

trait Run: Send + Sync {
    fn test<'a>(&'a self, surroundings: &'a Surroundings) -> BoxFuture<'a, Result<bool, Error>>;
    fn run<'a>(
        &self,
        pipeline: &'a Pipeline,
        surroundings: &'a Surroundings,
        reports: Sender<Report>,
    ) -> BoxFuture<'a, Infallible>;
}

impl<D: Discoverer> Run for D {
    fn test<'a>(&'a self, surroundings: &'a Surroundings) -> BoxFuture<'a, Result<bool, Error>> {
        Box::pin(Discoverer::test(self, surroundings))
    }

    fn run<'a>(
        &self,
        pipeline: &'a Pipeline,
        surroundings: &'a Surroundings,
        reports: Sender<Report>,
    ) -> BoxFuture<'a, Infallible> {
        let Pipeline { id, rules, share, mistakes, .. } = pipeline;
        let sink =
            |feed, notes| Sink::new(feed, rules.clone(), *share, surroundings.process.clone(), mistakes.clone(), notes);
        Box::pin(drive(self.feeds(id, rules, surroundings), sink, reports))
    }
}
