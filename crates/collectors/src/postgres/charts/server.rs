//! The charts of the whole server, and of its replication.

use gleaner_sdk::charts::Kind::{Area, Stacked};
use gleaner_sdk::charts::{Chart, ChartSet, Dimension};

use super::chart;
use crate::dimensions::{counter, gauge};

pub(in crate::postgres) static SERVER: ChartSet = ChartSet::new(server);
pub(in crate::postgres) static STANDBY: ChartSet = ChartSet::new(standby).per(&["application"]).at(30);
pub(in crate::postgres) static SLOT: ChartSet = ChartSet::new(slot).per(&["slot"]).at(35);

/// The states of a session, and their keys.
pub(in crate::postgres) const STATES: [(&str, &str); 6] = [
    ("active", "active"),
    ("idle", "idle"),
    ("idle in transaction", "idle_in_transaction"),
    ("idle in transaction (aborted)", "idle_in_transaction_aborted"),
    ("fastpath function call", "fastpath_function_call"),
    ("disabled", "disabled"),
];

/// What an autovacuum worker can be doing.
pub(in crate::postgres) const CHORES: [&str; 5] =
    ["analyze", "vacuum_analyze", "vacuum", "vacuum_freeze", "brin_summarize"];

pub(in crate::postgres) struct RelationKind {
    /// As in `pg_class.relkind`.
    pub(in crate::postgres) letter: &'static str,
    /// The key of their number too.
    pub(in crate::postgres) name: &'static str,
    /// The key of their size.
    pub(in crate::postgres) size: &'static str,
}

pub(in crate::postgres) const RELATION_KINDS: [RelationKind; 10] = [
    RelationKind { letter: "r", name: "ordinary_table", size: "size_r" },
    RelationKind { letter: "i", name: "index", size: "size_i" },
    RelationKind { letter: "S", name: "sequence", size: "size_S" },
    RelationKind { letter: "t", name: "toast_table", size: "size_t" },
    RelationKind { letter: "v", name: "view", size: "size_v" },
    RelationKind { letter: "m", name: "materialized_view", size: "size_m" },
    RelationKind { letter: "c", name: "composite_type", size: "size_c" },
    RelationKind { letter: "f", name: "foreign_table", size: "size_f" },
    RelationKind { letter: "p", name: "partitioned_table", size: "size_p" },
    RelationKind { letter: "I", name: "partitioned_index", size: "size_I" },
];

fn server() -> Vec<Chart> {
    let apart = |id: &str, context, family, units, title| chart(id.to_owned(), context, family, units, title);
    let plain = |id, family, units, title| apart(id, id, family, units, title);
    let sizes = plain("catalog_relations_size", "catalog", "B", "Size of relations by kind").kind(Stacked);
    vec![
        plain("connections_utilization", "connections", "percentage", "Share of the unreserved connections in use")
            .dimension(gauge("connections_percent", "used")),
        plain("connections_usage", "connections", "connections", "Connections in use and to spare")
            .kind(Stacked)
            .dimension(gauge("connections_available", "available"))
            .dimension(gauge("connections_used", "used")),
        apart("connections_state", "connections_state_count", "connections", "connections", "Sessions by state")
            .kind(Stacked)
            .gauges(&STATES.map(|(_, key)| key)),
        plain("transactions_duration", "transactions", "transactions/s", "Open transactions by their age")
            .kind(Stacked)
            .dimension(Dimension::counter("transactions").for_each_name()),
        plain("queries_duration", "queries", "queries/s", "Running queries by their age")
            .kind(Stacked)
            .dimension(Dimension::counter("queries").for_each_name()),
        plain("locks_utilization", "locks", "percentage", "Share of the lock table in use")
            .dimension(gauge("locks_percent", "used")),
        plain("wal_io_rate", "wal", "B/s", "Growth of the write-ahead log")
            .dimension(counter("wal_position", "written")),
        plain("wal_files_count", "wal", "files", "WAL segments on disk")
            .kind(Stacked)
            .dimension(gauge("wal_written", "written"))
            .dimension(gauge("wal_recycled", "recycled")),
        plain("wal_archiving_files_count", "wal", "files/s", "WAL segments before and after archiving")
            .kind(Stacked)
            .dimension(gauge("archive_ready", "ready"))
            .dimension(gauge("archive_done", "done")),
        plain("autovacuum_workers_count", "vacuum and analyze", "workers", "Autovacuum workers by task")
            .gauges(&CHORES),
        plain("checkpoints_rate", "maintenance", "checkpoints/s", "Checkpoints by cause")
            .kind(Stacked)
            .dimension(counter("checkpoints_timed", "scheduled"))
            .dimension(counter("checkpoints_req", "requested")),
        plain("checkpoints_time", "maintenance", "milliseconds", "Time that checkpoints spend on files")
            .kind(Stacked)
            .dimension(counter("checkpoint_write_time", "write"))
            .dimension(counter("checkpoint_sync_time", "sync")),
        plain("bgwriter_halts_rate", "maintenance", "halts/s", "Rounds that the background writer ended at its limit")
            .dimension(counter("maxwritten_clean", "maxwritten")),
        plain("buffers_io_rate", "maintenance", "B/s", "Buffers written, by who wrote them")
            .kind(Area)
            .dimension(counter("bytes_checkpoint", "checkpoint"))
            .dimension(counter("bytes_backend", "backend"))
            .dimension(counter("bytes_bgwriter", "bgwriter")),
        plain("buffers_backend_fsync_rate", "maintenance", "calls/s", "Syncs that backends had to do themselves")
            .dimension(counter("buffers_backend_fsync", "fsync")),
        apart("buffers_alloc_rate", "buffers_allocated_rate", "maintenance", "B/s", "Buffers given a new page")
            .dimension(counter("bytes_allocated", "allocated")),
        plain("txid_exhaustion_towards_autovacuum_perc", "maintenance", "percentage", "Way gone to a forced vacuum")
            .dimension(gauge("freeze_percent", "emergency_autovacuum")),
        plain("txid_exhaustion_perc", "maintenance", "percentage", "Share of transaction ids used up")
            .dimension(gauge("wraparound_percent", "txid_exhaustion")),
        plain("txid_exhaustion_oldest_txid_num", "maintenance", "xid", "Age of the oldest unfrozen transaction id")
            .dimension(gauge("oldest_xid_age", "xid")),
        plain("catalog_relations_count", "catalog", "relations", "Relations by kind")
            .kind(Stacked)
            .gauges(&RELATION_KINDS.map(|kind| kind.name)),
        RELATION_KINDS.iter().fold(sizes, |chart, kind| chart.dimension(gauge(kind.size, kind.name))),
        plain("databases_count", "catalog", "databases", "Databases other than templates").gauge("databases"),
        apart("server_uptime", "uptime", "uptime", "seconds", "Time since the server started").gauge("uptime"),
    ]
}

fn standby() -> Vec<Chart> {
    let lag = |what, units, title| {
        let id = format!("replication_app_{{application}}_wal_lag_{what}");
        chart(id, &format!("replication_app_wal_lag_{what}"), "replication", units, title)
    };
    vec![
        lag("size", "B", "WAL that waits at each stage on its way to a standby")
            .dimension(gauge("sent_bytes", "sent_lag"))
            .dimension(gauge("write_bytes", "write_lag"))
            .dimension(gauge("flush_bytes", "flush_lag"))
            .dimension(gauge("replay_bytes", "replay_lag")),
        lag("time", "seconds", "Time until a standby confirms each stage")
            .dimension(gauge("write_seconds", "write_lag"))
            .dimension(gauge("flush_seconds", "flush_lag"))
            .dimension(gauge("replay_seconds", "replay_lag")),
    ]
}

fn slot() -> Vec<Chart> {
    let id = "replication_slot_{slot}_files_count".to_owned();
    let files = chart(id, "replication_slot_files_count", "replication", "files", "Files that a slot keeps on disk");
    vec![files.gauges(&["wal_keep", "pg_replslot_files"])]
}
