//! Calls on a path that may lie on a dead mount.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use gleaner_runtime::{Error, Isolated};
use tokio::sync::Semaphore;

/// How many threads one path can hold, however many jobs ask for it and however often they are retried.
const THREADS: usize = 2;

/// The paths that calls are at work on.
#[derive(Debug, Default)]
pub struct Paths(Mutex<HashMap<PathBuf, Weak<Semaphore>>>);

impl Paths {
    /// A way to make calls on `path`, which borrows threads from `isolated`.
    pub fn blocking(&self, path: &Path, isolated: &Isolated) -> Blocking {
        let mut paths = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(turns) = paths.get(path).and_then(Weak::upgrade) else {
            let first = Blocking::on(isolated);
            if paths.len() == paths.capacity() {
                paths.retain(|_, turns| turns.strong_count() > 0);
            }
            paths.insert(path.to_owned(), Arc::downgrade(&first.turns));
            return first;
        };
        Blocking { isolated: isolated.clone(), turns }
    }
}

/// One call on a path, which waits while too many others on that path have not returned.
#[derive(Debug)]
pub struct Blocking {
    isolated: Isolated,
    turns: Arc<Semaphore>,
}

impl Blocking {
    /// For a caller that keeps `isolated` for good, so that its own slots are the bound.
    pub fn on(isolated: &Isolated) -> Self {
        Self { isolated: isolated.clone(), turns: Arc::new(Semaphore::new(THREADS)) }
    }

    /// The call keeps its turn until it returns, even if its caller has gone.
    pub async fn run<T: Send + 'static>(self, call: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
        let turn = self.turns.acquire_owned().await;
        self.isolated.run(move || (call(), turn).0).await
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use gleaner_runtime::Owner;
    use tokio::time::timeout;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_path_that_hangs_holds_two_threads_and_no_other_path() {
        let (owner, paths) = (Owner::attach("test").unwrap(), Paths::default());
        let (mut held, mut threads) = (Vec::new(), 0);
        for _retry in 0..10 {
            let (isolated, (hold, hang)) = (owner.context().isolated("job", 1), mpsc::channel::<()>());
            let call = paths.blocking(Path::new("/dead"), &isolated).run(move || hang.recv());
            assert!(timeout(Duration::from_secs(10), call).await.is_err());
            held.push(hold);
            threads += isolated.running();
        }
        assert_eq!(threads, THREADS);
        let isolated = owner.context().isolated("job", 1);
        assert_eq!(paths.blocking(Path::new("/well"), &isolated).run(|| 7).await.unwrap(), 7);
    }
}
