use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{iter, thread};

use tokio::task::JoinHandle;
use tokio::time::{advance, timeout};

use super::*;
use crate::budget::tests::{by, bytes, count, held, root};
use crate::testing::{AMPLE, OnDrop, settle};

const SECOND: Duration = Duration::from_secs(1);
const DROP_STALE: Policy = Policy::DropStale { max_age: SECOND };
const CLOSE_SLOW: Policy = Policy::CloseSlowConsumer { max_age: Some(SECOND) };
const POLICIES: [Policy; 5] = [Policy::Reject, Policy::Wait, Policy::Coalesce, DROP_STALE, CLOSE_SLOW];

/// A queue of items that each cost as many bytes as they say.
fn filled(parent: &Budget, limit: Limit, policy: Policy, items: &[usize]) -> Queue<usize> {
    let queue = parent.queue("queue", limit, policy).unwrap();
    items.iter().for_each(|&item| queue.try_push(item, item).unwrap());
    queue
}

fn refusal(queue: &Queue<usize>, item: usize) -> Refusal {
    let rejected = queue.try_push(item, item).unwrap_err();
    assert_eq!(rejected.item, item);
    rejected.refusal
}

fn drain<T>(queue: &Queue<T>) -> Vec<T> {
    iter::from_fn(|| queue.try_pop()).collect()
}

async fn start_push(queue: &Queue<usize>, item: usize) -> JoinHandle<Result<(), Reason>> {
    let queue = queue.clone();
    let push = tokio::spawn(async move { queue.push(item, item, AMPLE).await.map_err(|back| back.refusal.reason) });
    settle().await;
    push
}

async fn start_pop(queue: &Queue<usize>) -> JoinHandle<Option<usize>> {
    let queue = queue.clone();
    let pop = tokio::spawn(async move { timeout(AMPLE, queue.pop()).await.unwrap() });
    settle().await;
    pop
}

#[test]
fn items_leave_in_order_and_are_charged_while_queued() {
    let root = root(bytes(10));
    let queue = filled(&root, Limit::new(), Policy::Reject, &[1, 2, 3]);
    assert_eq!(held(&root), (3, 6));
    assert_eq!([queue.try_pop(), queue.try_pop()], [Some(1), Some(2)]);
    assert_eq!(held(&root), (1, 3));
    drop(queue);
    assert_eq!(held(&root), (0, 0));
}

#[tokio::test]
async fn a_plain_pop_releases_the_charge_and_a_pop_with_permit_hands_it_over() {
    let root = root(bytes(10));
    let queue = filled(&root, Limit::new(), Policy::Reject, &[1, 2, 4]);
    assert_eq!(queue.pop().await, Some(1));
    let popped = [queue.pop_with_permit().await.unwrap(), queue.try_pop_with_permit().unwrap()];
    assert_eq!(popped.each_ref().map(|(item, permit)| (*item, permit.bytes())), [(2, 2), (4, 4)]);
    drop(queue);
    assert_eq!(held(&root), (2, 6));
    drop(popped);
    assert_eq!(held(&root), (0, 0));
}

#[test]
fn a_push_can_bring_a_permit_from_the_same_tree() {
    let (root, foreign) = (root(bytes(10)), root(bytes(10)));
    let (source, queue) = (root.child("source", Limit::new()).unwrap(), filled(&root, count(1), Policy::Reject, &[]));
    queue.try_push_with_permit(1, source.try_reserve(9).unwrap()).unwrap();
    assert_eq!([&source, &root].map(held), [(0, 0), (1, 9)]);
    for (budget, reason) in [(&source, Reason::Count), (&foreign, Reason::OtherTree)] {
        let rejected = queue.try_push_with_permit(2, budget.try_reserve(1).unwrap()).unwrap_err();
        assert_eq!((rejected.item.0, rejected.refusal.reason, held(budget)), (2, reason, (1, 1)));
    }
    assert_eq!((drain(&queue), held(&root)), (vec![1], (0, 0)));
}

#[tokio::test(start_paused = true)]
async fn reject_hands_the_item_back_at_once_but_lets_control_into_the_reserve() {
    let queue = filled(&root(bytes(10)), count(2).control_reserve(1, 0), Policy::Reject, &[1]);
    assert_eq!(refusal(&queue, 2), by("root/queue", Reason::Count));
    assert_eq!(start_push(&queue, 2).await.await.unwrap(), Err(Reason::Count));
    queue.try_push(3, Cost::control(3)).unwrap();
    assert_eq!(drain(&queue), [1, 3]);
}

#[tokio::test(start_paused = true)]
async fn wait_pushes_once_there_is_room_in_the_queue_and_above_it() {
    let root = root(bytes(10));
    let (queue, sibling) = (filled(&root, count(1), Policy::Wait, &[1]), root.try_reserve(9).unwrap());
    let push = start_push(&queue, 2).await;
    assert_eq!(queue.try_pop(), Some(1));
    settle().await;
    assert!(!push.is_finished());
    drop(sibling);
    assert_eq!((push.await.unwrap(), drain(&queue)), (Ok(()), vec![2]));
}

#[tokio::test(start_paused = true)]
async fn wait_gives_up_at_its_deadline() {
    let (queue, began) = (filled(&root(bytes(10)), count(1), Policy::Wait, &[1]), Instant::now());
    let rejected = queue.push(2, 2, SECOND).await.unwrap_err();
    assert_eq!((rejected.item, rejected.refusal.reason, began.elapsed()), (2, Reason::TimedOut, SECOND));
}

#[tokio::test(start_paused = true)]
async fn wait_and_coalesce_refuse_at_a_rate_limit_or_what_can_never_fit() {
    for policy in [Policy::Wait, Policy::Coalesce] {
        let queue = filled(&root(bytes(10)), count(2).rate(1, 1), policy, &[1]);
        assert_eq!(start_push(&queue, 11).await.await.unwrap(), Err(Reason::Bytes));
        assert_eq!(start_push(&queue, 2).await.await.unwrap(), Err(Reason::Rate));
        assert_eq!(drain(&queue), [1]);
    }
}

#[test]
fn coalesce_replaces_everything_queued_when_full() {
    let root = root(bytes(10).control_reserve(0, 1));
    let queue = filled(&root, count(2), Policy::Coalesce, &[3, 4]);
    queue.try_push(5, 5).unwrap();
    queue.try_push(2, 2).unwrap();
    assert_eq!((held(&root), root.snapshot().coalesced), ((2, 7), 2));
    queue.try_push(10, Cost::control(10)).unwrap();
    queue.try_push(9, 9).unwrap();
    assert_eq!((drain(&queue), held(&root)), (vec![9], (0, 0)));
    assert_eq!((root.try_reserve(10).is_ok(), root.try_reserve(9).is_ok()), (false, true));
}

#[tokio::test(start_paused = true)]
async fn coalesce_keeps_its_contents_unless_replacing_them_would_work() {
    let root = root(bytes(10));
    let queue = filled(&root, count(3).bytes(8).rate(1, 3), Policy::Coalesce, &[1, 2]);
    let (popped, sibling) = (queue.try_pop_with_permit(), root.try_reserve(6).unwrap());
    assert_eq!(refusal(&queue, 2), by("root", Reason::Bytes), "the queue is not full");
    assert_eq!(refusal(&queue, 6), by("root", Reason::Bytes), "both are full");
    drop(sibling);
    assert_eq!(refusal(&queue, 8), by("root/queue", Reason::Bytes), "the popped item is in the way");
    queue.try_push(3, 3).unwrap();
    assert_eq!(refusal(&queue, 4).reason, Reason::Rate, "full and out of tokens");
    drop(popped);
    assert_eq!((drain(&queue), held(&root)), (vec![2, 3], (0, 0)));
}

#[test]
fn coalesce_settles_a_brought_permit_even_if_a_discarded_item_panics() {
    let root = root(bytes(10));
    let queue = root.queue("queue", count(1), Policy::Coalesce).unwrap();
    let item = |panics: bool| OnDrop(move || assert!(!panics));
    queue.try_push(item(true), 3).unwrap();
    let push = || queue.try_push_with_permit(item(false), root.try_reserve(7).unwrap());
    assert!(catch_unwind(AssertUnwindSafe(push)).is_err());
    assert_eq!([&queue.0.budget, &root].map(held), [(1, 7); 2]);
}

#[tokio::test(start_paused = true)]
async fn drop_stale_discards_expired_items_on_each_push_and_pop() {
    let root = root(bytes(100));
    let queue = filled(&root, count(3), DROP_STALE, &[1, 2]);
    advance(SECOND / 2).await;
    queue.try_push(3, 3).unwrap();
    assert_eq!(refusal(&queue, 4).reason, Reason::Count);
    advance(SECOND / 2).await;
    queue.try_push(5, 5).unwrap();
    assert_eq!(held(&root), (2, 8));
    advance(SECOND / 2).await;
    assert_eq!((drain(&queue), root.snapshot().dropped), (vec![5], 3));
    queue.try_push(6, 6).unwrap();
    advance(SECOND).await;
    assert!(queue.try_pop_with_permit().is_none());
}

#[tokio::test(start_paused = true)]
async fn a_slow_consumer_is_closed_when_the_queue_is_full_or_its_head_expires() {
    type Trigger = fn(&Queue<usize>);
    let cases: [(_, _, Trigger); 3] = [
        (Policy::CloseSlowConsumer { max_age: None }, AMPLE, |queue| {
            assert_eq!(refusal(queue, 9).reason, Reason::Bytes);
        }),
        (CLOSE_SLOW, SECOND, |queue| assert_eq!(refusal(queue, 1).reason, Reason::Closed)),
        (CLOSE_SLOW, SECOND, |queue| assert_eq!(queue.try_pop(), None)),
    ];
    for (policy, age, trigger) in cases {
        let root = root(bytes(10));
        let queue = filled(&root, Limit::new(), policy, &[1]);
        advance(age - SECOND / 2).await;
        queue.try_push(2, 2).unwrap();
        advance(SECOND / 2).await;
        trigger(&queue);
        assert_eq!((queue.pop().await, refusal(&queue, 1).reason), (None, Reason::Closed));
        let Snapshot { count, dropped, closed_as_slow, .. } = root.snapshot();
        assert_eq!((count, dropped, closed_as_slow, root.is_closed()), (0, 2, 1, false));
    }
}

#[tokio::test(start_paused = true)]
async fn closing_a_queue_or_its_key_wakes_all_waiters_and_keeps_accepted_items() {
    for by_key in [false, true] {
        let key = root(bytes(10)).key("key", Limit::new()).unwrap();
        let [full, empty] = [&[1, 2][..], &[]].map(|items| filled(key.budget(), count(2), Policy::Wait, items));
        let pushes = [start_push(&full, 3).await, start_push(&full, 4).await];
        let (pops, began) = ([start_pop(&empty).await, start_pop(&empty).await], Instant::now());
        if by_key {
            key.close();
        } else {
            [&full, &empty].into_iter().for_each(Queue::close);
        }
        for (push, pop) in iter::zip(pushes, pops) {
            assert_eq!((push.await.unwrap(), pop.await.unwrap()), (Err(Reason::Closed), None));
        }
        assert!(began.elapsed().is_zero() && full.0.budget.is_closed());
        assert_eq!([full.pop().await, full.pop().await, full.pop().await], [Some(1), Some(2), None]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_push_to_a_closed_key_discards_nothing() {
    for policy in POLICIES {
        let key = root(bytes(10)).key("key", Limit::new()).unwrap();
        let queue = filled(key.budget(), count(1), policy, &[1]);
        advance(SECOND).await;
        key.close();
        assert_eq!((refusal(&queue, 2), queue.snapshot().depth), (by("root/key", Reason::Closed), 1), "{policy:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn discarded_items_are_dropped_outside_the_lock() {
    for policy in [Policy::Coalesce, DROP_STALE, CLOSE_SLOW] {
        let queue = root(bytes(10)).queue::<OnDrop<Box<dyn FnMut() + Send>>>("queue", count(1), policy).unwrap();
        let (same, (report, reports)) = (queue.clone(), std::sync::mpsc::channel());
        let probe = move || {
            let (same, (answer, answers)) = (same.clone(), std::sync::mpsc::channel());
            thread::spawn(move || answer.send(same.snapshot()).is_ok());
            report.send(answers.recv_timeout(5 * SECOND).is_ok()).unwrap();
        };
        queue.try_push(OnDrop(Box::new(probe)), 1).unwrap();
        advance(SECOND).await;
        drop(queue.try_push(OnDrop(Box::new(|| ())), 1));
        assert_eq!(reports.try_recv(), Ok(true), "{policy:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_push_reaches_a_waiting_pop_when_another_has_given_up() {
    let queue = filled(&root(bytes(10)), Limit::new(), Policy::Reject, &[]);
    let (quitter, pop, began) = (start_pop(&queue).await, start_pop(&queue).await, Instant::now());
    queue.try_push(1, 1).unwrap();
    quitter.abort();
    assert_eq!((pop.await.unwrap(), began.elapsed()), (Some(1), Duration::ZERO));
}

#[tokio::test]
async fn popping_a_queue_that_is_never_empty_lets_other_tasks_run() {
    let (queue, other) = (filled(&root(bytes(10)), Limit::new(), Policy::Reject, &[0; 1000]), tokio::spawn(async {}));
    queue.close();
    while queue.pop().await.is_some() {}
    assert!(other.is_finished());
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_shows_depth_age_and_waiting() {
    let (queue, began) = (filled(&root(bytes(10)), count(2), Policy::Wait, &[1]), Instant::now());
    advance(SECOND).await;
    queue.push(2, 2, SECOND).await.unwrap();
    queue.push(3, 3, SECOND).await.unwrap_err();
    let (_waiting, abandoned) = (start_push(&queue, 4).await, start_push(&queue, 5).await);
    abandoned.abort();
    settle().await;
    let QueueSnapshot { budget, depth, oldest_age, waiters, waits, missed_deadlines } = queue.snapshot();
    assert_eq!((depth, oldest_age, waiters, waits, missed_deadlines), (2, Some(began.elapsed()), 1, 3, 1));
    assert_eq!((budget.bytes, budget.admitted, budget.refused), (3, 2, 1));
}
