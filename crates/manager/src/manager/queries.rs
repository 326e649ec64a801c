//! Questions that only a module can answer: the commands that change nothing, and the validation of those that do.

use gleaner_config::Vnode;
use gleaner_kernel::{AttemptId, Identity, OpId, Parting};
use gleaner_wire::control::Reply;
use serde_json::{Value, json};

use super::Manager;
use crate::containment::{Ended, Namespace, Work};
use crate::desk::{Question, Task, done};
use crate::request::{Query, Request, Target};
use crate::route::{refusal, unknown_module};
use crate::{Effect, Failure, FailureKind, Subject, form, yaml};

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
                    self.ask(op, attempt, Subject::Trial(spec), Question::Test);
                }
            },
            Query::VnodeSchema => self.desk.finish(op, Reply::json(&form::vnode_schema())),
            Query::VnodeGet(name) => self.desk.finish(op, self.get_vnode(&name)),
            Query::VnodeUserconfig(it) => self.desk.finish(op, Reply::yaml(&vnode_file(&it))),
            Query::VnodeTest(vnode) => self.desk.finish(op, self.test_vnode(&vnode)),
        }
    }

    /// The stage of `add` and `update`. It may have to read secrets, so it is done before any claim is taken.
    pub(super) fn validate(&mut self, op: OpId) {
        let Some(draft) = self.desk.kernel.command(op).and_then(Request::draft_mut) else { return };
        let spec = draft.spec.clone();
        match self.desk.misfit(&spec) {
            Some(misfit) => self.take_answer(op, Question::Validity, Err(misfit)),
            None => self.inspect(op, Namespace::Validation, Subject::Validity(spec), Question::Validity),
        }
    }

    pub(super) fn inspected(&mut self, attempt: AttemptId, document: Result<Value, Failure>) {
        match self.desk.containment.release(attempt, Parting::Clean, &mut self.desk.effects) {
            Some(Ended { work: Work::Inspection(op), was_cut: false, .. }) => self.conclude_inspection(op, document),
            Some(_) | None => self.desk.totals.disposed += 1,
        }
    }

    pub(super) fn conclude_inspection(&mut self, op: OpId, document: Result<Value, Failure>) {
        if let Some(Task::Inspection(_, question)) = self.desk.tasks.remove(&op) {
            self.take_answer(op, question, document);
        }
    }

    fn inspect(&mut self, op: OpId, namespace: Namespace, subject: Subject, question: Question) {
        let (kind, label) = match &subject {
            Subject::Schema(module) => ("module", &**module),
            Subject::Options(spec) | Subject::Validity(spec) | Subject::Trial(spec) => ("job", &*spec.full_name),
        };
        let topic = Identity::new(namespace, [kind, label]);
        let attempt = self.desk.containment.start_another(topic, label, Work::Inspection(op));
        self.ask(op, attempt, subject, question);
    }

    fn ask(&mut self, op: OpId, attempt: Option<AttemptId>, subject: Subject, question: Question) {
        let Some(attempt) = attempt else {
            let busy = Failure::new(FailureKind::Overdue, "the same thing was asked before, and has not ended yet");
            return self.take_answer(op, question, Err(busy));
        };
        self.desk.tasks.insert(op, Task::Inspection(attempt, question));
        self.desk.emit(Effect::Inspect(attempt, subject));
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
            (Question::Schema(module, failure), Ok(own)) => match desk.modules.get(&module) {
                Some(spec) => Reply::json(&form::schema(&module, spec, &desk.settings, own, failure)),
                None => unknown_module(&module),
            },
            (Question::Get(spec), Ok(own)) => Reply::json(&form::config(&spec, own)),
            (Question::Userconfig(spec), Ok(own)) => Reply::yaml(&yaml::render(&form::file(&spec, own))),
            (Question::Test, Ok(_)) => done(),
            (Question::Schema(..) | Question::Get(_), Err(failure)) => failure.refusal(500),
            (Question::Userconfig(_), Err(failure)) => failure.refusal(400),
            (Question::Test, Err(Failure { kind, reason })) => {
                refusal(if kind == FailureKind::Overdue { 503 } else { 422 }, reason)
            }
        };
        desk.finish(op, reply);
    }
}

/// A virtual node as YAML, with a word of warning if it would go by another name in a file.
fn vnode_file(vnode: &Vnode) -> String {
    let note = "# In a file, `name` is ignored: jobs must give the hostname as their `vnode`.\n";
    let note = if vnode.name == vnode.hostname { "" } else { note };
    note.to_owned() + &yaml::render(&json!([form::vnode(vnode)]))
}
