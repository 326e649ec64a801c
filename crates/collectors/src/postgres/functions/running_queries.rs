//! The Function `running-queries`.

use gleaner_sdk::function::{Column, Method, Parameter, Refusal, Request, Summary, Table, Visualization};

use super::Job;
use super::field::{Field, Selection, sorting};

const MAX_ROWS: usize = 500;

const COLUMNS: &str = "SELECT attname, pg_has_role('pg_read_all_stats', 'USAGE') AS sees_all_sessions
FROM pg_attribute WHERE attrelid = 'pg_stat_activity'::regclass";

pub(super) fn method() -> Method<Job> {
    Method::table("running-queries", "The queries that the server is running now", answer)
        .parameter(sorting(&[("durationMs", "Longest running"), ("queryStart", "Latest to start")]))
}

async fn answer(job: Job, request: Request) -> Result<Table, Refusal> {
    let timeout = job.options.running_queries.admit("running_queries", job.timeout)?;
    let selection = Selection { fields: fields(), columns: job.session.fetch(COLUMNS, timeout).await? };
    if !selection.columns.iter().any(|row| row.is("sees_all_sessions")) {
        return Err(Refusal::new(503, "the role cannot see the queries of others; run `GRANT pg_monitor TO <role>`"));
    }
    let order = request.choice(Parameter::SORT).unwrap_or_default();
    let statement = format!(
        "SELECT {} FROM pg_stat_activity s WHERE state = 'active' AND pid <> pg_backend_pid()
ORDER BY \"{order}\" DESC NULLS LAST LIMIT {MAX_ROWS}",
        selection.list()
    );
    Ok(selection.table(&job.session.fetch(&statement, timeout).await?, job.mask()).sorted_by(order))
}

fn fields() -> [Field; 23] {
    let identifier = |id, source, tooltip| Field::integer(id, source, tooltip).with(|it| it.summary(Summary::Count));
    [
        Field::milliseconds("durationMs", "query_start", "How long the query has been running")
            .by("date_part('epoch', clock_timestamp() - {}) * 1000")
            .with(|it| it.summary(Summary::Max)),
        Field::statement("query", "query", "The query's text").with(|it| it.sticky().wrap().unsortable()),
        Field::text("datname", "datname", "The database"),
        Field::text("usename", "usename", "The role that logged in"),
        Field::text("applicationName", "application_name", "What the client calls itself"),
        Field::text("clientAddr", "client_addr", "The client's address, unless it came through a socket")
            .by("host({})"),
        Field::text("waitEvent", "wait_event", "What the query is waiting for"),
        identifier("pid", "pid", "The server's process").with(Column::unique_key),
        Field::text("waitEventType", "wait_event_type", "The kind of thing that it is waiting for").hidden(),
        Field::text("state", "state", "The session's state").with(|it| it.visualization(Visualization::Pill)).hidden(),
        Field::text("backendType", "backend_type", "The kind of process").hidden(),
        Field::moment("queryStart", "query_start", "When the query began").hidden(),
        Field::moment("xactStart", "xact_start", "When its transaction began").hidden(),
        Field::moment("backendStart", "backend_start", "When the client connected").hidden(),
        Field::moment("stateChange", "state_change", "When the state last changed").hidden(),
        Field::text("queryId", "query_id", "The query's id in top-queries").hidden(),
        identifier("leaderPid", "leader_pid", "The process that this parallel worker helps").hidden(),
        identifier("datid", "datid", "The database's OID").hidden(),
        identifier("usesysid", "usesysid", "The role's OID").hidden(),
        Field::text("clientHostname", "client_hostname", "The client's name, with log_hostname on").hidden(),
        identifier("clientPort", "client_port", "The client's port, or -1 for a socket").hidden(),
        Field::text("backendXid", "backend_xid", "The transaction's id, once it has written").hidden(),
        Field::text("backendXmin", "backend_xmin", "The oldest transaction whose rows it keeps from vacuum").hidden(),
    ]
}
