//! Every decision about one schedule. It is told the time, and neither waits nor starts anything.

use std::time::Duration;

use tokio::time::Instant;

use super::Stats;
use super::config::Config;
use super::run::Task;
use crate::error::{check_name, require};
use crate::time::{FOREVER, Grid, Now, check_period};
use crate::{Error, Name};

pub(super) struct State {
    pub(super) name: Name,
    config: Config,
    /// `None` once the schedule has ended. Letting go of it frees a closure that holds its own scheduler.
    task: Option<Task>,
    /// `None` for a fixed delay.
    grid: Option<Grid>,
    /// When a run last ended.
    last_end: Option<Instant>,
    /// When the next tick comes, if that is known.
    due: Option<Instant>,
    /// When the driver is set to look at this schedule.
    pub(super) timer: Option<Instant>,
    /// The ticks that wait for a slot.
    pending: u64,
    pub(super) stats: Stats,
}

impl State {
    pub(super) fn new(name: Name, mut config: Config, task: Task, now: Now) -> Result<Self, Error> {
        check_name(&name)?;
        config.period = check_period(config.period)?;
        require(config.slots > 0, "`overlapping` needs at least one run")?;
        require(config.time_limit != Some(Duration::ZERO), "`time_limit` must not be zero")?;
        let start = now.instant + config.initial_delay.min(FOREVER);
        let grid = config.is_rate.then(|| Grid::new(config.period, config.phase, Some(start)));
        let due = Some(grid.as_ref().map_or(start, |grid| grid.plan(now).due));
        let stats = Stats { schedules: 1, ..Stats::default() };
        Ok(Self { name, config, task: Some(task), grid, last_end: None, due, timer: None, pending: 0, stats })
    }

    /// What `timer` should be. Only the driver starts runs, so none starts once the driver has been stopped.
    pub(super) fn wanted_timer(&self) -> Option<Instant> {
        if self.can_start() { self.last_end } else { self.due }
    }

    /// Takes in every tick up to now, and calls `start` for each run that gets a slot.
    pub(super) fn advance(&mut self, now: Now, mut start: impl FnMut(Name, Task, Option<Duration>)) {
        if let Some(due) = self.due.filter(|due| *due <= now.instant) {
            self.stats.drift = now.instant - due;
            self.pending += self.grid.as_mut().map_or(1, |grid| grid.deliver_all(due, now.instant));
            self.due = self.grid.as_ref().map(|grid| grid.plan(now).due);
        }
        while let Some(task) = self.task.as_ref().filter(|_| self.can_start()) {
            start(self.name.clone(), task.clone(), self.config.time_limit);
            self.pending -= 1;
            self.stats.overlapped += u64::from(self.stats.active > 0);
            self.stats.active += 1;
        }
        self.keep_pending(self.config.backlog.into());
    }

    /// Counts a run and frees its slot. Returns whether the timer must move.
    pub(super) fn finish(&mut self, completed: bool, began: Option<Instant>, now: Instant) -> bool {
        self.stats.active -= 1;
        self.stats.completed += u64::from(completed);
        self.stats.failed += u64::from(!completed);
        self.stats.last_run = began.map_or(self.stats.last_run, |began| now - began);
        self.stats.longest_run = self.stats.longest_run.max(self.stats.last_run);
        self.last_end = Some(now);
        if self.grid.is_none() && self.task.is_some() {
            self.due = Some(now + self.config.period);
        }
        self.wanted_timer() != self.timer
    }

    pub(super) fn set_period(&mut self, period: Duration, now: Now) {
        self.config.period = period;
        let due = match &mut self.grid {
            Some(grid) => grid.set_period(period, now.instant).then(|| grid.plan(now).due),
            None => self.last_end.map(|end| now.instant.max(end + period)),
        };
        // A tick that is only waiting for the driver stands.
        self.due = self.due.map(|old| due.filter(|_| old > now.instant).unwrap_or(old));
    }

    /// Returns the task, the first time, for the caller to drop outside its locks.
    pub(super) fn end(&mut self) -> Option<Task> {
        (self.due, self.stats.ended) = (None, 1);
        self.keep_pending(0);
        self.task.take()
    }

    fn can_start(&self) -> bool {
        self.pending > 0 && self.stats.active < self.config.slots.into()
    }

    fn keep_pending(&mut self, most: u64) {
        self.stats.skipped += self.pending.saturating_sub(most);
        self.pending = self.pending.min(most);
    }
}
