//! Keeping a job's credentials off its charts, should a target repeat them.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

type Rewrite = dyn Fn(&str) -> Cow<'_, str> + Send + Sync;

/// Rewrites each name and label on first sight.
#[derive(Clone)]
pub(crate) struct Mask(pub(crate) Arc<Rewrite>);

impl Mask {
    pub(crate) fn over<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.0(text)
    }

    pub(crate) fn apply(&self, text: &mut Cow<'_, str>) {
        if let Cow::Owned(masked) = self.over(text) {
            *text = masked.into();
        }
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Mask")
    }
}
