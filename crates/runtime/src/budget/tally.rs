//! The totals of a snapshot. An event is counted once, where it happens, and a snapshot adds up the subtree, so the
//! cost of counting does not grow with depth.

use crate::sync::primitives::atomic::AtomicU64;
use crate::sync::{Arc, Mutex, Ordering};

#[derive(Clone, Copy)]
pub(super) enum Event {
    Admitted,
    Refused,
    Throttled,
    Dropped,
    Coalesced,
    ClosedAsSlow,
}

const EVENTS: usize = Event::ClosedAsSlow as usize + 1;

/// Aligned so that it shares no cache line with a neighbour that is only read.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Tally {
    counts: [AtomicU64; EVENTS],
    children: Mutex<Vec<Arc<Tally>>>,
}

impl Tally {
    #[inline]
    pub(super) fn add(&self, event: Event, times: usize) {
        self.counts[event as usize].fetch_add(times as u64, Ordering::Relaxed);
    }

    /// The tally of a new level under this one.
    pub(super) fn child(&self) -> Arc<Self> {
        let mut children = self.children.lock();
        // Before the list grows, the counts of the levels that are gone become our own.
        if children.len() == children.capacity() {
            for gone in children.extract_if(.., |child| Arc::get_mut(child).is_some()) {
                for (own, theirs) in self.counts.iter().zip(gone.totals()) {
                    own.fetch_add(theirs, Ordering::Relaxed);
                }
            }
            let alive = children.len();
            children.reserve(alive);
        }
        children.push_mut(Arc::default()).clone()
    }

    /// The counts here and below, in the order of [`Event`].
    pub(super) fn totals(&self) -> [u64; EVENTS] {
        let children = self.children.lock();
        let own = self.counts.each_ref().map(|count| count.load(Ordering::Relaxed));
        children
            .iter()
            .map(|child| child.totals())
            .fold(own, |sum, more| std::array::from_fn(|nth| sum[nth] + more[nth]))
    }
}
