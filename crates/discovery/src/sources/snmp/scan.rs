//! Asking each address of one network.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use gleaner_net::snmp::{self, Keys, Make};
use gleaner_template::{Value, digest};
use tokio::sync::{Mutex, Semaphore};
use tracing::warn;

use super::cache::{Cache, Sighting};
use super::credential::Credential;
use super::device::Device;
use crate::sink::Sink;
use crate::sources::poll::Poll;
use crate::target::{Group, Target};
use crate::{Error, Surroundings};

/// However many networks a pipeline has, its probes leave descriptors for the jobs.
const MOST_SOCKETS: usize = 256;
/// For a device that has answered before, whose jobs one lost packet must not end.
const RETRIES: u32 = 2;

pub(super) struct Network {
    /// `<subnet>:<credential's name>`.
    pub(super) name: String,
    pub(super) addresses: Vec<IpAddr>,
    pub(super) credential: Credential,
}

#[derive(Clone, Copy)]
pub(super) struct Settings {
    /// With `None`, a device is never asked twice.
    pub(super) ttl: Option<Duration>,
    pub(super) timeout: Duration,
    pub(super) parallel: usize,
    pub(super) port: u16,
}

/// What the scans of one pipeline share.
pub(super) struct Shared {
    settings: Settings,
    surroundings: Surroundings,
    cache: Cache,
    sockets: Semaphore,
    makes: Mutex<BTreeMap<String, Make>>,
}

impl Shared {
    pub(super) fn new(pipeline: &str, networks: &[Arc<Network>], settings: Settings, around: &Surroundings) -> Self {
        let cache = Cache::new(pipeline, settings.port, networks.iter().map(|it| it.name.clone()).collect(), around);
        let (sockets, makes) = (Semaphore::new(MOST_SOCKETS), Mutex::default());
        Self { settings, surroundings: around.clone(), cache, sockets, makes }
    }

    async fn probe(&self, ip: IpAddr, keys: &Keys, is_known: bool) -> (IpAddr, Result<Device, snmp::Error>) {
        let _socket = self.sockets.acquire().await;
        let retries = if is_known { RETRIES } else { 0 };
        (ip, Device::probe((ip, self.settings.port).into(), keys, self.settings.timeout, retries).await)
    }

    /// Each kind of device is looked up once, and one at a time, since that reads megabytes.
    async fn make(&self, sys_object_id: &str) -> Result<Make, Error> {
        let mut known = self.makes.lock().await;
        if let Some(make) = known.get(sys_object_id) {
            return Ok(make.clone());
        }
        let (data_dirs, id) = (self.surroundings.process.data_dirs(), sys_object_id.to_owned());
        let make = self.blocking(move || Make::read(&data_dirs, &id)).await?;
        known.insert(sys_object_id.to_owned(), make.clone());
        Ok(make)
    }

    async fn blocking<T: Send + 'static>(&self, call: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
        self.surroundings.isolated.run(call).await.map_err(Error::new)
    }
}

pub(crate) struct Scan {
    pub(super) network: Arc<Network>,
    pub(super) shared: Arc<Shared>,
}

impl Scan {
    fn group(&self, ip: IpAddr, device: &Device) -> Group {
        let key = ip.to_string();
        let fields = Value::record([
            ("IPAddress", key.as_str().into()),
            ("Port", self.shared.settings.port.to_string().into()),
            ("Credential", self.network.credential.fields.clone()),
            ("SysInfo", device.fields()),
        ]);
        let targets = vec![Target { id: format!("snmp_{ip}_{:x}", digest(&key)), fields }];
        Group { key, source: format!("discoverer=snmp,network={}", self.network.name), targets }
    }
}

impl Poll for Scan {
    async fn poll(&mut self, sink: &mut Sink) -> Result<(), Error> {
        let Self { network, shared } = &*self;
        let mut due: Vec<_> = network.addresses.iter().copied().filter(|ip| sink.owns(&ip.to_string())).collect();
        let mut devices = shared.cache.get(&network.name).await;
        let known = BTreeSet::from_iter(devices.keys().copied());
        devices.retain(|ip, it| due.contains(ip) && shared.settings.ttl.is_none_or(|ttl| it.is_younger_than(ttl)));
        due.retain(|ip| !devices.contains_key(ip));
        for (&ip, sighting) in &devices {
            sink.put(self.group(ip, &sighting.device)).await;
        }
        sink.pass_on().await;

        let login = network.credential.login.clone();
        let keys = shared.blocking(move || Keys::derive(&login)).await?.map_err(Error::new)?;
        let probes = stream::iter(due).map(|ip| shared.probe(ip, &keys, known.contains(&ip)));
        let mut probes = probes.buffer_unordered(shared.settings.parallel);
        let mut misfits = Vec::new();
        while let Some((ip, outcome)) = probes.next().await {
            match outcome {
                Ok(mut device) => {
                    device.make = shared.make(&device.system.sys_object_id).await?;
                    sink.put(self.group(ip, &device)).await;
                    sink.pass_on().await;
                    devices.insert(ip, Sighting::now(device));
                }
                Err(snmp::Error::Unanswered) => {}
                Err(error @ (snmp::Error::Refused | snmp::Error::Answer | snmp::Error::Disorder)) => {
                    misfits.push((ip, error));
                }
                Err(error @ (snmp::Error::Socket(_) | snmp::Error::Login)) => return Err(Error::new(error)),
            }
        }
        if let Some((ip, error)) = misfits.first() {
            warn!(network = network.name, devices = misfits.len(), "{ip}: {error}");
        }
        shared.cache.set(&network.name, devices).await;
        Ok(())
    }
}
