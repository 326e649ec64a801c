//! `top-queries`: the Performance Schema's totals for each digest.

use std::array;
use std::collections::HashMap;

use gleaner_sdk::function::{Choice, Column, ColumnKind, Order, Parameter, Refusal, Request, Summary, Table, Value};

use super::{Setup, errors, instrumented, statement_key, text, text_by};
use crate::masking::Mask;
use crate::mysql::client::{Cell, Connection};
use crate::mysql::server::{Flavour, Server, Version};

const DEFAULT_ORDER: &str = "totalTime";
const PICOSECONDS_PER_MILLISECOND: f64 = 1e9;
const FIELDS: usize = 38;

/// A column of the answer, and of the server's table.
#[derive(Clone, Copy)]
struct Field {
    id: &'static str,
    source: &'static str,
    about: &'static str,
    kind: Kind,
    is_shown: bool,
    /// The release of MySQL that brought it, if MariaDB and MySQL 5.7 lack it.
    since: Option<Version>,
}

#[derive(Clone, Copy)]
enum Kind {
    Key,
    Query,
    /// A statement as a client sent it.
    Sample,
    Text,
    Count(Summary),
    Time(Summary),
}

#[rustfmt::skip]
fn fields() -> [Field; FIELDS] {
    use {Kind::*, Summary::{Max, Mean, Min, Sum}};
    let shown = |id, source, kind, about| Field { id, source, about, kind, is_shown: true, since: None };
    let extra = |id, source, kind, about| Field { is_shown: false, ..shown(id, source, kind, about) };
    let since = |patch, field| Field { since: Some([8, 0, patch]), ..field };
    [
        extra("digest",           "DIGEST",                      Key,        "Digest and schema"),
        shown("query",            "DIGEST_TEXT",                 Query,      "Statement, without its values"),
        shown("schema",           "SCHEMA_NAME",                 Text,       "Default schema"),
        shown("calls",            "COUNT_STAR",                  Count(Sum), "Times run"),
        shown("totalTime",        "SUM_TIMER_WAIT",              Time(Sum),  "Time of all runs"),
        extra("minTime",          "MIN_TIMER_WAIT",              Time(Min),  "Time of the fastest run"),
        shown("avgTime",          "AVG_TIMER_WAIT",              Time(Mean), "Mean time of a run"),
        extra("maxTime",          "MAX_TIMER_WAIT",              Time(Max),  "Time of the slowest run"),
        shown("lockTime",         "SUM_LOCK_TIME",               Time(Sum),  "Time spent waiting for locks"),
        shown("errors",           "SUM_ERRORS",                  Count(Sum), "Errors raised"),
        shown("warnings",         "SUM_WARNINGS",                Count(Sum), "Warnings raised"),
        shown("rowsAffected",     "SUM_ROWS_AFFECTED",           Count(Sum), "Rows changed"),
        shown("rowsSent",         "SUM_ROWS_SENT",               Count(Sum), "Rows returned"),
        shown("rowsExamined",     "SUM_ROWS_EXAMINED",           Count(Sum), "Rows looked at"),
        shown("tmpDiskTables",    "SUM_CREATED_TMP_DISK_TABLES", Count(Sum), "Temporary tables made on disk"),
        shown("tmpTables",        "SUM_CREATED_TMP_TABLES",      Count(Sum), "Temporary tables made"),
        shown("fullJoin",         "SUM_SELECT_FULL_JOIN",        Count(Sum), "Joins that scanned a later table"),
        extra("fullRangeJoin",    "SUM_SELECT_FULL_RANGE_JOIN",  Count(Sum), "Joins by a range of a later table"),
        extra("selectRange",      "SUM_SELECT_RANGE",            Count(Sum), "Joins by a range of the first table"),
        extra("selectRangeCheck", "SUM_SELECT_RANGE_CHECK",      Count(Sum), "Joins that chose a key for each row"),
        shown("selectScan",       "SUM_SELECT_SCAN",             Count(Sum), "Scans of the first table"),
        extra("sortMergePasses",  "SUM_SORT_MERGE_PASSES",       Count(Sum), "Merge passes of sorts"),
        extra("sortRange",        "SUM_SORT_RANGE",              Count(Sum), "Sorts of a range"),
        shown("sortRows",         "SUM_SORT_ROWS",               Count(Sum), "Rows put in order"),
        extra("sortScan",         "SUM_SORT_SCAN",               Count(Sum), "Sorts of a whole table"),
        shown("noIndexUsed",      "SUM_NO_INDEX_USED",           Count(Sum), "Runs that used no index"),
        extra("noGoodIndexUsed",  "SUM_NO_GOOD_INDEX_USED",      Count(Sum), "Runs that found no good index"),
        extra("firstSeen",        "FIRST_SEEN",                  Text,       "When it first ran"),
        extra("lastSeen",         "LAST_SEEN",                   Text,       "When it last ran"),
        since(3,  shown("p95Time",     "QUANTILE_95",             Time(Max), "Time within which 95% of runs ended")),
        since(3,  shown("p99Time",     "QUANTILE_99",             Time(Max), "Time within which 99% of runs ended")),
        since(3,  extra("p999Time",    "QUANTILE_999",            Time(Max), "Time within which 99.9% of runs ended")),
        since(3,  extra("sampleQuery", "QUERY_SAMPLE_TEXT",       Sample,    "One run, as it was written")),
        since(3,  extra("sampleSeen",  "QUERY_SAMPLE_SEEN",       Text,      "When that run took place")),
        since(3,  extra("sampleTime",  "QUERY_SAMPLE_TIMER_WAIT", Time(Max), "Time of that run")),
        since(28, shown("cpuTime",     "SUM_CPU_TIME",            Time(Sum), "CPU time of all runs")),
        since(31, shown("maxControlledMemory", "MAX_CONTROLLED_MEMORY", Count(Max), "Peak bytes under a limit")),
        since(31, shown("maxTotalMemory",      "MAX_TOTAL_MEMORY",      Count(Max), "Peak bytes of memory")),
    ]
}

impl Field {
    fn is_in(&self, server: &Server) -> bool {
        self.since.is_none_or(|version| server.is_since(Flavour::Mysql, version))
    }

    fn column(&self, server: &Server) -> Column {
        let column = match self.kind {
            Kind::Key => Column::text(self.id).unique_key(),
            Kind::Query => Column::text(self.id).sticky().full_width(),
            Kind::Sample | Kind::Text => Column::text(self.id),
            Kind::Count(summary) => Column::integer(self.id).summary(summary),
            Kind::Time(summary) => {
                Column::new(self.id, ColumnKind::Duration).units("milliseconds").decimal_points(2).summary(summary)
            }
        };
        if self.is_shown && self.is_in(server) { column } else { column.hidden() }.tooltip(self.about)
    }

    fn value(&self, cell: Cell<'_>, mask: Mask) -> Value {
        match self.kind {
            Kind::Key | Kind::Query | Kind::Text => text(cell),
            Kind::Sample => text_by(cell, |it| mask.statement(it)),
            Kind::Count(_) => cell.number::<u64>().into(),
            Kind::Time(_) => cell.number::<f64>().map(|time| time / PICOSECONDS_PER_MILLISECOND).into(),
        }
    }
}

/// The columns by which this server can rank statements.
pub(super) fn orders(server: &Server) -> Parameter {
    let is_ranked = |field: &Field| matches!(field.kind, Kind::Count(_) | Kind::Time(_)) && field.is_in(server);
    let choices = fields().into_iter().filter(is_ranked).map(|field| {
        let choice = Choice::new(field.id, field.about).sorting(Order::Descending);
        if field.id == DEFAULT_ORDER { choice.by_default() } else { choice }
    });
    Parameter::select(Parameter::SORT, "Rank by", choices).help("What decides which statements are listed.")
}

pub(super) async fn answer(
    mut connection: Connection,
    mask: Mask,
    request: &Request,
    limit: usize,
) -> Result<Table, Refusal> {
    let setup = Setup::read(&mut connection).await?;
    if !setup.has(&["global_instrumentation", "statements_digest"]) {
        let advice = "the server keeps no digests; in `performance_schema.setup_consumers`, enable `statements_digest`";
        return Err(Refusal::new(503, advice));
    }
    // The ranking is of use to an account that may not read the history.
    let failures = errors::latest(&mut connection, &setup, mask).await.ok().flatten();
    let causes = failures.map(|all| all.into_iter().map(|it| (it.key, it.cause)).collect::<HashMap<_, _>>());

    let fields = fields();
    let chosen = request.choice(Parameter::SORT).unwrap_or(DEFAULT_ORDER);
    let order = fields.iter().find(|field| field.id == chosen).expect("each choice is a field");
    let statement = format!(
        "SELECT * FROM performance_schema.events_statements_summary_by_digest ORDER BY {} DESC LIMIT {limit}",
        order.source
    );
    let rows = instrumented(&mut connection, &statement).await?;
    let rows = rows.pick(fields.map(|field| field.source)).map(|cells| {
        let [digest, _, schema, ..] = cells;
        let key = statement_key(&digest.text(), schema);
        let (attribution, cause) = match causes.as_ref().map(|causes| causes.get(&key)) {
            Some(Some(cause)) => ("enabled", cause.clone()),
            Some(None) => ("no_data", Default::default()),
            None => ("not_enabled", Default::default()),
        };
        let mut own = array::from_fn(|at| fields[at].value(cells[at], mask));
        own[0] = key.into();
        // One row sums up the statements for which the table had no room.
        if digest.is_null() {
            own[1] = "(all others)".into();
        }
        joined(own, attribution.into(), cause)
    });

    let [number, state, message] = errors::cause_columns();
    let attribution = Column::text("errorAttribution").tooltip("Whether the history of statements has an error of it");
    let columns =
        joined(fields.map(|field| field.column(&setup.server)), attribution, [number, state.hidden(), message]);
    Ok(Table::new(columns, rows)
        .sorted_by(order.id)
        .chart("calls", "Runs", &["calls"])
        .chart("time", "Time", &["totalTime"])
        .chart("rows", "Rows", &["rowsSent", "rowsExamined", "rowsAffected"])
        .chart("errors", "Errors and warnings", &["errors", "warnings"])
        .grouping("query", "Statement", &["query"])
        .grouping("schema", "Schema", &["schema"])
        .default_chart("time", "query")
        .default_chart("calls", "query"))
}

/// A whole row, or its headings.
fn joined<T>(own: [T; FIELDS], attribution: T, cause: [T; 3]) -> [T; FIELDS + 4] {
    let mut all = own.into_iter().chain([attribution]).chain(cause);
    array::from_fn(|_| all.next().expect("the parts add up"))
}
