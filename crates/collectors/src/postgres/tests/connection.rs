use gleaner_sdk::config::Node;
use gleaner_sdk::{Collector, Env, Module, Shared};

use super::mock::Answer::Raw;
use super::mock::{error, message};
use super::*;
use crate::postgres::Postgres;

#[tokio::test]
async fn a_login_that_fails_says_why_and_whether_it_was_the_credentials() {
    let asks = |method: u8, more: &[u8]| message(b'R', &[&[0, 0, 0, method], more].concat());
    #[rustfmt::skip]
    let cases = [
        (error("28P01", "no"),                         "",                                   "check the user and the password", true),
        (error("08P01", "SASL authentication failed"), "",                                   "check the user and the password", true),
        (error("28000", "no"),                         "",                                   "pg_hba.conf",                     true),
        (asks(3, b""),                                 "",                                   "wants a password",                true),
        (error("3D000", "no"),                         "",                                   "check the database",              false),
        (asks(3, b""),                                 "password=x require_auth=md5",        "`require_auth`",                  false),
        (asks(0, b""),                                 "channel_binding=require",            "`channel_binding=require`",       false),
        (asks(10, b"SCRAM-SHA-256\0\0"),               "password=x channel_binding=require", "`channel_binding=require`",       false),
        (asks(10, b"OAUTHBEARER\0\0"),                 "",                                   "OAuth",                           false),
        (asks(7, b""),                                 "",                                   "GSSAPI",                          false),
        (b"HTTP/1.1 400 Bad Request\r\n".to_vec(),     "",                                   "not in PostgreSQL's protocol",    false),
    ];
    let mock = server().await;
    for (greeting, parameters, want, is_rejection) in cases {
        mock.script().greeting = Some(greeting);
        let error = mock.job(parameters, "").await.err().expect(want);
        assert!(error.to_string().contains(want), "{want}: {error}");
        assert_eq!(error.rejects_credentials(), is_rejection, "{error}");
    }
}

#[tokio::test]
async fn the_default_job_sends_no_password_from_the_environment() {
    let mock = server().await;
    let variable = |name: &str| match name {
        "PGPASSWORD" => Some("hunter2".into()),
        "PGSSLMODE" => Some("disable".into()),
        _ => None,
    };
    let env = Env { shared: Shared::new(Vec::new(), variable).into(), ..mock.env.clone() };
    let (_, dsn) = Postgres::STOCK_JOBS.unwrap().split_once("name: postgres,").unwrap();
    let options = format!("{{timeout: 0, {}", dsn.trim_end_matches(']')).replace("5432", &mock.port.to_string());
    let (module, options) = (Module::of::<Postgres>(), Node::from_yaml(options.as_bytes()).unwrap());
    assert_reads(&Bench::start(&module, &options, &env).await.unwrap(), &["server_uptime/uptime=60"]);

    mock.script().greeting = Some(message(b'R', &[0, 0, 0, 3]));
    let error = Bench::start(&module, &options, &env).await.err().unwrap();
    assert!(error.to_string().contains("`require_auth`"), "{error}");
}

#[tokio::test]
async fn a_password_from_a_file_is_masked_in_the_servers_words() {
    let (mock, file) = (server().await, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, "*:*:*:*:hunter2").unwrap();
    mock.script().greeting = Some(error("28P01", "hunter2 is wrong"));
    let error = mock.job(&format!("passfile={}", file.path().display()), "").await.err().unwrap();
    assert!(error.to_string().contains("«[secret] is wrong»"), "{error}");
}

#[tokio::test]
async fn a_bad_answer_fails_one_collection_and_the_next_connects_again() {
    let mock = server().await;
    let mut job = mock.job("", "").await.unwrap();
    for (bytes, want) in [
        (b"D\x7f\0\0\0".to_vec(), "limit of 1 MiB"),
        (message(b'D', b"\0\x01\0\0\0\x09x"), "not in PostgreSQL's protocol"),
        (message(b'E', b"SFATAL\0C57P01\0Mshutting down\0\0"), "«shutting down»"),
        (message(b'N', &vec![0; 1 << 19]).repeat(129), "limit of 64 MiB"),
    ] {
        mock.answer(TRAFFIC, Raw(bytes));
        let error = job.collect().await.unwrap_err();
        assert!(error.to_string().contains(want), "{error}");
        mock.rows(TRAFFIC, "");
        job.collect().await.unwrap();
    }
    assert_eq!(mock.script().logins, 5);
}

#[tokio::test]
async fn a_connection_that_was_left_in_an_exchange_is_not_used_again() {
    let mock = server().await;
    let mut job = mock.job("", "").await.unwrap();
    mock.answer(TRAFFIC, Raw(Vec::new()));
    let has_asked = async {
        while mock.asked(TRAFFIC) < 2 {
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        _ = job.collect() => panic!("there was no answer"),
        () = has_asked => {}
    }
    mock.rows(TRAFFIC, "");
    job.collect().await.unwrap();
    assert_eq!(mock.script().logins, 2);
}

#[tokio::test]
async fn options_that_can_never_work_are_told_before_a_login() {
    let mock = server().await;
    for (parameters, options) in [("sslmode=maybe", ""), ("sslcert=a.pem", ""), ("", "query_time_histogram: [-1]")] {
        assert!(mock.job(parameters, options).await.err().unwrap().is_invalid_config(), "{parameters}{options}");
    }
    assert_eq!(mock.script().logins, 0);
}

#[tokio::test]
async fn cloud_auth_that_is_off_may_be_written_in_any_of_go_ds_ways() {
    let mock = server().await;
    for options in ["{provider: none}", "{provider: ''}", "{provider: none, azure_ad: null}"] {
        let job = mock.job("", &format!("cloud_auth: {options}")).await.unwrap();
        assert_reads(&job, &["server_uptime/uptime=60"]);
    }
}
