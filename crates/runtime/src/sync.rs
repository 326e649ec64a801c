//! Every primitive that threads share, in one place so that loom can stand in for them in the `model` tests.

use std::fmt;
use std::pin::pin;
use std::sync::PoisonError;
pub(crate) use std::sync::{Arc, Weak, mpsc};
use std::task::Poll;

pub(crate) use tokio::sync::{Notify, oneshot};

#[cfg(all(test, model))]
pub(crate) use loom::sync as primitives;
#[cfg(not(all(test, model)))]
pub(crate) use std::sync as primitives;

pub(crate) use self::primitives::MutexGuard;
pub(crate) use self::primitives::atomic::{AtomicBool, Ordering};

/// A mutex without poisoning: no foreign code runs under any lock of this crate.
#[derive(Default)]
pub(crate) struct Mutex<T>(primitives::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(primitives::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For a lock that two threads take in tight loops. Keeping away from it for a moment lets the holder take several
    /// turns with the data in its own cache, and spares both a system call.
    #[inline]
    pub(crate) fn lock_patiently(&self) -> MutexGuard<'_, T> {
        // Loom would explore every attempt.
        let attempts = if cfg!(model) { 0 } else { 4 };
        (0..attempts).find_map(|_| self.0.try_lock().inspect_err(|_| back_off()).ok()).unwrap_or_else(|| self.lock())
    }
}

/// It leaves the content out, so that printing a handle takes no lock and shows no payload.
impl<T> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// Waits for `condition`. Whoever makes it true must then call `notify_waiters` on `changed`.
pub(crate) async fn until(changed: &Notify, mut condition: impl FnMut() -> bool) {
    loop {
        // Created first, so that a change right after the check is not missed.
        let notified = changed.notified();
        if condition() {
            return;
        }
        notified.await;
    }
}

/// The output of whichever future is ready first. `preferred` wins a tie.
pub(crate) async fn race<T>(preferred: impl Future<Output = T>, other: impl Future<Output = T>) -> T {
    let (mut preferred, mut other) = (pin!(preferred), pin!(other));
    std::future::poll_fn(|cx| match preferred.as_mut().poll(cx) {
        Poll::Pending => other.as_mut().poll(cx),
        ready => ready,
    })
    .await
}

/// Leaves a contended cache line to the other thread for about a microsecond.
#[cold]
pub(crate) fn back_off() {
    (0..32).for_each(|_| std::hint::spin_loop());
}

/// A number above zero that is higher than all that this process has been given before.
pub(crate) fn unique() -> u64 {
    static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
