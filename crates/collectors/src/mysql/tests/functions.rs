use gleaner_sdk::bench::Bench;
use gleaner_sdk::function::{Value, json};

use super::mock::{Answer, Mock, pairs, rows};

const CONSUMERS: [&str; 6] = [
    "NAME",
    "global_instrumentation",
    "statements_digest",
    "thread_instrumentation",
    "events_statements_current",
    "events_statements_history",
];
const HISTORY: [&str; 5] = [
    "DIGEST|CURRENT_SCHEMA|QUERY_TEXT|MYSQL_ERRNO|RETURNED_SQLSTATE|MESSAGE_TEXT",
    "d1|shop|INSERT ?|1062|23000|newer",
    "d1|shop|INSERT ?|1048|23000|older",
    "~|~|SELEKT|1064|42000|syntax",
    "~|~|UPDAET|1064|42000|syntax",
];
const DIGESTS: [&str; 4] = [
    "SCHEMA_NAME|DIGEST|DIGEST_TEXT|COUNT_STAR|SUM_TIMER_WAIT",
    "shop|d1|INSERT ?|3|2500000000",
    "yard|d1|INSERT ?|2|18000000000000000000",
    "~|~|~|1|0",
];
const DEADLOCK: &str = "
------------------------
LATEST DETECTED DEADLOCK
------------------------
2026-03-01 10:20:30 0x7f00
*** (1) TRANSACTION:
TRANSACTION 41, ACTIVE 2 sec starting index read
MySQL thread id 8, OS thread handle 1, query id 20 localhost ann updating
UPDATE pots
   SET size = 2

*** (1) HOLDS THE LOCK(S):
RECORD LOCKS space id 5 page no 4 n bits 72 index PRIMARY of table `yard`.`jars` trx id 41 lock mode S

*** (1) WAITING FOR THIS LOCK TO BE GRANTED:
RECORD LOCKS space id 2 page no 4 n bits 72 index PRIMARY of table `shop`.`pots` trx id 41 lock_mode X waiting
Record lock, heap no 2

*** (2) TRANSACTION:
TRANSACTION 42, ACTIVE 1 sec
MariaDB thread id 9, OS thread handle 2, query id 21 localhost bob Updating
DELETE FROM jars
*** WAITING FOR THIS LOCK TO BE GRANTED:
TABLE LOCK table `yard`.`jars` trx id 42 lock mode AUTO-INC waiting
*** CONFLICTING WITH:
TABLE LOCK table `other`.`jars` trx id 41 lock mode IX
*** WE ROLL BACK TRANSACTION (2)
------------
TRANSACTIONS
------------
*** (3) TRANSACTION:
";

async fn instrumented(version: &str) -> Mock {
    let mock = Mock::start(&format!("version={version} performance_schema=ON")).await;
    mock.on("setup_consumers", rows(&CONSUMERS)).on("_history", rows(&HISTORY)).on("by_digest", rows(&DIGESTS));
    mock
}

/// These columns of each row.
async fn table(job: &Bench, call: &str, columns: &[&str]) -> Value {
    let answer = job.call(call, None).await;
    assert_eq!(answer.code, 200, "{}", answer.body);
    let place = |id: &&str| answer.body["columns"][id]["index"].as_u64().unwrap() as usize;
    let pick = |row: &Value| Value::from_iter(columns.iter().map(|id| row[place(id)].clone()));
    answer.body["data"].as_array().unwrap().iter().map(pick).collect()
}

#[tokio::test]
async fn top_queries_have_a_key_each_times_in_milliseconds_and_their_latest_errors() {
    let mock = instrumented("10.11.6-MariaDB").await;
    let job = mock.job("\nfunctions: {top_queries: {limit: 3}}").await.unwrap();
    let columns = ["digest", "query", "totalTime", "p95Time", "errorAttribution", "errorMessage"];
    let want = json!([
        ["d1/shop", "INSERT ?", 2.5, null, "enabled", "newer"],
        ["d1/yard", "INSERT ?", 1.8e10, null, "no_data", null],
        ["", "(all others)", 0.0, null, "no_data", null],
    ]);
    assert_eq!(table(&job, "mysql:top-queries __sort:calls", &columns).await, want);
    assert!(mock.last_query().ends_with("ORDER BY COUNT_STAR DESC LIMIT 3"));

    mock.on("setup_consumers", rows(&CONSUMERS[..4]));
    assert_eq!(table(&job, "mysql:top-queries", &["errorAttribution"]).await[0], json!(["not_enabled"]));
}

#[tokio::test]
async fn only_columns_that_the_server_has_are_offered_to_rank_by() {
    for (version, codes) in [("5.7.44", [400, 400]), ("8.0.27", [200, 400]), ("9.1.0", [200, 200])] {
        let mock = instrumented(version).await;
        let job = mock.job("").await.unwrap();
        for (order, code) in ["p95Time", "cpuTime"].into_iter().zip(codes) {
            assert_eq!(job.call(&format!("mysql:top-queries __sort:{order}"), None).await.code, code, "{version}");
        }
    }
}

#[tokio::test]
async fn error_info_has_the_latest_error_of_each_statement() {
    let mock = instrumented("8.4.3").await;
    let found = table(&mock.job("").await.unwrap(), "mysql:error-info", &["query", "errorNumber"]).await;
    assert_eq!(found, json!([["INSERT ?", 1062], ["SELEKT", 1064], ["UPDAET", 1064]]));
}

#[tokio::test]
async fn a_deadlock_has_a_row_for_each_transaction() {
    let mock = instrumented("8.4.3").await;
    let job = mock.job("").await.unwrap();
    mock.on("INNODB", rows(&["Status", DEADLOCK])).on("'2026-03-01 10:20:30'", rows(&["epoch", "1772360430000"]));
    let columns = ["row_id", "timestamp", "spid", "is_victim", "query_text", "database", "lock_mode", "lock_status"];
    let time = 1_772_360_430_000_u64;
    let want = json!([
        ["20260301102030:1", time, 8, "false", "UPDATE pots\n   SET size = 2", "shop", "Exclusive (X)", "WAITING"],
        ["20260301102030:2", time, 9, "true", "DELETE FROM jars", "yard", "AUTO-INC", "WAITING"],
    ]);
    assert_eq!(table(&job, "mysql:deadlock-info", &columns).await, want);

    // The server cuts a long report short, and nothing but a time goes back to it.
    for end in (0..DEADLOCK.len()).step_by(23) {
        let report = DEADLOCK[..end].replace("10:20", "10'20");
        mock.on("INNODB", rows(&["Status", &report]));
        let found = table(&job, "mysql:deadlock-info", &["timestamp"]).await;
        assert_eq!(found.as_array().unwrap().len(), report.matches("TRANSACTION:").count(), "{report}");
        assert_eq!(mock.last_query(), "SHOW ENGINE INNODB STATUS");
    }
}

#[tokio::test]
async fn a_refusal_names_the_fix() {
    #[rustfmt::skip]
    let cases = [
        ("top-queries",   "by_digest",        Answer::Error(1142),    403, "GRANT SELECT ON performance_schema.*"),
        ("top-queries",   "setup_consumers",  rows(&CONSUMERS[..2]),  503, "`statements_digest`"),
        ("top-queries",   "GLOBAL VARIABLES", pairs("version=8.4.3"), 503, "`performance_schema`"),
        ("error-info",    "setup_consumers",  rows(&CONSUMERS[..5]),  503, "`events_statements_history_long`"),
        ("deadlock-info", "INNODB",           Answer::Error(1227),    403, "GRANT PROCESS ON *.*"),
        ("deadlock-info", "INNODB",           Answer::Error(1286),    500, "error 1286"),
    ];
    for (name, statement, answer, code, want) in cases {
        let mock = instrumented("8.4.3").await;
        let job = mock.job("").await.unwrap();
        mock.on(statement, answer);
        let answer = job.call(&format!("mysql:{name}"), None).await;
        assert!(answer.code == code && answer.body.to_string().contains(want), "{answer:?}");
    }
}

#[tokio::test]
async fn each_function_has_its_own_switch_and_timeout() {
    let mock = instrumented("8.4.3").await;
    let job = mock.job("\nfunctions: {error_info: {disabled: yes}, deadlock_info: {timeout: 45}}").await.unwrap();
    assert_eq!((job.call("mysql:error-info", None).await.code, mock.state().connections), (503, 1));
    let answer = mock.on("INNODB", Answer::Hang).outwait(job.call("mysql:deadlock-info", None)).await;
    assert!(answer.code == 504 && answer.body.to_string().contains("45s"), "{answer:?}");
    assert_eq!(job.call("mysql:top-queries", None).await.code, 200);
}

#[tokio::test]
async fn no_function_shows_a_string_unless_the_job_asks_for_that() {
    let mock = instrumented("8.4.3").await;
    mock.on("_history", rows(&[HISTORY[0], "~|~|SET PASWORD 'MARK'|1064|42000|near ''MARK'' at line 1"]))
        .on("by_digest", rows(&["DIGEST|QUERY_SAMPLE_TEXT", "d1|DO 'MARK'"]))
        .on("INNODB", rows(&["Status", &DEADLOCK.replace("size = 2", "pin = 'MARK'")]))
        .on("UNIX_TIMESTAMP", rows(&["epoch", "1"]));
    for show_values in [false, true] {
        let options = if show_values { "\nfunctions: {show_values: yes}" } else { "" };
        let job = mock.job(options).await.unwrap();
        for name in ["top-queries", "error-info", "deadlock-info"] {
            let body = job.call(&format!("mysql:{name}"), None).await.body.to_string();
            assert_eq!((body.contains("MARK"), body.contains("'?'")), (show_values, !show_values), "{name}");
        }
    }
}
