//! The charts of replicas, the binary log and Galera.

use gleaner_sdk::charts::{Chart, Kind};

use super::{CLUSTER_STATES, NODE_STATES, families};
use crate::dimensions::{counter, gauge};

pub(super) fn replica() -> Vec<Chart> {
    families([(
        "Replication/Slave Status",
        vec![
            Chart::new("slave_behind{_suffix}", "mysql.slave_behind", "seconds")
                .title("How far the replica is behind its source")
                .gauge("seconds"),
            Chart::new("slave_thread_running{_suffix}", "mysql.slave_status", "boolean")
                .title("Whether the replica's threads are running")
                .gauge("io_running")
                .gauge("sql_running"),
        ],
    )])
}

pub(super) fn binary_log() -> Vec<Chart> {
    families([(
        "Replication/Binary Logging",
        vec![
            Chart::new("binlog_cache", "mysql.binlog_cache", "transactions/s")
                .title("Transactions that used the binary log's cache, and those that spilled to disk")
                .dimension(counter("binlog_cache_disk_use", "disk"))
                .dimension(counter("binlog_cache_use", "all")),
            Chart::new("binlog_stmt_cache", "mysql.binlog_stmt_cache", "statements/s")
                .title("Statements that used the binary log's cache, and those that spilled to disk")
                .dimension(counter("binlog_stmt_cache_disk_use", "disk"))
                .dimension(counter("binlog_stmt_cache_use", "all")),
        ],
    )])
}

pub(super) fn galera() -> Vec<Chart> {
    families([
        (
            "Galera Cluster/Cluster Status",
            vec![
                Chart::new("galera_cluster_status", "mysql.galera_cluster_status", "status")
                    .title("Whether the node's part of the cluster has a quorum")
                    .gauges(&CLUSTER_STATES),
                Chart::new("galera_cluster_state", "mysql.galera_cluster_state", "state")
                    .title("State of the node")
                    .gauges(&NODE_STATES),
                Chart::new("galera_cluster_size", "mysql.galera_cluster_size", "nodes")
                    .title("Galera members that this server sees")
                    .dimension(gauge("wsrep_cluster_size", "nodes")),
                Chart::new("galera_cluster_weight", "mysql.galera_cluster_weight", "weight")
                    .title("Votes in the primary component")
                    .dimension(gauge("wsrep_cluster_weight", "weight")),
                Chart::new("galera_connected", "mysql.galera_connected", "boolean")
                    .title("Whether the node is connected to a cluster")
                    .dimension(gauge("wsrep_connected", "connected")),
                Chart::new("galera_ready", "mysql.galera_ready", "boolean")
                    .title("Whether the node takes queries")
                    .dimension(gauge("wsrep_ready", "ready")),
            ],
        ),
        (
            "Galera Cluster/Replication",
            vec![
                Chart::new("galera_writesets", "mysql.galera_writesets", "writesets/s")
                    .title("Write sets received and sent")
                    .dimension(counter("wsrep_received", "rx"))
                    .dimension(counter("wsrep_replicated", "tx").scaled(-1, 1)),
                Chart::new("galera_bytes", "mysql.galera_bytes", "KiB/s")
                    .title("Size of the write sets received and sent")
                    .kind(Kind::Area)
                    .dimension(counter("wsrep_received_bytes", "rx").scaled(1, 1024))
                    .dimension(counter("wsrep_replicated_bytes", "tx").scaled(-1, 1024)),
                Chart::new("galera_queue", "mysql.galera_queue", "writesets")
                    .title("Write sets waiting to be applied or sent")
                    .dimension(gauge("wsrep_local_recv_queue", "rx"))
                    .dimension(gauge("wsrep_local_send_queue", "tx").scaled(-1, 1)),
            ],
        ),
        (
            "Galera Cluster/Conflicts & Flow Control",
            vec![
                Chart::new("galera_conflicts", "mysql.galera_conflicts", "transactions")
                    .title("Local transactions lost to a conflict")
                    .kind(Kind::Area)
                    .dimension(counter("wsrep_local_bf_aborts", "bf aborts"))
                    .dimension(counter("wsrep_local_cert_failures", "cert fails").scaled(-1, 1)),
                Chart::new("galera_flow_control", "mysql.galera_flow_control", "ms")
                    .title("Time paused by flow control")
                    .kind(Kind::Area)
                    .dimension(counter("wsrep_flow_control_paused_ns", "paused").scaled(1, 1_000_000)),
            ],
        ),
        (
            "Galera Cluster/Resources",
            vec![
                Chart::new("galera_open_transactions", "mysql.galera_open_transactions", "transactions")
                    .title("Replicated transactions open on the node")
                    .dimension(gauge("wsrep_open_transactions", "open")),
                Chart::new("galera_thread_count", "mysql.galera_thread_count", "threads")
                    .title("Applier and rollback threads")
                    .dimension(gauge("wsrep_thread_count", "threads")),
            ],
        ),
    ])
}
