//! Finds a plugin that the daemon has started, and ends it.
//!
//! A plugin that leaves on SIGTERM exits with 0, and the daemon starts it again after its `update every`, or after ten
//! times that if it has never collected anything.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use gleaner_host::ownership::Process;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use super::Failure;

/// go.d allows itself 10 s to stop.
const PATIENCE: Duration = Duration::from_secs(15);
const BETWEEN_LOOKS: Duration = Duration::from_millis(10);

/// One plugin of one installation. The machine may have others, in containers or under another prefix.
#[derive(Clone, Debug)]
pub(super) struct Plugin {
    pub(super) name: String,
    pub(super) executable: PathBuf,
    /// What the daemon gives it as `NETDATA_USER_CONFIG_DIR`.
    pub(super) config_dir: PathBuf,
}

impl Plugin {
    /// Fails if one may be running that cannot be identified or signalled.
    pub(super) fn processes(&self) -> Result<Vec<Process>, Failure> {
        let cannot = |what: String| {
            let fix = "run this as root, or stop Netdata first";
            Failure::new(format!("{} has to be restarted, but {what}; {fix}", self.name))
        };
        let entries = fs::read_dir("/proc").map_err(|cause| cannot(format!("/proc cannot be read: {cause}")))?;
        if Process::with_id(1).is_none() {
            return Err(Failure::new(format!("/proc hides whether {} is running; run this as root", self.name)));
        }
        let mut found = Vec::new();
        for process in entries.flatten().filter_map(|it| Process::with_id(it.file_name().to_str()?.parse().ok()?)) {
            match self.is(process) {
                Ok(is_it) => found.extend(is_it.then_some(process)),
                Err(cause) if cause.kind() == ErrorKind::PermissionDenied && process.is_alive() => {
                    return Err(cannot(format!("there is no access to process {}", process.pid)));
                }
                // It has ended meanwhile, or its directory is not there.
                Err(_) => {}
            }
        }
        Ok(found)
    }

    /// Whether one runs that cannot have seen the latest change to `file` at its start.
    pub(super) fn is_behind(&self, file: &Path) -> Result<bool, Failure> {
        let Ok(file) = fs::metadata(file) else { return Ok(false) };
        Ok(self.processes()?.iter().any(|process| process.predates(&file)))
    }

    /// Returns when all that ran have ended, so that nothing more comes from them.
    pub(super) fn stop(&self) -> Result<(), Failure> {
        for process in self.processes()? {
            let failure = |what| Failure::new(format!("{} (process {}) {what}", self.name, process.pid));
            match id_of(process).and_then(|id| kill_process(id, Signal::TERM)) {
                Ok(()) | Err(Errno::SRCH) => {}
                Err(cause) => return Err(failure(format!("cannot be signalled: {cause}"))),
            }
            let deadline = Instant::now() + PATIENCE;
            while process.is_alive() {
                if Instant::now() > deadline {
                    return Err(failure(format!("has not ended in {} s; restart Netdata", PATIENCE.as_secs())));
                }
                sleep(BETWEEN_LOOKS);
            }
        }
        Ok(())
    }

    fn is(&self, process: Process) -> io::Result<bool> {
        // All may read a command line. It proves nothing, but spares us the processes that we may not look into.
        let command_line = fs::read(file_of(process, "cmdline")).unwrap_or_default();
        let mut words = command_line.split(|&byte| byte == 0).map(|word| Path::new(OsStr::from_bytes(word)));
        let program = words.next().filter(|program| program.file_name() == self.executable.file_name());
        // The daemon passes the interval first, which tells the plugin from one of its commands.
        let has_interval = words.next().and_then(Path::to_str).is_some_and(|word| word.parse::<u32>().is_ok());
        if !has_interval || program.is_none_or(|program| real(program) != real(&self.executable)) {
            return Ok(false);
        }
        // An upgrade replaces the file under a running plugin.
        let running = fs::read_link(file_of(process, "exe"))?.into_os_string();
        let running = running.as_bytes().strip_suffix(b" (deleted)").unwrap_or(running.as_bytes());
        let environment = fs::read(file_of(process, "environ"))?;
        let given = environment.split(|&byte| byte == 0).find_map(|it| it.strip_prefix(b"NETDATA_USER_CONFIG_DIR=/"));
        let Some(given) = given.filter(|_| running == real(&self.executable).as_os_str().as_bytes()) else {
            return Ok(false);
        };
        // The same path is another directory in a container.
        let theirs = fs::metadata(file_of(process, "root").join(OsStr::from_bytes(given)))?;
        let ours = fs::metadata(&self.config_dir)?;
        if (theirs.dev(), theirs.ino()) != (ours.dev(), ours.ino()) {
            return Ok(false);
        }
        test_kill_process(id_of(process)?)?;
        Ok(process.is_alive())
    }
}

/// Whether its executable has been replaced since it started.
pub(super) fn is_outdated(process: Process) -> bool {
    fs::read_link(file_of(process, "exe")).is_ok_and(|path| path.as_os_str().as_bytes().ends_with(b" (deleted)"))
}

fn id_of(process: Process) -> Result<Pid, Errno> {
    process.pid.try_into().ok().and_then(Pid::from_raw).ok_or(Errno::SRCH)
}

fn file_of(process: Process, name: &str) -> PathBuf {
    format!("/proc/{}/{name}", process.pid).into()
}

/// A path with no symbolic link in it, even if its file has been removed.
fn real(path: &Path) -> PathBuf {
    let of_parent = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(of_parent).unwrap_or_else(|| path.to_owned())
}
