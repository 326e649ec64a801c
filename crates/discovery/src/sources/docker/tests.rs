use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::{TcpListener, UnixListener};

use crate::Report;
use crate::sources::trial::{self, answer, file};
use crate::testing::Machine;

struct Engine(UnixListener, TempDir);

impl Engine {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        Self(UnixListener::bind(dir.path().join("socket")).unwrap(), dir)
    }

    fn file(&self, shown: &str) -> Value {
        let address = format!("unix://{}/socket", self.1.path().display());
        file(json!({"docker": {"address": address, "interval": "1ms", "timeout": 20}}), shown)
    }

    /// Answers a ping and a listing, and returns the second request.
    async fn lists(&self, version: &str, status: &str, body: Value) -> String {
        let ping = answer(self.0.accept().await.unwrap().0, &format!("200 OK\r\nAPI-Version: {version}"), "OK").await;
        assert_eq!(ping, "GET /_ping HTTP/1.1");
        answer(self.0.accept().await.unwrap().0, status, &body.to_string()).await
    }
}

fn container(name: &str, ports: Value) -> Value {
    let networks = json!({"Networks": {"back": {"IPAddress": "127.0.0.2"}}});
    json!({"Id": "c0ffee", "Names": [format!("/{name}")], "Image": "kiln:2", "Ports": ports, "NetworkSettings": networks})
}

#[tokio::test]
async fn each_network_and_port_is_a_target_and_whatever_is_null_is_empty() {
    let engine = Engine::new();
    let ports =
        json!([{"PrivatePort": 80, "Type": "tcp", "IP": "::", "PublicPort": 8080}, {"PrivatePort": 53, "Type": "udp"}]);
    let mut east = container("east", ports.clone());
    east["NetworkSettings"]["Networks"]["host"] = json!({"IPAddress": ""});
    let nulls = ["Labels", "HostConfig", "Names", "Ports", "NetworkSettings"].map(|key| {
        let mut container = container(key, json!([ports[1]]));
        container[key] = Value::Null;
        container
    });
    trial::run(&engine.file("{{ .TUID }} {{ .NetworkDriver }} {{ .Address }}"), Machine::default(), async |trial| {
        engine.lists("1.41", "200 OK", nulls.into_iter().chain([east]).collect()).await;
        let want = [
            "HostConfig_127.0.0.2__udp_0_53 back 127.0.0.2:53",
            "Labels_127.0.0.2__udp_0_53 back 127.0.0.2:53",
            "east_127.0.0.2_::_tcp_8080_80 back 127.0.0.2:80",
            "east_127.0.0.2__udp_0_53 back 127.0.0.2:53",
            "east__::_tcp_8080_80 host :80",
            "east___udp_0_53 host :53",
        ];
        assert_eq!(trial.complete().await, want);
    })
    .await;
}

#[tokio::test]
async fn an_upgraded_engine_is_asked_in_its_version_and_only_real_changes_are_told() {
    let (engine, port) = (Engine::new(), |number| json!({"PrivatePort": number, "Type": "tcp"}));
    trial::run(&engine.file("{{ .Name }}:{{ .PrivatePort }}"), Machine::default(), async |trial| {
        let both = json!([container("east", json!([port(1), port(2)])), container("west", json!([port(1)]))]);
        assert_eq!(engine.lists("1.24", "200 OK", both).await, "GET /v1.24/containers/json HTTP/1.1");
        assert_eq!(trial.complete().await, ["east:1", "east:2", "west:1"]);

        engine.lists("1.24", "500 Oops", json!({"message": "private"})).await;
        let cause = trial.failure().await;
        assert!(cause.contains("status 500") && !cause.contains("private"), "{cause}");

        let reordered = json!([container("east", json!([port(2), port(1)]))]);
        assert_eq!(engine.lists("1.60", "200 OK", reordered).await, "GET /v1.60/containers/json HTTP/1.1");
        assert!(matches!(trial.next().await, Report::Found(changes) if changes.len() == 1));
        assert_eq!(trial.shown(), ["east:1", "east:2"]);
    })
    .await;
}

#[tokio::test]
async fn docker_host_may_name_a_proxy_that_hides_the_version() {
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let file = file(json!({"docker": {"timeout": 20}}), "");
    for (body, works) in [("[]", true), ("<html>", false)] {
        let machine = Machine::with(&[("DOCKER_HOST", &proxy.local_addr().unwrap().to_string())]);
        let (outcome, request) = tokio::join!(trial::test(&file, machine), async {
            answer(proxy.accept().await.unwrap().0, "403 Forbidden", "").await;
            answer(proxy.accept().await.unwrap().0, "200 OK", body).await
        });
        assert_eq!((outcome.is_ok(), request.as_str()), (works, "GET /containers/json?limit=1 HTTP/1.1"));
    }
}
