//! A client for APIs, where each request differs from the last.

mod api_url;
mod body;
mod call;

use std::time::Duration;
use std::{fmt, mem};

use gleaner_runtime::Isolated;
use http::HeaderMap;

pub use self::api_url::ApiUrl;
pub use self::body::Body;
pub use self::call::Call;
use crate::body::Outlet;
use crate::connections::Connections;
use crate::deadline::within;
use crate::dial::Dialer;
use crate::error::Cause;
use crate::pool::Pool;
use crate::request::Request;
use crate::tls::TlsSource;
use crate::{Error, Net, TlsMaterial, TlsOptions};

/// Makes any number of calls at once, on connections that it keeps. It never follows a redirect.
///
/// Dropping a call's future closes the connection in use. TLS files are read for each new connection.
pub struct ApiClient {
    timeout: Duration,
    dialer: Dialer,
    /// One set for each of the calls that have run side by side.
    idle: Pool<Connections>,
}

impl ApiClient {
    /// Touches neither a file nor the network. `timeout` bounds each call, unless it is zero.
    ///
    /// Name look-ups and reads of files run on `isolated`.
    pub fn new(timeout: Duration, tls: &TlsOptions, net: &Net, isolated: &Isolated) -> Result<Self, Error> {
        tls.check_pair()?;
        Ok(Self { timeout, dialer: Dialer::new(TlsSource::Files(tls.clone()), net, isolated), idle: Pool::new() })
    }

    /// Like [`new`](Self::new), with certificates that are in no file, or have been read already.
    pub fn with_material(timeout: Duration, tls: TlsMaterial, net: &Net, isolated: &Isolated) -> Self {
        Self { timeout, dialer: Dialer::new(TlsSource::Given(tls.into()), net, isolated), idle: Pool::new() }
    }

    /// Makes a call, and returns the answer whatever its status. Fails if the decoded body passes `limit` bytes.
    ///
    /// A call that gets no answer on a kept connection is sent once more, so it must be safe to repeat.
    pub async fn send(&self, call: Call, limit: u64) -> Result<Answer, Error> {
        let Call { address, request } = call;
        let exchange = async { self.exchange(&request?, limit).await };
        within(self.timeout, Box::pin(exchange)).await.map_err(|cause| address.blame(cause))
    }

    /// Makes a call whose body may never end, and so is not to be compressed. The timeout bounds only the wait for
    /// the head of the answer, whose own `body` stays empty.
    pub async fn open(&self, call: Call) -> Result<(Answer, Body), Error> {
        let Call { address, request } = call.header("accept-encoding", "identity");
        let head = async { self.connections().send(&request?.prepare(&self.dialer.net)?).await };
        let mut response = within(self.timeout, Box::pin(head)).await.map_err(|cause| address.blame(cause))?;
        let headers = mem::take(&mut response.headers);
        Ok((Answer { status: response.status.as_u16(), headers, body: vec![] }, Body { address, response }))
    }

    fn connections(&self) -> Connections {
        let mut connections = self.idle.take().unwrap_or_else(|| Connections::new(self.dialer.clone()));
        connections.dialer.forget_tls_config();
        connections
    }

    async fn exchange(&self, request: &Request, limit: u64) -> Result<Answer, Cause> {
        let net = &self.dialer.net;
        let prepared = request.prepare(net)?;
        let mut connections = self.connections();
        let mut response = connections.send(&prepared).await?;
        let mut answer = Answer { status: response.status.as_u16(), headers: response.headers.clone(), body: vec![] };
        let mut outlet = Outlet::new(limit, |chunk: &[u8]| answer.body.extend_from_slice(chunk));
        outlet.drain(&mut response, &net.shared.inflate_buffers).await?;
        connections.keep(&prepared.route, response);
        self.idle.put(connections);
        Ok(answer)
    }
}

impl fmt::Debug for ApiClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ApiClient").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}

/// What a server said. Its headers and body may hold credentials, so `Debug` shows only the status.
pub struct Answer {
    /// The status code.
    pub status: u16,
    pub(crate) headers: HeaderMap,
    /// The whole body, decoded.
    pub body: Vec<u8>,
}

impl Answer {
    /// The first header of this name, if it is ASCII text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answer").field("status", &self.status).finish_non_exhaustive()
    }
}
