//! What the files last said, and what has been said about them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::mem;
use std::path::{Path, PathBuf};

use gleaner_config::{Error, Job, JobFile, MainFile, PipelineFile, StoreFile, VnodeFile, Warning};
use tracing::{Level, error, info, warn};

use super::survey::{Role, Sighting};

/// A kind of file.
pub(super) trait Format: Sized {
    /// What follows if it has never been understood.
    const WITHOUT_IT: &str;

    /// Parses the file, and logs what it passes over.
    fn understand(path: &Path, bytes: &[u8]) -> Result<Self, Error>;

    /// Whether some of it was left out. If so, it first takes from `previous` whatever that may have been.
    fn fill_gaps(&mut self, _previous: Option<Self>) -> bool {
        false
    }
}

impl Format for MainFile {
    const WITHOUT_IT: &str = "no module is switched on until this is mended";

    fn understand(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        Self::parse(bytes).inspect(|file| log_warnings(path, &file.warnings))
    }
}

impl Format for JobFile {
    const WITHOUT_IT: &str = "none of the file's jobs runs";

    fn understand(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        let file = Self::parse(path, bytes)?;
        log_warnings(path, &file.warnings);
        file.rejected.iter().for_each(|error| error!("{} (the entry is left out)", at(path, error.line(), error)));
        Ok(file)
    }

    fn fill_gaps(&mut self, previous: Option<Self>) -> bool {
        let has_gaps = !self.rejected.is_empty();
        if let Some(previous) = previous.filter(|_| has_gaps) {
            let names: BTreeSet<_> = self.jobs.iter().map(Job::full_name).collect();
            self.jobs.extend(previous.jobs.into_iter().filter(|job| !names.contains(&job.full_name())));
        }
        has_gaps
    }
}

impl Format for VnodeFile {
    const WITHOUT_IT: &str = "none of the file's vnodes is defined";

    fn understand(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        let file = Self::parse(bytes)?;
        log_warnings(path, &file.warnings);
        file.rejected.iter().for_each(|error| error!("{} (the vnode is left out)", at(path, error.line(), error)));
        Ok(file)
    }

    fn fill_gaps(&mut self, _: Option<Self>) -> bool {
        !self.rejected.is_empty()
    }
}

impl Format for StoreFile {
    const WITHOUT_IT: &str = "none of the file's stores is defined";

    fn understand(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        let file = Self::parse(path, bytes)?;
        log_warnings(path, &file.warnings);
        file.rejected.iter().for_each(|error| error!("{} (the store is left out)", at(path, error.line(), error)));
        Ok(file)
    }

    fn fill_gaps(&mut self, _: Option<Self>) -> bool {
        !self.rejected.is_empty()
    }
}

impl Format for PipelineFile {
    const WITHOUT_IT: &str = "the file's pipeline does not run";

    fn understand(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        Self::parse(path, bytes).inspect(|file| log_warnings(path, &file.warnings))
    }
}

fn log_warnings(path: &Path, warnings: &[Warning]) {
    warnings.iter().for_each(|warning| warn!("{}", at(path, warning.line(), warning)));
}

/// Puts a diagnostic on one line with its place, as a compiler would.
pub(super) fn at(path: &Path, line: Option<u32>, what: impl Display) -> String {
    format!("{}{}: {what}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())
}

/// The last good content of each file of one kind.
#[derive(Default)]
pub(super) struct Shelf<F>(BTreeMap<Role, Kept<F>>);

struct Kept<F> {
    seen: Sighting,
    is_broken: bool,
    /// With the path that it came from, which is not that of `seen` if a broken file has come to hide it.
    good: Option<(PathBuf, F)>,
}

impl<F: Format> Shelf<F> {
    /// Makes these the files on the shelf. Those whose bytes are the same are not parsed again, unless `everything`.
    pub(super) fn update<'s>(&mut self, files: impl Iterator<Item = (&'s Role, &'s Sighting)>, everything: bool) {
        let mut before = mem::take(&mut self.0);
        for (role, seen) in files {
            let kept = match before.remove(role) {
                Some(kept) if !everything && (&kept.seen.path, &kept.seen.content) == (&seen.path, &seen.content) => {
                    Kept { seen: seen.clone(), ..kept }
                }
                kept => Kept::read(seen.clone(), kept.and_then(|kept| kept.good)),
            };
            self.0.insert(role.clone(), kept);
        }
    }

    /// The files that have been understood, now or before, in the order of their roles.
    pub(super) fn good(&self) -> impl Iterator<Item = (&Role, &Path, &F)> {
        self.0.iter().filter_map(|(role, kept)| kept.good.as_ref().map(|(path, file)| (role, path.as_path(), file)))
    }

    pub(super) fn broken(&self) -> usize {
        self.0.values().filter(|kept| kept.is_broken).count()
    }
}

impl<F: Format> Kept<F> {
    fn read(seen: Sighting, previous: Option<(PathBuf, F)>) -> Self {
        let complaint = match seen.content.as_ref().map(|bytes| F::understand(&seen.path, bytes)) {
            Ok(Ok(mut file)) => {
                let is_broken = file.fill_gaps(previous.map(|(_, previous)| previous));
                return Self { good: Some((seen.path.clone(), file)), is_broken, seen };
            }
            Ok(Err(error)) => at(&seen.path, error.line(), &error),
            Err(cause) => at(&seen.path, None, cause),
        };
        error!(
            "{complaint} ({})",
            if previous.is_some() { "the last good version stays in use" } else { F::WITHOUT_IT }
        );
        Self { good: previous, is_broken: true, seen }
    }
}

/// Findings that rest on more than one file, and so are found anew on every load. Each is logged when it first holds.
#[derive(Default)]
pub(super) struct Remarks {
    before: BTreeSet<String>,
    now: BTreeSet<String>,
}

impl Remarks {
    /// Starts a load. With `everything`, what still holds is logged again.
    pub(super) fn begin(&mut self, everything: bool) {
        self.before = mem::take(&mut self.now);
        if everything {
            self.before.clear();
        }
    }

    pub(super) fn say(&mut self, level: Level, remark: String) {
        match level {
            _ if self.before.contains(&remark) => {}
            Level::ERROR => error!("{remark}"),
            Level::WARN => warn!("{remark}"),
            _ => info!("{remark}"),
        }
        self.now.insert(remark);
    }
}
