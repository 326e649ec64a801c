//! The arithmetic of a grid in time. It is told the time and never waits, so one timer can serve many grids.
//!
//! The wall clock at most says where the grid's points lie. Every distance is measured on the monotonic clock, which is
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

/// What the two clocks read at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Now {
    pub(crate) wall: SystemTime,
    pub(crate) instant: Instant,
}

/// A tick, and when to deliver it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Planned {
    pub(super) tick: Tick,
    pub(crate) due: Instant,
}

/// Refuses a zero period, and cuts a huge one to what can be added to an instant.
pub(crate) fn check_period(period: Duration) -> Result<Duration, Error> {
    require(!period.is_zero(), "a period must not be zero")?;
    Ok(period.min(FOREVER))
}

#[derive(Debug)]
pub(crate) struct Grid {
    period: Duration,
    /// The offset from Unix time. Without one, the grid starts at its first tick and ignores the wall clock.
    phase: Option<Duration>,
    last: Option<Delivered>,
    not_before: Option<Instant>,
}

#[derive(Clone, Copy, Debug)]
struct Delivered {
    due: Instant,
    /// No tick may follow within half a period of this, so that a clock that was set back cannot offer the same point
    /// again.
    rest_from: Instant,
    /// Only the points after this can have been missed.
    missed_from: Instant,
}

impl Grid {
    /// `period` comes from [`check_period`], here and in [`Self::set_period`].
    pub(crate) fn new(period: Duration, phase: Option<Duration>, not_before: Option<Instant>) -> Self {
        Self { period, phase, last: None, not_before }
    }

    pub(super) fn hold_until(&mut self, instant: Instant) {
        self.not_before = Some(instant);
    }

    /// Returns whether that is a change.
    pub(crate) fn set_period(&mut self, period: Duration, now: Instant) -> bool {
        let changed = std::mem::replace(&mut self.period, period) != period;
        if let Some(last) = self.last.as_mut().filter(|_| changed) {
            last.missed_from = now;
        }
        changed
    }

    /// The next tick.
    pub(crate) fn plan(&self, Now { wall, instant: now }: Now) -> Planned {
        let period = self.period.as_nanos();
        let free = self.last.map_or(now, |last| now.max(last.rest_from + (self.period - self.period / 2)));
        let missed = self.last.map_or(0, |last| (free - last.missed_from).as_nanos().saturating_sub(1) / period);

        let earliest = self.not_before.map_or(free, |instant| free.max(instant));
        let hold = earliest - now;
        let unix = wall.duration_since(UNIX_EPOCH).unwrap_or_default();
        let (position, phase) = match self.phase {
            Some(phase) => (unix + hold, phase),
            None => (earliest - self.last.map_or(earliest, |last| last.due), Duration::ZERO),
        };
        let to_grid = (phase.as_nanos() + period - position.as_nanos() % period) % period;
        let wait = hold + Duration::from_nanos_u128(to_grid);

        let tick = Tick { at: UNIX_EPOCH + unix + wait, missed: missed.try_into().unwrap_or(u64::MAX) };
        Planned { tick, due: now + wait }
    }

    /// Records that the tick planned for `due` was delivered at `now`.
    pub(super) fn deliver(&mut self, due: Instant, now: Instant) {
        // After a long stall the rest starts now, or the overdue tick and the next could come back to back.
        let rest_from = if now - due < self.period { due } else { now };
        self.last = Some(Delivered { due, rest_from, missed_from: due });
    }

    /// Delivers the tick planned for `due` and every later one up to `now`, and returns how many that is.
    pub(crate) fn deliver_all(&mut self, due: Instant, now: Instant) -> u64 {
        let (late, period) = ((now - due).as_nanos(), self.period.as_nanos());
        self.deliver(now - Duration::from_nanos_u128(late % period), now);
        (late / period + 1).try_into().unwrap_or(u64::MAX)
    }
}
