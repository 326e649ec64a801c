//! The wrapper that makes every task end the same way: dropped, then counted, then seen.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use crate::group::Ticket;
use crate::{JoinError, unwind};

pin_project! {
    pub(super) struct Supervised<F> {
        // `None` once the task has ended.
        #[pin]
        future: Option<F>,
        ticket: Ticket,
        drop_on_cancel: bool,
        parked: bool,
    }

    impl<F> PinnedDrop for Supervised<F> {
        fn drop(this: Pin<&mut Self>) {
            // An executor that has stopped drops its cells without polling them.
            if this.future.is_some() {
                this.end::<()>(Err(JoinError::Aborted));
            }
        }
    }
}

impl<F> Supervised<F> {
    pub(super) fn new(future: F, ticket: Ticket, drop_on_cancel: bool) -> Self {
        Self { future: Some(future), ticket, drop_on_cancel, parked: false }
    }

    fn end<T>(self: Pin<&mut Self>, result: Result<T, JoinError>) -> Outcome<T> {
        let mut this = self.project();
        let result = match unwind::catch(|| this.future.set(None)) {
            Ok(()) => result,
            Err(panic) => {
                unwind::discard(result);
                Err(JoinError::Panicked(panic))
            }
        };
        this.ticket.settle(result.as_ref().err());
        Outcome(Some(result))
    }
}

impl<F: Future> Supervised<F> {
    fn advance(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<F::Output, JoinError>> {
        let this = self.project();
        this.ticket.note_poll();
        let go_on = || this.ticket.interruption(*this.drop_on_cancel).map_or(Ok(()), Err);
        go_on()?;
        let future = this.future.as_pin_mut().expect("a cell is not polled after it has ended");
        let poll = unwind::catch(|| future.poll(cx)).map_err(JoinError::Panicked)?;
        // A cell's waker never changes, so the group needs it once, and not at all from a task that never waits.
        if poll.is_pending() && !std::mem::replace(this.parked, true) {
            this.ticket.park(cx.waker().clone(), *this.drop_on_cancel);
            go_on()?;
        }
        poll.map(Ok)
    }
}

impl<F: Future> Future for Supervised<F> {
    type Output = Outcome<F::Output>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let result = ready!(self.as_mut().advance(cx));
        Poll::Ready(self.end(result))
    }
}

/// A task's result while it waits in the cell, where a destructor that panicked would abort the process.
pub(super) struct Outcome<T>(Option<Result<T, JoinError>>);

impl<T> Outcome<T> {
    pub(super) fn claim(mut self) -> Option<Result<T, JoinError>> {
        self.0.take()
    }
}

impl<T> Drop for Outcome<T> {
    fn drop(&mut self) {
        unwind::discard(self.0.take());
    }
}
