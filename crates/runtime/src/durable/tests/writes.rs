use crate::testing::With;
use std::fs;
use std::time::Duration;

use super::{Rig, await_threads, durable};
use crate::blocking::LaneKind;
use crate::durable::{Outcome, Reason, Snapshot};
use crate::testing::{AMPLE, hang};
use crate::{Error, ErrorKind};

#[test]
fn an_accepted_snapshot_is_not_yet_durable_and_a_timeout_does_not_stop_it() {
    let rig = Rig::new();
    let writer = rig.writer();
    let (release, mut receipt) = rig.stall(&writer, "a", "new");
    assert_eq!((rig.peek(&mut receipt), writer.durable(rig.path("a"))), (Outcome::Unobserved, None));
    assert!(!rig.path("a").exists());
    drop(release);
    assert_eq!((rig.wait(&mut receipt), &*rig.read("a")), (Outcome::Durable(receipt.version), "new"));
}

#[test]
fn a_write_is_durable_only_after_its_last_step() {
    let rig = Rig::new();
    let (writer, path) = (rig.writer(), rig.path("deep/down/a"));
    let (probe, probed) = (writer.clone(), path.clone());
    rig.disk.before("sync directory", move || probe.durable(probed).map_or(Ok(()), |_| panic!("too early")));
    assert_eq!(durable(rig.wait(&mut writer.submit(Snapshot::new("a", &path, "x")).unwrap())), 1);
    let want = ["mkdir", "list", "open x", "fill", "sync file", "rename", "sync directory"];
    assert_eq!(*rig.disk.log.lock().unwrap(), want);
}

#[test]
fn a_failure_before_the_rename_leaves_the_old_content_and_no_litter() {
    for step in ["mkdir", "open", "fill", "sync file", "rename"] {
        let rig = Rig::new();
        let writer = rig.writer();
        durable(rig.write(&writer, "a", "old"));
        rig.disk.fail(step);
        let outcome = rig.write(&writer, "a", "new");
        assert!(matches!(&outcome, Outcome::Failed(error) if error.kind() == ErrorKind::Io), "{step}: {outcome:?}");
        assert_eq!((&*rig.read("a"), rig.entries(), rig.charged()), ("old", 1, 0), "{step}");
        assert_eq!(writer.durable(rig.path("a")).unwrap().generation, 1, "{step}");
        assert_eq!((durable(rig.write(&writer, "a", "newer")), &*rig.read("a")), (3, "newer"), "{step}");
    }
}

#[test]
fn a_failure_to_tidy_up_does_not_change_the_outcome() {
    let rig = Rig::new();
    let writer = rig.writer();
    rig.disk.fail("list");
    durable(rig.write(&writer, "a", "old"));
    rig.disk.fail("rename");
    rig.disk.fail("remove");
    assert!(matches!(rig.write(&writer, "a", "new"), Outcome::Failed(error) if error.to_string().contains("replace")));
    assert_eq!(rig.read("a"), "old");
}

#[test]
fn a_failure_after_the_rename_or_a_panic_has_an_unknown_outcome() {
    let rig = Rig::new();
    let writer = rig.writer();
    rig.disk.fail("sync directory");
    assert!(matches!(rig.write(&writer, "a", "new"), Outcome::Unknown(_)));
    assert_eq!((&*rig.read("a"), writer.durable(rig.path("a"))), ("new", None));
    rig.disk.before("rename", || panic!("boom"));
    assert!(matches!(rig.write(&writer, "b", "new"), Outcome::Unknown(_)));
    assert_eq!((durable(rig.write(&writer, "c", "new")), rig.charged()), (1, 0));
}

#[test]
fn the_first_write_removes_the_leftovers_of_its_own_target_only() {
    let rig = Rig::new();
    let others = ["a.tmp-notes", "a.tmp-12", "a.b.tmp-0123456789abcdef", "b.tmp-0123456789abcdef"];
    for name in others.iter().chain(&["a.tmp-0123456789abcdef"]) {
        fs::write(rig.path(name), "").unwrap();
    }
    durable(rig.write(&rig.owner.context().durable_writer("real").build().unwrap(), "a", "new"));
    assert!(others.iter().all(|name| rig.path(name).exists()));
    assert_eq!((rig.entries(), &*rig.read("a")), (others.len() + 1, "new"));
}

#[test]
fn resources_overlap_up_to_the_bound_and_none_with_itself() {
    let rig = Rig::new();
    let writer = rig.builder().with(|it| it.concurrency = 2).build().unwrap();
    let lane = rig.owner.context().lane(LaneKind::Metadata);
    let first = rig.stall(&writer, "a", "a1");
    rig.submit(&writer, "a", "a2").unwrap();
    let second = rig.stall(&writer, "b", "b1");
    rig.submit(&writer, "c", "c1").unwrap();
    assert_eq!((lane.totals().running + lane.totals().queued, rig.disk.written()), (2, vec!["a1".into(), "b1".into()]));
    drop((first, second));
    rig.finish(&writer);
    assert_eq!(["a", "b", "c"].map(|name| rig.read(name)), ["a2", "b1", "c1"]);
}

#[test]
fn a_busy_resource_goes_to_the_back_of_the_line() {
    let rig = Rig::new();
    let writer = rig.writer();
    let stalled = rig.stall(&writer, "a", "a1");
    for (resource, content) in [("a", "a2"), ("b", "b1"), ("c", "c1")] {
        rig.submit(&writer, resource, content).unwrap();
    }
    drop(stalled);
    rig.finish(&writer);
    assert_eq!(rig.disk.written(), ["a1", "b1", "c1", "a2"]);
}

#[test]
fn a_newer_snapshot_replaces_the_queued_one_and_answers_for_it() {
    let rig = Rig::new();
    let writer = rig.writer();
    let stalled = rig.stall(&writer, "a", "1");
    let mut receipts = ["2", "3"].map(|content| rig.submit(&writer, "a", content).unwrap());
    drop(stalled);
    assert_eq!(receipts.each_mut().map(|each| (each.version.generation, durable(rig.wait(each)))), [(2, 3), (3, 3)]);
    assert_eq!(rig.disk.written(), ["1", "3"]);
}

#[test]
fn a_generation_that_is_already_covered_is_not_written() {
    let rig = Rig::new();
    let writer = rig.writer();
    let numbered = |number: u64| {
        writer.submit(Snapshot { generation: Some(number), ..rig.snapshot("a", &number.to_string()) }).unwrap()
    };
    assert_eq!([0, 5, 5, 4].map(|number| durable(rig.wait(&mut numbered(number)))), [0, 5, 5, 5]);
    let stalled = rig.stall(&writer, "a", "6");
    let mut receipts = [9, 8, 6].map(numbered);
    drop(stalled);
    assert_eq!(receipts.each_mut().map(|receipt| durable(rig.wait(receipt))), [9, 9, 6]);
    assert_eq!(rig.disk.written(), ["0", "5", "6", "9"]);

    durable(rig.wait(&mut numbered(u64::MAX)));
    assert_eq!(rig.submit(&writer, "a", "beyond").unwrap_err(), Reason::Invalid);
}

#[test]
fn a_running_write_keeps_its_charge_and_its_path_when_all_else_is_gone() {
    let rig = Rig::new();
    let writer = rig.writer();
    let ((release, mut running), mut queued) =
        (rig.stall(&writer, "a", "12345"), rig.submit(&writer, "a", "123").unwrap());
    assert_eq!(rig.charged(), 8);
    drop(writer);
    assert!(!rig.owner.context().shutdown_now().is_healthy());
    assert!(rig.charged() >= 5 && rig.owner.context().group.resources().targets.totals().live == 1);
    drop(release);
    assert_eq!((durable(rig.wait(&mut running)), rig.wait(&mut queued)), (1, Outcome::Failed(Reason::Closed.into())));
    assert_eq!((rig.charged(), rig.owner.context().group.resources().targets.totals().live), (0, 0));
}

#[test]
fn a_replacement_is_charged_only_for_its_growth() {
    let rig = Rig::with(|owner| owner.with(|it| it.memory_limit = Some(6)));
    let writer = rig.writer();
    let stalled = rig.stall(&writer, "a", "a");
    for (content, want, charged) in [
        ("123", None, 4),
        ("12345", None, 6),
        ("1", None, 2),
        ("abcde", None, 6),
        ("ABCDE", None, 6),
        ("123456", Some(Reason::Budget), 6),
    ] {
        assert_eq!((rig.submit(&writer, "b", content).err(), rig.charged()), (want, charged), "{content}");
    }
    assert_eq!(rig.submit(&writer, "c", "c").unwrap_err(), Reason::Budget);
    drop(stalled);
    rig.finish(&writer);
    assert_eq!(
        (&*rig.read("b"), rig.charged(), rig.owner.context().group.resources().targets.totals().used),
        ("ABCDE", 0, 2)
    );
}

#[test]
fn pending_writes_bytes_and_receipts_are_bounded() {
    let rig = Rig::new();
    let writer = rig.builder().with(|it| it.max_writes = 2).with(|it| it.max_bytes = 4).build().unwrap();
    let _stalled = rig.stall(&writer, "a", "a");
    let mut receipts: Vec<_> = (0..7).map(|_| rig.submit(&writer, "b", "bbb").unwrap()).collect();
    assert_eq!(rig.submit(&writer, "b", "bbb").unwrap_err(), Reason::Backlog);
    receipts.pop();
    let rejected = writer.submit(rig.snapshot("b", "bbbb")).unwrap_err();
    assert_eq!(
        (rejected.snapshot, Error::from(rejected.reason).kind()),
        (rig.snapshot("b", "bbbb"), ErrorKind::Capacity)
    );
    assert_eq!(rig.submit(&writer, "c", "").unwrap_err(), Reason::Backlog);
    rig.submit(&writer, "b", "bb").unwrap();
}

#[test]
fn the_default_bounds_are_1024_writes_and_64_mebibytes() {
    let rig = Rig::with(|owner| owner.with(|it| it.memory_limit = Some(1 << 30)));
    let writer = rig.writer();
    let _stalled = rig.stall(&writer, "a", "");
    let submit = |number, size| {
        writer.submit(Snapshot::new(format!("{number}"), rig.path(&format!("{number}")), vec![0; size])).is_ok()
    };
    assert!(!submit(1, (64 << 20) + 1) && submit(1, 64 << 20));
    assert_eq!((2..1100).filter(|number| submit(*number, 0)).count(), 1022);
    rig.owner.block_on(writer.shutdown(Duration::ZERO));
}

#[test]
fn bad_settings_and_paths_are_refused() {
    let rig = Rig::with(|owner| owner.with(|it| it.lanes[LaneKind::Metadata as usize].ceiling = 2));
    let good = || rig.builder();
    for bad in [
        good().with(|it| it.concurrency = 0),
        good().with(|it| it.concurrency = 3),
        good().with(|it| it.max_writes = 0),
        good().with(|it| it.max_bytes = 0),
    ] {
        assert_eq!(bad.build().unwrap_err().kind(), ErrorKind::Configuration);
    }
    for path in ["".into(), rig.path("a/.."), rig.path("a/")] {
        assert_eq!(rig.writer().submit(Snapshot::new("a", path, "")).unwrap_err().reason, Reason::Invalid);
    }
    rig.owner.context().cancel();
    assert_eq!(good().build().unwrap_err().kind(), ErrorKind::Closed);
}

#[test]
fn shutdown_stops_admission_and_lists_what_its_deadline_left() {
    let rig = Rig::new();
    let writer = rig.writer();
    let ((release, mut running), mut queued) = (rig.stall(&writer, "a", "1"), rig.submit(&writer, "a", "2").unwrap());
    let left = rig.owner.block_on(writer.shutdown(Duration::ZERO));
    let left: Vec<_> = left.iter().map(|write| (&*write.resource, write.version, write.running)).collect();
    assert_eq!(left, [("a", running.version, true), ("a", queued.version, false)]);
    assert_eq!(rig.submit(&writer, "b", "").unwrap_err(), Reason::Closed);
    assert_eq!(rig.peek(&mut queued), Outcome::Failed(Reason::Closed.into()));
    drop(release);
    assert_eq!((durable(rig.wait(&mut running)), &*rig.read("a")), (1, "1"));
}

#[test]
fn a_group_shutdown_waits_for_writes_that_are_behind_a_full_lane() {
    let rig = Rig::with(|mut owner| {
        let limits = &mut owner.lanes[LaneKind::Metadata as usize];
        (limits.ceiling, limits.queue_depth) = (1, 1);
        owner
    });
    let (lane, group) = (rig.owner.context().lane(LaneKind::Metadata), rig.owner.context().child("group"));
    let (writer, (release, hang)) = (group.durable_writer("writer").build().unwrap(), hang());
    rig.owner.block_on(async {
        let (mut holder, mut waiter) = (Box::pin(lane.run("holder", hang)), Box::pin(lane.run("waiter", || ())));
        assert!(tokio::time::timeout(Duration::ZERO, async { tokio::join!(&mut holder, &mut waiter) }).await.is_err());
        rig.submit(&writer, "a", "last").unwrap();
        let mut shutdown = Box::pin(group.shutdown(AMPLE));
        assert!(tokio::time::timeout(Duration::ZERO, &mut shutdown).await.is_err());
        drop(release);
        assert!(shutdown.await.is_healthy());
    });
    assert_eq!((&*rig.read("a"), rig.submit(&writer, "a", "late").unwrap_err()), ("last", Reason::Closed));
}

#[test]
fn a_cancelled_task_can_still_save_its_state() {
    let rig = Rig::new();
    let (writer, group, snapshot) = (rig.writer(), rig.owner.context().child("task"), rig.snapshot("a", "last"));
    let save = group.clone().spawn("save", async move {
        group.cancelled().await;
        writer.submit(snapshot).unwrap().wait(AMPLE).await
    });
    assert!(rig.owner.block_on(rig.owner.context().shutdown(AMPLE)).is_healthy());
    assert_eq!(durable(rig.owner.block_on(save.unwrap()).unwrap()), 1);
}

#[test]
fn an_observer_shows_no_names_and_neither_it_nor_a_receipt_keeps_a_writer() {
    let rig = Rig::new();
    let writer = rig.writer();
    let (observer, (release, mut receipt)) = (writer.observer(), rig.stall(&writer, "secret", "123"));
    rig.submit(&writer, "secret", "12").unwrap();
    let want = serde_json::json!({
        "closed": false, "queued": 1, "running": 1, "bytes": 5, "receipts": 1, "durable": 0, "failed": 0, "unknown": 0,
        "targets": {"capacity": 4096, "used": 1, "free": 4095, "live": 1, "fenced": 0, "idle": 0},
    });
    assert_eq!(serde_json::to_value(observer.summary()).unwrap(), want);
    drop((writer, release));
    await_threads(|| observer.summary().is_none());
    assert_eq!((durable(rig.peek(&mut receipt)), &*rig.read("secret")), (1, "12"));
}

#[test]
fn racing_submitters_leave_the_highest_generation_on_disk() {
    let rig = Rig::new();
    let writer = rig.builder().with(|it| it.concurrency = 2).build().unwrap();
    let submitter = |seed| {
        let mut dice = fastrand::Rng::with_seed(seed);
        let submit = |number: u64| {
            let snapshot = rig.snapshot(["a", "b", "c"][dice.usize(..3)], &number.to_string());
            writer.submit(Snapshot { generation: Some(number), ..snapshot }).unwrap()
        };
        (0..200).map(submit).collect::<Vec<_>>()
    };
    let receipts =
        std::thread::scope(|scope| [1, 2].map(|seed| scope.spawn(move || submitter(seed))).map(|t| t.join()));
    for mut receipt in receipts.into_iter().flat_map(Result::unwrap) {
        assert!(matches!(rig.wait(&mut receipt), Outcome::Durable(version) if version >= receipt.version));
    }
    rig.finish(&writer);
    for name in ["a", "b", "c"] {
        assert_eq!(rig.read(name), writer.durable(rig.path(name)).unwrap().generation.to_string());
    }
    assert_eq!((rig.entries(), rig.charged()), (3, 0));
}
