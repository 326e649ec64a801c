//! Which files are read, and for what.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gleaner_config::{Glob, Peer, Saved, StoreFile, VnodeFile};

use super::beside::{main_in, peer_with};
use super::definitions;
use super::disk::Disk;
use super::layout::{BUILT_IN, Layout, Step};
use super::reader::{Place, Reader};
use super::snapshot::{Role, Sighting, Snapshot};
use super::watches::Watches;

/// Looks at everything in `layout`. Files in a directory that cannot be listed are taken from `previous`.
///
/// A peer's folder is read only for the modules in `taken` and those that the main file takes now, so that their files
/// are seen together with the edit that asks for them.
pub(super) fn survey(
    layout: &Layout,
    taken: &BTreeSet<String>,
    previous: &Snapshot,
    disk: &mut Disk,
    watches: &mut Watches,
) -> Snapshot {
    let mut survey = Survey { layout, reader: Reader::new(disk, watches), previous, found: Snapshot::new() };
    match &layout.preview {
        Some(file) => survey.preview(file),
        None => survey.installation(taken),
    }
    survey.reader.finish();
    survey.found
}

struct Survey<'a> {
    layout: &'a Layout,
    reader: Reader<'a>,
    previous: &'a Snapshot,
    found: Snapshot,
}

impl Survey<'_> {
    fn installation(&mut self, taken: &BTreeSet<String>) {
        let layout = self.layout;
        self.first(Role::Main, &format!("{}.conf", layout.plugin));
        let mut vnode_dirs = layout.roots.iter().map(|root| root.join("vnodes"));
        if let Some(dir) = vnode_dirs.find(|dir| self.reader.find(dir).is_some()) {
            self.vnodes(&dir, &mut BTreeSet::new());
        }
        layout.roots.iter().for_each(|root| self.definitions(&root.join(&layout.plugin).join(definitions::FOLDER)));
        let defined =
            self.found.keys().filter_map(|role| if let Role::Definition(it) = role { Some(it) } else { None });
        let modules = Vec::from_iter(BTreeSet::from_iter(layout.modules.iter().chain(defined).cloned()));

        let has_stock = self.folder(None, &modules, false);
        let listed = main_in(&self.found).unwrap_or_default().take;
        let taken: Vec<_> = modules.iter().filter(|it| taken.contains(*it) || listed.contains_key(*it)).collect();
        layout.peers().for_each(|peer| self.peer(peer, &modules, &taken, has_stock));
        layout.watch_paths.iter().for_each(|steps| self.expand(Path::new(""), steps));
    }

    fn preview(&mut self, file: &Path) {
        let missing = || Sighting::of(file.into(), Err("there is no such file".to_owned()));
        let sighting = self.reader.read_checked(file).unwrap_or_else(missing);
        self.found.extend(definitions::module_of(file).map(|module| (Role::Definition(module), sighting)));
    }

    /// Takes those that no earlier root has.
    fn definitions(&mut self, dir: &Path) {
        for path in self.list(dir, None) {
            let Some(role) = definitions::module_of(&path).map(Role::Definition) else { continue };
            let found = match self.found.get(&role) {
                None => self.reader.read_checked(&path).map(|sighting| (role, sighting)),
                Some(first) if first.path.parent() == Some(dir) => {
                    let why = format!("is not read, as {} defines the module; remove one", first.path.display());
                    Some((Role::Unlisted(path.clone()), Sighting::of(path, Err(why))))
                }
                Some(_) => None,
            };
            self.found.extend(found);
        }
    }

    /// Reads a plugin's folders. Unless it `has_stock` or the stock root has one, what is built in stands in for that.
    /// Returns whether it has stock files.
    fn folder(&mut self, peer: Option<Peer>, modules: &[String], has_stock: bool) -> bool {
        let (roots, folder) = (&self.layout.roots, self.layout.folder(peer));
        modules.iter().for_each(|module| self.module(peer, module));
        for (place, root) in roots.iter().enumerate() {
            self.stores(peer, place, &root.join(folder).join("ss"));
            if peer != Some(Peer::ScriptsD) {
                self.pipelines(peer, &root.join(folder).join("sd"));
            }
        }
        let has_stock = has_stock || self.reader.find(&roots.stock().join(folder)).is_some();
        if !has_stock {
            self.built_in(peer, modules);
        }
        has_stock
    }

    fn peer(&mut self, peer: Peer, modules: &[String], taken: &[&String], has_stock: bool) {
        let (layout, of) = (self.layout, Some(peer));
        self.first(Role::Main.of(of), &format!("{peer}.conf"));
        if let Some(path) = layout.daemon.places_of(peer).find(|path| self.reader.may_be_executable(path)) {
            self.found.insert(Role::Executable.of(of), Sighting::of(path, Ok(Arc::default())));
        }
        if peer == Peer::GoD {
            modules.iter().filter(|it| Peer::with_module(it).is_none()).for_each(|it| self.module(of, it));
        }
        let taken: Vec<_> = taken.iter().filter(|it| peer_with(it, &self.found) == of).map(|&it| it.clone()).collect();
        if taken.is_empty() {
            return;
        }
        self.folder(of, &taken, has_stock);
        self.saved(peer);
        // scripts.d also runs the jobs in any other file of its folder.
        for root in layout.roots.iter().filter(|_| peer == Peer::ScriptsD) {
            for path in self.list(&root.join(peer.name()), None) {
                if is_conf(&path) && !taken.iter().any(|module| path.file_stem() == Some(module.as_ref())) {
                    self.read_if_file(Role::Watched(path.clone()).of(of), &path);
                }
            }
        }
    }

    fn module(&mut self, peer: Option<Peer>, module: &str) {
        self.first(Role::Module(module.to_owned()).of(peer), &format!("{}/{module}.conf", self.layout.folder(peer)));
    }

    /// A user's file that cannot be read must not let the stock one take over unnoticed.
    fn first(&mut self, role: Role, relative: &str) {
        let mut paths = self.layout.roots.iter().map(|root| root.join(relative));
        if let Some((place, path)) = paths.find_map(|path| Some((self.reader.find(&path)?, path))) {
            self.read(role, &path, place);
        }
    }

    /// Saved jobs are left to the daemon, which replays them to us.
    fn saved(&mut self, peer: Peer) {
        let starts = ["vnode", "secretstore", "sd"].map(|kind| format!("{peer}:{kind}:"));
        let is_wanted = |id: String| starts.iter().any(|start| id.starts_with(start));
        for path in self.list(&self.layout.saved, None) {
            if path.file_name().and_then(|name| Saved::id_of(name.to_str()?)).is_some_and(is_wanted) {
                self.read_if_file(Role::Saved(path.clone()).of(Some(peer)), &path);
            }
        }
    }

    fn vnodes(&mut self, dir: &Path, visited: &mut BTreeSet<PathBuf>) {
        for path in self.list(dir, None) {
            match self.reader.find(&path) {
                Some(Ok(Place { real, is_dir: true })) => {
                    // Links can form a circle.
                    if visited.insert(real) {
                        self.vnodes(&path, visited);
                    }
                }
                Some(place) if VnodeFile::is_named_like_one(place.as_ref().map_or(&path, |place| &place.real)) => {
                    self.read(Role::Vnodes(path.clone()), &path, place);
                }
                Some(Err(cause)) => self.keep_previous(&path, &cause),
                Some(Ok(_)) | None => {}
            }
        }
    }

    fn stores(&mut self, peer: Option<Peer>, root: usize, dir: &Path) {
        for path in self.list(dir, None).into_iter().filter(|path| StoreFile::is_named_like_one(path)) {
            self.read_if_file(Role::Stores(root, path.clone()).of(peer), &path);
        }
    }

    fn pipelines(&mut self, peer: Option<Peer>, dir: &Path) {
        for path in self.list(dir, None).into_iter().filter(|path| is_conf(path)) {
            let role = Role::Pipeline(path.file_name().unwrap_or_default().to_owned()).of(peer);
            if !self.found.contains_key(&role) {
                self.read_if_file(role, &path);
            }
        }
    }

    fn built_in(&mut self, peer: Option<Peer>, modules: &[String]) {
        let pipelines = gleaner_discovery::STOCK.iter().filter(|_| peer != Some(Peer::ScriptsD));
        let pipelines = pipelines.map(|&(name, text)| (Role::Pipeline(name.into()), format!("sd/{name}"), text));
        let jobs = self.layout.stock_jobs.iter().filter(|(module, _)| modules.contains(module));
        let jobs = jobs.map(|(module, text)| (Role::Module(module.clone()), format!("{module}.conf"), *text));
        for (role, name, text) in pipelines.chain(jobs) {
            let (path, content) = (Path::new(BUILT_IN).join(name), Ok(text.as_bytes().into()));
            self.found.entry(role.of(peer)).or_insert(Sighting::of(path, content));
        }
    }

    fn expand(&mut self, path: &Path, steps: &[Step]) {
        match steps {
            [Step::Literal(name), rest @ ..] => self.expand(&path.join(name), rest),
            [Step::Wildcard(glob), rest @ ..] => {
                self.list(path, Some(glob)).iter().for_each(|path| self.expand(path, rest));
            }
            [] => self.read_if_file(Role::Watched(path.into()), path),
        }
    }

    fn read_if_file(&mut self, role: Role, path: &Path) {
        match self.reader.find(path) {
            None | Some(Ok(Place { is_dir: true, .. })) => {}
            Some(place) => self.read(role, path, place),
        }
    }

    fn read(&mut self, role: Role, path: &Path, place: io::Result<Place>) {
        self.found.insert(role, self.reader.read(path, place));
    }

    /// The entries of `dir` that match, or all of them, in lexical order.
    fn list(&mut self, dir: &Path, glob: Option<&Glob>) -> Vec<PathBuf> {
        let names = self.reader.list(dir, glob).inspect_err(|cause| self.keep_previous(dir, cause)).unwrap_or_default();
        let is_wanted = |name: &&OsString| {
            let name = name.to_string_lossy();
            // Under such names Kubernetes keeps the versions of a ConfigMap, whose files are also linked beside them.
            !name.starts_with("..") && glob.is_none_or(|glob| glob.matches(&name))
        };
        names.iter().filter(is_wanted).map(|name| dir.join(name)).collect()
    }

    fn keep_previous(&mut self, dir: &Path, cause: &io::Error) {
        for (role, sighting) in self.previous {
            let is_listed =
                !matches!(role.split().1, Role::Main | Role::Module(_) | Role::Unlisted(_) | Role::Executable);
            if is_listed && sighting.path.starts_with(dir) {
                self.found.entry(role.clone()).or_insert_with(|| sighting.clone());
            }
        }
        self.found.insert(Role::Unlisted(dir.into()), Sighting::unreadable(dir, cause));
    }
}

fn is_conf(path: &Path) -> bool {
    path.extension() == Some("conf".as_ref())
}
