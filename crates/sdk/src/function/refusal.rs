//! Why a call gets no document.

use std::fmt::Display;

use gleaner_wire::control::Reply;

/// A status code with a sentence for the caller. Any error becomes a 500 by way of `?`.
///
/// Callers see its text: name the cause and the fix, and put any other text in a
/// [`Quote`](gleaner_config::Quote).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    code: u16,
    reason: String,
}

impl Refusal {
    /// The codes are those of HTTP. One that is not from 300 to 599 becomes a 500.
    pub fn new(code: u16, reason: impl Display) -> Self {
        Self { code: if (300..600).contains(&code) { code } else { 500 }, reason: reason.to_string() }
    }

    pub(super) fn reason(&self) -> &str {
        &self.reason
    }

    pub(super) fn reply(&self) -> Reply {
        Reply::message(self.code, &self.reason)
    }
}

impl<E: Into<crate::Error>> From<E> for Refusal {
    fn from(cause: E) -> Self {
        Self::new(500, cause.into())
    }
}
