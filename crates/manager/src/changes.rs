//! The commands, and changes of their sources, that each job has yet to go through.

use std::collections::{BTreeMap, BTreeSet};

use gleaner_kernel::OpId;

use crate::FullName;

#[derive(Debug, Default)]
pub(crate) struct Changes {
    jobs: BTreeMap<OpId, FullName>,
    /// The same, the other way round. None is empty.
    lines: BTreeMap<FullName, BTreeSet<OpId>>,
    /// The jobs whose first change may have become able to go ahead. Looking only at these keeps a burst linear.
    stirred: BTreeSet<FullName>,
}

impl Changes {
    pub(crate) fn join(&mut self, op: OpId, job: FullName) {
        self.lines.entry(job.clone()).or_default().insert(op);
        self.stir(&job);
        self.jobs.insert(op, job);
    }

    /// An operation has ended, whether or not it was a change.
    pub(crate) fn leave(&mut self, op: OpId) {
        let Some(job) = self.jobs.remove(&op) else { return };
        if self.lines.get_mut(&job).is_some_and(|line| line.remove(&op) && line.is_empty()) {
            self.lines.remove(&job);
        }
        self.stir(&job);
    }

    /// Has a job's first change looked at again.
    pub(crate) fn stir(&mut self, job: &FullName) {
        if self.lines.contains_key(job) {
            self.stirred.insert(job.clone());
        }
    }

    pub(crate) fn stir_all(&mut self) {
        self.stirred.extend(self.lines.keys().cloned());
    }

    /// Takes the first change of a job that has been stirred.
    pub(crate) fn pop_stirred(&mut self) -> Option<OpId> {
        std::iter::from_fn(|| self.stirred.pop_first()).find_map(|job| self.lines.get(&job)?.first().copied())
    }
}
