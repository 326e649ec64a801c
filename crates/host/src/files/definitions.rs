//! The modules that files in `collectors.d/` define.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, mem};

use gleaner_config::Node;
use gleaner_definitions::Definition;
use gleaner_sdk::Module;

use super::problem::{Problem, Severity};
use super::snapshot::{Role, Sighting, Snapshot};

/// The name of their folder, in the plugin's own.
pub const FOLDER: &str = "collectors.d";

/// The module that a file of this name defines. A leading dot marks an editor's lock or a file system's extra.
pub fn module_of(file: &Path) -> Option<String> {
    let is_yaml = file.extension().is_some_and(|it| it == "yaml" || it == "yml");
    Some(file.file_stem()?.to_string_lossy().into_owned()).filter(|name| is_yaml && !name.starts_with('.'))
}

/// One version of a definition.
#[derive(Clone)]
pub(crate) struct Version {
    pub(crate) module: Module,
    pub(crate) file: PathBuf,
    /// The same for two versions that differ only in comments and layout.
    pub(super) revision: u64,
    /// Whether a job needs no option.
    pub(super) has_defaults: bool,
    names_program: bool,
    document: Node,
}

/// The versions in force, by module. A clone is cheap, and equal to its original until a file is read again.
#[derive(Clone, Default)]
pub(crate) struct Defined(Arc<BTreeMap<String, Arc<Version>>>);

impl Defined {
    pub(crate) fn get(&self, module: &str) -> Option<&Version> {
        self.0.get(module).map(AsRef::as_ref)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&String, &Version)> {
        self.0.iter().map(|(name, version)| (name, &**version))
    }

    pub(crate) fn modules(&self) -> impl Iterator<Item = (String, Module)> {
        self.iter().map(|(name, version)| (name.clone(), version.module.clone()))
    }
}

impl PartialEq for Defined {
    fn eq(&self, other: &Self) -> bool {
        self.0.values().map(Arc::as_ptr).eq(other.0.values().map(Arc::as_ptr))
    }
}

impl fmt::Debug for Defined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|(name, version)| (name, version.revision))).finish()
    }
}

/// The last good version of each definition, and what is wrong with its file now.
#[derive(Default)]
pub(super) struct Definitions {
    /// The modules that are written in Rust, whose names no file can have.
    reserved: BTreeSet<String>,
    /// Those whose definitions are compiled in, and give way to a file.
    shipped: BTreeSet<String>,
    files: BTreeMap<String, Kept>,
    revisions: u64,
}

struct Kept {
    seen: Sighting,
    problems: Vec<Problem>,
    good: Option<Arc<Version>>,
}

impl Definitions {
    pub(super) fn beside(reserved: BTreeSet<String>) -> Self {
        Self { reserved, ..Self::default() }
    }

    /// Lets a file replace this module, which is compiled in.
    pub(super) fn allow(&mut self, module: &str) {
        self.shipped.extend(self.reserved.take(module));
    }

    /// Has no such module stand in for a file that is broken.
    pub(super) fn forgo_shipped(&mut self) {
        self.shipped.clear();
    }

    /// Compiles the files that have changed, or all of them if `everything`, and logs what is wrong with those.
    pub(super) fn update(&mut self, files: &Snapshot, everything: bool) {
        let mut before = mem::take(&mut self.files);
        for (role, seen) in files {
            let Role::Definition(name) = role else { continue };
            let kept = match before.remove(name) {
                Some(kept) if !everything && kept.seen.says_the_same(seen) => kept,
                kept => self.read(name, seen, kept.and_then(|kept| kept.good)),
            };
            self.files.insert(name.clone(), kept);
        }
    }

    pub(super) fn in_force(&self) -> Defined {
        Defined(Arc::new(self.files.iter().filter_map(|(name, it)| Some((name.clone(), it.good.clone()?))).collect()))
    }

    /// How many of the files cannot be used.
    pub(super) fn broken(&self) -> usize {
        self.files.values().filter(|kept| kept.problems.iter().any(|it| it.severity == Severity::Error)).count()
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.files.values().flat_map(|kept| &kept.problems)
    }

    fn read(&mut self, name: &str, seen: &Sighting, previous: Option<Arc<Version>>) -> Kept {
        let (problems, good) = match self.compile(name, seen, previous.as_deref()) {
            Ok((version, warnings)) => (warnings, Some(Arc::new(version))),
            Err(mut errors) => {
                // No program runs on the word of a file that others can change, whatever that holds by now.
                let previous = previous.filter(|it| !it.names_program || seen.distrust.is_none());
                let so = match &previous {
                    Some(_) => "the last good version stays in use".to_owned(),
                    None if self.reserved.contains(name) => "the file is not used".to_owned(),
                    None if self.shipped.contains(name) => format!("the built-in `{name}` is in use"),
                    None => "the module is not defined".to_owned(),
                };
                errors.last_mut().into_iter().for_each(|last| last.message += &format!(" ({so})"));
                (errors, previous)
            }
        };
        problems.iter().for_each(Problem::log);
        Kept { seen: seen.clone(), problems, good }
    }

    /// Gives its warnings, or else at least one error.
    fn compile(
        &mut self,
        name: &str,
        Sighting { path, content, distrust, .. }: &Sighting,
        previous: Option<&Version>,
    ) -> Result<(Version, Vec<Problem>), Vec<Problem>> {
        let error = |line, cause: &dyn fmt::Display| Problem::at(Severity::Error, path, line, cause);
        if self.reserved.contains(name) {
            let cause = format!("the module `{name}` is written in Rust, and cannot be replaced; rename the file");
            return Err(vec![error(None, &cause)]);
        }
        let bytes = content.as_ref().map_err(|cause| vec![error(None, cause)])?;
        let (definition, warnings) = Definition::parse(name, bytes)
            .map_err(|errors| Vec::from_iter(errors.iter().map(|it| error(it.line(), it))))?;
        let names_program = definition.programs().next().is_some();
        if let Some(why) = distrust.as_ref().filter(|_| names_program) {
            return Err(vec![error(None, &format_args!("a definition with a `command` must be root's alone: {why}"))]);
        }
        let document = Node::from_yaml(bytes).unwrap_or_default();
        let revision =
            previous.filter(|it| is_same(&it.document, &document)).map(|it| it.revision).unwrap_or_else(|| {
                self.revisions += 1;
                self.revisions
            });
        let (module, has_defaults) = (definition.module(), definition.has_defaults());
        let warnings = warnings.iter().map(|it| Problem::at(Severity::Warning, path, it.line(), it)).collect();
        Ok((Version { module, file: path.clone(), revision, has_defaults, names_program, document }, warnings))
    }
}

/// The order of keys counts, as it is that of the charts and of what can use what.
fn is_same(one: &Node, other: &Node) -> bool {
    if let (Some(ones), Some(others)) = (one.as_map(), other.as_map()) {
        ones.len() == others.len()
            && ones.iter().zip(others).all(|(it, twin)| it.key() == twin.key() && is_same(it.value(), twin.value()))
    } else if let (Some(ones), Some(others)) = (one.as_list(), other.as_list()) {
        ones.len() == others.len() && ones.iter().zip(others).all(|(it, twin)| is_same(it, twin))
    } else {
        one == other
    }
}
