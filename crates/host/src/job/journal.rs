//! What is logged about a job: each change, and no repetition.

use std::fmt::Display;
use std::time::Duration;

use gleaner_charts::{Loss, Lost};
use gleaner_manager::{Failure, JobSpec, MOST_RIVALS, Next, Notice, PipelineSpec};
use gleaner_wire::control::SourceType;
use tokio::time::Instant;
use tracing::{Span, debug, error, info, warn};

/// How often a trouble that lasts is mentioned again.
const REMINDER: Duration = Duration::from_secs(300);

/// Puts the job's identity on every line. It has the highest level so that no threshold filters it out.
pub(super) fn span(spec: &JobSpec) -> Span {
    tracing::error_span!("job", collector = spec.module, job = spec.name, config_source = &*spec.source.text)
}

/// The same for what a module does without a job.
pub(super) fn module_span(module: &str) -> Span {
    tracing::error_span!("module", collector = module)
}

/// The same for a secret store.
pub(super) fn store_span(store: impl Display) -> Span {
    tracing::error_span!("store", store = %store)
}

/// The same for a pipeline of service discovery.
pub(super) fn pipeline_span(spec: &PipelineSpec) -> Span {
    tracing::error_span!("pipeline", pipeline = %spec.id(), config_source = &*spec.source.text)
}

/// The file is not named, because the span names it.
pub(super) fn on_line(line: Option<u32>, what: impl Display) -> String {
    line.map_or_else(|| what.to_string(), |line| format!("line {line}: {what}"))
}

/// Undoes [`on_line`].
pub(crate) fn off_line(text: &str) -> (Option<u32>, &str) {
    let split = text.strip_prefix("line ").and_then(|rest| rest.split_once(": "));
    split.and_then(|(line, what)| Some((Some(line.parse().ok()?), what))).unwrap_or((None, text))
}

pub(crate) fn log_notice(spec: &JobSpec, notice: &Notice) {
    let _job = span(spec).entered();
    match notice {
        Notice::Started => info!(update_every = spec.update_every, "started"),
        Notice::Stopped => info!("stopped"),
        Notice::Outdated => info!("restarting: its secrets or certificates have changed"),
        Notice::Displaced(owner) => {
            let JobSpec { full_name, module, name, source, .. } = &**owner;
            let why =
                format!("not run: the name `{full_name}` belongs to the {module} job `{name}` from {}", source.text);
            // Taking the name of a discovered job is the way to override it.
            if spec.source.kind == SourceType::Discovered { info!("{why}") } else { warn!("{why}") }
        }
        Notice::Reserve => {
            info!(
                "other targets give a job of this name too; of the oldest {MOST_RIVALS}, the first to pass its check runs"
            );
        }
        Notice::Redundant(owner) => info!("not run: your job `{owner}` reads the same endpoint"),
        Notice::Failed { failure, next, expected } => {
            let next = match next {
                Next::Alternative => "trying the next job of this name".to_owned(),
                Next::Retry(pause) => format!("trying again in {:.0} s", pause.as_secs_f32()),
                Next::Stay => "the job goes on as it was".to_owned(),
                Next::Nothing => "not trying again".to_owned(),
            };
            if *expected {
                debug!("cannot start: {}; {next}", failure.reason);
            } else {
                error!("cannot start: {}; {next}", failure.reason);
            }
        }
    }
}

/// What has been said about one running job.
#[derive(Debug, Default)]
pub(super) struct Journal {
    /// The last failure, and how many there have been in a row.
    failing: Option<(Failure, u32)>,
    mentioned: Vec<(Trouble, Instant)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Trouble {
    Lost(Loss),
    Skipped,
}

impl Journal {
    pub(super) fn succeeded(&mut self) {
        if let Some((_, failures)) = self.failing.take() {
            info!(failures, "collecting again");
        }
    }

    /// Returns the number of failures in a row.
    pub(super) fn failed(&mut self, failure: &Failure) -> u32 {
        let (last, earlier) = self.failing.take().unzip();
        if last.as_ref() != Some(failure) {
            error!("cannot collect: {}", failure.reason);
        }
        self.failing.insert((failure.clone(), earlier.unwrap_or(0).saturating_add(1))).1
    }

    pub(super) fn lost(&mut self, now: Instant, Lost { loss, count, example }: &Lost) {
        if self.is_time_to_mention(now, Trouble::Lost(*loss)) {
            warn!(reason = loss.name(), "dropped {count} in one collection (the first: {example}): {}", loss.advice());
        }
    }

    pub(super) fn skipped(&mut self, now: Instant, ticks: u64) {
        if ticks > 0 && self.is_time_to_mention(now, Trouble::Skipped) {
            warn!(ticks, "skipping collections: the target takes longer than `update_every`, or the daemon is behind");
        }
    }

    fn is_time_to_mention(&mut self, now: Instant, trouble: Trouble) -> bool {
        self.mentioned.retain(|&(_, at)| now < at + REMINDER);
        let is_time = self.mentioned.iter().all(|&(mentioned, _)| mentioned != trouble);
        if is_time {
            self.mentioned.push((trouble, now));
        }
        is_time
    }
}
