mod ownership;
mod timing;

use std::pin::Pin;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::{Added, Missed, Schedule, Scheduler, Stats};
use crate::sync::{Arc, Mutex};
use crate::testing::attached;
use crate::{Clock, Context, Owner};

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// A scheduler on a wall clock that starts at 10,000.3 s, with a log of when runs began.
struct Rig {
    _owner: Owner,
    group: Context,
    scheduler: Scheduler,
    began: Instant,
    starts: Arc<Mutex<Vec<u128>>>,
}

impl Rig {
    fn new() -> Self {
        let (_owner, group) = attached();
        let scheduler =
            Scheduler::with_clock(&group, Clock::starting_at(std::time::UNIX_EPOCH + ms(10_000_300))).unwrap();
        Self { _owner, group, scheduler, began: Instant::now(), starts: Arc::default() }
    }

    /// A rig with one schedule, called "job".
    fn with<Mode>(schedule: Schedule<Mode>, takes_ms: &'static [u64]) -> Self {
        let rig = Self::new();
        rig.add(schedule, takes_ms);
        rig
    }

    fn add<Mode>(&self, schedule: Schedule<Mode>, takes_ms: &'static [u64]) {
        assert_eq!(self.scheduler.add("job", schedule, self.task(takes_ms)), Ok(Added::New));
    }

    /// The nth run takes the nth of these times, or the last.
    fn task(&self, takes_ms: &'static [u64]) -> impl Fn() -> Pin<Box<dyn Future<Output = ()> + Send>> + use<> {
        let (starts, began) = (self.starts.clone(), self.began);
        move || {
            let mut starts = starts.lock();
            let takes = takes_ms[starts.len().min(takes_ms.len() - 1)];
            starts.push(began.elapsed().as_millis());
            Box::pin(sleep(ms(takes)))
        }
    }

    /// Lets time pass until this many milliseconds from the start, and lists when runs have begun.
    async fn until(&self, moment_ms: u64) -> Vec<u128> {
        sleep_until(self.began + ms(moment_ms)).await;
        self.starts.lock().clone()
    }

    fn stats(&self) -> Stats {
        self.scheduler.stats("job").unwrap()
    }
}
