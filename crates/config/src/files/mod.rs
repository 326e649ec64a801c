//! The files that a Netdata installation gives a plugin: where they are and what they say.

pub(crate) mod common_keys;
mod daemon_file;
mod job_file;
mod main_file;
mod names;
mod peer_file;
mod read;
mod roots;
mod saved;
mod store_file;
mod vnode_file;

pub use self::common_keys::CommonKeys;
pub use self::daemon_file::DaemonFile;
pub use self::job_file::{Job, JobFile};
pub use self::main_file::MainFile;
pub use self::names::{check_name_length, clean_name, full_name};
pub use self::peer_file::PeerFile;
pub use self::read::read_file;
pub use self::roots::{Found, Origin, Roots, usual_place};
pub use self::saved::Saved;
pub use self::store_file::StoreFile;
pub use self::vnode_file::VnodeFile;

#[cfg(test)]
mod tests;
