//! What all jobs share, and the ways in which a job acts on the world.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use gleaner_kernel::{Kernel, OpId};
use gleaner_wire::control::{ConfigFrame, Reply, Uid};

use crate::retries::Retries;
use crate::route::Request;
use crate::{Effect, FullName, Generation, JobSpec, Notice, Settings};

#[derive(Debug)]
pub(crate) struct Desk {
    pub(crate) settings: Settings,
    /// The time of the event that is being handled.
    pub(crate) now: Instant,
    pub(crate) kernel: Kernel<Uid, FullName, Request>,
    pub(crate) retries: Retries,
    pub(crate) effects: VecDeque<Effect>,
    generations: u64,
}

impl Desk {
    pub(crate) fn new(now: Instant, settings: Settings) -> Self {
        let (kernel, retries, effects) = Default::default();
        Self { settings, now, kernel, retries, effects, generations: 0 }
    }

    pub(crate) fn emit(&mut self, effect: Effect) {
        self.effects.push_back(effect);
    }

    /// Queues a request that nobody waits for.
    pub(crate) fn submit(&mut self, request: Request) {
        self.kernel.submit(request.lane(), request);
    }

    /// Ends an operation, and answers its caller if one is still waiting.
    pub(crate) fn finish(&mut self, op: OpId, reply: Reply) {
        if let Some(uid) = self.kernel.finish(op) {
            self.emit(Effect::Reply(uid, reply));
        }
    }

    /// Ends an operation that has no caller, or whose caller the kernel has answered.
    pub(crate) fn dismiss(&mut self, op: OpId) {
        self.finish(op, Reply::message(499, "the command was abandoned"));
    }

    /// Sends a frame to a daemon that understands it. An older one would end the run.
    pub(crate) fn publish(&mut self, frame: impl FnOnce(&str) -> ConfigFrame) {
        if self.settings.dyncfg {
            self.emit(Effect::Publish(frame(&self.settings.plugin)));
        }
    }

    pub(crate) fn log(&mut self, spec: &Arc<JobSpec>, notice: Notice) {
        self.emit(Effect::Log(spec.clone(), notice));
    }

    pub(crate) fn next_generation(&mut self, job: &FullName) -> Generation {
        self.generations += 1;
        Generation { serial: self.generations, job: job.clone() }
    }
}
