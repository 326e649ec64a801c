//! Where the API server is, and who we are to it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gleaner_config::Secret;
use gleaner_net::{ApiUrl, Pem, TlsMaterial, read_small_file};

use super::kubeconfig;
use crate::{Error, Surroundings};

const SERVICE_ACCOUNT_DIR: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

const FILE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct Access {
    pub(super) server: ApiUrl,
    pub(super) token: Option<Token>,
    pub(super) tls: TlsMaterial,
}

impl Access {
    /// By the pod's service account in a cluster, and by a kubeconfig elsewhere.
    pub(super) async fn find(surroundings: &Surroundings) -> Result<Self, Error> {
        let variable = |name| surroundings.process.variable(name);
        let Some((host, port)) = variable("KUBERNETES_SERVICE_HOST").zip(variable("KUBERNETES_SERVICE_PORT")) else {
            return kubeconfig::access(surroundings).await;
        };
        let host = if host.contains(':') && !host.starts_with('[') { format!("[{host}]") } else { host };
        let server = ApiUrl::parse("KUBERNETES_SERVICE_HOST", &format!("https://{host}:{port}"))?;
        let dir = PathBuf::from(variable("GLEANER_SERVICE_ACCOUNT_DIR").unwrap_or_else(|| SERVICE_ACCOUNT_DIR.into()));
        let ca = read("ca.crt", &dir.join("ca.crt"), surroundings)
            .await
            .map_err(|error| Error::new(format_args!("{error}; the pod needs `automountServiceAccountToken: true`")))?;
        let tls = TlsMaterial { ca: Some(Pem::new("ca.crt", ca)), ..TlsMaterial::default() };
        Ok(Self { server, token: Some(Token::File("token", dir.join("token"))), tls })
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Token {
    Given(Secret),
    /// What names it, and where it is. It is read for each request, so a rotated one is never sent.
    File(&'static str, PathBuf),
}

impl Token {
    pub(super) async fn read(&self, surroundings: &Surroundings) -> Result<String, Error> {
        Ok(match self {
            Self::Given(token) => token.expose().trim().into(),
            Self::File(option, path) => String::from_utf8_lossy(&read(option, path, surroundings).await?).trim().into(),
        })
    }
}

pub(super) async fn read(option: &'static str, path: &Path, surroundings: &Surroundings) -> Result<Vec<u8>, Error> {
    Ok(read_small_file(option, path, &surroundings.isolated, FILE_TIMEOUT).await?)
}
