//! Reading a file without being held up or swamped by it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::diagnostic::Error;
use crate::limits::{MAX_FILE_BYTES, check_length};

/// Reads a regular file of at most [`MAX_FILE_BYTES`], following symbolic links.
pub fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    read(path).map_err(|cause| Error::unplaced(format_args!("cannot be read: {cause}")))
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a named pipe would wait for a writer.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    check_length(&bytes).map_err(io::Error::other)?;
    Ok(bytes)
}
