//! Spare frame buffers. A fresh buffer costs a page fault for every 4 KiB, which is more than rendering into it.

/// Buffers up to this size are all alike: any of them may serve any small frame.
const SMALL: usize = 256 << 10;
/// How much is kept beside the largest buffer.
const BUDGET: usize = 4 << 20;
const PAGE: usize = 4 << 10;

#[derive(Debug, Default)]
pub(super) struct Pool {
    /// In the order of their return.
    spares: Vec<Spare>,
}

#[derive(Debug)]
struct Spare {
    buffer: Vec<u8>,
    /// Whether it has lain here since the last sweep.
    idle: bool,
}

impl Pool {
    /// An empty buffer for a frame of about this size. A much larger one is left for the job that needs it.
    pub(super) fn take(&mut self, size: usize) -> Vec<u8> {
        let capacities = self.spares.iter().map(|spare| spare.buffer.capacity()).enumerate().rev();
        let fits = capacities.filter(|(_, capacity)| (size..=most_for(size)).contains(capacity));
        match fits.min_by_key(|&(_, capacity)| capacity) {
            Some((index, _)) => self.spares.remove(index).buffer,
            None => Vec::with_capacity(roomy(size)),
        }
    }

    /// Takes back a buffer that still holds its frame.
    pub(super) fn give(&mut self, mut buffer: Vec<u8>) {
        // A job's first frame, with all the definitions, is several times the size of its later ones.
        if buffer.capacity() > most_for(buffer.len()) {
            buffer.shrink_to(roomy(buffer.len()));
        }
        buffer.clear();
        self.spares.push(Spare { buffer, idle: false });
        while self.is_over_budget() {
            self.spares.remove(0);
        }
    }

    /// Frees the buffers that nobody has used since the last sweep.
    pub(super) fn sweep(&mut self) {
        self.spares.retain_mut(|spare| !std::mem::replace(&mut spare.idle, true));
    }

    fn is_over_budget(&self) -> bool {
        let capacities = self.spares.iter().map(|spare| spare.buffer.capacity());
        let (total, largest) = capacities.fold((0, 0), |(total, largest), size| (total + size, size.max(largest)));
        total - largest > BUDGET
    }
}

/// Leaves room for values that gain a digit.
fn roomy(size: usize) -> usize {
    (size + size / 8 + 1).next_multiple_of(PAGE)
}

fn most_for(size: usize) -> usize {
    SMALL.max(2 * size)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Renders a frame where one of `expected` bytes was foreseen, and returns the buffer's address.
    fn cycle(pool: &mut Pool, expected: usize, actual: usize) -> *const u8 {
        let mut buffer = pool.take(expected);
        buffer.resize(actual, 0);
        let address = buffer.as_ptr();
        pool.give(buffer);
        address
    }

    fn held(pool: &Pool) -> usize {
        pool.spares.iter().map(|spare| spare.buffer.capacity()).sum()
    }

    #[test]
    fn jobs_of_different_sizes_each_keep_their_buffer() {
        let mut pool = Pool::default();
        let mut round = || [9_000_000, 500, 1_300_000].map(|size| cycle(&mut pool, size, size + 100));
        assert_eq!(round(), round());
        assert_eq!(pool.spares.len(), 3);
    }

    #[test]
    fn an_oversized_first_frame_is_not_kept() {
        let mut pool = Pool::default();
        cycle(&mut pool, 0, 4_000_000);
        cycle(&mut pool, 4_000_000, 1_300_000);
        assert!((1_300_000..1_500_000).contains(&held(&pool)));
    }

    #[test]
    fn a_burst_leaves_little_behind_and_in_the_end_nothing() {
        let mut pool = Pool::default();
        (0..100).for_each(|_| pool.give(vec![0; 1 << 20]));
        pool.sweep();
        assert_eq!(held(&pool), BUDGET + (1 << 20));
        pool.sweep();
        assert_eq!(held(&pool), 0);
    }
}
