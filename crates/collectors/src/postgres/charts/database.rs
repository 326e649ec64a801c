//! The charts of each database.

use gleaner_sdk::charts::Kind::{Area, Stacked};
use gleaner_sdk::charts::{Algorithm, Chart, ChartSet, Dimension};

use super::chart;
use crate::dimensions::{counter, gauge};

pub(in crate::postgres) static DATABASE: ChartSet = ChartSet::new(database).per(&["database"]).at(40);
/// Only a standby has them.
pub(in crate::postgres) static CONFLICTS: ChartSet = ChartSet::new(conflicts).per(&["database"]).at(60);

pub(in crate::postgres) struct LockMode {
    /// As in `pg_locks.mode`.
    pub(in crate::postgres) name: &'static str,
    /// The key of those that are held, and the name of both dimensions.
    pub(in crate::postgres) held: &'static str,
    pub(in crate::postgres) awaited: &'static str,
}

pub(in crate::postgres) const LOCK_MODES: [LockMode; 8] = [
    LockMode { name: "AccessShareLock", held: "access_share", awaited: "access_share_awaited" },
    LockMode { name: "RowShareLock", held: "row_share", awaited: "row_share_awaited" },
    LockMode { name: "RowExclusiveLock", held: "row_exclusive", awaited: "row_exclusive_awaited" },
    LockMode { name: "ShareUpdateExclusiveLock", held: "share_update", awaited: "share_update_awaited" },
    LockMode { name: "ShareLock", held: "share", awaited: "share_awaited" },
    LockMode { name: "ShareRowExclusiveLock", held: "share_row_exclusive", awaited: "share_row_exclusive_awaited" },
    LockMode { name: "ExclusiveLock", held: "exclusive", awaited: "exclusive_awaited" },
    LockMode { name: "AccessExclusiveLock", held: "access_exclusive", awaited: "access_exclusive_awaited" },
];

fn apart(id: &str, context: &str, family: &'static str, units: &'static str, title: &'static str) -> Chart {
    chart(format!("db_{{database}}_{id}"), &format!("db_{context}"), family, units, title)
}

fn plain(id: &str, family: &'static str, units: &'static str, title: &'static str) -> Chart {
    apart(id, id, family, units, title)
}

fn database() -> Vec<Chart> {
    let share = |key, name| Dimension::new(key, Algorithm::PercentageOfIncrementalRow).named(name);
    let held = apart("locks_held", "locks_held_count", "locks", "locks", "Locks held, by mode").kind(Stacked);
    let awaited = plain("locks_awaited_count", "locks", "locks", "Locks waited for, by mode").kind(Stacked);
    vec![
        plain("transactions_ratio", "transactions", "percentage", "Shares of commits and rollbacks")
            .kind(Stacked)
            .dimension(share("xact_commit", "committed"))
            .dimension(share("xact_rollback", "rollback")),
        plain("transactions_rate", "transactions", "transactions/s", "Commits and rollbacks")
            .dimension(counter("xact_commit", "committed"))
            .dimension(counter("xact_rollback", "rollback")),
        plain("connections_utilization", "connections", "percentage", "Share of a database's connections in use")
            .dimension(gauge("connections_percent", "used")),
        apart("connections", "connections_count", "connections", "connections", "Connections to a database")
            .dimension(gauge("numbackends", "connections")),
        plain("cache_io_ratio", "cache", "percentage", "Share of a database's reads that missed the buffers")
            .dimension(gauge("miss_percent", "miss")),
        plain("io_rate", "cache", "B/s", "Reads of a database, by source")
            .kind(Area)
            .dimension(counter("bytes_hit", "memory"))
            .dimension(counter("bytes_read", "disk")),
        apart(
            "db_ops_fetched_rows_ratio",
            "ops_fetched_rows_ratio",
            "throughput",
            "percentage",
            "Rows fetched per row scanned",
        )
        .dimension(gauge("fetched_percent", "fetched")),
        plain("ops_read_rows_rate", "throughput", "rows/s", "Rows scanned, and rows fetched through an index")
            .dimension(counter("tup_returned", "returned"))
            .dimension(counter("tup_fetched", "fetched")),
        plain("ops_write_rows_rate", "throughput", "rows/s", "Rows changed in a database")
            .dimension(counter("tup_inserted", "inserted"))
            .dimension(counter("tup_deleted", "deleted"))
            .dimension(counter("tup_updated", "updated")),
        apart(
            "temp_files_files_created_rate",
            "temp_files_created_rate",
            "throughput",
            "files/s",
            "New temporary files",
        )
        .dimension(counter("temp_files", "created")),
        plain("temp_files_io_rate", "throughput", "B/s", "Writes to temporary files")
            .dimension(counter("temp_bytes", "written")),
        plain("deadlocks_rate", "locks", "deadlocks/s", "Deadlocks broken up").counter("deadlocks"),
        held.gauges(&LOCK_MODES.map(|mode| mode.held)),
        LOCK_MODES.iter().fold(awaited, |chart, mode| chart.dimension(gauge(mode.awaited, mode.held))),
        plain("size", "size", "B", "Disk space of a database").gauge("size"),
    ]
}

fn conflicts() -> Vec<Chart> {
    vec![
        plain("conflicts_rate", "replication", "queries/s", "Queries that recovery cancelled").counter("conflicts"),
        plain("conflicts_reason_rate", "replication", "queries/s", "Queries that recovery cancelled, by cause")
            .dimension(counter("confl_tablespace", "tablespace"))
            .dimension(counter("confl_lock", "lock"))
            .dimension(counter("confl_snapshot", "snapshot"))
            .dimension(counter("confl_bufferpin", "bufferpin"))
            .dimension(counter("confl_deadlock", "deadlock")),
    ]
}
