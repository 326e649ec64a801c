use std::process::Command;
use std::{env, thread};

use rustix::process::{Signal, getpid, kill_process};
use tokio::time::{advance, timeout};

use super::*;
use crate::Owner;

const STATES: [State; 5] = [Starting, Ready, Draining, Stopped, Failed];

fn ask_for(lifecycle: &Lifecycle, state: State) {
    match state {
        Starting => {}
        Ready => _ = lifecycle.mark_ready(),
        Draining => _ = lifecycle.request_shutdown(Reason::Internal),
        Stopped => _ = lifecycle.mark_stopped(),
        Failed => _ = lifecycle.mark_failed(),
    }
}

type Changes = Arc<Mutex<Vec<(State, State)>>>;

fn observed() -> (Lifecycle, Changes) {
    let (lifecycle, changes) = (starting(), Changes::default());
    let log = changes.clone();
    lifecycle.observe(move |previous, next| log.lock().push((previous, next))).unwrap();
    (lifecycle, changes)
}

#[test]
fn the_state_only_moves_forward_and_the_observer_hears_only_of_moves() {
    #[rustfmt::skip]
    let after_asking_for_each = [
        (Starting, [Starting, Ready,    Draining, Stopped, Failed]),
        (Ready,    [Ready,    Ready,    Draining, Stopped, Failed]),
        (Draining, [Draining, Draining, Draining, Stopped, Failed]),
        (Stopped,  [Stopped,  Stopped,  Stopped,  Stopped, Failed]),
        (Failed,   [Failed,   Failed,   Failed,   Failed,  Failed]),
    ];
    for (from, wants) in after_asking_for_each {
        for (asked, want) in STATES.into_iter().zip(wants) {
            let (lifecycle, changes) = observed();
            ask_for(&lifecycle, from);
            changes.lock().clear();
            ask_for(&lifecycle, asked);
            assert_eq!(lifecycle.state(), want, "{asked:?} from {from:?}");
            assert_eq!(*changes.lock(), Vec::from_iter((want != from).then_some((from, want))));
            assert_eq!(lifecycle.mark_ready(), want == Starting);
        }
    }
}

#[test]
fn changes_from_racing_threads_form_one_chain_and_agree_on_one_request() {
    for _ in 0..50 {
        let (lifecycle, changes) = observed();
        let race = |state, reason| {
            let lifecycle = lifecycle.clone();
            move || (ask_for(&lifecycle, state), lifecycle.request_shutdown(reason)).1
        };
        let racers = [race(Ready, Reason::Probe), race(Stopped, Reason::Signal), race(Failed, Reason::Internal)];
        let requests = thread::scope(|scope| racers.map(|racer| scope.spawn(racer)).map(|racer| racer.join().ok()));
        assert_eq!(requests, [lifecycle.shutdown_request(); 3]);
        let mut changes = changes.lock().clone();
        changes.sort();
        let end = changes.iter().try_fold(Starting, |state, &(previous, next)| (previous == state).then_some(next));
        assert_eq!(end, Some(Failed), "{changes:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_first_request_fixes_the_reason_and_the_deadline() {
    let lifecycle = ready();
    let request = async {
        sleep(SECOND).await;
        assert_eq!(lifecycle.shutdown_request(), None);
        lifecycle.request_shutdown(Reason::Probe)
    };
    let (awaited, first) = tokio::join!(timeout(AMPLE, lifecycle.shutdown_requested()), request);
    assert_eq!((awaited, first.reason, first.deadline), (Ok(first), Reason::Probe, (45 * SECOND).into()));
    sleep(SECOND).await;
    assert_eq!([lifecycle.request_shutdown(Reason::Signal), lifecycle.shutdown_requested().await], [first; 2]);
}

#[tokio::test(start_paused = true)]
async fn settings_apply_within_their_ranges_and_are_refused_outside() {
    let new = |timeout, stale| {
        let [shutdown_timeout, stale_after] = [timeout, stale].map(Duration::from_millis);
        Lifecycle::new(Settings { shutdown_timeout, stale_after, ..Settings::default() })
    };
    for (timeout, stale) in [(999, 2000), (300_001, 2000), (1000, 1999), (1000, 300_001)] {
        assert_eq!(new(timeout, stale).unwrap_err().kind(), ErrorKind::Configuration);
    }
    let [short, long] = [new(1000, 2000).unwrap(), new(300_000, 300_000).unwrap()];
    assert_eq!(short.request_shutdown(Reason::Internal).deadline, SECOND.into());
    advance(3 * SECOND).await;
    assert_eq!([short.is_live(), long.is_live()], [false, true]);
}

/// Signals go to a whole process, so each is tried in a copy of this executable that runs only this test.
#[test]
fn sigint_and_sigterm_request_a_shutdown_from_the_moment_the_listener_is_set_up() {
    const CHOICE: &str = "GLEANER_RUNTIME_TEST_SIGNAL";
    let Ok(choice) = env::var(CHOICE) else {
        let test = thread::current().name().unwrap().to_owned();
        for choice in ["INT", "TERM"] {
            let child = Command::new(env::current_exe().unwrap()).args(["--exact", &test]).env(CHOICE, choice).output();
            let child = child.unwrap();
            assert!(child.status.success() && String::from_utf8_lossy(&child.stdout).contains("1 passed"), "{child:?}");
        }
        return;
    };
    // No task of this owner is polled before `block_on`.
    let (owner, lifecycle) = (Owner::builder("test").current_thread().build().unwrap(), ready());
    lifecycle.listen_for_signals(&owner.context()).unwrap();
    let raise = || kill_process(getpid(), if choice == "INT" { Signal::INT } else { Signal::TERM }).unwrap();
    raise();
    let request = owner.block_on(async { timeout(AMPLE, lifecycle.shutdown_requested()).await }).unwrap();
    raise();
    assert_eq!((request.reason, lifecycle.state()), (Reason::Signal, Draining));
    assert!(owner.shutdown().unwrap().is_healthy());
}

#[test]
fn readiness_needs_the_state_no_hold_and_healthy_dependencies() {
    for state in STATES {
        let lifecycle = starting();
        ask_for(&lifecycle, state);
        assert_eq!([lifecycle.is_ready(), lifecycle.is_live()], [state == Ready, !matches!(state, Stopped | Failed)]);
    }
    let lifecycle = ready();
    for hold in [lifecycle.hold(), lifecycle.hold()] {
        assert!(!lifecycle.is_ready() && lifecycle.is_live());
        drop(hold);
    }
    for healthy in [false, true] {
        lifecycle.set_dependencies_healthy(healthy);
        assert_eq!((lifecycle.is_ready(), lifecycle.state()), (healthy, Ready));
    }
}

#[tokio::test(start_paused = true)]
async fn liveness_lapses_without_progress_and_a_heartbeat_keeps_it_until_cancelled() {
    let ((_owner, group), lifecycle) = (attached(), ready());
    let lapses_after = async |millis| {
        sleep(Duration::from_millis(millis)).await;
        let was_live = lifecycle.is_live();
        settle().await;
        assert!(was_live && !lifecycle.is_live());
    };
    lapses_after(30_000).await;
    lifecycle.record_progress();
    lapses_after(30_000).await;
    lifecycle.start_heartbeat(&group).unwrap();
    sleep(Duration::from_millis(101_500)).await;
    assert!(group.shutdown(AMPLE).await.is_healthy());
    lapses_after(29_500).await;
}

#[test]
fn one_observer_attaches_and_only_while_starting() {
    for lifecycle in [observed().0, ready()] {
        assert_eq!(lifecycle.observe(|_, _| unreachable!()).unwrap_err().kind(), ErrorKind::Unsupported);
    }
}

#[test]
fn an_observer_can_call_back_in_and_its_panic_undoes_nothing() {
    let (lifecycle, (done, is_done)) = (starting(), std::sync::mpsc::channel());
    let own = lifecycle.clone();
    let observer = move |_, next| {
        assert_eq!(next, Ready, "on purpose");
        done.send(own.request_shutdown(Reason::Internal)).unwrap();
    };
    lifecycle.observe(observer).unwrap();
    let (owner, own) = (Owner::builder("test").current_thread().build().unwrap(), lifecycle.clone());
    owner.context().thread("marker", move || own.mark_ready()).unwrap();
    assert_eq!(is_done.recv_timeout(AMPLE).unwrap().reason, Reason::Internal);
    assert_eq!(lifecycle.state(), Draining);
}
