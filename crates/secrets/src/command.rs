//! Running a program for its output, within limits.

use std::path::Path;
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::blocking::Blocking;
use crate::error::Cause;
use crate::{MAX_BYTES, MAX_TIME};

/// How long output is still awaited once the program has ended. An agent that it has left running keeps the pipe open.
const LINGER: Duration = Duration::from_millis(200);

/// How many programs may be in their first second.
const STARTING: usize = 16;
const START: Duration = Duration::from_secs(1);

/// Keeps a thousand jobs from starting a thousand programs at once, and programs that hang from holding up the rest.
#[derive(Debug)]
pub(crate) struct Starts(Semaphore);

impl Default for Starts {
    fn default() -> Self {
        Self(Semaphore::new(STARTING))
    }
}

impl Starts {
    /// Begins `work` when it is its turn.
    pub(crate) async fn admit<T>(&self, work: impl Future<Output = T>) -> T {
        let (turn, mut work) = (self.0.acquire().await, pin!(work));
        let early = timeout(START, &mut work).await;
        drop(turn);
        match early {
            Ok(outcome) => outcome,
            Err(_) => work.await,
        }
    }
}

/// The standard output of a program that succeeds. It gets no input, and its standard error is thrown away.
///
/// If it overruns a limit, or this future is dropped, it is killed with all of its process group.
pub(crate) async fn run(program: &Path, arguments: &[&str], blocking: Blocking) -> Result<Vec<u8>, Cause> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
    let runtime = Handle::current();
    // Starting it waits until it has been loaded from its disk.
    let start = blocking.run(move || {
        let _driver = runtime.enter();
        command.spawn().map(Leader).map_err(|error| Cause::Spawn(error.into()))
    });
    timeout(MAX_TIME, async { start.await?.output().await }).await.map_err(|_| Cause::TimedOut)?
}

/// A program at the head of a process group of its own.
struct Leader(Child);

impl Leader {
    async fn output(mut self) -> Result<Vec<u8>, Cause> {
        let mut pipe = self.0.stdout.take().expect("it was asked for").take(MAX_BYTES as u64 + 1);
        let mut output = Vec::new();
        let status = {
            let mut reading = pin!(async {
                pipe.read_to_end(&mut output).await?;
                if pipe.limit() == 0 { Err(Cause::TooLarge) } else { Ok(()) }
            });
            tokio::select! {
                read = &mut reading => {
                    read?;
                    self.0.wait().await?
                }
                status = self.0.wait() => timeout(LINGER, reading).await.unwrap_or(Ok(())).and(Ok(status?))?,
            }
        };
        if status.success() { Ok(output) } else { Err(Cause::Exit(status)) }
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        // It has an id only until it is reaped, and until then no other group can have that id.
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            _ = kill_process_group(group, Signal::KILL);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn programs_start_in_turns_that_last_at_most_a_second() {
        for (takes, pace) in [(100, 100), (10_000, 1000)] {
            let (starts, began) = (Starts::default(), Instant::now());
            let program = async || (began.elapsed().as_millis(), sleep(Duration::from_millis(takes)).await).0;
            let times = join_all((0..3 * STARTING).map(|_| starts.admit(program()))).await;
            assert_eq!(times, [[0; STARTING], [pace; STARTING], [2 * pace; STARTING]].concat());
        }
    }
}
