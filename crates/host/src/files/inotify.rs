//! File events.

use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};

use super::watches::{Event, Interest, WatchId};

/// As many as the kernel queues by default. The limit keeps a file that is written without pause from holding us.
const MAX_EVENTS: usize = 16_384;

pub(super) struct Inotify(OwnedFd);

impl Inotify {
    pub(super) fn open() -> io::Result<Self> {
        Ok(Self(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?))
    }

    pub(super) fn add(&self, path: &Path, interest: &Interest) -> io::Result<WatchId> {
        let presence = WatchFlags::MOVE_SELF | WatchFlags::DELETE_SELF;
        let content = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
        let entries = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::EXCL_UNLINK;
        let flags = match interest {
            Interest::Presence => presence | WatchFlags::ONLYDIR,
            Interest::Rights => WatchFlags::ATTRIB | WatchFlags::ONLYDIR,
            Interest::Content => content,
            Interest::Entry(_) | Interest::Matching(_) | Interest::AllEntries => {
                presence | content | entries | WatchFlags::ONLYDIR
            }
        };
        Ok(inotify::add_watch(&self.0, path, flags | WatchFlags::MASK_ADD | WatchFlags::DONT_FOLLOW)?)
    }

    pub(super) fn remove(&self, id: WatchId) {
        // It fails only if the watch has gone with its file.
        inotify::remove_watch(&self.0, id).ok();
    }

    /// Reports the queued events, each with the name of the entry unless it is about the watched path itself.
    pub(super) fn drain(&self, mut report: impl FnMut(WatchId, Option<&OsStr>, Event)) {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = Reader::new(&self.0, &mut buffer);
        let mut count = 0;
        while count < MAX_EVENTS || !reader.is_buffer_empty() {
            let Ok(event) = reader.next() else { return };
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            report(event.wd(), name, classify(event.events()));
            count += 1;
        }
    }
}

impl AsFd for Inotify {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn classify(flags: ReadFlags) -> Event {
    let finished = ReadFlags::CLOSE_WRITE | ReadFlags::DELETE | ReadFlags::MOVED_FROM | ReadFlags::MOVED_TO;
    let meanings = [
        (ReadFlags::QUEUE_OVERFLOW, Event::Overflow),
        (ReadFlags::CREATE, Event::Created),
        (ReadFlags::MODIFY, Event::Written),
        (finished, Event::Finished),
    ];
    meanings.into_iter().find(|(mask, _)| flags.intersects(*mask)).map_or(Event::Other, |(_, event)| event)
}
