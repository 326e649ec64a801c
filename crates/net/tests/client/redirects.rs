//! What follows a redirect, and what stays behind.

use serde_json::{Value, json};

use crate::server::{Heard, Server, ok, redirect, reply};
use crate::tls::Pki;
use crate::{LIMIT, Process, fails, get};

fn with_credentials(url: String) -> Value {
    json!({"url": url, "password": "MARK", "headers": {"Cookie": "MARK", "X-Key": "MARK", "User-Agent": "mine"}})
}

fn credentials(heard: &Heard) -> usize {
    ["Authorization", "Cookie", "X-Key"].iter().filter_map(|name| heard.header(name)).count()
}

#[tokio::test]
async fn only_307_and_308_keep_the_method_and_body() {
    for (status, line, body) in
        [(301, "GET", ""), (302, "GET", ""), (303, "GET", ""), (307, "POST", "q"), (308, "POST", "q")]
    {
        let server = Server::http(move |heard| if heard.turn == 0 { redirect(status, "c d") } else { ok("") }).await;
        get(json!({"url": server.url("/a/b"), "method": "POST", "body": "q"})).await.unwrap();
        assert_eq!((server.last().line(), &*server.last().body), (&*format!("{line} /a/c%20d"), body));
    }
}

#[tokio::test]
async fn credentials_stay_on_their_host_and_do_not_come_back() {
    let server = Server::http(|heard| {
        let port = heard.header("Host").unwrap().split_once(':').unwrap().1;
        match heard.line() {
            "GET /" => redirect(302, "/near"),
            "GET /near" => redirect(302, &format!("//localhost:{port}/far")),
            "GET /far" => redirect(302, &format!("//127.0.0.1:{port}/back")),
            _ => ok(""),
        }
    })
    .await;
    let process = Process::new();
    let mut client = process.client(with_credentials(server.url("/"))).await.unwrap();
    for _ in 0..2 {
        client.text(LIMIT).await.unwrap();
    }
    assert_eq!(Vec::from_iter(server.heard().iter().map(credentials)), [3, 3, 0, 0].repeat(2));
    assert_eq!(server.connections(), [0, 0, 1, 0].repeat(2));
    assert_eq!(server.last().header("User-Agent"), Some("mine"));
}

#[tokio::test]
async fn credentials_go_up_to_https_but_not_down_from_it() {
    let pki = Pki::new();
    for (front_tls, back_tls, want) in [(None, Some(pki.server()), 3), (Some(pki.server()), None, 0)] {
        let back = Server::start(back_tls, |_| ok("")).await;
        let location = back.url("/");
        let front = Server::start(front_tls, move |_| redirect(301, &location)).await;
        let mut options = with_credentials(front.url("/"));
        options["tls_ca"] = pki.path("ca.pem").into();
        get(options).await.unwrap();
        assert_eq!(credentials(&back.last()), want);
    }
}

#[tokio::test]
async fn a_body_is_not_taken_to_another_host() {
    let far = Server::http(|_| ok("")).await;
    let location = far.alias("/");
    let front = Server::http(move |_| redirect(307, &location)).await;
    fails(get(json!({"url": front.url("/"), "method": "POST", "body": "MARK"})).await, "`body` to another host");
    assert!(far.heard().is_empty());
}

#[tokio::test]
async fn a_redirect_that_cannot_be_followed_fails() {
    for (location, refuse, words, requests) in [
        ("/?MARK", true, "302 (Found), and `not_follow_redirects` is set", 1),
        ("/?MARK", false, "still redirected after 10 requests", 10),
        ("file:///MARK", false, "not an http:// or https:// address", 1),
        ("/locked", false, "after a redirect, the answer has status 401", 2),
    ] {
        let answer = move |heard: &Heard| match heard.line() {
            "GET /locked" => reply(401, "", ""),
            _ => redirect(302, location),
        };
        let server = Server::http(answer).await;
        let error = fails(get(json!({"url": server.url("/"), "not_follow_redirects": refuse})).await, words);
        assert_eq!((server.heard().len(), error.rejects_credentials()), (requests, location == "/locked"));
    }
}
