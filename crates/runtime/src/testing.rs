//! What the tests of several modules share.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use tokio::sync::oneshot;

use crate::{Context, Owner};

/// A limit that a passing test never reaches.
pub(crate) const AMPLE: Duration = Duration::from_secs(60);

pub(crate) fn attached() -> (Owner, Context) {
    let owner = Owner::attach("test").unwrap();
    let group = owner.context().child("group");
    (owner, group)
}

/// Lets every task run until it waits. The clock must be paused.
pub(crate) async fn settle() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

/// Runs a closure when dropped.
pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// A task that never ends by itself, and holds `value` even before its first poll.
pub(crate) async fn holding<T>(_value: T) {
    std::future::pending::<()>().await;
}

/// A closure that blocks its thread until the returned sender is dropped.
pub(crate) fn hang() -> (mpsc::Sender<()>, impl FnOnce() + Send + 'static) {
    let (release, released) = mpsc::channel();
    (release, move || assert!(released.recv().is_err()))
}

/// Resolves when the calling thread ends. At most one for each thread.
pub(crate) fn thread_exit() -> oneshot::Receiver<()> {
    thread_local!(static ALIVE: std::cell::Cell<Option<oneshot::Sender<()>>> = const { std::cell::Cell::new(None) });
    let (alive, exit) = oneshot::channel();
    ALIVE.set(Some(alive));
    exit
}

/// The levels of the events that this thread logs during `body`.
pub(crate) fn logged(body: impl FnOnce()) -> Vec<tracing::Level> {
    use tracing::span::{Attributes, Id, Record};

    #[derive(Default)]
    struct Levels(Mutex<Vec<tracing::Level>>);

    impl tracing::Subscriber for Levels {
        fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
            true
        }
        fn event(&self, event: &tracing::Event<'_>) {
            self.0.lock().unwrap().push(*event.metadata().level());
        }
        fn new_span(&self, _: &Attributes<'_>) -> Id {
            Id::from_u64(1)
        }
        fn record(&self, _: &Id, _: &Record<'_>) {}
        fn record_follows_from(&self, _: &Id, _: &Id) {}
        fn enter(&self, _: &Id) {}
        fn exit(&self, _: &Id) {}
    }

    // With one subscriber alive, tracing asks only the thread that first reaches an event whether anyone wants it.
    let _second = tracing::Dispatch::new(Levels::default());
    let levels = Arc::new(Levels::default());
    tracing::subscriber::with_default(levels.clone(), body);
    levels.0.lock().unwrap().clone()
}

/// Changes the fields of a builder within an expression.
pub(crate) trait With: Sized {
    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }
}

impl With for crate::OwnerBuilder {}
impl With for crate::durable::WriterBuilder {}
