//! What one module would run under another owner, for the commands that move it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gleaner_config::{Error, Job, Peer, Pipeline, PipelineId, Saved, StoreId};
use gleaner_manager::{ModuleSpec, Proposal};
use gleaner_sdk::Module;
use gleaner_wire::control::SourceType;

use super::Loader;
use crate::job::job_misreadings;
use crate::ownership::Owner;
use crate::{Launch, Problem, Severity, saved};

/// All that a module would be given, by the plugin's own loader and by the daemon.
pub struct Prospect {
    /// The jobs that are written or saved, by name.
    pub jobs: BTreeMap<String, Foreseen>,
    /// The stores that they can use, each as `kind:name`.
    pub stores: BTreeSet<String>,
    /// The pipelines that may propose more, by `kind:name`, and whether each is a stock one.
    pub pipelines: BTreeMap<String, (Pipeline, bool)>,
    /// The mistakes in the operator's job files that cost jobs, and why the saved jobs are unknown if they are.
    pub problems: Vec<Problem>,
}

/// One job of a [`Prospect`].
pub struct Foreseen {
    /// The job, or why what was saved cannot be read.
    pub job: Result<Job, Error>,
    /// None for one from the dashboard.
    pub file: Option<PathBuf>,
    /// Whether nobody has asked for it.
    pub is_stock: bool,
    /// Whether it or its module was switched off in the dashboard.
    pub is_disabled: bool,
}

impl Foreseen {
    /// Why `module` would refuse it, as far as that can be told without resolving a reference.
    pub fn objection(&self, module: &Module) -> Option<String> {
        match &self.job {
            Ok(job) => {
                job_misreadings(module, job).into_iter().find(|it| it.severity == Severity::Error).map(|it| it.message)
            }
            Err(cause) => Some(cause.to_string()),
        }
    }
}

impl Prospect {
    /// Reads the files as if `module` were taken from `peer`, or with none as if it were our own. It blocks.
    pub fn of(launch: &Launch, module: &Module, peer: Option<Peer>) -> Self {
        let (name, launch) = (module.name(), Launch { module: Some(module.name().to_owned()), ..launch.clone() });
        let mut loader = Loader::new(&launch, [(name.to_owned(), ModuleSpec::default())].into());
        loader.supposed = Some((name.to_owned(), peer.map_or(Owner::Own, Owner::Taken)));
        let mut wishes = loader.load(true).wishes;

        let mut jobs = BTreeMap::new();
        wishes.jobs.sort_by_key(|it| it.source.kind == SourceType::Stock);
        for Proposal { job, source } in wishes.jobs {
            let Some(file) = source.file() else { continue };
            let (file, is_stock) = (Some(file.into()), source.kind == SourceType::Stock);
            jobs.entry(job.name.clone()).or_insert(Foreseen { job: Ok(job), file, is_stock, is_disabled: false });
        }
        let (saved, mut problems) = saved::read(&launch);
        problems.retain(|it| it.file.as_ref() == Some(&loader.layout.saved));
        add_saved(&mut jobs, saved, name, peer.map_or(&launch.plugin, |peer| peer.name()));

        let stores = wishes.stores.into_iter().map(|(store, _)| store.id).filter(|id| id.peer == peer);
        let pipelines = wishes.pipelines.into_iter().filter(|it| it.id().peer == peer && it.pipeline.may_propose(name));
        let pipelines = pipelines.map(|it| {
            let id = PipelineId { peer: None, ..it.id().clone() };
            (id.to_string(), (it.pipeline, it.source.kind == SourceType::Stock))
        });
        let is_loss = |it: &&Problem| {
            it.severity == Severity::Error && it.file.as_ref().is_none_or(|file| !loader.layout.is_stock(file))
        };
        problems.extend(loader.jobs.problems().filter(is_loss).cloned());
        Self {
            jobs,
            stores: stores.map(|id| StoreId { peer: None, ..id }.to_string()).collect(),
            pipelines: pipelines.collect(),
            problems,
        }
    }
}

/// Adds what the daemon replays for the ids of `plugin`. A saved job beats its namesake from a file.
fn add_saved(jobs: &mut BTreeMap<String, Foreseen>, files: Vec<(PathBuf, Saved)>, module: &str, plugin: &str) {
    let (template, mut disabled) = (format!("{plugin}:collector:{module}"), BTreeSet::new());
    for (_, saved) in files {
        let name = match saved.id.strip_prefix(&template) {
            Some("") => module,
            Some(rest) if rest.starts_with(':') => &rest[1..],
            Some(_) | None => continue,
        };
        if let Some(payload) = saved.configuration().transpose() {
            let job = payload.and_then(|payload| Job::from_payload(module, name, &payload));
            jobs.insert(name.to_owned(), Foreseen { job, file: None, is_stock: false, is_disabled: false });
        }
        disabled.extend(saved.is_disabled.then_some(saved.id));
    }
    for (name, job) in jobs {
        job.is_disabled = disabled.contains(&template) || disabled.contains(&format!("{template}:{name}"));
    }
}
