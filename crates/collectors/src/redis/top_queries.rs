//! The Function `top-queries`.

use std::cmp::Reverse;
use std::time::Duration;

use gleaner_sdk::function::{
    Choice, Column, ColumnKind, Functions, Method, Order, Parameter, Refusal, Request, Summary, Table,
};
use gleaner_sdk::within;

use super::config::FunctionsConfig;
use super::slowlog::{self, Entry};
use super::target::Target;

#[derive(Clone)]
struct Job {
    target: Target,
    options: FunctionsConfig,
    timeout: Duration,
}

pub(super) fn functions(target: Target, options: FunctionsConfig, timeout: Duration) -> Functions {
    let orders = [
        Choice::new("duration", "Slowest").sorting(Order::Descending).by_default(),
        Choice::new("timestamp", "Latest").sorting(Order::Descending),
        Choice::new("id", "Highest id").sorting(Order::Descending),
        Choice::new("command_name", "By command").sorting(Order::Ascending),
    ];
    let method = Method::table("top-queries", "The commands in the slow log, with their keys.", answer)
        .update_every(10)
        .parameter(Parameter::select(Parameter::SORT, "Entries to keep", orders));
    Functions::new(Job { target, options, timeout }, [method])
}

async fn answer(mut job: Job, request: Request) -> Result<Table, Refusal> {
    let timeout = job.options.top_queries.function.admit("top_queries", job.timeout)?;
    // A connection of its own, so that a long log holds up no collection.
    let mut connection = job.target.connect(timeout).await.map_err(|error| Refusal::new(503, error))?;
    let read = within(timeout, async { Ok(slowlog::read(&mut connection, job.options.show_values).await) }).await;
    let late = |_| {
        Refusal::new(504, format!("the slow log did not come in {timeout:?}; raise `functions.top_queries.timeout`"))
    };
    let mut entries =
        read.map_err(late)??.map_err(|rejection| Refusal::new(503, rejection.into_error("slowlog|get")))?;

    match request.choice(Parameter::SORT) {
        Some("timestamp") => entries.sort_by_key(|entry| Reverse(entry.unix_time)),
        Some("id") => entries.sort_by_key(|entry| Reverse(entry.id)),
        Some("command_name") => entries.sort_by(|left, right| left.name.cmp(&right.name)),
        _ => entries.sort_by_key(|entry| Reverse(entry.micros)),
    }
    entries.truncate(job.options.top_queries.limit());
    Ok(table(entries))
}

fn table(entries: Vec<Entry>) -> Table {
    let columns = [
        Column::integer("id").tooltip("Number of the entry").summary(Summary::Count).unique_key().hidden(),
        Column::new("timestamp", ColumnKind::Timestamp).tooltip("When it ran"),
        Column::text("command").tooltip("Command and arguments").unsortable().sticky().full_width().wrap(),
        Column::text("command_name").tooltip("Command"),
        Column::new("duration", ColumnKind::Duration).tooltip("Time to run").units("milliseconds").decimal_points(2),
        Column::text("client_addr").tooltip("Address of the client").hidden(),
        Column::text("client_name").tooltip("Name that the client gave itself").hidden(),
    ];
    let rows = entries.into_iter().map(|entry| {
        [
            entry.id.into(),
            entry.unix_time.saturating_mul(1000).into(),
            entry.command.into(),
            entry.name.into(),
            (entry.micros as f64 / 1000.0).into(),
            entry.client_address.into(),
            entry.client_name.into(),
        ]
    });
    Table::new(columns, rows)
        .sorted_by("duration")
        .chart("Duration", "Time to run", &["duration"])
        .grouping("command_name", "By command", &["command_name"])
        .grouping("client_addr", "By client address", &["client_addr"])
        .grouping("client_name", "By client name", &["client_name"])
        .default_chart("Duration", "command_name")
}
