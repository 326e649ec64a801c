use std::future::pending;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Poll;

use super::*;
use crate::testing::{AMPLE, OnDrop, hang, settle};
use crate::{ErrorKind, GroupState, TaskKind, Waited, WorkKind};

#[tokio::test(start_paused = true)]
async fn a_shutdown_stops_new_runs_and_waits_for_started_ones() {
    let rig = Rig::with(Schedule::fixed_rate(ms(100)).missed(Missed::CatchUp(5)), &[250]);
    rig.until(150).await;
    let report = rig.group.shutdown(AMPLE).await;
    assert_eq!((report.is_healthy(), report.total().cancelled, rig.began.elapsed()), (true, 2, ms(250)));
    assert_eq!(rig.until(1000).await, [0]);
    let Stats { ended, completed, failed, skipped, .. } = rig.stats();
    assert_eq!([ended, completed, failed, skipped], [1, 1, 0, 1]);
    let late = rig.scheduler.add("late", Schedule::fixed_delay(ms(1)), || async {});
    assert_eq!((late.unwrap_err().kind(), rig.scheduler.stats("late")), (ErrorKind::Closed, None));
}

#[tokio::test(start_paused = true)]
async fn a_run_that_outlasts_a_shutdown_is_reported_by_name_and_fails() {
    let rig = Rig::with(Schedule::fixed_delay(ms(100)), &[9000]);
    settle().await;
    let report = rig.group.shutdown(ms(10)).await;
    let [left] = &report.group().remaining[..] else { panic!("{report:?}") };
    assert_eq!((&*left.name, left.kind), ("job", WorkKind::Task(TaskKind::ScheduleRun)));
    settle().await;
    assert_eq!((rig.stats().active, rig.stats().failed), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn bound_and_ordinary_schedules_time_and_count_alike_and_finish_their_runs_with_the_group() {
    let schedule = Schedule::fixed_rate(ms(100)).overlapping(2).missed(Missed::Coalesce).time_limit(ms(420));
    let (ordinary, mut bound) = (Rig::new(), Rig::new());
    bound.scheduler = bound.group.operation().start().scheduler().unwrap();
    [&ordinary, &bound].iter().for_each(|rig| rig.add(schedule, &[9000, 330, 10, 250]));
    sleep(ms(650)).await;
    [&ordinary, &bound].iter().for_each(|rig| rig.group.cancel());
    assert_eq!((bound.until(2000).await, bound.stats()), (ordinary.until(2000).await, ordinary.stats()));
    assert_eq!((bound.stats().completed, bound.stats().failed, bound.stats().ended), (4, 1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_bound_schedule_ends_with_its_operation_and_no_other_does() {
    for (cancels, takes, failed) in [(true, &[80], 1), (false, &[80], 1), (true, &[10], 0), (false, &[10], 0)] {
        let mut rig = Rig::new();
        let operation = rig.group.operation().deadline(if cancels { AMPLE } else { ms(150) }).start();
        let ordinary = std::mem::replace(&mut rig.scheduler, operation.scheduler().unwrap());
        ordinary.add("other", Schedule::fixed_rate(ms(100)), || async {}).unwrap();
        rig.add(Schedule::fixed_rate(ms(100)), takes);
        rig.until(150).await;
        if cancels {
            operation.cancel();
        }
        assert_eq!((operation.wait(AMPLE).await, rig.began.elapsed()), (Waited::Finished, ms(150)));
        assert_eq!((rig.stats().ended, rig.stats().active, rig.stats().failed), (1, 0, failed));
        assert_eq!((rig.until(450).await, ordinary.stats("other").unwrap().completed), (vec![0, 100], 5));
        assert_eq!(operation.scheduler().unwrap_err().kind(), ErrorKind::Closed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_anywhere_in_a_run_fails_only_that_run() {
    let (rig, runs) = (Rig::new(), AtomicU64::new(0));
    let task = move || {
        let nth = runs.fetch_add(1, Relaxed);
        assert_ne!(nth, 0, "in the closure");
        let guard = OnDrop(move || assert_ne!(nth, 2, "in the destructor"));
        std::future::poll_fn(move |_| {
            let _held = &guard;
            assert_ne!(nth, 1, "in the future");
            Poll::Ready(())
        })
    };
    rig.scheduler.add("job", Schedule::fixed_rate(ms(100)), task).unwrap();
    rig.until(450).await;
    assert_eq!((rig.stats().failed, rig.stats().completed, rig.group.state()), (3, 2, GroupState::Open));
}

#[tokio::test(start_paused = true)]
async fn a_refused_run_fails_frees_its_slot_and_ends_its_schedule() {
    let rig = Rig::with(Schedule::fixed_rate(ms(100)), &[10]);
    rig.until(50).await;
    rig.group.spawn("poison", async { panic!("on purpose") }).unwrap().await.unwrap_err();
    assert_eq!(rig.until(500).await, [0]);
    assert_eq!((rig.stats().failed, rig.stats().active, rig.stats().ended), (1, 0, 1));
}

#[test]
fn a_run_that_blocks_its_thread_holds_up_no_other_schedule() {
    let owner = Owner::builder("test").current_thread().build().unwrap();
    let scheduler = owner.context().runner("runner").unwrap().scheduler().unwrap();
    let ((release, hang), (ran, runs)) = (hang(), std::sync::mpsc::channel());
    let hang = Mutex::new(Some(hang));
    let stuck = move || {
        hang.lock().take().into_iter().for_each(|hang| hang());
        async {}
    };
    scheduler.add("stuck", Schedule::fixed_rate(ms(1)), stuck).unwrap();
    let other = move || {
        ran.send(()).unwrap();
        async {}
    };
    scheduler.add("other", Schedule::fixed_rate(ms(1)), other).unwrap();
    assert!((0..5).all(|_| runs.recv_timeout(AMPLE).is_ok()));
    let stuck = scheduler.stats("stuck").unwrap();
    assert!(stuck.active == 1 && stuck.completed == 0 && stuck.skipped > 0, "{stuck:?}");
    drop(release);
    assert!(owner.shutdown().unwrap().is_healthy());
}

#[test]
fn a_run_that_blocks_after_brief_ones_does_not_hold_up_the_driver_of_a_runner() {
    let owner = Owner::builder("test").current_thread().build().unwrap();
    let scheduler = owner.context().runner("runner").unwrap().scheduler().unwrap();
    let ((release, hang), runs, (ran, has_run)) = (hang(), AtomicU64::new(0), std::sync::mpsc::channel());
    let (hang, same) = (Mutex::new(Some(hang)), scheduler.clone());
    let stuck = move || {
        if runs.fetch_add(1, Relaxed) == 20 {
            let ran = ran.clone();
            let other = move || {
                ran.send(()).unwrap();
                async {}
            };
            same.add("other", Schedule::fixed_delay(AMPLE), other).unwrap();
            hang.lock().take().into_iter().for_each(|hang| hang());
        }
        async {}
    };
    scheduler.add("stuck", Schedule::fixed_rate(ms(1)), stuck).unwrap();
    has_run.recv_timeout(AMPLE).unwrap();
    drop(release);
    assert!(owner.shutdown().unwrap().is_healthy());
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_taken_changes_nothing() {
    let rig = Rig::with(Schedule::fixed_rate(ms(100)), &[10]);
    rig.until(50).await;
    assert_eq!(rig.scheduler.add("job", Schedule::fixed_rate(ms(1)), pending), Ok(Added::AlreadyPresent));
    assert_eq!((rig.until(250).await, rig.stats().completed), (vec![0, 100, 200], 3));
}

#[tokio::test(start_paused = true)]
async fn removal_frees_the_name_and_lets_the_started_run_finish() {
    let rig = Rig::with(Schedule::fixed_rate(ms(100)).missed(Missed::Coalesce), &[180, 10]);
    rig.until(150).await;
    assert_eq!([rig.scheduler.remove("job"), rig.scheduler.remove("job")], [true, false]);
    rig.until(160).await;
    rig.add(Schedule::fixed_rate(ms(100)), &[10]);
    assert_eq!((rig.until(350).await, rig.stats().completed), (vec![0, 160, 260], 2));
    assert_eq!(rig.group.shutdown_now().total().completed, 3);
}

#[tokio::test(start_paused = true)]
async fn registrations_are_cleared_only_once_nothing_runs_or_will() {
    let rig = Rig::with(Schedule::fixed_rate(ms(100)), &[50]);
    rig.until(70).await;
    assert!(!rig.scheduler.clear());
    rig.until(110).await;
    rig.group.cancel();
    settle().await;
    assert!(!rig.scheduler.clear() && rig.stats().ended == 1);
    rig.until(160).await;
    assert!(rig.scheduler.clear() && rig.scheduler.stats("job").is_none());
}

#[tokio::test(start_paused = true)]
async fn the_driver_wakes_only_when_something_is_due() {
    let ((_owner, group), readings) = (attached(), Arc::new(AtomicU64::new(0)));
    let count = readings.clone();
    let clock = Clock::from_fn(move || std::time::UNIX_EPOCH + ms(count.fetch_add(1, Relaxed)));
    Scheduler::with_clock(&group, clock).unwrap().add("job", Schedule::fixed_rate(AMPLE), || async {}).unwrap();
    settle().await;
    let before = readings.load(Relaxed);
    sleep(AMPLE * 3).await;
    assert_eq!(readings.load(Relaxed) - before, 3);
}

#[test]
fn a_run_costs_one_allocation_more_than_a_plain_task() {
    let tokio = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let _entered = tokio.enter();
    let (_owner, group) = attached();
    let allocations = |wait| allocation_counter::measure(|| tokio.block_on(sleep(ms(wait)))).count_total;
    let plain = || allocation_counter::measure(|| drop(tokio.block_on(group.spawn("plain", async {}).unwrap())));
    let (_warm_up, plain) = (plain(), plain().count_total);
    group.scheduler().unwrap().add("job", Schedule::fixed_rate(ms(10)), || async {}).unwrap();
    allocations(55);
    assert!((100..=100 * (plain + 1)).contains(&allocations(1000)));
}

#[tokio::test(start_paused = true)]
async fn an_observer_sums_the_chosen_schedules_without_names_and_keeps_nothing_alive() {
    let (_owner, group) = attached();
    let scheduler = group.scheduler().unwrap();
    let observer = scheduler.observer(["secret 10", "secret 20", "unknown"]);
    for takes in [10, 20, 30] {
        let own = scheduler.clone();
        let task = move || (own.stats("a closure may hold its scheduler"), sleep(ms(takes))).1;
        scheduler.add(format!("secret {takes}"), Schedule::fixed_rate(ms(100)), task).unwrap();
    }
    drop(scheduler);
    sleep(ms(150)).await;
    let summary = observer.summary().unwrap();
    assert_eq!((summary.schedules, summary.completed, summary.longest_run), (2, 4, ms(20)));
    assert!(!serde_json::to_string(&summary).unwrap().contains("secret"));
    group.shutdown(AMPLE).await;
    assert_eq!(observer.summary(), None);
}
