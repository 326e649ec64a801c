//! How options shape a request, and which of them are refused.

use serde_json::json;

use crate::server::{Server, ok, reply};
use crate::{LIMIT, Process, basic, fails, get};

#[tokio::test]
async fn a_plain_request_has_three_headers() {
    let server = Server::http(|_| ok("up")).await;
    assert_eq!(get(json!({"url": server.url("")})).await.unwrap(), "up");
    let host = server.address;
    let want = format!("GET / HTTP/1.1\r\nHost: {host}\r\nUser-Agent: agent/1\r\nAccept-Encoding: gzip\r\n\r\n");
    assert_eq!(server.last().head, want);
}

#[tokio::test]
async fn options_decide_the_headers() {
    let server = Server::http(|_| ok("")).await;
    let process = Process::new();
    #[rustfmt::skip]
    let cases = [
        (json!({}),                                               "Authorization", Some(&*basic("url:p@ss"))),
        (json!({"username": "me", "password": "p:ä ss"}),         "Authorization", Some(&basic("me:p:ä ss"))),
        (json!({"password": "pw"}),                               "Authorization", Some(&basic(":pw"))),
        (json!({"headers": {"authorization": "Key é\n"}}),        "Authorization", Some("Key é")),
        (json!({"headers": {"hOsT": "kiln.example"}}),            "Host",          Some("kiln.example")),
        (json!({}),                                               "Accept",        Some("text/plain")),
        (json!({"headers": {"ACCEPT": "*/*"}}),                   "Accept",        Some("*/*")),
        (json!({"method": "POST"}),                               "Content-Length", Some("0")),
        (json!({"body": "é", "headers": {"Content-Length": "9"}}), "Content-Length", Some("2")),
        (json!({"method": "POST", "body": "{}"}),                 "Content-Type",  None),
        (json!({"proxy_username": "gate", "proxy_password": "pw"}), "Proxy-Authorization", None),
    ].map(|(options, name, value)| (options, name, value.map(str::to_owned)));
    for (mut options, name, want) in cases {
        options["url"] = server.url("/").replace("//", "//url:p%40ss@").into();
        let mut client = process.client(options.clone()).await.unwrap();
        client.default_header("Accept", "text/plain");
        client.text(LIMIT).await.unwrap();
        assert_eq!(server.last().header(name), want.as_deref(), "{options}");
        assert_eq!(server.last().body, options["body"].as_str().unwrap_or_default());
    }
}

#[tokio::test]
async fn urls_are_taken_as_people_write_them() {
    let server = Server::http(|_| ok("")).await;
    for (written, sent) in [
        ("/?match[]=a%2Fb&c", "/?match[]=a%2Fb&c"),
        ("/my app/größe#part", "/my%20app/gr%C3%B6%C3%9Fe"),
        (r#"?match[]={job="a b"}"#, "/?match[]={job=%22a%20b%22}"),
        ("/stats;csv", "/stats;csv"),
        ("/a\r\nX: y", "/aX:%20y"),
    ] {
        get(json!({"url": server.url(written)})).await.unwrap();
        assert_eq!(server.last().line(), format!("GET {sent}"));
    }
}

#[tokio::test]
async fn wrong_options_are_refused_by_name() {
    let process = Process::new();
    let url = "http://127.0.0.1:1/";
    for (options, words) in [
        (json!({}), "`url` is not set"),
        (json!({"url": "localhost:9100/metrics"}), "`url` must start with http://"),
        (json!({"url": "127.0.0.1:9100"}), "`url` must start with http://"),
        (json!({"url": "http://me:MARK/1@localhost/"}), "`url` is not a valid URL"),
        (json!({"url": url, "method": "GET / HTTP/1.1\r\nMARK"}), "`method`"),
        (json!({"url": url, "headers": {"Key: MARK": ""}}), "a name in `headers`"),
        (json!({"url": url, "headers": {"Key": "MARK\r\nEvil: 1"}}), "the value of `key` in `headers`"),
        (json!({"url": url, "proxy_url": "socks5://me:MARK@localhost"}), "`proxy_url` must start with http://"),
    ] {
        fails(process.client(options).await, words);
    }
}

#[tokio::test]
async fn a_token_file_beats_a_password_and_is_read_for_every_request() {
    let server = Server::http(|_| ok("")).await;
    let (process, file) = (Process::new(), tempfile::NamedTempFile::new().unwrap());
    let options = json!({"url": server.url("/"), "password": "MARK", "bearer_token_file": file.path()});
    let mut client = process.client(options).await.unwrap();
    for token in ["one", "two"] {
        std::fs::write(&file, format!(" {token}\n")).unwrap();
        client.text(LIMIT).await.unwrap();
        assert_eq!(server.last().header("Authorization").unwrap(), format!("Bearer {token}"));
    }
    for (content, words) in
        [("\n", "must hold a token"), ("MARK\nEvil: 1", "one line"), (&"x".repeat(2 << 20), "1 MiB")]
    {
        std::fs::write(&file, content).unwrap();
        fails(client.text(LIMIT).await, words);
    }
    assert_eq!(server.heard().len(), 2);
}

#[tokio::test]
async fn any_status_but_200_fails_and_says_what_to_check() {
    for (status, words, rejects) in [
        (202, "202 (Accepted), and only 200", false),
        (302, "302 (Found), and only 200", false),
        (401, "401 (Unauthorized); check `username`", true),
        (403, "403 (Forbidden)", true),
        (404, "404 (Not Found); check the path", false),
        (407, "`proxy_password`", true),
        (599, "599; see the server's log", false),
    ] {
        let server = Server::http(move |_| reply(status, "", "MARK")).await;
        let error = fails(get(json!({"url": server.url("/a?key=MARK").replace("//", "//me:MARK@")})).await, words);
        assert!(error.to_string().starts_with(&server.url("/a?key=***: ")), "{error}");
        assert_eq!(error.rejects_credentials(), rejects, "{status}");
    }
}
