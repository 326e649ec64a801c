//! The installed profiles. Only their selectors are kept: the rest is read when a device matches.

use std::collections::BTreeMap;
use std::mem;
use std::path::{Path, PathBuf};

use gleaner_sdk::config::{self, Decoder, Node, read_file};
use gleaner_sdk::net::snmp::System;
use gleaner_sdk::{ConfigDir, Flaw};

use super::Profile;
use super::selector::Selector;
use crate::profile_files::yaml_files;

/// How deep folders of profiles may nest.
const MOST_DEPTH: usize = 8;

fn flaw_in(path: &Path) -> impl Fn(config::Error) -> Flaw {
    |error| Flaw::fatal(path, error.line(), error)
}

pub(in crate::snmp) struct Library {
    /// In the order of search.
    folders: Vec<ConfigDir>,
    /// By the file's name less its ending.
    profiles: BTreeMap<String, (PathBuf, Selector)>,
}

impl Library {
    pub(in crate::snmp) fn load(dirs: &[ConfigDir]) -> Self {
        Self::survey(dirs, &mut Flaw::log)
    }

    pub(in crate::snmp) fn review(dirs: &[ConfigDir], report: &mut dyn FnMut(Flaw)) -> usize {
        Self::survey(dirs, report).profiles.len()
    }

    /// Of the files with one name, the first that is valid counts.
    fn survey(dirs: &[ConfigDir], report: &mut dyn FnMut(Flaw)) -> Self {
        let folder = |dir: &ConfigDir| ConfigDir {
            path: dir.path.join(if dir.stock { "snmp.profiles/default" } else { "snmp.profiles" }),
            stock: dir.stock,
        };
        let mut library = Self { folders: dirs.iter().map(folder).collect(), profiles: BTreeMap::new() };
        let mut reader = Reader { folders: &library.folders, decoder: Decoder::new(), doubts: Vec::new() };
        for folder in &library.folders {
            for path in yaml_files(&folder.path, MOST_DEPTH, report) {
                let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                if name.starts_with('_') || library.profiles.contains_key(&name) {
                    continue;
                }
                // An operator's own files are few, and are checked at once.
                match if folder.stock { reader.selector(&path) } else { reader.whole(&path, &mut Vec::new()) } {
                    Ok(profile) => _ = library.profiles.insert(name, (path, profile.selector)),
                    Err(flaw) => {
                        report(Flaw { cause: format!("{}; the profile `{name}` is skipped", flaw.cause), ..flaw });
                    }
                }
            }
        }
        reader.doubts.into_iter().for_each(report);
        library
    }

    /// The names of the profiles for a device, the most particular first. `manual` is for one that has no OID.
    pub(in crate::snmp) fn choose(&self, system: &System, manual: &[String]) -> Vec<String> {
        if system.sys_object_id.is_empty() {
            let stem = |name: &String| name.trim_end_matches(".yaml").trim_end_matches(".yml").to_owned();
            return manual.iter().map(stem).collect();
        }
        let ranks = self.profiles.iter().filter_map(|(name, (_, selector))| Some((selector.rank(system)?, name)));
        let mut ranks: Vec<_> = ranks.collect();
        ranks.sort_unstable();
        ranks.into_iter().map(|(_, name)| name.clone()).collect()
    }

    /// Reads each of these profiles with its bases, or says why it is skipped. It blocks.
    pub(in crate::snmp) fn read(&self, names: &[String]) -> Vec<Result<Profile, String>> {
        let mut reader = Reader { folders: &self.folders, decoder: Decoder::new(), doubts: Vec::new() };
        let read = |name: &String| {
            let unknown = || format!("there is no profile `{name}`; install it, or correct `manual_profiles`");
            let (path, _) = self.profiles.get(name).ok_or_else(unknown)?;
            let profile = reader.whole(path, &mut Vec::new());
            Ok(Profile {
                name: name.clone(),
                ..profile.map_err(|it| format!("{it}; the profile `{name}` is skipped"))?
            })
        };
        names.iter().map(read).collect()
    }
}

struct Reader<'a> {
    folders: &'a [ConfigDir],
    decoder: Decoder<Profile>,
    /// The unknown keys in the operator's own files, each once.
    doubts: Vec<Flaw>,
}

impl Reader<'_> {
    /// A profile with nothing but its selector.
    fn selector(&mut self, path: &Path) -> Result<Profile, Flaw> {
        let document = document(path)?;
        let parts = ["selector", "sysobjectid"].into_iter().filter_map(|key| Some((key, document.get(key)?.clone())));
        self.decode(path, &Node::map_of(parts))
    }

    /// `heirs` are the files that have led to this one.
    fn whole(&mut self, path: &Path, heirs: &mut Vec<PathBuf>) -> Result<Profile, Flaw> {
        let document = document(path)?;
        let mut profile = self.decode(path, &document)?;
        let flaw = |cause| Flaw::fatal(path, document.get("extends").and_then(Node::line), cause);
        heirs.push(path.to_owned());
        for name in mem::take(&mut profile.extends).iter().rev() {
            let base = self.folders.iter().map(|folder| folder.path.join(name)).find(|base| base.exists());
            let base = base.ok_or_else(|| flaw(format!("`extends` names `{name}`, which is not installed")))?;
            if heirs.contains(&base) {
                return Err(flaw(format!("`extends` leads back to `{name}`")));
            }
            profile.inherit(self.whole(&base, heirs)?);
        }
        heirs.pop();
        Ok(profile)
    }

    fn decode(&mut self, path: &Path, document: &Node) -> Result<Profile, Flaw> {
        let (mut profile, warnings) = self.decoder.decode(document).map_err(flaw_in(path))?;
        profile.selector = mem::take(&mut profile.selector).or(mem::take(&mut profile.sysobjectid));
        let is_own = self.folders.iter().any(|folder| !folder.stock && path.starts_with(&folder.path));
        if is_own && self.doubts.iter().all(|it| it.path != path) {
            self.doubts.extend(warnings.iter().map(|it| Flaw { is_fatal: false, ..Flaw::fatal(path, it.line(), it) }));
        }
        Ok(profile)
    }
}

fn document(path: &Path) -> Result<Node, Flaw> {
    read_file(path).and_then(|bytes| Node::from_yaml(&bytes)).map_err(flaw_in(path))
}
