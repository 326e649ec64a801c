//! The `timeout` option.

use std::time::Duration;

use futures_util::future::{Either, FutureExt};

use crate::error::Cause;

/// Gives `work` up after `timeout`, unless that is zero.
// Not an `async fn`, which would hold `work` twice in the state of every job.
pub(crate) fn within<T>(
    timeout: Duration,
    work: impl Future<Output = Result<T, Cause>>,
) -> impl Future<Output = Result<T, Cause>> {
    if timeout.is_zero() {
        return Either::Left(work);
    }
    Either::Right(tokio::time::timeout(timeout, work).map(move |done| done.unwrap_or(Err(Cause::TimedOut(timeout)))))
}
