//! State that is shared with a thread that sleeps.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A mutex and its condition variable. Poisoning is ignored: no collector code runs under these locks, and the output
/// and the log are needed most after a panic.
#[derive(Debug, Default)]
pub(crate) struct Monitor<T> {
    state: Mutex<T>,
    changed: Condvar,
}

impl<T> Monitor<T> {
    pub(crate) fn new(state: T) -> Self {
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes whoever sleeps. This is a system call even when nobody does.
    pub(crate) fn notify(&self) {
        self.changed.notify_all();
    }

    /// Sleeps until notified, and for no longer than `timeout`.
    pub(crate) fn sleep<'a>(&self, guard: MutexGuard<'a, T>, timeout: Duration) -> MutexGuard<'a, T> {
        self.changed.wait_timeout(guard, timeout).unwrap_or_else(PoisonError::into_inner).0
    }

    /// Sleeps until `condition` holds or `deadline` passes. Returns whether it holds.
    pub(crate) fn wait_for(&self, deadline: Instant, condition: impl Fn(&T) -> bool) -> bool {
        let mut state = self.lock();
        while let Some(left) = deadline.checked_duration_since(Instant::now()).filter(|_| !condition(&state)) {
            state = self.sleep(state, left);
        }
        condition(&state)
    }
}
