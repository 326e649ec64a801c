//! Which modules a peer's running process is known to lack, kept so that a restart of this plugin alone forgets nothing.
//!
//! A peer reads its switches once, so what is true of a process stays true until it ends. Without this file a module
//! would wait whenever the peer's main file is newer than the process, whatever the edit was about.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use tracing::warn;

use super::disk::Disk;
use crate::ownership::Process;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cleared {
    /// A process is unique only within one run of the machine.
    boot: String,
    processes: Vec<(Process, BTreeSet<String>)>,
}

impl Cleared {
    pub(super) fn new(processes: Vec<(Process, BTreeSet<String>)>) -> Self {
        Self { boot: fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default(), processes }
    }

    /// A file that is damaged, or from before the machine started, clears nothing.
    pub(super) fn read(path: &Path, disk: &mut Disk) -> Self {
        let (bytes, nothing) = (disk.visit(path, |path| fs::read(path)).unwrap_or_default(), Self::new(Vec::new()));
        let kept = serde_json::from_slice::<Self>(&bytes).ok();
        kept.filter(|kept| !kept.boot.is_empty() && kept.boot == nothing.boot).unwrap_or(nothing)
    }

    pub(super) fn lacks(&self, process: Process, module: &str) -> bool {
        self.processes.iter().any(|(known, modules)| *known == process && modules.contains(module))
    }

    /// It need not outlast a loss of power, as no process does.
    pub(super) fn write(&self, path: &Path, disk: &mut Disk) {
        let written = serde_json::to_vec(self).map_err(io::Error::from).and_then(|bytes| {
            disk.visit(path, move |path| {
                let staged = path.with_extension("new");
                fs::write(&staged, &bytes).and_then(|()| fs::rename(&staged, path))
            })
        });
        if let Err(cause) = written {
            warn!("{}: {cause}; if this plugin restarts alone, modules may wait for their peer", path.display());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_only_for_the_same_process_since_the_same_boot() {
        let (directory, mut disk) = (tempfile::tempdir().unwrap(), Disk::default());
        let path = directory.path().join("p-beside.json");
        let [own, other] = [std::process::id(), 1].map(|pid| Process::with_id(pid).unwrap());
        let cleared = Cleared::new(vec![(own, ["nginx".to_owned()].into())]);
        cleared.write(&path, &mut disk);
        let read = Cleared::read(&path, &mut disk);
        assert_eq!(
            [read.lacks(own, "nginx"), read.lacks(own, "ping"), read.lacks(other, "nginx")],
            [true, false, false]
        );

        Cleared { boot: "an earlier one".to_owned(), ..cleared }.write(&path, &mut disk);
        assert!(!Cleared::read(&path, &mut disk).lacks(own, "nginx"));
        fs::write(&path, "{\"boot").unwrap();
        assert!(!Cleared::read(&path, &mut disk).lacks(own, "nginx"));
    }
}
