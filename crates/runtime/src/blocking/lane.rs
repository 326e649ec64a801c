//! A group's way into one of the lanes that the whole process shares.

use std::time::Duration;

use serde::Serialize;

use super::gate::{Call, Job, Standing, Terms, earlier};
use super::thread::{dispatch, run};
use crate::group::Group;
use crate::sync::{Arc, Mutex};
use crate::time::FOREVER;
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
#[derive(Clone, Debug)]
pub struct Lane {
    pub(super) group: Arc<Group>,
    pub(super) kind: LaneKind,
    pub(super) lease: Option<Arc<Lease>>,
}

#[derive(Debug)]
pub(super) struct Lease {
    calls_left: Mutex<usize>,
    deadline: Deadline,
}

impl Lane {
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
        self.run_by(name, self.group.resources().born + FOREVER, work).await
    }

    /// [`run`](Self::run), but both waits end at `deadline` at the latest, and no call starts after it.
    ///
    /// # Errors
    ///
    /// As for `run`.
    pub async fn run_by<T: Send + 'static>(
        &self,
        name: impl Into<Name>,
        deadline: impl Into<Deadline>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        let mut terms = self.terms(name.into(), Standing::Ordinary, Some(deadline.into()));
        if let Some(lease) = &self.lease {
            terms.standing = Standing::Leased;
            terms.deadline = earlier(terms.deadline, Some(lease.deadline));
            let mut left = lease.calls_left.lock();
            *left = left.checked_sub(1).ok_or_else(|| terms.error(ErrorKind::Closed, "found its lease used up"))?;
        }
        run(&self.group.resources().lanes, self.kind as usize, terms, work).await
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
        self.group.resources().lanes.with_line(self.kind as usize, |line| LaneTotals {
            lane: self.kind,
            ceiling: line.ceiling,
            queued: line.queued(),
            running: line.running().len(),
            abandoned: line.running().filter(|call| call.abandoned).count(),
            oldest: line.running().next().map(|call| call.since.elapsed()).unwrap_or_default(),
        })
    }

    /// The calls that are running in the lane, from all groups, oldest first.
    pub fn calls(&self) -> Vec<RunningCall> {
        let describe = |call: &Call| RunningCall {
            name: call.terms.name.clone(),
            age: call.since.elapsed(),
            abandoned: call.abandoned,
        };
        self.group.resources().lanes.with_line(self.kind as usize, |line| line.running().map(describe).collect())
    }

    /// Queues a call that nobody awaits, whatever the state of the group and however long the queue.
    pub(crate) fn detach(&self, name: Name, job: Job) {
        let (resources, terms) = (self.group.resources(), self.terms(name, Standing::Promised, None));
        let arrival = resources.lanes.arrive(self.kind as usize, terms, job);
        let (_, turn) = arrival.expect("a lane is never closed, and nothing else refuses a promised call");
        dispatch(&resources.lanes, &resources.threads, turn);
    }

    fn terms(&self, name: Name, standing: Standing, deadline: Option<Deadline>) -> Terms {
        let limits = self.group.resources().settings.lanes[self.kind as usize];
        Terms { name, group: self.group.clone(), standing, limits, deadline }
    }
}

/// The bounds of one lane, in [`OwnerBuilder::lanes`](crate::OwnerBuilder::lanes). None may be zero.
///
/// With P available cores, the defaults are:
///
/// | Lane | `ceiling` | `queue_depth` |
/// | --- | --- | --- |
/// | Storage | 4P | 16P |
/// | Metadata | 2P | 8P |
/// | CPU | P, and at least 2 | 4P, and at least 8 |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaneLimits {
    /// The most calls that it runs at once, if the owner's capacity allows.
    pub ceiling: usize,
    /// The most callers that wait for a slot. One more is refused.
    pub queue_depth: usize,
    /// The longest wait for a slot. The default is 5 seconds.
    pub queue_timeout: Duration,
    /// The longest wait for a result, from when the call starts. The default is 30 seconds.
    pub result_timeout: Duration,
    /// A call that has run this long is logged as a warning when it ends. The default is 1 second.
    pub slow_after: Duration,
}

impl LaneLimits {
    /// For calls that nobody times.
    pub(super) fn untimed() -> Self {
        let [queue_timeout, result_timeout, slow_after] = [Duration::MAX; 3];
        Self { ceiling: usize::MAX, queue_depth: usize::MAX, queue_timeout, result_timeout, slow_after }
    }

    pub(crate) fn for_cores(cores: usize) -> [Self; 3] {
        let [queue_timeout, result_timeout, slow_after] = [5, 30, 1].map(Duration::from_secs);
        let sizes = [(4 * cores, 16 * cores), (2 * cores, 8 * cores), (cores.max(2), (4 * cores).max(8))];
        sizes.map(|(ceiling, queue_depth)| Self { ceiling, queue_depth, queue_timeout, result_timeout, slow_after })
    }

    pub(crate) fn are_nonzero(&self) -> bool {
        self.ceiling.min(self.queue_depth) > 0
            && !self.queue_timeout.min(self.result_timeout).min(self.slow_after).is_zero()
    }
}

/// The load of one lane at one moment, from all the groups of its owner. It holds no names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LaneTotals {
    /// Which lane it is.
    pub lane: LaneKind,
    /// The most calls that it can run at once: its own ceiling, or the owner's capacity if that is less.
    pub ceiling: usize,
    /// Callers waiting for a slot.
    pub queued: usize,
    /// Calls that hold a slot.
    pub running: usize,
    /// Those of the running calls whose callers have timed out or left.
    pub abandoned: usize,
    /// How long the oldest running call has run, or zero if there is none.
    pub oldest: Duration,
}

/// A call that holds a slot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RunningCall {
    /// The name that its caller gave it.
    pub name: Name,
    /// How long it has run.
    pub age: Duration,
    /// Whether its caller has timed out or left.
    pub abandoned: bool,
}
