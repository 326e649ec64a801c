//! A container's variables, from its own spec and from the ConfigMaps and Secrets that it names.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use gleaner_template::Value;
use tokio::time::Instant;

use super::api::{Api, Failure, Request, Verb};
use super::objects::{Container, Import, Reference, Store, ValueFrom, Variable, is_name, parse};
use crate::Error;

/// How long changes are gathered after a read, so that a rollout does not cost a request for each pod.
const REST: Duration = Duration::from_secs(1);

/// The cache starts afresh beyond this many bytes, of which each entry counts for some more than it holds.
const MOST_CACHED: usize = 16 << 20;
const ENTRY: usize = 256;

type Data = BTreeMap<String, Value>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    ConfigMap,
    Secret,
}

/// Reads each ConfigMap and Secret once for a list, or for a batch of changes.
#[derive(Default)]
pub(super) struct Environments {
    /// By kind, namespace and name. A refusal is kept too.
    cache: HashMap<(Kind, String, String), Result<Data, Error>>,
    cached: usize,
    last_read: Option<Instant>,
}

impl Environments {
    /// When it may read again, if it has read at all.
    pub(super) fn due(&self) -> Option<Instant> {
        self.last_read.map(|at| at + REST)
    }

    pub(super) fn forget(&mut self) {
        (self.cache, self.cached) = Default::default();
    }

    pub(super) async fn of(&mut self, container: &Container<'_>, namespace: &str, api: &Api) -> Result<Value, Failure> {
        let mut variables = Data::new();
        for Import { prefix, config_map_ref, secret_ref } in container.env_from.iter() {
            if let Some((kind, Reference { name, .. })) = either(config_map_ref, secret_ref) {
                let data = self.data(kind, namespace, name, api).await?;
                variables.extend(data.iter().map(|(key, value)| ([&**prefix, key].concat(), value.clone())));
            }
        }
        for Variable { name, value, value_from } in container.env.iter() {
            let ValueFrom { config_map_key_ref, secret_key_ref } = value_from;
            let value = match either(config_map_key_ref, secret_key_ref) {
                _ if name.is_empty() || name.contains('$') => None,
                _ if !value.is_empty() => Some(Value::from(&**value)),
                Some((kind, from)) => self.data(kind, namespace, &from.name, api).await?.get(&*from.key).cloned(),
                None => None,
            };
            variables.extend(value.map(|value| (name.to_string(), value)));
        }
        Ok(Value::map(variables))
    }

    async fn data(&mut self, kind: Kind, namespace: &str, name: &str, api: &Api) -> Result<&Data, Failure> {
        let key = (kind, namespace.to_owned(), name.to_owned());
        if !self.cache.contains_key(&key) {
            let (data, size) = match fetch(kind, namespace, name, api).await {
                Ok(json) => (Ok(decode(kind, &json)?), json.len()),
                Err(Failure::Missing) => (Ok(Data::new()), 0),
                Err(Failure::Forbidden(error)) => {
                    (Err(Error::new(format_args!("a rule reads `.Env`, but {error}"))), 0)
                }
                Err(failure) => return Err(failure),
            };
            if self.cached > MOST_CACHED {
                self.forget();
            }
            self.cached += size + ENTRY;
            self.last_read = Some(Instant::now());
            self.cache.insert(key.clone(), data);
        }
        self.cache[&key].as_ref().map_err(|error| Failure::Forbidden(error.clone()))
    }
}

fn either<'r, 'a>(
    config_map: &'r Option<Reference<'a>>,
    secret: &'r Option<Reference<'a>>,
) -> Option<(Kind, &'r Reference<'a>)> {
    Some(Kind::ConfigMap).zip(config_map.as_ref()).or(Some(Kind::Secret).zip(secret.as_ref()))
}

async fn fetch(kind: Kind, namespace: &str, name: &str, api: &Api) -> Result<Vec<u8>, Failure> {
    // An empty name, for one, would make this a request for all of them.
    if !is_name(namespace) || !is_name(name) {
        return Err(Failure::Missing);
    }
    let resource = match kind {
        Kind::ConfigMap => "configmaps",
        Kind::Secret => "secrets",
    };
    api.get(&Request::new(Verb::Get, resource, Some(namespace)).named(name)).await
}

fn decode(kind: Kind, json: &[u8]) -> Result<Data, Error> {
    let value = |text: &str| match kind {
        Kind::ConfigMap => Some(text.into()),
        Kind::Secret => Some(Value::from(&*String::from_utf8_lossy(&BASE64_STANDARD.decode(text).ok()?))),
    };
    let entries = parse::<Store>(json)?.data.into_iter();
    Ok(entries.filter_map(|(key, text)| Some((key.to_string(), value(&text.unwrap_or_default())?))).collect())
}
