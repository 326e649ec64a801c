//! What all clients of a process share.

use std::fmt;
use std::sync::Arc;

use http::HeaderValue;

use crate::http1::Decoder;
use crate::pool::Pool;
use crate::proxy::ProxyVariables;
use crate::tls::TlsConfigs;

/// What all clients of a process share: its environment, TLS settings and read buffers. Clones are cheap.
#[derive(Clone)]
pub struct Net {
    pub(crate) shared: Arc<Shared>,
    pub(crate) witness: Option<Witness>,
}

type Witness = Arc<dyn Fn(&str) + Send + Sync>;

pub(crate) struct Shared {
    pub(crate) user_agent: HeaderValue,
    pub(crate) in_kubernetes: bool,
    pub(crate) proxy_variables: ProxyVariables,
    pub(crate) tls: TlsConfigs,
    pub(crate) decoders: Pool<Box<Decoder>>,
    pub(crate) inflate_buffers: Pool<Box<[u8]>>,
}

impl Net {
    /// Reads the proxy and Kubernetes variables through `env`, and touches neither a file nor the network.
    pub fn new(user_agent: &str, env: impl Fn(&str) -> Option<String>) -> Self {
        let env = |name: &str| env(name).filter(|value| !value.is_empty());
        // The agent's name comes from the executable's, which can be anything.
        let user_agent = HeaderValue::try_from(user_agent.replace(char::is_control, ""))
            .expect("only control characters are forbidden in a header's value");
        let shared = Shared {
            user_agent,
            in_kubernetes: env("KUBERNETES_SERVICE_HOST").and(env("KUBERNETES_SERVICE_PORT")).is_some(),
            proxy_variables: ProxyVariables::read(env),
            tls: TlsConfigs::default(),
            decoders: Pool::new(),
            inflate_buffers: Pool::new(),
        };
        Self { shared: Arc::new(shared), witness: None }
    }

    /// The same, but its clients tell `witness` each new token from a `bearer_token_file` before they send it.
    #[must_use]
    pub fn telling_tokens(self, witness: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { witness: Some(Arc::new(witness)), ..self }
    }
}

impl fmt::Debug for Net {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Net").field("user_agent", &self.shared.user_agent).finish_non_exhaustive()
    }
}
