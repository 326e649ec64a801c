//! Which plugin runs each module: this one, or a [`Peer`] that is installed beside it.
//!
//! | The peer that has the module | Under `take:` | [`Owner`] | Files and ids |
//! | --- | --- | --- | --- |
//! | runs it | either | `Peer` | The peer's |
//! | does not, or is absent | yes | `Taken` | The peer's, in place |
//! | does not, or is absent | no | `Own` | Ours |
//! | There is none, or this plugin has its name | either | `Own` | Ours |
//!
//! A peer runs a module if its executable is in a plugins directory, `netdata.conf` lets the daemon start it, and its
//! main file, [as it reads that itself](PeerFile), has the module on. Doubt counts as yes.
//!
//! # Moving a module
//!
//! The plugin follows its own and the peer's main file within a second (after `SIGHUP` with `watch: no`), and stays
//! alive beside a peer even with no module. The peer reads its file only when it starts, and `SIGTERM` has the daemon
//! start it again.
//!
//! - **To take:** add it to `take:`, then turn it off in the peer's file, then restart the peer. While a process of the
//!   peer that is older than that edit lives, the module is `Leaving` and is not started here, unless that process
//!   has been seen without it. `take:` switches a module on even with `default_run: no`, though not against
//!   its own `no` under `modules:`.
//! - **To release:** turn it on in the peer's file, restart the peer *only when this plugin has let go*, and then remove
//!   it from `take:`, which has no effect by then. Otherwise our farewell would delete the ids that the peer has just
//!   created. The `release` command does not wait for a farewell: it ends this plugin before it edits the file.
//! - A peer that is left with no module, as scripts.d is without `nagios`, tells the daemon not to start it again. Only a
//!   restart of the daemon brings it back.
//!
//! No saved file is touched either way: the daemon replays saved jobs to whoever creates their ids.

mod daemon;
mod exporters;
mod process;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use gleaner_config::Peer;
use gleaner_config::PeerFile;

pub use self::daemon::Daemon;
pub use self::exporters::Unfound;
pub use self::process::Process;
pub use crate::files::{Foreseen, Prospect};
use crate::{Launch, Problem};

/// Who runs a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// This peer does, so we must not.
    Peer(Peer),
    /// The files say that this peer does not, but its process with this id has yet to restart and hear of that. Only a
    /// plugin that the same daemon has started finds this out. There is no id if `/proc` hides the process.
    Leaving(Peer, Option<u32>),
    /// We do if it is switched on, with this peer's files and ids.
    Taken(Peer),
    /// We do if it is switched on, with our own.
    Own,
}

impl Owner {
    /// The peer that keeps the module from us.
    pub fn holder(self) -> Option<Peer> {
        match self {
            Self::Peer(peer) | Self::Leaving(peer, _) => Some(peer),
            Self::Taken(_) | Self::Own => None,
        }
    }

    /// The peer whose files and ids we use.
    pub fn taken_from(self) -> Option<Peer> {
        if let Self::Taken(peer) = self { Some(peer) } else { None }
    }
}

/// What the files say of one peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installation {
    /// Its executable, if a plugins directory has one.
    pub executable: Option<PathBuf>,
    /// Whether `netdata.conf` lets the daemon start it.
    pub is_allowed: bool,
    /// The one module to which `netdata.conf` confines it, whatever its main file says.
    pub only_module: Option<String>,
    /// Its main file, the user's or else the stock one, if there is one.
    pub main_file: Option<PathBuf>,
    /// What it makes of that file.
    pub main: PeerFile,
    /// Why that is the default whatever the file says.
    pub flaw: Option<Problem>,
}

impl Installation {
    /// Whether the daemon starts it.
    pub fn is_started(&self) -> bool {
        self.executable.is_some() && self.is_allowed
    }

    /// Whether it runs `module`, if it has it, once it has been restarted.
    pub fn runs(&self, module: &str) -> bool {
        self.is_started() && self.would_run(module)
    }

    pub(crate) fn would_run(&self, module: &str) -> bool {
        match &self.only_module {
            Some(only) => self.main.is_enabled() && only == module,
            None => self.main.runs(module),
        }
    }
}

/// Where one module stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    /// The peer that has such a module, installed or not. It is never the one that this plugin stands in for.
    pub peer: Option<Peer>,
    /// Whether our main file has it under `take:`.
    pub is_listed: bool,
    /// Who runs it.
    pub owner: Owner,
}

/// Who runs each of this plugin's modules.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ownership {
    /// Every peer, installed or not, but the one that this plugin stands in for.
    pub peers: BTreeMap<Peer, Installation>,
    /// Every module of this plugin, switched on or not.
    pub modules: BTreeMap<String, Standing>,
}

impl Ownership {
    /// Reads the files as the plugin does, and blocks. `modules` is every module of the plugin.
    pub fn read<'m>(launch: &Launch, modules: impl IntoIterator<Item = &'m str>) -> Self {
        crate::files::read_ownership(launch, modules.into_iter().map(String::from).collect())
    }

    /// Who runs `module`, if this plugin has it.
    pub fn owner(&self, module: &str) -> Option<Owner> {
        self.modules.get(module).map(|standing| standing.owner)
    }

    /// Why `module` has the owner that it has, as a clause such as "go.d is not installed".
    pub fn why(&self, module: &str) -> String {
        let Some(Standing { peer: Some(peer), owner, .. }) = self.modules.get(module) else {
            return "no other plugin has it".to_owned();
        };
        let installation = &self.peers[peer];
        match owner {
            Owner::Peer(_) if installation.only_module.is_some() => {
                format!("netdata.conf starts {peer} with `-m {module}`")
            }
            Owner::Peer(_) => match installation.flaw.as_ref().and_then(|flaw| flaw.file.as_ref()?.file_name()) {
                Some(file) => format!("{} has a flaw, so {peer} may run it", file.display()),
                None => format!("{peer} runs it"),
            },
            Owner::Leaving(_, Some(pid)) => {
                format!("{peer} (process {pid}) has not been restarted since it lost the module")
            }
            Owner::Leaving(_, None) => {
                format!("/proc hides whether {peer} has been restarted since it lost the module")
            }
            Owner::Taken(_) => format!("it is taken from {peer}"),
            Owner::Own if installation.executable.is_none() => format!("{peer} is not installed"),
            Owner::Own if !installation.is_allowed => format!("netdata.conf turns {peer} off"),
            Owner::Own => format!("it is off in {peer}"),
        }
    }

    /// Enters `module` by the table. `peer` is the one that has it.
    pub(crate) fn assign(&mut self, module: &str, peer: Option<Peer>, is_listed: bool) {
        let peer = peer.filter(|peer| self.peers.contains_key(peer));
        let owner = match peer {
            Some(peer) if self.peers[&peer].runs(module) => Owner::Peer(peer),
            Some(peer) if is_listed => Owner::Taken(peer),
            Some(_) | None => Owner::Own,
        };
        self.modules.insert(module.to_owned(), Standing { peer, is_listed, owner });
    }
}
