//! Where a call goes.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Position, Url};

use crate::error::Cause;
use crate::route::Endpoint;
use crate::{Error, RedactedUrl};

/// What is encoded in a segment of a path. The punctuation that is left has no meaning there, and some servers
/// want it as it is.
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b':')
    .remove(b'@')
    .remove(b'+')
    .remove(b'=')
    .remove(b',');

/// An HTTP or HTTPS URL, and the option or variable that sets it.
///
/// Errors and `Debug` show only its scheme, host and port, since in some APIs the path is a credential.
#[derive(Clone)]
pub struct ApiUrl {
    option: &'static str,
    pub(crate) server: Endpoint,
    pub(crate) socket: Option<Arc<Path>>,
    pub(crate) url: Url,
    pub(crate) bypasses_proxies: bool,
}

impl ApiUrl {
    /// Parses the value of `option`. Calls to it go through the proxy that the environment names.
    pub fn parse(option: &'static str, text: &str) -> Result<Self, Error> {
        let (server, url) = Endpoint::parse(option, text)?;
        Ok(Self { option, server, socket: None, url, bypasses_proxies: false })
    }

    /// The root of a server that speaks plain HTTP on the Unix socket that `option` names.
    pub fn socket(option: &'static str, path: &Path) -> Self {
        let root = Self::parse(option, "http://localhost").expect("this is a valid URL");
        Self { socket: Some(path.into()), ..root.direct() }
    }

    /// The same address, never reached through a proxy.
    #[must_use]
    pub fn direct(self) -> Self {
        Self { bypasses_proxies: true, ..self }
    }

    /// An address below this one. Each segment is encoded as text, and `.` and `..` are left out, so none can climb.
    #[must_use]
    pub fn join<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Self {
        let mut path = self.path().trim_end_matches('/').to_owned();
        for segment in segments.into_iter().filter(|segment| !matches!(*segment, "." | "..")) {
            path.push('/');
            path.extend(utf8_percent_encode(segment, SEGMENT));
        }
        let mut below = self.clone();
        below.url.set_path(&path);
        below
    }

    /// Adds to the query, as text.
    #[must_use]
    pub fn with_query(mut self, name: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(name, value);
        self
    }

    /// The host and any port, as the `Host` header has them.
    pub fn authority(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterPort]
    }

    /// Whether it is an HTTPS address.
    pub fn is_secure(&self) -> bool {
        self.server.tls
    }

    /// The path, as it is sent.
    pub fn path(&self) -> &str {
        self.url.path()
    }

    pub(super) fn blame(&self, cause: Cause) -> Error {
        Cause::Call(self.option, Box::new(cause)).at(&self.origin())
    }

    fn origin(&self) -> RedactedUrl {
        self.socket.as_deref().map_or_else(|| RedactedUrl::origin(&self.url), RedactedUrl::socket)
    }
}

impl fmt::Debug for ApiUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.origin().fmt(f)
    }
}
