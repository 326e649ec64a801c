//! What is wrong with each job, store and pipeline, alone and among the others.

use std::collections::HashMap;
use std::path::Path;

use gleaner_config::{Job, Node, Reference, Referent, Rule, StoreId, nearest};

use super::plan::{Origin, Plan};
use super::template::modules_in;
use crate::job::{Modules, Vet};
use crate::{Choice, Problem, Severity, process};

/// Each hint goes through all virtual nodes or stores, and one mistake may be made in thousands of jobs.
const MOST_HINTS: usize = 100;

/// Each problem comes with the full name of its job, if it has one.
pub(super) async fn apply(plan: &Plan, modules: &Modules, vet: &Vet, only: &Choice) -> Vec<(Problem, Option<String>)> {
    let mut found = Vec::new();
    for (store, origin) in plan.stores.values() {
        let named = |it: Problem| Problem { message: format!("the store `{}`: {}", store.id, it.message), ..it };
        found.extend(vet.store(store).await.into_iter().map(|it| (origin.place(named(it)), None)));
    }
    for (pipeline, origin) in plan.pipelines.values() {
        let mut problems = vet.pipeline(pipeline);
        // go.d's rules are for all of its modules.
        if !origin.is_stock() && pipeline.id.peer.is_none() {
            problems.extend(pipeline.rules.iter().filter_map(|rule| unknown_module(rule, modules)));
        }
        found.extend(problems.into_iter().map(|it| (origin.place(it), None)));
    }
    let mut neighbours = Neighbours::new(plan);
    for (job, origin) in plan.jobs.iter().filter(|(job, _)| only.has(&job.module, &job.name)) {
        // A module's default job is written nowhere, and many modules have no default target.
        if origin.file.is_none() {
            continue;
        }
        let mut problems = vet.job(job, plan.vnode_of(job)).await;
        let spec = process::describe(&modules[&*job.module]);
        problems.extend(spec.misfit(job).map(|why| Problem::new(Severity::Error, why)));
        problems.extend(neighbours.lacks(job, origin));
        problems.extend(neighbours.rivals(job, origin));

        let is_in_use = plan.modules.contains(&job.module) && !neighbours.is_disabled(job);
        let worst = if is_in_use { Severity::Error } else { Severity::Warning };
        found.extend(problems.into_iter().map(|Problem { line, severity, message, file }| {
            let problem = Problem { file, line: line.or(job.line), severity: severity.min(worst), message };
            (origin.place(problem), Some(job.full_name()))
        }));
    }
    found
}

/// Why some job of a rule could not run, for lack of its module.
fn unknown_module(rule: &Rule, modules: &Modules) -> Option<Problem> {
    let by_id = Rule::module(&rule.id, |name| modules.contains_key(name));
    let named = modules_in(rule.template.as_ref()?.as_str()?);
    let module = named.iter().map(|it| it.as_deref().unwrap_or(by_id)).find(|it| !modules.contains_key(*it))?;
    let nearest = nearest(module, modules.keys().map(String::as_str));
    let (severity, fix) = match nearest {
        Some(_) => (Severity::Warning, hint(nearest)),
        None => (Severity::Note, "; give them a `module` that exists".to_owned()),
    };
    let why = format!("there is no module `{}`, so this rule's jobs do not run{fix}", module.escape_debug());
    Some(Problem { line: rule.condition.line(), ..Problem::new(severity, why) })
}

pub(super) fn hint(nearest: Option<&str>) -> String {
    nearest.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// What a job may name or collide with.
struct Neighbours<'a> {
    plan: &'a Plan,
    /// By full name, the saved job or else the first that the operator has written.
    holders: HashMap<String, (&'a Job, &'a Origin)>,
    /// By file, the line of each job and that of its `vnode`. A file is entered when a message needs it.
    vnode_lines: HashMap<&'a Path, HashMap<u32, u32>>,
    /// How many jobs so far have lacked something.
    lacking: usize,
}

impl<'a> Neighbours<'a> {
    fn new(plan: &'a Plan) -> Self {
        let mut holders = HashMap::<_, (_, &Origin)>::new();
        for (job, origin) in plan.jobs.iter().filter(|(job, it)| plan.modules.contains(&job.module) && !it.is_stock()) {
            let holder = holders.entry(job.full_name()).or_insert((job, origin));
            if origin.kind > holder.1.kind {
                *holder = (job, origin);
            }
        }
        Self { plan, holders, vnode_lines: HashMap::new(), lacking: 0 }
    }

    fn is_disabled(&self, job: &Job) -> bool {
        [None, Some(job.name.clone())].into_iter().any(|name| self.plan.disabled.contains(&(job.module.clone(), name)))
    }

    /// The virtual node and the stores that it names, and that do not exist.
    fn lacks(&mut self, job: &Job, origin: &'a Origin) -> Vec<Problem> {
        let (plan, mut problems) = (self.plan, Vec::new());
        let Some(&peer) = plan.lenders.get(&job.module) else { return problems };
        let candidates = if self.lacking < MOST_HINTS { usize::MAX } else { 0 };
        let mut lack = |line, what: &str, name: &str, known: Vec<String>, fix: &str| {
            let whose = peer.map(|peer| format!(" in {peer}, from which the module is taken")).unwrap_or_default();
            let nearest = nearest(name, known.iter().map(String::as_str));
            let fix = if nearest.is_some() { &hint(nearest) } else { fix };
            let why = format!("there is no {what} `{name}`{whose}{fix}");
            problems.push(Problem { line, ..Problem::new(Severity::Error, why) });
        };
        if let Some(name) = job.common.vnode.as_ref().filter(|_| plan.vnode_of(job).is_none()) {
            let known =
                plan.vnodes.values().take(candidates).filter(|it| it.peer == peer).map(|it| it.name.clone()).collect();
            let line = self.line_of_vnode(job, origin);
            lack(line, "virtual node", name, known, "; define it in `vnodes/`, or correct `vnode`");
        }
        job.options.visit_references(&mut |reference| {
            if let Ok(Reference { referent: Referent::Store(id, _), line, .. }) = reference
                && !plan.stores.contains_key(&StoreId { peer, ..id.clone() })
            {
                let known = plan
                    .stores
                    .keys()
                    .take(candidates)
                    .filter(|it| it.peer == peer)
                    .map(|it| format!("{}:{}", it.kind, it.name));
                lack(line, "store", &id.to_string(), known.collect(), "; define it in `ss/`, or correct the reference");
            }
        });
        self.lacking += usize::from(!problems.is_empty());
        problems
    }

    /// Why it may not run although nothing is wrong with it.
    fn rivals(&self, job: &Job, origin: &Origin) -> Option<Problem> {
        let name = job.full_name();
        let &(holder, held) = self.holders.get(&name)?;
        let place = match (&held.file, holder.line) {
            (_, Some(line)) if held.file == origin.file => format!("on line {line}"),
            (Some(file), Some(line)) => format!("at {}:{line}", file.display()),
            _ => "from the dashboard".to_owned(),
        };
        let (severity, why) = if std::ptr::eq(holder, job) {
            (Severity::Note, self.is_disabled(job).then(|| "the job is disabled in the dashboard".to_owned())?)
        } else if holder.module != job.module {
            (Severity::Warning, format!("the name `{name}` belongs to the {} job {place}; rename one", holder.module))
        } else if held.is_saved() {
            (Severity::Note, "a version of this job was saved from the dashboard, and takes precedence".to_owned())
        } else {
            let why = "only the first of them that works runs; to run both, give each a `name` of its own";
            (Severity::Note, format!("the job {place} has the same name, and {why}"))
        };
        Some(Problem::new(severity, why))
    }

    fn line_of_vnode(&mut self, job: &Job, origin: &'a Origin) -> Option<u32> {
        let (path, plan) = (origin.file.as_deref()?, self.plan);
        let lines = self.vnode_lines.entry(path).or_insert_with(|| {
            let document = plan.file(Some(path)).and_then(|it| Node::from_yaml(&it.content).ok()).unwrap_or_default();
            let jobs = document.get("jobs").unwrap_or(&document).as_list().unwrap_or_default();
            jobs.iter().filter_map(|job| Some((job.line()?, job.get("vnode")?.line()?))).collect()
        });
        lines.get(&job.line?).copied()
    }
}
