//! The charts of each user.

use gleaner_sdk::charts::{Chart, Dimension, Kind};

use super::families;
use crate::dimensions::counter;

pub(super) fn user() -> Vec<Chart> {
    families([
        (
            "User Statistics/Resource Usage",
            vec![
                Chart::new("userstats_cpu_{_user}", "mysql.userstats_cpu", "percentage")
                    .title("CPU time spent for the user")
                    .dimension(counter("cpu_time", "used").scaled(100, 1000)),
                Chart::new("userstats_rows_{_user}", "mysql.userstats_rows", "operations/s")
                    .title("Rows that the user reads and changes")
                    .kind(Kind::Stacked)
                    // MariaDB and Percona Server count different things.
                    .dimension(Dimension::counter("rows").for_each_name()),
            ],
        ),
        (
            "User Statistics/Commands",
            vec![
                Chart::new("userstats_commands_{_user}", "mysql.userstats_commands", "commands/s")
                    .title("The user's statements by kind")
                    .kind(Kind::Stacked)
                    .dimension(counter("other_commands", "other"))
                    .dimension(counter("select_commands", "select"))
                    .dimension(counter("update_commands", "update")),
                Chart::new("userstats_denied_commands_{_user}", "mysql.userstats_denied_commands", "commands/s")
                    .title("The user's statements refused for lack of a privilege")
                    .dimension(counter("access_denied", "denied")),
            ],
        ),
        (
            "User Statistics/Connections",
            vec![
                Chart::new("userstats_connections_{_user}", "mysql.userstats_connections", "connections/s")
                    .title("Connections that the user opens")
                    .dimension(counter("total_connections", "created")),
                Chart::new("userstats_lost_connections_{_user}", "mysql.userstats_lost_connections", "connections/s")
                    .title("The user's connections that broke off")
                    .dimension(counter("lost_connections", "lost")),
                Chart::new(
                    "userstats_denied_connections_{_user}",
                    "mysql.userstats_denied_connections",
                    "connections/s",
                )
                .title("The user's connections that were refused")
                .dimension(counter("denied_connections", "denied")),
            ],
        ),
        (
            "User Statistics/Transactions",
            vec![
                Chart::new("userstats_transactions_{_user}", "mysql.userstats_created_transactions", "transactions/s")
                    .title("The user's transactions by outcome")
                    .kind(Kind::Area)
                    .dimension(counter("commit_transactions", "commit"))
                    .dimension(counter("rollback_transactions", "rollback")),
                Chart::new("userstats_binlog_written_{_user}", "mysql.userstats_binlog_written", "B/s")
                    .title("Binary log written for the user")
                    .dimension(counter("binlog_bytes_written", "written")),
                Chart::new("userstats_empty_queries_{_user}", "mysql.userstats_empty_queries", "queries/s")
                    .title("The user's queries that found no row")
                    .dimension(counter("empty_queries", "empty")),
            ],
        ),
    ])
}
