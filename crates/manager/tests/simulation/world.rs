//! One history: who acts when, and the loop that stands between them and the manager.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use gleaner_manager::{Census, Effect, Event, FullName, Manager, Settings};
use gleaner_wire::control::Command::Update;
use gleaner_wire::control::{Call, Status, Uid};

use crate::cast::{PLUGIN, Thing};
use crate::collectors::{Collectors, Instance, Phase};
use crate::coverage::{Corner, Coverage};
use crate::daemon::{Daemon, Order};
use crate::fate::{Arrival, Fate, SECOND, Time};
use crate::files::{Entry, Files};
use crate::intent::Intent;
use crate::invariants::pipelines::{self, PipelineWatch};
use crate::invariants::stores::StoreWatch;
use crate::invariants::{self, Open, Watch, ensure};
use crate::ranking::Taken;
use crate::rest::Past;
use crate::searches::Targets;
use crate::succession::Succession;
use crate::trace::{self, Trace};
use crate::user;

/// Longer than the longest pause between retries.
const PATIENCE: Time = 610 * SECOND;
/// A world that needs more steps than this to come to rest never will.
const MOST_STEPS: u64 = 20_000;

pub(crate) struct World<'a> {
    pub(crate) manager: Manager,
    pub(crate) daemon: Daemon,
    pub(crate) files: Files,
    pub(crate) collectors: Collectors,
    pub(crate) intent: Intent,
    /// The jobs that the manager has asked to be remembered.
    pub(crate) worked: BTreeSet<FullName>,
    pub(crate) store_watch: StoreWatch,
    pub(crate) pipeline_watch: PipelineWatch,
    targets: Targets,
    fate: Fate,
    watch: Watch,
    /// As of the last step.
    census: Census,
    /// The same, if the manager had nothing to do then and a store was open.
    holders: Vec<Entry>,
    epoch: Instant,
    coverage: &'a mut Coverage,
    trace: &'a mut Trace,
}

impl<'a> World<'a> {
    pub(crate) fn new(seed: u64, coverage: &'a mut Coverage, trace: &'a mut Trace) -> Self {
        let (mut fate, epoch) = (Fate::new(seed), Instant::now());
        let (daemon, files) = (Daemon::new(&mut fate), Files::new(&mut fate));
        let (collectors, intent, worked, watch, census) = Default::default();
        let manager = start(epoch, &mut fate, &daemon, &files, BTreeSet::new(), trace);
        let store_watch = StoreWatch::new(Succession::new(fate.now, &files));
        let (pipeline_watch, targets) = (PipelineWatch::new(&files, &daemon), Targets::new(&mut fate));
        Self {
            manager,
            daemon,
            files,
            collectors,
            intent,
            worked,
            store_watch,
            pipeline_watch,
            targets,
            fate,
            watch,
            census,
            holders: Vec::new(),
            epoch,
            coverage,
            trace,
        }
    }

    pub(crate) fn play(mut self) {
        self.conclude_step();
        // Coming to rest is what shows a lost update, and the next change may mend it, so there are several rounds.
        let faults = self.fate.faults;
        for _ in 0..3 {
            self.fate.faults = faults;
            let pace = self.fate.pick(&[10, 300, 3 * SECOND, 30 * SECOND]);
            for _ in 0..self.fate.below(80) {
                let pause = if self.fate.chance(30) { 0 } else { self.fate.below(pace) };
                self.run_until(self.fate.now + pause);
                self.stir();
            }
            self.come_to_rest();
            self.check_rest(Past::Faults);
            self.cover_rest();
        }
        self.rotate();
        self.come_to_rest();
        self.check_rest(Past::Calm);
        self.files = Files::default();
        self.daemon.saved.clear();
        self.rotate();
        self.come_to_rest();
        self.check_empty();
    }

    /// Counts the corners that a check at rest has seen.
    fn cover_rest(&mut self) {
        let proposed = self.pipeline_watch.proposed();
        for (pipeline, key, _, entry) in &proposed {
            let (name, is_taken) = (entry.thing.full_name, self.taken(*entry) == Taken::Surely);
            self.coverage.count(Corner::TakenEndpoint, is_taken && self.files.is_on(entry.thing));
            self.coverage.count(Corner::ProposalWithoutModule, !self.files.is_on(entry.thing));
            if self.collectors.running(name).is_some_and(|it| it.entry() == *entry) {
                let mut rivals = proposed.iter().filter(|(.., it)| it.thing.full_name == name);
                self.coverage.count(Corner::RivalPipelines, rivals.clone().any(|it| it.0 != *pipeline));
                self.coverage.count(Corner::RivalGroups, rivals.any(|it| it.0 == *pipeline && it.1 != *key));
                self.coverage.count(Corner::DiscoveryWithoutDaemon, !self.daemon.configures());
            }
        }
    }

    /// Lets somebody do something.
    fn stir(&mut self) {
        let Self { daemon, fate, watch, .. } = self;
        if fate.has_discovery && fate.chance(25) {
            return self.collectors.searches.act_up(fate, &mut self.targets);
        }
        match fate.below(100) {
            0..44 if daemon.configures() => user::command(daemon, fate),
            44..47 if daemon.configures() => user::blunder(daemon, fate),
            47..59 => user::call_function(daemon, fate),
            59..65 => {
                let by_users = watch.open.iter().filter(|(_, it)| it.request.order.is_none_or(|order| !order.is_echo));
                fate.among(by_users).into_iter().for_each(|(uid, _)| daemon.cancel(fate, uid.clone()));
            }
            65..67 => self.repeat_a_call(),
            67..77 => self.collectors.act_up(fate),
            77..80 => {
                self.files.edit(fate);
                self.rotate();
            }
            80 => self.restart(),
            // The whole process stands still, as under a debugger or on a starved machine.
            81 => fate.now += fate.below(4 * SECOND),
            _ => {
                (0..=fate.below(2)).for_each(|_| self.files.edit(fate));
                self.intent.files_changed(&self.files, self.is_busy());
                self.store_watch.succession.files_changed(self.fate.now, &self.files);
                self.pipeline_watch.files_changed(&self.files);
                self.step(Event::Changed(self.files.wishes()));
            }
        }
    }

    fn rotate(&mut self) {
        self.watch.rotate(self.fate.now);
        self.step(Event::Rotate(self.files.wishes()));
    }

    /// Ends the process, in good order or not, and starts another.
    fn restart(&mut self) {
        if self.fate.goes_wrong() {
            self.worked.clear();
        } else {
            self.tell(Event::Stop);
            self.take_effects().iter().for_each(|effect| self.carry_out(effect));
            ensure!(OneAnswer, self.watch.open.is_empty(), "a stop leaves {:?} unanswered", self.watch.open.keys());
        }
        self.respawn();
    }

    fn respawn(&mut self) {
        self.fate.forget_plans();
        self.daemon.disconnect();
        (self.collectors, self.watch) = Default::default();
        self.begin_run();
        let (now, worked) = (self.instant(), self.worked.clone());
        self.manager = start(now, &mut self.fate, &self.daemon, &self.files, worked, self.trace);
        self.conclude_step();
    }

    fn begin_run(&mut self) {
        self.intent = Intent::default();
        self.store_watch = StoreWatch::new(Succession::new(self.fate.now, &self.files));
        self.pipeline_watch = PipelineWatch::new(&self.files, &self.daemon);
    }

    fn repeat_a_call(&mut self) {
        let Some(open) = self.fate.among(self.watch.open.values()).filter(|_| !self.is_overdue()) else { return };
        let call = open.request.call.clone();
        self.tell(Event::Call(call.clone()));
        let effects = self.take_effects();
        effects.iter().take(1).for_each(|refusal| self.trace.effect(refusal));
        effects.iter().skip(1).for_each(|effect| self.carry_out(effect));
        invariants::check_duplicate(&call.uid, &effects, &self.census);
        self.conclude_step();
    }

    /// Stops the faults, lets all slow work end, waits out every retry, and lets what that has started end too.
    fn come_to_rest(&mut self) {
        self.trace.note(|| "the faults stop".to_owned());
        self.fate.faults = 0;
        let limit = self.coverage.steps + MOST_STEPS;
        for patience in [PATIENCE, 0] {
            while let Some(at) = self.fate.next_time().or_else(|| self.wake_up().filter(|_| self.is_busy())) {
                self.run_until(at);
                ensure!(Progress, self.coverage.steps < limit, "the world does not come to rest");
            }
            self.run_until(self.fate.now + patience);
        }
    }

    fn is_busy(&self) -> bool {
        invariants::operations(&self.census) > 0
    }

    fn run_until(&mut self, end: Time) {
        let limit = self.coverage.steps + MOST_STEPS;
        loop {
            ensure!(Progress, self.coverage.steps < limit, "the manager and the daemon keep each other busy");
            let (arrival, wake_up) = (self.fate.next_time(), self.wake_up());
            let Some(at) = arrival.into_iter().chain(wake_up).min().filter(|at| *at <= end) else { break };
            self.fate.now = self.fate.now.max(at);
            // A tick that is due has no right to come before an event that is due.
            if arrival.is_none_or(|arrival| arrival > self.fate.now) || (self.is_overdue() && self.fate.chance(50)) {
                self.step(Event::Tick);
                continue;
            }
            match self.fate.take_next() {
                Some(Arrival::Request(request)) => {
                    let call = request.call.clone();
                    self.store_watch.succession.called(self.fate.now, &request);
                    self.pipeline_watch.called(&request);
                    self.watch.called(self.fate.now, request);
                    self.step(Event::Call(call));
                }
                Some(Arrival::Event(event)) if self.collectors.can_report(&event) => self.step(event),
                Some(Arrival::Event(_)) | None => {}
            }
        }
        self.fate.now = self.fate.now.max(end);
    }

    fn step(&mut self, event: Event) {
        // Otherwise the event is not the only cause of the effects.
        let is_sole_cause = !self.is_overdue();
        let is_late_news = invariants::is_late_news(&event, &self.collectors);
        let is_alone = match event {
            Event::Call(_) => !invariants::may_unpark(&self.census),
            Event::Probed(..) | Event::Inspected(..) | Event::Built(..) | Event::Cancel(_) => {
                invariants::operations(&self.census) <= 1
            }
            _ => false,
        };
        let (is_tick, is_change) = (matches!(event, Event::Tick), matches!(event, Event::Changed(_)));
        let is_supply = matches!(event, Event::Built(attempt, _) if self.store_watch.is_expected(attempt));
        // Only then have the jobs caught up with all that they were asked to be.
        let is_quiet = is_sole_cause && !self.is_busy() && !matches!(event, Event::Rotate(_));
        let (stores, holders) = (self.collectors.stores.open.clone(), std::mem::take(&mut self.holders));
        // A call that succeeds may let an earlier one have its turn, and be refused.
        let caller = if let Event::Call(call) = &event { Some(call.uid.clone()) } else { None };
        let is_apart = self.watch.rotating.is_none() && !invariants::may_unpark(&self.census);
        let pipeline = self.pipeline_behind(&event).filter(|_| is_sole_cause && is_apart);
        let proposed = pipeline.map(|_| self.pipeline_watch.proposed());
        self.tell(event);
        let effects = self.take_effects();
        let stopped = invariants::stopped(&effects, &self.collectors);
        let ousted: Vec<_> = stopped.iter().filter(|job| is_quiet && self.is_confirmed(job)).collect();
        let rejection = effects.iter().find_map(|effect| self.rejection(effect, caller.as_ref()));
        for effect in &effects {
            if is_tick {
                self.coverage.timed_effect(self.fate.now, effect, &self.collectors);
            }
            // Nothing wakes a job that is only accepted, so it must have been waiting.
            if let (true, Effect::Probe(_, spec, _)) = (is_supply, effect) {
                self.coverage
                    .count(Corner::ExpectedStore, self.daemon.status(Thing::of(spec)) == Some(Status::Accepted));
            }
            self.carry_out(effect);
            if matches!(effect, Effect::Exit(_)) {
                return self.respawn();
            }
        }
        if is_sole_cause && is_late_news {
            invariants::check_late_news(&effects);
        }
        if let Some(order) = rejection.filter(|_| is_sole_cause && is_alone) {
            invariants::check_rejection(order, &effects, &self.collectors);
            order.into_iter().for_each(|order| self.coverage.rejection(order, &self.collectors, &self.pipeline_watch));
        }
        self.conclude_step();
        if let Some((pipeline, before)) = pipeline.zip(proposed) {
            let after = self.pipeline_watch.proposed();
            ousted.into_iter().for_each(|job| pipelines::check_ownership(*job, pipeline, &after));
            pipelines::check_steadiness(&effects, &before, &after);
        }
        stopped.iter().filter(|_| is_quiet && is_change).for_each(|job| invariants::check_change(*job, self));
        for store in stores.into_keys().filter(|store| is_quiet && !self.collectors.stores.open.contains_key(store)) {
            // What gets its name because an endpoint or a pipeline has come or gone may come after the removal.
            let is_in_time = |it: &Entry| it.is_personal() || !self.fate.has_discovery || holders.contains(it);
            let is_named = self.holders().iter().any(|it| it.config.stores.contains(&store) && is_in_time(it));
            ensure!(Supplied, !is_named, "{} is removed while a job names it", store.id);
        }
    }

    /// Whether a job is known to run as it is configured. Only a daemon's list tells, by `accepted`, when it does not.
    fn is_confirmed(&self, job: &Entry) -> bool {
        self.daemon.configures() && self.daemon.status(job.thing) == Some(Status::Running)
    }

    /// The same, if the manager has nothing to do. With no daemon to wait for, only a stuck probe puts a change off.
    fn has_caught_up(&self, job: &Entry) -> bool {
        let namesakes = self.collectors.instances.values().filter(|it| it.thing.full_name == job.thing.full_name);
        self.is_confirmed(job) || (!self.daemon.configures() && namesakes.count() == 1)
    }

    /// The pipeline whose command, build or live search an event is about.
    fn pipeline_behind(&self, event: &Event) -> Option<Thing> {
        let thing = match event {
            Event::Call(Call { uid, .. }) | Event::Cancel(uid) => self.watch.open.get(uid)?.request.order?.thing,
            Event::Built(attempt, _) => self.collectors.builds[attempt].edition.thing,
            Event::Found(search, _) | Event::Searched(search) => self.pipeline_watch.searching(*search)?,
            _ => return None,
        };
        thing.is_pipeline().then_some(thing)
    }

    /// What a call that this rejects has asked for, if that was well formed. A restart that fails its probe has
    /// stopped the job, so 422 is no rejection, and 503 is none for a job.
    fn rejection(&self, effect: &Effect, caller: Option<&Uid>) -> Option<Option<Order>> {
        let Effect::Reply(uid, reply) = effect else { return None };
        let order = self.watch.open.get(uid).filter(|_| caller.is_none_or(|it| it == uid))?.request.order;
        let is_built = order.is_some_and(|order| order.thing.is_store() || order.thing.is_pipeline());
        (matches!(reply.code(), 400..422 | 499 | 501) || (is_built && reply.code() == 503)).then_some(order)
    }

    fn tell(&mut self, event: Event) {
        self.trace.event(self.fate.now, &event);
        self.coverage.event(&event, &self.collectors);
        self.coverage.news(&event, &self.pipeline_watch, &self.collectors);
        if let Event::Probed(generation, outcome) = &event {
            let revision = self.collectors.instances[generation].config.revision;
            self.intent.probed(revision, outcome.as_ref().err().map(|failure| failure.kind));
        }
        if let Event::Cancel(uid) = &event {
            let call = self.watch.open.get(uid).map(|open| open.request.number);
            self.coverage.count(Corner::CutAfterCommit, call.is_some_and(|it| self.store_watch.is_committed(it)));
        }
        self.store_watch.event(&event, &self.collectors);
        self.pipeline_watch.event(&event);
        self.collectors.report(self.fate.now, &event);
        self.manager.handle(self.instant(), event);
    }

    fn take_effects(&mut self) -> Vec<Effect> {
        std::iter::from_fn(|| self.manager.poll()).collect()
    }

    fn carry_out(&mut self, effect: &Effect) {
        self.trace.effect(effect);
        self.watch.effect(effect, &self.collectors);
        self.store_watch.effect(self.fate.now, effect, &self.collectors);
        match effect {
            Effect::Reply(uid, reply) => {
                let open = self.watch.answered(uid, reply.code(), &self.collectors);
                if let Some(order) = open.request.order {
                    self.answered(&open, order, reply.code());
                }
                // The daemon cancels a call that has timed out when it next sweeps its list.
                if reply.code() == 504 && self.fate.chance(50) {
                    self.daemon.cancel(&mut self.fate, uid.clone());
                }
            }
            Effect::Publish(frame) => self.daemon.read_config(&mut self.fate, frame),
            Effect::Announce(frame) => self.daemon.read_function(frame),
            Effect::Remember(name) => drop(self.worked.insert(name.clone())),
            Effect::Rotated => {
                let former = std::mem::take(&mut self.pipeline_watch);
                self.begin_run();
                self.pipeline_watch.inherit(former);
            }
            Effect::Build(attempt, _) => {
                self.collectors.carry_out(&mut self.fate, effect);
                self.store_watch.building(&self.collectors.builds[attempt]);
            }
            _ => self.collectors.carry_out(&mut self.fate, effect),
        }
        self.collectors.searches.carry_out(&mut self.fate, effect, &self.targets);
        self.pipeline_watch.effect(effect, &self.collectors.builds);
    }

    fn answered(&mut self, open: &Open, order: Order, code: u16) {
        self.daemon.answered(order, code);
        if order.thing.is_store() {
            let (number, is_late) = (open.request.number, open.deadline <= self.fate.now);
            self.coverage.count(Corner::CutAfterCommit, is_late && self.store_watch.is_committed(number));
            return self.store_watch.answered(number, order, code, &self.collectors.stores);
        }
        if order.thing.is_pipeline() {
            return self.pipeline_watch.answered(open.request.number, order.thing, code);
        }
        self.intent.answered(open, order, code, &self.files, &self.pipeline_watch);
        if (order.command, code) == (Update, 503) && self.collectors.is_spoiled(order.thing.full_name) {
            self.intent.doubt(order.thing);
        }
    }

    fn conclude_step(&mut self) {
        self.take_effects().iter().for_each(|effect| self.carry_out(effect));
        self.census = self.manager.census();
        self.coverage.census(&self.census);
        self.store_watch.after_step(&self.collectors);
        self.pipeline_watch.after_step();
        self.watch.after_step(self.fate.now, self.wake_up(), &self.collectors);
        if !self.is_busy() {
            let running = self.collectors.instances.values().filter(|it| it.is(Phase::Installed)).map(Instance::entry);
            running.filter(|job| self.has_caught_up(job)).for_each(|job| pipelines::check_warrant(job, self));
        }
        let is_needed = self.fate.has_discovery && !self.is_busy() && !self.collectors.stores.open.is_empty();
        self.holders = if is_needed { self.holders() } else { Vec::new() };
    }

    fn instant(&self) -> Instant {
        self.epoch + Duration::from_millis(self.fate.now)
    }

    fn wake_up(&self) -> Option<Time> {
        self.manager.next_deadline().map(|at| (at - self.epoch).as_nanos().div_ceil(1_000_000) as Time)
    }

    fn is_overdue(&self) -> bool {
        self.wake_up().is_some_and(|at| at <= self.fate.now)
    }
}

fn start(
    now: Instant,
    fate: &mut Fate,
    daemon: &Daemon,
    files: &Files,
    worked: BTreeSet<FullName>,
    trace: &mut Trace,
) -> Manager {
    let (features, terminal, seed) = (daemon.features, daemon.is_terminal, fate.below(u64::MAX));
    let settings = Settings { plugin: PLUGIN.to_owned(), min_update_every: 1, features, terminal, seed };
    trace.note(|| format!("start {} with {features:?}, terminal: {terminal}", trace::wishes(&files.wishes())));
    Manager::start(now, settings, worked, files.wishes())
}
