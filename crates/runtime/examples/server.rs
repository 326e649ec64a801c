//! A whole service: an echo server with a byte budget, a schedule, probes, durable state and a clean stop.
//!
//! `server [STATE_FILE]` prints its two addresses. Send lines to the first, and ask the second for `/readyz`. The number
//! of lines ever echoed is kept in the file.

#![expect(clippy::print_stdout, reason = "it is a command")]

use std::error::Error;
use std::io::ErrorKind;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{env, fs};

use gleaner_runtime::blocking::LaneKind;
use gleaner_runtime::budget::{Budget, Limit};
use gleaner_runtime::durable::{Outcome, Snapshot, Writer};
use gleaner_runtime::lifecycle::{Lifecycle, Reaction, Role, Settings};
use gleaner_runtime::schedule::Schedule;
use gleaner_runtime::{Context, Deadline, Owner, TaskSpec};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const BUFFER: usize = 16 << 10;
const SAVE_EVERY: Duration = Duration::from_secs(5);

fn main() -> Result<()> {
    let path = env::args_os().nth(1).map_or_else(|| env::temp_dir().join("echoed-lines"), PathBuf::from);
    let owner = Owner::builder("echo").build()?;
    let deadline = owner.block_on(run(&owner.context(), path))?;
    let report = owner.shutdown_by(deadline)?;
    if report.is_healthy() { Ok(()) } else { Err(format!("some work did not end: {report:?}").into()) }
}

/// Serves until a shutdown is requested, and gives its deadline.
async fn run(root: &Context, path: PathBuf) -> Result<Deadline> {
    let lifecycle = Lifecycle::new(Settings::default())?;
    lifecycle.listen_for_signals(root)?;
    lifecycle.start_heartbeat(root)?;
    let probes = lifecycle.serve_probes(root, (Ipv4Addr::LOCALHOST, 0).into())?;

    let (server, count) = (root.child("server"), Arc::new(Count::load(root, path).await?));
    let saved = count.clone();
    server.scheduler()?.add("save", Schedule::fixed_delay(SAVE_EVERY).initial_delay(SAVE_EVERY), move || {
        let count = saved.clone();
        async move { count.save(SAVE_EVERY).await.unwrap_or_else(|cause| eprintln!("{cause}")) }
    })?;

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    println!("{} {probes}", listener.local_addr()?);
    let buffers = root.budget().child("buffers", Limit::new().bytes(64 * BUFFER))?;
    let accepting = accept(listener, server.child("connections"), buffers, count.clone());
    let spec = TaskSpec::new("accept").drop_on_cancel();
    lifecycle.monitor(Reaction::ShutDown).spawn(&server, Role::Service, spec, accepting)?;
    lifecycle.mark_ready();

    // The probes go on answering while the server drains and the last count is saved.
    let deadline = lifecycle.shutdown_requested().await.deadline;
    let report = server.shutdown(deadline).await;
    count.save(deadline).await?;
    if report.is_healthy() && lifecycle.mark_stopped() { Ok(deadline) } else { Err("the server failed".into()) }
}

/// While the budget is full, new clients wait in the listener's queue.
async fn accept(listener: TcpListener, connections: Context, buffers: Budget, count: Arc<Count>) -> Result<()> {
    loop {
        let permit = buffers.reserve(BUFFER).await?;
        let (socket, _) = listener.accept().await?;
        let (context, count) = (connections.clone(), count.clone());
        connections.spawn("connection", async move {
            let _permit = permit;
            echo(socket, &context, &count).await
        })?;
    }
}

/// A shutdown ends it between two echoes, never within one.
async fn echo(mut socket: TcpStream, context: &Context, count: &Count) -> Result<()> {
    let mut buffer = vec![0; BUFFER];
    loop {
        let length = tokio::select! {
            () = context.cancelled() => 0,
            length = socket.read(&mut buffer) => length?,
        };
        if length == 0 {
            return Ok(());
        }
        socket.write_all(&buffer[..length]).await?;
        count.lines.fetch_add(buffer[..length].iter().filter(|&&byte| byte == b'\n').count() as u64, Relaxed);
    }
}

/// The lines echoed by this process and all before it.
struct Count {
    lines: AtomicU64,
    path: PathBuf,
    writer: Writer,
}

impl Count {
    async fn load(context: &Context, path: PathBuf) -> Result<Self> {
        let file = path.clone();
        let lines = match context.lane(LaneKind::Storage).run("load", || fs::read_to_string(file)).await? {
            Err(cause) if cause.kind() == ErrorKind::NotFound => 0,
            text => text?.parse()?,
        };
        Ok(Self { lines: AtomicU64::new(lines), path, writer: context.durable_writer("count").build()? })
    }

    async fn save(&self, deadline: impl Into<Deadline>) -> Result<()> {
        let snapshot = Snapshot::new("count", &self.path, self.lines.load(Relaxed).to_string());
        match self.writer.submit(snapshot)?.wait(deadline).await {
            Outcome::Durable(_) => Ok(()),
            other => Err(format!("the count is not saved: {other:?}").into()),
        }
    }
}
