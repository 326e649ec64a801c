//! Which jobs name which virtual nodes and stores, whether or not those exist.

use std::collections::{BTreeMap, BTreeSet};

use gleaner_config::StoreId;

use crate::FullName;

/// Something that a job cannot run without.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Vnode(String),
    Store(StoreId),
}

impl Need {
    pub(crate) fn vnode(&self) -> Option<&String> {
        if let Self::Vnode(name) = self { Some(name) } else { None }
    }
}

/// The two maps are the same, the other way round.
#[derive(Debug, Default)]
pub(crate) struct Tenancies {
    tenants: BTreeMap<Need, BTreeSet<FullName>>,
    needs: BTreeMap<FullName, BTreeSet<Need>>,
}

impl Tenancies {
    pub(crate) fn tenants(&self, need: &Need) -> impl Iterator<Item = &FullName> + use<'_> {
        self.tenants.get(need).into_iter().flatten()
    }

    pub(crate) fn needs(&self, job: &FullName) -> impl Iterator<Item = &Need> {
        self.needs.get(job).into_iter().flatten()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.tenants.is_empty()
    }

    /// Records all that a job names now. Returns what it was the last to name.
    pub(crate) fn lodge(&mut self, job: &FullName, needs: BTreeSet<Need>) -> Vec<Need> {
        let former = self.needs.remove(job).unwrap_or_default();
        for need in needs.difference(&former) {
            self.tenants.entry(need.clone()).or_default().insert(job.clone());
        }
        let mut deserted = Vec::new();
        for need in former.difference(&needs) {
            if self.tenants.get_mut(need).is_some_and(|jobs| jobs.remove(job) && jobs.is_empty()) {
                self.tenants.remove(need);
                deserted.push(need.clone());
            }
        }
        if !needs.is_empty() {
            self.needs.insert(job.clone(), needs);
        }
        deserted
    }
}
