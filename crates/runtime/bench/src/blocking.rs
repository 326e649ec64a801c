//! An empty closure sent to another thread and awaited, by tasks that share eight slots.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use gleaner_runtime::blocking::LaneKind;
use tokio::sync::Semaphore;

use crate::harness::{self, Row, Unit, WORKERS};

/// With two workers, that is the default of the storage lane in both crates, and so is a queue of 32.
const SLOTS: usize = 4 * WORKERS;
const CALLS: usize = 16_000;

pub const ROWS: &[Row] =
    &[row::<1>("Blocking call, one caller", 1.2), row::<32>("Blocking call, 32 callers on 8 slots", 3.0)];

const fn row<const CALLERS: usize>(name: &'static str, goal: f64) -> Row {
    Row {
        name,
        unit: Unit::Nanoseconds,
        goal: Some(goal),
        ours: || ours(CALLERS),
        peer: || peer(CALLERS),
        tokio: || bare(CALLERS),
    }
}

fn ours(callers: usize) -> f64 {
    let owner = harness::pinning(|| {
        let mut builder = gleaner_runtime::Owner::builder("worker").workers(WORKERS);
        builder.blocking_capacity = SLOTS;
        let lane = &mut builder.lanes[LaneKind::Storage as usize];
        (lane.ceiling, lane.queue_depth) = (SLOTS, 4 * SLOTS);
        builder.build().unwrap()
    });
    let lane = owner.context().child("bench").lane(LaneKind::Storage);
    let time = owner.block_on(measure(callers, move || {
        let lane = lane.clone();
        async move {
            for _ in 0..CALLS / callers {
                lane.run("call", || black_box(1)).await.unwrap();
            }
        }
    }));
    owner.shutdown().unwrap();
    time
}

fn peer(callers: usize) -> f64 {
    let owner = harness::peer();
    let context = owner.root_context().component("bench");
    assert_eq!((owner.config().max_blocking_threads, context.storage_io().policy().max_concurrency), (SLOTS, SLOTS));
    let time = owner.block_on(measure(callers, move || {
        let lane = context.storage_io().clone();
        async move {
            for _ in 0..CALLS / callers {
                lane.spawn_io("call", || black_box(1)).await.unwrap();
            }
        }
    }));
    owner.shutdown_runtime_blocking().unwrap();
    time
}

/// It has the bound, but no timeouts and no record of the call.
fn bare(callers: usize) -> f64 {
    let slots = Arc::new(Semaphore::new(SLOTS));
    harness::tokio().block_on(measure(callers, move || {
        let slots = slots.clone();
        async move {
            for _ in 0..CALLS / callers {
                let slot = slots.clone().acquire_owned().await.unwrap();
                tokio::task::spawn_blocking(move || drop(black_box(slot))).await.unwrap();
            }
        }
    }))
}

/// The callers are plain Tokio tasks for all three, so that only the calls differ. A first round starts the threads.
async fn measure<F: Future<Output = ()> + Send + 'static>(callers: usize, caller: impl Fn() -> F) -> f64 {
    let round = async || {
        let began = Instant::now();
        for task in (0..callers).map(|_| tokio::spawn(caller())).collect::<Vec<_>>() {
            task.await.unwrap();
        }
        harness::each(began, CALLS)
    };
    round().await;
    round().await
}
