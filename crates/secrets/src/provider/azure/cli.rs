//! Borrowing the login of Azure's command line.

use std::env::split_paths;
use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use gleaner_config::Secret;
use gleaner_net::{Blocking, program};
use tokio::time::timeout;

use crate::command::LIMITS;
use crate::provider::ProviderError;
use crate::provider::link::Link;
use crate::provider::oauth::Token;
use crate::provider::session::Grant;

/// How long a token from `az` is sure to last. Older versions give its end only in an unnamed time zone.
const LEAST_LIFE: Duration = Duration::from_secs(300);

pub(super) async fn log_in(link: &Link, resource: &str) -> Result<Grant<Secret>, ProviderError> {
    let failed = |cause: &dyn Display| ProviderError::new(format_args!("`az` {cause}"));
    let program = find(link).await.ok_or_else(|| failed(&"was not found on the plugin's `PATH`"))?;
    let arguments = ["account", "get-access-token", "--output", "json", "--resource", resource];
    let blocking = Blocking::on(&link.surroundings.isolated);
    let output = program::run(&program, &arguments, LIMITS, blocking).await.map_err(|cause| failed(&cause))?;
    let grant = serde_json::from_slice(&output).ok().and_then(|token: Token| token.into_grant(LEAST_LIFE));
    grant.ok_or_else(|| failed(&"gave no token"))
}

async fn find(link: &Link) -> Option<PathBuf> {
    let folders = link.variable("PATH")?;
    let search = link.surroundings.isolated.run(move || program::find("az", split_paths(&folders)));
    timeout(link.timeout, search).await.ok()?.ok()?
}
