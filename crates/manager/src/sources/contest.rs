//! The proposals for one name, and which of them win it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use gleaner_wire::control::SourceType;

use super::readers::Readers;
use crate::account::Defeat;
use crate::desk::Desk;
use crate::{JobSpec, Notice};

/// Of the groups that propose one name, only the oldest few are its alternatives. The rest wait for those to go.
pub const MOST_RIVALS: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Contest {
    pub(super) filed: Vec<Arc<JobSpec>>,
    /// By the serial of their group.
    found: BTreeMap<u64, Vec<Arc<JobSpec>>>,
    /// The groups that no endpoint rules out, so that a decision need not go through the others.
    eligible: BTreeSet<u64>,
    /// Those for which that may have changed.
    doubtful: Vec<u64>,
    /// The alternatives of the best rank, in written order.
    winners: Vec<Arc<JobSpec>>,
    /// Those that the operator has been told have lost to them.
    losers: Vec<Arc<JobSpec>>,
}

impl Contest {
    pub(super) fn winners(&self) -> &[Arc<JobSpec>] {
        &self.winners
    }

    pub(super) fn is_empty(&self) -> bool {
        self.filed.is_empty() && self.found.is_empty()
    }

    /// Takes in the next of a group's alternatives.
    pub(super) fn enter(&mut self, group: u64, spec: Arc<JobSpec>) {
        self.found.entry(group).or_default().push(spec);
        self.eligible.insert(group);
        self.doubt(group);
    }

    /// Hands back all of a group's alternatives.
    pub(super) fn leave(&mut self, group: u64) -> Option<Vec<Arc<JobSpec>>> {
        self.eligible.remove(&group);
        self.found.remove(&group)
    }

    /// Has the next decision look at a group's endpoints.
    pub(super) fn doubt(&mut self, group: u64) {
        self.doubtful.push(group);
    }

    /// Returns whether the winners have changed.
    ///
    /// Two modules can arrive at one full name, as job `b_c` of `a` and job `c` of `a_b` do. Among equals the module
    /// that holds the name keeps it, and otherwise the first gets it.
    pub(super) fn decide(&mut self, readers: &Readers, desk: &mut Desk) -> bool {
        self.sift(readers, desk);
        let rivals = self.eligible.iter().take(MOST_RIVALS).map(|group| &self.found[group]);
        // Once for the name is enough.
        let mut losers = Vec::from_iter(rivals.clone().nth(1).map(|specs| (specs[0].clone(), Notice::Reserve)));
        let mut specs: Vec<_> = self.filed.iter().chain(rivals.flatten()).cloned().collect();
        let holder = self.winners.first().map(|spec| &*spec.module);
        specs.sort_by_key(|spec| Reverse((spec.source.kind, Some(&*spec.module) == holder)));
        if let Some(best) = specs.first().cloned() {
            let weaker =
                specs.extract_if(.., |spec| spec.source.kind != best.source.kind || spec.module != best.module);
            losers.extend(weaker.map(|spec| (spec, Notice::Displaced(best.clone()))));
        }
        let known = mem::replace(&mut self.losers, losers.iter().map(|(spec, _)| spec.clone()).collect());
        losers.into_iter().filter(|(spec, _)| !known.contains(spec)).for_each(|(spec, notice)| desk.log(&spec, notice));
        let has_changed = self.winners != specs;
        self.winners = specs;
        has_changed
    }

    /// The proposals that are not tried, given the configuration of the job that has the name.
    pub(super) fn losers<'a>(
        &'a self,
        holder: Option<&'a Arc<JobSpec>>,
        readers: &'a Readers,
        desk: &'a Desk,
    ) -> impl Iterator<Item = (&'a Arc<JobSpec>, Defeat)> {
        let judge = move |spec: &'a Arc<JobSpec>, otherwise: Option<Defeat>| {
            let edited = holder.filter(|it| it.source.kind == SourceType::Dyncfg);
            let best = edited.or(self.winners.first());
            match best.filter(|best| (best.source.kind, &best.module) != (spec.source.kind, &spec.module)) {
                Some(best) => Some((spec, Defeat::Displaced(best.clone()))),
                None => otherwise.or(holder.is_none().then_some(Defeat::Hidden)).map(|defeat| (spec, defeat)),
            }
        };
        let last_rival = self.eligible.iter().nth(MOST_RIVALS - 1);
        let found = self.found.iter().flat_map(move |(group, specs)| {
            let defeat = match self.eligible.contains(group) {
                true => last_rival.is_some_and(|last| group > last).then_some(Defeat::Queued),
                false => readers.rival(specs, &desk.tenancies).cloned().map(Defeat::Redundant),
            };
            specs.iter().filter_map(move |spec| judge(spec, defeat.clone()))
        });
        self.filed.iter().filter_map(move |spec| judge(spec, None)).chain(found)
    }

    /// The alternatives of one target are ways to reach one service, so one that is taken rules out them all.
    fn sift(&mut self, readers: &Readers, desk: &mut Desk) {
        for group in mem::take(&mut self.doubtful) {
            let Some(specs) = self.found.get(&group) else { continue };
            match readers.rival(specs, &desk.tenancies).cloned() {
                Some(owner) if self.eligible.remove(&group) => desk.log(&specs[0], Notice::Redundant(owner)),
                Some(_) => {}
                None => drop(self.eligible.insert(group)),
            }
        }
    }
}
