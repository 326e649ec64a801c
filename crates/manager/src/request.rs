//! What an operation is to do once its turn comes. [`plan`] says when that is, and [`stage`] what is done before.

mod plan;
mod stage;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gleaner_config::{PipelineId, StoreId};
use gleaner_wire::control::{Call, Reply};

pub use self::plan::ECHO_TIMEOUT;
pub(crate) use self::plan::{Claim, Lane};
pub(crate) use self::stage::Preparation;
use crate::query::Query;
use crate::retries::Ticket;
use crate::tenancy::Need;
use crate::vnodes::Revision;
use crate::{Built, Failure, FullName, JobSpec, ModuleSpec, PipelineSpec, StoreSpec};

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
    /// Begin afresh with this configuration, whether or not the pipeline exists.
    Add(Submission<PipelineSpec>),
    /// Take this configuration from a file or a retry, whether or not the pipeline exists.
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

impl Request {
    /// Has a store built from what nobody is waiting for.
    pub(crate) fn build(spec: Arc<StoreSpec>, author: Author) -> Self {
        Self::Store(spec.id.clone(), StoreRequest::Put(Submission { spec, author, built: None }))
    }

    /// The same for a pipeline.
    pub(crate) fn compile(spec: Arc<PipelineSpec>, author: Author) -> Self {
        Self::Pipeline(spec.id().clone(), PipelineRequest::Put(Submission { spec, author, built: None }))
    }
}
