//! From a target to jobs.
//!
//! A target's text is data by construction. A template's output is in pieces of known origin, and only the template's
//! own are ever read as YAML. The others are put into the scalars afterwards.

mod document;
mod local;
mod macros;
mod references;
mod stand_ins;

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Arc;

use gleaner_config::{Job, Node, Rule};
use gleaner_template::{self as template, Draft, Fault, Renderer, Template};

use self::document::Document;
use self::stand_ins::Marker;
use crate::target::Target;
use crate::{Error, Process};

/// How far the text of a discoverer's targets is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trust {
    /// It is inert.
    Inert,
    /// It is inert, and cannot name a program, a local file or a socket.
    Remote,
    /// It can name those, and can hold macros, and `env` and `store` references.
    References,
}

/// A pipeline's rules, compiled.
pub(crate) struct Rules {
    rules: Vec<Compiled>,
    /// Those of all fields and keys that a template reaches with a dot.
    names: BTreeSet<String>,
    trust: Trust,
    marker: Marker,
}

struct Compiled {
    id: Arc<str>,
    condition: (Place, Template),
    jobs: Option<(Place, Template)>,
}

/// Where a template stands.
struct Place {
    /// Its rule and its key.
    name: String,
    line: Option<u32>,
    has_lines: bool,
}

impl Place {
    fn error(&self, cause: impl Display) -> Error {
        Error::new(format_args!("{}: {cause}", self.name)).on(self.line)
    }

    fn fault(&self, Fault { line, cause }: Fault) -> Error {
        if self.has_lines { self.error(format_args!("in its line {line}, {cause}")) } else { self.error(cause) }
    }
}

impl Rules {
    /// Fails if a template does not parse. Any other mistake, such as a field that is not among `fields`, is returned
    /// as a warning. A field of a field is given as `Credential.Name`.
    pub(crate) fn compile(rules: &[Rule], fields: &[&str], trust: Trust) -> Result<(Self, Vec<Error>), Error> {
        let (mut names, mut warnings) = (BTreeSet::new(), Vec::new());
        let mut parse = |rule: &Rule, key: &str, node: &Node| {
            let source = node.as_str().unwrap_or_default();
            let name = format!("`{key}` of the rule `{}`", rule.id.escape_debug());
            let place = Place { name, line: node.line(), has_lines: source.trim_end().contains('\n') };
            let (template, mut findings) = template::parse(source, &[]).map_err(|fault| place.fault(fault))?;
            let unknown = findings.paths.iter().filter_map(|(line, path)| unknown_field(*line, path, fields));
            warnings.extend(findings.warnings.into_iter().chain(unknown).map(|fault| place.fault(fault)));
            if key == "match" && !source.contains("{{") && !matches!(source.trim(), "true" | "false") {
                warnings.push(place.error("it can never give `true`; put the condition between `{{` and `}}`"));
            }
            names.append(&mut findings.names);
            Ok::<_, Error>((place, template))
        };
        let compile = |rule: &Rule| {
            let condition = parse(rule, "match", &rule.condition)?;
            let jobs = rule.template.as_ref().map(|node| parse(rule, "config_template", node)).transpose()?;
            Ok(Compiled { id: rule.id.as_str().into(), condition, jobs })
        };
        let rules = rules.iter().map(compile).collect::<Result<_, Error>>()?;
        warnings.dedup();
        Ok((Self { rules, names, trust, marker: Marker::new() }, warnings))
    }

    /// Whether any rule can see this field of a target.
    pub(crate) fn read(&self, field: &str) -> bool {
        self.names.contains(field.split_once('.').map_or(field, |(outer, _)| outer))
    }

    /// Adds the jobs for `target` to `jobs`, in written order. `complain` hears of each rule that has failed on it.
    pub(crate) fn render(
        &self,
        target: &Target,
        process: &dyn Process,
        jobs: &mut Vec<Job>,
        complain: &mut dyn FnMut(Error),
    ) {
        let variables = |name: &str| process.variable(name);
        let mut renderer = Renderer::new(target.into(), &variables);
        for rule in &self.rules {
            let (place, condition) = &rule.condition;
            let verdict = renderer.render(condition).map_err(|fault| complain(place.fault(fault)));
            if !verdict.is_ok_and(|output| output.as_str().trim() == "true") {
                continue;
            }
            let Some((place, template)) = &rule.jobs else { return };
            let Ok(output) = renderer.render(template).map_err(|fault| complain(place.fault(fault))) else { continue };
            let module = Rule::module(&rule.id, |module| process.schema(module).is_some());
            for job in self.jobs(output, module, process) {
                match job {
                    Ok(job) => jobs.push(Job { line: place.line, rule: Some(rule.id.clone()), ..job }),
                    Err(cause) => complain(place.error(cause)),
                }
            }
        }
    }

    fn jobs(&self, output: &Draft, module: &str, process: &dyn Process) -> Vec<Result<Job, String>> {
        match Document::parse(output, &self.marker, self.trust) {
            Ok(document) => document.jobs(module, process),
            Err(cause) => vec![Err(cause)],
        }
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rules.iter().map(|rule| &rule.id)).finish()
    }
}

/// The mistake in a chain of fields that starts at the target, if there is one.
fn unknown_field(line: u32, path: &[String], fields: &[&str]) -> Option<Fault> {
    let agrees = |field: &&str| field.split('.').zip(path).all(|(known, written)| known == written);
    if fields.iter().chain(&["TUID", "Hash"]).any(agrees) {
        return None;
    }
    let cause = format!("these targets have no `.{}`; they have {}, TUID and Hash", path.join("."), fields.join(", "));
    Some(Fault { line, cause: cause.into() })
}

#[cfg(test)]
mod tests;
