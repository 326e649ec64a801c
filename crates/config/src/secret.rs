//! Credentials.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A password, token or key.
///
/// It has no `Display` and its `Debug` is redacted, so it reaches a message only through [`Secret::expose`]. It does
/// serialise as written, because whoever may edit a job's configuration gets it back whole.
#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[schemars(inline, description = "", extend("format" = "password"))]
pub struct Secret(String);

impl Secret {
    /// Marks `text` as a credential.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The credential itself, for the one place that sends it.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Whether none was given.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(redacted)")
    }
}
