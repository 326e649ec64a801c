use crate::testing::With;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use super::begin;
use crate::testing::{AMPLE, attached, hang, thread_exit};
use crate::{ErrorKind, GroupState, Isolated, JoinError, Owner, WorkKind};

/// Fills a slot with a call whose caller has gone, until the returned sender is dropped.
fn jam(isolated: &Isolated) -> mpsc::Sender<()> {
    let (release, hang) = hang();
    drop(begin(isolated.run(hang)));
    release
}

#[tokio::test]
async fn an_idle_executor_is_one_small_allocation() {
    let (_owner, group) = attached();
    let cost = allocation_counter::measure(|| drop(group.isolated("files", 1)));
    assert!(cost.count_total == 1 && cost.bytes_total <= 104, "{cost:?}");
}

#[tokio::test]
async fn one_thread_serves_executors_in_turn() {
    let (_owner, group) = attached();
    let first = group.isolated("a", 1).run(|| thread::current().id()).await.unwrap();
    assert_eq!(group.child("other").isolated("b", 1).run(|| thread::current().id()).await, Ok(first));
    assert_ne!(first, thread::current().id());
}

#[test]
fn an_idle_thread_leaves() {
    let owner = Owner::builder("test").current_thread().with(|it| it.keep_alive = Duration::ZERO).build().unwrap();
    let files = owner.context().isolated("files", 1);
    assert!(owner.block_on(files.run(thread_exit)).unwrap().blocking_recv().is_err());
    // Each of these races the thread's leaving.
    for round in 0..200 {
        assert_eq!(owner.block_on(files.run(move || round)), Ok(round));
    }
}

#[test]
fn stuck_calls_use_up_nothing_that_is_shared() {
    let owner = Owner::builder("test").current_thread().with(|it| it.blocking_capacity = 3).build().unwrap();
    let _stuck: Vec<_> = (0..40).map(|_| jam(&owner.context().isolated("stuck", 1))).collect();
    assert_eq!(owner.block_on(owner.context().isolated("sound", 1).run(|| 1)), Ok(1));
}

#[tokio::test]
async fn a_call_keeps_its_slot_after_its_caller_and_the_queue_is_served_in_order() {
    let (_owner, group) = attached();
    let (files, order) = (group.isolated("files", 1), Arc::new(Mutex::new(Vec::new())));
    let release = jam(&files);
    let [first, withdrawn, last] = [1, 2, 3].map(|number| {
        let order = order.clone();
        begin(files.run(move || order.lock().unwrap().push(number)))
    });
    let rest: Vec<_> = (3..1024).map(|_| begin(files.run(|| ()))).collect();
    assert_eq!(files.run(|| ()).await.unwrap_err().kind(), ErrorKind::Capacity);
    assert_eq!(files.running(), 1);

    drop((withdrawn, rest, release));
    tokio::try_join!(last, first).unwrap();
    assert_eq!(*order.lock().unwrap(), [1, 3]);
    assert!(group.shutdown_now().is_healthy());
}

#[tokio::test]
async fn a_panic_reaches_the_caller_and_frees_the_slot() {
    let (_owner, group) = attached();
    let files = group.isolated("files", 1);
    let error = files.run::<()>(|| panic!("boom")).await.unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Panicked, "`files` panicked: boom"));
    assert_eq!((files.run(|| 1).await, group.state()), (Ok(1), GroupState::Open));
}

#[tokio::test]
async fn no_capacity_is_an_error_and_not_a_hang() {
    let (_owner, group) = attached();
    assert_eq!(group.isolated("none", 0).run(|| ()).await.unwrap_err().kind(), ErrorKind::Configuration);
}

#[tokio::test(start_paused = true)]
async fn a_stuck_call_is_in_the_report_of_the_whole_tree() {
    let (owner, group) = attached();
    let _stuck = jam(&group.child("job").isolated("mount", 1));
    let report = owner.context().shutdown(AMPLE).await;
    assert_eq!((report.total().blocking_running, report.is_healthy()), (1, false));
    let call = &report.groups()[2].remaining[0];
    assert_eq!((&*call.name, call.kind, call.abandoned), ("mount", WorkKind::Blocking, true));
}

#[tokio::test]
async fn shutdown_refuses_queued_calls_and_waits_for_running_ones() {
    let (_owner, group) = attached();
    let files = group.isolated("files", 1);
    let (release, queued) = (jam(&files), begin(files.run(|| ())));
    let shutdown = begin(group.shutdown(AMPLE));
    assert_eq!(queued.await.unwrap_err().kind(), ErrorKind::Closed);
    drop(release);
    assert!(shutdown.await.is_healthy());
    assert_eq!(files.run(|| ()).await.unwrap_err().kind(), ErrorKind::Closed);
}

#[tokio::test]
async fn an_executor_closes_alone_and_repeatedly() {
    let (_owner, group) = attached();
    let files = group.isolated("files", 1);
    let (release, queued) = (jam(&files), begin(files.run(|| ())));
    drop(begin(files.close()));
    assert_eq!(queued.await.unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!(group.isolated("sibling", 1).run(|| 1).await, Ok(1));

    let closing = begin(files.close());
    drop(release);
    closing.await;
    assert_eq!((files.running(), group.state()), (0, GroupState::Open));
}

#[tokio::test(start_paused = true)]
async fn an_owned_thread_is_reported_but_not_waited_for() {
    let (_owner, group) = attached();
    let (release, hang) = hang();
    let reader = group.thread("reader", || (hang(), thread::current())).unwrap();
    let report = group.shutdown(AMPLE).await;
    assert_eq!((report.total().threads_running, report.group().elapsed), (1, Duration::ZERO));
    assert!(report.is_healthy());
    assert_eq!(group.thread("late", || ()).unwrap_err().kind(), ErrorKind::Closed);
    drop(release);
    assert_eq!(reader.await.unwrap().1.name(), Some("reader"));
}

#[tokio::test]
async fn an_owned_threads_panic_poisons_its_group() {
    let (_owner, group) = attached();
    let writer = group.thread::<()>("writer", || panic!("boom")).unwrap();
    assert_eq!((writer.await, group.state()), (Err(JoinError::Panicked("boom".into())), GroupState::Poisoned));
}
