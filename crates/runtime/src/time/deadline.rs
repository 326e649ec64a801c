//! One type for "by then" and "within this long".

use std::time::Duration;

use tokio::time::Instant;

use super::FOREVER;

/// A moment on the monotonic clock. It converts from either kind of `Instant`, or from a [`Duration`] from now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Instant);

impl Deadline {
    /// The moment, for use with Tokio's timers.
    pub fn instant(self) -> Instant {
        self.0
    }
}

impl From<Instant> for Deadline {
    fn from(instant: Instant) -> Self {
        Self(instant)
    }
}

impl From<std::time::Instant> for Deadline {
    fn from(instant: std::time::Instant) -> Self {
        Self(instant.into())
    }
}

impl From<Duration> for Deadline {
    fn from(timeout: Duration) -> Self {
        Self(Instant::now() + timeout.min(FOREVER))
    }
}
