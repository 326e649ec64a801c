//! Ending a subtree: seal, cancel, drain, abort, report.
//!
//! No task coordinates a shutdown. Each step can be repeated, so every caller takes them all, and the first to finish
//! publishes the report.

use tokio::time::{Instant, timeout_at};

use super::{Counts, Entry, Group, GroupReport, Report, State, Visited, WorkKind};
use crate::sync::{Arc, race};

/// How much remaining work a group's report names.
const MOST_NAMED: usize = 64;

/// The shutdown of one group. A group that has one admits nothing.
pub(super) struct Seal {
    began: Instant,
    deadline: Instant,
    /// The most tasks that a deadline has found here. They stay timed out in a later report, such as an ancestor's.
    timed_out: u64,
    report: Option<Report>,
}

impl Seal {
    fn new(began: Instant, deadline: Instant) -> Box<Self> {
        Box::new(Self { began, deadline, timed_out: 0, report: None })
    }

    pub(super) fn expired() -> Box<Self> {
        let now = Instant::now();
        Self::new(now, now)
    }

    pub(super) fn is_reported(&self) -> bool {
        self.report.is_some()
    }
}

/// A sealed and cancelled subtree, held so that a group that empties still appears in the report.
pub(crate) struct Shutdown {
    /// Starts with the group that is being shut down.
    subtree: Vec<Visited>,
}

impl Group {
    pub(crate) fn begin_shutdown(self: &Arc<Self>, deadline: Instant) -> Shutdown {
        let shutdown = self.seal(deadline);
        self.cancel();
        for Visited { group, .. } in &shutdown.subtree {
            // Earlier callers may be waiting for a later deadline.
            group.on_progress.notify_waiters();
        }
        shutdown
    }

    pub(crate) fn shutdown_now(self: &Arc<Self>) -> Report {
        self.begin_shutdown(Instant::now()).finish()
    }

    fn seal(self: &Arc<Self>, deadline: Instant) -> Shutdown {
        let now = Instant::now();
        let subtree = self.walk(|_, state| {
            let seal = state.seal.get_or_insert_with(|| Seal::new(now, deadline));
            seal.deadline = seal.deadline.min(deadline);
        });
        Shutdown { subtree }
    }

    /// Waits until the deadline passes or another caller has published the report.
    async fn out_of_time(&self) {
        let deadline = || self.state.lock().seal.as_ref().filter(|seal| !seal.is_reported()).map(|seal| seal.deadline);
        while let Some(current) = deadline() {
            if timeout_at(current, self.progress(|| deadline() != Some(current))).await.is_err() {
                return;
            }
        }
    }

    /// Aborts the tasks that are left, and describes the group as it was just before.
    fn cut_short(&self, depth: usize, now: Instant) -> GroupReport {
        let mut state = self.state.lock();
        let mut counts = state.counts();
        if let Some(seal) = &mut state.seal {
            seal.timed_out = seal.timed_out.max(counts.timed_out);
            counts.timed_out = seal.timed_out;
        }
        let report = GroupReport {
            id: self.id,
            name: self.name.clone(),
            depth,
            elapsed: state.seal.as_ref().map(|seal| now.saturating_duration_since(seal.began)).unwrap_or_default(),
            poisoned: state.poisoned,
            counts,
            remaining: state.work.items().iter().take(MOST_NAMED).map(Entry::describe).collect(),
            remaining_unnamed: state.work.items().len().saturating_sub(MOST_NAMED),
        };
        self.abandon(state, |entry| matches!(entry.kind, WorkKind::Task(_)));
        report
    }

    /// Offers `report` as this group's, and returns the one that stands.
    fn publish(&self, report: Report) -> Report {
        let report = self.state.lock().seal.get_or_insert_with(Seal::expired).report.get_or_insert(report).clone();
        self.on_progress.notify_waiters();
        report
    }
}

impl State {
    fn counts(&self) -> Counts {
        let mut counts = Counts {
            completed: self.settled.completed,
            cancelled: self.settled.cancelled,
            aborted: self.settled.aborted,
            failed: self.settled.failed,
            panicked: self.settled.panicked,
            refused_children: self.refused_children.into(),
            ..Counts::default()
        };
        for entry in self.work.items() {
            match entry.kind {
                WorkKind::Task(_) => {
                    counts.timed_out += 1;
                    counts.leaked += u64::from(entry.abandoned);
                }
                WorkKind::Blocking => counts.blocking_running += 1,
                WorkKind::Thread => counts.threads_running += 1,
            }
        }
        counts
    }
}

impl Shutdown {
    pub(crate) async fn drain(self) -> Report {
        // All the groups are already cancelled and none can refill, so waiting for each in turn loses no time. Those
        // with an earlier deadline of their own come first, since whoever set it may be gone.
        let mut in_turn: Vec<_> = self.subtree.iter().collect();
        in_turn.sort_by_cached_key(|each| each.group.state.lock().seal.as_ref().map(|seal| seal.deadline));
        let drained = async {
            for Visited { group, depth } in in_turn {
                let is_drained = || group.state.lock().is_drained();
                race(group.progress(is_drained), group.out_of_time()).await;
                if !is_drained() && *depth > 0 {
                    group.cut_short(*depth, Instant::now());
                }
                group.progress(is_drained).await;
            }
        };
        race(self.subtree[0].group.out_of_time(), drained).await;
        self.finish()
    }

    fn finish(self) -> Report {
        let now = Instant::now();
        let groups: Arc<[_]> = self.subtree.iter().map(|each| each.group.cut_short(each.depth, now)).collect();
        for (index, Visited { group, .. }) in self.subtree.iter().enumerate().skip(1) {
            group.publish(Report::new(groups.clone(), index));
        }
        let report = self.subtree[0].group.publish(Report::new(groups, 0));
        for Visited { group, .. } in &self.subtree {
            // Last, so that the aborted tasks of a runner are queued before it is told to leave.
            if group.parent.as_ref().is_some_and(|parent| !Arc::ptr_eq(&parent.group.executor, &group.executor)) {
                group.executor.close();
            }
        }
        report
    }
}
