//! From a service's refusal to our own words.
//!
//! What a server says may repeat a credential. So it is only compared with fixed lists, and never shown.

use std::fmt::Display;
use std::time::Duration;

use gleaner_net::Answer;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value;

use self::Sign::{Code, Status};
use super::ProviderError;
use super::error::Verdict::{self, Failed, Throttled};

/// One kind of request, and what its refusals mean.
pub(super) struct Step {
    /// What is being done, as it reads after "cannot".
    pub(super) doing: &'static str,
    /// Finds the error codes in a refusal.
    pub(super) codes: fn(&Answer) -> Vec<String>,
    /// The first that fits applies.
    pub(super) rules: &'static [Rule],
}

/// How to know a refusal, what follows from it, and the advice to give.
pub(super) type Rule = (Sign, Verdict, &'static str);

#[derive(Clone, Copy)]
pub(super) enum Sign {
    Code(&'static str),
    Status(u16),
}

impl Step {
    pub(super) fn failed(&self, cause: impl Display) -> ProviderError {
        ProviderError::new(format_args!("cannot {}: {cause}", self.doing))
    }

    pub(super) fn malformed(&self) -> ProviderError {
        self.failed("the answer is not in the form that this service uses; check the address")
    }

    pub(super) fn refused(&self, answer: &Answer) -> ProviderError {
        let (doing, status) = (self.doing, answer.status);
        let codes = (self.codes)(answer);
        let rule = self.rules.iter().copied().find(|(sign, ..)| match *sign {
            Code(known) => codes.iter().any(|code| code == known),
            Status(known) => status == known,
        });
        let (sign, verdict, advice) = rule.unwrap_or_else(|| general_rule(status));
        let code = if let Code(code) = sign { Some(code) } else { None };
        let named = code.map(|code| format!(" ({code})")).unwrap_or_default();

        let mut error =
            ProviderError::judged(verdict, format_args!("cannot {doing}: status {status}{named}; {advice}"));
        error.code = code;
        error.retry_after = answer.header("retry-after").and_then(retry_after);
        error
    }
}

/// The advice for a service that throttles.
pub(super) const SLOW_DOWN: &str = "the service is limiting the rate of requests";

fn general_rule(status: u16) -> Rule {
    let (verdict, advice) = match status {
        204 => (Failed, "the answer is empty"),
        300..400 => (Failed, "redirects are not followed, so set the final address"),
        407 => (Failed, "check the proxy's login in `HTTP_PROXY`"),
        429 => (Throttled, SLOW_DOWN),
        503 => (Throttled, "the service is unavailable for now"),
        500.. => (Failed, "the fault is the service's"),
        _ => (Failed, "check the store's options"),
    };
    (Status(status), verdict, advice)
}

/// The header holds a number of seconds, or a date.
fn retry_after(header: &str) -> Option<Duration> {
    header
        .parse()
        .map(Duration::from_secs)
        .ok()
        .or_else(|| DateTimeParser::new().parse_timestamp(header).ok().map(until))
}

/// How long it is until `moment` by this machine's clock, or zero if that has passed.
pub(super) fn until(moment: Timestamp) -> Duration {
    Timestamp::now().duration_until(moment).try_into().unwrap_or_default()
}

/// An answer's body, or null if that is not JSON.
pub(super) fn json_of(answer: &Answer) -> Value {
    serde_json::from_slice(&answer.body).unwrap_or_default()
}

/// The text or numbers at these JSON pointers.
pub(super) fn codes_at(answer: &Answer, pointers: &[&str]) -> Vec<String> {
    let body = json_of(answer);
    let found = pointers.iter().filter_map(|pointer| body.pointer(pointer));
    found.map(|code| code.as_str().map_or_else(|| code.to_string(), str::to_owned)).collect()
}
