//! Reading a file, within limits.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use gleaner_net::Blocking;
use tokio::time::timeout;

use crate::error::Cause;
use crate::{MAX_BYTES, MAX_TIME};

/// The bytes of a regular file.
pub(crate) async fn read(path: &Path, blocking: Blocking) -> Result<Vec<u8>, Cause> {
    let path = path.to_owned();
    timeout(MAX_TIME, blocking.run(move || read_now(&path))).await.map_err(|_| Cause::TimedOut)??
}

fn read_now(path: &Path) -> Result<Vec<u8>, Cause> {
    // Asked first, because opening a pipe waits for a writer and opening a device can act on it.
    if !fs::metadata(path)?.is_file() {
        return Err(Cause::NotRegular);
    }
    let mut content = Vec::new();
    let length = File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut content)?;
    if length > MAX_BYTES { Err(Cause::TooLarge) } else { Ok(content) }
}
