//! The arithmetic of a wall-clock grid. It is told the time and never waits, so one timer can serve many grids.
//!
//! The wall clock only says where the grid's points lie. Every distance is measured on the monotonic clock, which is
//! why a step of the wall clock can neither bunch ticks together nor hold them back.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::time::Instant;

use super::FOREVER;
use crate::Error;
use crate::error::require;

/// One tick of [`Ticks`](crate::Ticks).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tick {
    /// The point of the grid that this tick stands for, however late it was delivered.
    pub at: SystemTime,
    /// How many ticks since the last were skipped because their time had passed. Those held back on purpose, and
    /// those that a step of the wall clock jumped over, do not count.
    pub missed: u64,
}

/// A tick, and when to deliver it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Planned {
    pub(super) tick: Tick,
    pub(super) due: Instant,
}

#[derive(Debug)]
pub(super) struct Grid {
    period: Duration,
    phase: Duration,
    last: Option<Delivered>,
    not_before: Option<Instant>,
}

#[derive(Clone, Copy, Debug)]
struct Delivered {
    due: Instant,
    /// No tick may follow before this.
    rest_until: Instant,
}

impl Grid {
    pub(super) fn new(period: Duration, phase: Duration) -> Result<Self, Error> {
        require(!period.is_zero(), "a period must not be zero")?;
        Ok(Self { period: period.min(FOREVER), phase, last: None, not_before: None })
    }

    pub(super) fn hold_until(&mut self, instant: Instant) {
        self.not_before = Some(instant);
    }

    /// The next tick, given what the two clocks read now.
    pub(super) fn plan(&self, wall: SystemTime, now: Instant) -> Planned {
        let period = self.period.as_nanos();
        let free = self.last.map_or(now, |last| now.max(last.rest_until));
        let missed = self.last.map_or(0, |last| (free - last.due).as_nanos().saturating_sub(1) / period);

        let hold = self.not_before.map_or(free, |instant| free.max(instant)) - now;
        let unix = wall.duration_since(UNIX_EPOCH).unwrap_or_default();
        let to_grid = (self.phase.as_nanos() + period - (unix + hold).as_nanos() % period) % period;
        let wait = hold + Duration::from_nanos_u128(to_grid);

        let tick = Tick { at: UNIX_EPOCH + unix + wait, missed: missed.try_into().unwrap_or(u64::MAX) };
        Planned { tick, due: now + wait }
    }

    /// Records that the tick planned for `due` was delivered at `now`.
    pub(super) fn deliver(&mut self, due: Instant, now: Instant) {
        // Resting for half a period keeps a clock that was set back from offering the same point again. After a long
        // stall the rest starts now, or the overdue tick and the next could come back to back.
        let from = if now - due < self.period { due } else { now };
        self.last = Some(Delivered { due, rest_until: from + (self.period - self.period / 2) });
    }
}
