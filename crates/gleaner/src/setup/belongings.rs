//! What goes along with a module: its jobs, and the vnodes, stores and pipelines that they use. None of it is changed.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use gleaner_config::{Job, Peer};
use gleaner_host::ownership::{Foreseen, Process, Prospect, Unfound};
use gleaner_sdk::Module;
use serde::Serialize;

use super::site::Site;
use crate::console::{Palette, Tone, inert};

#[derive(Serialize)]
pub(super) struct Belongings {
    pub(super) module: String,
    #[serde(skip)]
    pub(super) peer: Peer,
    from: String,
    to: String,
    jobs: Vec<Listed>,
    vnodes: BTreeSet<String>,
    stores: BTreeSet<String>,
    pipelines: BTreeSet<String>,
    /// Why jobs that may run now would not run afterwards.
    pub(super) losses: Vec<String>,
}

#[derive(Serialize)]
struct Listed {
    name: String,
    /// `file:line`, or `dashboard`.
    source: String,
    disabled: bool,
    /// Whether it is in our own folder, which the peer does not read.
    #[serde(skip)]
    is_ours: bool,
}

/// Who has a module until it is taken.
pub(super) enum Giver<'a> {
    /// Its peer, in these processes.
    Peer(&'a [Process]),
    /// This plugin, with its own files and ids.
    Own,
}

impl Belongings {
    /// With the losses, unless there is no `giver` as the module is taken already.
    pub(super) fn arriving(site: &Site, peer: Peer, name: &str, giver: Option<Giver<'_>>) -> Self {
        let (jobs, vnodes, stores, pipelines, losses) = Default::default();
        let (from, to) = (peer.to_string(), site.name().to_owned());
        let mut all = Self { module: name.to_owned(), peer, from, to, jobs, vnodes, stores, pipelines, losses };
        // This build may lack a module that another has taken.
        let Some(module) = site.modules.iter().rfind(|module| module.name() == name) else { return all };
        let prospect = Prospect::of(&site.launch, module, Some(peer));
        for (name, foreseen) in &prospect.jobs {
            if let Ok(job) = &foreseen.job {
                all.vnodes.extend(job.common.vnode.clone());
                all.stores.extend(stores_of(job));
            }
            let folder = foreseen.file.as_deref().and_then(Path::parent);
            let is_ours = folder.is_some_and(|folder| folder.ends_with(site.name()));
            all.jobs.push(Listed {
                name: name.clone(),
                source: source(foreseen),
                disabled: foreseen.is_disabled,
                is_ours,
            });
        }
        all.pipelines.extend(prospect.pipelines.keys().cloned());
        let Some(giver) = giver else { return all };
        all.losses = refused(module, &prospect);
        all.losses.extend(match giver {
            Giver::Peer(running) => unwatched(site, peer).chain(unfound(site, name, &prospect, running)).collect(),
            Giver::Own => displaced(&Prospect::of(&site.launch, module, None), &prospect, peer),
        });
        all
    }

    /// The same, on the way back. Its losses are only told, as nothing may stand in the way of an undo.
    pub(super) fn returning(site: &Site, peer: Peer, name: &str) -> Self {
        let all = Self::arriving(site, peer, name, None);
        let (left, jobs): (Vec<_>, _) = all.jobs.into_iter().partition(|job| job.is_ours);
        let file = site.config_dir().join(format!("{peer}/{name}.conf"));
        let tell = |Listed { name, source, .. }| {
            format!(
                "the job `{name}` ({source}) stops, as {peer} does not read that file; move it to {}",
                file.display()
            )
        };
        let losses = left.into_iter().filter(|job| !job.disabled).map(tell).collect();
        Self { from: all.to, to: all.from, jobs, losses, ..all }
    }

    pub(super) fn describe(&self, palette: Palette) -> String {
        let Self { module, from, to, jobs, vnodes, stores, pipelines, losses, .. } = self;
        let mut text = format!("{} moves from {from} to {to}\n", palette.paint(Tone::Strong, module));
        let width = jobs.iter().map(|job| job.name.len()).max().unwrap_or(0);
        for Listed { name, source, disabled, .. } in jobs {
            let source = palette.paint(Tone::Faint, source);
            let state = if *disabled { ", stays disabled" } else { "" };
            writeln!(text, "  job       {:width$}  {source}{state}", inert(name)).ok();
        }
        for (kind, names) in [("vnode", vnodes), ("store", stores), ("pipeline", pipelines)] {
            text.extend(names.iter().map(|name| format!("  {kind:9} {}\n", inert(name))));
        }
        text.extend(losses.iter().map(|it| format!("  {} {}\n", palette.paint(Tone::Doubtful, "warning:"), inert(it))));
        text
    }
}

fn source(Foreseen { job, file, .. }: &Foreseen) -> String {
    match (file, job.as_ref().ok().and_then(|job| job.line)) {
        (Some(file), Some(line)) => format!("{}:{line}", file.display()),
        (Some(file), None) => file.display().to_string(),
        (None, _) => "dashboard".to_owned(),
    }
}

fn stores_of(job: &Job) -> Vec<String> {
    job.options.stores().iter().map(ToString::to_string).collect()
}

/// The operator's files and jobs that the module would not accept.
fn refused(module: &Module, prospect: &Prospect) -> Vec<String> {
    let wanted = prospect.jobs.iter().filter(|(_, it)| !it.is_stock && !it.is_disabled);
    let of_jobs = wanted.filter_map(|(name, it)| {
        Some(format!("the job `{name}` ({}) would not run: {}", source(it), it.objection(module)?))
    });
    prospect.problems.iter().map(ToString::to_string).chain(of_jobs).collect()
}

/// The job files that only the peer's `command options` name.
fn unwatched(site: &Site, peer: Peer) -> impl Iterator<Item = String> {
    let (name, [theirs, ours]) = (site.name(), [peer.name(), site.name()].map(|it| site.daemon.file.watch_paths(it)));
    theirs.into_iter().filter(move |path| !ours.contains(path)).map(move |path| {
        format!(
            "{peer} also reads jobs from `-w {}`; add that to {name}'s `command options` in netdata.conf",
            path.display()
        )
    })
}

/// What go.d has discovered and we would not, and how to keep it.
fn unfound(site: &Site, module: &str, prospect: &Prospect, running: &[Process]) -> Vec<String> {
    let file = site.config_dir().join(format!("{}/{module}.conf", Peer::GoD));
    let (file, name) = (file.display(), site.name());
    let tell = |unfound| match unfound {
        Unfound::Job(job) => format!(
            "go.d has found the job `{job}` by a port that {name} does not know; to keep it, add \
             `{{name: {job}, url: 'http://127.0.0.1:PORT/metrics'}}` with its port to the jobs in {file}"
        ),
        Unfound::Address(address) => format!(
            "go.d reads {address}, where {name} knows of no exporter; if it is one, add \
             `{{name: NAME, url: 'http://{address}/metrics'}}` to the jobs in {file}, with the name that the \
             dashboard shows for its job"
        ),
    };
    Unfound::find(&site.launch, module, prospect, running).into_iter().map(tell).collect()
}

/// What the operator has set up for the module under our own name, and would not have with the peer's ids.
fn displaced(before: &Prospect, after: &Prospect, peer: Peer) -> Vec<String> {
    let of_jobs = before.jobs.iter().filter(|(_, it)| !it.is_stock).filter_map(|(name, was)| {
        let is = after.jobs.get(name).filter(|is| is.file.is_some() && is.file == was.file);
        let store = was.job.iter().flat_map(stores_of).find(|it| !after.stores.contains(it));
        let fate = match (is.map(|is| is.is_disabled), store) {
            (Some(false), _) if was.is_disabled => format!("would run again, as it is not disabled in {peer}"),
            _ if was.is_disabled => return None,
            (None, _) => format!("would give way to {peer}'s jobs"),
            (Some(true), _) => format!("would stop, as it is disabled in {peer}"),
            (Some(false), store) => format!("would not run, as {peer} has no store `{}`", store?),
        };
        Some(format!("the job `{name}` ({}) {fate}", source(was)))
    });
    let pipelines = before.pipelines.iter().filter(|(_, (_, is_stock))| !is_stock);
    of_jobs.chain(pipelines.map(|(id, _)| format!("the pipeline `{id}` would give way to {peer}'s"))).collect()
}
