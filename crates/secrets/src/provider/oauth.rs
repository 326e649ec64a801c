//! Bearer tokens, as Azure and Google give them.

use std::time::Duration;

use gleaner_config::Secret;
use gleaner_net::{ApiUrl, Call};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::ProviderError;
use super::link::Link;
use super::session::Grant;
use super::step::{Step, until};

/// The answer of a token endpoint, or of Azure's command line.
#[derive(Deserialize)]
pub(super) struct Token {
    #[serde(alias = "accessToken")]
    access_token: Secret,
    #[serde(default)]
    expires_in: Value,
    /// Seconds since 1970.
    #[serde(default)]
    expires_on: Value,
}

impl Token {
    pub(super) async fn request(link: &Link, step: &Step, call: Call) -> Result<Grant<Secret>, ProviderError> {
        link.ask_json::<Self>(step, call).await?.into_grant(Duration::ZERO).ok_or_else(|| step.malformed())
    }

    /// `None` if the token is empty. One that does not say when it expires gets the `assumed` life.
    pub(super) fn into_grant(self, assumed: Duration) -> Option<Grant<Secret>> {
        let by_date = || Timestamp::from_second(integer(&self.expires_on)?.try_into().ok()?).ok().map(until);
        let life = integer(&self.expires_in).map(Duration::from_secs).or_else(by_date).unwrap_or(assumed);
        (!self.access_token.is_empty()).then_some(Grant { credential: self.access_token, life, renewable: false })
    }
}

/// A whole number, which some endpoints put in quotes.
pub(super) fn integer(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

/// A GET with a bearer token.
pub(super) fn get(address: ApiUrl, token: &Secret) -> Call {
    Call::get(address).header("authorization", &format!("Bearer {}", token.expose()))
}
