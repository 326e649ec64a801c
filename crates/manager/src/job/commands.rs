//! What callers, sources and the retry queue can ask of a job, in each of its states.

use std::slice;
use std::sync::Arc;

use gleaner_kernel::OpId;
use gleaner_wire::control::Status::{Accepted, Disabled, Failed, Running};

use super::round::Purpose;
use super::{Alternative, Job, State};
use crate::desk::{Desk, accepted, done};
use crate::request::Draft;
use crate::retries::Trigger;
use crate::route::refusal;
use crate::tenancy::Need;
use crate::{Failure, FailureKind, Generation, JobSpec, Notice};

impl Job {
    /// Takes a caller's configuration in place of whatever it had, and waits to be enabled.
    pub(crate) fn add(&mut self, op: OpId, spec: &Arc<JobSpec>, desk: &mut Desk) {
        self.configure(slice::from_ref(spec), desk);
        self.accept();
        desk.finish_job(op, &self.name, accepted());
        self.announce(desk);
        if !desk.settings.expects_enable() {
            desk.retries.set(&self.name, Trigger::Time(desk.now));
        }
    }

    pub(crate) fn update(&mut self, op: OpId, Draft { spec, objection, is_replay }: Draft, desk: &mut Desk) {
        let objection = objection.or_else(|| desk.lack(&spec));
        let reply = match (self.status(), objection.filter(|it| !is_replay || it.kind != FailureKind::Dependency)) {
            (Accepted, _) => refusal(403, "the job cannot be updated until it has been enabled or disabled"),
            (Running, _) if self.is_edited() && self.spec().runs_like(&spec) => done(),
            (Running | Failed, None | Some(Failure { kind: FailureKind::Dependency, .. })) => {
                return self.begin_round(op, Purpose::Update, spec, desk);
            }
            (Running | Failed | Disabled, Some(objection)) => objection.refusal(400),
            (Disabled, None) => {
                self.configure(&[spec], desk);
                done()
            }
        };
        self.conclude(op, reply, desk);
    }

    pub(crate) fn enable(&mut self, op: OpId, desk: &mut Desk) {
        match self.status() {
            Running => self.conclude(op, done(), desk),
            Accepted | Failed | Disabled => self.probe(op, Purpose::Enable, desk),
        }
    }

    pub(crate) fn restart(&mut self, op: OpId, desk: &mut Desk) {
        match self.status() {
            Running | Failed => self.probe(op, Purpose::Restart, desk),
            Accepted | Disabled => self.conclude(op, refusal(405, "enable the job before restarting it"), desk),
        }
    }

    pub(crate) fn disable(&mut self, op: OpId, desk: &mut Desk) {
        self.stop(desk);
        self.conclude(op, done(), desk);
    }

    pub(crate) fn retry(&mut self, op: OpId, desk: &mut Desk) {
        self.probe(op, Purpose::Unasked, desk);
    }

    /// Restarts it if this is the generation that runs.
    pub(crate) fn refresh(&mut self, outdated: &Generation, desk: &mut Desk) {
        if let State::Running(incumbent) = &self.state
            && incumbent.generation == *outdated
        {
            desk.log(&incumbent.spec, Notice::Outdated);
            desk.retries.set(&self.name, Trigger::Time(desk.now));
        }
    }

    /// Probes it again if it still gains from this virtual node or store.
    pub(crate) fn wake(&mut self, op: OpId, need: &Need, desk: &mut Desk) {
        if (self.status() == Failed && self.gains_from(need, desk)) || self.is_stale(desk) {
            self.retry(op, desk);
        } else {
            desk.finish_job(op, &self.name, done());
        }
    }

    /// Takes on what its sources offer now, and is disturbed no more than that requires.
    pub(crate) fn follow(&mut self, specs: &[Arc<JobSpec>], desk: &mut Desk) {
        if self.alternatives.iter().map(|it| &it.spec).eq(specs) {
            return;
        }
        // It runs on if only alternatives that it has beaten come before its own.
        let is_beaten = |spec: &&Arc<JobSpec>| self.alternatives[..self.chosen].iter().any(|it| it.spec == **spec);
        let place = specs.iter().take_while(|spec| *spec != self.spec() && is_beaten(spec)).count();
        if self.runs_as_configured() && specs.get(place) == Some(self.spec()) {
            (self.alternatives, self.chosen) = (specs.iter().map(Alternative::untried).collect(), place);
            return;
        }
        // An edit may yet fail, so the incumbent stays for now. What has been withdrawn has no such right.
        if self.incumbent().is_some_and(|it| specs[0].source.kind < it.spec.source.kind) {
            self.enter(State::Accepted(None), desk);
        }
        self.configure(specs, desk);
        self.introduce(desk);
    }

    /// Has a configuration from a source enabled: by the daemon, or else by the manager itself.
    pub(crate) fn introduce(&mut self, desk: &mut Desk) {
        if desk.settings.expects_enable() {
            self.accept();
            return self.announce(desk);
        }
        match self.status() {
            Disabled => return self.publish(desk),
            Failed => self.accept(),
            Accepted | Running => {}
        }
        desk.retries.set(&self.name, Trigger::Time(desk.now));
    }

    fn accept(&mut self) {
        self.state = State::Accepted(self.shift(State::Disabled));
    }

    fn probe(&mut self, op: OpId, purpose: Purpose, desk: &mut Desk) {
        self.begin_round(op, purpose, self.alternatives[0].spec.clone(), desk);
    }
}
