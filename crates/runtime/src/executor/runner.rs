//! Draining a queue on threads of its own, which also drive the sockets and timers of its tasks.
//!
//! Cells are polled outside `block_on`, and taken from the queue one at a time. So a cell that blocks holds neither
//! the I/O driver nor any other cell: all that the other tasks need is left where another thread can take it up.

use std::future::poll_fn;
use std::sync::OnceLock;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::pulse::Pulse;
use super::queue::{Drainer, Queue};
use super::{BATCH, Reactor};
use crate::owner::Resources;
use crate::sync::{Arc, AtomicBool, Mutex, Ordering};
use crate::{Error, blocking};

/// How long a busy thread goes without looking for I/O and timers. Looking is a system call.
const TURN: Duration = Duration::from_micros(250);

/// The threads of one runner. There is one, unless the [watchdog](super::watchdog) has found a need for more.
pub(super) struct Crew {
    pub(super) name: String,
    pub(super) queue: Arc<Queue>,
    /// The longest-serving first.
    pub(super) members: Mutex<Vec<Arc<Pulse>>>,
    pub(super) watchdog: OnceLock<Thread>,
    pub(super) is_unwatched: AtomicBool,
    reactor: Reactor,
    stack_size: Option<usize>,
}

impl Crew {
    pub(super) fn new(name: &str, queue: Arc<Queue>, resources: &Resources) -> Result<Arc<Self>, Error> {
        let stack_size = resources.stack_size;
        let mut tokio = tokio::runtime::Builder::new_current_thread();
        if let Some(bytes) = stack_size {
            tokio.thread_stack_size(bytes);
        }
        let reactor = Reactor::start(
            name,
            tokio.enable_all().thread_name(name).max_blocking_threads(resources.unmanaged_threads),
        )?;
        let (members, watchdog, is_unwatched) = Default::default();
        Ok(Arc::new(Self { name: name.to_owned(), queue, members, watchdog, is_unwatched, reactor, stack_size }))
    }

    /// Starts a thread, which stays for `term` even if it is not needed.
    pub(super) fn hire(self: &Arc<Self>, term: Duration) -> Result<(), Error> {
        let pulse = Arc::new(Pulse::default());
        self.members.lock().push(pulse.clone());
        let member = Member { crew: self.clone(), pulse, drainer: self.queue.drainer(), until: Instant::now() + term };
        blocking::start_thread(&self.name, self.stack_size, move || member.serve())
    }

    fn rouse_watchdog(&self) {
        self.watchdog.get().into_iter().for_each(thread::Thread::unpark);
    }
}

struct Member {
    crew: Arc<Crew>,
    pulse: Arc<Pulse>,
    drainer: Drainer,
    until: Instant,
}

impl Member {
    fn serve(self) {
        let Self { crew, pulse, drainer, .. } = &self;
        let _entered = crew.reactor.handle().enter();
        pulse.claim_thread();
        while crew.reactor.block_on(poll_fn(|cx| drainer.poll_ready(cx))) {
            pulse.toggle();
            if crew.is_unwatched.load(Ordering::SeqCst) {
                crew.is_unwatched.store(false, Ordering::SeqCst);
                crew.rouse_watchdog();
            }
            while self.take_turn() && !self.is_spare() {
                // Inside `block_on`, a yield checks for I/O and timers without sleeping.
                crew.reactor.block_on(tokio::task::yield_now());
            }
            pulse.toggle();
            if self.is_spare() {
                return;
            }
        }
    }

    /// Polls cells until there are none or the turn is over. Returns whether it ran out of time.
    fn take_turn(&self) -> bool {
        let began = Instant::now();
        loop {
            // Fixed beforehand, so that a task that yields is not polled twice without a look at the clock.
            let batch = self.drainer.backlog().min(BATCH);
            if batch == 0 {
                return false;
            }
            if began.elapsed() >= TURN {
                return true;
            }
            for cell in std::iter::from_fn(|| self.drainer.pop()).take(batch) {
                cell.run();
                self.pulse.beat();
                if self.pulse.is_given_up() {
                    return false;
                }
            }
        }
    }

    /// Whether to leave the work to others.
    fn is_spare(&self) -> bool {
        let members = self.crew.members.lock();
        if self.pulse.is_given_up() {
            return members.iter().any(|other| !other.is_given_up());
        }
        let mut seniors = members.iter().take_while(|other| !Arc::ptr_eq(other, &self.pulse));
        seniors.any(|senior| senior.is_free()) && Instant::now() >= self.until
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.crew.members.lock().retain(|other| !Arc::ptr_eq(other, &self.pulse));
        self.crew.rouse_watchdog();
    }
}
