//! The connections that a client keeps between exchanges.

use futures_util::FutureExt;
use http::StatusCode;

use crate::dial::Dialer;
use crate::error::Cause;
use crate::http2::Session;
use crate::request::{Message, Prepared};
use crate::response::{Driver, Response};
use crate::route::Route;
use crate::stream::Stream;

/// One to the server, and two to the places that it redirects to.
const MOST_KEPT: usize = 3;

/// How many chunks of an unwanted body are skipped for the sake of its connection.
const MOST_SKIPPED: usize = 4;

/// Idle connections. One in use is out of here, so an exchange that is dropped leaves nothing half-read behind.
pub(crate) struct Connections {
    pub(crate) dialer: Dialer,
    kept: Vec<Kept>,
}

/// An entry outlasts the use of its connection, so that a steady job copies no route.
struct Kept {
    route: Route,
    idle: Option<Idle>,
}

enum Idle {
    Http1(Stream),
    Http2(Box<Session>),
}

impl Connections {
    pub(crate) fn new(dialer: Dialer) -> Self {
        Self { dialer, kept: Vec::with_capacity(1) }
    }

    /// Sends a request on the kept connection, or else on a new one.
    ///
    /// A server may close an idle connection just as a request sets out, so one that gets no answer there is sent
    /// again. That is safe for any method, because a job repeats its request at every tick anyway, and so does
    /// the caller of an API after a failure.
    pub(crate) async fn send(&mut self, request: &Prepared) -> Result<Response, Cause> {
        let idle = self.idle(&request.route).take();
        let answer = match (&request.message, idle) {
            (Message::Http1(message), Some(Idle::Http1(mut stream))) => match stream.is_quiet() {
                true => message.send(stream, &self.dialer.net.shared.decoders).await.ok(),
                false => None,
            },
            (Message::Http2(message), Some(Idle::Http2(session))) => Box::pin(session.send(message)).await.ok(),
            _ => None,
        };
        // Some servers announce that they are closing an idle connection with a 408.
        if let Some(response) = answer.filter(|response| response.status != StatusCode::REQUEST_TIMEOUT) {
            return Ok(response);
        }
        // Boxed, like every rare step, or each job would carry a TLS handshake's state all the time. Its type
        // is erased too, so that the compiler need not walk through it to prove each caller `Send`.
        self.send_afresh(request).boxed().await
    }

    async fn send_afresh(&mut self, request: &Prepared) -> Result<Response, Cause> {
        let stream = self.dialer.dial(&request.route).await?;
        match &request.message {
            Message::Http1(message) => message.send(stream, &self.dialer.net.shared.decoders).await,
            Message::Http2(message) => Session::open(stream).await?.send(message).await,
        }
    }

    /// Closes every idle connection, and opens others in their places until one fails.
    pub(crate) async fn renew(&mut self) -> Result<(), Cause> {
        let closed = Vec::from_iter(self.kept.iter_mut().filter_map(|kept| kept.idle.take().map(|_| kept)));
        for kept in closed {
            let stream = self.dialer.dial(&kept.route).await?;
            kept.idle =
                Some(if kept.route.http2 { Idle::Http2(Session::open(stream).await?) } else { Idle::Http1(stream) });
        }
        Ok(())
    }

    /// Keeps the connection of a response that has been read to its end.
    pub(crate) fn keep(&mut self, route: &Route, response: Response) {
        *self.idle(route) = match response.into_driver() {
            Driver::Http1(decoder) => decoder.release(&self.dialer.net.shared.decoders).map(Idle::Http1),
            Driver::Http2(session) => Some(Idle::Http2(session)),
        };
    }

    /// Keeps the connection of an unwanted response if its body is short and already here, and hangs up if not.
    pub(crate) fn discard(&mut self, route: &Route, mut response: Response) {
        for _ in 0..MOST_SKIPPED {
            match response.chunk().now_or_never() {
                Some(Ok(Some(_))) => {}
                Some(Ok(None)) => return self.keep(route, response),
                Some(Err(_)) | None => return,
            }
        }
    }

    fn idle(&mut self, route: &Route) -> &mut Option<Idle> {
        let index = self.kept.iter().position(|kept| kept.route == *route).unwrap_or_else(|| {
            // The first entry is the server's own, which every exchange starts with.
            if self.kept.len() == MOST_KEPT {
                self.kept.remove(1);
            }
            self.kept.push(Kept { route: route.clone(), idle: None });
            self.kept.len() - 1
        });
        &mut self.kept[index].idle
    }
}
