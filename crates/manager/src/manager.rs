//! Hands each event to the kernel or to the job that it concerns.

use std::collections::BTreeMap;
use std::time::Instant;

use gleaner_kernel::{Caller, Cut, OpId, Step};
use gleaner_wire::control::{Call, Reply};
use serde_json::Value;

use crate::desk::Desk;
use crate::job::{Job, Purpose};
use crate::route::{Request, Target};
use crate::{Effect, Event, FullName, JobSpec, ModuleSpec, Notice, Proposal, Subject, form, listing, sources};

/// What stays the same for a whole run.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The plugin's name, which starts every id. It must hold no white space or quote.
    pub plugin: String,
    /// The modules that are switched on, by name.
    pub modules: BTreeMap<String, ModuleSpec>,
    /// No job collects more often than once in this many seconds.
    pub min_update_every: u32,
    /// Whether the daemon understands `CONFIG` frames. If not, none is sent and jobs start by themselves.
    pub dyncfg: bool,
    /// Whether a person is watching instead of a daemon, so that nobody will send `enable`.
    pub terminal: bool,
    /// Varies the pauses between retries from one process to another.
    pub seed: u64,
}

impl Settings {
    /// The interval of a job of `module` that asks for `wish`.
    pub(crate) fn interval(&self, wish: Option<u32>, module: &ModuleSpec) -> u32 {
        wish.unwrap_or(module.update_every).max(self.min_update_every).max(1)
    }
}

/// The state of all jobs.
///
/// After [`start`](Self::start) and after each [`handle`](Self::handle), the driver carries out effects from
/// [`poll`](Self::poll) until there are none. It sends [`Event::Tick`] when [`next_deadline`](Self::next_deadline)
/// comes with no other event.
#[derive(Debug)]
pub struct Manager {
    desk: Desk,
    jobs: BTreeMap<FullName, Job>,
    inspections: BTreeMap<OpId, Subject>,
}

impl Manager {
    /// Announces the modules, then the jobs that win their names. Proposals for other modules are ignored.
    pub fn start(now: Instant, settings: Settings, proposals: Vec<Proposal>) -> Self {
        let specs = proposals.into_iter().filter_map(|proposal| JobSpec::resolve(proposal, &settings));
        let selection = sources::select(specs);
        let waits_for_enable = settings.dyncfg && !settings.terminal;
        let modules: Vec<_> = settings.modules.keys().cloned().collect();

        let mut manager = Self { desk: Desk::new(now, settings), jobs: BTreeMap::new(), inspections: BTreeMap::new() };
        for module in modules {
            manager.desk.publish(|plugin| listing::create_template(plugin, &module));
        }
        for (loser, winner) in selection.displaced {
            manager.desk.log(&loser, Notice::Displaced(winner));
        }
        for (name, alternatives) in selection.winners {
            let mut job = Job::new(alternatives);
            if waits_for_enable {
                job.publish(&mut manager.desk);
            } else {
                manager.desk.submit(Request::Start(name.clone()));
            }
            manager.jobs.insert(name, job);
        }
        manager.run_kernel();
        manager
    }

    /// Applies one event, and whatever has come due by `now`.
    pub fn handle(&mut self, now: Instant, event: Event) {
        self.advance(now);
        let desk = &mut self.desk;
        match event {
            Event::Call(call) => self.admit(call),
            Event::Cancel(uid) => desk.kernel.cancel(now, &uid),
            Event::Probed(generation, outcome) => {
                self.with_job(&generation.job, |job, desk| job.probed(&generation, outcome, desk));
            }
            Event::Released(generation) => self.with_job(&generation.job, |job, desk| job.released(&generation, desk)),
            Event::Inspected(op, document) => self.inspected(op, document),
            Event::Tick => {}
            Event::Stop => desk.kernel.close(now),
        }
        self.run_kernel();
    }

    /// The next thing for the driver to do.
    pub fn poll(&mut self) -> Option<Effect> {
        self.desk.effects.pop_front()
    }

    /// When a call times out or a retry is due, whichever comes first.
    pub fn next_deadline(&self) -> Option<Instant> {
        [self.desk.kernel.next_deadline(), self.desk.retries.next_due()].into_iter().flatten().min()
    }

    fn advance(&mut self, now: Instant) {
        self.desk.now = now;
        self.desk.kernel.advance(now);
        while let Some((ticket, job)) = self.desk.retries.pop_due(now) {
            self.desk.submit(Request::Retry(job, ticket));
        }
        self.run_kernel();
    }

    fn admit(&mut self, call: Call) {
        let desk = &mut self.desk;
        let request = Request::of(&call, &desk.settings);
        let caller = Caller { uid: call.uid.clone(), deadline: desk.now + call.timeout, overdue: request.overdue() };
        if let Err(refusal) = desk.kernel.call(desk.now, caller, request.lane(), request) {
            desk.emit(Effect::Reply(call.uid, Reply::message(400, &refusal.to_string())));
        }
    }

    fn run_kernel(&mut self) {
        while let Some(step) = self.desk.kernel.poll() {
            match step {
                Step::Start(op, request) => self.begin(op, request),
                Step::Interrupt(op, Some(job)) => self.with_job(&job, |job, desk| job.interrupt(op, desk)),
                Step::Interrupt(op, None) => {
                    self.inspections.remove(&op);
                    self.desk.dismiss(op);
                }
                Step::Answer(uid, cut) => {
                    let reply = match cut {
                        Cut::Cancelled => Reply::message(499, "the call was cancelled"),
                        Cut::TimedOut => Reply::message(504, "the call did not finish in time"),
                        Cut::Closed => Reply::message(503, "the plugin is stopping"),
                    };
                    self.desk.emit(Effect::Reply(uid, reply));
                }
            }
        }
    }

    fn begin(&mut self, op: OpId, request: Request) {
        let Self { desk, jobs, .. } = self;
        match request {
            Request::Refuse(reply) => desk.finish(op, reply),
            Request::Schema(module) => self.inspect(op, Subject::Schema(module)),
            Request::Get(target) => match find(jobs, &target).map(|job| job.spec().clone()) {
                Ok(spec) => self.inspect(op, Subject::Options(spec)),
                Err(absent) => desk.finish(op, absent),
            },
            Request::Change(target, change) => match find(jobs, &target) {
                Ok(job) => job.change(op, change, desk),
                Err(absent) => desk.finish(op, absent),
            },
            Request::Retry(job, ticket) if !desk.retries.is_valid(&job, ticket) => desk.dismiss(op),
            Request::Start(job) | Request::Retry(job, _) => {
                self.with_job(&job, |job, desk| job.probe(op, Purpose::Unasked, desk));
            }
        }
    }

    fn inspect(&mut self, op: OpId, subject: Subject) {
        self.inspections.insert(op, subject.clone());
        self.desk.emit(Effect::Inspect(op, subject));
    }

    fn inspected(&mut self, op: OpId, document: Result<Value, String>) {
        let Some(subject) = self.inspections.remove(&op) else { return };
        let settings = &self.desk.settings;
        let reply = match (subject, document) {
            (Subject::Schema(module), Ok(own)) => {
                Reply::json(&form::schema(&module, settings.interval(None, &settings.modules[&module]), own))
            }
            (Subject::Options(spec), Ok(own)) => Reply::json(&form::config(&spec, own)),
            (Subject::Schema(_) | Subject::Options(_), Err(reason)) => Reply::message(500, &reason),
        };
        self.desk.finish(op, reply);
    }

    fn with_job(&mut self, name: &FullName, act: impl FnOnce(&mut Job, &mut Desk)) {
        if let Some(job) = self.jobs.get_mut(name) {
            act(job, &mut self.desk);
        }
    }
}

fn find<'a>(jobs: &'a mut BTreeMap<FullName, Job>, target: &Target) -> Result<&'a mut Job, Reply> {
    let job = jobs.get_mut(&target.full_name).filter(|job| job.is_listed_under(&target.module));
    job.ok_or_else(|| Reply::message(404, "there is no such job"))
}

#[cfg(test)]
mod tests;
