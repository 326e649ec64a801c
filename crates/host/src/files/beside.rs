//! Follows who owns each module, from the peers' files and processes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use gleaner_config::{MainFile, Peer, PeerFile};

use super::cleared::Cleared;
use super::disk::Disk;
use super::layout::Layout;
use super::problem::{Problem, Severity};
use super::snapshot::{Role, Sighting, Snapshot};
use super::survey::survey;
use super::watches::Watches;
use crate::Launch;
use crate::ownership::{Installation, Owner, Ownership, Process, Standing};

/// A peer is restarted along with a change. It may take 10 s to stop, and the daemon as long to start it again.
const RESTART: Duration = Duration::from_secs(30);

/// What has been learnt about the peers' processes.
#[derive(Default)]
pub(super) struct Beside {
    /// The modules that no peer's process ran at the last decision. A later edit of its file casts no doubt on that.
    free: BTreeSet<String>,
    /// The others, until a reload vouches for the files.
    pub(super) held: BTreeSet<String>,
    /// Whether a peer's process may be there and not be seen.
    pub(super) is_blind: bool,
    /// What is free as an earlier run may have left it, once there has been a process to ask about.
    cleared: Option<Cleared>,
    /// Whether that is written down for the next run.
    pub(super) keeps_notes: bool,
    /// The peers that the daemon has been seen to start, as it goes on doing whatever `netdata.conf` says by now.
    started: BTreeSet<Peer>,
    /// The processes for whose end a module waits.
    awaited: Vec<Process>,
    /// Each peer that the daemon starts, with its process at the last decision. Its next one needs notes of its own.
    followed: Vec<(Peer, Option<Process>)>,
    /// Until when that is looked out for.
    follow_until: Option<Instant>,
}

impl Beside {
    pub(super) fn decide<'m>(
        &mut self,
        modules: impl Iterator<Item = &'m String>,
        layout: &Layout,
        files: &Snapshot,
        main: &MainFile,
        disk: &mut Disk,
    ) -> Ownership {
        let processes: BTreeMap<_, _> =
            layout.peers().filter_map(|peer| Some((peer, Process::sibling(peer, &layout.daemon)?))).collect();
        self.started.extend(processes.keys());
        let peers = layout.peers().map(|peer| (peer, self.installation(peer, layout, files))).collect();
        let mut ownership = Ownership { peers, modules: BTreeMap::new() };
        for module in modules {
            ownership.assign(module, peer_with(module, files), main.take.contains_key(module));
        }

        self.awaited.clear();
        if !processes.is_empty() {
            self.hold_back(&mut ownership, &processes, layout, files, disk);
        }
        disk.rest();
        if self.is_blind {
            self.hold_back_unseen(&mut ownership);
        }
        self.awaited.dedup();
        let started = ownership.peers.iter().filter(|(_, it)| it.is_started());
        self.followed = started.map(|(&peer, _)| (peer, processes.get(&peer).copied())).collect();
        self.follow_until = (self.keeps_notes && !self.followed.is_empty()).then(|| Instant::now() + RESTART);
        let is_free = |module: &String| ownership.modules[module].owner.holder().is_none();
        (self.free, self.held) = ownership.modules.keys().cloned().partition(is_free);
        ownership
    }

    /// Makes each module wait that one of these `processes` may still run, and notes those that it does not.
    fn hold_back(
        &mut self,
        ownership: &mut Ownership,
        processes: &BTreeMap<Peer, Process>,
        layout: &Layout,
        files: &Snapshot,
        disk: &mut Disk,
    ) {
        let before = self.cleared.take().unwrap_or_else(|| Cleared::read(&layout.cleared, disk));
        let mut lacking = Vec::new();
        for (&peer, &process) in processes {
            let file = files.get(&Role::Main.of(Some(peer)));
            let file = file.and_then(|file| disk.visit(&file.real, |real| fs::metadata(real)).ok());
            let (is_stale, mut lacks) = (file.is_some_and(|file| process.predates(&file)), BTreeSet::new());
            let is_off_there = |it: &Standing| it.peer == Some(peer) && it.owner.holder().is_none();
            for (module, standing) in ownership.modules.iter_mut().filter(|(_, it)| is_off_there(it)) {
                let is_known = self.free.contains(module) || before.lacks(process, module);
                if !is_known && (is_stale || ownership.peers[&peer].would_run(module)) {
                    standing.owner = Owner::Leaving(peer, Some(process.pid));
                    self.awaited.push(process);
                } else {
                    lacks.insert(module.clone());
                }
            }
            lacking.extend((!lacks.is_empty()).then_some((process, lacks)));
        }
        let now = Cleared::new(lacking);
        if self.keeps_notes && now != before {
            now.write(&layout.cleared, disk);
        }
        self.cleared = Some(now);
    }

    /// Makes each module wait that a peer has had, if that has never been seen and so cannot be seen to restart.
    fn hold_back_unseen(&self, ownership: &mut Ownership) {
        for (module, standing) in &mut ownership.modules {
            if let Some(peer) = standing.peer.filter(|peer| !self.started.contains(peer))
                && standing.owner.holder().is_none()
                && self.held.contains(module)
            {
                standing.owner = Owner::Leaving(peer, None);
            }
        }
    }

    /// How soon to ask for news, if a module waits for a process to end or a peer may be restarting.
    pub(super) fn next_look(&self) -> Option<Duration> {
        (!self.awaited.is_empty() || self.is_following()).then_some(Duration::from_secs(1))
    }

    /// Whether such a process has ended or begun, so that the last decision is out of date.
    pub(super) fn has_news(&self, layout: &Layout) -> bool {
        let has_changed = |&(peer, process): &(Peer, Option<Process>)| match process {
            Some(process) => !process.is_alive(),
            None => Process::sibling(peer, &layout.daemon).is_some(),
        };
        self.awaited.iter().any(|process| !process.is_alive())
            || (self.is_following() && self.followed.iter().any(has_changed))
    }

    fn is_following(&self) -> bool {
        self.follow_until.is_some_and(|until| Instant::now() < until)
    }

    fn installation(&self, peer: Peer, layout: &Layout, files: &Snapshot) -> Installation {
        let file = files.get(&Role::Main.of(Some(peer)));
        let read = check_roots(peer, layout)
            .and_then(|()| file.map_or_else(|| Ok(PeerFile::default()), |file| read_main(peer, file)));
        Installation {
            executable: files.get(&Role::Executable.of(Some(peer))).map(|it| it.path.clone()),
            is_allowed: layout.daemon.file.starts(peer.name()) || self.started.contains(&peer),
            only_module: layout.daemon.file.only_module(peer.name()).map(String::from),
            main_file: file.map(|it| it.path.clone()),
            flaw: read.as_ref().err().cloned(),
            main: read.unwrap_or_default(),
        }
    }
}

/// Who owns each of `modules` now. A main file that cannot be understood takes nothing.
pub(crate) fn read_ownership(launch: &Launch, modules: Vec<String>) -> Ownership {
    let (layout, mut disk) = (Layout::new(launch, modules), Disk::default());
    let files = survey(&layout, &BTreeSet::new(), &Snapshot::new(), &mut disk, &mut Watches::default());
    Beside::default().decide(layout.modules.iter(), &layout, &files, &main_in(&files).unwrap_or_default(), &mut disk)
}

/// Our own main file, if it is there and can be understood.
pub(super) fn main_in(files: &Snapshot) -> Option<MainFile> {
    MainFile::parse(files.get(&Role::Main)?.content.as_ref().ok()?).ok()
}

/// The peer that has `module`. One that go.d has gained since our list was made is known by its file there.
pub(super) fn peer_with(module: &str, files: &Snapshot) -> Option<Peer> {
    let has_file = || files.contains_key(&Role::Module(module.to_owned()).of(Some(Peer::GoD)));
    Peer::with_module(module).or_else(|| has_file().then_some(Peer::GoD))
}

/// A peer that is given a directory of its own may go by other files than we see.
fn check_roots(peer: Peer, Layout { plugin, roots, daemon, .. }: &Layout) -> Result<(), Problem> {
    let ours = daemon.file.config_dirs(plugin);
    let is_foreign = |dir: &PathBuf| !ours.contains(dir) && roots.iter().all(|root| root != dir);
    let Some(dir) = daemon.file.config_dirs(peer.name()).into_iter().find(is_foreign) else { return Ok(()) };
    let file = roots.user().last().unwrap_or(roots.stock()).join("netdata.conf");
    let why = format!(
        "{peer} has `-c {}` in its `command options`; give {plugin} the same (every module counts as on in {peer})",
        dir.display()
    );
    Err(Problem::at(Severity::Warning, &file, None, why))
}

fn read_main(peer: Peer, Sighting { path, content, .. }: &Sighting) -> Result<PeerFile, Problem> {
    let flaw = |line, message| Problem::at(Severity::Warning, path, line, message);
    // The peer has capabilities, and may well read what we cannot.
    let bytes =
        content.as_ref().map_err(|cause| flaw(None, format!("{cause} (every module counts as on in {peer})")))?;
    PeerFile::parse(bytes).map_err(|it| flaw(it.line(), format!("{it} ({peer} drops the file and runs every module)")))
}
