//! Every interleaving of a spawn with a shutdown, and of an operation's outcome with a wait.

use std::future::pending;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use loom::thread;

use crate::executor::Executor;
use crate::sync::Arc;
use crate::testing::OnDrop;
use crate::{Context, Owner, Tally};

/// A root, its child, and a step that polls whatever is ready in them.
fn groups() -> (Context, Context, impl Fn() + Send + 'static) {
    let (executor, poll_one) = Executor::by_hand(Arc::new(Owner::builder("model").resources().unwrap()));
    let root = Context { group: super::Group::new("model".into(), None, executor, false) };
    let child = root.child("child");
    (root, child.clone(), move || {
        while poll_one() {
            // A wake during a poll orders the next poll through the cell's own atomic, which loom cannot see. The
            // waker has just released this lock, so taking it gives the same order.
            child.state();
        }
    })
}

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}

#[test]
fn a_spawn_that_races_a_shutdown_is_refused_unpolled_or_counted_and_ended() {
    check(|| {
        let ((root, spawner, drain), polled) = (groups(), Arc::new(AtomicBool::new(false)));
        let flag = polled.clone();
        let spawning = thread::spawn(move || {
            let task = spawner.spawn("task", async move {
                flag.store(true, SeqCst);
                pending::<()>().await;
            });
            drain();
            (task, drain)
        });
        let counts = root.shutdown_now().total();
        let (task, drain) = spawning.join().unwrap();
        drain();
        assert_eq!(counts.timed_out + counts.aborted, u64::from(task.is_ok()));
        assert!(task.map_or(!polled.load(SeqCst), |task| task.is_finished()));
    });
}

#[test]
fn an_abort_at_any_point_of_the_hand_off_ends_the_task() {
    check(|| {
        let (_, group, drain) = groups();
        let task = group.spawn("task", pending::<()>()).unwrap();
        let polling = thread::spawn(move || {
            drain();
            drain
        });
        task.abort();
        polling.join().unwrap()();
        assert!(task.is_finished());
    });
}

#[test]
fn an_operations_outcome_is_counted_once_after_the_drop_and_before_a_wait_ends() {
    check(|| {
        let (_, group, drain) = groups();
        let (operation, dropped) = (group.operation().start(), Arc::new(AtomicBool::new(false)));
        let (spawner, flag) = (operation.clone(), dropped.clone());
        let guard = OnDrop(move || flag.store(true, SeqCst));
        let working = thread::Builder::new()
            .stack_size(1 << 16)
            .spawn(move || {
                let is_accepted = spawner.spawn("task", async move { drop(guard) }).is_ok();
                drain();
                is_accepted
            })
            .unwrap();
        operation.cancel();
        loom::future::block_on(operation.gone());
        let (Tally { active, returned, cancelled, .. }, was_dropped) = (operation.tally(), dropped.load(SeqCst));
        assert_eq!(group.shutdown_now().group().remaining, []);
        let is_accepted = working.join().unwrap();
        assert_eq!((active, returned + cancelled), (0, u64::from(is_accepted)));
        assert!(was_dropped || !is_accepted);
    });
}
