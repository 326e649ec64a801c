use crate::blocking::thread::package;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Duration;

use tokio::time::{Instant, advance};

use super::begin;
use crate::blocking::LaneKind::{Cpu, Metadata, Storage};
use crate::blocking::gate::{Gate, Line, Standing, Terms};
use crate::blocking::{Lane, LaneLimits};
use crate::testing::{AMPLE, OnDrop, With, attached, hang, logged};
use crate::{Error, ErrorKind, GroupState, Owner};

/// An owner whose calls are awaited on the test's own runtime, and its storage, metadata and CPU lanes.
fn lanes(capacity: usize, ceiling: usize, queue_depth: usize) -> (Owner, [Lane; 3]) {
    let (mut builder, kinds) = (Owner::builder("test").current_thread(), [Storage, Metadata, Cpu]);
    for kind in kinds {
        builder = builder
            .with(|it| (it.lanes[kind as usize].ceiling, it.lanes[kind as usize].queue_depth) = (ceiling, queue_depth));
    }
    let owner = builder.with(|it| it.blocking_capacity = capacity).build().unwrap();
    let lanes = kinds.map(|kind| owner.context().lane(kind));
    (owner, lanes)
}

/// Fills a slot with a call whose caller has gone, until the returned sender is dropped.
fn jam(lane: &Lane) -> mpsc::Sender<()> {
    let (release, hang) = hang();
    drop(begin(lane.run("jam", hang)));
    release
}

/// Waits for other threads, and keeps a paused clock still meanwhile.
fn await_threads(condition: impl Fn() -> bool) {
    let began = std::time::Instant::now();
    while !condition() {
        assert!(began.elapsed() < AMPLE);
        thread::yield_now();
    }
}

fn load(lane: &Lane) -> (usize, usize) {
    (lane.totals().running, lane.totals().queued)
}

fn kind<T>(result: Result<T, Error>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

#[tokio::test]
async fn a_lane_stops_at_its_ceiling_and_all_stop_at_the_capacity() {
    let (owner, [storage, _, cpu]) = lanes(3, 2, 8);
    let _held = [jam(&storage), jam(&owner.context().child("other").lane(Storage))];
    let _over_the_ceiling = begin(storage.run("third", || ()));
    let (_last, _over_the_capacity) = (jam(&cpu), begin(cpu.run("fourth", || ())));
    assert_eq!([load(&storage), load(&cpu)], [(2, 1), (1, 1)]);
}

#[test]
fn the_bounds_hold_while_many_callers_come_and_go() {
    let (owner, lanes) = lanes(4, 2, 64);
    // One count for each lane, and one for all.
    let inside = Arc::new([const { AtomicUsize::new(0) }; 4]);
    let callers = (0..24).map(|seed| {
        let (lanes, inside, mut dice) = (lanes.clone(), inside.clone(), fastrand::Rng::with_seed(seed));
        let caller = async move {
            for _ in 0..50 {
                let (lane, inside) = (dice.usize(..3), inside.clone());
                let call = lanes[lane].run("count", move || {
                    let seen = [lane, 3].map(|index| inside[index].fetch_add(1, SeqCst));
                    thread::yield_now();
                    inside[lane].fetch_sub(1, SeqCst);
                    inside[3].fetch_sub(1, SeqCst);
                    seen
                });
                if dice.u8(..4) == 0 {
                    crate::sync::race(async { drop(call.await) }, async {}).await;
                } else {
                    assert!(matches!(call.await, Ok([0..2, 0..4])));
                }
            }
        };
        owner.context().spawn("caller", caller).unwrap()
    });
    callers.collect::<Vec<_>>().into_iter().for_each(|caller| owner.block_on(caller).unwrap());
    assert!(owner.shutdown().unwrap().is_healthy());
    assert_eq!(lanes.each_ref().map(load), [(0, 0); 3]);
}

#[tokio::test]
async fn calls_start_in_order_of_arrival_on_the_thread_that_frees_the_slot() {
    let (_owner, [lane, ..]) = lanes(3, 1, 8);
    let (release, order) = (jam(&lane), Arc::new(Mutex::new(Vec::new())));
    let note = |number: u8| {
        let order = order.clone();
        lane.run("note", move || (order.lock().unwrap().push(number), thread::current().id()))
    };
    let [first, second] = [1, 2].map(|number| begin(note(number)));
    drop(release);
    let (_newcomer, second, first) = tokio::try_join!(note(3), second, first).unwrap();
    assert_eq!((&order.lock().unwrap()[..], first), (&[1, 2, 3][..], second));
}

#[tokio::test]
async fn a_release_starts_one_call_and_wakes_no_other_caller() {
    #[derive(Default)]
    struct Wakes(AtomicUsize);
    impl Wake for Wakes {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, SeqCst);
        }
    }

    let (_owner, [lane, ..]) = lanes(3, 1, 8);
    let (release, wakes) = (jam(&lane), Arc::new(Wakes::default()));
    let _waiters = [(); 4].map(|()| {
        let (release, hang) = hang();
        let mut call = Box::pin(lane.run("waiter", hang));
        assert!(call.as_mut().poll(&mut Context::from_waker(&Waker::from(wakes.clone()))).is_pending());
        (call, release)
    });
    drop(release);
    await_threads(|| load(&lane) != (1, 4));
    assert_eq!((load(&lane), wakes.0.load(SeqCst)), ((1, 3), 0));
}

#[tokio::test]
async fn idle_reservations_are_lent_and_come_back_first() {
    let (_owner, [storage, metadata, cpu]) = lanes(3, 3, 8);
    let mut borrowed = vec![jam(&storage), jam(&storage), jam(&storage)];
    let _waiters = [&storage, &cpu, &cpu, &metadata].map(|lane| {
        let (release, hang) = hang();
        (begin(lane.run("waiter", hang)), release)
    });
    for (queued, want) in [(3, [2, 0, 1]), (2, [1, 1, 1]), (1, [1, 1, 1])] {
        borrowed.pop();
        await_threads(|| [&storage, &metadata, &cpu].map(|lane| load(lane).1).iter().sum::<usize>() == queued);
        assert_eq!([&storage, &metadata, &cpu].map(|lane| load(lane).0), want);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_keeps_its_slot_and_its_record_after_its_caller_times_out() {
    let (owner, [lane, ..]) = lanes(3, 1, 8);
    let (release, hang) = hang();
    assert_eq!(kind(lane.run("stuck", hang).await), Some(ErrorKind::TimedOut));
    let (totals, calls) = (lane.totals(), lane.calls());
    assert_eq!((totals.running, totals.abandoned, totals.oldest.as_secs()), (1, 1, 30));
    assert_eq!((&*calls[0].name, calls[0].abandoned, calls[0].age.as_secs()), ("stuck", true, 30));
    assert!(owner.context().shutdown_now().group().remaining[0].abandoned);
    drop(release);
    await_threads(|| lane.calls().is_empty());
}

#[tokio::test]
async fn a_full_queue_refuses_at_once_and_a_withdrawn_call_leaves_nothing() {
    let (_owner, [lane, ..]) = lanes(3, 1, 1);
    let (release, (ran, has_run)) = (jam(&lane), mpsc::channel());
    let queued = begin(lane.run("withdrawn", move || ran.send(())));
    assert_eq!(kind(lane.run("extra", || ()).await), Some(ErrorKind::Capacity));
    drop(queued);
    assert_eq!((load(&lane), has_run.try_recv()), ((1, 0), Err(mpsc::TryRecvError::Disconnected)));
    drop(release);
    assert_eq!(lane.run("next", || 1).await, Ok(1));
}

#[tokio::test(start_paused = true)]
async fn a_lane_times_each_wait_and_a_deadline_only_shortens_them() {
    for (jammed, deadline, want) in [(true, 99, 5), (false, 99, 30), (true, 2, 2), (false, 2, 2)] {
        let (_owner, [lane, ..]) = lanes(3, 1, 1);
        let (_jam, (_release, hang), began) = (jammed.then(|| jam(&lane)), hang(), Instant::now());
        assert_eq!(kind(lane.run_by("slow", Duration::from_secs(deadline), hang).await), Some(ErrorKind::TimedOut));
        assert_eq!((began.elapsed().as_secs(), load(&lane)), (want, (1, 0)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_result_timeout_runs_only_once_the_call_has_left_the_queue() {
    let mut builder = Owner::builder("test").current_thread();
    let limits = &mut builder.lanes[Storage as usize];
    (limits.ceiling, limits.queue_timeout, limits.result_timeout) = (1, Duration::MAX, Duration::from_secs(100));
    let owner = builder.build().unwrap();
    let lane = owner.context().lane(Storage);
    let (release, (_release, hang), began) = (jam(&lane), hang(), Instant::now());
    let mut call = begin(lane.run("slow", hang));
    assert!(tokio::time::timeout(Duration::from_secs(250), &mut call).await.is_err());
    drop(release);
    await_threads(|| load(&lane) == (1, 0));
    assert_eq!(call.await.unwrap_err().to_string(), "`slow` did not return in time");
    assert!(began.elapsed().as_secs() <= 350);
}

#[tokio::test]
async fn a_call_past_its_deadline_never_starts() {
    let (_owner, [lane, ..]) = lanes(3, 1, 1);
    let error = lane.run_by("late", Duration::ZERO, || ()).await.unwrap_err();
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::TimedOut, "`late` had no free slot in time"));
}

#[tokio::test]
async fn a_panic_in_a_lane_is_an_error_and_the_queue_moves_on() {
    let (owner, [lane, ..]) = lanes(3, 1, 8);
    let (release, bomb) = (jam(&lane), OnDrop(|| panic!("in a destructor")));
    let (cancelled, panics) = (owner.context().child("cancelled"), begin(lane.run::<()>("bad", || panic!("boom"))));
    let cancelled_lane = cancelled.lane(Storage);
    let _refused = begin(cancelled_lane.run("refused", move || drop(bomb)));
    let next = begin(lane.run("good", || 1));
    cancelled.cancel();
    drop(release);
    assert_eq!((kind(panics.await), next.await), (Some(ErrorKind::Panicked), Ok(1)));
    assert_eq!(owner.context().state(), GroupState::Open);
}

#[test]
fn lane_defaults_follow_the_cores() {
    for (cores, want, spare) in [(1, [(4, 16), (2, 8), (2, 8)], 2), (16, [(64, 256), (32, 128), (16, 64)], 8)] {
        let settings = crate::OwnerBuilder {
            lanes: LaneLimits::for_cores(cores),
            blocking_capacity: 4 * cores,
            ..Owner::builder("test")
        };
        assert_eq!(settings.lanes.map(|lane| (lane.ceiling, lane.queue_depth)), want);
        let times = settings.lanes.map(|lane| [lane.queue_timeout, lane.result_timeout, lane.slow_after]);
        assert_eq!((times, settings.unmanaged_threads()), ([[5, 30, 1].map(Duration::from_secs); 3], spare));
    }
}

#[test]
fn a_lane_limit_of_zero_is_refused() {
    let changes: [fn(&mut LaneLimits); 5] = [
        |limits| limits.ceiling = 0,
        |limits| limits.queue_depth = 0,
        |limits| limits.queue_timeout = Duration::ZERO,
        |limits| limits.result_timeout = Duration::ZERO,
        |limits| limits.slow_after = Duration::ZERO,
    ];
    for change in changes {
        assert_eq!(
            kind(Owner::builder("test").with(|it| change(&mut it.lanes[Cpu as usize])).build()),
            Some(ErrorKind::Configuration)
        );
    }
}

#[test]
fn full_lanes_leave_tokio_its_own_blocking_threads() {
    let (owner, lanes) = lanes(3, 1, 1);
    owner.block_on(async {
        let _full = lanes.each_ref().map(jam);
        #[allow(clippy::disallowed_methods, reason = "it stands for a name look-up")]
        let unmanaged = tokio::task::spawn_blocking(|| 1);
        assert_eq!(unmanaged.await.unwrap(), 1);
    });
}

#[tokio::test(start_paused = true)]
async fn a_slow_call_is_logged_when_it_ends() {
    let ((_owner, group), gate) = (attached(), Gate::new(1, [Line::new(1, 1)]));
    for (millis, want) in [(999, &[][..]), (1000, &[tracing::Level::WARN])] {
        let (group, limits) = (group.group.clone(), Owner::builder("test").lanes[0]);
        let terms = Terms { name: "call".into(), group, standing: Standing::Ordinary, limits, deadline: None };
        let (_, turn) = gate.arrive(0, terms, package("call".into(), || ()).0).unwrap();
        advance(Duration::from_millis(millis)).await;
        assert_eq!(logged(|| drop(gate.take(turn.unwrap(), Ok(())))), want);
    }
}

#[tokio::test]
async fn cancellation_refuses_and_wakes_the_calls_of_that_group_only() {
    let (owner, [other, ..]) = lanes(3, 1, 8);
    let (release, group) = (jam(&other), owner.context().child("group"));
    let lane = group.lane(Storage);
    let (queued, unaffected) = (begin(lane.run("queued", || ())), begin(other.run("other", || 1)));
    group.cancel();
    assert_eq!([kind(queued.await), kind(lane.run("new", || ()).await)], [Some(ErrorKind::Closed); 2]);
    drop(release);
    assert_eq!(unaffected.await, Ok(1));
}

#[tokio::test]
async fn a_lease_carries_a_fixed_number_of_calls_through_a_shutdown() {
    let (owner, [lane, ..]) = lanes(3, 1, 8);
    let (release, lease) = (jam(&lane), lane.lease(2, AMPLE).unwrap());
    let mut queued = begin(lease.run("first", || 1));
    let _shutdown = owner.context().shutdown(AMPLE);
    assert_eq!([kind(lane.lease(1, AMPLE)), kind(lease.lease(1, AMPLE))], [Some(ErrorKind::Closed); 2]);
    drop((begin(&mut queued), release));
    assert_eq!((queued.await, lease.clone().run("second", || 2).await), (Ok(1), Ok(2)));
    assert_eq!(kind(lease.run("third", || 3).await), Some(ErrorKind::Closed));
}

#[tokio::test(start_paused = true)]
async fn a_lease_ends_at_its_deadline() {
    let (_owner, [lane, ..]) = lanes(3, 2, 8);
    let (lease, (_release, hang), began) = (lane.lease(9, Duration::from_secs(2)).unwrap(), hang(), Instant::now());
    assert_eq!((kind(lease.run("slow", hang).await), began.elapsed().as_secs()), (Some(ErrorKind::TimedOut), 2));
    assert_eq!(lease.run("late", || ()).await.unwrap_err().to_string(), "`late` had no free slot in time");
}

#[tokio::test(start_paused = true)]
async fn totals_allocate_nothing_and_the_list_has_the_names() {
    let (owner, [_, metadata, _]) = lanes(3, 2, 8);
    let (_abandoned, (_release, hang)) = (jam(&metadata), hang());
    advance(Duration::from_secs(2)).await;
    let _calls = (begin(metadata.run(format!("file {}", 7), hang)), begin(metadata.run("queued", || ())));
    let (context, mut totals) = (owner.context(), None);
    let cost =
        allocation_counter::measure(|| totals = Some([Storage, Metadata, Cpu].map(|kind| context.lane(kind).totals())));
    let want = serde_json::json!({
        "lane": "metadata", "ceiling": 2, "queued": 1, "running": 2, "abandoned": 1, "oldest": {"secs": 2, "nanos": 0},
    });
    assert_eq!((cost.count_total, serde_json::to_value(totals.unwrap()[1]).unwrap()), (0, want));
    assert_eq!(metadata.calls().iter().map(|call| &*call.name).collect::<Vec<_>>(), ["jam", "file 7"]);
}
