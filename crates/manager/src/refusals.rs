//! The configurations that callers were refused. A caller sees the answer once, and nobody sees a replay's.

use std::collections::BTreeMap;
use std::time::Instant;

use gleaner_config::full_name;
use gleaner_kernel::OpId;
use gleaner_wire::control::{Call, Command, Reply, SourceType};
use gleaner_wire::field;

use crate::account::{Refusal, Target};
use crate::listing::{Id, parse_id};
use crate::route::{CONFIG, replayed};
use crate::{FullName, ModuleSpec, Settings, Source};

/// Callers choose the names, so there could be no end of them.
const MOST: usize = 1000;

#[derive(Debug, Default)]
pub(crate) struct Refusals {
    /// The calls that may yet be refused, or make a refusal moot.
    open: BTreeMap<OpId, Attempt>,
    last: BTreeMap<Key, Refusal>,
}

/// Jobs of two modules can have one full name, and are then one job.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Job(FullName),
    Other(String),
}

/// A call that adds, updates or removes something.
#[derive(Debug)]
pub(crate) struct Attempt {
    /// What is kept if it is refused, less the reason.
    refusal: Refusal,
    is_removal: bool,
}

impl Attempt {
    pub(crate) fn of(
        call: &Call,
        settings: &Settings,
        modules: &BTreeMap<String, ModuleSpec>,
        at: Instant,
    ) -> Option<Self> {
        let [id, word, given @ ..] = &call.args[..] else { return None };
        let command = Command::from_word(word).filter(|_| call.function == CONFIG)?;
        let name = |own: Option<&str>| match command {
            Command::Update | Command::Remove => own.map(str::to_owned),
            Command::Add if !given.is_empty() => Some(given.join("_").replace(':', "_")),
            _ => None,
        };
        let target = match parse_id(id, settings, modules)? {
            Id::Collector(module, job) => Target::Job { module: module.to_owned(), name: name(job.or(Some(module)))? },
            Id::Vnode(own) => Target::Vnode(name(own)?),
            Id::Store(kind, own) => Target::Store(format!("{kind}:{}", name(own)?)),
            Id::Pipeline(kind, own) => Target::Pipeline(format!("{kind}:{}", name(own)?)),
        };
        let source = Source { kind: SourceType::Dyncfg, text: field::clean(&call.source).into() };
        let refusal = Refusal { target, source, is_replay: replayed(call).is_some(), at, reason: String::new() };
        Some(Self { refusal, is_removal: command == Command::Remove })
    }
}

impl Refusals {
    pub(crate) fn expect(&mut self, op: OpId, attempt: Attempt) {
        self.open.insert(op, attempt);
    }

    pub(crate) fn conclude(&mut self, op: OpId, reply: &Reply) {
        let Some(Attempt { refusal, is_removal }) = self.open.remove(&op) else { return };
        let key = match &refusal.target {
            Target::Job { module, name } => Key::Job(full_name(module, name).into()),
            other => Key::Other(other.to_string()),
        };
        match (reply.code(), &key) {
            (400 | 403, _) if !is_removal => {
                self.keep(key, Refusal { reason: reply.reason().unwrap_or_default(), ..refusal });
            }
            // A job says for itself when it has taken a configuration, which may come from a file.
            (200..300, Key::Other(_)) => _ = self.last.remove(&key),
            // Other codes say to try again, or come after the configuration was taken.
            _ => {}
        }
    }

    fn keep(&mut self, key: Key, refusal: Refusal) {
        self.last.insert(key, refusal);
        if self.last.len() > MOST
            && let Some(oldest) = self.last.iter().min_by_key(|(_, it)| it.at).map(|(key, _)| key.clone())
        {
            self.last.remove(&oldest);
        }
    }

    /// The job has taken another configuration, or has gone.
    pub(crate) fn forget(&mut self, job: &FullName) {
        self.last.remove(&Key::Job(job.clone()));
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Refusal> {
        self.last.values()
    }
}
