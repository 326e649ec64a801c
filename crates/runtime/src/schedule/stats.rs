//! What schedules have done, and a way to read it that owns nothing.

use std::time::Duration;

use serde::Serialize;

use super::Scheduler;
use super::driver::Shared;
use crate::Name;
use crate::sync::Weak;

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
    pub(super) scheduler: Weak<Shared>,
    pub(super) names: Box<[Name]>,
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
