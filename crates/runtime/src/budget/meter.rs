//! The atomic word and the token bucket that enforce one limit, and how a chain of them is charged as one.

use std::future::poll_fn;
use std::task::Poll;

use tokio::time::Instant;

use super::{Cost, Reason, Refusal};
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::primitives::atomic::AtomicU64;
use crate::sync::{Arc, Mutex, Notify, back_off, race, until};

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
        let count = (self.count > capacity.count).then_some(Reason::Count);
        count.or((self.bytes > capacity.bytes).then_some(Reason::Bytes))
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
            bucket: rate.map(|rate| Bucket { rate, born: Instant::now(), full_at: Mutex::new(0) }),
            closing: Arc::default(),
            released: Arc::default(),
        })
    }

    /// Adds `amount` if the meter is open and has room, all in one step.
    #[inline]
    pub(super) fn add(&self, amount: Amount) -> Result<(), Reason> {
        while let word @ ..CLOSED = self.word.0.load(Relaxed) {
            if let Some(dimension) = Amount::unpack(word).plus(amount).exceeds(self.capacity) {
                return Err(dimension);
            }
            match self.word.0.compare_exchange(word, word + amount.pack(), AcqRel, Relaxed) {
                Ok(_) => return Ok(()),
                Err(_) => back_off(),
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

/// Meters in the order of charging, which is towards the root.
#[derive(Clone, Copy)]
pub(super) struct Chain<'a>(pub(super) &'a [Arc<Meter>]);

impl<'a> Chain<'a> {
    /// Charges every meter its `amount`, or none.
    #[inline]
    pub(super) fn charge(self, amount: impl Fn(&Meter) -> Amount, wakeups: &mut Wakeups) -> Result<(), Refusal> {
        for (done, meter) in self.0.iter().enumerate() {
            if let Err(reason) = meter.add(amount(meter)) {
                Self(&self.0[..done]).release(amount, wakeups);
                // "Full" would invite a retry, which is futile if a key further up is closed.
                return self.check_open().and(Err(meter.refusal(reason)));
            }
        }
        Ok(())
    }

    /// Undoes a charge from the root down, so that room seen at one level has already been freed above it.
    #[inline]
    pub(super) fn release(self, amount: impl Fn(&Meter) -> Amount, wakeups: &mut Wakeups) {
        self.0.iter().rev().for_each(|meter| meter.subtract(amount(meter), wakeups));
    }

    /// Lets a reservation in. It takes over `credit`, which the meters hold already, and is charged only the rest.
    #[inline]
    pub(super) fn admit(
        self,
        cost: Cost,
        credit: impl Fn(&Meter) -> Amount,
        wakeups: &mut Wakeups,
    ) -> Result<(), Refusal> {
        let due = |meter: &Meter| cost.on(meter).less(credit(meter));
        self.charge(due, wakeups)?;
        self.take_tokens().inspect_err(|_| self.release(due, wakeups))
    }

    #[inline]
    fn take_tokens(self) -> Result<(), Refusal> {
        let buckets = || self.0.iter().filter_map(|meter| Some((meter, meter.bucket.as_ref()?)));
        for (taken, (meter, bucket)) in buckets().enumerate() {
            if !bucket.take() {
                buckets().take(taken).for_each(|(_, bucket)| *bucket.full_at.lock() -= TOKEN);
                return Err(meter.refusal(Reason::Rate));
            }
        }
        Ok(())
    }

    pub(super) fn count_move_in(self) {
        self.0.iter().for_each(|meter| _ = meter.moved_in.fetch_add(1, Relaxed));
    }

    /// What a reservation leaves and what it enters on moving from here to `target`. The rest they share.
    pub(super) fn route(self, target: Self) -> Result<(Self, Self), Refusal> {
        let pairs = self.0.iter().rev().zip(target.0.iter().rev());
        let shared = pairs.take_while(|(ours, theirs)| Arc::ptr_eq(ours, theirs)).count();
        if shared == 0 {
            return Err(target.0[0].refusal(Reason::OtherTree));
        }
        target.check_open()?;
        let below = |chain: Chain<'a>| Self(&chain.0[..chain.0.len() - shared]);
        Ok((below(self), below(target)))
    }

    #[inline]
    pub(super) fn check_open(self) -> Result<(), Refusal> {
        let closed = self.closable().find(|meter| meter.word.0.load(Acquire) & CLOSED != 0);
        closed.map_or(Ok(()), |meter| Err(meter.refusal(Reason::Closed)))
    }

    /// Whether releases alone could lift `refusal`.
    pub(super) fn is_worth_waiting(self, refusal: &Refusal, cost: Cost) -> bool {
        refusal.is_for_room() && self.0.iter().all(|meter| cost.on(meter).exceeds(meter.capacity).is_none())
    }

    /// Waits until each meter has been seen with room for `cost`, or one is closed.
    ///
    /// It only looks. If waiters tried their luck instead, their roll-backs would keep waking one another.
    pub(super) async fn room(self, cost: Cost) {
        let room = async {
            for meter in self.0 {
                meter.until(|held| held.plus(cost.on(meter)).exceeds(meter.capacity).is_none()).await;
            }
        };
        race(room, self.closed()).await;
    }

    /// Waits until one of the meters is closed.
    pub(super) async fn closed(self) {
        let mut closings: Vec<_> = self.closable().map(|meter| Box::pin(meter.closing.notified())).collect();
        if self.check_open().is_ok() {
            poll_fn(|cx| {
                let is_closed = closings.iter_mut().any(|closing| closing.as_mut().poll(cx).is_ready());
                if is_closed { Poll::Ready(()) } else { Poll::Pending }
            })
            .await;
        }
    }

    fn closable(self) -> impl Iterator<Item = &'a Arc<Meter>> {
        self.0.iter().filter(|meter| meter.role == Role::Closable)
    }
}

/// One token, in the unit of [`Bucket::full_at`].
const TOKEN: u128 = 1_000_000_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Rate {
    pub(super) per_second: u32,
    pub(super) burst: u32,
}

/// A token bucket that starts full.
pub(super) struct Bucket {
    pub(super) rate: Rate,
    born: Instant,
    /// When it will be full again, in nanoseconds since `born` times the rate, so that nothing is rounded.
    full_at: Mutex<u128>,
}

impl Bucket {
    /// Takes a token if there is one.
    pub(super) fn take(&self) -> bool {
        let now = self.born.elapsed().as_nanos() * u128::from(self.rate.per_second);
        let mut full_at = self.full_at.lock();
        let later = now.max(*full_at) + TOKEN;
        let granted = later - now <= u128::from(self.rate.burst) * TOKEN;
        if granted {
            *full_at = later;
        }
        granted
    }
}
