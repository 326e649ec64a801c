//! Executors for calls that may never return.

use std::fmt;
use std::time::Duration;

use tokio::time::timeout_at;

use super::cache::Delivery;
use crate::error::require;
use crate::group::{Group, Tag, Ticket};
use crate::sync::{Arc, Mutex, Semaphore, oneshot, race};
use crate::{Deadline, Error, ErrorKind, TaskId, WorkKind, unwind};

const DEFAULT_QUEUE_DEPTH: u32 = 1024;

/// How long the caller of [`Isolated::run_within`] is prepared to wait. The default is for ever.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timeouts {
    /// The longest wait for a slot.
    pub queue: Option<Duration>,
    /// The longest wait for the result, from when the call starts.
    pub result: Option<Duration>,
    /// When both waits end, whatever is left of them.
    pub deadline: Option<Deadline>,
}

/// Runs blocking calls that can hang for ever, such as a name look-up or a read on a dead mount.
///
/// It has a fixed number of slots, shared by its clones and by nothing else. A call holds its slot until it returns or
/// panics, even if its caller has gone, so calls that hang can stop this executor and no other. Callers get slots in
/// the order in which they came.
///
/// It is small enough for every job to have its own, and holds no thread while idle. Threads are borrowed from the
/// owner, which starts one whenever none is free.
#[derive(Clone)]
pub struct Isolated(Arc<Shared>);

struct Shared {
    group: Arc<Group>,
    name: &'static str,
    slots: Semaphore,
    load: Mutex<Load>,
}

struct Load {
    capacity: u32,
    running: u32,
    /// How many more callers may queue.
    queue_room: u32,
}

impl Isolated {
    pub(crate) fn new(group: Arc<Group>, name: &'static str, capacity: usize) -> Self {
        let capacity = capacity.min(Semaphore::MAX_PERMITS);
        let load = Load { capacity: saturate(capacity), running: 0, queue_room: DEFAULT_QUEUE_DEPTH };
        Self(Arc::new(Shared { group, name, slots: Semaphore::new(capacity), load: Mutex::new(load) }))
    }

    /// Lets at most `depth` more callers wait for a slot, instead of 1,024. Zero refuses a call that cannot start.
    #[must_use]
    pub fn with_queue_depth(self, depth: usize) -> Self {
        self.0.load.lock().queue_room = saturate(depth);
        self
    }

    /// Waits for a slot, then runs `work` on another thread.
    ///
    /// If the future is dropped while it waits for a slot, `work` never runs. If it is dropped later, `work` runs on
    /// and its result is discarded.
    ///
    /// # Errors
    ///
    /// - [`Closed`](ErrorKind::Closed) if the executor is closed, or its group cancelled, before `work` starts.
    /// - [`Capacity`](ErrorKind::Capacity) if the queue is full.
    /// - [`Panicked`](ErrorKind::Panicked) if `work` panics, which does not poison the group.
    /// - [`Configuration`](ErrorKind::Configuration) if the capacity is zero.
    /// - [`Io`](ErrorKind::Io) if no thread can be started.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
        self.run_within(Timeouts::default(), work).await
    }

    /// [`run`](Self::run), with limits on the waiting.
    ///
    /// # Errors
    ///
    /// Those of `run`, and [`TimedOut`](ErrorKind::TimedOut).
    pub async fn run_within<T: Send + 'static>(
        &self,
        timeouts: Timeouts,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        let shared = &self.0;
        let (slot, id) =
            shared.limit(timeouts.queue, timeouts.deadline, "had no free slot in time", self.enter()).await?;
        let (sender, receiver) = oneshot::channel();
        shared.group.executor().resources().blocking.spare_threads.run(Box::new(move || -> Delivery {
            let result = unwind::catch(work);
            if sender.is_closed() {
                // Its destructor may hang as well, so an unwanted result goes while the slot is still held.
                unwind::discard(result);
                return Box::new(|| drop(slot));
            }
            Box::new(move || {
                drop(slot);
                unwind::discard(sender.send(result));
            })
        }))?;

        let _caller = Caller { group: &shared.group, id };
        let result = async {
            let result = receiver.await.map_err(|_| shared.error(ErrorKind::Io, "lost its thread"))?;
            result.map_err(|panic| shared.error(ErrorKind::Panicked, format_args!("panicked: {panic}")))
        };
        shared.limit(timeouts.result, timeouts.deadline, "did not return in time", result).await
    }

    /// How many calls hold a slot, including those whose callers have gone.
    pub fn running(&self) -> usize {
        self.0.load.lock().running as usize
    }

    /// Refuses queued and future calls, and waits for the running ones. Its group and other executors carry on.
    ///
    /// It can be called again, say after a timeout has dropped the first wait.
    pub async fn close(&self) {
        self.0.slots.close();
        self.0.group.progress(|| self.running() == 0).await;
    }

    async fn enter(&self) -> Result<(Slot, TaskId), Error> {
        let shared = &self.0;
        let closed = || shared.error(ErrorKind::Closed, "is closed");
        let permit = match shared.slots.try_acquire() {
            Ok(permit) => permit,
            Err(_) if shared.slots.is_closed() => return Err(closed()),
            Err(_) => {
                let cancelled = async {
                    shared.group.cancelled().await;
                    Err(shared.group.closed_error())
                };
                let granted = async {
                    let _place = QueuePlace::take(shared)?;
                    shared.slots.acquire().await.map_err(|_| closed())
                };
                race(cancelled, granted).await?
            }
        };
        let (ticket, id) = shared.group.admit(shared.name.into(), WorkKind::Blocking, Tag::NONE)?;
        permit.forget();
        shared.load.lock().running += 1;
        let slot = Slot { shared: shared.clone(), _ticket: ticket };
        // Checked after counting, so that `close` either waits for this call or prevents it.
        if shared.slots.is_closed() { Err(closed()) } else { Ok((slot, id)) }
    }
}

impl Shared {
    fn error(&self, kind: ErrorKind, what: impl fmt::Display) -> Error {
        Error::new(kind, format!("`{}` {what}", self.name))
    }

    /// Waits for `step` until the earlier of two optional limits.
    async fn limit<T>(
        &self,
        timeout: Option<Duration>,
        deadline: Option<Deadline>,
        complaint: &str,
        step: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        match timeout.map(Deadline::from).into_iter().chain(deadline).min() {
            Some(end) => {
                timeout_at(end.instant(), step).await.map_err(|_| self.error(ErrorKind::TimedOut, complaint))?
            }
            None => step.await,
        }
    }
}

impl fmt::Debug for Isolated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Isolated").field("name", &self.0.name).field("running", &self.running()).finish()
    }
}

fn saturate(count: usize) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

/// A caller's place among those who wait for a slot.
struct QueuePlace<'a>(&'a Shared);

impl<'a> QueuePlace<'a> {
    fn take(shared: &'a Shared) -> Result<Self, Error> {
        let mut load = shared.load.lock();
        require(load.capacity > 0, "an isolated executor needs a capacity of at least 1")?;
        let full = || shared.error(ErrorKind::Capacity, "is busy and its queue is full");
        load.queue_room = load.queue_room.checked_sub(1).ok_or_else(full)?;
        Ok(Self(shared))
    }
}

impl Drop for QueuePlace<'_> {
    fn drop(&mut self) {
        let mut load = self.0.load.lock();
        load.queue_room = load.queue_room.saturating_add(1);
    }
}

/// What a running call holds. It travels with the closure, out of its caller's reach.
struct Slot {
    shared: Arc<Shared>,
    /// Settles after `drop` below, and so wakes `close` only once the count is down.
    _ticket: Ticket,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.shared.load.lock().running -= 1;
        self.shared.slots.add_permits(1);
    }
}

/// Marks the call as abandoned if it is still running when its caller leaves.
struct Caller<'a> {
    group: &'a Group,
    id: TaskId,
}

impl Drop for Caller<'_> {
    fn drop(&mut self) {
        self.group.abort(self.id);
    }
}
