//! Why a job does not start, or a collection gives nothing.

use std::{fmt, io};

use gleaner_config::Quote;
use gleaner_net::icmp;

/// The result of a collector's methods.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// What operators are told of a failure.
///
/// [`Error::new`] takes the collector's own wording, which is always shown. `?` takes any other error as a [`Quote`],
/// which is withheld from a job with references, unless it comes from this SDK or is a code of the operating system.
#[derive(Debug)]
pub struct Error {
    cause: Cause,
    is_own_wording: bool,
    kind: Kind,
}

/// What the collector has said of an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Unsaid,
    InvalidConfig,
    RejectedCredentials,
}

impl Error {
    /// An error in the collector's own words. Name the cause and the fix, and put any other text in a [`Quote`].
    pub fn new(cause: impl Into<Cause>) -> Self {
        Self { cause: cause.into(), is_own_wording: true, kind: Kind::Unsaid }
    }

    /// The same for one that only a change of the job's options can end, so that trying again is of no use.
    pub fn invalid_config(cause: impl Into<Cause>) -> Self {
        Self { kind: Kind::InvalidConfig, ..Self::new(cause) }
    }

    /// The same for a login that the target has turned down. The job is then tried less often, so that the account is
    /// not locked, and is restarted if its secrets have changed.
    pub fn rejected_credentials(cause: impl Into<Cause>) -> Self {
        Self { kind: Kind::RejectedCredentials, ..Self::new(cause) }
    }

    /// Whether it was made by [`Error::invalid_config`], or is such an error of the HTTP client.
    pub fn is_invalid_config(&self) -> bool {
        self.kind == Kind::InvalidConfig || self.cause.downcast_ref().is_some_and(gleaner_net::Error::is_invalid_config)
    }

    /// Whether it was made by [`Error::rejected_credentials`], or is such an error of the HTTP client.
    pub fn rejects_credentials(&self) -> bool {
        self.kind == Kind::RejectedCredentials
            || self.cause.downcast_ref().is_some_and(gleaner_net::Error::rejects_credentials)
    }

    /// Whether it tells of a [shortage](gleaner_net::is_shortage) on this machine. A check must not blame its target then.
    pub fn is_shortage(&self) -> bool {
        self.cause.downcast_ref().is_some_and(gleaner_net::Error::is_shortage)
            || self.cause.downcast_ref().is_some_and(gleaner_net::is_shortage)
            || matches!(self.cause.downcast_ref(), Some(icmp::Error::Socket(error)) if gleaner_net::is_shortage(error))
    }
}

impl<E: std::error::Error + Send + Sync + 'static> From<E> for Error {
    fn from(cause: E) -> Self {
        let cause: Cause = Box::new(cause);
        let is_own_wording = cause.is::<gleaner_net::Error>()
            || cause.is::<gleaner_config::Error>()
            || cause.is::<gleaner_runtime::Error>()
            || cause.downcast_ref().and_then(io::Error::raw_os_error).is_some();
        Self { cause, is_own_wording, kind: Kind::Unsaid }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_own_wording { self.cause.fmt(f) } else { Quote(&self.cause).fmt(f) }
    }
}
