//! What the files last said, and what has been said about them.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::path::{Path, PathBuf};

use gleaner_config::{Error, Job, JobFile, MainFile, PipelineFile, StoreFile, VnodeFile, Warning};

use super::problem::{Problem, Severity};
use super::snapshot::{Role, Sighting};

/// A kind of file.
pub(super) trait Format: Sized {
    /// What follows if it has never been understood.
    const WITHOUT_IT: &str;

    fn understand(path: &Path, bytes: &[u8]) -> Result<Self, Error>;

    /// What was passed over while the rest was used.
    fn warnings(&self) -> &[Warning];

    /// The entries that were left out, and what one of them is called.
    fn rejected(&self) -> (&[Error], &'static str) {
        (&[], "entry")
    }

    /// Takes from `previous` whatever the entries that were left out may have been.
    fn fill_gaps(&mut self, _previous: Self) {}
}

impl Format for MainFile {
    const WITHOUT_IT: &str = "no module is switched on until this is mended";

    fn understand(_: &Path, bytes: &[u8]) -> Result<Self, Error> {
        Self::parse(bytes)
    }

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

impl Format for JobFile {
    const WITHOUT_IT: &str = "none of the file's jobs runs";

    fn understand(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        Self::parse(path, bytes)
    }

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn rejected(&self) -> (&[Error], &'static str) {
        (&self.rejected, "entry")
    }

    fn fill_gaps(&mut self, previous: Self) {
        let names: BTreeSet<_> = self.jobs.iter().map(Job::full_name).collect();
        self.jobs.extend(previous.jobs.into_iter().filter(|job| !names.contains(&job.full_name())));
    }
}

impl Format for VnodeFile {
    const WITHOUT_IT: &str = "none of the file's vnodes is defined";

    fn understand(_: &Path, bytes: &[u8]) -> Result<Self, Error> {
        Self::parse(bytes)
    }

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn rejected(&self) -> (&[Error], &'static str) {
        (&self.rejected, "vnode")
    }
}

impl Format for StoreFile {
    const WITHOUT_IT: &str = "none of the file's stores is defined";

    fn understand(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        Self::parse(path, bytes)
    }

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn rejected(&self) -> (&[Error], &'static str) {
        (&self.rejected, "store")
    }
}

impl Format for PipelineFile {
    const WITHOUT_IT: &str = "the file's pipeline does not run";

    fn understand(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        Self::parse(path, bytes)
    }

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// The last good content of each file of one kind.
#[derive(Default)]
pub(super) struct Shelf<F>(BTreeMap<Role, Kept<F>>);

struct Kept<F> {
    seen: Sighting,
    /// What is wrong with it as it is now.
    problems: Vec<Problem>,
    /// With the path that it came from, which is not that of `seen` if a broken file has come to hide it.
    good: Option<(PathBuf, F)>,
}

impl<F: Format> Shelf<F> {
    /// Makes these the files on the shelf. Those whose bytes are the same are not parsed again, unless `everything`.
    pub(super) fn update<'s>(&mut self, files: impl Iterator<Item = (&'s Role, &'s Sighting)>, everything: bool) {
        let mut before = mem::take(&mut self.0);
        for (role, seen) in files {
            let kept = match before.remove(role) {
                Some(kept) if !everything && kept.seen.says_the_same(seen) => Kept { seen: seen.clone(), ..kept },
                kept => Kept::read(seen.clone(), kept.and_then(|kept| kept.good)),
            };
            self.0.insert(role.clone(), kept);
        }
    }

    /// The files that have been understood, now or before, in the order of their roles.
    pub(super) fn good(&self) -> impl Iterator<Item = (&Role, &Path, &F)> {
        self.0.iter().filter_map(|(role, kept)| kept.good.as_ref().map(|(path, file)| (role, path.as_path(), file)))
    }

    /// How many of the files cannot be used whole.
    pub(super) fn broken(&self) -> usize {
        self.0.values().filter(|kept| kept.problems.iter().any(|it| it.severity == Severity::Error)).count()
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.0.values().flat_map(|kept| &kept.problems)
    }
}

impl<F: Format> Kept<F> {
    /// Parses the file, and logs what is wrong with it.
    fn read(seen: Sighting, previous: Option<(PathBuf, F)>) -> Self {
        let path = &seen.path;
        let understood = (seen.content.as_ref().map_err(|cause| (None, cause.clone())))
            .and_then(|bytes| F::understand(path, bytes).map_err(|error| (error.line(), error.to_string())));
        let (problems, good) = match understood {
            Ok(mut file) => {
                let problems = problems_in(&file, path);
                if let Some((_, previous)) = previous.filter(|_| !file.rejected().0.is_empty()) {
                    file.fill_gaps(previous);
                }
                (problems, Some((path.clone(), file)))
            }
            Err((line, cause)) => {
                let so = if previous.is_some() { "the last good version stays in use" } else { F::WITHOUT_IT };
                (vec![Problem::at(Severity::Error, path, line, format_args!("{cause} ({so})"))], previous)
            }
        };
        problems.iter().for_each(Problem::log);
        Self { seen, problems, good }
    }
}

fn problems_in(file: &impl Format, path: &Path) -> Vec<Problem> {
    let (rejected, entry) = file.rejected();
    let left_out =
        |it: &Error| Problem::at(Severity::Error, path, it.line(), format!("{it} (the {entry} is left out)"));
    let warnings = file.warnings().iter().map(|it| Problem::at(Severity::Warning, path, it.line(), it));
    warnings.chain(rejected.iter().map(left_out)).collect()
}

/// Findings that rest on more than one file, and so are found anew on every load. Each is logged when it first holds.
#[derive(Default)]
pub(super) struct Remarks {
    before: BTreeSet<Problem>,
    now: BTreeSet<Problem>,
}

impl Remarks {
    /// Starts a load. With `everything`, what still holds is logged again.
    pub(super) fn begin(&mut self, everything: bool) {
        self.before = mem::take(&mut self.now);
        if everything {
            self.before.clear();
        }
    }

    pub(super) fn say(&mut self, remark: Problem) {
        if !self.before.contains(&remark) && !self.now.contains(&remark) {
            remark.log();
        }
        self.now.insert(remark);
    }

    /// Those of this load.
    pub(super) fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.now.iter()
    }
}
