//! The options of `mysql`.

use std::time::Duration;

use gleaner_sdk::config::{Address, Seconds};
use gleaner_sdk::net::TlsOptions;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::function_options::{FunctionOptions, TopQueries};

/// Queries, connections, InnoDB, replication and users of MySQL, MariaDB or Percona Server.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Config {
    /// The login and the server, as `user:password@tcp(host:port)/` or `user:password@unix(path)/`.
    pub(super) dsn: Address,
    /// An option file whose `[client]` group has the login and the server. It is used in place of `dsn`.
    #[serde(rename = "my.cnf")]
    #[schemars(extend("format" = "path"))]
    pub(super) option_file: String,
    /// How long logging in may take, and how long the server may take to answer. 0 is unlimited.
    pub(super) timeout: Seconds,
    #[serde(flatten)]
    pub(super) tls: TlsOptions,
    pub(super) functions: Functions,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Functions {
    /// Show the strings and comments in statements, and what errors quote. They can hold passwords.
    pub(super) show_values: bool,
    pub(super) top_queries: TopQueries,
    pub(super) deadlock_info: FunctionOptions,
    pub(super) error_info: FunctionOptions,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            dsn: "root@tcp(localhost:3306)/".into(),
            option_file: String::new(),
            timeout: Seconds(Duration::from_secs(1)),
            tls: TlsOptions::default(),
            functions: Functions::default(),
        }
    }
}
