use crate::testing::With;
use std::future::pending;
use std::sync::Arc;

use crate::testing::{AMPLE, OnDrop, attached, holding, settle};
use crate::{JoinError, Owner, TaskKind, TaskSpec};

#[tokio::test(start_paused = true)]
async fn each_task_is_counted_once_by_how_it_ended() {
    let (_owner, group) = attached();
    let context = group.clone();
    let returns = group.spawn("returns", async { Err::<(), _>("a failure of its own") }).unwrap();
    let tidies = group.spawn("tidies", async move { context.cancelled().await }).unwrap();
    let dropped = group.spawn(TaskSpec::new("dropped").drop_on_cancel(), pending::<()>()).unwrap();
    let aborted = group.spawn("aborted", pending::<()>()).unwrap();
    let panics = group.spawn("panics", async { panic!("boom") }).unwrap();
    settle().await;
    aborted.abort();
    let counts = group.shutdown(AMPLE).await.total();

    assert_eq!([counts.completed, counts.cancelled, counts.aborted, counts.panicked], [1, 2, 1, 1]);
    assert!(matches!(returns.await, Ok(Err(_))));
    assert_eq!(tidies.await, Ok(()));
    assert_eq!(dropped.await, Err(JoinError::Cancelled));
    assert_eq!(aborted.await, Err(JoinError::Aborted));
    assert_eq!(panics.await, Err::<(), _>(JoinError::Panicked("boom".into())));
}

#[tokio::test]
async fn a_future_is_dropped_before_its_task_is_counted_or_seen_to_end() {
    let (_owner, group) = attached();
    let (context, (seen, sight)) = (group.clone(), std::sync::mpsc::channel());
    let witness = OnDrop(move || seen.send(context.shutdown_now().total()).unwrap());
    let task = group.spawn("unpolled", holding(witness)).unwrap();
    assert!(group.abort_and_wait(task.id()).await);
    let during_drop = sight.try_recv().unwrap();
    assert_eq!((during_drop.aborted, during_drop.timed_out), (0, 1));
}

#[tokio::test]
async fn an_abort_before_the_first_poll_prevents_it() {
    let (_owner, group) = attached();
    let task = group.spawn("never", async { unreachable!() }).unwrap();
    task.abort();
    assert_eq!(task.await, Err::<(), _>(JoinError::Aborted));
}

#[tokio::test]
async fn an_interruption_during_the_first_poll_is_not_lost() {
    let (_owner, group) = attached();
    let context = group.clone();
    let task = group.spawn(TaskSpec::new("own undoing").drop_on_cancel(), async move {
        context.cancel();
        pending::<()>().await;
    });
    assert_eq!(task.unwrap().await, Err(JoinError::Cancelled));
}

#[tokio::test]
async fn a_panic_in_a_destructor_is_the_tasks_outcome() {
    let (_owner, group) = attached();
    let task = group.spawn("bomb", holding(OnDrop(|| panic!("in drop")))).unwrap();
    task.abort();
    assert_eq!(task.await, Err(JoinError::Panicked("in drop".into())));
    let counts = group.shutdown_now().total();
    assert_eq!((counts.panicked, counts.aborted), (1, 0));
}

#[tokio::test]
async fn a_task_outlives_its_handle_and_its_unclaimed_result_may_panic() {
    let (_owner, group) = attached();
    let id = group.spawn("bomb", async { OnDrop(|| panic!("in drop")) }).unwrap().id();
    assert!(group.wait(id).await);
    assert_eq!(group.shutdown_now().total().completed, 1);
}

#[tokio::test(start_paused = true)]
async fn an_id_reaches_only_the_task_that_it_was_issued_for() {
    let (owner, group) = attached();
    let foreign = owner.context().child("other").spawn("foreign", pending::<()>()).unwrap().id();
    let first = group.spawn("first", pending::<()>()).unwrap();
    assert!(!group.owns(foreign) && !group.wait(foreign).await && !group.abort_and_wait(foreign).await);
    settle().await;
    assert!(!first.is_finished());

    let gone = first.id();
    assert!(group.abort_and_wait(gone).await);
    let successor = group.spawn("same slot", pending::<()>()).unwrap();
    assert!(group.owns(gone) && group.wait(gone).await && !group.abort_and_wait(gone).await);
    settle().await;
    assert!(!successor.is_finished());
}

#[test]
fn a_task_whose_executor_is_gone_has_failed() {
    let tokio = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let (_owner, group) = tokio.block_on(async { attached() });
    let held = Arc::new(());
    group.spawn("queued", holding(held.clone())).unwrap();
    drop(tokio);
    group.spawn("late", holding(held.clone())).unwrap();
    assert_eq!((group.shutdown_now().total().failed, Arc::strong_count(&held)), (2, 1));
}

#[test]
fn a_very_large_future_does_not_overflow_a_small_stack() {
    let owner = Owner::builder("test").workers(1).with(|it| it.stack_size = Some(128 << 10)).build().unwrap();
    let ballast = [1_u8; 256 << 10];
    let task = owner.context().spawn("large", async move { std::hint::black_box(&ballast)[9] });
    assert_eq!(owner.block_on(task.unwrap()), Ok(1));
}

#[tokio::test]
async fn a_task_with_a_static_name_costs_one_allocation() {
    let (_owner, group) = attached();
    group.spawn("warm-up", async {}).unwrap().await.unwrap();
    let cost = allocation_counter::measure(|| drop(group.spawn("static", async {})));
    assert_eq!(cost.count_total, 1);
}

#[test]
fn kinds_keep_their_wire_names() {
    use TaskKind::*;
    assert_eq!(
        serde_json::to_string(&[Service, Worker, ScheduleDriver, ScheduleRun, Shutdown, Other]).unwrap(),
        r#"["service","worker","schedule_driver","schedule_run","shutdown","other"]"#
    );
}

#[tokio::test]
async fn a_panic_whose_payload_panics_in_turn_stops_no_other_task() {
    let (owner, group) = attached();
    let task = group.spawn("bomb", async { std::panic::panic_any(OnDrop(|| panic!("in the payload"))) });
    assert_eq!(task.unwrap().await, Err::<(), _>(JoinError::Panicked("no message".into())));
    assert_eq!(owner.context().spawn("other", async { 7 }).unwrap().await, Ok(7));
}
