//! Spare buffers. A fresh buffer costs a page fault for every 4 KiB, which is more than rendering into it.

/// About how much is rendered, and written, at a time.
pub(super) const PART: usize = 128 << 10;
/// A part ends with a whole chart.
const CAPACITY: usize = PART + PART / 4;
const MAX_SPARES: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Pool(Vec<Vec<u8>>);

impl Pool {
    /// An empty buffer: the one that was used last, and so is the likeliest to be in the processor's cache.
    pub(super) fn take(&mut self) -> Vec<u8> {
        self.0.pop().unwrap_or_else(|| Vec::with_capacity(CAPACITY))
    }

    /// Takes a buffer back, unless it has outgrown the others or there are enough.
    pub(super) fn give(&mut self, mut buffer: Vec<u8>) {
        if buffer.capacity() == CAPACITY && self.0.len() < MAX_SPARES {
            buffer.clear();
            self.0.push(buffer);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_comes_back_empty() {
        let mut pool = Pool::default();
        let mut buffer = pool.take();
        buffer.resize(PART + 500, 0);
        let address = buffer.as_ptr();
        pool.give(buffer);
        let again = pool.take();
        assert_eq!((again.as_ptr(), again.len()), (address, 0));
    }

    #[test]
    fn a_burst_leaves_little_behind() {
        let mut pool = Pool::default();
        pool.give(vec![0; 9 << 20]);
        (0..100).for_each(|_| pool.give(Vec::with_capacity(CAPACITY)));
        assert_eq!(pool.0.iter().map(Vec::capacity).sum::<usize>(), MAX_SPARES * CAPACITY);
    }
}
