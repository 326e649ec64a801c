//! Reads the main file and the module files, and says what is wrong with them.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use gleaner_config::{Found, Job, JobFile, MainFile, Origin, Roots};
use gleaner_manager::{Proposal, Source};
use gleaner_sdk::ConfigDir;
use gleaner_wire::control::SourceType;
use tracing::{debug, error, info, warn};

use crate::Launch;

/// The plugin whose data files, such as profiles, are read after our own.
const GO_D: &str = "go.d";

/// What the files ask for.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) modules: Vec<&'static str>,
    pub(crate) proposals: Vec<Proposal>,
}

/// Returns `None` if the plugin is not to run at all.
pub(crate) fn load(launch: &Launch, known: &[&'static str]) -> Option<Plan> {
    let roots = launch.roots();
    debug!("searching for configuration in {:?}", roots.iter().collect::<Vec<_>>());
    let modules = choose_modules(launch, &read_main_file(launch, &roots), known)?;
    let mut proposals: Vec<_> = modules.iter().flat_map(|module| propose(launch, &roots, module, &modules)).collect();
    match (&launch.module, &launch.jobs[..]) {
        (_, []) => {}
        (None, _) => warn!("`--job` has no effect unless `--modules` names a module"),
        (Some(module), wanted) => {
            proposals.retain(|proposal| wanted.contains(&proposal.job.name));
            for name in wanted.iter().filter(|name| proposals.iter().all(|proposal| proposal.job.name != **name)) {
                warn!("the module `{module}` has no job `{name}`");
            }
        }
    }
    Some(Plan { modules, proposals })
}

/// Where collectors look for data files of their own, in order of precedence.
pub(crate) fn config_dirs(launch: &Launch) -> Vec<ConfigDir> {
    let roots = launch.roots();
    let places = || roots.user().map(|root| (root, false)).chain([(roots.stock(), true)]);
    let names = [&*launch.plugin].into_iter().chain((launch.plugin != GO_D).then_some(GO_D));
    names.flat_map(|name| places().map(move |(root, stock)| ConfigDir { path: root.join(name), stock })).collect()
}

/// Puts a diagnostic on one line with its place, as a compiler would.
fn at(path: &Path, line: Option<u32>, what: impl Display) -> String {
    format!("{}{}: {what}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())
}

fn read_main_file(launch: &Launch, roots: &Roots) -> MainFile {
    let Some(Found { path, .. }) = roots.find(format!("{}.conf", launch.plugin)) else { return MainFile::default() };
    let file = MainFile::read(&path);
    file.error.iter().for_each(|error| error!("{}", at(&path, error.line(), error)));
    file.warnings.iter().for_each(|warning| warn!("{}", at(&path, warning.line(), warning)));
    file
}

fn choose_modules(launch: &Launch, main: &MainFile, known: &[&'static str]) -> Option<Vec<&'static str>> {
    let is_on = |name: &&str| launch.module.as_ref().map_or_else(|| main.runs(name), |only| only == name);
    let modules: Vec<_> = known.iter().copied().filter(is_on).collect();
    let mut has_mistake = main.error.is_some();
    for (written, known) in main.misspelt(known) {
        warn!("{}.conf turns on `{written}`, which is no module; did you mean `{known}`?", launch.plugin);
        has_mistake = true;
    }
    match (&launch.module, &modules[..]) {
        _ if !main.enabled => info!("{}.conf turns the plugin off", launch.plugin),
        (_, [_, ..]) => return Some(modules),
        (Some(unknown), []) => error!("there is no module `{unknown}`; the modules are {}", known.join(", ")),
        // A disabled plugin stays off until the daemon restarts, which is too much to pay for a typo.
        (None, []) if has_mistake => return Some(modules),
        (None, []) => info!("{}.conf turns every module off", launch.plugin),
    }
    None
}

/// The jobs in one module's file, or the module's implicit job if it has no file.
fn propose(launch: &Launch, roots: &Roots, module: &str, modules: &[&str]) -> Vec<Proposal> {
    let found = roots.find(format!("{}/{module}.conf", launch.plugin));
    // Stock jobs guess at services on localhost, and in a cluster that is only the agent's own pod.
    if launch.in_kubernetes() && found.as_ref().is_none_or(|found| found.origin == Origin::Stock) {
        return Vec::new();
    }
    let Some(Found { path, origin }) = found else {
        let (common, options) = Default::default();
        let job = Job { module: module.to_owned(), name: module.to_owned(), line: None, common, options };
        return vec![Proposal { job, source: Source { kind: SourceType::Stock, text: Arc::from("internal") } }];
    };
    let kind = match origin {
        Origin::User => SourceType::User,
        Origin::Stock => SourceType::Stock,
    };
    let source = Source { kind, text: format!("discoverer=file_reader,file={}", path.display()).into() };
    read_jobs(&path, modules).into_iter().map(|job| Proposal { job, source: source.clone() }).collect()
}

fn read_jobs(path: &Path, modules: &[&str]) -> Vec<Job> {
    let mut file = JobFile::read(path).unwrap_or_else(|error| {
        error!("{} (none of the file's jobs runs)", at(path, error.line(), &error));
        JobFile::default()
    });
    file.warnings.iter().for_each(|warning| warn!("{}", at(path, warning.line(), warning)));
    file.rejected.iter().for_each(|error| error!("{} (the job does not run)", at(path, error.line(), error)));
    for job in file.jobs.extract_if(.., |job| !modules.contains(&&*job.module)) {
        let why = format_args!("the module `{}` is unknown or switched off (the job does not run)", job.module);
        warn!("{}", at(path, job.line, why));
    }
    file.jobs
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    type Files<'a> = &'a [(&'a str, &'a str)];
    type Case<'a> = (&'a str, Files<'a>, fn(&mut Launch), Option<&'a str>);

    fn plan(files: Files<'_>, adjust: fn(&mut Launch)) -> Option<String> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let env = [("NETDATA_USER_CONFIG_DIR", "user"), ("NETDATA_STOCK_CONFIG_DIR", "stock")];
        let env = env.map(|(name, dir)| (name.into(), root.path().join(dir).into())).into();
        let mut launch = Launch { plugin: "p".to_owned(), env, ..Launch::default() };
        adjust(&mut launch);
        let proposals = load(&launch, &["kiln", "mill"])?.proposals;
        let told = proposals.iter().map(|it| format!("{} {}", it.source.kind.word(), it.job.full_name()));
        Some(told.collect::<Vec<_>>().join(", "))
    }

    #[test]
    fn files_and_flags_decide_what_is_proposed() {
        let plain: fn(&mut Launch) = |_| {};
        let cluster: fn(&mut Launch) = |launch| {
            launch.env.extend(["HOST", "PORT"].map(|end| (format!("KUBERNETES_SERVICE_{end}").into(), "x".into())));
        };
        let only_b: fn(&mut Launch) = |launch| (launch.module, launch.jobs) = (Some("kiln".into()), vec!["b".into()]);
        let (user, stock) =
            (("user/p/kiln.conf", "jobs: [name: a, name: b]"), ("stock/p/kiln.conf", "jobs: [name: s]"));
        let (all_off, broken) = (("user/p.conf", "default_run: no"), ("user/p/kiln.conf", "jobs: ["));
        let misspelt = ("user/p.conf", "{default_run: no, modules: {klin: yes}}");
        #[rustfmt::skip]
        let cases: &[Case<'_>] = &[
            ("no file gives an implicit job",   &[],                               plain,   Some("stock kiln, stock mill")),
            ("a user's file hides a stock one", &[user, stock],                    plain,   Some("user kiln_a, user kiln_b, stock mill")),
            ("even if it is broken",            &[broken, stock],                  plain,   Some("stock mill")),
            ("a cluster has no stock jobs",     &[stock],                          cluster, Some("")),
            ("but has the user's",              &[user],                           cluster, Some("user kiln_a, user kiln_b")),
            ("no module is no plugin",          &[all_off],                        plain,   None),
            ("unless one is named",             &[all_off, user],                  only_b,  Some("user kiln_b")),
            ("`enabled` beats that",            &[("user/p.conf", "enabled: no")], only_b,  None),
            ("a misspelt module is no reason",  &[misspelt],                       plain,   Some("")),
            ("a broken main file runs nothing", &[("user/p.conf", "modules: [")],  plain,   Some("")),
        ];
        for (name, files, adjust, want) in cases {
            assert_eq!(plan(files, *adjust).as_deref(), *want, "{name}");
        }
    }
}
