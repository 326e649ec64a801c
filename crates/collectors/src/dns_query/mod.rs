//! Asks DNS servers for records.

mod charts;
mod config;
mod exchange;
mod message;
mod resolv_conf;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::Duration;

use foldhash::HashSet;
use gleaner_sdk::charts::{ChartSet, Samples};
use gleaner_sdk::{Collector, Env, Error, Result};

use self::charts::{QUERY, STATES};
use self::config::{Config, RecordType};
use self::exchange::{Line, Reply, Route};
use self::message::{Name, Query};
use crate::probing::{Complaint, together};

/// The `dns_query` module.
pub(crate) struct DnsQuery {
    domains: Vec<Name>,
    route: Route,
    probes: Vec<Probe>,
}

/// One record type at one server.
struct Probe {
    server: String,
    record_type: RecordType,
    label: String,
    line: Line,
    /// That of this collection, until it is reported.
    outcome: Option<Result<Reply>>,
    complaint: Complaint,
}

impl Collector for DnsQuery {
    const NAME: &str = "dns_query";
    const UPDATE_EVERY: u32 = 5;
    const CHARTS: &[&ChartSet] = &[&QUERY];
    type Config = Config;

    async fn new(config: Config, env: &Env, _: &mut Samples) -> Result<Self> {
        let [time_to_connect, time_to_reply] = config.timeouts();
        let Config { domains, mut servers, port, network, mut record_types, record_type, tls, .. } = config;
        let domains: Option<Vec<_>> = domains.iter().map(|domain| Name::parse(domain)).collect();
        let domains = domains.ok_or_else(|| Error::invalid_config(NOT_A_DOMAIN))?;
        record_types.extend(record_type);
        for (option, is_empty) in [("domains", domains.is_empty()), ("record_types", record_types.is_empty())] {
            if is_empty {
                return Err(Error::invalid_config(format!("`{option}` is empty; list at least one")));
            }
        }
        let connector = env.connector("servers", &tls)?;
        if servers.is_empty() {
            servers = env.isolated.run(|| resolv_conf::servers(Path::new("/"))).await??;
        }
        let mut seen = HashSet::default();
        let pairs = servers.iter().flat_map(|server| record_types.iter().map(move |&kind| (server, kind)));
        let probes = pairs.filter(|&pair| seen.insert(pair)).map(|(server, record_type)| Probe {
            server: server.clone(),
            record_type,
            label: record_type.name(),
            line: Line::new(connector.clone()),
            outcome: None,
            complaint: Complaint::default(),
        });
        Ok(Self { domains, route: Route { network, port, time_to_connect, time_to_reply }, probes: probes.collect() })
    }

    async fn collect(&mut self, out: &mut Samples) -> Result<()> {
        let domain = &self.domains[fastrand::usize(..self.domains.len())];
        together(&mut self.probes, |probe| probe.ask(&self.route, domain)).await;
        for Probe { server, label, outcome, complaint, .. } in &mut self.probes {
            let outcome = outcome.take().expect("each probe has ended");
            let fields = [server, label, self.route.network.name()];
            let mut charts = out.charts(&QUERY, &fields);
            match &outcome {
                Ok(Reply { code, took }) => charts
                    .set_state(STATES, if *code == 0 { "success" } else { "dns_error" })
                    .set("query_time", took.as_nanos() as i64),
                Err(error) if error.is_shortage() => &mut charts,
                Err(_) => charts.set_state(STATES, "network_error"),
            };
            complaint.update(out, format_args!("no reply from {server} to a query for {label}"), outcome.err());
        }
        Ok(())
    }

    fn timeout(config: &Config) -> Duration {
        config.timeouts().into_iter().sum()
    }
}

impl Probe {
    async fn ask(&mut self, route: &Route, domain: &Name) {
        let query = Query::new(fastrand::u16(..), domain, self.record_type);
        self.outcome = Some(self.line.ask(route, &self.server, &query).await);
    }
}

const NOT_A_DOMAIN: &str = "a name in `domains` is not valid: it may have 253 ASCII characters and no space, with 1 to \
                            63 between dots; write an international one in its `xn--` form";
