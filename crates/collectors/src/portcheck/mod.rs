//! Knocks on the TCP and UDP ports of one host.

mod charts;
mod config;
mod knock;
mod port;
#[cfg(test)]
mod tests;
mod timed;

use std::collections::BTreeSet;
use std::time::Duration;

use gleaner_sdk::charts::{ChartSet, Samples};
use gleaner_sdk::net::{Connector, TlsOptions};
use gleaner_sdk::{Collector, Env, Error, Result, within};
use tokio::time::Instant;

use self::charts::{TCP, UDP};
use self::config::Config;
use self::port::{Port, Protocol};
use crate::probing::together;

/// The longest that a collection waits for its ports. It is enough to see the default `timeout` out.
const PATIENCE: Duration = Duration::from_millis(2500);

/// The `portcheck` module.
pub(crate) struct Portcheck {
    host: String,
    connector: Connector,
    ports: Vec<Port>,
    timeout: Duration,
    /// A port that takes longer is reported by a later collection.
    patience: Duration,
}

impl Collector for Portcheck {
    const NAME: &str = "portcheck";
    const UPDATE_EVERY: u32 = 5;
    const CHARTS: &[&ChartSet] = &[&TCP, &UDP];
    type Config = Config;

    async fn new(config: Config, env: &Env, _: &mut Samples) -> Result<Self> {
        let Config { host, ports, udp_ports, timeout } = config;
        if host.is_empty() {
            return Err(Error::invalid_config("`host` is not set"));
        } else if ports.is_empty() && udp_ports.is_empty() {
            return Err(Error::invalid_config("there is no port to check; set `ports` or `udp_ports`"));
        }
        let ports = [(Protocol::Tcp, ports), (Protocol::Udp, udp_ports)].into_iter().flat_map(|(protocol, numbers)| {
            BTreeSet::from_iter(numbers).into_iter().map(move |number| Port::new(protocol, number.get(), timeout.0))
        });
        Ok(Self {
            host,
            connector: env.connector("host", &TlsOptions::default())?,
            ports: ports.collect(),
            timeout: timeout.0,
            patience: PATIENCE.min(Duration::from_secs(env.update_every.into()) / 2),
        })
    }

    async fn collect(&mut self, out: &mut Samples) -> Result<()> {
        match within(self.timeout, async { Ok(self.connector.resolve(&self.host, 0).await?) }).await {
            Ok(addresses) => {
                let deadline = Instant::now() + self.patience;
                together(&mut self.ports, |port| port.visit(&addresses, deadline)).await;
                out.clear_note("host");
            }
            Err(error) if error.is_shortage() => return Err(error),
            Err(error) => {
                self.ports.iter_mut().for_each(Port::miss);
                out.note("host", format_args!("`host` has no address: {error}"));
            }
        }
        self.ports.iter_mut().for_each(|port| port.report(&self.host, out));
        Ok(())
    }

    fn timeout(config: &Config) -> Duration {
        config.timeout.0 + PATIENCE
    }
}
