//! A Tokio runtime that can be dropped anywhere.

use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};

use crate::Error;

/// A plain [`Runtime`] waits for ever for its blocking threads when dropped, and panics if that is in async code.
pub(crate) struct Reactor(Option<Runtime>);

impl Reactor {
    pub(crate) fn start(name: &str, builder: &mut Builder) -> Result<Self, Error> {
        let runtime = builder.build().map_err(|cause| Error::cannot_start(name, &cause))?;
        Ok(Self(Some(runtime)))
    }

    fn runtime(&self) -> &Runtime {
        self.0.as_ref().expect("the runtime is only taken from a reactor that is going away")
    }

    pub(crate) fn handle(&self) -> &Handle {
        self.runtime().handle()
    }

    pub(crate) fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.runtime().block_on(future)
    }

    /// Stops the runtime, and waits at most `patience` for its threads.
    pub(crate) fn stop(mut self, patience: Duration) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_timeout(patience);
        }
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
