//! The CPU time that one run costs, with 10,000 fixed-rate schedules whose runs only count themselves.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use gleaner_runtime::schedule::Schedule;
use rocketmq_runtime::{ScheduledExecutionPolicy, ScheduledTaskConfig};
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::harness::{self, Row, Unit};

const SCHEDULES: u32 = 10_000;
/// Long enough for all three to keep up.
const PERIOD: Duration = Duration::from_millis(250);
const MEASURED_PERIODS: u32 = 4;

pub const ROWS: &[Row] = &[
    Row {
        name: "CPU per run of 10,000 schedules, due together",
        unit: Unit::Nanoseconds,
        goal: Some(6.0),
        ours: || ours(Duration::ZERO),
        peer: || peer(Duration::ZERO),
        tokio: || tokio(Duration::ZERO),
    },
    Row {
        name: "CPU per run of 10,000 schedules, spread over the period",
        unit: Unit::Nanoseconds,
        goal: None,
        ours: || ours(PERIOD),
        peer: || peer(PERIOD),
        tokio: || tokio(PERIOD),
    },
];

static RUNS: AtomicU64 = AtomicU64::new(0);

async fn run() {
    RUNS.fetch_add(1, Relaxed);
}

/// The name and initial delay of each schedule.
fn schedules(spread: Duration) -> impl Iterator<Item = (String, Duration)> {
    (0..SCHEDULES).map(move |nth| (format!("schedule {nth}"), spread * nth / SCHEDULES))
}

fn measure() -> f64 {
    thread::sleep(PERIOD * 3 / 2);
    let (cpu, runs) = (harness::cpu(), RUNS.load(Relaxed));
    thread::sleep(PERIOD * MEASURED_PERIODS);
    (harness::cpu() - cpu) / (RUNS.load(Relaxed) - runs) as f64
}

fn ours(spread: Duration) -> f64 {
    let owner = harness::ours();
    let scheduler = owner.context().child("schedules").scheduler().unwrap();
    for (name, delay) in schedules(spread) {
        scheduler.add(name, Schedule::fixed_rate(PERIOD).initial_delay(delay), run).unwrap();
    }
    let cost = measure();
    owner.shutdown().unwrap();
    cost
}

fn peer(spread: Duration) -> f64 {
    let owner = harness::peer();
    let scheduler = owner.root_context().component("bench").scheduled_tasks("schedules");
    for (name, delay) in schedules(spread) {
        let config = ScheduledTaskConfig::fixed_rate_no_overlap(name, PERIOD).with_initial_delay(delay);
        scheduler.schedule(config, ScheduledExecutionPolicy::default(), run).unwrap();
    }
    let cost = measure();
    owner.shutdown_runtime_blocking().unwrap();
    cost
}

/// A loop over an interval for each schedule. It counts nothing, and a panic would end the loop.
fn tokio(spread: Duration) -> f64 {
    let runtime = harness::tokio();
    for (_, delay) in schedules(spread) {
        runtime.spawn(async move {
            let mut ticks = interval_at(Instant::now() + delay, PERIOD);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
            loop {
                ticks.tick().await;
                run().await;
            }
        });
    }
    measure()
}
