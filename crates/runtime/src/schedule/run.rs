//! One run of a schedule, from its slot being taken to its being counted.

use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::driver::{Entry, Home, Shared};
use crate::sync::Arc;
use crate::{Name, TaskKind, TaskSpec, unwind};

type BoxedRun = Pin<Box<dyn Future<Output = ControlFlow<()>> + Send>>;

/// A schedule's closure, without its type.
pub(super) type Task = Arc<dyn Fn() -> BoxedRun + Send + Sync>;

/// Starts a run that already has its slot. If it is refused it is dropped, and so counts itself.
pub(super) fn start(shared: &Arc<Shared>, entry: Entry, name: Name, task: Task, time_limit: Option<Duration>) {
    let spec = TaskSpec::new(name).kind(TaskKind::ScheduleRun);
    let mut run = Run { shared: shared.clone(), entry, future: None, began: None, result: None };
    let performance = async move { run.perform(task, time_limit).await };
    match &shared.home {
        Home::Group(group) => drop(group.spawn(spec, performance)),
        Home::Operation(operation) => drop(operation.spawn_draining(spec, performance)),
    }
}

/// Holds a slot until it is dropped.
struct Run {
    shared: Arc<Shared>,
    entry: Entry,
    future: Option<BoxedRun>,
    began: Option<Instant>,
    /// What it returned, or why it failed. `None` for a run that was refused, cancelled or aborted.
    result: Option<Result<ControlFlow<()>, String>>,
}

impl Run {
    async fn perform(&mut self, task: Task, time_limit: Option<Duration>) {
        self.began = Some(Instant::now());
        // The closure is called here, so that it can neither block the driver nor panic in it.
        let contained = poll_fn(|cx| {
            let poll = unwind::catch(|| self.future.get_or_insert_with(&*task).as_mut().poll(cx));
            poll.map_or_else(|panic| Poll::Ready(Err(panic)), |poll| poll.map(Ok))
        });
        self.result = Some(match time_limit {
            Some(limit) => timeout(limit, contained).await.unwrap_or_else(|_| Err(format!("it took over {limit:?}"))),
            None => contained.await,
        });
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // Whatever refused, cancelled or aborted this run would do the same to the next.
        if matches!(self.result, None | Some(Ok(ControlFlow::Break(())))) {
            self.shared.end(&self.entry);
        }
        let result = unwind::catch(|| self.future = None).and(self.result.take().transpose());
        if let Err(cause) = &result {
            let schedule = self.entry.lock().name.clone();
            tracing::warn!(%schedule, cause, "a scheduled run failed");
        }
        if self.entry.lock().finish(matches!(result, Ok(Some(_))), self.began, Instant::now()) {
            self.shared.update(&self.entry, |_, _| {});
        }
    }
}
