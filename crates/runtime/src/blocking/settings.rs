//! The owner's settings for blocking work.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::cache::ThreadCache;
use crate::error::require;
use crate::{Error, OwnerBuilder};

const CAPACITY: RangeInclusive<usize> = 3..=512;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) capacity: usize,
    pub(crate) keep_alive: Duration,
}

/// What all contexts of an owner share.
pub(crate) struct Shared {
    pub(super) spare_threads: ThreadCache,
}

impl Settings {
    pub(crate) fn for_cores(cores: usize) -> Self {
        Self { capacity: (4 * cores).clamp(*CAPACITY.start(), *CAPACITY.end()), keep_alive: Duration::from_secs(30) }
    }

    /// How many threads Tokio's own blocking calls get.
    pub(crate) fn unmanaged_threads(&self) -> usize {
        (self.capacity / 8).max(2)
    }

    /// Checks the settings. It starts no thread.
    pub(crate) fn build(&self, name: &str, stack_size: Option<usize>) -> Result<Shared, Error> {
        require(CAPACITY.contains(&self.capacity), "`blocking_capacity` must be from 3 to 512")?;
        Ok(Shared { spare_threads: ThreadCache::new(format!("{name}-io"), stack_size, self.keep_alive) })
    }
}

impl Shared {
    /// The owner has gone.
    pub(crate) fn close(&self) {
        self.spare_threads.close();
    }
}

impl OwnerBuilder {
    /// The scale of shared blocking work, from 3 to 512. The default is four for each available core.
    ///
    /// Tokio's own blocking calls, such as its name look-ups, get an eighth as many threads, and at least two.
    /// [`Isolated`](super::Isolated) executors do not draw on it.
    pub fn blocking_capacity(mut self, capacity: usize) -> Self {
        self.blocking.capacity = capacity;
        self
    }

    /// How long a thread for blocking calls waits for another before it leaves. The default is 30 seconds.
    pub fn keep_alive(mut self, keep_alive: Duration) -> Self {
        self.blocking.keep_alive = keep_alive;
        self
    }
}
