//! Calls to the file system that may never return, as on a dead mount.

use std::io;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};
use std::time::Duration;

use gleaner_runtime::Context;

/// How long one call may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

/// With this many threads lost, no path is tried until one of them returns.
const MAX_STUCK: usize = 16;

type Call = Box<dyn FnOnce() + Send>;

/// Makes each call on a helper thread, and leaves that thread behind if the call overruns. Until it returns, its path
/// and all below it fail at once. The default has no helper and waits for as long as a call takes.
#[derive(Default)]
pub(super) struct Disk {
    context: Option<Context>,
    patience: Duration,
    helper: Option<Sender<Call>>,
    /// Each call that overran holds the only strong reference to its path.
    stuck: Vec<Weak<Path>>,
}

impl Disk {
    pub(super) fn guarded(context: Context, patience: Duration) -> Self {
        Self { context: Some(context), patience, ..Self::default() }
    }

    pub(super) fn visit<T: Send + 'static>(
        &mut self,
        path: &Path,
        call: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        self.stuck.retain(|stuck| stuck.strong_count() > 0);
        let is_below = |stuck: &Weak<Path>| stuck.upgrade().is_some_and(|stuck| path.starts_with(stuck));
        if self.stuck.len() >= MAX_STUCK || self.stuck.iter().any(is_below) {
            return Err(no_answer());
        }
        let Some(helper) = self.helper.take().or_else(|| self.start_helper()) else { return call(path) };

        let path = Arc::<Path>::from(path);
        let while_it_runs = Arc::downgrade(&path);
        let (answer, answered) = mpsc::sync_channel(1);
        // If either end has gone, the wait below says so, or is over already.
        helper.send(Box::new(move || drop(answer.send(call(&path))))).ok();
        match answered.recv_timeout(self.patience) {
            Ok(result) => {
                self.helper = Some(helper);
                result
            }
            Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => {
                self.stuck.push(while_it_runs);
                Err(no_answer())
            }
        }
    }

    /// Lets the helper thread end. The next call starts another.
    pub(super) fn rest(&mut self) {
        self.helper = None;
    }

    fn start_helper(&self) -> Option<Sender<Call>> {
        let (helper, calls) = mpsc::channel::<Call>();
        self.context.as_ref()?.thread("disk", move || calls.into_iter().for_each(|call| call())).ok()?;
        Some(helper)
    }
}

fn no_answer() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "the file system does not answer")
}

#[cfg(test)]
mod tests {
    use gleaner_runtime::Owner;

    use super::*;

    #[test]
    fn a_call_that_hangs_costs_only_the_paths_below_it_and_only_until_it_returns() {
        let owner = Owner::builder("test").current_thread().build().unwrap();
        let mut disk = Disk::guarded(owner.context(), Duration::ZERO);
        let (release, released) = mpsc::channel::<()>();
        let hung = disk.visit(Path::new("dead"), move |_| Ok(released.recv()));
        assert_eq!(hung.unwrap_err().kind(), io::ErrorKind::TimedOut);

        disk.patience = Duration::from_secs(60);
        let mut answers = |path| disk.visit(Path::new(path), |_| Ok(())).is_ok();
        assert!(!answers("dead/file") && answers("deadline"));
        drop(release);
        while !answers("dead/file") {
            std::thread::yield_now();
        }
    }
}
