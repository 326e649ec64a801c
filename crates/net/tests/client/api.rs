//! Calls that differ from one to the next.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, pending};
use gleaner_net::{ApiClient, ApiUrl, Call, Pem, TlsMaterial, TlsOptions, read_small_file};
use tokio::io::AsyncReadExt;
use tokio::net::UnixListener;
use tokio::time::{pause, timeout};

use crate::server::{Heard, Reply, Server, converse, dead_port, ok, redirect, reply, say};
use crate::tls::Pki;
use crate::{LIMIT, Process, fails};

impl Process {
    fn api(&self, tls: &TlsOptions) -> ApiClient {
        ApiClient::new(Duration::from_secs(30), tls, &self.net, &self.isolated).unwrap()
    }
}

fn addr(url: &str) -> ApiUrl {
    ApiUrl::parse("addr", url).unwrap()
}

#[tokio::test]
async fn any_answer_is_returned_and_the_connection_is_kept() {
    let server = Server::http(|heard| match heard.turn {
        0 => reply(429, "Retry-After: 7\r\n", "MARK"),
        1 => redirect(307, "/elsewhere"),
        _ => ok("done"),
    })
    .await;
    let (process, url) = (Process::new(), addr(&server.url("/")));
    let client = process.api(&TlsOptions::default());

    let busy = client.send(Call::get(url.clone()).header("x-key", "MARK"), LIMIT).await.unwrap();
    assert_eq!((busy.status, busy.header("retry-after"), &busy.body[..]), (429, Some("7"), &b"MARK"[..]));
    assert!(!format!("{busy:?}").contains("MARK"));
    assert_eq!(client.send(Call::put(url.clone()), LIMIT).await.unwrap().status, 307);
    assert_eq!(client.send(Call::form(url, &[("a", "b&c=d e")]), LIMIT).await.unwrap().body, b"done");

    let heard = server.heard();
    assert_eq!(Vec::from_iter(heard.iter().map(|heard| heard.line())), ["GET /", "PUT /", "POST /"]);
    assert_eq!((heard[0].header("X-Key"), heard[1].header("X-Key")), (Some("MARK"), None));
    assert_eq!(heard[2].body, "a=b%26c%3Dd+e");
    assert_eq!(server.connections(), [0, 0, 0]);
}

#[tokio::test]
async fn calls_side_by_side_each_keep_a_connection() {
    let (server, process) = (Server::http(|_| ok("")).await, Process::new());
    let client = process.api(&TlsOptions::default());
    for _ in 0..3 {
        let calls = (0..4).map(|_| client.send(Call::get(addr(&server.url("/"))), LIMIT));
        assert!(join_all(calls).await.iter().all(Result::is_ok));
    }
    assert_eq!(server.connections().into_iter().max(), Some(3));
}

#[tokio::test]
async fn segments_and_query_values_stay_text() {
    let (server, process) = (Server::http(|_| ok("")).await, Process::new());
    let segments = ["..", ".", ".\t.", "%2e%2e", "a/b\\c", "d?e#f", "é g", "h:i@j"];
    let url = addr(&server.url("/base/")).join(segments).with_query("k", "l&m=n#");
    process.api(&TlsOptions::default()).send(Call::get(url), LIMIT).await.unwrap();
    assert_eq!(server.last().line(), "GET /base/.%09./%252e%252e/a%2Fb%5Cc/d%3Fe%23f/%C3%A9%20g/h:i@j?k=l%26m%3Dn%23");
}

#[tokio::test]
async fn a_failure_names_the_callers_option_and_no_more_of_the_url_than_its_origin() {
    let ((_socket, port), process) = (dead_port(), Process::new());
    let client = process.api(&TlsOptions::default());
    let send = |url: String, key| client.send(Call::get(addr(&url)).header("x-key", key), 3);

    let refused = fails(send(format!("http://me:MARK@127.0.0.1:{port}/MARK?MARK=MARK"), "").await, "in `addr`");
    assert!(refused.to_string().starts_with(&format!("http://127.0.0.1:{port}: connection refused")), "{refused}");
    let babbler = Server::http(|_| Reply::Close(b"MARK\r\n\r\n".into())).await;
    fails(send(babbler.url("/"), "").await, "no valid HTTP answer came; check the scheme and port in `addr`");
    let server = Server::http(|_| ok("MARK")).await;
    fails(send(server.url("/"), "MARK\r\nX: y").await, "the header `x-key` has a line break");
    assert!(server.heard().is_empty());
    assert!(fails(send(server.url("/"), "").await, "limit of 3 bytes").is_too_large());
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_costs_the_timeout() {
    let server = Server::custom(None, |socket, _| async move { (pending::<()>().await, socket) }).await;
    let process = Process::new();
    let outcome = process.api(&TlsOptions::default()).send(Call::get(addr(&server.url("/"))), LIMIT).await;
    fails(outcome, "timed out after 30s");
}

#[tokio::test]
async fn a_direct_address_bypasses_the_proxy_variables() {
    let (proxy, server) = (Server::http(|_| ok("proxy")).await, Server::http(|_| ok("server")).await);
    let process = Process::with_env(&[("HTTP_PROXY", &proxy.url(""))]);
    let client = process.api(&TlsOptions::default());
    // This leads to this machine, yet is not a loopback address, which no proxy variable applies to.
    let url = addr(&server.url("/").replace("127.0.0.1", "0.0.0.0"));
    assert_eq!(client.send(Call::get(url.clone()), LIMIT).await.unwrap().body, b"proxy");
    assert_eq!(client.send(Call::get(url.direct()), LIMIT).await.unwrap().body, b"server");
}

#[tokio::test]
async fn tls_files_are_read_for_each_new_connection() {
    let (pki, process) = (Pki::new(), Process::new());
    let closing = |_: &_| Reply::Close(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n".into());
    let server = Server::start(Some(pki.server()), closing).await;
    let tls = TlsOptions { tls_ca: pki.path("trusted.pem"), ..TlsOptions::default() };
    let client = process.api(&tls);
    let get = || client.send(Call::get(addr(&server.url("/"))), LIMIT);

    fails(get().await, "(`tls_ca`)");
    std::fs::copy(pki.path("ca.pem"), &tls.tls_ca).unwrap();
    assert_eq!(get().await.unwrap().status, 200);
    std::fs::copy(pki.path("own.pem"), &tls.tls_ca).unwrap();
    fails(get().await, "not from a trusted authority");

    let half = TlsOptions { tls_key: pki.path("client.key"), ..tls.clone() };
    fails(ApiClient::new(Duration::ZERO, &half, &process.net, &process.isolated), "without `tls_cert`");
}

#[tokio::test]
async fn a_small_file_is_regular_and_at_most_a_mebibyte() {
    let (folder, process) = (tempfile::tempdir().unwrap(), Process::new());
    let file = folder.path().join("token");
    let read = |path| read_small_file("token_file", path, &process.isolated, Duration::ZERO);
    std::fs::write(&file, vec![b'a'; 1 << 20]).unwrap();
    assert_eq!(read(&file).await.unwrap().len(), 1 << 20);
    std::fs::write(&file, vec![b'a'; (1 << 20) + 1]).unwrap();
    fails(read(&file).await, "(`token_file`): it is larger than 1 MiB");
    fails(read(folder.path()).await, "it is not a regular file");
}

#[tokio::test]
async fn a_unix_socket_is_kept_and_is_named_when_it_fails() {
    let (folder, process) = (tempfile::tempdir().unwrap(), Process::new());
    let (client, path) = (process.api(&TlsOptions::default()), folder.path().join("api.sock"));
    let get = || client.send(Call::get(ApiUrl::socket("addr", &path).join(["a"])), LIMIT);
    let error = fails(get().await, "the path in `addr`");
    assert!(error.to_string().starts_with(&format!("unix://{}: ", path.display())), "{error}");

    let listener = UnixListener::bind(&path).unwrap();
    let echo = Arc::new(|heard: Heard| ok(format!("{} {}", heard.turn, heard.line())));
    let serve = async { converse(Box::new(listener.accept().await?.0), 0, echo).await };
    tokio::select! {
        ended = serve => panic!("{ended:?}"),
        bodies = async { [get().await.unwrap().body, get().await.unwrap().body] } => {
            assert_eq!(bodies, [b"0 GET /a", b"1 GET /a"]);
        }
    }
}

#[tokio::test]
async fn an_open_body_comes_as_it_is_sent_and_outlasts_the_timeout() {
    let server = Server::custom(None, |mut socket, _| async move {
        let mut head = [0; 1024];
        let length = socket.read(&mut head).await.unwrap();
        assert!(String::from_utf8_lossy(&head[..length]).contains("Accept-Encoding: identity\r\n"));
        say(&mut socket, b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n").await.unwrap();
        tokio::time::sleep(Duration::from_secs(3600)).await;
        say(&mut socket, b"3\r\ntwo\r\n").await.unwrap();
    })
    .await;
    let process = Process::new();
    let client = process.api(&TlsOptions::default());
    let (answer, mut body) = client.open(Call::get(addr(&server.url("/")))).await.unwrap();
    assert_eq!((answer.status, body.read(<[u8]>::to_vec).await.unwrap().unwrap()), (200, b"one".into()));
    pause();
    assert!(timeout(Duration::from_secs(60), body.read(<[u8]>::to_vec)).await.is_err());
    assert_eq!(body.read(<[u8]>::to_vec).await.unwrap().unwrap(), b"two");
    fails(body.read(<[u8]>::to_vec).await, "broke off");
}

#[tokio::test]
async fn tls_material_can_be_given_and_can_name_the_server() {
    let (pki, process) = (Pki::new(), Process::new());
    let server = Server::start(Some(Arc::new(pki.config("misnamed", true)).into()), |_| ok("in")).await;
    let get = async |key, name: Option<&str>| {
        let pem = |file| Pem::new("data", std::fs::read(pki.path(file)).unwrap());
        let (ca, identity) = (Some(pem("ca.pem")), Some((pem("client.pem"), pem(key))));
        let tls = TlsMaterial { ca, identity, skip_verify: false, server_name: name.map(Into::into) };
        let client = ApiClient::with_material(Duration::ZERO, tls, &process.net, &process.isolated);
        client.send(Call::get(addr(&server.url("/"))), LIMIT).await
    };
    assert_eq!(get("client.key", Some("MARK.example")).await.unwrap().body, b"in");
    fails(get("client.key", None).await, "is for another name");
    fails(get("client.pem", None).await, "cannot use `data`: it holds no unencrypted PEM private key");
}
