//! Threads kept for a while between blocking calls.
//!
//! This is a cache and not a pool: it has no limit and no queue, and a call that finds no idle thread gets a new one.
//! The limits belong to the callers, so one caller's stuck threads cost the others nothing.

use std::thread::{self, ThreadId};
use std::time::Duration;

use super::start_thread;
use crate::Error;
use crate::sync::{Arc, Mutex, mpsc};

/// A call, which returns the step that hands over its result.
///
/// The thread offers itself between the two, so that a caller who comes straight back finds it.
type Call = Box<dyn FnOnce() -> Delivery + Send>;
pub(super) type Delivery = Box<dyn FnOnce()>;

pub(crate) struct ThreadCache(Arc<Shared>);

struct Shared {
    name: String,
    stack_size: Option<usize>,
    keep_alive: Duration,
    /// A stack, so that a trickle of calls keeps one thread busy and lets the rest leave. `None` once closed.
    idle: Mutex<Option<Vec<Idle>>>,
}

struct Idle {
    thread: ThreadId,
    mailbox: mpsc::SyncSender<Call>,
}

impl ThreadCache {
    pub(crate) fn new(name: String, stack_size: Option<usize>, keep_alive: Duration) -> Self {
        Self(Arc::new(Shared { name, stack_size, keep_alive, idle: Mutex::new(Some(Vec::new())) }))
    }

    pub(super) fn run(&self, mut call: Call) -> Result<(), Error> {
        while let Some(idle) = self.0.take_idle() {
            match idle.mailbox.send(call) {
                Ok(()) => return Ok(()),
                Err(mpsc::SendError(returned)) => call = returned,
            }
        }
        let shared = self.0.clone();
        start_thread(&self.0.name, self.0.stack_size, move || shared.serve(call))
    }

    /// Sends the idle threads away, and the busy ones as they finish.
    pub(crate) fn close(&self) {
        *self.0.idle.lock() = None;
    }
}

impl Shared {
    fn take_idle(&self) -> Option<Idle> {
        self.idle.lock().as_mut()?.pop()
    }

    fn serve(&self, first: Call) {
        let thread = thread::current().id();
        let mut next = Some(first);
        while let Some(call) = next {
            let deliver = call();
            let (mailbox, calls) = mpsc::sync_channel(1);
            match self.idle.lock().as_mut() {
                Some(idle) => idle.push(Idle { thread, mailbox }),
                None => drop(mailbox),
            }
            deliver();
            next = calls.recv_timeout(self.keep_alive).ok().or_else(|| {
                // Withdrawing the offer drops the only sender, unless a caller has just taken it and is about to send.
                self.idle.lock().as_mut().into_iter().for_each(|idle| idle.retain(|other| other.thread != thread));
                calls.recv().ok()
            });
        }
    }
}
