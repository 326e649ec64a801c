//! A job's HTTP client.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use gleaner_runtime::Isolated;
use http::header::LOCATION;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use url::Url;

use crate::body::{Extent, Outlet};
use crate::connections::Connections;
use crate::cookies::CookieFile;
use crate::deadline::within;
use crate::dial::Dialer;
use crate::error::Cause;
use crate::request::{Prepared, Request};
use crate::response::Response;
use crate::route::Route;
use crate::tls::TlsSource;
use crate::{Answer, Error, Head, HttpOptions, Net, RedactedUrl, auth};

/// The most requests in one exchange, the first included.
const MOST_REQUESTS: usize = 10;

/// Makes one request, again and again, on a connection that it keeps.
///
/// Dropping a call's future closes the connection in use. The next call opens another.
pub struct HttpClient {
    url: RedactedUrl,
    timeout: Duration,
    follow_redirects: bool,
    /// The option `url`, once the client has been [aimed](Self::aim) below it.
    base: Option<Box<Url>>,
    token_file: Option<Arc<Path>>,
    cookies: Option<Box<CookieFile>>,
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
            base: None,
            token_file: (!token_file.is_empty()).then(|| Path::new(token_file).into()),
            cookies: None,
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

    /// Sends the cookies of the file in the option `cookie_file`, and those that servers set after it was last changed.
    pub fn use_cookie_file(&mut self, path: &Path) {
        self.cookies = Some(Box::new(CookieFile::new(path)));
    }

    /// Has later requests go to a page below the option `url`: the path of `page` follows that one's path, and its query
    /// that one's query. The caller encodes what it puts in `page`.
    ///
    /// If that `is_from_a_reply`, no redirect to another scheme, host or port is followed, and messages name only `url`.
    pub fn aim(&mut self, page: &str, is_from_a_reply: bool) {
        let base = &**self.base.get_or_insert_with(|| Box::new(self.request.url.clone()));
        let (url, (path, query)) = (&mut self.request.url, page.split_once('?').unwrap_or((page, "")));
        url.clone_from(base);
        if !path.is_empty() {
            url.set_path(&[base.path().trim_end_matches('/'), path.trim_start_matches('/')].join("/"));
        }
        match base.query().unwrap_or_default() {
            _ if query.is_empty() => {}
            "" => url.set_query(Some(query)),
            own => url.set_query(Some(&[own, query].join("&"))),
        }
        self.url = RedactedUrl::new(if is_from_a_reply { base } else { url });
        (self.request.is_confined, self.prepared) = (is_from_a_reply, None);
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
        within(self.timeout, self.exchange(&mut is_ok, &mut outlet)).await.map_err(|cause| cause.at(&self.url))?;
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
        let (mut headers, mut body) = (HeaderMap::new(), Vec::new());
        let admit = |head: Head<'_>| {
            head.headers.clone_into(&mut headers);
            is_ok(head)
        };
        self.stream_if(admit, limit, |chunk| body.extend_from_slice(chunk)).await?;
        Ok(Answer { status: StatusCode::OK.as_u16(), headers, body })
    }

    /// Like [`stream`](Self::stream), but `admit` says whether the last answer will do, whatever its status. With
    /// `not_follow_redirects`, that may be a redirect.
    ///
    /// For a caller who lives on after a failure: if it was one of TLS, the next call reads the TLS files again.
    pub async fn stream_if(
        &mut self,
        mut admit: impl FnMut(Head<'_>) -> bool + Send,
        limit: u64,
        sink: impl FnMut(&[u8]) + Send,
    ) -> Result<(), Error> {
        let mut outlet = Outlet::new(limit, sink);
        let outcome = within(self.timeout, self.exchange(&mut admit, &mut outlet)).await;
        outcome.map_err(|cause| cause.at(&self.url)).inspect_err(|error| {
            if error.is_tls() {
                self.connections.dialer.forget_tls_files();
            }
        })
    }

    /// Replaces the kept connections with new ones, for at most `timeout`. One that cannot be opened is left to the
    /// next request, which says why.
    ///
    /// A connection outlives its listener, its certificate and its name's address, and so hides the end of each.
    pub async fn reconnect(&mut self) {
        _ = within(self.timeout, Box::pin(self.connections.renew())).await;
    }

    async fn exchange(
        &mut self,
        admit: &mut impl FnMut(Head<'_>) -> bool,
        outlet: &mut Outlet<impl FnMut(&[u8])>,
    ) -> Result<(), Cause> {
        if let Some(path) = self.token_file.clone() {
            Box::pin(self.read_token(path)).await?;
        }
        if self.cookies.is_some() {
            Box::pin(self.read_cookies()).await?;
        }
        let prepared = match &mut self.prepared {
            Some(prepared) => prepared,
            stale => stale.insert(self.request.prepare(&self.connections.dialer.net)?),
        };
        let response = self.connections.send(prepared).await?;
        if let Some(cookies) = &mut self.cookies {
            cookies.jar.take_in(&self.request.url, &response.headers);
        }
        match location(&response).filter(|_| self.follow_redirects) {
            None => receive(&mut self.connections, &prepared.route, response, admit, outlet).await,
            Some(location) => {
                let next = self.request.redirected(response.status, location)?;
                self.connections.discard(&prepared.route, response);
                Box::pin(self.follow(next, admit, outlet)).await
            }
        }
    }

    /// Makes the second request of an exchange, and any after it.
    async fn follow(
        &mut self,
        mut request: Request,
        admit: &mut impl FnMut(Head<'_>) -> bool,
        outlet: &mut Outlet<impl FnMut(&[u8])>,
    ) -> Result<(), Cause> {
        let (connections, redirected) = (&mut self.connections, |cause| Cause::Redirected(Box::new(cause)));
        for _ in 1..MOST_REQUESTS {
            request.cookies = self.cookies.as_ref().and_then(|cookies| cookies.jar.header(&request.url));
            let prepared = request.prepare(&connections.dialer.net).map_err(redirected)?;
            let response = connections.send(&prepared).await.map_err(redirected)?;
            if let Some(cookies) = &mut self.cookies {
                cookies.jar.take_in(&request.url, &response.headers);
            }
            let Some(location) = location(&response) else {
                return receive(connections, &prepared.route, response, admit, outlet).await.map_err(redirected);
            };
            request = request.redirected(response.status, location)?;
            connections.discard(&prepared.route, response);
        }
        Err(Cause::RedirectLoop(MOST_REQUESTS))
    }

    async fn read_cookies(&mut self) -> Result<(), Cause> {
        let Some(file) = &mut self.cookies else { return Ok(()) };
        file.refresh(&self.connections.dialer.isolated).await?;
        let cookies = file.jar.header(&self.request.url);
        if self.request.cookies != cookies {
            self.request.cookies = cookies;
            self.prepared = None;
        }
        Ok(())
    }

    async fn read_token(&mut self, path: Arc<Path>) -> Result<(), Cause> {
        let dialer = &self.connections.dialer;
        let in_kubernetes = dialer.net.shared.in_kubernetes;
        let login = dialer.isolated.run(move || auth::bearer(&path, in_kubernetes)).await??;
        if self.request.login != login {
            if let (Some(witness), Some(login)) = (&dialer.net.witness, &login) {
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

fn is_ok(head: Head<'_>) -> bool {
    head.status == StatusCode::OK
}

/// Takes the last answer of an exchange.
async fn receive(
    connections: &mut Connections,
    route: &Route,
    mut response: Response,
    admit: &mut impl FnMut(Head<'_>) -> bool,
    outlet: &mut Outlet<impl FnMut(&[u8])>,
) -> Result<(), Cause> {
    let status = response.status;
    if !admit(Head { status: status.as_u16(), headers: &response.headers }) {
        let cause = if location(&response).is_some() { Cause::RedirectRefused(status) } else { Cause::Status(status) };
        connections.discard(route, response);
        return Err(cause);
    }
    outlet.drain(&mut response, &connections.dialer.net.shared.inflate_buffers).await?;
    connections.keep(route, response);
    Ok(())
}
