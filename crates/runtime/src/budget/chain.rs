//! Charging a run of meters as one.

use std::future::poll_fn;
use std::task::Poll;

use super::meter::{Amount, Meter, Role, Wakeups};
use super::{Cost, Reason, Refusal};
use crate::sync::{Arc, Ordering, race};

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
        self.take_tokens(cost).inspect_err(|_| self.release(due, wakeups))
    }

    #[inline]
    fn take_tokens(self, cost: Cost) -> Result<(), Refusal> {
        let buckets = || {
            let meters = self.0.iter().filter(|meter| cost.applies_to(meter));
            meters.filter_map(|meter| Some((meter, meter.bucket.as_ref()?)))
        };
        for (taken, (meter, bucket)) in buckets().enumerate() {
            if !bucket.take() {
                buckets().take(taken).for_each(|(_, bucket)| bucket.put_back());
                return Err(meter.refusal(Reason::Rate));
            }
        }
        Ok(())
    }

    pub(super) fn count_move_in(self) {
        for meter in self.0 {
            meter.moved_in.fetch_add(1, Ordering::Relaxed);
        }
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
        self.closable().find(|meter| meter.is_closed()).map_or(Ok(()), |meter| Err(meter.refusal(Reason::Closed)))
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
