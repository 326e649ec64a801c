//! What the manager knows at one moment, for someone who asks why a job does not run.
//!
//! An account shares its configurations with the manager, so it is quick to make, and can be put into words elsewhere.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Instant;

use gleaner_config::full_name;
use gleaner_wire::control::Status;

use crate::{Built, Failure, FullName, Generation, JobSpec, PipelineSpec, Place, Source, StoreSpec};

/// Everything of one run, and the work of any run that is stuck.
#[derive(Debug, Default)]
pub struct Account {
    /// Whether one run has ended, and the next has not begun.
    pub is_rotating: bool,
    /// The modules that are switched on.
    pub modules: Vec<String>,
    /// In the order of their names.
    pub jobs: Vec<Job>,
    /// Each configuration that is none of a job's alternatives, whether or not there is a job of its name.
    pub losers: Vec<Loser>,
    /// The last configuration that a caller was refused for each name, unless another has been taken since.
    pub refusals: Vec<Refusal>,
    /// The secret stores.
    pub stores: Vec<Store>,
    /// Whether a store from a file or a replay is still being built, and so may be missing from those.
    pub awaits_store: bool,
    /// The pipelines.
    pub pipelines: Vec<Pipeline>,
    /// Work that outstays its cut, or could not clean up.
    pub stuck: Vec<Stuck>,
}

/// One job.
#[derive(Debug)]
pub struct Job {
    /// What the daemon has been told, or would be.
    pub status: Status,
    /// Why it is failed.
    pub failure: Option<Failure>,
    /// In written order, and never empty.
    pub alternatives: Vec<Alternative>,
    /// The place of the one that last passed, or else 0.
    pub chosen: usize,
    /// The generation that is installed. Its configuration is none of the alternatives if it has outlasted an edit.
    pub incumbent: Option<(Generation, Arc<JobSpec>)>,
    /// Whether a round is under way.
    pub is_probing: bool,
    /// How many rounds in a row have failed.
    pub failures: u32,
    /// Its next probe.
    pub retry: Option<Retry>,
    /// Whether it has ever worked here.
    pub has_worked: bool,
    /// Whether nobody asked for it, and nothing suggests that its target exists.
    pub is_guess: bool,
}

/// One configuration of a job.
#[derive(Debug)]
pub struct Alternative {
    /// As it was when the job took it on. The lines in `failure` are this one's.
    pub spec: Arc<JobSpec>,
    /// The same as its source has it now, which may be on other lines.
    pub latest: Arc<JobSpec>,
    /// How its last probe failed, if it did.
    pub failure: Option<Failure>,
}

/// When a job is probed again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    /// At this time, or as soon after it as its lane is free.
    At(Instant),
    /// When its stuck work has ended.
    Released,
}

/// A configuration that is not tried.
#[derive(Debug)]
pub struct Loser {
    /// Its module.
    pub module: String,
    /// Its name within the module.
    pub name: String,
    /// Who proposes it.
    pub source: Source,
    /// Where.
    pub place: Place,
    /// Why.
    pub defeat: Defeat,
}

/// Why a configuration is not tried.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Defeat {
    /// This one has the same full name, and a better claim to it.
    Displaced(Arc<JobSpec>),
    /// It was discovered, and this job, which a person has asked for, reads the same endpoint.
    Redundant(FullName),
    /// It was discovered, and older targets fill the places of its job's alternatives.
    Queued,
    /// A caller has removed the job that hid it.
    Hidden,
    /// It cannot be a job, for this reason.
    Unfit(String),
}

/// A caller's configuration that was not taken.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// What it was for.
    pub target: Target,
    /// Who sent it.
    pub source: Source,
    /// Whether the daemon has it saved, and so goes on showing it.
    pub is_replay: bool,
    /// When it came.
    pub at: Instant,
    /// What the caller was told.
    pub reason: String,
}

/// What a caller can configure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    /// A job.
    Job {
        /// Its module.
        module: String,
        /// Its name within that.
        name: String,
    },
    /// A virtual node, by its name.
    Vnode(String),
    /// A secret store, by its kind and name.
    Store(String),
    /// A pipeline, by its discoverer and name.
    Pipeline(String),
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job { module, name } => write!(f, "the job `{}`", full_name(module, name)),
            Self::Vnode(name) => write!(f, "the virtual node `{name}`"),
            Self::Store(id) => write!(f, "the store `{id}`"),
            Self::Pipeline(id) => write!(f, "the pipeline `{id}`"),
        }
    }
}

/// One secret store.
#[derive(Debug)]
pub struct Store {
    /// What it is asked to be.
    pub spec: Arc<StoreSpec>,
    /// It is running if any generation serves.
    pub status: Status,
    /// Why `spec` could not be built.
    pub failure: Option<Failure>,
}

/// One pipeline.
#[derive(Debug)]
pub struct Pipeline {
    /// What it is.
    pub spec: Arc<PipelineSpec>,
    /// What the driver has made of that.
    pub built: Option<Built>,
    /// What the daemon has been told.
    pub status: Status,
    /// Whether it has a search, which goes on through failures.
    pub is_searching: bool,
    /// Why it is failed, or why a later version of its file is not in use.
    pub failure: Option<Failure>,
    /// Whether that is no surprise.
    pub is_guess: bool,
}

/// One piece of work that is contained or quarantined.
#[derive(Debug, PartialEq, Eq)]
pub struct Stuck {
    /// The job whose generation or Function it is.
    pub job: Option<FullName>,
    /// What it is, and what follows.
    pub sentence: String,
}
