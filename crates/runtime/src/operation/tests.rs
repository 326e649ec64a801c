use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tokio::sync::oneshot;
use tokio::time::sleep;

use super::*;
use crate::Owner;
use crate::testing::{AMPLE, OnDrop, With, attached, hang, holding, settle};

const SECOND: Duration = Duration::from_secs(1);

fn observed(context: &Context) -> (OperationBuilder, Arc<Mutex<Vec<Outcome>>>) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    (context.operation().observe(move |outcome| log.lock().push(outcome)), seen)
}

#[tokio::test(start_paused = true)]
async fn an_operation_makes_no_group_and_refuses_tasks_once_closed_cancelled_or_expired() {
    let (_owner, group) = attached();
    let [closed, cancelled, expired] = [AMPLE, AMPLE, SECOND].map(|limit| group.operation().deadline(limit).start());
    let running = closed.spawn("running", sleep(2 * SECOND)).unwrap();
    assert!(group.owns(running.id()));
    closed.close();
    cancelled.cancel();
    sleep(SECOND).await;
    for operation in [&closed, &cancelled, &expired] {
        assert_eq!(operation.spawn("late", async {}).unwrap_err().kind(), ErrorKind::Closed);
    }
    assert_eq!((running.await, group.is_cancelled()), (Ok(Some(())), false));
    assert_eq!(group.shutdown_now().groups().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn each_accepted_task_raises_exactly_one_of_six_counters() {
    use Outcome::*;
    for want in [Returned, Cancelled, Expired, GroupCancelled, Panicked, Aborted] {
        let (_owner, group) = attached();
        let (builder, seen) = observed(&group);
        let operation = builder.deadline(2 * SECOND).start();
        let task = operation.spawn("task", async move {
            sleep(if matches!(want, Returned | Panicked) { SECOND } else { AMPLE }).await;
            assert_eq!(want, Returned);
        });
        settle().await;
        match want {
            Cancelled => operation.cancel(),
            GroupCancelled => group.cancel(),
            Aborted => task.unwrap().abort(),
            Returned | Expired | Panicked => {}
        }
        assert_eq!(operation.wait(AMPLE).await, Waited::Finished);
        let Tally { active, returned, cancelled, expired, group_cancelled, panicked, aborted } = operation.tally();
        let counters = [returned, cancelled, expired, group_cancelled, panicked, aborted];
        assert_eq!((active, counters.iter().sum(), counters[want as usize]), (0, 1, 1), "{want:?}");
        assert_eq!(*seen.lock(), [want]);
    }
}

#[test]
fn a_task_that_ends_before_its_spawn_returns_is_counted_once() {
    let owner = Owner::builder("test").workers(2).build().unwrap();
    let operation = owner.context().operation().start();
    (0..5000).for_each(|_| drop(operation.spawn("quick", async {}).unwrap()));
    assert_eq!(owner.block_on(operation.wait(AMPLE)), Waited::Finished);
    assert_eq!(operation.tally(), Tally { returned: 5000, ..Tally::default() });
}

#[tokio::test(start_paused = true)]
async fn an_outcome_shows_only_after_the_future_is_dropped_and_a_refusal_has_none() {
    let (_owner, group) = attached();
    let (operation, checked) = (group.operation().start(), Arc::new(AtomicBool::new(false)));
    let (same, flag) = (operation.clone(), checked.clone());
    let guard = OnDrop(move || {
        flag.store(same.tally() == Tally { active: 1, ..Tally::default() }, SeqCst);
        panic!("in the destructor");
    });
    operation.spawn("never polled", holding(guard)).unwrap().abort();
    settle().await;
    assert!(checked.load(SeqCst));
    assert_eq!(operation.spawn("refused", async {}).unwrap_err().kind(), ErrorKind::Poisoned);
    assert_eq!(operation.tally(), Tally { panicked: 1, ..Tally::default() });
}

#[test]
fn an_operations_memory_does_not_grow_with_the_tasks_that_it_has_run() {
    let owner = Owner::builder("test").current_thread().build().unwrap();
    let operation = owner.context().operation().start();
    let run = |tasks| (0..tasks).for_each(|_| drop(owner.block_on(operation.spawn("one", async {}).unwrap())));
    run(10);
    assert_eq!(allocation_counter::measure(|| run(1000)).bytes_current, 0);
}

#[tokio::test(start_paused = true)]
async fn a_draining_task_ignores_the_groups_cancellation_but_not_the_operations() {
    let (_owner, group) = attached();
    let [finishing, cancelled, expiring] = [(); 3].map(|()| group.operation().deadline(3 * SECOND).start());
    finishing.spawn_draining("finishing", sleep(SECOND)).unwrap();
    for operation in [&cancelled, &expiring] {
        operation.spawn_draining("endless", pending::<()>()).unwrap();
    }
    let shutdown = group.shutdown(AMPLE);
    sleep(2 * SECOND).await;
    cancelled.cancel();
    assert!(shutdown.await.is_healthy());
    assert_eq!([finishing.tally().returned, cancelled.tally().cancelled, expiring.tally().expired], [1; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_runs_out_aborts_its_own_tasks_and_no_others() {
    let (_owner, group) = attached();
    let [own, other] = [(); 2].map(|()| group.operation().start());
    let [_, spared] = [&own, &other].map(|operation| operation.spawn("endless", pending::<()>()).unwrap());
    let plain = group.spawn("plain", pending::<()>()).unwrap();
    let began = Instant::now();
    assert_eq!((own.wait(SECOND).await, began.elapsed()), (Waited::Aborted, SECOND));
    assert_eq!((own.tally().aborted, spared.is_finished(), plain.is_finished()), (1, false, false));
}

#[tokio::test]
async fn a_task_that_cannot_be_dropped_is_unconfirmed_in_time_and_left_to_the_report() {
    let (_owner, group) = attached();
    let operation = group.runner("runner").unwrap().operation().start();
    let ((_release, hang), (started, has_started)) = (hang(), oneshot::channel());
    operation.spawn("stuck", async move { started.send(()).map(|()| hang()) }).unwrap();
    has_started.await.unwrap();
    tokio::time::pause();
    let began = Instant::now();
    assert_eq!(operation.wait_until(AMPLE, began + SECOND).await, Waited::Unconfirmed(1));
    assert_eq!((began.elapsed().as_secs(), operation.wait(SECOND).await), (1, Waited::Unconfirmed(1)));
    assert_eq!((began.elapsed().as_secs(), group.shutdown_now().total().leaked), (3, 1));
}

#[test]
fn after_a_wait_that_succeeds_the_group_lists_none_of_the_tasks() {
    let owner = Owner::builder("test").workers(2).build().unwrap();
    for _ in 0..500 {
        let group = owner.context().child("group");
        let operation = group.operation().start();
        operation.spawn("quick", async {}).unwrap();
        assert_eq!(owner.block_on(operation.wait(AMPLE)), Waited::Finished);
        assert_eq!(group.shutdown_now().group().remaining, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_draining_task_is_aborted_at_the_shutdowns_deadline() {
    let (_owner, group) = attached();
    let operation = group.operation().start();
    operation.spawn_draining("endless", pending::<()>()).unwrap();
    assert_eq!(group.shutdown(SECOND).await.total().timed_out, 1);
    settle().await;
    assert_eq!(operation.tally(), Tally { aborted: 1, ..Tally::default() });
}

#[test]
fn a_very_large_future_of_an_operation_does_not_overflow_a_small_stack() {
    let owner = Owner::builder("test").workers(1).with(|it| it.stack_size = Some(128 << 10)).build().unwrap();
    let ballast = [1_u8; 160 << 10];
    let task = owner.context().operation().start().spawn("large", async move { std::hint::black_box(&ballast)[9] });
    assert_eq!(owner.block_on(task.unwrap()), Ok(Some(1)));
}
