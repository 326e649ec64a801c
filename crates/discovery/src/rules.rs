//! From a target to jobs.

use gleaner_config::{Job, Rule};

use crate::target::Target;
use crate::{Error, Process};

/// How far the text of a discoverer's targets is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trust {
    /// It is inert.
    Inert,
    /// It is inert, and cannot name a program, a local file or a socket.
    Remote,
    /// It can name those, and can hold `env` and `store` references.
    References,
}

/// A pipeline's rules, compiled.
#[derive(Debug)]
pub(crate) struct Rules;

impl Rules {
    /// Fails if a template does not parse. Any other mistake, such as a field that is not among `fields`, is returned
    /// as a warning. A field of a field is given as `Credential.Name`.
    pub(crate) fn compile(_rules: &[Rule], _fields: &[&str], _trust: Trust) -> Result<(Self, Vec<Error>), Error> {
        Ok((Self, Vec::new()))
    }

    /// Whether any rule can see this field of a target.
    pub(crate) fn read(&self, _field: &str) -> bool {
        true
    }

    /// Adds the jobs for `target` to `jobs`, in written order. `complain` hears of each rule that has failed on it.
    pub(crate) fn render(
        &self,
        _target: &Target,
        _process: &dyn Process,
        _jobs: &mut Vec<Job>,
        _complain: &mut dyn FnMut(Error),
    ) {
    }
}
