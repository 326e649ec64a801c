//! Which jobs name which virtual nodes, stores and endpoints, whether or not those exist.

use std::collections::{BTreeMap, BTreeSet};

use gleaner_config::StoreId;

use crate::FullName;
use crate::endpoint::Endpoint;

/// Something that a job cannot run without.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Vnode(String),
    Store(StoreId),
    /// Only a job that a person has configured is its tenant.
    Endpoint(Endpoint),
}

impl Need {
    pub(crate) fn vnode(&self) -> Option<&String> {
        if let Self::Vnode(name) = self { Some(name) } else { None }
    }

    fn endpoint(&self) -> Option<Endpoint> {
        if let Self::Endpoint(endpoint) = self { Some(endpoint.clone()) } else { None }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tenancies {
    tenants: BTreeMap<Need, BTreeSet<FullName>>,
    /// The same, the other way round.
    needs: BTreeMap<FullName, BTreeSet<Need>>,
    /// The endpoints that have got one of their first two tenants or lost one of their last two, until the sources
    /// have been told. With two, every name has a tenant other than its own.
    pub(crate) contested: Vec<Endpoint>,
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
            let tenants = self.tenants.entry(need.clone()).or_default();
            tenants.insert(job.clone());
            self.contested.extend(need.endpoint().filter(|_| tenants.len() <= 2));
        }
        let mut deserted = Vec::new();
        for need in former.difference(&needs) {
            let Some(tenants) = self.tenants.get_mut(need) else { continue };
            tenants.remove(job);
            self.contested.extend(need.endpoint().filter(|_| tenants.len() < 2));
            if tenants.is_empty() {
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
