//! One connection: its messages, and the simple query protocol, which every pooler passes on.

use std::io;
use std::pin::Pin;
use std::task::{Context, Waker};

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use gleaner_sdk::net::Stream;
use gleaner_sdk::runtime::yield_now;
use gleaner_sdk::{Error, Result};
use postgres_protocol::message::backend::{Header, Message};
use postgres_protocol::message::frontend;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::failure::{ServerError, garbled};
use super::rows::Row;

/// The most that one message, such as a row, may hold.
const MAX_MESSAGE: i32 = 1 << 20;
/// The most that one answer may hold.
const MAX_ANSWER: usize = 64 << 20;
/// The server sends this much at a time.
const CHUNK: usize = 8 << 10;
/// Other jobs get the thread after this many rows.
const ROWS_PER_TURN: usize = 512;

pub(super) struct Connection {
    stream: Stream,
    buffer: BytesMut,
    /// How much has arrived since we last spoke.
    received: usize,
    /// Whether the server waits for a query.
    is_ready: bool,
    /// Whether a message has come. Before that, a huge length is more likely the text of another protocol.
    is_postgres: bool,
}

/// How a query has ended.
pub(super) struct Outcome {
    /// The position of the statement that failed, and why.
    pub(super) refusal: Option<(usize, ServerError)>,
    pub(super) is_in_transaction: bool,
}

impl Connection {
    pub(super) fn new(stream: Stream) -> Self {
        Self { stream, buffer: BytesMut::new(), received: 0, is_ready: false, is_postgres: false }
    }

    pub(super) fn stream(&self) -> &Stream {
        &self.stream
    }

    /// Whether no exchange was cut short, and the server has neither hung up nor said that it will.
    pub(super) fn is_usable(&mut self) -> bool {
        self.is_ready && self.buffer.is_empty() && self.stream.is_quiet()
    }

    pub(super) async fn send(&mut self, write: impl FnOnce(&mut BytesMut) -> io::Result<()>) -> Result<()> {
        let mut message = BytesMut::new();
        write(&mut message)?;
        (self.received, self.is_ready) = (0, false);
        self.stream.write_all(&message).await.map_err(lost)?;
        self.stream.flush().await.map_err(lost)
    }

    /// The next message, less those that the server may send at any time.
    pub(super) async fn receive(&mut self) -> Result<Message> {
        loop {
            if Header::parse(&self.buffer).map_err(|_| garbled())?.is_some_and(|header| header.len() > MAX_MESSAGE) {
                let too_large = || Error::new("a row or another message is larger than the limit of 1 MiB");
                return Err(if self.is_postgres { too_large() } else { garbled() });
            }
            let message = Message::parse(&mut self.buffer).map_err(|_| garbled())?;
            self.is_postgres |= message.is_some();
            match message {
                Some(Message::NoticeResponse(_) | Message::ParameterStatus(_) | Message::NotificationResponse(_)) => {}
                Some(message) => {
                    self.is_ready = matches!(message, Message::ReadyForQuery(_));
                    return Ok(message);
                }
                None => self.fill().await?,
            }
        }
    }

    async fn fill(&mut self) -> Result<()> {
        self.buffer.reserve(CHUNK);
        let count = self.stream.read_buf(&mut self.buffer).await.map_err(lost)?;
        self.received += count;
        match count {
            0 => Err(hung_up()),
            _ if self.received > MAX_ANSWER => Err(Error::new(format!(
                "the answer is larger than the limit of {} MiB; lower `max_db_tables` and `max_db_indexes`",
                MAX_ANSWER >> 20
            ))),
            _ => Ok(()),
        }
    }

    /// Runs the statements in `sql`, and gives `each` every row as it arrives, with the position of its statement.
    pub(super) async fn query(&mut self, sql: &str, each: &mut (dyn FnMut(usize, Row<'_>) + Send)) -> Result<Outcome> {
        self.send(|out| frontend::query(sql, out)).await?;
        let (mut statement, mut refusal, mut rows) = (0, None, 0);
        let (mut columns, mut cells) = (Vec::new(), Vec::new());
        loop {
            match self.receive().await? {
                Message::RowDescription(body) => {
                    columns =
                        body.fields().map(|field| Ok(field.name().to_owned())).collect().map_err(|_| garbled())?;
                }
                Message::DataRow(body) => {
                    cells.clear();
                    let mut ranges = body.ranges();
                    while let Some(cell) = ranges.next().map_err(|_| garbled())? {
                        cells.push(cell);
                    }
                    each(statement, Row { columns: &columns, cells: &cells, bytes: body.buffer() });
                    rows += 1;
                    if rows % ROWS_PER_TURN == 0 {
                        yield_now().await;
                    }
                }
                Message::CommandComplete(_) => statement += 1,
                Message::ErrorResponse(body) => match ServerError::read(&body) {
                    error if error.is_fatal => return Err(Error::new(error)),
                    error => refusal = Some((statement, error)),
                },
                Message::ReadyForQuery(body) => {
                    return Ok(Outcome { refusal, is_in_transaction: body.status() != b'I' });
                }
                _ => return Err(garbled()),
            }
        }
    }
}

impl Drop for Connection {
    /// Says goodbye if that takes no waiting, since the server logs and counts a client that just leaves.
    fn drop(&mut self) {
        if self.is_ready {
            let mut goodbye = BytesMut::new();
            frontend::terminate(&mut goodbye);
            let _unsent = Pin::new(&mut self.stream).poll_write(&mut Context::from_waker(Waker::noop()), &goodbye);
        }
    }
}

pub(super) fn lost(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => hung_up(),
        _ => Error::new(format!("the connection was lost: {}", Error::from(error))),
    }
}

fn hung_up() -> Error {
    Error::new("the server closed the connection; see its log")
}
