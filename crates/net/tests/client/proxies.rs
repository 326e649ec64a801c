//! Proxies, and who gets to see their password.

use serde_json::json;

use crate::server::{Reply, Server, ok, redirect, reply};
use crate::tls::Pki;
use crate::{LIMIT, Process, basic, fails, get};

#[tokio::test]
async fn a_proxy_gets_the_whole_url_without_its_login() {
    let proxy = Server::http(|_| ok("up")).await;
    let options = json!({"url": "http://me:pw@[::1]:81/a?b", "proxy_url": format!("gate:p%40ss@{}", proxy.address)});
    assert_eq!(get(options).await.unwrap(), "up");
    let heard = proxy.last();
    assert_eq!((heard.line(), heard.header("Host")), ("GET http://[::1]:81/a?b", Some("[::1]:81")));
    assert_eq!(heard.header("Proxy-Authorization").unwrap(), basic("gate:p@ss"));
}

#[tokio::test]
async fn https_is_tunnelled_and_only_the_proxy_sees_its_password() {
    let (pki, process) = (Pki::new(), Process::new());
    for (proxy_tls, userinfo, mut options) in [
        (None, "//gate:pw@", json!({})),
        (None, "//", json!({"proxy_username": "gate", "proxy_password": "pw"})),
        (None, "//", json!({"headers": {"Proxy-Authorization": basic("gate:pw")}})),
        (Some(pki.server()), "//gate:pw@", json!({})),
    ] {
        let server = Server::start(Some(pki.server()), |_| ok("up")).await;
        let far = server.address;
        let proxy = Server::start(proxy_tls, move |_| Reply::Tunnel { to: far, server_speaks_first: false }).await;
        options["url"] = server.url("/").into();
        options["password"] = "MARK".into();
        options["proxy_url"] = proxy.url("").replace("//", userinfo).into();
        options["tls_ca"] = pki.path("ca.pem").into();
        let mut client = process.client(options).await.unwrap();
        for _ in 0..2 {
            assert_eq!(client.text(LIMIT).await.unwrap(), "up");
        }
        assert_eq!((proxy.last().line(), proxy.heard().len()), (&*format!("CONNECT {far}"), 1));
        assert_eq!(proxy.last().header("Proxy-Authorization").unwrap(), basic("gate:pw"));
        assert_eq!(proxy.last().header("Authorization"), None);
        assert_eq!((server.last().line(), server.last().header("Proxy-Authorization")), ("GET /", None));
    }
}

#[tokio::test]
async fn a_redirect_past_the_proxy_leaves_its_password_behind() {
    let near = Server::http(|_| ok("up")).await;
    let location = near.url("/");
    let proxy = Server::http(move |_| redirect(302, &location)).await;
    // An address that the variables do not count as loopback, and that still cannot leave this machine.
    let url = near.url("/").replace("127.0.0.1", "0.0.0.0");
    let process = Process::with_env(&[("http_proxy", &proxy.url(""))]);
    process.get(json!({"url": url, "proxy_username": "gate", "proxy_password": "pw"})).await.unwrap();
    assert_eq!(proxy.last().header("Proxy-Authorization").unwrap(), basic("gate:pw"));
    assert_eq!((near.last().line(), near.last().header("Proxy-Authorization")), ("GET /", None));
}

#[tokio::test]
async fn a_tunnel_that_is_refused_says_why() {
    for (answer, words, rejects) in [
        (reply(407, "", "MARK"), "407 (Proxy Authentication Required); check `proxy_username`", true),
        (reply(502, "", "MARK"), "502 (Bad Gateway); check that it allows CONNECT", false),
        (Reply::Close(b"MARK".into()), "`proxy_url`", false),
    ] {
        let proxy = Server::http(move |_| answer.clone()).await;
        let options = json!({"url": "https://127.0.0.1:1", "proxy_url": proxy.url("").replace("//", "//me:MARK@")});
        assert_eq!(fails(get(options).await, words).rejects_credentials(), rejects);
    }
}
