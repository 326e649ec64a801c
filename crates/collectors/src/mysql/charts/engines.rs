//! The charts of the storage engines.

use gleaner_sdk::charts::{Chart, Kind};

use super::families;
use crate::dimensions::{counter, gauge};

pub(super) fn innodb() -> Vec<Chart> {
    families([
        (
            "Storage Engine/InnoDB/Buffer Pool",
            vec![
                Chart::new("innodb_buffer_pool_pages", "mysql.innodb_buffer_pool_pages", "pages")
                    .title("Buffer pool pages by state")
                    .dimension(gauge("innodb_buffer_pool_pages_data", "data"))
                    .dimension(gauge("innodb_buffer_pool_pages_dirty", "dirty").scaled(-1, 1))
                    .dimension(gauge("innodb_buffer_pool_pages_free", "free"))
                    .dimension(gauge("innodb_buffer_pool_pages_misc", "misc").scaled(-1, 1))
                    .dimension(gauge("innodb_buffer_pool_pages_total", "total")),
                Chart::new(
                    "innodb_buffer_pool_flush_pages_requests",
                    "mysql.innodb_buffer_pool_pages_flushed",
                    "requests/s",
                )
                .title("Pages flushed from the buffer pool")
                .dimension(counter("innodb_buffer_pool_pages_flushed", "flush pages")),
                Chart::new("innodb_buffer_pool_bytes", "mysql.innodb_buffer_pool_bytes", "MiB")
                    .title("Data in the buffer pool")
                    .kind(Kind::Area)
                    .dimension(gauge("innodb_buffer_pool_bytes_data", "data"))
                    .dimension(gauge("innodb_buffer_pool_bytes_dirty", "dirty").scaled(-1, 1)),
                Chart::new("innodb_buffer_pool_read_ahead", "mysql.innodb_buffer_pool_read_ahead", "pages/s")
                    .title("Pages read ahead, and those evicted unused")
                    .kind(Kind::Area)
                    .dimension(counter("innodb_buffer_pool_read_ahead", "all"))
                    .dimension(counter("innodb_buffer_pool_read_ahead_evicted", "evicted").scaled(-1, 1)),
                Chart::new(
                    "innodb_buffer_pool_read_ahead_rnd",
                    "mysql.innodb_buffer_pool_read_ahead_rnd",
                    "operations/s",
                )
                .title("Random read-aheads")
                .dimension(counter("innodb_buffer_pool_read_ahead_rnd", "read-ahead")),
                Chart::new("innodb_buffer_pool_ops", "mysql.innodb_buffer_pool_ops", "operations/s")
                    .title("Buffer pool misses, and waits for a free page")
                    .kind(Kind::Area)
                    .dimension(counter("innodb_buffer_pool_reads", "disk reads"))
                    .dimension(counter("innodb_buffer_pool_wait_free", "wait free").scaled(-1, 1)),
            ],
        ),
        (
            "Storage Engine/InnoDB/I/O",
            vec![
                Chart::new("innodb_io", "mysql.innodb_io", "KiB/s")
                    .title("Data that InnoDB reads and writes")
                    .kind(Kind::Area)
                    .dimension(counter("innodb_data_read", "read").scaled(1, 1024))
                    .dimension(counter("innodb_data_written", "write").scaled(1, 1024)),
                Chart::new("innodb_io_ops", "mysql.innodb_io_ops", "operations/s")
                    .title("File operations of InnoDB")
                    .dimension(counter("innodb_data_fsyncs", "fsyncs"))
                    .dimension(counter("innodb_data_reads", "reads"))
                    .dimension(counter("innodb_data_writes", "writes").scaled(-1, 1)),
                Chart::new("innodb_io_pending_ops", "mysql.innodb_io_pending_ops", "operations")
                    .title("File operations that InnoDB waits for")
                    .dimension(gauge("innodb_data_pending_fsyncs", "fsyncs"))
                    .dimension(gauge("innodb_data_pending_reads", "reads"))
                    .dimension(gauge("innodb_data_pending_writes", "writes").scaled(-1, 1)),
            ],
        ),
        (
            "Storage Engine/InnoDB/Transactions & Locks",
            vec![
                Chart::new("innodb_cur_row_lock", "mysql.innodb_cur_row_lock", "operations")
                    .title("Operations waiting for a row lock")
                    .kind(Kind::Area)
                    .dimension(gauge("innodb_row_lock_current_waits", "current waits")),
                Chart::new("innodb_rows", "mysql.innodb_rows", "operations/s")
                    .title("Rows that InnoDB reads and changes")
                    .kind(Kind::Area)
                    .dimension(counter("innodb_rows_deleted", "deleted").scaled(-1, 1))
                    .dimension(counter("innodb_rows_inserted", "inserted"))
                    .dimension(counter("innodb_rows_read", "read"))
                    .dimension(counter("innodb_rows_updated", "updated")),
                Chart::new("innodb_deadlocks", "mysql.innodb_deadlocks", "operations/s")
                    .title("Deadlocks found")
                    .kind(Kind::Area)
                    .dimension(counter("innodb_deadlocks", "deadlocks")),
            ],
        ),
        (
            "Storage Engine/InnoDB/Logging",
            vec![
                Chart::new("innodb_log", "mysql.innodb_log", "operations/s")
                    .title("Writes to the redo log, and waits for its buffer")
                    .dimension(counter("innodb_log_waits", "waits"))
                    .dimension(counter("innodb_log_write_requests", "write requests").scaled(-1, 1))
                    .dimension(counter("innodb_log_writes", "writes").scaled(-1, 1)),
                Chart::new("innodb_redo_log_activity", "mysql.innodb_redo_log_activity", "B/s")
                    .title("Redo written, and redo passed by a checkpoint")
                    .dimension(counter("redo_checkpoint", "checkpointed"))
                    .counter("redo_written"),
                Chart::new("innodb_redo_log_checkpoint_age", "mysql.innodb_redo_log_checkpoint_age", "B")
                    .title("Redo since the last checkpoint")
                    .dimension(gauge("redo_age", "age")),
                Chart::new("innodb_redo_log_occupancy", "mysql.innodb_redo_log_occupancy", "percentage")
                    .title("Share of the redo log in use")
                    .kind(Kind::Area)
                    .dimension(gauge("redo_occupancy", "occupancy").scaled(1, 1000)),
                Chart::new("innodb_os_log", "mysql.innodb_os_log", "operations")
                    .title("Redo log operations under way")
                    .dimension(gauge("innodb_os_log_pending_fsyncs", "fsyncs"))
                    .dimension(gauge("innodb_os_log_pending_writes", "writes").scaled(-1, 1)),
                Chart::new("innodb_os_log_fsync_writes", "mysql.innodb_os_log_fsync_writes", "operations/s")
                    .title("Syncs of the redo log")
                    .dimension(counter("innodb_os_log_fsyncs", "fsyncs")),
                Chart::new("innodb_os_log_io", "mysql.innodb_os_log_io", "KiB/s")
                    .title("Data written to the redo log's files")
                    .kind(Kind::Area)
                    .dimension(counter("innodb_os_log_written", "write").scaled(-1, 1024)),
            ],
        ),
    ])
}

pub(super) fn myisam() -> Vec<Chart> {
    families([(
        "Storage Engine/MyISAM",
        vec![
            Chart::new("key_blocks", "mysql.key_blocks", "blocks")
                .title("Blocks of MyISAM's key cache")
                .dimension(gauge("key_blocks_not_flushed", "not flushed"))
                .dimension(gauge("key_blocks_unused", "unused"))
                .dimension(gauge("key_blocks_used", "used").scaled(-1, 1)),
            Chart::new("key_requests", "mysql.key_requests", "requests/s")
                .title("Requests to MyISAM's key cache")
                .kind(Kind::Area)
                .dimension(counter("key_read_requests", "reads"))
                .dimension(counter("key_write_requests", "writes").scaled(-1, 1)),
            Chart::new("key_disk_ops", "mysql.key_disk_ops", "operations/s")
                .title("Key blocks that MyISAM reads from and writes to disk")
                .kind(Kind::Area)
                .dimension(counter("key_reads", "reads"))
                .dimension(counter("key_writes", "writes").scaled(-1, 1)),
        ],
    )])
}
