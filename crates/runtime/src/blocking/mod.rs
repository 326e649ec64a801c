//! Work that needs a thread to itself.

mod cache;
mod isolated;
mod settings;
mod thread;

pub use self::isolated::{Isolated, Timeouts};
pub(crate) use self::settings::{Settings, Shared};
pub use self::thread::ThreadHandle;
pub(crate) use self::thread::start_thread;
use crate::{Context, Error, Name};

impl Context {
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

#[cfg(test)]
mod tests;
