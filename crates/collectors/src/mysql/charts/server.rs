//! The charts of statements, connections and tables.

use gleaner_sdk::charts::{Chart, Kind};

use super::families;
use crate::dimensions::{counter, gauge};

pub(super) fn queries() -> Vec<Chart> {
    families([
        (
            "Queries/Statistics",
            vec![
                Chart::new("queries", "mysql.queries", "queries/s")
                    .title("Statements run, those that clients sent, and slow ones")
                    .counter("queries")
                    .counter("questions")
                    .counter("slow_queries"),
                Chart::new("queries_type", "mysql.queries_type", "queries/s")
                    .title("Statements by kind")
                    .kind(Kind::Stacked)
                    .dimension(counter("com_delete", "delete"))
                    .dimension(counter("com_insert", "insert"))
                    .dimension(counter("com_replace", "replace"))
                    .dimension(counter("com_select", "select"))
                    .dimension(counter("com_update", "update")),
            ],
        ),
        (
            "Queries/Cache",
            vec![
                Chart::new("qcache_ops", "mysql.qcache_ops", "queries/s")
                    .title("Use of the query cache")
                    .dimension(counter("qcache_hits", "hits"))
                    .dimension(counter("qcache_inserts", "inserts"))
                    .dimension(counter("qcache_lowmem_prunes", "lowmem prunes").scaled(-1, 1))
                    .dimension(counter("qcache_not_cached", "not cached").scaled(-1, 1)),
                Chart::new("qcache", "mysql.qcache", "queries")
                    .title("Results held in the query cache")
                    .dimension(gauge("qcache_queries_in_cache", "queries")),
                Chart::new("qcache_freemem", "mysql.qcache_freemem", "MiB")
                    .title("Room left in the query cache")
                    .kind(Kind::Area)
                    .dimension(gauge("qcache_free_memory", "free").scaled(1, 1 << 20)),
                Chart::new("qcache_memblocks", "mysql.qcache_memblocks", "blocks")
                    .title("Blocks of the query cache")
                    .dimension(gauge("qcache_free_blocks", "free"))
                    .dimension(gauge("qcache_total_blocks", "total")),
            ],
        ),
        (
            "Queries/Issues",
            vec![
                Chart::new("join_issues", "mysql.join_issues", "joins/s")
                    .title("Joins that scan a table or a range")
                    .dimension(counter("select_full_join", "full join"))
                    .dimension(counter("select_full_range_join", "full range join"))
                    .dimension(counter("select_range", "range"))
                    .dimension(counter("select_range_check", "range check"))
                    .dimension(counter("select_scan", "scan")),
                Chart::new("sort_issues", "mysql.sort_issues", "issues/s")
                    .title("Sorts by how they were done")
                    .dimension(counter("sort_merge_passes", "merge passes"))
                    .dimension(counter("sort_range", "range"))
                    .dimension(counter("sort_scan", "scan")),
                Chart::new("tmp", "mysql.tmp", "events/s")
                    .title("Temporary tables and files made")
                    .dimension(counter("created_tmp_disk_tables", "disk tables"))
                    .dimension(counter("created_tmp_files", "files"))
                    .dimension(counter("created_tmp_tables", "tables")),
            ],
        ),
    ])
}

pub(super) fn processes() -> Vec<Chart> {
    families([(
        "Queries/Statistics",
        vec![
            Chart::new("process_list_fetch_duration", "mysql.process_list_fetch_query_duration", "milliseconds")
                .title("Time taken to read the process list")
                .dimension(gauge("took", "duration")),
            Chart::new("process_list_queries_count", "mysql.process_list_queries_count", "queries")
                .title("Statements running now")
                .kind(Kind::Stacked)
                .gauge("system")
                .gauge("user"),
            Chart::new("process_list_longest_query_duration", "mysql.process_list_longest_query_duration", "seconds")
                .title("Age of the oldest running statement")
                .dimension(gauge("longest", "duration")),
        ],
    )])
}

pub(super) fn resources() -> Vec<Chart> {
    families([
        (
            "Resources/Handlers",
            vec![
                Chart::new("handlers", "mysql.handlers", "handlers/s")
                    .title("Calls to storage engines")
                    .dimension(counter("handler_commit", "commit"))
                    .dimension(counter("handler_delete", "delete"))
                    .dimension(counter("handler_prepare", "prepare"))
                    .dimension(counter("handler_read_first", "read first"))
                    .dimension(counter("handler_read_key", "read key"))
                    .dimension(counter("handler_read_next", "read next"))
                    .dimension(counter("handler_read_prev", "read prev"))
                    .dimension(counter("handler_read_rnd", "read rnd"))
                    .dimension(counter("handler_read_rnd_next", "read rnd next"))
                    .dimension(counter("handler_rollback", "rollback"))
                    .dimension(counter("handler_savepoint", "savepoint"))
                    .dimension(counter("handler_savepoint_rollback", "savepointrollback"))
                    .dimension(counter("handler_update", "update"))
                    .dimension(counter("handler_write", "write")),
            ],
        ),
        (
            "Resources/Connections & Threads",
            vec![
                Chart::new("connections", "mysql.connections", "connections/s")
                    .title("Attempts to connect, and those that failed")
                    .dimension(counter("aborted_connects", "aborted"))
                    .dimension(counter("connections", "all")),
                Chart::new("connections_active", "mysql.connections_active", "connections")
                    .title("Open connections, their peak and their limit")
                    .dimension(gauge("max_connections", "limit"))
                    .dimension(gauge("max_used_connections", "max active"))
                    .dimension(gauge("threads_connected", "active")),
                Chart::new("threads", "mysql.threads", "threads")
                    .title("Connection threads by state")
                    .dimension(gauge("threads_cached", "cached").scaled(-1, 1))
                    .dimension(gauge("threads_connected", "connected"))
                    .dimension(gauge("threads_running", "running")),
                Chart::new("threads_creation_rate", "mysql.threads_created", "threads/s")
                    .title("Threads started for connections")
                    .dimension(counter("threads_created", "created")),
                Chart::new("thread_cache_misses", "mysql.thread_cache_misses", "misses")
                    .title("Percentage of connections that needed a new thread")
                    .kind(Kind::Area)
                    .dimension(gauge("thread_cache_misses", "misses").scaled(1, 100)),
                Chart::new("connection_errors", "mysql.connection_errors", "errors/s")
                    .title("Connections that failed before login, by cause")
                    .dimension(counter("connection_errors_accept", "accept"))
                    .dimension(counter("connection_errors_internal", "internal"))
                    .dimension(counter("connection_errors_max_connections", "max"))
                    .dimension(counter("connection_errors_peer_address", "peer addr"))
                    .dimension(counter("connection_errors_select", "select"))
                    .dimension(counter("connection_errors_tcpwrap", "tcpwrap")),
            ],
        ),
        (
            "Resources/Network",
            vec![
                Chart::new("net", "mysql.net", "kilobits/s")
                    .title("Traffic with clients")
                    .kind(Kind::Area)
                    .dimension(counter("bytes_received", "in").scaled(8, 1000))
                    .dimension(counter("bytes_sent", "out").scaled(-8, 1000)),
            ],
        ),
        (
            "Resources/Files & Tables",
            vec![
                Chart::new("table_open_cache_overflows", "mysql.table_open_cache_overflows", "overflows/s")
                    .title("Tables closed to make room in the table cache")
                    .dimension(counter("table_open_cache_overflows", "open_cache")),
                Chart::new("table_locks", "mysql.table_locks", "locks/s")
                    .title("Table locks granted at once or after a wait")
                    .dimension(counter("table_locks_immediate", "immediate"))
                    .dimension(counter("table_locks_waited", "waited").scaled(-1, 1)),
                Chart::new("files", "mysql.files", "files")
                    .title("Files held open")
                    .dimension(gauge("open_files", "files")),
                Chart::new("files_rate", "mysql.files_rate", "files/s")
                    .title("Files opened")
                    .dimension(counter("opened_files", "files")),
                Chart::new("opened_tables", "mysql.opened_tables", "tables/s")
                    .title("Tables opened")
                    .dimension(counter("opened_tables", "tables")),
                Chart::new("open_tables", "mysql.open_tables", "tables")
                    .title("Tables held open, and the size of their cache")
                    .kind(Kind::Area)
                    .dimension(gauge("open_tables", "tables"))
                    .dimension(gauge("table_open_cache", "cache")),
            ],
        ),
    ])
}
