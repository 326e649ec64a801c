//! Running a job's script under the eye of a thread, so that its limits hold between collections too.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use gleaner_runtime::Isolated;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, PidfdFlags, Signal, WaitId, WaitIdOptions, kill_process_group, pidfd_open, waitid};
use wait4::{ResUse, Wait4};

use super::privilege::unprivileged;
use super::tether::Tether;
use super::{Failure, LINGER, Limits, check_ownership};

/// How often a script is looked at on a kernel that has no descriptor to tell of its end.
const LOOK_EVERY: Duration = Duration::from_millis(10);

/// What to run. No shell reads any of it.
pub struct Script {
    /// An absolute path. The script is called by this name, as some do what the name of a link to them says.
    pub program: PathBuf,
    /// Each is one argument.
    pub arguments: Vec<String>,
    /// All of its environment. Of two with one name, the later holds.
    pub environment: Vec<(String, String)>,
    /// Where it starts, if not where the plugin is.
    pub directory: Option<PathBuf>,
}

/// A script that has run.
#[derive(Debug)]
pub struct Ended {
    /// Its status and standard output, or the limit that it overran.
    pub outcome: Result<(ExitStatus, Vec<u8>), Failure>,
    /// From its start to its end.
    pub took: Duration,
    /// Its processor time, with that of the children that it waited for.
    pub cpu: Duration,
    /// The most bytes that it, or one of those, had in memory.
    pub peak_memory: u64,
}

/// Runs a script that passes [`check_ownership`]. It gets no input, and its standard error is thrown away.
///
/// Once this future has been polled, the script goes on whether or not it is polled again. Its whole process group is
/// killed when it ends, when it overruns a limit, when the future is dropped, or when the plugin is killed.
pub async fn supervise(script: Script, limits: Limits, isolated: Isolated) -> Result<Ended, Failure> {
    let (leash, _held_until_dropped) = io::pipe().map_err(Failure::Spawn)?;
    let run = move || {
        check_ownership(&script.program)?;
        let (began, tether) = (Instant::now(), Tether::new().map_err(Failure::Spawn)?);
        let mut child = script.start().map_err(Failure::Spawn)?;
        tether.tie(child.id());
        let output = Watch::new(&mut child, leash).until_the_end(began + limits.time, limits);
        let took = began.elapsed();
        // Until it is reaped, no other group can have its id. It is killed by itself too, in case it has left.
        _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        _ = child.kill();
        let ResUse { status, rusage } = child.wait4()?;
        let outcome = output.map(|output| (status, output));
        Ok(Ended { outcome, took, cpu: rusage.utime + rusage.stime, peak_memory: rusage.maxrss })
    };
    isolated.run(run).await.map_err(|error| Failure::Spawn(io::Error::other(error)))?
}

impl Script {
    fn start(self) -> io::Result<Child> {
        let mut command = Command::new(self.program);
        command.args(self.arguments).env_clear().envs(self.environment).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        if let Some(directory) = self.directory {
            command.current_dir(directory);
        }
        unprivileged(|| command.spawn())
    }
}

/// All that can end the wait for a script.
struct Watch {
    pid: Pid,
    /// Its other end is closed when the caller has gone.
    leash: PipeReader,
    /// Until every process has closed it.
    stdout: Option<ChildStdout>,
    /// Becomes readable when the script ends.
    end: Option<OwnedFd>,
}

impl Watch {
    fn new(child: &mut Child, leash: PipeReader) -> Self {
        let pid = Pid::from_child(child);
        let end = pidfd_open(pid, PidfdFlags::empty()).ok();
        Self { pid, leash, stdout: child.stdout.take(), end }
    }

    /// The output, once the script has ended. It is not reaped.
    fn until_the_end(mut self, mut deadline: Instant, limits: Limits) -> Result<Vec<u8>, Failure> {
        let (mut output, mut has_ended) = (Vec::new(), false);
        while !(has_ended && self.stdout.is_none()) {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                return if has_ended { Ok(output) } else { Err(Failure::TimedOut(limits.time)) };
            };
            if self.wait(if self.end.is_some() || has_ended { left } else { left.min(LOOK_EVERY) })? {
                self.read(&mut output)?;
            }
            if output.len() > limits.bytes {
                return Err(Failure::TooLarge(limits.bytes));
            }
            let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
            if !has_ended && waitid(WaitId::Pid(self.pid), only_look).map_err(io::Error::from)?.is_some() {
                (has_ended, self.end, deadline) = (true, None, Instant::now() + LINGER);
            }
        }
        Ok(output)
    }

    /// Waits for anything to happen, and tells whether standard output can be read.
    fn wait(&self, time: Duration) -> io::Result<bool> {
        let fds = [Some(self.leash.as_fd()), self.stdout.as_ref().map(AsFd::as_fd), self.end.as_ref().map(AsFd::as_fd)];
        let mut fds = Vec::from_iter(fds.into_iter().flatten().map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)));
        let time = Timespec::try_from(time).ok();
        retry_on_intr(|| poll(&mut fds, time.as_ref()))?;
        if !fds[0].revents().is_empty() {
            return Err(ErrorKind::Interrupted.into());
        }
        Ok(self.stdout.is_some() && !fds[1].revents().is_empty())
    }

    fn read(&mut self, output: &mut Vec<u8>) -> io::Result<()> {
        let mut chunk = [0; 4096];
        match self.stdout.as_mut().map_or(Ok(0), |stdout| stdout.read(&mut chunk))? {
            0 => self.stdout = None,
            length => output.extend_from_slice(&chunk[..length]),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use gleaner_runtime::Owner;

    use super::*;

    const LIMITS: Limits = Limits { time: Duration::from_secs(600), bytes: 1 << 20 };
    /// Starts a child that would outlast the test, and writes down both ids.
    const FORK: &str = "sleep 600 & echo $$ $! > next; mv next pids;";

    fn shell(text: &str, directory: &Path) -> Script {
        let (arguments, environment) = (vec!["-c".into(), text.into()], vec![("PATH".into(), "/usr/bin:/bin".into())]);
        Script { program: "/bin/sh".into(), arguments, environment, directory: Some(directory.into()) }
    }

    async fn eventually(condition: impl Fn() -> bool) {
        let began = Instant::now();
        while !condition() {
            assert!(began.elapsed() < Duration::from_secs(60));
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// The script must have been reaped. Its orphan is for init to reap.
    async fn nothing_is_left(directory: &Path) {
        let pids = fs::read_to_string(directory.join("pids")).unwrap();
        let (script, child) = pids.trim().split_once(' ').unwrap();
        let status = |pid| fs::read_to_string(format!("/proc/{pid}/stat")).ok();
        eventually(|| status(script).is_none() && status(child).is_none_or(|it| it.contains(") Z "))).await;
    }

    #[tokio::test]
    async fn however_a_script_ends_its_group_ends_with_it() {
        let owner = Owner::attach("test").unwrap();
        let hasty = Limits { time: Duration::from_secs(2), ..LIMITS };
        for (rest, limits, want) in [
            ("echo $HOME$0; exit 3", LIMITS, "exit status: 3 /bin/sh\n"),
            ("exec yes", LIMITS, "gives more than 1 MiB"),
            ("trap '' TERM; exec >&-; wait", hasty, "gave no result in 2 seconds"),
        ] {
            let directory = tempfile::tempdir().unwrap();
            let script = shell(&format!("{FORK} {rest}"), directory.path());
            let ended = supervise(script, limits, owner.context().isolated("job", 1)).await.unwrap();
            let shown = ended.outcome.map(|(status, output)| format!("{status} {}", String::from_utf8_lossy(&output)));
            assert_eq!(shown.unwrap_or_else(|failure| failure.to_string()), want);
            assert!(ended.peak_memory > 0);
            nothing_is_left(directory.path()).await;
        }
    }

    #[tokio::test]
    async fn a_script_runs_unpolled_until_its_future_is_dropped() {
        let (owner, directory) = (Owner::attach("test").unwrap(), tempfile::tempdir().unwrap());
        let script = shell(&format!("head -c 500000 /dev/zero; {FORK} wait"), directory.path());
        let mut run = Box::pin(supervise(script, LIMITS, owner.context().isolated("job", 1)));
        assert!(futures_util::FutureExt::now_or_never(&mut run).is_none());
        eventually(|| directory.path().join("pids").exists()).await;
        drop(run);
        nothing_is_left(directory.path()).await;
    }
}
