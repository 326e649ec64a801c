//! How a budget says no.

use std::fmt;

use crate::sync::Arc;
use crate::{Error, ErrorKind};

/// The cause of a [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The budget holds as many permits as it may.
    Count,
    /// The budget has too few bytes left.
    Bytes,
    /// The budget has no rate token left.
    Rate,
    /// The key or queue is closed.
    Closed,
    /// The deadline passed with no room for the push.
    TimedOut,
    /// The permit belongs to another tree.
    OtherTree,
}

/// Which budget refused a request, and why. It converts to an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub(super) budget: Arc<str>,
    pub(super) reason: Reason,
}

impl Refusal {
    /// The [path](super::Budget::path) of the level that refused, which may be above the one that was asked.
    pub fn budget(&self) -> &str {
        &self.budget
    }

    /// The cause, for callers that react to it.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    pub(super) fn is_for_room(&self) -> bool {
        matches!(self.reason, Reason::Count | Reason::Bytes)
    }

    fn explain(&self) -> (ErrorKind, &'static str) {
        match self.reason {
            Reason::Count => (ErrorKind::Capacity, "is at its `count` limit"),
            Reason::Bytes => (ErrorKind::Capacity, "would pass its `bytes` limit"),
            Reason::Rate => (ErrorKind::Capacity, "is at its `rate` limit"),
            Reason::Closed => (ErrorKind::Closed, "is closed"),
            Reason::TimedOut => (ErrorKind::TimedOut, "had no room before the deadline"),
            Reason::OtherTree => (ErrorKind::Unsupported, "cannot take a permit from another tree"),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "budget `{}` {}", self.budget, self.explain().1)
    }
}

impl std::error::Error for Refusal {}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::new(refusal.explain().0, refusal.to_string())
    }
}

/// A push that a [`Queue`](super::Queue) refused.
pub struct Rejected<T> {
    /// What was pushed.
    pub item: T,
    /// Why it is back.
    pub refusal: Refusal,
}

impl<T> fmt::Debug for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rejected").field("refusal", &self.refusal).finish_non_exhaustive()
    }
}

impl<T> fmt::Display for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.refusal.fmt(f)
    }
}

impl<T> std::error::Error for Rejected<T> {}
