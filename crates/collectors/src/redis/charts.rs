//! The charts of `redis`. A key is the name of its field in `INFO`, if it has one.

use gleaner_sdk::charts::{Chart, ChartSet, Dimension, Kind};

use crate::dimensions::{counter, gauge};

pub(super) static SERVER: ChartSet =
    ChartSet::new(|| [traffic(), memory(), replication(), persistence(), commands(), keyspace()].concat());

/// What a fraction is multiplied by.
pub(super) const PRECISION: i32 = 1000;

fn traffic() -> Vec<Chart> {
    vec![
        Chart::new("connections", "redis.connections", "connections/s")
            .title("New connections, and those over the limit of clients")
            .family("connections")
            .dimension(counter("total_connections_received", "accepted"))
            .dimension(counter("rejected_connections", "rejected")),
        Chart::new("clients", "redis.clients", "clients")
            .title("Connected clients")
            .family("connections")
            .dimension(gauge("connected_clients", "connected"))
            .dimension(gauge("blocked_clients", "blocked"))
            .dimension(gauge("tracking_clients", "tracking"))
            .dimension(gauge("clients_in_timeout_table", "in_timeout_table")),
        Chart::new("ping_latency", "redis.ping_latency", "seconds")
            .title("Round trip of a PING")
            .family("performance")
            .kind(Kind::Area)
            .dimension(gauge("ping_min", "min").scaled(1, 1_000_000))
            .dimension(gauge("ping_max", "max").scaled(1, 1_000_000))
            .dimension(gauge("ping_avg", "avg").scaled(1, 1_000_000)),
        Chart::new("commands", "redis.commands", "commands/s")
            .title("Commands that were run")
            .family("performance")
            .dimension(counter("total_commands_processed", "processed")),
        Chart::new("key_lookup_hit_rate", "redis.keyspace_lookup_hit_rate", "percentage")
            .title("Look-ups that found their key, since the server started")
            .family("performance")
            .dimension(Dimension::gauge("lookup_hit_rate").scaled(1, PRECISION)),
    ]
}

fn memory() -> Vec<Chart> {
    vec![
        Chart::new("memory", "redis.memory", "bytes")
            .title("Memory in use, and its limit")
            .family("memory")
            .kind(Kind::Area)
            .dimension(gauge("maxmemory", "max"))
            .dimension(gauge("used_memory", "used"))
            .dimension(gauge("used_memory_rss", "rss"))
            .dimension(gauge("used_memory_peak", "peak"))
            .dimension(gauge("used_memory_dataset", "dataset"))
            .dimension(gauge("used_memory_lua", "lua"))
            .dimension(gauge("used_memory_scripts", "scripts")),
        Chart::new("mem_fragmentation_ratio", "redis.mem_fragmentation_ratio", "ratio")
            .title("Resident memory for each byte that is allocated")
            .family("memory")
            .dimension(gauge("mem_fragmentation_ratio", "mem_fragmentation").scaled(1, PRECISION)),
        Chart::new("key_eviction_events", "redis.key_eviction_events", "keys/s")
            .title("Keys dropped to stay within the memory limit")
            .family("memory")
            .dimension(counter("evicted_keys", "evicted")),
        Chart::new("net", "redis.net", "kilobits/s")
            .title("Network traffic")
            .family("network")
            .kind(Kind::Area)
            .dimension(counter("total_net_input_bytes", "received").scaled(8, 1024))
            .dimension(counter("total_net_output_bytes", "sent").scaled(-8, 1024)),
    ]
}

fn replication() -> Vec<Chart> {
    vec![
        Chart::new("connected_replicas", "redis.connected_replicas", "replicas")
            .title("Replicas that follow this server")
            .family("replication")
            .dimension(gauge("connected_slaves", "connected")),
        Chart::new("master_last_status", "redis.master_link_status", "status")
            .title("State of a replica's link to its primary")
            .family("replication")
            .dimension(gauge("link_up", "up"))
            .dimension(gauge("link_down", "down")),
        Chart::new("master_last_io_since_time", "redis.master_last_io_since_time", "seconds")
            .title("Time since a replica heard from its primary")
            .family("replication")
            .dimension(gauge("master_last_io_seconds_ago", "time")),
        Chart::new("master_link_down_since_stime", "redis.master_link_down_since_time", "seconds")
            .title("Time for which a replica's link has been down")
            .family("replication")
            .dimension(gauge("master_link_down_since_seconds", "time")),
    ]
}

fn persistence() -> Vec<Chart> {
    vec![
        Chart::new("persistence", "redis.rdb_changes", "operations")
            .title("Changes that no snapshot holds yet")
            .family("persistence")
            .dimension(gauge("rdb_changes_since_last_save", "changes")),
        Chart::new("bgsave_now", "redis.bgsave_now", "seconds")
            .title("Time for which a snapshot has been under way")
            .family("persistence")
            .dimension(gauge("rdb_current_bgsave_time_sec", "current_bgsave_time")),
        Chart::new("bgsave_health", "redis.bgsave_health", "status")
            .title("Whether the last snapshot failed")
            .family("persistence")
            .dimension(gauge("rdb_last_bgsave_status", "last_bgsave")),
        Chart::new("bgsave_last_rdb_save_since_time", "redis.bgsave_last_rdb_save_since_time", "seconds")
            .title("Age of the last good snapshot")
            .family("persistence")
            .gauge("last_bgsave_time"),
        Chart::new("persistence_aof_size", "redis.aof_file_size", "bytes")
            .title("Size of the append-only file, now and after its last rewrite")
            .family("persistence")
            .dimension(gauge("aof_current_size", "current"))
            .dimension(gauge("aof_base_size", "base")),
    ]
}

fn commands() -> Vec<Chart> {
    vec![
        Chart::new("commands_calls", "redis.commands_calls", "calls/s")
            .title("Calls of each command")
            .family("commands")
            .kind(Kind::Stacked)
            .dimension(Dimension::counter("calls").for_each_name()),
        Chart::new("commands_usec", "redis.commands_usec", "microseconds")
            .title("Time spent on each command in a second")
            .family("commands")
            .kind(Kind::Stacked)
            .dimension(Dimension::counter("usec").for_each_name()),
        Chart::new("commands_usec_per_sec", "redis.commands_usec_per_sec", "microseconds/s")
            .title("Mean time of one call of each command, since the server started")
            .family("commands")
            .dimension(Dimension::gauge("usec_per_call").scaled(1, PRECISION).for_each_name()),
    ]
}

fn keyspace() -> Vec<Chart> {
    vec![
        Chart::new("key_expiration_events", "redis.key_expiration_events", "keys/s")
            .title("Keys that reached the end of their life")
            .family("keyspace")
            .dimension(counter("expired_keys", "expired")),
        Chart::new("keys", "redis.database_keys", "keys")
            .title("Keys in each database")
            .family("keyspace")
            .kind(Kind::Stacked)
            .dimension(Dimension::gauge("keys").for_each_name()),
        Chart::new("expires_keys", "redis.database_expires_keys", "keys")
            .title("Keys with a time to live in each database")
            .family("keyspace")
            .kind(Kind::Stacked)
            .dimension(Dimension::gauge("expires").for_each_name()),
        Chart::new("uptime", "redis.uptime", "seconds")
            .title("Time since the server started")
            .family("uptime")
            .dimension(gauge("uptime_in_seconds", "uptime")),
    ]
}
