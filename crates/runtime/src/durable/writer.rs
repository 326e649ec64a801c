//! The writer: its settings, and how its backlog gets onto the metadata lane.
//!
//! It has no task. Each write is one call on the lane, whose end queues the next, and the call takes its snapshot only
//! when it starts, so that one can be replaced up to the last moment.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt;
use std::path::{self, Path};

use tokio::sync::watch;
use tokio::time::timeout_at;

use super::files::{self, Files, SystemFiles};
use super::registry::{Claim, Record};
use super::{Observer, Outcome, Reason, Receipt, Registry, Rejected, Snapshot, Summary, Unfinished, Version, ensure};
use crate::blocking::{Delivery, LaneKind};
use crate::budget::Permit;
use crate::error::{check_name, require};
use crate::group::{Tag, Ticket};
use crate::sync::{Arc, Mutex, MutexGuard, Notify, until};
use crate::{Context, Deadline, Error, GroupState, Name, WorkKind, unwind};

impl Context {
    /// Default settings for a [`Writer`] whose writes belong to this group, and are called `name` in its report.
    pub fn durable_writer(&self, name: impl Into<Name>) -> WriterBuilder {
        let (context, name, files) = (self.clone(), name.into(), Box::new(SystemFiles));
        WriterBuilder { context, name, concurrency: 1, max_writes: 1024, max_bytes: 64 << 20, files }
    }
}

/// The settings of a [`Writer`].
#[must_use]
pub struct WriterBuilder {
    context: Context,
    name: Name,
    /// How many different resources it writes at once, up to the ceiling of the metadata lane. The default is one.
    pub concurrency: usize,
    /// How many writes can be queued or running, by default 1,024. Four times as many receipts can be held for them.
    pub max_writes: usize,
    /// How many bytes those writes can hold. The default is 64 MiB.
    pub max_bytes: usize,
    /// What it writes through. The default is [`SystemFiles`].
    pub files: Box<dyn Files>,
}

impl WriterBuilder {
    /// Makes the writer. It costs no task, and no thread while it is idle.
    ///
    /// # Errors
    ///
    /// If the name is blank, a setting is out of range, or the group is already cancelled.
    pub fn build(self) -> Result<Writer, Error> {
        check_name(&self.name)?;
        require(self.max_writes > 0 && self.max_bytes > 0, "`max_writes` and `max_bytes` must not be zero")?;
        let allowed = 1..=self.context.lane(LaneKind::Metadata).totals().ceiling;
        require(allowed.contains(&self.concurrency), "`concurrency` must be from 1 to the metadata lane's ceiling")?;
        if self.context.is_cancelled() {
            return Err(self.context.group.closed_error());
        }
        Ok(Writer(Arc::new(Shared { settings: self, state: Mutex::default(), changed: Notify::new() })))
    }
}

/// Replaces files with the snapshots that it is given. Clones are the same writer.
///
/// Dropping it stops nothing: what it has accepted is still written, until its group has shut down.
#[derive(Clone)]
pub struct Writer(Arc<Shared>);

pub(super) struct Shared {
    settings: WriterBuilder,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    backlog: Backlog,
    closed: bool,
    /// How many calls it has on the lane, queued or running.
    calls: usize,
    /// Held while there is work, so that a shutdown of the group also waits between two calls.
    ticket: Option<Ticket>,
}

impl Writer {
    /// Accepts a snapshot, without waiting for anything.
    ///
    /// It replaces an older one that is still queued, and its outcome is then that one's too. A snapshot is not written
    /// if an equal or later generation is durable or on its way: its receipt gives the outcome of that one.
    ///
    /// # Errors
    ///
    /// For any [`Reason`] but the last two. The snapshot is handed back, and nothing has changed.
    pub fn submit(&self, mut snapshot: Snapshot) -> Result<Receipt, Rejected> {
        let mut accept = || {
            let path = path::absolute(&snapshot.path).map_err(|_| Reason::Invalid)?;
            let is_file = path.file_name().is_some() && !path.as_os_str().as_encoded_bytes().ends_with(b"/");
            ensure(is_file, Reason::Invalid)?;
            let mut state = self.0.lock();
            ensure(!state.closed, Reason::Closed)?;
            let receipt = state.backlog.accept(&path, &mut snapshot, &self.0.settings)?;
            self.0.proceed(state, Answers::new());
            Ok(receipt)
        };
        accept().map_err(|reason| Rejected { snapshot, reason })
    }

    /// The latest version of `path` that a writer of this owner has made durable, unless it has been retired.
    pub fn durable(&self, path: impl AsRef<Path>) -> Option<Version> {
        let record = self.0.registry().record(&path::absolute(path).ok()?)?;
        Some(Version { target: record.target, generation: record.durable? })
    }

    /// Stops taking snapshots, and waits until those accepted are written. Lists what is left at `deadline`.
    ///
    /// Writes that have not started by then fail. Those that have started go on, and another call waits for them again.
    pub async fn shutdown(&self, deadline: impl Into<Deadline>) -> Vec<Unfinished> {
        self.0.lock().closed = true;
        let drained = until(&self.0.changed, || self.0.lock().backlog.pending.is_empty());
        if timeout_at(deadline.into().instant(), drained).await.is_ok() {
            return Vec::new();
        }
        let mut state = self.0.lock();
        let (unfinished, answers) = (state.backlog.unfinished(), state.backlog.discard(&Reason::Closed.into()));
        self.0.proceed(state, answers);
        unfinished
    }

    /// Ends the identity of a path that this writer has used, which frees the path and its slot. The file stays.
    ///
    /// # Errors
    ///
    /// If this writer has [not finished](Reason::NotFinished), or the path is [retired](Reason::Retired) already,
    /// [fenced](Reason::Fenced), [live](Reason::Conflict) in another writer or [newer](Reason::NotLatest) than this one
    /// knows. All of that is checked in the same step that retires it.
    pub fn retire(&self, path: impl AsRef<Path>) -> Result<(), Reason> {
        let path = path::absolute(path).map_err(|_| Reason::Invalid)?;
        let state = self.0.lock();
        ensure(state.closed && state.backlog.pending.is_empty(), Reason::NotFinished)?;
        self.0.registry().retire(&path, *state.backlog.seen.get(&*path).ok_or(Reason::NotLatest)?)
    }

    /// A weak handle for diagnostics.
    pub fn observer(&self) -> Observer {
        Observer(Arc::downgrade(&self.0))
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Writer").field(&self.0.settings.name).finish()
    }
}

impl Shared {
    fn registry(&self) -> &Registry {
        &self.settings.context.group.resources().targets
    }

    /// Locks the state, and closes it if the group has shut down.
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        state.closed |= self.settings.context.state() == GroupState::ShutDown;
        state
    }

    pub(super) fn summary(&self) -> Summary {
        let state = self.lock();
        Summary { closed: state.closed, targets: self.registry().totals(), ..state.backlog.summary() }
    }

    /// Follows every change to the backlog: queues another call if there is work for one, and tells whoever waits.
    fn proceed(self: &Arc<Self>, mut state: MutexGuard<'_, State>, answers: Answers) {
        let WriterBuilder { context, name, concurrency, .. } = &self.settings;
        let resources = state.backlog.pending.len();
        if resources > 0 && state.ticket.is_none() {
            let admitted = context.group.admit(name.clone(), WorkKind::Blocking, Tag::LEASED);
            state.ticket = admitted.ok().map(|(ticket, _)| ticket);
        }
        let spent = state.ticket.take_if(|_| resources == 0);
        let needs_call = state.calls < resources.min(*concurrency);
        state.calls += usize::from(needs_call);
        drop(state);
        // Before any answer, so that whoever has the last one finds the group drained.
        drop(spent);
        answers.into_iter().for_each(|(receipts, outcome)| drop(receipts.send_replace(outcome)));
        self.changed.notify_waiters();
        if needs_call {
            let writer = self.clone();
            context.lane(LaneKind::Metadata).detach(name.clone(), Box::new(|verdict| writer.write(verdict)));
        }
    }

    /// One call on the lane. If it has no thread, or the group has shut down, all that is queued fails instead.
    fn write(self: Arc<Self>, verdict: Result<(), Error>) -> Delivery {
        let has_group = self.settings.context.state() != GroupState::ShutDown;
        let verdict = verdict.and_then(|()| Ok(ensure(has_group, Reason::Closed)?));
        let next = verdict.map(|()| self.lock().backlog.start());
        // The bytes and their permit end with this closure, before the backlog hears of it.
        let run = |Write { resource, path, bytes, _permit, is_first }| {
            (resource, files::replace(&*self.settings.files, &path, &bytes, is_first))
        };
        let done = next.map(|next| next.map(run));
        Box::new(move || {
            let mut state = self.lock();
            state.calls -= 1;
            let answers = match done {
                Ok(Some((resource, result))) => state.backlog.finish(resource, result),
                Ok(None) => Answers::new(),
                Err(error) => state.backlog.discard(&error),
            };
            self.proceed(state, answers);
            // This may be the last handle, and the destructor of its `Files` is foreign code.
            unwind::discard(self);
        })
    }
}

const RECEIPTS_PER_WRITE: usize = 4;

/// What one writer has accepted and not finished. It decides the order of writes, and does no I/O.
#[derive(Default)]
struct Backlog {
    /// Each path that this writer has used, as it last saw it. Retired ones stay, so that it cannot use them again.
    seen: HashMap<Arc<Path>, Record>,
    /// The resources that have work. Each is either in `ready` or being written.
    pending: BTreeMap<Name, Pending>,
    ready: VecDeque<Name>,
    /// The figures that only ever go up.
    history: Summary,
}

struct Pending {
    claim: Claim,
    running: Option<Promise>,
    queued: Option<(Promise, Vec<u8>, Permit)>,
}

/// One write, as its receipts see it.
struct Promise {
    version: Version,
    bytes: usize,
    outcome: watch::Sender<Outcome>,
}

/// A write that has left the queue. It must come back through [`Backlog::finish`].
struct Write {
    resource: Name,
    path: Arc<Path>,
    bytes: Vec<u8>,
    _permit: Permit,
    /// Nothing has been made durable under this identity, so another process may have been the last to write here.
    is_first: bool,
}

/// Outcomes to be sent once the writer's lock is released.
type Answers = Vec<(watch::Sender<Outcome>, Outcome)>;

impl Backlog {
    /// Takes the bytes out of `snapshot`, unless it is refused or a later generation already covers it.
    fn accept(&mut self, path: &Path, snapshot: &mut Snapshot, limits: &WriterBuilder) -> Result<Receipt, Reason> {
        let load = self.summary();
        if let Some(pending) = self.pending.get_mut(&snapshot.resource) {
            ensure(*pending.claim.path == *path, Reason::Conflict)?;
            return pending.offer(snapshot, &load, limits);
        }
        let registry = &limits.context.group.resources().targets;
        let known = self.seen.get(path).map(|record| record.target);
        ensure(known.is_some() || self.seen.len() < registry.capacity, Reason::TooManyTargets)?;
        let claim = registry.claim(path, &snapshot.resource, known)?;
        let mut pending = Pending { claim, running: None, queued: None };
        let receipt = pending.offer(snapshot, &load, limits)?;
        self.shelve(snapshot.resource.clone(), pending);
        Ok(receipt)
    }

    /// Starts the write of the resource that has waited longest.
    fn start(&mut self) -> Option<Write> {
        let resource = self.ready.pop_front()?;
        let Pending { claim, running, queued } = self.pending.get_mut(&resource)?;
        let (promise, bytes, _permit) = queued.take()?;
        *running = Some(promise);
        Some(Write { resource, path: claim.path.clone(), bytes, _permit, is_first: claim.record.durable.is_none() })
    }

    fn finish(&mut self, resource: Name, result: Result<(), Outcome>) -> Answers {
        let mut pending = self.pending.remove(&resource).expect("a resource is pending while it is written");
        let promise = pending.running.take().expect("only a write that started can finish");
        let record = &mut pending.claim.record;
        record.durable = result.is_ok().then_some(promise.version.generation).or(record.durable);
        record.fenced |= matches!(result, Err(Outcome::Unknown(_)));
        let outcome = result.err().unwrap_or(Outcome::Durable(promise.version));
        match outcome {
            Outcome::Durable(_) => self.history.durable += 1,
            Outcome::Unknown(_) => self.history.unknown += 1,
            Outcome::Failed(_) | Outcome::Unobserved => self.history.failed += 1,
        }
        pending.claim.publish();
        let mut answers = vec![(promise.outcome, outcome)];
        if let Some((behind, ..)) = pending.queued.take_if(|_| pending.claim.record.fenced) {
            self.history.failed += 1;
            answers.push((behind.outcome, Outcome::Failed(Reason::Fenced.into())));
        }
        self.shelve(resource, pending);
        answers
    }

    /// Fails every write that has not started.
    fn discard(&mut self, error: &Error) -> Answers {
        let queued = self.pending.values_mut().filter_map(|pending| pending.queued.take());
        let answers: Answers = queued.map(|(promise, ..)| (promise.outcome, Outcome::Failed(error.clone()))).collect();
        self.history.failed += answers.len() as u64;
        self.pending.retain(|_, pending| pending.running.is_some());
        self.ready.clear();
        answers
    }

    /// Puts a resource at the back of the line if it has a write queued, and otherwise lets go of its path.
    fn shelve(&mut self, resource: Name, pending: Pending) {
        self.seen.insert(pending.claim.path.clone(), pending.claim.record);
        if pending.queued.is_some() {
            self.ready.push_back(resource.clone());
            self.pending.insert(resource, pending);
        }
    }

    /// By resource, and then by generation.
    fn unfinished(&self) -> Vec<Unfinished> {
        let mut unfinished = Vec::new();
        for (resource, pending) in &self.pending {
            for &Promise { version, .. } in pending.promises() {
                let running = pending.running.as_ref().is_some_and(|running| running.version == version);
                unfinished.push(Unfinished { resource: resource.clone(), version, running });
            }
        }
        unfinished
    }

    fn summary(&self) -> Summary {
        let mut summary = self.history;
        for pending in self.pending.values() {
            summary.running += usize::from(pending.running.is_some());
            summary.queued += usize::from(pending.queued.is_some());
            summary.bytes += pending.promises().map(|promise| promise.bytes).sum::<usize>();
            summary.receipts += pending.promises().map(|promise| promise.outcome.receiver_count()).sum::<usize>();
        }
        summary
    }
}

impl Pending {
    /// In order of generation.
    fn promises(&self) -> impl Iterator<Item = &Promise> {
        self.running.iter().chain(self.queued.as_ref().map(|(promise, ..)| promise))
    }

    fn offer(&mut self, snapshot: &mut Snapshot, load: &Summary, limits: &WriterBuilder) -> Result<Receipt, Reason> {
        let Record { target, accepted, durable, .. } = self.claim.record;
        let generation = snapshot.generation.or(accepted.unwrap_or(0).checked_add(1)).ok_or(Reason::Invalid)?;
        let version = Version { target, generation };
        if let Some(generation) = durable.filter(|durable| *durable >= generation) {
            let (_, outcome) = watch::channel(Outcome::Durable(Version { target, generation }));
            return Ok(Receipt { version, outcome });
        }
        ensure(load.receipts < limits.max_writes.saturating_mul(RECEIPTS_PER_WRITE), Reason::Backlog)?;
        if let Some(covering) = self.promises().find(|promise| promise.version >= version) {
            return Ok(Receipt { version, outcome: covering.outcome.subscribe() });
        }

        let (size, old_size) = (snapshot.bytes.len(), self.queued.as_ref().map_or(0, |(promise, ..)| promise.bytes));
        ensure(load.bytes - old_size + size <= limits.max_bytes, Reason::Backlog)?;
        if let Some((.., permit)) = self.queued.as_mut().filter(|_| size > old_size) {
            permit.grow(size - old_size).map_err(|_| Reason::Budget)?;
        }
        let (outcome, mut permit) = if let Some((promise, _, permit)) = self.queued.take() {
            (promise.outcome, permit)
        } else {
            ensure(load.queued + load.running < limits.max_writes, Reason::Backlog)?;
            (
                watch::Sender::new(Outcome::Unobserved),
                limits.context.budget().try_reserve(size).map_err(|_| Reason::Budget)?,
            )
        };
        permit.shrink(old_size.saturating_sub(size));
        let receipt = Receipt { version, outcome: outcome.subscribe() };
        self.queued = Some((Promise { version, bytes: size, outcome }, std::mem::take(&mut snapshot.bytes), permit));
        self.claim.record.accepted = accepted.max(Some(generation));
        Ok(receipt)
    }
}
