//! The pipelines of service discovery in one run.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gleaner_config::PipelineId;
use gleaner_kernel::AttemptId;
use gleaner_wire::control::{SourceType, Status};

use crate::request::{Author, Submission};
use crate::spec::changes;
use crate::{Built, Failure, PipelineSpec};

/// How long after a build was held up it is tried again.
const RETRY: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct Pipeline {
    pub(crate) spec: Arc<PipelineSpec>,
    pub(crate) built: Result<Built, Failure>,
    /// Why a later version of its file is not in use.
    pub(crate) objection: Option<Failure>,
    pub(crate) state: State,
    /// Whether its source has ever been read in full.
    pub(crate) has_worked: bool,
}

#[derive(Debug)]
pub(crate) enum State {
    Accepted,
    Disabled,
    /// With why its source cannot be read just now.
    Searching(AttemptId, Option<Failure>),
    /// It is enabled, and has no search.
    Failed(Failure),
}

impl Pipeline {
    pub(crate) fn status(&self) -> Status {
        match self.state {
            State::Accepted => Status::Accepted,
            State::Disabled => Status::Disabled,
            State::Searching(_, None) => Status::Running,
            State::Searching(_, Some(_)) | State::Failed(_) => Status::Failed,
        }
    }

    pub(crate) fn is_edited(&self) -> bool {
        self.spec.source.kind == SourceType::Dyncfg
    }

    pub(crate) fn search(&self) -> Option<AttemptId> {
        if let State::Searching(search, _) = self.state { Some(search) } else { None }
    }

    pub(crate) fn failure(&self) -> Option<&Failure> {
        match &self.state {
            State::Searching(_, Some(failure)) | State::Failed(failure) => Some(failure),
            State::Searching(_, None) | State::Accepted | State::Disabled => self.objection.as_ref(),
        }
    }

    /// Most machines have no Docker, so a stock pipeline that has never reached its source is no cause for an alert.
    pub(crate) fn needs_attention(&self) -> bool {
        let is_guess = self.spec.source.kind == SourceType::Stock && !self.has_worked && self.search().is_some();
        self.failure().is_some() && !is_guess
    }
}

#[derive(Debug, Default)]
pub(crate) struct Pipelines {
    pub(crate) all: BTreeMap<PipelineId, Pipeline>,
    /// What the files say now.
    written: BTreeMap<PipelineId, Arc<PipelineSpec>>,
    /// The latest configuration whose build was held up, and when it is tried again unless that is under way.
    pub(crate) pending: BTreeMap<PipelineId, (Arc<PipelineSpec>, Option<Instant>)>,
}

impl Pipelines {
    /// Takes in what the files say now, and returns each pipeline for which that has changed.
    pub(crate) fn rewrite(&mut self, specs: Vec<PipelineSpec>) -> Vec<(PipelineId, Option<Arc<PipelineSpec>>)> {
        let written = specs.into_iter().map(|spec| (spec.id().clone(), Arc::new(spec))).collect();
        changes(&std::mem::replace(&mut self.written, written), &self.written)
    }

    /// The pipeline whose search this is, unless that has been replaced or stopped.
    pub(crate) fn searching(&mut self, search: AttemptId) -> Option<&mut Pipeline> {
        self.all.values_mut().find(|pipeline| pipeline.search() == Some(search))
    }

    /// Whether it is a file's that a caller's configuration hides, or a retry that a later change has overtaken.
    pub(crate) fn is_moot(&self, Submission { spec, author, .. }: &Submission<PipelineSpec>) -> bool {
        match author {
            Author::Caller | Author::Replay => false,
            Author::File => self.all.get(spec.id()).is_some_and(Pipeline::is_edited),
            Author::Retry => !self.pending.get(spec.id()).is_some_and(|(latest, _)| Arc::ptr_eq(latest, spec)),
        }
    }

    /// Has a configuration whose build was held up built again in a while, in place of any other.
    pub(crate) fn postpone(&mut self, spec: Arc<PipelineSpec>, now: Instant) {
        self.pending.insert(spec.id().clone(), (spec, Some(now + RETRY)));
    }

    pub(crate) fn next_retry(&self) -> Option<Instant> {
        self.pending.values().filter_map(|(_, due)| *due).min()
    }

    /// Takes a configuration whose time to be built again has come.
    pub(crate) fn pop_retry(&mut self, now: Instant) -> Option<Arc<PipelineSpec>> {
        self.pending.values_mut().find_map(|(spec, due)| due.take_if(|due| *due <= now).map(|_| spec.clone()))
    }
}
