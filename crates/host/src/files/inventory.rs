//! What a load has seen beyond the wishes, for `check`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use gleaner_config::JobFile;
use gleaner_manager::Wishes;

use super::loader::Loader;
use super::memory::Shelf;
use super::problem::Problem;
use super::snapshot::Role;

/// One file that was found.
pub(crate) struct Listed {
    /// The module that it is named after, if it is a module's own file of jobs or its definition.
    pub(crate) module: Option<String>,
    pub(crate) is_definition: bool,
    pub(crate) is_stock: bool,
    /// Empty if it cannot be read.
    pub(crate) content: Arc<[u8]>,
}

/// The files of the modules that do not run, which a load passes over.
#[derive(Default)]
pub(crate) struct Dormant {
    pub(crate) files: Vec<(PathBuf, JobFile)>,
    pub(crate) problems: Vec<Problem>,
}

impl Loader {
    /// The files of the latest load, less those that only a peer reads.
    pub(crate) fn inventory(&self, wishes: &Wishes) -> BTreeMap<PathBuf, Listed> {
        let mut files = BTreeMap::new();
        for (role, seen) in self.applied() {
            let module = match role.split() {
                (_, Role::Unlisted(_) | Role::Executable) => continue,
                (None, Role::Module(name) | Role::Definition(name)) => Some(name.clone()),
                (peer, Role::Module(name)) if wishes.modules.get(name).is_some_and(|it| it.taken_from == peer) => {
                    Some(name.clone())
                }
                (_, Role::Module(_)) => continue,
                (None, _) | (_, Role::Main) => None,
                (peer, _) if wishes.modules.values().any(|it| it.taken_from == peer) => None,
                _ => continue,
            };
            let (is_stock, content) = (self.layout.is_stock(&seen.path), seen.content.clone().unwrap_or_default());
            let is_definition = matches!(role, Role::Definition(_));
            files.entry(seen.path.clone()).or_insert(Listed { module, is_definition, is_stock, content });
        }
        files
    }

    /// Parses the operator's files of the modules that `wishes` leave off.
    pub(crate) fn dormant(&self, wishes: &Wishes) -> Dormant {
        let is_off = |role: &Role| matches!(role, Role::Module(name) if !wishes.modules.contains_key(name));
        let mut shelf = Shelf::<JobFile>::default();
        shelf.update(self.applied().iter().filter(|(role, it)| is_off(role) && !self.layout.is_stock(&it.path)), true);
        Dormant {
            files: shelf.good().map(|(_, path, file)| (path.to_owned(), file.clone())).collect(),
            problems: shelf.problems().cloned().collect(),
        }
    }
}
