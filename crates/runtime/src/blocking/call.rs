//! One blocking call, from its caller's side: queue it, find it a thread, and wait within limits.

use std::future::pending;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::cache::ThreadCache;
use super::gate::{Gate, Job, Place, Terms, Turn};
use crate::sync::{Arc, oneshot, race};
use crate::{Deadline, Error, ErrorKind, unwind};

/// The resolution of Tokio's timers.
const TICK: Duration = Duration::from_millis(1);

/// How long a caller is prepared to wait.
///
/// A timeout that is not set is the executor's own: a [`Lane`](super::Lane) has those of its
/// [`LaneLimits`](super::LaneLimits), and an [`Isolated`](super::Isolated) executor has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timeouts {
    /// The longest wait for a slot.
    pub queue: Option<Duration>,
    /// The longest wait for the result, from when the call starts.
    pub result: Option<Duration>,
    /// When both waits end, whatever is left of them.
    pub deadline: Option<Deadline>,
}

impl Timeouts {
    fn end(&self, began: Instant, timeout: Option<Duration>) -> Option<Instant> {
        earlier(timeout.and_then(|timeout| began.checked_add(timeout)), self.deadline.map(Deadline::instant))
    }
}

/// What a gate is part of. A thread keeps it alive for as long as it serves the gate.
pub(super) trait Host<const N: usize>: Send + Sync + 'static {
    fn gate(&self) -> &Gate<N>;
}

pub(super) type Answer<T> = oneshot::Receiver<Result<T, Error>>;

/// Runs `work` in a line of the host's gate.
pub(super) async fn run<const N: usize, T: Send + 'static>(
    host: &Arc<impl Host<N>>,
    line: usize,
    terms: Terms,
    timeouts: Timeouts,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    if terms.group.is_cancelled() && !terms.leased {
        return Err(terms.group.closed_error());
    }
    let (job, answer) = package(&terms, work);
    let (place, turn) = host.gate().arrive(line, terms.clone(), job)?;
    let mut caller = Caller { gate: host.gate(), place, answer, answered: false };
    let is_queued = turn.is_none();
    dispatch(host, &terms.group.executor().resources().blocking.threads, turn);

    let mut started = Instant::now();
    if is_queued {
        let end = timeouts.end(started, timeouts.queue);
        started = loop {
            // Waking the caller when its call starts would double the cost of a queued call. Instead it looks again at
            // the first moment at which either timeout could have passed.
            let look = earlier(end, timeouts.end(Instant::now(), timeouts.result.map(|timeout| timeout.max(TICK))));
            if let Some(answer) = caller.answer_before(race(alarm(look), stopped(&terms))).await {
                return answer;
            }
            let is_stopped = terms.group.is_cancelled() && !terms.leased;
            if (is_stopped || end.is_some_and(|end| end <= Instant::now())) && caller.gate.withdraw(place) {
                return Err(if is_stopped { terms.group.closed_error() } else { terms.no_slot_in_time() });
            } else if let Some(started) = caller.gate.started(place) {
                break started;
            }
        };
    }
    let answer = caller.answer_before(alarm(timeouts.end(started, timeouts.result))).await;
    answer.unwrap_or_else(|| Err(terms.error(ErrorKind::TimedOut, "did not return in time")))
}

/// Erases the types of `work`, and contains its panics.
pub(super) fn package<T: Send + 'static>(terms: &Terms, work: impl FnOnce() -> T + Send + 'static) -> (Job, Answer<T>) {
    let (name, (sender, answer)) = (terms.name.clone(), oneshot::channel());
    let job: Job = Box::new(move |verdict| {
        // Inside the catch even when refused, since dropping `work` can panic too.
        let result = unwind::catch(|| verdict.map(|()| work()))
            .unwrap_or_else(|panic| Err(Error::new(ErrorKind::Panicked, format!("`{name}` panicked: {panic}"))));
        if sender.is_closed() {
            // Its destructor may hang as well, so an unwanted result goes while the slot is still held.
            unwind::discard(result);
            return Box::new(|| ());
        }
        Box::new(move || unwind::discard(sender.send(result)))
    });
    (job, answer)
}

/// Finds a thread for a call. That thread then takes each call that inherits the slot, so a busy gate wakes no other.
fn dispatch<const N: usize>(host: &Arc<impl Host<N>>, threads: &ThreadCache, mut next: Option<Turn>) {
    while let Some(mut turn) = next.take() {
        match threads.hire() {
            Ok(thread) => {
                let host = host.clone();
                thread.run(Box::new(move || {
                    loop {
                        let (deliver, next) = host.gate().take(turn, Ok(()));
                        let Some(next) = next else { return deliver };
                        deliver();
                        turn = next;
                    }
                }));
            }
            Err(error) => {
                let (deliver, heir) = host.gate().take(turn, Err(error));
                deliver();
                next = heir;
            }
        }
    }
}

/// Tells the gate if a caller goes without its answer.
struct Caller<'a, const N: usize, T> {
    gate: &'a Gate<N>,
    place: Place,
    answer: Answer<T>,
    answered: bool,
}

impl<const N: usize, T> Caller<'_, N, T> {
    async fn answer_before(&mut self, interruption: impl Future<Output = ()>) -> Option<Result<T, Error>> {
        let interrupted = async {
            interruption.await;
            None
        };
        let answer = race(async { Some((&mut self.answer).await) }, interrupted).await?;
        self.answered = true;
        Some(answer.unwrap_or_else(|_| Err(Error::new(ErrorKind::Io, "a blocking call lost its thread"))))
    }
}

impl<const N: usize, T> Drop for Caller<'_, N, T> {
    fn drop(&mut self) {
        if !self.answered {
            self.gate.leave(self.place);
        }
    }
}

async fn stopped(terms: &Terms) {
    if terms.leased { pending().await } else { terms.group.cancelled().await }
}

async fn alarm(at: Option<Instant>) {
    match at {
        Some(at) => sleep_until(at).await,
        None => pending().await,
    }
}

/// `None` stands for never.
pub(super) fn earlier<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.into_iter().chain(other).min()
}
