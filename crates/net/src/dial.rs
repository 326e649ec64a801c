//! Opens a stream along a route: TCP, then a proxy's tunnel, then TLS.

use std::sync::Arc;

use gleaner_runtime::Isolated;
use tokio::net::UnixStream;
use url::Host;

use crate::error::{Cause, Peer};
use crate::route::{Endpoint, Route};
use crate::stream::Stream;
use crate::tls::{Names, TlsConfig, TlsSource};
use crate::{Net, TlsMaterial, http1, tcp, tls};

#[derive(Clone)]
pub(crate) struct Dialer {
    pub(crate) net: Net,
    pub(crate) isolated: Isolated,
    pub(crate) names: Names,
    tls_source: TlsSource,
    tls: Option<Arc<TlsConfig>>,
}

impl Dialer {
    pub(crate) fn new(tls_source: TlsSource, net: &Net, isolated: &Isolated) -> Self {
        Self { net: net.clone(), isolated: isolated.clone(), names: Names::Checked, tls_source, tls: None }
    }

    /// The TLS configuration, which is loaded at the first call.
    pub(crate) async fn tls_config(&mut self) -> Result<Arc<TlsConfig>, Cause> {
        if let Some(config) = &self.tls {
            return Ok(Arc::clone(config));
        }
        let (net, source, names) = (self.net.clone(), self.tls_source.clone(), self.names);
        let load = move || match source {
            TlsSource::Files(options) => net.shared.tls.load(&TlsMaterial::read(&options)?, names),
            TlsSource::Given(material) => net.shared.tls.load(&material, names),
        };
        let config = self.isolated.run(load).await??;
        Ok(Arc::clone(self.tls.insert(config)))
    }

    /// Has the next handshake read the TLS files again.
    pub(crate) fn forget_tls_config(&mut self) {
        self.tls = None;
    }

    /// The same, unless there are none.
    pub(crate) fn forget_tls_files(&mut self) {
        if matches!(&self.tls_source, TlsSource::Files(options) if options.names_a_file()) {
            self.forget_tls_config();
        }
    }

    pub(crate) async fn dial(&mut self, route: &Route) -> Result<Stream, Cause> {
        if let Some(path) = &route.socket {
            return UnixStream::connect(path).await.map(Stream::Unix).map_err(Cause::Socket);
        }
        let stream = match route.proxy.as_deref() {
            None => Stream::Tcp(tcp::connect(&route.server, Peer::Server, &self.isolated).await?),
            Some(proxy) => {
                let socket = tcp::connect(&proxy.endpoint, Peer::Proxy, &self.isolated).await?;
                let mut stream = self.secure(Stream::Tcp(socket), &proxy.endpoint, Peer::Proxy, false).await?;
                if route.forwarder().is_none() {
                    http1::tunnel(&mut stream, proxy, &route.server, &self.net.shared.user_agent).await?;
                }
                stream
            }
        };
        self.secure(stream, &route.server, Peer::Server, route.http2).await
    }

    pub(crate) async fn secure(
        &mut self,
        stream: Stream,
        endpoint: &Endpoint,
        peer: Peer,
        http2: bool,
    ) -> Result<Stream, Cause> {
        if !endpoint.tls {
            return Ok(stream);
        }
        let config = self.tls_config().await?.client.clone();
        let alias = match (&self.tls_source, peer) {
            (TlsSource::Given(material), Peer::Server) => material.server_name.clone().map(Host::Domain),
            _ => None,
        };
        tls::handshake(config, stream, alias.as_ref().unwrap_or(&endpoint.host), peer, http2).await
    }
}
