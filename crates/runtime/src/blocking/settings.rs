//! The owner's settings for blocking work.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::cache::ThreadCache;
use super::call::Host;
use super::gate::{Gate, Line};
use super::{LaneKind, LaneTotals};
use crate::error::require;
use crate::owner::Resources;
use crate::sync::Arc;
use crate::{Error, OwnerBuilder};

const CAPACITY: RangeInclusive<usize> = 3..=512;

/// The bounds of one lane, to be changed with [`OwnerBuilder::lane`]. None may be zero.
///
/// With P available cores, the defaults are:
///
/// | Lane | `ceiling` | `queue_depth` |
/// | --- | --- | --- |
/// | Storage | 4P | 16P |
/// | Metadata | 2P | 8P |
/// | CPU | P, and at least 2 | 4P, and at least 8 |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaneLimits {
    /// The most calls that it runs at once, if the owner's capacity allows.
    pub ceiling: usize,
    /// The most callers that wait for a slot. One more is refused.
    pub queue_depth: usize,
    /// The longest wait for a slot. The default is 5 seconds.
    pub queue_timeout: Duration,
    /// The longest wait for a result, from when the call starts. The default is 30 seconds.
    pub result_timeout: Duration,
    /// A call that has run this long is logged as a warning when it ends. The default is 1 second.
    pub slow_after: Duration,
}

impl LaneLimits {
    fn new(ceiling: usize, queue_depth: usize) -> Self {
        let [queue_timeout, result_timeout, slow_after] = [5, 30, 1].map(Duration::from_secs);
        Self { ceiling, queue_depth, queue_timeout, result_timeout, slow_after }
    }

    fn are_nonzero(&self) -> bool {
        self.ceiling.min(self.queue_depth) > 0
            && !self.queue_timeout.min(self.result_timeout).min(self.slow_after).is_zero()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) capacity: usize,
    pub(crate) keep_alive: Duration,
    pub(super) lanes: [LaneLimits; 3],
}

/// What all contexts of an owner share.
pub(crate) struct Shared {
    pub(super) threads: Arc<ThreadCache>,
    pub(super) limits: [LaneLimits; 3],
    pub(super) lanes: Gate<3>,
}

impl Host<3> for Resources {
    fn gate(&self) -> &Gate<3> {
        &self.blocking.lanes
    }
}

impl Settings {
    pub(crate) fn for_cores(cores: usize) -> Self {
        let lanes = [(4 * cores, 16 * cores), (2 * cores, 8 * cores), (cores.max(2), (4 * cores).max(8))];
        Self {
            capacity: (4 * cores).clamp(*CAPACITY.start(), *CAPACITY.end()),
            keep_alive: Duration::from_secs(30),
            lanes: lanes.map(|(ceiling, queue_depth)| LaneLimits::new(ceiling, queue_depth)),
        }
    }

    /// How many threads Tokio's own blocking calls get.
    pub(crate) fn unmanaged_threads(&self) -> usize {
        (self.capacity / 8).max(2)
    }

    /// Checks the settings. It starts no thread.
    pub(crate) fn build(&self, name: &str, stack_size: Option<usize>) -> Result<Shared, Error> {
        require(CAPACITY.contains(&self.capacity), "`blocking_capacity` must be from 3 to 512")?;
        require(self.lanes.iter().all(LaneLimits::are_nonzero), "no limit of a lane may be zero")?;
        let lines = self.lanes.map(|lane| Line::new(lane.ceiling.min(self.capacity), lane.queue_depth));
        let threads = ThreadCache::new(format!("{name}-io"), stack_size, self.keep_alive);
        Ok(Shared { threads, limits: self.lanes, lanes: Gate::new(self.capacity, lines) })
    }
}

impl Shared {
    /// The owner has gone.
    pub(crate) fn close(&self) {
        self.threads.close();
    }

    /// The load of each lane. It allocates nothing.
    pub(crate) fn totals(&self) -> [LaneTotals; 3] {
        [LaneKind::Storage, LaneKind::Metadata, LaneKind::Cpu].map(|lane| LaneTotals::of(&self.lanes, lane))
    }
}

impl OwnerBuilder {
    /// How many calls the three lanes run at once between them, from 3 to 512. The default is four for each available core.
    ///
    /// Tokio's own blocking calls, such as its name look-ups, get threads besides: an eighth as many, and at least two.
    /// [`Isolated`](super::Isolated) executors do not draw on it.
    pub fn blocking_capacity(mut self, capacity: usize) -> Self {
        self.blocking.capacity = capacity;
        self
    }

    /// Changes the limits of one lane.
    pub fn lane(mut self, lane: LaneKind, change: impl FnOnce(&mut LaneLimits)) -> Self {
        change(&mut self.blocking.lanes[lane as usize]);
        self
    }

    /// How long a thread for blocking calls waits for another before it leaves. The default is 30 seconds.
    pub fn keep_alive(mut self, keep_alive: Duration) -> Self {
        self.blocking.keep_alive = keep_alive;
        self
    }
}
