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
//! let owner = Owner::builder("demo").lane(LaneKind::Cpu, |limits| limits.ceiling = 1).build()?;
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

mod cache;
mod call;
mod gate;
mod isolated;
mod lane;
mod load;
mod settings;
mod terms;
mod thread;

pub(crate) use self::cache::Delivery;
pub use self::isolated::Isolated;
pub use self::lane::{Lane, LaneKind};
pub use self::load::{LaneTotals, RunningCall};
pub use self::settings::LaneLimits;
pub(crate) use self::settings::{Settings, Shared};
pub use self::terms::Timeouts;
pub use self::thread::ThreadHandle;
pub(crate) use self::thread::start_thread;
use crate::{Context, Error, Name};

impl Context {
    /// One of the owner's three lanes, for calls that belong to this group. It creates no thread and no capacity.
    pub fn lane(&self, kind: LaneKind) -> Lane {
        Lane::new(self.group().clone(), kind)
    }

    /// An executor that runs at most `capacity` blocking calls at once, for calls that may never return.
    pub fn isolated(&self, name: &'static str, capacity: usize) -> Isolated {
        Isolated::new(self.group().clone(), name, capacity)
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
        thread::spawn_owned(self.group(), name.into(), body)
    }
}

#[cfg(all(test, model))]
mod model;
#[cfg(test)]
mod tests;
