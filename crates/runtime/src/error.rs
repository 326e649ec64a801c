//! What can go wrong, in forms that a caller can match on.

use std::io;

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The group or executor takes no more work.
    Closed,
    /// A task of the group panicked, so the group takes no more tasks or children.
    Poisoned,
    /// A time limit passed.
    TimedOut,
    /// A bounded queue is full.
    Capacity,
    /// The call cannot be made from here.
    Unsupported,
    /// A setting or a name is not valid.
    Configuration,
    /// The operating system refused a thread or an I/O driver.
    Io,
    /// A blocking closure panicked.
    Panicked,
}

/// Why the runtime refused a call or could not complete it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
}

impl Error {
    /// The cause, for callers that react to it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<Box<str>>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn cannot_start(name: &str, cause: &io::Error) -> Self {
        Self::new(ErrorKind::Io, format!("cannot start `{name}`: {cause}"))
    }
}

/// Fails with a configuration error that states `rule`, unless it `holds`.
pub(crate) fn require(holds: bool, rule: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::new(ErrorKind::Configuration, rule)) }
}

/// Checks the name of a group or thread. The standard library panics on a thread name with a NUL in it.
pub(crate) fn check_name(name: &str) -> Result<(), Error> {
    require(!name.trim().is_empty() && !name.contains('\0'), "a name must not be blank or contain NUL")
}

/// Why a task or thread ended without a result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JoinError {
    /// It asked to be dropped on cancellation, and its group was cancelled.
    #[error("the task was cancelled")]
    Cancelled,
    /// It was aborted, by a caller or by a shutdown, or its executor went away.
    #[error("the task was aborted")]
    Aborted,
    /// It panicked with this message, while running or while being dropped.
    #[error("the task panicked: {0}")]
    Panicked(String),
}
