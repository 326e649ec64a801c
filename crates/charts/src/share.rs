//! One copy of equal values.
//!
//! The series of a target repeat their labels, and like targets have the same metrics, charts and dimensions. Jobs run
//! on a few threads, so a list for each thread finds nearly all of that without a lock.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Weak};

use foldhash::HashMap;

thread_local! {
    /// By a hash of type and value. Of two values with one hash, the later is listed.
    static LISTED: RefCell<HashMap<u64, Weak<dyn Any + Send + Sync>>> = RefCell::default();
}

/// An equal value that is still in use, or else this one.
pub(crate) fn share<T: Any + Eq + Hash + Send + Sync>(value: T) -> Arc<T> {
    LISTED.with_borrow_mut(|listed| {
        let hash = listed.hasher().hash_one((TypeId::of::<T>(), &value));
        let earlier = listed.get(&hash).and_then(|earlier| earlier.upgrade()?.downcast::<T>().ok());
        if let Some(earlier) = earlier.filter(|earlier| **earlier == value) {
            return earlier;
        }
        if listed.len() == listed.capacity() {
            listed.retain(|_, value| value.strong_count() > 0);
            // Room for half as many again keeps the sweeps rare.
            listed.reserve(listed.len() / 2);
        }
        let value = Arc::new(value);
        listed.insert(hash, Arc::<T>::downgrade(&value));
        value
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_are_one_while_it_is_in_use() {
        let first = share("rye".to_owned());
        assert!(Arc::ptr_eq(&first, &share("rye".to_owned())));
        assert_eq!((share("oat".to_owned()).as_str(), *share("rye")), ("oat", "rye"));
        let gone = Arc::downgrade(&first);
        drop(first);
        assert_eq!((gone.strong_count(), share("rye".to_owned()).as_str()), (0, "rye"));
    }
}
