//! Draining a queue on threads of its own, which also drive the sockets and timers of its tasks.
//!
//! Cells are polled outside `block_on`, and taken from the queue one at a time. So a cell that blocks holds neither
//! the I/O driver nor any other cell: all that the other tasks need is left where another thread can take it up.

use std::cell::OnceCell;
use std::future::poll_fn;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::queue::{Drainer, Queue};
use super::{BATCH, Reactor};
use crate::group::{Group, Key};
use crate::owner::cores;
use crate::sync::{Arc, Mutex, Weak};
use crate::{Error, GroupId, Name, TaskId, blocking, unwind};

/// How long a busy thread goes without looking for I/O and timers. Looking is a system call.
const TURN: Duration = Duration::from_micros(250);

/// The threads of one runner. There is one, unless the [`Watchdog`] has found a need for more.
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
    pub(super) fn new(name: &str, queue: Arc<Queue>, stack_size: Option<usize>) -> Result<Arc<Self>, Error> {
        let reactor =
            Reactor::start(name, tokio::runtime::Builder::new_current_thread().enable_all().thread_name(name))?;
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

    pub(super) fn start_watchdog(self: Arc<Self>, root: &Arc<Group>, on_stall: OnStall) -> Result<(), Error> {
        let (name, stack_size, [alert_for, behind_for]) =
            (format!("{}-watch", self.name), self.stack_size, [Duration::ZERO; 2]);
        let watchdog =
            Watchdog { crew: self, root: Arc::downgrade(root), on_stall, awake: Vec::new(), alert_for, behind_for };
        blocking::start_thread(&name, stack_size, move || watchdog.watch())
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
            pulse.count.fetch_add(1, SeqCst);
            if crew.is_unwatched.load(SeqCst) {
                crew.is_unwatched.store(false, SeqCst);
                crew.rouse_watchdog();
            }
            while self.take_turn() {
                // Inside `block_on`, a yield checks for I/O and timers without sleeping.
                crew.reactor.block_on(tokio::task::yield_now());
            }
            pulse.count.fetch_add(1, SeqCst);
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
                self.pulse.count.store(self.pulse.count.load(Relaxed) + 2, Relaxed);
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

/// The niceness of a thread that has been given up. Dozens that spin then leave the others half of a core.
const DEMOTED: i32 = 15;

thread_local! {
    static OWN: OnceCell<Arc<Pulse>> = const { OnceCell::new() };
}

#[derive(Default)]
pub(super) struct Pulse {
    /// Odd while the thread is awake. It grows with each poll.
    count: AtomicU64,
    /// The count at which the watchdog last saw it stand still.
    stalled_at: AtomicU64,
    is_given_up: AtomicBool,
    group: AtomicU64,
    slot: AtomicU32,
    thread: OnceLock<Pid>,
}

/// Notes which task this thread is about to poll, if it is a runner's.
#[inline]
pub(crate) fn note_poll(group: GroupId, slot: Key) {
    // The thread's own storage is gone only while it exits.
    _ = OWN.try_with(|own| {
        if let Some(pulse) = own.get() {
            pulse.group.store(group.0, Relaxed);
            pulse.slot.store(slot, Relaxed);
        }
    });
}

impl Pulse {
    pub(super) fn claim_thread(self: &Arc<Self>) {
        OWN.with(|own| _ = own.get_or_init(|| self.clone()));
        #[cfg(target_os = "linux")]
        self.thread.get_or_init(rustix::thread::gettid);
    }

    pub(super) fn is_given_up(&self) -> bool {
        self.is_given_up.load(Relaxed)
    }

    /// The count, if the thread is awake.
    pub(super) fn awake_at(&self) -> Option<u64> {
        Some(self.count.load(SeqCst)).filter(|count| count % 2 == 1)
    }

    /// Whether it can take a cell.
    pub(super) fn is_free(&self) -> bool {
        !self.is_given_up() && self.awake_at() != Some(self.stalled_at.load(Relaxed))
    }

    /// Lowers the thread's priority. That cannot be undone, so it leaves when its poll returns. Gives the task.
    pub(super) fn give_up(&self) -> (GroupId, Key) {
        self.is_given_up.store(true, Relaxed);
        if let Some(Err(cause)) = self.thread.get().map(|&id| rustix::process::setpriority_process(Some(id), DEMOTED)) {
            tracing::debug!("a stuck thread keeps its priority: {cause}");
        }
        (GroupId(self.group.load(Relaxed)), self.slot.load(Relaxed))
    }
}

// Keeps a runner's tasks going when one of them blocks its thread or spins.
//
// It sleeps while the runner does. It counts its own pauses instead of reading the clock, so that a process that was
// stopped for a while blames no task.

/// The time between looks. A poll that lasts from one to the next has its thread replaced.
const CALM: Duration = Duration::from_millis(50);
/// The same just after a replacement, since tasks that block tend to come in numbers.
const ALERT: Duration = Duration::from_millis(3);
const ALERT_FOR: Duration = Duration::from_millis(500);
/// A task that holds its thread for this long is named.
const PATIENCE: Duration = Duration::from_secs(1);
/// A queue that has had tasks waiting for this long gets another thread, which stays for the term.
const BEHIND: Duration = Duration::from_millis(750);
const TERM: Duration = Duration::from_secs(30);

/// A task that has held a [runner](crate::Context::runner)'s thread for a second.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stall {
    /// It stays in its group until its poll returns.
    pub task: TaskId,
    /// The task's name.
    pub name: Name,
    /// Its group's name.
    pub group: Name,
}

pub(crate) type OnStall = Box<dyn Fn(&Stall) + Send>;

struct Watchdog {
    crew: Arc<Crew>,
    root: Weak<Group>,
    on_stall: OnStall,
    /// The members that were awake at the last look.
    awake: Vec<Seen>,
    alert_for: Duration,
    behind_for: Duration,
}

struct Seen {
    pulse: Arc<Pulse>,
    count: u64,
    still_for: Duration,
}

impl Watchdog {
    fn watch(mut self) {
        self.crew.watchdog.get_or_init(thread::current);
        let mut pause = Duration::ZERO;
        while !(self.crew.queue.is_finished() && self.free_members() == 0) {
            self.look(pause);
            self.staff(pause);
            pause = if self.alert_for.is_zero() { CALM } else { ALERT };
            if self.is_quiet() {
                // A member that wakes after this line sees it, and one that woke before is seen by the next.
                self.crew.is_unwatched.store(true, SeqCst);
                if self.is_quiet() {
                    thread::park();
                    self.look(Duration::ZERO);
                }
            }
            thread::sleep(pause);
        }
    }

    /// Notes which members have stood still since the last look, which was `pause` ago.
    fn look(&mut self, pause: Duration) {
        let (earlier, mut stuck) = (std::mem::take(&mut self.awake), Vec::new());
        // Under the lock no member can leave, and so no thread's id can pass to another.
        for pulse in self.crew.members.lock().iter().filter(|pulse| !pulse.is_given_up()) {
            let Some(count) = pulse.awake_at() else { continue };
            let before = earlier.iter().find(|seen| Arc::ptr_eq(&seen.pulse, pulse) && seen.count == count);
            let still_for = before.map_or(Duration::ZERO, |seen| seen.still_for + pause);
            if !still_for.is_zero() {
                pulse.stalled_at.store(count, Relaxed);
            }
            stuck.extend((still_for >= PATIENCE).then(|| pulse.give_up()));
            self.awake.push(Seen { pulse: pulse.clone(), count, still_for });
        }
        for stall in stuck.into_iter().filter_map(|(group, slot)| self.root.upgrade()?.identify(group, slot)) {
            unwind::contain("the handler of a stalled task", || (self.on_stall)(&stall));
        }
    }

    /// Adds a thread if none can work, or if those that can are not keeping up.
    fn staff(&mut self, pause: Duration) {
        self.alert_for = self.alert_for.saturating_sub(pause);
        self.behind_for = if self.crew.queue.has_stayed_busy() { self.behind_for + pause } else { Duration::ZERO };
        let term = match self.free_members() {
            0 if self.crew.queue.is_finished() => return,
            0 => Duration::ZERO,
            free if free < cores() && self.behind_for >= BEHIND => TERM,
            _ => return,
        };
        self.behind_for = Duration::ZERO;
        match self.crew.hire(term) {
            Ok(()) => self.alert_for = if term.is_zero() { ALERT_FOR } else { Duration::ZERO },
            Err(cause) => {
                tracing::error!(runner = self.crew.name, "tasks are waiting for a thread: {cause}");
                thread::sleep(PATIENCE);
            }
        }
    }

    fn free_members(&self) -> usize {
        self.crew.members.lock().iter().filter(|pulse| pulse.is_free()).count()
    }

    /// Whether nothing can go wrong until a member wakes or leaves.
    fn is_quiet(&self) -> bool {
        let members = self.crew.members.lock();
        let mut serving = members.iter().filter(|pulse| !pulse.is_given_up()).peekable();
        serving.peek().is_some() && serving.all(|pulse| pulse.awake_at().is_none())
    }
}
