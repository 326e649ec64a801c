//! Threads kept for a while between blocking calls.
//!
//! This is a cache and not a pool: it has no limit and no queue, and a call that finds no idle thread gets a new one.
//! The limits belong to the callers, so one caller's stuck threads cost the others nothing.

use std::thread::{self, ThreadId};
use std::time::Duration;

use super::start_thread;
use crate::sync::{Arc, Mutex, mpsc};
use crate::{Error, executor};

/// A call, which returns the step that hands over its result.
///
/// The thread offers itself between the two, so that a caller who comes straight back finds it.
type Call = Box<dyn FnOnce() -> Delivery + Send>;
pub(crate) type Delivery = Box<dyn FnOnce()>;

/// The way to a thread that waits for one call, for as long as this exists.
type Mailbox = mpsc::SyncSender<Call>;

pub(super) struct ThreadCache {
    name: String,
    stack_size: Option<usize>,
    keep_alive: Duration,
    /// A stack, so that a trickle of calls keeps one thread busy and lets the rest leave. `None` once closed.
    idle: Mutex<Option<Vec<(ThreadId, Mailbox)>>>,
}

impl ThreadCache {
    pub(super) fn new(name: String, stack_size: Option<usize>, keep_alive: Duration) -> Arc<Self> {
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
    pub(super) fn close(&self) {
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
