//! Budgets and queues. Every level limits both count and bytes, so bare Tokio needs two semaphores for each.

use std::hint::black_box;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Instant;

use gleaner_runtime::budget::{Budget, Limit, Policy, Queue};
use rocketmq_runtime::{BudgetLimit, BudgetedQueue, FullPolicy, QueuePushOutcome, ResourceBudgetTree};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::harness::{Row, Unit, each, pin};

const TIMES: usize = 200_000;
const COUNT: usize = 1024;
const BYTES: usize = 1 << 20;
const SIZE: usize = 64;

pub const ROWS: &[Row] = &[
    Row {
        name: "Reserve and release at depth 3, one thread",
        unit: Unit::Nanoseconds,
        goal: Some(4.0),
        ours: || repeat(1, our_reservation()),
        peer: || repeat(1, peer_reservation()),
        tokio: || repeat(1, tokio_reservation()),
    },
    Row {
        name: "Reserve and release at depth 3, two threads",
        unit: Unit::Nanoseconds,
        goal: Some(3.0),
        ours: || repeat(2, our_reservation()),
        peer: || repeat(2, peer_reservation()),
        tokio: || repeat(2, tokio_reservation()),
    },
    Row {
        name: "Queue push and pop, one thread",
        unit: Unit::Nanoseconds,
        goal: Some(3.0),
        ours: || in_turn(our_queue()),
        peer: || in_turn(peer_queue()),
        tokio: || in_turn(tokio_queue()),
    },
    Row {
        name: "Queue push and pop, two threads",
        unit: Unit::Nanoseconds,
        goal: Some(2.5),
        ours: || across(our_queue()),
        peer: || across(peer_queue()),
        tokio: || across(tokio_queue()),
    },
];

fn our_limit() -> Limit {
    Limit::new().count(COUNT).bytes(BYTES)
}

fn peer_limit() -> BudgetLimit {
    BudgetLimit::new(COUNT, BYTES, FullPolicy::Reject)
}

fn our_reservation() -> impl Fn() + Sync {
    let root = Budget::new("root", our_limit()).unwrap();
    let leaf = root.child("middle", our_limit()).unwrap().child("leaf", our_limit()).unwrap();
    move || drop(black_box(leaf.try_reserve(black_box(SIZE)).unwrap()))
}

fn peer_reservation() -> impl Fn() + Sync {
    let root = ResourceBudgetTree::new("root", peer_limit()).unwrap().root();
    let leaf = root.child("middle", peer_limit()).unwrap().child("leaf", peer_limit()).unwrap();
    move || drop(black_box(leaf.try_acquire_data(black_box(SIZE)).unwrap()))
}

fn tokio_reservation() -> impl Fn() + Sync {
    let levels = [(); 3].map(|()| (Semaphore::new(COUNT), Semaphore::new(BYTES)));
    move || {
        let size = black_box(SIZE) as u32;
        let permits = levels.each_ref().map(|(count, bytes)| (count.try_acquire(), bytes.try_acquire_many(size)));
        drop(black_box(permits.map(|(count, bytes)| (count.unwrap(), bytes.unwrap()))));
    }
}

/// The time of one call, while `threads` threads make them on the same budget.
fn repeat(threads: usize, call: impl Fn() + Sync) -> f64 {
    let start = Barrier::new(threads);
    let run = |nth| {
        pin(nth);
        start.wait();
        let began = Instant::now();
        (0..TIMES).for_each(|_| call());
        each(began, TIMES)
    };
    thread::scope(|scope| {
        let runs: Vec<_> = (0..threads).map(|nth| scope.spawn(move || run(nth))).collect();
        runs.into_iter().map(|run| run.join().unwrap()).fold(0.0, f64::max)
    })
}

/// A queue with its own limits under a root budget, as a push that says whether it was accepted, and a pop.
struct Ends<Push, Pop>(Push, Pop);

fn our_queue() -> Ends<impl Fn(usize) -> bool + Send, impl FnMut() -> Option<usize>> {
    let queue = Budget::new("root", our_limit()).unwrap().queue("queue", our_limit(), Policy::Reject).unwrap();
    let same = Queue::clone(&queue);
    Ends(move |item| queue.try_push(item, SIZE).is_ok(), move || same.try_pop())
}

fn peer_queue() -> Ends<impl Fn(usize) -> bool + Send, impl FnMut() -> Option<usize>> {
    let root = ResourceBudgetTree::new("root", peer_limit()).unwrap().root();
    let queue = BudgetedQueue::new(root.child("queue", peer_limit()).unwrap());
    let same = queue.clone();
    Ends(move |item| matches!(queue.try_push_data(item, SIZE), QueuePushOutcome::Enqueued), move || same.try_pop())
}

/// The channel's bound is the queue's count limit.
fn tokio_queue() -> Ends<impl Fn(usize) -> bool + Send, impl FnMut() -> Option<usize>> {
    let (sender, mut receiver) = mpsc::channel::<(usize, [OwnedSemaphorePermit; 3])>(COUNT);
    let limits = [BYTES, COUNT, BYTES].map(|limit| Arc::new(Semaphore::new(limit)));
    let push = move |item| {
        let take = |nth: usize, amount| limits[nth].clone().try_acquire_many_owned(amount as u32).ok();
        sender.try_reserve().ok()?.send((item, [take(0, SIZE)?, take(1, 1)?, take(2, SIZE)?]));
        Some(())
    };
    Ends(move |item| push(item).is_some(), move || receiver.try_recv().ok().map(|(item, _)| item))
}

fn in_turn(Ends(push, mut pop): Ends<impl Fn(usize) -> bool, impl FnMut() -> Option<usize>>) -> f64 {
    pin(0);
    let began = Instant::now();
    (0..TIMES).for_each(|item| assert!(push(item) && pop() == Some(item)));
    each(began, TIMES)
}

/// The time for each item, with one thread pushing and one popping. Each retries until it succeeds.
fn across(Ends(push, mut pop): Ends<impl Fn(usize) -> bool + Send, impl FnMut() -> Option<usize>>) -> f64 {
    let start = &Barrier::new(2);
    thread::scope(|scope| {
        scope.spawn(move || {
            pin(1);
            start.wait();
            (0..TIMES).for_each(|item| retry(|| push(item)));
        });
        pin(0);
        start.wait();
        let began = Instant::now();
        (0..TIMES).for_each(|item| retry(|| pop().inspect(|&popped| assert_eq!(popped, item)).is_some()));
        each(began, TIMES)
    })
}

fn retry(mut attempt: impl FnMut() -> bool) {
    while !attempt() {
        thread::yield_now();
    }
}
