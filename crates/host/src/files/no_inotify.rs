//! Stands in for file events on systems other than Linux, where only the periodic survey finds changes.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use super::watches::{Event, Interest, WatchId};

pub(super) enum Inotify {}

impl Inotify {
    pub(super) fn open() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn add(&self, _: &Path, _: &Interest) -> io::Result<WatchId> {
        match *self {}
    }

    pub(super) fn remove(&self, _: WatchId) {}

    pub(super) fn drain(&self, _: impl FnMut(WatchId, Option<&OsStr>, Event)) {}
}

impl AsFd for Inotify {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match *self {}
    }
}
