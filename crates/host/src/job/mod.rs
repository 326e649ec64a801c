//! All collector code, as the control loop sees it. None of it ever runs on the control loop's thread.

mod charts;
mod cloud;
mod common;
mod errand;
mod figures;
mod guard;
mod journal;
mod offers;
mod past;
mod review;
mod searches;
mod stores;
mod task;
mod vet;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use gleaner_config::{StoreId, Vnode};
use gleaner_manager::{
    AttemptId, Built, Bundle, Event, Generation, Invocation, JobSpec, PipelineSpec, Returned, StoreSpec, Subject,
    account,
};
use gleaner_runtime::{Clock, Context, Stall, TaskSpec};
use gleaner_sdk::Home;
use gleaner_sdk::function::{self, Functions};
use gleaner_secrets::Scope;
use tokio::sync::oneshot;
use tokio::time::Instant;
use tracing::{Instrument, Span, error};

use self::common::Common;
pub(crate) use self::common::Modules;
use self::errand::Errand;
use self::figures::Figures;
pub(crate) use self::figures::Remarks;
pub(crate) use self::journal::{log_notice, off_line};
use self::offers::{Asking, Serving};
pub(crate) use self::past::Observation;
use self::past::Pasts;
use self::stores::Stores;
use self::task::Task;
pub(crate) use self::vet::{Vet, job_misreadings, store_misreadings};
use crate::Launch;
use crate::files::Defined;
use crate::mailbox::Mailbox;
use crate::output::{Fence, Gate, Output};
use crate::status::Facts;
use crate::sync::Monitor;

const JOB_TASK: &str = "job";
/// Lets the fuse come first, for a collection that has given its thread back.
const LAST_CHANCE: Duration = Duration::from_secs(1);

/// Every generation that has not been released, every errand that has not ended, and the modules' own Functions.
///
/// It belongs to the process and not to a run, so what is stuck here cannot fail a rotation.
pub(crate) struct Jobs {
    common: Arc<Common>,
    runner: Context,
    handles: BTreeMap<Generation, Handle>,
    errands: HashMap<AttemptId, Errand>,
    /// The Functions that need no job.
    bundles: BTreeMap<Bundle, Standing>,
    stores: Stores,
    pasts: Pasts,
}

struct Standing {
    span: Span,
    group: Context,
    link: Arc<Link>,
}

struct Handle {
    spec: Arc<JobSpec>,
    span: Span,
    /// A group of its own, so that cancelling it, or a panic in it, touches no other job.
    group: Context,
    link: Arc<Link>,
    stage: Stage,
}

enum Stage {
    Candidate(oneshot::Sender<Gate>),
    Installed(Fence),
    Retired,
}

/// What the control loop and a task hand each other.
#[derive(Default)]
struct Link {
    /// The virtual node as the collector sees it.
    home: Home,
    /// A revision that the task has not taken yet.
    vnode: Monitor<Option<Arc<Vnode>>>,
    functions: Monitor<Option<Box<Serving>>>,
    asking: Monitor<Asking>,
    /// When the collection under way began, and how long it may take.
    collecting: Monitor<Option<(Instant, Duration)>>,
    figures: Monitor<Figures>,
}

impl Link {
    fn rehome(&self, vnode: Arc<Vnode>) {
        self.home.revise(vnode.clone());
        *self.vnode.lock() = Some(vnode);
    }
}

impl Jobs {
    pub(crate) fn new(launch: Arc<Launch>, modules: Modules, runner: Context, clock: Clock, mailbox: Mailbox) -> Self {
        let (handles, errands, bundles, stores, pasts) = Default::default();
        Self {
            common: Common::new(launch, modules, Arc::default(), clock, mailbox),
            runner,
            handles,
            errands,
            bundles,
            stores,
            pasts,
        }
    }

    /// Has the jobs that start from now on read their profiles and certificates afresh.
    pub(crate) fn rotate(&mut self) {
        let Common { launch, modules, defined, clock, mailbox, .. } = &*self.common;
        self.common = Common::new(launch.clone(), modules.clone(), defined.clone(), clock.clone(), mailbox.clone());
    }

    /// Has the work that starts from now on use these modules.
    pub(crate) fn define(&self, defined: Defined) {
        *self.common.defined.lock() = defined;
    }

    /// Builds the Functions that a module has without a job, unless that has been done. No definition has any.
    pub(crate) fn serve_module(&mut self, name: &str) {
        let (bundle, module) = (Bundle::Module(name.to_owned()), name.to_owned());
        if !self.bundles.contains_key(&bundle) && self.common.modules.contains_key(name) {
            self.serve(bundle, journal::module_span(name), move |common| common.modules[&*module].functions());
        }
    }

    /// Serves the Functions that are about the plugin itself.
    pub(crate) fn serve_plugin(&mut self, functions: Functions) {
        self.serve(Bundle::Plugin, Span::none(), |it| Some(function::Bundle::of_module(&it.launch.plugin, functions)));
    }

    fn serve(
        &mut self,
        name: Bundle,
        span: Span,
        build: impl FnOnce(&Common) -> Option<function::Bundle> + Send + 'static,
    ) {
        let (group, link) = (self.runner.child("module"), Arc::<Link>::default());
        self.bundles.insert(name.clone(), Standing { span: span.clone(), group: group.clone(), link: link.clone() });
        let serving = offers::serve(self.common.clone(), name, build, group.clone(), span.clone(), link);
        _ = group.spawn(offers::POLL_TASK, serving.instrument(span));
    }

    pub(crate) fn probe(&mut self, generation: Generation, spec: Arc<JobSpec>, vnode: Option<Arc<Vnode>>) {
        let link = Arc::new(Link { home: Home::new(vnode), ..Link::default() });
        let (group, span) = (self.runner.child("job"), journal::span(&spec));
        let ((sender, gate), stores) = (oneshot::channel(), self.stores.lend(&spec));
        let task =
            Task::new(self.common.clone(), generation.clone(), spec.clone(), group.clone(), span.clone(), link.clone());
        // A task that is refused is dropped, and reports its release like any other.
        if let Err(refusal) = group.spawn(JOB_TASK, task.live(stores, gate).instrument(span.clone())) {
            error!("cannot start a job: {refusal}");
        }
        self.handles.insert(generation, Handle { spec, span, group, link, stage: Stage::Candidate(sender) });
    }

    pub(crate) fn install(&mut self, generation: &Generation, vnode: Option<Arc<Vnode>>, output: &Output) {
        let Some(handle) = self.handles.get_mut(generation) else { return };
        if let Some(vnode) = vnode {
            handle.link.rehome(vnode);
        }
        let (gate, fence) = Gate::open(output);
        if let Stage::Candidate(sender) = std::mem::replace(&mut handle.stage, Stage::Installed(fence)) {
            // If the task is gone, the news of its release is on its way.
            sender.send(gate).ok();
        }
    }

    pub(crate) fn rehome(&self, generation: &Generation, vnode: Arc<Vnode>) {
        if let Some(handle) = self.handles.get(generation) {
            handle.link.rehome(vnode);
        }
    }

    pub(crate) fn retire(&mut self, generation: &Generation) {
        let Some(handle) = self.handles.get_mut(generation) else { return };
        if let Stage::Installed(fence) = std::mem::replace(&mut handle.stage, Stage::Retired) {
            fence.raise();
        }
        handle.group.cancel();
        self.pasts.ended(&generation.job, &handle.link.figures.lock());
    }

    pub(crate) fn inspect(&mut self, id: AttemptId, subject: Subject) {
        let stores = match &subject {
            Subject::Validity(spec) | Subject::Trial(spec, _) => self.stores.lend(spec),
            _ => Scope::default(),
        };
        self.errands.insert(id, errand::inspect(&self.common, self.runner.child("inspection"), id, subject, stores));
    }

    pub(crate) fn build_store(&mut self, id: AttemptId, spec: Arc<StoreSpec>) {
        self.errands.insert(id, errand::build_store(&self.common, &self.runner, id, spec));
    }

    pub(crate) fn open_store(&mut self, id: StoreId, built: Built) {
        self.stores.open(id, built, &self.runner);
    }

    pub(crate) fn close_store(&mut self, id: &StoreId) {
        self.stores.close(id);
    }

    pub(crate) fn build_pipeline(&mut self, id: AttemptId, spec: Arc<PipelineSpec>) {
        self.errands.insert(id, errand::build_pipeline(&self.common, &self.runner, id, spec));
    }

    pub(crate) fn search(&mut self, id: AttemptId, spec: Arc<PipelineSpec>, built: Built) {
        self.errands.insert(id, errand::search(&self.common, self.runner.child("search"), id, spec, built));
    }

    pub(crate) fn invoke(&mut self, id: AttemptId, invocation: Invocation) {
        let link = match &invocation.bundle {
            bundle @ (Bundle::Module(_) | Bundle::Plugin) => self.bundles.get(bundle).map(|it| &it.link),
            Bundle::Job(generation) => self.handles.get(generation).map(|handle| &handle.link),
        };
        match link.and_then(|link| link.functions.lock().as_deref().cloned()) {
            Some(serving) => _ = self.errands.insert(id, errand::invoke(&self.common, serving, id, invocation)),
            None => self.common.report(Event::Returned(id, Returned::Dropped)),
        }
    }

    pub(crate) fn abandon(&self, id: AttemptId) {
        self.errands.get(&id).into_iter().for_each(|errand| errand.operation.cancel());
    }

    /// Forgets whatever an event says has ended, but for what a report may want to tell.
    pub(crate) fn note(&mut self, event: &Event) {
        if let Event::Probed(generation, _) = event {
            self.handles.get(generation).inspect(|it| self.pasts.probed(&it.spec, &it.link.figures.lock()));
        } else if let Event::Released(generation, _) = event {
            self.handles.remove(generation).inspect(|it| self.pasts.ended(&generation.job, &it.link.figures.lock()));
        } else if let Event::Inspected(id, _) | Event::Built(id, _) | Event::Returned(id, _) | Event::Searched(id) =
            event
        {
            // Whatever else it has started in its group ends with it.
            self.errands.remove(id).and_then(|errand| errand.apart).into_iter().for_each(|(group, _)| group.cancel());
        }
    }

    /// Lets go of what is known about jobs that no longer exist. Nearly every call returns at once.
    pub(crate) fn prune(&mut self, exists: impl Fn(&str) -> bool) {
        self.pasts.prune(exists);
    }

    pub(crate) fn observe(&self, job: &account::Job) -> Observation {
        let link = job.incumbent.as_ref().and_then(|(generation, _)| self.handles.get(generation)).map(|it| &it.link);
        Observation {
            figures: link.map(|link| link.figures.lock().clone()),
            collecting: link.and_then(|link| *link.collecting.lock()).map(|(began, _)| began.into_std()),
            ..self.pasts.recall(job)
        }
    }

    /// Those of a plugin that has just started.
    pub(crate) fn facts(&self) -> Facts {
        let Common { launch, modules, .. } = &*self.common;
        Facts {
            plugin: launch.plugin.clone(),
            version: launch.version.clone(),
            started: Instant::now().into_std(),
            modules: modules.keys().cloned().collect(),
            defined: Defined::default(),
            problems: Arc::default(),
        }
    }

    /// Names whoever blocks a thread. A job that goes on doing so is reported by a timer in `run`.
    pub(crate) fn stalled(&self, stall: &Stall, run: &Context) {
        let is_in = |group: &Context| group.owns(stall.task);
        let serves = |handle: &Handle| handle.link.functions.lock().as_ref().is_some_and(|it| is_in(&it.group));
        let job = self.handles.iter().find(|(_, handle)| is_in(&handle.group) || serves(handle));
        let module = self.bundles.iter().find(|(_, it)| is_in(&it.group));
        let mut inspections = self.errands.values().filter_map(|errand| errand.apart.as_ref());
        let span = (job.map(|(_, handle)| handle.span.clone()))
            .or_else(|| module.map(|(_, it)| it.span.clone()))
            .or_else(|| inspections.find(|(group, _)| is_in(group)).map(|(_, span)| span.clone()));
        let _whose = span.map(Span::entered);
        error!(task = &*stall.name, "collector code is blocking its thread; other jobs go on");

        match (&*stall.name, job, module) {
            (offers::POLL_TASK, Some((generation, handle)), _) => {
                offers::report_hang(&self.common, Bundle::Job(generation.clone()), &handle.link);
            }
            (offers::POLL_TASK, _, Some((name, standing))) => {
                offers::report_hang(&self.common, name.clone(), &standing.link);
            }
            (JOB_TASK, Some((generation, handle)), _) => self.watch(generation.clone(), handle.link.clone(), run),
            _ => {}
        }
    }

    /// Stands in for the fuse of the collection under way, which cannot fire on a blocked thread. The manager has
    /// deadlines of its own for probes and clean-ups.
    fn watch(&self, generation: Generation, link: Arc<Link>, run: &Context) {
        let Some(collection @ (began, length)) = *link.collecting.lock() else { return };
        let common = self.common.clone();
        _ = run.spawn(TaskSpec::new("stuck").drop_on_cancel(), async move {
            tokio::time::sleep_until(began + length + LAST_CHANCE).await;
            if *link.collecting.lock() == Some(collection) {
                common.report(Event::Stuck(generation));
            }
        });
    }
}

#[cfg(test)]
mod tests;
