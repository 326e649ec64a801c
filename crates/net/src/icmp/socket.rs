//! An ICMP socket that several pings share. Whichever of them reads a reply files it for the one that it belongs to.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, IoSliceMut};
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use nix::sys::socket::sockopt::ReceiveTimestamp;
use nix::sys::socket::{ControlMessageOwned, MsgFlags, cmsg_space, recvmsg, setsockopt};
use nix::sys::time::{TimeVal, TimeValLike};
use rustix::io::Errno;
use socket2::{Domain, Protocol, SockRef, Type};
use tokio::io::Interest;
use tokio::net::UdpSocket;
use tokio::sync::Notify;

use super::packet::{self, Tag};
use super::{Error, Options};

/// The echoes that one socket may have under way. The kernel's default buffers hold about 250 each way, and those for a
/// neighbour that is down stay there for seconds: with no limit, they would crowd out the hosts that are up.
const MOST_ECHOES: usize = 160;

#[derive(Debug)]
pub(super) struct Socket {
    /// Tokio has no type for ICMP, and this one asks only that it carries datagrams.
    fd: UdpSocket,
    is_ipv6: bool,
    has_interface: bool,
    identifier: u16,
    ledger: Mutex<Ledger>,
    /// Tells the pings that wait of a reply which one on another thread has read.
    filed: Notify,
}

#[derive(Debug, Default)]
struct Ledger {
    /// The pings under way, each with the echoes that it has sent.
    pings: Vec<(u64, Vec<Echo>)>,
    last_ping: u64,
    last_sequence: u16,
    /// How many echoes those pings send in all.
    reserved: usize,
    is_retired: bool,
}

#[derive(Clone, Copy, Debug)]
enum Echo {
    Unsent,
    Sent(Instant),
    Answered(Duration),
}

impl Ledger {
    fn echoes(&mut self, ping: u64) -> Option<&mut Vec<Echo>> {
        self.pings.iter_mut().find_map(|(known, echoes)| (*known == ping).then_some(echoes))
    }

    /// Files a reply that has waited in the kernel for `age`. One that is late or repeated is passed over.
    fn answer(&mut self, tag: Tag, age: Duration) {
        if let Some(echo) = self.echoes(tag.ping).and_then(|echoes| echoes.get_mut(usize::from(tag.position)))
            && let Echo::Sent(sent) = *echo
        {
            // The age is by the wall clock, and is of no use if that has just been set.
            let since = sent.elapsed();
            *echo = Echo::Answered(since.checked_sub(age).unwrap_or(since));
        }
    }
}

impl Socket {
    pub(super) fn new(is_ipv6: bool, options: &Options) -> Result<Self, Error> {
        let [identifier, last_ping] = [0, 1].map(|seed| RandomState::new().hash_one(seed));
        let (socket, identifier) = (open(is_ipv6, options.privileged)?, identifier as u16);
        socket.set_nonblocking(true)?;
        setsockopt(&socket, ReceiveTimestamp, &true).map_err(io::Error::from)?;
        if socket.r#type()? == Type::RAW {
            socket.attach_filter(&only_replies(is_ipv6, identifier))?;
        }
        let has_interface = !options.interface.is_empty();
        if has_interface {
            socket.bind_device(Some(options.interface.as_bytes())).map_err(Error::Interface)?;
        }
        let ledger = Ledger { last_ping, ..Ledger::default() }.into();
        Ok(Self {
            fd: UdpSocket::from_std(socket.into())?,
            is_ipv6,
            has_interface,
            identifier,
            ledger,
            filed: Notify::new(),
        })
    }

    /// Whether it takes no more pings.
    pub(super) fn is_retired(&self) -> bool {
        self.ledger().is_retired
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn receive_one(&self) -> io::Result<()> {
        let (mut packet, mut control) = ([0; packet::ROOM], Control([0; _]));
        let mut parts = [IoSliceMut::new(&mut packet)];
        let message = recvmsg::<()>(self.fd.as_raw_fd(), &mut parts, Some(&mut control.0), MsgFlags::empty())?;
        let age = message.cmsgs()?.find_map(|control| {
            let ControlMessageOwned::ScmTimestamp(arrival) = control else { return None };
            let arrival = Duration::from_micros(arrival.num_microseconds().try_into().ok()?);
            (SystemTime::UNIX_EPOCH + arrival).elapsed().ok()
        });
        let length = message.bytes;
        if let Some(tag) = packet::reply(self.is_ipv6, &packet[..length]) {
            self.ledger().answer(tag, age.unwrap_or_default());
            self.filed.notify_waiters();
        }
        Ok(())
    }
}

/// Room for the time of arrival, aligned as the header of a control message must be.
#[repr(align(8))]
struct Control([u8; cmsg_space::<TimeVal>()]);

/// One ping's share of a socket.
pub(super) struct Seat {
    pub(super) socket: Arc<Socket>,
    ping: u64,
    echoes: usize,
}

impl Seat {
    /// `None` if the socket has no room for this many more echoes.
    pub(super) fn take(socket: Arc<Socket>, echoes: u16) -> Option<Self> {
        let (mut ledger, echoes) = (socket.ledger(), usize::from(echoes));
        if ledger.is_retired || !ledger.pings.is_empty() && ledger.reserved + echoes > MOST_ECHOES {
            return None;
        }
        let ping = ledger.last_ping.wrapping_add(1);
        ledger.last_ping = ping;
        ledger.reserved += echoes;
        ledger.pings.push((ping, Vec::with_capacity(echoes)));
        drop(ledger);
        Some(Self { socket, ping, echoes })
    }

    pub(super) fn send(&self, host: SocketAddr) -> io::Result<()> {
        let Socket { fd, is_ipv6, has_interface, identifier, .. } = &*self.socket;
        let mut ledger = self.socket.ledger();
        let sequence = ledger.last_sequence.wrapping_add(1);
        ledger.last_sequence = sequence;
        let echoes = ledger.echoes(self.ping).expect("a seat is in the ledger");
        let tag = Tag { ping: self.ping, position: echoes.len() as u16 };
        let (request, now) = (packet::request(*is_ipv6, *identifier, sequence, tag), Instant::now());
        let sent = SockRef::from(fd).send_to(&request, &host.into());
        echoes.push(if sent.is_ok() { Echo::Sent(now) } else { Echo::Unsent });
        // A socket is bound to an interface's number, and a tunnel that is made anew has another.
        ledger.is_retired |= sent.is_err() && *has_interface;
        sent.map(drop)
    }

    /// Files the replies that have arrived. With none, it makes no system call.
    pub(super) fn receive(&self) {
        // The bound keeps a flood from holding the thread.
        for _ in 0..2 * MOST_ECHOES {
            if self.socket.fd.try_io(Interest::READABLE, || self.socket.receive_one()).is_err() {
                break;
            }
        }
    }

    pub(super) async fn all_answered(&self) {
        loop {
            self.receive();
            let filed = self.socket.filed.notified();
            if !self.read(|echoes| echoes.iter().any(|echo| matches!(echo, Echo::Sent(_)))) {
                return;
            }
            tokio::select! {
                () = filed => {}
                Ok(()) = self.socket.fd.readable() => {}
            }
            tokio::task::coop::consume_budget().await;
        }
    }

    pub(super) fn round_trips(&self) -> Vec<Duration> {
        let time = |echo: &Echo| if let Echo::Answered(time) = *echo { Some(time) } else { None };
        self.read(|echoes| echoes.iter().filter_map(time).collect())
    }

    fn read<T>(&self, read: impl FnOnce(&[Echo]) -> T) -> T {
        read(self.socket.ledger().echoes(self.ping).expect("a seat is in the ledger"))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut ledger = self.socket.ledger();
        ledger.pings.retain(|(ping, _)| *ping != self.ping);
        ledger.reserved -= self.echoes;
    }
}

/// A socket of the preferred kind, or else of the other.
pub(super) fn open(is_ipv6: bool, prefers_raw: bool) -> Result<socket2::Socket, Error> {
    let (domain, protocol) = if is_ipv6 { (Domain::IPV6, Protocol::ICMPV6) } else { (Domain::IPV4, Protocol::ICMPV4) };
    for kind in if prefers_raw { [Type::RAW, Type::DGRAM] } else { [Type::DGRAM, Type::RAW] } {
        match socket2::Socket::new(domain, kind, Some(protocol)) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
            // A system that has no datagram sockets for ICMP.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::PROTONOSUPPORT) => {}
            socket => return Ok(socket?),
        }
    }
    Err(Error::Forbidden)
}

/// A raw socket is offered all the ICMP of the machine. This has the kernel keep only the replies with our identifier.
fn only_replies(is_ipv6: bool, identifier: u16) -> [socket2::SockFilter; 7] {
    use nix::libc::{BPF_B, BPF_H, BPF_IMM, BPF_IND, BPF_JEQ, BPF_JMP, BPF_LD, BPF_LDX, BPF_MSH, BPF_RET};
    // An operation, its operand, and how many to skip if its comparison fails.
    let program = [
        // X is where the ICMP header starts: at once for IPv6, and after a header of varying length for IPv4.
        (if is_ipv6 { BPF_LDX | BPF_IMM } else { BPF_LDX | BPF_B | BPF_MSH }, 0, 0),
        (BPF_LD | BPF_H | BPF_IND, 4, 0),
        (BPF_JMP | BPF_JEQ, identifier.into(), 3),
        (BPF_LD | BPF_B | BPF_IND, 0, 0),
        (BPF_JMP | BPF_JEQ, packet::reply_type(is_ipv6).into(), 1),
        (BPF_RET, u32::MAX, 0),
        (BPF_RET, 0, 0),
    ];
    program.map(|(code, operand, skip)| socket2::SockFilter::new(code as u16, 0, skip, operand))
}
