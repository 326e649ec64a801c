//! Turning panics into values.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs `work`, and returns the message of its panic if it has one.
///
/// Callers discard whatever `work` was changing when it panicked, which is what makes it unwind-safe.
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => {
            let message = payload.downcast_ref::<&str>().copied().unwrap_or("no message");
            // The payload's destructor can panic too, and so could that of the next payload.
            _ = catch_unwind(AssertUnwindSafe(|| drop(payload))).map_err(std::mem::forget);
            message.to_owned()
        }
    })
}

/// Runs foreign code whose panic has nobody to go to, and logs that panic as one of `what`.
pub(crate) fn contain(what: &str, work: impl FnOnce()) {
    if let Err(panic) = catch(work) {
        tracing::error!(panic, "{what} panicked");
    }
}

/// Drops a result that nobody came for, without letting its destructor take the thread down.
pub(crate) fn discard<T>(unclaimed: T) {
    contain("the destructor of an unclaimed result", || drop(unclaimed));
}
