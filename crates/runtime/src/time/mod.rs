//! Deadlines, and ticks on the wall clock.

mod clock;
mod deadline;
mod grid;
mod ticks;

pub use self::clock::Clock;
pub use self::deadline::Deadline;
pub use self::grid::Tick;
pub(crate) use self::grid::{Grid, Now, check_period};
pub use self::ticks::Ticks;

/// Longer waits are cut to this, so that adding one to an instant cannot overflow.
pub(crate) const FOREVER: std::time::Duration = std::time::Duration::from_secs(30 * 365 * 24 * 60 * 60);

#[cfg(test)]
mod tests;
