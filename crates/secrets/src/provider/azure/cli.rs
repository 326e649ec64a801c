//! Borrowing the login of Azure's command line.

use std::env::split_paths;
use std::fmt::Display;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use gleaner_config::Secret;
use tokio::time::timeout;

use crate::blocking::Blocking;
use crate::command;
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
    let output = command::run(&program, &arguments, blocking).await.map_err(|cause| failed(&cause))?;
    let grant = serde_json::from_slice(&output).ok().and_then(|token: Token| token.into_grant(LEAST_LIFE));
    grant.ok_or_else(|| failed(&"gave no token"))
}

/// Relative entries of `PATH` are passed over, since they would run whatever lies in the working directory.
async fn find(link: &Link) -> Option<PathBuf> {
    let folders = link.variable("PATH")?;
    let search = link.surroundings.isolated.run(move || {
        let mut places = split_paths(&folders).filter(|folder| folder.is_absolute()).map(|folder| folder.join("az"));
        places.find(|place| place.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0))
    });
    timeout(link.timeout, search).await.ok()?.ok()?
}
