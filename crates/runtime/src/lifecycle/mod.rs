//! Whether a service is ready, whether it is alive, and when it must stop.
//!
//! A [`Lifecycle`] is a state machine and nothing more: it starts no task, and every call but
//! [`shutdown_requested`](Lifecycle::shutdown_requested) works from a plain thread. Signals, a heartbeat, HTTP probes
//! and critical tasks are each added by a call of their own.
//!
//! ```
//! use gleaner_runtime::Owner;
//! use gleaner_runtime::lifecycle::{Lifecycle, Reaction, Reason, Role, Settings, State};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let owner = Owner::builder("demo").build()?;
//! let (root, lifecycle) = (owner.context(), Lifecycle::new(Settings::default())?);
//! lifecycle.listen_for_signals(&root)?;
//! lifecycle.start_heartbeat(&root)?;
//! lifecycle.serve_probes(&root, "127.0.0.1:0".parse()?)?;
//!
//! // This server gives up at once, and takes the service with it.
//! let (server, monitor) = (root.child("server"), lifecycle.monitor(Reaction::ShutDown));
//! monitor.spawn(&server, Role::Service, "accept", async {})?;
//! lifecycle.mark_ready();
//!
//! let request = owner.block_on(lifecycle.shutdown_requested());
//! // The server goes first, so that the probes answer while it drains.
//! owner.block_on(async { server.shutdown(request.deadline).await });
//! lifecycle.mark_stopped();
//! owner.shutdown_by(request.deadline)?;
//!
//! assert_eq!((request.reason, lifecycle.state()), (Reason::Internal, State::Failed));
//! assert_eq!(monitor.take_failure().unwrap().name, "accept");
//! # Ok(())
//! # }
//! ```
//!
//! # Guarantees
//!
//! - **The state only moves forward**, in the order of [`State`]. So a failure is never overwritten by a clean stop.
//! - **The first shutdown request wins.** Everyone who asks gets its reason and its deadline.
//! - **The observer hears of each change once**, with no lock held, and of nothing that changed nothing.
//! - **A critical failure cannot be lost with its group.** The reaction needs no task, and is complete before the
//!   failed task counts as finished.
//! - **A slow probe client costs only its own connection**, and that for a bounded time.
//! - **Idle is free.** Only the heartbeat and open probe connections set timers.

mod critical;
mod http;
mod machine;
mod probes;
mod watchers;

pub use self::critical::{Failure, Monitor, Reaction, Role};
pub use self::machine::{Hold, Lifecycle, Reason, Request, Settings, State};

#[cfg(test)]
mod tests;
