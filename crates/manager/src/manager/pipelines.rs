//! Commands for pipelines, and what their searches find.
//!
//! A pipeline is built as its operation's stage, so one that cannot be built has disturbed nothing. Its proposals
//! outlast a search: those that the next search does not report go when that is complete, and the rest are untouched.

use std::sync::Arc;

use gleaner_config::PipelineId;
use gleaner_kernel::{AttemptId, OpId, Parting};
use gleaner_wire::control::{ConfigFrame, Reply, SourceType, Status};
use gleaner_wire::field;

use super::Manager;
use crate::desk::{accepted, done};
use crate::listing::Listing;
use crate::pipelines::{Pipeline, State};
use crate::request::{Author, PipelineRequest, Submission};
use crate::route::refusal;
use crate::{Built, Effect, Failure, FailureKind, Finding, Group, PipelineSpec, Source};

impl Manager {
    pub(super) fn begin_pipeline(&mut self, op: OpId, id: &PipelineId, request: PipelineRequest) {
        match (request, self.pipelines.all.get(id)) {
            (PipelineRequest::Add(submission), _) => self.add_pipeline(op, submission),
            (PipelineRequest::Put(submission), _) if self.pipelines.is_moot(&submission) => {
                self.desk.finish(op, done());
            }
            (PipelineRequest::Put(submission), _) => self.put_pipeline(op, submission),
            (PipelineRequest::Erase, pipeline) => {
                self.desk.finish(op, done());
                if pipeline.is_some_and(|it| !it.is_edited()) {
                    self.remove_pipeline(id);
                }
            }
            (_, None) => self.desk.refuse(op, absent(id)),
            (PipelineRequest::Update(Submission { author: Author::Caller, .. }), Some(it))
                if it.status() == Status::Accepted =>
            {
                self.desk
                    .finish(op, refusal(403, "the pipeline cannot be updated until it has been enabled or disabled"));
            }
            (PipelineRequest::Update(submission), Some(_)) => self.put_pipeline(op, submission),
            (PipelineRequest::Enable, Some(pipeline)) => {
                let reply = pipeline.built.as_ref().map_or_else(|failure| refusal(422, &failure.reason), |_| done());
                if pipeline.status() != Status::Running {
                    self.start_search(id);
                }
                self.desk.finish(op, reply);
                self.publish_pipeline(id);
            }
            (PipelineRequest::Disable, Some(_)) => {
                self.shift_pipeline(id, State::Disabled);
                self.sources.withdraw(id, None);
                self.desk.finish(op, done());
                self.publish_pipeline(id);
            }
            (PipelineRequest::Remove, Some(pipeline)) if pipeline.is_edited() => {
                self.desk.finish(op, done());
                self.remove_pipeline(id);
            }
            (PipelineRequest::Remove, Some(_)) => {
                self.desk.finish(op, refusal(405, "the pipeline comes from a file; disable it, or remove it there"));
            }
        }
    }

    pub(super) fn found(&mut self, search: AttemptId, finding: Finding) {
        let Some(pipeline) = self.pipelines.searching(search) else { return self.desk.totals.disposed += 1 };
        let (spec, status) = (pipeline.spec.clone(), pipeline.status());
        match finding {
            Finding::Groups(groups) => {
                let key = if pipeline.is_edited() { "dyncfg" } else { "file" };
                for Group { key: group, source, jobs } in groups {
                    let text = field::clean(&format!("{source},{key}={}", spec.source.text)).into();
                    let source = Source { kind: SourceType::Discovered, text };
                    self.sources.regroup(&spec, search, group, source, jobs, &mut self.desk);
                }
            }
            Finding::Complete => {
                pipeline.has_worked |= status == Status::Running;
                self.sources.withdraw(spec.id(), Some(search));
            }
            Finding::Failing(failure) => {
                pipeline.state = State::Searching(search, Some(failure));
                self.sources.fall_back(spec.id(), &mut self.desk);
            }
            Finding::Recovered => (pipeline.state, pipeline.has_worked) = (State::Searching(search, None), true),
        }
        if self.pipelines.all[spec.id()].status() != status {
            self.publish_pipeline(spec.id());
        }
    }

    pub(super) fn searched(&mut self, search: AttemptId) {
        self.desk.containment.release(search, Parting::Clean, &mut self.desk.effects);
        let Some(pipeline) = self.pipelines.searching(search) else { return };
        let (id, reason) = (pipeline.spec.id().clone(), "its search has ended unexpectedly; enable it again");
        pipeline.state = State::Failed(Failure::new(FailureKind::Permanent, reason));
        self.desk.warn(format!("the pipeline `{id}` has failed: {reason}"));
        self.publish_pipeline(&id);
    }

    /// Stops every search, and forgets all pipelines and proposals.
    pub(super) fn seal_pipelines(&mut self) {
        self.sources.seal(|id| self.pipelines.all.contains_key(id));
        for search in std::mem::take(&mut self.pipelines).all.values().filter_map(Pipeline::search) {
            self.desk.containment.cancel(search, &mut self.desk.effects);
        }
    }

    /// It waits to be enabled, even in place of one that was.
    fn add_pipeline(&mut self, op: OpId, submission: Submission<PipelineSpec>) {
        if let Some((spec, built)) = self.judge_pipeline(op, submission, accepted()) {
            self.shift_pipeline(spec.id(), State::Accepted);
            self.introduce_pipeline(spec, Ok(built));
        }
    }

    fn put_pipeline(&mut self, op: OpId, submission: Submission<PipelineSpec>) {
        if let Some((spec, built)) = self.judge_pipeline(op, submission, done()) {
            self.revise_pipeline(spec, Ok(built));
        }
    }

    /// Ends the operation, and hands back what it brings if that has been built.
    fn judge_pipeline(
        &mut self,
        op: OpId,
        submission: Submission<PipelineSpec>,
        success: Reply,
    ) -> Option<(Arc<PipelineSpec>, Built)> {
        let (author, (spec, built)) = (submission.author, submission.outcome());
        match (built, author) {
            (Ok(built), _) => {
                self.desk.finish(op, success);
                self.pipelines.pending.remove(spec.id());
                return Some((spec, built));
            }
            (Err(failure), Author::Caller) => self.desk.finish(op, failure.refusal(400)),
            (Err(failure), Author::Replay) if failure.kind != FailureKind::Overdue => {
                self.desk.finish(op, failure.refusal(400));
            }
            (Err(failure), Author::Retry) if failure.kind == FailureKind::Overdue => {
                self.desk.finish(op, success);
                self.pipelines.postpone(spec, self.desk.now);
            }
            (Err(failure), Author::Replay | Author::File | Author::Retry) => {
                self.desk.finish(op, success);
                self.keep_unbuilt_pipeline(spec, failure);
            }
        }
        None
    }

    /// Nobody would send this configuration again, so it is listed, and is built again if it was only held up.
    fn keep_unbuilt_pipeline(&mut self, spec: Arc<PipelineSpec>, failure: Failure) {
        let id = spec.id();
        match failure.kind {
            FailureKind::Overdue => self.pipelines.postpone(spec.clone(), self.desk.now),
            _ => drop(self.pipelines.pending.remove(id)),
        }
        let warning = format!("the pipeline `{id}` ({}) cannot be built: {}", spec.source.text, failure.reason);
        match self.pipelines.all.get_mut(id) {
            // What another source has said must not run on unnoticed.
            Some(former) if former.built.is_ok() && former.spec.source == spec.source && !former.is_edited() => {
                former.objection = Some(failure);
                self.desk.warn(warning + "; its last good version stays in use");
            }
            Some(_) | None => {
                self.desk.warn(warning);
                self.revise_pipeline(spec, Err(failure));
            }
        }
    }

    /// Has a pipeline with no search enabled: by the daemon, or else by the manager itself.
    fn introduce_pipeline(&mut self, spec: Arc<PipelineSpec>, built: Result<Built, Failure>) {
        let id = spec.id().clone();
        let has_worked = self.pipelines.all.get(&id).is_some_and(|former| former.has_worked);
        let pipeline = Pipeline { spec, built, objection: None, state: State::Accepted, has_worked };
        self.pipelines.all.insert(id.clone(), pipeline);
        if id.peer.is_some() || !self.desk.settings.expects_enable() {
            self.start_search(&id);
        }
        self.list_pipeline(&id);
    }

    /// Leaves the pipeline enabled or disabled as it was.
    fn revise_pipeline(&mut self, mut spec: Arc<PipelineSpec>, built: Result<Built, Failure>) {
        let id = spec.id().clone();
        let Some(pipeline) = self.pipelines.all.get_mut(&id) else { return self.introduce_pipeline(spec, built) };
        // The source is part of each job's, so another editor's name would restart them all.
        if pipeline.is_edited() {
            Arc::make_mut(&mut spec).source = pipeline.spec.source.clone();
        }
        let is_listed = pipeline.spec.source == spec.source;
        let must_search = match pipeline.state {
            State::Accepted | State::Disabled => false,
            State::Searching(..) => built.is_err() || pipeline.spec != spec,
            State::Failed(_) => true,
        };
        (pipeline.spec, pipeline.built, pipeline.objection) = (spec, built, None);
        if must_search {
            self.start_search(&id);
        }
        if is_listed { self.publish_pipeline(&id) } else { self.list_pipeline(&id) }
    }

    /// In place of any that it has.
    fn start_search(&mut self, id: &PipelineId) {
        let Some(Pipeline { spec, built, .. }) = self.pipelines.all.get(id) else { return };
        match (spec.clone(), built.clone()) {
            (spec, Ok(built)) => {
                let search = self.desk.containment.search(&id.to_string());
                self.shift_pipeline(id, State::Searching(search, None));
                self.desk.emit(Effect::Search(search, spec, built));
            }
            (_, Err(failure)) => {
                self.shift_pipeline(id, State::Failed(failure));
                self.sources.withdraw(id, None);
            }
        }
    }

    /// Moves a pipeline to a state, and stops the search of the last one.
    fn shift_pipeline(&mut self, id: &PipelineId, state: State) {
        let Some(pipeline) = self.pipelines.all.get_mut(id) else { return };
        if let State::Searching(search, _) = std::mem::replace(&mut pipeline.state, state) {
            self.desk.containment.cancel(search, &mut self.desk.effects);
        }
    }

    fn remove_pipeline(&mut self, id: &PipelineId) {
        self.shift_pipeline(id, State::Disabled);
        self.sources.withdraw(id, None);
        self.pipelines.pending.remove(id);
        if let Some((listing, _)) = self.pipeline_listing(id) {
            self.desk.publish(ConfigFrame::Delete(listing.id));
        }
        self.pipelines.all.remove(id);
    }

    fn list_pipeline(&mut self, id: &PipelineId) {
        let Some((listing, status)) = self.pipeline_listing(id) else { return };
        self.desk.create(&listing, status);
    }

    fn publish_pipeline(&mut self, id: &PipelineId) {
        let Some((listing, status)) = self.pipeline_listing(id) else { return };
        self.desk.publish(ConfigFrame::Status(listing.id, status));
    }

    fn pipeline_listing(&self, id: &PipelineId) -> Option<(Listing, Status)> {
        let pipeline = self.pipelines.all.get(id)?;
        Some((Listing::pipeline(&self.desk.settings, &pipeline.spec)?, pipeline.status()))
    }
}

pub(super) fn absent(id: &PipelineId) -> Reply {
    refusal(404, format_args!("there is no pipeline `{id}`"))
}
