use super::{by, bytes, count, held, root};
use crate::budget::{Limit, Reason};

#[tokio::test(start_paused = true)]
async fn growing_takes_only_the_extra_bytes() {
    let root = root(count(1).bytes(10).rate(1, 1));
    let mut permit = root.try_reserve(6).unwrap();
    permit.grow(4).unwrap();
    assert_eq!((permit.bytes(), held(&root), root.snapshot().admitted), (10, (1, 10), 1));
    drop(permit);
    assert_eq!(held(&root), (0, 0));
}

#[test]
fn refused_growth_changes_nothing() {
    let root = root(bytes(10).control_reserve(0, 2));
    let leaf = root.child("leaf", Limit::new()).unwrap();
    let mut permit = leaf.try_reserve(6).unwrap();
    assert_eq!(permit.grow(3), Err(by("root", Reason::Bytes)));
    assert_eq!((permit.bytes(), held(&leaf), held(&root)), (6, (1, 6), (1, 6)));
}

#[test]
fn shrinking_returns_bytes_and_stops_at_zero() {
    let root = root(bytes(10));
    let (mut permit, _other) = (root.try_reserve(6).unwrap(), root.try_reserve(1).unwrap());
    permit.shrink(2);
    assert_eq!((permit.bytes(), held(&root)), (4, (2, 5)));
    permit.shrink(usize::MAX);
    assert_eq!((permit.bytes(), held(&root)), (0, (2, 1)));
}

#[test]
fn a_promoted_permit_leaves_the_share_of_data_and_can_grow_into_the_reserve() {
    let root = root(count(2).bytes(10).control_reserve(1, 5));
    let mut permit = root.try_reserve(5).unwrap();
    permit.promote();
    permit.promote();
    assert_eq!(held(&root), (1, 5));
    drop(root.try_reserve(5).unwrap());
    permit.grow(5).unwrap();
    drop(permit);
    assert_eq!((root.try_reserve(6).is_ok(), root.try_reserve(5).is_ok()), (false, true));
}

#[tokio::test(start_paused = true)]
async fn rebinding_does_not_touch_shared_ancestors() {
    let root = root(count(1).bytes(10).rate(1, 1));
    let [from, to] = ["from", "to"].map(|name| root.child(name, Limit::new()).unwrap());
    let deep = to.child("deep", Limit::new()).unwrap();
    let mut permit = from.try_reserve(10).unwrap();
    let (before, (yes, no)) = (root.snapshot(), ((1, 10), (0, 0)));
    for (target, want) in [(&deep, [no, yes, yes]), (&deep, [no, yes, yes]), (&to, [no, yes, no]), (&root, [no; 3])] {
        permit.rebind(target).unwrap();
        assert_eq!(([&from, &to, &deep].map(held), root.snapshot()), (want, before), "to {target:?}");
    }
    drop(permit);
    assert_eq!(held(&root), no);
    assert_eq!([&from, &to, &deep].map(|budget| budget.snapshot().released), [1; 3]);
}

#[test]
fn a_refused_rebind_leaves_the_permit_where_it_was() {
    let (root, namesake) = (root(bytes(10)), root(bytes(10)));
    let [from, to] = ["from", "to"].map(|name| root.child(name, bytes(5)).unwrap());
    let deep = to.child("deep", Limit::new()).unwrap();
    let (mut permit, _other) = (from.try_reserve(5).unwrap(), to.try_reserve(1).unwrap());
    assert_eq!(permit.rebind(&deep), Err(by("root/to", Reason::Bytes)));
    assert_eq!(permit.rebind(&namesake), Err(by("root", Reason::OtherTree)));
    assert_eq!([&from, &deep, &namesake].map(held), [(1, 5), (0, 0), (0, 0)]);
    drop(permit);
    assert_eq!([&from, &root].map(held), [(0, 0), (1, 1)]);
}
