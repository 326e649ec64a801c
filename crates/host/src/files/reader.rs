//! Looks at paths, and watches all that the result depends on.
//!
//! Each watch is set before the look that it covers, so a change is either seen or reported.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{self, Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use gleaner_config::{Glob, read_file};
use gleaner_net::program::check_file_ownership;

use super::disk::Disk;
use super::snapshot::Sighting;
use super::watches::{Interest, Watches};

/// As many symbolic links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// It serves one survey.
pub(super) struct Reader<'a> {
    disk: &'a mut Disk,
    watches: &'a mut Watches,
    /// The real directories that have been passed through already.
    directories: BTreeSet<PathBuf>,
    /// Whether a change of owner or mode matters, anywhere on the path that is being followed.
    minds_rights: bool,
}

/// Where a path leads.
pub(super) struct Place {
    pub(super) real: PathBuf,
    pub(super) is_dir: bool,
}

enum Entry {
    Directory,
    Link(PathBuf),
    Device,
    Other,
}

impl<'a> Reader<'a> {
    pub(super) fn new(disk: &'a mut Disk, watches: &'a mut Watches) -> Self {
        Self { disk, watches, directories: BTreeSet::new(), minds_rights: false }
    }

    /// Ends every watch that none of its looks has needed.
    pub(super) fn finish(self) {
        self.watches.forget_unused();
        self.disk.rest();
    }

    /// Reads `path`, which was [found](Self::find) at `place`.
    pub(super) fn read(&mut self, path: &Path, place: io::Result<Place>) -> Sighting {
        let sighting = place.and_then(|Place { real, .. }| {
            // A write through a bind mount or a hard link is reported for the file, and not for this directory.
            self.watches.add(self.disk, &real, Interest::Content);
            let (content, modified) = self.disk.visit(&real, |real| Ok(contents(real)))?;
            Ok(Sighting { path: path.into(), real, modified, content, distrust: None })
        });
        sighting.unwrap_or_else(|cause| Sighting::unreadable(path, &cause))
    }

    /// Reads a file that may name a program, and notes whether it meets the rule of ownership.
    pub(super) fn read_checked(&mut self, path: &Path) -> Option<Sighting> {
        self.minds_rights = true;
        let place = self.find(path);
        self.minds_rights = false;
        let sighting = place?.and_then(|Place { real, .. }| {
            self.watches.add(self.disk, &real, Interest::Content);
            let (path, absolute) = (path.to_owned(), path::absolute(path)?);
            self.disk.visit(&real, move |real| {
                // It is read by the path that is checked, between two checks, so bytes that pass are root's.
                let before = check_file_ownership(&absolute);
                let (content, modified) = contents(&absolute);
                let distrust = before.and_then(|()| check_file_ownership(&absolute)).err().map(|it| it.to_string());
                Ok(Sighting { path, real: real.into(), modified, content, distrust })
            })
        });
        Some(sighting.unwrap_or_else(|cause| Sighting::unreadable(path, &cause)))
    }

    /// All names in `dir`, if it is a directory. Only those that match are watched for.
    pub(super) fn list(&mut self, dir: &Path, glob: Option<&Glob>) -> io::Result<BTreeSet<OsString>> {
        let Some(Place { real, is_dir: true }) = self.find(dir).transpose()? else { return Ok(BTreeSet::new()) };
        self.watches.add(self.disk, &real, glob.cloned().map_or(Interest::AllEntries, Interest::Matching));
        self.disk.visit(&real, |real| fs::read_dir(real)?.map(|entry| Ok(entry?.file_name())).collect())
    }

    pub(super) fn may_be_executable(&mut self, path: &Path) -> bool {
        let is_unfit = |real: &Path| fs::metadata(real).map(|it| !it.is_file() || it.permissions().mode() & 0o111 == 0);
        self.find(path).is_some_and(|place| !place.and_then(|it| self.disk.visit(&it.real, is_unfit)).unwrap_or(false))
    }

    /// Returns `None` only if `path` is known not to exist.
    pub(super) fn find(&mut self, path: &Path) -> Option<io::Result<Place>> {
        match self.follow(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            place => Some(place),
        }
    }

    /// Resolves `path` one name at a time, because each link on the way can be swapped and so needs a watch.
    fn follow(&mut self, path: &Path) -> io::Result<Place> {
        let mut ahead = path::absolute(Path::new(".").join(path))?;
        let (mut real, mut is_dir, mut links) = (PathBuf::new(), true, 0);
        loop {
            let mut components = ahead.components();
            let Some(component) = components.next() else { return Ok(Place { real, is_dir }) };
            let mut rest = components.as_path().to_owned();
            match component {
                Component::Prefix(_) | Component::RootDir => real.push(component),
                Component::CurDir => {}
                Component::ParentDir => _ = real.pop(),
                Component::Normal(name) => match self.enter(&real, name.into())? {
                    Entry::Link(_) if links == MAX_LINKS => return Err(io::Error::other("too many symbolic links")),
                    Entry::Link(target) => (rest, links) = (target.join(rest), links + 1),
                    entry => (real, is_dir) = (real.join(name), matches!(entry, Entry::Directory)),
                },
            }
            ahead = rest;
        }
    }

    fn enter(&mut self, dir: &Path, name: OsString) -> io::Result<Entry> {
        let path = dir.join(&name);
        if self.minds_rights {
            self.watches.add(self.disk, dir, Interest::Rights);
        }
        if self.directories.contains(&path) {
            return Ok(Entry::Directory);
        }
        match self.disk.visit(&path, look) {
            // A directory reports its own removal, which spares us the traffic of a busy parent such as `/etc`.
            Ok(Entry::Directory) if self.watches.add(self.disk, &path, Interest::Presence) => {
                self.directories.insert(path);
                return Ok(Entry::Directory);
            }
            // A watch on `/dev/null` would report all that the machine throws away.
            Ok(Entry::Device) => return Err(io::Error::other("not a regular file")),
            Ok(_) | Err(_) => {}
        }
        self.watches.add(self.disk, dir, Interest::Entry(name));
        self.disk.visit(&path, look)
    }
}

fn contents(path: &Path) -> (Result<Arc<[u8]>, String>, Option<SystemTime>) {
    let content = read_file(path).map(Arc::from).map_err(|error| error.to_string());
    (content, fs::metadata(path).and_then(|metadata| metadata.modified()).ok())
}

fn look(path: &Path) -> io::Result<Entry> {
    match fs::symlink_metadata(path)?.file_type() {
        kind if kind.is_dir() => Ok(Entry::Directory),
        kind if kind.is_symlink() => fs::read_link(path).map(Entry::Link),
        kind if kind.is_char_device() => Ok(Entry::Device),
        _ => Ok(Entry::Other),
    }
}
