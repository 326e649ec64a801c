//! Which source owns a name.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{FullName, JobSpec};

/// Gives each name to the best source that proposes it, and returns the alternatives for each name in written order.
///
/// Two modules can arrive at one full name, as job `b_c` of `a` and job `c` of `a_b` do. The first keeps it.
pub(crate) fn select(specs: impl Iterator<Item = JobSpec>) -> Selection {
    let mut by_name = BTreeMap::<FullName, Vec<Arc<JobSpec>>>::new();
    for spec in specs {
        by_name.entry(spec.full_name.clone()).or_default().push(Arc::new(spec));
    }
    let mut displaced = Vec::new();
    for offers in by_name.values_mut() {
        offers.sort_by_key(|spec| std::cmp::Reverse(spec.source.kind));
        let best = offers[0].clone();
        let losers = offers.extract_if(.., |spec| spec.source.kind < best.source.kind || spec.module != best.module);
        displaced.extend(losers.map(|loser| (loser, best.clone())));
    }
    Selection { winners: by_name, displaced }
}

pub(crate) struct Selection {
    /// No list is empty.
    pub(crate) winners: BTreeMap<FullName, Vec<Arc<JobSpec>>>,
    /// Each configuration that will not run, with the one that has its name.
    pub(crate) displaced: Vec<(Arc<JobSpec>, Arc<JobSpec>)>,
}
