//! What a job, a store or a pipeline is asked to be: as it was written, and with its defaults filled in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use gleaner_config::{Job, Node, Peer, Pipeline, PipelineId, Store, StoreId, Vnode};
use gleaner_wire::control::SourceType;

use crate::Settings;
use crate::endpoint::Endpoint;
use crate::tenancy::Need;
use crate::vnodes;

pub(crate) const DEFAULT_PRIORITY: u32 = 70_000;

/// A job's identity: `<module>_<name>`, or only the module's name when the two are equal.
pub type FullName = Arc<str>;

/// What the manager needs to know about a module that is switched on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModuleSpec {
    /// Seconds between collections, for jobs that do not say.
    pub update_every: u32,
    /// Whether it has just one job, which is named after it.
    pub is_single: bool,
    /// Whether its jobs serve Functions, so that one may be `function_only`.
    pub has_functions: bool,
    /// The plugin from which it is taken. Its jobs then have that plugin's ids, virtual nodes, stores and pipelines.
    pub taken_from: Option<Peer>,
    /// Tells one version of its definition from another, and is 0 for what is compiled in. When it changes, each job of
    /// the module is replaced as if that job had been edited.
    pub revision: u64,
}

impl Default for ModuleSpec {
    fn default() -> Self {
        Self { update_every: 1, is_single: false, has_functions: false, taken_from: None, revision: 0 }
    }
}

impl ModuleSpec {
    pub(crate) const NO_FUNCTIONS: &str = "the module has no Functions; remove `function_only`";

    /// What a job asks for that this module cannot give.
    pub fn misfit(&self, job: &Job) -> Option<String> {
        let lacks_functions = job.common.function_only && !self.has_functions;
        self.misnaming(job).or_else(|| lacks_functions.then(|| Self::NO_FUNCTIONS.to_owned()))
    }

    pub(crate) fn misnaming(&self, Job { module, name, .. }: &Job) -> Option<String> {
        (self.is_single && name != module).then(|| format!("`{module}` has just one job; remove `name: {name}`"))
    }
}

/// All that the files ask for.
#[derive(Debug, Clone, Default)]
pub struct Wishes {
    /// The modules that are switched on, by name.
    pub modules: BTreeMap<String, ModuleSpec>,
    /// The modules that another plugin runs.
    pub elsewhere: BTreeMap<String, Peer>,
    /// The jobs, in written order.
    pub jobs: Vec<Proposal>,
    /// The virtual nodes. No two of one plugin have one name, hostname or GUID.
    pub vnodes: Vec<(Vnode, Source)>,
    /// The secret stores. No two have one identity.
    pub stores: Vec<(Store, Source)>,
    /// The pipelines of service discovery. No two have one identity.
    pub pipelines: Vec<PipelineSpec>,
    /// How many files do not parse.
    pub broken_files: usize,
}

/// Where a configuration comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    /// Its rank.
    pub kind: SourceType,
    /// What the dashboard and the log show, such as a file name.
    pub text: Arc<str>,
}

impl Source {
    /// The file that a job, a virtual node or a store is written in.
    pub fn file(&self) -> Option<&Path> {
        self.text.split_once("file=").filter(|_| self.kind != SourceType::Dyncfg).map(|(_, path)| Path::new(path))
    }
}

/// A job that a source would like to run.
#[derive(Debug, Clone)]
pub struct Proposal {
    /// The job as written.
    pub job: Job,
    /// Who proposes it.
    pub source: Source,
}

/// Where in its source a job stands. All places are equal, so that a job which has only moved is not restarted.
#[derive(Debug, Clone, Default)]
pub struct Place {
    /// The line of the job, or of its rule's template.
    pub line: Option<u32>,
    /// The id of the rule that has made it.
    pub rule: Option<Arc<str>>,
    /// The pipeline that has that rule.
    pub pipeline: Option<Arc<PipelineSpec>>,
}

impl Place {
    pub(crate) fn of(job: &Job, pipeline: Option<&Arc<PipelineSpec>>) -> Self {
        Self { line: job.line, rule: job.rule.clone(), pipeline: pipeline.cloned() }
    }
}

impl PartialEq for Place {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Place {}

/// One complete configuration of a job.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JobSpec {
    /// The job's identity, and the type of its charts.
    pub full_name: FullName,
    /// The module that runs it.
    pub module: String,
    /// Its name within the module.
    pub name: String,
    /// Where it was written.
    pub source: Source,
    /// Where in that.
    pub place: Place,
    /// Seconds between collections, at least 1.
    pub update_every: u32,
    /// Seconds between probes after a failure, if it says. Zero means never.
    pub autodetection_retry: Option<u32>,
    /// Where its charts sort.
    pub priority: u32,
    /// Labels for all of its charts.
    pub labels: BTreeMap<String, String>,
    /// The virtual node that it asks for.
    pub vnode: Option<String>,
    /// Whether it asks to serve Functions only.
    pub function_only: bool,
    /// The options of its collector.
    pub options: Node,
    /// The stores that its options refer to.
    pub stores: BTreeSet<StoreId>,
    /// As its module was when it was made.
    pub taken_from: Option<Peer>,
    /// That of its module when it was made.
    pub revision: u64,
    /// Whether it is a caller's and leaves its interval to the module. The sources make their jobs anew instead.
    follows_interval: bool,
    pub(crate) endpoint: Option<Endpoint>,
    /// Whether it comes from a stock file or by a stock rule, which try all that is usual.
    pub(crate) is_stock: bool,
}

impl JobSpec {
    /// Fills in the defaults.
    pub(crate) fn resolve(Proposal { job, source }: Proposal, module: &ModuleSpec, settings: &Settings) -> Self {
        Self {
            full_name: job.full_name().into(),
            endpoint: Endpoint::of(&job.module, &job.options),
            place: Place::of(&job, None),
            is_stock: source.kind == SourceType::Stock,
            follows_interval: source.kind == SourceType::Dyncfg && job.common.update_every.is_none(),
            module: job.module,
            name: job.name,
            source,
            update_every: settings.interval(job.common.update_every, module),
            autodetection_retry: job.common.autodetection_retry,
            priority: job.common.priority.unwrap_or(DEFAULT_PRIORITY),
            labels: job.common.labels,
            vnode: job.common.vnode,
            function_only: job.common.function_only,
            stores: job.options.stores().into_iter().map(|id| StoreId { peer: module.taken_from, ..id }).collect(),
            taken_from: module.taken_from,
            revision: module.revision,
            options: job.options,
        }
    }

    /// A caller's configuration for the revision that its module has now.
    pub(crate) fn revised(self: &Arc<Self>, modules: &BTreeMap<String, ModuleSpec>, settings: &Settings) -> Arc<Self> {
        let Some(module) = self.module_in(modules).filter(|it| it.revision != self.revision) else {
            return self.clone();
        };
        let update_every = if self.follows_interval { settings.interval(None, module) } else { self.update_every };
        Arc::new(Self { update_every, revision: module.revision, ..Self::clone(self) })
    }

    /// The same job, as a rule of this pipeline has made it.
    pub(crate) fn found_by(self, job: &Job, pipeline: &Arc<PipelineSpec>) -> Self {
        Self { is_stock: pipeline.source.kind == SourceType::Stock, place: Place::of(job, Some(pipeline)), ..self }
    }

    /// Its module, unless that has been switched off or has changed its ids since.
    pub(crate) fn module_in<'m>(&self, modules: &'m BTreeMap<String, ModuleSpec>) -> Option<&'m ModuleSpec> {
        modules.get(&self.module).filter(|module| module.taken_from == self.taken_from)
    }

    /// The [key](vnodes::key) of the virtual node that it asks for.
    pub(crate) fn home(&self) -> Option<String> {
        self.vnode.as_ref().map(|name| vnodes::key(self.taken_from, name))
    }

    pub(crate) fn needs(&self) -> impl Iterator<Item = Need> {
        self.home().into_iter().map(Need::Vnode).chain(self.stores.iter().cloned().map(Need::Store))
    }

    /// The endpoint that it keeps discovered jobs from, if a person has configured it.
    pub(crate) fn claim(&self) -> Option<Need> {
        self.endpoint.clone().filter(|_| self.source.kind >= SourceType::User).map(Need::Endpoint)
    }

    /// Whether the two differ at most in where they were written.
    pub(crate) fn runs_like(&self, other: &Self) -> bool {
        // To spell out a default that is compiled in changes nothing.
        let follows_interval = if self.revision == 0 { self.follows_interval } else { other.follows_interval };
        *self == Self { source: self.source.clone(), is_stock: self.is_stock, follows_interval, ..other.clone() }
    }

    /// Whether nobody asked for this job, and nothing suggests that its target exists.
    pub(crate) fn is_guess(&self, has_worked: bool) -> bool {
        !has_worked && self.source.kind < SourceType::User
    }
}

/// One configuration of a secret store.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoreSpec {
    /// Its kind and name.
    pub id: StoreId,
    /// Where it was written.
    pub source: Source,
    /// Its options, with their references unresolved.
    pub options: Node,
}

impl StoreSpec {
    pub(crate) fn new(Store { id, options }: Store, source: Source) -> Self {
        Self { id, source, options }
    }
}

/// One configuration of a pipeline.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PipelineSpec {
    /// As it was written.
    pub pipeline: Pipeline,
    /// Where. For a file, the text is its bare path.
    pub source: Source,
}

impl PipelineSpec {
    /// Its discoverer and its name.
    pub fn id(&self) -> &PipelineId {
        &self.pipeline.id
    }
}

/// Each key whose value differs, with the value that it has now.
pub(crate) fn changes<K: Ord + Clone, V: PartialEq + Clone>(
    former: &BTreeMap<K, V>,
    now: &BTreeMap<K, V>,
) -> Vec<(K, Option<V>)> {
    let keys: BTreeSet<_> = former.keys().chain(now.keys()).collect();
    keys.into_iter()
        .filter(|key| former.get(key) != now.get(key))
        .map(|key| (key.clone(), now.get(key).cloned()))
        .collect()
}
