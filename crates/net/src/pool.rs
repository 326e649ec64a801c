//! Spare things that are costly to make.

use std::sync::{Mutex, PoisonError};

/// How many spares a pool keeps. A burst makes more, and they are freed after it.
const SPARES: usize = 16;

/// Hands out the spare that came back last, which is the likeliest to be in the CPU's cache.
pub(crate) struct Pool<T>(Mutex<Vec<T>>);

impl<T> Pool<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(crate) fn take(&self) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }

    pub(crate) fn put(&self, spare: T) {
        let mut spares = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if spares.len() < SPARES {
            spares.push(spare);
        }
    }
}
