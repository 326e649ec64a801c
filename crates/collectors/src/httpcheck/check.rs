//! One request, and the verdict on its answer.

use std::time::Duration;

use gleaner_sdk::config::{Regex, re2};
use gleaner_sdk::net::{self, Head, HttpClient};
use gleaner_sdk::runtime::Isolated;
use gleaner_sdk::{Env, Error, Result};
use tokio::time::Instant;

use super::config::Config;
use super::failure::Failure;
use super::header_rule::HeaderRule;

/// How much of a body is read. It is held only for `response_match`.
pub(super) const MAX_BODY: u64 = 16 << 20;

/// A longer body is searched on another thread, since an expression can take milliseconds for this much.
const SEARCHED_IN_PLACE: usize = 128 << 10;

/// What an answer must be like.
pub(super) struct Check {
    statuses: Box<[u16]>,
    headers: Box<[HeaderRule]>,
    body: Option<Box<Search>>,
}

struct Search {
    regex: Regex,
    isolated: Isolated,
}

#[derive(Default)]
pub(super) struct Outcome {
    /// Until the headers came, if they did.
    pub(super) time: Option<Duration>,
    /// Of a body that was read to its end.
    pub(super) length: Option<usize>,
    /// What kept the client from reading the rest of a body that may well be sound.
    pub(super) cut_short: Option<net::Error>,
    pub(super) failure: Option<Failure>,
}

impl Check {
    pub(super) fn new(config: Config, env: &Env) -> Result<Self> {
        if config.status_accepted.is_empty() {
            return Err(Error::invalid_config(
                "`status_accepted` is empty, so no answer can pass; list at least one code",
            ));
        }
        let regex = (!config.response_match.is_empty()).then(|| re2(&config.response_match)).transpose();
        let regex = regex.map_err(|why| Error::invalid_config(format!("`response_match` is {why}")))?;
        // The form leaves an entry without a key behind when its user adds one too many.
        let rules = config.header_match.into_iter().filter(|rule| !rule.key.is_empty());
        Ok(Self {
            statuses: config.status_accepted.into(),
            headers: rules.map(HeaderRule::new).collect::<Result<_>>()?,
            body: regex.map(|regex| Box::new(Search { regex, isolated: env.isolated.clone() })),
        })
    }

    /// Fails only if the fault is on this side, so that nothing can be said of the target.
    pub(super) async fn run(&self, client: &mut HttpClient) -> Result<Outcome> {
        let (mut answered, mut broken_rule, mut length, mut body) = (None, None, 0, Vec::new());
        let start = Instant::now();
        let admit = |head: Head<'_>| {
            answered = Some((start.elapsed(), head.status));
            broken_rule = self.headers.iter().find(|rule| !rule.holds(head));
            self.statuses.contains(&head.status)
        };
        let sink = |chunk: &[u8]| {
            length += chunk.len();
            if self.body.is_some() {
                body.extend_from_slice(chunk);
            }
        };
        let error = client.stream_if(admit, MAX_BODY, sink).await.err();

        let time = answered.map(|(time, _)| time);
        let failed = |failure| Ok(Outcome { time, failure: Some(failure), ..Outcome::default() });
        let cut_short = match (error, answered) {
            (None, _) => None,
            (Some(error), _) if error.is_about_a_file() || error.is_shortage() => return Err(error.into()),
            (Some(error), None) => return failed(Failure::NoAnswer(error)),
            (Some(error), _) if error.is_refused_redirect() => return failed(Failure::NoAnswer(error)),
            (Some(_), Some((_, status))) if !self.statuses.contains(&status) => return failed(Failure::Status(status)),
            (Some(error), _) if error.is_too_large() || error.is_undecodable() => Some(error),
            (Some(error), _) => return failed(Failure::NoBody(error)),
        };
        let failure = match &self.body {
            Some(search) if !Box::pin(search.finds(body)).await? => Some(Failure::NoMatch),
            _ => broken_rule.map(|rule| Failure::Header(rule.key.clone())),
        };
        Ok(Outcome { time, length: cut_short.is_none().then_some(length), cut_short, failure })
    }
}

impl Search {
    async fn finds(&self, body: Vec<u8>) -> Result<bool> {
        let search = |regex: &Regex, body: &[u8]| regex.is_match(&String::from_utf8_lossy(body));
        if body.len() <= SEARCHED_IN_PLACE {
            return Ok(search(&self.regex, &body));
        }
        let regex = self.regex.clone();
        Ok(self.isolated.run(move || search(&regex, &body)).await?)
    }
}
