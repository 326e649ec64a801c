//! Why a job does not start, or a collection gives nothing.

use std::fmt;

/// The result of a collector's methods.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error, by way of `?`. Operators see its text: name the cause and the fix, and never a credential.
#[derive(Debug)]
pub struct Error {
    cause: Box<dyn std::error::Error + Send + Sync>,
    is_invalid_config: bool,
}

impl Error {
    /// An error that only a change of the job's options can end, so that trying again is of no use.
    pub fn invalid_config(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { is_invalid_config: true, ..cause.into() }
    }

    /// Whether it was made by [`Error::invalid_config`], or is such an error of the HTTP client.
    pub fn is_invalid_config(&self) -> bool {
        self.is_invalid_config || self.cause.downcast_ref().is_some_and(gleaner_net::Error::is_invalid_config)
    }

    /// Whether the target turned the login down, so that trying often might lock the account.
    pub fn rejects_credentials(&self) -> bool {
        self.cause.downcast_ref().is_some_and(gleaner_net::Error::rejects_credentials)
    }
}

impl<E: std::error::Error + Send + Sync + 'static> From<E> for Error {
    fn from(cause: E) -> Self {
        Self { cause: Box::new(cause), is_invalid_config: false }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}
