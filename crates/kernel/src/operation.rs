//! The values that go into the kernel and come out of it.

use std::collections::BTreeSet;
use std::time::Instant;

/// Names one operation. Ids grow in order of arrival and are never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpId(pub(crate) u64);

/// The two kinds of work, which take strict turns so that a flood of one cannot starve the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Starting, stopping and configuring.
    Control,
    /// Answering questions.
    Query,
}

impl Class {
    pub(crate) fn other(self) -> Self {
        if self == Self::Control { Self::Query } else { Self::Control }
    }
}

/// What an operation must have before it starts. With nothing added, it starts at once.
#[derive(Debug, Clone)]
#[must_use]
pub struct Plan<L, K> {
    pub(crate) class: Class,
    pub(crate) lanes: BTreeSet<L>,
    /// In order, without repeats.
    pub(crate) claims: Vec<K>,
    pub(crate) is_staged: bool,
}

impl<L: Ord, K: Ord> Plan<L, K> {
    /// For [`Class::Control`].
    pub fn control() -> Self {
        Self { class: Class::Control, lanes: BTreeSet::new(), claims: Vec::new(), is_staged: false }
    }

    /// For [`Class::Query`].
    pub fn query() -> Self {
        Self { class: Class::Query, ..Self::control() }
    }

    /// Adds a lane. With several it is a composite, which is parked, holding no claim, until it heads them all. It then
    /// does the work of each as a child, and may yield for it.
    pub fn on(mut self, lane: L) -> Self {
        self.lanes.insert(lane);
        self
    }

    /// Adds a claim. The greatest is taken last, and is the one that a yield lends out.
    pub fn claiming(mut self, claim: K) -> Self {
        if let Err(position) = self.claims.binary_search(&claim) {
            self.claims.insert(position, claim);
        }
        self
    }

    /// Adds a [stage](Step::Stage).
    pub fn staged(self) -> Self {
        Self { is_staged: true, ..self }
    }
}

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
pub enum Step<U, C> {
    /// Prepare this operation's [command](crate::Kernel::command) if it is still there, then call
    /// [`staged`](crate::Kernel::staged).
    Stage(OpId),
    /// Carry out the command, then call [`finish`](crate::Kernel::finish).
    Start(OpId, C),
    /// This operation has all its claims again, unless it has been finished since.
    Resume(OpId),
    /// Wind up this started operation if that is still possible. It keeps all that it holds until it is finished.
    Interrupt(OpId),
    /// This operation was cut before it started, and is finished. Give up its stage if that is still going on.
    Dropped(OpId, C),
    /// Interrupted operations keep overrunning, so the driver cannot be trusted to go on.
    FailStop,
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
