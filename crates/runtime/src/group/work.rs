//! A group's register of running work: admission, abort and settlement.

use std::task::Waker;

use serde::Serialize;

use super::{Group, Key, State};
use crate::sync::{Arc, MutexGuard, Ordering};
use crate::{Error, JoinError, Name, TaskId, TaskKind};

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

/// Marks the tasks of one operation, or a leased call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tag(usize);

impl Tag {
    pub(crate) const NONE: Self = Self(0);
    /// A blocking call that was allowed while the group was open, and is admitted whatever its state is now.
    pub(crate) const LEASED: Self = Self(1);

    /// No other has it for as long as `operation` is alive.
    pub(crate) fn of<T>(operation: &Arc<T>) -> Self {
        Self(Arc::as_ptr(operation).addr())
    }
}

pub(crate) struct Entry {
    pub(super) name: Name,
    pub(super) kind: WorkKind,
    /// When it was admitted, in nanoseconds of the owner's life. No two of a group are equal, so this also tells apart
    /// the successive holders of a slot.
    pub(super) serial: u64,
    tag: Tag,
    /// Absent until a task first parks. Before that it is queued or running, and needs no waking.
    pub(super) waker: Option<Waker>,
    pub(super) drop_on_cancel: bool,
    /// The task was aborted, or the caller of the blocking call has left.
    pub(super) abandoned: bool,
    /// Someone is waiting for this entry in particular.
    watched: bool,
}

impl Entry {
    /// Returns how many tasks this newly aborts, and the waker that makes it notice.
    fn abandon(&mut self) -> (u32, Option<Waker>) {
        let is_new = !std::mem::replace(&mut self.abandoned, true);
        (u32::from(is_new && matches!(self.kind, WorkKind::Task(_))), self.waker.take())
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

impl Group {
    /// Registers work, unless the group refuses it. From here on, a shutdown accounts for it.
    pub(crate) fn admit(self: &Arc<Self>, name: Name, kind: WorkKind, tag: Tag) -> Result<(Ticket, TaskId), Error> {
        let now = self.now();
        let mut state = self.state.lock();
        match kind {
            WorkKind::Task(_) | WorkKind::Thread => self.check_open(&state)?,
            WorkKind::Blocking if tag != Tag::LEASED && (state.seal.is_some() || self.is_cancelled()) => {
                return Err(self.closed_error());
            }
            // The tasks that survive in a poisoned group still need their calls.
            WorkKind::Blocking => {}
        }
        let serial = now.max(state.serial + 1);
        state.serial = serial;
        state.threads += u32::from(kind == WorkKind::Thread);
        let [drop_on_cancel, abandoned, watched] = [false; 3];
        let entry = Entry { name, kind, serial, tag, waker: None, drop_on_cancel, abandoned, watched };
        let slot = state.work.insert(entry);
        drop(state);
        Ok((Ticket { group: self.clone(), slot, settled: false }, TaskId { group: self.id, slot, serial }))
    }

    /// The time, as [`Entry::serial`] has it.
    pub(crate) fn now(&self) -> u64 {
        self.resources().born.elapsed().as_nanos() as u64
    }

    fn find<'a>(&self, state: &'a mut State, id: TaskId) -> Option<&'a mut Entry> {
        state.work.get_mut(id.slot).filter(|entry| id.group == self.id && entry.serial == id.serial)
    }

    /// Gives up on some work, which ends it if it is a task. Returns whether it was still registered.
    pub(crate) fn abort(&self, id: TaskId) -> bool {
        let mut state = self.state.lock();
        let Some(entry) = self.find(&mut state, id) else { return false };
        let (aborts, waker) = entry.abandon();
        self.count_aborts(&mut state, aborts);
        drop(state);
        waker.into_iter().for_each(Waker::wake);
        true
    }

    pub(crate) fn abort_tagged(&self, tag: Tag) {
        self.abandon(self.state.lock(), |entry| entry.tag == tag);
    }

    /// Gives up on all the work that is `chosen`.
    pub(super) fn abandon(&self, mut state: MutexGuard<'_, State>, chosen: impl Fn(&Entry) -> bool) {
        let abandoned = state.work.items_mut().iter_mut().filter(|entry| chosen(entry)).map(Entry::abandon);
        let (aborts, wakers): (Vec<_>, Vec<_>) = abandoned.unzip();
        self.count_aborts(&mut state, aborts.into_iter().sum());
        drop(state);
        wakers.into_iter().flatten().for_each(Waker::wake);
    }

    fn count_aborts(&self, state: &mut State, aborts: u32) {
        state.aborting += aborts;
        self.aborting.store(state.aborting > 0, Ordering::Release);
    }

    /// Counts the tasks with this tag. The end of each will be [`progress`](Self::progress).
    pub(crate) fn watch_tagged(&self, tag: Tag) -> usize {
        let mut state = self.state.lock();
        state.work.items_mut().iter_mut().filter(|entry| entry.tag == tag).map(|entry| entry.watched = true).count()
    }

    /// Waits until the group does not list `id`.
    pub(crate) fn gone(&self, id: TaskId) -> impl Future<Output = ()> + Send {
        self.progress(move || self.find(&mut self.state.lock(), id).map(|entry| entry.watched = true).is_none())
    }
}

/// The right to one entry in a group's register. It keeps the group, and so its ancestors, alive.
pub(crate) struct Ticket {
    pub(crate) group: Arc<Group>,
    pub(crate) slot: Key,
    settled: bool,
}

impl Ticket {
    fn entry<'a>(&self, state: &'a mut State) -> &'a mut Entry {
        state.work.get_mut(self.slot).expect("an entry stays until its ticket is settled")
    }

    /// Why the task must end instead of being polled, if it must.
    pub(crate) fn interruption(&self, drop_on_cancel: bool) -> Option<JoinError> {
        if self.group.aborting.load(Ordering::Acquire) && self.entry(&mut self.group.state.lock()).abandoned {
            Some(JoinError::Aborted)
        } else {
            (drop_on_cancel && self.group.is_cancelled()).then_some(JoinError::Cancelled)
        }
    }

    /// Lets the group wake the task. The caller must then look for an interruption that came too early to wake it.
    pub(crate) fn park(&self, waker: Waker, drop_on_cancel: bool) {
        let mut state = self.group.state.lock();
        let entry = self.entry(&mut state);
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
