//! Which of the proposals for a name is the best.
//!
//! Files propose all their jobs at once. Pipelines propose them by groups, and a change of one group costs the same
//! however many others there are.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use gleaner_config::{Job, PipelineId};
use gleaner_kernel::AttemptId;

use crate::desk::Desk;
use crate::endpoint::Endpoint;
use crate::tenancy::Need;
use crate::{FullName, JobSpec, ModuleSpec, Notice, Proposal, Source};

/// Of the groups that propose one name, only the oldest few are its alternatives. The rest wait for those to go.
const MOST_RIVALS: usize = 32;
/// Targets choose the text of some complaints, so there could be no end of them.
const MOST_COMPLAINTS: usize = 1000;

/// All that is proposed, whether or not a job from the dashboard hides it.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    /// Those that the files switch on. Proposals for any other are ignored.
    modules: BTreeMap<String, ModuleSpec>,
    names: BTreeMap<FullName, Contest>,
    groups: BTreeMap<PipelineId, BTreeMap<String, Group>>,
    /// For each endpoint, the names and the serials of the groups that propose to read it.
    readers: BTreeMap<Endpoint, BTreeSet<(FullName, u64)>>,
    serials: u64,
    /// The names whose contests are to be decided anew.
    stirred: BTreeSet<FullName>,
    /// Why proposals from files, and those from pipelines, were left out, so that each reason is given once.
    complaints: [BTreeSet<String>; 2],
}

/// What a pipeline proposes for some of its targets.
#[derive(Debug)]
struct Group {
    /// Orders the groups by age, so that the one whose job runs keeps its place.
    serial: u64,
    /// The search that last reported it.
    search: AttemptId,
    source: Source,
    jobs: Vec<Job>,
}

/// The proposals for one name.
#[derive(Debug, Default)]
struct Contest {
    filed: Vec<Arc<JobSpec>>,
    /// By the serial of their group.
    found: BTreeMap<u64, Vec<Arc<JobSpec>>>,
    /// The alternatives of the best rank, in written order.
    winners: Vec<Arc<JobSpec>>,
    /// Those that the operator has been told may not run.
    losers: Vec<Arc<JobSpec>>,
}

impl Sources {
    /// The best alternatives for a name, in written order.
    pub(crate) fn best(&self, name: &FullName) -> Option<&[Arc<JobSpec>]> {
        self.names.get(name).map(|contest| &contest.winners[..]).filter(|winners| !winners.is_empty())
    }

    /// Takes in all that the files propose now.
    pub(crate) fn rewrite(
        &mut self,
        proposals: Vec<Proposal>,
        modules: &BTreeMap<String, ModuleSpec>,
        desk: &mut Desk,
    ) {
        if self.modules != *modules {
            self.modules = modules.clone();
            let groups = mem::take(&mut self.groups);
            for (pipeline, group) in groups.iter().flat_map(|(id, groups)| groups.values().map(move |it| (id, it))) {
                self.leave(group);
                self.enter(pipeline, group, desk);
            }
            self.groups = groups;
        }
        for (name, contest) in self.names.iter_mut().filter(|(_, contest)| !contest.filed.is_empty()) {
            contest.filed.clear();
            self.stirred.insert(name.clone());
        }
        let former = mem::take(&mut self.complaints[0]);
        for proposal in proposals {
            let (is_on, file) = (modules.contains_key(&proposal.job.module), proposal.source.text.clone());
            match self.resolve(proposal, desk) {
                Ok(spec) => self.contest(&spec.full_name).filed.push(spec),
                Err(why) => self.complaints[0].extend(is_on.then(|| format!("{file}: {why}"))),
            }
        }
        self.complaints[0].difference(&former).for_each(|complaint| desk.warn(complaint.clone()));
    }

    /// Takes in all that a search proposes for one group now.
    pub(crate) fn regroup(
        &mut self,
        pipeline: &PipelineId,
        search: AttemptId,
        key: String,
        source: Source,
        jobs: Vec<Job>,
        desk: &mut Desk,
    ) {
        let former = self.groups.get_mut(pipeline).and_then(|groups| groups.remove(&key)).inspect(|it| self.leave(it));
        if !jobs.is_empty() {
            self.serials += 1;
            let group = Group { serial: former.map_or(self.serials, |it| it.serial), search, source, jobs };
            self.enter(pipeline, &group, desk);
            self.groups.entry(pipeline.clone()).or_default().insert(key, group);
        }
    }

    /// Withdraws all that a pipeline proposes, but for what the search `except` has reported.
    pub(crate) fn withdraw(&mut self, pipeline: &PipelineId, except: Option<AttemptId>) {
        let Some(mut groups) = self.groups.remove(pipeline) else { return };
        groups.extract_if(.., |_, group| Some(group.search) != except).for_each(|(_, group)| self.leave(&group));
        self.groups.extend((!groups.is_empty()).then(|| (pipeline.clone(), groups)));
    }

    /// An endpoint has got its first job that a person configured, or has lost its last.
    pub(crate) fn reconsider(&mut self, endpoint: &Endpoint) {
        self.stirred.extend(self.readers.get(endpoint).into_iter().flatten().map(|(name, _)| name.clone()));
    }

    /// Returns the names whose best alternatives have changed since it was last called.
    pub(crate) fn decide(&mut self, desk: &mut Desk) -> BTreeSet<FullName> {
        let mut names = mem::take(&mut self.stirred);
        names.retain(|name| {
            let Some(contest) = self.names.get_mut(name) else { return false };
            let has_changed = contest.decide(desk);
            if contest.filed.is_empty() && contest.found.is_empty() {
                self.names.remove(name);
            }
            has_changed
        });
        names
    }

    fn enter(&mut self, pipeline: &PipelineId, Group { serial, source, jobs, .. }: &Group, desk: &mut Desk) {
        for job in jobs {
            match self.resolve(Proposal { job: job.clone(), source: source.clone() }, desk) {
                Ok(spec) => {
                    if let Some(endpoint) = &spec.endpoint {
                        self.readers.entry(endpoint.clone()).or_default().insert((spec.full_name.clone(), *serial));
                    }
                    self.contest(&spec.full_name).found.entry(*serial).or_default().push(spec);
                }
                Err(why) => {
                    let (complaint, said) =
                        (format!("a job from the pipeline `{pipeline}` does not run: {why}"), &mut self.complaints[1]);
                    if said.len() < MOST_COMPLAINTS && said.insert(complaint.clone()) {
                        desk.warn(complaint);
                    }
                }
            }
        }
    }

    fn leave(&mut self, Group { serial, jobs, .. }: &Group) {
        for name in jobs.iter().map(|job| FullName::from(job.full_name())) {
            let Some(specs) = self.names.get_mut(&name).and_then(|contest| contest.found.remove(serial)) else {
                continue;
            };
            for endpoint in specs.iter().filter_map(|spec| spec.endpoint.as_ref()) {
                if self.readers.get_mut(endpoint).is_some_and(|it| it.remove(&(name.clone(), *serial)) && it.is_empty())
                {
                    self.readers.remove(endpoint);
                }
            }
            self.stirred.insert(name);
        }
    }

    fn resolve(&self, proposal: Proposal, desk: &Desk) -> Result<Arc<JobSpec>, String> {
        let Job { module, name, .. } = &proposal.job;
        match self.modules.get(module) {
            None => Err(format!("the module `{module}` is unknown or switched off")),
            Some(spec) if spec.is_single && name != module => {
                Err(format!("`{module}` has just one job; remove `name: {name}`"))
            }
            Some(spec) => Ok(Arc::new(JobSpec::resolve(proposal, spec, &desk.settings))),
        }
    }

    fn contest(&mut self, name: &FullName) -> &mut Contest {
        self.stirred.insert(name.clone());
        self.names.entry(name.clone()).or_default()
    }
}

impl Contest {
    /// Returns whether the winners have changed.
    ///
    /// Two modules can arrive at one full name, as job `b_c` of `a` and job `c` of `a_b` do. Among equals the module
    /// that holds the name keeps it, and otherwise the first gets it.
    fn decide(&mut self, desk: &mut Desk) -> bool {
        let (mut specs, mut losers, mut rivals) = (self.filed.clone(), Vec::new(), 0);
        for alternatives in self.found.values() {
            // The alternatives of one target are ways to reach one service, so one that is taken rules out them all.
            let owner = |spec: &Arc<JobSpec>| desk.tenancies.tenants(&Need::Endpoint(spec.endpoint.clone()?)).next();
            match alternatives.iter().find_map(owner) {
                Some(owner) => losers.push((alternatives[0].clone(), Notice::Redundant(owner.clone()))),
                None if rivals == MOST_RIVALS => break,
                None => {
                    specs.extend_from_slice(alternatives);
                    rivals += 1;
                    // Once for the name is enough.
                    losers.extend((rivals == 2).then(|| (alternatives[0].clone(), Notice::Reserve)));
                }
            }
        }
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
}
