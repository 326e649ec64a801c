//! The jobs that name a virtual node or a store: telling who they are, and probing them when it has changed.

use std::collections::BTreeSet;

use gleaner_kernel::OpId;

use super::Manager;
use crate::FullName;
use crate::desk::done;
use crate::request::Request;
use crate::tenancy::Need;

/// The most bytes of names in one list. A message has at most two lists, and stays under 4 KiB.
const LONGEST_LIST: usize = 1800;

impl Manager {
    /// The tenants that gain from what has just become of `need`.
    pub(super) fn gainers(&self, need: &Need) -> BTreeSet<FullName> {
        let gains = |name: &&FullName| self.jobs.get(*name).is_some_and(|job| job.gains_from(need, &self.desk));
        self.desk.tenancies.tenants(need).filter(gains).cloned().collect()
    }

    /// Queues a composite that probes these jobs.
    pub(super) fn plan_wake(&mut self, need: &Need, jobs: BTreeSet<FullName>) {
        if !jobs.is_empty() {
            self.desk.submit(Request::Wake(need.clone(), jobs));
        }
    }

    /// Runs a composite. Its children probe side by side, and each frees its own lane.
    pub(super) fn wake(&mut self, op: OpId, need: &Need, names: BTreeSet<FullName>) {
        if names.is_empty() {
            return self.desk.finish(op, done());
        }
        self.desk.begin_jobs(op, names.clone());
        for name in &names {
            if self.jobs.contains_key(name) {
                self.with_job(name, |job, desk| job.wake(op, need, desk));
            } else {
                self.desk.finish_job(op, name, done());
            }
        }
    }

    /// The jobs that name it, if any do.
    pub(super) fn name_tenants(&self, need: &Need) -> Option<String> {
        self.name_jobs(self.desk.tenancies.tenants(need))
    }

    pub(super) fn name_jobs<'a>(&self, jobs: impl Iterator<Item = &'a FullName>) -> Option<String> {
        let mut list = String::new();
        for spec in jobs.filter_map(|name| Some(self.jobs.get(name)?.spec())) {
            list += &format!("{}{}:{}", if list.is_empty() { "" } else { ", " }, spec.module, spec.name);
            if list.len() > LONGEST_LIST {
                list.truncate(list.floor_char_boundary(LONGEST_LIST));
                return Some(list + "...");
            }
        }
        (!list.is_empty()).then_some(list)
    }
}
