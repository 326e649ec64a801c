//! `gleaner top` with its output piped, as a script would run it.

#![expect(clippy::unwrap_used, reason = "the helpers of a test may panic too")]

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::{fs, io, thread};

fn gleaner(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gleaner"));
    command.args(arguments).env_clear().stdin(Stdio::null());
    command
}

/// The exit status, standard output and standard error.
fn run(command: &mut Command) -> (Option<i32>, String, String) {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code(), out, err)
}

/// Gives the address of a server that answers each request with a status and a body, chosen by its first line.
fn serve(answer: fn(&str) -> (u16, &'static str)) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    #[expect(clippy::disallowed_methods, reason = "it stands for another program, and ends with the tests")]
    thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let lines = BufReader::new(&socket).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = answer(&head[0]);
            write!(socket, "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
                .unwrap();
        }
    });
    address
}

fn value(table: &str, series: &str) -> f64 {
    let rest = table.lines().find_map(|line| line.strip_prefix(series)).unwrap_or_else(|| panic!("{series}\n{table}"));
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn the_sample_gives_one_table_with_rates() {
    let (status, out, err) = run(&mut gleaner(&["top"]));
    assert_eq!((status, &*err, out.matches("SERIES").count()), (Some(0), "", 1));
    for series in [
        "shop_active_carts",
        "shop_http_requests_total{code=200}",
        "shop_latency_seconds le=0.05",
        "shop_query_seconds quantile_0.99",
    ] {
        assert!((0.001..1000.0).contains(&value(&out, series)), "{series}\n{out}");
    }
    assert!(!out.contains("left out") && !out.contains('\x1b'), "{out}");
}

#[test]
fn a_bare_address_is_completed_and_its_password_hidden() {
    let address = serve(|request| if request.starts_with("GET /metrics ") { (200, "heat 7\n") } else { (404, "") });
    let (status, out, _) = run(&mut gleaner(&["top", &format!("me:hunter2@{address}")]));
    assert_eq!((status, value(&out, "heat")), (Some(0), 7.0));
    assert!(out.contains(&address) && !out.contains("hunter2"), "{out}");

    let url = format!("http://me:hunter2@{address}/other");
    for (arguments, want) in [(&["top", &url][..], "404"), (&[&url], "error"), (&["top", "a", &url], "unexpected")] {
        let (status, out, err) = run(&mut gleaner(arguments));
        assert_eq!((status, &*out), (Some(1), ""));
        assert!(err.contains(want) && !err.contains("hunter2"), "{err}");
    }
}

#[test]
fn the_proxy_of_the_environment_is_used() {
    let proxy = serve(|request| if request.contains(" http://kiln.invalid/") { (200, "heat 7\n") } else { (404, "") });
    let (_, out, _) = run(gleaner(&["top", "kiln.invalid"]).env("HTTP_PROXY", format!("http://{proxy}")));
    assert_eq!(value(&out, "heat"), 7.0);
}

#[test]
fn a_file_shows_its_losses_and_its_text_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a b.prom"), "heat{kiln=\"\x1b[2J\u{9b}\"} 912\nnonsense\n").unwrap();
    let (status, out, _) = run(gleaner(&["top", "a b.prom"]).current_dir(&folder));
    assert_eq!((status, value(&out, r"heat{kiln=\u{1b}[2J\u{9b}}")), (Some(0), 912.0));
    assert!(out.contains("left out: 1 for bad_line"), "{out}");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    assert_eq!(run(gleaner(&["top"]).stdout(writer)), (Some(0), String::new(), String::new()));
}
