//! How modules and jobs appear in the daemon's tree of configurable objects.

use gleaner_wire::control::Command::{Disable, Enable, Get, Restart, Schema};
use gleaner_wire::control::{Command, ConfigFrame, Object, ObjectKind, SourceType, Status};

use crate::JobSpec;

/// The daemon itself turns a template's `enable` and `disable` into one for each job.
const TEMPLATE_COMMANDS: &[Command] = &[Schema, Enable, Disable];
const JOB_COMMANDS: &[Command] = &[Schema, Get, Enable, Disable, Restart];

/// Splits an id into its module and, unless it is a template's, its job. Returns `None` for an id that is not ours.
pub(crate) fn split_id<'a>(plugin: &str, id: &'a str) -> Option<(&'a str, Option<&'a str>)> {
    let rest = id.strip_prefix(plugin)?.strip_prefix(":collector:")?;
    Some(rest.split_once(':').map_or((rest, None), |(module, job)| (module, Some(job))))
}

pub(crate) fn job_id(plugin: &str, spec: &JobSpec) -> String {
    format!("{}:{}", template_id(plugin, &spec.module), spec.name)
}

pub(crate) fn create_template(plugin: &str, module: &str) -> ConfigFrame {
    let object = Object {
        status: Status::Accepted,
        kind: ObjectKind::Template,
        path: path(plugin),
        source_type: SourceType::Internal,
        source: SourceType::Internal.word().to_owned(),
        commands: TEMPLATE_COMMANDS,
    };
    ConfigFrame::Create(template_id(plugin, module), object)
}

pub(crate) fn create_job(plugin: &str, spec: &JobSpec, status: Status) -> ConfigFrame {
    let object = Object {
        status,
        kind: ObjectKind::Job,
        path: path(plugin),
        source_type: spec.source.kind,
        source: spec.source.text.to_string(),
        commands: JOB_COMMANDS,
    };
    ConfigFrame::Create(job_id(plugin, spec), object)
}

fn template_id(plugin: &str, module: &str) -> String {
    format!("{plugin}:collector:{module}")
}

fn path(plugin: &str) -> String {
    format!("/collectors/{plugin}/Jobs")
}
