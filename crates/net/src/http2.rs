//! HTTP/2, with hyper's background tasks run by whoever waits for an answer.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures_util::future::{BoxFuture, FutureExt};
use futures_util::stream::{FuturesUnordered, StreamExt};
use http_body_util::Full;
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper::rt::Executor;
use hyper_util::rt::TokioIo;
use sync_wrapper::SyncWrapper;

use crate::error::{Cause, Peer};
use crate::response::{Driver, Response};
use crate::stream::Stream;

/// How much a server may send ahead of our reading, and so the most that one connection buffers.
const WINDOW: u32 = 1 << 20;
/// As in HTTP/1.
const LONGEST_HEAD: u32 = 128 << 10;

pub(crate) type Message = http::Request<Full<Bytes>>;

type Task = BoxFuture<'static, ()>;

/// A connection and its tasks. Dropping it ends them all.
pub(crate) struct Session {
    sender: SendRequest<Full<Bytes>>,
    spawned: UnboundedReceiver<Task>,
    running: SyncWrapper<FuturesUnordered<Task>>,
}

impl Session {
    pub(crate) async fn open(stream: Stream) -> Result<Box<Self>, Cause> {
        let (spawner, spawned) = mpsc::unbounded();
        let spawner = Spawner(spawner);
        let (sender, connection) = Builder::new(spawner.clone())
            .initial_stream_window_size(WINDOW)
            .initial_connection_window_size(WINDOW)
            .max_header_list_size(LONGEST_HEAD)
            .handshake(TokioIo::new(stream))
            .await
            .map_err(failure)?;
        // A failure of the connection reaches the request that is under way.
        spawner.execute(connection.map(drop));
        Ok(Box::new(Self { sender, spawned, running: SyncWrapper::default() }))
    }

    /// Sends a request, and reads the head of the answer.
    pub(crate) async fn send(mut self: Box<Self>, message: &Message) -> Result<Response, Cause> {
        let mut answer = pin!(self.sender.send_request(message.clone()));
        let head = poll_fn(|cx| {
            self.drive(cx);
            answer.as_mut().poll(cx)
        });
        Ok(Response::new(head.await.map_err(failure)?, Driver::Http2(self)))
    }

    /// Runs the connection's tasks until they all wait.
    pub(crate) fn drive(&mut self, cx: &mut Context<'_>) {
        let running = self.running.get_mut();
        while let Poll::Ready(Some(task)) = self.spawned.poll_next_unpin(cx) {
            running.push(task);
        }
        while running.poll_next_unpin(cx) == Poll::Ready(Some(())) {}
    }
}

fn failure(error: hyper::Error) -> Cause {
    Cause::Http2.unless_tls(Peer::Server, &error)
}

#[derive(Clone)]
struct Spawner(UnboundedSender<Task>);

impl<F: Future<Output = ()> + Send + 'static> Executor<F> for Spawner {
    fn execute(&self, task: F) {
        // This fails only once the session is gone, and then the task should end with it.
        drop(self.0.unbounded_send(task.boxed()));
    }
}
