//! One probe connection: a request, a reply, and the end.

use std::time::Duration;

use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use super::{Lifecycle, Reason};

const LARGEST_HEAD: usize = 2048;
/// No header is shorter than a letter, a colon and a line feed, so the size is the only limit on a head.
const MOST_HEADERS: usize = LARGEST_HEAD / 3;
const HEAD_TIMEOUT: Duration = Duration::from_secs(2);
const REPLY_TIMEOUT: Duration = Duration::from_secs(1);

enum Reply {
    Ok,
    Unavailable,
    BadRequest,
    NotFound,
    /// With the methods that are.
    NotAllowed(&'static str),
    TimedOut,
}

pub(super) async fn exchange(lifecycle: &Lifecycle, mut stream: impl AsyncRead + AsyncWrite + Unpin) {
    let reply = timeout(HEAD_TIMEOUT, answer(lifecycle, &mut stream)).await.unwrap_or(Reply::TimedOut);
    let send = async {
        stream.write_all(render(lifecycle, reply).as_bytes()).await?;
        stream.shutdown().await?;
        // Closing with input unread would reset the connection, which can take the reply with it.
        io::copy(&mut stream, &mut io::sink()).await
    };
    if let Ok(Err(cause)) = timeout(REPLY_TIMEOUT, send).await {
        tracing::debug!(%cause, "a probe client left early");
    }
}

async fn answer(lifecycle: &Lifecycle, stream: &mut (impl AsyncRead + Unpin)) -> Reply {
    let (mut head, mut filled) = ([0; LARGEST_HEAD], 0);
    // A read into a full buffer gives zero too.
    while let Ok(count @ 1..) = stream.read(&mut head[filled..]).await {
        filled += count;
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match (request.parse(&head[..filled]), request.method, request.path) {
            (Ok(httparse::Status::Complete(_)), Some(method), Some(target)) => return route(lifecycle, method, target),
            (Ok(_), ..) => {}
            (Err(_), ..) => break,
        }
    }
    Reply::BadRequest
}

fn route(lifecycle: &Lifecycle, method: &str, target: &str) -> Reply {
    let path = target.split_once('?').map_or(target, |(path, _query)| path);
    let drain_on_get = lifecycle.settings().drain_on_get;
    match (path, method) {
        ("/readyz", "GET" | "POST") if lifecycle.is_ready() => Reply::Ok,
        ("/livez", "GET" | "POST") if lifecycle.is_live() => Reply::Ok,
        ("/readyz" | "/livez", "GET" | "POST") => Reply::Unavailable,
        ("/drainz", _) if method == "POST" || (method == "GET" && drain_on_get) => {
            lifecycle.request_shutdown(Reason::Probe);
            Reply::Ok
        }
        ("/drainz", _) if !drain_on_get => Reply::NotAllowed("POST"),
        ("/readyz" | "/livez" | "/drainz", _) => Reply::NotAllowed("GET, POST"),
        _ => Reply::NotFound,
    }
}

fn render(lifecycle: &Lifecycle, reply: Reply) -> String {
    let (line, status) = match reply {
        Reply::Ok => ("200 OK", "ok"),
        Reply::Unavailable => ("503 Service Unavailable", "unavailable"),
        Reply::BadRequest => ("400 Bad Request", "bad_request"),
        Reply::NotFound => ("404 Not Found", "not_found"),
        Reply::NotAllowed(_) => ("405 Method Not Allowed", "not_allowed"),
        Reply::TimedOut => ("408 Request Timeout", "timed_out"),
    };
    let allow = if let Reply::NotAllowed(methods) = reply { format!("Allow: {methods}\r\n") } else { String::new() };
    let state = format!("{:?}", lifecycle.state()).to_lowercase();
    let body = format!(r#"{{"status":"{status}","state":"{state}"}}"#);
    format!(
        "HTTP/1.1 {line}\r\n{allow}Content-Type: application/json\r\nCache-Control: no-store\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    )
}
