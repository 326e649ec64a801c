//! Pings hosts.

mod address;
mod charts;
mod config;
mod statistics;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use gleaner_sdk::charts::{ChartSet, Samples};
use gleaner_sdk::net::TlsOptions;
use gleaner_sdk::net::icmp::{self, Echoes, Pinger};
use gleaner_sdk::{Collector, Env, Error, Result};
use tokio::time::Instant;

use self::address::{Address, Resolver};
use self::charts::HOST;
use self::config::{Config, Smoothing};
use self::statistics::History;
use crate::probing::{Complaint, together};

/// The most that a collection takes, however rare it is. The host would end it at two minutes.
const LONGEST: Duration = Duration::from_secs(100);

/// The `ping` module.
pub(crate) struct Ping {
    hosts: Vec<Host>,
    means: Means,
    smoothing: Smoothing,
}

/// What all hosts of a job are pinged with.
struct Means {
    pinger: Pinger,
    resolver: Arc<Resolver>,
    packets: u16,
    /// What one collection may take.
    time: Duration,
    /// How much of that a look-up may take: half of what the sending leaves.
    lookup_time: Duration,
}

#[derive(Default)]
struct Host {
    name: String,
    address: Address,
    echoes: Echoes,
    failure: Option<Error>,
    history: History,
    complaint: Complaint,
}

impl Collector for Ping {
    const NAME: &str = "ping";
    const UPDATE_EVERY: u32 = 5;
    const CHARTS: &[&ChartSet] = &[&HOST];
    type Config = Config;

    async fn new(config: Config, env: &Env, out: &mut Samples) -> Result<Self> {
        let smoothing = config.smoothing();
        let Config { hosts, network, interface, privileged, packets, interval, .. } = config;
        if hosts.is_empty() || hosts.iter().any(String::is_empty) {
            return Err(Error::invalid_config("`hosts` must list at least one name or address, and no empty one"));
        } else if HashSet::from_iter(&hosts).len() < hosts.len() {
            return Err(Error::invalid_config("`hosts` has a host twice; remove one"));
        } else if interval.0.is_zero() {
            return Err(Error::invalid_config("`interval` must be more than 0"));
        }
        let share = if env.update_every > 1 { 0.95 } else { 0.9 };
        let time = Duration::from_secs(env.update_every.into()).mul_f64(share).min(LONGEST);
        let sending = interval.0 * u32::from(packets - 1);
        if sending >= time {
            out.note("packets", "not all echoes fit in one collection; lower `packets` or `interval`");
        }
        let options = icmp::Options { privileged, interface, packets, interval: interval.0 };
        let means = Means {
            pinger: Pinger::new(options).map_err(Error::new)?,
            resolver: Resolver::new(env.connector("hosts", &TlsOptions::default())?, network),
            packets,
            time,
            lookup_time: (time.saturating_sub(sending) / 2).max(time / 4),
        };
        Ok(Self { hosts: hosts.into_iter().map(|name| Host { name, ..Host::default() }).collect(), means, smoothing })
    }

    async fn collect(&mut self, out: &mut Samples) -> Result<()> {
        let began = Instant::now();
        together(&mut self.hosts, |host| host.ping(&self.means, began)).await;
        for Host { name, echoes, failure, history, complaint, .. } in &mut self.hosts {
            if let Some(shortage) = failure.take_if(|failure| failure.is_shortage()) {
                return Err(shortage);
            }
            history.report(echoes, self.smoothing, &mut out.charts(&HOST, &[name]));
            complaint.update(out, format_args!("echoes to {name} count as lost"), failure.take());
        }
        Ok(())
    }
}

impl Host {
    async fn ping(&mut self, means: &Means, began: Instant) {
        match self.address.get(|| means.resolver.look_up(&self.name), began + means.lookup_time).await {
            Ok(address) => {
                self.echoes = means.pinger.ping(address, began + means.time).await;
                self.failure = self.echoes.failure.take().map(Error::new);
            }
            Err(error) => {
                (self.echoes, self.failure) = (Echoes { sent: means.packets, ..Echoes::default() }, Some(error));
            }
        }
        if self.echoes.round_trips.is_empty() {
            self.address.doubt();
        }
    }
}
