//! What a survey has found.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use gleaner_config::Peer;

/// The files at one moment. Those that do not exist are not in it.
pub(super) type Snapshot = BTreeMap<Role, Sighting>;

/// What a file is read for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Main,
    /// The jobs of this module.
    Module(String),
    /// What defines it.
    Definition(String),
    Watched(PathBuf),
    Vnodes(PathBuf),
    /// With the place of its root in the order of search.
    Stores(usize, PathBuf),
    /// With the name of its file, which only one root can have.
    Pipeline(OsString),
    /// A directory that could not be listed, or a file that is passed over for another beside it.
    Unlisted(PathBuf),
    /// A peer's program. Only its presence counts.
    Executable,
    /// A vnode, store or pipeline that the daemon has saved for a peer.
    Saved(PathBuf),
    /// What the file is to this peer.
    Of(Peer, Box<Role>),
}

impl Role {
    /// This role in a peer's files, or in our own.
    pub(super) fn of(self, peer: Option<Peer>) -> Self {
        match peer {
            Some(peer) => Self::Of(peer, Box::new(self)),
            None => self,
        }
    }

    /// The reverse of [`Role::of`].
    pub(super) fn split(&self) -> (Option<Peer>, &Self) {
        if let Self::Of(peer, role) = self { (Some(*peer), role) } else { (None, self) }
    }
}

/// A file as it was found.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Sighting {
    /// As the operator knows it.
    pub(super) path: PathBuf,
    /// With no symbolic link in it, as events name it.
    pub(super) real: PathBuf,
    pub(super) modified: Option<SystemTime>,
    /// Its bytes, or why they cannot be had.
    pub(super) content: Result<Arc<[u8]>, String>,
    /// Why a definition did not meet the rule of ownership when those bytes were read.
    pub(super) distrust: Option<String>,
}

impl Sighting {
    /// One that was not read from a disk.
    pub(super) fn of(path: PathBuf, content: Result<Arc<[u8]>, String>) -> Self {
        Self { real: path.clone(), path, modified: None, content, distrust: None }
    }

    /// Whether there is no point in parsing the other.
    pub(super) fn says_the_same(&self, other: &Self) -> bool {
        (&self.path, &self.content, &self.distrust) == (&other.path, &other.content, &other.distrust)
    }

    pub(super) fn unreadable(path: &Path, cause: &io::Error) -> Self {
        Self::of(path.into(), Err(format!("cannot be read: {cause}")))
    }
}
