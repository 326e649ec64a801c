mod keys;
mod permits;
mod reserving;

use super::{Budget, Limit, Reason, Refusal};

pub(super) fn root(limit: Limit) -> Budget {
    Budget::new("root", limit).unwrap()
}

pub(super) fn bytes(bytes: usize) -> Limit {
    Limit::new().bytes(bytes)
}

pub(super) fn count(count: usize) -> Limit {
    Limit::new().count(count)
}

pub(super) fn by(budget: &str, reason: Reason) -> Refusal {
    Refusal { budget: budget.into(), reason }
}

/// Its count and bytes.
pub(super) fn held(budget: &Budget) -> (u64, u64) {
    let snapshot = budget.snapshot();
    (snapshot.count, snapshot.bytes)
}
