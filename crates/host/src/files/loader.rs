//! Decides what the files, taken together, ask for.

mod defined;
mod owners;
mod prospect;
mod supplies;

use std::collections::{BTreeMap, BTreeSet};

use gleaner_config::{DiscovererKind, Job, JobFile, MainFile, Peer, PipelineFile, StoreFile, VnodeFile};
use gleaner_manager::{ModuleSpec, PipelineSpec, Proposal, Source, Wishes};
use gleaner_runtime::Context;
use gleaner_wire::control::SourceType;

pub use self::prospect::{Foreseen, Prospect};
use self::supplies::Supplies;
use super::beside::Beside;
use super::borrowed::Borrowed;
use super::definitions::{Defined, Definitions};
use super::disk::{self, Disk};
use super::layout::Layout;
use super::memory::{Remarks, Shelf};
use super::problem::{Problem, Severity};
use super::snapshot::{Role, Sighting, Snapshot};
use super::survey::survey;
use super::watches::Watches;
use crate::Launch;
use crate::ownership::{Installation, Owner, Ownership, Process};

type Modules = BTreeMap<String, ModuleSpec>;

/// The outcome of reading the files.
#[derive(Debug, Default)]
pub(crate) struct Loaded {
    /// It has nothing to run unless `is_enabled`.
    pub(crate) wishes: Wishes,
    /// The modules that files define, on or off.
    pub(crate) defined: Defined,
    /// False if the plugin is to tell the daemon that it has nothing to do.
    pub(crate) is_enabled: bool,
    /// Whether changes are to apply without a reload.
    pub(crate) watch: bool,
    /// All that is wrong with the files now, in the order of files and lines.
    pub(crate) problems: Vec<Problem>,
}

/// Reads the files, and remembers the last good content of each so that a mistake in an edit stops nothing.
pub(crate) struct Loader {
    launch: Launch,
    built_in: Modules,
    /// Those, and the ones that files define.
    known: Modules,
    definitions: Definitions,
    /// The only jobs that a preview runs.
    previewed: Vec<Proposal>,
    pub(super) layout: Layout,
    pub(super) disk: Disk,
    applied: Snapshot,
    main: Shelf<MainFile>,
    jobs: Shelf<JobFile>,
    vnodes: Shelf<VnodeFile>,
    stores: Shelf<StoreFile>,
    pipelines: Shelf<PipelineFile>,
    saved: Shelf<Borrowed>,
    remarks: Remarks,
    pub(super) beside: Beside,
    /// It rests on processes too, and is kept so that the same files give the same wishes again.
    ownership: Option<Ownership>,
    /// For a [`Prospect`]: the only module, and the owner that it is to have whatever the files say.
    supposed: Option<(String, Owner)>,
}

impl Loader {
    /// Reads nothing yet. `built_in` is every module that is compiled in.
    pub(crate) fn new(launch: &Launch, built_in: Modules) -> Self {
        Self {
            layout: Layout::new(launch, built_in.keys().cloned().collect()),
            launch: launch.clone(),
            known: Modules::new(),
            definitions: Definitions::beside(built_in.keys().cloned().collect()),
            built_in,
            previewed: Vec::new(),
            disk: Disk::default(),
            applied: Snapshot::new(),
            main: Shelf::default(),
            jobs: Shelf::default(),
            vnodes: Shelf::default(),
            stores: Shelf::default(),
            pipelines: Shelf::default(),
            saved: Shelf::default(),
            remarks: Remarks::default(),
            beside: Beside::default(),
            ownership: None,
            supposed: None,
        }
    }

    /// Takes the name of each module that has a stock file of its own, and the file's text.
    pub(crate) fn with_stock_jobs(mut self, files: Vec<(String, &'static str)>) -> Self {
        self.layout.stock_jobs = files;
        self
    }

    /// Reads on threads of `context`, so that a file on a dead mount counts as broken instead of holding up the rest.
    #[must_use]
    pub(crate) fn guarded_by(self, context: Context) -> Self {
        Self { disk: Disk::guarded(context, disk::PATIENCE), ..self }
    }

    /// Writes down what it learns of the peers' processes, for the plugin's next run. A command only reads that.
    #[must_use]
    pub(crate) fn keeping_notes(mut self) -> Self {
        self.beside.keeps_notes = !self.launch.terminal;
        self.beside.is_blind = Process::with_id(std::process::id()).is_some_and(Process::is_blind);
        self
    }

    /// Reads the files as they are now, and blocks. Only those that have changed are parsed and logged about, unless
    /// `everything`.
    pub(crate) fn load(&mut self, everything: bool) -> Loaded {
        let seen = self.survey(&mut Watches::default());
        self.apply(seen, everything)
    }

    pub(super) fn survey(&mut self, watches: &mut Watches) -> Snapshot {
        let listed = self.main.good().flat_map(|(_, _, main)| main.take.keys());
        let supposed = self.supposed.as_ref().map(|(module, _)| module);
        let taken: BTreeSet<_> = listed.chain(self.on_trial()).chain(supposed).cloned().collect();
        survey(&self.layout, &taken, &self.applied, &mut self.disk, watches)
    }

    /// Decides anew, from the same files, if a peer's process has come or gone that matters.
    pub(super) fn look_at_peers(&mut self) -> Option<Loaded> {
        self.ownership.take_if(|_| self.beside.has_news(&self.layout))?;
        Some(self.apply(self.applied.clone(), false))
    }

    /// The files from which the latest wishes were made.
    pub(super) fn applied(&self) -> &Snapshot {
        &self.applied
    }

    pub(super) fn apply(&mut self, files: Snapshot, everything: bool) -> Loaded {
        let known = self.ownership.take().filter(|_| !everything && files == self.applied);
        self.applied = files;
        self.remarks.begin(everything);
        if everything {
            self.beside.held.clear();
        }
        let defined = self.define(everything);
        if self.layout.preview.is_some() {
            return self.preview(defined);
        }
        self.main.update(self.applied.get_key_value(&Role::Main).into_iter(), everything);
        let main = match self.main.good().next() {
            Some((_, _, main)) => main.clone(),
            None if self.main.broken() > 0 => MainFile::unreadable(),
            None => MainFile::default(),
        };
        let ownership = known.unwrap_or_else(|| {
            self.beside.decide(self.known.keys(), &self.layout, &self.applied, &main, &mut self.disk)
        });
        self.ownership = Some(ownership.clone());
        self.explain_unchosen(&defined, &main);
        let Some(modules) = self.choose_modules(&main, &ownership) else {
            let wishes = Wishes { broken_files: self.main.broken(), ..Wishes::default() };
            return Loaded { wishes, defined, is_enabled: false, watch: main.watch, problems: self.problems() };
        };
        let holders = self.known.keys().filter_map(|name| Some((name.clone(), self.owner(name, &ownership).holder()?)));
        let elsewhere: BTreeMap<_, _> = holders.collect();
        let is_shared = ownership.modules.values().any(|standing| standing.owner != Owner::Own);
        let Supplies { vnodes, stores, pipelines } = self.gather(&modules, is_shared, everything);
        self.read_job_files(&modules, &main, everything);
        let mut jobs = self.propose_jobs(&modules, &main, &ownership);
        jobs.extend(self.implicit_jobs(&modules, &defined, &jobs, &pipelines));
        self.keep_chosen_jobs(&mut jobs);
        let shelves = [
            self.main.broken(),
            self.definitions.broken(),
            self.jobs.broken(),
            self.vnodes.broken(),
            self.stores.broken(),
            self.pipelines.broken(),
            self.saved.broken(),
        ];
        let broken_files =
            shelves.iter().sum::<usize>() + self.report_unlisted() + self.explain_owners(&main, &ownership, &defined);
        Loaded {
            wishes: Wishes { modules, elsewhere, jobs, vnodes, stores, pipelines, broken_files },
            defined,
            is_enabled: true,
            watch: main.watch,
            problems: self.problems(),
        }
    }

    fn problems(&self) -> Vec<Problem> {
        let Self { main, definitions, jobs, vnodes, stores, pipelines, saved, remarks, .. } = self;
        let of_files = main.problems().chain(jobs.problems()).chain(vnodes.problems()).chain(stores.problems());
        let of_files = of_files.chain(pipelines.problems()).chain(saved.problems()).chain(definitions.problems());
        let mut problems: Vec<_> = of_files.chain(remarks.problems()).cloned().collect();
        problems.sort();
        problems
    }

    /// Whether `module` is to run here unless a peer runs it.
    fn is_chosen(&self, module: &str, main: &MainFile) -> bool {
        self.launch.module.as_ref().map_or_else(|| main.runs(module), |only| only == module)
    }

    /// The module that a person has named on a terminal. No daemon hears of it, so it runs even if a peer has it.
    fn on_trial(&self) -> Option<&String> {
        self.launch.module.as_ref().filter(|_| self.launch.terminal)
    }

    fn owner(&self, module: &str, ownership: &Ownership) -> Owner {
        let supposed = self.supposed.as_ref().filter(|(name, _)| name == module).map(|&(_, owner)| owner);
        let owner = supposed.or(ownership.owner(module)).unwrap_or(Owner::Own);
        owner.holder().filter(|_| self.on_trial().is_some_and(|name| name == module)).map_or(owner, Owner::Taken)
    }

    /// Returns `None` if the plugin is not to run at all.
    fn choose_modules(&mut self, main: &MainFile, ownership: &Ownership) -> Option<Modules> {
        let Launch { plugin, module: only, .. } = &self.launch;
        let mut modules = self.known.clone();
        modules.retain(|name, _| self.is_chosen(name, main));
        let is_any_chosen = !modules.is_empty();
        modules.retain(|name, module| {
            let owner = self.owner(name, ownership);
            module.taken_from = owner.taken_from();
            owner.holder().is_none()
        });
        let may_take = Peer::named(plugin).is_none() && ownership.peers.values().any(Installation::is_started);
        let known: Vec<_> = self.known.keys().map(String::as_str).collect();
        let mut has_mistake = self.main.broken() > 0 || main.has_doubt;
        for (written, known) in main.misspelt(&known) {
            let remark = format!("{plugin}.conf names `{written}`, which is no module; did you mean `{known}`?");
            self.remarks.say(Problem::new(Severity::Warning, remark));
            has_mistake = true;
        }
        let (level, why) = match only {
            _ if !main.enabled && main.has_doubt => return Some(Modules::new()),
            _ if !main.enabled => (Severity::Note, format!("{plugin}.conf turns the plugin off")),
            _ if is_any_chosen => return Some(modules),
            // The module that is meant may be the one whose definition is to be mended.
            _ if self.definitions.broken() > 0 => return Some(modules),
            Some(name) => {
                (Severity::Error, format!("there is no module `{name}`; the modules are {}", known.join(", ")))
            }
            // A disabled plugin stays off until the daemon restarts, which is too much to pay for a typo, and would
            // leave a module that is taken later, or a new definition, with nobody to run it.
            None if has_mistake || may_take || self.known != self.built_in => return Some(modules),
            None => (Severity::Note, format!("{plugin}.conf turns every module off")),
        };
        self.remarks.say(Problem::new(level, why));
        None
    }

    /// Stock jobs guess at services on localhost, and in a cluster that is only the agent's own pod.
    fn may_guess(&self) -> bool {
        !self.launch.in_kubernetes()
    }

    /// A taken module has its peer's file. What the operator has written in our own folder is read whoever owns it.
    fn read_job_files(&mut self, modules: &Modules, main: &MainFile, everything: bool) {
        let is_module_file = |(role, Sighting { path, .. }): &(&Role, &Sighting)| match role.split() {
            (None, Role::Module(name)) if !self.layout.is_stock(path) => self.is_chosen(name, main),
            (peer, Role::Module(name)) => {
                modules.get(name).is_some_and(|it| it.taken_from == peer)
                    && (self.may_guess() || !self.layout.is_stock(path))
            }
            _ => false,
        };
        let mut files: Vec<_> = self.applied.iter().filter(is_module_file).collect();
        let mut paths: BTreeSet<_> = files.iter().map(|&(_, it)| &it.path).collect();
        for (role, sighting) in &self.applied {
            if let (peer, Role::Watched(_)) = role.split()
                && (peer.is_none() || modules.values().any(|module| module.taken_from == peer))
                && paths.insert(&sighting.path)
            {
                files.push((role, sighting));
            }
        }
        self.jobs.update(files.into_iter(), everything);
    }

    fn propose_jobs(&mut self, modules: &Modules, main: &MainFile, ownership: &Ownership) -> Vec<Proposal> {
        let has_go_d = ownership.peers.get(&Peer::GoD).is_some_and(Installation::is_started);
        let mut proposals = Vec::new();
        for (role, path, file) in self.jobs.good() {
            let is_watched = matches!(role.split().1, Role::Watched(_));
            let reader = if is_watched { "discoverer=file_watcher,file=" } else { "discoverer=file_reader,file=" };
            let source = self.layout.source(reader, path);
            for job in &file.jobs {
                // The daemon gives go.d the same watch path. Jobs in our own folder get a better word than the one below.
                let is_theirs = match (role, self.owner(&job.module, ownership).holder()) {
                    (Role::Watched(_), Some(_)) => true,
                    (Role::Watched(_), None) => {
                        has_go_d && !self.known.contains_key(&job.module) && Peer::with_module(&job.module).is_some()
                    }
                    (Role::Module(_), Some(_)) => self.is_chosen(&job.module, main),
                    _ => false,
                };
                if modules.contains_key(&job.module) {
                    proposals.push(Proposal { job: job.clone(), source: source.clone() });
                } else if !is_theirs {
                    let has_file = self.applied.contains_key(&Role::Definition(job.module.clone()));
                    let why = match has_file && !self.known.contains_key(&job.module) {
                        true => format!("the definition of `{}` is broken (the job does not run)", job.module),
                        false => {
                            format!("the module `{}` is unknown or switched off (the job does not run)", job.module)
                        }
                    };
                    self.remarks.say(Problem::at(Severity::Warning, path, job.line, why));
                }
            }
        }
        proposals
    }

    fn implicit_jobs(
        &self,
        modules: &Modules,
        defined: &Defined,
        written: &[Proposal],
        pipelines: &[PipelineSpec],
    ) -> Vec<Proposal> {
        let job_of = |(name, module): (&String, &ModuleSpec)| {
            let has_file = |peer| self.applied.contains_key(&Role::Module(name.clone()).of(peer));
            let mut seekers = pipelines.iter().filter(|it| it.pipeline.rules.iter().any(|rule| rule.id == *name));
            let has_other_jobs = || seekers.clone().next().is_some() || written.iter().any(|it| it.job.module == *name);
            let source = self.author_of(name, defined).filter(|_| !has_other_jobs());
            // A rule that looks for the service finds it at its default address too, and under another name.
            let is_sought =
                seekers.any(|it| (it.id().kind, it.id().peer) == (DiscovererKind::Listeners, module.taken_from));
            let guess = || self.may_guess().then(|| Source { kind: SourceType::Stock, text: "internal".into() });
            let needs_one = !has_file(None) && !has_file(module.taken_from) && !is_sought;
            Some(implicit_job(name, source.or_else(guess).filter(|_| needs_one)?))
        };
        modules.iter().filter_map(job_of).collect()
    }

    fn keep_chosen_jobs(&mut self, proposals: &mut Vec<Proposal>) {
        match (&self.launch.module, &self.launch.jobs[..]) {
            (_, []) => {}
            (None, _) => {
                self.remarks
                    .say(Problem::new(Severity::Warning, "`--job` has no effect unless `--modules` names a module"));
            }
            (Some(module), wanted) => {
                proposals.retain(|proposal| wanted.contains(&proposal.job.name));
                for name in wanted.iter().filter(|name| proposals.iter().all(|it| it.job.name != **name)) {
                    self.remarks
                        .say(Problem::new(Severity::Warning, format!("the module `{module}` has no job `{name}`")));
                }
            }
        }
    }

    /// Returns how many directories could not be listed, and files were passed over.
    fn report_unlisted(&mut self) -> usize {
        let mut count = 0;
        for (role, sighting) in &self.applied {
            if let (Role::Unlisted(dir), Err(cause)) = (role, &sighting.content) {
                self.remarks.say(Problem::at(Severity::Error, dir, None, cause));
                count += 1;
            }
        }
        count
    }
}

/// What a module without a file runs: one job with nothing but defaults.
fn implicit_job(module: &str, source: Source) -> Proposal {
    let (common, options) = Default::default();
    let job = Job { module: module.to_owned(), name: module.to_owned(), line: None, rule: None, common, options };
    Proposal { job, source }
}
