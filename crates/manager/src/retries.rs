//! The one queue of probes that are waiting for their time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use crate::FullName;

/// At most one retry per job. The time that a retry was due serves as its ticket: a retry may have to wait in its
/// job's lane, and whatever settles the job meanwhile voids the ticket.
#[derive(Debug, Default)]
pub(crate) struct Retries {
    queue: BTreeSet<(Instant, FullName)>,
    tickets: BTreeMap<FullName, Instant>,
}

impl Retries {
    /// Replaces the job's retry with one at the given time, or with none.
    pub(crate) fn set(&mut self, job: &FullName, due: Option<Instant>) {
        if let Some(former) = self.tickets.remove(job) {
            self.queue.remove(&(former, job.clone()));
        }
        if let Some(due) = due {
            self.tickets.insert(job.clone(), due);
            self.queue.insert((due, job.clone()));
        }
    }

    pub(crate) fn next_due(&self) -> Option<Instant> {
        self.queue.first().map(|(due, _)| *due)
    }

    /// Takes a retry whose time has come. Its ticket stays valid.
    pub(crate) fn pop_due(&mut self, now: Instant) -> Option<(Instant, FullName)> {
        self.next_due().filter(|due| *due <= now).and_then(|_| self.queue.pop_first())
    }

    pub(crate) fn is_valid(&self, job: &FullName, ticket: Instant) -> bool {
        self.tickets.get(job) == Some(&ticket)
    }
}
