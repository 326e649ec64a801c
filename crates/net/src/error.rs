//! What went wrong and how to put it right, in the operator's option names.
//!
//! No variant can hold text that a server sent, or the value of an option that may be a credential.

use std::error::Error as StdError;
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io, iter};

use http::StatusCode;
use rustix::io::Errno;

use crate::tls::HandshakeError;
use crate::{RedactedUrl, TlsNames};

/// Whether this process or machine has run out of descriptors or memory, which says nothing of a target.
pub fn is_shortage(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM))
}

/// A client could not be built, or an exchange failed. The message is complete, and safe to show.
#[derive(Debug, thiserror::Error)]
pub struct Error(Box<(Option<RedactedUrl>, Cause)>);

impl Error {
    /// The end of something that the option `timeout` bounds.
    pub fn timed_out(timeout: Duration) -> Self {
        Cause::TimedOut(timeout).into()
    }

    /// The failure of TLS behind an error of a [`Stream`](crate::Stream), if there is one. TLS 1.3 turns a client down
    /// only after the handshake, so that shows in the first read.
    pub fn in_tls(error: &io::Error) -> Option<Self> {
        let error = error.get_ref()?.downcast_ref::<rustls::Error>()?;
        Some(Cause::Tls(Peer::Server, error.into()).into())
    }

    /// Whether the server or the proxy turned the login down (401, 403 or 407), so that trying often may lock it.
    pub fn rejects_credentials(&self) -> bool {
        let (Cause::Status(status) | Cause::Tunnel(status)) = self.cause() else { return false };
        matches!(status.as_u16(), 401 | 403 | 407)
    }

    /// Whether an option is written in a way that can never work.
    pub fn is_invalid_config(&self) -> bool {
        use Cause::{HalfKeyPair, HeaderName, HeaderValue, Http2Target, Method, NoUrl, Scheme, Url};
        matches!(
            self.cause(),
            NoUrl | Scheme(_) | Url(..) | Method | HeaderName | HeaderValue(_) | Http2Target | HalfKeyPair(..)
        )
    }

    /// Whether the body passed the caller's limit.
    pub fn is_too_large(&self) -> bool {
        matches!(self.cause(), Cause::TooLarge(_))
    }

    /// Whether the body has an encoding that the client cannot undo.
    pub fn is_undecodable(&self) -> bool {
        matches!(self.cause(), Cause::Encoding)
    }

    /// Whether the time ran out, be it ours or the system's.
    pub fn is_timeout(&self) -> bool {
        match self.cause() {
            Cause::Connect(_, error) => error.kind() == io::ErrorKind::TimedOut,
            cause => matches!(cause, Cause::TimedOut(_)),
        }
    }

    /// Whether the answer was a redirect that `not_follow_redirects` forbids.
    pub fn is_refused_redirect(&self) -> bool {
        matches!(self.cause(), Cause::RedirectRefused(_))
    }

    /// Whether the server is there and has answered, though not with the page: a wrong status, a redirect that leads
    /// nowhere, or a body that is too large.
    pub fn is_about_the_page(&self) -> bool {
        use Cause::{RedirectLoop, RedirectRefused, RedirectTarget, RedirectedAway, Status, TooLarge};
        let cause = self.cause();
        matches!(
            cause,
            Status(_) | RedirectRefused(_) | RedirectLoop(_) | RedirectTarget | RedirectedAway | TooLarge(_)
        )
    }

    /// Whether a file that an option names is at fault, and not the target.
    pub fn is_about_a_file(&self) -> bool {
        matches!(self.cause(), Cause::File { .. })
    }

    /// Whether the target was never asked, because of a [shortage](is_shortage).
    pub fn is_shortage(&self) -> bool {
        matches!(self.cause(), Cause::Lookup(_, error) | Cause::Connect(_, error) | Cause::Socket(error) if is_shortage(error))
    }

    /// What happened, without the address and the advice: for a request that no option of the job describes.
    pub fn without_advice(&self) -> String {
        let mut message = self.cause().to_string();
        message.truncate(message.find("; ").unwrap_or(message.len()));
        message
    }

    pub(crate) fn is_tls(&self) -> bool {
        matches!(self.cause(), Cause::Tls(..))
    }

    fn cause(&self) -> &Cause {
        let mut cause = &self.0.1;
        while let Cause::Redirected(inner) | Cause::Call(_, inner) | Cause::Renamed(_, inner) = cause {
            cause = inner;
        }
        cause
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            (Some(url), cause) => write!(f, "{url}: {cause}"),
            (None, cause) => cause.fmt(f),
        }
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self(Box::new((None, cause)))
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("`url` is not set")]
    NoUrl,
    #[error("`{0}` must start with http:// or https://")]
    Scheme(&'static str),
    #[error("`{0}` is not a valid URL ({1}); any / ? or # in a password must be percent-encoded")]
    Url(&'static str, url::ParseError),
    #[error("`method` must be one word, such as GET or POST")]
    Method,
    #[error("a name in `headers` is empty, or has a space, a colon or another character that HTTP forbids")]
    HeaderName,
    #[error("the value of `{0}` in `headers` has a line break or another control character")]
    HeaderValue(http::HeaderName),
    #[error("`url` or the host in `headers` cannot be put in an HTTP/2 request")]
    Http2Target,
    #[error("`{0}` is set without `{1}`; set both or neither")]
    HalfKeyPair(&'static str, &'static str),
    #[error("cannot use {} (`{option}`): {problem}", path.display())]
    File { option: &'static str, path: PathBuf, problem: FileProblem },
    #[error("cannot use `{0}`: {1}")]
    Pem(&'static str, FileProblem),
    #[error("this system trusts no certificate authority; install its CA certificates, or set `tls_ca`")]
    NoSystemRoots,

    #[error("cannot look up the {0}'s name ({1}); check `{at}` and this machine's DNS", at = .0.option())]
    Lookup(Peer, io::Error),
    #[error("connection refused; check that the {0} is running, and the host and port in `{at}`", at = .0.option())]
    Refused(Peer),
    #[error("cannot connect to the {0}: {1}")]
    Connect(Peer, io::Error),
    #[error("cannot connect to the socket: {0}")]
    Socket(io::Error),
    #[error("TLS with the {0} failed: {1}")]
    Tls(Peer, HandshakeError),
    #[error("{0}")]
    Distrusted(HandshakeError),
    #[error("the proxy refused a tunnel with status {}{}", Status(*.0), tunnel_advice(*.0))]
    Tunnel(StatusCode),
    #[error("the proxy gave no valid answer to a request for a tunnel; check the scheme and port in `proxy_url`")]
    NotProxy,
    #[error("the proxy's answer to a request for a tunnel has a head of over 16 KiB")]
    LargeProxyHead,
    #[error("the server does not speak HTTP/2, broke off, or sent a head of over 128 KiB; check `force_http2`")]
    Http2,
    #[error("the connection was closed before an answer came; check the scheme and port in `url`")]
    Unanswered,
    #[error("the answer is not valid HTTP/1; check the scheme and port in `url`, and `force_http2`")]
    NotHttp,
    #[error("the head of the answer has more than 128 KiB or 100 headers")]
    LargeHead,
    #[error("timed out after {0:?}; check that the target is reachable, or raise `timeout`")]
    TimedOut(Duration),

    #[error("the answer has status {}{}", Status(*.0), advice(*.0))]
    Status(StatusCode),
    #[error("the answer is a redirect, status {}, and `not_follow_redirects` is set; correct `url`", Status(*.0))]
    RedirectRefused(StatusCode),
    #[error("still redirected after {0} requests; set `url` to the final address")]
    RedirectLoop(usize),
    #[error("redirected to something that is not an http:// or https:// address")]
    RedirectTarget,
    #[error("a redirect would take `body` to another host, or out of HTTPS; set `url` to the final address")]
    RedirectedBody,
    #[error(
        "a request that was built from a reply is redirected to another scheme, host or port, and is not sent there"
    )]
    RedirectedAway,
    #[error("after a redirect, {0}")]
    Redirected(Box<Cause>),

    #[error("the transfer broke off before the end of the body")]
    Truncated,
    #[error("the body's gzip data is damaged or cut short")]
    Gzip,
    #[error("the body is compressed with something other than gzip; check `Accept-Encoding` in `headers`")]
    Encoding,
    #[error("the body is larger than the limit of {0} bytes")]
    TooLarge(u64),

    #[error("{}", InCall(.0, .1))]
    Call(&'static str, Box<Cause>),
    #[error("{}", .0.put_in(.1.to_string()))]
    Renamed(&'static TlsNames, Box<Cause>),
    #[error("what should go in the header `{0}` has a line break or another control character")]
    CallHeader(&'static str),

    #[error("cannot run a blocking call: {0}")]
    Blocking(gleaner_runtime::Error),
}

impl Cause {
    pub(crate) fn at(self, url: &RedactedUrl) -> Error {
        Error(Box::new((Some(url.clone()), self)))
    }

    /// The TLS failure behind `error` if there is one, else `self`. TLS 1.3 turns a client down only after the
    /// handshake, so such a failure can surface in any read or write.
    pub(crate) fn unless_tls(self, peer: Peer, error: &(dyn StdError + 'static)) -> Self {
        iter::successors(Some(error), |&error| error.source())
            .find_map(|error| error.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref::<rustls::Error>())
            .map_or(self, |error| Self::Tls(peer, error.into()))
    }
}

impl From<gleaner_runtime::Error> for Cause {
    fn from(error: gleaner_runtime::Error) -> Self {
        Self::Blocking(error)
    }
}

/// A cause for the caller of an API, who has this option for an address, and none of a job's.
struct InCall<'a>(&'static str, &'a Cause);

impl fmt::Display for InCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const PROXY: &str = "`HTTPS_PROXY` or `HTTP_PROXY`";
        let Self(option, cause) = *self;
        let at = |peer: &Peer| match peer {
            Peer::Server => format!("`{option}`"),
            Peer::Proxy => PROXY.to_owned(),
        };
        match cause {
            Cause::Lookup(peer, error) => {
                write!(f, "cannot look up the {peer}'s name ({error}); check {} and this machine's DNS", at(peer))
            }
            Cause::Refused(peer) => {
                write!(f, "connection refused; check that the {peer} is running, and the address in {}", at(peer))
            }
            Cause::Socket(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                write!(f, "{cause}; add the plugin's user to the group that owns it")
            }
            Cause::Socket(_) => write!(f, "{cause}; check that the server is running, and the path in `{option}`"),
            Cause::Tunnel(StatusCode::PROXY_AUTHENTICATION_REQUIRED) => {
                write!(f, "the proxy wants a login (status 407); check the one in {PROXY}")
            }
            Cause::NotProxy => write!(f, "the proxy gave no valid answer to a request for a tunnel; check {PROXY}"),
            Cause::Unanswered | Cause::NotHttp => {
                write!(f, "no valid HTTP answer came; check the scheme and port in `{option}`")
            }
            Cause::Tls(Peer::Server, HandshakeError::NotTls) => {
                write!(f, "the server does not speak TLS on this port; check `{option}`")
            }
            Cause::Encoding => f.write_str("the body is compressed with something other than gzip"),
            cause => cause.fmt(f),
        }
    }
}

/// Who is at the other end.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Peer {
    Server,
    Proxy,
}

impl Peer {
    fn option(self) -> &'static str {
        match self {
            Self::Server => "url",
            Self::Proxy => "proxy_url",
        }
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Server => "server",
            Self::Proxy => "proxy",
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum FileProblem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a regular file")]
    NotRegular,
    #[error("it is larger than 1 MiB")]
    TooLarge,
    #[error("it must hold a token, on one line")]
    NoToken,
    #[error("it holds no valid PEM certificate")]
    NoCertificate,
    #[error("it holds no unencrypted PEM private key")]
    NoKey,
    #[error("its line {0} is not a cookie; the fields are domain, subdomains, path, secure, expiry, name and value")]
    NoCookie(usize),
    #[error("it is not the key of `tls_cert`, or one of the two is of an unsupported kind")]
    WrongKey,
}

impl FileProblem {
    pub(crate) fn of(self, option: &'static str, path: impl Into<PathBuf>) -> Cause {
        Cause::File { option, path: path.into(), problem: self }
    }
}

/// A status by its number and standard name. The server's own reason phrase is never shown.
struct Status(StatusCode);

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str())?;
        self.0.canonical_reason().map_or(Ok(()), |reason| write!(f, " ({reason})"))
    }
}

fn advice(status: StatusCode) -> &'static str {
    match status.as_u16() {
        401 => "; check `username` and `password`, or `bearer_token_file`",
        403 => "; check the login, and that the server allows this machine",
        404 => "; check the path in `url`",
        405 => "; check `method`",
        407 => "; check `proxy_username` and `proxy_password`",
        500.. => "; see the server's log",
        _ => ", and only 200 is accepted",
    }
}

fn tunnel_advice(status: StatusCode) -> &'static str {
    match status {
        StatusCode::PROXY_AUTHENTICATION_REQUIRED => advice(status),
        _ => "; check that it allows CONNECT to this host and port",
    }
}
