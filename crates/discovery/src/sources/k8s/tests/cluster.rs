//! An API server whose every answer the test gives by hand, and a pipeline that follows it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use gleaner_config::PipelineFile;
use gleaner_runtime::Owner;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{self, Receiver};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::server::TlsStream;

use crate::testing::Machine;
use crate::{Pipeline, Report};

/// On the virtual clock.
const PATIENCE: Duration = Duration::from_secs(120);

pub(super) struct Cluster {
    listener: TcpListener,
    tls: TlsAcceptor,
    pub(super) account: TempDir,
    reports: Receiver<Report>,
    /// What the template gave, by group.
    proposed: BTreeMap<String, Vec<String>>,
}

/// Runs a pipeline in a pod while `script` plays its API server. Each job is named by `name`, a template.
pub(super) async fn play(options: Value, name: &str, script: impl AsyncFnOnce(&mut Cluster)) {
    let (account, own) = (TempDir::new().unwrap(), rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    std::fs::write(account.path().join("ca.crt"), own.cert.pem()).unwrap();
    std::fs::write(account.path().join("token"), "first\n").unwrap();
    let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = Arc::new(tls.with_single_cert(vec![own.cert.into()], own.signing_key.into()).unwrap()).into();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();

    let mut machine = Machine::with(&[
        ("KUBERNETES_SERVICE_HOST", "127.0.0.1"),
        ("KUBERNETES_SERVICE_PORT", &listener.local_addr().unwrap().port().to_string()),
        ("GLEANER_SERVICE_ACCOUNT_DIR", account.path().to_str().unwrap()),
        ("MY_NODE_NAME", "node-1"),
    ]);
    machine.schemas.insert("kiln".into(), json!({"type": "object"}));
    let rule = json!({"id": "kiln", "match": "true", "config_template": format!("name: {name}")});
    let file = json!({"discoverer": {"k8s": options["k8s"]}, "shard": options["shard"], "services": [rule]});
    let written = PipelineFile::parse("k8s.conf".as_ref(), file.to_string().as_bytes()).unwrap().pipeline.unwrap();
    let (pipeline, mistakes) = Pipeline::build(&written, &machine).unwrap();
    assert_eq!(mistakes, []);

    let (owner, (sender, reports)) = (Owner::attach("test").unwrap(), mpsc::channel(100));
    let surroundings = machine.surroundings(&owner);
    let mut cluster = Cluster { listener, tls, account, reports, proposed: BTreeMap::new() };
    tokio::select! {
        never = pipeline.run(&surroundings, sender) => match never {},
        () = hold_the_clock_back() => {}
        () = script(&mut cluster) => {}
    }
}

/// A paused clock jumps to the next timeout while a socket or a file is waited for. This keeps its steps short.
async fn hold_the_clock_back() {
    loop {
        sleep(Duration::from_millis(10)).await;
        std::thread::sleep(Duration::from_millis(1));
    }
}

impl Cluster {
    /// Takes the next request, which must be for this below `/api/v1/`.
    pub(super) async fn asked(&self, target: &str) -> Exchange {
        let (socket, _) = timeout(PATIENCE, self.listener.accept()).await.expect(target).unwrap();
        socket.set_nodelay(true).unwrap();
        let (mut socket, mut head) = (BufReader::new(self.tls.accept(socket).await.unwrap()), String::new());
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(socket.read_line(&mut head).await.unwrap(), 0);
        }
        assert_eq!(head.lines().next().unwrap(), format!("GET /api/v1/{target} HTTP/1.1"));
        Exchange { socket, head }
    }

    /// Answers a list of all pods in one page, and the watch that follows.
    pub(super) async fn lists(&self, version: u32, pods: &[Value]) -> Exchange {
        self.asked("pods?limit=250").await.page(version, "", pods).await;
        self.watched(version).await
    }

    pub(super) async fn watched(&self, version: u32) -> Exchange {
        self.asked(&watch(version, 300)).await.reply(200, "", "").await
    }

    /// Answers the question that comes before a watch is resumed.
    pub(super) async fn is_at(&self, version: u32) {
        self.asked("pods?limit=1").await.page(version, "", &[]).await;
    }

    /// Waits until these are the names of the jobs. No failure may come first.
    pub(super) async fn proposes(&mut self, names: &[&str]) {
        while !self.proposed.values().flatten().eq(names) {
            let report = self.report().await;
            assert!(!matches!(report, Report::Failing(_)), "{report:?}");
        }
    }

    /// Waits for a failure, and returns its message.
    pub(super) async fn failure(&mut self) -> String {
        loop {
            if let Report::Failing(error) = self.report().await {
                return error.to_string();
            }
        }
    }

    pub(super) async fn report(&mut self) -> Report {
        let Ok(Some(report)) = timeout(PATIENCE, self.reports.recv()).await else { panic!("{:?}", self.proposed) };
        if let Report::Found(changes) = &report {
            for change in changes {
                self.proposed.insert(change.group.clone(), change.jobs.iter().map(|job| job.name.clone()).collect());
            }
        }
        report
    }
}

pub(super) fn watch(version: u32, seconds: u32) -> String {
    format!("pods?watch=true&allowWatchBookmarks=true&resourceVersion={version}&timeoutSeconds={seconds}")
}

/// Its answer ends when it is dropped.
pub(super) struct Exchange {
    socket: BufReader<TlsStream<TcpStream>>,
    pub(super) head: String,
}

impl Exchange {
    pub(super) async fn reply(mut self, status: u16, headers: &str, body: &str) -> Self {
        self.write(&format!("HTTP/1.1 {status} X\r\n{headers}Connection: close\r\n\r\n{body}")).await;
        self
    }

    pub(super) async fn refuse(self, status: u16) {
        self.reply(status, "", r#"{"message":"MARK"}"#).await;
    }

    pub(super) async fn json(self, body: Value) {
        self.reply(200, "", &body.to_string()).await;
    }

    pub(super) async fn page(self, version: u32, next: &str, items: &[Value]) {
        let metadata = json!({"resourceVersion": version.to_string(), "continue": next});
        self.json(json!({"metadata": metadata, "items": items})).await;
    }

    pub(super) async fn event(&mut self, change: &str, version: u32, mut object: Value) {
        object["metadata"]["resourceVersion"] = version.to_string().into();
        self.write(&format!("{}\n", json!({"object": object, "type": change}))).await;
    }

    /// The client hangs up on an answer that is too long.
    pub(super) async fn write(&mut self, text: &str) {
        _ = self.socket.write_all(text.as_bytes()).await;
        _ = self.socket.flush().await;
    }
}
