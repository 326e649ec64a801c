//! What follows a store's name in a reference.

use std::collections::BTreeMap;

use gleaner_config::{Secret, StoreKind};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{ProviderError, azure, gcp, vault};

/// The most bytes in a key. AWS allows the longest names, at 2,048.
const LONGEST: usize = 4096;

/// A secret, and the part of it that is wanted. Keys with the same `document` can share one fetch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) document: String,
    pub(crate) field: Option<String>,
}

impl Key {
    /// Refuses a key that can name no secret of this kind of store.
    pub(crate) fn parse(kind: StoreKind, key: &str) -> Result<Self, ProviderError> {
        if key.len() > LONGEST {
            return Err(ProviderError::new(format_args!("the key is longer than {LONGEST} bytes")));
        }
        let (name, field) = key.split_once('#').unwrap_or((key, ""));
        let field = (!field.is_empty()).then(|| field.to_owned());
        let document = match kind {
            StoreKind::Aws if name.is_empty() => {
                return Err(ProviderError::new("the key must be `<name or ARN>` or `<name or ARN>#<field>`"));
            }
            StoreKind::Vault if field.is_none() => {
                return Err(ProviderError::new("the key must be `<path>#<field>`, such as `kv/data/db#password`"));
            }
            StoreKind::Aws => name.to_owned(),
            StoreKind::Vault => vault::secret_path(name).map(|_| name.to_owned())?,
            StoreKind::Azure => azure::secret_name(key)?.join("/"),
            StoreKind::Gcp => gcp::secret_name(key)?.join("/"),
        };
        Ok(Self { document, field })
    }

    /// The wanted part of a fetched secret. A field that is not text is given as compact JSON.
    pub(crate) fn pick(&self, document: &Secret) -> Result<Secret, ProviderError> {
        let Some(field) = &self.field else { return Ok(document.clone()) };
        let not_object = |_| ProviderError::new("the secret is not a JSON object, so it has no fields");
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(document.expose()).map_err(not_object)?;
        let member = members.get(field).ok_or_else(|| ProviderError::new("the secret has no field of that name"))?;
        Ok(Secret::new(match serde_json::from_str(member.get()) {
            Ok(Value::String(text)) => text,
            Ok(nested @ (Value::Array(_) | Value::Object(_))) => nested.to_string(),
            Err(_) if member.get().starts_with(['"', '[', '{']) => {
                return Err(ProviderError::new("the field is not valid JSON"));
            }
            // As it was spelled, since a long number would lose digits as a float.
            _ => member.get().to_owned(),
        }))
    }
}

/// Whether `name` is one or more ASCII letters, digits and characters of `punctuation`, and not dots alone.
pub(super) fn is_name(name: &str, punctuation: &str) -> bool {
    name.chars().any(|c| c != '.') && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
