//! Where things were written, in the terms of a report.

use std::path::PathBuf;

use gleaner_config::Node;
use gleaner_manager::{self as manager, Failure, FailureKind, JobSpec, PipelineSpec, Place};
use gleaner_wire::control::SourceType;

use super::{Fault, FaultKind, Source, SourceKind};
use crate::job::off_line;

impl Source {
    /// Of a job, or with the default place of a store.
    pub(super) fn of(source @ manager::Source { kind, text }: &manager::Source, place: &Place) -> Self {
        let kind = kind_of(*kind);
        if let Some(pipeline) = &place.pipeline {
            // The target comes first, and then the pipeline's own source.
            let origin = [",file=", ",dyncfg="].iter().filter_map(|key| text.rfind(key)).max().map(|end| &text[..end]);
            return Self {
                kind,
                file: Self::of_pipeline(pipeline).file,
                line: place.line,
                pipeline: Some(pipeline.id().to_string()),
                rule: place.rule.as_deref().map(str::to_owned),
                origin: origin.map(str::to_owned),
            };
        }
        match source.file() {
            Some(file) => Self { kind, file: Some(file.into()), line: place.line, ..Self::default() },
            None => Self { kind, origin: (kind != SourceKind::Stock).then(|| text.to_string()), ..Self::default() },
        }
    }

    pub(super) fn of_job(spec: &JobSpec) -> Self {
        Self::of(&spec.source, &spec.place)
    }

    pub(super) fn of_pipeline(PipelineSpec { source, .. }: &PipelineSpec) -> Self {
        match kind_of(source.kind) {
            SourceKind::Dashboard => Self::of(source, &Place::default()),
            kind => Self { kind, file: Some(PathBuf::from(&*source.text)), ..Self::default() },
        }
    }
}

fn kind_of(kind: SourceType) -> SourceKind {
    match kind {
        SourceType::Internal | SourceType::Stock => SourceKind::Stock,
        SourceType::Discovered => SourceKind::Discovered,
        SourceType::User => SourceKind::User,
        SourceType::Dyncfg => SourceKind::Dashboard,
    }
}

impl Fault {
    /// `locate` gives the place in `source` of a line that the failure names.
    pub(super) fn of(Failure { kind, reason }: &Failure, source: &Source, locate: impl Fn(u32) -> Option<u32>) -> Self {
        let (line, message) = off_line(reason);
        let line = line.and_then(locate).filter(|_| source.file.is_some());
        let kind = match kind {
            FailureKind::Invalid => FaultKind::Invalid,
            FailureKind::Permanent => FaultKind::Permanent,
            FailureKind::Overdue => FaultKind::Overdue,
            FailureKind::Dependency => FaultKind::Dependency,
            FailureKind::Transient => FaultKind::Transient,
            FailureKind::Credentials => FaultKind::Credentials,
        };
        Self { kind, file: line.and_then(|_| source.file.clone()), line, message: message.to_owned() }
    }
}

/// Where an option stands now that was on `line` when its job was built. An edit that only moves a job does not build
/// it again. A discovered job's options were never in a file, so its rule stands for them.
pub(super) fn moved(built: &JobSpec, latest: &JobSpec, line: u32) -> Option<u32> {
    match latest.place.pipeline {
        Some(_) => latest.place.line,
        None => counterpart(&built.options, &latest.options, line).or(Some(line)),
    }
}

/// The two hold the same. What lies deepest comes first, as a map starts on the line of its first key.
fn counterpart(old: &Node, new: &Node, line: u32) -> Option<u32> {
    let in_map = || {
        old.as_map()?.iter().find_map(|was| {
            let is = new.as_map()?.iter().find(|it| it.key() == was.key())?;
            counterpart(was.value(), is.value(), line).or(is.line().filter(|_| was.line() == Some(line)))
        })
    };
    let in_list = || old.as_list()?.iter().zip(new.as_list()?).find_map(|(was, is)| counterpart(was, is, line));
    in_map().or_else(in_list).or(new.line().filter(|_| old.line() == Some(line)))
}
