//! A group's register of running work: admission, abort and settlement.

use std::task::Waker;

use serde::Serialize;

use super::{Group, State};
use crate::sync::{Arc, Ordering};
use crate::{Error, JoinError, Name, Remaining, TaskId, TaskKind};

/// What a piece of running work is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkKind {
    /// A future.
    Task(TaskKind),
    /// A blocking call.
    Blocking,
    /// A thread of its own.
    Thread,
}

pub(super) struct Entry {
    name: Name,
    kind: WorkKind,
    serial: u64,
    /// Absent until a task first parks. Before that it is queued or running, and needs no waking.
    waker: Option<Waker>,
    drop_on_cancel: bool,
    /// The task was aborted, or the caller of the blocking call has left.
    abandoned: bool,
    /// Someone is waiting for this entry in particular.
    watched: bool,
}

impl Entry {
    pub(super) fn describe(&self) -> Remaining {
        Remaining { name: self.name.clone(), kind: self.kind, abandoned: self.abandoned }
    }

    pub(super) fn kind(&self) -> WorkKind {
        self.kind
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.abandoned
    }

    /// Returns the waker of a task that cancellation ends.
    pub(super) fn cancel(&mut self) -> Option<Waker> {
        self.waker.take_if(|_| self.drop_on_cancel)
    }
}

/// How the tasks and threads that are gone have ended.
#[derive(Default)]
pub(super) struct Settled {
    pub(super) completed: u64,
    pub(super) cancelled: u64,
    pub(super) aborted: u64,
    pub(super) failed: u64,
    pub(super) panicked: u64,
}

impl State {
    /// Whether nothing is left that a shutdown waits for.
    pub(super) fn is_drained(&self) -> bool {
        self.work.len() == self.threads as usize
    }
}

impl Group {
    /// Registers work, unless the group refuses it. From here on, a shutdown accounts for it.
    pub(crate) fn admit(self: &Arc<Self>, name: Name, kind: WorkKind) -> Result<(Ticket, TaskId), Error> {
        let mut state = self.state.lock();
        match kind {
            WorkKind::Task(_) | WorkKind::Thread => self.check_open(&state)?,
            WorkKind::Blocking if state.seal.is_some() || self.is_cancelled() => return Err(self.closed_error()),
            // The tasks that survive in a poisoned group still need their calls.
            WorkKind::Blocking => {}
        }
        state.admitted += 1;
        state.threads += u32::from(kind == WorkKind::Thread);
        let serial = state.admitted;
        let entry = Entry { name, kind, serial, waker: None, drop_on_cancel: false, abandoned: false, watched: false };
        let slot = state.work.insert(entry);
        drop(state);
        Ok((Ticket { group: self.clone(), slot, settled: false }, TaskId { group: self.id, slot, serial }))
    }

    fn find<'a>(&self, state: &'a mut State, id: TaskId) -> Option<&'a mut Entry> {
        state.work.get_mut(id.slot).filter(|entry| id.group == self.id && entry.serial == id.serial)
    }

    /// Gives up on some work, which ends it if it is a task. Returns whether it was still registered.
    pub(crate) fn abort(&self, id: TaskId) -> bool {
        let mut state = self.state.lock();
        if self.find(&mut state, id).is_none() {
            return false;
        }
        let waker = self.abandon(&mut state, id.slot);
        drop(state);
        waker.into_iter().for_each(Waker::wake);
        true
    }

    /// Returns the waker that makes an aborted task notice.
    pub(super) fn abandon(&self, state: &mut State, slot: usize) -> Option<Waker> {
        let entry = &mut state.work[slot];
        if !std::mem::replace(&mut entry.abandoned, true) && matches!(entry.kind, WorkKind::Task(_)) {
            state.aborting += 1;
            self.aborting.store(true, Ordering::Release);
        }
        entry.waker.take()
    }

    /// Waits until the group does not list `id`.
    pub(crate) fn gone(&self, id: TaskId) -> impl Future<Output = ()> + Send {
        self.progress(move || self.find(&mut self.state.lock(), id).map(|entry| entry.watched = true).is_none())
    }
}

/// The right to one entry in a group's register. It keeps the group, and so its ancestors, alive.
pub(crate) struct Ticket {
    group: Arc<Group>,
    slot: usize,
    settled: bool,
}

impl Ticket {
    /// Why the task must end instead of being polled, if it must.
    pub(crate) fn interruption(&self, drop_on_cancel: bool) -> Option<JoinError> {
        if self.group.aborting.load(Ordering::Acquire) && self.group.state.lock().work[self.slot].abandoned {
            Some(JoinError::Aborted)
        } else {
            (drop_on_cancel && self.group.is_cancelled()).then_some(JoinError::Cancelled)
        }
    }

    /// Lets the group wake the task. The caller must then look for an interruption that came too early to wake it.
    pub(crate) fn park(&self, waker: Waker, drop_on_cancel: bool) {
        let entry = &mut self.group.state.lock().work[self.slot];
        entry.waker = Some(waker);
        entry.drop_on_cancel = drop_on_cancel;
    }

    /// Counts how the work ended, removes it, and tells whoever waits. Only the first call has any effect.
    pub(crate) fn settle(&mut self, error: Option<&JoinError>) {
        if std::mem::replace(&mut self.settled, true) {
            return;
        }
        let group = &*self.group;
        let mut state = group.state.lock();
        let entry = state.work.remove(self.slot);
        match entry.kind {
            WorkKind::Task(_) if entry.abandoned => {
                state.aborting -= 1;
                group.aborting.store(state.aborting > 0, Ordering::Release);
            }
            WorkKind::Thread => state.threads -= 1,
            WorkKind::Task(_) | WorkKind::Blocking => {}
        }
        let is_call = entry.kind == WorkKind::Blocking;
        let was_poisoned = state.poisoned;
        match error {
            // How a blocking call went is its caller's business.
            _ if is_call => {}
            None if !group.is_cancelled() => state.settled.completed += 1,
            None | Some(JoinError::Cancelled) => state.settled.cancelled += 1,
            Some(JoinError::Aborted) if entry.abandoned => state.settled.aborted += 1,
            Some(JoinError::Aborted) => state.settled.failed += 1,
            Some(JoinError::Panicked(_)) => {
                state.settled.panicked += 1;
                state.poisoned |= state.seal.is_none();
            }
        }
        let poisons = state.poisoned && !was_poisoned;
        let awaited = entry.watched || is_call || (state.seal.is_some() && state.is_drained());
        drop(state);

        if let (true, Some(JoinError::Panicked(panic))) = (poisons, error) {
            tracing::error!(group = &*group.name, task = &*entry.name, panic, "a panic closed the group to new tasks");
        }
        if awaited {
            group.on_progress.notify_waiters();
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.settle(Some(&JoinError::Aborted));
    }
}
