//! Deadlines, and ticks on the wall clock.

mod grid;

use std::fmt;
use std::time::{Duration, SystemTime};

use tokio::time::{Instant, sleep_until};

use self::grid::Planned;
pub use self::grid::Tick;
pub(crate) use self::grid::{Grid, Now, check_period};
use crate::Error;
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
        self.grid.hold_until(moment.into().instant());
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

#[cfg(test)]
mod tests;
