//! One fetch for all the jobs that ask at about the same time.
//!
//! A job never takes the same fetch twice, so a restart or a retry always finds out what is there now. The first job
//! to come back starts a new fetch, and the others share that.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use gleaner_config::Secret;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::error::Cause;

/// How long a value is shared after it has arrived, and how long a failure.
const VALUES: Duration = Duration::from_secs(5);
const FAILURES: Duration = Duration::from_secs(1);

/// Why a job wants its references resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// To see whether they resolve, or have changed. The use that follows may take the same fetch.
    Look,
    /// To build a collector.
    Use,
}

type Outcome = Result<Secret, Cause>;

/// The recent fetches from one source, by what they asked for.
#[derive(Debug, Default)]
pub(crate) struct Sharing(Mutex<Fetches>);

#[derive(Debug, Default)]
struct Fetches {
    recent: HashMap<String, Fetch>,
    next_sweep: Option<Instant>,
}

#[derive(Debug, Default)]
struct Fetch {
    /// With the time until which it is shared.
    outcome: Arc<OnceCell<(Outcome, Instant)>>,
    takers: HashMap<String, Purpose>,
}

impl Sharing {
    /// The outcome of a recent fetch of `key`, or else of `fetch`. If that is dropped, the next in line runs its own.
    pub(crate) async fn get(
        &self,
        key: &str,
        job: &str,
        purpose: Purpose,
        fetch: impl Future<Output = Outcome>,
    ) -> Outcome {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).join(key, job, purpose);
        let dated = async || {
            let outcome = fetch.await;
            let life = if outcome.is_ok() { VALUES } else { FAILURES };
            (outcome, Instant::now() + life)
        };
        cell.get_or_init(dated).await.0.clone()
    }
}

impl Fetches {
    fn join(&mut self, key: &str, job: &str, purpose: Purpose) -> Arc<OnceCell<(Outcome, Instant)>> {
        let now = Instant::now();
        if self.next_sweep.is_none_or(|due| due <= now) {
            self.recent.retain(|_, fetch| fetch.is_live(now));
            self.next_sweep = Some(now + VALUES);
        }
        let fetch = self.recent.entry(key.to_owned()).or_default();
        let has_had_it =
            fetch.outcome.initialized() && fetch.takers.get(job).is_some_and(|&earlier| earlier >= purpose);
        if has_had_it || !fetch.is_live(now) {
            *fetch = Fetch::default();
        }
        fetch.takers.insert(job.to_owned(), purpose);
        fetch.outcome.clone()
    }
}

impl Fetch {
    fn is_live(&self, now: Instant) -> bool {
        self.outcome.get().map_or(Arc::strong_count(&self.outcome) > 1, |(_, until)| now < *until)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use tokio::time::{sleep, timeout};

    use super::Purpose::{Look, Use};
    use super::*;

    /// Each fetch takes a second, and gives its own number.
    #[derive(Default)]
    struct Source {
        sharing: Sharing,
        fetches: Cell<u32>,
    }

    impl Source {
        async fn get(&self, key: &str, job: &str, purpose: Purpose) -> u32 {
            let fetch = async {
                let number = self.fetches.replace(self.fetches.get() + 1);
                sleep(Duration::from_secs(1)).await;
                if key == "bad" { Err(Cause::Unset) } else { Ok(Secret::new(number.to_string())) }
            };
            self.sharing.get(key, job, purpose, fetch).await.map_or(u32::MAX, |it| it.expose().parse().unwrap())
        }
    }

    #[tokio::test(start_paused = true)]
    async fn jobs_share_a_fetch_while_it_is_under_way_and_for_a_moment_after() {
        let source = Source::default();
        let first = tokio::join!(source.get("k", "a", Use), source.get("k", "b", Use), source.get("other", "a", Use));
        assert_eq!((first, source.get("k", "c", Use).await), ((0, 0, 1), 0));
        sleep(VALUES).await;
        assert_eq!(source.get("k", "d", Use).await, 2);
        assert_eq!(source.sharing.0.lock().unwrap().recent.len(), 1, "old values are let go");
    }

    #[tokio::test(start_paused = true)]
    async fn a_job_that_comes_back_gets_a_new_fetch_and_the_others_share_that() {
        let (source, mut got) = (Source::default(), Vec::new());
        for (job, purpose) in [("a", Use), ("b", Use), ("a", Look), ("a", Use), ("b", Look), ("b", Use), ("b", Use)] {
            got.push(source.get("k", job, purpose).await);
        }
        assert_eq!(got, [0, 0, 1, 1, 1, 1, 2]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_is_shared_for_only_a_second() {
        let source = Source::default();
        for (pause, job, fetches) in [(0, "a", 1), (999, "b", 1), (1, "c", 2)] {
            sleep(Duration::from_millis(pause)).await;
            assert_eq!((source.get("bad", job, Use).await, source.fetches.get()), (u32::MAX, fetches));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_job_that_stops_in_mid_fetch_fails_no_other() {
        let source = Source::default();
        let (stopped, other) =
            tokio::join!(timeout(Duration::from_millis(500), source.get("k", "a", Use)), source.get("k", "b", Use));
        assert_eq!((stopped.ok(), other), (None, 1));
    }
}
