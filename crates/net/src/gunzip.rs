//! Gzip, a step at a time. The library's own readers and writers cannot pause in the middle of a bomb.

use flate2::{Decompress, FlushDecompress, Status};

use crate::error::Cause;

/// The largest window, which reads every gzip stream.
const WINDOW_BITS: u8 = 15;

/// Inflates any number of gzip members, one after the other.
#[derive(Default)]
pub(crate) struct Gunzip {
    /// The member that has begun and not ended.
    member: Option<Box<Decompress>>,
    /// Whether the last step stopped for lack of room.
    output_pending: bool,
}

impl Gunzip {
    pub(crate) fn has_work(&self, input: &[u8]) -> bool {
        self.output_pending || !input.is_empty()
    }

    /// Returns how many bytes it has read, and how many written.
    pub(crate) fn step(&mut self, input: &[u8], output: &mut [u8]) -> Result<(usize, usize), Cause> {
        let member = self.member.get_or_insert_with(|| Box::new(Decompress::new_gzip(WINDOW_BITS)));
        let (read, written) = (member.total_in(), member.total_out());
        let status = member.decompress(input, output, FlushDecompress::None).map_err(|_| Cause::Gzip)?;
        let (read, written) = ((member.total_in() - read) as usize, (member.total_out() - written) as usize);
        if status == Status::StreamEnd {
            self.member = None;
        }
        self.output_pending = self.member.is_some() && written == output.len();
        Ok((read, written))
    }

    /// Fails if the input ended within a member.
    pub(crate) fn finish(self) -> Result<(), Cause> {
        self.member.map_or(Ok(()), |_| Err(Cause::Gzip))
    }
}
