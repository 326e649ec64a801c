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

pub(super) struct ThreadCache(Arc<Shared>);

struct Shared {
    name: String,
    stack_size: Option<usize>,
    keep_alive: Duration,
    /// A stack, so that a trickle of calls keeps one thread busy and lets the rest leave. `None` once closed.
    idle: Mutex<Option<Vec<Idle>>>,
}

struct Idle {
    thread: ThreadId,
    mailbox: Mailbox,
}

/// The way to a thread that waits for one call, for as long as this exists.
pub(super) struct Mailbox(mpsc::SyncSender<Call>);

impl Mailbox {
    pub(super) fn run(self, call: Call) {
        self.0.send(call).expect("a thread waits until its mailbox is used or dropped");
    }
}

impl ThreadCache {
    pub(super) fn new(name: String, stack_size: Option<usize>, keep_alive: Duration) -> Self {
        Self(Arc::new(Shared { name, stack_size, keep_alive, idle: Mutex::new(Some(Vec::new())) }))
    }

    /// An idle thread, or else a new one.
    pub(super) fn hire(&self) -> Result<Mailbox, Error> {
        if let Some(idle) = self.0.take_idle() {
            return Ok(idle.mailbox);
        }
        let (shared, (mailbox, calls)) = (self.0.clone(), mpsc::sync_channel(1));
        start_thread(&self.0.name, self.0.stack_size, move || shared.serve(calls.recv().ok()))?;
        Ok(Mailbox(mailbox))
    }

    /// Sends the idle threads away, and the busy ones as they finish.
    pub(super) fn close(&self) {
        *self.0.idle.lock() = None;
    }
}

impl Shared {
    fn take_idle(&self) -> Option<Idle> {
        self.idle.lock().as_mut()?.pop()
    }

    fn serve(&self, mut next: Option<Call>) {
        let thread = thread::current().id();
        while let Some(call) = next {
            let deliver = call();
            let (mailbox, calls) = mpsc::sync_channel(1);
            match self.idle.lock().as_mut() {
                Some(idle) => idle.push(Idle { thread, mailbox: Mailbox(mailbox) }),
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
