//! An HTTP server that gives the answers it was handed, in order, and remembers what it heard.

use std::collections::{HashMap, VecDeque};
use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

pub(crate) struct Mock {
    pub(crate) url: String,
    script: Arc<Mutex<Script>>,
    _task: JoinSet<()>,
}

#[derive(Default)]
struct Script {
    answers: VecDeque<String>,
    heard: Vec<Heard>,
}

pub(crate) struct Heard {
    /// The method and the target.
    pub(crate) line: String,
    /// With names in lower case.
    pub(crate) headers: HashMap<String, String>,
    pub(crate) body: String,
}

impl Mock {
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (script, mut task) = (Arc::default(), JoinSet::new());
        let shared = Arc::clone(&script);
        task.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                serve(socket, &shared).await;
            }
        });
        Self { url, script, _task: task }
    }

    pub(crate) fn ok(&self, body: impl Display) -> &Self {
        self.answer(200, body)
    }

    pub(crate) fn answer(&self, status: u16, body: impl Display) -> &Self {
        self.answer_with(status, "X-Note: MARK", body)
    }

    pub(crate) fn answer_with(&self, status: u16, header: &str, body: impl Display) -> &Self {
        let body = body.to_string();
        let head = format!("HTTP/1.1 {status} MARK\r\n{header}\r\nConnection: close\r\nContent-Length: {}", body.len());
        self.script.lock().unwrap().answers.push_back(format!("{head}\r\n\r\n{body}"));
        self
    }

    /// Takes the requests since the last call, which must be these, and must have used up every answer.
    #[track_caller]
    pub(crate) fn heard<const N: usize>(&self, lines: [&str; N]) -> Vec<Heard> {
        let Script { answers, heard } = std::mem::take(&mut *self.script.lock().unwrap());
        assert_eq!(Vec::from_iter(heard.iter().map(|heard| &heard.line)), lines);
        assert_eq!(answers.len(), 0, "answers are left");
        heard
    }
}

/// Moves the clock on. It is not left paused, since it would then jump to a timeout while a socket is waited for.
pub(crate) async fn pass(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

async fn serve(socket: TcpStream, script: &Mutex<Script>) {
    let (mut socket, mut head, mut body) = (BufReader::new(socket), String::new(), String::new());
    while !head.ends_with("\r\n\r\n") {
        assert_ne!(socket.read_line(&mut head).await.unwrap(), 0, "the request broke off");
    }
    let (line, headers) = head.split_once(" HTTP/1.1\r\n").unwrap();
    let pairs = headers.lines().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> = pairs.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    (&mut socket).take(length).read_to_string(&mut body).await.unwrap();

    let answer = {
        let mut script = script.lock().unwrap();
        script.heard.push(Heard { line: line.to_owned(), headers, body });
        script.answers.pop_front().unwrap_or_default()
    };
    // A client hangs up on an answer that passes its limit.
    drop(socket.write_all(answer.as_bytes()).await);
}
