use std::fs;
use std::sync::Arc;

use gleaner_sdk::Shared;
use gleaner_sdk::bench::Bench;
use gleaner_sdk::runtime::Owner;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn read(text: &str) -> Result<Dsn, Invalid> {
    Dsn::from(syntax::parse(text)?)
}

/// The user, password, hosts and database.
fn gist(dsn: &Dsn) -> String {
    let hosts: Vec<_> = dsn.hosts.iter().map(|Host { name, port }| format!("{name} {port}")).collect();
    format!("{}|{}|{}|{}", dsn.user, dsn.password.expose(), hosts.join(","), dsn.database)
}

#[test]
fn both_forms_name_a_login_and_its_hosts() {
    #[rustfmt::skip]
    let cases = [
        ("postgres://ann:p%40ss+@kiln:6432/a%20shop",      "ann|p@ss+|kiln 6432|a shop"),
        ("postgresql://ann:p@s:s@kiln",                    "ann|p@s:s|kiln 5432|ann"),
        ("postgres://[::1]:1,kiln,[::2]/shop",             "netdata||::1 1,kiln 5432,::2 5432|shop"),
        ("postgres://%2Frun%2Fpg/shop",                    "netdata||/run/pg 5432|shop"),
        ("postgres://ann@/shop?host=/run/pg&port=7",       "ann||/run/pg 7|shop"),
        ("postgres://ann@kiln/shop?database=b&user=c@d",   "c@d||kiln 5432|b"),
        ("host=a,b port=7 user=ann dbname=shop",           "ann||a 7,b 7|shop"),
        ("host=a,b port=7,8 database=shop",                "netdata||a 7,b 8|shop"),
        (r"  host = kiln password='it\'s a \\' user=a\ b", r"a b|it's a \|kiln 5432|a b"),
        ("host=kiln password='' user=ann user=bob",        "bob||kiln 5432|bob"),
    ];
    for (text, want) in cases {
        assert_eq!(gist(&read(text).unwrap()), want, "{text}");
    }
}

#[test]
fn a_fault_is_named_and_nothing_of_the_text_is_repeated() {
    #[rustfmt::skip]
    let cases = [
        (" ",                                    "is empty"),
        ("postgres://ann:hunter2/x@kiln/shop",   "not a valid URL"),
        ("postgres://ann:hunter2?x@kiln/shop",   "not a valid URL"),
        ("postgres://[hunter2/shop",             "not a valid URL"),
        ("postgres://ann:hunter2/shop",          "needs one port"),
        ("mysql://ann:hunter2@kiln/?a=b",        "neither"),
        ("password='hunter2",                    "neither"),
        ("password=a hunter2 host=kiln",         "neither"),
        ("postgres://kiln?a=hunter2%00b",        "NUL"),
        ("host=a,b,c port=1,2",                  "needs one port"),
        ("port=0",                               "needs one port"),
        ("sslmode=hunter2",                      "`verify-ca`"),
        ("require_auth=md5,!password",           "`require_auth`"),
        ("require_auth=!md5,password",           "`require_auth`"),
        ("target_session_attrs=hunter2",         "`prefer-standby`"),
        ("connect_timeout=hunter2",              "whole number"),
        ("sslpassword=hunter2",                  "not encrypted"),
    ];
    for (text, want) in cases {
        let error = read(text).err().expect(text).to_string();
        assert!(error.contains(want) && !error.contains("hunter2"), "{text}: {error}");
    }
}

#[test]
fn the_mode_and_the_authorities_decide_what_is_checked() {
    #[rustfmt::skip]
    let cases = [
        ("host=a",                             SslMode::Prefer,     "",   false),
        ("sslmode=prefer sslrootcert=ca",      SslMode::Prefer,     "",   false),
        ("sslmode=require",                    SslMode::Require,    "",   false),
        ("sslmode=require sslrootcert=ca",     SslMode::VerifyCa,   "ca", true),
        ("sslmode=verify-ca",                  SslMode::VerifyCa,   "",   true),
        ("sslmode=verify-full sslrootcert=ca", SslMode::VerifyFull, "ca", true),
        ("sslrootcert=system",                 SslMode::VerifyFull, "",   true),
    ];
    for (text, mode, roots, verifies) in cases {
        let dsn = read(text).unwrap();
        assert_eq!((dsn.ssl_mode, &*dsn.tls.tls_ca, !dsn.tls.tls_skip_verify), (mode, roots, verifies), "{text}");
    }
}

#[test]
fn require_auth_lists_what_is_allowed_or_what_is_not() {
    use Method::*;
    for (list, want) in
        [("''", &[None, Password, Md5, Scram][..]), ("gss,scram-sha-256", &[Scram]), ("!none,!password", &[Md5, Scram])]
    {
        assert_eq!(read(&format!("require_auth={list}")).unwrap().methods, want, "{list}");
    }
}

#[test]
fn only_run_time_parameters_go_to_the_server() {
    let dsn = read("postgres://a:b@c/d?sslmode=allow&sslsni=0&statement_cache_capacity=0&options=-c+a.b%3D1").unwrap();
    let sent: Vec<_> = dsn.settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
    assert_eq!(sent, ["application_name=gleaner", "client_encoding=UTF8", "options=-c a.b=1"]);
}

#[test]
fn the_first_line_of_a_password_file_that_fits_counts() {
    let file = "#*:*:*:*:no\nbroken\nkiln:1:*:ann:a\\:b\\\\\r\n\\:\\:1:*:shop:*:six\n\\*:*:*:*:star\n*:*:*:bob:any";
    #[rustfmt::skip]
    let cases = [
        (["kiln", "1", "shop", "ann"], Some("a:b\\")),
        (["kiln", "2", "shop", "ann"], None),
        (["::1",  "2", "shop", "bob"], Some("six")),
        (["kiln", "1", "shop", "bob"], Some("any")),
    ];
    for (login, want) in cases {
        assert_eq!(password_in(file, login).as_deref(), want, "{login:?}");
    }
}

#[tokio::test]
async fn the_text_goes_before_its_service_and_that_before_the_environment() {
    let (owner, home) = (Owner::attach("test").unwrap(), tempfile::tempdir().unwrap());
    let services = "[other]\nport=1\n[kiln]\n# user=no\nhost = mill\nuser=ann\n[last]\nport=2";
    fs::write(home.path().join(".pg_service.conf"), services).unwrap();
    fs::write(home.path().join(".pgpass"), "").unwrap();
    let variables = [("HOME", home.path().to_str().unwrap()), ("PGHOST", "shed"), ("PGPORT", "7")];
    let variables = variables.map(|(name, value)| (name, value.to_owned()));
    let variable = move |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.clone());
    let env = Env { shared: Arc::new(Shared::new(Vec::new(), variable)), ..Bench::env(&owner.context()) };

    let dsn = Dsn::read(&"service=kiln user=bob".into(), false, &env, Duration::ZERO).await.unwrap();
    assert_eq!(gist(&dsn), "bob||mill 7|bob");
    assert!(dsn.passfile.ends_with("/.pgpass") && dsn.tls.tls_cert.is_empty());
    let error = Dsn::read(&"service=none".into(), false, &env, Duration::ZERO).await.err().unwrap();
    assert!(error.to_string().contains("no section"), "{error}");
}

#[tokio::test]
async fn a_token_goes_only_to_a_verified_server_unless_the_dsn_says_otherwise() {
    let place = crate::testing::Place::new();
    for (dsn, sends_token, want) in [
        ("host=kiln", true, SslMode::VerifyFull),
        ("host=kiln sslmode=''", true, SslMode::VerifyFull),
        ("host=kiln sslmode=require", true, SslMode::Require),
        ("host=kiln", false, SslMode::Prefer),
    ] {
        assert_eq!(Dsn::read(&dsn.into(), sends_token, &place.env, Duration::ZERO).await.unwrap().ssl_mode, want);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_password_survives_both_forms(password in "[^\0]{1,12}") {
        let url = format!("postgres://ann:{}@kiln/shop", utf8_percent_encode(&password, NON_ALPHANUMERIC));
        let keywords = format!("password='{}' host=kiln", password.replace('\\', r"\\").replace('\'', r"\'"));
        for text in [url, keywords] {
            let dsn = read(&text).unwrap();
            prop_assert_eq!((dsn.password.expose(), &*dsn.hosts[0].name), (&*password, "kiln"));
        }
    }

    #[test]
    fn whatever_is_accepted_has_a_host_and_a_user(text in r"(postgres://)?(host=|port=|[a1é%:/@?&=,'\\ \[\]]){0,12}") {
        if let Ok(dsn) = read(&text) {
            prop_assert!(!dsn.hosts.is_empty() && !dsn.user.is_empty());
        }
    }
}
