//! Which discovered jobs would read each endpoint, and who keeps them from it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::endpoint::Endpoint;
use crate::tenancy::{Need, Tenancies};
use crate::{FullName, JobSpec};

/// A job's name, and the serial of the group that proposes it.
type Reader = (FullName, u64);

#[derive(Debug, Default)]
pub(super) struct Readers {
    all: Index,
    /// Those that come by a person's rule.
    wanted: Index,
}

/// No set is empty.
#[derive(Debug, Default)]
struct Index(BTreeMap<Endpoint, BTreeSet<Reader>>);

impl Readers {
    /// Returns the readers for which this may change who has the endpoint.
    pub(super) fn enter(&mut self, spec: &JobSpec, group: u64) -> Vec<Reader> {
        self.change(spec, |readers| _ = readers.insert((spec.full_name.clone(), group)))
    }

    /// The reverse of [`enter`](Self::enter).
    pub(super) fn leave(&mut self, spec: &JobSpec, group: u64) -> Vec<Reader> {
        self.change(spec, |readers| _ = readers.remove(&(spec.full_name.clone(), group)))
    }

    pub(super) fn of(&self, endpoint: &Endpoint) -> Vec<Reader> {
        self.all.0.get(endpoint).into_iter().flatten().cloned().collect()
    }

    /// The job to which these alternatives must leave one of their endpoints: a configured one, or for a stock rule's
    /// also one by a person's rule. One of the same name does not count, as they must be ready to take over from it.
    pub(super) fn rival<'a>(&'a self, specs: &[Arc<JobSpec>], tenancies: &'a Tenancies) -> Option<&'a FullName> {
        specs.iter().find_map(|spec| {
            let endpoint = spec.endpoint.as_ref()?;
            let wanted = self.wanted.outermost(endpoint).filter(|_| spec.is_stock).into_iter().flatten();
            tenancies.tenants(&Need::Endpoint(endpoint.clone())).chain(wanted).find(|it| **it != spec.full_name)
        })
    }

    fn change(&mut self, spec: &JobSpec, change: impl Fn(&mut BTreeSet<Reader>)) -> Vec<Reader> {
        let Some(endpoint) = &spec.endpoint else { return Vec::new() };
        // With two names, every reader has a rival, and further ones change nothing.
        let names =
            |index: &Index| index.outermost(endpoint).map(|[first, last]| (first == last).then(|| first.clone()));
        let before = names(&self.wanted);
        self.all.change(endpoint, &change);
        if !spec.is_stock {
            self.wanted.change(endpoint, &change);
        }
        if names(&self.wanted) == before { Vec::new() } else { self.of(endpoint) }
    }
}

impl Index {
    /// The first and the last name, which differ if any do.
    fn outermost(&self, endpoint: &Endpoint) -> Option<[&FullName; 2]> {
        let readers = self.0.get(endpoint)?;
        Some([&readers.first()?.0, &readers.last()?.0])
    }

    fn change(&mut self, endpoint: &Endpoint, change: impl Fn(&mut BTreeSet<Reader>)) {
        let readers = self.0.entry(endpoint.clone()).or_default();
        change(readers);
        if readers.is_empty() {
            self.0.remove(endpoint);
        }
    }
}
