//! Work that repeats.
//!
//! A [`Schedule`] says when, and a [`Scheduler`] carries out any number of them with one timer.
//!
//! ```
//! use std::time::Duration;
//!
//! use gleaner_runtime::schedule::Schedule;
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> Result<(), gleaner_runtime::Error> {
//! # let owner = gleaner_runtime::Owner::attach("demo")?;
//! let chores = owner.context().child("chores");
//! let scheduler = chores.scheduler()?;
//!
//! let every_minute = Schedule::fixed_rate(Duration::from_secs(60)).time_limit(Duration::from_secs(10));
//! scheduler.add("flush", every_minute, || async { /* flush */ })?;
//!
//! tokio::time::sleep(Duration::from_secs(150)).await;
//! assert!(chores.shutdown(Duration::from_secs(5)).await.is_healthy());
//! assert_eq!(scheduler.stats("flush").unwrap().completed, 3);
//! # Ok(())
//! # }
//! ```
//!
//! | Mode | Next run | Runs at once | A tick with no free slot | Can stop itself |
//! | --- | --- | --- | --- | --- |
//! | [`Schedule::fixed_delay`] | A period after the last ends | 1 | Cannot happen | [Yes](Scheduler::add_stoppable) |
//! | [`Schedule::fixed_rate`] | On a grid | 1, or [more](Schedule::overlapping) | As [`Missed`] says | No |
//!
//! A task that would rather keep its own loop can await [`Ticks`](crate::Ticks).
//!
//! # Guarantees
//!
//! - **One group holds it all.** Cancelling that group ends every schedule and lets started runs finish. Its shutdown
//!   waits for them and reports them.
//! - **Lateness never moves a grid**, and every tick is run, kept for later or counted as skipped.
//! - **A run fails alone.** Each is a task of its own. One that panics or
//!   overruns its time limit is counted and logged; its schedule and its group go on. One that its group or operation
//!   refuses is counted too, and ends its schedule.
//! - **Under a [runner](Context::runner), a run that blocks holds up no other.** Elsewhere, if a schedule's last run
//!   took under 20 µs, the driver makes the first poll of the next itself, so one that then blocks delays the others.
//! - **A slot is free only once its future is dropped**, so the runs of a serial schedule never meet.
//! - **Runs are cheap.** Beyond what any task of its name costs, a run makes one allocation, for its future. Only the
//!   closure that makes that future is compiled for each call site.
//! - **Idle is free.** The driver wakes only when something is due.

mod driver;

use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::time::Duration;

use serde::Serialize;

use self::driver::{Home, Shared, State, Task};
use crate::sync::{Arc, Mutex, Weak};
use crate::time::check_period;
use crate::{Clock, Context, Error, ErrorKind, Name, Operation};

/// Whether a schedule was registered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Added {
    /// It was.
    New,
    /// Its name is taken, and nothing has changed.
    AlreadyPresent,
}

/// Named schedules that run in one task group. Clones are the same scheduler, and dropping them stops nothing.
#[derive(Clone, Debug)]
pub struct Scheduler(Arc<Shared>);

impl Context {
    /// Starts a scheduler whose driver and runs are tasks of this group. It lasts until the group is cancelled.
    ///
    /// # Errors
    ///
    /// As for [`spawn`](Self::spawn).
    pub fn scheduler(&self) -> Result<Scheduler, Error> {
        Scheduler::with_clock(self, Clock::default())
    }
}

impl Operation {
    /// As [`Context::scheduler`], but the driver and the runs are tasks of this operation. So its cancellation or
    /// deadline ends the schedules too, and drops their runs. Cancel it before you wait for it: the driver never ends
    /// by itself.
    ///
    /// # Errors
    ///
    /// As for [`spawn`](Self::spawn).
    pub fn scheduler(&self) -> Result<Scheduler, Error> {
        Shared::start(Home::Operation(self.clone()), Clock::default()).map(Scheduler)
    }
}

impl Scheduler {
    /// As [`Context::scheduler`], but schedules [on the wall clock](Schedule::on_wall_clock) follow `clock`.
    ///
    /// # Errors
    ///
    /// As for [`Context::spawn`].
    pub fn with_clock(context: &Context, clock: Clock) -> Result<Self, Error> {
        Shared::start(Home::Group(context.clone()), clock).map(Self)
    }

    /// Starts a schedule. Each run calls `run` and awaits what it returns.
    ///
    /// # Errors
    ///
    /// If the name is blank, a setting is zero, or the scheduler has stopped.
    pub fn add<Mode, F, R>(&self, name: impl Into<Name>, when: Schedule<Mode>, run: F) -> Result<Added, Error>
    where
        F: Fn() -> R + Send + Sync + 'static,
        R: Future<Output = ()> + Send + 'static,
    {
        let never_break = |future: R| async {
            future.await;
            ControlFlow::Continue(())
        };
        self.register(name.into(), when.config, Arc::new(move || Box::pin(never_break(run()))))
    }

    /// As [`add`](Self::add), but a run that returns `Break` ends the schedule. That run counts as completed.
    ///
    /// ```
    /// # use std::{ops::ControlFlow, time::Duration};
    /// # fn demo(scheduler: gleaner_runtime::schedule::Scheduler) {
    /// # use gleaner_runtime::schedule::Schedule;
    /// let retry = Schedule::fixed_delay(Duration::from_secs(1));
    /// scheduler.add_stoppable("connect", retry, || async { ControlFlow::Break(()) });
    /// # }
    /// ```
    ///
    /// At a fixed rate the next run may already be under way, so that does not compile:
    ///
    /// ```compile_fail,E0308
    /// # use std::{ops::ControlFlow, time::Duration};
    /// # fn demo(scheduler: gleaner_runtime::schedule::Scheduler) {
    /// # use gleaner_runtime::schedule::Schedule;
    /// let retry = Schedule::fixed_rate(Duration::from_secs(1));
    /// scheduler.add_stoppable("connect", retry, || async { ControlFlow::Break(()) });
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// As for `add`.
    pub fn add_stoppable<F, R>(&self, name: impl Into<Name>, when: Schedule<FixedDelay>, run: F) -> Result<Added, Error>
    where
        F: Fn() -> R + Send + Sync + 'static,
        R: Future<Output = ControlFlow<()>> + Send + 'static,
    {
        self.register(name.into(), when.config, Arc::new(move || Box::pin(run())))
    }

    fn register(&self, name: Name, config: Config, task: Task) -> Result<Added, Error> {
        let entry = Arc::new(Mutex::new(State::new(name.clone(), config, task, self.0.clock.read())?));
        let mut table = self.0.table.lock();
        if table.is_stopped {
            return Err(Error::new(ErrorKind::Closed, "the scheduler has stopped"));
        } else if table.names.contains_key(&name) {
            return Ok(Added::AlreadyPresent);
        }
        table.names.insert(name, entry.clone());
        drop(table);
        self.0.update(&entry, |_, _| Ok(Added::New))
    }

    /// Changes a schedule's period, also for the wait that is under way. Returns false if there is no such schedule.
    ///
    /// A fixed delay still counts from the end of the last run. A fixed rate starts a new grid at its last tick, or
    /// keeps its phase on the wall clock; the points of that grid that are already past are not ticks.
    ///
    /// # Errors
    ///
    /// If `period` is zero.
    pub fn set_period(&self, name: &str, period: Duration) -> Result<bool, Error> {
        let period = check_period(period)?;
        let entry = self.0.table.lock().names.get(name).cloned();
        Ok(entry.map(|entry| self.0.update(&entry, |state, now| state.set_period(period, now))).is_some())
    }

    /// Ends a schedule and frees its name at once. Started runs finish. Returns false if there is no such schedule.
    pub fn remove(&self, name: &str) -> bool {
        let entry = self.0.table.lock().names.remove(name);
        entry.inspect(|entry| self.0.end(entry)).is_some()
    }

    /// Forgets all the schedules, if they have all ended and none has a run under way. Returns whether it did.
    pub fn clear(&self) -> bool {
        let names = &mut self.0.table.lock().names;
        let is_idle = names.values().all(|entry| matches!(entry.lock().stats, Stats { ended: 1, active: 0, .. }));
        names.retain(|_, _| !is_idle);
        is_idle
    }

    /// How a schedule has fared. One that has ended is known until it is removed or cleared.
    pub fn stats(&self, name: &str) -> Option<Stats> {
        self.0.table.lock().names.get(name).map(|entry| entry.lock().stats)
    }

    /// A view of the schedules with these names, which need not be registered yet.
    pub fn observer(&self, names: impl IntoIterator<Item: Into<Name>>) -> Observer {
        Observer { scheduler: Arc::downgrade(&self.0), names: names.into_iter().map(Into::into).collect() }
    }
}

/// The record of one schedule, or of several together. It holds no names.
///
/// For several, each count is their sum and each duration is their greatest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// How many schedules this covers.
    pub schedules: u64,
    /// How many of them will start no more runs.
    pub ended: u64,
    /// Runs under way.
    pub active: u64,
    /// Runs that returned.
    pub completed: u64,
    /// Runs that panicked, overran their time limit, or were cancelled, aborted or refused.
    pub failed: u64,
    /// Ticks that were discarded, among them those still waiting when the schedule ended.
    pub skipped: u64,
    /// Runs that started while another of their schedule was under way.
    pub overlapped: u64,
    /// How late the driver was when it last found the schedule due.
    pub drift: Duration,
    /// How long the last run took.
    pub last_run: Duration,
    /// How long the longest run took.
    pub longest_run: Duration,
}

impl Stats {
    fn plus(self, other: Self) -> Self {
        Self {
            schedules: self.schedules + other.schedules,
            ended: self.ended + other.ended,
            active: self.active + other.active,
            completed: self.completed + other.completed,
            failed: self.failed + other.failed,
            skipped: self.skipped + other.skipped,
            overlapped: self.overlapped + other.overlapped,
            drift: self.drift.max(other.drift),
            last_run: self.last_run.max(other.last_run),
            longest_run: self.longest_run.max(other.longest_run),
        }
    }
}

/// Reads chosen schedules, for a metrics exporter or the like. It can change nothing and keeps nothing alive.
#[derive(Clone, Debug)]
pub struct Observer {
    scheduler: Weak<Shared>,
    names: Box<[Name]>,
}

impl Observer {
    /// The chosen schedules that are registered now, together, or `None` once the scheduler is gone.
    ///
    /// It costs one look-up for each name, however many schedules there are.
    pub fn summary(&self) -> Option<Stats> {
        let scheduler = Scheduler(self.scheduler.upgrade()?);
        Some(self.names.iter().filter_map(|name| scheduler.stats(name)).fold(Stats::default(), Stats::plus))
    }
}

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
    config: Config,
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
struct Config {
    is_rate: bool,
    period: Duration,
    initial_delay: Duration,
    phase: Option<Duration>,
    slots: u32,
    /// How many ticks may wait for a slot.
    backlog: u32,
    time_limit: Option<Duration>,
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

#[cfg(test)]
mod tests;
