//! `error-info`: the failures in the Performance Schema's history of statements.

use std::collections::HashSet;

use gleaner_sdk::function::{Column, Filter, Refusal, Summary, Table, Transform, Value};

use super::{Setup, instrumented, statement_key, text, text_by};
use crate::masking::Mask;
use crate::mysql::client::Connection;

/// How many of the latest failures are looked at.
const DEPTH: usize = 5000;

/// The latest error of one kind of statement.
pub(super) struct Failure {
    pub(super) key: String,
    query: Value,
    schema: Value,
    /// The cells of [`cause_columns`].
    pub(super) cause: [Value; 3],
}

pub(super) async fn answer(mut connection: Connection, mask: Mask) -> Result<Table, Refusal> {
    let setup = Setup::read(&mut connection).await?;
    let failures = latest(&mut connection, &setup, mask).await?.ok_or_else(|| {
        Refusal::new(
            503,
            "the server keeps no history of statements; in `performance_schema.setup_consumers`, enable \
             `events_statements_current` and `events_statements_history_long`",
        )
    })?;
    let [number, state, message] = cause_columns();
    let columns = [
        Column::text("digest").tooltip("Digest and schema").unique_key().hidden(),
        Column::text("query").tooltip("Statement").sticky().full_width(),
        Column::text("schema").tooltip("Default schema"),
        number,
        state,
        message,
    ];
    let rows = failures.into_iter().map(|Failure { key, query, schema, cause: [number, state, message] }| {
        [key.into(), query, schema, number, state, message]
    });
    Ok(Table::new(columns, rows).sorted_by("errorNumber"))
}

pub(super) fn cause_columns() -> [Column; 3] {
    let number = Column::integer("errorNumber").tooltip("Number of the latest error");
    [
        number.transform(Transform::None).filter(Filter::Multiselect).summary(Summary::Count),
        Column::text("sqlState").tooltip("SQLSTATE of the latest error"),
        Column::text("errorMessage").tooltip("Text of the latest error").full_width(),
    ]
}

/// The newest first. Gives `None` if the server keeps no history.
pub(super) async fn latest(
    connection: &mut Connection,
    setup: &Setup,
    mask: Mask,
) -> Result<Option<Vec<Failure>>, Refusal> {
    let is_fed = setup.has(&["global_instrumentation", "thread_instrumentation", "events_statements_current"]);
    // The short one forgets a connection's statements when that closes.
    let histories = ["events_statements_history_long", "events_statements_history"];
    let Some(history) = histories.into_iter().find(|&name| is_fed && setup.has(&[name])) else { return Ok(None) };
    let statement = format!(
        "SELECT DIGEST, CURRENT_SCHEMA, LEFT(COALESCE(DIGEST_TEXT, SQL_TEXT), 2048) AS QUERY_TEXT, MYSQL_ERRNO, \
         RETURNED_SQLSTATE, MESSAGE_TEXT FROM performance_schema.{history} WHERE MYSQL_ERRNO <> 0 \
         ORDER BY TIMER_START DESC LIMIT {DEPTH}"
    );
    let columns = ["DIGEST", "CURRENT_SCHEMA", "QUERY_TEXT", "MYSQL_ERRNO", "RETURNED_SQLSTATE", "MESSAGE_TEXT"];
    let (mut failures, mut seen) = (Vec::new(), HashSet::new());
    for [digest, schema, query, number, state, message] in instrumented(connection, &statement).await?.pick(columns) {
        let query = text_by(query, |query| mask.statement(query));
        // A statement that could not be parsed has no digest.
        let name = if digest.is_null() {
            format!("{}:{}", number.text(), query.as_str().unwrap_or_default()).into()
        } else {
            digest.text()
        };
        let key = statement_key(&name, schema);
        if seen.insert(key.clone()) {
            let cause = [number.number::<u32>().into(), text(state), text_by(message, |it| mask.message(it))];
            failures.push(Failure { key, query, schema: text(schema), cause });
        }
    }
    Ok(Some(failures))
}
