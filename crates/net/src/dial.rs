//! Opens a stream along a route: TCP, then a proxy's tunnel, then TLS.

use std::sync::Arc;

use gleaner_runtime::Isolated;
use http::header::{HOST, PROXY_AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method};
use rustls::ClientConfig;

use crate::error::{Cause, Peer};
use crate::response::Driver;
use crate::route::{Endpoint, Proxy, Route};
use crate::stream::Stream;
use crate::{Net, TlsOptions, http1, tcp, tls};

pub(crate) struct Dialer {
    pub(crate) net: Net,
    pub(crate) isolated: Isolated,
    tls_options: TlsOptions,
    tls: Option<Arc<ClientConfig>>,
}

impl Dialer {
    pub(crate) fn new(tls_options: &TlsOptions, net: &Net, isolated: &Isolated) -> Self {
        Self { net: net.clone(), isolated: isolated.clone(), tls_options: tls_options.clone(), tls: None }
    }

    /// The TLS configuration, which is loaded at the first call.
    pub(crate) async fn tls_config(&mut self) -> Result<Arc<ClientConfig>, Cause> {
        if let Some(config) = &self.tls {
            return Ok(Arc::clone(config));
        }
        let (net, options) = (self.net.clone(), self.tls_options.clone());
        let config = self.isolated.run(move || net.0.tls.load(&options)).await??;
        Ok(Arc::clone(self.tls.insert(config)))
    }

    pub(crate) async fn dial(&mut self, route: &Route) -> Result<Stream, Cause> {
        let stream = match route.proxy.as_deref() {
            None => Stream::Tcp(tcp::connect(&route.server, Peer::Server, &self.isolated).await?),
            Some(proxy) => {
                let socket = tcp::connect(&proxy.endpoint, Peer::Proxy, &self.isolated).await?;
                let stream = self.secure(Stream::Tcp(socket), &proxy.endpoint, Peer::Proxy, false).await?;
                if route.forwarder().is_some() { stream } else { self.tunnel(stream, proxy, &route.server).await? }
            }
        };
        self.secure(stream, &route.server, Peer::Server, route.http2).await
    }

    async fn secure(&mut self, stream: Stream, endpoint: &Endpoint, peer: Peer, http2: bool) -> Result<Stream, Cause> {
        if !endpoint.tls {
            return Ok(stream);
        }
        tls::handshake(self.tls_config().await?, stream, &endpoint.host, peer, http2).await
    }

    async fn tunnel(&self, stream: Stream, proxy: &Proxy, server: &Endpoint) -> Result<Stream, Cause> {
        let target = format!("{}:{}", server.host, server.port);
        let host = HeaderValue::from_str(&target).expect("a parsed host is visible ASCII");
        let mut headers = HeaderMap::from_iter([(HOST, host), (USER_AGENT, self.net.0.user_agent.clone())]);
        headers.extend(proxy.login.clone().map(|login| (PROXY_AUTHORIZATION, login)));

        let request = http1::Message::new(Method::CONNECT, &target, &headers, b"");
        let response = request.send(stream, &self.net.0.decoders).await.map_err(|cause| match cause {
            Cause::Tls(_, error) => Cause::Tls(Peer::Proxy, error),
            _ => Cause::NotProxy,
        })?;
        if !response.status.is_success() {
            return Err(Cause::Tunnel(response.status));
        }
        match response.into_driver() {
            Driver::Http1(mut decoder) => decoder.take_stream().ok_or(Cause::NotProxy),
            Driver::Http2(_) => unreachable!("the request was HTTP/1"),
        }
    }
}
