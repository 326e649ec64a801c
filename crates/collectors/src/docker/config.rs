//! The options of `docker`.

use std::time::Duration;

use gleaner_sdk::config::{Address, Seconds, SimplePatterns};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) const USUAL_ADDRESS: &str = "unix:///var/run/docker.sock";

/// The containers and images of a Docker or Podman engine.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Config {
    /// The engine, as `unix:///path` or `tcp://host:port`. `DOCKER_HOST` takes the place of the default.
    pub(super) address: Address,
    /// How long one request may take.
    pub(super) timeout: Seconds,
    /// The names of the containers that get charts of their own: globs, with `!` before those to leave out. The first to
    /// match decides.
    pub(super) container_selector: SimplePatterns,
    /// Chart what each container has written. The engine must walk their files for it, which it is asked to once a
    /// minute.
    pub(super) collect_container_size: bool,
    pub(super) functions: Functions,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Functions {
    /// Show the arguments of each container's command. They can hold passwords.
    pub(super) show_values: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            address: USUAL_ADDRESS.into(),
            timeout: Seconds(Duration::from_secs(2)),
            container_selector: "*".parse().expect("it is a glob"),
            collect_container_size: false,
            functions: Functions::default(),
        }
    }
}
