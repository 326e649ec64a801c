//! The options of `postgres`.

use gleaner_sdk::cloud::CloudAuth;
use gleaner_sdk::config::{Address, Seconds, SimplePatterns};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::function_options::{FunctionOptions, TopQueries};

const BOUNDS: [f64; 6] = [0.1, 0.5, 1.0, 2.5, 5.0, 10.0];

/// Connections, transactions, locks, replication, databases, tables and indexes of PostgreSQL.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Config {
    /// The server and the login, as a `postgres://` URL or as `keyword=value` pairs.
    pub(super) dsn: Address,
    /// How long a login or one round of queries may take. The server ends a slower query too. 0 is unlimited.
    pub(super) timeout: Seconds,
    /// Simple patterns for the databases whose tables and indexes are charted, besides the one in `dsn`. Each takes a
    /// connection.
    pub(super) collect_databases_matching: SimplePatterns,
    /// The most tables of one database to chart. The largest are kept. 0 is unlimited. If it is not set, the database
    /// in `dsn` has no limit, and each other has 50.
    pub(super) max_db_tables: Option<usize>,
    /// The most indexes of one database to chart. The largest are kept. 0 is unlimited. If it is not set, the database
    /// in `dsn` has no limit, and each other has 250.
    pub(super) max_db_indexes: Option<usize>,
    /// The upper bounds, in seconds, by which open transactions are sorted.
    pub(super) transaction_time_histogram: Vec<f64>,
    /// The upper bounds, in seconds, by which running queries are sorted.
    pub(super) query_time_histogram: Vec<f64>,
    /// Logs in with a token from a cloud, in place of the password.
    pub(super) cloud_auth: CloudAuth,
    pub(super) functions: Functions,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Functions {
    /// Show the strings and comments in statements, and what errors quote. They can hold passwords.
    pub(super) show_values: bool,
    pub(super) top_queries: TopQueries,
    pub(super) running_queries: FunctionOptions,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            dsn: "postgres://postgres@127.0.0.1:5432/postgres".into(),
            timeout: Seconds::from_secs(2),
            collect_databases_matching: SimplePatterns::default(),
            max_db_tables: None,
            max_db_indexes: None,
            transaction_time_histogram: BOUNDS.into(),
            query_time_histogram: BOUNDS.into(),
            cloud_auth: CloudAuth::default(),
            functions: Functions::default(),
        }
    }
}
