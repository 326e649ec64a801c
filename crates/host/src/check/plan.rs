//! All that the files and the dashboard ask for, each piece with the place where it is written.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::{Path, PathBuf};

use gleaner_config::{DiscovererKind, Job, Peer, Pipeline, PipelineId, Saved, Store, StoreId, StoreKind, Vnode};
use gleaner_manager::{Source, Wishes};
use gleaner_runtime::Context;
use gleaner_wire::control::SourceType;

use crate::files::{Dormant, Listed, Loaded};
use crate::job::Modules;
use crate::ownership::{Owner, Ownership};
use crate::{Launch, Problem, Severity, process, saved};

#[derive(Default)]
pub(super) struct Plan {
    pub(super) files: BTreeMap<PathBuf, Listed>,
    pub(super) saved: Vec<PathBuf>,
    /// What was found wrong in reading them.
    pub(super) problems: Vec<Problem>,
    /// For each module whose vnodes and stores have been read, the peer that they are borrowed from.
    pub(super) lenders: BTreeMap<String, Option<Peer>>,
    /// Those that run.
    pub(super) modules: BTreeSet<String>,
    /// Those of the other modules too, in written order and the saved ones last.
    pub(super) jobs: Vec<(Job, Origin)>,
    /// The modules, and the jobs with their names, that were switched off in the dashboard.
    pub(super) disabled: BTreeSet<(String, Option<String>)>,
    pub(super) vnodes: BTreeMap<(Option<Peer>, String), Vnode>,
    pub(super) stores: BTreeMap<StoreId, (Store, Origin)>,
    pub(super) pipelines: BTreeMap<PipelineId, (Pipeline, Origin)>,
}

/// Where something is written.
#[derive(Clone)]
pub(super) struct Origin {
    pub(super) kind: SourceType,
    pub(super) file: Option<PathBuf>,
}

impl Origin {
    pub(super) fn is_stock(&self) -> bool {
        self.kind == SourceType::Stock
    }

    pub(super) fn is_saved(&self) -> bool {
        self.kind == SourceType::Dyncfg
    }

    /// Gives its file to a problem that has a line at most. The lines of a saved payload are not those of its file.
    pub(super) fn place(&self, problem: Problem) -> Problem {
        let problem = Problem { file: self.file.clone(), ..problem };
        match self.is_saved() {
            true => {
                Problem { line: None, message: format!("{} (saved from the dashboard)", problem.message), ..problem }
            }
            false => problem,
        }
    }
}

impl Plan {
    /// Adds to `modules` those that files define.
    pub(super) fn read(launch: &Launch, modules: &mut Modules, root: &Context) -> Self {
        let mut loader = process::loader(launch, modules).guarded_by(root.clone());
        let Loaded { wishes, defined, is_enabled, problems, .. } = loader.load(true);
        modules.extend(defined.modules());
        let ownership = Ownership::read(launch, modules.keys().map(String::as_str));
        let mut plan = Self { files: loader.inventory(&wishes), problems, ..Self::default() };
        let own = ownership.modules.iter().filter(|(_, it)| is_enabled && it.owner == Owner::Own);
        plan.lenders.extend(own.map(|(name, _)| (name.clone(), None)));
        plan.add_dormant(loader.dormant(&wishes), modules, &ownership, &launch.plugin);
        plan.add_wishes(wishes);

        let (saved, problems) = saved::read(launch);
        plan.problems.extend(problems);
        for (path, saved) in saved {
            let origin = Origin { kind: SourceType::Dyncfg, file: Some(path.clone()) };
            match plan.add_saved(&saved, origin, &ownership, &launch.plugin) {
                Ok(false) => continue,
                Ok(true) => {}
                Err(cause) => {
                    let why = format!("{cause} (what was saved as `{}` is refused)", saved.id);
                    plan.problems.push(Problem::at(Severity::Error, &path, None, why));
                }
            }
            plan.saved.push(path);
        }
        plan
    }

    pub(super) fn file(&self, path: Option<&Path>) -> Option<&Listed> {
        self.files.get(path?)
    }

    pub(super) fn vnode_of(&self, job: &Job) -> Option<&Vnode> {
        self.vnodes.get(&(*self.lenders.get(&job.module)?, job.common.vnode.clone()?))
    }

    fn add_wishes(&mut self, Wishes { modules, jobs, vnodes, stores, pipelines, .. }: Wishes) {
        let origin = |source: &Source| {
            // A pipeline's source is its bare path.
            let path = source.file().unwrap_or(Path::new(&*source.text));
            Origin { kind: source.kind, file: self.files.contains_key(path).then(|| path.to_owned()) }
        };
        self.lenders.extend(modules.iter().map(|(name, module)| (name.clone(), module.taken_from)));
        self.modules = modules.into_keys().collect();
        self.jobs.extend(jobs.into_iter().map(|it| (it.job, origin(&it.source))));
        self.vnodes.extend(vnodes.into_iter().map(|(vnode, _)| ((vnode.peer, vnode.name.clone()), vnode)));
        self.stores.extend(stores.into_iter().map(|(store, source)| (store.id.clone(), (store, origin(&source)))));
        self.pipelines.extend(pipelines.into_iter().map(|it| (it.id().clone(), (it.pipeline, origin(&it.source)))));
    }

    /// Nothing in these files can keep a job from running, so no mistake in them is an error.
    fn add_dormant(&mut self, dormant: Dormant, modules: &Modules, ownership: &Ownership, plugin: &str) {
        let unsaid = Vec::from_iter(dormant.problems.into_iter().filter(|it| !self.problems.contains(it)));
        self.problems.extend(unsaid.into_iter().map(|it| Problem { severity: Severity::Warning, ..it }));
        for (path, file) in dormant.files.into_iter().filter(|(_, file)| !file.jobs.is_empty()) {
            let module = self.files[&path].module.as_deref().unwrap_or_default();
            // The loader speaks of a module that a peer holds, and of one whose definition is broken.
            if ownership.owner(module).is_some_and(|owner| owner.holder().is_none()) {
                let why = format!("these jobs do not run, as `{module}` is switched off in {plugin}.conf");
                self.problems.push(Problem::at(Severity::Note, &path, None, why));
            }
            let origin = Origin { kind: SourceType::User, file: Some(path) };
            let known = file.jobs.into_iter().filter(|job| modules.contains_key(&*job.module));
            self.jobs.extend(known.map(|job| (job, origin.clone())));
        }
    }

    /// Returns whether the daemon would replay it to this plugin.
    fn add_saved(
        &mut self,
        saved: &Saved,
        origin: Origin,
        ownership: &Ownership,
        plugin: &str,
    ) -> Result<bool, Box<dyn Error>> {
        match saved.id.splitn(4, ':').collect::<Vec<_>>()[..] {
            [prefix, "collector", module, ref name @ ..] => {
                let Some(owner) = ownership.owner(module) else { return Ok(false) };
                if prefix != owner.taken_from().map_or(plugin, |peer| peer.name()) {
                    return Ok(false);
                }
                let name = name.first().copied();
                self.disabled.extend(saved.is_disabled.then(|| (module.to_owned(), name.map(str::to_owned))));
                if let Some(payload) = saved.configuration()? {
                    self.jobs.push((Job::from_payload(module, name.unwrap_or(module), &payload)?, origin));
                }
            }
            [prefix, ..] if prefix != plugin => return Ok(false),
            [_, "vnode", name] => {
                if let Some(payload) = saved.configuration()? {
                    self.vnodes.insert((None, name.to_owned()), Vnode::from_payload(name, &payload)?);
                }
            }
            [_, "secretstore", kind, name] => {
                if let (Some(kind), Some(payload)) = (StoreKind::named(kind), saved.configuration()?) {
                    let id = StoreId::new(kind, name)?;
                    self.stores.insert(id.clone(), (Store::new(id, &payload), origin));
                }
            }
            [_, "sd", kind, name] => {
                if let (Some(kind), Some(payload)) = (DiscovererKind::named(kind), saved.configuration()?) {
                    let id = PipelineId::new(kind, name)?;
                    self.pipelines.insert(id.clone(), (Pipeline::from_payload(&id, &payload)?, origin));
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
