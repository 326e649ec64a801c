//! A bundle of Function handlers while it serves: where its calls run, and asking it what is available.

use std::sync::Arc;
use std::time::Duration;

use gleaner_manager::{self as manager, Event, Failure, Offer, Trouble};
use gleaner_runtime::{Context, TaskKind, TaskSpec};
use gleaner_sdk::function::Bundle;
use tokio::time::{Instant, sleep};

use super::common::Common;
use super::guard;

/// The name of the task that asks, by which its stall is known.
pub(super) const POLL_TASK: &str = "availability";
const POLL_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Serving {
    pub(super) bundle: Bundle,
    /// Holds its calls and its polling, so that it is drained before its collector is dropped.
    pub(super) group: Context,
}

impl Serving {
    /// Reports the first offers before it returns. `publish` makes the bundle callable, and comes before them.
    pub(super) fn start(
        self,
        common: &Arc<Common>,
        name: manager::Bundle,
        publish: impl FnOnce(Self),
    ) -> Result<(), Failure> {
        let first = offers(&self.bundle)?;
        publish(self.clone());
        common.report(Event::Offered(name.clone(), first.clone()));
        if self.bundle.is_polled() {
            let spec = TaskSpec::new(POLL_TASK).kind(TaskKind::Service).drop_on_cancel();
            // It is refused only if the bundle is being closed.
            _ = self.group.spawn(spec, poll(common.clone(), name, self.bundle, first));
        }
        Ok(())
    }
}

fn offers(bundle: &Bundle) -> Result<Vec<Offer>, Failure> {
    guard::call(|| bundle.offers().into_iter().map(|(function, is_shared)| Offer { function, is_shared }).collect())
}

async fn poll(common: Arc<Common>, name: manager::Bundle, bundle: Bundle, mut told: Vec<Offer>) {
    loop {
        sleep(POLL_EVERY).await;
        let began = Instant::now();
        let Ok(now) = offers(&bundle) else { return common.report(Event::Troubled(name, Trouble::Panicked)) };
        // One that was slow may have been reported as hung, which only an offer undoes.
        if now != told || began.elapsed() >= POLL_EVERY / 2 {
            common.report(Event::Offered(name.clone(), now.clone()));
            told = now;
        }
    }
}
