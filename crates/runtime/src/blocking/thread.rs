//! Named threads that a group accounts for.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::thread;

use crate::error::check_name;
use crate::group::{Group, Tag};
use crate::sync::{Arc, oneshot};
use crate::{Error, JoinError, Name, WorkKind, unwind};

/// Awaits the end of a thread started by [`Context::thread`](crate::Context::thread). Dropping it changes nothing.
#[derive(Debug)]
pub struct ThreadHandle<T>(oneshot::Receiver<Result<T, JoinError>>);

impl<T> Future for ThreadHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx).map(|sent| sent.unwrap_or(Err(JoinError::Aborted)))
    }
}

pub(crate) fn spawn_owned<T: Send + 'static>(
    group: &Arc<Group>,
    name: Name,
    body: impl FnOnce() -> T + Send + 'static,
) -> Result<ThreadHandle<T>, Error> {
    check_name(&name)?;
    let (mut ticket, _) = group.admit(name.clone(), WorkKind::Thread, Tag::NONE)?;
    let (sender, receiver) = oneshot::channel();
    start_thread(&name, group.executor().resources().stack_size, move || {
        let result = unwind::catch(body).map_err(JoinError::Panicked);
        ticket.settle(result.as_ref().err());
        unwind::discard(sender.send(result));
    })?;
    Ok(ThreadHandle(receiver))
}

/// Starts a thread that nobody joins, so that it cannot hold up the exit of the process.
pub(crate) fn start_thread(
    name: &str,
    stack_size: Option<usize>,
    body: impl FnOnce() + Send + 'static,
) -> Result<(), Error> {
    let mut builder = thread::Builder::new().name(name.to_owned());
    if let Some(bytes) = stack_size {
        builder = builder.stack_size(bytes);
    }
    builder.spawn(body).map(drop).map_err(|cause| Error::cannot_start(name, &cause))
}
