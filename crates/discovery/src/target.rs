//! What a discoverer finds.

use crate::value::Value;

/// Something that rules may make jobs for.
#[derive(Clone, Debug, Hash, PartialEq)]
pub(crate) struct Target {
    /// What templates know as `.TUID`.
    pub(crate) id: String,
    /// A [record](Value::record) of all its other fields but `.Hash`.
    pub(crate) fields: Value,
}

/// Targets that come and go together, such as the ports of one pod. Keep it small: a change renders all of it.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Group {
    /// Tells it from the feed's other groups. It is the same in every process, since it also picks the replica.
    pub(crate) key: String,
    /// How the source of its jobs begins, such as `discoverer=docker,container=a,image=b`.
    pub(crate) source: String,
    pub(crate) targets: Vec<Target>,
}
