//! Why a pipeline cannot be built, or a source cannot be read.

use std::fmt::Display;

/// It is in our own words, and holds neither a credential nor anything that a source has sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    line: Option<u32>,
    message: String,
}

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self { line: None, message: message.to_string() }
    }

    /// Blames this line, unless one is blamed already.
    pub(crate) fn on(self, line: Option<u32>) -> Self {
        Self { line: self.line.or(line), ..self }
    }

    /// The line at fault in the pipeline's file, if there is one.
    pub fn line(&self) -> Option<u32> {
        self.line
    }
}

impl From<gleaner_config::Error> for Error {
    fn from(error: gleaner_config::Error) -> Self {
        Self::new(&error).on(error.line())
    }
}

impl From<gleaner_net::Error> for Error {
    fn from(error: gleaner_net::Error) -> Self {
        Self::new(error)
    }
}
