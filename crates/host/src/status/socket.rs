//! The socket in the state directory, which gives a report to whoever may open it.
//!
//! The plugin reads nothing from it. It writes a line with its version and a report in JSON, and hangs up.

use std::collections::VecDeque;
use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net as blocking;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gleaner_runtime::{Context, Error, TaskHandle, TaskSpec};
use rustix::fs::{Mode, OFlags};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{sleep, timeout};
use tracing::{debug, warn};

use super::{Report, Reporter};
use crate::Launch;

const SUFFIX: &str = "-status.sock";
pub(super) const GREETING: &str = "gleaner-status";
/// What is said in place of a greeting to a user who may not ask.
pub(super) const DENIAL: &str = "denied\n";
/// One more client cuts off the oldest, so those that stall cannot use up the places.
const MOST_CLIENTS: usize = 16;
const BACKLOG: i32 = 128;
/// How long a client may take to read its report.
const PATIENCE: Duration = Duration::from_secs(10);
/// The pauses in seconds before the socket of another process is looked at again. One that is stopping takes a few.
const PAUSES: [u64; 4] = [1, 2, 4, 8];

/// Where the plugin of this name listens.
pub fn socket_of(launch: &Launch) -> PathBuf {
    launch.state_dir().join(format!("{}{SUFFIX}", launch.plugin))
}

/// The names of the plugins that have a socket in this directory.
pub fn plugins_in(directory: &Path) -> Vec<String> {
    let names = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter_map(|name| Some(name.to_str()?.strip_suffix(SUFFIX)?.to_owned())).collect()
}

/// Serves reports until `context` ends, unless there is no daemon. No trouble with the socket stops anything else.
pub(crate) fn listen(launch: &Launch, context: &Context, reporter: Reporter) -> Result<(), Error> {
    if !launch.is_given_state_dir() {
        return Ok(());
    }
    let (path, group) = (socket_of(launch), context.clone());
    let serving = async move {
        match open(&path, &group).await {
            Ok((listener, _name)) => serve(&listener, &group, &reporter).await,
            Err(cause) => warn!("{}: {cause}; the `status` command cannot reach this process", path.display()),
        }
    };
    context.spawn(TaskSpec::new("status").drop_on_cancel(), serving).map(drop)
}

async fn open(path: &Path, context: &Context) -> io::Result<(UnixListener, Name)> {
    let (thread, mut pauses) = (context.isolated("status", 1), PAUSES.into_iter());
    loop {
        let path = path.to_owned();
        match (thread.run(move || claim(path)).await.map_err(io::Error::other)?, pauses.next()) {
            (Ok((listener, name)), _) => return Ok((UnixListener::from_std(listener)?, name)),
            (Err(cause), Some(pause)) if cause.kind() == ErrorKind::AddrInUse => {
                sleep(Duration::from_secs(pause)).await;
            }
            (Err(cause), _) => return Err(cause),
        }
    }
}

/// Listens at `path`, in place of a socket at which nobody does.
pub(super) fn claim(path: PathBuf) -> io::Result<(blocking::UnixListener, Name)> {
    let _lock = path.parent().and_then(lock);
    if let Ok(found) = fs::symlink_metadata(&path) {
        if !found.file_type().is_socket() {
            return Err(io::Error::new(ErrorKind::AlreadyExists, "something other than a socket is there; remove it"));
        }
        match connect(&path).err().map(|cause| (cause.kind(), cause)) {
            Some((ErrorKind::ConnectionRefused, _)) => fs::remove_file(&path)?,
            Some((ErrorKind::WouldBlock, _)) | None => {
                return Err(io::Error::new(ErrorKind::AddrInUse, "another process of this plugin is listening there"));
            }
            Some((_, cause)) => return Err(cause),
        }
    }
    let socket = socket()?;
    // The file gets the socket's mode.
    rustix::fs::fchmod(&socket, Mode::RUSR | Mode::WUSR)?;
    at(&path, |address| rustix::net::bind(&socket, address))?;
    let name = Name { file: identity(&fs::symlink_metadata(&path)?), path };
    rustix::net::listen(&socket, BACKLOG)?;
    Ok((socket.into(), name))
}

/// Of two that start together, one must not take the other's new socket for a stale one. Anybody who can read the
/// directory can lock it, so the lock is not waited for long.
fn lock(directory: &Path) -> Option<File> {
    let directory = File::open(directory).ok()?;
    for _ in 0..20 {
        match directory.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            locked => return locked.ok().and(Some(directory)),
        }
    }
    None
}

/// Never waits: a listener whose queue is full gives [`ErrorKind::WouldBlock`]. Nor does the stream.
pub(super) fn connect(path: &Path) -> io::Result<blocking::UnixStream> {
    let socket = socket()?;
    at(path, |address| rustix::net::connect(&socket, address)).map(|()| socket.into())
}

fn socket() -> io::Result<OwnedFd> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    Ok(rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?)
}

/// Gives `act` the address of `path`. One that is too long for that is reached through its directory's descriptor.
fn at(path: &Path, act: impl FnOnce(&SocketAddrUnix) -> rustix::io::Result<()>) -> io::Result<()> {
    match (SocketAddrUnix::new(path), path.parent().zip(path.file_name())) {
        (Err(_too_long), Some((directory, name))) => {
            let directory = rustix::fs::open(directory, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            let number = directory.as_raw_fd();
            Ok(act(&SocketAddrUnix::new(Path::new(&format!("/proc/self/fd/{number}")).join(name))?)?)
        }
        (address, _) => Ok(act(&address?)?),
    }
}

/// The socket's file, which goes when this is dropped, unless another has taken its place.
#[derive(Debug)]
pub(super) struct Name {
    path: PathBuf,
    file: (u64, u64),
}

impl Drop for Name {
    fn drop(&mut self) {
        if fs::symlink_metadata(&self.path).is_ok_and(|found| identity(&found) == self.file) {
            // The next process replaces one that is left.
            fs::remove_file(&self.path).ok();
        }
    }
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// Clients that have come together share one report.
async fn serve(listener: &UnixListener, context: &Context, reporter: &Reporter) {
    let mut writers = VecDeque::<TaskHandle<()>>::new();
    loop {
        let mut clients = match listener.accept().await {
            Ok((first, _)) => vec![first],
            Err(cause) => {
                debug!("cannot take a client of the status socket: {cause}");
                sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        while clients.len() < MOST_CLIENTS
            && let Ok(Ok((next, _))) = timeout(Duration::ZERO, listener.accept()).await
        {
            clients.push(next);
        }
        clients.retain(admit);
        if clients.is_empty() {
            continue;
        }
        let Some(answer) = reporter.report(|it| Arc::new(encode(&it))).await else { return };
        writers.retain(|writer| !writer.is_finished());
        for (mut client, answer) in clients.into_iter().zip(std::iter::repeat(answer)) {
            if writers.len() == MOST_CLIENTS {
                writers.pop_front().inspect(|oldest| oldest.abort());
            }
            // A client that has gone or stalls is only its own loss.
            let writing = async move { _ = timeout(PATIENCE, client.write_all(&answer)).await };
            writers.extend(context.spawn(TaskSpec::new("report").drop_on_cancel(), writing));
        }
    }
}

/// The file's mode says the same, unless somebody has changed it.
fn admit(client: &UnixStream) -> bool {
    let is_allowed =
        client.peer_cred().is_ok_and(|peer| [0, rustix::process::geteuid().as_raw()].contains(&peer.uid()));
    if !is_allowed {
        _ = rustix::io::write(client, DENIAL.as_bytes());
    }
    is_allowed
}

pub(super) fn encode(report: &Report) -> Vec<u8> {
    let mut answer = format!("{GREETING} {}\n", report.version).into_bytes();
    // Only a path that is not UTF-8 could fail, and none is left as that.
    serde_json::to_writer(&mut answer, report).ok();
    answer
}
