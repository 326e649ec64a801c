//! The commands that change nothing: what the driver is asked for each, and the answer that is made of its document.

use gleaner_config::Vnode;
use gleaner_kernel::OpId;
use gleaner_wire::control::Reply;
use serde_json::{Value, json};

use super::{Manager, pipelines, stores};
use crate::desk::done;
use crate::query::{Query, Question, Target};
use crate::route::{refusal, unknown_module};
use crate::{Failure, FailureKind, Subject, form, yaml};

impl Manager {
    pub(super) fn query(&mut self, op: OpId, query: Query) {
        match query {
            Query::Schema(module, job) => {
                let job = job.and_then(|Target { module, full_name }| self.find(&module, &full_name).ok());
                let failure = job.and_then(|job| job.failure().cloned());
                let revision = self.desk.modules.get(&module).map_or(0, |module| module.revision);
                match self.forms.get(&module) {
                    Some((of, form)) if *of == revision && failure.is_none() => self.desk.finish(op, form.clone()),
                    _ => self.inspect(op, Subject::Schema(module.clone()), Question::Schema(module, revision, failure)),
                }
            }
            Query::Get(Target { module, full_name }) => match self.find(&module, &full_name) {
                Ok(job) => {
                    let spec = job.spec().clone();
                    self.inspect(op, Subject::Options(spec.clone()), Question::Get(spec));
                }
                Err(absent) => self.desk.refuse(op, absent),
            },
            Query::Userconfig(spec) => {
                self.inspect(op, Subject::Options(spec.clone()), Question::Userconfig(spec));
            }
            Query::Test(spec, identity) => match self.desk.misfit(&spec) {
                Some(misfit) => self.desk.finish(op, misfit.refusal(422)),
                None => {
                    let subject = Subject::Trial(spec.clone(), self.desk.vnodes.home(&spec));
                    self.try_out(op, identity, &spec.full_name, subject, Question::Test);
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
                        self.inspect(op, Subject::StoreSchema(kind), question);
                    }
                    Err(id) => self.desk.refuse(op, stores::absent(id)),
                }
            }
            Query::StoreGet(id) => match self.desk.stores.get(&id).map(|it| it.spec.clone()) {
                Some(spec) => self.inspect(op, Subject::StoreOptions(spec), Question::StoreGet),
                None => self.desk.refuse(op, stores::absent(&id)),
            },
            Query::StoreUserconfig(spec) => {
                self.inspect(op, Subject::StoreOptions(spec), Question::StoreUserconfig);
            }
            Query::StoreTest(id, spec, identity) => match self.desk.stores.get(&id) {
                Some(store) => {
                    let subject = Subject::StoreTrial(spec.unwrap_or_else(|| store.spec.clone()));
                    self.try_out(op, identity, &id.to_string(), subject, Question::StoreTest(id));
                }
                None => self.desk.refuse(op, stores::absent(&id)),
            },
            Query::PipelineSchema(kind, id) => {
                let failure = id.and_then(|id| self.pipelines.all.get(&id)?.failure().cloned());
                self.inspect(op, Subject::PipelineSchema(kind), Question::PipelineSchema(kind, failure));
            }
            Query::PipelineGet(id) => match self.pipelines.all.get(&id).map(|it| it.spec.clone()) {
                Some(spec) => self.inspect(op, Subject::PipelineOptions(spec.clone()), Question::PipelineGet(spec)),
                None => self.desk.refuse(op, pipelines::absent(&id)),
            },
            Query::PipelineUserconfig(spec) => {
                self.inspect(op, Subject::PipelineOptions(spec.clone()), Question::PipelineUserconfig(spec));
            }
            Query::PipelineTest(spec, identity) => {
                let label = spec.id().to_string();
                self.try_out(op, identity, &label, Subject::PipelineTrial(spec), Question::PipelineTest);
            }
        }
    }

    pub(super) fn reply_to(&mut self, question: Question, document: Result<Value, Failure>) -> Reply {
        let desk = &self.desk;
        match (question, document) {
            (Question::Schema(module, revision, failure), Ok(own)) => {
                let Some(spec) = desk.modules.get(&module) else { return unknown_module(&module) };
                let form = Reply::json(&form::schema(&module, spec, &desk.settings, own, failure.as_ref()));
                if failure.is_none() {
                    self.forms.insert(module, (revision, form.clone()));
                }
                form
            }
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
        }
    }
}

/// A virtual node as YAML, with a word of warning if it would go by another name in a file.
fn vnode_file(vnode: &Vnode) -> String {
    let note = "# In a file, `name` is ignored: jobs must give the hostname as their `vnode`.\n";
    let note = if vnode.name == vnode.hostname { "" } else { note };
    note.to_owned() + &yaml::render(&json!([form::vnode(vnode)]))
}
