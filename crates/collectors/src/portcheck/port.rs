//! One port: its attempt under way, and how long it has been as it is.

use std::net::SocketAddr;
use std::time::Duration;

use gleaner_sdk::charts::Samples;
use gleaner_sdk::net::is_shortage;
use tokio::time::{Instant, timeout_at};

use super::charts::{TCP, TCP_STATES, UDP, UDP_STATES};
use super::knock::{self, Reaction};
use super::timed::Timed;
use crate::probing::Complaint;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    Tcp,
    Udp,
}

impl Protocol {
    fn state(self, reaction: &Reaction) -> Option<&'static str> {
        match (self, reaction) {
            (_, Reaction::Unreached(error)) if is_shortage(error) => None,
            (Self::Tcp, Reaction::Accepted) => Some("success"),
            (Self::Tcp, Reaction::Refused | Reaction::Unreached(_)) => Some("failed"),
            (Self::Tcp, Reaction::Silent) => Some("timeout"),
            (Self::Udp, Reaction::Accepted | Reaction::Silent) => Some("open/filtered"),
            (Self::Udp, Reaction::Refused) => Some("closed"),
            (Self::Udp, Reaction::Unreached(_)) => None,
        }
    }

    /// How long a port may be silent before that is its reaction.
    fn limit(self, timeout: Duration) -> Duration {
        match self {
            // The system gives up long before.
            Self::Tcp if timeout.is_zero() => Duration::from_secs(3600),
            Self::Tcp => timeout,
            Self::Udp => timeout.mul_f64(0.7).max(Duration::from_millis(100)),
        }
    }
}

pub(super) struct Port {
    protocol: Protocol,
    number: u16,
    label: String,
    limit: Duration,
    attempt: Option<Timed<Reaction>>,
    /// That of the last attempt to end, and what it took, until it is reported.
    reaction: Option<(Reaction, Duration)>,
    /// The last state, and when it began.
    state: Option<(&'static str, Instant)>,
    complaint: Complaint,
}

impl Port {
    pub(super) fn new(protocol: Protocol, number: u16, timeout: Duration) -> Self {
        let (label, limit) = (number.to_string(), protocol.limit(timeout));
        let (attempt, reaction, state, complaint) = Default::default();
        Self { protocol, number, label, limit, attempt, reaction, state, complaint }
    }

    /// Starts an attempt and waits for it until `deadline`, unless that of an earlier collection is still under way.
    pub(super) async fn visit(&mut self, addresses: &[SocketAddr], deadline: Instant) {
        self.wait(Instant::now()).await;
        if self.attempt.is_none() {
            let mut addresses = addresses.to_vec();
            addresses.iter_mut().for_each(|address| address.set_port(self.number));
            self.attempt = Some(match self.protocol {
                Protocol::Tcp => Timed::new(knock::tcp(addresses)),
                Protocol::Udp => Timed::new(knock::udp(addresses)),
            });
            self.wait(deadline).await;
        }
    }

    async fn wait(&mut self, deadline: Instant) {
        let Some(attempt) = &mut self.attempt else { return };
        let end = attempt.began + self.limit;
        self.reaction = Some(match timeout_at(deadline.min(end), attempt).await {
            Ok((reaction, took)) if took <= self.limit => (reaction, took),
            Err(_) if deadline < end => return,
            Ok(_) | Err(_) => (Reaction::Silent, self.limit),
        });
        self.attempt = None;
    }

    /// The host has no address. A TCP port has then failed, and of a UDP port nothing is known.
    pub(super) fn miss(&mut self) {
        self.attempt = None;
        self.reaction = (self.protocol == Protocol::Tcp).then_some((Reaction::Refused, Duration::ZERO));
    }

    pub(super) fn report(&mut self, host: &str, out: &mut Samples) {
        let (set, states, name) = match self.protocol {
            Protocol::Tcp => (&TCP, TCP_STATES, "TCP"),
            Protocol::Udp => (&UDP, UDP_STATES, "UDP"),
        };
        let (reaction, fields) = (self.reaction.take(), [&*self.label, host]);
        let state = match &reaction {
            Some((reaction, _)) => self.protocol.state(reaction),
            // An attempt that is unanswered so far bears out an earlier silence, and nothing else.
            None => self
                .protocol
                .state(&Reaction::Silent)
                .filter(|&silence| self.attempt.is_some() && self.state.is_some_and(|(state, _)| state == silence)),
        };
        if self.attempt.is_some() {
            out.still_waiting();
        }
        let mut charts = out.charts(set, &fields);
        if let Some(state) = state {
            let (_, since) =
                *self.state.insert(self.state.filter(|it| it.0 == state).unwrap_or((state, Instant::now())));
            charts.set_state(states, state).set("duration", since.elapsed().as_secs().cast_signed());
        }
        let Some((reaction, took)) = reaction else { return };
        if let Reaction::Accepted = reaction {
            charts.set("latency", (took.as_secs_f64() * 1e3).round() as i64);
        }
        let cause = if let Reaction::Unreached(error) = reaction { Some(error) } else { None };
        self.complaint.update(out, format_args!("cannot reach {name} port {}", self.label), cause);
    }
}

#[cfg(test)]
mod tests {
    use rustix::io::Errno;

    use super::*;

    #[test]
    fn a_port_has_not_failed_if_there_was_no_descriptor_to_try_it_with() {
        let state = |cause: Errno| Protocol::Tcp.state(&Reaction::Unreached(cause.into()));
        assert_eq!([Errno::MFILE, Errno::HOSTUNREACH].map(state), [None, Some("failed")]);
    }
}
