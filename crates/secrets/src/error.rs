//! Why a reference gives no value, or a store cannot be used.

use std::fmt::Display;
use std::io;
use std::sync::Arc;

use gleaner_config::{Quote, Reference};
use gleaner_net::program::Failure;

use crate::provider::{Invalid, ProviderError};
use crate::{MAX_BYTES, MAX_TIME};

/// A longer reference would push its cause out of a line of the log.
const MOST_SHOWN: usize = 512;

/// Whether trying again can help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The configuration is wrong, and stays so until it is changed.
    Invalid,
    /// A reference is well formed, but has no value just now.
    Unresolved,
    /// A store's service could not be reached, or has turned its login down.
    Unavailable,
}

/// It shows the reference or option at fault and the cause, and never a value.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    line: Option<u32>,
    message: String,
}

impl Error {
    /// Whether trying again can help.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The line at fault, if the configuration came from YAML.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    fn new(kind: ErrorKind, line: Option<u32>, message: impl Display) -> Self {
        Self { kind, line, message: message.to_string() }
    }
}

impl From<gleaner_config::Error> for Error {
    fn from(error: gleaner_config::Error) -> Self {
        Self::new(ErrorKind::Invalid, error.line(), error)
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::new(ErrorKind::Invalid, invalid.line(), invalid)
    }
}

impl From<ProviderError> for Error {
    fn from(error: ProviderError) -> Self {
        Self::new(ErrorKind::Unavailable, None, error)
    }
}

/// What has gone wrong with one reference. Each reads as the rest of a sentence that begins with it.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("brings the resolved text to more than {} MiB", MAX_BYTES >> 20)]
    TooMuch,
    #[error("cannot be used in a store's own options; use `env`, `file` or `cmd`")]
    Nested,
    #[error("is malformed: {0}")]
    Key(ProviderError),
    #[error("names a variable that is not set")]
    Unset,
    #[error("needs an absolute path")]
    Relative,
    #[error("is not a regular file")]
    NotRegular,
    #[error("gives more than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("gives something other than UTF-8 text")]
    NotText,
    #[error("gave no result in {} seconds", MAX_TIME.as_secs())]
    TimedOut,
    #[error("{0}")]
    Program(Arc<Failure>),
    #[error("cannot be read: {0}")]
    Io(Arc<io::Error>),
    #[error("names a store that does not exist or has failed")]
    NoStore,
    #[error("had no turn in time, as the store is not answering others")]
    Crowded,
    #[error("cannot be fetched: {0}")]
    Store(ProviderError),
}

impl Cause {
    pub(crate) fn of(self, Reference { referent, line, .. }: &Reference) -> Error {
        let is_invalid = matches!(self, Self::TooMuch | Self::Nested | Self::Key(_));
        let kind = if is_invalid { ErrorKind::Invalid } else { ErrorKind::Unresolved };
        Error::new(kind, *line, format_args!("`{}` {self}", Quote::shorten(&referent.to_string(), MOST_SHOWN)))
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self::Io(error.into())
    }
}

impl From<Failure> for Cause {
    fn from(failure: Failure) -> Self {
        Self::Program(failure.into())
    }
}

impl From<gleaner_runtime::Error> for Cause {
    fn from(error: gleaner_runtime::Error) -> Self {
        io::Error::other(error).into()
    }
}
