//! Why a store cannot be built, or gives no secret.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use gleaner_config::Node;

use crate::Scrubber;

/// Options that cannot work. It names the option, and never quotes a value.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Invalid {
    /// The keys that lead to the option, joined by dots.
    option: &'static str,
    line: Option<u32>,
    message: String,
}

impl Invalid {
    pub(super) fn new(option: &'static str, problem: impl Display) -> Self {
        Self::worded(option, format_args!("`{option}` {problem}"))
    }

    /// For a message that names the option itself.
    pub(super) fn worded(option: &'static str, message: impl Display) -> Self {
        Self { option, line: None, message: message.to_string() }
    }

    /// The line at fault, if the options came from YAML.
    pub(crate) fn line(&self) -> Option<u32> {
        self.line
    }

    /// Finds the line of the option, or of the map that lacks it.
    pub(super) fn placed_in(self, options: &Node) -> Self {
        let nearest = self.option.split('.').fold(options, |map, key| map.get(key).unwrap_or(map));
        Self { line: self.line.or(nearest.line()), ..self }
    }
}

impl From<gleaner_config::Error> for Invalid {
    fn from(error: gleaner_config::Error) -> Self {
        Self { line: error.line(), ..Self::worded("", error) }
    }
}

/// A login or a read that failed. It is in our own words, and holds neither a credential nor a server's text.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct ProviderError {
    pub(super) verdict: Verdict,
    /// The service's error code, if it is one that we know.
    pub(super) code: Option<&'static str>,
    pub(super) retry_after: Option<Duration>,
    message: Arc<str>,
}

/// What follows from a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Failed,
    /// Other credentials might work.
    Denied,
    /// Asking less often might work.
    Throttled,
}

impl ProviderError {
    pub(super) fn new(message: impl Display) -> Self {
        Self::judged(Verdict::Failed, message)
    }

    pub(super) fn judged(verdict: Verdict, message: impl Display) -> Self {
        Self { verdict, code: None, retry_after: None, message: message.to_string().into() }
    }

    /// The same without what the store's own references gave, such as a path or an address.
    pub(crate) fn scrubbed(self, scrubber: &Scrubber) -> Self {
        Self { message: scrubber.scrub(&self.message).into(), ..self }
    }

    /// `Some` if the service wants to be asked less often, with the pause that it asked for, if any.
    pub(crate) fn throttled(&self) -> Option<Option<Duration>> {
        (self.verdict == Verdict::Throttled).then_some(self.retry_after)
    }

    /// Whether the store's own login or token was refused.
    pub(crate) fn is_denied(&self) -> bool {
        self.verdict == Verdict::Denied
    }
}

impl From<gleaner_net::Error> for ProviderError {
    fn from(error: gleaner_net::Error) -> Self {
        Self::new(error)
    }
}
