//! A scheduler's timers, and the one task that waits for them.
//!
//! Each schedule has a lock of its own, so that a fixed-rate run ends without meeting the driver. Whoever needs both
//! takes the table's first. Nothing is started or woken under either, and no closure is called or dropped.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::run::{self, Task};
use super::state::State;
use crate::sync::{Arc, Mutex, Notify, race};
use crate::time::Now;
use crate::{Clock, Context, Error, Name, Operation, TaskKind, TaskSpec, unwind, yield_now};

/// The most schedules that tick before their runs get a turn. It bounds the wait for the table, and the runs in memory.
const BATCH: usize = 256;

pub(super) type Entry = Arc<Mutex<State>>;

/// What the driver and the runs are tasks of.
pub(super) enum Home {
    Group(Context),
    Operation(Operation),
}

pub(super) struct Shared {
    pub(super) home: Home,
    pub(super) clock: Clock,
    pub(super) table: Mutex<Table>,
    /// Tells the driver that the first timer has moved.
    on_change: Notify,
}

#[derive(Default)]
pub(super) struct Table {
    pub(super) names: HashMap<Name, Entry>,
    /// Each schedule whose state has a `timer`, by that and its address.
    timers: BTreeMap<(Instant, usize), Entry>,
    pub(super) is_stopped: bool,
}

impl Table {
    fn first_due(&self) -> Option<Instant> {
        self.timers.first_key_value().map(|((due, _), _)| *due)
    }

    /// Advances a batch of the schedules that are due. Returns when the next is.
    fn advance(&mut self, now: Now, runs: &mut Vec<(Entry, Name, Task, Option<Duration>)>) -> Option<Instant> {
        for _ in 0..BATCH {
            let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now.instant) else { break };
            let entry = timer.remove();
            let mut state = entry.lock();
            state.advance(now, |name, task, limit| runs.push((entry.clone(), name, task, limit)));
            self.set_timer(&entry, &mut state);
        }
        self.first_due()
    }

    fn set_timer(&mut self, entry: &Entry, state: &mut State) {
        state.timer = state.wanted_timer();
        self.timers.extend(state.timer.map(|timer| ((timer, Arc::as_ptr(entry).addr()), entry.clone())));
    }
}

impl Shared {
    pub(super) fn start(home: Home, clock: Clock) -> Result<Arc<Self>, Error> {
        let shared = Arc::new(Self { home, clock, table: Mutex::default(), on_change: Notify::new() });
        let spec = TaskSpec::new("scheduler").kind(TaskKind::ScheduleDriver).drop_on_cancel();
        let driver = Driver(shared.clone()).drive();
        match &shared.home {
            Home::Group(group) => drop(group.spawn(spec, driver)?),
            Home::Operation(operation) => drop(operation.spawn(spec, driver)?),
        }
        Ok(shared)
    }

    /// Makes a change to a schedule, and sets its timer to match.
    pub(super) fn update<T>(&self, entry: &Entry, change: impl FnOnce(&mut State, Now) -> T) -> T {
        let now = self.clock.read();
        let (mut table, mut state) = (self.table.lock(), entry.lock());
        let first = table.first_due();
        state.timer.and_then(|timer| table.timers.remove(&(timer, Arc::as_ptr(entry).addr())));
        let result = change(&mut state, now);
        table.set_timer(entry, &mut state);
        let has_moved = table.first_due() != first;
        drop((state, table));
        if has_moved {
            self.on_change.notify_one();
        }
        result
    }

    pub(super) fn end(&self, entry: &Entry) {
        unwind::discard(self.update(entry, |state, _| state.end()));
    }
}

/// Ends all the schedules when it is dropped, which is how they stop with their group or operation.
struct Driver(Arc<Shared>);

impl Driver {
    async fn drive(self) {
        let (shared, mut runs) = (&self.0, Vec::new());
        loop {
            let now = shared.clock.read();
            let next = shared.table.lock().advance(now, &mut runs);
            runs.drain(..).for_each(|(entry, name, task, limit)| run::start(shared, entry, name, task, limit));
            match next {
                Some(due) if due <= now.instant => yield_now().await,
                Some(due) => race(shared.on_change.notified(), sleep_until(due)).await,
                None => shared.on_change.notified().await,
            }
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.0.table.lock().is_stopped = true;
        let entries: Vec<_> = self.0.table.lock().names.values().cloned().collect();
        entries.iter().for_each(|entry| self.0.end(entry));
    }
}
