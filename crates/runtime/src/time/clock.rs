//! The wall clock, or a test's stand-in for it.

use std::fmt;
use std::time::SystemTime;

use tokio::time::Instant;

use super::Now;
use crate::sync::Arc;

/// A source of wall-clock time. The default is the system's.
#[derive(Clone, Default)]
pub struct Clock(Option<Arc<dyn Fn() -> SystemTime + Send + Sync>>);

impl Clock {
    /// A clock that reads `start` now and then follows Tokio's, which a test can pause and advance.
    pub fn starting_at(start: SystemTime) -> Self {
        let origin = Instant::now();
        Self::from_fn(move || start + origin.elapsed())
    }

    /// A clock that asks `now`, so that a test can make it jump.
    pub fn from_fn(now: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(now)))
    }

    /// The time.
    pub fn now(&self) -> SystemTime {
        self.0.as_ref().map_or_else(SystemTime::now, |now| now())
    }

    pub(crate) fn read(&self) -> Now {
        // The wall clock is read first, so that a delay between the two readings cannot make a tick early.
        Now { wall: self.now(), instant: Instant::now() }
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Clock(custom)" } else { "Clock(system)" })
    }
}
