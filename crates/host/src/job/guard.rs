//! Calls into a collector, which may panic or never finish.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use gleaner_manager::{Failure, FailureKind};
use tokio::time::{Instant, Sleep, sleep};

/// The least time that a collection is given, and the time that a check is given.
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

/// One job's deadline. Moving a timer further off is one atomic store, where arming a new one takes the timers' lock
/// twice, so the same timer serves every collection.
pub(super) struct Fuse {
    timer: Pin<Box<Sleep>>,
    length: Duration,
}

impl Fuse {
    pub(super) fn new() -> Self {
        Self { timer: Box::pin(sleep(FUSE)), length: FUSE }
    }

    /// Makes the fuse outlast the job's own timeout.
    pub(super) fn outlast(&mut self, timeout: Duration) {
        self.length = FUSE.max(timeout.min(LONGEST) + MARGIN);
    }

    /// Polls `work`, which began at `began`, until it ends, panics or runs out of time.
    pub(super) fn run<T>(
        &mut self,
        began: Instant,
        mut work: Pin<&mut impl Future<Output = Result<T, gleaner_sdk::Error>>>,
    ) -> impl Future<Output = Result<T, Failure>> {
        self.timer.as_mut().reset(began + self.length);
        poll_fn(move |cx| match call(|| work.as_mut().poll(cx))? {
            Poll::Ready(outcome) => Poll::Ready(outcome.map_err(|error| classify(&error))),
            Poll::Pending => self.timer.as_mut().poll(cx).map(|()| {
                let reason = format!("the collector did not finish within {} seconds", self.length.as_secs());
                Err(Failure::new(FailureKind::Overdue, reason))
            }),
        })
    }
}

fn classify(error: &gleaner_sdk::Error) -> Failure {
    let kind = if error.is_invalid_config() {
        FailureKind::Permanent
    } else if error.rejects_credentials() {
        FailureKind::Credentials
    } else {
        FailureKind::Transient
    };
    Failure::new(kind, error)
}
