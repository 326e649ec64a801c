//! The settings of one budget, and the meters that they call for.

use super::meter::{Amount, Meter, Rate, Role};
use crate::Error;
use crate::error::require;
use crate::sync::Arc;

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
