use std::future::pending;

use allocation_counter::measure;
use tokio::time::sleep;

use super::*;
use crate::testing::{attached, settle};
use crate::{TaskKind, TaskSpec};

const SECOND: Duration = Duration::from_secs(1);

fn park(group: &Context, name: &'static str, kind: TaskKind) {
    group.spawn(TaskSpec::new(name).kind(kind).drop_on_cancel(), pending::<()>()).unwrap();
}

#[tokio::test(start_paused = true)]
async fn totals_give_counts_and_ages_by_kind_and_a_local_count_without_children() {
    let (_owner, group) = attached();
    let child = group.child("child");
    park(&child, "old", TaskKind::Service);
    sleep(30 * SECOND).await;
    park(&child, "young", TaskKind::Service);
    park(&group, "own", TaskKind::Worker);
    sleep(SECOND).await;

    let view = group.diagnostics().v1();
    assert_eq!((view.groups, view.tasks, view.local_tasks), (2, 3, 1));
    let totals = view.kinds.map(|of| (of.kind, of.active, of.long_running, of.oldest.as_secs_f32().round()));
    assert_eq!(totals[..2], [(TaskKind::Service, 2, 1, 31.0), (TaskKind::Worker, 1, 0, 1.0)]);
    assert_eq!(Sampler { long_running: SECOND / 2, ..group.diagnostics() }.v1().kinds[0].long_running, 2);
}

#[tokio::test(start_paused = true)]
async fn totals_come_from_a_scan_that_does_not_recurse() {
    let (_owner, group) = attached();
    let deepest = (0..100_000).fold(group.clone(), |parent, _| parent.child("link"));
    park(&deepest, "deep", TaskKind::Other);
    assert_eq!((group.diagnostics().v1().groups, group.diagnostics().v1().tasks), (100_001, 1));
    deepest.cancel();
    settle().await;
    assert_eq!(group.diagnostics().v1().tasks, 0);
}

#[tokio::test(start_paused = true)]
async fn a_list_keeps_to_both_budgets_and_says_when_it_is_cut() {
    let (_owner, group) = attached();
    for name in ["a", "b", "c"] {
        park(&group.child("child"), name, TaskKind::Worker);
        settle().await;
    }
    let listed = |scan, output| {
        let List { tasks, truncated } = group.diagnostics().list(scan, output);
        (tasks.iter().map(|task| &*task.name).collect::<String>(), truncated)
    };
    assert_eq!(
        [listed(4, 3), listed(4, 2), listed(2, 3)],
        [("abc".into(), false), ("ab".into(), true), ("a".into(), true)]
    );
    (0..5).for_each(|_| park(&group, "d", TaskKind::Worker));
    assert_eq!(listed(4, 9), ("dddd".into(), true));
}

#[tokio::test(start_paused = true)]
async fn a_list_costs_no_more_among_many_empty_groups_or_after_churn() {
    let (_owner, group) = attached();
    (0..10_000).for_each(|_| drop(group.spawn("brief", async {})));
    park(&group, "survivor", TaskKind::Worker);
    settle().await;
    let after_churn = group.diagnostics().list(1, 1);
    assert_eq!((&*after_churn.tasks[0].name, after_churn.truncated), ("survivor", false));

    let _empty: Vec<_> = (0..10_000).map(|_| group.child("empty")).collect();
    let cost = measure(|| assert!(group.diagnostics().list(10, 10).truncated));
    assert!(cost.bytes_total < 2000, "{cost:?}");
}

#[tokio::test(start_paused = true)]
async fn detail_budgets_do_not_limit_the_totals() {
    let (_owner, group) = attached();
    (0..9).for_each(|_| park(&group.child("child"), "task", TaskKind::Worker));
    let view = Sampler { details: Some((2, 1)), ..group.diagnostics() }.v2();
    let details = view.details.unwrap().data;
    assert_eq!((view.totals.groups, view.totals.tasks, details.tasks.len(), details.truncated), (10, 9, 1, true));
}

/// The second version with every section, from things that are all called `private`.
async fn full_view() -> serde_json::Value {
    let (_owner, group) = attached();
    let private = group.child("private");
    park(&private, "private", TaskKind::Service);
    let (scheduler, writer) = (private.scheduler().unwrap(), private.durable_writer("private").build().unwrap());
    scheduler.add("private", schedule::Schedule::fixed_delay(SECOND), || async {}).unwrap();
    let view = Sampler {
        details: Some((9, 1)),
        shutdown: Some(group.child("private").shutdown_now().total()),
        schedules: scheduler.observer(["private"]).summary(),
        metadata: writer.observer().summary(),
        ..group.diagnostics()
    }
    .v2();
    serde_json::to_value(view).unwrap()
}

/// All keys and texts, in order. A list stands for its first item.
fn outline(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Object(map) if map.contains_key("secs") => " ~".to_owned(),
        serde_json::Value::Object(map) => {
            format!("({})", map.iter().map(|(key, value)| key.clone() + &outline(value)).collect::<Vec<_>>().join(" "))
        }
        serde_json::Value::Array(items) => format!("[{}]", outline(&items[0])),
        serde_json::Value::String(text) => format!("={text}"),
        _ => String::new(),
    }
}

#[tokio::test(start_paused = true)]
async fn a_view_holds_no_name_and_labels_each_total_with_its_own_kind() {
    let view = full_view().await;
    assert!(!view.to_string().contains("private"), "{view}");
    let active = view["totals"]["kinds"].as_array().unwrap().iter().filter(|of| of["active"] == 1);
    assert_eq!(active.map(|of| &of["kind"]).collect::<Vec<_>>(), ["service", "schedule_driver"]);
}

#[tokio::test(start_paused = true)]
async fn published_views_keep_their_wire_names_and_leave_out_what_was_not_supplied() {
    let v1 = "(view=v1 groups tasks local_tasks kinds[(kind=service active long_running oldest ~)] \
              lanes[(lane=storage ceiling queued running abandoned oldest ~)])";
    let sections = "schedules(scope=local data(schedules ended active completed failed skipped overlapped drift ~ \
                    last_run ~ longest_run ~)) \
                    metadata(scope=process data(closed queued running bytes receipts durable failed unknown \
                    targets(capacity used free live fenced idle))) \
                    shutdown(scope=subtree data(completed cancelled aborted failed panicked timed_out leaked \
                    blocking_running threads_running refused_children)) \
                    details(scope=subtree data(tasks[(kind=service age ~)] truncated))";
    assert_eq!(outline(&full_view().await), format!("(view=v2 totals{v1} {sections})"));
    let (_owner, group) = attached();
    assert_eq!(outline(&serde_json::to_value(group.diagnostics().v2()).unwrap()), format!("(view=v2 totals{v1})"));
}
