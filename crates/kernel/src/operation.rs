//! The values that go into the kernel and come out of it.

use std::time::Instant;

/// Names one operation. Ids grow in order of arrival and are never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpId(pub(crate) u64);

/// Someone who waits for an answer.
#[derive(Debug, Clone)]
pub struct Caller<U> {
    /// The name that the answer, and a cancellation, go by.
    pub uid: U,
    /// When the wait ends.
    pub deadline: Instant,
    /// What then becomes of the operation.
    pub overdue: Overdue,
}

/// What becomes of an operation whose caller's deadline has passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overdue {
    /// It is dropped if it has not started, and interrupted if it has.
    Abandon,
    /// It goes on with no caller, because its effect is still wanted.
    Continue,
}

/// Why a caller stopped waiting.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    /// The caller gave up.
    Cancelled,
    /// The deadline passed.
    TimedOut,
    /// The kernel was closed.
    Closed,
}

/// Work that the kernel hands to its driver.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step<U, L, C> {
    /// Carry out the command, then call [`finish`](crate::Kernel::finish).
    Start(OpId, C),
    /// Wind up this started operation if that is still possible. It holds this lane until it is finished.
    Interrupt(OpId, Option<L>),
    /// Tell the caller that the wait is over. This is that caller's one answer.
    Answer(U, Cut),
}

/// Why a call was not admitted. The kernel owes it nothing, so the driver must answer it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The uid belongs to a call that is under way, or that was cut a moment ago.
    #[error("another call has the same uid")]
    DuplicateUid,
}
