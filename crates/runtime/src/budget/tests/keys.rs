use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::{by, bytes, count, held, root};
use crate::ErrorKind;
use crate::budget::{Budget, Key, Limit, Reason};
use crate::testing::{AMPLE, settle};

fn key(parent: &Budget, name: &str) -> Result<Key, ErrorKind> {
    parent.key(name, Limit::new()).map_err(|error| error.kind())
}

#[test]
fn a_closed_key_lets_nothing_in_through_any_handle() {
    let root = root(bytes(10));
    let tenant = key(&root, "key").unwrap();
    let [full, empty] = ["full", "empty"].map(|name| tenant.budget().child(name, count(1)).unwrap());
    let (mut inside, mut outside) = (full.try_reserve(1).unwrap(), root.try_reserve(1).unwrap());
    tenant.close();
    let (late, closed) = (tenant.budget().child("late", Limit::new()).unwrap(), Err(by("root/key", Reason::Closed)));
    for budget in [tenant.budget(), &full, &empty, &late] {
        assert!(budget.is_closed());
        assert_eq!(budget.try_reserve(1).map(drop), closed);
        assert_eq!(outside.rebind(budget), closed);
        assert_eq!(inside.rebind(budget), closed);
        assert_eq!(key(budget, "nested").unwrap_err(), ErrorKind::Closed);
    }
    assert_eq!(inside.grow(1), closed);
    assert!(!root.is_closed() && root.try_reserve(1).is_ok());
}

#[test]
fn permits_can_leave_a_closed_key() {
    let root = root(bytes(10));
    let tenant = key(&root, "key").unwrap();
    let [mut moved, mut dropped] = [3, 4].map(|size| tenant.budget().try_reserve(size).unwrap());
    tenant.close();
    moved.rebind(&root).unwrap();
    moved.grow(1).unwrap();
    dropped.shrink(1);
    assert_eq!(held(tenant.budget()), (1, 3));
    drop(dropped);
    assert_eq!([tenant.budget(), &root].map(held), [(0, 0), (1, 4)]);
}

#[tokio::test(start_paused = true)]
async fn closing_a_key_wakes_a_reservation_that_waits_for_an_ancestor() {
    let root = root(count(1));
    let (tenant, _all) = (key(&root, "key").unwrap(), root.try_reserve(0).unwrap());
    let leaf = tenant.budget().child("leaf", Limit::new()).unwrap();
    let waiting = tokio::spawn(async move { leaf.reserve(0).await });
    settle().await;
    tenant.close();
    assert_eq!(timeout(AMPLE, waiting).await.unwrap().unwrap().unwrap_err().reason, Reason::Closed);
}

#[test]
fn a_keys_name_is_unique_under_its_parent() {
    let root = root(Limit::new());
    let twins = [(); 2].map(|()| root.child("twin", Limit::new()).unwrap());
    let keys = [&root, &twins[0], &twins[1]].map(|parent| key(parent, "key").unwrap());
    keys[0].close();
    assert_eq!(key(&root, "key").unwrap_err(), ErrorKind::Configuration);
}

#[tokio::test(start_paused = true)]
async fn a_tree_holds_4096_keys_by_default() {
    let root = root(Limit::new());
    let child = root.child("child", Limit::new()).unwrap();
    assert!(root.key("a bad one takes no slot", count(0)).is_err());
    let keys: Vec<_> = (0..4096).map(|nth| key(&root, &nth.to_string()).unwrap()).collect();
    assert_eq!(key(&child, "more").unwrap_err(), ErrorKind::Capacity);
    keys[0].retire(AMPLE).await.unwrap();
    assert!(key(&child, "more").is_ok());
}

#[tokio::test(start_paused = true)]
async fn retiring_frees_the_name_only_when_nothing_is_held() {
    let root = root(Limit::new());
    let tenant = key(&root, "key").unwrap();
    let (permit, began) = (tenant.budget().child("leaf", Limit::new()).unwrap().try_reserve(7), Instant::now());
    let outstanding = tenant.retire(AMPLE).await.unwrap_err();
    assert_eq!((outstanding.count, outstanding.bytes, began.elapsed()), (1, 7, AMPLE));
    assert!(tenant.budget().is_closed() && key(&root, "key").is_err());

    let (retired, ()) = tokio::join!(tenant.retire(AMPLE), async {
        settle().await;
        drop(permit);
    });
    assert!(retired.is_ok() && began.elapsed() < 2 * AMPLE);
    assert!(key(&root, "key").is_ok());
}

#[tokio::test(start_paused = true)]
async fn old_handles_cannot_affect_a_new_generation() {
    let root = root(Limit::new());
    let old = key(&root, "key").unwrap();
    old.retire(Duration::ZERO).await.unwrap();
    let new = key(&root, "key").unwrap();
    assert!(new.generation > old.generation && old.budget().try_reserve(1).is_err());
    old.retire(Duration::ZERO).await.unwrap();
    drop(old);
    assert!(new.budget().try_reserve(1).is_ok());
    assert_eq!(key(&root, "key").unwrap_err(), ErrorKind::Configuration);
}

#[test]
fn a_forgotten_key_gives_up_its_name_with_its_last_permit() {
    let root = root(Limit::new());
    let permit = key(&root, "key").unwrap().budget().child("leaf", Limit::new()).unwrap().try_reserve(1);
    assert!(key(&root, "key").is_err());
    drop(permit);
    assert!(key(&root, "key").is_ok());
}
