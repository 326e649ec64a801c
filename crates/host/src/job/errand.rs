//! Work that the manager starts and can abandon, and that reports its end: inspections, builds, calls of Functions, and searches.

use std::sync::Arc;
use std::thread;

use gleaner_charts::Samples;
use gleaner_config::Node;
use gleaner_discovery::Pipeline;
use gleaner_manager::{
    AttemptId, Built, Event, Failure, FailureKind, Invocation, JobSpec, PipelineSpec, Returned, StoreSpec, Subject,
};
use gleaner_runtime::{Context, Operation};
use gleaner_sdk::Home;
use gleaner_secrets::{Scope, Scrubber, Store};
use gleaner_wire::control::Reply;
use serde_json::Value;
use tracing::{Instrument, Span};

use super::common::Common;
use super::offers::Serving;
use super::{Link, guard, journal, searches, stores};

/// An errand that has not ended.
pub(super) struct Errand {
    pub(super) operation: Operation,
    /// The group of any but a call, and the span that says whose it is.
    pub(super) apart: Option<(Context, Span)>,
}

/// Tells the manager how an errand ended when it is dropped, however that comes about.
struct Report {
    common: Arc<Common>,
    /// What is told unless the errand gets to its end.
    event: Option<Event>,
}

impl Drop for Report {
    fn drop(&mut self) {
        // A handler can panic while it is dropped, too.
        if let Some(Event::Returned(_, returned)) = self.event.as_mut().filter(|_| thread::panicking()) {
            *returned = Returned::Panicked;
        }
        self.event.take().into_iter().for_each(|event| self.common.report(event));
    }
}

/// `group` is the inspection's own, so that not even a panic in a destructor touches another.
pub(super) fn inspect(common: &Arc<Common>, group: Context, id: AttemptId, subject: Subject, stores: Scope) -> Errand {
    let span = match &subject {
        Subject::Schema(module) => journal::module_span(module),
        Subject::Options(spec) | Subject::Validity(spec) | Subject::Trial(spec, _) => journal::span(spec),
        Subject::StoreSchema(kind) => journal::store_span(kind),
        Subject::StoreOptions(spec) | Subject::StoreTrial(spec) => journal::store_span(&spec.id),
        Subject::PipelineSchema(_) => Span::none(),
        Subject::PipelineOptions(spec) | Subject::PipelineTrial(spec) => journal::pipeline_span(spec),
    };
    let dropped = Event::Inspected(id, Err(Failure::new(FailureKind::Transient, "the inspection was abandoned")));
    let (owned, own_group) = (common.clone(), group.clone());
    let work = async move { Event::Inspected(id, examine(&owned, &own_group, &subject, stores).await) };
    start_apart(common, group, span, dropped, work)
}

pub(super) fn build_store(common: &Arc<Common>, runner: &Context, id: AttemptId, spec: Arc<StoreSpec>) -> Errand {
    let (owned, owner, span) = (common.clone(), runner.clone(), journal::store_span(&spec.id));
    build(common, runner, id, span, async move {
        let store = stores::build(&owned, &spec, &owner).await?;
        Ok(Built { fingerprint: store.fingerprint(), value: Arc::new(store) })
    })
}

pub(super) fn build_pipeline(common: &Arc<Common>, runner: &Context, id: AttemptId, spec: Arc<PipelineSpec>) -> Errand {
    let (owned, span) = (common.clone(), journal::pipeline_span(&spec));
    build(common, runner, id, span, async move {
        Ok(Built { fingerprint: Default::default(), value: Arc::new(searches::build(&owned, &spec)?) })
    })
}

fn build(
    common: &Arc<Common>,
    runner: &Context,
    id: AttemptId,
    span: Span,
    work: impl Future<Output = Result<Built, Failure>> + Send + 'static,
) -> Errand {
    let dropped = Event::Built(id, Err(Failure::new(FailureKind::Transient, "the build was abandoned")));
    start_apart(common, runner.child("build"), span, dropped, async move { Event::Built(id, work.await) })
}

pub(super) fn search(
    common: &Arc<Common>,
    group: Context,
    id: AttemptId,
    spec: Arc<PipelineSpec>,
    built: Built,
) -> Errand {
    let pipeline: Arc<Pipeline> = built.value.downcast().expect("the manager hands back what it was given");
    let (owned, own_group, span) = (common.clone(), group.clone(), journal::pipeline_span(&spec));
    let work = async move { match searches::run(&owned, id, &spec, &pipeline, &own_group).await {} };
    start_apart(common, group, span, Event::Searched(id), work)
}

pub(super) fn invoke(common: &Arc<Common>, serving: Serving, id: AttemptId, call: Invocation) -> Errand {
    let Serving { bundle, group, span, scrubber } = serving;
    let work = async move {
        let reply = guard::catching(async move { bundle.call(call.call, call.jobs).await }).await;
        Event::Returned(id, reply.map_or(Returned::Panicked, |reply| Returned::Answer(scrubbed(reply, &scrubber))))
    };
    let operation = start(common, &group, "function", Event::Returned(id, Returned::Dropped), work.instrument(span));
    Errand { operation, apart: None }
}

/// A refusal may quote any error. A table is the target's own data, and stays as it is.
fn scrubbed(reply: Reply, scrubber: &Scrubber) -> Reply {
    match reply.reason() {
        Some(reason) => Reply::message(reply.code(), &scrubber.scrub(&reason)),
        None => reply,
    }
}

/// With a group and a span of its own, by which it is named if it blocks its thread.
fn start_apart(
    common: &Arc<Common>,
    group: Context,
    span: Span,
    dropped: Event,
    work: impl Future<Output = Event> + Send + 'static,
) -> Errand {
    let operation = start(common, &group, "errand", dropped, work.instrument(span.clone()));
    Errand { operation, apart: Some((group, span)) }
}

/// Cancelling the operation drops the work.
fn start(
    common: &Arc<Common>,
    group: &Context,
    name: &'static str,
    dropped: Event,
    work: impl Future<Output = Event> + Send + 'static,
) -> Operation {
    let (operation, report) = (group.operation().start(), Report { common: common.clone(), event: Some(dropped) });
    // A refused task is dropped, which reports it like any other.
    _ = operation.spawn(name, async move {
        let mut report = report;
        report.event = Some(work.await);
    });
    operation
}

async fn examine(common: &Arc<Common>, group: &Context, subject: &Subject, scope: Scope) -> Result<Value, Failure> {
    match subject {
        Subject::Schema(module) => common.module(module).and_then(|it| guard::call(|| it.schema().clone())),
        Subject::Options(spec) => options(common, spec),
        Subject::Validity(spec) => common.validate(spec, scope, group).await.map(|()| Value::Null),
        Subject::Trial(spec, vnode) => {
            let (link, mut instance) = (Link { home: Home::new(vnode.clone()), ..Link::default() }, None);
            let checked =
                common.start(spec, &link, scope, group, &mut Samples::new(common.origin(spec)), &mut instance).await;
            checked.and(guard::call(|| drop(instance))).map(|()| Value::Null)
        }
        Subject::StoreSchema(kind) => Ok(Store::schema(*kind).clone()),
        Subject::StoreOptions(spec) => {
            Ok(Store::options(spec.id.kind, &spec.options).unwrap_or_else(|_| as_written(&spec.options)))
        }
        Subject::StoreTrial(spec) => {
            stores::build(common, spec, group).await?.test().await.map(Value::from).map_err(guard::secret_failure)
        }
        Subject::PipelineSchema(kind) => Ok(Pipeline::schema(*kind)),
        Subject::PipelineOptions(spec) => {
            let options = &spec.pipeline.options;
            Ok(Pipeline::options(spec.id().kind, options).unwrap_or_else(|_| as_written(options)))
        }
        Subject::PipelineTrial(spec) => searches::test(common, spec, group).await.map(Value::from),
    }
}

/// Options that cannot be read are shown as they were written, so that the form can mend them. They may also be fine,
/// with a reference where the module wants a number.
fn options(common: &Common, spec: &JobSpec) -> Result<Value, Failure> {
    let module = common.module(&spec.module)?;
    let read = |options: &Node| {
        guard::call(|| common.configure(&module, spec, options).map(|(read, _)| read.options())).flatten()
    };
    read(&spec.options).or_else(|_| {
        let mut options = read(&Node::default()).unwrap_or_default();
        for entry in spec.options.as_map().unwrap_or_default() {
            let alone = read(&Node::default().with(entry.key(), entry.value().clone()));
            options[entry.key()] =
                alone.map_or_else(|_| as_written(entry.value()), |mut read| read[entry.key()].take());
        }
        Ok(options)
    })
}

fn as_written(node: &Node) -> Value {
    match (node.as_map(), node.as_list()) {
        (Some(entries), _) => entries.iter().map(|entry| (entry.key(), as_written(entry.value()))).collect(),
        (_, Some(items)) => items.iter().map(as_written).collect(),
        (None, None) => node.as_str().into(),
    }
}
