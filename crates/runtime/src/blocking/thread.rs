//! The threads of blocking work, and how a call gets onto one.

use std::future::pending;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::thread::{self, ThreadId};
use std::time::Duration;

use tokio::time::timeout_at;

use super::gate::{Gate, Job, Place, Terms, Turn};
use crate::sync::{Arc, Mutex, mpsc, oneshot, race};
use crate::{Error, ErrorKind, JoinError, Name, executor, unwind};

/// Awaits the end of a thread started by [`Context::thread`](crate::Context::thread). Dropping it changes nothing.
#[derive(Debug)]
pub struct ThreadHandle<T>(pub(super) oneshot::Receiver<Result<T, JoinError>>);

impl<T> Future for ThreadHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx).map(|sent| sent.unwrap_or(Err(JoinError::Aborted)))
    }
}

/// Starts a thread that nobody joins, so that it cannot hold up the exit of the process.
pub(crate) fn start_thread(
    name: &str,
    stack_size: Option<usize>,
    body: impl FnOnce() + Send + 'static,
) -> Result<(), Error> {
    let mut builder = thread::Builder::new().name(name.to_owned());
    if let Some(bytes) = stack_size {
        builder = builder.stack_size(bytes);
    }
    builder.spawn(body).map(drop).map_err(|cause| Error::cannot_start(name, &cause))
}

// Threads kept for a while between blocking calls.
//
// This is a cache and not a pool: it has no limit and no queue, and a call that finds no idle thread gets a new one.
// The limits belong to the callers, so one caller's stuck threads cost the others nothing.

/// A call, which returns the step that hands over its result.
///
/// The thread offers itself between the two, so that a caller who comes straight back finds it.
type Call = Box<dyn FnOnce() -> Delivery + Send>;
pub(crate) type Delivery = Box<dyn FnOnce()>;

/// The way to a thread that waits for one call, for as long as this exists.
type Mailbox = mpsc::SyncSender<Call>;

pub(crate) struct ThreadCache {
    name: String,
    stack_size: Option<usize>,
    keep_alive: Duration,
    /// A stack, so that a trickle of calls keeps one thread busy and lets the rest leave. `None` once closed.
    idle: Mutex<Option<Vec<(ThreadId, Mailbox)>>>,
}

impl ThreadCache {
    pub(crate) fn new(name: String, stack_size: Option<usize>, keep_alive: Duration) -> Arc<Self> {
        Arc::new(Self { name, stack_size, keep_alive, idle: Mutex::new(Some(Vec::new())) })
    }

    /// An idle thread, or else a new one.
    pub(super) fn hire(self: &Arc<Self>) -> Result<Mailbox, Error> {
        if let Some((_, mailbox)) = self.idle.lock().as_mut().and_then(Vec::pop) {
            return Ok(mailbox);
        }
        let (cache, (mailbox, calls)) = (self.clone(), mpsc::sync_channel(1));
        let is_kept = !executor::is_demoted();
        start_thread(&self.name, self.stack_size, move || cache.serve(calls.recv().ok(), is_kept))?;
        Ok(mailbox)
    }

    /// Sends the idle threads away, and the busy ones as they finish.
    pub(crate) fn close(&self) {
        *self.idle.lock() = None;
    }

    fn serve(&self, mut next: Option<Call>, is_kept: bool) {
        let thread = thread::current().id();
        while let Some(call) = next {
            let deliver = call();
            let (mailbox, calls) = mpsc::sync_channel(1);
            match self.idle.lock().as_mut().filter(|_| is_kept) {
                Some(idle) => idle.push((thread, mailbox)),
                None => drop(mailbox),
            }
            deliver();
            next = calls.recv_timeout(self.keep_alive).ok().or_else(|| {
                // Withdrawing the offer drops the only sender, unless a caller has just taken it and is about to send.
                self.idle.lock().iter_mut().for_each(|idle| idle.retain(|(other, _)| *other != thread));
                calls.recv().ok()
            });
        }
    }
}

pub(super) type Answer<T> = oneshot::Receiver<Result<T, Error>>;

/// Runs `work` in a line of a gate.
pub(super) async fn run<const N: usize, T: Send + 'static>(
    gate: &Arc<Gate<N>>,
    line: usize,
    terms: Terms,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    let (group, (job, mut answer)) = (terms.group.clone(), package(terms.name.clone(), work));
    let (place, turn) = gate.arrive(line, terms, job)?;
    let caller = Caller(gate, place);
    dispatch(gate, &group.resources().threads, turn);
    loop {
        // Read before the review, so that a cancellation is either seen there or wakes us.
        let was_cancelled = group.is_cancelled();
        let next_review = gate.review(place)?;
        let cancelled = async {
            let () = if was_cancelled { pending().await } else { group.cancelled().await };
            None
        };
        let wait = race(async { Some((&mut answer).await) }, cancelled);
        let answer = match next_review {
            Some(at) => timeout_at(at, wait).await.unwrap_or(None),
            None => wait.await,
        };
        if let Some(answer) = answer {
            std::mem::forget(caller);
            return answer.unwrap_or_else(|_| Err(Error::new(ErrorKind::Io, "a blocking call lost its thread")));
        }
    }
}

/// Erases the types of `work`, and contains its panics.
pub(super) fn package<T: Send + 'static>(name: Name, work: impl FnOnce() -> T + Send + 'static) -> (Job, Answer<T>) {
    let (sender, answer) = oneshot::channel();
    let job: Job = Box::new(move |verdict| {
        // Inside the catch even when refused, since dropping `work` can panic too.
        let result = unwind::catch(|| verdict.map(|()| work()))
            .unwrap_or_else(|panic| Err(Error::new(ErrorKind::Panicked, format!("`{name}` panicked: {panic}"))));
        if sender.is_closed() {
            // Its destructor may hang as well, so an unwanted result goes while the slot is still held.
            unwind::discard(result);
            return Box::new(|| ());
        }
        Box::new(move || unwind::discard(sender.send(result)))
    });
    (job, answer)
}

/// Finds a thread for a call. If there is none, the call fails and its slot goes to the next.
pub(super) fn dispatch<const N: usize>(gate: &Arc<Gate<N>>, threads: &Arc<ThreadCache>, mut next: Option<Turn>) {
    while let Some(turn) = next.take() {
        match threads.hire() {
            Ok(mailbox) => {
                let gate = gate.clone();
                mailbox.send(Box::new(move || gate.serve(turn))).expect("a thread waits for its mailbox");
            }
            Err(error) => {
                let (deliver, heir) = gate.take(turn, Err(error));
                deliver();
                next = heir;
            }
        }
    }
}

/// Tells the gate if a caller goes without its answer.
struct Caller<'a, const N: usize>(&'a Gate<N>, Place);

impl<const N: usize> Drop for Caller<'_, N> {
    fn drop(&mut self) {
        self.0.leave(self.1);
    }
}
