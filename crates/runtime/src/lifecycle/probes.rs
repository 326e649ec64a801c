//! The probe server's listener.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use rustix::io::Errno;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::watchers::service;
use super::{Lifecycle, Reaction, Role, http};
use crate::sync::{Arc, race};
use crate::{Context, Error};

const MOST_CONNECTIONS: usize = 64;
/// How many accept errors in a row are put down to a passing shortage.
const MOST_RETRIES: u32 = 64;
const FIRST_BACKOFF: Duration = Duration::from_millis(10);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

impl Lifecycle {
    /// Answers HTTP probes at `address`, from a new group under `context`. Returns the address that it is bound to.
    ///
    /// | Request | Reply |
    /// | --- | --- |
    /// | `GET` or `POST /readyz` | 200 if [`is_ready`](Self::is_ready), or else 503 |
    /// | `GET` or `POST /livez` | 200 if [`is_live`](Self::is_live), or else 503 |
    /// | `POST /drainz` | 200, after [`request_shutdown`](Self::request_shutdown) |
    /// | Another path | 404 |
    /// | Another method | 405, with `Allow` |
    /// | Empty, malformed, or with a head of over 2 KiB | 400 |
    /// | With a head that is unfinished after 2 seconds | 408 |
    ///
    /// A reply is JSON that must not be cached, such as `{"status":"unavailable","state":"draining"}`. Nobody is
    /// authenticated, so whoever can reach the address can stop the service.
    ///
    /// Up to 64 connections are served at once, and further ones wait. When the system is short of descriptors or
    /// memory, the server backs off and tries again. If that fails 64 times over, or the listener breaks, the service
    /// fails and a shutdown is requested.
    ///
    /// # Errors
    ///
    /// If the address cannot be bound, or the group takes no child. Nothing has been started then.
    pub fn serve_probes(&self, context: &Context, address: SocketAddr) -> Result<SocketAddr, Error> {
        let bind = || {
            let listener = std::net::TcpListener::bind(address)?;
            listener.set_nonblocking(true)?;
            Ok((listener.local_addr()?, listener))
        };
        let (bound, listener) = bind().map_err(|cause| Error::cannot_start(&format!("probes at {address}"), &cause))?;
        self.start_server(context, |lifecycle, group| async move {
            // Here, so that the socket belongs to the executor of the group and not to the caller's.
            let listener = TcpListener::from_std(listener)?;
            serve(lifecycle, group, || async { Ok(listener.accept().await?.0) }).await
        })?;
        Ok(bound)
    }

    pub(super) fn start_server<F>(&self, context: &Context, serve: impl FnOnce(Self, Context) -> F) -> Result<(), Error>
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        let group = context.try_child("probes")?;
        let server = serve(self.clone(), group.clone());
        let logged =
            async { server.await.inspect_err(|cause| tracing::error!(%cause, "the probe server has stopped")) };
        self.monitor(Reaction::ShutDown).spawn(&group, Role::Service, service("probes"), logged).map(drop)
    }
}

/// Gives each connection a task, until the listener is given up on or the group takes no more.
pub(super) async fn serve<A, S>(lifecycle: Lifecycle, group: Context, mut accept: impl FnMut() -> A) -> io::Result<()>
where
    A: Future<Output = io::Result<S>>,
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let slots = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    loop {
        let slot = slots.clone().acquire_owned().await;
        let stream = accept_patiently(&mut accept).await?;
        let (lifecycle, own) = (lifecycle.clone(), group.clone());
        let connection = async move {
            // The exchange goes first, so that a request to drain gets its reply despite the shutdown that it causes.
            race(http::exchange(&lifecycle, stream), own.cancelled()).await;
            drop(slot);
        };
        if group.spawn("probe", connection).is_err() {
            return Ok(());
        }
    }
}

async fn accept_patiently<A: Future<Output = io::Result<S>>, S>(mut accept: impl FnMut() -> A) -> io::Result<S> {
    let (mut retries, mut backoff) = (0, FIRST_BACKOFF);
    loop {
        let error = match accept().await {
            Ok(stream) => return Ok(stream),
            Err(error) => error,
        };
        match Errno::from_io_error(&error) {
            // One client gave up, which says nothing about the listener.
            Some(Errno::CONNABORTED | Errno::CONNRESET | Errno::INTR) => continue,
            Some(Errno::BADF | Errno::INVAL | Errno::NOTSOCK) => return Err(error),
            _ if retries == MOST_RETRIES => return Err(error),
            _ => tokio::time::sleep(backoff).await,
        }
        (retries, backoff) = (retries + 1, LONGEST_BACKOFF.min(backoff * 2));
    }
}
