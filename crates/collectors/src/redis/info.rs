//! From the text of `INFO` to the charts.

use std::collections::BTreeMap;

use gleaner_sdk::charts::Charts;
use jiff::Timestamp;
use tokio::time::Instant;

use super::charts::PRECISION;

/// What a job keeps from one `INFO` to the next.
#[derive(Default)]
pub(super) struct History {
    databases: Databases,
    /// When the job first saw a replica's link down, for as long as it stays so.
    down_since: Option<Instant>,
}

/// The databases that have had keys, by number. `INFO` leaves out one that is empty, which is then charted as 0.
#[derive(Default)]
struct Databases(BTreeMap<u16, Database>);

struct Database {
    name: Box<str>,
    keys: i64,
    expires: i64,
}

/// The fields that are not charted as they come.
#[derive(Default)]
struct Derived {
    is_redis: bool,
    has_aof: bool,
    is_linked: Option<bool>,
    down_for: Option<i64>,
    server_time: Option<i64>,
    saved_at: Option<i64>,
    hits: Option<i64>,
    misses: Option<i64>,
}

#[derive(Debug, thiserror::Error)]
#[error("the server's INFO has no `redis_version`, so it is neither Redis nor Valkey; check `address`")]
pub(super) struct NotRedis;

/// Stages the reply to a plain `INFO`.
pub(super) fn stage_server(info: &str, history: &mut History, charts: &mut Charts<'_>) -> Result<(), NotRedis> {
    let History { databases, down_since } = history;
    let mut derived = Derived::default();
    databases.empty();
    for (field, value) in fields(info) {
        let number = value.parse::<i64>().ok();
        let mut set = |value: Option<i64>| _ = value.map(|value| charts.set(field, value));
        match field {
            "redis_version" | "valkey_version" => derived.is_redis = true,
            "aof_enabled" => derived.has_aof = value == "1",
            "master_link_status" => derived.is_linked = Some(value == "up"),
            // It is -1 if the link was never up.
            "master_link_down_since_seconds" => derived.down_for = number.filter(|&seconds| seconds >= 0),
            // It is -1 while the link is down.
            "master_last_io_seconds_ago" => set(number.filter(|&seconds| seconds >= 0)),
            "server_time_usec" => derived.server_time = number.map(|micros| micros / 1_000_000),
            "rdb_last_save_time" => derived.saved_at = number,
            "keyspace_hits" => derived.hits = number,
            "keyspace_misses" => derived.misses = number,
            "mem_fragmentation_ratio" => set(fraction(value)),
            "rdb_last_bgsave_status" => set(Some((value != "ok").into())),
            // It is -1 while no snapshot is under way.
            "rdb_current_bgsave_time_sec" => set(number.map(|seconds| seconds.max(0))),
            _ => match field.strip_prefix("db").and_then(|digits| digits.parse().ok()) {
                Some(number) => databases.fill(number, value),
                None => set(number),
            },
        }
    }
    databases.stage(charts);
    *down_since = (derived.is_linked == Some(false)).then(|| down_since.unwrap_or_else(Instant::now));
    derived.down_for = derived.down_for.or_else(|| down_since.map(|since| since.elapsed().as_secs().max(1) as i64));
    derived.stage(charts);
    derived.is_redis.then_some(()).ok_or(NotRedis)
}

/// Stages the reply to `INFO commandstats`.
pub(super) fn stage_commands(info: &str, charts: &mut Charts<'_>) {
    let mut name = String::new();
    for (command, value) in fields(info).filter_map(|(field, value)| Some((field.strip_prefix("cmdstat_")?, value))) {
        command.clone_into(&mut name);
        name.make_ascii_uppercase();
        for (key, value) in parts(value).take(3) {
            let value = if key == "usec_per_call" { fraction(value) } else { value.parse().ok() };
            if let ("calls" | "usec" | "usec_per_call", Some(value)) = (key, value) {
                charts.set_named(key, &name, value);
            }
        }
    }
}

impl Derived {
    fn stage(&self, charts: &mut Charts<'_>) {
        if let (Some(hits), Some(misses)) = (self.hits, self.misses) {
            let lookups = (hits as f64 + misses as f64).max(1.0);
            charts.set("lookup_hit_rate", scaled(100.0 * hits as f64 / lookups));
        }
        if let Some(saved_at) = self.saved_at {
            // Before Redis 6.2 the server does not say what time it is.
            let local_time = || Timestamp::now().as_second();
            charts.set("last_bgsave_time", self.server_time.unwrap_or_else(local_time).saturating_sub(saved_at));
        }
        if let Some(is_up) = self.is_linked {
            charts.set("link_up", is_up.into()).set("link_down", (!is_up).into());
            charts.set("master_link_down_since_seconds", self.down_for.unwrap_or(0));
        } else {
            charts.remove("link_up").remove("master_last_io_seconds_ago").remove("master_link_down_since_seconds");
        }
        if !self.has_aof {
            charts.remove("aof_current_size");
        }
    }
}

impl Databases {
    fn empty(&mut self) {
        // Every server has the first, so that a new one has these charts too.
        self.fill(0, "");
        self.0.values_mut().for_each(|database| (database.keys, database.expires) = (0, 0));
    }

    fn fill(&mut self, number: u16, value: &str) {
        let count = |wanted| parts(value).find(|(key, _)| *key == wanted).and_then(|(_, count)| count.parse().ok());
        let new = || Database { name: format!("db{number}").into(), keys: 0, expires: 0 };
        let database = self.0.entry(number).or_insert_with(new);
        (database.keys, database.expires) = (count("keys").unwrap_or(0), count("expires").unwrap_or(0));
    }

    fn stage(&self, charts: &mut Charts<'_>) {
        for Database { name, keys, expires } in self.0.values() {
            charts.set_named("keys", name, *keys).set_named("expires", name, *expires);
        }
    }
}

/// The lines `field:value`.
fn fields(info: &str) -> impl Iterator<Item = (&str, &str)> {
    info.lines().filter_map(|line| line.split_once(':'))
}

/// The parts of a value such as `keys=5,expires=0`.
fn parts(value: &str) -> impl Iterator<Item = (&str, &str)> {
    value.split(',').filter_map(|part| part.split_once('='))
}

fn fraction(text: &str) -> Option<i64> {
    fast_float2::parse(text).ok().filter(|value: &f64| value.is_finite()).map(scaled)
}

fn scaled(value: f64) -> i64 {
    (value * f64::from(PRECISION)).round() as i64
}
