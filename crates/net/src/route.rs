//! Where a connection leads.

use std::path::Path;
use std::sync::Arc;

use http::HeaderValue;
use url::{Host, ParseError, Url};

use crate::error::Cause;

/// The way to a server. Requests with equal routes can share a connection.
#[derive(Clone, PartialEq)]
pub(crate) struct Route {
    pub(crate) server: Endpoint,
    /// A Unix socket, to connect to in place of the server's host and port.
    pub(crate) socket: Option<Arc<Path>>,
    pub(crate) proxy: Option<Box<Proxy>>,
    pub(crate) http2: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Proxy {
    pub(crate) endpoint: Endpoint,
    pub(crate) login: Option<HeaderValue>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Endpoint {
    pub(crate) host: Host,
    pub(crate) port: u16,
    pub(crate) tls: bool,
}

impl Route {
    /// The proxy, if it reads the requests and passes them on. Any other proxy only carries a tunnel.
    pub(crate) fn forwarder(&self) -> Option<&Proxy> {
        self.proxy.as_deref().filter(|_| !self.server.tls && !self.http2)
    }
}

impl Endpoint {
    /// `None` unless the scheme is `http` or `https`.
    pub(crate) fn of(url: &Url) -> Option<Self> {
        let tls = match url.scheme() {
            "http" => false,
            "https" => true,
            _ => return None,
        };
        Some(Self { host: url.host()?.to_owned(), port: url.port_or_known_default()?, tls })
    }

    /// Parses the value of `option`.
    pub(crate) fn parse(option: &'static str, text: &str) -> Result<(Self, Url), Cause> {
        let url = Url::parse(text).map_err(|error| match error {
            ParseError::RelativeUrlWithoutBase => Cause::Scheme(option),
            error => Cause::Url(option, error),
        })?;
        Ok((Self::of(&url).ok_or(Cause::Scheme(option))?, url))
    }
}
