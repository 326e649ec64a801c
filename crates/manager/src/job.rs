//! The life of one job.
//!
//! ```text
//! enable, restart, retry ─► probe each alternative ─┬─ one passes ─► retire the incumbent ─► released ─► install
//!                                                   └─ all fail ───► retire the incumbent, maybe plan a retry
//! ```
//!
//! The job's lane lets one operation in at a time, so there is at most one [`Attempt`].

use std::sync::Arc;

use gleaner_kernel::OpId;
use gleaner_wire::control::{ConfigFrame, Reply, SourceType, Status};

use crate::backoff::Streak;
use crate::desk::Desk;
use crate::route::Change;
use crate::{Effect, Failure, FailureKind, Generation, JobSpec, Next, Notice, listing};

#[derive(Debug)]
pub(crate) struct Job {
    /// In written order, and never empty.
    alternatives: Vec<Alternative>,
    /// The alternative that last passed, or else the first.
    chosen: usize,
    status: Status,
    /// The configuration that the daemon was told of. A job without one is absent as far as callers can see.
    listed: Option<Arc<JobSpec>>,
    slot: Slot,
    attempt: Option<Attempt>,
    streak: Streak,
}

#[derive(Debug)]
struct Alternative {
    spec: Arc<JobSpec>,
    /// How its last probe failed, if it did.
    failure: Option<Failure>,
}

/// Who has the right to the job's charts.
#[derive(Debug, PartialEq, Eq)]
enum Slot {
    Vacant,
    Installed(Generation),
    /// It takes no more samples, but its obsoletions may be yet to come.
    Retiring(Generation),
}

#[derive(Debug)]
struct Attempt {
    op: OpId,
    purpose: Purpose,
    alternative: usize,
    generation: Generation,
    stage: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Probing,
    /// It waits for the slot. The incumbent is gone, so there is no way back.
    Passed,
}

/// Why a job is probed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Enable,
    Restart,
    /// The manager's own idea.
    Unasked,
}

impl Job {
    pub(crate) fn new(specs: Vec<Arc<JobSpec>>) -> Self {
        Self {
            alternatives: specs.into_iter().map(|spec| Alternative { spec, failure: None }).collect(),
            chosen: 0,
            status: Status::Accepted,
            listed: None,
            slot: Slot::Vacant,
            attempt: None,
            streak: Streak::default(),
        }
    }

    pub(crate) fn spec(&self) -> &Arc<JobSpec> {
        &self.alternatives[self.chosen].spec
    }

    /// Whether the daemon knows this job as one of `module`.
    pub(crate) fn is_listed_under(&self, module: &str) -> bool {
        self.listed.as_ref().is_some_and(|spec| spec.module == module)
    }

    /// Tells the daemon the job's status. Creation makes the daemon send `enable`, so it is used only when needed.
    pub(crate) fn publish(&mut self, desk: &mut Desk) {
        let spec = self.spec().clone();
        match self.listed.replace(spec.clone()) {
            Some(listed) if listed.source == spec.source => {
                desk.publish(|plugin| ConfigFrame::Status(listing::job_id(plugin, &spec), self.status));
            }
            Some(_) | None => desk.publish(|plugin| listing::create_job(plugin, &spec, self.status)),
        }
    }

    pub(crate) fn change(&mut self, op: OpId, change: Change, desk: &mut Desk) {
        use Status::{Accepted, Disabled, Failed, Running};
        match (change, self.status) {
            (Change::Enable, Running) => self.conclude(op, success(), desk),
            (Change::Enable, Accepted | Failed | Disabled) => self.probe(op, Purpose::Enable, desk),
            (Change::Restart, Running | Failed) => self.probe(op, Purpose::Restart, desk),
            (Change::Restart, Accepted | Disabled) => {
                self.conclude(op, Reply::message(405, "the job cannot be restarted until it is enabled"), desk);
            }
            (Change::Disable, status) => {
                if status == Running {
                    desk.log(self.spec(), Notice::Stopped);
                }
                self.retire(desk);
                desk.retries.set(&self.spec().full_name, None);
                self.status = Disabled;
                self.conclude(op, success(), desk);
            }
        }
    }

    pub(crate) fn probe(&mut self, op: OpId, purpose: Purpose, desk: &mut Desk) {
        self.probe_from(0, op, purpose, desk);
    }

    pub(crate) fn probed(&mut self, generation: &Generation, outcome: Result<(), Failure>, desk: &mut Desk) {
        // News of a generation that was interrupted is void.
        let Some(attempt) = self.attempt.take_if(|attempt| attempt.generation == *generation) else { return };
        match outcome {
            Ok(()) => {
                self.attempt = Some(Attempt { stage: Stage::Passed, ..attempt });
                self.retire(desk);
                self.promote(desk);
            }
            Err(failure) => {
                self.reject(attempt.alternative, failure, attempt.op, attempt.purpose, desk);
                self.probe_from(attempt.alternative + 1, attempt.op, attempt.purpose, desk);
            }
        }
    }

    pub(crate) fn released(&mut self, generation: &Generation, desk: &mut Desk) {
        let vanished = || Failure::new(FailureKind::Transient, "the job ended unexpectedly");
        match &self.slot {
            Slot::Retiring(retiring) if retiring == generation => {
                self.slot = Slot::Vacant;
                self.promote(desk);
            }
            Slot::Installed(installed) if installed == generation => {
                self.slot = Slot::Vacant;
                let next = self.fail(self.chosen, FailureKind::Transient, desk);
                self.record(self.chosen, vanished(), next, desk);
                self.publish(desk);
            }
            Slot::Vacant | Slot::Installed(_) | Slot::Retiring(_) => self.probed(generation, Err(vanished()), desk),
        }
    }

    /// Abandons the probe and changes nothing, unless it has passed already.
    pub(crate) fn interrupt(&mut self, op: OpId, desk: &mut Desk) {
        if let Some(attempt) = self.attempt.take_if(|attempt| attempt.op == op && attempt.stage == Stage::Probing) {
            desk.emit(Effect::Retire(attempt.generation));
            desk.dismiss(op);
        }
    }

    /// Starts the first alternative from `first` on that can be probed at all. With none left, it does nothing.
    fn probe_from(&mut self, first: usize, op: OpId, purpose: Purpose, desk: &mut Desk) {
        for alternative in first..self.alternatives.len() {
            let spec = &self.alternatives[alternative].spec;
            let Some(reason) = spec.unsupported() else {
                let generation = desk.next_generation(&spec.full_name);
                desk.emit(Effect::Probe(generation.clone(), spec.clone()));
                self.attempt = Some(Attempt { op, purpose, alternative, generation, stage: Stage::Probing });
                return;
            };
            self.reject(alternative, Failure::new(FailureKind::Invalid, reason), op, purpose, desk);
        }
    }

    /// Installs the generation that has passed, once the slot is free.
    fn promote(&mut self, desk: &mut Desk) {
        let is_vacant = self.slot == Slot::Vacant;
        let Some(attempt) = self.attempt.take_if(|attempt| is_vacant && attempt.stage == Stage::Passed) else { return };
        self.chosen = attempt.alternative;
        self.alternatives[self.chosen].failure = None;
        self.slot = Slot::Installed(attempt.generation.clone());
        self.status = Status::Running;
        self.streak.succeed();
        desk.retries.set(&self.spec().full_name, None);
        desk.emit(Effect::Install(attempt.generation));
        desk.log(self.spec(), Notice::Started);
        self.conclude(attempt.op, success(), desk);
    }

    fn retire(&mut self, desk: &mut Desk) {
        if let Slot::Installed(generation) = &self.slot {
            desk.emit(Effect::Retire(generation.clone()));
            self.slot = Slot::Retiring(generation.clone());
        }
    }

    /// Takes in the failure of one alternative. That of the last one ends the operation.
    fn reject(&mut self, index: usize, failure: Failure, op: OpId, purpose: Purpose, desk: &mut Desk) {
        let next = if index + 1 < self.alternatives.len() {
            Next::Alternative
        } else {
            let (deciding, verdict) = self.verdict(&failure);
            self.give_up(deciding, verdict, op, purpose, desk)
        };
        self.record(index, failure, next, desk);
    }

    /// The first failure of the greatest kind, and whose it is, given that of the last alternative.
    fn verdict(&self, last: &Failure) -> (usize, Failure) {
        let mut verdict = (self.alternatives.len() - 1, last);
        for (index, alternative) in self.alternatives.iter().enumerate().rev().skip(1) {
            if let Some(failure) = alternative.failure.as_ref().filter(|failure| failure.kind >= verdict.1.kind) {
                verdict = (index, failure);
            }
        }
        (verdict.0, verdict.1.clone())
    }

    /// Ends an operation in which no alternative passed.
    fn give_up(&mut self, deciding: usize, verdict: Failure, op: OpId, purpose: Purpose, desk: &mut Desk) -> Next {
        let code = match (verdict.kind, purpose) {
            (FailureKind::Overdue, _) => 503,
            (_, Purpose::Restart) => 422,
            (_, Purpose::Enable | Purpose::Unasked) => 200,
        };
        desk.finish(op, Reply::message(code, &verdict.reason));
        if verdict.kind == FailureKind::Invalid && self.status == Status::Running {
            self.publish(desk);
            return Next::Nothing;
        }

        let is_news = purpose != Purpose::Unasked || self.status != Status::Failed;
        let next = self.fail(deciding, verdict.kind, desk);
        // Stock files try every usual address, and the dashboard should not list all that is not installed.
        let target_is_absent = !matches!(verdict.kind, FailureKind::Invalid | FailureKind::Overdue);
        if target_is_absent && self.spec().source.kind == SourceType::Stock {
            if let Some(listed) = self.listed.take() {
                desk.publish(|plugin| ConfigFrame::Delete(listing::job_id(plugin, &listed)));
            }
        } else if is_news {
            self.publish(desk);
        }
        next
    }

    /// Leaves the job failed, with a retry if the deciding alternative allows one.
    fn fail(&mut self, deciding: usize, kind: FailureKind, desk: &mut Desk) -> Next {
        self.retire(desk);
        self.status = Status::Failed;
        let spec = &self.alternatives[deciding].spec;
        let pause = self.streak.fail(spec, kind, desk.settings.seed);
        desk.retries.set(&spec.full_name, pause.map(|pause| desk.now + pause));
        pause.map_or(Next::Nothing, Next::Retry)
    }

    /// Keeps a failure, and tells the operator.
    fn record(&mut self, index: usize, failure: Failure, next: Next, desk: &mut Desk) {
        let Alternative { spec, failure: kept } = &mut self.alternatives[index];
        let is_repeat = kept.replace(failure.clone()).as_ref() == Some(&failure);
        let expected = is_repeat || (self.streak.is_guess(spec) && failure.kind != FailureKind::Invalid);
        desk.log(spec, Notice::Failed { failure, next, expected });
    }

    /// The reply goes first: the daemon derives a status of its own from it, which the frame then corrects.
    fn conclude(&mut self, op: OpId, reply: Reply, desk: &mut Desk) {
        desk.finish(op, reply);
        self.publish(desk);
    }
}

fn success() -> Reply {
    Reply::message(200, "")
}
