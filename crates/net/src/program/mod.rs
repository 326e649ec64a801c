//! Running a program for its output, within limits.
//!
//! [`run`] is for a helper whose output is awaited at once. [`supervise`] is for a script that a job names: it holds
//! the script to the rule of [`check_ownership`], and leaves nothing of it behind. Neither passes on a capability.

mod ownership;
mod privilege;
mod supervised;
mod tether;

use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::time::timeout;

pub use self::ownership::{Distrust, check_file_ownership, check_ownership};
pub use self::privilege::{renounce_capabilities, renounce_setuid};
pub use self::supervised::{Ended, Script, supervise};
use self::tether::Tether;
use crate::Blocking;

/// How long output is still awaited once the program has ended. An agent that it has left running keeps the pipe open.
const LINGER: Duration = Duration::from_millis(200);

/// What one run may take.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// From the call to the last byte.
    pub time: Duration,
    /// Of standard output.
    pub bytes: usize,
}

/// Why a program gave no output. Each reads as the rest of a sentence that begins with its name.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Someone other than root could have changed it.
    #[error("is not run, as {0}")]
    Distrusted(#[from] Distrust),
    /// It never ran.
    #[error("cannot be started: {0}")]
    Spawn(io::Error),
    /// Its pipe or its status was lost.
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    /// It overran [`Limits::bytes`].
    #[error("gives more than {} MiB", .0 >> 20)]
    TooLarge(usize),
    /// It overran [`Limits::time`].
    #[error("gave no result in {} seconds", .0.as_secs_f64())]
    TimedOut(Duration),
    /// It ended, but not with success.
    #[error("has failed ({0}); run it as the plugin's user to see why")]
    Exit(ExitStatus),
}

/// The executable file of this name in the first of `folders` that has one. It blocks.
///
/// Relative folders are passed over, since they would run whatever lies in the working directory.
pub fn find(name: &str, folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let mut places = folders.into_iter().filter(|folder| folder.is_absolute()).map(|folder| folder.join(name));
    places.find(|place| place.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0))
}

/// The standard output of a program that succeeds. It gets no input, and its standard error is thrown away.
///
/// If it overruns a limit, this future is dropped, or the plugin is killed, it is killed with all of its process group.
pub async fn run(
    program: &Path,
    arguments: &[impl AsRef<OsStr>],
    limits: Limits,
    blocking: Blocking,
) -> Result<Vec<u8>, Failure> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
    let runtime = Handle::current();
    // Starting it waits until it has been loaded from its disk.
    let start = blocking.run(move || {
        let _driver = runtime.enter();
        Leader::start(&mut command).map_err(Failure::Spawn)
    });
    let output = async { start.await.map_err(io::Error::other)??.output(limits.bytes).await };
    timeout(limits.time, output).await.map_err(|_| Failure::TimedOut(limits.time))?
}

/// A program at the head of a process group of its own.
struct Leader {
    child: Child,
    _tether: Tether,
}

impl Leader {
    fn start(command: &mut Command) -> io::Result<Self> {
        let tether = Tether::new()?;
        let child = privilege::unprivileged(|| command.spawn())?;
        tether.tie(child.id().expect("it has not been waited for"));
        Ok(Self { child, _tether: tether })
    }

    async fn output(mut self, limit: usize) -> Result<Vec<u8>, Failure> {
        let mut pipe = self.child.stdout.take().expect("it was asked for").take(limit as u64 + 1);
        let mut output = Vec::new();
        let status = {
            let mut reading = pin!(async {
                pipe.read_to_end(&mut output).await?;
                if pipe.limit() == 0 { Err(Failure::TooLarge(limit)) } else { Ok(()) }
            });
            tokio::select! {
                read = &mut reading => {
                    read?;
                    self.child.wait().await?
                }
                status = self.child.wait() => timeout(LINGER, reading).await.unwrap_or(Ok(())).and(Ok(status?))?,
            }
        };
        if status.success() { Ok(output) } else { Err(Failure::Exit(status)) }
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        // It has an id only until it is reaped, and until then no other group can have that id.
        if let Some(group) = self.child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            _ = kill_process_group(group, Signal::KILL);
        }
    }
}
