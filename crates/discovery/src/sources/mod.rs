//! The discoverers.

mod docker;
mod http;
mod k8s;
mod listeners;
mod period;
mod poll;
mod snmp;
#[cfg(test)]
mod trial;

use gleaner_config::{DiscovererKind, PipelineId};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::pipeline::Maker;
use crate::rules::{Rules, Trust};
use crate::sink::Sink;
use crate::{Error, Process, Surroundings};

pub(crate) fn of(kind: DiscovererKind) -> Maker {
    match kind {
        DiscovererKind::Listeners => Maker::of::<listeners::Listeners>(),
        DiscovererKind::Kubernetes => Maker::of::<k8s::Kubernetes>(),
        DiscovererKind::Http => Maker::of::<http::Http>(),
        DiscovererKind::Snmp => Maker::of::<snmp::Snmp>(),
        DiscovererKind::Docker => Maker::of::<docker::Docker>(),
    }
}

/// One way of finding targets, with its options checked.
pub(crate) trait Discoverer: Sized + Send + Sync + 'static {
    /// `Default` gives the value of each that is absent, and doc comments become its form.
    type Options: Default + Serialize + DeserializeOwned + JsonSchema;
    type Feed: Feed;

    /// Touches neither a file nor the network. What could be mended without a change of the options is no error here.
    fn new(options: Self::Options, process: &dyn Process) -> Result<Self, Error>;

    /// Those that its targets can have, but for `TUID` and `Hash`. A field of a field is given as `Credential.Name`.
    fn fields(&self) -> Vec<&'static str>;

    fn trust(&self) -> Trust {
        Trust::Inert
    }

    /// What is to be read, side by side.
    fn feeds(&self, id: &PipelineId, rules: &Rules, surroundings: &Surroundings) -> Vec<Self::Feed>;

    /// Reads the source once. `false` means that it cannot be tried.
    fn test(&self, surroundings: &Surroundings) -> impl Future<Output = Result<bool, Error>> + Send;
}

/// Reads one source, and has groups of its own.
pub(crate) trait Feed: Send + 'static {
    /// Keeps `sink` up to date, and returns `Ok` only if there will never be more to tell.
    ///
    /// After an error its groups stay, and it is run again after a pause. It may be dropped at any `await`.
    fn run(&mut self, sink: &mut Sink) -> impl Future<Output = Result<(), Error>> + Send;
}
