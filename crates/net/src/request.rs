//! What a job asks for, what is left of that after a redirect, and its form on the wire.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{
    ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HOST, PROXY_AUTHORIZATION,
    TRANSFER_ENCODING, USER_AGENT,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri};
use url::{Position, Url};

use crate::error::Cause;
use crate::proxy::ProxyOptions;
use crate::route::{Endpoint, Route};
use crate::{ApiUrl, HttpOptions, Net, auth, http1, http2};

/// The only ones of the operator's headers that follow a redirect elsewhere. Any other may hold a key.
const HARMLESS: [HeaderName; 3] = [ACCEPT, ACCEPT_ENCODING, USER_AGENT];

type Headers = Vec<(HeaderName, HeaderValue)>;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) url: Url,
    server: Endpoint,
    socket: Option<Arc<Path>>,
    method: Method,
    body: Bytes,
    /// The collector's headers, which give way to the login.
    pub(crate) defaults: Headers,
    pub(crate) login: Option<HeaderValue>,
    /// The operator's headers, which give way to nothing.
    pub(crate) overrides: Headers,
    /// From a cookie file. They follow any that the operator's headers have.
    pub(crate) cookies: Option<HeaderValue>,
    /// `None` goes direct, whatever the environment says.
    proxy: Option<ProxyOptions>,
    http2: bool,
    /// Whether redirects must stay on its scheme, host and port.
    pub(crate) is_confined: bool,
}

/// A request that is ready to be sent, any number of times.
pub(crate) struct Prepared {
    pub(crate) route: Route,
    pub(crate) message: Message,
}

pub(crate) enum Message {
    Http1(http1::Message),
    Http2(Box<http2::Message>),
}

impl Request {
    pub(crate) fn new(options: &HttpOptions) -> Result<Self, Cause> {
        if options.url.is_empty() {
            return Err(Cause::NoUrl);
        }
        let (server, url) = Endpoint::parse("url", options.url.expose())?;
        let method = match options.method.as_str() {
            "" => Method::GET,
            word => word.parse().map_err(|_| Cause::Method)?,
        };
        let mut proxy_login = auth::basic(options.proxy_username.expose(), options.proxy_password.expose());
        let mut overrides = Vec::new();
        for (name, value) in &options.headers {
            let name = HeaderName::try_from(name).map_err(|_| Cause::HeaderName)?;
            let Some(value) = auth::sensitive(value.expose().trim().as_bytes()) else {
                return Err(Cause::HeaderValue(name));
            };
            match name {
                PROXY_AUTHORIZATION => proxy_login = Some(value),
                // Framing follows from `body`. Any other would leave the connection out of step.
                CONTENT_LENGTH | TRANSFER_ENCODING => {}
                HOST if value.is_empty() => {}
                name => overrides.push((name, value)),
            }
        }
        Ok(Self {
            login: auth::basic(options.username.expose(), options.password.expose()).or_else(|| auth::in_url(&url)),
            url,
            server,
            socket: None,
            method,
            body: Bytes::copy_from_slice(options.body.expose().as_bytes()),
            defaults: Vec::new(),
            overrides,
            cookies: None,
            proxy: Some(ProxyOptions { url: options.proxy_url.expose().to_owned(), login: proxy_login }),
            http2: options.force_http2,
            is_confined: false,
        })
    }

    /// A request to an API, as yet without headers.
    pub(crate) fn to(address: &ApiUrl, method: Method, body: Bytes) -> Self {
        Self {
            url: address.url.clone(),
            server: address.server.clone(),
            socket: address.socket.clone(),
            method,
            body,
            defaults: Vec::new(),
            login: auth::in_url(&address.url),
            overrides: Vec::new(),
            cookies: None,
            proxy: (!address.bypasses_proxies).then(ProxyOptions::default),
            http2: false,
            is_confined: false,
        }
    }

    /// The request to make next, when this one was answered with `status` and `location`.
    pub(crate) fn redirected(&self, status: StatusCode, location: &HeaderValue) -> Result<Self, Cause> {
        let url = str::from_utf8(location.as_bytes()).ok().and_then(|location| self.url.join(location).ok());
        let (server, url) = url.and_then(|url| Some((Endpoint::of(&url)?, url))).ok_or(Cause::RedirectTarget)?;
        if self.is_confined && server != self.server {
            return Err(Cause::RedirectedAway);
        }
        let mut next = Self { url, server, ..self.clone() };

        if !matches!(status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT) {
            if next.method != Method::HEAD {
                next.method = Method::GET;
            }
            next.body.clear();
            next.overrides.retain(|(name, _)| name != CONTENT_TYPE);
        }
        if next.server.host != self.server.host || (self.server.tls && !next.server.tls) {
            if !next.body.is_empty() {
                return Err(Cause::RedirectedBody);
            }
            next.login = None;
            next.overrides.retain(|(name, _)| HARMLESS.contains(name));
        }
        Ok(next)
    }

    pub(crate) fn prepare(&self, net: &Net) -> Result<Prepared, Cause> {
        let proxy = match &self.proxy {
            Some(options) => options.choose(&self.server, &net.shared.proxy_variables)?.map(Box::new),
            None => None,
        };
        let route = Route { server: self.server.clone(), socket: self.socket.clone(), proxy, http2: self.http2 };
        let mut headers = self.headers(net);
        let path = &self.url[Position::BeforePath..Position::AfterQuery];

        let message = if self.http2 {
            let host = headers.remove(HOST).ok_or(Cause::Http2Target)?;
            let mut message = http2::Message::new(self.body.clone().into());
            *message.uri_mut() = self.absolute(&host, path)?;
            *message.method_mut() = self.method.clone();
            *message.headers_mut() = headers;
            Message::Http2(Box::new(message))
        } else {
            let target = match route.forwarder() {
                Some(proxy) => {
                    headers.extend(proxy.login.clone().map(|login| (PROXY_AUTHORIZATION, login)));
                    &format!("http://{}{path}", self.authority())
                }
                None => path,
            };
            Message::Http1(http1::Message::new(self.method.clone(), target, &headers, &self.body))
        };
        Ok(Prepared { route, message })
    }

    fn headers(&self, net: &Net) -> HeaderMap {
        let mut headers = HeaderMap::from_iter([
            (HOST, HeaderValue::from_str(self.authority()).expect("a parsed host is visible ASCII")),
            (USER_AGENT, net.shared.user_agent.clone()),
            (ACCEPT_ENCODING, HeaderValue::from_static("gzip")),
        ]);
        if !self.body.is_empty() || matches!(self.method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(CONTENT_LENGTH, self.body.len().into());
        }
        let login = self.login.clone().map(|login| (AUTHORIZATION, login));
        for (name, value) in self.defaults.iter().chain(&login).chain(&self.overrides) {
            headers.insert(name, value.clone());
        }
        if let Some(cookies) = &self.cookies {
            let all = Vec::from_iter(headers.get(COOKIE).into_iter().chain([cookies]).map(HeaderValue::as_bytes));
            headers.insert(COOKIE, auth::sensitive(&all.join(&b"; "[..])).expect("each part is a valid value"));
        }
        headers
    }

    fn absolute(&self, host: &HeaderValue, path: &str) -> Result<Uri, Cause> {
        let uri = Uri::builder().scheme(self.url.scheme()).authority(host.as_bytes()).path_and_query(path);
        uri.build().map_err(|_| Cause::Http2Target)
    }

    fn authority(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterPort]
    }
}
