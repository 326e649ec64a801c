//! The order of commands, as a pure state machine.
//!
//! Commands come from callers who may give up, from timers and from files, and many of them take a while. The
//! [`Kernel`] decides when each may start and who is still owed an answer. It does no I/O, reads no clock, and knows
//! nothing of what the commands mean.
//!
//! | Word | Meaning |
//! | --- | --- |
//! | operation | One submitted command, from admission until it is finished |
//! | lane | The operations on one resource. They run one at a time, in order of arrival |
//! | caller | Whoever waits for an operation's answer, known by a uid and willing to wait until a deadline |
//! | cut | The end of a caller's wait, before the operation has finished |
//!
//! It guarantees that every admitted caller is answered exactly once, that a lane never runs two operations at once or
//! out of order, and that lanes do not wait for each other. Every event costs O(log n).

mod kernel;
mod lanes;
mod ledger;
mod operation;

pub use kernel::Kernel;
pub use operation::{Caller, Cut, OpId, Overdue, Refusal, Step};
