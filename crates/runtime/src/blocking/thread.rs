//! Named threads that a group accounts for.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crate::sync::{Arc, Mutex, mpsc, oneshot};
use crate::{Error, JoinError};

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
        start_thread(&self.name, self.stack_size, move || cache.serve(calls.recv().ok()))?;
        Ok(mailbox)
    }

    /// Sends the idle threads away, and the busy ones as they finish.
    pub(crate) fn close(&self) {
        *self.idle.lock() = None;
    }

    fn serve(&self, mut next: Option<Call>) {
        let thread = thread::current().id();
        while let Some(call) = next {
            let deliver = call();
            let (mailbox, calls) = mpsc::sync_channel(1);
            match self.idle.lock().as_mut() {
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
