//! A tunnel through a proxy.

use std::io;

use http::header::{HOST, PROXY_AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use tokio::io::AsyncReadExt;

use super::Message;
use crate::error::{Cause, Peer};
use crate::route::{Endpoint, Proxy};
use crate::stream::Stream;

const LONGEST_HEAD: usize = 16 << 10;
const MOST_HEADERS: usize = 100;

/// Asks the proxy at the end of `stream` to make it lead to `server`.
pub(crate) async fn tunnel(
    stream: &mut Stream,
    proxy: &Proxy,
    server: &Endpoint,
    user_agent: &HeaderValue,
) -> Result<(), Cause> {
    let target = format!("{}:{}", server.host, server.port);
    let host = HeaderValue::from_str(&target).expect("a parsed host is visible ASCII");
    let mut headers = HeaderMap::from_iter([(HOST, host), (USER_AGENT, user_agent.clone())]);
    headers.extend(proxy.login.clone().map(|login| (PROXY_AUTHORIZATION, login)));

    let answer = async {
        Message::new(Method::CONNECT, &target, &headers, b"").write(stream).await?;
        read_status(stream).await
    };
    let status = answer.await.map_err(|error| Cause::NotProxy.unless_tls(Peer::Proxy, &error))?;
    let status = status.ok_or(Cause::LargeProxyHead)?;
    if status.is_success() { Ok(()) } else { Err(Cause::Tunnel(status)) }
}

/// Reads a byte at a time, because what follows the head is the server's: with HTTP/2, it may speak first.
/// `None` if the head is too long.
async fn read_status(stream: &mut Stream) -> io::Result<Option<StatusCode>> {
    let mut head = Vec::new();
    while head.len() < LONGEST_HEAD {
        head.push(stream.read_u8().await?);
        if head.ends_with(b"\n") {
            let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
            let mut response = httparse::Response::new(&mut headers);
            if response.parse(&head).map_err(io::Error::other)?.is_complete() {
                return StatusCode::from_u16(response.code.unwrap_or_default()).map(Some).map_err(io::Error::other);
            }
        }
    }
    Ok(None)
}
