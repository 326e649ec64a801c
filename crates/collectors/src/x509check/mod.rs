//! Reads certificates from a server or a file, and charts how long they have left.

mod asn1;
mod certificate;
mod charts;
mod config;
mod judge;
mod revocation;
mod smtp;
mod source;
#[cfg(test)]
mod tests;

use std::time::Duration;

use gleaner_sdk::charts::{ChartSet, Loss, Samples};
use gleaner_sdk::net::RedactedUrl;
use gleaner_sdk::{Collector, Env, Error, Result, within};
use jiff::Timestamp;

use self::certificate::Certificate;
use self::charts::CERTIFICATE;
use self::config::Config;
use self::revocation::Revocation;
use self::source::Source;

/// The `x509check` module.
pub(crate) struct X509Check {
    source: Source,
    label: RedactedUrl,
    timeout: Duration,
    most_charted: usize,
    revocation: Option<Box<Revocation>>,
}

impl Collector for X509Check {
    const NAME: &str = "x509check";
    const UPDATE_EVERY: u32 = 60;
    const CHARTS: &[&ChartSet] = &[&CERTIFICATE];
    type Config = Config;

    async fn new(config: Config, env: &Env, _: &mut Samples) -> Result<Self> {
        Ok(Self {
            source: Source::new(&config, env)?,
            label: RedactedUrl::for_label(config.source.expose()),
            timeout: config.timeout.0,
            most_charted: if config.check_full_chain { usize::MAX } else { 1 },
            revocation: config.check_revocation_status.then(|| Box::new(Revocation::new(&config, env))),
        })
    }

    async fn collect(&mut self, out: &mut Samples) -> Result<()> {
        // Boxed, or a job would hold the room for a handshake through the minute in which it waits.
        Box::pin(self.stage(out)).await
    }

    fn timeout(config: &Config) -> Duration {
        // Reading the chain and the TLS files, and then the requests.
        config.timeout.0.saturating_mul(2 + if config.check_revocation_status { revocation::MOST_STEPS } else { 0 })
    }
}

impl X509Check {
    async fn stage(&mut self, out: &mut Samples) -> Result<()> {
        let chain = within(self.timeout, self.source.read()).await?;
        let leaf = chain.first().and_then(|der| Certificate::parse(der)).ok_or_else(|| Error::new(NoCertificate))?;
        let now = Timestamp::now().as_second();

        match within(self.timeout, self.source.verify(&chain, now)).await {
            Ok(()) => out.clear_note("trust"),
            Err(why) => out.note("trust", format_args!("the server's chain is charted, but does not verify: {why}")),
        }
        let mut is_revoked = None;
        if let Some(revocation) = &mut self.revocation {
            match Box::pin(revocation.is_revoked(&leaf, &chain, now)).await {
                Ok(verdict) => is_revoked = Some(verdict),
                Err(why) => {
                    out.note("revocation", format_args!("whether the certificate is revoked is unknown: {why}"));
                }
            }
        }

        for (depth, der) in chain.iter().enumerate().take(self.most_charted) {
            let Some(certificate) = Certificate::parse(der) else {
                out.lose_because(Loss::BadLine, 1, format_args!("the certificate at depth {depth} is malformed"));
                continue;
            };
            let labels = [&*depth.to_string(), self.label.as_str(), &certificate.common_name()];
            let mut charts = out.charts(&CERTIFICATE, &labels);
            charts.set("expiry", certificate.not_after - now);
            if let (0, Some(is_revoked)) = (depth, is_revoked) {
                charts.set("revoked", is_revoked.into()).set("not_revoked", (!is_revoked).into());
                out.clear_note("revocation");
            }
        }
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`source` has no valid X.509 certificate; a file must be in PEM or DER")]
struct NoCertificate;

#[cfg(feature = "fuzzing")]
pub(crate) fn fuzz(bytes: &[u8]) {
    if let Some(certificate) = certificate::Certificate::parse(bytes) {
        std::hint::black_box((certificate.common_name(), certificate.has_issued(&certificate)));
        revocation::fuzz(&certificate);
    }
}
