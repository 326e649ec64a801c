//! What an operation waits for, and what waits for it.

use std::time::Duration;

use gleaner_config::{PipelineId, StoreId};
use gleaner_kernel::{Overdue, Plan};

use super::{Author, Change, JobRequest, Request, StoreRequest, VnodeRequest};
use crate::FullName;
use crate::tenancy::{Need, Tenancies};

/// How long the daemon waits for a call of its own. Nothing else tells such an echo from a user's call.
pub const ECHO_TIMEOUT: Duration = Duration::from_secs(10);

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
    pub(crate) fn plan(&self, tenancies: &Tenancies) -> Plan<Lane, Claim> {
        let change = Plan::control().claiming(Claim::Jobs);
        let plan = match self {
            Self::Refuse(_) | Self::Query(_) => Plan::control(),
            Self::Function(_) => Plan::query(),
            Self::Job(job, _) => {
                let homes = tenancies.needs(job).filter_map(Need::vnode);
                let wanted = self.draft().and_then(|draft| draft.spec.home());
                let claims = homes.chain(&wanted).map(|vnode| Claim::Tenancy(vnode.clone(), job.clone()));
                claims.fold(change.on(Lane::Job(job.clone())), Plan::claiming)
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
            Self::Store(id, _) => change.on(Lane::Store(id.clone())),
            Self::Pipeline(id, _) => change.on(Lane::Pipeline(id.clone())),
            Self::Wake(_, jobs) => jobs.iter().cloned().map(Lane::Job).fold(change, Plan::on),
            Self::Switch(_) => change,
        };
        if self.preparation().is_some() { plan.staged() } else { plan }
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
        let Self::Store(id, StoreRequest::Put(it) | StoreRequest::Update(it)) = self else { return None };
        matches!(it.author, Author::Replay | Author::File).then(|| id.clone())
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
}
