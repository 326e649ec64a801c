//! Hands each event, and each step of the kernel, to the part that it concerns.

mod account;
mod errands;
mod functions;
mod jobs;
mod pipelines;
mod queries;
mod run;
mod stores;
mod tenants;
mod vnodes;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

use gleaner_kernel::{Cut, OpId, Step};
use gleaner_wire::control::{Call, Reply, Status, Uid};

use self::run::Phase;
use self::stores::Renewal;
use crate::containment::{Report, Work};
use crate::desk::{Desk, done};
use crate::job::{Job, Signal};
use crate::pipelines::Pipelines;
use crate::query::Revision;
use crate::refusals::Attempt;
use crate::request::{Author, JobRequest, Request};
use crate::route::{refusal, replayed, route};
use crate::sources::Sources;
use crate::{Census, Effect, Event, Exit, Failure, FailureKind, FullName, Settings, Wishes};

/// The state of all jobs, virtual nodes, stores, pipelines and Functions.
///
/// After [`start`](Self::start) and after each [`handle`](Self::handle), the driver carries out effects from
/// [`poll`](Self::poll) until there are none. It sends [`Event::Tick`] when [`next_deadline`](Self::next_deadline)
/// comes with no other event.
#[derive(Debug)]
pub struct Manager {
    desk: Desk,
    phase: Phase,
    jobs: BTreeMap<FullName, Job>,
    sources: Sources,
    pipelines: Pipelines,
    renewals: Vec<Renewal>,
    /// The discovered jobs that have worked and gone, oldest first.
    departed: VecDeque<FullName>,
    /// Each module's latest answer to `schema` that told of no failure.
    forms: BTreeMap<String, (Revision, Reply)>,
    broken_files: usize,
}

impl Manager {
    /// Announces the virtual nodes, the kinds of store and of pipeline, the modules, and the jobs that win their names.
    /// `worked` holds all that earlier processes were told to [remember](Effect::Remember).
    pub fn start(now: Instant, settings: Settings, worked: BTreeSet<FullName>, wishes: Wishes) -> Self {
        let (desk, (jobs, sources, pipelines, renewals, departed, forms)) =
            (Desk::new(now, settings, worked), Default::default());
        let mut manager =
            Self { desk, phase: Phase::Serving, jobs, sources, pipelines, renewals, departed, forms, broken_files: 0 };
        manager.begin_run(wishes);
        manager
    }

    /// Applies whatever has come due by `now`, and then one event.
    pub fn handle(&mut self, now: Instant, event: Event) {
        self.advance(now);
        match event {
            Event::Call(call) => self.admit(call),
            Event::Cancel(uid) => self.desk.kernel.cancel(&uid),
            Event::Changed(wishes) => self.change(wishes),
            Event::Rotate(wishes) => self.rotate(wishes),
            Event::Probed(generation, outcome) => self.probed(&generation, outcome),
            Event::Stuck(generation) => self.stuck(&generation),
            Event::Outdated(generation) => self.outdated(&generation),
            Event::Released(generation, parting) => self.released(&generation, parting),
            Event::Inspected(attempt, document) => self.inspected(attempt, document),
            Event::Built(attempt, built) => self.built(attempt, built),
            Event::Found(search, finding) => self.found(search, finding),
            Event::Searched(search) => self.searched(search),
            Event::Offered(bundle, offers) => self.desk.catalog.offer(&bundle, offers, &mut self.desk.effects),
            Event::Troubled(bundle, trouble) => self.troubled(&bundle, trouble),
            Event::Returned(attempt, returned) => self.returned(attempt, returned),
            Event::Tick => {}
            Event::Stop => self.stop(),
        }
        self.settle();
        self.pursue_rotation();
    }

    /// The next thing for the driver to do.
    pub fn poll(&mut self) -> Option<Effect> {
        self.desk.effects.pop_front()
    }

    /// When [`Event::Tick`] is next needed.
    pub fn next_deadline(&self) -> Option<Instant> {
        let own = match &self.phase {
            Phase::Serving => {
                let retries =
                    [self.desk.retries.next_due(), self.desk.stores.next_retry(), self.pipelines.next_retry()];
                retries.into_iter().flatten().chain(self.renewals.iter().map(|renewal| renewal.due)).min()
            }
            Phase::Rotating(rotation) => Some(rotation.deadline),
            Phase::Ended => return None,
        };
        [own, self.desk.kernel.next_deadline(), self.desk.containment.next_deadline()].into_iter().flatten().min()
    }

    /// Counts what it holds. This goes through all jobs and operations.
    pub fn census(&self) -> Census {
        let Desk { kernel, containment, catalog, retries, totals, worked, .. } = &self.desk;
        let mut census = Census {
            load: kernel.load(),
            attempts: containment.census(),
            broken_files: self.broken_files,
            failed_stores: self.desk.stores.all().filter(|store| store.failure.is_some()).count(),
            failed_pipelines: self.pipelines.all.values().filter(|it| it.needs_attention()).count(),
            invocations: catalog.open_calls(),
            retries: retries.len(),
            totals: *totals,
            ..Census::default()
        };
        for job in self.jobs.values() {
            let is_guess = || job.spec().is_guess(worked.contains(&job.spec().full_name));
            census.down += usize::from(matches!(job.status(), Status::Accepted | Status::Failed) && !is_guess());
            match job.status() {
                Status::Accepted => census.accepted += 1,
                Status::Running => census.running += 1,
                Status::Failed if job.listing().is_some() => census.failed += 1,
                Status::Failed if is_guess() => {}
                Status::Failed => {
                    census.failed += 1;
                    census.unlisted += 1;
                }
                Status::Disabled => census.disabled += 1,
            }
        }
        census
    }

    /// Describes each attempt that is contained or quarantined, for the log at exit.
    pub fn held(&self) -> impl Iterator<Item = String> {
        self.desk.containment.held()
    }

    fn advance(&mut self, now: Instant) {
        self.desk.now = now;
        self.desk.kernel.advance(now);
        self.desk.containment.advance(now, &mut self.desk.effects);
        self.settle();
    }

    fn admit(&mut self, call: Call) {
        let desk = &mut self.desk;
        let (uid, timeout, replayed) = (call.uid.clone(), call.timeout, replayed(&call));
        let attempt = Attempt::of(&call, &desk.settings, &desk.modules, desk.now);
        let request = match self.phase {
            Phase::Serving => route(call, &desk.settings, &desk.modules),
            Phase::Rotating(_) | Phase::Ended => {
                desk.totals.shutdown_rejected += 1;
                Request::Refuse(refusal(503, "the plugin is reloading or stopping; try again in a moment"))
            }
        };
        if let Some((op, attempt)) = desk.call(uid, timeout, request, replayed).zip(attempt) {
            desk.refusals.expect(op, attempt);
        }
    }

    /// Works until everything waits for the outside world. The kernel goes first, so a caller's deadline beats a fuse.
    fn settle(&mut self) {
        loop {
            if let Some(step) = self.desk.kernel.poll() {
                self.take_step(step);
            } else if let Some(report) = self.desk.containment.poll() {
                self.take_report(report);
            } else if !self.follow_sources() && !self.submit_retry() && !self.conclude_renewal() && !self.hasten_stop()
            {
                return;
            }
        }
    }

    /// Has each job whose best proposals have changed follow them. Returns whether there was one.
    fn follow_sources(&mut self) -> bool {
        self.desk.tenancies.contested.drain(..).for_each(|endpoint| self.sources.reconsider(&endpoint));
        let Phase::Serving = self.phase else { return false };
        let names = self.sources.decide(&mut self.desk);
        names.iter().for_each(|name| self.desk.submit(Request::Job(name.clone(), JobRequest::Follow)));
        !names.is_empty()
    }

    /// Queues one retry whose time has come. Returns whether there was one.
    fn submit_retry(&mut self) -> bool {
        let (Phase::Serving, now) = (&self.phase, self.desk.now) else { return false };
        let request =
            (self.desk.retries.pop_due(now).map(|(job, ticket)| Request::Job(job, JobRequest::Retry(ticket))))
                .or_else(|| self.desk.stores.pop_retry(now).map(|spec| Request::build(spec, Author::Retry)))
                .or_else(|| self.pipelines.pop_retry(now).map(|spec| Request::compile(spec, Author::Retry)));
        request.map(|request| self.desk.submit(request)).is_some()
    }

    /// An operation that is not finished by its step is waiting for foreign code, and so yields the jobs claim.
    fn take_step(&mut self, step: Step<Uid, Request>) {
        match step {
            Step::Stage(op) => self.stage(op),
            Step::Start(op, request) => {
                self.begin(op, request);
                self.desk.kernel.yield_claim(op);
            }
            Step::Resume(op) => {
                self.resume(op);
                self.desk.kernel.yield_claim(op);
            }
            Step::Interrupt(op) | Step::Dropped(op, _) => {
                self.interrupt_jobs(op);
                self.desk.abandon(op, done());
            }
            Step::Answer(uid, cut) => self.answer(uid, cut),
            Step::FailStop => self.exit(Exit::Dirty("interrupted commands keep overrunning".to_owned())),
        }
    }

    fn take_report(&mut self, report: Report) {
        let overdue = || Failure::new(FailureKind::Overdue, "it gave no result in two minutes");
        match report {
            Report::Waited(op, job, outcome) => self.desk.signal(op, job, Signal::Waited(outcome)),
            Report::Fused(Work::Generation(generation)) => self.report(&generation, Err(overdue())),
            Report::Fused(Work::Inspection(op)) => self.conclude_inspection(op, Err(overdue())),
            Report::Fused(Work::Invocation(op, _)) => self.desk.abandon(op, refusal(504, overdue().reason)),
            Report::Fused(Work::Search) => {}
        }
    }

    fn begin(&mut self, op: OpId, request: Request) {
        match request {
            Request::Refuse(reply) => self.desk.refuse(op, reply),
            Request::Function(call) => self.invoke(op, call),
            Request::Query(query) => self.query(op, query),
            Request::Job(job, request) => self.begin_job(op, &job, request),
            Request::Vnode(name, request) => self.begin_vnode(op, &name, request),
            Request::Store(id, request) => self.begin_store(op, &id, request),
            Request::Pipeline(id, request) => self.begin_pipeline(op, &id, request),
            Request::Wake(need, jobs) => self.wake(op, &need, jobs),
            Request::Switch(modules) => {
                self.switch(modules);
                self.desk.finish(op, done());
            }
        }
    }

    fn answer(&mut self, uid: Uid, cut: Cut) {
        if self.cut_renewal(&uid) {
            return;
        }
        self.desk.totals.timed_out += u64::from(cut == Cut::TimedOut);
        let reply = match (cut, &self.phase) {
            (Cut::Cancelled, _) => refusal(499, "the call was cancelled"),
            (Cut::TimedOut, _) => refusal(504, "the call did not finish in time"),
            (Cut::Closed, Phase::Serving | Phase::Rotating(_)) => refusal(499, "the plugin is reloading"),
            (Cut::Closed, Phase::Ended) => refusal(503, "the plugin is stopping"),
        };
        self.desk.emit(Effect::Reply(uid, reply));
    }
}
