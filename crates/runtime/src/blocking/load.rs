//! What a lane is busy with.

use std::time::Duration;

use serde::Serialize;

use super::LaneKind;
use super::gate::{Call, Gate};
use crate::Name;

/// The load of one lane at one moment, from all the groups of its owner. It holds no names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LaneTotals {
    /// Which lane it is.
    pub lane: LaneKind,
    /// The most calls that it can run at once: its own ceiling, or the owner's capacity if that is less.
    pub ceiling: usize,
    /// Callers waiting for a slot.
    pub queued: usize,
    /// Calls that hold a slot.
    pub running: usize,
    /// Those of the running calls whose callers have timed out or left.
    pub abandoned: usize,
    /// How long the oldest running call has run, or zero if there is none.
    pub oldest: Duration,
}

impl LaneTotals {
    pub(super) fn of(gate: &Gate<3>, lane: LaneKind) -> Self {
        gate.with_line(lane as usize, |line| Self {
            lane,
            ceiling: line.ceiling as usize,
            queued: line.queued(),
            running: line.running().len(),
            abandoned: line.running().filter(|call| call.abandoned).count(),
            oldest: line.running().next().map(|call| call.since.elapsed()).unwrap_or_default(),
        })
    }
}

/// A call that holds a slot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RunningCall {
    /// The name that its caller gave it.
    pub name: Name,
    /// How long it has run.
    pub age: Duration,
    /// Whether its caller has timed out or left.
    pub abandoned: bool,
}

impl RunningCall {
    pub(super) fn of(call: &Call) -> Self {
        Self { name: call.terms.name.clone(), age: call.since.elapsed(), abandoned: call.abandoned }
    }
}
