//! The file that says which modules run.

use std::collections::BTreeMap;

use super::common_keys::boolean;
use crate::diagnostic::{Error, Path, Warning, nearest};
use crate::node::{Entry, Node};

const KEYS: [&str; 6] = ["enabled", "default_run", "watch", "max_procs", "modules", "take"];

/// The plugin's own file, `<plugin>.conf`. The default is what a missing or empty one means: everything runs.
///
/// Doubt counts as no: a switch that cannot be understood is off, and a file that cannot be read runs no module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MainFile {
    /// Whether the plugin should run at all.
    pub enabled: bool,
    /// Whether a module runs when it has no switch of its own.
    pub default_run: bool,
    /// The switches of single modules, known or not.
    pub modules: BTreeMap<String, bool>,
    /// The modules to run with the files and ids of a [`Peer`](crate::Peer), known or not, each with its line.
    pub take: BTreeMap<String, Option<u32>>,
    /// Whether changes to files apply as they are made, and not only on a reload.
    pub watch: bool,
    /// Whether a switch is off only because it could not be understood.
    pub has_doubt: bool,
    /// What was passed over or taken as off.
    pub warnings: Vec<Warning>,
}

impl Default for MainFile {
    fn default() -> Self {
        Self {
            enabled: true,
            default_run: true,
            modules: BTreeMap::new(),
            take: BTreeMap::new(),
            watch: true,
            has_doubt: false,
            warnings: Vec::new(),
        }
    }
}

impl MainFile {
    /// Reads the bytes of a main file.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let (document, warnings) = Node::from_contents(bytes)?;
        let mut file = Self::from_node(&document)?;
        file.warnings.extend(warnings);
        Ok(file)
    }

    /// What stands in for a file that has never been understood: the plugin stays, and no module runs.
    pub fn unreadable() -> Self {
        Self { default_run: false, ..Self::default() }
    }

    /// Whether `module` is switched on. Taking it does that too, unless its own switch is off.
    pub fn runs(&self, module: &str) -> bool {
        self.enabled && self.modules.get(module).copied().unwrap_or(self.default_run || self.take.contains_key(module))
    }

    /// The modules that look like a misspelling of a known one, each with that one. One that is switched off may be
    /// another plugin's, and so counts only if it differs in nothing but letter case.
    pub fn misspelt<'k>(&self, known: &[&'k str]) -> impl Iterator<Item = (&str, &'k str)> {
        let unknown = self.modules.iter().filter(|&(name, &is_on)| {
            !known.contains(&name.as_str()) && (is_on || known.iter().any(|it| it.eq_ignore_ascii_case(name)))
        });
        unknown.filter_map(|(name, _)| Some((name.as_str(), nearest(name, known.iter().copied())?)))
    }

    fn from_node(document: &Node) -> Result<Self, Error> {
        let mut file = Self::default();
        let top_level = entries(document, Path::Root)?;
        if let Some(modules) = document.get("modules") {
            let path = Path::Root.key("modules");
            for entry in entries(modules, path)? {
                file.set_module(entry, path);
            }
        }
        for entry in top_level {
            match (entry.key(), nearest(entry.key(), KEYS)) {
                ("enabled", _) => file.enabled = file.switch(entry, Path::Root),
                ("default_run", _) => file.default_run = file.switch(entry, Path::Root),
                ("watch", _) => file.watch = file.switch(entry, Path::Root),
                ("take", _) => file.take = names(entry.value(), Path::Root.key("take"))?,
                ("modules" | "max_procs", _) => {}
                // A module's switch that lost its indentation.
                (_, None) if entry.value().is_null() || boolean(entry.value()).is_ok() => {
                    file.set_module(entry, Path::Root);
                }
                (_, nearest) => file.warnings.push(Warning::unknown_key(entry, Path::Root, nearest)),
            }
        }
        Ok(file)
    }

    fn set_module(&mut self, entry: &Entry, parent: Path<'_>) {
        let on = self.switch(entry, parent);
        self.modules.insert(entry.key().into(), on);
    }

    fn switch(&mut self, entry: &Entry, parent: Path<'_>) -> bool {
        let value = entry.value();
        !value.is_null()
            && boolean(value).unwrap_or_else(|error| {
                self.warnings.push(Warning(error.or_at(value, parent.key(entry.key())).so("taken as `no`")));
                self.has_doubt = true;
                false
            })
    }
}

/// A list of modules, or a single one.
fn names(list: &Node, path: Path<'_>) -> Result<BTreeMap<String, Option<u32>>, Error> {
    let name = |item: &Node| match item.as_str().filter(|name| !name.contains([' ', ','])) {
        Some(name) => Ok((name.to_owned(), item.line())),
        None => Err(Error::new(item.line(), path, "expected a list of modules, such as `[nginx, redis]`")),
    };
    list.as_list().unwrap_or(std::slice::from_ref(list)).iter().filter(|item| !item.is_null()).map(name).collect()
}

fn entries<'n>(map: &'n Node, path: Path<'_>) -> Result<&'n [Entry], Error> {
    let entries = map.as_map().or(map.is_null().then_some(&[]));
    entries.ok_or_else(|| Error::new(map.line(), path, "expected lines of the form `name: yes` or `name: no`"))
}
