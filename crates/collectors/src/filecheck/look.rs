//! Reading one path. All of it blocks.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use gleaner_sdk::config::Quote;
use jiff::Timestamp;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};

/// What a path was found to be.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    /// `None` if that cannot be told.
    pub(super) exists: Option<bool>,
    /// These are known only for a path of the expected kind.
    pub(super) age: Option<i64>,
    pub(super) bytes: Option<i64>,
    pub(super) entries: Option<i64>,
}

/// A path that could not be read.
pub(super) struct Trouble {
    path: PathBuf,
    cause: io::Error,
}

impl Trouble {
    pub(super) fn new(path: &Path, cause: io::Error) -> Self {
        Self { path: path.into(), cause }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot read {}: {}", Quote(self.path.display()), self.cause)?;
        if self.cause.kind() == ErrorKind::PermissionDenied {
            f.write_str("; let the plugin's user enter the directories above it, and list those that it must search")?;
        }
        Ok(())
    }
}

pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// `None` for what has gone, since a directory may change while it is read.
fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    result.map(Some).or_else(|error| if is_absent(&error) { Ok(None) } else { Err(error) })
}

/// One look at each of a list of paths.
pub(super) struct Round {
    now: i64,
    /// That of the last path. Most of the cost of a look is the way to the directory, which neighbours share.
    parent: Option<(Vec<u8>, OwnedFd)>,
}

impl Round {
    pub(super) fn begin() -> Self {
        Self { now: Timestamp::now().as_second(), parent: None }
    }

    /// Fills in as much as can be read.
    pub(super) fn read(&mut self, path: &Path, kind: FileType, reading: &mut Reading) -> io::Result<()> {
        let found = unless_absent(self.stat(path))?;
        reading.exists = Some(found.is_some());
        let Some(found) = found.filter(|found| FileType::from_raw_mode(found.st_mode) == kind) else { return Ok(()) };
        #[allow(clippy::useless_conversion, reason = "the width of a time depends on the platform")]
        let modified = i64::from(found.st_mtime);
        reading.age = Some(self.now.saturating_sub(modified));
        if kind.is_dir() {
            reading.entries = Some(fs::read_dir(path)?.try_fold(0, |count, entry| entry.map(|_| count + 1))?);
        } else {
            reading.bytes = Some(found.st_size);
        }
        Ok(())
    }

    fn stat(&mut self, path: &Path) -> io::Result<Stat> {
        let bytes = path.as_os_str().as_bytes();
        let (parent, name @ [_, ..]) = bytes.split_at(memchr::memrchr(b'/', bytes).map_or(0, |slash| slash + 1)) else {
            return Ok(rustix::fs::stat(path)?);
        };
        let open = match &mut self.parent {
            Some((known, open)) if known == parent => &*open,
            other => {
                let place = [parent, b"."].concat();
                let open = rustix::fs::open(place, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
                &other.insert((parent.to_owned(), open)).1
            }
        };
        Ok(rustix::fs::statat(open, name, AtFlags::empty())?)
    }
}

/// The sizes of all that is below a directory, apart from directories. Links are not followed.
pub(super) fn total_size(root: &Path) -> Result<i64, Trouble> {
    let (mut waiting, mut total) = (vec![root.to_owned()], 0_u64);
    while let Some(dir) = waiting.pop() {
        let mut read = || {
            for entry in unless_absent(fs::read_dir(&dir))?.into_iter().flatten() {
                let entry = entry?;
                if entry.file_type()?.is_dir() {
                    waiting.push(entry.path());
                } else if let Some(found) = unless_absent(entry.metadata())? {
                    total = total.saturating_add(found.len());
                }
            }
            Ok(())
        };
        read().map_err(|cause| Trouble::new(&dir, cause))?;
    }
    Ok(total.try_into().unwrap_or(i64::MAX))
}
