//! What a runner's thread shows to the watchdog.

use std::cell::OnceCell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};

use rustix::process::Pid;

use crate::GroupId;
use crate::group::Key;

/// The niceness of a thread that has been given up. Dozens that spin then leave the others half of a core.
const DEMOTED: i32 = 15;

thread_local! {
    static OWN: OnceCell<Arc<Pulse>> = const { OnceCell::new() };
}

#[derive(Default)]
pub(super) struct Pulse {
    /// Odd while the thread is awake. It grows with each poll.
    count: AtomicU64,
    /// The count at which the watchdog last saw it stand still.
    stalled_at: AtomicU64,
    is_given_up: AtomicBool,
    group: AtomicU64,
    slot: AtomicU32,
    thread: OnceLock<Pid>,
}

/// Notes which task this thread is about to poll, if it is a runner's.
#[inline]
pub(crate) fn note_poll(group: GroupId, slot: Key) {
    // The thread's own storage is gone only while it exits.
    _ = OWN.try_with(|own| {
        if let Some(pulse) = own.get() {
            pulse.group.store(group.0, Relaxed);
            pulse.slot.store(slot, Relaxed);
        }
    });
}

/// Whether this thread has lost its priority, which the threads that it starts inherit.
pub(crate) fn is_demoted() -> bool {
    OWN.try_with(|own| own.get().is_some_and(|pulse| pulse.is_given_up())).unwrap_or(false)
}

/// For the thread itself.
impl Pulse {
    pub(super) fn claim_thread(self: &Arc<Self>) {
        OWN.with(|own| _ = own.get_or_init(|| self.clone()));
        #[cfg(target_os = "linux")]
        self.thread.get_or_init(rustix::thread::gettid);
    }

    /// It wakes, or goes to sleep.
    pub(super) fn toggle(&self) {
        self.count.fetch_add(1, SeqCst);
    }

    pub(super) fn beat(&self) {
        self.count.store(self.count.load(Relaxed) + 2, Relaxed);
    }

    pub(super) fn is_given_up(&self) -> bool {
        self.is_given_up.load(Relaxed)
    }
}

/// For the watchdog.
impl Pulse {
    /// The count, if the thread is awake.
    pub(super) fn awake_at(&self) -> Option<u64> {
        Some(self.count.load(SeqCst)).filter(|count| count % 2 == 1)
    }

    pub(super) fn mark_stalled(&self, count: u64) {
        self.stalled_at.store(count, Relaxed);
    }

    /// Whether it can take a cell.
    pub(super) fn is_free(&self) -> bool {
        !self.is_given_up() && self.awake_at() != Some(self.stalled_at.load(Relaxed))
    }

    /// Lowers the thread's priority. That cannot be undone, so it leaves when its poll returns.
    pub(super) fn give_up(&self) {
        if self.is_given_up.swap(true, Relaxed) {
            return;
        }
        if let Some(Err(cause)) = self.thread.get().map(|&id| rustix::process::setpriority_process(Some(id), DEMOTED)) {
            tracing::debug!("a stuck thread keeps its priority: {cause}");
        }
    }

    /// The task that it is polling.
    pub(super) fn task(&self) -> (GroupId, Key) {
        (GroupId(self.group.load(Relaxed)), self.slot.load(Relaxed))
    }
}
