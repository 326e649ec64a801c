//! A wall-clock grid for a task's own loop.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::grid::{Grid, Planned};
use crate::{Clock, Deadline, Error, Tick};

/// Ticks whenever Unix time, less a phase, is a multiple of a period.
///
/// Loops with the same grid wake together, whenever each began. A loop that falls behind skips the ticks that it
/// missed, and lateness never moves the grid.
///
/// If the wall clock steps, the tick that is being waited for comes as planned, and the next is on the new grid,
/// between half a period and one and a half periods later.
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
        Ok(Self { grid: Grid::new(period, phase)?, clock: Clock::default(), planned: None })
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

    /// Waits for the next tick. Dropping the future loses none, so it can be a branch of `select!`.
    pub async fn next(&mut self) -> Tick {
        // The wall clock is read first, so that a delay between the two readings cannot make the tick early.
        let Planned { tick, due } =
            *self.planned.get_or_insert_with(|| self.grid.plan(self.clock.now(), Instant::now()));
        sleep_until(due).await;
        self.planned = None;
        self.grid.deliver(due, Instant::now());
        tick
    }
}
