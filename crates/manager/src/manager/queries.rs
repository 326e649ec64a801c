//! Questions that only the driver can answer: the commands that change nothing, and the stages of those that do.

use gleaner_config::Vnode;
use gleaner_kernel::{AttemptId, Identity, OpId, Parting};
use gleaner_wire::control::Reply;
use serde_json::{Value, json};

use super::{Manager, pipelines, stores};
use crate::containment::{Ended, Namespace, Work};
use crate::desk::{Question, Task, done};
use crate::request::{PipelineRequest, Query, Request, StoreRequest, Target};
use crate::route::{refusal, unknown_module};
use crate::{Built, Effect, Failure, FailureKind, Subject, form, yaml};

impl Manager {
    pub(super) fn query(&mut self, op: OpId, query: Query) {
        match query {
            Query::Schema(module, job) => {
                let job = job.and_then(|Target { module, full_name }| self.find(&module, &full_name).ok());
                let question = Question::Schema(module.clone(), job.and_then(|job| job.failure().cloned()));
                self.inspect(op, Namespace::Inspection, Subject::Schema(module), question);
            }
            Query::Get(Target { module, full_name }) => match self.find(&module, &full_name) {
                Ok(job) => {
                    let spec = job.spec().clone();
                    self.inspect(op, Namespace::Inspection, Subject::Options(spec.clone()), Question::Get(spec));
                }
                Err(absent) => self.desk.refuse(op, absent),
            },
            Query::Userconfig(spec) => {
                self.inspect(op, Namespace::Inspection, Subject::Options(spec.clone()), Question::Userconfig(spec));
            }
            Query::Test(spec, identity) => match self.desk.misfit(&spec) {
                Some(misfit) => self.desk.finish(op, misfit.refusal(422)),
                None => {
                    let attempt = self.desk.containment.start(identity, &spec.full_name, Work::Inspection(op));
                    self.ask(op, attempt, Question::Test, |id| Effect::Inspect(id, Subject::Trial(spec)));
                }
            },
            Query::VnodeSchema => self.desk.finish(op, Reply::json(&form::vnode_schema())),
            Query::VnodeGet(name) => self.desk.finish(op, self.get_vnode(&name)),
            Query::VnodeUserconfig(it) => self.desk.finish(op, Reply::yaml(&vnode_file(&it))),
            Query::VnodeTest(vnode) => self.desk.finish(op, self.test_vnode(&vnode)),
            Query::StoreSchema(kind, id) => {
                match id.as_ref().map(|id| self.desk.stores.get(id).ok_or(id)).transpose() {
                    Ok(store) => {
                        let question = Question::StoreSchema(kind, store.and_then(|it| it.failure.clone()));
                        self.inspect(op, Namespace::Inspection, Subject::StoreSchema(kind), question);
                    }
                    Err(id) => self.desk.refuse(op, stores::absent(id)),
                }
            }
            Query::StoreGet(id) => match self.desk.stores.get(&id).map(|it| it.spec.clone()) {
                Some(spec) => self.inspect(op, Namespace::Inspection, Subject::StoreOptions(spec), Question::StoreGet),
                None => self.desk.refuse(op, stores::absent(&id)),
            },
            Query::StoreUserconfig(spec) => {
                self.inspect(op, Namespace::Inspection, Subject::StoreOptions(spec), Question::StoreUserconfig);
            }
            Query::StoreTest(id, spec, identity) => match self.desk.stores.get(&id) {
                Some(store) => {
                    let subject = Subject::StoreTrial(spec.unwrap_or_else(|| store.spec.clone()));
                    let attempt = self.desk.containment.start(identity, &id.to_string(), Work::Inspection(op));
                    self.ask(op, attempt, Question::StoreTest(id), |attempt| Effect::Inspect(attempt, subject));
                }
                None => self.desk.refuse(op, stores::absent(&id)),
            },
            Query::PipelineSchema(kind, id) => {
                let failure = id.and_then(|id| self.pipelines.all.get(&id)?.failure().cloned());
                self.inspect(
                    op,
                    Namespace::Inspection,
                    Subject::PipelineSchema(kind),
                    Question::PipelineSchema(kind, failure),
                );
            }
            Query::PipelineGet(id) => match self.pipelines.all.get(&id).map(|it| it.spec.clone()) {
                Some(spec) => self.inspect(
                    op,
                    Namespace::Inspection,
                    Subject::PipelineOptions(spec.clone()),
                    Question::PipelineGet(spec),
                ),
                None => self.desk.refuse(op, pipelines::absent(&id)),
            },
            Query::PipelineUserconfig(spec) => {
                self.inspect(
                    op,
                    Namespace::Inspection,
                    Subject::PipelineOptions(spec.clone()),
                    Question::PipelineUserconfig(spec),
                );
            }
            Query::PipelineTest(spec, identity) => {
                let attempt = self.desk.containment.start(identity, &spec.id().to_string(), Work::Inspection(op));
                self.ask(op, attempt, Question::PipelineTest, |id| Effect::Inspect(id, Subject::PipelineTrial(spec)));
            }
        }
    }

    /// The stage of `add` and `update`. It may have to read secrets, so it is done before any claim is taken.
    pub(super) fn stage(&mut self, op: OpId) {
        match self.desk.kernel.command(op) {
            Some(Request::Store(id, StoreRequest::Put(it) | StoreRequest::Update(it))) => {
                let (label, spec) = (id.to_string(), it.spec.clone());
                self.build(op, Namespace::Build, &label, |attempt| Effect::Build(attempt, spec));
            }
            Some(Request::Pipeline(id, PipelineRequest::Put(it) | PipelineRequest::Update(it))) => {
                let (label, spec) = (id.to_string(), it.spec.clone());
                self.build(op, Namespace::Compilation, &label, |attempt| Effect::Compile(attempt, spec));
            }
            request => {
                let Some(spec) = request.and_then(Request::draft_mut).map(|draft| draft.spec.clone()) else { return };
                match self.desk.misfit(&spec) {
                    Some(misfit) => self.take_answer(op, Question::Validity, Err(misfit)),
                    None => self.inspect(op, Namespace::Validation, Subject::Validity(spec), Question::Validity),
                }
            }
        }
    }

    pub(super) fn inspected(&mut self, attempt: AttemptId, document: Result<Value, Failure>) {
        if let Some(op) = self.release_inspection(attempt) {
            self.conclude_inspection(op, document);
        }
    }

    pub(super) fn built(&mut self, attempt: AttemptId, built: Result<Built, Failure>) {
        let Some(op) = self.release_inspection(attempt) else { return };
        if let Some(place) = self.desk.kernel.command(op).and_then(Request::built_mut) {
            *place = Some(built);
        }
        self.conclude_inspection(op, Ok(Value::Null));
    }

    pub(super) fn conclude_inspection(&mut self, op: OpId, document: Result<Value, Failure>) {
        if let Some(Task::Inspection(_, question)) = self.desk.tasks.remove(&op) {
            self.take_answer(op, question, document);
        }
    }

    /// Returns the operation that waits for its result, unless that comes too late.
    fn release_inspection(&mut self, attempt: AttemptId) -> Option<OpId> {
        match self.desk.containment.release(attempt, Parting::Clean, &mut self.desk.effects) {
            Some(Ended { work: Work::Inspection(op), was_cut: false, .. }) => return Some(op),
            Some(_) | None => self.desk.totals.disposed += 1,
        }
        None
    }

    fn build(&mut self, op: OpId, namespace: Namespace, label: &str, work: impl FnOnce(AttemptId) -> Effect) {
        let attempt =
            self.desk.containment.start_another(Identity::new(namespace, [label]), label, Work::Inspection(op));
        self.ask(op, attempt, Question::Build, work);
    }

    fn inspect(&mut self, op: OpId, namespace: Namespace, subject: Subject, question: Question) {
        let (kind, label) = match &subject {
            Subject::Schema(module) => ("module", &**module),
            Subject::Options(spec) | Subject::Validity(spec) | Subject::Trial(spec) => ("job", &*spec.full_name),
            Subject::StoreSchema(kind) => ("store", kind.name()),
            Subject::StoreOptions(spec) | Subject::StoreTrial(spec) => ("store", spec.id.kind.name()),
            Subject::PipelineSchema(kind) => ("discoverer", kind.name()),
            Subject::PipelineOptions(spec) | Subject::PipelineTrial(spec) => ("discoverer", spec.id().kind.name()),
        };
        let topic = Identity::new(namespace, [kind, label]);
        let attempt = self.desk.containment.start_another(topic, label, Work::Inspection(op));
        self.ask(op, attempt, question, |attempt| Effect::Inspect(attempt, subject));
    }

    fn ask(
        &mut self,
        op: OpId,
        attempt: Option<AttemptId>,
        question: Question,
        work: impl FnOnce(AttemptId) -> Effect,
    ) {
        let Some(attempt) = attempt else {
            let busy = Failure::new(FailureKind::Overdue, "the same thing was asked before, and has not ended yet");
            return self.take_answer(op, question, Err(busy));
        };
        self.desk.tasks.insert(op, Task::Inspection(attempt, question));
        self.desk.emit(work(attempt));
    }

    fn take_answer(&mut self, op: OpId, question: Question, document: Result<Value, Failure>) {
        let desk = &mut self.desk;
        let reply = match (question, document) {
            (Question::Validity, outcome) => {
                if let Some(draft) = desk.kernel.command(op).and_then(Request::draft_mut) {
                    draft.objection = outcome.err();
                }
                return desk.kernel.staged(op);
            }
            (Question::Build, outcome) => {
                if let (Some(place), Err(failure)) = (desk.kernel.command(op).and_then(Request::built_mut), outcome) {
                    *place = Some(Err(failure));
                }
                return desk.kernel.staged(op);
            }
            (Question::Schema(module, failure), Ok(own)) => match desk.modules.get(&module) {
                Some(spec) => Reply::json(&form::schema(&module, spec, &desk.settings, own, failure)),
                None => unknown_module(&module),
            },
            (Question::Get(spec), Ok(own)) => Reply::json(&form::config(&spec, own)),
            (Question::Userconfig(spec), Ok(own)) => Reply::yaml(&yaml::render(&form::file(&spec, own))),
            (Question::Test, Ok(_)) => done(),
            (Question::StoreSchema(kind, failure), Ok(own)) => Reply::json(&form::store_schema(kind, own, failure)),
            (Question::StoreGet, Ok(options)) => Reply::json(&options),
            (Question::StoreUserconfig, Ok(options)) => Reply::yaml(&yaml::render(&options)),
            (Question::StoreTest(id), Ok(is_live)) => self.verdict_on(&id, is_live == true),
            (Question::PipelineSchema(kind, failure), Ok(own)) => {
                Reply::json(&form::pipeline_schema(kind, own, failure))
            }
            (Question::PipelineGet(spec), Ok(own)) => Reply::json(&form::pipeline(&spec.pipeline, own)),
            (Question::PipelineUserconfig(spec), Ok(own)) => {
                Reply::yaml(&yaml::render(&form::pipeline(&spec.pipeline, own)))
            }
            (Question::PipelineTest, Ok(Value::Bool(true))) => done(),
            (Question::PipelineTest, Ok(_)) => {
                Reply::message(200, "the pipeline is valid, but its source was not tried")
            }
            (Question::Schema(..) | Question::StoreSchema(..) | Question::PipelineSchema(..), Err(failure))
            | (Question::Get(_) | Question::StoreGet | Question::PipelineGet(_), Err(failure)) => failure.refusal(500),
            (Question::Userconfig(_) | Question::StoreUserconfig | Question::PipelineUserconfig(_), Err(failure)) => {
                failure.refusal(400)
            }
            (Question::StoreTest(_) | Question::PipelineTest, Err(Failure { kind, reason })) => match kind {
                FailureKind::Invalid | FailureKind::Permanent | FailureKind::Dependency => refusal(400, reason),
                FailureKind::Transient | FailureKind::Credentials => refusal(422, reason),
                FailureKind::Overdue => refusal(503, reason),
            },
            (Question::Test, Err(Failure { kind, reason })) => {
                refusal(if kind == FailureKind::Overdue { 503 } else { 422 }, reason)
            }
        };
        self.desk.finish(op, reply);
    }
}

/// A virtual node as YAML, with a word of warning if it would go by another name in a file.
fn vnode_file(vnode: &Vnode) -> String {
    let note = "# In a file, `name` is ignored: jobs must give the hostname as their `vnode`.\n";
    let note = if vnode.name == vnode.hostname { "" } else { note };
    note.to_owned() + &yaml::render(&json!([form::vnode(vnode)]))
}
