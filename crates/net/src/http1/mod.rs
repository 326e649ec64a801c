//! HTTP/1.1.
//!
//! A hyper connection holds some 20 kB of buffers and queues, and more after a large body. Jobs wake together, so even
//! one per exchange would mean one per job. But a job's request is the same bytes each time, and hyper is needed only
//! for the answer. So we write the request, wait for the socket with nothing else in hand, and then lend it to one of a
//! few pooled [`Decoder`]s.

mod decoder;
mod tunnel;

use std::future::poll_fn;
use std::io;

use http::{HeaderMap, Method};
use tokio::io::AsyncWriteExt;

pub(crate) use self::decoder::Decoder;
pub(crate) use self::tunnel::tunnel;
use crate::error::{Cause, Peer};
use crate::pool::Pool;
use crate::response::{Driver, Response};
use crate::stream::Stream;

/// A request, as it goes on the wire.
pub(crate) struct Message {
    method: Method,
    bytes: Box<[u8]>,
}

impl Message {
    /// `target` must come from a parsed URL. The types of the other parts rule out a line break.
    pub(crate) fn new(method: Method, target: &str, headers: &HeaderMap, body: &[u8]) -> Self {
        let mut bytes = format!("{method} {target} HTTP/1.1\r\n").into_bytes();
        for (name, value) in headers {
            // Names should be read in any case, but some embedded servers know only the customary one.
            let mut starts_word = true;
            for letter in name.as_str().bytes() {
                bytes.push(if starts_word { letter.to_ascii_uppercase() } else { letter });
                starts_word = letter == b'-';
            }
            bytes.extend([b": ", value.as_bytes(), b"\r\n"].concat());
        }
        bytes.extend([b"\r\n", body].concat());
        Self { method, bytes: bytes.into() }
    }

    /// Sends the request on a quiet stream, and reads the head of the answer.
    pub(crate) async fn send(&self, mut stream: Stream, decoders: &Pool<Box<Decoder>>) -> Result<Response, Cause> {
        let sent = async {
            self.write(&mut stream).await?;
            poll_fn(|cx| stream.poll_arrival(cx)).await
        };
        sent.await.map_err(|error| Cause::Unanswered.unless_tls(Peer::Server, &error))?;

        let mut decoder = decoders.take().unwrap_or_else(Decoder::new);
        let head = decoder.read_head(&self.method, stream).await.map_err(|error| match error.is_parse() {
            // Only with its feature `server` has hyper a method that tells this.
            true if error.to_string().contains("too large") => Cause::LargeHead,
            true => Cause::NotHttp,
            false => Cause::Unanswered.unless_tls(Peer::Server, &error),
        })?;
        Ok(Response::new(head, Driver::Http1(decoder)))
    }

    async fn write(&self, stream: &mut Stream) -> io::Result<()> {
        stream.write_all(&self.bytes).await?;
        stream.flush().await
    }
}
