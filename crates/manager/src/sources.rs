//! Which of the proposals for a name is the best.
//!
//! Files propose all their jobs at once. Pipelines propose them by groups, and a change of one group costs the same
//! however many others there are.

mod contest;
mod readers;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use gleaner_config::{Job, Peer, PipelineId};
use gleaner_kernel::AttemptId;
use gleaner_wire::control::SourceType;

use self::contest::Contest;
pub use self::contest::MOST_RIVALS;
use self::readers::Readers;
use crate::account::{Defeat, Loser};
use crate::desk::Desk;
use crate::endpoint::Endpoint;
use crate::{FullName, JobSpec, ModuleSpec, PipelineSpec, Place, Proposal, Source};

/// Targets choose the text of some complaints, so there could be no end of them.
const MOST_COMPLAINTS: usize = 1000;

/// All that is proposed, whether or not a job from the dashboard hides it.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    /// Those that the files switch on. Proposals for any other are ignored.
    modules: BTreeMap<String, ModuleSpec>,
    /// Those that another plugin runs.
    elsewhere: BTreeMap<String, Peer>,
    names: BTreeMap<FullName, Contest>,
    groups: BTreeMap<PipelineId, BTreeMap<String, Group>>,
    /// What the pipelines proposed before a reload. It stands in for what their new searches fail to find out.
    reserves: BTreeMap<PipelineId, BTreeMap<String, Group>>,
    readers: Readers,
    serials: u64,
    /// The names whose contests are to be decided anew.
    stirred: BTreeSet<FullName>,
    /// Why proposals from files were left out, so that each reason is given once.
    file_complaints: BTreeSet<String>,
    /// The same for those from pipelines.
    pipeline_complaints: BTreeSet<String>,
    /// Those of the files' proposals that cannot be jobs, and why.
    unfit: Vec<(Proposal, String)>,
}

/// What a pipeline proposes for some of its targets.
#[derive(Debug)]
struct Group {
    /// Orders the groups by age, so that the one whose job runs keeps its place.
    serial: u64,
    /// The search that last reported it.
    search: AttemptId,
    source: Source,
    pipeline: Arc<PipelineSpec>,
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
        elsewhere: BTreeMap<String, Peer>,
        desk: &mut Desk,
    ) {
        self.elsewhere = elsewhere;
        if self.modules != *modules {
            self.modules = modules.clone();
            let groups = mem::take(&mut self.groups);
            for group in groups.values().flat_map(BTreeMap::values) {
                self.leave(group);
                self.enter(group, desk);
            }
            self.groups = groups;
        }
        for (name, contest) in self.names.iter_mut().filter(|(_, contest)| !contest.filed.is_empty()) {
            contest.filed.clear();
            self.stirred.insert(name.clone());
        }
        let former = mem::take(&mut self.file_complaints);
        self.unfit.clear();
        for proposal in proposals.into_iter().filter(|it| modules.contains_key(&it.job.module)) {
            match self.module_of(&proposal.job) {
                Ok(module) => {
                    let spec = JobSpec::resolve(proposal, module, &desk.settings);
                    self.contest(&spec.full_name).filed.push(spec.into());
                }
                Err(why) => {
                    self.file_complaints.insert(format!("{}: {why}", proposal.source.text));
                    self.unfit.push((proposal, why));
                }
            }
        }
        self.file_complaints.difference(&former).for_each(|complaint| desk.warn(complaint.clone()));
    }

    /// Takes in all that a search proposes for one group now.
    pub(crate) fn regroup(
        &mut self,
        pipeline: &Arc<PipelineSpec>,
        search: AttemptId,
        key: String,
        source: Source,
        jobs: Vec<Job>,
        desk: &mut Desk,
    ) {
        let is_in_place = |(old, new): (&Job, &Job)| (old.line, &old.rule) == (new.line, &new.rule);
        let is_same = |it: &Group| it.source == source && it.jobs == jobs && it.jobs.iter().zip(&jobs).all(is_in_place);
        let id = pipeline.id();
        self.reserves.get_mut(id).and_then(|groups| groups.remove(&key));
        if let Some(group) = self.groups.get_mut(id).and_then(|groups| groups.get_mut(&key)).filter(|it| is_same(it)) {
            return group.search = search;
        }
        let former = self.groups.get_mut(id).and_then(|groups| groups.remove(&key)).inspect(|it| self.leave(it));
        if !jobs.is_empty() {
            self.serials += 1;
            let serial = former.map_or(self.serials, |it| it.serial);
            let group = Group { serial, search, source, pipeline: pipeline.clone(), jobs };
            self.enter(&group, desk);
            self.groups.entry(id.clone()).or_default().insert(key, group);
        }
    }

    /// Withdraws all that a pipeline proposes, but for what the search `except` has reported.
    pub(crate) fn withdraw(&mut self, pipeline: &PipelineId, except: Option<AttemptId>) {
        self.reserves.remove(pipeline);
        let Some(mut groups) = self.groups.remove(pipeline) else { return };
        groups.extract_if(.., |_, group| Some(group.search) != except).for_each(|(_, group)| self.leave(&group));
        self.groups.extend((!groups.is_empty()).then(|| (pipeline.clone(), groups)));
    }

    /// Ends a run. Nothing is proposed any more, and the groups of the pipelines that exist become their reserves.
    pub(crate) fn seal(&mut self, exists: impl Fn(&PipelineId) -> bool) {
        let Self { groups, mut reserves, serials, .. } = mem::take(self);
        groups.into_iter().for_each(|(id, groups)| reserves.entry(id).or_default().extend(groups));
        reserves.retain(|id, _| exists(id));
        (self.reserves, self.serials) = (reserves, serials);
    }

    /// Proposes a pipeline's reserves, since its source cannot be read. They go when a search is complete without them.
    pub(crate) fn fall_back(&mut self, pipeline: &PipelineId, desk: &mut Desk) {
        for (key, group) in self.reserves.remove(pipeline).into_iter().flatten() {
            self.enter(&group, desk);
            self.groups.entry(pipeline.clone()).or_default().insert(key, group);
        }
    }

    /// The configured jobs that have an endpoint have changed, in a way that may matter to its readers.
    pub(crate) fn reconsider(&mut self, endpoint: &Endpoint) {
        self.doubt(self.readers.of(endpoint));
    }

    /// Returns the names whose best alternatives have changed since it was last called.
    pub(crate) fn decide(&mut self, desk: &mut Desk) -> BTreeSet<FullName> {
        let mut names = mem::take(&mut self.stirred);
        names.retain(|name| {
            let Some(contest) = self.names.get_mut(name) else { return false };
            let has_changed = contest.decide(&self.readers, desk);
            if contest.is_empty() {
                self.names.remove(name);
            }
            has_changed
        });
        names
    }

    /// All that is proposed and is not tried. `holder` gives the configuration of the job that has a name.
    pub(crate) fn losers<'j>(&self, holder: impl Fn(&FullName) -> Option<&'j Arc<JobSpec>>, desk: &Desk) -> Vec<Loser> {
        let unfit = |job: &Job, source: &Source, pipeline, why| Loser {
            module: job.module.clone(),
            name: job.name.clone(),
            source: source.clone(),
            place: Place::of(job, pipeline),
            defeat: Defeat::Unfit(why),
        };
        let mut losers =
            Vec::from_iter(self.unfit.iter().map(|(it, why)| unfit(&it.job, &it.source, None, why.clone())));
        for Group { source, pipeline, jobs, .. } in self.groups.values().flat_map(BTreeMap::values) {
            let why = |job| self.module_of_found(job, pipeline)?.err();
            losers.extend(jobs.iter().filter_map(|job| Some(unfit(job, source, Some(pipeline), why(job)?))));
        }
        for (name, contest) in &self.names {
            losers.extend(contest.losers(holder(name), &self.readers, desk).map(|(spec, defeat)| Loser {
                module: spec.module.clone(),
                name: spec.name.clone(),
                source: spec.source.clone(),
                place: spec.place.clone(),
                defeat,
            }));
        }
        losers
    }

    fn enter(&mut self, Group { serial, source, pipeline, jobs, .. }: &Group, desk: &mut Desk) {
        for job in jobs {
            let Some(module) = self.module_of_found(job, pipeline) else { continue };
            match module {
                Ok(module) => {
                    let spec =
                        JobSpec::resolve(Proposal { job: job.clone(), source: source.clone() }, module, &desk.settings);
                    let spec = spec.found_by(job, pipeline);
                    let affected = self.readers.enter(&spec, *serial);
                    self.doubt(affected);
                    self.contest(&spec.full_name).enter(*serial, spec.into());
                }
                Err(why) => {
                    let complaint = format!("a job from the pipeline `{}` does not run: {why}", pipeline.id());
                    let said = &mut self.pipeline_complaints;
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
            for spec in specs {
                let affected = self.readers.leave(&spec, *serial);
                self.doubt(affected);
            }
            self.stirred.insert(name);
        }
    }

    /// The module that would run a job, or why none would.
    fn module_of(&self, job @ Job { module, .. }: &Job) -> Result<&ModuleSpec, String> {
        let spec =
            self.modules.get(module).ok_or_else(|| format!("the module `{module}` is unknown or switched off"))?;
        spec.misnaming(job).map_or(Ok(spec), Err)
    }

    /// The same for a discovered job. `None` if it is another plugin's pipelines that find such jobs, as intended.
    fn module_of_found(&self, job: &Job, pipeline: &PipelineSpec) -> Option<Result<&ModuleSpec, String>> {
        let taken_from = self.modules.get(&job.module).and_then(|module| module.taken_from);
        match (pipeline.id().peer, taken_from.or_else(|| self.elsewhere.get(&job.module).copied())) {
            (Some(lender), _) => (taken_from == Some(lender)).then(|| self.module_of(job)),
            (None, Some(_)) if pipeline.source.kind == SourceType::Stock => None,
            (None, Some(peer)) => Some(Err(format!("`{}` belongs to {peer}; move the rule to {peer}/sd", job.module))),
            (None, None) => Some(self.module_of(job)),
        }
    }

    fn doubt(&mut self, readers: Vec<(FullName, u64)>) {
        readers.into_iter().for_each(|(name, group)| self.contest(&name).doubt(group));
    }

    fn contest(&mut self, name: &FullName) -> &mut Contest {
        self.stirred.insert(name.clone());
        self.names.entry(name.clone()).or_default()
    }
}
