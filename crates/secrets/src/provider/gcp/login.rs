//! Getting a token for a Google service account.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use gleaner_config::Secret;
use gleaner_net::{ApiUrl, Call};
use jiff::Timestamp;
use rustls_pki_types::PrivatePkcs8KeyDer;
use rustls_pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::json;

use crate::provider::ProviderError;
use crate::provider::error::Verdict::{Denied, Failed};
use crate::provider::link::Link;
use crate::provider::oauth::Token;
use crate::provider::session::{Grant, Login};
use crate::provider::step::Sign::{Code, Status};
use crate::provider::step::{Step, codes_at};

pub(super) const KEY_FILE: &str = "mode_service_account_file.path";

const METADATA: Step = Step {
    doing: "get a token from the metadata server",
    codes: |_| Vec::new(),
    rules: &[(Status(404), Failed, "attach a service account to this machine")],
};

const EXCHANGE: Step = Step {
    doing: "log in to Google",
    codes: |answer| codes_at(answer, &["/error"]),
    rules: &[
        (Code("invalid_grant"), Denied, "check that the key and its account are enabled, and this machine's clock"),
        (Status(400), Denied, CHECK_KEY),
        (Status(401), Denied, CHECK_KEY),
        (Status(403), Denied, CHECK_KEY),
    ],
};

const CHECK_KEY: &str = "check that the key file is of an account that exists and is enabled";

pub(super) enum Source {
    Metadata(ApiUrl),
    KeyFile(String),
}

#[derive(Deserialize)]
struct KeyFile {
    client_email: String,
    private_key: Secret,
    private_key_id: Option<String>,
    token_uri: String,
}

impl Login for Source {
    type Credential = Secret;

    async fn log_in(&self, link: &Link) -> Result<Grant<Secret>, ProviderError> {
        match self {
            Self::Metadata(base) => {
                let address = base.join(["computeMetadata", "v1", "instance", "service-accounts", "default", "token"]);
                Token::request(link, &METADATA, Call::get(address).header("metadata-flavor", "Google")).await
            }
            Self::KeyFile(path) => {
                let key: KeyFile = serde_json::from_str(link.read(KEY_FILE, path).await?.expose())
                    .map_err(|_| unfit("must be JSON with `client_email`, `private_key` and `token_uri`"))?;
                let assertion = key.assertion().ok_or_else(|| unfit("holds no RSA `private_key` in PKCS #8 PEM"))?;
                let form =
                    [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("assertion", assertion.expose())];
                Token::request(link, &EXCHANGE, Call::form(ApiUrl::parse("token_uri", &key.token_uri)?, &form)).await
            }
        }
    }
}

impl KeyFile {
    /// A JWT that is good for an hour, the most that Google accepts. `None` if the key cannot sign.
    fn assertion(&self) -> Option<Secret> {
        let now = Timestamp::now().as_second();
        let mut header = json!({ "alg": "RS256", "typ": "JWT" });
        if let Some(id) = &self.private_key_id {
            header["kid"] = json!(id);
        }
        let claims = json!({
            "iss": self.client_email,
            "aud": self.token_uri,
            "scope": "https://www.googleapis.com/auth/cloud-platform",
            "iat": now,
            "exp": now + 3600,
        });
        let signed = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");

        let der = PrivatePkcs8KeyDer::from_pem_slice(self.private_key.expose().as_bytes()).ok()?;
        let key = RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).ok()?;
        let mut signature = vec![0; key.public_modulus_len()];
        key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature).ok()?;
        Some(Secret::new(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))))
    }
}

fn unfit(problem: &str) -> ProviderError {
    EXCHANGE.failed(format_args!("the file in `{KEY_FILE}` {problem}; use a service account's key file"))
}
