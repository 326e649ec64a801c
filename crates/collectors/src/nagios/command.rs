//! From a job's options and macros to the script of one run.

use std::collections::BTreeMap;

use gleaner_sdk::config::Vnode;
use gleaner_sdk::net::program::Script;
use jiff::ZonedDateTime;

use super::config::Config;
use super::state::{State, Verdict};

/// How many bytes of macros one run may replace. They can hold each other, and so multiply.
const MOST_BYTES: usize = 1 << 20;
/// How deep one macro may lie in others.
const MOST_DEPTH: usize = 64;

#[derive(Debug, thiserror::Error)]
#[error(
    "is not run, as its macros come to more than 1 MiB or nest more than {MOST_DEPTH} deep; \
     shorten `arg_values` and `custom_vars`"
)]
pub(super) struct Overgrown;

/// By their names, without the dollar signs.
pub(super) struct Macros(BTreeMap<String, String>);

/// What the expansions for one run keep track of.
struct Tally {
    /// How many more bytes they may read.
    room: usize,
    lacks_host: bool,
}

/// A script with its macros replaced.
pub(super) struct Expanded {
    pub(super) script: Script,
    /// Whether a macro that describes a host was left as it is.
    pub(super) lacks_host: bool,
}

impl Macros {
    pub(super) fn new(config: &Config, job: &str, vnode: Option<&Vnode>, state: &State, now: &ZonedDateTime) -> Self {
        let (name, id) = match state.verdict {
            Some(Verdict::Ok) => ("OK", "0"),
            Some(Verdict::Warning) => ("WARNING", "1"),
            Some(Verdict::Critical) => ("CRITICAL", "2"),
            Some(Verdict::Unknown | Verdict::Timeout) | None => ("UNKNOWN", "3"),
        };
        let time = |format| now.strftime(format).to_string();
        let standard = [
            ("PLUGIN", config.plugin.clone()),
            ("JOB", job.to_owned()),
            ("SERVICEDESC", job.to_owned()),
            ("SERVICESTATE", name.to_owned()),
            ("SERVICESTATEID", id.to_owned()),
            ("SERVICEATTEMPT", state.attempt().to_string()),
            ("MAXSERVICEATTEMPTS", state.max_attempts.to_string()),
            ("HOSTSTATE", "UP".to_owned()),
            ("HOSTSTATEID", "0".to_owned()),
            ("LONGDATETIME", time("%a, %d %b %Y %H:%M:%S %Z")),
            ("SHORTDATETIME", time("%Y-%m-%d %H:%M")),
            ("DATE", time("%Y-%m-%d")),
            ("TIME", time("%H:%M:%S")),
            ("TIMET", time("%s")),
        ];
        let mut macros = BTreeMap::from(standard.map(|(name, value)| (name.to_owned(), value)));
        macros.extend(vnode.into_iter().flat_map(of_host));
        macros.extend(config.arg_values.iter().zip(1..).map(|(value, number)| (format!("ARG{number}"), value.clone())));
        for (key, value) in &config.custom_vars {
            macros.insert(format!("_SERVICE{}", key.to_uppercase()), value.expose().to_owned());
        }
        Self(macros)
    }

    /// `base` is the environment before the job's own variables. Every macro is in it too, after `NAGIOS_`.
    pub(super) fn script(self, config: &Config, base: &[(String, String)]) -> Result<Expanded, Overgrown> {
        let mut tally = Tally { room: MOST_BYTES, lacks_host: false };
        let mut expand = |text| {
            let mut expanded = String::new();
            self.expand(text, &mut Vec::new(), &mut tally, &mut expanded).map(|()| expanded)
        };
        let arguments = config.args.iter().map(|argument| expand(argument)).collect::<Result<_, _>>()?;
        let directory = Some(&config.working_directory).filter(|directory| !directory.is_empty());
        let mut environment = base.to_vec();
        environment.extend(directory.map(|directory| ("PWD".to_owned(), directory.clone())));
        // An empty value is no value: a remote list can pass one off as the operator's own, and blank out `PATH`.
        for (name, value) in config.environment.iter().filter(|(_, value)| !value.is_empty()) {
            environment.push((name.clone(), expand(value.expose())?));
        }
        environment.extend(self.0.into_iter().map(|(name, value)| (format!("NAGIOS_{name}"), value)));
        let script = Script {
            program: config.plugin.clone().into(),
            arguments,
            environment,
            directory: directory.map(Into::into),
        };
        Ok(Expanded { script, lacks_host: tally.lacks_host })
    }

    /// What stands between two dollar signs stays as it is if it is no macro, or one of the `outer` that hold it.
    fn expand<'a>(
        &'a self,
        mut text: &'a str,
        outer: &mut Vec<&'a str>,
        tally: &mut Tally,
        out: &mut String,
    ) -> Result<(), Overgrown> {
        tally.room = tally.room.checked_sub(text.len()).filter(|_| outer.len() <= MOST_DEPTH).ok_or(Overgrown)?;
        while let Some((before, rest)) = text.split_once('$')
            && let Some((name, after)) = rest.split_once('$')
        {
            out.push_str(before);
            match self.0.get(name).filter(|_| !outer.contains(&name)) {
                // A discovered target may have chosen the job's name.
                Some(value) if matches!(name, "JOB" | "SERVICEDESC") => {
                    tally.room = tally.room.checked_sub(value.len()).ok_or(Overgrown)?;
                    out.push_str(value);
                }
                Some(value) => {
                    outer.push(name);
                    self.expand(value, outer, tally, out)?;
                    outer.pop();
                }
                None => {
                    tally.lacks_host |=
                        matches!(name, "HOSTNAME" | "HOSTADDRESS" | "HOSTALIAS") || name.starts_with("_HOST");
                    out.extend(["$", name, "$"]);
                }
            }
            text = after;
        }
        out.push_str(text);
        Ok(())
    }
}

/// The macros that Nagios takes from the definition of a host.
fn of_host(vnode: &Vnode) -> impl Iterator<Item = (String, String)> {
    let labels = vnode.labels.iter().filter_map(|(key, value)| {
        let name = match key.strip_prefix('_') {
            Some("address" | "alias") if value.is_empty() => return None,
            Some(key @ ("address" | "alias")) => format!("HOST{key}"),
            Some(key) => format!("_HOST{key}"),
            None => format!("_HOSTLABEL_{key}"),
        };
        Some((name.to_uppercase(), value.clone()))
    });
    labels.chain([("HOSTNAME".to_owned(), vnode.name.clone())])
}
