//! The writer: its settings, and how its backlog gets onto the metadata lane.
//!
//! It has no task. Each write is one call on the lane, whose end queues the next, and the call takes its snapshot only
//! when it starts, so that one can be replaced up to the last moment.

use std::fmt;
use std::path::{self, Path};

use tokio::time::timeout_at;

use super::backlog::{Answers, Backlog, Bounds, Write};
use super::files::{self, Files, SystemFiles};
use super::snapshot::ensure;
use super::{Observer, Reason, Receipt, Rejected, Snapshot, Summary, Unfinished, Version};
use crate::blocking::{Delivery, LaneKind};
use crate::error::{check_name, require};
use crate::group::Ticket;
use crate::sync::{Arc, Mutex, MutexGuard, Notify, until};
use crate::{Context, Deadline, Error, GroupState, Name, unwind};

impl Context {
    /// Default settings for a [`Writer`] whose writes belong to this group, and are called `name` in its report.
    pub fn durable_writer(&self, name: impl Into<Name>) -> WriterBuilder {
        let (budget, registry) = (self.budget().clone(), self.resources().durable.clone());
        let bounds = Bounds { writes: 1024, bytes: 64 << 20, budget, registry };
        WriterBuilder { context: self.clone(), name: name.into(), concurrency: 1, bounds, files: Box::new(SystemFiles) }
    }
}

/// The settings of a [`Writer`].
#[must_use]
pub struct WriterBuilder {
    context: Context,
    name: Name,
    concurrency: usize,
    bounds: Bounds,
    files: Box<dyn Files>,
}

impl WriterBuilder {
    /// How many different resources it writes at once, up to the ceiling of the metadata lane. The default is one.
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency, ..self }
    }

    /// How many writes can be queued or running. The default is 1,024. Four times as many receipts can be held for them.
    pub fn max_writes(self, writes: usize) -> Self {
        Self { bounds: Bounds { writes, ..self.bounds }, ..self }
    }

    /// How many bytes those writes can hold. The default is 64 MiB.
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self { bounds: Bounds { bytes, ..self.bounds }, ..self }
    }

    /// Writes through `files` instead of [`SystemFiles`].
    pub fn files(self, files: impl Files) -> Self {
        Self { files: Box::new(files), ..self }
    }

    /// Makes the writer. It costs no task, and no thread while it is idle.
    ///
    /// # Errors
    ///
    /// If the name is blank, a setting is out of range, or the group is already cancelled.
    pub fn build(self) -> Result<Writer, Error> {
        check_name(&self.name)?;
        require(self.bounds.writes > 0 && self.bounds.bytes > 0, "`max_writes` and `max_bytes` must not be zero")?;
        let allowed = 1..=self.context.lane(LaneKind::Metadata).totals().ceiling;
        require(allowed.contains(&self.concurrency), "`concurrency` must be from 1 to the metadata lane's ceiling")?;
        if self.context.is_cancelled() {
            return Err(self.context.group().closed_error());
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
            ensure(
                path.file_name().is_some() && !path.as_os_str().as_encoded_bytes().ends_with(b"/"),
                Reason::Invalid,
            )?;
            let mut state = self.0.lock();
            ensure(!state.closed, Reason::Closed)?;
            let receipt = state.backlog.accept(&path, &mut snapshot, &self.0.settings.bounds)?;
            self.0.proceed(state, Answers::new());
            Ok(receipt)
        };
        accept().map_err(|reason| Rejected { snapshot, reason })
    }

    /// The latest version of `path` that a writer of this owner has made durable, unless it has been retired.
    pub fn durable(&self, path: impl AsRef<Path>) -> Option<Version> {
        let record = self.0.settings.bounds.registry.record(&path::absolute(path).ok()?)?;
        Some(Version { target: record.target, generation: record.durable? })
    }

    /// Stops taking snapshots, and waits until those accepted are written. Lists what is left at `deadline`.
    ///
    /// Writes that have not started by then fail. Those that have started go on, and another call waits for them again.
    pub async fn shutdown(&self, deadline: impl Into<Deadline>) -> Vec<Unfinished> {
        self.0.lock().closed = true;
        let drained = until(&self.0.changed, || self.0.lock().backlog.resources() == 0);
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
        ensure(state.closed && state.backlog.resources() == 0, Reason::NotFinished)?;
        self.0.settings.bounds.registry.retire(&path, *state.backlog.seen.get(&*path).ok_or(Reason::NotLatest)?)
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
    /// Locks the state, and closes it if the group has shut down.
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        state.closed |= self.has_no_group();
        state
    }

    fn has_no_group(&self) -> bool {
        self.settings.context.state() == GroupState::ShutDown
    }

    pub(super) fn summary(&self) -> Summary {
        let state = self.lock();
        Summary { closed: state.closed, targets: self.settings.bounds.registry.totals(), ..state.backlog.summary() }
    }

    /// Follows every change to the backlog: queues another call if there is work for one, and tells whoever waits.
    fn proceed(self: &Arc<Self>, mut state: MutexGuard<'_, State>, answers: Answers) {
        let WriterBuilder { context, name, concurrency, .. } = &self.settings;
        let resources = state.backlog.resources();
        if resources > 0 && state.ticket.is_none() {
            state.ticket = context.group().admit_leased(name.clone()).ok().map(|(ticket, _)| ticket);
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
        let verdict = verdict.and_then(|()| Ok(ensure(!self.has_no_group(), Reason::Closed)?));
        let next = verdict.map(|()| self.lock().backlog.start());
        // The bytes and their permit end with this closure, before the backlog hears of it.
        let run = |Write { resource, path, content, is_first }| {
            (resource, files::replace(&*self.settings.files, &path, &content.bytes, is_first))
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
