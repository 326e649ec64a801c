//! One TLS configuration for all the jobs that have the same settings.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rustls::ClientConfig;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sha2::{Digest, Sha256};

use super::trust::{Anyone, Listed};
use crate::error::{Cause, FileProblem};
use crate::{TlsOptions, file};

/// The configurations in use. They are found by what their files hold, so a file that has changed gives a new one.
#[derive(Default)]
pub(crate) struct TlsConfigs {
    live: Mutex<HashMap<Fingerprint, Weak<ClientConfig>>>,
    system: Mutex<Option<Arc<Listed>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Fingerprint {
    files: [Option<[u8; 32]>; 3],
    skip_verify: bool,
}

impl TlsConfigs {
    /// Reads the files that `options` name, and blocks.
    pub(crate) fn load(&self, options: &TlsOptions) -> Result<Arc<ClientConfig>, Cause> {
        let ca = Pem::read("tls_ca", &options.tls_ca)?;
        let cert = Pem::read("tls_cert", &options.tls_cert)?;
        let key = Pem::read("tls_key", &options.tls_key)?;
        let files = [&ca, &cert, &key].map(|pem| pem.as_ref().map(|pem| Sha256::digest(&pem.content).into()));
        let fingerprint = Fingerprint { files, skip_verify: options.tls_skip_verify };

        let live = || self.live.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(config) = live().get(&fingerprint).and_then(Weak::upgrade) {
            return Ok(config);
        }
        // Built without the lock, since the system's roots are on a disk that may hang.
        let built = Arc::new(self.build(ca, cert, key, options.tls_skip_verify)?);
        let mut live = live();
        live.retain(|_, config| config.strong_count() > 0);
        Ok(live.entry(fingerprint).or_insert_with(|| Arc::downgrade(&built)).upgrade().unwrap_or(built))
    }

    fn build(
        &self,
        ca: Option<Pem<'_>>,
        cert: Option<Pem<'_>>,
        key: Option<Pem<'_>>,
        skip_verify: bool,
    ) -> Result<ClientConfig, Cause> {
        let provider = aws_lc_rs::default_provider();
        let algorithms = provider.signature_verification_algorithms;
        let verifier: Arc<dyn ServerCertVerifier> = match ca {
            _ if skip_verify => Arc::new(Anyone(algorithms)),
            Some(ca) => Arc::new(
                Listed::new(ca.certificates()?, algorithms).ok_or_else(|| ca.fault(FileProblem::NoCertificate))?,
            ),
            None => self.system_roots(algorithms)?,
        };
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .expect("the default provider has ciphers for the default versions")
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        match (cert, key) {
            (None, None) => Ok(builder.with_no_client_auth()),
            (Some(_), None) => Err(Cause::HalfKeyPair("tls_cert", "tls_key")),
            (None, Some(_)) => Err(Cause::HalfKeyPair("tls_key", "tls_cert")),
            (Some(cert), Some(key)) => {
                let private = PrivateKeyDer::from_pem_slice(&key.content).map_err(|_| key.fault(FileProblem::NoKey))?;
                builder
                    .with_client_auth_cert(cert.certificates()?, private)
                    .map_err(|_| key.fault(FileProblem::WrongKey))
            }
        }
    }

    fn system_roots(&self, algorithms: WebPkiSupportedAlgorithms) -> Result<Arc<Listed>, Cause> {
        let mut roots = self.system.lock().unwrap_or_else(PoisonError::into_inner);
        if roots.is_none() {
            // A store with a few unreadable files is common, and still good for the rest.
            *roots = Listed::new(rustls_native_certs::load_native_certs().certs, algorithms).map(Arc::new);
        }
        roots.clone().ok_or(Cause::NoSystemRoots)
    }
}

/// The file that an option names.
struct Pem<'a> {
    option: &'static str,
    path: &'a str,
    content: Vec<u8>,
}

impl<'a> Pem<'a> {
    fn read(option: &'static str, path: &'a str) -> Result<Option<Self>, Cause> {
        if path.is_empty() {
            return Ok(None);
        }
        let content = file::read_small(Path::new(path)).map_err(|problem| problem.of(option, path))?;
        Ok(Some(Self { option, path, content }))
    }

    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, Cause> {
        let found: Vec<_> = CertificateDer::pem_slice_iter(&self.content).flatten().collect();
        if found.is_empty() { Err(self.fault(FileProblem::NoCertificate)) } else { Ok(found) }
    }

    fn fault(&self, problem: FileProblem) -> Cause {
        problem.of(self.option, self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_settings_share_a_configuration_until_a_file_changes() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let renew = || std::fs::write(&file, rcgen::generate_simple_self_signed([]).unwrap().cert.pem()).unwrap();
        let options = TlsOptions { tls_ca: file.path().display().to_string(), ..TlsOptions::default() };
        let configs = TlsConfigs::default();

        renew();
        let first = configs.load(&options).unwrap();
        assert!(Arc::ptr_eq(&first, &configs.load(&options).unwrap()));
        let lax = TlsOptions { tls_skip_verify: true, ..options.clone() };
        assert!(!Arc::ptr_eq(&first, &configs.load(&lax).unwrap()));
        renew();
        assert!(!Arc::ptr_eq(&first, &configs.load(&options).unwrap()));
        assert!(configs.system.lock().unwrap().is_none(), "nobody needed the system's roots");
    }
}
