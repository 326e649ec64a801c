//! Commands for pipelines, and what their searches find.
//!
//! A pipeline is built as its operation's stage, so one that cannot be built has disturbed nothing. Its proposals
//! outlast a search: those that the next search does not report go when that is complete, and the rest are untouched.

use std::sync::Arc;
use std::time::Duration;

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

/// How long after a build was held up it is tried again.
const RETRY: Duration = Duration::from_secs(10);

impl Manager {
    pub(super) fn begin_pipeline(&mut self, op: OpId, id: &PipelineId, request: PipelineRequest) {
        match (request, self.pipelines.all.get(id)) {
            (PipelineRequest::Put(submission), _) => self.put_pipeline(op, submission, true),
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
            (PipelineRequest::Update(submission), Some(_)) => self.put_pipeline(op, submission, false),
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
                    self.sources.regroup(spec.id(), search, group, source, jobs, &mut self.desk);
                }
            }
            Finding::Complete => {
                pipeline.has_worked |= status == Status::Running;
                self.sources.withdraw(spec.id(), Some(search));
            }
            Finding::Failing(failure) => pipeline.state = State::Searching(search, Some(failure)),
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

    /// Stops every search, and forgets all pipelines.
    pub(super) fn seal_pipelines(&mut self) {
        for search in std::mem::take(&mut self.pipelines).all.values().filter_map(Pipeline::search) {
            self.desk.containment.cancel(search, &mut self.desk.effects);
        }
    }

    /// `is_whole` unless it is an `update`, which leaves the pipeline enabled or disabled as it was.
    fn put_pipeline(&mut self, op: OpId, Submission { spec, author, built }: Submission<PipelineSpec>, is_whole: bool) {
        let (id, is_filed) = (spec.id().clone(), spec.source.kind != SourceType::Dyncfg);
        let (former, pending) = (self.pipelines.all.get(&id), self.pipelines.pending.get(&id));
        let is_superseded = author == Author::Retry && !pending.is_some_and(|(latest, _)| Arc::ptr_eq(latest, &spec));
        let is_hidden = former.is_some_and(Pipeline::is_edited)
            || pending.is_some_and(|(it, _)| it.source.kind == SourceType::Dyncfg);
        if is_superseded || (is_filed && is_hidden) {
            return self.desk.finish(op, done());
        }
        let is_new = is_whole && !is_filed && author != Author::Retry;
        let reply = if is_new { accepted() } else { done() };
        match built.expect("an operation starts only when its stage has ended") {
            Ok(built) => {
                self.pipelines.pending.remove(&id);
                self.desk.finish(op, reply);
                self.adopt_pipeline(spec, Ok(built), is_new);
            }
            Err(failure)
                if author == Author::Caller || (author == Author::Replay && failure.kind != FailureKind::Overdue) =>
            {
                self.desk.finish(op, failure.refusal(400));
            }
            Err(failure) => {
                self.desk.finish(op, reply);
                self.keep_unbuilt_pipeline(spec, failure, author);
            }
        }
    }

    /// Nobody would send this configuration again, so it is listed, and is built again if it was only held up.
    fn keep_unbuilt_pipeline(&mut self, spec: Arc<PipelineSpec>, failure: Failure, author: Author) {
        let (id, is_held_up) = (spec.id().clone(), failure.kind == FailureKind::Overdue);
        self.pipelines.pending.remove(&id);
        self.pipelines.pending.extend(is_held_up.then(|| (id.clone(), (spec.clone(), Some(self.desk.now + RETRY)))));
        let warning = format!("the pipeline `{id}` ({}) cannot be built: {}", spec.source.text, failure.reason);
        match self.pipelines.all.get_mut(&id) {
            Some(_) if author == Author::Retry && is_held_up => {}
            // What another source has said must not run on unnoticed.
            Some(former) if former.built.is_ok() && former.spec.source == spec.source && !former.is_edited() => {
                former.objection = Some(failure);
                self.desk.warn(warning + "; its last good version stays in use");
            }
            Some(_) | None => {
                self.desk.warn(warning);
                self.adopt_pipeline(spec, Err(failure), false);
            }
        }
    }

    /// A pipeline that `is_new` waits to be enabled, even if it replaces one that was.
    fn adopt_pipeline(&mut self, mut spec: Arc<PipelineSpec>, built: Result<Built, Failure>, is_new: bool) {
        let (id, former) = (spec.id().clone(), self.pipelines.all.remove(spec.id()));
        // The source is part of each job's, so another editor's name would restart them all.
        if let Some(former) =
            former.as_ref().filter(|it| it.is_edited() && !is_new && it.spec.source.kind == spec.source.kind)
        {
            Arc::make_mut(&mut spec).source = former.spec.source.clone();
        }
        let is_listed = !is_new && former.as_ref().is_some_and(|it| it.spec.source == spec.source);
        let is_same = built.is_ok() && former.as_ref().is_some_and(|it| it.spec == spec && it.search().is_some());
        let (state, has_worked) = former.map_or((State::Accepted, false), |it| (it.state, it.has_worked));
        let must_start = match state {
            State::Accepted => !self.desk.settings.expects_enable(),
            State::Disabled => false,
            State::Searching(..) | State::Failed(_) => !is_same,
        };
        self.pipelines.all.insert(id.clone(), Pipeline { spec, built, objection: None, state, has_worked });
        if is_new && self.desk.settings.expects_enable() {
            self.shift_pipeline(&id, State::Accepted);
        } else if is_new || must_start {
            self.start_search(&id);
        }
        let pipeline = &self.pipelines.all[&id];
        match is_listed {
            true => self.publish_pipeline(&id),
            false => self.desk.create(&Listing::pipeline(&self.desk.settings, &pipeline.spec), pipeline.status()),
        }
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
        if let Some(pipeline) = self.pipelines.all.remove(id) {
            self.desk.publish(ConfigFrame::Delete(Listing::pipeline(&self.desk.settings, &pipeline.spec).id));
        }
    }

    fn publish_pipeline(&mut self, id: &PipelineId) {
        let Some(pipeline) = self.pipelines.all.get(id) else { return };
        self.desk
            .publish(ConfigFrame::Status(Listing::pipeline(&self.desk.settings, &pipeline.spec).id, pipeline.status()));
    }
}

pub(super) fn absent(id: &PipelineId) -> Reply {
    refusal(404, format_args!("there is no pipeline `{id}`"))
}
