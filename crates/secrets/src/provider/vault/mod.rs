//! HashiCorp Vault.

mod api;
mod login;
mod options;

use std::time::Duration;

use gleaner_config::Secret;
use gleaner_net::Call;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use self::api::{Api, PERMISSION_DENIED, codes};
use self::login::RoleLogin;
pub(super) use self::options::VaultOptions;
use super::ProviderError;
use super::error::Verdict::{Denied, Failed, Throttled};
use super::link::Link;
use super::session::Session;
use super::step::Sign::{Code, Status};
use super::step::{Rule, Step};

const PATH_RULE: &str = "must be a path without `..`, `?`, `#` or a control character";

const SEALED: Rule = (Code("Vault is sealed"), Throttled, "unseal it");
const INVALID_TOKEN: Rule = (Code("invalid token"), Denied, "the token is wrong, expired or revoked");
const FORBIDDEN: Rule = (Status(403), Denied, "check the token and `namespace`");

const READ: Step = Step {
    doing: "read from Vault",
    codes,
    rules: &[
        SEALED,
        INVALID_TOKEN,
        (Code(PERMISSION_DENIED), Denied, "check that the token is valid, and that its policies allow this path"),
        FORBIDDEN,
        (Code("destroyed"), Failed, "the secret's latest version is gone; write a new one"),
        (Code("deleted"), Failed, "the secret's latest version is deleted; undelete it, or write a new one"),
        (Status(404), Failed, "there is no such secret; with KV 2, the path needs `data/` after the mount"),
        (Status(412), Throttled, "this node has yet to catch up with the active one"),
    ],
};

const LOOK_UP: Step = Step {
    doing: "look the Vault token up",
    codes,
    rules: &[SEALED, INVALID_TOKEN, (Code(PERMISSION_DENIED), Denied, "its policies do not allow that"), FORBIDDEN],
};

pub(super) struct Vault {
    api: Api,
    auth: Auth,
}

enum Auth {
    Token(Secret),
    TokenFile(String),
    Role(Box<Session<RoleLogin>>),
}

impl Vault {
    /// The secret's fields, as a JSON object.
    pub(super) async fn fetch(&self, link: &Link, path: &str) -> Result<Secret, ProviderError> {
        let address = &self.api.at(&secret_path(path)?);
        let read = |token| async move {
            match link.ask_json(&READ, self.api.signed(Call::get(address.clone()), &token)).await {
                Ok(reply) => fields(reply),
                Err(error) => Err(self.clarify(link, &token, error).await),
            }
        };
        self.with_token(link, read).await
    }

    pub(super) async fn test(&self, link: &Link) -> Result<bool, ProviderError> {
        self.with_token(link, |token| async move { self.look_up(link, &token).await }).await
    }

    pub(super) async fn upkeep(&self, link: &Link) -> Option<Duration> {
        match &self.auth {
            Auth::Role(session) => session.upkeep(link).await,
            Auth::Token(_) | Auth::TokenFile(_) => None,
        }
    }

    async fn with_token<T, F>(&self, link: &Link, call: impl Fn(Secret) -> F) -> Result<T, ProviderError>
    where
        F: Future<Output = Result<T, ProviderError>>,
    {
        match &self.auth {
            Auth::Token(token) => call(token.clone()).await,
            Auth::TokenFile(path) => call(link.read("mode_token_file.path", path).await?).await,
            Auth::Role(session) => session.with(link, call).await,
        }
    }

    /// Whether Vault confirms the token. It does not for a good one whose policies forbid the question.
    async fn look_up(&self, link: &Link, token: &Secret) -> Result<bool, ProviderError> {
        let call = Call::get(self.api.at("auth/token/lookup-self"));
        match link.ask(&LOOK_UP, self.api.signed(call, token)).await {
            Err(error) if error.code == Some(PERMISSION_DENIED) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// Tells a forbidden path from a dead token, so that one job's mistake does not end the login that all share.
    async fn clarify(&self, link: &Link, token: &Secret, error: ProviderError) -> ProviderError {
        let is_in_doubt = error.code == Some(PERMISSION_DENIED) && matches!(self.auth, Auth::Role(_));
        if is_in_doubt && matches!(self.look_up(link, token).await, Ok(true)) {
            return READ.failed("status 403 (permission denied); let the role's policies read this path");
        }
        error
    }
}

/// A reply to a read. With KV 2, its `data` is another of these.
#[derive(Deserialize)]
struct Envelope {
    data: Option<Box<RawValue>>,
    #[serde(default)]
    metadata: Value,
}

fn fields(reply: Envelope) -> Result<Secret, ProviderError> {
    // A secret of KV 1 may well have fields called `data` and `metadata`, but hardly with all of these.
    let is_versioned = |inner: &Envelope| {
        ["created_time", "deletion_time", "destroyed", "version"].iter().all(|key| !inner.metadata[key].is_null())
    };
    let inner = reply.data.as_ref().and_then(|data| serde_json::from_str(data.get()).ok()).filter(is_versioned);
    let data = inner.unwrap_or(reply).data.filter(|data| data.get().starts_with('{'));
    data.map(|data| Secret::new(data.get())).ok_or_else(|| READ.failed("the answer holds no data; check the path"))
}

pub(super) fn secret_path(path: &str) -> Result<String, ProviderError> {
    decode_path(path).ok_or_else(|| ProviderError::new(format_args!("the key's part before `#` {PATH_RULE}")))
}

/// A path is written as in a URL, with `%20` or a space alike. This is its text, without spare slashes.
fn decode_path(path: &str) -> Option<String> {
    let text = percent_decode_str(path).decode_utf8().ok()?;
    let is_unfit = path.contains(['?', '#']) || text.contains("..") || text.contains(char::is_control);
    let segments = Vec::from_iter(text.split('/').filter(|segment| !matches!(*segment, "" | ".")));
    (!is_unfit && !segments.is_empty()).then(|| segments.join("/"))
}
