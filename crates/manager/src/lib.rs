//! Every decision about jobs, as a pure state machine.
//!
//! The [`Manager`] is told the time and what has happened ([`Event`]), and says what is to be done ([`Effect`]). It
//! does no I/O, reads no clock and runs no collector, so a test can play any order of events against it.
//!
//! | Word | Meaning |
//! | --- | --- |
//! | job | What holds one [full name](JobSpec::full_name): one or more alternative configurations, and a status |
//! | generation | One instance of a job's collector, from its probe to its release |
//! | probe | Building a collector and running its check |
//! | incumbent | The generation that is installed, and so may write |
//!
//! # Guarantees
//!
//! - Every call gets exactly one reply, and the reply comes before the `CONFIG` frame that follows from it.
//! - Commands that change a job run in order of arrival. Those that only read are answered at once.
//! - An incumbent collects until its successor's probe has settled.
//! - A generation is installed only after its predecessor has been released, so their frames never mix.

mod backoff;
mod catalog;
mod census;
mod containment;
mod desk;
mod event;
mod form;
mod job;
mod listing;
mod manager;
mod request;
mod retries;
mod route;
mod settings;
mod sources;
mod spec;
mod vnodes;
mod yaml;

pub use backoff::ticks_between_tries;
pub use census::{Census, Totals};
pub use event::{
    Bundle, Effect, Event, Exit, Failure, FailureKind, Generation, Invocation, Next, Notice, Offer, Returned, Subject,
    Trouble,
};
pub use gleaner_kernel::{AttemptId, Census as AttemptCensus, Load, Parting};
pub use manager::Manager;
pub use settings::Settings;
pub use spec::{FullName, JobSpec, ModuleSpec, Proposal, Source, Wishes};
