//! The options of `nagios`.

use std::collections::BTreeMap;

use gleaner_sdk::config::{Seconds, Secret};
use gleaner_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::period::{self, TimePeriod};

/// The state and performance data of a Nagios plugin, or of any script that exits and prints as one does.
// What has the format `path` decides which code runs, so the items of a remote list may not set it.
// In what has `x-macros`, no discovered target may write a macro.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Config {
    /// The absolute path of the program. Only root may be able to change it. Required.
    #[schemars(extend("format" = "path"))]
    pub(super) plugin: String,
    /// Its arguments, in which macros such as `$ARG1$` are replaced. No shell reads them.
    #[schemars(extend("format" = "path", "x-macros" = true))]
    pub(super) args: Vec<String>,
    /// The values of the macros `$ARG1$` to `$ARG32$`.
    #[schemars(length(max = MAX_ARG_VALUES), extend("x-macros" = true))]
    pub(super) arg_values: Vec<String>,
    /// Variables to add to the program's environment. Macros in their values are replaced.
    #[schemars(extend("format" = "path", "x-macros" = true))]
    pub(super) environment: BTreeMap<String, Secret>,
    /// More macros: the key `site` gives `$_SERVICESITE$`.
    #[schemars(extend("x-macros" = true))]
    pub(super) custom_vars: BTreeMap<String, Secret>,
    /// Where the program starts. Empty is where the plugin runs.
    #[schemars(extend("format" = "path"))]
    pub(super) working_directory: String,
    /// Names the charts of the performance data. Empty is the program's file name, without its extension.
    pub(super) check_name: String,
    /// How long one run may take. 0 is the default.
    pub(super) timeout: Seconds,
    /// The time between runs. They start at collections, so never more often than `update_every`. 0 is the default.
    pub(super) check_interval: Seconds,
    /// The time between runs while a problem is not yet confirmed. 0 is the default.
    pub(super) retry_interval: Seconds,
    /// How many runs in a row must find a problem to confirm it. Until then, `retry` is 1 and no stock alert is raised.
    /// 0 is the default.
    pub(super) max_check_attempts: u32,
    /// The name of the time period in which the program runs. Outside it, the state is `paused`.
    pub(super) check_period: String,
    /// The periods that `check_period` and `exclude` can name, beside `24x7`.
    pub(super) time_periods: Vec<TimePeriod>,
    /// Any text for those who read the job.
    notes: String,
}

const MAX_ARG_VALUES: usize = 32;

impl Default for Config {
    fn default() -> Self {
        Self {
            plugin: String::new(),
            args: Vec::new(),
            arg_values: Vec::new(),
            environment: BTreeMap::new(),
            custom_vars: BTreeMap::new(),
            working_directory: String::new(),
            check_name: String::new(),
            timeout: Seconds::from_secs(5),
            check_interval: Seconds::from_secs(300),
            retry_interval: Seconds::from_secs(60),
            max_check_attempts: 3,
            check_period: period::ALWAYS.to_owned(),
            time_periods: Vec::new(),
            notes: String::new(),
        }
    }
}

impl Config {
    /// Refuses what can never work, and puts the defaults in the place of zeros.
    pub(super) fn settled(mut self) -> Result<Self> {
        let names = || self.environment.keys().chain(self.custom_vars.keys());
        if !self.plugin.starts_with('/') {
            return Err(Error::invalid_config("`plugin` must be the absolute path of a program"));
        } else if self.arg_values.len() > MAX_ARG_VALUES {
            return Err(Error::invalid_config(format!("`arg_values` may have at most {MAX_ARG_VALUES} items")));
        } else if names().any(|name| name.is_empty() || name.contains(['=', '\0'])) {
            return Err(Error::invalid_config("a name in `environment` or `custom_vars` is empty, or has a `=`"));
        }
        let usual = Self::default();
        fill(&mut self.timeout, usual.timeout);
        fill(&mut self.check_interval, usual.check_interval);
        fill(&mut self.retry_interval, usual.retry_interval);
        fill(&mut self.max_check_attempts, usual.max_check_attempts);
        fill(&mut self.check_period, usual.check_period);
        Ok(self)
    }
}

fn fill<T: Default + PartialEq>(option: &mut T, usual: T) {
    if *option == T::default() {
        *option = usual;
    }
}
