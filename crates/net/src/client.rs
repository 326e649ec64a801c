//! A job's HTTP client.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use gleaner_runtime::Isolated;
use http::header::LOCATION;
use http::{HeaderName, HeaderValue, StatusCode};

use crate::body::{Extent, Outlet};
use crate::connections::Connections;
use crate::deadline::within;
use crate::dial::Dialer;
use crate::error::Cause;
use crate::request::{Prepared, Request};
use crate::response::Response;
use crate::route::Route;
use crate::tls::TlsSource;
use crate::{Answer, Error, HttpOptions, Net, RedactedUrl, auth};

/// The most requests in one exchange, the first included.
const MOST_REQUESTS: usize = 10;

/// Makes one request, again and again, on a connection that it keeps.
///
/// Dropping a call's future closes the connection in use. The next call opens another.
pub struct HttpClient {
    url: RedactedUrl,
    timeout: Duration,
    follow_redirects: bool,
    token_file: Option<Arc<Path>>,
    request: Request,
    /// The request on the wire, until a change to it makes this `None`.
    prepared: Option<Prepared>,
    connections: Connections,
}

impl HttpClient {
    /// Checks the options and reads the TLS files. Nothing is sent yet.
    ///
    /// Name look-ups and reads of files run on `isolated`, now and later.
    pub async fn new(options: &HttpOptions, net: &Net, isolated: &Isolated) -> Result<Self, Error> {
        let request = Request::new(options)?;
        let prepared = request.prepare(net)?;
        let url = RedactedUrl::new(&request.url);
        let timeout = options.timeout.0;

        let mut dialer = Dialer::new(TlsSource::Files(options.tls.clone()), net, isolated);
        if options.tls.names_a_file() {
            within(timeout, dialer.tls_config()).await.map_err(|cause| cause.at(&url))?;
        }
        let token_file = &options.bearer_token_file;
        Ok(Self {
            url,
            timeout,
            follow_redirects: !options.not_follow_redirects,
            token_file: (!token_file.is_empty()).then(|| Path::new(token_file).into()),
            request,
            prepared: Some(prepared),
            connections: Connections::new(dialer),
        })
    }

    /// Sends a header with every request, unless the operator's `headers` have one of that name.
    ///
    /// # Panics
    ///
    /// If HTTP does not allow the name or the value.
    pub fn default_header(&mut self, name: &'static str, value: &'static str) {
        let name = HeaderName::try_from(name).expect("a collector's header has a valid name");
        self.request.defaults.push((name, HeaderValue::from_static(value)));
        self.prepared = None;
    }

    /// The target, for messages and labels.
    pub fn url(&self) -> &RedactedUrl {
        &self.url
    }

    /// Makes the request, and passes the decoded body to `sink` in chunks as it arrives.
    ///
    /// Fails unless the status is 200, and the whole body comes within `timeout` and is at most `limit` bytes once
    /// decoded. The sink may have had a part of the body by then.
    pub async fn stream(&mut self, limit: u64, sink: impl FnMut(&[u8]) + Send) -> Result<Extent, Error> {
        let mut outlet = Outlet::new(limit, sink);
        within(self.timeout, self.exchange(&mut outlet)).await.map_err(|cause| cause.at(&self.url))?;
        Ok(outlet.extent)
    }

    /// Like [`stream`](Self::stream), for a body that is small enough to hold. Bytes that are not UTF-8 become U+FFFD.
    pub async fn text(&mut self, limit: u64) -> Result<String, Error> {
        let mut body = Vec::new();
        self.stream(limit, |chunk| body.extend_from_slice(chunk)).await?;
        Ok(String::from_utf8(body).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    /// Like [`text`](Self::text), for a caller who needs the headers too.
    pub async fn answer(&mut self, limit: u64) -> Result<Answer, Error> {
        let mut body = Vec::new();
        let mut outlet = Outlet::new(limit, |chunk: &[u8]| body.extend_from_slice(chunk));
        outlet.headers = Some(Box::default());
        within(self.timeout, self.exchange(&mut outlet)).await.map_err(|cause| cause.at(&self.url))?;
        Ok(Answer { status: StatusCode::OK.as_u16(), headers: *outlet.headers.unwrap_or_default(), body })
    }

    async fn exchange(&mut self, outlet: &mut Outlet<impl FnMut(&[u8])>) -> Result<(), Cause> {
        if let Some(path) = self.token_file.clone() {
            Box::pin(self.read_token(path)).await?;
        }
        let prepared = match &mut self.prepared {
            Some(prepared) => prepared,
            stale => stale.insert(self.request.prepare(&self.connections.dialer.net)?),
        };
        let response = self.connections.send(prepared).await?;
        match location(&response) {
            None => receive(&mut self.connections, &prepared.route, response, outlet).await,
            Some(_) if !self.follow_redirects => Err(Cause::RedirectRefused(response.status)),
            Some(location) => {
                let next = self.request.redirected(response.status, location)?;
                self.connections.discard(&prepared.route, response);
                Box::pin(follow(&mut self.connections, next, outlet)).await
            }
        }
    }

    async fn read_token(&mut self, path: Arc<Path>) -> Result<(), Cause> {
        let dialer = &self.connections.dialer;
        let in_kubernetes = dialer.net.0.in_kubernetes;
        let login = dialer.isolated.run(move || auth::bearer(&path, in_kubernetes)).await??;
        if self.request.login != login {
            if let (Some(witness), Some(login)) = (&dialer.net.1, &login) {
                witness(String::from_utf8_lossy(login.as_bytes()).trim_start_matches("Bearer "));
            }
            self.request.login = login;
            self.prepared = None;
        }
        Ok(())
    }
}

impl fmt::Debug for HttpClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpClient").field("url", &self.url).finish_non_exhaustive()
    }
}

/// Where a redirect points.
fn location(response: &Response) -> Option<&HeaderValue> {
    matches!(response.status.as_u16(), 301..=303 | 307 | 308).then(|| response.headers.get(LOCATION))?
}

/// Makes the second request of an exchange, and any after it.
async fn follow(
    connections: &mut Connections,
    mut request: Request,
    outlet: &mut Outlet<impl FnMut(&[u8])>,
) -> Result<(), Cause> {
    let redirected = |cause| Cause::Redirected(Box::new(cause));
    for _ in 1..MOST_REQUESTS {
        let prepared = request.prepare(&connections.dialer.net).map_err(redirected)?;
        let response = connections.send(&prepared).await.map_err(redirected)?;
        let Some(location) = location(&response) else {
            return receive(connections, &prepared.route, response, outlet).await.map_err(redirected);
        };
        request = request.redirected(response.status, location)?;
        connections.discard(&prepared.route, response);
    }
    Err(Cause::RedirectLoop(MOST_REQUESTS))
}

/// Takes the last answer of an exchange.
async fn receive(
    connections: &mut Connections,
    route: &Route,
    mut response: Response,
    outlet: &mut Outlet<impl FnMut(&[u8])>,
) -> Result<(), Cause> {
    let status = response.status;
    if status != StatusCode::OK {
        connections.discard(route, response);
        return Err(Cause::Status(status));
    }
    outlet.drain(&mut response, &connections.dialer.net.0.inflate_buffers).await?;
    connections.keep(route, response);
    Ok(())
}
