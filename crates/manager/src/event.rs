//! What the manager is told, and what it asks for.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use gleaner_config::{DiscovererKind, Job, StoreId, StoreKind, Vnode};
use gleaner_kernel::{AttemptId, Parting};
use gleaner_wire::control::{Call, ConfigFrame, Function, FunctionFrame, Reply, Uid};
use serde_json::Value;

use crate::{FullName, JobSpec, PipelineSpec, StoreSpec, Wishes};

/// Names one instance of a job's collector. No two are ever equal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Generation {
    pub(crate) attempt: AttemptId,
    /// Whose it is.
    pub job: FullName,
}

/// A store or a pipeline that the driver has built.
#[derive(Debug, Clone)]
pub struct Built {
    /// The manager only hands it back, or drops it.
    pub value: Arc<dyn Any + Send + Sync>,
    /// The same for two stores that would behave alike.
    pub fingerprint: [u8; 32],
}

impl PartialEq for Built {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl Eq for Built {}

/// Something that has happened.
#[derive(Debug)]
pub enum Event {
    /// The daemon has called.
    Call(Call),
    /// A caller has given up.
    Cancel(Uid),
    /// The files have changed, and now say this. Only what differs is touched.
    Changed(Wishes),
    /// End this run, and start another with these wishes.
    Rotate(Wishes),
    /// An [`Effect::Probe`] has settled. A generation that has passed waits to be installed or retired.
    Probed(Generation, Result<(), Failure>),
    /// An installed generation has held its thread past the deadline of its collection.
    Stuck(Generation),
    /// An installed generation is failing, and its secrets or certificates have changed since it was built.
    Outdated(Generation),
    /// A generation has ended, for whatever reason, and will write no more.
    Released(Generation, Parting),
    /// An [`Effect::Inspect`] has ended, with a document or the reason why not. It comes after an abandonment too.
    Inspected(AttemptId, Result<Value, Failure>),
    /// An [`Effect::Build`] or an [`Effect::Compile`] has ended. It comes after an abandonment too.
    Built(AttemptId, Result<Built, Failure>),
    /// An [`Effect::Search`] has news.
    Found(AttemptId, Finding),
    /// It has ended, which it does only when it is abandoned.
    Searched(AttemptId),
    /// These are the Functions of a bundle that are available now. A generation's first come before its
    /// [`Event::Probed`].
    Offered(Bundle, Vec<Offer>),
    /// Asking a bundle what is available has gone wrong. Only after a hang does a later offer count.
    Troubled(Bundle, Trouble),
    /// An [`Effect::Invoke`] has ended. It comes after an abandonment too.
    Returned(AttemptId, Returned),
    /// The [next deadline](crate::Manager::next_deadline) has come.
    Tick,
    /// The process is about to end, so whoever waits must be answered now.
    Stop,
}

/// Something to do. Effects are to be carried out in order.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    /// Answer a call.
    Reply(Uid, Reply),
    /// Tell the daemon about an object.
    Publish(ConfigFrame),
    /// Tell the daemon about a Function.
    Announce(FunctionFrame),
    /// Build a collector and run its check, writing nothing. Report [`Event::Probed`], and in the end
    /// [`Event::Released`]. Its references are for the stores that are open at this moment, and its virtual node is as
    /// it is now.
    Probe(Generation, Arc<JobSpec>, Option<Arc<Vnode>>),
    /// Let a generation that has passed its probe write and collect, under this virtual node if there is one.
    Install(Generation, Option<Arc<Vnode>>),
    /// Give an installed generation a later revision of its virtual node.
    Rehome(Generation, Arc<Vnode>),
    /// Take no more samples from a generation, mark its charts obsolete if it has any, and end it.
    Retire(Generation),
    /// Have a module look at something, and report [`Event::Inspected`].
    Inspect(AttemptId, Subject),
    /// Resolve a store's references and check its options, with no request. Report [`Event::Built`].
    Build(AttemptId, Arc<StoreSpec>),
    /// Serve this store's secrets from this generation. Work that has the one before keeps it.
    OpenStore(StoreId, Built),
    /// Give this store to no more work.
    CloseStore(StoreId),
    /// Check a pipeline's options and parse its rules, with no request. Report [`Event::Built`].
    Compile(AttemptId, Arc<PipelineSpec>),
    /// Run a pipeline that has been built. Report [`Event::Found`], and in the end [`Event::Searched`].
    Search(AttemptId, Arc<PipelineSpec>, Built),
    /// Call a Function, and report [`Event::Returned`].
    Invoke(AttemptId, Invocation),
    /// Drop an inspection, a build, a search or an invocation.
    Abandon(AttemptId),
    /// Remember across restarts that this job has worked here.
    Remember(FullName),
    /// Tell the operator about a job.
    Log(Arc<JobSpec>, Notice),
    /// Tell the operator of anything else that needs attention.
    Warn(String),
    /// A rotation has ended the old run with a census of zero. The effects that follow are the new run's.
    Rotated,
    /// End the process.
    Exit(Exit),
}

/// Why the process cannot go on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Exit {
    /// Nothing is wrong that a fresh process would not mend, so the status is 0.
    Fresh(String),
    /// An invariant is broken, so the status is 1.
    Dirty(String),
}

/// What only a module, a kind of store or a discoverer can say.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    /// The JSON Schema of this module's own options.
    Schema(String),
    /// This job's own options as written, with the module's defaults filled in.
    Options(Arc<JobSpec>),
    /// Whether this job's references resolve and its options fit. The document is null. A reference that is well
    /// formed and does not resolve just now is a [`FailureKind::Dependency`].
    Validity(Arc<JobSpec>),
    /// Whether this job passes its check under its virtual node, on a collector that is then thrown away. The document
    /// is null.
    Trial(Arc<JobSpec>, Option<Arc<Vnode>>),
    /// The JSON Schema of this kind's options.
    StoreSchema(StoreKind),
    /// This store's options as written, with the defaults filled in.
    StoreOptions(Arc<StoreSpec>),
    /// Whether this store can be built and can log in. The document is false if only the first could be found out. A
    /// login that fails is a [`FailureKind::Transient`].
    StoreTrial(Arc<StoreSpec>),
    /// The JSON Schema of this discoverer's options.
    PipelineSchema(DiscovererKind),
    /// The options of this pipeline's discoverer as written, with the defaults filled in.
    PipelineOptions(Arc<PipelineSpec>),
    /// Whether this pipeline can be built and can read its source. The document is as for a store.
    PipelineTrial(Arc<PipelineSpec>),
}

/// News from a search.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Finding {
    /// These have changed.
    Groups(Vec<Group>),
    /// All that is there has been reported, so whatever else the pipeline has proposed is gone.
    Complete,
    /// Its source cannot be read. The search goes on, and its groups stay.
    Failing(Failure),
    /// It can be read again.
    Recovered,
}

/// All that a pipeline now proposes for some targets that come and go together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    /// Tells it from the pipeline's other groups.
    pub key: String,
    /// Where its targets were found.
    pub source: String,
    /// In written order. With none, the group is gone.
    pub jobs: Vec<Job>,
}

/// Function handlers that are built, quarantined and closed together.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bundle {
    /// Those of this module that need no job. They last as long as the process.
    Module(String),
    /// Those of one generation.
    Job(Generation),
    /// Those about the plugin itself. They last as long as the process too.
    Plugin,
}

/// A Function that a bundle can serve. A method with several names makes an offer for each.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Offer {
    /// How it is listed.
    pub function: Function,
    /// Whether all jobs of the module serve it under one name, and the caller chooses among them with `__job`.
    pub is_shared: bool,
}

/// One call of a Function.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invocation {
    /// Who serves it.
    pub bundle: Bundle,
    /// The call, whose `function` is the name of one of the bundle's offers.
    pub call: Call,
    /// The names of the jobs that the caller can choose from, in order. It is empty where there is no choice to make.
    pub jobs: Vec<String>,
}

/// How an invocation ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Returned {
    /// With an answer.
    Answer(Reply),
    /// It was abandoned, or its job stopped.
    Dropped,
    /// Its handler panicked.
    Panicked,
}

/// What can go wrong in asking a bundle which Functions are available.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    /// It has not returned in time.
    Hung,
    /// It panicked.
    Panicked,
}

/// Why a probe or a collection failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// What follows from it.
    pub kind: FailureKind,
    /// A sentence that is safe to show.
    pub reason: String,
}

impl Failure {
    /// A failure of this kind.
    pub fn new(kind: FailureKind, reason: impl ToString) -> Self {
        Self { kind, reason: reason.to_string() }
    }

    /// The answer to a command that this has stopped: `invalid` if the caller is at fault, or else to try again.
    pub(crate) fn refusal(&self, invalid: u16) -> Reply {
        Reply::message(if self.kind <= FailureKind::Permanent { invalid } else { 503 }, &self.reason)
    }
}

/// The kinds of failure. When all of a job's alternatives fail, the greatest decides what happens next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FailureKind {
    /// The configuration cannot be read, so no collector was built.
    Invalid,
    /// The collector will fail in the same way each time.
    Permanent,
    /// The collector was cut off at its deadline.
    Overdue,
    /// A virtual node or a secret that the job refers to is not there just now.
    Dependency,
    /// The target is down, or gave a wrong answer.
    Transient,
    /// The target rejected the credentials. Trying often could lock the account.
    Credentials,
}

/// News of a job.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    /// It has been installed.
    Started,
    /// It has been disabled, removed or withdrawn while it was running.
    Stopped,
    /// It is about to restart, because it is [outdated](Event::Outdated).
    Outdated,
    /// It will not run, because this configuration has the same full name and a better claim to it.
    Displaced(Arc<JobSpec>),
    /// It was discovered, and is an alternative to the job of another target.
    Reserve,
    /// It was discovered and will not run, because this job, which a person has asked for, reads the same endpoint.
    Redundant(FullName),
    /// A configuration has failed its probe.
    Failed {
        /// Why.
        failure: Failure,
        /// What happens now.
        next: Next,
        /// Whether this is no surprise: the same failure as last time, or a stock job's guess that has never worked.
        expected: bool,
    },
}

/// What follows a failed probe.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    /// The job's next alternative is probed.
    Alternative,
    /// The job is probed again after this long.
    Retry(Duration),
    /// The incumbent goes on.
    Stay,
    /// Nothing, until someone asks.
    Nothing,
}
