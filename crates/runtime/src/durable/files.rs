//! Replacing one file atomically. Nothing here knows of writers or generations.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Outcome;
use crate::{Error, ErrorKind, unwind};

/// The file operations that a write is made of, for tests and unusual storage to replace.
///
/// They run on a blocking thread and get absolute paths. A panic in one makes the outcome
/// [`Unknown`](Outcome::Unknown).
pub trait Files: Send + Sync + 'static {
    /// Creates a directory and its missing parents, durably. It may exist already.
    fn create_directory(&self, directory: &Path) -> io::Result<()>;
    /// The paths of a directory's entries.
    fn list(&self, directory: &Path) -> io::Result<Vec<PathBuf>>;
    /// Creates a file that does not exist, fills it and syncs it.
    fn create(&self, file: &Path, bytes: &[u8]) -> io::Result<()>;
    /// Replaces `to` atomically. An error must mean that `to` is as it was.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Makes the changes to a directory's entries durable.
    fn sync_directory(&self, directory: &Path) -> io::Result<()>;
    /// Removes a file.
    fn remove(&self, file: &Path) -> io::Result<()>;
}

/// The operating system's files. Each write makes a new one, with default permissions: keep secrets in a directory
/// that others cannot enter.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemFiles;

impl Files for SystemFiles {
    fn create_directory(&self, directory: &Path) -> io::Result<()> {
        let missing = directory.ancestors().take_while(|ancestor| !ancestor.exists()).count();
        fs::create_dir_all(directory)?;
        // A new directory is an entry of its parent, and as easily lost as any other.
        directory.ancestors().skip(1).take(missing).try_for_each(|parent| self.sync_directory(parent))
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<PathBuf>> {
        fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect()
    }

    fn create(&self, file: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = File::create_new(file)?;
        file.write_all(bytes)?;
        file.sync_all()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn sync_directory(&self, directory: &Path) -> io::Result<()> {
        File::open(directory)?.sync_all()
    }

    fn remove(&self, file: &Path) -> io::Result<()> {
        fs::remove_file(file)
    }
}

/// Replaces `target`, which is absolute and has a file name. `sweep` first removes what earlier writes left behind.
pub(super) fn replace(files: &dyn Files, target: &Path, bytes: &[u8], sweep: bool) -> Result<(), Outcome> {
    let error = |step, cause| Error::new(ErrorKind::Io, format!("cannot {step} `{}`: {cause}", target.display()));
    let directory = target.parent().unwrap_or(target);
    // Never the same twice, so that not even another process can rename a file that is half written.
    let temporary = temporary(target, RandomState::new().hash_one(target));
    let steps = || {
        let untouched = |step| move |cause| Outcome::Failed(error(step, cause));
        files.create_directory(directory).map_err(untouched("create the directory of"))?;
        if sweep {
            tidy(target, remove_leftovers(files, directory, target));
        }
        let filled = files.create(&temporary, bytes).map_err(untouched("write the new content of"));
        let renamed = filled.and_then(|()| files.rename(&temporary, target).map_err(untouched("replace")));
        renamed.inspect_err(|_| tidy(target, files.remove(&temporary)))?;
        files.sync_directory(directory).map_err(|cause| Outcome::Unknown(error("sync the directory of", cause)))
    };
    unwind::catch(steps).unwrap_or_else(|panic| Err(Outcome::Unknown(error("write", io::Error::other(panic)))))
}

fn temporary(target: &Path, tag: u64) -> PathBuf {
    target.with_added_extension(format!("tmp-{tag:016x}"))
}

fn remove_leftovers(files: &dyn Files, directory: &Path, target: &Path) -> io::Result<()> {
    let tag = |path: &Path| u64::from_str_radix(path.extension()?.to_str()?.strip_prefix("tmp-")?, 16).ok();
    let is_leftover = |path: &&PathBuf| tag(path).is_some_and(|tag| **path == temporary(target, tag));
    files.list(directory)?.iter().filter(is_leftover).try_for_each(|leftover| files.remove(leftover))
}

/// Litter is worth a warning, but does not change how a write ends.
fn tidy(target: &Path, removal: io::Result<()>) {
    if let Some(error) = removal.err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
        tracing::warn!(file = %target.display(), %error, "cannot remove a temporary file");
    }
}
