//! A group's way into one of the lanes that the whole process shares.

use std::fmt;

use serde::Serialize;

use super::gate::Job;
use super::terms::{Standing, Terms, Timeouts, earlier};
use super::{LaneTotals, RunningCall, call};
use crate::group::Group;
use crate::owner::Resources;
use crate::sync::{Arc, Mutex};
use crate::{Deadline, Error, ErrorKind, GroupState, Name};

/// The three kinds of short blocking work. Each has its own queue, so that a flood of one does not hold up the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LaneKind {
    /// Reading and writing data.
    Storage,
    /// Small files of state, such as those of the [`durable`](crate::durable) writer.
    Metadata,
    /// Computation.
    Cpu,
}

/// Runs blocking calls that end soon, within bounds that all the contexts of an owner share.
///
/// A call that never ends takes one of those slots for good. Give a call that might hang to an
/// [`Isolated`](super::Isolated) executor, and a loop to [`Context::thread`](crate::Context::thread).
///
/// Other groups depend on the same lane, so nobody can close it:
///
/// ```compile_fail,E0599
/// async fn stop(lane: gleaner_runtime::blocking::Lane) {
///     lane.close().await;
/// }
/// ```
#[derive(Clone)]
pub struct Lane {
    group: Arc<Group>,
    kind: LaneKind,
    lease: Option<Arc<Lease>>,
}

struct Lease {
    calls_left: Mutex<usize>,
    deadline: Deadline,
}

impl Lane {
    pub(super) fn new(group: Arc<Group>, kind: LaneKind) -> Self {
        Self { group, kind, lease: None }
    }

    /// Waits for a slot, then runs `work` on another thread. Both waits have the lane's timeouts.
    ///
    /// If the future is dropped while it waits for a slot, `work` never runs. If it is dropped later, `work` runs on
    /// and its result is discarded. The same goes for a timeout.
    ///
    /// # Errors
    ///
    /// - [`Closed`](ErrorKind::Closed) if the group is cancelled before `work` starts, or a lease has no calls left.
    /// - [`Capacity`](ErrorKind::Capacity) if the queue is full.
    /// - [`TimedOut`](ErrorKind::TimedOut) if either wait takes too long, or a lease has expired.
    /// - [`Panicked`](ErrorKind::Panicked) if `work` panics, which does not poison the group.
    /// - [`Io`](ErrorKind::Io) if no thread can be started.
    pub async fn run<T: Send + 'static>(
        &self,
        name: impl Into<Name>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.run_within(name, Timeouts::default(), work).await
    }

    /// [`run`](Self::run), with other limits on the waiting.
    ///
    /// # Errors
    ///
    /// As for `run`.
    pub async fn run_within<T: Send + 'static>(
        &self,
        name: impl Into<Name>,
        timeouts: Timeouts,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        let limits = &self.resources().blocking.limits[self.kind as usize];
        let timeouts = Timeouts {
            queue: timeouts.queue.or(Some(limits.queue_timeout)),
            result: timeouts.result.or(Some(limits.result_timeout)),
            deadline: earlier(timeouts.deadline, self.lease.as_ref().map(|lease| lease.deadline)),
        };
        let terms =
            self.terms(name.into(), self.lease.as_ref().map_or(Standing::Ordinary, |_| Standing::Leased), timeouts);
        if let Some(lease) = &self.lease {
            let mut left = lease.calls_left.lock();
            *left = left.checked_sub(1).ok_or_else(|| terms.error(ErrorKind::Closed, "found its lease used up"))?;
        }
        call::run(self.resources(), self.kind as usize, terms, work).await
    }

    /// A handle on the same lane that cancellation and shutdown do not stop, for final I/O.
    ///
    /// It and its clones make at most `calls` attempts between them. None starts, or is waited for, after `deadline`.
    /// A lease does not hold up a shutdown: use it from a task of the group, which does.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Closed`] if the group is already cancelled or shutting down.
    pub fn lease(&self, calls: usize, deadline: impl Into<Deadline>) -> Result<Self, Error> {
        if self.group.is_cancelled() || !matches!(self.group.state(), GroupState::Open | GroupState::Poisoned) {
            return Err(self.group.closed_error());
        }
        let lease = Lease { calls_left: Mutex::new(calls), deadline: deadline.into() };
        Ok(Self { lease: Some(Arc::new(lease)), ..self.clone() })
    }

    /// The load of the lane, from all groups. It allocates nothing.
    pub fn totals(&self) -> LaneTotals {
        LaneTotals::of(&self.resources().blocking.lanes, self.kind)
    }

    /// The calls that are running in the lane, from all groups, oldest first.
    pub fn calls(&self) -> Vec<RunningCall> {
        let lanes = &self.resources().blocking.lanes;
        lanes.with_line(self.kind as usize, |line| line.running().map(RunningCall::of).collect())
    }

    /// Queues a call that nobody awaits, whatever the state of the group and however long the queue.
    pub(crate) fn detach(&self, name: Name, job: Job) {
        let (resources, terms) = (self.resources(), self.terms(name, Standing::Promised, Timeouts::default()));
        let arrival = resources.blocking.lanes.arrive(self.kind as usize, terms, job);
        let (_, turn) = arrival.expect("a lane is never closed, and nothing else refuses a promised call");
        call::dispatch(resources, &resources.blocking.threads, turn);
    }

    fn terms(&self, name: Name, standing: Standing, timeouts: Timeouts) -> Terms {
        let slow_after = self.resources().blocking.limits[self.kind as usize].slow_after;
        Terms { name, group: self.group.clone(), standing, timeouts, slow_after }
    }

    fn resources(&self) -> &Arc<Resources> {
        self.group.executor().resources()
    }
}

impl fmt::Debug for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lane").field("kind", &self.kind).field("group", &self.group.name()).finish_non_exhaustive()
    }
}
