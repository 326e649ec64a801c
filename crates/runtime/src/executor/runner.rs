//! Draining a queue on a thread of its own, which also drives the sockets and timers of its tasks.
//!
//! Cells are polled outside `block_on`, and taken from the queue one at a time. So a cell that blocks holds neither
//! the I/O driver nor any other cell: all that the other tasks need is left where a second thread could take it up.

use std::future::poll_fn;
use std::time::{Duration, Instant};

use tokio::runtime::Builder;

use super::queue::{Drainer, Queue};
use super::{BATCH, Reactor};
use crate::sync::Arc;
use crate::{Error, blocking};

/// How long a busy runner goes without looking for I/O and timers. Looking is a system call.
const TURN: Duration = Duration::from_micros(250);

pub(super) fn start(queue: &Arc<Queue>, name: &str, stack_size: Option<usize>) -> Result<(), Error> {
    let reactor = Reactor::start(name, Builder::new_current_thread().enable_all().thread_name(name))?;
    let drainer = queue.drainer();
    blocking::start_thread(name, stack_size, move || run(drainer, &reactor))
}

fn run(drainer: Drainer, reactor: &Reactor) {
    let _entered = reactor.handle().enter();
    while reactor.block_on(poll_fn(|cx| drainer.poll_ready(cx))) {
        while take_turn(&drainer) {
            // Inside `block_on`, a yield checks for I/O and timers without sleeping.
            reactor.block_on(tokio::task::yield_now());
        }
    }
}

/// Polls cells until there are none or the turn is over. Returns whether it ran out of time.
fn take_turn(drainer: &Drainer) -> bool {
    let began = Instant::now();
    loop {
        // Fixed beforehand, so that a task that yields is not polled twice without a look at the clock.
        let batch = drainer.backlog().min(BATCH);
        if batch == 0 {
            return false;
        }
        if began.elapsed() >= TURN {
            return true;
        }
        for cell in std::iter::from_fn(|| drainer.pop()).take(batch) {
            cell.run();
        }
    }
}
