//! The options of `redis`.

use std::time::Duration;

use gleaner_sdk::config::{Address, Seconds, Secret, Username};
use gleaner_sdk::net::TlsOptions;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::function_options::TopQueries;

/// Clients, memory, commands, keys, persistence and replication of Redis or Valkey.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Config {
    /// `redis://host:port`, `rediss://host:port` for TLS, or `unix:///path`. A `user:password@` may follow the `//`.
    pub(super) address: Address,
    /// How long connecting may take, and then each answer. 0 is unlimited.
    pub(super) timeout: Seconds,
    /// The ACL user, unless `address` names one.
    pub(super) username: Username,
    /// The password, unless `address` has one.
    pub(super) password: Secret,
    /// How many PINGs each collection times, one after the other.
    pub(super) ping_samples: u16,
    #[serde(flatten)]
    pub(super) tls: TlsOptions,
    pub(super) functions: FunctionsConfig,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct FunctionsConfig {
    /// Show the arguments of each command after its first. They can hold passwords.
    pub(super) show_values: bool,
    pub(super) top_queries: TopQueries,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            address: "redis://@localhost:6379".into(),
            timeout: Seconds(Duration::from_secs(1)),
            username: Username::default(),
            password: Secret::default(),
            ping_samples: 5,
            tls: TlsOptions::default(),
            functions: FunctionsConfig::default(),
        }
    }
}
