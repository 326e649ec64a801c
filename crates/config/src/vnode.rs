//! Virtual nodes.

use std::collections::BTreeMap;

/// A host that jobs can file their charts under.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vnode {
    /// What jobs call it.
    pub name: String,
    /// What the dashboard calls it.
    pub hostname: String,
    /// A UUID, as it was written.
    pub guid: String,
    /// The host's labels.
    pub labels: BTreeMap<String, String>,
}
