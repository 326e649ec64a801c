//! Asking the driver what only it can say, for a query or as the stage of a change, and taking in what comes back.

use gleaner_kernel::{AttemptId, Identity, OpId, Parting};
use serde_json::Value;

use super::Manager;
use crate::containment::{Ended, Namespace, Work};
use crate::desk::{Errand, Task};
use crate::query::Question;
use crate::request::Preparation;
use crate::{Built, Effect, Failure, FailureKind, Subject};

impl Manager {
    /// The stage of `add` and `update`. It may have to read secrets, so it is done before any claim is taken.
    pub(super) fn stage(&mut self, op: OpId) {
        match self.desk.kernel.command(op).and_then(|request| request.preparation()) {
            Some(Preparation::Validate(spec)) => match self.desk.misfit(&spec) {
                Some(misfit) => self.conclude_stage(op, Err(misfit)),
                None => self.examine(op, Namespace::Validation, Subject::Validity(spec), Errand::Stage),
            },
            Some(Preparation::Build(spec)) => {
                self.build(op, Namespace::Build, &spec.id.to_string(), |attempt| Effect::Build(attempt, spec));
            }
            Some(Preparation::Compile(spec)) => {
                self.build(op, Namespace::Compilation, &spec.id().to_string(), |it| Effect::Compile(it, spec));
            }
            None => {}
        }
    }

    pub(super) fn inspect(&mut self, op: OpId, subject: Subject, question: Question) {
        self.examine(op, Namespace::Inspection, subject, Errand::Answer(question));
    }

    /// Runs a test, unless its twin is under way.
    pub(super) fn try_out(&mut self, op: OpId, twin: Identity<Namespace>, label: &str, what: Subject, why: Question) {
        let attempt = self.desk.containment.start(twin, label, Work::Inspection(op));
        self.send(op, attempt, Errand::Answer(why), |attempt| Effect::Inspect(attempt, what));
    }

    pub(super) fn inspected(&mut self, attempt: AttemptId, document: Result<Value, Failure>) {
        if let Some(op) = self.release_inspection(attempt) {
            self.conclude_inspection(op, document);
        }
    }

    pub(super) fn built(&mut self, attempt: AttemptId, built: Result<Built, Failure>) {
        if let Some(op) = self.release_inspection(attempt) {
            self.desk.tasks.remove(&op);
            self.conclude_stage(op, built.map(Some));
        }
    }

    pub(super) fn conclude_inspection(&mut self, op: OpId, document: Result<Value, Failure>) {
        if let Some(Task::Inspection(_, errand)) = self.desk.tasks.remove(&op) {
            self.conclude_errand(op, errand, document);
        }
    }

    fn build(&mut self, op: OpId, namespace: Namespace, label: &str, work: impl FnOnce(AttemptId) -> Effect) {
        let topic = Identity::new(namespace, [label]);
        let attempt = self.desk.containment.start_another(topic, label, Work::Inspection(op));
        self.send(op, attempt, Errand::Stage, work);
    }

    fn examine(&mut self, op: OpId, namespace: Namespace, subject: Subject, errand: Errand) {
        let (kind, label) = match &subject {
            Subject::Schema(module) => ("module", &**module),
            Subject::Options(spec) | Subject::Validity(spec) | Subject::Trial(spec, _) => ("job", &*spec.full_name),
            Subject::StoreSchema(kind) => ("store", kind.name()),
            Subject::StoreOptions(spec) | Subject::StoreTrial(spec) => ("store", spec.id.kind.name()),
            Subject::PipelineSchema(kind) => ("discoverer", kind.name()),
            Subject::PipelineOptions(spec) | Subject::PipelineTrial(spec) => ("discoverer", spec.id().kind.name()),
        };
        let topic = Identity::new(namespace, [kind, label]);
        let attempt = self.desk.containment.start_another(topic, label, Work::Inspection(op));
        self.send(op, attempt, errand, |attempt| Effect::Inspect(attempt, subject));
    }

    fn send(&mut self, op: OpId, attempt: Option<AttemptId>, errand: Errand, work: impl FnOnce(AttemptId) -> Effect) {
        let Some(attempt) = attempt else {
            let busy = Failure::new(FailureKind::Overdue, "the same thing was asked before, and has not ended yet");
            return self.conclude_errand(op, errand, Err(busy));
        };
        self.desk.tasks.insert(op, Task::Inspection(attempt, errand));
        self.desk.emit(work(attempt));
    }

    /// Returns the operation that waits for its result, unless that comes too late.
    fn release_inspection(&mut self, attempt: AttemptId) -> Option<OpId> {
        match self.desk.containment.release(attempt, Parting::Clean, &mut self.desk.effects) {
            Some(Ended { work: Work::Inspection(op), was_cut: false, .. }) => return Some(op),
            Some(_) | None => self.desk.totals.disposed += 1,
        }
        None
    }

    fn conclude_errand(&mut self, op: OpId, errand: Errand, document: Result<Value, Failure>) {
        match errand {
            Errand::Stage => self.conclude_stage(op, document.map(|_| None)),
            Errand::Answer(question) => {
                let reply = self.reply_to(question, document);
                self.desk.finish(op, reply);
            }
        }
    }

    fn conclude_stage(&mut self, op: OpId, outcome: Result<Option<Built>, Failure>) {
        if let Some(request) = self.desk.kernel.command(op) {
            request.prepare(outcome);
        }
        self.desk.kernel.staged(op);
    }
}
