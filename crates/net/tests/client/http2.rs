//! `force_http2`.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http2::Builder;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::json;
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;

use crate::server::{Reply, Server, ok};
use crate::tls::Pki;
use crate::{LIMIT, Process, fails, get};

/// Answers with the connection's number and the request. Some paths then go on in a way of their own.
async fn answer(connection: usize, request: Request<Incoming>) -> hyper::Result<Response<BoxBody<Bytes, io::Error>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let path = head.uri.path();
    let first = format!("{connection} {} {} {body:?}", head.method, head.uri).into();
    let padding = stream::repeat(Bytes::from_static(&[b' '; 1 << 16])).take(if path == "/large" { 64 } else { 0 });
    let failure = stream::once(tokio::task::yield_now()).map(|()| Err(io::ErrorKind::Other.into()));
    let frames = stream::iter([first])
        .chain(padding)
        .map(|data| Ok(Frame::data(data)))
        .chain(failure.take((path == "/broken").into()))
        .chain(stream::pending().take((path == "/stalled").into()));
    Ok(Response::new(BoxBody::new(StreamBody::new(frames))))
}

async fn echo(tls: Option<TlsAcceptor>) -> Server {
    Server::custom(tls, |socket, connection| {
        let retire = Arc::new(Notify::new());
        let retired = Arc::clone(&retire);
        let service = service_fn(move |request: Request<Incoming>| {
            if request.uri().path() == "/once" {
                retire.notify_one();
            }
            answer(connection, request)
        });
        let mut session = Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(socket), service);
        async move {
            tokio::select! {
                outcome = &mut session => return outcome,
                () = retired.notified() => std::pin::Pin::new(&mut session).graceful_shutdown(),
            }
            session.await
        }
    })
    .await
}

#[tokio::test]
async fn it_is_spoken_in_the_clear_and_over_tls_on_one_connection() {
    let (pki, process) = (Pki::new(), Process::new());
    let mut config = pki.config("server", false);
    config.alpn_protocols = vec![b"h2".into()];
    for (tls, scheme) in [(None, "http"), (Some(Arc::new(config).into()), "https")] {
        let server = echo(tls).await;
        let options = json!({
            "url": server.url("/large?a[]=b c"), "force_http2": true, "tls_ca": pki.path("ca.pem"),
            "method": "POST", "body": "q", "headers": {"Host": "kiln.example"},
        });
        let mut client = process.client(options).await.unwrap();
        for _ in 0..2 {
            let text = client.text(LIMIT).await.unwrap();
            assert_eq!(text.trim_end(), format!(r#"0 POST {scheme}://kiln.example/large?a[]=b%20c b"q""#));
            assert!(text.len() > 4 << 20);
        }
    }
}

#[tokio::test]
async fn a_connection_that_the_server_retires_costs_no_sample() {
    let (server, process) = (echo(None).await, Process::new());
    let mut client = process.client(json!({"url": server.url("/once"), "force_http2": true})).await.unwrap();
    for _ in 0..4 {
        client.text(LIMIT).await.unwrap();
    }
    server.ended(1).await;
}

#[tokio::test]
async fn a_reset_stream_is_no_whole_body() {
    let server = echo(None).await;
    fails(get(json!({"url": server.url("/broken"), "force_http2": true})).await, "broke off");
}

#[tokio::test]
async fn dropping_an_exchange_hangs_up() {
    let (server, process, begun) = (echo(None).await, Process::new(), Notify::new());
    let mut client = process.client(json!({"url": server.url("/stalled"), "force_http2": true})).await.unwrap();
    for ended in 1..=2 {
        tokio::select! {
            outcome = client.stream(LIMIT, |_| begun.notify_one()) => panic!("{outcome:?}"),
            () = begun.notified() => server.ended(ended).await,
        }
    }
}

#[tokio::test]
async fn it_goes_through_the_proxy() {
    let server = echo(None).await;
    let far = server.address;
    let proxy = Server::http(move |_| Reply::Tunnel { to: far, server_speaks_first: true }).await;
    get(json!({"url": server.url("/"), "force_http2": true, "proxy_url": proxy.url("")})).await.unwrap();
    assert_eq!(proxy.last().line(), format!("CONNECT {far}"));
}

#[tokio::test]
async fn a_server_without_it_is_named() {
    let pki = Pki::new();
    for tls in [None, Some(pki.server())] {
        let server = Server::start(tls, |_| ok("MARK")).await;
        let options = json!({"url": server.url("/"), "force_http2": true, "tls_ca": pki.path("ca.pem")});
        fails(get(options).await, "`force_http2`");
    }
}
