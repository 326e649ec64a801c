mod isolated;
mod lanes;

use std::pin::Pin;
use std::task::{Context, Waker};

/// Polls a future that must then be waiting.
fn begin<F: Future + Send>(future: F) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    assert!(future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    future
}
