//! GCP Secret Manager.

mod login;
mod options;

use base64::prelude::{BASE64_STANDARD, Engine};
use gleaner_config::Secret;
use gleaner_net::ApiUrl;
use serde::Deserialize;
use serde_json::Value;

use self::login::Source;
pub(super) use self::options::GcpOptions;
use super::error::Verdict::{Denied, Failed};
use super::key::is_name;
use super::link::Link;
use super::options::or_default;
use super::session::Session;
use super::step::Sign::{Code, Status};
use super::step::{Step, codes_at};
use super::{ProviderError, oauth};

const READ: Step = Step {
    doing: "read from Secret Manager",
    codes: |answer| codes_at(answer, &["/error/status", "/error/details/0/reason"]),
    rules: &[
        (Code("SERVICE_DISABLED"), Failed, "enable the Secret Manager API in the project"),
        (Code("ACCESS_TOKEN_SCOPE_INSUFFICIENT"), Failed, "give this machine the access scope `cloud-platform`"),
        (Code("FAILED_PRECONDITION"), Failed, "the version is disabled or destroyed; enable it, or name another"),
        (Status(400), Failed, "check the key's project, secret and version"),
        (Status(401), Denied, "the token was refused; check that the service account is enabled"),
        (Status(403), Failed, "check the project, and give the account the role `secretmanager.secretAccessor`"),
        (Status(404), Failed, "there is no such secret or version"),
    ],
};

pub(super) struct Gcp {
    base: ApiUrl,
    session: Session<Source>,
}

/// Google's JSON leaves out whatever is empty.
#[derive(Deserialize)]
struct Reply {
    payload: Option<Payload>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Payload {
    data: Secret,
    data_crc32c: Value,
}

impl Gcp {
    pub(super) async fn fetch(&self, link: &Link, name: &str) -> Result<Secret, ProviderError> {
        let [project, secret, version] = secret_name(name)?;
        let access = format!("{version}:access");
        let address = self.base.join(["v1", "projects", project, "secrets", secret, "versions", &access]);
        let read = |token| link.ask_json(&READ, oauth::get(address.clone(), &token));
        let Reply { payload } = self.session.with(link, read).await?;
        payload.unwrap_or_default().decode()
    }
}

impl Payload {
    fn decode(self) -> Result<Secret, ProviderError> {
        let bytes = BASE64_STANDARD.decode(self.data.expose()).map_err(|_| READ.malformed())?;
        if oauth::integer(&self.data_crc32c).is_some_and(|sum| sum != u64::from(crc32c(&bytes))) {
            return Err(READ.failed("the secret does not match its checksum, so it was damaged on the way"));
        }
        String::from_utf8(bytes)
            .map(Secret::new)
            .map_err(|_| READ.failed("the secret is binary; store it as UTF-8 text"))
    }
}

/// Bit by bit, which is quick enough for a secret's 64 KiB.
fn crc32c(bytes: &[u8]) -> u32 {
    const CASTAGNOLI: u32 = 0x82f6_3b78;
    let shift = |sum: u32, _| (sum >> 1) ^ (CASTAGNOLI * (sum & 1));
    !bytes.iter().fold(!0, |sum, &byte| (0..8).fold(sum ^ u32::from(byte), shift))
}

/// The project, the secret and the version.
pub(super) fn secret_name(key: &str) -> Result<[&str; 3], ProviderError> {
    let mut parts = key.splitn(3, '/');
    let [project, secret, version] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let version = or_default(version, "latest");
    if is_name(project, "._:-") && is_name(secret, "_-") && is_name(version, "_-") {
        return Ok([project, secret, version]);
    }
    Err(ProviderError::new("the key must be `<project>/<secret>` or `<project>/<secret>/<version>`, without a field"))
}
