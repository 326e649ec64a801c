//! The devices in some networks that answer SNMP.
//!
//! Each network is a feed whose groups are keyed by address alone, so a device that two of them reach has one replica.

mod cache;
mod credential;
mod device;
mod scan;
mod subnet;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use gleaner_config::PipelineId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::credential::Credential;
use self::scan::{Network, Scan, Settings, Shared};
use super::Discoverer;
use super::period::Period;
use super::poll::Polling;
use crate::rules::Rules;
use crate::{Error, Process, Surroundings};

const RESCAN_INTERVAL: Duration = Duration::from_secs(30 * 60);
const DEVICE_CACHE_TTL: Duration = Duration::from_secs(12 * 3600);
const TIMEOUT: Duration = Duration::from_secs(1);
const PARALLEL_SCANS: i32 = 32;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// The time between two scans. A negative one scans once.
    rescan_interval: Period,
    /// How long a device that has answered is not asked again. A negative one is for ever.
    device_cache_ttl: Period,
    /// How long one request may take. It is repeated only to a device that has answered before.
    timeout: Period,
    /// How many addresses of one network are asked at once.
    parallel_scans_per_network: i32,
    /// The UDP port of every device.
    #[schemars(range(min = 1))]
    port: u16,
    /// The ways to log in.
    credentials: Vec<credential::Options>,
    /// Where to look.
    networks: Vec<NetworkOptions>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            rescan_interval: Period::of(RESCAN_INTERVAL),
            device_cache_ttl: Period::of(DEVICE_CACHE_TTL),
            timeout: Period::of(TIMEOUT),
            parallel_scans_per_network: PARALLEL_SCANS,
            port: 161,
            credentials: Vec::new(),
            networks: Vec::new(),
        }
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(inline)]
struct NetworkOptions {
    /// An address, `first-last`, `address/bits` or `address/mask`, of at most 512 addresses.
    subnet: String,
    /// The name of one of `credentials`.
    credential: String,
}

pub(super) struct Snmp {
    networks: Vec<Arc<Network>>,
    interval: Option<Duration>,
    settings: Settings,
}

impl Discoverer for Snmp {
    type Options = Options;
    type Feed = Polling<Scan>;

    fn new(options: Options, _: &dyn Process) -> Result<Self, Error> {
        let parallel = Some(options.parallel_scans_per_network).filter(|&count| count > 0).unwrap_or(PARALLEL_SCANS);
        Ok(Self {
            networks: networks(&options.networks, &credentials(&options.credentials)?)?,
            interval: options.rescan_interval.or_never(RESCAN_INTERVAL),
            settings: Settings {
                ttl: options.device_cache_ttl.or_never(DEVICE_CACHE_TTL),
                timeout: options.timeout.or(TIMEOUT),
                parallel: parallel.unsigned_abs() as usize,
                port: options.port,
            },
        })
    }

    fn fields(&self) -> Vec<&'static str> {
        [&["IPAddress", "Port"][..], &credential::FIELDS, &device::FIELDS].concat()
    }

    fn feeds(&self, id: &PipelineId, _: &Rules, surroundings: &Surroundings) -> Vec<Self::Feed> {
        let shared = Arc::new(Shared::new(
            &id.peer.map_or_else(|| id.name.clone(), |peer| format!("{peer}:{}", id.name)),
            &self.networks,
            self.settings,
            surroundings,
        ));
        let scan = |network: &Arc<Network>| Scan { network: network.clone(), shared: shared.clone() };
        self.networks.iter().map(|network| Polling { source: scan(network), interval: self.interval }).collect()
    }

    /// A scan takes too long for an answer, and finding nothing would be no failure.
    async fn test(&self, _: &Surroundings) -> Result<bool, Error> {
        Ok(false)
    }
}

fn credentials(written: &[credential::Options]) -> Result<HashMap<&str, Credential>, Error> {
    let mut credentials = HashMap::new();
    for (index, options) in written.iter().enumerate() {
        let blame = |flaw| Error::new(format_args!("`credentials[{index}]`: {flaw}"));
        if credentials.insert(options.name.as_str(), Credential::new(options).map_err(blame)?).is_some() {
            return Err(blame("an earlier one has the same `name`".into()));
        }
    }
    if credentials.is_empty() { Err(Error::new("`credentials` needs at least one entry")) } else { Ok(credentials) }
}

fn networks(written: &[NetworkOptions], credentials: &HashMap<&str, Credential>) -> Result<Vec<Arc<Network>>, Error> {
    let (mut networks, mut seen) = (Vec::new(), HashSet::new());
    for (index, NetworkOptions { subnet, credential: name }) in written.iter().enumerate() {
        let blame = |flaw| Error::new(format_args!("`networks[{index}]`: {flaw}"));
        let addresses = subnet::addresses(subnet).map_err(blame)?;
        let credential =
            credentials.get(name.as_str()).ok_or_else(|| blame("`credential` names none of `credentials`"))?;
        if !seen.insert((addresses.clone(), name)) {
            return Err(blame("an earlier one has the same addresses and `credential`"));
        }
        let name = format!("{}:{name}", subnet.trim());
        networks.push(Arc::new(Network { name, addresses, credential: credential.clone() }));
    }
    if networks.is_empty() { Err(Error::new("`networks` needs at least one entry")) } else { Ok(networks) }
}

#[cfg(test)]
mod tests;
