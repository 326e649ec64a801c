//! A peer's running processes, as `/proc` shows them.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::parent_id;
use std::path::Path;
use std::time::{Duration, SystemTime};

use gleaner_config::Peer;
use serde::{Deserialize, Serialize};

use super::Daemon;

/// Linux counts in hundredths of a second here, whatever its timer.
const TICK: Duration = Duration::from_millis(10);
/// Covers the rounding of the two clocks that give a process's age. No peer reads its file sooner.
const SLACK: Duration = Duration::from_millis(30);

/// One process. Another that gets its id later is not equal to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// Its id.
    pub pid: u32,
    /// In ticks since the machine started.
    started: u64,
}

impl Process {
    /// The `peer` that our own parent has started. That of an agent in a container is none of our business.
    pub(crate) fn sibling(peer: Peer, daemon: &Daemon) -> Option<Self> {
        let (entries, parent) = (fs::read_dir("/proc").ok()?.flatten(), parent_id());
        let stats = entries.filter_map(|entry| Stat::read(entry.file_name().to_str()?.parse().ok()?));
        // The command line comes last, as reading it can wait for the process. Capabilities hide `exe` from us.
        let is_from_there = |process: &Self| {
            let words = fs::read(format!("/proc/{}/cmdline", process.pid)).unwrap_or_default();
            let program = words.split(|&byte| byte == 0).next().unwrap_or_default();
            daemon.places_of(peer).any(|place| place == Path::new(OsStr::from_bytes(program)))
        };
        let siblings = stats.filter(|stat| stat.parent == parent && stat.name.starts_with(peer.name()));
        siblings.map(|stat| stat.process).find(is_from_there)
    }

    /// The one that has this id now.
    pub fn with_id(pid: u32) -> Option<Self> {
        Stat::read(pid).map(|stat| stat.process)
    }

    /// Whether it has not ended.
    pub fn is_alive(self) -> bool {
        Stat::read(self.pid).is_some_and(|stat| stat.process == self)
    }

    /// Whether its `/proc` is mounted with `hidepid`, which hides a peer that is setuid or has capabilities.
    pub fn is_blind(self) -> bool {
        fs::read(format!("/proc/{}/mountinfo", self.pid)).is_ok_and(|it| has_hidepid(&String::from_utf8_lossy(&it)))
    }

    /// Whether it was running before the last change to `file`. That is not the time of modification, which a copy can
    /// bring with it.
    pub fn predates(self, file: &fs::Metadata) -> bool {
        let since = Duration::new(file.ctime().try_into().unwrap_or(0), file.ctime_nsec().try_into().unwrap_or(0));
        self.ran_before(SystemTime::UNIX_EPOCH + since)
    }

    /// A `moment` in the future says only that the clock has been set back.
    fn ran_before(self, moment: SystemTime) -> bool {
        let age = || {
            let uptime = fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
            Some(Duration::try_from_secs_f64(uptime).ok()?.saturating_sub(TICK.mul_f64(self.started as f64)))
        };
        age().zip(moment.elapsed().ok()).is_some_and(|(age, since)| age > since + SLACK)
    }
}

/// The kernel leaves the option out where it is off. Of several mounts at one place, the last is on top.
fn has_hidepid(mountinfo: &str) -> bool {
    mountinfo
        .lines()
        .rfind(|line| line.split(' ').nth(4) == Some("/proc"))
        .is_some_and(|line| line.contains("hidepid="))
}

#[derive(Debug, PartialEq)]
struct Stat {
    process: Process,
    parent: u32,
    /// The first 15 bytes of the name of its executable.
    name: String,
}

impl Stat {
    fn read(pid: u32) -> Option<Self> {
        Self::parse(pid, &String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?))
    }

    /// There is none for a process that only waits to be reaped.
    fn parse(pid: u32, line: &str) -> Option<Self> {
        let (name, rest) = line.split_once('(')?.1.rsplit_once(')')?;
        let mut fields = rest.split_ascii_whitespace();
        fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
        let (parent, started) = (fields.next()?.parse().ok()?, fields.nth(17)?.parse().ok()?);
        Some(Self { process: Process { pid, started }, parent, name: name.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_anything_and_a_zombie_has_ended() {
        let line = |state| format!("7 (a) (b) {state} 5 7 7 0 -1 4194304 101 0 0 0 0 0 0 0 20 0 1 0 1100 3133440");
        let want = Stat { process: Process { pid: 7, started: 1100 }, parent: 5, name: "a) (b".to_owned() };
        assert_eq!([Stat::parse(7, &line("S")), Stat::parse(7, &line("Z"))], [Some(want), None]);
    }

    #[test]
    fn only_the_topmost_proc_can_hide_processes() {
        let mount = |place, options| format!("22 28 0:21 / {place} rw,nosuid shared:12 - proc proc {options}\n");
        let (plain, hiding) = (mount("/proc", "rw"), mount("/proc", "rw,hidepid=invisible"));
        let cases = [plain.clone() + &hiding, hiding + &plain, plain + &mount("/jail/proc", "rw,hidepid=2")];
        assert_eq!(cases.map(|it| has_hidepid(&it)), [true, false, false]);
    }

    #[test]
    fn a_process_predates_only_what_has_happened_since_it_started() {
        let own = Stat::read(std::process::id()).unwrap().process;
        let (first, now, day) = (Process { started: 0, ..own }, SystemTime::now(), Duration::from_secs(86_400));
        assert!(own.is_alive() && !first.is_alive());
        assert_eq!(
            [first.ran_before(now), own.ran_before(now - day), first.ran_before(now + day)],
            [true, false, false]
        );
    }
}
