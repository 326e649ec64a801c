use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::testing::{AMPLE, attached, logged, settle};
use crate::{Context, Counts, ErrorKind, GroupState, JoinError, Owner, Report, TaskSpec};

const SECOND: Duration = Duration::from_secs(1);

fn names(report: &Report) -> Vec<&str> {
    report.groups().iter().map(|group| &*group.name).collect()
}

fn spawn_with_cleanup(group: &Context, cleanup: Duration) {
    let context = group.clone();
    let task = async move {
        context.cancelled().await;
        sleep(cleanup).await;
    };
    group.spawn("tidy", task).unwrap();
}

#[test]
fn a_spawn_that_races_shutdown_is_refused_unpolled_or_counted() {
    let owner = Owner::builder("test").workers(2).build().unwrap();
    for _ in 0..100 {
        let (parent, polled) = (owner.context().child("parent"), Arc::new(AtomicU64::new(0)));
        let group = parent.child("group");
        let spawn = || {
            let polled = polled.clone();
            group.spawn("racer", async move { polled.fetch_add(1, Ordering::Relaxed) }).ok()
        };
        let (accepted, report) = std::thread::scope(|scope| {
            let spawner = scope.spawn(|| std::iter::from_fn(spawn).count() as u64);
            while polled.load(Ordering::Relaxed) == 0 {
                std::thread::yield_now();
            }
            let report = owner.block_on(parent.shutdown(AMPLE));
            (spawner.join().unwrap(), report)
        });
        assert_eq!(report.total().completed + report.total().cancelled, accepted);
        assert_eq!(polled.load(Ordering::Relaxed), accepted);
    }
}

#[tokio::test]
async fn an_idle_child_leaves_and_a_busy_one_keeps_its_ancestors() {
    let (_owner, group) = attached();
    drop(group.child("idle"));
    group.child("middle").child("busy").spawn("parked", pending::<()>()).unwrap();
    assert_eq!(names(&group.shutdown_now()), ["group", "middle", "busy"]);
}

#[tokio::test]
async fn a_group_is_one_small_allocation() {
    let (_owner, group) = attached();
    drop(group.child("warm-up"));
    let cost = allocation_counter::measure(|| drop(group.child("child")));
    assert!(cost.count_total == 1 && cost.bytes_total <= 320, "{cost:?}");
}

#[tokio::test]
async fn a_very_deep_tree_is_shut_down_reported_and_dropped() {
    let (_owner, group) = attached();
    let leaf = (0..50_000).fold(group.clone(), |parent, _| parent.child("link"));
    let report = group.shutdown(AMPLE).await;
    assert_eq!((report.groups().len(), leaf.state()), (50_001, GroupState::ShutDown));
    serde_json::to_writer(std::io::sink(), &report).unwrap();
}

#[tokio::test]
async fn cancellation_flows_down_and_only_signals() {
    let (owner, group) = attached();
    let (sibling, child) = (owner.context().child("group"), group.child("child"));
    group.clone().cancel();
    child.cancelled().await;
    assert!(group.is_cancelled() && group.child("later").is_cancelled());
    assert!(!sibling.is_cancelled() && !owner.context().is_cancelled());
    assert_ne!(sibling.id(), group.id());
    assert_eq!(group.spawn("still admitted", async { 1 }).unwrap().await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn a_task_woken_by_shutdown_finds_the_whole_subtree_closed() {
    let (_owner, group) = attached();
    let (context, child) = (group.clone(), group.child("child"));
    let task = group.spawn("witness", async move {
        let before = context.state();
        context.cancelled().await;
        (before, context.state(), child.state(), child.spawn("late", async {}).unwrap_err().kind())
    });
    settle().await;
    group.shutdown(AMPLE).await;
    assert_eq!(task.unwrap().await, Ok((GroupState::Open, GroupState::Closed, GroupState::Closed, ErrorKind::Closed)));
    assert_eq!(group.state(), GroupState::ShutDown);
}

#[test]
fn a_panic_poisons_its_own_group_alone_and_is_logged_once() {
    let owner = Owner::builder("test").current_thread().build().unwrap();
    let group = owner.context().child("group");
    let child = group.child("child");
    let [_, second] = [(); 2].map(|()| group.spawn("panics", async { panic!("boom") }).unwrap());
    assert_eq!(logged(|| assert!(owner.block_on(second).is_err())), [tracing::Level::ERROR]);

    assert_eq!(group.spawn("late", async {}).unwrap_err().kind(), ErrorKind::Poisoned);
    assert_eq!(group.try_child("late").unwrap_err().kind(), ErrorKind::Poisoned);
    assert_eq!([&group, &child].map(Context::state), [GroupState::Poisoned, GroupState::Open]);
    assert_eq!(owner.context().state(), GroupState::Open);
    assert!(!owner.shutdown().unwrap().is_healthy());
}

#[tokio::test]
async fn a_refused_child_is_an_error_or_is_born_closed_and_counted() {
    let (_owner, group) = attached();
    assert_eq!(group.try_child(" ").unwrap_err().kind(), ErrorKind::Configuration);
    let shutdown = group.shutdown(AMPLE);
    assert_eq!(group.try_child("late").unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!(group.child("late").spawn("task", async {}).unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!(shutdown.await.total().refused_children, 1);
}

#[tokio::test(start_paused = true)]
async fn children_drain_alongside_their_parent_and_have_reports_of_their_own() {
    let (_owner, group) = attached();
    let (left, began) = (group.child("left"), Instant::now());
    for each in [&group, &left, &left.child("below"), &group.child("right")] {
        spawn_with_cleanup(each, 3 * SECOND);
    }
    let report = group.shutdown(AMPLE).await;
    assert_eq!([began.elapsed(), report.group().elapsed], [3 * SECOND; 2]);
    let children: Vec<_> = report.children().collect();
    assert_eq!(children.iter().map(names).collect::<Vec<_>>(), [vec!["left", "below"], vec!["right"]]);
    assert_eq!(left.shutdown_now(), children[0]);

    let json = serde_json::to_value(&report).unwrap();
    assert!(json["healthy"] == true && json["groups"][2]["counts"]["cancelled"] == 1, "{json}");
}

#[tokio::test(start_paused = true)]
async fn the_deadline_aborts_what_is_left_and_names_at_most_sixty_four() {
    let (_owner, group) = attached();
    let (child, began) = (group.child("child"), Instant::now());
    let mut tasks: Vec<_> = (0..71).map(|_| child.spawn("deaf", pending::<()>()).unwrap()).collect();
    tasks.remove(0).abort();
    let report = group.shutdown(2 * SECOND).await;

    assert_eq!(began.elapsed(), 2 * SECOND);
    assert_eq!((report.total().timed_out, report.total().aborted, report.is_healthy()), (70, 1, false));
    assert_eq!((report.groups()[1].remaining.len(), report.groups()[1].remaining_unnamed), (64, 6));
    for task in tasks {
        assert!(task.await.is_err());
    }
    assert_eq!(group.shutdown(AMPLE).await, report);
}

#[tokio::test(start_paused = true)]
async fn a_later_call_can_shorten_the_deadline_but_not_lengthen_it() {
    for (first, second) in [(2, 9), (9, 2)] {
        let (_owner, group) = attached();
        group.spawn("deaf", pending::<()>()).unwrap();
        let (began, waiter) = (Instant::now(), tokio::spawn(group.shutdown(first * SECOND)));
        settle().await;
        drop(group.shutdown(began + second * SECOND));
        waiter.await.unwrap();
        assert_eq!(began.elapsed(), 2 * SECOND);
    }
}

#[tokio::test(start_paused = true)]
async fn an_immediate_shutdown_lists_what_it_has_not_seen_dropped() {
    let (_owner, group) = attached();
    group.spawn(TaskSpec::new("parked"), pending::<()>()).unwrap();
    group.spawn("aborted before", pending::<()>()).unwrap().abort();
    let report = group.shutdown_now();
    let remaining: Vec<_> = report.group().remaining.iter().map(|work| (&*work.name, work.abandoned)).collect();
    assert_eq!(remaining, [("parked", false), ("aborted before", true)]);
    assert_eq!((report.total().timed_out, report.total().leaked), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn a_task_that_timed_out_in_a_childs_shutdown_is_timed_out_in_its_parents_report() {
    let (_owner, group) = attached();
    let child = group.child("child");
    child.spawn("deaf", pending::<()>()).unwrap();
    group.spawn("stops the child", child.shutdown(SECOND)).unwrap();
    let report = group.shutdown(AMPLE).await;
    assert_eq!([child.shutdown_now().total().timed_out, report.total().timed_out], [1, 1]);
    assert!(!report.is_healthy());
}

#[tokio::test(start_paused = true)]
async fn an_immediate_shutdown_cancels_and_aborts_and_runs_no_clean_up() {
    let (_owner, group) = attached();
    let context = group.clone();
    let task = group.spawn("tidy", async move { context.cancelled().await }).unwrap();
    settle().await;
    assert!(!group.shutdown_now().is_healthy() && group.is_cancelled());
    assert_eq!(task.await, Err(JoinError::Aborted));
}

#[test]
fn a_report_is_healthy_unless_some_group_has_one_of_five_counts() {
    let is_healthy = |set: fn(&mut Counts)| {
        let owner = Owner::builder("test").current_thread().build().unwrap();
        let _child = owner.context().child("child");
        let mut groups = owner.shutdown().unwrap().groups().to_vec();
        set(&mut groups[1].counts);
        Report { tree: groups.into(), index: 0 }.is_healthy()
    };
    assert!(is_healthy(|of| (of.completed, of.cancelled, of.aborted) = (1, 1, 1)));
    assert!(is_healthy(|of| (of.threads_running, of.refused_children) = (1, 1)));
    assert!(!is_healthy(|of| of.failed = 1));
    assert!(!is_healthy(|of| of.panicked = 1));
    assert!(!is_healthy(|of| of.timed_out = 1));
    assert!(!is_healthy(|of| of.leaked = 1));
    assert!(!is_healthy(|of| of.blocking_running = 1));
}

#[tokio::test]
async fn a_panic_during_a_shutdown_is_counted_and_poisons_nothing() {
    let (_owner, group) = attached();
    group.spawn("panics", async { panic!("boom") }).unwrap();
    let report = group.shutdown(AMPLE).await;
    assert_eq!((report.total().panicked, report.group().poisoned), (1, false));
}

#[tokio::test(start_paused = true)]
async fn a_childs_earlier_deadline_holds_even_if_its_caller_is_gone() {
    let (_owner, group) = attached();
    let (child, began) = (group.child("child"), tokio::time::Instant::now());
    child.spawn("deaf", std::future::pending::<()>()).unwrap();
    drop(child.shutdown(Duration::from_secs(1)));
    assert_eq!((group.shutdown(AMPLE).await.total().timed_out, began.elapsed().as_secs()), (1, 1));
}
