//! Deadlines, and ticks on the wall clock.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::time::{Instant, sleep_until};

use crate::Error;
use crate::error::require;
use crate::sync::Arc;

/// Longer waits are cut to this, so that adding one to an instant cannot overflow.
pub(crate) const FOREVER: std::time::Duration = std::time::Duration::from_secs(30 * 365 * 24 * 60 * 60);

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

/// Ticks whenever Unix time, less a phase, is a multiple of a period.
///
/// Loops with the same grid wake together, whenever each began. A loop that falls behind skips the ticks that it
/// missed, and lateness never moves the grid.
///
/// If the wall clock steps, the tick that is being waited for comes as planned, and the next is on the new grid,
/// between half a period and one and a half periods later.
///
/// This is the pull form of a serial [schedule](crate::schedule) on the wall clock, for a task that keeps state from
/// one tick to the next.
///
/// ```
/// # use std::time::{Duration, UNIX_EPOCH};
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), gleaner_runtime::Error> {
/// // Five seconds past every minute.
/// let mut ticks = gleaner_runtime::Ticks::new(Duration::from_secs(60), Duration::from_secs(5))?;
/// let tick = ticks.next().await;
/// assert_eq!(tick.at.duration_since(UNIX_EPOCH).unwrap().as_secs() % 60, 5);
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Ticks {
    grid: Grid,
    clock: Clock,
    /// Outlives a dropped `next`, so that its tick is not lost.
    planned: Option<Planned>,
}

impl Ticks {
    /// A grid on the system's clock.
    ///
    /// # Errors
    ///
    /// If `period` is zero.
    pub fn new(period: Duration, phase: Duration) -> Result<Self, Error> {
        Ok(Self { grid: Grid::new(check_period(period)?, Some(phase), None), clock: Clock::default(), planned: None })
    }

    /// Reads the wall time from `clock` instead.
    #[must_use]
    pub fn with_clock(self, clock: Clock) -> Self {
        Self { clock, planned: None, ..self }
    }

    /// Holds back the ticks before `moment`, which is an instant or a duration from now. It replaces an earlier hold.
    ///
    /// Use it to back off, or to keep the first tick at a distance.
    pub fn not_before(&mut self, moment: impl Into<Deadline>) {
        self.grid.not_before = Some(moment.into().instant());
        self.planned = None;
    }

    /// Moves to the grid of another period, with the same phase. The next tick is at least half of the new period
    /// after the last, and the points that the new grid has in the past do not count as missed.
    ///
    /// # Errors
    ///
    /// If `period` is zero. Nothing changes then.
    pub fn set_period(&mut self, period: Duration) -> Result<(), Error> {
        if self.grid.set_period(check_period(period)?, Instant::now()) {
            self.planned = None;
        }
        Ok(())
    }

    /// Waits for the next tick. Dropping the future loses none, so it can be a branch of `select!`.
    pub async fn next(&mut self) -> Tick {
        let Planned { tick, due } = *self.planned.get_or_insert_with(|| self.grid.plan(self.clock.read()));
        sleep_until(due).await;
        self.planned = None;
        self.grid.deliver(due, Instant::now());
        tick
    }
}

// The arithmetic of a grid in time. It is told the time and never waits, so one timer can serve many grids.
//
// The wall clock at most says where the grid's points lie. Every distance is measured on the monotonic clock, which is
// why a step of the wall clock can neither bunch ticks together nor hold them back.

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
    tick: Tick,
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
    fn deliver(&mut self, due: Instant, now: Instant) {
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

#[cfg(test)]
mod tests;
