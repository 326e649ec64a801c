//! What a budget allows, what is asked of it, and its answer: a permit or a refusal.

use std::fmt;

use super::Budget;
use super::meter::{Amount, Meter, Rate, Role, Wakeups};
use crate::error::require;
use crate::sync::Arc;
use crate::{Error, ErrorKind};

/// The bytes that one piece of work asks for. A plain `usize` converts to the cost of data work.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub(super) amount: Amount,
    is_control: bool,
}

impl Cost {
    /// The cost of work that must get through a flood of data, such as a reply or a keepalive.
    ///
    /// It may use all of a budget, the [reserve](super::Limit::control_reserve) included.
    pub fn control(bytes: usize) -> Self {
        Self { is_control: true, ..bytes.into() }
    }

    /// What it adds to `meter`.
    pub(super) fn on(self, meter: &Meter) -> Amount {
        if self.is_control && meter.role == Role::Data { Amount::ZERO } else { self.amount }
    }

    /// Bytes of the same class, with no count.
    fn just(self, bytes: usize) -> Self {
        Self { amount: Amount { count: 0, bytes: bytes as u64 }, ..self }
    }
}

impl From<usize> for Cost {
    fn from(bytes: usize) -> Self {
        Self { amount: Amount { count: 1, bytes: bytes as u64 }, is_control: false }
    }
}

/// A reservation in a [`Budget`] and all its ancestors. Dropping it returns the count and the bytes.
#[derive(Debug)]
#[must_use = "dropping a permit ends the reservation"]
pub struct Permit {
    pub(super) budget: Budget,
    pub(super) cost: Cost,
}

impl Permit {
    /// The bytes that it holds.
    pub fn bytes(&self) -> usize {
        self.cost.amount.bytes as usize
    }

    /// Reserves `extra` more bytes. That takes no count and no rate token.
    ///
    /// # Errors
    ///
    /// If a level has no room or is closed. The permit is then unchanged.
    pub fn grow(&mut self, extra: usize) -> Result<(), Refusal> {
        let extra = self.cost.just(extra);
        let charged = self.budget.chain().charge(|meter| extra.on(meter), &mut Wakeups::default());
        charged.map_err(|refusal| self.budget.refuse(refusal))?;
        self.cost.amount = self.cost.amount.plus(extra.amount);
        Ok(())
    }

    /// Returns `spare` bytes, or all that it holds if that is less.
    pub fn shrink(&mut self, spare: usize) {
        let spare = self.cost.just(spare.min(self.bytes()));
        self.cost.amount = self.cost.amount.less(spare.amount);
        self.budget.chain().release(|meter| spare.on(meter), &mut Wakeups::default());
    }

    /// Makes this [control](Cost::control) work, which no longer counts against the share of data.
    pub fn promote(&mut self) {
        let before = self.cost;
        self.cost.is_control = true;
        self.budget.chain().release(|meter| before.on(meter).less(self.cost.on(meter)), &mut Wakeups::default());
    }

    /// Moves the reservation to `target`. The levels that it enters admit it as new, rate token and all. Those that
    /// both budgets are under see no change, so the move works even when they are full.
    ///
    /// # Errors
    ///
    /// If `target` is closed or in another tree, or a level to be entered refuses. The permit is then unchanged.
    pub fn rebind(&mut self, target: &Budget) -> Result<(), Refusal> {
        let refuse = |refusal| target.refuse(refusal);
        let mut wakeups = Wakeups::default();
        let (left, entered) = self.budget.chain().route(target.chain()).map_err(refuse)?;
        entered.admit(self.cost, |_| Amount::ZERO, &mut wakeups).map_err(refuse)?;
        entered.count_move_in();
        left.release(|meter| self.cost.on(meter), &mut wakeups);
        self.budget = target.clone();
        Ok(())
    }
}

impl Drop for Permit {
    #[inline]
    fn drop(&mut self) {
        self.budget.chain().release(|meter| self.cost.on(meter), &mut Wakeups::default());
    }
}

/// The cause of a [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    /// The budget holds as many permits as it may.
    #[error("is at its `count` limit")]
    Count,
    /// The budget has too few bytes left.
    #[error("would pass its `bytes` limit")]
    Bytes,
    /// The budget has no rate token left.
    #[error("is at its `rate` limit")]
    Rate,
    /// The key or queue is closed.
    #[error("is closed")]
    Closed,
    /// The deadline passed with no room for the push.
    #[error("had no room before the deadline")]
    TimedOut,
    /// The permit belongs to another tree.
    #[error("cannot take a permit from another tree")]
    OtherTree,
}

/// Which budget refused a request, and why. It converts to an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("budget `{budget}` {reason}")]
pub struct Refusal {
    /// The names, joined by `/`, from the root down to the level that refused. It may be above the one that was asked.
    pub budget: Arc<str>,
    /// The cause, for callers that react to it.
    pub reason: Reason,
}

impl Refusal {
    pub(super) fn is_for_room(&self) -> bool {
        matches!(self.reason, Reason::Count | Reason::Bytes)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let kind = match refusal.reason {
            Reason::Count | Reason::Bytes | Reason::Rate => ErrorKind::Capacity,
            Reason::Closed => ErrorKind::Closed,
            Reason::TimedOut => ErrorKind::TimedOut,
            Reason::OtherTree => ErrorKind::Unsupported,
        };
        Self::new(kind, refusal.to_string())
    }
}

/// A push that a [`Queue`](super::Queue) refused.
#[derive(thiserror::Error)]
#[error("{refusal}")]
pub struct Rejected<T> {
    /// What was pushed.
    pub item: T,
    /// Why it is back.
    pub refusal: Refusal,
}

impl<T> fmt::Debug for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rejected").field("refusal", &self.refusal).finish_non_exhaustive()
    }
}

/// How much a [`Budget`](super::Budget) allows. What is not set is left to its parent.
///
/// It is checked when the budget is made. No limit may be zero, looser than an ancestor's, or beyond what
/// [a tree can hold](super#limits), and no reserve may be larger than the limit that it is part of.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Limit {
    count: Option<u64>,
    bytes: Option<u64>,
    rate: Option<Rate>,
    reserve: Amount,
}

/// A level's own meter, and its whole chain.
type Meters = (Arc<Meter>, Box<[Arc<Meter>]>);

impl Limit {
    /// No limit of its own.
    pub fn new() -> Self {
        Self::default()
    }

    /// At most this many permits and queued items at once.
    pub fn count(self, count: usize) -> Self {
        Self { count: Some(count as u64), ..self }
    }

    /// At most this many bytes at once.
    pub fn bytes(self, bytes: usize) -> Self {
        Self { bytes: Some(bytes as u64), ..self }
    }

    /// At most `per_second` reservations a second in the long run, and `burst` in no time at all.
    pub fn rate(self, per_second: u32, burst: u32) -> Self {
        Self { rate: Some(Rate { per_second, burst }), ..self }
    }

    /// Keeps this much of the count and of the bytes for [control](super::Cost::control) work.
    pub fn control_reserve(self, count: usize, bytes: usize) -> Self {
        Self { reserve: Amount { count: count as u64, bytes: bytes as u64 }, ..self }
    }

    /// The meters of a level with this limit, under the chain `above`.
    pub(super) fn meters(self, path: Arc<str>, role: Role, above: &[Arc<Meter>]) -> Result<Meters, Error> {
        let check = |holds, rule| require(holds, &format!("budget `{path}`: {rule}"));

        let most = above.iter().find(|meter| meter.role != Role::Data).map_or(Amount::MAX, |parent| parent.capacity);
        let capacity = Amount { count: self.count.unwrap_or(most.count), bytes: self.bytes.unwrap_or(most.bytes) };
        check((1..=most.count).contains(&capacity.count), format!("`count` must be from 1 to {}", most.count))?;
        check((1..=most.bytes).contains(&capacity.bytes), format!("`bytes` must be from 1 to {}", most.bytes))?;
        check(self.reserve.exceeds(capacity).is_none(), "`control_reserve` must be within the limit".into())?;

        if let Some(rate) = self.rate {
            let mut buckets = above.iter().filter_map(|meter| meter.bucket.as_ref());
            let is_within =
                buckets.all(|bucket| rate.per_second <= bucket.rate.per_second && rate.burst <= bucket.rate.burst);
            check(rate.per_second > 0 && rate.burst > 0, "`rate` must not be zero".into())?;
            check(is_within, "`rate` must not be above an ancestor's".into())?;
        }

        // Data passes its own meter first, so that not even a reservation about to be refused touches the reserve.
        let data = (self.reserve != Amount::ZERO)
            .then(|| Meter::new(path.clone(), Role::Data, capacity.less(self.reserve), None));
        let own = Meter::new(path, role, capacity, self.rate);
        Ok((own.clone(), data.into_iter().chain([own]).chain(above.iter().cloned()).collect()))
    }
}
