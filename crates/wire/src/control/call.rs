//! What the daemon can say on standard input.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// The longest command line, in bytes.
pub(super) const MAX_LINE: usize = 15_487;
/// The largest payload, in bytes.
pub(super) const MAX_PAYLOAD: usize = 20 << 20;
const MAX_UID: usize = 128;

/// One message from the daemon.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    /// A call, which is owed one reply.
    Call(Call),
    /// A call that cannot be run. It is owed one reply too, with the flaw's [code](Flaw::code).
    Refused(Uid, Flaw),
    /// The caller has given up.
    Cancel(Uid),
    /// The daemon wants the plugin to stop.
    Quit,
    /// A line that made no sense. Only its keyword is kept, since the rest may hold a credential.
    Skipped {
        /// The first word, or nothing if that does not look like a keyword.
        keyword: Option<String>,
    },
}

/// A call of a Function. Configuration commands are calls of the Function `config`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    /// What the reply must quote.
    pub uid: Uid,
    /// How long the caller waits.
    pub timeout: Duration,
    /// The name of the Function.
    pub function: String,
    /// The words after the name.
    pub args: Vec<String>,
    /// The daemon's description of the caller. It may be empty.
    pub source: String,
    /// The body, if there is one.
    pub payload: Option<Payload>,
}

/// The body of a call.
#[derive(Clone, PartialEq, Eq)]
pub struct Payload {
    /// The media type that the caller gave.
    pub content_type: String,
    /// The bytes as sent, less the line break that the daemon adds.
    pub body: Vec<u8>,
}

impl fmt::Debug for Payload {
    /// Leaves out the body, which often holds a password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes of {}", self.body.len(), self.content_type)
    }
}

/// The daemon's name for one call. It is always safe to write back as a bare field.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uid(Arc<str>);

impl Uid {
    /// Returns `None` for text that could not be quoted in a reply.
    pub fn new(text: &str) -> Option<Self> {
        let is_safe = |byte: u8| byte > b' ' && !matches!(byte, 0x7f | b'=' | b'\'' | b'"' | b'\\');
        ((1..=MAX_UID).contains(&text.len()) && text.bytes().all(is_safe)).then(|| Self(text.into()))
    }
}

impl fmt::Display for Uid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Why a call was refused before anything looked at what it asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    /// The fields of the command line are not those of a call.
    #[error("the call is malformed: {0}")]
    Malformed(&'static str),
    /// The command line is too long.
    #[error("the call is longer than {MAX_LINE} bytes")]
    LongLine,
    /// The payload is too large.
    #[error("the payload is larger than {} MiB", MAX_PAYLOAD >> 20)]
    LargePayload,
    /// Another command began before the payload ended.
    #[error("the payload has no end")]
    UnfinishedPayload,
    /// The caller gave up while the payload was on its way.
    #[error("the call was cancelled")]
    Cancelled,
    /// There is no room for another call.
    #[error("too many calls are waiting for an answer")]
    Crowded,
}

impl Flaw {
    /// The status code to reply with.
    pub fn code(self) -> u16 {
        match self {
            Self::Malformed(_) | Self::LongLine | Self::UnfinishedPayload => 400,
            Self::LargePayload => 413,
            Self::Cancelled => 499,
            Self::Crowded => 503,
        }
    }
}
