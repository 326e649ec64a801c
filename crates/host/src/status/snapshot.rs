//! From what the control loop has copied to a report.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use gleaner_config::full_name;
use gleaner_discovery::Pipeline;
use gleaner_manager::account::{self, Account, Defeat, Retry, Target};
use gleaner_manager::{Failure, FailureKind, JobSpec, Place};
use gleaner_wire::control::{SourceType, Status};

use super::place::moved;
use super::{
    Alternative, Cost, Dropped, Fault, FaultKind, Job, LeftOut, Loser, Part, Refusal, Report, Source, SourceKind, State,
};
use crate::files::Defined;
use crate::job::{Observation, Remarks, store_misreadings};
use crate::{Problem, Severity};

/// What neither the manager nor the jobs know. A clone is cheap.
#[derive(Clone, Debug)]
pub(crate) struct Facts {
    pub(crate) plugin: String,
    pub(crate) version: String,
    pub(crate) started: Instant,
    /// All that are compiled in, on or off.
    pub(crate) modules: Arc<[String]>,
    pub(crate) defined: Defined,
    pub(crate) problems: Arc<[Problem]>,
}

#[derive(Debug)]
pub(crate) struct Snapshot {
    pub(crate) now: Instant,
    pub(crate) facts: Facts,
    pub(crate) account: Account,
    /// One for each of the account's jobs.
    pub(crate) observations: Vec<Observation>,
}

impl Snapshot {
    pub(crate) fn report(self) -> Report {
        let Self { now, facts: Facts { plugin, version, started, modules, defined, problems }, account, observations } =
            self;
        let clock = Clock(now);
        let modules = BTreeSet::from_iter(modules.iter().chain(defined.iter().map(|(name, _)| name)));
        let is_off = |module: &&String| !account.is_rotating && !account.modules.contains(module);
        let mut report = Report {
            plugin,
            version,
            pid: std::process::id(),
            uptime: clock.since(started),
            is_reloading: account.is_rotating,
            modules_off: modules.into_iter().filter(is_off).cloned().collect(),
            modules: account.modules,
            jobs: account.jobs.iter().zip(&observations).map(|(job, seen)| describe(job, seen, clock)).collect(),
            problems: problems.iter().map(in_unicode).collect(),
            stores: account.stores.iter().map(store).collect(),
            pipelines: account.pipelines.iter().map(pipeline).collect(),
            ..Report::default()
        };
        for job in &mut report.jobs {
            job.definition = defined.get(&job.module).map(|it| path_in_unicode(&it.file));
        }
        account.losers.into_iter().for_each(|loser| report.add_loser(loser));
        account.refusals.into_iter().for_each(|refusal| report.add_refusal(refusal, clock));
        account.stuck.into_iter().for_each(|stuck| report.add_stuck(stuck));
        report
    }
}

impl Report {
    fn job_mut(&mut self, full_name: &str) -> Option<&mut Job> {
        let index = self.jobs.binary_search_by(|job| job.full_name.as_str().cmp(full_name)).ok()?;
        self.jobs.get_mut(index)
    }

    fn add_loser(&mut self, account::Loser { module, name, source, place, defeat }: account::Loser) {
        let is_written = source.kind == SourceType::User;
        let (full_name, source) = (full_name(&module, &name), Source::of(&source, &place));
        let is_error = is_written && !matches!(defeat, Defeat::Hidden);
        if let Defeat::Unfit(why) = &defeat
            && let Some(pipeline) = self.pipelines.iter_mut().find(|it| source.pipeline.as_ref() == Some(&it.id))
            && pipeline.source.kind != SourceKind::Stock
        {
            // Once for the rule, however many targets it has.
            let warning =
                warning(&source, None, format_args!("a job from the pipeline `{}` does not run: {why}", pipeline.id));
            pipeline.warnings.extend((!pipeline.warnings.contains(&warning)).then_some(warning));
        }
        let reason = match defeat {
            Defeat::Displaced(winner) if winner.module != module => {
                format!("the {} job `{}` has the same full name; rename one of them", winner.module, winner.name)
            }
            Defeat::Displaced(winner) => match winner.source.kind {
                SourceType::Dyncfg => "the job has been edited in the dashboard, which outranks every other source",
                SourceType::User => "a user's file outranks stock files and discovery",
                SourceType::Discovered | SourceType::Stock | SourceType::Internal => "discovery outranks stock files",
            }
            .to_owned(),
            Defeat::Redundant(reader) => format!("your job `{reader}` reads the same endpoint"),
            Defeat::Queued => "too many older targets give a job of this name; give each a name of its own".to_owned(),
            Defeat::Hidden => "the dashboard's job of this name was removed; reload the plugin to run this one".into(),
            Defeat::Unfit(why) => why,
        };
        // A job of another module is not the one that anybody would ask about.
        match self.job_mut(&full_name).filter(|job| job.module == module) {
            Some(job) => job.losers.push(Loser { source, reason }),
            None => self.left_out.push(LeftOut { full_name, module, name, source, reason, is_error }),
        }
    }

    fn add_refusal(&mut self, refusal: account::Refusal, clock: Clock) {
        let account::Refusal { target, source, is_replay: is_error, at, reason } = refusal;
        // A store that could not be added is kept as a failed one, which says the same.
        let is_told = |store: &Part| store.error.as_ref().is_some_and(|it| it.message == reason);
        if matches!(&target, Target::Store(id) if self.stores.iter().any(|it| it.id == *id && is_told(it))) {
            return;
        }
        let Target::Job { module, name } = target else {
            return self.problems.push(match is_error {
                true => Problem::new(
                    Severity::Error,
                    format_args!("what Netdata has saved for {target} was refused: {reason}"),
                ),
                false => Problem::new(
                    Severity::Warning,
                    format_args!("a change from the dashboard to {target} was refused: {reason}"),
                ),
            });
        };
        let (full_name, source) = (full_name(&module, &name), Source::of(&source, &Place::default()));
        match self.job_mut(&full_name) {
            Some(job) if job.refused.as_ref().is_some_and(|it| it.is_error) => {}
            Some(job) => {
                let error = Fault::of(&Failure::new(FailureKind::Invalid, reason), &source, Some);
                job.refused = Some(Refusal { source, error, ago: Some(clock.since(at)), is_error });
            }
            None => {
                let what = if is_error { "its saved configuration" } else { "adding it" };
                let reason = format!("{what} was refused: {reason}");
                self.left_out.push(LeftOut { full_name, module, name, source, reason, is_error });
            }
        }
    }

    fn add_stuck(&mut self, account::Stuck { job, sentence }: account::Stuck) {
        let Some(job) = job.and_then(|name| self.job_mut(&name)) else { return self.contained.push(sentence) };
        if job.state == State::Failed {
            (job.state, job.is_guess) = (State::Contained, false);
        }
        job.contained.push(sentence);
    }
}

#[derive(Clone, Copy)]
struct Clock(Instant);

impl Clock {
    fn since(self, then: Instant) -> f64 {
        self.0.saturating_duration_since(then).as_millis() as f64 / 1e3
    }

    fn until(self, then: Instant) -> f64 {
        Self(then).since(self.0)
    }
}

/// All that the manager knows of a job, and then all that its generations do.
fn describe(job: &account::Job, seen: &Observation, clock: Clock) -> Job {
    let chosen = &job.alternatives[job.chosen];
    let running = job.incumbent.as_ref().map(|(_, spec)| spec);
    let outlasting = running.filter(|spec| **spec != chosen.spec);
    let spec = outlasting.unwrap_or(&chosen.latest);
    // The failure that decides may be any alternative's.
    let blamed = |failure| job.alternatives.iter().find(|it| it.failure.as_ref() == Some(failure)).unwrap_or(chosen);
    let fault = |of: &account::Alternative, failure: &Failure| {
        Fault::of(failure, &Source::of_job(&of.latest), |line| moved(&of.spec, &of.latest, line))
    };
    let error = job.failure.as_ref().map(|failure| fault(blamed(failure), failure));
    let alternative = |it: &account::Alternative| Alternative {
        source: Source::of_job(&it.latest),
        is_in_use: running == Some(&it.spec),
        error: it.failure.as_ref().map(|failure| fault(it, failure)),
    };
    let refusal = |it: &account::Alternative| {
        let error = fault(it, it.failure.as_ref()?);
        Some(Refusal { source: Source::of_job(&it.latest), error, ago: None, is_error: true })
    };
    let state = match job.status {
        Status::Running => State::Running,
        Status::Failed => State::Failed,
        Status::Accepted | Status::Disabled if job.is_probing => State::Starting,
        Status::Accepted => State::Waiting,
        Status::Disabled => State::Disabled,
    };
    let retry_in = match job.retry {
        _ if state != State::Failed => None,
        _ if job.is_probing => Some(0.0),
        Some(Retry::At(due)) => Some(clock.until(due)),
        Some(Retry::Released) | None => None,
    };
    let mut described = Job {
        full_name: spec.full_name.to_string(),
        module: spec.module.clone(),
        name: spec.name.clone(),
        state,
        // A guess that cannot even be read is somebody's mistake.
        is_guess: job.is_guess && error.as_ref().is_none_or(|it| it.kind != FaultKind::Invalid),
        source: Source::of_job(spec),
        update_every: spec.update_every,
        vnode: spec.vnode.clone(),
        stores: spec.stores.iter().map(ToString::to_string).collect(),
        function_only: spec.function_only,
        failures: job.failures,
        retry_in,
        no_retry: job.failure.as_ref().filter(|_| retry_in.is_none()).map(|it| why_no_retry(job, &blamed(it).spec, it)),
        error,
        worked_ago: seen.worked.map(|at| clock.since(at)),
        has_worked: job.has_worked,
        collecting_for: seen.collecting.map(|began| clock.since(began)),
        warnings: warnings(job, seen),
        refused: outlasting.and_then(|_| job.alternatives.iter().find_map(refusal)),
        alternatives: job.alternatives.iter().filter(|_| job.alternatives.len() > 1).map(alternative).collect(),
        ..Job::default()
    };
    if let Some(figures) = &seen.figures {
        described.skipped = figures.skipped;
        if let Some(last) = figures.last_good {
            let [time, cpu] = [last.took, last.busy].map(|it| it.as_micros() as f64 / 1e6);
            described.cost = Some(Cost { series: last.series.into(), time, cpu });
            described.worked_ago = Some(clock.since(last.began));
        }
        figures.remarks.iter().for_each(|remarks| add_remarks(&mut described, remarks, clock));
    }
    if let Some(failure) = chosen.failure.as_ref().filter(|_| described.state == State::Failing && outlasting.is_none())
    {
        described.notes.push(format!("a restart with its new secrets has failed too: {}", fault(chosen, failure)));
    }
    described
}

fn add_remarks(job: &mut Job, Remarks { spell, review, losses, notes, .. }: &Remarks, clock: Clock) {
    job.notes = notes.iter().chain(review.iter().filter(|_| spell.is_some())).cloned().collect();
    job.dropped = Vec::from_iter(losses.iter().map(|it| Dropped {
        reason: it.loss.name().to_owned(),
        count: it.count,
        example: it.example.clone(),
        advice: it.loss.advice().to_owned(),
    }));
    if let Some(spell) = spell.as_ref().filter(|_| job.state == State::Running) {
        job.error = Some(Fault::of(&spell.latest, &job.source, |_| None));
        (job.state, job.failures, job.retry_in) = (State::Failing, spell.count, Some(clock.until(spell.next_try)));
    }
}

fn warnings(job: &account::Job, seen: &Observation) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for (index, remarks) in &seen.oddities {
        let account::Alternative { spec, latest, .. } = &job.alternatives[*index];
        let source = Source::of_job(latest);
        let oddities = remarks.oddities.iter();
        warnings
            .extend(oddities.map(|(line, text)| warning(&source, line.and_then(|it| moved(spec, latest, it)), text)));
    }
    warnings.sort();
    warnings.dedup();
    warnings
}

fn warning(source: &Source, line: Option<u32>, text: impl std::fmt::Display) -> Problem {
    match &source.file {
        Some(file) => Problem::at(Severity::Warning, file, line.or(source.line), text),
        None => Problem::new(Severity::Warning, text),
    }
}

fn in_unicode(problem: &Problem) -> Problem {
    Problem { file: problem.file.as_deref().map(path_in_unicode), ..problem.clone() }
}

/// JSON has no other text.
fn path_in_unicode(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

fn why_no_retry(job: &account::Job, spec: &JobSpec, failure: &Failure) -> String {
    let why = match failure.kind {
        _ if job.retry == Some(Retry::Released) => "not until its stuck work has ended",
        FailureKind::Invalid | FailureKind::Permanent => "never, as it would fail in the same way",
        _ if spec.autodetection_retry == Some(0) => "never, as `autodetection_retry` is 0",
        _ if job.is_guess => "never, as it is only a guess; write the job in a file of your own to have it retried",
        _ => "not until it is changed or restarted",
    };
    why.to_owned()
}

fn store(account::Store { spec, status, failure }: &account::Store) -> Part {
    let source = Source::of(&spec.source, &Place { line: spec.options.line(), ..Place::default() });
    let oddities = store_misreadings(spec.id.kind, &spec.options).into_iter();
    let oddities = oddities.filter(|it| it.severity == Severity::Warning);
    let named = |message: &str| format!("the store `{}`: {message}", spec.id);
    Part {
        id: spec.id.to_string(),
        state: if *status == Status::Running { State::Running } else { State::Failed },
        is_guess: false,
        error: failure.as_ref().map(|failure| Fault::of(failure, &source, Some)),
        warnings: oddities.map(|it| warning(&source, it.line, named(&it.message))).collect(),
        source,
    }
}

fn pipeline(account::Pipeline { spec, built, status, is_searching, failure, is_guess }: &account::Pipeline) -> Part {
    let source = Source::of_pipeline(spec);
    let mistakes = built.as_ref().and_then(|it| it.value.downcast_ref::<Pipeline>()).map(Pipeline::mistakes);
    Part {
        id: spec.id().to_string(),
        state: match status {
            Status::Accepted => State::Waiting,
            Status::Running => State::Running,
            Status::Failed if *is_searching => State::Failing,
            Status::Failed => State::Failed,
            Status::Disabled => State::Disabled,
        },
        is_guess: *is_guess,
        error: failure.as_ref().map(|failure| Fault::of(failure, &source, Some)),
        warnings: mistakes.iter().flatten().map(|it| warning(&source, it.line(), it)).collect(),
        source,
    }
}
