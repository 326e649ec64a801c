//! A wall-clock grid for a task's own loop.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::grid::{Grid, Planned, check_period};
use crate::{Clock, Deadline, Error, Tick};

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
