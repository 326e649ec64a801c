//! Work that needs a thread to itself.
//!
//! | The work | Give it to | Its slots |
//! | --- | --- | --- |
//! | Ends soon: a file, a parse, a hash | A [`Lane`] | Are shared by the whole process |
//! | May never end: a name look-up, a dead mount | An [`Isolated`] executor | Are its own |
//! | Is not meant to end: a loop over standard input | [`Context::thread`] | None |
//!
//! ```
//! use std::time::Duration;
//!
//! use gleaner_runtime::blocking::LaneKind;
//! use gleaner_runtime::{ErrorKind, Owner};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let owner = Owner::builder("demo").build()?;
//! let context = owner.context().child("sums");
//! let cpu = context.lane(LaneKind::Cpu);
//! assert_eq!(owner.block_on(cpu.run("sum", || (1..=100).sum::<u32>()))?, 5050);
//!
//! // A group that is stopping starts no more calls, but for those that it arranged beforehand.
//! let last_words = cpu.lease(1, Duration::from_secs(60))?;
//! context.cancel();
//! assert_eq!(owner.block_on(cpu.run("late", || ())).unwrap_err().kind(), ErrorKind::Closed);
//! owner.block_on(last_words.run("flush", || ()))?;
//! assert!(owner.shutdown()?.is_healthy());
//! # Ok(())
//! # }
//! ```
//!
//! # Guarantees
//!
//! - **The bounds are hard.** The three lanes together never run more calls than the owner's
//!   [capacity](crate::OwnerBuilder::blocking_capacity), and none runs more than its [ceiling](LaneLimits::ceiling).
//! - **First come, first served**, within a lane or an isolated executor. A caller who finds the queue full is refused
//!   at once.
//! - **No lane starves.** A busy lane may fill every slot, but the next one to come free goes to a lane that is
//!   waiting and has none.
//! - **A slot belongs to the closure, not to its caller.** A caller who leaves the queue takes the closure along, and
//!   it never runs. One who leaves later frees nothing: the call is listed as abandoned until it returns or panics,
//!   and a shutdown waits for it or reports it.
//! - **A panic is the caller's error.** It costs no slot and poisons no group.
//! - **Cancellation empties the queue** of the group's calls, except those under a [lease](Lane::lease).

mod gate;
mod lane;
mod thread;

pub(crate) use self::gate::{Gate, Line};
use self::gate::{Standing, Terms};
pub use self::lane::{Lane, LaneKind, LaneLimits, LaneTotals, RunningCall};
pub use self::thread::ThreadHandle;
pub(crate) use self::thread::{Delivery, ThreadCache, start_thread};
use crate::error::check_name;
use crate::group::{Group, Tag};
use crate::sync::{Arc, oneshot};
use crate::{Context, Error, JoinError, Name, WorkKind, unwind};

impl Context {
    /// One of the owner's three lanes, for calls that belong to this group. It creates no thread and no capacity.
    pub fn lane(&self, kind: LaneKind) -> Lane {
        Lane { group: self.group.clone(), kind, lease: None }
    }

    /// An executor that runs at most `capacity` blocking calls at once, for calls that may never return.
    pub fn isolated(&self, name: &'static str, capacity: usize) -> Isolated {
        Isolated { group: self.group.clone(), name, gate: Gate::new(capacity, [Line::new(capacity, QUEUE_DEPTH)]) }
    }

    /// Starts a named thread for a blocking loop, such as one that reads standard input.
    ///
    /// Nothing can interrupt it, so no shutdown waits for it: the report lists it and stays healthy. To wait for it,
    /// await its handle. Its panic poisons the group, as a task's does.
    ///
    /// # Errors
    ///
    /// If the name is blank, the group is shutting down or poisoned, or the thread cannot start.
    pub fn thread<T: Send + 'static>(
        &self,
        name: impl Into<Name>,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> Result<ThreadHandle<T>, Error> {
        let name = name.into();
        check_name(&name)?;
        let (mut ticket, _) = self.group.admit(name.clone(), WorkKind::Thread, Tag::NONE)?;
        let (sender, receiver) = oneshot::channel();
        start_thread(&name, self.group.resources().settings.stack_size, move || {
            let result = unwind::catch(body).map_err(JoinError::Panicked);
            ticket.settle(result.as_ref().err());
            unwind::discard(sender.send(result));
        })?;
        Ok(ThreadHandle(receiver))
    }
}

const QUEUE_DEPTH: usize = 1024;

/// Runs blocking calls that can hang for ever, such as a name look-up or a read on a dead mount.
///
/// It has a fixed number of slots, shared by its clones and by nothing else. A call holds its slot until it returns or
/// panics, even if its caller has gone, so calls that hang can stop this executor and no other. Callers get slots in
/// the order in which they came.
///
/// It is small enough for every job to have its own, and holds no thread while idle. Threads are borrowed from the
/// owner, which starts one whenever none is free.
#[derive(Clone, Debug)]
pub struct Isolated {
    group: Arc<Group>,
    name: &'static str,
    gate: Arc<Gate<1>>,
}

impl Isolated {
    /// Waits for a slot, then runs `work` on another thread, in the caller's `tracing` span.
    ///
    /// If the future is dropped while it waits for a slot, `work` never runs. If it is dropped later, `work` runs on
    /// and its result is discarded.
    ///
    /// # Errors
    ///
    /// - [`Closed`](crate::ErrorKind::Closed) if the executor is closed, or its group cancelled, before `work` starts.
    /// - [`Capacity`](crate::ErrorKind::Capacity) if 1,024 callers are waiting already.
    /// - [`Panicked`](crate::ErrorKind::Panicked) if `work` panics, which does not poison the group.
    /// - [`Configuration`](crate::ErrorKind::Configuration) if the capacity is zero.
    /// - [`Io`](crate::ErrorKind::Io) if no thread can be started.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
        let (name, group, limits) = (self.name.into(), self.group.clone(), LaneLimits::untimed());
        let terms = Terms { name, group, standing: Standing::Ordinary, limits, deadline: None };
        let span = tracing::Span::current();
        thread::run(&self.gate, 0, terms, move || span.in_scope(work)).await
    }

    /// How many calls hold a slot, including those whose callers have gone.
    pub fn running(&self) -> usize {
        self.gate.with_line(0, |line| line.running().len())
    }

    /// Refuses queued and future calls, and waits for the running ones. Its group and other executors carry on.
    ///
    /// It can be called again, say after a timeout has dropped the first wait.
    pub async fn close(&self) {
        self.gate.close();
        self.group.progress(|| self.running() == 0).await;
    }
}

#[cfg(all(test, model))]
mod model;
#[cfg(test)]
mod tests;
