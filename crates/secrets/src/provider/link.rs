//! A store's way to the outside: requests, files and variables.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use gleaner_config::Secret;
use gleaner_net::{ApiClient, Call, read_small_file};
use serde::de::DeserializeOwned;

use super::options::Transport;
use super::step::Step;
use super::{Invalid, ProviderError, Surroundings};

/// The most that an answer may hold.
const MOST_BYTES: u64 = 1 << 20;

pub(super) struct Link {
    client: ApiClient,
    pub(super) timeout: Duration,
    pub(super) surroundings: Surroundings,
    /// The option, path and text of the last file that was read. A store logs in with at most one.
    last_read: Mutex<Option<(&'static str, String, Secret)>>,
}

impl Link {
    pub(super) fn new(Transport { timeout, tls }: &Transport, surroundings: Surroundings) -> Result<Self, Invalid> {
        let client = ApiClient::new(timeout.0, tls, &surroundings.net, &surroundings.isolated)
            .map_err(|error| Invalid::worded("tls_cert", error))?;
        Ok(Self { client, timeout: timeout.0, surroundings, last_read: Mutex::default() })
    }

    /// An environment variable, trimmed, unless that leaves nothing.
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        (self.surroundings.env)(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// The text in the file that `option` names, trimmed.
    pub(super) async fn read(&self, option: &'static str, path: &str) -> Result<Secret, ProviderError> {
        let content = read_small_file(option, Path::new(path), &self.surroundings.isolated, self.timeout).await?;
        match str::from_utf8(&content).map(str::trim) {
            Ok("") => Err(ProviderError::new(format_args!("the file in `{option}` is empty"))),
            Ok(text) => {
                *self.last_read.lock().unwrap_or_else(PoisonError::into_inner) =
                    Some((option, path.into(), Secret::new(text)));
                Ok(Secret::new(text))
            }
            Err(_) => Err(ProviderError::new(format_args!("the file in `{option}` is not UTF-8 text"))),
        }
    }

    /// Whether the last file that was read holds something else now.
    pub(super) async fn has_file_changed(&self) -> bool {
        let last = self.last_read.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let Some((option, path, text)) = last else { return false };
        self.read(option, &path).await.is_ok_and(|latest| latest != text)
    }

    /// The body of the answer to `call`, if its status is 200.
    pub(super) async fn ask(&self, step: &Step, call: Call) -> Result<Vec<u8>, ProviderError> {
        let answer = self.client.send(call, MOST_BYTES).await.map_err(|error| step.failed(error))?;
        if answer.status == 200 { Ok(answer.body) } else { Err(step.refused(&answer)) }
    }

    /// Like [`ask`](Self::ask), for an answer in JSON.
    pub(super) async fn ask_json<T: DeserializeOwned>(&self, step: &Step, call: Call) -> Result<T, ProviderError> {
        // The parser's own message may quote the answer.
        serde_json::from_slice(&self.ask(step, call).await?).map_err(|_| step.malformed())
    }
}
