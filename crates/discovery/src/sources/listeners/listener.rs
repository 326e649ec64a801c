//! A listening socket, which of a service's sockets stands for it, and its target.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use gleaner_template::{Value, digest};

use crate::target::{Group, Target};

pub(super) const FIELDS: [&str; 6] = ["Protocol", "IPAddress", "Port", "Address", "Cmdline", "Comm"];

const LOOPBACK_4: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
const LOOPBACK_6: IpAddr = IpAddr::V6(Ipv6Addr::LOCALHOST);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Transport {
    Tcp,
    Udp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Family {
    V4,
    /// An IPv6 socket that takes IPv4 too.
    Both,
    V6,
}

pub(super) type Protocol = (Transport, Family);

pub(super) const PROTOCOLS: [(&str, Protocol); 6] = [
    ("TCP", (Transport::Tcp, Family::V4)),
    ("TCP46", (Transport::Tcp, Family::Both)),
    ("TCP6", (Transport::Tcp, Family::V6)),
    ("UDP", (Transport::Udp, Family::V4)),
    ("UDP46", (Transport::Udp, Family::Both)),
    ("UDP6", (Transport::Udp, Family::V6)),
];

/// They sort as they are offered: by protocol, by port, and then loopback first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Socket {
    protocol: Protocol,
    port: u16,
    is_loopback: Reverse<bool>,
    ip: IpAddr,
}

impl Socket {
    /// One that is bound to all addresses is reached through loopback.
    pub(super) fn new(protocol: Protocol, ip: IpAddr, port: u16) -> Self {
        let loopback = if ip.is_ipv4() { LOOPBACK_4 } else { LOOPBACK_6 };
        let ip = if ip.is_unspecified() { loopback } else { ip };
        Self { protocol, port, is_loopback: Reverse(ip == loopback), ip }
    }

    /// Those that would make this one needless, itself among them.
    fn betters(self) -> Vec<Self> {
        let (transport, family) = self.protocol;
        let on = |family, ip| Self::new((transport, family), ip, self.port);
        match family {
            Family::V4 => vec![self, on(Family::V4, LOOPBACK_4)],
            Family::V6 => vec![self, on(Family::V4, LOOPBACK_4), on(Family::V6, LOOPBACK_6)],
            Family::Both => vec![self],
        }
    }
}

pub(super) struct Listener {
    pub(super) socket: Socket,
    /// Empty if its process cannot be seen.
    pub(super) command_line: String,
}

impl Listener {
    fn program(&self) -> &str {
        let path = self.command_line.split(' ').next().unwrap_or_default();
        let name = path.rsplit('/').next().unwrap_or_default();
        name.strip_suffix(':').unwrap_or(name)
    }

    pub(super) fn group(&self) -> Group {
        let Socket { protocol, port, ip, .. } = self.socket;
        let (protocol, _) = PROTOCOLS.into_iter().find(|&(_, it)| it == protocol).expect("each has a name");
        let address = SocketAddr::new(ip, port).to_string();
        let key = format!("{protocol}/{address}");
        let fields = Value::record([
            ("Protocol", protocol.into()),
            ("IPAddress", ip.to_string().into()),
            ("Port", port.to_string().into()),
            ("Address", address.into()),
            ("Cmdline", self.command_line.as_str().into()),
            ("Comm", self.program().into()),
        ]);
        let id = format!("{}_{port}_{}", protocol.to_lowercase(), digest(&key));
        Group { key, source: "discoverer=net_listeners,host=localhost".into(), targets: vec![Target { id, fields }] }
    }
}

/// Drops the other addresses of a port that loopback reaches, and ports that only lead into a container.
pub(super) fn one_for_each_service(mut listeners: Vec<Listener>) -> Vec<Listener> {
    listeners.retain(|listener| listener.program() != "docker-proxy");
    listeners.sort_by_key(|listener| listener.socket);
    let mut kept = BTreeSet::new();
    listeners.retain(|it| !it.socket.betters().iter().any(|better| kept.contains(better)) && kept.insert(it.socket));
    listeners
}
