//! Why a reference gives no value.

use std::io;

use crate::MAX_BYTES;

/// Whether trying again can help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The configuration is wrong, and stays so until it is changed.
    Invalid,
    /// The reference is well formed, but has no value just now.
    Unresolved,
}

/// A reference that failed. It shows the reference and the cause, and never a value.
#[derive(Debug, thiserror::Error)]
#[error("`{reference}` {cause}")]
pub struct Error {
    pub(crate) reference: String,
    pub(crate) line: Option<u32>,
    pub(crate) cause: Cause,
}

impl Error {
    /// Whether trying again can help.
    pub fn kind(&self) -> ErrorKind {
        match self.cause {
            Cause::UnknownScheme | Cause::UnknownModifier | Cause::Unsupported | Cause::TooMuch => ErrorKind::Invalid,
            Cause::Unset
            | Cause::Relative
            | Cause::NotRegular
            | Cause::TooLarge
            | Cause::NotText
            | Cause::Io(_)
            | Cause::Runtime(_) => ErrorKind::Unresolved,
        }
    }

    /// The line of the value that holds the reference, if it came from YAML.
    pub fn line(&self) -> Option<u32> {
        self.line
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("has an unknown scheme; use `env` or `file`, or write `${{text:$}}{{` for a literal `${{`")]
    UnknownScheme,
    #[error("has an unknown modifier; the only one is `+urienc`")]
    UnknownModifier,
    #[error("is not supported by this version; use `env` or `file`")]
    Unsupported,
    #[error("brings the resolved text to more than {} MiB", MAX_BYTES >> 20)]
    TooMuch,
    #[error("names a variable that is not set")]
    Unset,
    #[error("needs an absolute path")]
    Relative,
    #[error("is not a regular file")]
    NotRegular,
    #[error("is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("is not UTF-8 text")]
    NotText,
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("cannot be read: {0}")]
    Runtime(#[from] gleaner_runtime::Error),
}
