//! What all rows share: the three runtimes, pinning, and the clocks.

use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{fs, thread};

use gleaner_runtime::Owner;
use rocketmq_runtime::{RuntimeConfig, RuntimeOwner};
use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};
use rustix::time::{ClockId, clock_gettime};
use tokio::runtime::{Builder, Runtime};

pub const WORKERS: usize = 2;
/// A limit that is never reached.
pub const AMPLE: Duration = Duration::from_secs(60);

/// One comparison. Each function sets up, measures once and cleans up. Less is better.
#[derive(Clone, Copy)]
pub struct Row {
    pub name: &'static str,
    pub unit: Unit,
    /// How many times less than the peer.
    pub goal: Option<f64>,
    pub ours: fn() -> f64,
    pub peer: fn() -> f64,
    pub tokio: fn() -> f64,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Nanoseconds,
    Bytes,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Nanoseconds if value >= 10_000.0 => format!("{:.0} µs", value / 1000.0),
            Self::Nanoseconds => format!("{value:.0} ns"),
            Self::Bytes => format!("{value:.0} B"),
        }
    }
}

/// Measures on a thread of its own, so that its pinning ends with it.
pub fn apart(measure: fn() -> f64) -> f64 {
    LazyLock::force(&CORES);
    thread::spawn(measure).join().unwrap()
}

pub fn ours() -> Owner {
    pinning(|| Owner::builder("worker").workers(WORKERS).build().unwrap())
}

pub fn peer() -> RuntimeOwner {
    pinning(|| RuntimeOwner::plan(RuntimeConfig::for_parallelism("worker", WORKERS)).unwrap().build().unwrap())
}

pub fn tokio() -> Runtime {
    pinning(|| Builder::new_multi_thread().worker_threads(WORKERS).enable_all().build().unwrap())
}

static CORES: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let allowed = sched_getaffinity(None).unwrap();
    (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect()
});

/// Keeps the calling thread, and the threads that it starts, on the nth core.
pub fn pin(nth: usize) {
    pin_thread(None, nth);
}

fn pin_thread(thread: Option<Pid>, nth: usize) {
    let mut core = CpuSet::new();
    core.set(CORES[nth % CORES.len()]);
    sched_setaffinity(thread, &core).unwrap();
}

/// Gives each thread that `start` starts a core of its own.
pub fn pinning<T>(start: impl FnOnce() -> T) -> T {
    let threads = || -> Vec<_> {
        let ids = fs::read_dir("/proc/self/task").unwrap().map(|entry| entry.unwrap().file_name());
        ids.map(|id| Pid::from_raw(id.to_str().unwrap().parse().unwrap())).collect()
    };
    let (before, started) = (threads(), start());
    for (nth, thread) in threads().into_iter().filter(|thread| !before.contains(thread)).enumerate() {
        pin_thread(thread, nth);
    }
    started
}

/// The wall time since `began`, for each of `count` things.
pub fn each(began: Instant, count: usize) -> f64 {
    began.elapsed().as_nanos() as f64 / count as f64
}

/// The CPU time of the whole process so far, in nanoseconds.
pub fn cpu() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// The bytes of heap in use, with the allocator's own share. Counting each allocation would slow the timed rows.
pub fn heap() -> f64 {
    // SAFETY: it takes no argument, and only reads the allocator's statistics under the allocator's locks.
    let info = unsafe { libc::mallinfo2() };
    (info.uordblks + info.hblkhd) as f64
}
