//! What one call may do, and until when.

use std::time::Duration;

use tokio::time::Instant;

use crate::group::Group;
use crate::sync::Arc;
use crate::{Deadline, Error, ErrorKind, Name};

/// The resolution of Tokio's timers.
const TICK: Duration = Duration::from_millis(1);

/// How long a caller is prepared to wait.
///
/// A timeout that is not set is the executor's own: a [`Lane`](super::Lane) has those of its
/// [`LaneLimits`](super::LaneLimits), and an [`Isolated`](super::Isolated) executor has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timeouts {
    /// The longest wait for a slot.
    pub queue: Option<Duration>,
    /// The longest wait for the result, from when the call starts.
    pub result: Option<Duration>,
    /// When both waits end, whatever is left of them. No call starts after it.
    pub deadline: Option<Deadline>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Ordinary,
    /// It may start even though its group is stopping.
    Leased,
    /// Leased, and sure of a place in the queue: it is work that was accepted under bounds of its own.
    Promised,
}

pub(super) struct Terms {
    pub(super) name: Name,
    pub(super) group: Arc<Group>,
    pub(super) standing: Standing,
    pub(super) timeouts: Timeouts,
    pub(super) slow_after: Duration,
}

impl Terms {
    pub(super) fn check_may_start(&self, now: Instant) -> Result<(), Error> {
        if self.group.is_cancelled() && self.standing == Standing::Ordinary {
            return Err(self.group.closed_error());
        }
        self.end(now, None, now, "had no free slot in time").map(drop)
    }

    /// Fails if a call that was queued or started at `since` is out of time, and otherwise says when to ask again.
    pub(super) fn review(&self, started: bool, since: Instant, now: Instant) -> Result<Option<Instant>, Error> {
        if started {
            return self.end(since, self.timeouts.result, now, "did not return in time");
        }
        self.check_may_start(now)?;
        let end = self.end(since, self.timeouts.queue, now, "had no free slot in time")?;
        // Its caller is not woken when it starts, so allow for its starting right now.
        Ok(earlier(end, self.timeouts.result.and_then(|timeout| now.checked_add(timeout.max(TICK)))))
    }

    /// When a wait ends, or an error if it already has.
    fn end(&self, since: Instant, limit: Option<Duration>, now: Instant, what: &str) -> Result<Option<Instant>, Error> {
        match earlier(limit.and_then(|limit| since.checked_add(limit)), self.timeouts.deadline.map(Deadline::instant)) {
            Some(end) if end <= now => Err(self.error(ErrorKind::TimedOut, what)),
            end => Ok(end),
        }
    }

    pub(super) fn error(&self, kind: ErrorKind, what: &str) -> Error {
        Error::new(kind, format!("`{}` {what}", self.name))
    }
}

/// `None` stands for never.
pub(super) fn earlier<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.into_iter().chain(other).min()
}
