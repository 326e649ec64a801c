//! From the bytes of a response to the caller's sink: decoding, the limit, and fairness to other tasks.

use flate2::{Decompress, FlushDecompress, Status};
use gleaner_runtime::yield_now;
use http::HeaderMap;
use http::header::CONTENT_ENCODING;

use crate::error::Cause;
use crate::pool::Pool;
use crate::response::Response;

/// How many bytes are handled before other tasks get a turn. A sender that outpaces us never makes us wait.
const TURN: usize = 256 << 10;

/// What a step costs beside its bytes, so that a flood of tiny chunks or empty gzip members takes turns too.
const STEP: usize = 1 << 10;

/// Inflating copies the last 32 KiB of each output aside, so a much smaller buffer would copy everything twice.
const INFLATE_BUFFER: usize = 128 << 10;

/// The largest window, which reads every gzip stream.
const WINDOW_BITS: u8 = 15;

/// The caller's sink, behind its limit.
pub(crate) struct Outlet<S> {
    sink: S,
    limit: u64,
    delivered: u64,
    spent: usize,
}

impl<S: FnMut(&[u8])> Outlet<S> {
    pub(crate) fn new(limit: u64, sink: S) -> Self {
        Self { sink, limit, delivered: 0, spent: 0 }
    }

    pub(crate) fn deliver(&mut self, chunk: &[u8]) -> Result<(), Cause> {
        self.delivered += chunk.len() as u64;
        if self.delivered > self.limit {
            return Err(Cause::TooLarge(self.limit));
        }
        if !chunk.is_empty() {
            (self.sink)(chunk);
        }
        Ok(())
    }

    /// Delivers the whole of a response's body, decoded.
    pub(crate) async fn drain(&mut self, response: &mut Response, buffers: &Pool<Box<[u8]>>) -> Result<(), Cause> {
        // Header values point into the read buffer, which can be reused only once they are gone.
        let gzip = is_gzip(&std::mem::take(&mut response.headers))?;
        let mut member = None;
        while let Some(chunk) = response.chunk().await? {
            let mut rest = &chunk[..];
            let mut more = true;
            while more {
                let handled;
                (handled, more) = if gzip {
                    self.inflate(&mut member, &mut rest, buffers)?
                } else {
                    self.deliver(rest).map(|()| (rest.len(), false))?
                };
                self.spend(handled).await;
            }
        }
        member.map_or(Ok(()), |_| Err(Cause::Gzip))
    }

    /// Inflates and delivers at most one buffer. Returns the bytes handled, and whether `input` can give more.
    fn inflate(
        &mut self,
        member: &mut Option<Box<Decompress>>,
        input: &mut &[u8],
        buffers: &Pool<Box<[u8]>>,
    ) -> Result<(usize, bool), Cause> {
        let mut buffer = buffers.take().unwrap_or_else(|| vec![0; INFLATE_BUFFER].into());
        let state = member.get_or_insert_with(|| Box::new(Decompress::new_gzip(WINDOW_BITS)));
        let (read, written) = (state.total_in(), state.total_out());
        let status = state.decompress(input, &mut buffer, FlushDecompress::None).map_err(|_| Cause::Gzip)?;
        let (read, written) = ((state.total_in() - read) as usize, (state.total_out() - written) as usize);
        *input = &input[read..];
        if status == Status::StreamEnd {
            *member = None;
        }
        self.deliver(&buffer[..written])?;
        buffers.put(buffer);
        Ok((read + written, !input.is_empty() || (member.is_some() && written == INFLATE_BUFFER)))
    }

    async fn spend(&mut self, bytes: usize) {
        self.spent += bytes + STEP;
        if self.spent >= TURN {
            self.spent = 0;
            yield_now().await;
        }
    }
}

fn is_gzip(headers: &HeaderMap) -> Result<bool, Cause> {
    let encoding = headers.get(CONTENT_ENCODING).map_or(&[][..], |value| value.as_bytes());
    let is_any = |names: &[&str]| names.iter().any(|name| encoding.eq_ignore_ascii_case(name.as_bytes()));
    if is_any(&["br", "compress", "deflate", "zstd"]) {
        return Err(Cause::Encoding);
    }
    // Any other word is taken for no encoding: some servers put a character set here.
    Ok(is_any(&["gzip", "x-gzip"]))
}
