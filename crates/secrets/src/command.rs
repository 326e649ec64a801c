//! The programs that give secrets: how many start at once, and what each may take.

use std::pin::pin;
use std::time::Duration;

use gleaner_net::program::Limits;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::{MAX_BYTES, MAX_TIME};

pub(crate) const LIMITS: Limits = Limits { time: MAX_TIME, bytes: MAX_BYTES };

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
