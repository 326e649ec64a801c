//! What an operation is to do once its turn comes, and what it must hold by then.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use gleaner_config::{DiscovererKind, PipelineId, StoreId, StoreKind, Vnode};
use gleaner_kernel::{Identity, Overdue, Plan};
use gleaner_wire::control::{Call, Reply};

use crate::containment::Namespace;
use crate::retries::Ticket;
use crate::tenancy::{Need, Tenancies};
use crate::vnodes::Revision;
use crate::{Built, Failure, FullName, JobSpec, ModuleSpec, PipelineSpec, StoreSpec};

/// How long the daemon waits for a call of its own. Nothing else tells such an echo from a user's call.
pub(crate) const ECHO_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) enum Request {
    /// Answer with this. Even a refusal goes through the kernel, which knows whether its uid is free.
    Refuse(Reply),
    Function(Call),
    Query(Query),
    Job(FullName, JobRequest),
    Vnode(String, VnodeRequest),
    Store(StoreId, StoreRequest),
    Pipeline(PipelineId, PipelineRequest),
    /// Probe these jobs, which gain from a change of this virtual node or store. With several it is a composite.
    Wake(Need, BTreeSet<FullName>),
    /// Have these modules on, and no others.
    Switch(BTreeMap<String, ModuleSpec>),
}

/// A command that changes nothing, and so waits for nothing.
#[derive(Debug)]
pub(crate) enum Query {
    /// Of a module, perhaps for the form of one job.
    Schema(String, Option<Target>),
    Get(Target),
    Userconfig(Arc<JobSpec>),
    /// With an identity that only the very same test has.
    Test(Arc<JobSpec>, Identity<Namespace>),
    VnodeSchema,
    VnodeGet(String),
    VnodeUserconfig(Vnode),
    VnodeTest(Vnode),
    /// Of a kind, perhaps for the form of one store.
    StoreSchema(StoreKind, Option<StoreId>),
    StoreGet(StoreId),
    StoreUserconfig(Arc<StoreSpec>),
    /// Of what the caller has sent, or else of the store as it is. Only the very same test has this identity.
    StoreTest(StoreId, Option<Arc<StoreSpec>>, Identity<Namespace>),
    /// Of a discoverer, perhaps for the form of one pipeline.
    PipelineSchema(DiscovererKind, Option<PipelineId>),
    PipelineGet(PipelineId),
    PipelineUserconfig(Arc<PipelineSpec>),
    PipelineTest(Arc<PipelineSpec>, Identity<Namespace>),
}

/// The job that an id names, which may not exist.
#[derive(Debug)]
pub(crate) struct Target {
    pub(crate) module: String,
    pub(crate) full_name: FullName,
}

#[derive(Debug)]
pub(crate) enum JobRequest {
    Add(Draft),
    /// For the job that is listed under this module.
    Change(String, Change),
    /// Bring the job into line with what its sources offer by then.
    Follow,
    Retry(Ticket),
}

#[derive(Debug)]
pub(crate) enum Change {
    Update(Draft),
    Enable,
    Disable,
    Restart,
    Remove,
}

/// A configuration from a caller.
#[derive(Debug)]
pub(crate) struct Draft {
    pub(crate) spec: Arc<JobSpec>,
    /// What the operation's stage has found wrong with it.
    pub(crate) objection: Option<Failure>,
    /// Whether the daemon has it saved already, and will not send it again.
    pub(crate) is_replay: bool,
}

/// A virtual node from a caller.
#[derive(Debug)]
pub(crate) struct VnodeDraft {
    pub(crate) revision: Revision,
    /// Whether the daemon has it saved already, and will not send it again.
    pub(crate) is_replay: bool,
}

#[derive(Debug)]
pub(crate) enum VnodeRequest {
    Add(VnodeDraft),
    Update(VnodeDraft),
    Remove,
    /// Bring the virtual node into line with what the files say by then.
    Follow,
}

#[derive(Debug)]
pub(crate) enum StoreRequest {
    /// Take this configuration, whether or not the store exists.
    Put(Submission<StoreSpec>),
    Update(Submission<StoreSpec>),
    Remove,
    /// Remove the store if by then its file does not have it and no job names it.
    Erase,
}

#[derive(Debug)]
pub(crate) enum PipelineRequest {
    /// Take this configuration, whether or not the pipeline exists.
    Put(Submission<PipelineSpec>),
    Update(Submission<PipelineSpec>),
    Enable,
    Disable,
    Remove,
    /// Its file no longer has it.
    Erase,
}

/// A configuration that is built as its operation's stage.
#[derive(Debug)]
pub(crate) struct Submission<S> {
    pub(crate) spec: Arc<S>,
    pub(crate) author: Author,
    /// What the operation's stage has made of it.
    pub(crate) built: Option<Result<Built, Failure>>,
}

/// Who brings a submission.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Author {
    Caller,
    /// The daemon, which has it saved already and will not send it again.
    Replay,
    File,
    /// The manager, which could not build it last time.
    Retry,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lane {
    Job(FullName),
    Vnode(String),
    Store(StoreId),
    Pipeline(PipelineId),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Claim {
    /// The right to settle whether this job names this virtual node. A job's operation keeps it through a probe, so a
    /// removal learns the outcome before it is judged. Each job has its own, so neighbours never wait for each other.
    Tenancy(String, FullName),
    /// The right to change jobs and what they depend on. It comes last, so it is the one that a probe yields.
    Jobs,
}

impl Request {
    /// Has a store built from what nobody is waiting for.
    pub(crate) fn build(spec: Arc<StoreSpec>, author: Author) -> Self {
        Self::Store(spec.id.clone(), StoreRequest::Put(Submission { spec, author, built: None }))
    }

    /// The same for a pipeline.
    pub(crate) fn compile(spec: Arc<PipelineSpec>, author: Author) -> Self {
        Self::Pipeline(spec.id().clone(), PipelineRequest::Put(Submission { spec, author, built: None }))
    }

    pub(crate) fn plan(&self, tenancies: &Tenancies) -> Plan<Lane, Claim> {
        let change = Plan::control().claiming(Claim::Jobs);
        match self {
            Self::Refuse(_) | Self::Query(_) => Plan::control(),
            Self::Function(_) => Plan::query(),
            Self::Job(job, request) => {
                let homes = tenancies.needs(job).filter_map(Need::vnode);
                let wanted = request.draft().and_then(|draft| draft.spec.vnode.as_ref());
                let claims = homes.chain(wanted).map(|vnode| Claim::Tenancy(vnode.clone(), job.clone()));
                let plan = claims.fold(change.on(Lane::Job(job.clone())), Plan::claiming);
                if request.draft().is_some() { plan.staged() } else { plan }
            }
            // One tenant that stays decides the matter. To hold its claim while waiting for a second would hold it up.
            Self::Vnode(name, VnodeRequest::Remove) => {
                let tenant = tenancies.tenants(&Need::Vnode(name.clone())).take(1);
                let claim = tenant.map(|job| Claim::Tenancy(name.clone(), job.clone()));
                claim.fold(change.on(Lane::Vnode(name.clone())), Plan::claiming)
            }
            Self::Vnode(name, VnodeRequest::Add(..) | VnodeRequest::Update(..) | VnodeRequest::Follow) => {
                change.on(Lane::Vnode(name.clone()))
            }
            // A removal does not wait for a tenant's operation, which may itself be waiting for one behind it.
            Self::Store(id, request) => {
                let plan = change.on(Lane::Store(id.clone()));
                if request.draft().is_some() { plan.staged() } else { plan }
            }
            Self::Pipeline(id, request) => {
                let plan = change.on(Lane::Pipeline(id.clone()));
                if matches!(request, PipelineRequest::Put(_) | PipelineRequest::Update(_)) {
                    plan.staged()
                } else {
                    plan
                }
            }
            Self::Wake(_, jobs) => jobs.iter().cloned().map(Lane::Job).fold(change, Plan::on),
            Self::Switch(_) => change,
        }
    }

    /// The jobs on whose lanes it runs.
    pub(crate) fn jobs(&self) -> Vec<FullName> {
        match self {
            Self::Job(job, _) => vec![job.clone()],
            Self::Wake(_, jobs) => jobs.iter().cloned().collect(),
            Self::Refuse(_)
            | Self::Function(_)
            | Self::Query(_)
            | Self::Vnode(..)
            | Self::Store(..)
            | Self::Pipeline(..)
            | Self::Switch(_) => Vec::new(),
        }
    }

    /// The store that it brings from a file or a replay, which the jobs that follow must not overtake.
    pub(crate) fn expected_store(&self) -> Option<StoreId> {
        let Self::Store(id, request) = self else { return None };
        request.draft().filter(|draft| matches!(draft.author, Author::Replay | Author::File)).map(|_| id.clone())
    }

    /// The job that it changes on behalf of a caller or a source.
    pub(crate) fn changed_job(&self) -> Option<FullName> {
        let Self::Job(job, request) = self else { return None };
        (!matches!(request, JobRequest::Retry(_))).then(|| job.clone())
    }

    /// The daemon sends an echo once and waits only ten seconds, so a slow one must go on without it.
    pub(crate) fn overdue(&self, timeout: Duration) -> Overdue {
        let is_wanted = match self {
            Self::Job(_, JobRequest::Change(_, Change::Enable)) => true,
            Self::Job(_, JobRequest::Add(_) | JobRequest::Change(_, Change::Disable)) | Self::Pipeline(..) => {
                timeout == ECHO_TIMEOUT
            }
            _ => self.expected_store().is_some(),
        };
        if is_wanted { Overdue::Continue } else { Overdue::Abandon }
    }

    /// What its stage is to validate.
    pub(crate) fn draft_mut(&mut self) -> Option<&mut Draft> {
        let Self::Job(_, JobRequest::Add(draft) | JobRequest::Change(_, Change::Update(draft))) = self else {
            return None;
        };
        Some(draft)
    }

    /// Where its stage is to leave what it has built.
    pub(crate) fn built_mut(&mut self) -> Option<&mut Option<Result<Built, Failure>>> {
        match self {
            Self::Store(_, StoreRequest::Put(it) | StoreRequest::Update(it)) => Some(&mut it.built),
            Self::Pipeline(_, PipelineRequest::Put(it) | PipelineRequest::Update(it)) => Some(&mut it.built),
            _ => None,
        }
    }
}

impl StoreRequest {
    fn draft(&self) -> Option<&Submission<StoreSpec>> {
        let (Self::Put(draft) | Self::Update(draft)) = self else { return None };
        Some(draft)
    }
}

impl JobRequest {
    fn draft(&self) -> Option<&Draft> {
        let (Self::Add(draft) | Self::Change(_, Change::Update(draft))) = self else { return None };
        Some(draft)
    }
}
