//! An echo server under load, so that a gain on empty tasks cannot hide a loss under real I/O.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;
use tokio::task::{JoinSet, spawn_blocking};

use crate::harness::Row;
use crate::tasks::{Group, row};

pub const ROWS: &[Row] = &[
    row!("Echo on 64 connections, time for each message", Nanoseconds, None, echo, |times| LOAD.as_nanos() as f64
        / times.len() as f64),
    row!("Echo on 64 connections, round trip at p99", Nanoseconds, None, echo, |times| times[times.len() * 99 / 100]
        .as_nanos() as f64),
];

const CONNECTIONS: usize = 64;
const MESSAGE: usize = 256;
const LOAD: Duration = Duration::from_secs(1);

/// `figure` is given all round trips, shortest first.
async fn echo(group: impl Group, figure: fn(&[Duration]) -> f64) -> f64 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let (address, connections) = (listener.local_addr().unwrap(), group.clone());
    group.spawn_cancellable(async move {
        while let Ok((socket, _)) = listener.accept().await {
            connections.spawn_cancellable(serve(socket));
        }
    });
    let clients = move || Builder::new_current_thread().enable_all().build().unwrap().block_on(load(address));
    let mut times = spawn_blocking(clients).await.unwrap();
    times.sort_unstable();
    figure(&times)
}

async fn serve(mut socket: TcpStream) {
    let mut message = [0; MESSAGE];
    while socket.read_exact(&mut message).await.is_ok() && socket.write_all(&message).await.is_ok() {}
}

async fn load(address: SocketAddr) -> Vec<Duration> {
    let end = Instant::now() + LOAD;
    let client = move |_| async move {
        let (mut socket, mut message, mut times) =
            (TcpStream::connect(address).await.unwrap(), [7; MESSAGE], Vec::new());
        while let Some(began) = Some(Instant::now()).filter(|now| *now < end) {
            socket.write_all(&message).await.unwrap();
            socket.read_exact(&mut message).await.unwrap();
            times.push(began.elapsed());
        }
        times
    };
    (0..CONNECTIONS).map(client).collect::<JoinSet<_>>().join_all().await.concat()
}
