//! Finds what is wrong with the configuration, through the plugin's own loader and readers. It resolves no reference
//! and contacts nothing.

mod excerpt;
mod plan;
mod rules;
mod strays;
mod template;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use gleaner_config::{DiscovererKind, StoreKind, nearest};
use gleaner_definitions::Definition;
use gleaner_runtime::Owner;
use gleaner_sdk::{ConfigDir, Flaw, Module};
use serde::Serialize;

pub use self::excerpt::Quoted;
use self::excerpt::Vocabulary;
use self::plan::Plan;
use crate::files::{self, Listed};
use crate::job::{Modules, Vet};
use crate::log::Log;
use crate::{Choice, Launch, Problem, Severity, process};

/// A read from a dead mount is not worth waiting for.
const ENDS_WITHIN: Duration = Duration::from_millis(200);

/// What was read, and what is wrong with it. No text in it holds a credential.
#[derive(Clone, Debug, Serialize)]
pub struct Review {
    /// The plugin's name.
    pub plugin: String,
    /// What was read, and where.
    pub read: Extent,
    /// In the order of files and lines.
    pub findings: Vec<Finding>,
}

/// What a [`Review`] covers.
#[derive(Clone, Debug, Serialize)]
pub struct Extent {
    /// The operator's directories, in order of precedence.
    pub config_dirs: Vec<PathBuf>,
    /// The one with stock files.
    pub stock_dir: PathBuf,
    /// The one in which the daemon saves what was changed in the dashboard.
    pub state_dir: PathBuf,
    /// The operator's own files, less profiles.
    pub files: Vec<PathBuf>,
    /// The files that the daemon has saved for this plugin.
    pub saved: Vec<PathBuf>,
    /// The modules that run.
    pub modules: Vec<String>,
    /// How many jobs the operator has written or saved, of those that were chosen.
    pub jobs: usize,
    /// How many virtual nodes there are.
    pub vnodes: usize,
    /// How many secret stores.
    pub stores: usize,
    /// How many pipelines, stock ones included.
    pub pipelines: usize,
    /// How many usable profiles, stock ones included.
    pub profiles: usize,
}

/// A problem, with what helps to find it.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What is wrong, and where.
    #[serde(flatten)]
    pub problem: Problem,
    /// The full name of the job that it concerns, if it concerns one.
    pub job: Option<String>,
    /// The line at fault, perhaps after some that lead up to it.
    pub excerpt: Vec<Quoted>,
}

impl Review {
    /// Reads every file, and blocks. It takes over the panic hook, as a [`Rehearsal`](crate::Rehearsal) does.
    pub fn of(launch: &Launch, modules: Vec<Module>, only: &Choice) -> Result<Self, Box<dyn Error>> {
        Log::hush_other_threads();
        let owner = Owner::builder("check").current_thread().build()?;
        let (root, mut modules) = (owner.context(), process::by_name(modules));
        let mut plan = Plan::read(launch, &mut modules, &root);
        let vet = Vet::new(launch, modules.clone(), root)?;
        let mut problems = std::mem::take(&mut plan.problems);
        problems.extend(of_empty_files(&plan, &problems));
        problems.extend(of_directories(launch, &modules, &plan.files));

        let concerned = concerned_modules(only, &plan, &modules, &mut problems);
        let is_concerned = |module: &str| concerned.as_ref().is_none_or(|all| all.contains(module));
        problems
            .retain(|it| plan.file(it.file.as_deref()).and_then(|it| it.module.as_deref()).is_none_or(is_concerned));
        let (dirs, mut profiles) = (files::config_dirs(launch), 0);
        for module in modules.values().filter(|module| is_concerned(module.name())) {
            profiles += of_data_files(module, &dirs, plan.modules.contains(module.name()), &mut problems);
        }
        let mut found: Vec<_> = problems.into_iter().map(|problem| (problem, None)).collect();
        found.extend(owner.block_on(rules::apply(&plan, &modules, &vet, only)));
        _ = owner.shutdown_by(Instant::now() + ENDS_WITHIN);

        let is_stock = |problem: &Problem| plan.file(problem.file.as_deref()).is_some_and(|file| file.is_stock);
        found.retain(|(problem, _)| problem.severity == Severity::Error || !is_stock(problem));
        found.sort();
        // Jobs that share an anchor share its mistakes.
        found.dedup_by(|(one, _), (other, _)| one == other);
        let findings = with_excerpts(found, &plan.files, &modules);
        Ok(Self { plugin: launch.plugin.clone(), read: Extent::of(launch, plan, only, profiles), findings })
    }

    /// How many findings are of this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|it| it.problem.severity == severity).count()
    }
}

impl Extent {
    fn of(launch: &Launch, plan: Plan, only: &Choice, profiles: usize) -> Self {
        let roots = launch.roots();
        let jobs = plan.jobs.iter().filter(|(job, origin)| !origin.is_stock() && only.has(&job.module, &job.name));
        Self {
            config_dirs: roots.user().map(Path::to_owned).collect(),
            stock_dir: roots.stock().to_owned(),
            state_dir: launch.state_dir(),
            jobs: jobs.count(),
            vnodes: plan.vnodes.len(),
            stores: plan.stores.len(),
            pipelines: plan.pipelines.len(),
            profiles,
            files: plan.files.into_iter().filter(|(_, file)| !file.is_stock).map(|(path, _)| path).collect(),
            saved: plan.saved,
            modules: plan.modules.into_iter().collect(),
        }
    }
}

/// Such a file is a way to have no jobs, and also what a failed deployment leaves.
fn of_empty_files(plan: &Plan, problems: &[Problem]) -> Vec<Problem> {
    let of_jobs = plan.jobs.iter().map(|(_, origin)| &origin.file);
    let explained: BTreeSet<_> = of_jobs.chain(problems.iter().map(|it| &it.file)).flatten().collect();
    let is_on = |file: &Listed| file.module.as_ref().is_some_and(|module| plan.modules.contains(module));
    let empty =
        plan.files.iter().filter(|(path, file)| is_on(file) && !file.is_definition && !explained.contains(path));
    empty.map(|(path, _)| Problem::at(Severity::Note, path, None, "the file has no jobs")).collect()
}

fn of_directories(launch: &Launch, modules: &Modules, files: &BTreeMap<PathBuf, Listed>) -> Vec<Problem> {
    let (mut problems, names) = (Vec::new(), Vec::from_iter(modules.keys().map(String::as_str)));
    for root in launch.roots().user() {
        if root.try_exists().unwrap_or(true) && !root.is_file() {
            let is_read = |path: &Path| files.contains_key(path);
            problems.extend(strays::find(&root.join(&launch.plugin), &names, is_read));
            problems.extend(strays::misplaced(root, &launch.plugin, &names, is_read));
            problems.extend(strays::find_definitions(root, &launch.plugin));
        } else {
            let why = "there is no such directory; give the one that holds netdata.conf with `--config-dir`";
            problems.push(Problem::at(Severity::Error, root, None, why));
        }
    }
    problems
}

/// The modules whose files may bear on a choice. `None` is all, as a job that is not found may be in any broken file.
fn concerned_modules<'a>(
    Choice(words): &Choice,
    plan: &'a Plan,
    modules: &'a Modules,
    problems: &mut Vec<Problem>,
) -> Option<BTreeSet<&'a str>> {
    let (mut concerned, mut is_complete) = (BTreeSet::new(), !words.is_empty());
    for word in words {
        let jobs = plan.jobs.iter().map(|(job, _)| job).filter(|job| Choice::means(word, &job.module, &job.name));
        // A definition that is broken gives no module.
        let filed = plan.files.values().filter_map(|file| file.module.as_deref()).filter(|module| module == word);
        let named: Vec<_> =
            jobs.map(|job| &*job.module).chain(modules.get(word).map(Module::name)).chain(filed).collect();
        if named.is_empty() {
            let names: Vec<_> = plan.jobs.iter().flat_map(|(job, _)| [job.full_name(), job.name.clone()]).collect();
            let hint = rules::hint(nearest(word, modules.keys().chain(&names).map(String::as_str)));
            problems.push(Problem::new(Severity::Error, format_args!("there is no module or job `{word}`{hint}")));
            is_complete = false;
        }
        if modules.contains_key(&**word) && !plan.modules.contains(word) {
            problems
                .push(Problem::new(Severity::Note, format_args!("the module `{word}` does not run in this plugin")));
        }
        concerned.extend(named);
    }
    is_complete.then_some(concerned)
}

/// Returns how many of a module's data files are usable.
fn of_data_files(module: &Module, dirs: &[ConfigDir], is_on: bool, problems: &mut Vec<Problem>) -> usize {
    let Some(review) = module.review_files() else { return 0 };
    let dirs: Vec<_> = dirs.iter().filter(|dir| is_on || !dir.stock).cloned().collect();
    review(&dirs, &mut |Flaw { path, line, cause, is_fatal }| {
        let severity = if is_fatal && is_on { Severity::Error } else { Severity::Warning };
        problems.push(Problem::at(severity, &path, line, cause));
    })
}

fn with_excerpts(
    found: Vec<(Problem, Option<String>)>,
    files: &BTreeMap<PathBuf, Listed>,
    modules: &Modules,
) -> Vec<Finding> {
    /// Wrong indentation shows only beside the lines before it.
    const BEFORE_A_SYNTAX_ERROR: usize = 2;
    let of_discoverers = DiscovererKind::ALL.map(gleaner_discovery::Pipeline::schema);
    let of_definitions = Definition::schema();
    let of_stores = StoreKind::ALL.map(gleaner_secrets::Store::schema);
    let schemas = modules.values().map(Module::schema).chain(of_stores).chain(&of_discoverers).chain([of_definitions]);
    let (vocabulary, mut texts) = (Vocabulary::new(modules.keys().map(String::as_str), schemas), BTreeMap::new());
    let mut excerpt = |Problem { file, line, message, .. }: &Problem| {
        let ((path, file), line) = (files.get_key_value(file.as_ref()?)?, (*line)?);
        let context = if message.contains("not valid YAML") { BEFORE_A_SYNTAX_ERROR } else { 0 };
        let lines = texts.entry(path).or_insert_with(|| excerpt::lines(&file.content));
        Some(vocabulary.quote(lines, line, context, message))
    };
    let finding = |(mut problem, job): (Problem, _)| {
        let excerpt = excerpt(&problem).unwrap_or_default();
        // Text that was copied from a web page has them, and no editor shows them.
        if let Some(Quoted { line, .. }) = excerpt.iter().find(|it| it.text.contains('\u{a0}'))
            && !problem.message.contains("no-break")
        {
            problem.message += &format!("; line {line} has a no-break space where YAML needs a plain one");
        }
        Finding { problem, job, excerpt }
    };
    found.into_iter().map(finding).collect()
}
