//! The tree of task groups.
//!
//! A group is one allocation with one lock. Admission, sealing and settlement all happen under that lock, which is
//! what orders a spawn against a shutdown. No two groups are ever locked at once, nothing is woken or dropped under a
//! lock, and nothing recurses over the tree.

mod shutdown;
mod slots;
mod work;

use std::fmt;
use std::task::Waker;

use serde::Serialize;
use tokio::time::Instant;

use self::shutdown::Seal;
pub use self::shutdown::{Counts, GroupReport, Remaining, Report};
pub(crate) use self::slots::Key;
use self::slots::Slots;
pub use self::work::WorkKind;
use self::work::{Entry, Settled};
pub(crate) use self::work::{Tag, Ticket};
use crate::executor::Executor;
use crate::owner::Resources;
use crate::sync::{Arc, AtomicBool, Mutex, Notify, Ordering, Weak, unique, until};
use crate::{Error, ErrorKind, Name, Stall, TaskId, TaskKind};

/// The identity of a task group, unique in the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct GroupId(pub(crate) u64);

/// Where a task group is in its life. It never goes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupState {
    /// It takes tasks and children.
    Open,
    /// One of its tasks panicked. The others run on, but it takes no more tasks or children.
    Poisoned,
    /// A shutdown has closed it to new work and is about to cancel it.
    Closing,
    /// It is closed and cancelled, and its tasks are ending.
    Closed,
    /// Its report is out.
    ShutDown,
}

pub(crate) struct Group {
    pub(crate) id: GroupId,
    pub(crate) name: Name,
    parent: Option<Parent>,
    pub(crate) executor: Arc<Executor>,
    /// Written under the lock, so that a child born during a cancellation cannot miss it.
    cancelled: AtomicBool,
    /// Mirrors `State::aborting > 0`, so that an ordinary poll takes no lock.
    aborting: AtomicBool,
    on_cancel: Notify,
    /// Notified when work that someone may be waiting for ends, and when a shutdown moves on.
    on_progress: Notify,
    state: Mutex<State>,
}

pub(crate) struct Parent {
    group: Arc<Group>,
    /// Our place among its children.
    slot: Key,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) work: Slots<Entry>,
    /// Most groups never have any.
    children: Option<Box<Slots<Weak<Group>>>>,
    /// That of the latest entry.
    serial: u64,
    /// How many entries of `work` are threads.
    threads: u32,
    /// How many entries of `work` are aborted tasks.
    aborting: u32,
    settled: Settled,
    refused_children: u32,
    poisoned: bool,
    seal: Option<Box<Seal>>,
}

impl State {
    /// Whether nothing is left that a shutdown waits for.
    fn is_drained(&self) -> bool {
        self.work.items().len() == self.threads as usize
    }

    /// The name, kind and age in nanoseconds at `now` of each task among the first `entries`.
    pub(crate) fn tasks(&self, entries: usize, now: u64) -> impl Iterator<Item = (&Name, TaskKind, u64)> {
        self.work.items().iter().take(entries).filter_map(move |entry| match entry.kind {
            WorkKind::Task(kind) => Some((&entry.name, kind, now.saturating_sub(entry.serial))),
            WorkKind::Blocking | WorkKind::Thread => None,
        })
    }

    fn children(&self) -> &[Weak<Group>] {
        self.children.as_ref().map_or(&[], |children| children.items())
    }
}

/// A group met on a walk, and how far it is below the start.
pub(crate) struct Visited {
    group: Arc<Group>,
    depth: usize,
}

impl Group {
    pub(crate) fn new(name: Name, parent: Option<Parent>, executor: Arc<Executor>, cancelled: bool) -> Arc<Self> {
        Arc::new(Self {
            id: GroupId(unique()),
            name,
            parent,
            executor,
            cancelled: AtomicBool::new(cancelled),
            aborting: AtomicBool::new(false),
            on_cancel: Notify::new(),
            on_progress: Notify::new(),
            state: Mutex::default(),
        })
    }

    pub(crate) fn child(self: &Arc<Self>, name: Name, executor: Arc<Executor>) -> Result<Arc<Self>, Error> {
        let mut state = self.state.lock();
        self.check_open(&state)?;
        let children = state.children.get_or_insert_default();
        let parent = Parent { group: self.clone(), slot: children.next_key() };
        let child = Self::new(name, Some(parent), executor, self.is_cancelled());
        children.insert(Arc::downgrade(&child));
        Ok(child)
    }

    /// Stands in for a child that was refused. It is outside the tree, since it can never hold anything.
    pub(crate) fn closed_child(&self, name: Name) -> Arc<Self> {
        let mut state = self.state.lock();
        state.refused_children = state.refused_children.saturating_add(1);
        drop(state);
        let child = Self::new(name, None, self.executor.clone(), true);
        child.begin_shutdown(Instant::now());
        child
    }

    pub(crate) fn resources(&self) -> &Resources {
        &self.executor.resources
    }

    pub(crate) fn state(&self) -> GroupState {
        let state = self.state.lock();
        match &state.seal {
            None if state.poisoned => GroupState::Poisoned,
            None => GroupState::Open,
            Some(seal) if seal.report.is_some() => GroupState::ShutDown,
            Some(_) if self.is_cancelled() => GroupState::Closed,
            Some(_) => GroupState::Closing,
        }
    }

    fn check_open(&self, state: &State) -> Result<(), Error> {
        if state.seal.is_some() {
            Err(self.closed_error())
        } else if state.poisoned {
            Err(Error::new(ErrorKind::Poisoned, format!("a task of group `{}` has panicked", self.name)))
        } else {
            Ok(())
        }
    }

    pub(crate) fn closed_error(&self) -> Error {
        Error::new(ErrorKind::Closed, format!("group `{}` is stopping", self.name))
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Acquire)
    }

    pub(crate) fn cancelled(&self) -> impl Future<Output = ()> + Send {
        until(&self.on_cancel, || self.is_cancelled())
    }

    /// Waits for a `condition` that the end of a blocking call makes true.
    pub(crate) fn progress(&self, condition: impl FnMut() -> bool + Send) -> impl Future<Output = ()> + Send {
        until(&self.on_progress, condition)
    }

    pub(crate) fn cancel(self: &Arc<Self>) {
        let mut doomed = Vec::new();
        let doom = |entry: &mut Entry| entry.waker.take_if(|_| entry.drop_on_cancel);
        let subtree = self.walk(|group, state| {
            if !group.cancelled.swap(true, Ordering::AcqRel) {
                doomed.extend(state.work.items_mut().iter_mut().filter_map(doom));
            }
        });
        // Only now, so that whoever wakes finds the whole subtree cancelled.
        doomed.into_iter().for_each(Waker::wake);
        for Visited { group, .. } in subtree {
            group.on_cancel.notify_waiters();
        }
    }

    /// Describes the task in a slot of some group of this subtree.
    pub(crate) fn identify(self: &Arc<Self>, wanted: GroupId, slot: Key) -> Option<Stall> {
        let mut found = None;
        self.walk(|group, state| {
            if let Some(Entry { name, serial, .. }) = state.work.get_mut(slot).filter(|_| group.id == wanted) {
                let task = TaskId { group: wanted, slot, serial: *serial };
                found = Some(Stall { task, name: name.clone(), group: group.name.clone() });
            }
        });
        found
    }

    /// Lists this group and its descendants, each before its own descendants and with those right behind it.
    ///
    /// `visit` runs under the lock that a group's children are read under, so a child is either listed or born after
    /// its parent's visit.
    fn walk(self: &Arc<Self>, mut visit: impl FnMut(&Self, &mut State)) -> Vec<Visited> {
        self.walk_within(usize::MAX, |group, state, _| visit(group, state)).0
    }

    /// A [`walk`](Self::walk) of at most `most` groups, but at least this one. It also says whether those were all.
    pub(crate) fn walk_within(
        self: &Arc<Self>,
        most: usize,
        mut visit: impl FnMut(&Self, &mut State, usize),
    ) -> (Vec<Visited>, bool) {
        let (mut visited, mut room, mut is_whole) = (Vec::new(), most.saturating_sub(1), true);
        let mut pending = vec![Visited { group: self.clone(), depth: 0 }];
        while let Some(next) = pending.pop() {
            let mut state = next.group.state.lock();
            visit(&next.group, &mut state, next.depth);
            let (taken, left) = state.children().split_at(room.min(state.children().len()));
            (room, is_whole) = (room - taken.len(), is_whole && left.is_empty());
            let children = taken.iter().rev().filter_map(Weak::upgrade);
            pending.extend(children.map(|group| Visited { group, depth: next.depth + 1 }));
            drop(state);
            visited.push(next);
        }
        (visited, is_whole)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Left to the compiler, the last handle on a long chain would drop its ancestors recursively.
        let mut link = self.parent.take();
        while let Some(Parent { group, slot }) = link {
            group.state.lock().children.get_or_insert_default().remove(slot);
            link = Arc::into_inner(group).and_then(|mut parent| parent.parent.take());
        }
    }
}

/// Derived, it would recurse through the ancestors.
impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ({:?})", self.name, self.state())
    }
}

#[cfg(all(test, model))]
mod model;
#[cfg(test)]
mod tests;
