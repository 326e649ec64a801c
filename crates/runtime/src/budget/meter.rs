//! One limit, and the atomic word that enforces it.

use super::bucket::{Bucket, Rate};
use super::{Reason, Refusal};
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::primitives::atomic::AtomicU64;
use crate::sync::{Arc, Notify, until};

// A meter's word is, from the top: these two flags, the count, the bytes.
const CLOSED: u64 = 1 << 63;
/// Someone waits for the next release.
const WATCHED: u64 = 1 << 62;
const COUNT_BITS: u32 = 22;
const BYTE_BITS: u32 = 40;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Amount {
    pub(super) count: u64,
    pub(super) bytes: u64,
}

impl Amount {
    pub(super) const ZERO: Self = Self { count: 0, bytes: 0 };
    pub(super) const MAX: Self = Self { count: (1 << COUNT_BITS) - 1, bytes: (1 << BYTE_BITS) - 1 };

    pub(super) fn plus(self, other: Self) -> Self {
        Self { count: self.count + other.count, bytes: self.bytes.saturating_add(other.bytes) }
    }

    /// The difference, or zero, in each dimension.
    pub(super) fn less(self, other: Self) -> Self {
        Self { count: self.count.saturating_sub(other.count), bytes: self.bytes.saturating_sub(other.bytes) }
    }

    /// A dimension in which this is more than `capacity`.
    pub(super) fn exceeds(self, capacity: Self) -> Option<Reason> {
        (self.count > capacity.count)
            .then_some(Reason::Count)
            .or((self.bytes > capacity.bytes).then_some(Reason::Bytes))
    }

    fn pack(self) -> u64 {
        self.count << BYTE_BITS | self.bytes
    }

    fn unpack(word: u64) -> Self {
        Self { count: word >> BYTE_BITS & Self::MAX.count, bytes: word & Self::MAX.bytes }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Counts all the work of a budget.
    Permanent,
    /// Counts all the work of a key or a queue.
    Closable,
    /// Counts the data work of a level that has a reserve, against what the reserve leaves.
    Data,
}

/// Keeps a value that threads write off the cache lines of the settings that they only read.
#[repr(align(64))]
struct Padded<T>(T);

pub(super) struct Meter {
    word: Padded<AtomicU64>,
    /// Permits that were rebound to here. The tally cannot count them, as they are not new to every ancestor.
    pub(super) moved_in: AtomicU64,
    pub(super) path: Arc<str>,
    pub(super) role: Role,
    pub(super) capacity: Amount,
    pub(super) bucket: Option<Bucket>,
    pub(super) closing: Arc<Notify>,
    released: Arc<Notify>,
}

impl Meter {
    pub(super) fn new(path: Arc<str>, role: Role, capacity: Amount, rate: Option<Rate>) -> Arc<Self> {
        Arc::new(Self {
            word: Padded(AtomicU64::new(0)),
            moved_in: AtomicU64::new(0),
            path,
            role,
            capacity,
            bucket: rate.map(Bucket::new),
            closing: Arc::default(),
            released: Arc::default(),
        })
    }

    /// Adds `amount` if the meter is open and has room, all in one step.
    #[inline]
    pub(super) fn add(&self, amount: Amount) -> Result<(), Reason> {
        let mut word = self.word.0.load(Relaxed);
        while word & CLOSED == 0 {
            if let Some(dimension) = Amount::unpack(word).plus(amount).exceeds(self.capacity) {
                return Err(dimension);
            }
            match self.word.0.compare_exchange_weak(word, word + amount.pack(), AcqRel, Relaxed) {
                Ok(_) => return Ok(()),
                Err(newer) => word = newer,
            }
        }
        Err(Reason::Closed)
    }

    /// Takes back an amount that was added.
    #[inline]
    pub(super) fn subtract(&self, amount: Amount, wakeups: &mut Wakeups) {
        if amount != Amount::ZERO && self.word.0.fetch_sub(amount.pack(), AcqRel) & WATCHED != 0 {
            self.word.0.fetch_and(!WATCHED, AcqRel);
            wakeups.add(&self.released);
        }
    }

    /// Waits until the amount held is low enough for `condition`.
    pub(super) async fn until(&self, condition: impl Fn(Amount) -> bool) {
        // The flag is set in the same step that reads the amount, so no release can fall in between.
        let watch = || Amount::unpack(self.word.0.fetch_or(WATCHED, AcqRel));
        until(&self.released, || condition(self.held()) || condition(watch())).await;
    }

    pub(super) fn close(&self, wakeups: &mut Wakeups) {
        self.word.0.fetch_or(CLOSED, AcqRel);
        wakeups.add(&self.closing);
    }

    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.word.0.load(Acquire) & CLOSED != 0
    }

    #[cold]
    pub(super) fn refusal(&self, reason: Reason) -> Refusal {
        Refusal { budget: self.path.clone(), reason }
    }

    pub(super) fn held(&self) -> Amount {
        Amount::unpack(self.word.0.load(Acquire))
    }
}

/// Waiters to wake when this is dropped. A waker is foreign code, so a queue lets go of its lock first.
#[derive(Default)]
pub(super) struct Wakeups(Vec<Arc<Notify>>);

impl Wakeups {
    #[cold]
    pub(super) fn add(&mut self, waiters: &Arc<Notify>) {
        self.0.push(waiters.clone());
    }
}

impl Drop for Wakeups {
    #[inline]
    fn drop(&mut self) {
        self.0.iter().for_each(|waiters| waiters.notify_waiters());
    }
}
