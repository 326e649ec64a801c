//! An HTTP/1 server that says exactly what it is told to, and remembers what it heard.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

pub(crate) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

#[derive(Clone, Debug)]
pub(crate) struct Heard {
    pub(crate) head: String,
    pub(crate) body: String,
    /// Connections are numbered from 0, and so are the requests on each.
    pub(crate) connection: usize,
    pub(crate) turn: usize,
}

impl Heard {
    /// The method and the target.
    pub(crate) fn line(&self) -> &str {
        self.head.split_once(" HTTP/1.1\r\n").unwrap().0
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut values = self.head.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        let first = values.next();
        assert_eq!(values.next(), None, "{name} came twice");
        first
    }
}

#[derive(Clone)]
pub(crate) enum Reply {
    Keep(Vec<u8>),
    Close(Vec<u8>),
    /// Agrees to a `CONNECT`, and leads to this address whatever was asked for.
    Tunnel {
        to: SocketAddr,
        server_speaks_first: bool,
    },
}

pub(crate) fn reply(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Reply {
    let body = body.as_ref();
    let head = format!("HTTP/1.1 {status} MARK\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
    Reply::Keep([head.as_bytes(), body].concat())
}

pub(crate) fn ok(body: impl AsRef<[u8]>) -> Reply {
    reply(200, "", body)
}

pub(crate) fn redirect(status: u16, location: &str) -> Reply {
    reply(status, &format!("Location: {location}\r\n"), "moved")
}

/// A port that refuses connections, and stays ours for as long as the socket lives.
pub(crate) fn dead_port() -> (TcpSocket, u16) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    scheme: &'static str,
    heard: Arc<Mutex<Vec<Heard>>>,
    ended: watch::Receiver<usize>,
    _task: JoinSet<()>,
}

impl Server {
    pub(crate) async fn http(answer: impl Fn(&Heard) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(None, answer).await
    }

    pub(crate) async fn start(
        tls: Option<TlsAcceptor>,
        answer: impl Fn(&Heard) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let heard = Arc::<Mutex<Vec<Heard>>>::default();
        let log = Arc::clone(&heard);
        let answer = Arc::new(move |request: Heard| {
            log.lock().unwrap().push(request.clone());
            answer(&request)
        });
        let serve = move |socket, connection| converse(socket, connection, answer.clone());
        Self { heard, ..Self::custom(tls, serve).await }
    }

    /// Hands each connection and its number to `serve`.
    pub(crate) async fn custom<F: Future<Output: Send> + Send>(
        tls: Option<TlsAcceptor>,
        serve: impl Fn(Box<dyn Socket>, usize) -> F + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, scheme) = (listener.local_addr().unwrap(), if tls.is_some() { "https" } else { "http" });
        let (count, ended) = watch::channel(0);
        let mut task = JoinSet::new();
        task.spawn(async move {
            let (tls, serve) = (&tls, &serve);
            let attend = |socket: TcpStream, number| async move {
                let socket: Box<dyn Socket> = match tls {
                    Some(tls) => Box::new(tls.accept(socket).await.ok()?),
                    None => Box::new(socket),
                };
                Some(serve(socket, number).await)
            };
            let (mut open, mut accepted) = (FuturesUnordered::new(), 0);
            loop {
                tokio::select! {
                    Ok((socket, _)) = listener.accept() => {
                        open.push(attend(socket, accepted));
                        accepted += 1;
                    }
                    Some(_) = open.next() => count.send_modify(|ended| *ended += 1),
                }
            }
        });
        Self { address, scheme, heard: Arc::default(), ended, _task: task }
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme, self.address)
    }

    /// The same server under another host name.
    pub(crate) fn alias(&self, path: &str) -> String {
        self.url(path).replace("127.0.0.1", "localhost")
    }

    pub(crate) fn heard(&self) -> Vec<Heard> {
        self.heard.lock().unwrap().clone()
    }

    pub(crate) fn last(&self) -> Heard {
        self.heard().pop().unwrap()
    }

    /// The connection that each request came on.
    pub(crate) fn connections(&self) -> Vec<usize> {
        self.heard().iter().map(|request| request.connection).collect()
    }

    /// Waits until this many connections have ended.
    pub(crate) async fn ended(&self, count: usize) {
        self.ended.clone().wait_for(|ended| *ended >= count).await.unwrap();
    }
}

pub(crate) async fn say(socket: &mut impl Socket, bytes: &[u8]) -> io::Result<()> {
    socket.write_all(bytes).await?;
    socket.flush().await
}

pub(crate) async fn converse(
    socket: Box<dyn Socket>,
    connection: usize,
    answer: Arc<impl Fn(Heard) -> Reply>,
) -> io::Result<()> {
    let mut socket = BufReader::new(socket);
    for turn in 0.. {
        let mut request = Heard { head: String::new(), body: String::new(), connection, turn };
        while !request.head.ends_with("\r\n\r\n") {
            if socket.read_line(&mut request.head).await? == 0 {
                return Ok(());
            }
        }
        let length = request.header("Content-Length").map_or(0, |length| length.parse().unwrap());
        (&mut socket).take(length).read_to_string(&mut request.body).await?;

        match answer(request) {
            Reply::Keep(bytes) => say(&mut socket, &bytes).await?,
            Reply::Close(bytes) => return say(&mut socket, &bytes).await,
            Reply::Tunnel { to, server_speaks_first } => {
                let mut far = BufReader::new(TcpStream::connect(to).await?);
                let early = if server_speaks_first { far.fill_buf().await?.len() } else { 0 };
                say(&mut socket, &[b"HTTP/1.1 200 OK\r\n\r\n", far.buffer()].concat()).await?;
                far.consume(early);
                return tokio::io::copy_bidirectional(&mut socket, &mut far).await.map(drop);
            }
        }
    }
    Ok(())
}
