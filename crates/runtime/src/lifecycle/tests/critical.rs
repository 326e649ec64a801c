use super::*;
use crate::lifecycle::{Monitor, Reaction, Role};
use crate::testing::{OnDrop, holding};
use crate::{GroupState, JoinError, Owner, TaskSpec};

/// Whether the next failure was a panic, if there is one.
fn take(monitor: &Monitor) -> Option<bool> {
    monitor.take_failure().map(|failure| failure.panicked)
}

#[tokio::test]
async fn a_task_or_thread_fails_by_a_panic_or_as_a_service_that_returns_before_cancellation() {
    for (role, cancelled, panics, want) in [
        (Role::Worker, false, false, None),
        (Role::Worker, false, true, Some(true)),
        (Role::Service, false, false, Some(false)),
        (Role::Service, false, true, Some(true)),
        (Role::Service, true, false, None),
        (Role::Service, true, true, Some(true)),
    ] {
        let ((_owner, group), monitor) = (attached(), ready().monitor(Reaction::Fail));
        let (tasks, threads, body) = (group.child("tasks"), group.child("threads"), move || assert!(!panics));
        if cancelled {
            group.cancel();
        }
        let task = monitor.spawn(&tasks, role, "task", async move { body() }).unwrap();
        assert_eq!((task.await.is_err(), take(&monitor)), (panics, want), "{role:?}");
        let thread = monitor.thread(&threads, role, "thread", body).unwrap();
        assert_eq!((thread.await.is_err(), take(&monitor)), (panics, want), "{role:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_abort_a_cancellation_or_a_refusal_is_no_failure_but_a_panicking_destructor_is() {
    let ((_owner, group), monitor) = (attached(), ready().monitor(Reaction::Fail));
    let spawn = |spec: TaskSpec, panics: bool| {
        monitor.spawn(&group, Role::Service, spec, holding(OnDrop(move || assert!(!panics, "on purpose"))))
    };
    let aborted = spawn("aborted".into(), false).unwrap();
    let cancelled = spawn(TaskSpec::new("cancelled").drop_on_cancel(), false).unwrap();
    let clumsy = spawn("clumsy".into(), true).unwrap();
    settle().await;
    aborted.abort();
    assert_eq!(aborted.await, Err(JoinError::Aborted));
    group.cancel();
    assert_eq!((cancelled.await, take(&monitor)), (Err(JoinError::Cancelled), None));
    group.shutdown_now();
    assert!(spawn("refused".into(), false).is_err() && clumsy.await.is_err());
    assert_eq!([take(&monitor), take(&monitor)], [Some(true), None]);
}

#[tokio::test]
async fn each_reaction_does_its_part_though_the_group_is_poisoned() {
    for (reaction, state, request) in [
        (Reaction::RevokeReadiness, Ready, None),
        (Reaction::Fail, Failed, None),
        (Reaction::ShutDown, Failed, Some(Reason::Internal)),
    ] {
        let ((_owner, group), lifecycle) = (attached(), ready());
        let monitor = lifecycle.monitor(reaction);
        monitor.spawn(&group, Role::Worker, "task", async { panic!("on purpose") }).unwrap().await.unwrap_err();
        assert_eq!((group.state(), take(&monitor)), (GroupState::Poisoned, Some(true)));
        assert_eq!((lifecycle.is_ready(), lifecycle.state(), reason(&lifecycle)), (false, state, request));
    }
}

#[tokio::test(start_paused = true)]
async fn failures_stay_pending_until_taken_and_the_earliest_are_kept() {
    let ((_owner, group), monitor) = (attached(), ready().monitor(Reaction::RevokeReadiness));
    for nth in 0..100 {
        monitor.spawn(&group, Role::Service, nth.to_string(), async {}).unwrap().await.unwrap();
    }
    group.shutdown(AMPLE).await;
    assert!(
        std::iter::from_fn(|| monitor.take_failure()).map(|failure| failure.name).eq((0..64).map(|n| n.to_string()))
    );
}

#[test]
fn a_plain_thread_learns_of_a_failure_and_its_request_with_no_executor_running() {
    let (owner, lifecycle) = (Owner::builder("test").current_thread().build().unwrap(), starting());
    let (changed, changes) = std::sync::mpsc::channel();
    lifecycle.observe(move |_, next| changed.send(next).unwrap()).unwrap();
    let monitor = lifecycle.monitor(Reaction::ShutDown);
    monitor.thread(&owner.context(), Role::Service, "writer", || {}).unwrap();
    assert_eq!(changes.recv_timeout(AMPLE), Ok(Failed));
    assert_eq!((reason(&lifecycle), take(&monitor)), (Some(Reason::Internal), Some(false)));
}
