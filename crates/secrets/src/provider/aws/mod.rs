//! AWS Secrets Manager.

mod login;
mod options;
mod sigv4;

use gleaner_config::Secret;
use gleaner_net::{Answer, ApiUrl};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use self::login::Source;
pub(super) use self::options::AwsOptions;
use self::sigv4::Post;
use super::ProviderError;
use super::error::Verdict::{Denied, Failed, Throttled};
use super::link::Link;
use super::session::Session;
use super::step::Sign::{Code, Status};
use super::step::{SLOW_DOWN, Step, codes_at};

const READ: Step = Step {
    doing: "read from Secrets Manager",
    codes,
    rules: &[
        (Code("ResourceNotFoundException"), Failed, "there is no such secret with a value; check the key and `region`"),
        (Code("AccessDeniedException"), Failed, "allow `secretsmanager:GetSecretValue` on this secret"),
        (Code("DecryptionFailure"), Failed, "check that the secret's KMS key is enabled, and allow `kms:Decrypt`"),
        (Code("InvalidRequestException"), Failed, "check that the secret is not marked for deletion"),
        (Code("InvalidParameterException"), Failed, NOT_AN_ID),
        (Code("ValidationException"), Failed, NOT_AN_ID),
        (Code("ThrottlingException"), Throttled, SLOW_DOWN),
        (Code("TooManyRequestsException"), Throttled, SLOW_DOWN),
        (Code("RequestLimitExceeded"), Throttled, SLOW_DOWN),
        (Code("ExpiredTokenException"), Denied, "the session token has expired"),
        (Code("UnrecognizedClientException"), Denied, UNKNOWN_KEY),
        (Code("InvalidClientTokenId"), Denied, UNKNOWN_KEY),
        (Code("InvalidSignatureException"), Denied, BAD_SIGNATURE),
        (Code("SignatureDoesNotMatch"), Denied, BAD_SIGNATURE),
        (Code("RequestExpired"), Failed, "check this machine's clock"),
        (Status(401), Denied, "check the credentials"),
        (Status(403), Denied, "check the credentials, and what they are allowed"),
    ],
};

const NOT_AN_ID: &str = "the key must be a secret's name or ARN";
const UNKNOWN_KEY: &str = "the access key or its session token is not valid in this region";
const BAD_SIGNATURE: &str = "check the secret access key, `region` and this machine's clock";

pub(super) struct Aws {
    address: ApiUrl,
    region: String,
    session: Session<Source>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    secret_string: Option<Secret>,
    secret_binary: Option<IgnoredAny>,
}

impl Aws {
    pub(super) async fn fetch(&self, link: &Link, id: &str) -> Result<Secret, ProviderError> {
        let post = Post {
            address: &self.address,
            region: &self.region,
            service: "secretsmanager",
            headers: &[
                ("content-type", "application/x-amz-json-1.1"),
                ("x-amz-target", "secretsmanager.GetSecretValue"),
            ],
            body: &json!({ "SecretId": id }).to_string(),
        };
        let read = |credentials| link.ask_json(&READ, post.signed(&credentials, Timestamp::now()));
        match self.session.with(link, read).await? {
            Reply { secret_string: Some(text), .. } => Ok(text),
            Reply { secret_binary: Some(_), .. } => Err(READ.failed("the secret is binary; store it as text")),
            Reply { .. } => Err(READ.malformed()),
        }
    }

    /// Only gets credentials: no call to the API is both harmless and sure to be allowed.
    pub(super) async fn test(&self, link: &Link) -> Result<(), ProviderError> {
        self.session.with(link, |_| async { Ok(()) }).await
    }
}

/// A code may have a namespace and `#` before it, and `:` and more after it.
fn codes(answer: &Answer) -> Vec<String> {
    let bare = |code: &str| Some(code.split(':').next()?.rsplit('#').next()?.to_owned());
    let in_body = codes_at(answer, &["/__type", "/code"]);
    in_body.iter().map(String::as_str).chain(answer.header("x-amzn-errortype")).filter_map(bare).collect()
}
