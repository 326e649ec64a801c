//! Who holds a slot and who is next: the one place that decides it, for lanes and isolated executors alike.
//!
//! A slot that somebody could use is never left free: it passes to the next call under the lock that releases it. So
//! a newcomer who finds room passes nobody, and a release starts at most one call. A call is registered in its group
//! under that lock too. Nothing is run, woken or dropped under it.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::LaneLimits;
use super::thread::Delivery;
use crate::group::{Group, Tag, Ticket};
use crate::sync::{Arc, Mutex, unique};
use crate::{Deadline, Error, ErrorKind, Name, TaskId, WorkKind};

/// The slots that each line can count on. While it has no use for them, the others may.
const RESERVED: usize = 1;

/// A caller's closure. Given an error, it passes that on instead of running.
pub(crate) type Job = Box<dyn FnOnce(Result<(), Error>) -> Delivery + Send>;

/// `N` lines of calls under one capacity.
#[derive(Debug)]
pub(crate) struct Gate<const N: usize>(Mutex<State<N>>);

struct State<const N: usize> {
    capacity: usize,
    closed: bool,
    lines: [Line; N],
}

pub(crate) struct Line {
    pub(super) ceiling: usize,
    depth: usize,
    running: usize,
    /// In order of arrival. They start in that order too, so the first `running` are the ones that hold slots.
    calls: VecDeque<Call>,
}

pub(super) struct Call {
    place: Place,
    pub(super) terms: Terms,
    /// When it arrived, and later when it started.
    pub(super) since: Instant,
    pub(super) abandoned: bool,
    /// Here until it starts.
    job: Option<Job>,
    /// Its entry in its group, once it has started.
    entry: Option<TaskId>,
}

/// Finds a call again. Places compare by arrival.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    arrival: u64,
    line: usize,
}

/// A call that has been given a slot. Whoever has it must pass it to [`Gate::serve`] or [`Gate::take`].
#[must_use]
pub(super) struct Turn {
    place: Place,
    job: Job,
    ticket: Ticket,
}

/// Calls that will never start, to be told so once the lock is released.
type Refused = Vec<(Error, Call)>;

impl<const N: usize> Gate<N> {
    pub(crate) fn new(capacity: usize, lines: [Line; N]) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State { capacity, closed: false, lines })))
    }

    /// Puts a call at the end of a line. If there is room for it, its turn comes at once.
    pub(super) fn arrive(&self, line: usize, terms: Terms, job: Job) -> Result<(Place, Option<Turn>), Error> {
        let now = Instant::now();
        terms.check_may_start(now)?;
        let mut state = self.0.lock();
        let is_full = state.lines[line].queued() >= state.lines[line].depth && !state.has_room(&state.lines[line]);
        if state.closed {
            return Err(terms.error(ErrorKind::Closed, "is closed"));
        } else if state.capacity == 0 {
            return Err(terms.error(ErrorKind::Configuration, "needs a capacity of at least 1"));
        } else if is_full && terms.standing != Standing::Promised {
            return Err(terms.error(ErrorKind::Capacity, "found every slot taken and the queue full"));
        }
        let place = Place { arrival: unique(), line };
        let call = Call { place, terms, since: now, abandoned: false, job: Some(job), entry: None };
        state.lines[line].calls.push_back(call);
        let (turn, refused) = state.advance(now);
        drop(state);
        refuse(refused);
        Ok((place, turn))
    }

    /// Runs a call and then each one that inherits its slot, so that a busy gate wakes no other thread.
    ///
    /// Returns the step that tells the last caller.
    pub(super) fn serve(&self, mut turn: Turn) -> Delivery {
        let line = turn.place.line;
        let last = loop {
            let (deliver, heir) = self.take(turn, Ok(()));
            let Some(heir) = heir else { break deliver };
            deliver();
            turn = heir;
        };
        if self.with_line(line, |line| line.running == 0) {
            return last;
        }
        // More calls are likely soon. If the callers run first, they find this thread still awake, which halves the
        // cost of a call in a burst. A lone caller would only lose by it: on a busy core, up to a time slice.
        Box::new(|| {
            last();
            std::thread::yield_now();
        })
    }

    /// Runs a call, or fails it with the error in `verdict`, and passes its slot on.
    ///
    /// Returns the step that tells its caller, and the call that has the slot now.
    pub(super) fn take(&self, turn: Turn, verdict: Result<(), Error>) -> (Delivery, Option<Turn>) {
        let delivery = (turn.job)(verdict);
        let now = Instant::now();
        let mut state = self.0.lock_patiently();
        let finished = state.lines[turn.place.line].remove(turn.place);
        let (next, refused) = state.advance(now);
        drop(state);
        // This wakes whoever waits for the gate to empty, so it follows the removal.
        drop(turn.ticket);
        refuse(refused);
        if let Some(Call { terms, since, .. }) =
            finished.filter(|call| now - call.since >= call.terms.limits.slow_after)
        {
            tracing::warn!(call = &*terms.name, elapsed = ?now - since, "a blocking call was slow");
        }
        (delivery, next)
    }

    /// Gives up on a call if its terms say so. Otherwise says when they next might.
    pub(super) fn review(&self, place: Place) -> Result<Option<Instant>, Error> {
        let now = Instant::now();
        let mut state = self.0.lock();
        // If it is gone, its answer is on the way.
        let line = &mut state.lines[place.line];
        let Some(call) = line.position(place).map(|index| &line.calls[index]) else { return Ok(None) };
        let verdict = call.terms.review(call.entry.is_some(), call.since, now);
        let _withdrawn = verdict.is_err().then(|| line.give_up(place));
        drop(state);
        verdict
    }

    /// The caller has gone.
    pub(super) fn leave(&self, place: Place) {
        let _withdrawn = self.with_line(place.line, |line| line.give_up(place));
    }

    /// Refuses the queued calls and all that come later.
    pub(super) fn close(&self) {
        let mut state = self.0.lock();
        state.closed = true;
        let queued = state.lines.iter_mut().flat_map(|line| line.calls.drain(line.running..));
        let refused = queued.map(|call| (call.terms.error(ErrorKind::Closed, "is closed"), call)).collect();
        drop(state);
        refuse(refused);
    }

    pub(super) fn with_line<T>(&self, line: usize, visit: impl FnOnce(&mut Line) -> T) -> T {
        visit(&mut self.0.lock().lines[line])
    }
}

impl<const N: usize> State<N> {
    fn has_room(&self, line: &Line) -> bool {
        line.running < line.ceiling && self.lines.iter().map(|line| line.running).sum::<usize>() < self.capacity
    }

    /// The head of a line that is below its reservation, or else whoever has waited longest.
    fn next_in_turn(&self) -> Option<Place> {
        let heads = self
            .lines
            .iter()
            .filter(|line| self.has_room(line))
            .filter_map(|line| Some((line.running >= RESERVED, line.calls.get(line.running)?.place)));
        heads.min().map(|(_, place)| place)
    }

    /// Gives a free slot to the first call in turn that may still start.
    fn advance(&mut self, now: Instant) -> (Option<Turn>, Refused) {
        let mut refused = Vec::new();
        while let Some(place) = self.next_in_turn() {
            let line = &mut self.lines[place.line];
            match line.calls[line.running].start(now) {
                Ok(turn) => {
                    line.running += 1;
                    return (Some(turn), refused);
                }
                Err(error) => refused.extend(line.remove(place).map(|call| (error, call))),
            }
        }
        (None, refused)
    }
}

impl Line {
    pub(crate) fn new(ceiling: usize, depth: usize) -> Self {
        Self { ceiling, depth, running: 0, calls: VecDeque::new() }
    }

    /// The calls that hold slots, oldest first.
    pub(super) fn running(&self) -> impl ExactSizeIterator<Item = &Call> {
        self.calls.iter().take(self.running)
    }

    pub(super) fn queued(&self) -> usize {
        self.calls.len() - self.running
    }

    fn position(&self, place: Place) -> Option<usize> {
        self.calls.binary_search_by_key(&place, |call| call.place).ok()
    }

    /// Takes a queued call out. A running one is only marked, here and in its group.
    fn give_up(&mut self, place: Place) -> Option<Call> {
        let call = self.calls.get_mut(self.position(place)?)?;
        let Some(entry) = call.entry else { return self.remove(place) };
        call.abandoned = true;
        call.terms.group.abort(entry);
        None
    }

    fn remove(&mut self, place: Place) -> Option<Call> {
        let call = self.calls.remove(self.position(place)?)?;
        self.running -= usize::from(call.entry.is_some());
        if self.calls.is_empty() && self.calls.capacity() <= 4 {
            // There can be an executor for every job, and most are idle. A line that has had a crowd may get another.
            self.calls.shrink_to_fit();
        }
        Some(call)
    }
}

impl Call {
    fn start(&mut self, now: Instant) -> Result<Turn, Error> {
        self.terms.check_may_start(now)?;
        let tag = if self.terms.standing == Standing::Ordinary { Tag::NONE } else { Tag::LEASED };
        let (ticket, entry) = self.terms.group.admit(self.terms.name.clone(), WorkKind::Blocking, tag)?;
        self.entry = Some(entry);
        self.since = self.since.max(now);
        Ok(Turn { place: self.place, job: self.job.take().expect("a call starts once"), ticket })
    }
}

fn refuse(refused: Refused) {
    for (error, call) in refused {
        if let Some(job) = call.job {
            job(Err(error))();
        }
    }
}

/// The resolution of Tokio's timers.
const TICK: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Ordinary,
    /// It may start even though its group is stopping.
    Leased,
    /// Leased, and sure of a place in the queue: it is work that was accepted under bounds of its own.
    Promised,
}

pub(super) struct Terms {
    pub(super) name: Name,
    pub(super) group: Arc<Group>,
    pub(super) standing: Standing,
    /// Only the times matter here.
    pub(super) limits: LaneLimits,
    /// When both waits end, whatever is left of them. No call starts after it.
    pub(super) deadline: Option<Deadline>,
}

impl Terms {
    pub(super) fn check_may_start(&self, now: Instant) -> Result<(), Error> {
        if self.group.is_cancelled() && self.standing == Standing::Ordinary {
            return Err(self.group.closed_error());
        }
        self.end(now, Duration::MAX, now, "had no free slot in time").map(drop)
    }

    /// Fails if a call that was queued or started at `since` is out of time, and otherwise says when to ask again.
    pub(super) fn review(&self, started: bool, since: Instant, now: Instant) -> Result<Option<Instant>, Error> {
        if started {
            return self.end(since, self.limits.result_timeout, now, "did not return in time");
        }
        self.check_may_start(now)?;
        let end = self.end(since, self.limits.queue_timeout, now, "had no free slot in time")?;
        // Its caller is not woken when it starts, so allow for its starting right now.
        Ok(earlier(end, now.checked_add(self.limits.result_timeout.max(TICK))))
    }

    /// When a wait ends, or an error if it already has.
    fn end(&self, since: Instant, limit: Duration, now: Instant, what: &str) -> Result<Option<Instant>, Error> {
        match earlier(since.checked_add(limit), self.deadline.map(Deadline::instant)) {
            Some(end) if end <= now => Err(self.error(ErrorKind::TimedOut, what)),
            end => Ok(end),
        }
    }

    pub(super) fn error(&self, kind: ErrorKind, what: &str) -> Error {
        Error::new(kind, format!("`{}` {what}", self.name))
    }
}

/// `None` stands for never.
pub(super) fn earlier<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.into_iter().chain(other).min()
}
