//! The life of a run: it begins with what the files wish, follows their changes, and ends in a rotation or a stop.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::{Duration, Instant};

use gleaner_config::{DiscovererKind, StoreKind};
use gleaner_kernel::Load;
use gleaner_wire::control::{ConfigFrame, Status};

use super::Manager;
use crate::job::Job;
use crate::listing::Listing;
use crate::refusals::Refusals;
use crate::request::{Author, JobRequest, PipelineRequest, Request, StoreRequest, VnodeRequest};
use crate::{Bundle, Effect, Exit, JobSpec, ModuleSpec, Wishes};

/// How long a rotation may take before a fresh process is the quicker way.
const BUDGET: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) enum Phase {
    Serving,
    /// The old run's work has been cut, and gets a moment to end, so that its last frames precede the new run's first.
    Rotating(Rotation),
    /// Calls are refused, and nothing more is started.
    Ended,
}

#[derive(Debug)]
pub(super) struct Rotation {
    pub(super) deadline: Instant,
    /// The latest word from the files.
    wishes: Wishes,
    /// The ids that the old run had listed.
    listed: BTreeSet<String>,
}

impl Manager {
    /// The daemon answers each template with what it has saved, so jobs go after the things that they need.
    pub(super) fn begin_run(&mut self, wishes: Wishes) {
        self.desk.create(&Listing::vnodes(&self.desk.settings), Status::Accepted);
        for kind in StoreKind::ALL {
            self.desk.create(&Listing::stores(&self.desk.settings, kind), Status::Accepted);
        }
        for kind in DiscovererKind::ALL {
            self.desk.create(&Listing::pipelines(&self.desk.settings, kind), Status::Accepted);
        }
        self.desk.catalog.show(&Bundle::Plugin, None, &mut self.desk.effects);
        self.apply(wishes);
        self.settle();
    }

    pub(super) fn change(&mut self, wishes: Wishes) {
        match &mut self.phase {
            Phase::Serving => self.apply(wishes),
            Phase::Rotating(rotation) => rotation.wishes = wishes,
            Phase::Ended => {}
        }
    }

    /// Queues an operation for each thing that differs. They get the jobs claim in this order, unless their lanes are
    /// busy. Virtual nodes and stores come before jobs, and go after them. Pipelines are last.
    fn apply(&mut self, Wishes { modules, elsewhere, jobs, vnodes, stores, pipelines, broken_files }: Wishes) {
        let desk = &mut self.desk;
        self.broken_files = broken_files;
        self.sources.rewrite(jobs, &modules, elsewhere, desk);
        let mut names = self.sources.decide(desk);
        let is_behind = |spec: &JobSpec| spec.module_in(&modules).is_none_or(|it| it.revision != spec.revision);
        names.extend(self.jobs.iter().filter(|(_, job)| is_behind(job.spec())).map(|(name, _)| name.clone()));
        let (written, erased): (Vec<_>, _) =
            desk.vnodes.rewrite(vnodes).into_iter().partition(|name| desk.vnodes.written(name).is_some());

        let follow = |name| Request::Vnode(name, VnodeRequest::Follow);
        let (mut coming, mut going): (Vec<_>, Vec<_>) =
            (written.into_iter().map(follow).collect(), erased.into_iter().map(follow).collect());
        for (id, written) in desk.stores.rewrite(stores) {
            match written {
                Some(spec) => coming.push(Request::build(spec, Author::File)),
                None => going.push(Request::Store(id, StoreRequest::Erase)),
            }
        }
        going.extend(self.pipelines.rewrite(pipelines).into_iter().map(|(id, written)| match written {
            Some(spec) => Request::compile(spec, Author::File),
            None => Request::Pipeline(id, PipelineRequest::Erase),
        }));
        let switch = (modules != desk.modules).then_some(Request::Switch(modules));
        let jobs = names.into_iter().map(|name| Request::Job(name, JobRequest::Follow));
        coming.into_iter().chain(switch).chain(jobs).chain(going).for_each(|request| desk.submit(request));
    }

    /// A module that is taken or released goes with its old ids, and comes again with its new ones.
    pub(super) fn switch(&mut self, modules: BTreeMap<String, ModuleSpec>) {
        let desk = &mut self.desk;
        let former = mem::replace(&mut desk.modules, modules.clone());
        self.forms.clear();
        desk.changes.stir_all();
        let lacks = |others: &BTreeMap<String, ModuleSpec>, (name, module): &(&String, &ModuleSpec)| {
            others.get(*name).is_none_or(|other| other.taken_from != module.taken_from)
        };
        // The peer is about to create these ids, so their deletion cannot wait for a busy lane.
        let is_released = |job: &Job| job.spec().taken_from.is_some() && job.spec().module_in(&modules).is_none();
        self.jobs.values_mut().filter(|job| is_released(job)).for_each(|job| job.unlist(desk));
        for (name, module) in former.iter().filter(|it| lacks(&modules, it)) {
            desk.close(&Bundle::Module(name.clone()));
            if !module.is_single {
                desk.publish(ConfigFrame::Delete(Listing::module(&desk.settings, name, module.taken_from).id));
            }
        }
        for (name, module) in modules.iter().filter(|it| lacks(&former, it)) {
            desk.catalog.show(&Bundle::Module(name.clone()), None, &mut desk.effects);
            if !module.is_single {
                desk.create(&Listing::module(&desk.settings, name, module.taken_from), Status::Accepted);
            }
        }
        // A job whose lane was busy has outlasted its module's absence, in which the daemon's `enable` was refused.
        let is_back = |job: &Job| job.spec().module_in(&modules).is_some() && job.spec().module_in(&former).is_none();
        for job in self.jobs.values_mut().filter(|job| is_back(job)) {
            if job.status() == Status::Accepted {
                job.introduce(desk);
            } else if job.spec().taken_from.is_some() {
                job.announce(desk);
            }
        }
    }

    pub(super) fn rotate(&mut self, wishes: Wishes) {
        let Phase::Serving = self.phase else { return self.change(wishes) };
        let beyond_repair = self.desk.catalog.quarantined_module().map(Bundle::to_string);
        self.phase = Phase::Rotating(Rotation { deadline: self.desk.now + BUDGET, wishes, listed: BTreeSet::new() });
        self.close_kernel();
        // Only now, since a job whose round has just been cut may have been listed anew.
        if let (listed, Phase::Rotating(rotation)) = (self.listed_ids(), &mut self.phase) {
            rotation.listed = listed;
        }

        self.seal_pipelines();
        let desk = &mut self.desk;
        desk.vnodes.clear();
        desk.effects.extend(desk.stores.seal().into_iter().map(Effect::CloseStore));
        desk.refusals = Refusals::default();
        desk.close(&Bundle::Plugin);
        for module in mem::take(&mut desk.modules).into_keys() {
            desk.close(&Bundle::Module(module));
        }
        for (name, mut job) in mem::take(&mut self.jobs) {
            job.stop_quietly(desk);
            desk.lodge(&name, BTreeSet::new());
        }
        if let Some(module) = beyond_repair {
            self.exit(Exit::Fresh(format!(
                "the Functions of {module} are quarantined, and a reload cannot renew them"
            )));
        }
    }

    /// Starts the next run once the old one's work has ended or got stuck. What is stuck belongs to the process.
    pub(super) fn pursue_rotation(&mut self) {
        let Phase::Rotating(rotation) = &mut self.phase else { return };
        if rotation.deadline <= self.desk.now {
            return self.exit(Exit::Fresh(format!("the reload has taken more than {} seconds", BUDGET.as_secs())));
        }
        if !self.desk.containment.is_calm() {
            return;
        }
        let (wishes, listed) = (mem::take(&mut rotation.wishes), mem::take(&mut rotation.listed));
        if let Some(leftover) = self.leftover() {
            return self.exit(Exit::Dirty(format!("the old run has left {leftover} behind")));
        }
        self.phase = Phase::Serving;
        self.desk.emit(Effect::Rotated);
        self.begin_run(wishes);
        // Backwards, so that jobs go before their templates.
        let gone: Vec<_> = listed.difference(&self.listed_ids()).cloned().collect();
        gone.into_iter().rev().for_each(|id| self.desk.publish(ConfigFrame::Delete(id)));
    }

    /// Answers whoever waits. Running jobs are left as they are, so that their charts outlast a restart.
    pub(super) fn stop(&mut self) {
        self.phase = Phase::Ended;
        self.close_kernel();
    }

    pub(super) fn exit(&mut self, exit: Exit) {
        self.desk.totals.dirty_runs += u64::from(matches!(exit, Exit::Dirty(_)));
        self.stop();
        self.desk.emit(Effect::Exit(exit));
    }

    fn close_kernel(&mut self) {
        self.desk.kernel.close();
        self.desk.forget_composites();
        self.settle();
    }

    /// Something that a run still holds although it has ended.
    fn leftover(&self) -> Option<&'static str> {
        let census = self.census();
        let counts = [
            ("an operation", census.load != Load::default() || !self.desk.tasks.is_empty()),
            ("an attempt", census.attempts.probing + census.attempts.admitted > 0),
            ("a retry", census.retries > 0),
            ("a Function", census.invocations > 0 || !self.desk.catalog.serves_nothing()),
            ("a job", !self.jobs.is_empty() || !self.desk.tenancies.is_empty()),
            ("a store", !self.desk.stores.is_empty() || !self.renewals.is_empty()),
        ];
        counts.into_iter().find_map(|(what, is_left)| is_left.then_some(what))
    }

    /// What the daemon replays comes too late to be among a new run's ids, so it is deleted and created again. The
    /// daemon keeps what it has saved, and shows no status that is false if the replay never comes.
    fn listed_ids(&self) -> BTreeSet<String> {
        let settings = &self.desk.settings;
        let templates = self.desk.modules.iter().filter(|(_, module)| !module.is_single);
        let templates = templates.map(|(name, module)| Listing::module(settings, name, module.taken_from).id);
        let vnodes = self.desk.vnodes.all().filter_map(|it| Listing::vnode(settings, &it.vnode, &it.source));
        let stores = self.desk.stores.all().filter_map(|it| Listing::store(settings, &it.spec));
        let pipelines = self.pipelines.all.values().filter_map(|it| Listing::pipeline(settings, &it.spec));
        let jobs = self.jobs.values().filter_map(Job::listing).cloned();
        templates.chain(vnodes.chain(stores).chain(pipelines).chain(jobs).map(|listing| listing.id)).collect()
    }
}
