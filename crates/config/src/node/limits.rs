//! How large a document may be. Aliases count as if they had been written out.

use std::ops::Sub;

/// The largest file or payload that is read.
pub const MAX_FILE_BYTES: usize = 8 << 20;
/// How deep lists and maps may nest, with aliases written out.
pub const MAX_DEPTH: usize = 64;
/// How many keys and values a document may hold, with aliases written out.
pub const MAX_VALUES: usize = 500_000;
/// How much text a document may hold, with aliases written out.
pub const MAX_UNFOLDED_BYTES: usize = 16 << 20;
/// The longest name of a job, a store, a pipeline or a host. The daemon sends it back in the line of each command.
pub const MAX_NAME_BYTES: usize = 255;

/// The limit that a document has passed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Exceeded {
    #[error("larger than {} MiB; split it up", MAX_FILE_BYTES >> 20)]
    FileBytes,
    #[error("lists and maps nest more than {MAX_DEPTH} deep")]
    Depth,
    #[error(
        "more than {MAX_VALUES} values or {} MiB of text, counting each use of an alias; split it up",
        MAX_UNFOLDED_BYTES >> 20
    )]
    Size,
}

pub(crate) fn check_length(bytes: &[u8]) -> Result<(), Exceeded> {
    if bytes.len() > MAX_FILE_BYTES { Err(Exceeded::FileBytes) } else { Ok(()) }
}

pub(super) fn check_depth(depth: usize) -> Result<(), Exceeded> {
    if depth > MAX_DEPTH { Err(Exceeded::Depth) } else { Ok(()) }
}

/// The size of a document or of a part of one.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    values: usize,
    bytes: usize,
}

impl Size {
    /// One key or value, not counting what is inside it.
    pub(super) fn one(text: &str) -> Self {
        Self { values: 1, bytes: text.len() }
    }

    pub(super) fn grow(&mut self, more: Self) -> Result<(), Exceeded> {
        *self = Self { values: self.values + more.values, bytes: self.bytes + more.bytes };
        if self.values > MAX_VALUES || self.bytes > MAX_UNFOLDED_BYTES { Err(Exceeded::Size) } else { Ok(()) }
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self { values: self.values - earlier.values, bytes: self.bytes - earlier.bytes }
    }
}
