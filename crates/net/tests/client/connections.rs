//! Keeping, losing and giving up connections.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use tokio::sync::Notify;

use crate::server::{Heard, Reply, Server, dead_port, ok, reply};
use crate::{LIMIT, Process, fails, get};

const UP: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nup";

#[tokio::test]
async fn losing_a_kept_connection_costs_no_sample() {
    type Case = (&'static str, fn(&Heard) -> Reply, &'static [usize]);
    #[rustfmt::skip]
    let cases: &[Case] = &[
        ("kept",              |_| ok("up"),                                                       &[0, 0, 0]),
        ("closed when idle",  |_| Reply::Close(UP.into()),                                        &[0, 1, 2]),
        ("closed by header",  |_| reply(200, "Connection: close\r\n", "up"),                      &[0, 1, 2]),
        ("stray bytes after", |_| Reply::Keep([UP, UP].concat()),                                 &[0, 1, 2]),
        ("closed on reuse",   |heard| if heard.turn == 0 { ok("up") } else { Reply::Close(vec![]) }, &[0, 0, 1, 1, 2]),
        ("408 on reuse",      |heard| if heard.turn == 0 { ok("up") } else { reply(408, "", "") },   &[0, 0, 1, 1, 2]),
    ];
    let process = Process::new();
    for &(name, answer, connections) in cases {
        let server = Server::http(answer).await;
        let mut client = process.client(json!({"url": server.url("/")})).await.unwrap();
        for _ in 0..3 {
            assert_eq!(client.text(LIMIT).await.unwrap(), "up", "{name}");
        }
        assert_eq!(server.connections(), connections, "{name}");
    }
}

#[tokio::test]
async fn a_refusal_with_a_short_body_keeps_the_connection() {
    let server = Server::http(|heard| if heard.turn == 0 { reply(503, "", "busy") } else { ok("up") }).await;
    let process = Process::new();
    let mut client = process.client(json!({"url": server.url("/")})).await.unwrap();
    fails(client.text(LIMIT).await, "503");
    assert_eq!(client.text(LIMIT).await.unwrap(), "up");
}

#[tokio::test]
async fn clients_that_share_buffers_each_get_their_own_answer() {
    let body = |line: &str| line.repeat(line.len().pow(3) * 9);
    let server = Server::http(move |heard| ok(body(heard.line()))).await;
    let process = Process::new();
    join_all((0..40).map(async |number| {
        let path = format!("/{}", number.to_string().repeat(number % 5 + 1));
        let mut client = process.client(json!({"url": server.url(&path)})).await.unwrap();
        for _ in 0..3 {
            assert!(client.text(LIMIT).await.unwrap() == body(&format!("GET {path}")));
        }
    }))
    .await;
}

/// A server that stalls after `sent` on its first connection, and a signal that it has.
async fn stalling(sent: &'static [u8]) -> (Server, Arc<Notify>) {
    let stalled = Arc::new(Notify::new());
    let signal = Arc::clone(&stalled);
    let answer = move |heard: &Heard| {
        signal.notify_one();
        Reply::Keep(if heard.connection == 0 { sent } else { UP }.into())
    };
    (Server::http(answer).await, stalled)
}

#[tokio::test]
async fn the_timeout_covers_the_whole_exchange() {
    let process = Process::new();
    for sent in [&UP[..0], &UP[..9], &UP[..UP.len() - 1]] {
        let (server, stalled) = stalling(sent).await;
        let mut client = process.client(json!({"url": server.url("/"), "timeout": 60})).await.unwrap();
        let skip_ahead = async {
            stalled.notified().await;
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(61)).await;
            tokio::time::resume();
        };
        fails(tokio::join!(client.text(LIMIT), skip_ahead).0, "timed out after 60s");
        server.ended(1).await;
        assert_eq!(client.text(LIMIT).await.unwrap(), "up");
    }
}

#[tokio::test]
async fn dropping_an_exchange_hangs_up_and_leaves_the_client_usable() {
    let (server, _) = stalling(&UP[..UP.len() - 1]).await;
    let (process, begun) = (Process::new(), Notify::new());
    let mut client = process.client(json!({"url": server.url("/")})).await.unwrap();
    tokio::select! {
        outcome = client.stream(LIMIT, |_| begun.notify_one()) => panic!("{outcome:?}"),
        () = begun.notified() => {}
    }
    server.ended(1).await;
    assert_eq!(client.text(LIMIT).await.unwrap(), "up");
}

#[tokio::test]
async fn a_name_leads_to_the_address_that_listens() {
    let server = Server::http(|_| ok("up")).await;
    assert_eq!(get(json!({"url": server.alias("/")})).await.unwrap(), "up");
}

#[tokio::test]
async fn a_refusal_says_whose_it_is() {
    let (_socket, port) = dead_port();
    let url = format!("http://127.0.0.1:{port}");
    fails(get(json!({"url": url})).await, "connection refused; check that the server is running");
    fails(
        get(json!({"url": url, "proxy_url": url})).await,
        "the proxy is running, and the host and port in `proxy_url`",
    );
}
