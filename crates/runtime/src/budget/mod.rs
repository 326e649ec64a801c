//! To be written.

use crate::Error;

/// Its part of an [`OwnerBuilder`](crate::OwnerBuilder).
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {}

/// Its part of what all contexts of an owner share.
pub(crate) struct Shared {}

impl Settings {
    /// Checks the settings. It starts no thread.
    pub(crate) fn build(&self) -> Result<Shared, Error> {
        Ok(Shared {})
    }
}
