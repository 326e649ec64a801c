//! Local files: as targets, and as the source of tokens and keys.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gleaner_runtime::Isolated;

use crate::Error;
use crate::body::Outlet;
use crate::deadline::within;
use crate::error::{Cause, FileProblem};

/// The most that a token, certificate or key file may hold.
const SMALL: usize = 1 << 20;

/// How much of a target one blocking call reads.
const CHUNK: usize = 256 << 10;

/// Passes a regular file to `sink` in chunks, as [`HttpClient::stream`](crate::HttpClient::stream) does a body.
///
/// Fails past `limit` bytes, or after `timeout` unless that is zero. Errors point at `option`.
pub async fn stream_file(
    option: &'static str,
    path: &Path,
    isolated: &Isolated,
    timeout: Duration,
    limit: u64,
    sink: impl FnMut(&[u8]) + Send,
) -> Result<(), Error> {
    let mut outlet = Outlet::new(limit, sink);
    let copy = async {
        let mut reader = Reader { path: path.to_owned(), file: None, chunk: Vec::new() };
        loop {
            reader = isolated.run(|| reader.advance()).await?.map_err(|problem| problem.of(option, path))?;
            outlet.deliver(&reader.chunk)?;
            if reader.chunk.len() < CHUNK {
                return Ok::<_, Cause>(());
            }
        }
    };
    Ok(within(timeout, copy).await?)
}

/// Travels to the blocking thread and back, once for each chunk.
struct Reader {
    path: PathBuf,
    file: Option<File>,
    chunk: Vec<u8>,
}

impl Reader {
    fn advance(mut self) -> Result<Self, FileProblem> {
        let file = self.file.take().map_or_else(|| open_regular(&self.path), Ok)?;
        self.chunk.clear();
        self.chunk.reserve(CHUNK);
        (&file).take(CHUNK as u64).read_to_end(&mut self.chunk)?;
        // Closing can block too, so a finished file is closed on this thread.
        self.file = (self.chunk.len() == CHUNK).then_some(file);
        Ok(self)
    }
}

/// Reads the token or key file that `option` names: a regular file of at most 1 MiB.
///
/// Fails after `timeout` unless that is zero.
pub async fn read_small_file(
    option: &'static str,
    path: &Path,
    isolated: &Isolated,
    timeout: Duration,
) -> Result<Vec<u8>, Error> {
    let path = path.to_owned();
    let read = isolated.run(move || read_small(&path).map_err(|problem| problem.of(option, path)));
    Ok(within(timeout, async { read.await? }).await?)
}

/// Reads a token, certificate or key file, less the byte order mark that an editor may have given it, and blocks.
pub(crate) fn read_small(path: &Path) -> Result<Vec<u8>, FileProblem> {
    let mut content = Vec::new();
    open_regular(path)?.take(SMALL as u64 + 1).read_to_end(&mut content)?;
    if content.len() > SMALL {
        return Err(FileProblem::TooLarge);
    }
    Ok(content.strip_prefix("\u{feff}".as_bytes()).map(<[u8]>::to_vec).unwrap_or(content))
}

fn open_regular(path: &Path) -> Result<File, FileProblem> {
    // Asked first, because opening a pipe waits for a writer and opening a device can act on it.
    if fs::metadata(path)?.is_file() { Ok(File::open(path)?) } else { Err(FileProblem::NotRegular) }
}
