use gleaner_sdk::bench::Bench;
use gleaner_sdk::function::json;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::address::{Address, BadAddress, Place};
use super::resp::{self, Item};
use super::*;
use crate::puppet::{Puppet, Reply};

const PRIMARY: &str = "# Server\nredis_version:7.0.0\nserver_time_usec:1000060500000\nuptime_in_seconds:77\n\n\
                       used_memory:9007199254740991\nused_memory_human:8P\nmem_fragmentation_ratio:1.13\n\
                       rdb_last_save_time:1000000\nrdb_last_bgsave_status:err\nrdb_current_bgsave_time_sec:-1\n\
                       aof_enabled:0\nkeyspace_hits:2\nkeyspace_misses:1\nrole:master\n\
                       # Keyspace\ndb3:keys=5,expires=2,avg_ttl=9\n";
const REPLICA: &str = "redis_version:7.0.0\naof_enabled:1\naof_current_size:40\naof_base_size:10\n\
                       master_link_status:up\nmaster_last_io_seconds_ago:3\n";
const COMMANDS: &str = "# Commandstats\ncmdstat_config|get:calls=4,usec=9,usec_per_call=2.25,failed_calls=1\n";
const NO_PERMISSION: &str = "-NOPERM this user has no permissions\r\n";

fn bulk(text: &str) -> String {
    let text = text.replace('\n', "\r\n");
    format!("${}\r\n{text}\r\n", text.len())
}

/// Answers as a server with this `INFO`, but for the commands that `overrides` name.
fn script(info: &str, overrides: &[(&'static str, &str)]) -> impl FnMut(&str) -> Reply + use<> {
    let usual = [("INFO", bulk(info) + &bulk(COMMANDS)), ("PING", "+PONG\r\n".into()), ("AUTH", "+OK\r\n".into())];
    let replies = Vec::from_iter(overrides.iter().map(|&(name, reply)| (name, reply.to_owned())).chain(usual));
    move |request| Reply::text(&replies.iter().find(|(name, _)| request.lines().nth(2) == Some(name)).unwrap().1)
}

async fn server(overrides: &[(&'static str, &str)]) -> Puppet {
    Puppet::answering(script(PRIMARY, overrides)).await
}

async fn start(server: &Puppet, options: &str) -> Result<Bench> {
    server.job::<Redis>(&format!("address: redis://$address\ntimeout: 20\n{options}")).await
}

fn values(job: &Bench, prefixes: &[&str]) -> Vec<String> {
    job.values().into_iter().filter(|value| prefixes.iter().any(|prefix| value.starts_with(prefix))).collect()
}

#[tokio::test]
async fn each_field_reaches_its_dimension() {
    let job = start(&server(&[]).await, "ping_samples: 0").await.unwrap();
    let want = [
        "bgsave_health/last_bgsave=1",
        "bgsave_last_rdb_save_since_time/last_bgsave_time=60",
        "bgsave_now/current_bgsave_time=0",
        "commands_calls/CONFIG|GET=4",
        "commands_usec/CONFIG|GET=9",
        "commands_usec_per_sec/CONFIG|GET=2.25",
        "expires_keys/db0=0",
        "expires_keys/db3=2",
        "key_lookup_hit_rate/lookup_hit_rate=66.667",
        "keys/db0=0",
        "keys/db3=5",
        "mem_fragmentation_ratio/mem_fragmentation=1.13",
        "memory/used=9007199254740991",
        "uptime/uptime=77",
    ];
    assert_eq!(job.values(), want);
}

#[tokio::test]
async fn charts_follow_the_role_and_an_emptied_database_has_no_keys() {
    let server = server(&[]).await;
    let mut job = start(&server, "").await.unwrap();
    let down = REPLICA.replace(":up", ":down\nmaster_link_down_since_seconds:8");
    for (info, down_for, is_down) in [(REPLICA, 0, 0), (&down, 8, 1)] {
        server.answer(script(info, &[]));
        job.collect().await.unwrap();
        let want = [
            "keys/db3=0",
            "master_last_io_since_time/time=3",
            &format!("master_last_status/up={}", 1 - is_down),
            &format!("master_last_status/down={is_down}"),
            &format!("master_link_down_since_stime/time={down_for}"),
            "persistence_aof_size/current=40",
            "persistence_aof_size/base=10",
        ];
        assert_eq!(values(&job, &["keys/db3", "master", "persistence"]), want);
    }
    server.answer(script(PRIMARY, &[]));
    job.collect().await.unwrap();
    assert!(job.charts().live().all(|(id, _)| !id.contains("master") && !id.contains("aof")));
}

#[tokio::test]
async fn a_link_that_was_never_up_is_down_since_the_job_saw_it_so() {
    let server = server(&[]).await;
    let mut job = start(&server, "timeout: 0").await.unwrap();
    let never = REPLICA.replace(":up", ":down\nmaster_link_down_since_seconds:-1");
    tokio::time::pause();
    for (info, down_for) in [(&*never, 1), (&never, 30), (&never, 60), (REPLICA, 0), (&never, 1)] {
        server.answer(script(info, &[]));
        tokio::time::advance(Duration::from_secs(30)).await;
        job.collect().await.unwrap();
        assert_eq!(values(&job, &["master_link"]), [format!("master_link_down_since_stime/time={down_for}")]);
    }
}

#[tokio::test]
async fn one_connection_carries_one_login_and_then_only_info_and_pings() {
    let server = server(&[]).await;
    let mut job = start(&server, "username: me\npassword: \"a\\r\\nb\"\nping_samples: 2").await.unwrap();
    job.collect().await.unwrap();
    let heard = Vec::from_iter(server.heard().into_iter().map(String::into_bytes));
    assert_eq!(heard, [b"*3\r\n$4\r\nAUTH\r\n$2\r\nme\r\n$4\r\na\r\nb\r\n", INFO, PING, PING, INFO, PING, PING]);
    assert_eq!((server.connections(), values(&job, &["ping"]).len()), (1, 3));
}

#[tokio::test]
async fn a_reply_that_comes_too_late_is_never_taken_for_the_next() {
    let server = server(&[]).await;
    let mut job = start(&server, "").await.unwrap();
    server.answer(script(PRIMARY, &[("INFO", "$500\r\nredis_version:7")]));
    assert!(tokio::time::timeout(Duration::from_millis(50), job.collect()).await.is_err());
    server.answer(script(PRIMARY, &[]));
    job.collect().await.unwrap();
    assert_eq!((server.connections(), values(&job, &["uptime"])), (2, vec!["uptime/uptime=77".into()]));
}

#[tokio::test]
async fn a_command_that_is_refused_costs_only_its_own_charts() {
    let twice = NO_PERMISSION.repeat(2);
    for (refused, charted, note) in [
        (("PING", NO_PERMISSION), "uptime", "`ACL SETUSER <user> +ping`"),
        (("PING", "-LOADING wait\r\n"), "uptime", "refused PING: «LOADING wait»"),
        (("PING", "garbage"), "uptime", "not one that Redis gives"),
        (("INFO", &twice), "ping", "`ACL SETUSER <user> +info`"),
    ] {
        let server = server(&[refused]).await;
        let mut job = start(&server, "").await.unwrap();
        assert!(
            values(&job, &["uptime", "ping"]).iter().all(|value| value.starts_with(charted))
                && !job.values().is_empty()
        );
        assert!(job.notes().concat().contains(note), "{:?}", job.notes());
        server.answer(script(PRIMARY, &[]));
        job.collect().await.unwrap();
        assert_eq!((job.notes(), values(&job, &["uptime", "ping"]).len()), (vec![], 4));
    }
}

#[tokio::test]
async fn a_failure_names_its_cause_and_never_the_password() {
    let (twice, other) = (NO_PERMISSION.repeat(2), bulk("pika_version:3.5.0"));
    let endless = format!("${}\r\n{}", 2 * MAX_INFO, " ".repeat(MAX_INFO));
    #[rustfmt::skip]
    let cases: &[(&[_], _, _)] = &[
        (&[("AUTH", "-WRONGPASS invalid pair\r\n")],                true,  "refused the login"),
        (&[("AUTH", "-ERR invalid password\r\n")],                  true,  "refused the login"),
        (&[("INFO", "-NOAUTH Authentication required.\r\n")],       true,  "wants a login"),
        (&[("AUTH", "-ERR unknown command `AUTH`, with `MARK`\r\n")], false, "has no command AUTH"),
        (&[("INFO", "-ERR max number of clients reached\r\n")],     false, "«ERR max number of clients reached»"),
        (&[("INFO", &twice), ("PING", NO_PERMISSION)],              false, "+info"),
        (&[("INFO", "HTTP/1.1 400 Bad Request\r\n")],               false, "not one that Redis gives"),
        (&[("INFO", &other)],                                       false, "neither Redis nor Valkey"),
        (&[("INFO", &endless)],                                     false, "larger than the limit"),
    ];
    for &(overrides, is_login, words) in cases {
        let error = start(&server(overrides).await, "password: MARK").await.err().unwrap();
        assert!(error.to_string().contains(words) && !error.to_string().contains("MARK"), "{error}");
        assert_eq!(error.rejects_credentials(), is_login, "{error}");
    }
}

#[tokio::test]
async fn an_open_server_is_read_whatever_login_is_set() {
    for (options, reply) in [
        ("password: spare", "-ERR AUTH <password> called without any password configured for the default user\r\n"),
        ("username: nobody", "-WRONGPASS invalid pair\r\n"),
    ] {
        assert!(!start(&server(&[("AUTH", reply)]).await, options).await.unwrap().values().is_empty());
    }
}

#[tokio::test]
async fn the_slow_log_is_sorted_and_cut_whatever_the_age_of_the_server() {
    let log = [
        "*3\r\n",
        "*7\r\n:9\r\n:30\r\n:1500\r\n*2\r\n$3\r\nGET\r\n$1\r\nk\r\n$3\r\na:1\r\n$2\r\nme\r\n*2\r\n*1\r\n:1\r\n$-1\r\n",
        "*4\r\n:8\r\n:20\r\n:7000\r\n*2\r\n$4\r\nauth\r\n$4\r\nMARK\r\n",
        "*4\r\n:7\r\n:10\r\n:10\r\n*1\r\n$4\r\nECHO\r\n",
    ];
    let server = server(&[("SLOWLOG", &log.concat())]).await;
    let job = start(&server, "functions: {top_queries: {limit: 2}}").await.unwrap();
    let rows =
        json!([[8, 20_000, "auth (redacted)", "auth", 7.0, "", ""], [9, 30_000, "GET k", "GET", 1.5, "a:1", "me"]]);
    assert_eq!(job.call("redis:top-queries", None).await.body["data"], rows);
    for (order, ids) in [("id", [9, 8]), ("timestamp", [9, 8]), ("command_name", [7, 9])] {
        let rows = job.call(&format!("redis:top-queries __sort:{order}"), None).await.body["data"].take();
        assert_eq!([&rows[0][0], &rows[1][0]], ids, "{order}");
    }
}

#[tokio::test]
async fn the_slow_log_shows_no_password() {
    for (command, want) in [
        ("HELLO 3 AUTH ann MARK", "HELLO 3 AUTH (redacted) (redacted)"),
        ("config set requirepass MARK", "config set requirepass (redacted)"),
        ("ACL SETUSER ann >MARK", "ACL SETUSER (redacted) (redacted)"),
        ("MIGRATE h 1 k 0 9 AUTH MARK", "MIGRATE h 1 k 0 9 AUTH (redacted)"),
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 1"),
        ("SET author ann", "SET author ann"),
    ] {
        let words = String::from_utf8(resp::command(&Vec::from_iter(command.split(' ')))).unwrap();
        let server = server(&[("SLOWLOG", &format!("*1\r\n*4\r\n:1\r\n:1\r\n:1\r\n{words}"))]).await;
        let job = start(&server, "functions: {show_values: yes}").await.unwrap();
        assert_eq!(job.call("redis:top-queries", None).await.body["data"][0][2], want);
    }
}

#[tokio::test]
async fn the_slow_log_shows_no_value_unless_the_job_asks_for_that() {
    let words = String::from_utf8(resp::command(&["HSET", "user:1", "password", "MARK"])).unwrap();
    let server = server(&[("SLOWLOG", &format!("*1\r\n*4\r\n:1\r\n:1\r\n:1\r\n{words}"))]).await;
    let job = start(&server, "").await.unwrap();
    assert_eq!(job.call("redis:top-queries", None).await.body["data"][0][2], "HSET user:1 ? ?");
}

#[tokio::test]
async fn a_replica_that_is_cut_off_has_no_time_since_it_heard() {
    let server = Puppet::answering(script(&REPLICA.replace(":up", ":down").replace(":3", ":-1"), &[])).await;
    let job = start(&server, "").await.unwrap();
    assert_eq!(values(&job, &["master_last_"]), ["master_last_status/up=0", "master_last_status/down=1"]);
}

#[tokio::test]
async fn a_call_that_cannot_be_answered_says_why() {
    for (options, reply, code, words) in [
        ("{disabled: yes}", "*0\r\n", 503, "`functions.top_queries.disabled`"),
        ("{}", NO_PERMISSION, 503, "+slowlog|get"),
        ("{}", "*1\r\n*1\r\n+id\r\n", 500, "not one that Redis gives"),
        ("{timeout: 0.5}", "*1\r\n", 504, "`functions.top_queries.timeout`"),
    ] {
        let server = server(&[("SLOWLOG", reply)]).await;
        let job = start(&server, &format!("functions: {{top_queries: {options}}}")).await.unwrap();
        let answer = job.call("redis:top-queries", None).await;
        assert!(answer.code == code && answer.body.to_string().contains(words), "{answer:?}");
    }
}

#[test]
fn addresses_are_read_as_people_write_them() {
    let tcp = |host: &str, port, tls| Place::Tcp { host: host.into(), port, tls };
    for (text, place, username, password) in [
        ("redis://@localhost:6379", tcp("localhost", 6379, false), "", ""),
        ("redis://:p%2Fa:s@s@:7000/2?protocol=3", tcp("localhost", 7000, false), "", "p/a:s@s"),
        ("rediss://me:pass@[::1]", tcp("[::1]", 6379, true), "me", "pass"),
        ("unix://@/run/a@b.sock", Place::Unix("/run/a@b.sock".into()), "", ""),
        ("unix://me:pass@/run/r.sock?db=1", Place::Unix("/run/r.sock".into()), "me", "pass"),
    ] {
        let want = Address { place, username: username.into(), password: password.into(), skip_verify: false };
        assert_eq!(Address::parse(text), Ok(want), "{text}");
    }
    assert!(Address::parse("rediss://kiln?db=1&skip_verify=true").unwrap().skip_verify);
    for (text, error) in [
        ("kiln:6379", BadAddress::Scheme),
        ("http://kiln", BadAddress::Scheme),
        ("redis://kiln:99999", BadAddress::Host),
        ("redis://me:12/34@kiln", BadAddress::Host),
        ("redis://me:12?34@kiln", BadAddress::Host),
        ("unix://:pa/ss@/run/r.sock", BadAddress::Socket),
    ] {
        assert_eq!(Address::parse(text), Err(error), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_text_is_an_item_once_all_of_it_has_come(text in "[a$*\r\n]{0,20}") {
        let bytes = format!("${}\r\n{text}\r\n", text.len()).into_bytes();
        for end in 0..bytes.len() {
            prop_assert_eq!(resp::parse(&bytes[..end]), Ok(None));
        }
        let (item, length) = resp::parse(&[&bytes, &b"+next"[..]].concat()).unwrap().unwrap();
        prop_assert_eq!((item.map(|place| &bytes[place]), length), (Item::Text(text.as_bytes()), bytes.len()));
    }

    #[test]
    fn no_item_reaches_past_its_bytes(text in "[-+:*$]-?[0-9]{0,20}[\r\na]{0,9}") {
        if let Ok(Some((item, length))) = resp::parse(text.as_bytes()) {
            prop_assert!(length <= text.len() && item.map(|place| place.end > length) != Item::Text(true));
        }
    }
}
