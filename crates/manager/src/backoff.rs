//! How long to leave a failing target alone.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use gleaner_wire::control::SourceType;

use crate::{FailureKind, JobSpec};

/// A running job keeps its pace through this many failures in a row, so that a short outage costs no extra samples.
const GRACE: u32 = 5;

/// The pauses, in seconds, of a discovered job that has never worked. A container is often found before its service is
/// ready, and nothing would bring it up again.
const WHILE_STARTING: [u64; 4] = [10, 30, 90, 270];

/// The longest pause, in seconds.
fn ceiling(kind: FailureKind, update_every: u32) -> u32 {
    update_every.max(if kind == FailureKind::Credentials { 600 } else { 60 })
}

/// The number of intervals from a running job's failed collection to its next, after `failures` in a row.
pub fn ticks_between_tries(update_every: u32, failures: u32, kind: FailureKind) -> u32 {
    let grace = if kind == FailureKind::Credentials { 1 } else { GRACE };
    2_u32.saturating_pow(failures.saturating_sub(grace)).min(ceiling(kind, update_every) / update_every.max(1))
}

/// A job's run of failed probes.
#[derive(Debug, Default)]
pub(crate) struct Streak {
    pub(crate) failures: u32,
}

impl Streak {
    /// Counts a failure, and returns the time until the next probe if there is to be one.
    pub(crate) fn fail(&mut self, spec: &JobSpec, kind: FailureKind, has_worked: bool, seed: u64) -> Option<Duration> {
        self.failures = self.failures.saturating_add(1);
        match spec.autodetection_retry {
            _ if kind <= FailureKind::Permanent => None,
            Some(0) => None,
            Some(seconds) => Some(Duration::from_secs(seconds.into())),
            None if spec.is_guess(has_worked) => {
                let may_be_starting = spec.source.kind == SourceType::Discovered && kind != FailureKind::Credentials;
                let pause = WHILE_STARTING.get(self.failures as usize - 1).filter(|_| may_be_starting);
                pause.copied().map(Duration::from_secs)
            }
            None => {
                let first = if kind == FailureKind::Credentials { spec.update_every } else { 1 };
                let seconds =
                    first.saturating_mul(2_u32.saturating_pow(self.failures - 1)).min(ceiling(kind, spec.update_every));
                // Up to a fifth less, so that jobs which lost their target together do not all return together.
                let mut hasher = DefaultHasher::new();
                (seed, &spec.full_name, self.failures).hash(&mut hasher);
                Some(Duration::from_millis(u64::from(seconds) * (1000 - hasher.finish() % 200)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_running_job_slows_down_to_a_ceiling() {
        use FailureKind::*;
        #[rustfmt::skip]
        let cases = [
            ("a minute at most",            1,   Transient,   [1, 1, 1, 1, 1, 2, 4, 8, 16, 32, 60, 60]),
            ("in whole intervals",          25,  Transient,   [1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2]),
            ("or the job's own interval",   300, Overdue,     [1; 12]),
            ("ten minutes for credentials", 1,   Credentials, [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 600, 600]),
        ];
        for (name, every, kind, want) in cases {
            assert_eq!((1..=12).map(|n| ticks_between_tries(every, n, kind)).collect::<Vec<_>>(), want, "{name}");
            assert_eq!(ticks_between_tries(every, u32::MAX, kind), want[11], "{name}");
        }
    }
}
