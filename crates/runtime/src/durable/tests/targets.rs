use crate::testing::With;
use std::time::Duration;

use super::{Rig, durable};
use crate::durable::{Outcome, Reason, Snapshot, TargetTotals};
use crate::{ErrorKind, Owner};

#[test]
fn a_path_has_one_resource_and_one_live_writer() {
    let rig = Rig::new();
    let (writer, other) = (rig.writer(), rig.owner.context().child("other").durable_writer("other").build().unwrap());
    let (release, mut receipt) = rig.stall(&writer, "a", "1");
    let (usurper, moved) = (Snapshot::new("b", rig.path("./a"), "x"), Snapshot::new("a", rig.path("b"), "x"));
    for (writer, snapshot) in [(&other, rig.snapshot("a", "x")), (&writer, usurper.clone()), (&writer, moved.clone())] {
        let rejected = writer.submit(snapshot.clone()).unwrap_err();
        assert_eq!((rejected.reason, rejected.snapshot), (Reason::Conflict, snapshot));
    }
    drop(release);
    durable(rig.wait(&mut receipt));
    assert_eq!(other.submit(usurper).unwrap_err().reason, Reason::Conflict);
    assert_eq!(durable(rig.wait(&mut writer.submit(moved).unwrap())), 1);
}

#[test]
fn owners_do_not_share_a_registry() {
    let (rig, elsewhere) = (Rig::new(), Rig::new());
    let _stalled = rig.stall(&rig.writer(), "a", "1");
    assert_eq!(durable(elsewhere.wait(&mut elsewhere.writer().submit(rig.snapshot("a", "2")).unwrap())), 1);
}

#[test]
fn an_unknown_outcome_fences_the_target_and_what_is_queued_behind_it() {
    let rig = Rig::new();
    let writer = rig.writer();
    let ((release, mut first), mut behind) = (rig.stall(&writer, "a", "1"), rig.submit(&writer, "a", "2").unwrap());
    rig.disk.fail("sync directory");
    drop(release);
    assert!(matches!(rig.wait(&mut first), Outcome::Unknown(_)));
    assert_eq!(rig.wait(&mut behind), Outcome::Failed(Reason::Fenced.into()));
    assert_eq!([&writer, &rig.writer()].map(|writer| rig.submit(writer, "a", "3").unwrap_err()), [Reason::Fenced; 2]);
    rig.finish(&writer);
    assert_eq!((writer.retire(rig.path("a")), rig.disk.written()), (Err(Reason::Fenced), vec!["1".to_owned()]));
    let summary = writer.observer().summary().unwrap();
    assert_eq!((summary.closed, summary.durable, summary.failed, summary.unknown), (true, 0, 1, 1));
}

#[test]
fn idle_and_fenced_histories_fill_the_registry() {
    let rig = Rig::with(|owner| owner.with(|it| it.target_capacity = 2));
    durable(rig.write(&rig.writer(), "idle", ""));
    rig.disk.fail("sync directory");
    assert!(matches!(rig.write(&rig.writer(), "fenced", ""), Outcome::Unknown(_)));
    assert_eq!(rig.submit(&rig.writer(), "third", "").unwrap_err(), Reason::TooManyTargets);
    assert_eq!(
        Owner::builder("test").with(|it| it.target_capacity = 0).build().unwrap_err().kind(),
        ErrorKind::Configuration
    );
}

#[test]
fn a_writer_remembers_no_more_paths_than_the_registry_holds() {
    let rig = Rig::with(|owner| owner.with(|it| it.target_capacity = 2));
    let old = rig.writer();
    for name in ["a", "b"] {
        let successor = rig.writer();
        assert_eq!([&old, &successor].map(|writer| durable(rig.write(writer, name, ""))), [1, 2]);
        rig.finish(&successor);
        successor.retire(rig.path(name)).unwrap();
    }
    assert_eq!(rig.submit(&old, "c", "").unwrap_err(), Reason::TooManyTargets);
    durable(rig.write(&rig.writer(), "c", ""));
}

#[test]
fn a_replacement_writer_carries_the_history_on() {
    let rig = Rig::new();
    let Outcome::Durable(before) = rig.write(&rig.writer(), "a", "1") else { panic!() };
    let successor = rig.writer();
    assert_eq!(successor.durable(rig.path("a")), Some(before));
    let mut again = successor.submit(Snapshot { generation: Some(1), ..rig.snapshot("a", "stale") }).unwrap();
    assert_eq!(rig.peek(&mut again), Outcome::Durable(before));
    assert!(matches!(rig.write(&successor, "a", "2"), Outcome::Durable(after) if after > before));
}

#[test]
fn retirement_says_what_stands_in_its_way() {
    let rig = Rig::with(|owner| owner.with(|it| it.target_capacity = 1));
    let (first, second, path) = (rig.writer(), rig.writer(), rig.path("a"));
    durable(rig.write(&first, "a", "1"));
    assert_eq!(first.retire(&path), Err(Reason::NotFinished));
    rig.finish(&first);
    assert_eq!(first.retire(rig.path("never")), Err(Reason::NotLatest));

    let stalled = rig.stall(&second, "a", "2");
    rig.owner.block_on(second.shutdown(Duration::ZERO));
    assert_eq!([first.retire(&path), second.retire(&path)], [Err(Reason::Conflict), Err(Reason::NotFinished)]);
    drop(stalled);
    rig.finish(&second);
    assert_eq!([first.retire(&path), second.retire(&path)], [Err(Reason::NotLatest), Ok(())]);

    assert_eq!(durable(rig.wait(&mut rig.writer().submit(Snapshot::new("new", &path, "3")).unwrap())), 1);
    assert_eq!(first.retire(&path), Err(Reason::Retired));
}

#[test]
fn a_retired_identity_is_gone_for_older_writers_and_compares_with_no_other() {
    let rig = Rig::new();
    let (old, retiring) = (rig.writer(), rig.writer());
    let mut receipt = rig.submit(&old, "a", "1").unwrap();
    durable(rig.wait(&mut receipt));
    durable(rig.write(&retiring, "a", "2"));
    rig.finish(&retiring);
    retiring.retire(rig.path("a")).unwrap();
    assert_eq!(rig.submit(&old, "a", "late").unwrap_err(), Reason::Retired);

    let Outcome::Durable(reborn) = rig.write(&rig.writer(), "a", "3") else { panic!() };
    assert_eq!(rig.submit(&old, "a", "late").unwrap_err(), Reason::Retired);
    assert_eq!((reborn.generation, reborn.partial_cmp(&receipt.version)), (1, None));
    assert_eq!(rig.peek(&mut receipt), Outcome::Durable(receipt.version));
}

#[test]
fn totals_count_a_target_as_both_live_and_fenced() {
    let rig = Rig::with(|owner| owner.with(|it| it.target_capacity = 5));
    let (context, writer) = (rig.owner.context(), rig.writer());
    durable(rig.write(&writer, "idle", ""));
    let _live = rig.stall(&writer, "live", "");
    let mut both = context.group.resources().targets.claim(&rig.path("both"), &"both".into(), None).unwrap();
    both.record.fenced = true;
    both.publish();
    assert_eq!(
        context.group.resources().targets.totals(),
        TargetTotals { capacity: 5, used: 3, free: 2, live: 2, fenced: 1, idle: 1 }
    );
}
