//! Tasks and threads that a service cannot do without.

use std::collections::VecDeque;
use std::thread;

use super::{Lifecycle, Reason, State};
use crate::blocking::ThreadHandle;
use crate::sync::{Arc, Mutex};
use crate::{Context, Error, GroupState, Name, TaskHandle, TaskSpec};

/// How many failures a monitor keeps. Later ones are still logged and reacted to.
const MOST_PENDING: usize = 64;

/// What a [`Monitor`] does about a failure. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reaction {
    /// The service is never ready again.
    RevokeReadiness,
    /// Its state becomes failed, so it is no longer live.
    Fail,
    /// A shutdown is requested. Whoever sees the request also sees the failed state.
    ShutDown,
}

/// What counts as the failure of a critical task or thread. An abort never does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It may return at any time, and fails by panicking.
    Worker,
    /// It fails by panicking, or by returning before its group is cancelled.
    Service,
}

/// The failure of a critical task or thread. Its handle has the result, or the message of the panic.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The name that it was started with.
    pub name: Name,
    /// True if it panicked, and false if it returned too early.
    pub panicked: bool,
}

/// Starts critical tasks and threads, reacts when one fails, and keeps the failure. Clones are the same monitor.
///
/// It belongs to no group, so it works whatever becomes of theirs.
#[derive(Clone, Debug)]
pub struct Monitor {
    lifecycle: Lifecycle,
    reaction: Reaction,
    pending: Arc<Mutex<VecDeque<Failure>>>,
}

impl Lifecycle {
    /// A new monitor that meets every failure with `reaction`.
    pub fn monitor(&self, reaction: Reaction) -> Monitor {
        Monitor { lifecycle: self.clone(), reaction, pending: Arc::default() }
    }
}

impl Monitor {
    /// [`Context::spawn`], for a critical task.
    ///
    /// # Errors
    ///
    /// As for that call. A refusal is not recorded as a failure.
    pub fn spawn<F: Future<Output: Send> + Send + 'static>(
        &self,
        context: &Context,
        role: Role,
        spec: impl Into<TaskSpec>,
        future: F,
    ) -> Result<TaskHandle<F::Output>, Error> {
        let spec = spec.into();
        let watch = self.watch(context, role, spec.name.clone());
        // Boxed, since the wrapper would hold a large future twice.
        context.spawn(spec, watched((Box::pin(future), watch)))
    }

    /// [`Context::thread`], for a critical thread.
    ///
    /// # Errors
    ///
    /// As for that call. A refusal is not recorded as a failure.
    pub fn thread<T: Send + 'static>(
        &self,
        context: &Context,
        role: Role,
        name: impl Into<Name>,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> Result<ThreadHandle<T>, Error> {
        let name = name.into();
        let watch = self.watch(context, role, name.clone());
        context.thread(name, move || watch.returned(body()))
    }

    /// Removes and returns the oldest failure that is pending. Up to 64 are kept. This does not undo the reaction.
    pub fn take_failure(&self) -> Option<Failure> {
        self.pending.lock().pop_front()
    }

    fn watch(&self, context: &Context, role: Role, name: Name) -> Watch {
        Watch { monitor: self.clone(), context: context.clone(), role, name, quit: false }
    }

    fn react(&self, failure: Failure) {
        tracing::error!(name = &*failure.name, panicked = failure.panicked, "critical work has failed");
        let mut pending = self.pending.lock();
        pending.push_back(failure);
        pending.truncate(MOST_PENDING);
        drop(pending);
        match self.reaction {
            // A hold that nobody gives back.
            Reaction::RevokeReadiness => self.lifecycle.0.machine.lock().holds += 1,
            Reaction::Fail => _ = self.lifecycle.mark_failed(),
            Reaction::ShutDown => _ = self.lifecycle.advance(State::Failed, Some(Reason::Internal)),
        }
    }
}

/// Reports a failure, if there was one, when it is dropped.
struct Watch {
    monitor: Monitor,
    context: Context,
    role: Role,
    name: Name,
    /// A service returned too early.
    quit: bool,
}

impl Drop for Watch {
    fn drop(&mut self) {
        let panicked = thread::panicking();
        if panicked || self.quit {
            self.monitor.react(Failure { name: self.name.clone(), panicked });
        }
    }
}

impl Watch {
    /// Notes that the work has returned `output`, and is gone.
    fn returned<T>(mut self, output: T) -> T {
        // A closing group is about to be cancelled, and already refuses whatever its services ask of it.
        let is_stopping = self.context.state() == GroupState::Closing || self.context.is_cancelled();
        self.quit = self.role == Role::Service && !is_stopping;
        output
    }
}

/// As a pair, the future is dropped first even if it is never polled, so the watch sees a panic in its destructor.
async fn watched<F: Future>(task: (F, Watch)) -> F::Output {
    task.1.returned(task.0.await)
}
