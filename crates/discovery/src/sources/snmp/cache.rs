//! The devices that a pipeline has found, and the file in which they outlast a restart.
//!
//! Losing the file costs only a scan, so no trouble with it stops anything.

use std::collections::BTreeMap;
use std::error::Error;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use gleaner_runtime::durable::{Outcome, Receipt, Snapshot, Writer};
use gleaner_runtime::{Context, Isolated};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tokio::time::timeout;
use tracing::warn;

use super::device::Device;
use crate::Surroundings;

const VERSION: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) type Devices = BTreeMap<IpAddr, Sighting>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Sighting {
    /// In seconds since 1970.
    seen: u64,
    #[serde(flatten)]
    pub(super) device: Device,
}

impl Sighting {
    pub(super) fn now(device: Device) -> Self {
        Self { seen: now().as_secs(), device }
    }

    /// A clock that was set back must not make one last for ever.
    pub(super) fn is_younger_than(&self, age: Duration) -> bool {
        now().abs_diff(Duration::from_secs(self.seen)) < age
    }
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    port: u16,
    networks: BTreeMap<String, Devices>,
}

pub(super) struct Cache {
    group: Context,
    isolated: Isolated,
    /// With no daemon there is no directory for it.
    path: Option<PathBuf>,
    state: Mutex<State>,
}

struct State {
    /// It has each of the pipeline's networks, and no other.
    contents: Contents,
    is_read: bool,
    writer: Option<Writer>,
}

impl Cache {
    pub(super) fn new(pipeline: &str, port: u16, networks: Vec<String>, surroundings: &Surroundings) -> Self {
        let Surroundings { process, group, isolated, .. } = surroundings.clone();
        let name = format!("{}-sd-snmp-{pipeline}.json", process.plugin());
        let path = process.variable("NETDATA_LIB_DIR").map(|dir| Path::new(&dir).join(name));
        let networks = networks.into_iter().map(|network| (network, Devices::new())).collect();
        let state = State { contents: Contents { version: VERSION, port, networks }, is_read: false, writer: None };
        Self { group, isolated, path, state: state.into() }
    }

    /// The first call reads the file.
    pub(super) async fn get(&self, network: &str) -> Devices {
        let mut state = self.state.lock().await;
        if let Some(path) = self.path.as_ref().filter(|_| !state.is_read) {
            if let Err(cause) = self.read(path.clone(), &mut state.contents).await {
                warn!("{}: {cause}; all devices are asked again", path.display());
            }
            state.is_read = true;
        }
        state.contents.networks.get(network).cloned().unwrap_or_default()
    }

    pub(super) async fn set(&self, network: &str, devices: Devices) {
        let mut state = self.state.lock().await;
        let has_changed = state.contents.networks.get(network) != Some(&devices);
        state.contents.networks.insert(network.to_owned(), devices);
        let Some(path) = self.path.as_ref().filter(|_| has_changed) else { return };
        let submitted = self.submit(path, &mut state).map_err(|cause| cause.to_string());
        drop(state);
        let cause = match submitted {
            Ok(mut receipt) => match receipt.wait(PATIENCE).await {
                Outcome::Durable(_) => return,
                other => format!("it was not saved ({other:?})"),
            },
            Err(cause) => cause,
        };
        warn!("{}: {cause}; these devices will be asked again after a restart", path.display());
    }

    async fn read(&self, path: PathBuf, contents: &mut Contents) -> Result<(), Box<dyn Error>> {
        let read = self.isolated.run(move || -> Result<_, Box<dyn Error + Send + Sync>> {
            let bytes = path.try_exists()?.then(|| gleaner_config::read_file(&path)).transpose()?;
            Ok(bytes
                .map(|bytes| serde_json::from_slice::<Contents>(&bytes))
                .transpose()
                .map_err(|_| "it is damaged")?)
        });
        match timeout(PATIENCE, read).await??.map_err(|cause| cause.to_string())? {
            Some(Contents { version, .. }) if version != VERSION => {
                return Err(format!("its format is version {version}, from a later release").into());
            }
            Some(Contents { port, mut networks, .. }) if port == contents.port => {
                contents.networks.iter_mut().for_each(|(name, it)| *it = networks.remove(name).unwrap_or_default());
            }
            _ => {}
        }
        Ok(())
    }

    fn submit(&self, path: &Path, state: &mut State) -> Result<Receipt, Box<dyn Error>> {
        let writer = match &mut state.writer {
            Some(writer) => writer,
            none => none.insert(self.group.durable_writer("snmp").build()?),
        };
        let snapshot = Snapshot::new(path.display().to_string(), path, serde_json::to_vec(&state.contents)?);
        Ok(writer.submit(snapshot).map_err(|refusal| refusal.reason.to_string())?)
    }
}
