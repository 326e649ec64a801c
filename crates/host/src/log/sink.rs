//! Lines on their way to standard error. If nobody reads it, lines are lost and counted, and collection goes on.

use std::io::Write;
use std::mem;
use std::time::{Duration, Instant};

use crate::sync::Monitor;

const CAPACITY: usize = 1 << 20;

#[derive(Debug, Default)]
pub(super) struct Sink(Monitor<State>);

#[derive(Debug, Default)]
struct State {
    lines: String,
    lost: u64,
    /// From the first line of a burst until the last has been written.
    is_busy: bool,
}

impl Sink {
    pub(super) fn push(&self, line: &str) {
        let mut state = self.0.lock();
        if state.lines.len() + line.len() > CAPACITY {
            state.lost += 1;
        } else {
            state.lines.push_str(line);
        }
        if !mem::replace(&mut state.is_busy, true) {
            drop(state);
            self.0.notify();
        }
    }

    /// The body of the log's thread.
    pub(super) fn write_to(&self, mut stderr: impl Write) {
        loop {
            // Standard error is shared with the daemon and its other plugins, and only a short write is atomic.
            for line in self.take().split_inclusive('\n') {
                // There is nowhere to report a failure to.
                stderr.write_all(line.as_bytes()).ok();
            }
            let mut state = self.0.lock();
            state.is_busy = !state.lines.is_empty() || state.lost > 0;
            if !state.is_busy {
                self.0.notify();
                drop(self.0.sleep(state, Duration::MAX));
            }
        }
    }

    pub(super) fn flush(&self, deadline: Instant) {
        self.0.wait_for(deadline, |state| !state.is_busy);
    }

    /// Takes the waiting lines, and logs how many did not fit.
    pub(super) fn take(&self) -> String {
        let mut state = self.0.lock();
        let (lines, lost) = (mem::take(&mut state.lines), mem::take(&mut state.lost));
        drop(state);
        if lost > 0 {
            tracing::error!("lost {lost} log lines, because standard error was not being read");
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unread_log_levels_off_and_owns_up() {
        let (_guard, lines) = crate::log::capture();
        let filler = "x".repeat(1000);
        (0..2000).for_each(|_| tracing::warn!("{filler}"));
        let kept = lines();
        assert!(kept.len() <= CAPACITY);
        assert!(lines().contains(&format!("lost {} log lines", 2000 - kept.lines().count())));
    }
}
