//! Tells the operator why a module does not run here, and what would change that.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gleaner_config::{MainFile, Peer};

use super::Loader;
use crate::files::Defined;
use crate::files::problem::{Problem, Severity};
use crate::files::snapshot::Role;
use crate::ownership::{Owner, Ownership};

impl Loader {
    /// The job files must have been read. Returns how many files ask for a module that a peer runs.
    pub(super) fn explain_owners(&mut self, main: &MainFile, ownership: &Ownership, defined: &Defined) -> usize {
        let main_path = self.main.good().next().map(|(_, path, _)| path.to_owned());
        let mut remarks = self.check_list(main, ownership, main_path.as_ref());
        let started = ownership.peers.values().filter(|installation| installation.is_started());
        remarks.extend(started.filter_map(|installation| installation.flaw.clone()));

        let (mut unasked, mut files) = (Vec::new(), BTreeSet::new());
        for module in ownership.modules.keys().filter(|module| self.is_chosen(module, main)) {
            let why = ownership.why(module);
            match self.owner(module, ownership) {
                Owner::Peer(peer) => {
                    let listing = main.take.get(module).and_then(|line| Some((main_path.clone()?, *line)));
                    let definition = defined.get(module).filter(|it| !self.layout.is_stock(&it.file));
                    let mut message =
                        format!("`{module}` does not run here: {why}; {}", self.cure(module, peer, ownership));
                    if definition.is_some() {
                        message += ", or rename the definition to run it beside that one";
                    }
                    let definition = definition.map(|it| (it.file.clone(), None));
                    let places: Vec<_> = self.jobs_written_for(module).chain(listing).chain(definition).collect();
                    remarks
                        .extend(places.iter().map(|(path, line)| Problem::at(Severity::Error, path, *line, &message)));
                    unasked.extend(places.is_empty().then_some((peer, module.as_str())));
                    files.extend(places.into_iter().map(|(path, _)| path));
                }
                Owner::Leaving(_, pid) => {
                    let cure = pid.map_or_else(|| "a reload of this plugin".to_owned(), |pid| format!("`kill {pid}`"));
                    let message = format!("`{module}` waits: {why}; {cure} or a restart of Netdata ends that");
                    remarks.push(Problem::new(Severity::Warning, message));
                }
                Owner::Taken(_) | Owner::Own => {}
            }
        }
        remarks.extend(self.note(&unasked));
        remarks.into_iter().for_each(|remark| self.remarks.say(remark));
        files.len()
    }

    /// What is under `take` to no effect.
    fn check_list(&self, main: &MainFile, ownership: &Ownership, path: Option<&PathBuf>) -> Vec<Problem> {
        let check = |(name, line): (&String, &Option<u32>)| {
            let why = match ownership.modules.get(name) {
                None => format!("{} has no such module", self.launch.plugin),
                Some(standing) if standing.peer.is_none() => ownership.why(name),
                Some(_) if main.modules.get(name) == Some(&false) => "it is `no` under `modules`".to_owned(),
                Some(_) => return None,
            };
            Some(Problem::at(Severity::Warning, path?, *line, format_args!("`take`: `{name}` has no effect: {why}")))
        };
        main.take.iter().filter_map(check).collect()
    }

    /// Where the operator has written jobs of `module` in our own folder: the first line in each such file.
    fn jobs_written_for(&self, module: &str) -> impl Iterator<Item = (PathBuf, Option<u32>)> {
        let files =
            self.jobs.good().filter(|(role, path, _)| matches!(role, Role::Module(_)) && !self.layout.is_stock(path));
        files.filter_map(move |(_, path, file)| {
            Some((path.into(), file.jobs.iter().find(|job| job.module == module)?.line))
        })
    }

    fn cure(&self, module: &str, peer: Peer, ownership: &Ownership) -> String {
        let (installation, take) = (&ownership.peers[&peer], format!("`{} take {module}`", self.launch.plugin));
        match (&installation.only_module, &installation.flaw) {
            (Some(_), _) => format!("remove that option, and run {take}"),
            (None, Some(_)) => format!("mend that file, and run {take}"),
            (None, None) => format!("{take} moves it"),
        }
    }

    /// One note for all the modules that nobody has asked us to run.
    fn note(&self, modules: &[(Peer, &str)]) -> Option<Problem> {
        let of = |peer| {
            let names: Vec<_> = modules.iter().filter(|(it, _)| *it == peer).map(|&(_, name)| name).collect();
            (!names.is_empty()).then(|| format!("{peer} runs {}; ", names.join(", ")))
        };
        let name = if let [_, _, ..] = modules { "MODULE" } else { modules.first()?.1 };
        let owners: String = Peer::ALL.into_iter().filter_map(of).collect();
        let note = format!("{owners}`{} take {name}` moves a module here", self.launch.plugin);
        Some(Problem::new(Severity::Note, note))
    }
}
