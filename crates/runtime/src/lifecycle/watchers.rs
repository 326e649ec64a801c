//! The two optional tasks that feed a lifecycle: the signal listener and the heartbeat.

use std::time::Duration;

use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

use super::{Lifecycle, Reason};
use crate::executor::Reactor;
use crate::sync::race;
use crate::{Context, Error, TaskKind, TaskSpec};

const HEARTBEAT: Duration = Duration::from_secs(1);

/// Describes a loop that has nothing to clean up.
pub(super) fn service(name: &'static str) -> TaskSpec {
    TaskSpec::new(name).kind(TaskKind::Service).drop_on_cancel()
}

impl Lifecycle {
    /// Has SIGINT and SIGTERM request a shutdown, through a task of `context`.
    ///
    /// The handlers are in place when this returns, from whatever thread it is called, so no later signal is lost.
    /// They stay for the life of the process: a second signal does not kill it.
    ///
    /// # Errors
    ///
    /// If a handler cannot be installed, or the group takes no task.
    pub fn listen_for_signals(&self, context: &Context) -> Result<(), Error> {
        // Tokio installs handlers only inside a runtime, but then any runtime of the process delivers their signals.
        let installer = Reactor::start("signals", Builder::new_current_thread().enable_io())?;
        let _entered = installer.handle().enter();
        let install = |kind| signal(kind).map_err(|cause| Error::cannot_start("signals", &cause));
        let (mut interrupt, mut terminate) = (install(SignalKind::interrupt())?, install(SignalKind::terminate())?);
        let lifecycle = self.clone();
        let listen = async move {
            race(interrupt.recv(), terminate.recv()).await;
            lifecycle.request_shutdown(Reason::Signal);
        };
        context.spawn(service("signals"), listen).map(drop)
    }

    /// Records progress once a second from a task of `context`, so that the service is live while that group's
    /// executor is.
    ///
    /// # Errors
    ///
    /// If the group takes no task.
    pub fn start_heartbeat(&self, context: &Context) -> Result<(), Error> {
        let lifecycle = self.clone();
        let beat = async move {
            loop {
                lifecycle.record_progress();
                tokio::time::sleep(HEARTBEAT).await;
            }
        };
        context.spawn(service("heartbeat"), beat).map(drop)
    }
}
