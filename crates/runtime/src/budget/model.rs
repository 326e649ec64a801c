//! Every interleaving of two threads on the budgets' atomics and locks.

use loom::future::block_on;
use loom::{model, thread};

use super::tests::{bytes, count, held, root};
use super::{Budget, Cost, Limit, Policy};

fn is_within_limits(budget: &Budget) -> bool {
    let level = budget.snapshot();
    level.count <= level.max_count && level.bytes <= level.max_bytes
}

#[test]
fn a_roll_back_leaves_no_level_above_its_limit_and_nothing_charged() {
    model(|| {
        let root = root(bytes(10));
        let leaves = ["a", "b"].map(|name| root.child(name, Limit::new()).unwrap());
        let reserve = |leaf: Budget, root: Budget| {
            let permit = leaf.try_reserve(6).ok();
            assert!(is_within_limits(&root));
            assert_eq!(held(&leaf).1, if permit.is_some() { 6 } else { 0 });
            permit
        };
        let (leaf, parent) = (leaves[0].clone(), root.clone());
        let other = thread::spawn(move || reserve(leaf, parent));
        let permits = [reserve(leaves[1].clone(), root.clone()), other.join().unwrap()];
        assert_eq!((permits.iter().flatten().count(), held(&root)), (1, (1, 6)));
        drop(permits);
        assert_eq!([&leaves[0], &leaves[1], &root].map(held), [(0, 0); 3]);
    });
}

#[test]
fn data_that_is_about_to_be_refused_never_touches_the_reserve() {
    model(|| {
        let root = root(count(2).control_reserve(1, 0));
        let (_data, same) = (root.try_reserve(0).unwrap(), root.clone());
        let flood = thread::spawn(move || same.try_reserve(0).is_ok());
        assert!(root.try_reserve(Cost::control(0)).is_ok());
        assert!(!flood.join().unwrap());
    });
}

#[test]
fn a_waiter_is_woken_by_a_release_or_a_roll_back() {
    model(|| {
        let root = root(bytes(10));
        let leaf = root.child("leaf", count(1)).unwrap();
        let (permit, same) = (root.try_reserve(8).unwrap(), leaf.clone());
        let other = thread::spawn(move || drop((same.try_reserve(3), permit)));
        drop(block_on(leaf.reserve(5)).unwrap());
        other.join().unwrap();
        assert_eq!([&leaf, &root].map(held), [(0, 0); 2]);
    });
}

#[test]
fn a_reservation_that_races_retirement_is_refused_or_waited_for() {
    model(|| {
        let root = root(bytes(10));
        let key = root.key("key", Limit::new()).unwrap();
        let (leaf, parent) = (key.budget().child("leaf", Limit::new()).unwrap(), root.clone());
        let other = thread::spawn(move || {
            if let Ok(_permit) = leaf.try_reserve(1) {
                assert!(parent.key("key", Limit::new()).is_err(), "the name was freed under a permit");
            }
            leaf
        });
        block_on(key.retire_when_empty());
        assert_eq!([key.budget(), &root].map(held), [(0, 0); 2]);
        assert_eq!(held(&other.join().unwrap()), (0, 0));
        assert!(root.key("key", Limit::new()).is_ok());
    });
}

#[test]
fn a_push_that_races_a_close_is_refused_or_received() {
    model(|| {
        let key = root(bytes(10)).key("key", Limit::new()).unwrap();
        let queue = key.budget().queue("queue", Limit::new(), Policy::Reject).unwrap();
        let same = queue.clone();
        let pusher = thread::spawn(move || same.try_push((), 1).is_ok());
        key.close();
        assert_eq!(block_on(queue.pop()).is_some(), pusher.join().unwrap());
    });
}

#[test]
fn coalescing_never_loses_the_newest_item_to_a_pop() {
    model(|| {
        let root = root(count(1));
        let queue = root.queue("queue", Limit::new(), Policy::Coalesce).unwrap();
        queue.try_push("old", 1).unwrap();
        let same = queue.clone();
        let popper = thread::spawn(move || same.try_pop());
        queue.try_push("new", 1).unwrap();
        let popped = popper.join().unwrap();
        assert_eq!((queue.try_pop().or(popped), held(&root)), (Some("new"), (0, 0)));
    });
}
