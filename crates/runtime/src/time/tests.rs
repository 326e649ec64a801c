use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use tokio::time::{Instant, advance, timeout};

use crate::{Clock, ErrorKind, Ticks};

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Ticks on a wall clock that starts at 10,000.3 s and can be stepped.
struct Rig {
    ticks: Ticks,
    began: Instant,
    step_ms: Arc<AtomicI64>,
}

impl Rig {
    fn new(period_ms: u64, phase_ms: u64) -> Self {
        let (began, step_ms) = (Instant::now(), Arc::new(AtomicI64::new(0)));
        let step = step_ms.clone();
        let start = move || UNIX_EPOCH + ms(10_000_300_u64.strict_add_signed(step.load(Ordering::Relaxed)));
        let clock = Clock::from_fn(move || start() + began.elapsed());
        Self { ticks: Ticks::new(ms(period_ms), ms(phase_ms)).unwrap().with_clock(clock), began, step_ms }
    }

    /// When the next tick came, in milliseconds from the start, and how many were missed before it.
    async fn next(&mut self) -> (u128, u64) {
        let missed = self.ticks.next().await.missed;
        (self.began.elapsed().as_millis(), missed)
    }
}

#[tokio::test(start_paused = true)]
async fn ticks_fall_on_the_grid_of_period_and_phase() {
    for (period, phase, first) in [(1000, 0, 700), (5000, 2000, 1700), (5000, 12_000, 1700), (1000, 300, 0)] {
        let mut rig = Rig::new(period, phase);
        assert_eq!([rig.next().await, rig.next().await], [(first, 0), (first + u128::from(period), 0)]);
    }
}

#[tokio::test(start_paused = true)]
async fn loops_that_began_apart_tick_together() {
    let clock = Clock::starting_at(UNIX_EPOCH + ms(100));
    let tick_after = async |delay| {
        tokio::time::sleep(ms(delay)).await;
        let tick = Ticks::new(ms(1000), ms(0)).unwrap().with_clock(clock.clone()).next().await;
        [tick.at, clock.now()]
    };
    let (early, late) = tokio::join!(tick_after(0), tick_after(555));
    assert_eq!([early, late], [[UNIX_EPOCH + ms(1000); 2]; 2]);
}

#[tokio::test(start_paused = true)]
async fn slow_work_skips_ticks_and_never_moves_the_grid() {
    for (work, want) in [(999, (1700, 0)), (1000, (1700, 0)), (1001, (2700, 1)), (3500, (4700, 3))] {
        let mut rig = Rig::new(1000, 0);
        rig.next().await;
        advance(ms(work)).await;
        assert_eq!([rig.next().await, rig.next().await], [want, (want.0 + 1000, 0)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_wait_keeps_its_tick_and_a_stall_brings_no_burst() {
    let mut rig = Rig::new(1000, 0);
    assert!(timeout(ms(100), rig.next()).await.is_err());
    advance(ms(3590)).await;
    assert_eq!([rig.next().await, rig.next().await], [(3690, 0), (4700, 3)]);
}

#[tokio::test(start_paused = true)]
async fn held_ticks_are_not_missed_ticks() {
    let mut rig = Rig::new(1000, 0);
    rig.ticks.not_before(ms(701));
    assert_eq!(rig.next().await, (1700, 0));
    assert!(timeout(ms(100), rig.next()).await.is_err());
    rig.ticks.not_before(rig.began + ms(5700));
    assert_eq!([rig.next().await, rig.next().await], [(5700, 0), (6700, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_step_of_the_wall_clock_brings_no_burst_and_no_stall() {
    for (step, want) in [(-1, 1701), (-3_600_000, 1700), (-400, 2100), (-900, 1600), (3_600_200, 1500), (999, 1701)] {
        let mut rig = Rig::new(1000, 0);
        rig.next().await;
        rig.step_ms.store(step, Ordering::Relaxed);
        assert_eq!([rig.next().await, rig.next().await], [(want, 0), (want + 1000, 0)], "a step of {step} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_zero_period_is_refused_and_huge_values_do_not_overflow() {
    assert_eq!(Ticks::new(ms(0), ms(0)).unwrap_err().kind(), ErrorKind::Configuration);
    let mut ticks = Ticks::new(Duration::MAX, Duration::MAX).unwrap();
    ticks.not_before(Duration::MAX);
    assert!(timeout(ms(1000), ticks.next()).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_new_period_takes_over_at_once_and_misses_nothing() {
    for (period, want) in [(1000, 13_700), (10_000, 19_700), (20_000, 19_700), (25_000, 24_700)] {
        let mut rig = Rig::new(10_000, 0);
        assert_eq!(rig.next().await, (9700, 0));
        assert!(timeout(ms(3500), rig.next()).await.is_err());
        assert_eq!(rig.ticks.set_period(ms(0)).unwrap_err().kind(), ErrorKind::Configuration);
        rig.ticks.set_period(ms(period)).unwrap();
        assert_eq!([rig.next().await, rig.next().await], [(want, 0), (want + u128::from(period), 0)], "{period}");
    }
}
