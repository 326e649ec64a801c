//! The options under `functions`, which the databases have in common.

use std::time::Duration;

use gleaner_sdk::config::Seconds;
use gleaner_sdk::function::Refusal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEFAULT_LIMIT: usize = 500;

/// One Function.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct FunctionOptions {
    /// Refuse calls.
    disabled: bool,
    /// How long the server may take. 0 means the job's `timeout`.
    timeout: Seconds,
}

impl FunctionOptions {
    /// The time that a call has, unless the Function with this `key` under `functions` is off.
    pub(crate) fn admit(&self, key: &str, job_timeout: Duration) -> Result<Duration, Refusal> {
        if self.disabled {
            return Err(Refusal::new(503, format!("this job has `functions.{key}.disabled` set")));
        }
        Ok(if self.timeout.0.is_zero() { job_timeout } else { self.timeout.0 })
    }
}

/// The Function `top-queries`.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct TopQueries {
    #[serde(flatten)]
    pub(crate) function: FunctionOptions,
    /// The most rows of an answer.
    limit: usize,
}

impl TopQueries {
    pub(crate) fn limit(&self) -> usize {
        if self.limit == 0 { DEFAULT_LIMIT } else { self.limit }
    }
}

impl Default for TopQueries {
    fn default() -> Self {
        Self { function: FunctionOptions::default(), limit: DEFAULT_LIMIT }
    }
}
