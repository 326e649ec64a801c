//! Reads `INFO` from Redis or Valkey, and times its `PING`.

mod address;
mod charts;
mod config;
mod connection;
mod info;
mod rejection;
mod resp;
mod slowlog;
mod target;
#[cfg(test)]
mod tests;
mod top_queries;

use std::time::Duration;

use gleaner_sdk::charts::{ChartSet, Samples};
use gleaner_sdk::function::Functions;
use gleaner_sdk::{Collector, Env, Error, Result, within};
use tokio::time::Instant;

use self::charts::SERVER;
use self::config::{Config, FunctionsConfig};
use self::connection::Connection;
use self::info::History;
use self::rejection::Rejection;
use self::target::{MAX_STATUS, Target};

/// Two commands in one write. `INFO all` would also have the server work out percentiles for every command, and only
/// Redis 7 takes a list of sections.
const INFO: &[u8] = b"*1\r\n$4\r\nINFO\r\n*2\r\n$4\r\nINFO\r\n$12\r\ncommandstats\r\n";
const PING: &[u8] = b"*1\r\n$4\r\nPING\r\n";

/// A server that has run every command there is sends about 50 kB.
const MAX_INFO: usize = 4 << 20;

/// The `redis` module.
pub(crate) struct Redis {
    target: Target,
    /// Out of here while it is in use, so that a collection which is cut short leaves no reply half read.
    connection: Option<Connection>,
    timeout: Duration,
    ping_samples: u16,
    functions: FunctionsConfig,
    history: History,
}

impl Collector for Redis {
    const NAME: &str = "redis";
    const CHARTS: &[&ChartSet] = &[&SERVER];
    const JOB_FUNCTIONS: Option<fn(&Self) -> Functions> =
        Some(|job| top_queries::functions(job.target.clone(), job.functions, job.timeout));
    type Config = Config;

    async fn new(config: Config, env: &Env, _: &mut Samples) -> Result<Self> {
        Ok(Self {
            target: Target::new(&config, env)?,
            connection: None,
            timeout: config.timeout.0,
            ping_samples: config.ping_samples,
            functions: config.functions,
            history: History::default(),
        })
    }

    async fn collect(&mut self, out: &mut Samples) -> Result<()> {
        let kept = self.connection.take().and_then(|mut kept| kept.is_idle().then_some(kept));
        let mut connection = match kept {
            Some(connection) => connection,
            None => Box::pin(self.target.connect(self.timeout)).await?,
        };
        let info = within(self.timeout, self.read_info(&mut connection, out)).await?;
        let pings = self.time_pings(&mut connection, out).await;
        if pings.is_ok() {
            connection.forget_taken();
            self.connection = Some(connection);
        }

        let pings = pings.and_then(|pings| pings.map_err(|rejection| rejection.into_error("ping")));
        match info {
            Ok(()) => out.clear_note("info"),
            Err(rejection) if rejection.is_lack_of_command() && pings.is_ok() && self.ping_samples > 0 => {
                out.note("info", format_args!("only the PING latency is charted: {}", rejection.into_error("info")));
            }
            Err(rejection) => return Err(rejection.into_error("info")),
        }
        match pings {
            Ok(()) => out.clear_note("ping"),
            Err(error) => out.note("ping", format_args!("the PING latency is not charted: {error}")),
        }
        Ok(())
    }

    fn timeout(config: &Config) -> Duration {
        // Connecting, the login and INFO come before the PINGs.
        config.timeout.0.saturating_mul(3 + u32::from(config.ping_samples))
    }
}

impl Redis {
    async fn read_info(&mut self, connection: &mut Connection, out: &mut Samples) -> Result<Result<(), Rejection>> {
        connection.send(INFO, MAX_INFO).await?;
        let mut charts = out.charts(&SERVER, &[]);
        let server = match connection.text().await? {
            Ok(text) => Ok(info::stage_server(&text, &mut self.history, &mut charts).map_err(Error::new)?),
            Err(rejection) if rejection.is_lack_of_command() => Err(rejection),
            // The server may hang up after this one, as it does when it has too many clients.
            Err(rejection) => return Err(rejection.into_error("info")),
        };
        let commands = connection.text().await?;
        Ok(server.and(commands.map(|text| info::stage_commands(&text, &mut charts))))
    }

    async fn time_pings(&self, connection: &mut Connection, out: &mut Samples) -> Result<Result<(), Rejection>> {
        let (mut least, mut most, mut sum) = (i64::MAX, 0, 0);
        for _ in 0..self.ping_samples {
            let start = Instant::now();
            let ping = async {
                connection.send(PING, MAX_STATUS).await?;
                Ok(connection.text().await?.err())
            };
            if let Some(rejection) = within(self.timeout, ping).await? {
                return Ok(Err(rejection));
            }
            let micros = start.elapsed().as_micros() as i64;
            (least, most, sum) = (least.min(micros), most.max(micros), sum + micros);
        }
        if let Some(mean) = sum.checked_div(self.ping_samples.into()) {
            out.charts(&SERVER, &[]).set("ping_min", least).set("ping_max", most).set("ping_avg", mean);
        }
        Ok(Ok(()))
    }
}

#[cfg(feature = "fuzzing")]
pub(crate) fn fuzz_address(text: &str) -> Option<String> {
    address::Address::parse(text).err().map(|error| error.to_string())
}

#[cfg(feature = "fuzzing")]
pub(crate) fn fuzz_reply(mut bytes: &[u8]) {
    while let Ok(Some((item, length))) = resp::parse(bytes) {
        item.map(|span| &bytes[span]);
        bytes = &bytes[length..];
    }
}
