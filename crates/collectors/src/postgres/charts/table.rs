//! The charts of each table and index.

use gleaner_sdk::charts::Kind::Stacked;
use gleaner_sdk::charts::{Chart, ChartSet, Dimension};

use super::chart;
use crate::dimensions::{counter, gauge};

pub(in crate::postgres) static TABLE: ChartSet =
    ChartSet::new(table).per(&["database", "schema", "table"]).labelled(&["parent_table"]).at(70);

/// `index` has `_` for white space, and `_name` is the name as it is.
pub(in crate::postgres) static INDEX: ChartSet =
    ChartSet::new(index).per(&["database", "schema", "table", "index", "_name"]).labelled(&["parent_table"]).at(100);

const TABLE_ID: &str = "table_{table}_db_{database}_schema_{schema}";

fn table() -> Vec<Chart> {
    let of = |id: &str, family, units, title| {
        chart(format!("{TABLE_ID}_{id}"), &format!("table_{id}"), family, units, title)
    };
    let misses = |id, title| of(id, "cache", "percentage", title);
    let reads = |id, title, hit, read| {
        of(id, "cache", "B/s", title).dimension(counter(hit, "memory")).dimension(counter(read, "disk"))
    };
    let since = |id, title, key| of(id, "vacuum and analyze", "seconds", title).dimension(gauge(key, "time"));
    vec![
        of("rows_count", "maintenance", "rows", "Live and dead rows").kind(Stacked).gauges(&["live", "dead"]),
        of("rows_dead_ratio", "maintenance", "%", "Share of rows that are dead")
            .dimension(gauge("dead_percent", "dead")),
        of("null_columns_count", "maintenance", "columns", "Columns that hold only NULL").gauge("null"),
        of("ops_rows_rate", "throughput", "rows/s", "Rows changed in a table")
            .kind(Stacked)
            .counters(&["inserted", "deleted", "updated"]),
        of("ops_rows_hot_ratio", "throughput", "percentage", "Share of updates that were heap-only")
            .dimension(gauge("hot_percent", "hot")),
        of("ops_rows_hot_rate", "throughput", "rows/s", "Heap-only updates").counter("hot"),
        of("scans_rate", "throughput", "scans/s", "Scans by kind")
            .dimension(counter("idx_scan", "index"))
            .dimension(counter("seq_scan", "sequential")),
        of("scans_rows_rate", "throughput", "rows/s", "Rows read, by kind of scan")
            .dimension(counter("idx_tup_fetch", "index"))
            .dimension(counter("seq_tup_read", "sequential")),
        misses("cache_io_ratio", "Share of a table's reads that missed the buffers")
            .dimension(gauge("heap_miss", "miss")),
        reads("io_rate", "Reads of a table, by source", "heap_hit", "heap_read"),
        misses("index_cache_io_ratio", "Share of index reads that missed the buffers")
            .dimension(counter("idx_miss", "miss")),
        reads("index_io_rate", "Reads of a table's indexes, by source", "idx_hit", "idx_read"),
        misses("toast_cache_io_ratio", "Share of TOAST reads that missed the buffers")
            .dimension(counter("toast_miss", "miss")),
        reads("toast_io_rate", "Reads of a table's TOAST data, by source", "toast_hit", "toast_read"),
        misses("toast_index_cache_io_ratio", "Share of TOAST index reads that missed the buffers")
            .dimension(counter("tidx_miss", "miss")),
        reads("toast_index_io_rate", "Reads of a table's TOAST index, by source", "tidx_hit", "tidx_read"),
        since("autovacuum_since_time", "Age of the last automatic vacuum", "autovacuum_age"),
        since("vacuum_since_time", "Age of the last manual vacuum", "vacuum_age"),
        since("autoanalyze_since_time", "Age of the last automatic analysis", "autoanalyze_age"),
        since("analyze_since_time", "Age of the last manual analysis", "analyze_age"),
        of("total_size", "size", "B", "Disk space of a table, with its indexes and TOAST data").gauge("size"),
        of("bloat_size_perc", "bloat", "percentage", "Share of a table's space that a rewrite would free")
            .dimension(gauge("bloat_percent", "bloat"))
            .dimension(Dimension::variable("size").named("table_size")),
        of("bloat_size", "bloat", "B", "Space that a rewrite of a table would free").gauge("bloat"),
    ]
}

fn index() -> Vec<Chart> {
    let of = |id: &str, family, units, title| {
        chart(format!("index_{{index}}_{TABLE_ID}_{id}"), &format!("index_{id}"), family, units, title)
    };
    vec![
        of("size", "size", "B", "Disk space of an index").gauge("size"),
        of("bloat_size_perc", "bloat", "percentage", "Share of an index that a rebuild would free")
            .dimension(gauge("bloat_percent", "bloat"))
            .dimension(Dimension::variable("size").named("index_size")),
        of("bloat_size", "bloat", "B", "Space that a rebuild of an index would free").gauge("bloat"),
        of("usage_status", "maintenance", "status", "Whether any query has used an index").gauges(&["used", "unused"]),
    ]
}
