//! From the words of a call to a request, or to the reason why it is none.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use gleaner_config::{
    DiscovererKind, Job, Node, Pipeline, PipelineId, Store, StoreId, StoreKind, Vnode, check_name_length, full_name,
};
use gleaner_kernel::Identity;
use gleaner_wire::control::{Call, Command, Reply, SourceType};
use gleaner_wire::field;

use crate::containment::Namespace;
use crate::listing::{self, Id};
use crate::query::{Query, Target};
use crate::request::{
    Author, Change, Draft, ECHO_TIMEOUT, JobRequest, PipelineRequest, Request, StoreRequest, Submission, VnodeDraft,
    VnodeRequest,
};
use crate::vnodes::Revision;
use crate::{JobSpec, ModuleSpec, PipelineSpec, Proposal, Settings, Source, StoreSpec};

/// The Function by which the daemon sends commands. It is the daemon's own, and is never announced.
pub(crate) const CONFIG: &str = "config";
/// The name of an object that is only tried out or written down, if the caller gives none.
const PLACEHOLDER: &str = "test";

pub(crate) fn route(call: Call, settings: &Settings, modules: &BTreeMap<String, ModuleSpec>) -> Request {
    if call.function == CONFIG {
        command(&call, settings, modules).unwrap_or_else(Request::Refuse)
    } else {
        Request::Function(call)
    }
}

/// Whether a call brings a configuration that the daemon has saved.
fn is_replay(call: &Call) -> bool {
    let command = call.args.get(1).and_then(|word| Command::from_word(word));
    call.function == CONFIG && call.timeout == ECHO_TIMEOUT && matches!(command, Some(Command::Add | Command::Update))
}

/// The id of the object whose saved configuration a call brings, if it brings one.
pub(crate) fn replayed(call: &Call) -> Option<String> {
    let [id, _, name @ ..] = &call.args[..] else { return None };
    is_replay(call).then(|| if name.is_empty() { id.clone() } else { format!("{id}:{}", name.join("_")) })
}

fn command(call: &Call, settings: &Settings, modules: &BTreeMap<String, ModuleSpec>) -> Result<Request, Reply> {
    let text = call.args.first().map_or("", String::as_str);
    let id = listing::parse_id(text, settings, modules);
    match id.ok_or_else(|| refusal(404, format_args!("there is no configuration `{text}`")))? {
        Id::Collector(module, job) => {
            let spec = modules.get(module).ok_or_else(|| unknown_module(module))?;
            let own = match (spec.is_single, job) {
                (true, None) => Some(module),
                (true, Some(_)) => return Err(refusal(404, format_args!("`{module}` has one job, with no name"))),
                (false, job) => job.map(job_name).transpose()?,
            };
            Order::read(call, own)?.for_job(module, spec, settings)
        }
        Id::Vnode(name) => Order::read(call, name.map(vnode_name).transpose()?)?.for_vnode(),
        Id::Store(kind, name) => Order::read(call, name)?.for_store(kind),
        Id::Pipeline(kind, name) => Order::read(call, name)?.for_pipeline(kind),
    }
}

/// A command for one object.
struct Order<'a> {
    call: &'a Call,
    command: Command,
    /// The name of the object, unless it is a template.
    own: Option<&'a str>,
    /// The name that follows the command.
    given: Option<String>,
}

impl<'a> Order<'a> {
    fn read(call: &'a Call, own: Option<&'a str>) -> Result<Self, Reply> {
        let [_, word, name @ ..] = &call.args[..] else { return Err(refusal(400, "the call names no command")) };
        let command = Command::from_word(word).ok_or_else(|| refusal(501, format_args!("`{word}` is no command")))?;
        Ok(Self { call, command, own, given: (!name.is_empty()).then(|| name.join("_").replace(':', "_")) })
    }

    fn for_job(&self, module: &str, spec: &ModuleSpec, settings: &Settings) -> Result<Request, Reply> {
        let target = |name| Target { module: module.to_owned(), full_name: full_name(module, name).into() };
        let change =
            |change| Ok(Request::Job(target(self.own()?).full_name, JobRequest::Change(module.into(), change)));
        let configure = |name: &str, misfit: u16| {
            let name = if spec.is_single { module } else { job_name(name)? };
            let job = Job::from_payload(module, name, &self.payload()?).map_err(|error| refusal(misfit, error))?;
            Ok::<_, Reply>(Arc::new(JobSpec::resolve(Proposal { job, source: self.source() }, spec, settings)))
        };
        let is_replay = is_replay(self.call);
        let draft = |name| configure(name, 400).map(|spec| Draft { spec, objection: None, is_replay });
        match self.command {
            Command::Schema => Ok(Request::Query(Query::Schema(module.to_owned(), self.own.map(target)))),
            Command::Get => Ok(Request::Query(Query::Get(target(self.own()?)))),
            Command::Userconfig => {
                let spec = configure(self.given.as_deref().unwrap_or(PLACEHOLDER), 400)?;
                Ok(Request::Query(Query::Userconfig(spec)))
            }
            Command::Test => {
                let spec = configure(self.trial_name(), 422)?;
                let body = self.call.payload.iter().map(|payload| &payload.body[..]);
                let twin = Identity::new(Namespace::Trial, body.chain([module.as_bytes(), spec.name.as_bytes()]));
                Ok(Request::Query(Query::Test(spec, twin)))
            }
            Command::Add => {
                let draft = draft(self.new_name()?)?;
                Ok(Request::Job(draft.spec.full_name.clone(), JobRequest::Add(draft)))
            }
            Command::Update => change(Change::Update(draft(self.own()?)?)),
            Command::Enable => change(Change::Enable),
            Command::Disable => change(Change::Disable),
            Command::Restart => change(Change::Restart),
            Command::Remove => change(Change::Remove),
        }
    }

    fn for_vnode(&self) -> Result<Request, Reply> {
        let read = |name| Vnode::from_payload(vnode_name(name)?, &self.payload()?).map_err(|error| refusal(400, error));
        let draft = |name| {
            let revision = Revision { vnode: read(name)?.into(), source: self.source() };
            Ok::<_, Reply>(VnodeDraft { revision, is_replay: is_replay(self.call) })
        };
        let change = |name: &str, request| Ok(Request::Vnode(name.to_owned(), request));
        match self.command {
            Command::Schema => Ok(Request::Query(Query::VnodeSchema)),
            Command::Get => Ok(Request::Query(Query::VnodeGet(self.own()?.to_owned()))),
            Command::Userconfig => {
                let name = vnode_name(self.given.as_deref().unwrap_or(PLACEHOLDER))?;
                Ok(Request::Query(Query::VnodeUserconfig(as_written(name, &self.payload()?))))
            }
            Command::Test => Ok(Request::Query(Query::VnodeTest(read(self.trial_name())?))),
            Command::Add => change(self.new_name()?, VnodeRequest::Add(draft(self.new_name()?)?)),
            Command::Update => change(self.own()?, VnodeRequest::Update(draft(self.own()?)?)),
            Command::Remove => change(self.own()?, VnodeRequest::Remove),
            Command::Enable | Command::Disable | Command::Restart => {
                Err(refusal(501, format_args!("a virtual node has no `{}`", self.command.word())))
            }
        }
    }

    fn for_store(&self, kind: StoreKind) -> Result<Request, Reply> {
        let id = |name: &str| StoreId::new(kind, name).map_err(|error| refusal(400, error));
        let read =
            |name| Ok::<_, Reply>(Arc::new(StoreSpec::new(Store::new(id(name)?, &self.payload()?), self.source())));
        let draft = |name| read(name).map(|spec| Submission { spec, author: self.author(), built: None });
        let change = |name, request| Ok(Request::Store(id(name)?, request));
        match self.command {
            Command::Schema => Ok(Request::Query(Query::StoreSchema(kind, self.own.map(id).transpose()?))),
            Command::Get => Ok(Request::Query(Query::StoreGet(id(self.own()?)?))),
            Command::Userconfig => Ok(Request::Query(Query::StoreUserconfig(read(self.trial_name())?))),
            Command::Test => {
                let (name, payload) = (self.own()?, self.call.payload.as_ref().filter(|it| !it.body.is_empty()));
                let parts = [kind.name().as_bytes(), name.as_bytes(), payload.map_or(&[], |it| &it.body[..])];
                let (spec, twin) =
                    (payload.map(|_| read(name)).transpose()?, Identity::new(Namespace::StoreTrial, parts));
                Ok(Request::Query(Query::StoreTest(id(name)?, spec, twin)))
            }
            Command::Add => change(self.new_name()?, StoreRequest::Put(draft(self.new_name()?)?)),
            Command::Update => change(self.own()?, StoreRequest::Update(draft(self.own()?)?)),
            Command::Remove => change(self.own()?, StoreRequest::Remove),
            Command::Enable | Command::Disable | Command::Restart => {
                Err(refusal(501, format_args!("a store has no `{}`", self.command.word())))
            }
        }
    }

    fn for_pipeline(&self, kind: &str) -> Result<Request, Reply> {
        let has_payload = matches!(self.command, Command::Add | Command::Test | Command::Userconfig);
        let unknown = || refusal(if has_payload { 400 } else { 404 }, DiscovererKind::UNKNOWN);
        let kind = DiscovererKind::named(kind).ok_or_else(unknown)?;
        let id = |name: &str| PipelineId::new(kind, name).map_err(|error| refusal(400, error));
        let read = |name| {
            let pipeline = Pipeline::from_payload(&id(name)?, &self.payload()?).map_err(|error| refusal(400, error))?;
            Ok::<_, Reply>(Arc::new(PipelineSpec { pipeline, source: self.source() }))
        };
        let submission = |name| read(name).map(|spec| Submission { spec, author: self.author(), built: None });
        let change = |name, request| Ok(Request::Pipeline(id(name)?, request));
        match self.command {
            Command::Schema => Ok(Request::Query(Query::PipelineSchema(kind, self.own.map(id).transpose()?))),
            Command::Get => Ok(Request::Query(Query::PipelineGet(id(self.own()?)?))),
            Command::Userconfig => Ok(Request::Query(Query::PipelineUserconfig(read(self.trial_name())?))),
            Command::Test => {
                let twin = Identity::new(Namespace::PipelineTrial, self.call.payload.iter().map(|it| &it.body[..]));
                Ok(Request::Query(Query::PipelineTest(read(self.trial_name())?, twin)))
            }
            Command::Add => change(self.new_name()?, PipelineRequest::Add(submission(self.new_name()?)?)),
            Command::Update => change(self.own()?, PipelineRequest::Update(submission(self.own()?)?)),
            Command::Enable => change(self.own()?, PipelineRequest::Enable),
            Command::Disable => change(self.own()?, PipelineRequest::Disable),
            Command::Remove => change(self.own()?, PipelineRequest::Remove),
            Command::Restart => Err(refusal(501, "a pipeline has no `restart`; disable and enable it")),
        }
    }

    fn author(&self) -> Author {
        if is_replay(self.call) { Author::Replay } else { Author::Caller }
    }

    fn own(&self) -> Result<&'a str, Reply> {
        self.own.ok_or_else(|| refusal(400, format_args!("`{}` is not for a template", self.command.word())))
    }

    fn new_name(&self) -> Result<&str, Reply> {
        match (self.own, &self.given) {
            (None, Some(name)) => Ok(name),
            (None, None) => Err(refusal(400, "`add` needs a name")),
            (Some(_), _) => Err(refusal(400, "`add` is only for a template")),
        }
    }

    fn trial_name(&self) -> &str {
        self.given.as_deref().or(self.own).unwrap_or(PLACEHOLDER)
    }

    fn payload(&self) -> Result<Node, Reply> {
        let node = match &self.call.payload {
            Some(payload) if payload.content_type == "application/json" => Node::from_json(&payload.body),
            Some(payload) => Node::from_yaml(&payload.body),
            None => Ok(Node::default()),
        };
        let node = node.map_err(|error| refusal(400, format_args!("the payload cannot be read: {error}")))?;
        if node.as_map().is_none() {
            return Err(refusal(400, format_args!("`{}` needs a map of options as its payload", self.command.word())));
        }
        Ok(node)
    }

    /// The caller's name is part of it, and may well hold an apostrophe.
    fn source(&self) -> Source {
        Source { kind: SourceType::Dyncfg, text: field::clean(&self.call.source).into() }
    }
}

/// A virtual node that may be unfinished, and is only to be written down.
fn as_written(name: &str, payload: &Node) -> Vnode {
    let text = |key| payload.get(key).and_then(Node::as_str).filter(|text| !text.is_empty());
    let labels = payload.get("labels").and_then(Node::as_map).unwrap_or_default().iter();
    Vnode {
        name: name.to_owned(),
        hostname: text("hostname").unwrap_or(name).to_owned(),
        guid: text("guid").unwrap_or_default().to_owned(),
        labels: labels.filter_map(|label| Some((label.key().into(), label.value().as_str()?.into()))).collect(),
        peer: None,
    }
}

/// A dot would part the type of the job's charts from their ids.
fn job_name(name: &str) -> Result<&str, Reply> {
    if name.contains('.') { Err(refusal(400, "a job's name cannot hold '.'")) } else { vnode_name(name) }
}

fn vnode_name(name: &str) -> Result<&str, Reply> {
    check_name_length(name).map_err(|error| refusal(400, error))?;
    let is_unfit = |c: &char| matches!(c, ':' | '=' | '\'' | '"' | '\\') || c.is_control() || c.is_whitespace();
    match name.chars().find(is_unfit) {
        Some(unfit) => Err(refusal(400, format_args!("a name cannot hold {unfit:?}"))),
        None if name.is_empty() => Err(refusal(400, "the name is empty")),
        None => Ok(name),
    }
}

pub(crate) fn unknown_module(module: &str) -> Reply {
    refusal(404, format_args!("the module `{module}` is unknown or switched off"))
}

pub(crate) fn refusal(code: u16, why: impl Display) -> Reply {
    Reply::message(code, &why.to_string())
}
