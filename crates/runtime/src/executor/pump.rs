//! Draining a queue from inside a Tokio runtime, with one Tokio task for each of its workers.

use std::future::poll_fn;

use tokio::runtime::Handle;
use tokio::task::coop::{consume_budget, has_budget_remaining};

use super::queue::{Drainer, Queue};
use crate::sync::Arc;

pub(super) fn start(queue: &Arc<Queue>, tokio: &Handle) {
    for _ in 0..tokio.metrics().num_workers() {
        tokio.spawn(pump(queue.drainer()));
    }
}

async fn pump(drainer: Drainer) {
    while poll_fn(|cx| drainer.poll_ready(cx)).await {
        for cell in drainer.take_share() {
            cell.run();
            // The cells spend this task's cooperative budget. Once it is gone, their sockets and timers would only
            // say "later", so this is where the worker gets to serve I/O and its other tasks.
            consume_budget().await;
            // If that was the last of it, the next cell could do nothing, and it may be the same cell every time.
            if !has_budget_remaining() {
                consume_budget().await;
            }
        }
    }
}
