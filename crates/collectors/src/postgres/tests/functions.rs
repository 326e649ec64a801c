use gleaner_sdk::function::{Value, json};

use super::*;

const EXTENSION: &str = "pg_extension";

fn cell<'a>(body: &'a Value, column: &str) -> &'a Value {
    &body["data"][0][body["columns"][column]["index"].as_u64().unwrap() as usize]
}

#[tokio::test]
async fn top_queries_follow_the_columns_that_the_extension_has() {
    let mock = server().await;
    let job = mock.job("", "functions: {top_queries: {limit: 7}}").await.unwrap();
    mock.rows("FROM x.v s", "queryid|calls|totalTime\n-9007199254740993|3|1.5e-05");
    for total in ["total_time", "total_exec_time"] {
        mock.rows(EXTENSION, &format!("attname|view\nqueryid|x.v\ncalls|x.v\n{total}|x.v"));
        let body = job.call("postgres:top-queries", None).await.body;
        assert_eq!(mock.asked(&format!("ORDER BY s.{total} DESC NULLS LAST LIMIT 7")), 1);
        let cells = ["queryid", "calls", "totalTime", "cmdType"].map(|column| cell(&body, column));
        assert_eq!(json!(cells), json!(["-9007199254740993", 3, 1.5e-5, null]));
        assert_eq!(json!(["calls", "cmdType"].map(|id| &body["columns"][id]["visible"])), json!([true, false]));
    }
    assert_eq!(job.call("postgres:top-queries __sort:cpuUserTime", None).await.code, 400);
}

#[tokio::test]
async fn a_call_that_cannot_be_answered_names_the_fix() {
    let mock = server().await;
    let off = "functions: {top_queries: {disabled: true}, running_queries: {disabled: true}}";
    for (options, function, want) in [
        ("", "top-queries", "CREATE EXTENSION"),
        ("", "running-queries", "GRANT pg_monitor"),
        (off, "top-queries", "functions.top_queries.disabled"),
        (off, "running-queries", "functions.running_queries.disabled"),
    ] {
        let answer = mock.job("", options).await.unwrap().call(&format!("postgres:{function}"), None).await;
        assert!(answer.code == 503 && answer.body.to_string().contains(want), "{answer:?}");
    }
}

#[tokio::test]
async fn a_job_for_functions_only_reads_no_statistics() {
    let mut mock = server().await;
    mock.env.function_only = true;
    assert_eq!(mock.job("", "").await.unwrap().functions().len(), 2);
    assert_eq!((mock.asked(""), mock.asked(SETTINGS)), (1, 1));
}

#[tokio::test]
async fn no_function_shows_a_string_unless_the_job_asks_for_that() {
    let mock = server().await;
    mock.rows(EXTENSION, "attname|view\ntotal_time|x.v");
    mock.rows("FROM x.v s", "query|comments|message\nALTER ROLE a PASSWORD 'MARK'|/* MARK */|no \"MARK\"");
    mock.rows("'pg_stat_activity'::regclass", "attname|sees_all_sessions\nquery|t");
    mock.rows("FROM pg_stat_activity s", "query\nSELECT $$MARK$$");
    for (options, show_values) in [("", false), ("functions: {show_values: yes}", true)] {
        let job = mock.job("", options).await.unwrap();
        for name in ["top-queries", "running-queries"] {
            let body = job.call(&format!("postgres:{name}"), None).await.body.to_string();
            assert_eq!((body.contains("MARK"), body.contains("'?'")), (show_values, !show_values), "{name}");
        }
    }
}
