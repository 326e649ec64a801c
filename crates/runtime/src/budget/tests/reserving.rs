use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use tokio::time::{advance, timeout};

use super::{by, bytes, count, held, root};
use crate::budget::{Budget, Cost, Limit, Reason, Snapshot};
use crate::testing::{AMPLE, attached, holding, settle};
use crate::{Error, ErrorKind};

#[test]
fn a_reservation_charges_every_level_or_none() {
    let root = root(bytes(10));
    let middle = root.child("middle", Limit::new()).unwrap();
    let leaf = middle.child("leaf", Limit::new()).unwrap();
    let (permit, _other) = (leaf.try_reserve(4).unwrap(), root.try_reserve(5).unwrap());
    assert_eq!(leaf.try_reserve(2).unwrap_err(), by("root", Reason::Bytes));
    assert_eq!([&leaf, &middle, &root].map(held), [(1, 4), (1, 4), (2, 9)]);
    drop(permit);
    assert_eq!([&leaf, &middle, &root].map(held), [(0, 0), (0, 0), (1, 5)]);
}

#[test]
fn threads_never_take_a_level_above_its_limit() {
    let root = root(count(5).bytes(100).control_reserve(1, 10));
    let leaves = ["a", "b"].map(|name| root.child(name, count(4).bytes(70)).unwrap());
    let work = |seed| {
        let (mut random, mut permits) = (fastrand::Rng::with_seed(seed), Vec::new());
        for _ in 0..5000 {
            let (leaf, size) = (&leaves[random.usize(..2)], random.usize(..40));
            match (random.u8(..7), permits.last_mut()) {
                (0, _) => permits.extend(leaf.try_reserve(size)),
                (1, _) => permits.extend(leaf.try_reserve(Cost::control(size))),
                (2, Some(permit)) => drop(permit.grow(size)),
                (3, Some(permit)) => permit.shrink(size),
                (4, Some(permit)) => drop(permit.rebind(leaf)),
                (5, Some(permit)) => permit.promote(),
                _ => drop(permits.pop()),
            }
            for level in [leaf, &root].map(Budget::snapshot) {
                assert!(level.count <= level.max_count && level.bytes <= level.max_bytes, "{level:?}");
            }
        }
    };
    std::thread::scope(|scope| (0..3).for_each(|seed| drop(scope.spawn(move || work(seed)))));
    assert_eq!([&leaves[0], &leaves[1], &root].map(held), [(0, 0); 3]);
    assert!(root.try_reserve(90).is_ok(), "the share of data is whole again");
}

#[test]
fn a_refusal_names_the_level_and_the_dimension() {
    let root = root(count(2).bytes(10));
    let leaf = root.child("leaf", count(1).bytes(5)).unwrap();
    assert_eq!(leaf.try_reserve(6).unwrap_err(), by("root/leaf", Reason::Bytes));
    let _held = [leaf.try_reserve(5).unwrap(), root.try_reserve(5).unwrap()];
    assert_eq!(leaf.try_reserve(0).unwrap_err(), by("root/leaf", Reason::Count));
    let error = Error::from(root.try_reserve(0).unwrap_err());
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Capacity, "budget `root` is at its `count` limit"));
}

#[test]
fn a_huge_request_does_not_spill_into_the_count() {
    let root = root(Limit::new());
    let mut all = root.try_reserve((1 << 40) - 1).unwrap();
    for size in [1, 1 << 40, usize::MAX] {
        assert_eq!(root.try_reserve(size).unwrap_err().reason, Reason::Bytes);
        assert_eq!(all.grow(size).unwrap_err().reason, Reason::Bytes);
    }
    assert_eq!(held(&root), (1, (1 << 40) - 1));
}

#[tokio::test(start_paused = true)]
async fn tokens_come_at_the_rate_and_pile_up_to_the_burst() {
    let root = root(Limit::new().rate(3, 2));
    let take_all = || (0..10).filter(|_| root.try_reserve(0).is_ok()).count();
    for (milliseconds, tokens) in [(0, 2), (333, 0), (1, 1), (666, 2), (60_000, 2)] {
        advance(Duration::from_millis(milliseconds)).await;
        assert_eq!(take_all(), tokens, "after {milliseconds} ms more");
    }
    assert_eq!(root.try_reserve(1).unwrap_err(), by("root", Reason::Rate));
    assert_eq!(held(&root), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_costs_no_token() {
    let root = root(bytes(10).rate(100, 1));
    let leaf = root.child("leaf", Limit::new().rate(1, 1)).unwrap();
    assert_eq!(leaf.try_reserve(11).unwrap_err().reason, Reason::Bytes);
    drop(root.try_reserve(1).unwrap());
    assert_eq!(leaf.try_reserve(1).unwrap_err(), by("root", Reason::Rate));
    advance(Duration::from_millis(10)).await;
    assert!(leaf.try_reserve(1).is_ok());
}

#[test]
fn bad_limits_and_names_are_refused() {
    let middle = root(count(4).bytes(40).rate(4, 4)).child("middle", Limit::new()).unwrap();
    let rate = |per_second, burst| Limit::new().rate(per_second, burst);
    let zero = [count(0), bytes(0), rate(0, 1), rate(1, 0)];
    let looser = [count(5), bytes(41), rate(5, 4), rate(4, 5)];
    let reserves = [count(2).control_reserve(3, 0), count(2).control_reserve(0, 41)];
    let limits = [&zero[..], &looser, &reserves].concat();
    let children = limits.into_iter().map(|limit| middle.child("child", limit));
    let names = ["", " ", "a/b"].map(|name| [Budget::new(name, count(1)), middle.child(name, count(1))]);
    let roots = [count(1 << 22), bytes(1 << 40)].map(|limit| Budget::new("root", limit));
    let no_keys = Budget::with_key_capacity("root", count(1), 0);
    for (nth, bad) in children.chain(names.into_iter().flatten()).chain(roots).chain([no_keys]).enumerate() {
        assert_eq!(bad.map(drop).map_err(|error| error.kind()), Err(ErrorKind::Configuration), "case {nth}");
    }
    assert!(middle.child("as tight", count(4).bytes(40).rate(4, 4).control_reserve(4, 40)).is_ok());
}

#[test]
fn only_control_work_can_use_the_reserve() {
    let root = root(count(3).bytes(100).control_reserve(1, 10));
    let leaf = root.child("leaf", Limit::new()).unwrap();
    drop(leaf.try_reserve(Cost::control(100)).unwrap());
    assert_eq!(leaf.try_reserve(91).unwrap_err(), by("root", Reason::Bytes));
    let control = leaf.try_reserve(Cost::control(10)).unwrap();
    let _data = [leaf.try_reserve(90).unwrap(), leaf.try_reserve(0).unwrap()];
    assert_eq!(leaf.try_reserve(Cost::control(0)).unwrap_err().reason, Reason::Count);
    drop(control);
    assert_eq!(leaf.try_reserve(0).unwrap_err(), by("root", Reason::Count));
}

#[tokio::test(start_paused = true)]
async fn a_waiting_reservation_is_woken_by_room_at_any_level() {
    let root = root(bytes(10));
    let leaf = root.child("leaf", bytes(6)).unwrap();
    let (mut near, far) = (leaf.try_reserve(3).unwrap(), root.try_reserve(7).unwrap());
    let waiting = tokio::spawn(async move { leaf.reserve(5).await });
    settle().await;
    near.shrink(2);
    settle().await;
    assert!(!waiting.is_finished());
    drop(far);
    assert_eq!(timeout(AMPLE, waiting).await.unwrap().unwrap().unwrap().bytes(), 5);
    assert_eq!(root.snapshot().refused, 0);
}

#[tokio::test(start_paused = true)]
async fn a_reservation_does_not_wait_where_no_release_could_help() {
    let root = root(bytes(10).control_reserve(0, 2).rate(1, 1));
    let leaf = root.child("leaf", count(1)).unwrap();
    let permit = leaf.try_reserve(1).unwrap();
    assert!(timeout(AMPLE, leaf.reserve(9)).await.unwrap().is_err());
    drop(permit);
    assert_eq!(leaf.reserve(1).await.unwrap_err(), by("root", Reason::Rate));
}

#[test]
fn a_waiting_reservation_holds_nothing_and_needs_no_runtime() {
    let root = root(bytes(10));
    let (leaf, _all) = (root.child("leaf", Limit::new()).unwrap(), root.try_reserve(10).unwrap());
    let waiting = pin!(leaf.reserve(1));
    assert!(waiting.poll(&mut Context::from_waker(Waker::noop())).is_pending());
    assert_eq!(held(&leaf), (0, 0));
}

#[test]
fn reserving_and_releasing_allocate_nothing() {
    let leaf = root(bytes(10).control_reserve(1, 1)).child("leaf", Limit::new()).unwrap();
    let allocations = allocation_counter::measure(|| drop((leaf.try_reserve(9), leaf.try_reserve(1))));
    assert_eq!(allocations.count_total, 0);
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_counts_a_budget_and_its_descendants() {
    let root = root(count(9).bytes(10).rate(1, 3));
    let leaf = root.child("leaf", Limit::new()).unwrap();
    let mut permit = leaf.try_reserve(4).unwrap();
    drop((leaf.try_reserve(1), root.try_reserve(1), leaf.try_reserve(7), permit.grow(7), leaf.try_reserve(1)));
    let both = Snapshot { count: 1, bytes: 4, max_count: 9, max_bytes: 10, throttled: 1, ..Snapshot::default() };
    assert_eq!(leaf.snapshot(), Snapshot { admitted: 2, released: 1, refused: 3, ..both });
    assert_eq!(root.snapshot(), Snapshot { admitted: 3, released: 2, refused: 3, ..both });
}

#[test]
fn budgets_that_are_gone_keep_their_place_in_the_totals_and_none_in_memory() {
    let root = root(Limit::new());
    let visit = || drop(root.child("a", Limit::new()).unwrap().child("b", Limit::new()).unwrap().try_reserve(1));
    let allocations = allocation_counter::measure(|| (0..1000).for_each(|_| visit()));
    assert!(allocations.count_current < 50, "{allocations:?}");
    assert_eq!((root.snapshot().admitted, root.snapshot().released), (1000, 1000));
}

#[tokio::test(start_paused = true)]
async fn a_full_budget_cancels_no_task_and_a_shutdown_frees_no_permit() {
    let (_owner, group) = attached();
    let budget = group.budget().child("work", bytes(10)).unwrap();
    let kept = budget.try_reserve(6).unwrap();
    group.spawn("holder", holding(budget.try_reserve(4).unwrap())).unwrap();
    assert!(budget.try_reserve(1).is_err());
    settle().await;
    assert!(!group.is_cancelled());
    assert_eq!(held(&budget), (2, 10));

    group.shutdown(AMPLE).await;
    settle().await;
    assert_eq!(held(&budget), (1, 6));
    drop(kept);
    assert!(budget.try_reserve(10).is_ok());
}
