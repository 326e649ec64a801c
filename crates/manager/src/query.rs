//! The commands that change nothing, and what is kept of them while the driver is asked.

use std::sync::Arc;

use gleaner_config::{DiscovererKind, PipelineId, StoreId, StoreKind, Vnode};
use gleaner_kernel::Identity;

use crate::containment::Namespace;
use crate::{Failure, FullName, JobSpec, PipelineSpec, StoreSpec};

/// Of a module's definition, when a question was put.
pub(crate) type Revision = u64;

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

/// What an inspection's document is wanted for.
#[derive(Debug)]
pub(crate) enum Question {
    /// The form of this module, and why the job that it is for has failed.
    Schema(String, Revision, Option<Failure>),
    Get(Arc<JobSpec>),
    Userconfig(Arc<JobSpec>),
    Test,
    /// The form of this kind, and why the store that it is for has failed.
    StoreSchema(StoreKind, Option<Failure>),
    StoreGet,
    StoreUserconfig,
    StoreTest(StoreId),
    /// The form of this discoverer, and what is wrong with the pipeline that it is for.
    PipelineSchema(DiscovererKind, Option<Failure>),
    PipelineGet(Arc<PipelineSpec>),
    PipelineUserconfig(Arc<PipelineSpec>),
    PipelineTest,
}
