//! Keeps a runner's tasks going when one of them blocks its thread or spins.
//!
//! It sleeps while the runner does. It counts its own pauses instead of reading the clock, so that a process that was
//! stopped for a while blames no task.

use std::thread;
use std::time::Duration;

use super::pulse::Pulse;
use super::runner::Crew;
use crate::group::Group;
use crate::sync::{Arc, Ordering, Weak};
use crate::{Error, Name, TaskId, blocking, unwind};

/// The time between looks. A poll that lasts from one to the next has its thread replaced.
const CALM: Duration = Duration::from_millis(50);
/// The same just after a replacement, since tasks that block tend to come in numbers.
const ALERT: Duration = Duration::from_millis(3);
const ALERT_FOR: Duration = Duration::from_millis(500);
/// As many threads are added at once as have just stalled, up to this many.
const MOST_HIRED: usize = 16;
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
    cores: usize,
    /// The members that were awake at the last look, less those whose task has been named.
    awake: Vec<Seen>,
    alert_for: Duration,
    behind_for: Duration,
}

struct Seen {
    pulse: Arc<Pulse>,
    count: u64,
    still_for: Duration,
}

impl Seen {
    fn is_stalled(&self) -> bool {
        !self.still_for.is_zero()
    }
}

pub(super) fn start(crew: Arc<Crew>, root: &Arc<Group>, on_stall: OnStall) -> Result<(), Error> {
    let (resources, [alert_for, behind_for]) = (root.executor().resources(), [Duration::ZERO; 2]);
    let (root, cores, name) = (Arc::downgrade(root), resources.cores, format!("{}-watch", crew.name));
    let watchdog = Watchdog { crew, root, on_stall, cores, awake: Vec::new(), alert_for, behind_for };
    blocking::start_thread(&name, resources.stack_size, move || watchdog.watch())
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
                self.crew.is_unwatched.store(true, Ordering::SeqCst);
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
        // A poll that has returned was only slow, and more threads would make the next ones slower. One among many
        // that have not was more likely kept from a core.
        let stalled = || earlier.iter().filter(|seen| seen.is_stalled());
        let returned = stalled().filter(|seen| seen.pulse.awake_at() != Some(seen.count)).count();
        if returned * 4 > stalled().count() {
            self.alert_for = Duration::ZERO;
        }
        // Under the lock no member can leave, and so no thread's id can pass to another.
        let members = self.crew.members.lock();
        for pulse in members.iter() {
            let Some(count) = pulse.awake_at() else { continue };
            let before = earlier.iter().find(|seen| Arc::ptr_eq(&seen.pulse, pulse) && seen.count == count);
            let still_for = before.map_or(Duration::ZERO, |seen| seen.still_for + pause);
            if !still_for.is_zero() {
                pulse.mark_stalled(count);
            }
            if still_for >= PATIENCE {
                pulse.give_up();
                stuck.push(pulse.task());
            } else if before.is_some() || !pulse.is_given_up() {
                self.awake.push(Seen { pulse: pulse.clone(), count, still_for });
            }
        }
        // If they spin, they would leave the rest of the process next to no time until they are named.
        if self.stalled().count() > self.cores {
            self.stalled().for_each(|seen| seen.pulse.give_up());
        }
        drop(members);
        for stall in stuck.into_iter().filter_map(|(group, slot)| self.root.upgrade()?.identify(group, slot)) {
            if let Err(panic) = unwind::catch(|| (self.on_stall)(&stall)) {
                tracing::error!(panic, "the handler of a stalled task panicked");
            }
        }
    }

    /// Adds threads if none can work, or one if those that can are not keeping up.
    fn staff(&mut self, pause: Duration) {
        self.alert_for = self.alert_for.saturating_sub(pause);
        self.behind_for = if self.crew.queue.has_stayed_busy() { self.behind_for + pause } else { Duration::ZERO };
        let (term, number) = match self.free_members() {
            0 if self.crew.queue.is_finished() => return,
            0 => (Duration::ZERO, self.stalled().count().clamp(1, MOST_HIRED)),
            free if free < self.cores && self.behind_for >= BEHIND => (TERM, 1),
            _ => return,
        };
        self.behind_for = Duration::ZERO;
        match (0..number).try_for_each(|_| self.crew.hire(term)) {
            Ok(()) => self.alert_for = if term.is_zero() { ALERT_FOR } else { Duration::ZERO },
            Err(cause) => {
                tracing::error!(runner = self.crew.name, "tasks are waiting for a thread: {cause}");
                thread::sleep(PATIENCE);
            }
        }
    }

    fn stalled(&self) -> impl Iterator<Item = &Seen> {
        self.awake.iter().filter(|seen| seen.is_stalled())
    }

    fn free_members(&self) -> usize {
        self.crew.members.lock().iter().filter(|pulse| pulse.is_free()).count()
    }

    /// Whether nothing can go wrong until a member wakes or leaves.
    fn is_quiet(&self) -> bool {
        let members = self.crew.members.lock();
        let mut serving = members.iter().filter(|pulse| !pulse.is_given_up()).peekable();
        let is_to_be_named = self.stalled().any(|seen| seen.pulse.is_given_up());
        !is_to_be_named && serving.peek().is_some() && serving.all(|pulse| pulse.awake_at().is_none())
    }
}
