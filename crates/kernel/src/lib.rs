//! The order of commands, and the work that may outlive them, as pure state machines.
//!
//! Commands come from callers who may give up, from timers and from files, and many of them take a while. The
//! [`Kernel`] decides when each may start and who is still owed an answer. [`Attempts`] keeps track of foreign code
//! that may never return. Neither does I/O, reads a clock, or knows what the commands mean.
//!
//! | Word | Meaning |
//! | --- | --- |
//! | operation | One submitted command, from admission until it is finished |
//! | caller | Whoever waits for an operation's answer, known by a uid and willing to wait until a deadline |
//! | cut | The end of a wait, before the work has finished |
//! | stage | Preparation that starts at admission, while the operation holds nothing |
//! | lane | The operations on one resource. They run one at a time, in order of arrival |
//! | claim | An exclusive right that orders operations of different lanes |
//! | yield | Lending out an operation's last claim while it waits for something slow |
//! | composite | An operation with several lanes, on which it runs children |
//! | attempt | One piece of foreign work under an identity, from its start until it really ends |
//! | contained | Cut and fenced off, but not yet ended |
//!
//! # Guarantees
//!
//! - Every admitted caller is answered exactly once.
//! - A lane never runs two operations at once or out of order.
//! - No two operations hold one claim. Claims are taken in the order of their keys, and only by an operation that has
//!   all its lanes, so there is no deadlock. Waiters are served in order, so there is no starvation.
//! - The two [classes](Class) take strict turns.
//! - An operation that is cut keeps what it holds until it is finished. If that keeps taking too long, the kernel
//!   asks for a stop.
//! - An identity has at most one attempt, and any number of attempts may be stuck without holding up another.
//! - Every event costs O(log n) for each lane and claim that it touches.

mod attempts;
mod claims;
mod kernel;
mod lanes;
mod ledger;
mod operation;

pub use attempts::{AttemptId, AttemptState, Attempts, Cause, Census, Identity, News, Parting, Unavailable};
pub use kernel::{Kernel, Load};
pub use operation::{Caller, Class, Cut, OpId, Overdue, Plan, Refusal, Step};
