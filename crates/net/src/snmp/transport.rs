//! A UDP socket that is read only while a request waits. The library's own would start a task.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_snmp::{
    Candidate, RequestRegistration, ResponseIdentity, Result as Outcome, Transport, UDP_RECEIVE_BUFFER_SIZE,
};
use bytes::Bytes;
use tokio::net::UdpSocket;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};

use super::Error;

/// It is connected, so the kernel drops what others send, and tells at once of a port that is closed.
pub(super) struct Udp {
    /// Held for a whole exchange, or one request could swallow the answer to another.
    socket: Mutex<UdpSocket>,
    local: SocketAddr,
    device: SocketAddr,
    /// Whether any request has had its answer.
    pub(super) has_answered: Arc<AtomicBool>,
}

impl Udp {
    pub(super) async fn connect(device: SocketAddr) -> Result<Self, Error> {
        let any: IpAddr = if device.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let socket = UdpSocket::bind((any, 0)).await.map_err(Error::Socket)?;
        // There is no route, or it is a broadcast address.
        socket.connect(device).await.map_err(|_| Error::Unanswered)?;
        Ok(Self {
            local: socket.local_addr().map_err(Error::Socket)?,
            socket: socket.into(),
            device,
            has_answered: Arc::default(),
        })
    }

    fn failed(&self, source: io::Error) -> Box<async_snmp::Error> {
        async_snmp::Error::Network { target: self.device, source }.into()
    }
}

impl Transport for Udp {
    async fn send(&self, data: &[u8]) -> Outcome<()> {
        self.socket.lock().await.send(data).await.map(drop).map_err(|error| self.failed(error))
    }

    async fn request_with<T, F>(&self, data: &[u8], request: RequestRegistration, mut validate: F) -> Outcome<T>
    where
        T: Send,
        F: FnMut(Bytes, SocketAddr) -> Outcome<Candidate<T>> + Send,
    {
        let exchange = async {
            let (socket, mut packet) = (self.socket.lock().await, Vec::with_capacity(UDP_RECEIVE_BUFFER_SIZE));
            socket.send(data).await.map_err(|error| self.failed(error))?;
            loop {
                packet.clear();
                socket.recv_buf(&mut packet).await.map_err(|error| self.failed(error))?;
                if request.evaluate_response_identity(&packet, true) != ResponseIdentity::Reject
                    && let Candidate::Accept(answer) = validate(Bytes::copy_from_slice(&packet), self.device)?
                {
                    self.has_answered.store(true, Ordering::Relaxed);
                    return Ok(answer);
                }
            }
        };
        let began = Instant::now();
        let late = |_| async_snmp::Error::Timeout { target: self.device, elapsed: began.elapsed(), retries: 0 };
        timeout_at(request.deadline(), exchange).await.map_err(late)?
    }

    fn peer_addr(&self) -> SocketAddr {
        self.device
    }

    fn local_addr(&self) -> SocketAddr {
        self.local
    }

    fn is_reliable(&self) -> bool {
        false
    }
}
