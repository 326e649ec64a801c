//! Framing, gzip and the limit.

use std::io::Write;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use flate2::Compression;
use flate2::write::GzEncoder;
use gleaner_net::Extent;
use serde_json::json;

use crate::server::{Reply, Server, ok, reply};
use crate::{LIMIT, Process, fails, get};

const GZIP: &str = "Content-Encoding: gzip\r\n";

fn gzip(data: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(data.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn chunked(headers: &str, body: &[u8], size: usize) -> Vec<u8> {
    let mut bytes = format!("HTTP/1.1 200 OK\r\n{headers}Transfer-Encoding: chunked\r\n\r\n").into_bytes();
    for chunk in body.chunks(size) {
        bytes.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    [&bytes[..], b"0\r\nTrailer: 1\r\n\r\n"].concat()
}

#[tokio::test]
async fn a_body_is_read_in_any_framing() {
    let text: String = (0..70_000).map(|number| format!("{number}\n")).collect();
    let members = [gzip(&text[..99]), gzip(""), gzip(&text[99..])].concat();
    let until_closed = |headers, body| [format!("HTTP/1.0 200 OK\r\n{headers}\r\n").as_bytes(), body].concat();
    let process = Process::new();
    for (name, answer, connections) in [
        ("a length", ok(&text), [0, 0]),
        ("chunks", Reply::Keep(chunked("", text.as_bytes(), 1000)), [0, 0]),
        ("a close", Reply::Close(until_closed("", text.as_bytes())), [0, 1]),
        ("gzip with a length", reply(200, GZIP, &members), [0, 0]),
        ("gzip in tiny chunks", Reply::Keep(chunked(GZIP, &members, 7)), [0, 0]),
        ("gzip with a close", Reply::Close(until_closed(GZIP, &members)), [0, 1]),
        ("a character set for an encoding", reply(200, "Content-Encoding: UTF-8\r\n", &text), [0, 0]),
    ] {
        let server = Server::http(move |_| answer.clone()).await;
        let mut client = process.client(json!({"url": server.url("/")})).await.unwrap();
        for _ in connections {
            assert!(client.text(LIMIT).await.unwrap() == text, "{name}");
        }
        assert_eq!(server.connections(), connections, "{name}");
        let extent = if name == "a close" { Extent::UntilClose } else { Extent::Whole };
        assert_eq!(client.stream(LIMIT, |_| {}).await.unwrap(), extent, "{name}");
    }
}

#[tokio::test]
async fn gzip_that_ends_on_a_buffer_boundary_is_whole() {
    for size in [(128 << 10) - 1, 128 << 10, (128 << 10) + 1, 256 << 10] {
        let server = Server::http(move |_| reply(200, GZIP, gzip(vec![b'x'; size]))).await;
        assert_eq!(get(json!({"url": server.url("/")})).await.unwrap().len(), size);
    }
}

#[tokio::test]
async fn answers_without_a_body_and_interim_ones_are_understood() {
    let head =
        b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 9\r\n\r\n";
    let server = Server::http(|_| Reply::Keep(head.into())).await;
    assert_eq!(get(json!({"url": server.url("/"), "method": "HEAD"})).await.unwrap(), "");
}

#[tokio::test]
async fn a_broken_answer_fails_and_leaves_no_trace() {
    let packed = gzip("MARK");
    let mut wrong_sum = packed.clone();
    wrong_sum[packed.len() - 5] ^= 1;
    let process = Process::new();
    for (answer, words) in [
        (Reply::Close(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nMARK".into()), "broke off"),
        (Reply::Close(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nMARK\r\n".into()), "broke off"),
        (Reply::Keep(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nMARK\r\n".into()), "broke off"),
        (Reply::Close(b"HTTP/1.1 200 OK\r\nContent-".into()), "closed before an answer"),
        (Reply::Close(Vec::new()), "closed before an answer"),
        (Reply::Keep(b"-ERR MARK\r\n".into()), "not valid HTTP/1"),
        (reply(200, &format!("Big: {}\r\n", "x".repeat(1 << 20)), ""), "more than 128 KiB"),
        (reply(200, &"Small: x\r\n".repeat(101), ""), "or 100 headers"),
        (reply(200, GZIP, &packed[..packed.len() - 1]), "gzip data"),
        (reply(200, GZIP, [&packed[..], b"MARK"].concat()), "gzip data"),
        (reply(200, GZIP, wrong_sum), "gzip data"),
        (reply(200, "Content-Encoding: br\r\n", "MARK"), "other than gzip"),
    ] {
        let server = Server::http(move |heard| if heard.connection == 0 { answer.clone() } else { ok("up") }).await;
        let mut client = process.client(json!({"url": server.url("/")})).await.unwrap();
        fails(client.text(LIMIT).await, words);
        assert_eq!(client.text(LIMIT).await.unwrap(), "up");
    }
}

#[tokio::test]
async fn past_the_limit_the_client_hangs_up() {
    let process = Process::new();
    for answer in [ok([0; 1000]), reply(200, GZIP, gzip([0; 1000]))] {
        let server = Server::http(move |_| answer.clone()).await;
        let mut client = process.client(json!({"url": server.url("/")})).await.unwrap();
        assert_eq!(client.text(1000).await.unwrap().len(), 1000);
        assert!(fails(client.text(999).await, "limit of 999 bytes").is_too_large());
        server.ended(1).await;
    }
}

#[tokio::test]
async fn a_bomb_leaves_turns_to_other_tasks() {
    let bomb = gzip(vec![0; 1 << 20]).repeat(8);
    let server = Server::http(move |_| reply(200, GZIP, &bomb)).await;
    let process = Process::new();
    let mut client = process.client(json!({"url": server.url("/")})).await.unwrap();
    let in_this_turn = AtomicUsize::new(0);
    let mut exchange = pin!(client.stream(LIMIT, |chunk| _ = in_this_turn.fetch_add(chunk.len(), Relaxed)));
    let watched = std::future::poll_fn(|cx| {
        let outcome = exchange.as_mut().poll(cx);
        assert!(in_this_turn.swap(0, Relaxed) <= 3 << 20);
        outcome
    });
    watched.await.unwrap();
}

#[tokio::test]
async fn text_survives_bytes_that_are_not_utf8() {
    let server = Server::http(|_| ok(b"caf\xe9")).await;
    assert_eq!(get(json!({"url": server.url("/")})).await.unwrap(), "caf\u{fffd}");
}

#[tokio::test]
async fn an_answer_has_the_headers_that_came_with_its_body() {
    let server = Server::http(|heard| match heard.turn {
        0 => reply(302, "Location: /list\r\nContent-Type: text/html\r\n", ""),
        _ => reply(200, "Content-Type: text/yaml\r\n", "[]"),
    })
    .await;
    let process = Process::new();
    let answer = process.client(json!({"url": server.url("/")})).await.unwrap().answer(LIMIT).await.unwrap();
    assert_eq!((answer.header("content-type"), &answer.body[..]), (Some("text/yaml"), &b"[]"[..]));
}
