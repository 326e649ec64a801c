//! A hyper connection that belongs to no socket, and reads one answer from whichever is lent to it.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use futures_util::FutureExt;
use http::{Method, Request, Response};
use http_body_util::Empty;
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, Connection, SendRequest};
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::rt::TokioIo;

use crate::pool::Pool;
use crate::stream::Stream;

/// The size of one read, and so the most that the head of an answer may take.
const READ_BUFFER: usize = 128 << 10;

pub(crate) struct Decoder {
    sender: SendRequest<Empty<Bytes>>,
    /// `None` once hyper has ended it: after an error, or an answer that is the last on its connection.
    connection: Option<Connection<Slot, Empty<Bytes>>>,
    slot: Slot,
}

impl Decoder {
    pub(super) fn new() -> Box<Self> {
        let slot = Slot::default();
        let (sender, connection) = Builder::new()
            .read_buf_exact_size(Some(READ_BUFFER))
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .handshake(slot.clone())
            .now_or_never()
            .and_then(Result::ok)
            .expect("HTTP/1 has no handshake to wait for or to fail");
        Box::new(Self { sender, connection: Some(connection), slot })
    }

    /// Takes a stream on which a request has been sent, and reads up to the body of the answer.
    pub(super) fn read_head(
        &mut self,
        method: &Method,
        stream: Stream,
    ) -> impl Future<Output = hyper::Result<Response<Incoming>>> {
        // hyper expects an answer only to a request of its own. Of that, just the method bears on how it is read.
        let mut stand_in = Request::new(Empty::new());
        *stand_in.method_mut() = method.clone();
        let answer = self.sender.send_request(stand_in);
        self.settle();
        *self.slot.lock() = Some(stream);

        let mut answer = Box::pin(answer);
        poll_fn(move |cx| {
            self.drive(cx);
            answer.poll_unpin(cx)
        })
    }

    /// Reads on, as far as the stream and the reader of the body allow.
    pub(crate) fn drive(&mut self, cx: &mut Context<'_>) {
        // A failure reaches whoever waits for the head or the body.
        if self.connection.as_mut().is_some_and(|connection| connection.poll_unpin(cx).is_ready()) {
            self.connection = None;
        }
    }

    /// After a whole answer, returns to the pool and gives the stream back, if both are fit for another.
    pub(crate) fn release(mut self: Box<Self>, pool: &Pool<Box<Self>>) -> Option<Stream> {
        let stream = self.slot.lock().take();
        // Bytes beyond the answer end the connection here, so none is left in the buffer for another job to read.
        self.settle();
        if self.connection.is_none() || !self.sender.is_ready() {
            return None;
        }
        pool.put(self);
        stream
    }

    /// Lets hyper do what needs no stream, and leaves it no task to wake.
    fn settle(&mut self) {
        self.drive(&mut Context::from_waker(Waker::noop()));
    }
}

/// What hyper takes for its socket. Reads come from the lent stream, and writes go nowhere.
#[derive(Clone, Default)]
struct Slot(Arc<Mutex<Option<Stream>>>);

impl Slot {
    fn lock(&self) -> MutexGuard<'_, Option<Stream>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Read for Slot {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        self.lock().as_mut().map_or(Poll::Pending, |stream| Pin::new(&mut TokioIo::new(stream)).poll_read(cx, buf))
    }
}

impl Write for Slot {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(Ok(buf.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
