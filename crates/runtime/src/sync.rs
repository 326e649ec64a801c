//! Every primitive that threads share, in one place so that loom can stand in for them in the `model` tests.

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
