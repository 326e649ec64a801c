//! `deadlock-info`: the section of InnoDB's report about the latest deadlock.

use gleaner_sdk::function::{Column, ColumnKind, Filter, Refusal, Summary, Table, Transform, Value};

use super::granted;
use crate::masking::Mask;
use crate::mysql::client::Connection;
use crate::mysql::sources::INNODB_REPORT;

const HEADING: &str = "\nLATEST DETECTED DEADLOCK\n------------------------\n";
const NEXT_HEADING: &str = "\n------------\nTRANSACTIONS\n";

#[derive(Default)]
struct Deadlock<'a> {
    /// `YYYY-MM-DD hh:mm:ss` by the server's own clock and zone.
    time: Option<&'a str>,
    transactions: Vec<Transaction<'a>>,
    /// The place of the transaction that was rolled back, from 1.
    victim: Option<usize>,
}

#[derive(Default)]
struct Transaction<'a> {
    connection: Option<u64>,
    query: &'a str,
    /// The lines that describe its locks.
    awaited: Option<&'a str>,
    held: Option<&'a str>,
}

pub(super) async fn answer(mut connection: Connection, mask: Mask) -> Result<Table, Refusal> {
    let rows = granted(connection.query(INNODB_REPORT).await?, "PROCESS ON *.*")?;
    let report = String::from_iter(rows.pick(["Status"]).map(|[report]| report.text()));
    let deadlock = Deadlock::find(&report).unwrap_or_default();
    let milliseconds = match deadlock.time {
        Some(time) => epoch_milliseconds(&mut connection, time).await?,
        None => None,
    };
    let id = deadlock.time.unwrap_or_default().replace(['-', ' ', ':'], "");

    let rows = deadlock.transactions.iter().zip(1..).map(|(transaction, place)| {
        let lock = transaction.awaited.or(transaction.held);
        let status = transaction.awaited.map(|_| "WAITING").or(lock.map(|_| "GRANTED"));
        [
            format!("{id}:{place}").into(),
            milliseconds.into(),
            (deadlock.victim == Some(place)).to_string().into(),
            mask.statement(transaction.query).into(),
            lock.and_then(database).into(),
            lock.and_then(mode).into(),
            status.into(),
            lock.into(),
            transaction.connection.into(),
            transaction.connection.map(|number| number.to_string()).into(),
            id.as_str().into(),
            Value::Null,
        ]
    });
    let number =
        |id| Column::integer(id).transform(Transform::None).filter(Filter::Multiselect).summary(Summary::Count);
    let columns = [
        Column::text("row_id").tooltip("Deadlock and transaction").unique_key().hidden(),
        Column::new("timestamp", ColumnKind::Timestamp).tooltip("When it was found"),
        Column::text("is_victim").tooltip("True for the side that InnoDB gave up"),
        Column::text("query_text").tooltip("Statement that it was running").sticky().full_width().wrap(),
        Column::text("database").tooltip("Schema of the locked table"),
        Column::text("lock_mode").tooltip("Kind of lock"),
        Column::text("lock_status").tooltip("Whether it waited for the lock or held it"),
        Column::text("wait_resource").tooltip("The lock, as InnoDB describes it"),
        number("spid").tooltip("Id of its connection"),
        Column::text("process_id").tooltip("The same as text"),
        Column::text("deadlock_id").tooltip("Shared by the transactions of one deadlock"),
        number("ecid").tooltip("Always empty; other databases have it").hidden(),
    ];
    Ok(Table::new(columns, rows).sorted_by("timestamp"))
}

/// Only the server knows the zone of its reports.
async fn epoch_milliseconds(connection: &mut Connection, time: &str) -> Result<Option<u64>, Refusal> {
    let statement = format!("SELECT UNIX_TIMESTAMP(CONVERT_TZ('{time}', 'SYSTEM', @@time_zone)) * 1000 AS epoch");
    let rows = connection.query(&statement).await?.unwrap_or_default();
    Ok(rows.pick(["epoch"]).find_map(|[epoch]| epoch.number()))
}

impl<'a> Deadlock<'a> {
    fn find(report: &'a str) -> Option<Self> {
        let (_, section) = report.split_once(HEADING)?;
        let mut parts = section.split_once(NEXT_HEADING).map_or(section, |(section, _)| section).split("\n*** ");
        // It goes into a statement, so it must be nothing but a time.
        let is_time = |text: &&str| text.bytes().all(|byte| byte.is_ascii_digit() || b"-: ".contains(&byte));
        let time = parts.next()?.get(.."YYYY-MM-DD hh:mm:ss".len()).filter(is_time);

        let mut deadlock = Self { time, ..Self::default() };
        for part in parts {
            let (heading, body) = part.split_once('\n').unwrap_or((part, ""));
            if heading.ends_with("TRANSACTION:") {
                deadlock.transactions.push(Transaction::parse(body));
            } else if let Some(place) = heading.strip_prefix("WE ROLL BACK TRANSACTION (") {
                deadlock.victim = place.trim_end_matches(')').parse().ok();
            } else if let Some(transaction) = deadlock.transactions.last_mut() {
                let lock = body.lines().find(|line| line.starts_with("RECORD LOCKS") || line.starts_with("TABLE LOCK"));
                if heading.contains("WAITING FOR") {
                    transaction.awaited = lock;
                } else if heading.contains("HOLDS THE LOCK") {
                    transaction.held = lock;
                }
            }
        }
        Some(deadlock)
    }
}

impl<'a> Transaction<'a> {
    /// The statement follows the line about the connection.
    fn parse(body: &'a str) -> Self {
        let (_, rest) = body.split_once(" thread id ").unwrap_or_default();
        let (line, query) = rest.split_once('\n').unwrap_or((rest, ""));
        let connection = line.split(',').next().and_then(|number| number.parse().ok());
        Self { connection, query: query.trim(), ..Self::default() }
    }
}

fn database(lock: &str) -> Option<String> {
    Some(lock.split_once("table `")?.1.split_once("`.`")?.0.replace("``", "`"))
}

fn mode(lock: &str) -> Option<&str> {
    let (_, mode) = lock.rsplit_once(" lock_mode ").or_else(|| lock.rsplit_once(" lock mode "))?;
    Some(match mode.split(' ').next()? {
        "X" => "Exclusive (X)",
        "S" => "Shared (S)",
        "IX" => "Intent Exclusive (IX)",
        "IS" => "Intent Shared (IS)",
        other => other,
    })
}
