//! Which of the proposals for a name is the best.
//!
//! Files propose all their jobs at once. Pipelines propose them by groups, and a change of one group costs the same
//! however many others there are.

mod contest;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use gleaner_config::{Job, PipelineId};
use gleaner_kernel::AttemptId;
use gleaner_wire::control::SourceType;

use self::contest::Contest;
use crate::desk::Desk;
use crate::endpoint::Endpoint;
use crate::{FullName, JobSpec, ModuleSpec, PipelineSpec, Proposal, Source};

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
    /// Whether its pipeline is a stock one.
    is_stock: bool,
    jobs: Vec<Job>,
}

impl Sources {
    /// The best alternatives for a name, in written order.
    pub(crate) fn best(&self, name: &FullName) -> Option<&[Arc<JobSpec>]> {
        self.names.get(name).map(Contest::winners).filter(|winners| !winners.is_empty())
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
                Ok(spec) => self.contest(&spec.full_name).filed.push(spec.into()),
                Err(why) => self.complaints[0].extend(is_on.then(|| format!("{file}: {why}"))),
            }
        }
        self.complaints[0].difference(&former).for_each(|complaint| desk.warn(complaint.clone()));
    }

    /// Takes in all that a search proposes for one group now.
    pub(crate) fn regroup(
        &mut self,
        pipeline: &PipelineSpec,
        search: AttemptId,
        key: String,
        source: Source,
        jobs: Vec<Job>,
        desk: &mut Desk,
    ) {
        let (is_stock, pipeline) = (pipeline.source.kind == SourceType::Stock, pipeline.id());
        let known = self.groups.get_mut(pipeline).and_then(|groups| groups.get_mut(&key));
        if let Some(group) = known.filter(|it| it.source == source && it.jobs == jobs) {
            return group.search = search;
        }
        let former = self.groups.get_mut(pipeline).and_then(|groups| groups.remove(&key)).inspect(|it| self.leave(it));
        if !jobs.is_empty() {
            self.serials += 1;
            let group = Group { serial: former.map_or(self.serials, |it| it.serial), search, source, is_stock, jobs };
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

    /// The configured jobs that have an endpoint have changed, in a way that may matter to its readers.
    pub(crate) fn reconsider(&mut self, endpoint: &Endpoint) {
        for (name, serial) in self.readers.get(endpoint).cloned().into_iter().flatten() {
            self.contest(&name).doubt(serial);
        }
    }

    /// Returns the names whose best alternatives have changed since it was last called.
    pub(crate) fn decide(&mut self, desk: &mut Desk) -> BTreeSet<FullName> {
        let mut names = mem::take(&mut self.stirred);
        names.retain(|name| {
            let Some(contest) = self.names.get_mut(name) else { return false };
            let has_changed = contest.decide(desk);
            if contest.is_empty() {
                self.names.remove(name);
            }
            has_changed
        });
        names
    }

    fn enter(&mut self, pipeline: &PipelineId, group: &Group, desk: &mut Desk) {
        let Group { serial, source, is_stock, jobs, .. } = group;
        for job in jobs {
            match self.resolve(Proposal { job: job.clone(), source: source.clone() }, desk) {
                Ok(spec) => {
                    if let Some(endpoint) = &spec.endpoint {
                        self.readers.entry(endpoint.clone()).or_default().insert((spec.full_name.clone(), *serial));
                    }
                    self.contest(&spec.full_name).enter(*serial, JobSpec { is_stock: *is_stock, ..spec }.into());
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
            let Some(specs) = self.names.get_mut(&name).and_then(|contest| contest.leave(*serial)) else {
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

    fn resolve(&self, proposal: Proposal, desk: &Desk) -> Result<JobSpec, String> {
        let Job { module, name, .. } = &proposal.job;
        match self.modules.get(module) {
            None => Err(format!("the module `{module}` is unknown or switched off")),
            Some(spec) if spec.is_single && name != module => {
                Err(format!("`{module}` has just one job; remove `name: {name}`"))
            }
            Some(spec) => Ok(JobSpec::resolve(proposal, spec, &desk.settings)),
        }
    }

    fn contest(&mut self, name: &FullName) -> &mut Contest {
        self.stirred.insert(name.clone());
        self.names.entry(name.clone()).or_default()
    }
}
