//! Turns the configuration files into [`Wishes`](gleaner_manager::Wishes), at the start and whenever they change.
//!
//! ```text
//! disk ──► survey ──► snapshot ──► debounce ──► loader ──► wishes
//!            │                        ▲
//!            └──► watches ── events ──┘
//! ```
//!
//! Events only say when to look. What has changed is always decided by comparing snapshots, so a lost or surplus event
//! can delay a change but never falsify one.

mod beside;
mod borrowed;
mod cleared;
mod debounce;
pub(crate) mod definitions;
mod disk;
mod inotify;
mod inventory;
mod layout;
mod loader;
mod memory;
mod problem;
mod reader;
mod snapshot;
mod survey;
mod watcher;
mod watches;

pub(crate) use self::beside::read_ownership;
pub(crate) use self::definitions::Defined;
pub(crate) use self::inventory::{Dormant, Listed};
pub(crate) use self::layout::config_dirs;
pub use self::loader::{Foreseen, Prospect};
pub(crate) use self::loader::{Loaded, Loader};
pub use self::problem::{Problem, Severity};
pub(crate) use self::watcher::{Change, Watcher, WatcherHandle};

#[cfg(test)]
mod tests;
