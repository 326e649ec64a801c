//! Rate limits.

use tokio::time::Instant;

use crate::sync::Mutex;

/// One token, in the unit of [`Bucket::full_at`].
const TOKEN: u128 = 1_000_000_000;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rate {
    pub(super) per_second: u32,
    pub(super) burst: u32,
}

impl Rate {
    pub(super) fn checked_sub(self, other: Self) -> Option<Self> {
        let per_second = self.per_second.checked_sub(other.per_second)?;
        Some(Self { per_second, burst: self.burst.checked_sub(other.burst)? })
    }
}

/// A token bucket that starts full.
pub(super) struct Bucket {
    pub(super) rate: Rate,
    born: Instant,
    /// When it will be full again, in nanoseconds since `born` times the rate, so that nothing is rounded.
    full_at: Mutex<u128>,
}

impl Bucket {
    pub(super) fn new(rate: Rate) -> Self {
        Self { rate, born: Instant::now(), full_at: Mutex::new(0) }
    }

    /// Takes a token if there is one.
    pub(super) fn take(&self) -> bool {
        let now = self.born.elapsed().as_nanos() * u128::from(self.rate.per_second);
        let mut full_at = self.full_at.lock();
        let later = now.max(*full_at) + TOKEN;
        let granted = later - now <= u128::from(self.rate.burst) * TOKEN;
        if granted {
            *full_at = later;
        }
        granted
    }

    /// Undoes a [`take`](Self::take) that succeeded.
    pub(super) fn put_back(&self) {
        *self.full_at.lock() -= TOKEN;
    }
}
