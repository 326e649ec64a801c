//! The exporters that go.d has found by a port that our `promPort` does not know. Taking `prometheus` would lose them.
//!
//! Some releases of go.d name their jobs in a state file. Others keep none, and only their connections tell.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;

use gleaner_config::{Node, Pipeline, read_file};
use gleaner_discovery::EXPORTERS;

use super::{Process, Prospect};
use crate::Launch;

const MODULE: &str = "prometheus";
/// The ports that the Prometheus project hands out to exporters, less the node exporter's. Both plugins find that one
/// by the name of its program.
const EXPORTER_PORTS: RangeInclusive<u16> = 9101..=9999;

/// An exporter that go.d collects, and that we would not find under the same name.
#[derive(Debug, PartialEq, Eq)]
pub enum Unfound {
    /// go.d's state file has a job of this name.
    Job(String),
    /// go.d is connected to this address of its own machine. It may be for another module.
    Address(SocketAddr),
}

impl Unfound {
    /// Those that the `prospect` of taking `module` leaves out. `running` are go.d's processes. It blocks.
    pub fn find(launch: &Launch, module: &str, prospect: &Prospect, running: &[Process]) -> Vec<Self> {
        if module != MODULE || !prospect.pipelines.values().any(|(pipeline, _)| goes_by_port(pipeline)) {
            return Vec::new();
        }
        let state = read_file(&launch.state_dir().join("god-jobs-statuses.json")).unwrap_or_default();
        let mut names = working_jobs(&state).unwrap_or_default();
        names.retain(|name| !prospect.jobs.contains_key(name) && has_unknown_exporter(name));
        // Their ports would say the same again. A file with no such name may be left from an earlier release.
        if !names.is_empty() {
            return names.into_iter().map(Self::Job).collect();
        }
        let jobs = prospect.jobs.values().filter_map(|it| it.job.as_ref().ok());
        let urls: Vec<_> = jobs.filter_map(|job| job.options.get("url")?.as_str()).collect();
        let addresses: BTreeSet<_> = running.iter().flat_map(|&process| local_peers_of(process)).collect();
        addresses.into_iter().filter(|&address| is_lost(address, &urls)).map(Self::Address).collect()
    }
}

/// Whether `address` may be an exporter that neither `promPort` nor a job with one of these `urls` would reach.
fn is_lost(address: SocketAddr, urls: &[&str]) -> bool {
    let (port, names) = (address.port(), [address.to_string(), format!("localhost:{}", address.port())]);
    let is_written = |url: &&str| url.split(['/', '@', '?']).any(|part| names.iter().any(|name| name == part));
    EXPORTER_PORTS.contains(&port) && EXPORTERS.iter().all(|&(known, _)| known != port) && !urls.iter().any(is_written)
}

fn goes_by_port(pipeline: &Pipeline) -> bool {
    pipeline
        .rules
        .iter()
        .filter_map(|rule| rule.template.as_ref().and_then(Node::as_str))
        .any(|it| it.contains("promPort"))
}

/// The file maps each module to its jobs, as `name:hash`, and those to their status.
fn working_jobs(state: &[u8]) -> Option<BTreeSet<String>> {
    let mut modules: BTreeMap<String, BTreeMap<String, String>> = serde_json::from_slice(state).ok()?;
    let jobs = modules.remove(MODULE).unwrap_or_default().into_iter();
    let working = jobs.filter(|(_, status)| matches!(&**status, "running" | "success"));
    Some(working.map(|(key, _)| key.rsplit_once(':').map_or(&*key, |(name, _)| name).to_owned()).collect())
}

/// The stock rule names a job `<exporter>_local`, or `<program>_<port>_local` if no table has the port.
fn has_unknown_exporter(job: &str) -> bool {
    let Some(exporter) = job.strip_suffix("_local") else { return false };
    let has_port = exporter.rsplit_once('_').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    !has_port && EXPORTERS.iter().all(|&(_, known)| known != exporter)
}

/// The addresses on its own machine to which `process` has a connection open.
fn local_peers_of(Process { pid, .. }: Process) -> Vec<SocketAddr> {
    let files = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let inode = |link: &str| Some(link.strip_prefix("socket:[")?.strip_suffix(']')?.to_owned());
    let sockets: BTreeSet<_> = files.filter_map(|it| inode(fs::read_link(it.path()).ok()?.to_str()?)).collect();
    let tables = ["tcp", "tcp6"].map(|name| fs::read_to_string(format!("/proc/{pid}/net/{name}")).unwrap_or_default());
    let address = |line: &str| {
        let [_, near, far, _, _, _, _, _, _, inode, ..] = line.split_ascii_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let ((near, _), (far, port)) = (near.split_once(':')?, far.split_once(':')?);
        let address = SocketAddr::new(ip_of(far)?, u16::from_str_radix(port, 16).ok()?);
        ((near == far || address.ip().is_loopback()) && sockets.contains(inode)).then_some(address)
    };
    tables.iter().flat_map(|table| table.lines()).filter_map(address).collect()
}

/// The kernel prints an address as 32-bit words in the machine's byte order.
fn ip_of(hex: &str) -> Option<IpAddr> {
    let word = |at: usize| Some(u32::from_str_radix(hex.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..hex.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let long = || Some(IpAddr::from(<[u8; 16]>::try_from(&*bytes).ok()?).to_canonical());
    <[u8; 4]>::try_from(&*bytes).ok().map(IpAddr::from).or_else(long)
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn an_address_counts_only_while_the_process_is_connected_to_it() {
        let own = Process::with_id(std::process::id()).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        assert!(!local_peers_of(own).contains(&address));
        let _connection = TcpStream::connect(address).unwrap();
        assert!(local_peers_of(own).contains(&address));
    }

    #[test]
    fn an_exporter_is_lost_unless_we_would_find_it_or_a_job_names_it() {
        let urls = ["http://far:9201/metrics", "http://u:p@127.0.0.1:9202/metrics", "http://localhost:9203"];
        let ports = [5432, 9100, 9187, 9201, 9202, 9203, 9204].into_iter();
        assert_eq!(Vec::from_iter(ports.filter(|&port| is_lost(([127, 0, 0, 1], port).into(), &urls))), [9201, 9204]);
    }
}
