//! How fast a store's service is asked: a few fetches at a time, and none while it wants a pause.

use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::error::Cause;

/// How many fetches are under way at once. Each success adds one, and each that is throttled takes one away.
const FEWEST: usize = 8;
const MOST: usize = 32;
/// A fetch gives up waiting, for its turn or for a pause to end, once the service has served nobody for this long.
const PATIENCE: Duration = Duration::from_secs(20);
/// Pauses double from the first to the longest. A service can ask for more, up to the last.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_WISH: Duration = Duration::from_secs(300);

/// How one request has ended.
pub(crate) enum Attempt<T> {
    Ended(Result<T, Cause>),
    /// With the pause that the service asked for, if any.
    Throttled(Cause, Option<Duration>),
}

#[derive(Debug)]
pub(crate) struct Pace {
    turns: Semaphore,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// The turns beyond the fewest.
    extra: usize,
    last_served: Option<Instant>,
    /// The latest, until a request that began after it is not throttled.
    pause: Option<Pause>,
}

#[derive(Clone, Debug)]
struct Pause {
    until: Instant,
    length: Duration,
    why: Cause,
}

impl Default for Pace {
    fn default() -> Self {
        Self { turns: Semaphore::new(FEWEST), state: Mutex::default() }
    }
}

impl Pace {
    /// Makes `request` when it is its turn, and again after each pause, for as long as there is hope.
    pub(crate) async fn run<T, F: Future<Output = Attempt<T>>>(&self, request: impl Fn() -> F) -> Result<T, Cause> {
        let asked = Instant::now();
        loop {
            let (turn, began) = (self.turn(asked).await?, Instant::now());
            let attempt = request().await;
            let mut state = self.state();
            match attempt {
                Attempt::Throttled(why, wish) => {
                    state.slow_down(began, why, wish);
                    if state.extra > 0 {
                        state.extra -= 1;
                        turn.forget();
                    }
                }
                Attempt::Ended(outcome) => {
                    state.pause.take_if(|pause| pause.until <= began);
                    if outcome.is_ok() {
                        let more = usize::from(FEWEST + state.extra < MOST && state.pause.is_none());
                        (state.extra, state.last_served) = (state.extra + more, Some(Instant::now()));
                        self.turns.add_permits(more);
                    }
                    return outcome;
                }
            }
        }
    }

    /// Waits for a turn, and then for the end of any pause.
    async fn turn(&self, asked: Instant) -> Result<SemaphorePermit<'_>, Cause> {
        let deadline = || self.state().last_served.map_or(asked, |served| served.max(asked)) + PATIENCE;
        let mut place = pin!(self.turns.acquire());
        let turn = loop {
            match timeout_at(deadline(), &mut place).await {
                Ok(turn) => break turn.expect("it is never closed"),
                Err(_) if deadline() > Instant::now() => {}
                Err(_) => return Err(self.state().pause.clone().map_or(Cause::Crowded, |pause| pause.why)),
            }
        };
        loop {
            let pause = self.state().pause.clone().filter(|pause| pause.until > Instant::now());
            match pause {
                Some(Pause { until, why, .. }) if until > deadline() => return Err(why),
                Some(Pause { until, .. }) => sleep_until(until).await,
                None => return Ok(turn),
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Requests that were under way together count as one.
    fn slow_down(&mut self, began: Instant, why: Cause, wish: Option<Duration>) {
        let now = Instant::now();
        let (length, earliest) = match &self.pause {
            None => (FIRST_PAUSE, now + FIRST_PAUSE),
            Some(last) if last.until > began => (last.length, last.until),
            Some(last) => {
                let length = LONGEST_PAUSE.min(last.length * 2);
                (length, now + length)
            }
        };
        let until = earliest.max(now + wish.unwrap_or_default().min(LONGEST_WISH));
        self.pause = Some(Pause { until, length, why });
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use futures_util::future::join_all;
    use tokio::time::sleep;

    use super::*;

    /// For `jobs` that ask at once: the second in which each request began, and how many jobs were served. A request
    /// takes `millis`, and is throttled if it begins before second `until`.
    async fn crowd(pace: &Pace, jobs: usize, millis: u64, until: u64, wish: Option<u64>) -> (Vec<u64>, usize) {
        let (start, seconds) = (Instant::now(), RefCell::new(Vec::new()));
        let request = async || {
            let second = start.elapsed().as_secs();
            seconds.borrow_mut().push(second);
            sleep(Duration::from_millis(millis)).await;
            match second < until {
                true => Attempt::Throttled(Cause::Unset, wish.map(Duration::from_secs)),
                false => Attempt::Ended(Ok(())),
            }
        };
        let outcomes = join_all((0..jobs).map(|_| pace.run(&request))).await;
        (seconds.take(), outcomes.iter().flatten().count())
    }

    #[tokio::test(start_paused = true)]
    async fn a_throttled_crowd_backs_off_together_and_is_then_served() {
        let pace = Pace::default();
        let (seconds, served) = crowd(&pace, 100, 1, 5, None).await;
        assert_eq!((seconds, served), ([[0; 8], [1; 8], [3; 8]].concat().into_iter().chain([7; 100]).collect(), 100));
        let (seconds, _) = crowd(&pace, 100, 1, 2, None).await;
        assert_eq!(seconds[..41], [&[0; 32][..], &[1; 8], &[3]].concat(), "success has reset the pauses");
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_that_the_service_asks_for_is_kept_even_by_those_who_come_later() {
        assert_eq!(crowd(&Pace::default(), 1, 1, 1, Some(9)).await, (vec![0, 9], 1));
        let pace = Pace::default();
        assert_eq!(crowd(&pace, 1, 1, 1, Some(u64::MAX)).await, (vec![0], 0));
        assert_eq!(crowd(&pace, 50, 1, 0, None).await, (vec![], 0));
        sleep(LONGEST_WISH).await;
        assert_eq!(crowd(&pace, 1, 1, 0, None).await, (vec![0], 1));
    }

    #[tokio::test(start_paused = true)]
    async fn a_queue_may_be_long_for_as_long_as_it_moves() {
        let (seconds, served) = crowd(&Pace::default(), 88, 15_000, 0, None).await;
        assert_eq!((seconds, served), ([&[0; 8][..], &[15; 16], &[30; 32], &[45; 32]].concat(), 88));
        assert_eq!(crowd(&Pace::default(), 88, 25_000, 0, None).await, (vec![0; 8], 8));
    }
}
