use std::fs;

use gleaner_sdk::Result;
use gleaner_sdk::bench::Bench;
use gleaner_sdk::net::TlsOptions;
use gleaner_sdk::runtime::Owner;
use proptest::prelude::*;

use super::seeded;
use crate::mysql::config::Config;
use crate::mysql::destination::{Destination, Encryption, Place};

fn resolve(config: &Config) -> Result<Destination> {
    let owner = Owner::builder("test").current_thread().build().unwrap();
    let env = Bench::env(&owner.context());
    owner.block_on(Destination::of(config, &env))
}

fn from_dsn(dsn: &str) -> Result<Destination> {
    resolve(&Config { dsn: dsn.into(), ..Config::default() })
}

/// The first is `my.cnf`.
fn from_files(files: &[(&str, &str)]) -> Result<Destination> {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("conf.d")).unwrap();
    files.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
    resolve(&Config { option_file: directory.path().join(files[0].0).display().to_string(), ..Config::default() })
}

/// The user, password, place and database.
fn login(destination: &Destination) -> String {
    let place = match &destination.place {
        Place::Tcp(host, port) => format!("{host} {port}"),
        Place::Unix(path) => path.display().to_string(),
    };
    [destination.user.expose(), destination.password.expose(), &place, &destination.database].join("|")
}

fn security(destination: &Destination) -> &'static str {
    match (destination.encryption, destination.tls.tls_skip_verify, destination.checks_name) {
        (Encryption::Off, ..) => "none",
        (Encryption::IfOffered, ..) => "if offered",
        (Encryption::Required, true, _) => "any certificate",
        (Encryption::Required, false, false) => "any name",
        (Encryption::Required, false, true) => "verified",
    }
}

#[test]
fn a_dsn_is_read_as_the_go_driver_reads_it() {
    #[rustfmt::skip]
    let cases = [
        ("root@tcp(localhost:3306)/",                "root||localhost 3306|"),
        ("/",                                        "||127.0.0.1 3306|"),
        ("u:p@/shop",                                "u|p|127.0.0.1 3306|shop"),
        ("u@tcp(db1)/a%2Fb?charset=utf8&timeout=5s", "u||db1 3306|a/b"),
        ("u@tcp(:3307)/",                            "u||127.0.0.1 3307|"),
        ("u@tcp6([::1]:3307)/",                      "u||[::1] 3307|"),
        ("u@tcp([::1])/",                            "u||[::1] 3306|"),
        ("u@tcp(::1)/",                              "u||::1 3306|"),
        ("u@host:p%40@tcp(db1)/?loc=a@b",            "u@host|p%40|db1 3306|"),
        ("u:p@unix(/run/my.sock)/",                  "u|p|/run/my.sock|"),
        ("u@unix/",                                  "u||/tmp/mysql.sock|"),
    ];
    for (dsn, want) in cases {
        assert_eq!(login(&from_dsn(dsn).unwrap()), want);
    }
}

#[test]
fn a_dsn_that_can_never_work_is_refused_without_repeating_it() {
    for (rest, want) in [
        ("tcp(db1)", "lacks the `/`"),
        ("unix(/run/my.sock)", "lacks a `)/`"),
        ("tcp(db1)/?loc=US/Pacific", "`%2F`"),
        ("db1:3306/", "`tcp(host:port)`"),
        ("tcp(db1:70000)/", "port"),
        ("tcp(db1)/?tls=custom", "`tls_ca`"),
        ("tcp(db1)/?allowCleartextPasswords=yes", "true or false"),
        ("tcp(db1)/?serverPubKey=k", "names no key"),
        ("tcp(db1)/?a=1%3BDO+1", "session variable"),
        ("tcp(db1)/?a=%27b%27%3BDO+%27c%27", "session variable"),
        ("tcp(db1)/?a+b=1", "session variable"),
    ] {
        let error = from_dsn(&format!("u:glaze@{rest}")).unwrap_err();
        let text = error.to_string();
        assert!(error.is_invalid_config() && text.contains(want) && !text.contains("glaze"), "{rest}: {text}");
    }
}

#[test]
fn the_dsn_and_the_tls_options_together_decide_what_is_verified() {
    for (parameter, ca, want) in [
        ("", "", Some("none")),
        ("tls=false", "", Some("none")),
        ("tls=true", "", Some("verified")),
        ("tls=skip-verify", "", Some("any certificate")),
        ("tls=preferred", "", Some("if offered")),
        ("", "ca.pem", Some("verified")),
        ("tls=skip-verify", "ca.pem", Some("any name")),
        ("tls=false", "ca.pem", None),
    ] {
        let tls = TlsOptions { tls_ca: ca.to_owned(), ..TlsOptions::default() };
        let destination = resolve(&Config { dsn: format!("u@/?{parameter}").into(), tls, ..Config::default() });
        assert_eq!(destination.ok().as_ref().map(security), want, "{parameter} {ca}");
    }
}

#[test]
fn an_option_file_is_read_as_people_save_it() {
    #[rustfmt::skip]
    let cases = [
        ("\u{feff}[client]\r\nuser = u\r\npassword = p\r\n",           "u|p|localhost 3306|"),
        ("[mysqld]\nuser=mysql\nskip-networking\n[Client] # x\nuser=u", "u||localhost 3306|"),
        ("[client]\n# user=a\n; user=b\nuser=u # me\npassword\n",       "u||localhost 3306|"),
        ("[client]\npassword = \"a#b=c; 'd' \" # quoted",               "|a#b=c; 'd' |localhost 3306|"),
        ("[client]\npassword='it\\'s#\\s\\\\\\x'",                      "|it's# \\\\x|localhost 3306|"),
        ("[client]\npassword=a\npassword=b;c\n[mysqldump]\npassword=d", "|b;c|localhost 3306|"),
        ("[client]\nhost=localhost\nsocket=/s\nport=1\ndatabase=shop",  "||/s|shop"),
        ("[client-server]\nsocket=/s\n[client]\nhost=db1\nport=3307",   "||db1 3307|"),
        ("[client]\nsocket=/s\nprotocol=TCP",                           "||localhost 3306|"),
    ];
    for (text, want) in cases {
        assert_eq!(login(&from_files(&[("my.cnf", text)]).unwrap()), want, "{text}");
    }
}

#[test]
fn included_files_count_where_they_stand() {
    let files = [
        ("my.cnf", "[client]\nuser=a\n!include absent\n!includedir absent\n!includedir conf.d/\n!include last\nport=3"),
        ("conf.d/2.cnf", "[client]\nuser=u\nport=2"),
        ("conf.d/1.cnf", "[client]\nuser=b\nhost=db1"),
        ("conf.d/3.cnf.old", "[client]\nuser=c"),
        ("last", "[client]\npassword=p\n[mysqld]\nport=4"),
    ];
    assert_eq!(login(&from_files(&files).unwrap()), "u|p|db1 3|");
}

#[test]
fn option_files_share_one_limit_on_their_text() {
    let half = format!("[client]\nuser=u\n{}", "#".repeat(600 << 10));
    assert!(from_files(&[("my.cnf", "!include half"), ("half", &half)]).is_ok());
    let error = from_files(&[("my.cnf", "!include half\n!include half"), ("half", &half)]).unwrap_err();
    assert!(error.to_string().contains("more than 1 MiB"), "{error}");
}

#[test]
fn an_option_file_can_ask_for_tls() {
    for (lines, want) in [
        ("user=u", "none"),
        ("ssl", "any certificate"),
        ("ssl_ca=/ca.pem", "any name"),
        ("ssl-ca=/ca.pem\nloose-ssl-verify-server-cert", "verified"),
        ("ssl-ca=/ca.pem\nskip-ssl", "none"),
        ("ssl-mode=preferred", "if offered"),
        ("ssl-mode=VERIFY_CA", "any name"),
        ("ssl-mode=VERIFY_IDENTITY", "verified"),
    ] {
        assert_eq!(security(&from_files(&[("my.cnf", &format!("[client]\n{lines}"))]).unwrap()), want, "{lines}");
    }
}

#[test]
fn a_faulty_option_file_is_told_and_may_be_mended() {
    for (text, want) in [
        ("[mysqld]\nport=1", "no option in a `[client]` group"),
        ("[client]\nport=x", "`port`"),
        ("[client]\nssl-mode=x", "`ssl-mode`"),
        ("!include my.cnf", "includes itself"),
    ] {
        let error = from_files(&[("my.cnf", text)]).unwrap_err();
        assert!(error.to_string().contains(want) && !error.is_invalid_config(), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_password_comes_through_whole(password in r#"[a@:/?()&=%#;'"\\ é]{0,12}"#) {
        let destination = from_dsn(&format!("u:{password}@tcp(db1:1)/shop?tls=true")).unwrap();
        prop_assert_eq!(login(&destination), format!("u|{password}|db1 1|shop"));
        let escaped = password.replace('\\', r"\\").replace('"', "\\\"");
        let destination = from_files(&[("my.cnf", &format!("[client]\npassword = \"{escaped}\" # x"))]).unwrap();
        prop_assert_eq!(destination.password.expose(), password);
    }
}
