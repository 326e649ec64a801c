//! What the options of all kinds have in common.

use std::convert::Infallible;

use gleaner_config::{Decoder, Error, Node, Seconds, Warning};
use gleaner_net::{ApiUrl, TlsOptions};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{Invalid, Service};

const DEFAULT_TIMEOUT: Seconds = Seconds::from_secs(3);

/// The options of one kind of store.
pub(super) trait Options: Serialize + DeserializeOwned + JsonSchema + 'static {
    /// The option that chooses the login. A login's own options are in the map `mode_<its name>`.
    const MODE: &str = "mode";

    fn decoder() -> &'static Decoder<Self>;

    fn transport(&self) -> &Transport;

    /// Checks what the types cannot.
    fn into_service(self) -> Result<Service, Invalid>;

    /// Reads `node`, without the white space around each value.
    fn trimmed(node: &Node) -> Result<(Self, Vec<Warning>), Error> {
        Self::decoder().decode(&trim(node))
    }

    /// `node` with types and defaults, and without the options of logins that it does not use.
    fn written(node: &Node) -> Result<Value, Error> {
        // The mode passes as text, so that a store whose mode is misspelt or a reference can be shown and edited.
        let mode = node.get(Self::MODE).and_then(Node::as_str);
        let rest = if mode.is_some() { &node.without(&[Self::MODE]) } else { node };
        let (options, _) = Self::decoder().decode(rest)?;
        let Ok(Value::Object(mut options)) = serde_json::to_value(options) else { unreachable!("options are a map") };

        let modes = Self::decoder().schema()["properties"][Self::MODE]["enum"].as_array().into_iter().flatten();
        let known = modes.filter_map(Value::as_str).find(|known| mode.is_some_and(|m| known.eq_ignore_ascii_case(m)));
        options.retain(|key, _| match (key.strip_prefix("mode_"), known) {
            (None, _) => true,
            (Some(login), Some(chosen)) => login == chosen,
            (Some(_), None) => node.get(key).is_some_and(|map| !map.is_null()),
        });
        if let Some(mode) = known.or(mode) {
            options.shift_insert(0, Self::MODE.to_owned(), mode.into());
        }
        Ok(options.into())
    }
}

fn trim(node: &Node) -> Node {
    let Ok(trimmed) = node.try_map(|_, child| Ok::<_, Infallible>(trim(child)));
    match node.as_str() {
        Some(text) if text.trim() != text => node.with_text(text.trim()),
        _ => trimmed,
    }
}

/// How a store's requests travel.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Transport {
    /// How long one request may take, from the name look-up to the last byte. 0 means 3 seconds.
    #[serde(deserialize_with = "timeout_or_default")]
    pub(super) timeout: Seconds,
    #[serde(flatten)]
    pub(super) tls: TlsOptions,
}

impl Default for Transport {
    fn default() -> Self {
        Self { timeout: DEFAULT_TIMEOUT, tls: TlsOptions::default() }
    }
}

fn timeout_or_default<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Seconds, D::Error> {
    Seconds::deserialize(deserializer).map(|timeout| if timeout.0.is_zero() { DEFAULT_TIMEOUT } else { timeout })
}

pub(super) fn require(option: &'static str, value: &str) -> Result<(), Invalid> {
    if value.is_empty() { Err(Invalid::new(option, "is not set")) } else { Ok(()) }
}

/// An option that is left empty has its default.
pub(super) fn or_default<'a>(value: &'a str, default: &'a str) -> &'a str {
    if value.is_empty() { default } else { value }
}

/// A URL that paths are added to.
pub(super) fn base_url(option: &'static str, value: &str) -> Result<ApiUrl, Invalid> {
    require(option, value)?;
    let address = ApiUrl::parse(option, value).map_err(|error| Invalid::worded(option, error))?;
    if value.contains(['?', '#']) { Err(Invalid::new(option, "cannot hold `?` or `#`")) } else { Ok(address) }
}
