mod targets;
mod writes;

use crate::testing::With;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{fs, io, thread};

use tempfile::TempDir;

use super::{Files, Outcome, Reason, Receipt, Snapshot, SystemFiles, Writer, WriterBuilder};
use crate::testing::AMPLE;
use crate::{Owner, OwnerBuilder};

type Hook = Box<dyn FnOnce() -> io::Result<()> + Send>;

/// Real files, with a log of the operations on them and hooks that hold one up or fail it.
#[derive(Clone, Default)]
struct Disk {
    log: Arc<Mutex<Vec<String>>>,
    hooks: Arc<Mutex<Vec<(&'static str, Hook)>>>,
}

impl Disk {
    /// Runs `hook` once, before the next operation whose entry in the log starts with `step`.
    fn before(&self, step: &'static str, hook: impl FnOnce() -> io::Result<()> + Send + 'static) {
        self.hooks.lock().unwrap().push((step, Box::new(hook)));
    }

    fn fail(&self, step: &'static str) {
        self.before(step, || Err(io::Error::other("injected")));
    }

    fn step(&self, entry: String) -> io::Result<()> {
        let mut hooks = self.hooks.lock().unwrap();
        let hook = hooks.iter().position(|(step, _)| entry.starts_with(step)).map(|index| hooks.remove(index).1);
        drop(hooks);
        self.log.lock().unwrap().push(entry);
        hook.map_or(Ok(()), |hook| hook())
    }

    /// The contents that were written, in order.
    fn written(&self) -> Vec<String> {
        self.log.lock().unwrap().iter().filter_map(|entry| Some(entry.strip_prefix("open ")?.to_owned())).collect()
    }
}

impl Files for Disk {
    fn create_directory(&self, directory: &Path) -> io::Result<()> {
        self.step("mkdir".into()).and_then(|()| SystemFiles.create_directory(directory))
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<PathBuf>> {
        self.step("list".into()).and_then(|()| SystemFiles.list(directory))
    }

    fn create(&self, file: &Path, bytes: &[u8]) -> io::Result<()> {
        self.step(format!("open {}", String::from_utf8_lossy(bytes)))?;
        fs::write(file, &bytes[..bytes.len() / 2])?;
        self.step("fill".into())?;
        fs::write(file, bytes)?;
        self.step("sync file".into())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        assert_eq!(from.parent(), to.parent());
        self.step("rename".into()).and_then(|()| SystemFiles.rename(from, to))
    }

    fn sync_directory(&self, _: &Path) -> io::Result<()> {
        self.step("sync directory".into())
    }

    fn remove(&self, file: &Path) -> io::Result<()> {
        self.step("remove".into()).and_then(|()| SystemFiles.remove(file))
    }
}

struct Rig {
    owner: Owner,
    disk: Disk,
    directory: TempDir,
}

impl Rig {
    fn new() -> Self {
        Self::with(|owner| owner)
    }

    fn with(settings: impl FnOnce(OwnerBuilder) -> OwnerBuilder) -> Self {
        let owner = settings(Owner::builder("test").current_thread()).build().unwrap();
        Self { owner, disk: Disk::default(), directory: tempfile::tempdir().unwrap() }
    }

    fn builder(&self) -> WriterBuilder {
        self.owner.context().durable_writer("writer").with(|it| it.files = Box::new(self.disk.clone()))
    }

    fn writer(&self) -> Writer {
        self.builder().build().unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// A snapshot for the file that is named after its resource.
    fn snapshot(&self, resource: &'static str, content: &str) -> Snapshot {
        Snapshot::new(resource, self.path(resource), content)
    }

    fn submit(&self, writer: &Writer, resource: &'static str, content: &str) -> Result<Receipt, Reason> {
        writer.submit(self.snapshot(resource, content)).map_err(|rejected| rejected.reason)
    }

    /// Submits a snapshot and waits for its outcome.
    fn write(&self, writer: &Writer, resource: &'static str, content: &str) -> Outcome {
        self.wait(&mut self.submit(writer, resource, content).unwrap())
    }

    /// Starts a write that stays short of its rename until the returned sender is dropped.
    fn stall(&self, writer: &Writer, resource: &'static str, content: &str) -> (mpsc::Sender<()>, Receipt) {
        let ((release, released), (arrived, has_arrived)) = (mpsc::channel(), mpsc::channel());
        self.disk.before("sync file", move || {
            arrived.send(()).unwrap();
            released.recv().unwrap_err();
            Ok(())
        });
        let receipt = self.submit(writer, resource, content).unwrap();
        has_arrived.recv_timeout(AMPLE).unwrap();
        (release, receipt)
    }

    fn wait(&self, receipt: &mut Receipt) -> Outcome {
        self.owner.block_on(receipt.wait(AMPLE))
    }

    fn finish(&self, writer: &Writer) {
        assert_eq!(self.owner.block_on(writer.shutdown(AMPLE)), []);
    }

    fn peek(&self, receipt: &mut Receipt) -> Outcome {
        self.owner.block_on(receipt.wait(Duration::ZERO))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn entries(&self) -> usize {
        fs::read_dir(self.directory.path()).unwrap().count()
    }

    fn charged(&self) -> u64 {
        self.owner.context().budget().snapshot().bytes
    }
}

/// The generation that an outcome says is durable.
fn durable(outcome: Outcome) -> u64 {
    let Outcome::Durable(version) = outcome else { panic!("{outcome:?} is not durable") };
    version.generation
}

fn await_threads(condition: impl Fn() -> bool) {
    let began = std::time::Instant::now();
    while !condition() {
        assert!(began.elapsed() < AMPLE);
        thread::yield_now();
    }
}
