use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;

use crate::testing::{AMPLE, With, attached, hang, holding, thread_exit};
use crate::{JoinError, Owner, TaskSpec, yield_now};

/// Needs the timer and the I/O driver of whichever runtime it is in.
async fn sleep_and_talk() -> u8 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let (mut server, _) = listener.accept().await.unwrap();
    tokio::time::sleep(Duration::from_millis(1)).await;
    client.write_u8(7).await.unwrap();
    server.read_u8().await.unwrap()
}

#[test]
fn a_runner_drives_its_descendants_sockets_and_timers_with_no_other_thread() {
    // Nobody calls `block_on` on this owner, so its own drivers never turn.
    let owner = Owner::builder("test").current_thread().build().unwrap();
    let (sender, receiver) = std::sync::mpsc::channel();
    let task = async move { sender.send((sleep_and_talk().await, thread::current())) };
    owner.context().runner("apart").unwrap().child("job").spawn("talk", task).unwrap();
    let (byte, thread) = receiver.recv_timeout(AMPLE).unwrap();
    assert_eq!((byte, thread.name()), (7, Some("apart")));
}

#[tokio::test]
async fn sockets_and_timers_are_served_beside_a_task_that_never_rests() {
    let (_owner, group) = attached();
    for context in [group.runner("runner").unwrap(), group] {
        for wakes_itself in [false, true] {
            let done = Arc::new(AtomicBool::new(false));
            let seen = done.clone();
            let busy = context.spawn("busy", async move {
                while !seen.load(Ordering::Relaxed) {
                    if wakes_itself { wake_self().await } else { yield_now().await }
                }
            });
            assert_eq!(context.spawn("talk", sleep_and_talk()).unwrap().await, Ok(7));
            done.store(true, Ordering::Relaxed);
            busy.unwrap().await.unwrap();
        }
    }
}

async fn wake_self() {
    let mut woken = false;
    std::future::poll_fn(|cx| {
        if std::mem::replace(&mut woken, true) {
            return std::task::Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        std::task::Poll::Pending
    })
    .await;
}

#[tokio::test]
async fn a_blocked_runner_holds_up_neither_other_tasks_nor_shutdown() {
    let (_owner, group) = attached();
    let ((_release, hang), (started, has_started)) = (hang(), oneshot::channel());
    group.runner("runner").unwrap().spawn("stuck", async move { started.send(()).map(|()| hang()) }).unwrap();
    has_started.await.unwrap();
    assert_eq!(group.spawn("talk", sleep_and_talk()).unwrap().await, Ok(7));
    assert_eq!(group.shutdown(Duration::from_millis(1)).await.groups()[1].remaining[0].name, "stuck");
}

#[tokio::test]
async fn a_runner_leaves_when_its_group_is_gone() {
    let (_owner, group) = attached();
    let task = group.runner("runner").unwrap().spawn("mark", async { Some(thread_exit()) });
    assert!(task.unwrap().await.unwrap().unwrap().await.is_err());
}

#[tokio::test]
async fn a_runner_drops_its_aborted_tasks_and_leaves_at_shutdown() {
    let (_owner, group) = attached();
    let (runner, held) = (group.runner("runner").unwrap(), Arc::new(()));
    let parked = runner.spawn("parked", holding(held.clone())).unwrap();
    let exit = runner.spawn("mark", async { Some(thread_exit()) }).unwrap().await.unwrap().unwrap();
    group.shutdown_now();
    assert!(exit.await.is_err());
    assert_eq!((parked.await, Arc::strong_count(&held)), (Err(JoinError::Aborted), 1));
}

#[test]
fn workers_run_tasks_in_parallel() {
    let owner = Owner::builder("test").workers(3).build().unwrap();
    let barrier = Arc::new(Barrier::new(3));
    let tasks = [(); 3].map(|()| {
        let barrier = barrier.clone();
        owner.context().spawn("meet", async move { barrier.wait() }).unwrap()
    });
    for task in tasks {
        owner.block_on(task).unwrap();
    }
}

#[tokio::test]
async fn tasks_that_block_or_spin_are_named_and_hold_up_no_other_task_of_their_runner() {
    let (_owner, group) = attached();
    let (stalls, mut named) = tokio::sync::mpsc::unbounded_channel();
    let runner = group.runner_with("runner", move |stall| stalls.send(stall.clone()).unwrap()).unwrap();
    let (jobs, spinning) = (runner.child("jobs"), Arc::new(AtomicBool::new(true)));
    let (releases, hangs): (Vec<_>, Vec<_>) = (0..8).map(|_| hang()).unzip();
    let mut stuck: Vec<_> = hangs.into_iter().map(|hang| jobs.spawn("stuck", async { hang() }).unwrap()).collect();
    let flag = spinning.clone();
    stuck.push(jobs.spawn("stuck", async move { while flag.load(Ordering::Relaxed) {} }).unwrap());
    assert_eq!(runner.spawn("talk", sleep_and_talk()).unwrap().await, Ok(7));

    for _ in &stuck {
        let stall = named.recv().await.unwrap();
        assert_eq!((&*stall.group, &*stall.name, stall.task.group()), ("jobs", "stuck", jobs.id()));
        assert!(stuck.iter().any(|task| task.id() == stall.task && !task.is_finished()));
    }
    spinning.store(false, Ordering::Relaxed);
    drop(releases);
    for task in stuck {
        task.await.unwrap();
    }
    assert_eq!(runner.spawn("talk", sleep_and_talk()).unwrap().await, Ok(7));
    assert!(group.shutdown(AMPLE).await.is_healthy());
}

#[tokio::test]
async fn a_runner_that_falls_behind_gets_another_thread_if_there_is_a_core() {
    let (_owner, group) = attached();
    let (runner, (threads, mut seen)) = (group.runner("runner").unwrap(), tokio::sync::mpsc::unbounded_channel());
    for threads in std::iter::repeat_n(threads, 4) {
        let busy = async move {
            let mut last = None;
            while last.replace(thread::current().id()) == last || threads.send(last).is_ok() {
                wake_self().await;
            }
        };
        runner.spawn(TaskSpec::new("busy").drop_on_cancel(), busy).unwrap();
    }
    let mut distinct = std::collections::HashSet::new();
    while distinct.len() < thread::available_parallelism().unwrap().get().min(2) {
        distinct.insert(tokio::time::timeout(AMPLE, seen.recv()).await.unwrap());
    }
    assert!(group.shutdown(AMPLE).await.is_healthy());
}

#[tokio::test]
async fn no_number_of_busy_tasks_leaves_another_without_cooperative_budget_for_ever() {
    // Tokio's budget is 128, so near that number the same task can come last in every round.
    for rivals in 120..136 {
        let (_owner, group) = attached();
        let done = Arc::new(AtomicBool::new(false));
        let spawn_rival = |done: Arc<AtomicBool>| async move {
            for _ in 0..300 {
                wake_self().await;
            }
            done.load(Ordering::Relaxed)
        };
        let rivals: Vec<_> = (0..rivals).map(|_| group.spawn("rival", spawn_rival(done.clone())).unwrap()).collect();
        let modest = async move {
            for _ in 0..20 {
                tokio::task::coop::consume_budget().await;
                wake_self().await;
            }
            done.store(true, Ordering::Relaxed);
        };
        group.spawn("modest", modest).unwrap();
        let count = rivals.len();
        for rival in rivals {
            assert_eq!(rival.await, Ok(true), "among {count}");
        }
    }
}

#[test]
fn the_threads_that_tokio_starts_for_a_runner_have_the_owners_stack_size() {
    let owner = Owner::builder("test").current_thread().with(|it| it.stack_size = Some(16 << 20)).build().unwrap();
    let deep = || std::hint::black_box(&mut [1_u8; 3 << 20])[9];
    let task = owner
        .context()
        .runner("runner")
        .unwrap()
        .spawn("look-up", async move { tokio::task::spawn_blocking(deep).await.unwrap() });
    assert_eq!(owner.block_on(task.unwrap()), Ok(1));
}

#[test]
fn a_task_that_blocks_its_worker_strands_none_that_were_taken_with_it() {
    let owner = Owner::builder("test").workers(2).build().unwrap();
    for _ in 0..20 {
        let (context, (sender, receiver)) = (owner.context(), std::sync::mpsc::channel());
        let hear_all = move || (0..40).all(|_| receiver.recv_timeout(AMPLE).is_ok());
        let waiting = context.spawn("waiting", async { tokio::task::block_in_place(hear_all) }).unwrap();
        for sender in std::iter::repeat_n(sender, 40) {
            context.spawn("other", async move { sender.send(()) }).unwrap();
        }
        assert_eq!(owner.block_on(waiting), Ok(true));
    }
}
