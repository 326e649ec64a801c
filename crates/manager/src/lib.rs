//! Every decision about jobs, virtual nodes, stores, pipelines and Functions, as a pure state machine.
//!
//! The [`Manager`] is told the time and what has happened ([`Event`]), and says what is to be done ([`Effect`]). It
//! does no I/O, reads no clock and runs no collector, so a test can play any order of events against it.
//!
//! ```text
//! call ─► route ─┐                           ┌─► job ─► round ─┐
//! files ─► diff ─┼─► request ─► the kernel ──┼─► vnodes, stores├─► containment ─► effects
//! retry queue ───┘                           └─► catalog ──────┘
//! ```
//!
//! | Word | Meaning |
//! | --- | --- |
//! | job | What holds one [full name](FullName): one or more alternative configurations, and a state |
//! | generation | One instance of a job's collector, from its probe to its release |
//! | probe | Building a collector and running its check |
//! | round | Probing a job's alternatives until one is installed or all have failed |
//! | candidate | The generation that a round is probing |
//! | incumbent | The generation that is installed, and so may write |
//! | revision | One version of a module's definition |
//! | tenant | A job that names a virtual node or a store |
//! | proof | Which generations of its stores a candidate was given |
//! | search | One run of a pipeline, which reports the jobs that it proposes by groups |
//! | bundle | The Function handlers of one module or one generation |
//! | run | All that is built from the files, until a rotation builds it anew. Attempts belong to the process instead |
//!
//! # Guarantees
//!
//! - Every call gets exactly one reply, and the reply comes before the `CONFIG` frame that follows from it.
//! - Commands that change a job run in order of arrival. Those that only read are answered at once.
//! - No job's commands wait for another job's collector, however slow or stuck it is.
//! - A change that is refused, cancelled or late leaves the job's configuration as it was.
//! - An incumbent collects until its successor's probe has settled.
//! - A generation is installed only after its predecessor has been released, so their frames never mix.
//! - A virtual node or a store that a job names is not removed.
//! - No job is installed with secrets from a store that has changed since. A change that fails disturbs no job.
//! - A discovered job never reads an endpoint that a configured one has, and stays while its source only fails.
//! - Work that outstays its cut is reported, and keeps only its own job or bundle waiting.
//! - A run that has been rotated out holds nothing, and leaves only its pipelines' last proposals.
//! - An event costs O(log n) for each job that it concerns.
//!
//! # Where to add things
//!
//! | To add | Go to |
//! | --- | --- |
//! | A command | `route` to read it, `request::plan` for its lanes and claims, `job::commands` for what it does |
//! | A source of jobs | `sources`. Whatever changes the best proposals for a name submits a `Follow` for it |
//! | Something that jobs depend on | A `tenancy::Need` gives it tenants, and a composite to wake them |

pub mod account;
mod backoff;
mod catalog;
mod census;
mod changes;
mod containment;
mod desk;
mod endpoint;
mod event;
mod form;
mod job;
mod listing;
mod manager;
mod pipelines;
mod query;
mod refusals;
mod request;
mod retries;
mod route;
mod settings;
mod sources;
mod spec;
mod stores;
mod tenancy;
mod vnodes;
mod yaml;

pub use backoff::ticks_between_tries;
pub use census::{Census, Totals};
pub use event::{
    Built, Bundle, Effect, Event, Exit, Failure, FailureKind, Finding, Generation, Group, Invocation, Next, Notice,
    Offer, Returned, Subject, Trouble,
};
pub use gleaner_kernel::{AttemptId, Census as AttemptCensus, Load, Parting};
pub use manager::Manager;
pub use request::ECHO_TIMEOUT;
pub use settings::Settings;
pub use sources::MOST_RIVALS;
pub use spec::{FullName, JobSpec, ModuleSpec, PipelineSpec, Place, Proposal, Source, StoreSpec, Wishes};

#[cfg(test)]
mod tests;
