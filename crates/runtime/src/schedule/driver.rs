//! A scheduler's timers, the one task that waits for them, and the runs that it starts.
//!
//! Each schedule has a lock of its own, so that a fixed-rate run ends without meeting the driver. Whoever needs both
//! takes the table's first. Nothing is started or woken under either, and no closure is called or dropped.

use std::collections::{BTreeMap, HashMap};
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout};

use super::{Config, Stats};
use crate::error::{check_name, require};
use crate::sync::{Arc, Mutex, Notify, race};
use crate::time::{FOREVER, Grid, Now, check_period};
use crate::{Clock, Context, Error, Name, Operation, TaskKind, TaskSpec, unwind, yield_now};

/// The most schedules that tick before their runs get a turn. It bounds the wait for the table, and the runs in memory.
const BATCH: usize = 1024;

pub(super) type Entry = Arc<Mutex<State>>;

/// What the driver and the runs are tasks of.
#[derive(Debug)]
pub(super) enum Home {
    Group(Context),
    Operation(Operation),
}

#[derive(Debug)]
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
    fn advance(&mut self, now: Now, runs: &mut Vec<(Entry, TaskSpec, Task, Option<Duration>)>) -> Option<Instant> {
        for _ in 0..BATCH {
            let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now.instant) else { break };
            let entry = timer.remove();
            let mut state = entry.lock();
            state.advance(now, |spec, task, limit| runs.push((entry.clone(), spec, task, limit)));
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
            runs.drain(..).for_each(|(entry, spec, task, limit)| start_run(shared, entry, spec, task, limit));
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

/// After a run this short, the driver makes the first poll of the next itself, which costs less than handing it over.
const BRIEF: Duration = Duration::from_micros(20);

/// Every decision about one schedule. It is told the time, and neither waits nor starts anything.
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
    pub(super) fn advance(&mut self, now: Now, mut start: impl FnMut(TaskSpec, Task, Option<Duration>)) {
        if let Some(due) = self.due.filter(|due| *due <= now.instant) {
            self.stats.drift = now.instant - due;
            self.pending += self.grid.as_mut().map_or(1, |grid| grid.deliver_all(due, now.instant));
            self.due = self.grid.as_ref().map(|grid| grid.plan(now).due);
        }
        while let Some(task) = self.task.as_ref().filter(|_| self.can_start()) {
            let eager = self.stats.completed > 0 && self.stats.last_run < BRIEF;
            let spec = TaskSpec { eager, ..TaskSpec::new(self.name.clone()).kind(TaskKind::ScheduleRun) };
            start(spec, task.clone(), self.config.time_limit);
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

type BoxedRun = Pin<Box<dyn Future<Output = ControlFlow<()>> + Send>>;

/// A schedule's closure, without its type.
pub(super) type Task = Arc<dyn Fn() -> BoxedRun + Send + Sync>;

/// Starts a run that already has its slot. If it is refused it is dropped, and so counts itself.
pub(super) fn start_run(shared: &Arc<Shared>, entry: Entry, spec: TaskSpec, task: Task, time_limit: Option<Duration>) {
    let mut run = Run { shared: shared.clone(), entry, future: None, began: None, result: None };
    let performance = async move { run.perform(task, time_limit).await };
    match &shared.home {
        Home::Group(group) => drop(group.spawn(spec, performance)),
        Home::Operation(operation) => drop(operation.spawn_draining(spec, performance)),
    }
}

/// Holds a slot until it is dropped.
struct Run {
    shared: Arc<Shared>,
    entry: Entry,
    future: Option<BoxedRun>,
    began: Option<Instant>,
    /// What it returned, or why it failed. `None` for a run that was refused, cancelled or aborted.
    result: Option<Result<ControlFlow<()>, String>>,
}

impl Run {
    async fn perform(&mut self, task: Task, time_limit: Option<Duration>) {
        self.began = Some(Instant::now());
        // The closure is called here, so that its panic is contained and a runner can name it if it blocks.
        let contained = poll_fn(|cx| {
            let poll = unwind::catch(|| self.future.get_or_insert_with(&*task).as_mut().poll(cx));
            poll.map_or_else(|panic| Poll::Ready(Err(panic)), |poll| poll.map(Ok))
        });
        self.result = Some(match time_limit {
            Some(limit) => timeout(limit, contained).await.unwrap_or_else(|_| Err(format!("it took over {limit:?}"))),
            None => contained.await,
        });
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // Whatever refused, cancelled or aborted this run would do the same to the next.
        if matches!(self.result, None | Some(Ok(ControlFlow::Break(())))) {
            self.shared.end(&self.entry);
        }
        let result = unwind::catch(|| self.future = None).and(self.result.take().transpose());
        if let Err(cause) = &result {
            let schedule = self.entry.lock().name.clone();
            tracing::warn!(%schedule, cause, "a scheduled run failed");
        }
        if self.entry.lock().finish(matches!(result, Ok(Some(_))), self.began, Instant::now()) {
            self.shared.update(&self.entry, |_, _| {});
        }
    }
}
