//! Which of the proposals for a name is the best.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{Effect, FullName, JobSpec, ModuleSpec, Notice, Proposal, Settings};

/// All that is proposed, whether or not a job from the dashboard hides it.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    names: BTreeMap<FullName, Contest>,
    /// Why proposals were left out, so that each reason is given once.
    complaints: BTreeSet<String>,
}

/// The proposals for one name.
#[derive(Debug)]
struct Contest {
    /// The alternatives of the best rank, in written order. There is at least one.
    winners: Vec<Arc<JobSpec>>,
    losers: Vec<Arc<JobSpec>>,
}

impl Sources {
    /// The best alternatives for a name, in written order.
    pub(crate) fn best(&self, name: &FullName) -> Option<&[Arc<JobSpec>]> {
        self.names.get(name).map(|contest| &contest.winners[..])
    }

    /// Takes in all that is proposed now, and returns the names whose best alternatives have changed. Proposals for
    /// modules that are off are ignored.
    pub(crate) fn replace(
        &mut self,
        proposals: Vec<Proposal>,
        modules: &BTreeMap<String, ModuleSpec>,
        settings: &Settings,
        out: &mut impl Extend<Effect>,
    ) -> BTreeSet<FullName> {
        let mut former = std::mem::take(self);
        let mut entrants = BTreeMap::<FullName, Vec<_>>::new();
        for proposal in proposals {
            let Some(module) = modules.get(&proposal.job.module) else { continue };
            let spec = JobSpec::resolve(proposal, module, settings);
            if module.is_single && spec.name != spec.module {
                let JobSpec { module, name, source, .. } = spec;
                self.complaints.insert(format!("{}: `{module}` has just one job; remove `name: {name}`", source.text));
            } else {
                entrants.entry(spec.full_name.clone()).or_default().push(Arc::new(spec));
            }
        }
        out.extend(self.complaints.difference(&former.complaints).cloned().map(Effect::Warn));

        let mut changed = BTreeSet::new();
        for (name, specs) in entrants {
            let before = former.names.remove(&name);
            let contest = Contest::decide(specs, before.as_ref().map(|before| &*before.winners[0].module));
            let is_news = |loser: &&Arc<JobSpec>| before.as_ref().is_none_or(|before| !before.losers.contains(loser));
            let notice =
                |loser: &Arc<JobSpec>| Effect::Log(loser.clone(), Notice::Displaced(contest.winners[0].clone()));
            out.extend(contest.losers.iter().filter(is_news).map(notice));
            if before.is_none_or(|before| before.winners != contest.winners) {
                changed.insert(name.clone());
            }
            self.names.insert(name, contest);
        }
        changed.extend(former.names.into_keys());
        changed
    }
}

impl Contest {
    /// Two modules can arrive at one full name, as job `b_c` of `a` and job `c` of `a_b` do. Among equals the module
    /// that holds the name keeps it, and otherwise the first gets it.
    fn decide(mut specs: Vec<Arc<JobSpec>>, holder: Option<&str>) -> Self {
        specs.sort_by_key(|spec| Reverse((spec.source.kind, Some(&*spec.module) == holder)));
        let best = specs[0].clone();
        let (winners, losers) =
            specs.into_iter().partition(|spec| spec.source.kind == best.source.kind && spec.module == best.module);
        Self { winners, losers }
    }
}
