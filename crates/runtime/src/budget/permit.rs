//! What is asked for, and the proof that it was granted.

use super::chain::Chain;
use super::meter::{Amount, Meter, Role, Wakeups};
use super::{Budget, Refusal};

/// The bytes that one piece of work asks for. A plain `usize` converts to the cost of data work.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    amount: Amount,
    is_control: bool,
}

impl Cost {
    /// The cost of work that must get through a flood of data, such as a reply or a keepalive.
    ///
    /// It may use all of a budget, the [reserve](super::Limit::control_reserve) included.
    pub fn control(bytes: usize) -> Self {
        Self { is_control: true, ..bytes.into() }
    }

    pub(super) fn applies_to(self, meter: &Meter) -> bool {
        !(self.is_control && meter.role == Role::Data)
    }

    /// What it adds to `meter`.
    pub(super) fn on(self, meter: &Meter) -> Amount {
        if self.applies_to(meter) { self.amount } else { Amount::ZERO }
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

    /// Releases only `left`, because a queue has taken over the charge on the other meters.
    pub(super) fn hand_over(mut self, left: Chain<'_>, wakeups: &mut Wakeups) {
        left.release(|meter| self.cost.on(meter), wakeups);
        self.cost.amount = Amount::ZERO;
    }
}

impl Drop for Permit {
    #[inline]
    fn drop(&mut self) {
        self.budget.chain().release(|meter| self.cost.on(meter), &mut Wakeups::default());
    }
}
