//! What the collectors that time many small exchanges share.

use std::fmt::Display;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use futures_util::FutureExt;
use futures_util::stream::{FuturesUnordered, StreamExt};
use gleaner_sdk::charts::Samples;
use gleaner_sdk::runtime::yield_now;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::net::UdpSocket;

/// Probes all targets at once. Answers are taken in between starts, or the first would be timed until the last began.
pub(crate) async fn together<'a, T, F: Future<Output = ()>>(targets: &'a mut [T], probe: impl Fn(&'a mut T) -> F) {
    let mut running = FuturesUnordered::new();
    for target in targets {
        if !running.is_empty() {
            yield_now().await;
        }
        running.push(probe(target));
        while running.next().now_or_never().flatten().is_some() {}
    }
    running.collect::<()>().await;
}

/// The address to use where only one is tried: the first for IPv4, which more services listen on, or else the first.
pub(crate) fn preferred(addresses: &[SocketAddr]) -> Option<SocketAddr> {
    addresses.iter().find(|address| address.is_ipv4()).or(addresses.first()).copied()
}

/// Which of a name's addresses is pinged.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(extend("enum" = ["ip", "ip4", "ip6", ""]))]
pub(crate) enum Network {
    #[default]
    #[serde(alias = "")]
    Ip,
    Ip4,
    Ip6,
}

impl Network {
    pub(crate) fn choose(self, addresses: &[SocketAddr]) -> Option<SocketAddr> {
        match self {
            Self::Ip => preferred(addresses),
            Self::Ip4 => addresses.iter().copied().find(SocketAddr::is_ipv4),
            Self::Ip6 => addresses.iter().copied().find(SocketAddr::is_ipv6),
        }
    }
}

/// A socket that hears only from `peer`, and is told by the kernel if that port is closed.
pub(crate) async fn udp(peer: SocketAddr) -> io::Result<UdpSocket> {
    let any: IpAddr = if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let mut socket = UdpSocket::bind((any, 0)).await?;
    // On this machine, a socket that was given the closed port's own number would answer itself.
    if socket.local_addr()?.port() == peer.port() {
        socket = UdpSocket::bind((any, 0)).await?;
    }
    socket.connect(peer).await?;
    Ok(socket)
}

/// The note on one of a job's many targets. It reaches the job's list, which is searched in full, only when it changes.
#[derive(Default)]
pub(crate) struct Complaint(Option<String>);

impl Complaint {
    /// Notes why `target` has failed, or takes the note back.
    pub(crate) fn update(&mut self, out: &mut Samples, target: impl Display, cause: Option<impl Display>) {
        let cause = cause.map(|cause| cause.to_string());
        if cause != self.0 {
            let topic = target.to_string();
            match &cause {
                Some(cause) => out.note(&topic, format_args!("{topic}: {cause}")),
                None => out.clear_note(&topic),
            }
            self.0 = cause;
        }
    }
}
