//! The description of a schedule. Its type allows only the settings that its mode has.

use std::marker::PhantomData;
use std::time::Duration;

/// When the runs of a schedule happen. `Mode` is [`FixedDelay`] or [`FixedRate`].
///
/// ```
/// # use gleaner_runtime::schedule::{Missed, Schedule};
/// # let period = std::time::Duration::from_secs(1);
/// let schedule = Schedule::fixed_rate(period).overlapping(4).missed(Missed::Coalesce);
/// ```
///
/// With a fixed delay, runs cannot overlap and ticks cannot be missed, so neither of these compiles:
///
/// ```compile_fail,E0599
/// # use gleaner_runtime::schedule::{Missed, Schedule};
/// # let period = std::time::Duration::from_secs(1);
/// let schedule = Schedule::fixed_delay(period).overlapping(4);
/// ```
///
/// ```compile_fail,E0599
/// # use gleaner_runtime::schedule::{Missed, Schedule};
/// # let period = std::time::Duration::from_secs(1);
/// let schedule = Schedule::fixed_delay(period).missed(Missed::Coalesce);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Schedule<Mode> {
    pub(super) config: Config,
    mode: PhantomData<Mode>,
}

/// The mode of [`Schedule::fixed_delay`].
#[derive(Clone, Copy, Debug)]
pub enum FixedDelay {}

/// The mode of [`Schedule::fixed_rate`].
#[derive(Clone, Copy, Debug)]
pub enum FixedRate {}

/// What becomes of a tick that finds no free slot. Each tick that is not kept counts as skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missed {
    /// It is discarded.
    Skip,
    /// One run waits for the next free slot, however many ticks were missed.
    Coalesce,
    /// Up to this many runs wait.
    CatchUp(u32),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Config {
    pub(super) is_rate: bool,
    pub(super) period: Duration,
    pub(super) initial_delay: Duration,
    pub(super) phase: Option<Duration>,
    pub(super) slots: u32,
    /// How many ticks may wait for a slot.
    pub(super) backlog: u32,
    pub(super) time_limit: Option<Duration>,
}

impl Schedule<FixedDelay> {
    /// Each run starts `period` after the last one ended.
    pub fn fixed_delay(period: Duration) -> Self {
        Self::of(Config { period, slots: 1, ..Config::default() })
    }
}

impl Schedule<FixedRate> {
    /// Ticks at the first run and every `period` from then on, however long the runs take.
    pub fn fixed_rate(period: Duration) -> Self {
        Self::of(Config { is_rate: true, period, slots: 1, ..Config::default() })
    }

    /// Allows this many runs at once. The default is one.
    pub fn overlapping(self, slots: u32) -> Self {
        Self::of(Config { slots, ..self.config })
    }

    /// Says what becomes of a tick that finds no free slot. The default is to skip it.
    pub fn missed(self, missed: Missed) -> Self {
        let backlog = match missed {
            Missed::Skip => 0,
            Missed::Coalesce => 1,
            Missed::CatchUp(most) => most,
        };
        Self::of(Config { backlog, ..self.config })
    }

    /// Ticks whenever Unix time, less `phase`, is a multiple of the period, from the end of the initial delay on.
    ///
    /// A step of the wall clock has the same effect as on [`Ticks`](crate::Ticks).
    pub fn on_wall_clock(self, phase: Duration) -> Self {
        Self::of(Config { phase: Some(phase), ..self.config })
    }
}

impl<Mode> Schedule<Mode> {
    fn of(config: Config) -> Self {
        Self { config, mode: PhantomData }
    }

    /// Waits this long before the first run. The default is not to wait.
    pub fn initial_delay(self, initial_delay: Duration) -> Self {
        Self::of(Config { initial_delay, ..self.config })
    }

    /// Drops a run that is still going after this long, and counts it as failed. The schedule goes on.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self::of(Config { time_limit: Some(limit), ..self.config })
    }
}
