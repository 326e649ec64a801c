//! What the manager is told, and what it asks for.

use std::sync::Arc;
use std::time::Duration;

use gleaner_kernel::OpId;
use gleaner_wire::control::{Call, ConfigFrame, Reply, Uid};
use serde_json::Value;

use crate::{FullName, JobSpec};

/// Names one instance of a job's collector. No two are ever equal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Generation {
    pub(crate) serial: u64,
    pub(crate) job: FullName,
}

/// Something that has happened.
#[derive(Debug)]
pub enum Event {
    /// The daemon has called.
    Call(Call),
    /// A caller has given up.
    Cancel(Uid),
    /// An [`Effect::Probe`] has settled. A generation that has passed waits to be installed or retired.
    Probed(Generation, Result<(), Failure>),
    /// A generation has ended, for whatever reason, and will write no more.
    Released(Generation),
    /// An [`Effect::Inspect`] has given a document, or a reason why not.
    Inspected(OpId, Result<Value, String>),
    /// The [next deadline](crate::Manager::next_deadline) has come.
    Tick,
    /// The process is about to end, so whoever waits must be answered now.
    Stop,
}

/// Something to do. Effects are to be carried out in order.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    /// Answer a call.
    Reply(Uid, Reply),
    /// Tell the daemon about an object.
    Publish(ConfigFrame),
    /// Build a collector and run its check, writing nothing. Report [`Event::Probed`], and in the end
    /// [`Event::Released`].
    Probe(Generation, Arc<JobSpec>),
    /// Let a generation that has passed its probe write and collect.
    Install(Generation),
    /// Take no more samples from a generation, mark its charts obsolete if it has any, and end it.
    Retire(Generation),
    /// Ask a module for a document, and report [`Event::Inspected`].
    Inspect(OpId, Subject),
    /// Tell the operator about a job.
    Log(Arc<JobSpec>, Notice),
}

/// A document that only a module can give.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    /// The JSON Schema of this module's own options.
    Schema(String),
    /// This job's own options, with the module's defaults filled in.
    Options(Arc<JobSpec>),
}

/// Why a probe or a collection failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// What follows from it.
    pub kind: FailureKind,
    /// A sentence that is safe to show.
    pub reason: String,
}

impl Failure {
    /// A failure of this kind.
    pub fn new(kind: FailureKind, reason: impl ToString) -> Self {
        Self { kind, reason: reason.to_string() }
    }
}

/// The kinds of failure. When all of a job's alternatives fail, the greatest decides what happens next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FailureKind {
    /// The configuration cannot be read, so no collector was built.
    Invalid,
    /// The collector will fail in the same way each time.
    Permanent,
    /// The collector was cut off at its deadline.
    Overdue,
    /// The target is down, or gave a wrong answer.
    Transient,
    /// The target rejected the credentials. Trying often could lock the account.
    Credentials,
}

/// News of a job.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    /// It has been installed.
    Started,
    /// It has been disabled while it was running.
    Stopped,
    /// It will not run, because this configuration has the same full name and a better claim to it.
    Displaced(Arc<JobSpec>),
    /// A configuration has failed its probe.
    Failed {
        /// Why.
        failure: Failure,
        /// What happens now.
        next: Next,
        /// Whether this is no surprise: the same failure as last time, or a stock job's guess that has never worked.
        expected: bool,
    },
}

/// What follows a failed probe.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    /// The job's next alternative is probed.
    Alternative,
    /// The job is probed again after this long.
    Retry(Duration),
    /// Nothing, until someone asks.
    Nothing,
}
