//! The wrapper that gives each task of an operation exactly one outcome, once its future is gone.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::thread;

use pin_project_lite::pin_project;

use super::{Operation, Outcome};
use crate::sync::race;

pin_project! {
    struct Member<F, I> {
        // Fields are dropped in this order, also when one of them panics.
        #[pin]
        future: F,
        #[pin]
        interruption: I,
        verdict: Verdict,
    }
}

pub(super) fn member<F: Future + Send>(
    operation: &Operation,
    is_draining: bool,
    future: F,
) -> impl Future<Output = Option<F::Output>> + Send + use<F> {
    let verdict = Verdict { operation: operation.clone(), outcome: Outcome::Aborted };
    Member { future, interruption: interruption(operation.clone(), is_draining), verdict }
}

async fn interruption(operation: Operation, is_draining: bool) -> Outcome {
    if is_draining {
        return operation.interrupted().await;
    }
    let group_cancelled = async {
        operation.0.group.cancelled().await;
        Outcome::GroupCancelled
    };
    race(operation.interrupted(), group_cancelled).await
}

impl<F: Future, I: Future<Output = Outcome>> Future for Member<F, I> {
    type Output = Option<F::Output>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        if let Poll::Ready(outcome) = this.interruption.poll(cx) {
            this.verdict.outcome = outcome;
            return Poll::Ready(None);
        }
        // It stands if the poll does not return.
        this.verdict.outcome = Outcome::Panicked;
        let poll = this.future.poll(cx);
        this.verdict.outcome = if poll.is_ready() { Outcome::Returned } else { Outcome::Aborted };
        poll.map(Some)
    }
}

struct Verdict {
    operation: Operation,
    outcome: Outcome,
}

impl Drop for Verdict {
    fn drop(&mut self) {
        self.operation.record(if thread::panicking() { Outcome::Panicked } else { self.outcome });
    }
}
