//! One blocking call, from its caller's side: queue it, find it a thread, and wait for the answer.

use std::future::pending;

use tokio::time::timeout_at;

use super::gate::{Gate, Job, Place, Terms, Turn};
use super::thread::ThreadCache;
use crate::sync::{Arc, oneshot, race};
use crate::{Error, ErrorKind, Name, unwind};

pub(super) type Answer<T> = oneshot::Receiver<Result<T, Error>>;

/// Runs `work` in a line of a gate.
pub(super) async fn run<const N: usize, T: Send + 'static>(
    gate: &Arc<Gate<N>>,
    line: usize,
    terms: Terms,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    let (group, (job, mut answer)) = (terms.group.clone(), package(terms.name.clone(), work));
    let (place, turn) = gate.arrive(line, terms, job)?;
    let caller = Caller(gate, place);
    dispatch(gate, &group.resources().threads, turn);
    loop {
        // Read before the review, so that a cancellation is either seen there or wakes us.
        let was_cancelled = group.is_cancelled();
        let next_review = gate.review(place)?;
        let cancelled = async {
            let () = if was_cancelled { pending().await } else { group.cancelled().await };
            None
        };
        let wait = race(async { Some((&mut answer).await) }, cancelled);
        let answer = match next_review {
            Some(at) => timeout_at(at, wait).await.unwrap_or(None),
            None => wait.await,
        };
        if let Some(answer) = answer {
            std::mem::forget(caller);
            return answer.unwrap_or_else(|_| Err(Error::new(ErrorKind::Io, "a blocking call lost its thread")));
        }
    }
}

/// Erases the types of `work`, and contains its panics.
pub(super) fn package<T: Send + 'static>(name: Name, work: impl FnOnce() -> T + Send + 'static) -> (Job, Answer<T>) {
    let (sender, answer) = oneshot::channel();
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

/// Finds a thread for a call. If there is none, the call fails and its slot goes to the next.
pub(super) fn dispatch<const N: usize>(gate: &Arc<Gate<N>>, threads: &Arc<ThreadCache>, mut next: Option<Turn>) {
    while let Some(turn) = next.take() {
        match threads.hire() {
            Ok(mailbox) => {
                let gate = gate.clone();
                mailbox.send(Box::new(move || gate.serve(turn))).expect("a thread waits for its mailbox");
            }
            Err(error) => {
                let (deliver, heir) = gate.take(turn, Err(error));
                deliver();
                next = heir;
            }
        }
    }
}

/// Tells the gate if a caller goes without its answer.
struct Caller<'a, const N: usize>(&'a Gate<N>, Place);

impl<const N: usize> Drop for Caller<'_, N> {
    fn drop(&mut self) {
        self.0.leave(self.1);
    }
}
