//! A body that may never end.

use std::fmt;

use super::ApiUrl;
use crate::Error;
use crate::response::Response;

/// The body of an answer to [`ApiClient::open`](crate::ApiClient::open). Dropping it hangs up.
pub struct Body {
    pub(super) address: ApiUrl,
    pub(super) response: Response,
}

impl Body {
    /// Waits for the next piece, with no limit of time, and passes it to `sink`. `None` is the end of the body.
    ///
    /// Nothing is lost if this is dropped while it waits.
    pub async fn read<T>(&mut self, sink: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, Error> {
        let chunk = self.response.chunk().await.map_err(|cause| self.address.blame(cause))?;
        Ok(chunk.map(|chunk| sink(&chunk)))
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").field("address", &self.address).finish_non_exhaustive()
    }
}
