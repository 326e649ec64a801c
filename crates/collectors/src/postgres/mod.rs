//! Reads the statistics views of PostgreSQL.
//!
//! A collection is one round trip for the [`server`], and one for each database whose [`tables`] are charted. What
//! takes the server work, such as sizes, is asked at a slower [`pace`] and repeated in between.

mod charts;
mod client;
mod config;
mod dsn;
mod functions;
mod pace;
mod ratio;
mod server;
mod settings;
mod tables;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use gleaner_sdk::charts::{ChartSet, Samples};
use gleaner_sdk::function::Functions;
use gleaner_sdk::{Collector, Env, Result};
use tokio::time::Instant;

use self::charts::{CONFLICTS, DATABASE, INDEX, SERVER, SLOT, STANDBY, TABLE};
use self::client::Session;
use self::config::Config;
use self::dsn::Dsn;
#[cfg(feature = "fuzzing")]
pub(crate) use self::dsn::fuzz;
use self::functions::Job;
use self::pace::Pace;
use self::server::Server;
use self::settings::Settings;
use self::tables::Tables;

/// What a token for Azure Database for PostgreSQL is asked for.
const AZURE_SCOPE: &str = "https://ossrdbms-aad.database.windows.net/.default";
/// How soon a grant or a promotion is noticed.
const REREAD_SETTINGS: Duration = Duration::from_secs(60);

/// The `postgres` module.
pub(crate) struct Postgres {
    job: Job,
    function_only: bool,
    settings: Settings,
    settings_pace: Pace,
    /// The connection on which the settings were read. Another may lead to another server.
    connection: u64,
    server: Server,
    tables: Tables,
}

impl Collector for Postgres {
    const NAME: &str = "postgres";
    /// Whatever listens there must not get a password from `PGPASSWORD` or `~/.pgpass`.
    const STOCK_JOBS: Option<&str> =
        Some("jobs: [{name: postgres, dsn: 'postgres://postgres@127.0.0.1:5432/postgres?require_auth=none'}]");
    const CHARTS: &[&ChartSet] = &[&SERVER, &STANDBY, &SLOT, &DATABASE, &CONFLICTS, &TABLE, &INDEX];
    const JOB_FUNCTIONS: Option<fn(&Self) -> Functions> = Some(|it| functions::of(it.job.clone()));
    type Config = Config;

    async fn new(config: Config, env: &Env, _: &mut Samples) -> Result<Self> {
        let timeout = config.timeout.0;
        let tokens = env.cloud_tokens(&config.cloud_auth, AZURE_SCOPE)?;
        let dsn = Dsn::read(&config.dsn, tokens.is_some(), env, timeout).await?;
        let session = Arc::new(Session::new(dsn, tokens, env, timeout)?);
        Ok(Self {
            job: Job { session, options: config.functions, timeout },
            function_only: env.function_only,
            settings: Settings::default(),
            settings_pace: Pace::every(REREAD_SETTINGS),
            connection: 0,
            server: Server::new(&config)?,
            tables: Tables::new(&config, env.update_every),
        })
    }

    async fn check(&mut self, out: &mut Samples) -> Result<()> {
        if self.function_only {
            return Settings::read(&self.job.session, self.job.timeout).await.map(drop);
        }
        self.collect(out).await
    }

    async fn collect(&mut self, out: &mut Samples) -> Result<()> {
        self.follow_settings(out).await?;
        let Job { session, timeout, .. } = &self.job;
        self.server.collect(session, &self.settings, *timeout, out).await?;
        self.tables.collect(session, &self.server, &self.settings, out).await;
        Ok(())
    }

    fn timeout(config: &Config) -> Duration {
        config.timeout.0
    }
}

impl Postgres {
    async fn follow_settings(&mut self, out: &mut Samples) -> Result<()> {
        let connection = self.job.session.connect().await?;
        if connection == self.connection && !self.settings_pace.is_due() {
            return Ok(());
        }
        let settings = Settings::read(&self.job.session, self.job.timeout).await?;
        if settings.started != self.settings.started {
            self.tables.forget(out);
        }
        if settings != self.settings {
            self.server.adapt(&settings, out);
        }
        (self.settings, self.connection) = (settings, connection);
        self.settings_pace.done(Instant::now());
        Ok(())
    }
}
