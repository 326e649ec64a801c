//! Limits on how much work is held at once, and queues that keep to them.
//!
//! A [`Budget`] limits a count, a number of bytes and, if asked, a rate. Budgets form a tree. Every owner has one at
//! hand in [`Context::budget`](crate::Context::budget), and [`Budget::new`] starts another. Work holds a [`Permit`]
//! for as long as it holds memory.
//!
//! ```
//! use gleaner_runtime::budget::{Budget, Cost, Limit, Policy, Reason};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let server = Budget::new("server", Limit::new().bytes(1000).control_reserve(0, 100))?;
//! let uploads = server.child("uploads", Limit::new().count(8))?;
//!
//! // Uploads can fill the server, but for the room that is kept for replies.
//! let upload = uploads.try_reserve(900)?;
//! let refusal = uploads.try_reserve(1).unwrap_err();
//! assert_eq!((&*refusal.budget, refusal.reason), ("server", Reason::Bytes));
//! let reply = server.try_reserve(Cost::control(100))?;
//! drop((upload, reply));
//!
//! let status = server.queue("status", Limit::new().count(1), Policy::Coalesce)?;
//! status.try_push("starting", 8)?;
//! status.try_push("ready", 5)?;
//! assert_eq!(status.try_pop(), Some("ready"));
//! assert_eq!(server.snapshot().bytes, 0);
//! # Ok(())
//! # }
//! ```
//!
//! # Guarantees
//!
//! - **All or nothing.** A reservation is charged to its budget and every ancestor, or to none, and no budget is ever
//!   above its limit. One that fails holds the lower levels for an instant, which can get another refused.
//! - **A refusal is free.** It spends no rate token, changes no permit, and hands back what was pushed.
//! - **Data cannot crowd out control.** Only a [`Cost::control`] can use a budget's reserve.
//! - **Closed is final.** What is held under a closed [`Key`] can only fall, whatever handles are still around.
//! - **A queue loses only what its [`Policy`] discards**, and drops that outside its lock.
//! - **Budgets only count.** Bytes are what callers declare, not what the allocator sees. A full budget cancels no
//!   task, and a shutdown takes back no permit.
//!
//! # Limits
//!
//! A budget keeps its count and bytes in one atomic word, so reserving takes no lock unless there is a rate. In return
//! a tree holds at most 4,194,303 permits and one byte less than 1 TiB.
//!
//! Those who wait for room form no line: a stream of small requests can keep a large one waiting.
//!
//! Rates and ages follow Tokio's clock, which a test can pause and advance. Only [`Queue::push`] and [`Key::retire`]
//! need a Tokio runtime, for their timers.

mod key;
mod meter;
mod permit;
mod process;
mod queue;

use std::fmt;

use serde::Serialize;

pub use self::key::Key;
use self::key::{Lease, Names};
use self::meter::{Amount, Chain, Meter, Role, Wakeups};
pub use self::permit::{Cost, Limit, Permit, Reason, Refusal, Rejected};
pub use self::process::Share;
pub use self::queue::{Policy, Queue, QueueSnapshot};
use crate::Error;
use crate::error::require;
use crate::sync::primitives::atomic::AtomicU64;
use crate::sync::{Arc, Mutex, Ordering};

/// How many keys a tree holds unless told otherwise.
pub(crate) const KEY_CAPACITY: usize = 4096;

/// A handle on one level of a tree of limits. Clones are the same budget.
#[derive(Clone)]
pub struct Budget(Arc<Level>);

/// Aligned to keep it off the cache line of its reference count, which every permit writes.
#[repr(align(64))]
struct Level {
    /// The meter of everything held at this level and below.
    meter: Arc<Meter>,
    /// Every meter that a reservation passes, from here to the root.
    chain: Box<[Arc<Meter>]>,
    tally: Arc<Tally>,
    names: Arc<Names>,
    lease: Option<Lease>,
    /// Keeps the names of the keys above this level taken.
    _parent: Option<Budget>,
}

/// What a [`Budget`] holds and has seen, its descendants included.
///
/// `count` and `bytes` are read together. While other threads are at work, the totals can be off by the calls under way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// Permits and queued items.
    pub count: u64,
    /// Their bytes.
    pub bytes: u64,
    /// The limit on `count`.
    pub max_count: u64,
    /// The limit on `bytes`.
    pub max_bytes: u64,
    /// Reservations made or moved in.
    pub admitted: u64,
    /// Reservations returned or moved out.
    pub released: u64,
    /// Calls that ended in a [`Refusal`].
    pub refused: u64,
    /// Those of them that met a rate limit.
    pub throttled: u64,
    /// Items that a queue discarded as stale, or because its consumer was slow.
    pub dropped: u64,
    /// Items that a queue replaced with a newer one.
    pub coalesced: u64,
    /// Queues closed because their consumer was slow.
    pub closed_as_slow: u64,
}

impl Budget {
    /// The root of a new tree, which needs no owner and holds up to 4,096 [`Key`]s.
    ///
    /// # Errors
    ///
    /// If the name is blank or contains `/`, or the limit breaks a rule of [`Limit`].
    pub fn new(name: &str, limit: Limit) -> Result<Self, Error> {
        Self::with_key_capacity(name, limit, KEY_CAPACITY)
    }

    fn with_key_capacity(name: &str, limit: Limit, keys: usize) -> Result<Self, Error> {
        check_name(name)?;
        require(keys > 0, "`key_capacity` must be at least 1")?;
        let (meter, chain) = limit.meters(name.into(), Role::Permanent, &[])?;
        let names = Arc::new(Names { capacity: keys, generations: Mutex::default() });
        Ok(Self(Arc::new(Level { meter, chain, tally: Arc::default(), names, lease: None, _parent: None })))
    }

    /// A new budget under this one. The limits of siblings may add up to more than their parent's.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn child(&self, name: &str, limit: Limit) -> Result<Self, Error> {
        self.descend(name, limit, Role::Permanent, None)
    }

    /// Reserves one unit of the count, one rate token, and the bytes of `cost`: a `usize`, or a [`Cost::control`].
    ///
    /// # Errors
    ///
    /// If this budget or an ancestor has no room, has no token, or is closed.
    pub fn try_reserve(&self, cost: impl Into<Cost>) -> Result<Permit, Refusal> {
        self.admit(cost.into()).map_err(|refusal| self.refuse(refusal))
    }

    /// Like [`try_reserve`](Self::try_reserve), but waits for room. Dropping the future leaves nothing charged.
    ///
    /// # Errors
    ///
    /// Where no release could help: at a rate limit, for a cost that can never fit, and once the budget is closed.
    pub async fn reserve(&self, cost: impl Into<Cost>) -> Result<Permit, Refusal> {
        let (cost, chain) = (cost.into(), self.chain());
        loop {
            match self.admit(cost) {
                Err(refusal) if chain.is_worth_waiting(&refusal, cost) => chain.room(cost).await,
                result => return result.map_err(|refusal| self.refuse(refusal)),
            }
        }
    }

    /// Whether this budget is, or is under, a closed [`Key`].
    pub fn is_closed(&self) -> bool {
        self.chain().check_open().is_err()
    }

    /// The budget's figures. It takes time in proportion to the budgets under this one.
    pub fn snapshot(&self) -> Snapshot {
        let [reserved, refused, throttled, dropped, coalesced, closed_as_slow] = self.0.tally.totals();
        let admitted = reserved + self.0.meter.moved_in.load(Ordering::Relaxed);
        let Amount { count, bytes } = self.0.meter.held();
        let Amount { count: max_count, bytes: max_bytes } = self.0.meter.capacity;
        Snapshot {
            count,
            bytes,
            max_count,
            max_bytes,
            admitted,
            released: admitted.saturating_sub(count),
            refused,
            throttled,
            dropped,
            coalesced,
            closed_as_slow,
        }
    }

    #[inline]
    fn chain(&self) -> Chain<'_> {
        Chain(&self.0.chain)
    }

    #[inline]
    fn admit(&self, cost: Cost) -> Result<Permit, Refusal> {
        self.chain().admit(cost, |_| Amount::ZERO, &mut Wakeups::default())?;
        self.0.tally.add(Event::Admitted, 1);
        Ok(Permit { budget: self.clone(), cost })
    }

    /// Counts a refusal on its way to the caller.
    #[cold]
    fn refuse(&self, refusal: Refusal) -> Refusal {
        self.0.tally.add(Event::Refused, 1);
        if refusal.reason == Reason::Rate {
            self.0.tally.add(Event::Throttled, 1);
        }
        refusal
    }

    fn descend(&self, name: &str, limit: Limit, role: Role, lease: Option<Lease>) -> Result<Self, Error> {
        check_name(name)?;
        let (meter, chain) = limit.meters(format!("{}/{name}", self.0.meter.path).into(), role, &self.0.chain)?;
        let (tally, names) = (self.0.tally.child(), self.0.names.clone());
        Ok(Self(Arc::new(Level { meter, chain, tally, names, lease, _parent: Some(self.clone()) })))
    }
}

fn check_name(name: &str) -> Result<(), Error> {
    require(!name.trim().is_empty() && !name.contains('/'), "a budget's name must not be blank or contain `/`")
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Budget").field(&self.0.meter.path).finish()
    }
}

// The totals of a snapshot. An event is counted once, where it happens, and a snapshot adds up the subtree, so the
// cost of counting does not grow with depth.

#[derive(Clone, Copy)]
enum Event {
    Admitted,
    Refused,
    Throttled,
    Dropped,
    Coalesced,
    ClosedAsSlow,
}

const EVENTS: usize = Event::ClosedAsSlow as usize + 1;

/// Aligned so that it shares no cache line with a neighbour that is only read.
#[derive(Default)]
#[repr(align(64))]
struct Tally {
    counts: [AtomicU64; EVENTS],
    children: Mutex<Vec<Arc<Tally>>>,
}

impl Tally {
    #[inline]
    fn add(&self, event: Event, times: usize) {
        self.counts[event as usize].fetch_add(times as u64, Ordering::Relaxed);
    }

    /// The tally of a new level under this one.
    fn child(&self) -> Arc<Self> {
        let mut children = self.children.lock();
        // Before the list grows, the counts of the levels that are gone become our own.
        if children.len() == children.capacity() {
            for gone in children.extract_if(.., |child| Arc::get_mut(child).is_some()) {
                for (own, theirs) in self.counts.iter().zip(gone.totals()) {
                    own.fetch_add(theirs, Ordering::Relaxed);
                }
            }
            let alive = children.len();
            children.reserve(alive);
        }
        children.push_mut(Arc::default()).clone()
    }

    /// The counts here and below, in the order of [`Event`].
    fn totals(&self) -> [u64; EVENTS] {
        let children = self.children.lock();
        let own = self.counts.each_ref().map(|count| count.load(Ordering::Relaxed));
        let below = children.iter().map(|child| child.totals());
        below.fold(own, |sum, more| std::array::from_fn(|nth| sum[nth] + more[nth]))
    }
}

#[cfg(all(test, model))]
mod model;
#[cfg(test)]
mod tests;
