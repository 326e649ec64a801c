//! Secret stores, as files and references name them.

use std::fmt;

use crate::diagnostic::Error;
use crate::files::check_name_length;
use crate::node::Node;
use crate::peer::Peer;

/// The services that a store can stand for, in the order of their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum StoreKind {
    /// AWS Secrets Manager.
    Aws,
    /// Azure Key Vault.
    Azure,
    /// GCP Secret Manager.
    Gcp,
    /// HashiCorp Vault.
    Vault,
}

impl StoreKind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Aws, Self::Azure, Self::Gcp, Self::Vault];

    pub(crate) const UNKNOWN: &str = "a store's kind must be `aws-sm`, `azure-kv`, `gcp-sm` or `vault`";

    /// The kind that is written as `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// How it is written.
    pub fn name(self) -> &'static str {
        match self {
            Self::Aws => "aws-sm",
            Self::Azure => "azure-kv",
            Self::Gcp => "gcp-sm",
            Self::Vault => "vault",
        }
    }
}

impl fmt::Display for StoreKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A store's identity, shown as `<kind>:<name>`, after its peer's name if it has one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StoreId {
    /// The service.
    pub kind: StoreKind,
    /// The operator's name for this store.
    pub name: String,
    /// The plugin that it is borrowed from, for the modules that are taken from there.
    pub peer: Option<Peer>,
}

impl StoreId {
    /// Refuses a name that is empty, or could not stand in an id or a reference. Nothing is cleaned.
    pub fn new(kind: StoreKind, name: &str) -> Result<Self, Error> {
        check_name_length(name)?;
        let is_unfit = |c: &char| matches!(c, ':' | '=' | '\'' | '"' | '\\') || c.is_control() || c.is_whitespace();
        match name.chars().find(is_unfit) {
            Some(unfit) => Err(Error::unplaced(format_args!("a store's name cannot hold {unfit:?}"))),
            None if name.is_empty() => Err(Error::unplaced("a store needs a `name`")),
            None => Ok(Self { kind, name: name.to_owned(), peer: None }),
        }
    }
}

impl fmt::Display for StoreId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.peer.iter().try_for_each(|peer| write!(f, "{peer}:"))?;
        write!(f, "{}:{}", self.kind, self.name)
    }
}

/// One store as it was written. What its options mean is for its kind to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Store {
    /// Its kind and name.
    pub id: StoreId,
    /// A map of all its other keys.
    pub options: Node,
}

impl Store {
    /// The keys of a store that are not its kind's.
    pub const KEYS: &[&str] = &["name", "kind"];

    /// Takes the options from a map. `id` says which store is meant, so `name` and `kind` in the map are ignored.
    pub fn new(id: StoreId, map: &Node) -> Self {
        Self { id, options: map.without(Self::KEYS).without(crate::CommonKeys::BOOKKEEPING) }
    }
}
