//! Logins, as header values.

use std::io::ErrorKind;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::error::{Cause, FileProblem};
use crate::file;

/// Where Kubernetes mounts a pod's tokens. Stock jobs name files there, and must also work outside a cluster.
const POD_SECRETS: &str = "/var/run/secrets";

/// Basic authentication, unless both parts are empty.
pub(crate) fn basic(username: impl AsRef<[u8]>, password: impl AsRef<[u8]>) -> Option<HeaderValue> {
    let pair = [username.as_ref(), password.as_ref()].join(&b':');
    if pair == b":" {
        return None;
    }
    sensitive(format!("Basic {}", BASE64_STANDARD.encode(pair)).as_bytes())
}

/// Basic authentication from the `user:password@` of a URL.
pub(crate) fn in_url(url: &Url) -> Option<HeaderValue> {
    let decode = |text| percent_decode_str(text).collect::<Vec<u8>>();
    basic(decode(url.username()), decode(url.password().unwrap_or_default()))
}

/// Reads a bearer token, and blocks.
pub(crate) fn bearer(path: &Path, in_kubernetes: bool) -> Result<Option<HeaderValue>, Cause> {
    let optional = !in_kubernetes && path.starts_with(POD_SECRETS);
    let header = match file::read_small(path) {
        Err(FileProblem::Io(error)) if optional && error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(problem) => Err(problem),
        Ok(content) => match content.trim_ascii() {
            [] => Err(FileProblem::NoToken),
            token => sensitive(&[b"Bearer ", token].concat()).ok_or(FileProblem::NoToken),
        },
    };
    header.map(Some).map_err(|problem| problem.of("bearer_token_file", path))
}

/// A value that `Debug` hides and HTTP/2 does not index. `None` if it has a line break or another control character.
pub(crate) fn sensitive(value: &[u8]) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_bytes(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_pod_token_is_an_error_only_in_a_cluster() {
        let path = Path::new("/var/run/secrets/gleaner-test/absent");
        assert!(matches!(bearer(path, false), Ok(None)));
        assert!(bearer(path, true).is_err());
        assert!(bearer(Path::new("/var/run/secrets-gleaner-test/absent"), false).is_err());
    }
}
