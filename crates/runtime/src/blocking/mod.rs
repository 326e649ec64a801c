//! Work that needs a thread to itself.

mod cache;
mod isolated;
mod thread;

pub(crate) use self::cache::ThreadCache;
pub use self::isolated::{Isolated, Timeouts};
pub use self::thread::ThreadHandle;
pub(crate) use self::thread::{spawn_owned, start_thread};

#[cfg(test)]
mod tests;
