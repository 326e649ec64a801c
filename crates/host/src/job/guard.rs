//! Calls into a collector, which may panic or never finish.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use gleaner_manager::{Failure, FailureKind};
use gleaner_secrets::{ErrorKind, Scrubber};
use tokio::time::{Instant, Sleep, sleep};

use super::journal;

/// The least time that a collection is given.
const FUSE: Duration = Duration::from_secs(120);
/// Lets a collector's own timeout come first, since it can say what it was waiting for.
const MARGIN: Duration = Duration::from_secs(1);
/// Keeps an absurd `timeout` from overflowing the clock.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// Turns a panic into a failure. The panic hook has logged the details.
pub(super) fn call<T>(work: impl FnOnce() -> T) -> Result<T, Failure> {
    // The caller discards the staged values, and a collector has to cope with being dropped half-way in any case.
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| Failure::new(FailureKind::Permanent, "the collector panicked"))
}

/// The same for a future.
pub(super) async fn catching<T>(work: impl Future<Output = T>) -> Result<T, Failure> {
    let mut work = pin!(work);
    poll_fn(|cx| call(|| work.as_mut().poll(cx))?.map(Ok)).await
}

/// One job's deadline. Moving a timer further off is one atomic store, where arming a new one takes the timers' lock
/// twice, so the same timer serves every collection.
pub(super) struct Fuse {
    timer: Pin<Box<Sleep>>,
    length: Duration,
}

impl Fuse {
    /// It outlasts the job's own timeout.
    pub(super) fn new(timeout: Duration) -> Self {
        Self { timer: Box::pin(sleep(FUSE)), length: FUSE.max(timeout.min(LONGEST) + MARGIN) }
    }

    pub(super) fn length(&self) -> Duration {
        self.length
    }

    /// Polls `work`, which began at `began`, until it ends, panics or runs out of time.
    pub(super) fn run<T>(
        &mut self,
        began: Instant,
        scrubber: &Scrubber,
        mut work: Pin<&mut impl Future<Output = Result<T, gleaner_sdk::Error>>>,
    ) -> impl Future<Output = Result<T, Failure>> {
        self.timer.as_mut().reset(began + self.length);
        poll_fn(move |cx| match call(|| work.as_mut().poll(cx))? {
            Poll::Ready(outcome) => Poll::Ready(outcome.map_err(|error| failure(&error, scrubber))),
            Poll::Pending => self.timer.as_mut().poll(cx).map(|()| {
                let reason = format!("the collector did not finish within {} seconds", self.length.as_secs());
                Err(Failure::new(FailureKind::Overdue, reason))
            }),
        })
    }
}

pub(super) fn failure(error: &gleaner_sdk::Error, scrubber: &Scrubber) -> Failure {
    let kind = if error.is_invalid_config() {
        FailureKind::Permanent
    } else if error.rejects_credentials() {
        FailureKind::Credentials
    } else {
        FailureKind::Transient
    };
    Failure::new(kind, scrubber.scrub(&error.to_string()))
}

pub(super) fn secret_failure(error: gleaner_secrets::Error) -> Failure {
    let kind = match error.kind() {
        ErrorKind::Invalid => FailureKind::Invalid,
        ErrorKind::Unresolved => FailureKind::Dependency,
        ErrorKind::Unavailable => FailureKind::Transient,
    };
    Failure::new(kind, journal::on_line(error.line(), &error))
}
