//! What all operations share, and the ways in which they act on the world.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use gleaner_kernel::{AttemptId, Caller, Kernel, OpId};
use gleaner_wire::control::{ConfigFrame, Reply, Status, Uid};

use crate::catalog::Catalog;
use crate::changes::Changes;
use crate::containment::Containment;
use crate::job::Signal;
use crate::listing::Listing;
use crate::query::Question;
use crate::refusals::Refusals;
use crate::request::{Claim, Lane, Request, StoreRequest, VnodeRequest};
use crate::retries::Retries;
use crate::route::refusal;
use crate::stores::Stores;
use crate::tenancy::{Need, Tenancies};
use crate::vnodes::Vnodes;
use crate::{
    Bundle, Effect, Failure, FailureKind, FullName, Generation, JobSpec, ModuleSpec, Notice, Settings, Totals,
};

pub(crate) type Effects = VecDeque<Effect>;

#[derive(Debug)]
pub(crate) struct Desk {
    pub(crate) settings: Settings,
    /// The time of the event that is being handled.
    pub(crate) now: Instant,
    pub(crate) effects: Effects,
    pub(crate) totals: Totals,
    /// The jobs that have ever worked here.
    pub(crate) worked: BTreeSet<FullName>,
    /// Those that are switched on.
    pub(crate) modules: BTreeMap<String, ModuleSpec>,
    pub(crate) kernel: Kernel<Uid, Lane, Claim, Request>,
    pub(crate) tasks: BTreeMap<OpId, Task>,
    pub(crate) containment: Containment,
    pub(crate) catalog: Catalog,
    pub(crate) retries: Retries,
    pub(crate) vnodes: Vnodes,
    pub(crate) stores: Stores,
    pub(crate) tenancies: Tenancies,
    pub(crate) changes: Changes,
    pub(crate) refusals: Refusals,
    /// For each job that is part of one, the composite that was last to join its lane.
    composites: BTreeMap<FullName, OpId>,
    /// The id of the object for each operation that replays a saved configuration.
    replays: BTreeMap<OpId, String>,
}

/// What an operation is waiting for.
#[derive(Debug)]
pub(crate) enum Task {
    /// The work on these jobs, with the news that they will get once the operation has its claim back.
    Jobs(BTreeSet<FullName>, Vec<(FullName, Signal)>),
    Inspection(AttemptId, Errand),
    Invocation(AttemptId, Bundle),
}

/// Why the driver has been asked to look at something, or to build it.
#[derive(Debug)]
pub(crate) enum Errand {
    /// It is the stage of a change.
    Stage,
    Answer(Question),
}

impl Desk {
    pub(crate) fn new(now: Instant, settings: Settings, worked: BTreeSet<FullName>) -> Self {
        let (kernel, containment) = (Kernel::new(now), Containment::new(now));
        let catalog = Catalog::new(settings.features.function_del);
        let (effects, totals, modules, tasks, retries, vnodes, stores, tenancies) = Default::default();
        let (changes, refusals, composites, replays) = Default::default();
        Self {
            settings,
            now,
            effects,
            totals,
            worked,
            modules,
            kernel,
            tasks,
            containment,
            catalog,
            retries,
            vnodes,
            stores,
            tenancies,
            changes,
            refusals,
            composites,
            replays,
        }
    }

    pub(crate) fn emit(&mut self, effect: Effect) {
        self.effects.push_back(effect);
    }

    pub(crate) fn log(&mut self, spec: &Arc<JobSpec>, notice: Notice) {
        self.emit(Effect::Log(spec.clone(), notice));
    }

    pub(crate) fn warn(&mut self, warning: String) {
        self.emit(Effect::Warn(warning));
    }

    /// Sends a frame to a daemon that understands it. An older one would end the run.
    pub(crate) fn publish(&mut self, frame: ConfigFrame) {
        if self.settings.features.dyncfg {
            self.emit(Effect::Publish(frame));
        }
    }

    pub(crate) fn create(&mut self, listing: &Listing, status: Status) {
        self.publish(listing.create(status, &self.settings));
    }

    /// What this job asks for that its module or the daemon cannot give.
    pub(crate) fn misfit(&self, spec: &JobSpec) -> Option<Failure> {
        let reason = if spec.function_only && self.modules.get(&spec.module).is_some_and(|it| !it.has_functions) {
            ModuleSpec::NO_FUNCTIONS
        } else if spec.vnode.is_some() && !self.settings.features.hosts {
            "this version of Netdata has no virtual nodes; upgrade it, or remove `vnode`"
        } else {
            return None;
        };
        Some(Failure::new(FailureKind::Invalid, reason))
    }

    /// How this job would fail now for lack of its virtual node or a store.
    pub(crate) fn lack(&self, spec: &JobSpec) -> Option<Failure> {
        self.vnodes.lack(spec).or_else(|| self.stores.lack(spec))
    }

    /// Queues a request that nobody waits for.
    pub(crate) fn submit(&mut self, request: Request) {
        let jobs = request.jobs();
        jobs.iter().for_each(|job| self.make_way(job));
        let (changed, store) = (request.changed_job(), request.expected_store());
        let op = self.kernel.submit(request.plan(&self.tenancies), request);
        changed.into_iter().for_each(|job| self.changes.join(op, job));
        store.into_iter().for_each(|id| self.stores.expect(op, id));
        self.totals.admitted += 1;
        if jobs.len() > 1 {
            self.composites.extend(jobs.into_iter().map(|job| (job, op)));
        }
    }

    /// Queues a request, or refuses it because its uid is taken. `replayed` is the saved object that it brings.
    pub(crate) fn call(
        &mut self,
        uid: Uid,
        timeout: Duration,
        request: Request,
        replayed: Option<String>,
    ) -> Option<OpId> {
        request.jobs().iter().for_each(|job| self.make_way(job));
        let caller = Caller { uid: uid.clone(), deadline: self.now + timeout, overdue: request.overdue(timeout) };
        let (changed, store) = (request.changed_job(), request.expected_store());
        match self.kernel.call(caller, request.plan(&self.tenancies), request) {
            Ok(op) => {
                self.totals.admitted += 1;
                changed.into_iter().for_each(|job| self.changes.join(op, job));
                store.into_iter().for_each(|id| self.stores.expect(op, id));
                self.replays.extend(replayed.map(|id| (op, id)));
                Some(op)
            }
            Err(duplicate) => {
                self.totals.rejected += 1;
                self.totals.duplicate_uids += 1;
                self.emit(Effect::Reply(uid, refusal(400, duplicate)));
                None
            }
        }
    }

    /// A parked composite waits for some other job, so nothing may queue behind it: this job's part goes on alone.
    fn make_way(&mut self, job: &FullName) {
        let Some(op) = self.composites.remove(job) else { return };
        let Some(Request::Wake(need, jobs)) = self.kernel.command(op) else { return };
        let alone = Request::Wake(need.clone(), jobs.take(job).into_iter().collect());
        self.kernel.leave(op, Lane::Job(job.clone()));
        self.submit(alone);
    }

    /// Starts an operation's work on some jobs. Each of them ends its own part with [`finish_job`](Self::finish_job).
    pub(crate) fn begin_jobs(&mut self, op: OpId, jobs: BTreeSet<FullName>) {
        for job in &jobs {
            if self.composites.get(job) == Some(&op) {
                self.composites.remove(job);
            }
        }
        self.tasks.insert(op, Task::Jobs(jobs, Vec::new()));
    }

    /// Has an operation take back its claim, so that a job can act on this news.
    pub(crate) fn signal(&mut self, op: OpId, job: FullName, signal: Signal) {
        if let Some(Task::Jobs(_, signals)) = self.tasks.get_mut(&op) {
            signals.push((job, signal));
            if signals.len() == 1 {
                self.kernel.reclaim(op);
            }
        }
    }

    /// Ends one job's part in an operation and frees its lane. The last part ends the operation.
    pub(crate) fn finish_job(&mut self, op: OpId, job: &FullName, reply: Reply) {
        if let Some(Task::Jobs(jobs, _)) = self.tasks.get_mut(&op) {
            jobs.remove(job);
            if !jobs.is_empty() {
                return self.kernel.leave(op, Lane::Job(job.clone()));
            }
        }
        self.finish(op, reply);
    }

    /// Ends an operation, and answers its caller if one is still waiting.
    pub(crate) fn finish(&mut self, op: OpId, reply: Reply) {
        self.tasks.remove(&op);
        self.changes.leave(op);
        self.refusals.conclude(op, &reply);
        // No user sees the answer to a replay.
        let refused = self.replays.remove(&op).filter(|_| reply.code() == 400);
        let reason = || reply.reason().unwrap_or_default();
        let warning = refused.map(|id| format!("the saved configuration of `{id}` is refused: {}", reason()));
        if let Some(uid) = self.kernel.finish(op) {
            self.emit(Effect::Reply(uid, reply));
        }
        self.effects.extend(warning.map(Effect::Warn));
        self.stores.ended(op).into_iter().for_each(|(waiter, job)| self.signal(waiter, job, Signal::Supplied));
    }

    pub(crate) fn refuse(&mut self, op: OpId, reply: Reply) {
        self.totals.rejected += 1;
        self.finish(op, reply);
    }

    /// Ends an operation ahead of its inspection or invocation, which is left to end by itself.
    pub(crate) fn abandon(&mut self, op: OpId, reply: Reply) {
        match self.tasks.remove(&op) {
            Some(Task::Inspection(attempt, _)) => self.containment.cancel(attempt, &mut self.effects),
            Some(Task::Invocation(attempt, bundle)) => {
                self.catalog.strayed(&bundle, op);
                self.containment.cancel(attempt, &mut self.effects);
            }
            Some(Task::Jobs(..)) | None => {}
        }
        self.finish(op, reply);
    }

    /// Withdraws a bundle's Functions, and answers those who are calling them.
    pub(crate) fn close(&mut self, bundle: &Bundle) {
        for op in self.catalog.hide(bundle, &mut self.effects) {
            self.abandon(op, refusal(503, format_args!("{bundle} has stopped")));
        }
    }

    /// Lets go of a generation, be it a candidate or the incumbent.
    pub(crate) fn retire(&mut self, generation: &Generation) {
        let bundle = Bundle::Job(generation.clone());
        self.close(&bundle);
        self.catalog.forget(&bundle);
        self.containment.retire(generation, &mut self.effects);
    }

    /// Records all that a job names now, and lets go of what has stayed only for its sake.
    pub(crate) fn lodge(&mut self, job: &FullName, needs: BTreeSet<Need>) {
        for deserted in self.tenancies.lodge(job, needs) {
            match deserted {
                Need::Vnode(name) if self.vnodes.is_orphan(&name) => {
                    self.submit(Request::Vnode(name, VnodeRequest::Follow));
                }
                Need::Store(id) if self.stores.is_orphan(&id) => self.submit(Request::Store(id, StoreRequest::Erase)),
                Need::Vnode(_) | Need::Store(_) | Need::Endpoint(_) => {}
            }
        }
    }

    /// Forgets the composites that a closed kernel has dropped.
    pub(crate) fn forget_composites(&mut self) {
        self.composites.clear();
    }
}

/// A plain success. It also ends operations that have no caller.
pub(crate) fn done() -> Reply {
    Reply::message(200, "")
}

/// The answer to a change that has been taken in.
pub(crate) fn accepted() -> Reply {
    Reply::message(202, "")
}
