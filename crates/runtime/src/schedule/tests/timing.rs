use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::time::advance;

use super::*;
use crate::ErrorKind;

#[tokio::test(start_paused = true)]
async fn a_fixed_delay_counts_from_the_end_of_the_last_run() {
    let rig = Rig::with(Schedule::fixed_delay(ms(100)), &[30, 250, 10]);
    assert_eq!(rig.until(650).await, [0, 130, 480, 590]);
    assert_eq!((rig.stats().skipped, rig.stats().overlapped), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_busy_serial_schedule_skips_coalesces_or_catches_up_and_keeps_its_grid() {
    let serial = || Schedule::fixed_rate(ms(100));
    for (schedule, want, skipped) in [
        (serial(), &[0, 400, 500][..], 3),
        (serial().missed(Missed::Coalesce), &[0, 350, 400, 500], 2),
        (serial().missed(Missed::CatchUp(2)), &[0, 350, 360, 400, 500], 1),
        (serial().missed(Missed::CatchUp(9)), &[0, 350, 360, 370, 400, 500], 0),
    ] {
        let rig = Rig::with(schedule, &[350, 10]);
        assert_eq!(rig.until(550).await, want);
        assert_eq!((rig.stats().skipped, rig.stats().overlapped), (skipped, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn overlapping_runs_share_the_grid_up_to_their_bound() {
    let rig = Rig::with(Schedule::fixed_rate(ms(100)).overlapping(2), &[250]);
    assert_eq!(rig.until(520).await, [0, 100, 300, 400]);
    let Stats { active, completed, skipped, overlapped, .. } = rig.stats();
    assert_eq!([active, completed, skipped, overlapped], [2, 2, 2, 3]);
}

#[tokio::test(start_paused = true)]
async fn a_late_driver_accounts_for_every_tick_and_keeps_the_grid() {
    for (missed, want, skipped) in [(Missed::Skip, &[0, 380, 400][..], 2), (Missed::Coalesce, &[0, 380, 385, 400], 1)] {
        let rig = Rig::with(Schedule::fixed_rate(ms(100)).missed(missed), &[5]);
        rig.until(50).await;
        advance(ms(330)).await;
        rig.until(395).await;
        assert_eq!((rig.stats().drift, rig.stats().skipped), (ms(280), skipped));
        assert_eq!((rig.until(450).await, rig.stats().drift), (want.to_vec(), ms(0)));
    }
}

#[tokio::test(start_paused = true)]
async fn every_tick_of_many_schedules_is_run_or_skipped() {
    let (rig, mut dice) = (Rig::new(), fastrand::Rng::with_seed(1));
    let periods: Vec<_> = (0..600).map(|_| 50 * dice.u64(1..5)).collect();
    for (nth, &period) in periods.iter().enumerate() {
        let missed = dice.choice([Missed::Skip, Missed::Coalesce, Missed::CatchUp(3)]).unwrap();
        let (schedule, takes) = (Schedule::fixed_rate(ms(period)).missed(missed), ms(dice.u64(..400)));
        rig.scheduler.add(nth.to_string(), schedule.overlapping(dice.u32(1..4)), move || sleep(takes)).unwrap();
    }
    rig.until(1025).await;
    assert!(rig.group.shutdown(ms(400)).await.is_healthy());
    for (nth, period) in periods.into_iter().enumerate() {
        let stats = rig.scheduler.stats(&nth.to_string()).unwrap();
        assert_eq!((stats.completed + stats.skipped, stats.active), (1025 / period + 1, 0), "{stats:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_first_run_waits_for_the_initial_delay() {
    let rate = Rig::with(Schedule::fixed_rate(ms(100)).initial_delay(ms(230)), &[10]);
    let delay = Rig::with(Schedule::fixed_delay(ms(100)).initial_delay(ms(230)), &[10]);
    assert_eq!([rate.until(400).await, delay.until(400).await], [[230, 330], [230, 340]]);
}

#[tokio::test(start_paused = true)]
async fn a_phase_puts_the_grid_on_the_wall_clock() {
    for (phase, delay, first) in [(0, 0, 700), (450, 0, 150), (450, 151, 1150)] {
        let rig = Rig::with(Schedule::fixed_rate(ms(1000)).on_wall_clock(ms(phase)).initial_delay(ms(delay)), &[10]);
        assert_eq!(rig.until(first + 1500).await, [first, first + 1000].map(u128::from));
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_period_applies_to_the_wait_under_way() {
    for (period, rate, delay, wall) in [(300, 600, 450, 600), (700, 700, 710, 500), (1600, 1600, 1610, 1000)] {
        let rigs = [
            (Rig::with(Schedule::fixed_rate(ms(1000)), &[10]), [rate, rate + period]),
            (Rig::with(Schedule::fixed_delay(ms(1000)), &[10]), [delay, delay + 10 + period]),
            (Rig::with(Schedule::fixed_rate(ms(1000)).on_wall_clock(ms(1300)), &[10]), [wall, wall + period]),
        ];
        sleep(ms(450)).await;
        for (rig, _) in &rigs {
            assert_eq!(rig.scheduler.set_period("job", ms(period)), Ok(true));
        }
        for (rig, want) in &rigs {
            assert_eq!(rig.until(4000).await[1..3], want.map(u128::from), "{period}");
            assert_eq!(rig.stats().skipped, 0);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_period_neither_moves_the_first_run_nor_overlaps_a_running_one() {
    let rate = Rig::with(Schedule::fixed_rate(ms(1000)).initial_delay(ms(30)), &[0]);
    let delay = Rig::with(Schedule::fixed_delay(ms(1000)), &[80]);
    sleep(ms(20)).await;
    for rig in [&rate, &delay] {
        assert_eq!(rig.scheduler.set_period("job", ms(100)), Ok(true));
        assert_eq!(rig.scheduler.set_period("other", ms(100)), Ok(false));
    }
    assert_eq!([rate.until(200).await, delay.until(200).await], [[30, 130], [0, 180]]);
}

#[tokio::test(start_paused = true)]
async fn a_fixed_delay_can_stop_itself_and_that_run_counts_as_completed() {
    let (rig, runs) = (Rig::new(), AtomicU64::new(0));
    let third_is_last = move || {
        std::future::ready(if runs.fetch_add(1, Relaxed) < 2 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        })
    };
    rig.scheduler.add_stoppable("job", Schedule::fixed_delay(ms(100)), third_is_last).unwrap();
    rig.until(1000).await;
    assert_eq!((rig.stats().completed, rig.stats().failed, rig.stats().ended), (3, 0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_run_over_its_time_limit_is_dropped_and_the_schedule_goes_on() {
    let rig = Rig::with(Schedule::fixed_delay(ms(100)).time_limit(ms(50)), &[9000, 20]);
    assert_eq!(rig.until(200).await, [0, 150]);
    let Stats { active, completed, failed, last_run, longest_run, .. } = rig.stats();
    assert_eq!(([active, completed, failed], [last_run, longest_run]), ([0, 1, 1], [ms(20), ms(50)]));
}

#[tokio::test(start_paused = true)]
async fn zero_settings_are_refused_and_huge_ones_do_not_overflow() {
    let (rig, good) = (Rig::new(), || Schedule::fixed_rate(ms(1)));
    let zeros = [good().overlapping(0), good().time_limit(ms(0))];
    let refusals = zeros.map(|schedule| rig.scheduler.add("job", schedule, || async {})).into_iter().chain([
        rig.scheduler.add("job", Schedule::fixed_rate(ms(0)), || async {}),
        rig.scheduler.add("job", Schedule::fixed_delay(ms(0)), || async {}),
        rig.scheduler.add(" ", good(), || async {}),
    ]);
    refusals.for_each(|refusal| assert_eq!(refusal.unwrap_err().kind(), ErrorKind::Configuration));
    assert_eq!(rig.scheduler.set_period("job", ms(0)).unwrap_err().kind(), ErrorKind::Configuration);

    let huge = Duration::MAX;
    rig.add(Schedule::fixed_delay(huge).time_limit(huge), &[1]);
    rig.scheduler
        .add("far", Schedule::fixed_rate(huge).initial_delay(huge).on_wall_clock(huge), rig.task(&[1]))
        .unwrap();
    assert_eq!((rig.until(1000).await, rig.stats().completed), (vec![0], 1));
}
