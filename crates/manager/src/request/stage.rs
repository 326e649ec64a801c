//! What the stage of an operation works on, and where it leaves its outcome.

use std::sync::Arc;

use super::{Change, Draft, JobRequest, PipelineRequest, Request, StoreRequest, Submission};
use crate::{Built, Failure, JobSpec, PipelineSpec, StoreSpec};

/// The work of a stage.
#[derive(Debug)]
pub(crate) enum Preparation {
    Validate(Arc<JobSpec>),
    Build(Arc<StoreSpec>),
    Compile(Arc<PipelineSpec>),
}

impl Request {
    /// There is none unless it brings a configuration that only the driver can judge.
    pub(crate) fn preparation(&self) -> Option<Preparation> {
        match self {
            Self::Store(_, StoreRequest::Put(it) | StoreRequest::Update(it)) => {
                Some(Preparation::Build(it.spec.clone()))
            }
            Self::Pipeline(_, PipelineRequest::Add(it) | PipelineRequest::Put(it) | PipelineRequest::Update(it)) => {
                Some(Preparation::Compile(it.spec.clone()))
            }
            _ => self.draft().map(|draft| Preparation::Validate(draft.spec.clone())),
        }
    }

    /// Takes in the outcome of its stage. A job's has built nothing.
    pub(crate) fn prepare(&mut self, outcome: Result<Option<Built>, Failure>) {
        match self {
            Self::Job(_, JobRequest::Add(draft) | JobRequest::Change(_, Change::Update(draft))) => {
                draft.objection = outcome.err();
            }
            Self::Store(_, StoreRequest::Put(it) | StoreRequest::Update(it)) => it.built = outcome.transpose(),
            Self::Pipeline(_, PipelineRequest::Add(it) | PipelineRequest::Put(it) | PipelineRequest::Update(it)) => {
                it.built = outcome.transpose();
            }
            _ => {}
        }
    }

    pub(super) fn draft(&self) -> Option<&Draft> {
        let Self::Job(_, JobRequest::Add(draft) | JobRequest::Change(_, Change::Update(draft))) = self else {
            return None;
        };
        Some(draft)
    }
}

impl<S> Submission<S> {
    /// Its configuration, and what the stage has made of it.
    pub(crate) fn outcome(self) -> (Arc<S>, Result<Built, Failure>) {
        (self.spec, self.built.expect("an operation starts only when its stage has ended"))
    }
}
