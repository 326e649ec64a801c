use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::*;
use crate::sources::trial::{self, file};
use crate::testing::Machine;

fn showing(shown: &str) -> Value {
    file(json!({"net_listeners": {"timeout": 20}}), shown)
}

/// One whose `/proc` is below `root`, with these variables naming places below it too.
fn machine(root: &Path, places: &[(&str, &str)]) -> Machine {
    let places = places.iter().chain(&[("NETDATA_HOST_PREFIX", "")]);
    let variables = places.map(|&(name, place)| (name.into(), root.join(place).display().to_string())).collect();
    Machine { variables, home: root.join("home"), ..Machine::default() }
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Another process makes it, since a file that any of our threads' children holds open for writing cannot be run.
fn script(path: &Path, body: &str) {
    let draft = path.with_extension("draft");
    write(&draft, &format!("#!/bin/sh\n{body}\n"));
    assert!(Command::new("install").args([&draft, path]).status().unwrap().success());
}

fn keys(lines: &str) -> Vec<String> {
    listener::one_for_each_service(helper::parse(lines).unwrap()).iter().map(|it| it.group().key).collect()
}

#[test]
fn loopback_stands_for_the_other_addresses_of_its_port() {
    #[rustfmt::skip]
    let cases: [(&str, &[&str]); 7] = [
        ("TCP|127.0.0.2|80|a\nTCP6|::|80|a\nTCP|0.0.0.0|80|a", &["TCP/127.0.0.1:80"]),
        ("TCP6|::2|80|a\nTCP6|::|80|a\nTCP|127.0.0.2|80|a",    &["TCP/127.0.0.2:80", "TCP6/[::1]:80"]),
        ("TCP46|*|80|a\nTCP|127.0.0.1|80|a\nTCP46|*|80|a",     &["TCP/127.0.0.1:80", "TCP46/127.0.0.1:80"]),
        ("TCP46|*|80|a\nTCP6|::|80|a",                         &["TCP46/127.0.0.1:80", "TCP6/[::1]:80"]),
        ("UDP|*|9|a\nTCP|*|10|a\n\nTCP|*|9|",                  &["TCP/127.0.0.1:9", "TCP/127.0.0.1:10", "UDP/127.0.0.1:9"]),
        ("TCP|*|80|/bin/docker-proxy -a\nTCP|127.0.0.2|80|a",  &["TCP/127.0.0.2:80"]),
        ("",                                                   &[]),
    ];
    for (lines, want) in cases {
        assert_eq!(keys(lines), want, "{lines}");
    }
    for line in ["prose", "TCP|*|80", "SCTP|*|80|a", "TCP|kiln|80|a", "TCP|*|65536|a"] {
        assert!(helper::parse(line).is_none(), "{line}");
    }
}

#[test]
fn a_listener_is_kept_for_ten_minutes_unless_another_takes_its_socket() {
    let (mut recent, began) = (Recent::default(), Instant::now());
    for (second, lines, want) in [
        (0, "TCP|*|1|east\nTCP|*|2|west", ["east", "west"].as_slice()),
        (600, "TCP|*|2|north", &["east", "north"]),
        (601, "", &["north"]),
    ] {
        let kept = recent.update(helper::parse(lines).unwrap(), began + Duration::from_secs(second));
        assert_eq!(kept.iter().map(|it| &it.command_line).collect::<Vec<_>>(), want, "at {second}");
    }
}

#[tokio::test]
async fn the_helper_and_its_launcher_are_sought_in_order() {
    let (dir, file) = (tempfile::tempdir().unwrap(), showing("{{ .Cmdline }}"));
    let places =
        [("NETDATA_PLUGINS_DIR", "first"), ("NETDATA_STOCK_CONFIG_DIR", "usr/lib/netdata/conf.d"), ("PATH", "path")];
    for (program, want) in [
        ("usr/libexec/netdata/plugins.d/local-listeners", "usr"),
        ("home/local-listeners", "home"),
        ("first/local-listeners", "first"),
        ("usr/sbin/nd-run", "first usr"),
        ("path/nd-run", "first path"),
    ] {
        let (place, _) = program.split_once('/').unwrap();
        let body = match program.ends_with("nd-run") {
            true => format!("VIA={place} exec \"$@\""),
            false => format!("[ $# = 5 ] && echo \"TCP|*|80|{place} $VIA\""),
        };
        script(&dir.path().join(program), &body);
        assert_eq!(trial::found(&file, machine(dir.path(), &places)).await, [want]);
    }
}

#[tokio::test]
async fn a_failure_names_its_cause_and_repeats_no_output() {
    let dir = tempfile::tempdir().unwrap();
    for (body, timeout, cause) in [
        (None, 20.0, "`local-listeners` is not installed, and"),
        (Some("echo private; exit 3"), 20.0, "local-listeners has failed (exit status: 3)"),
        (Some("echo private"), 20.0, "local-listeners printed a line that is no listener"),
        (Some("exec sleep 60"), 0.1, "raise `timeout`"),
    ] {
        body.inspect(|body| script(&dir.path().join("home/local-listeners"), body));
        let file = file(json!({"net_listeners": {"timeout": timeout}}), "");
        let error = trial::test(&file, machine(dir.path(), &[])).await.unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("private"), "{error}");
    }
}

/// A table as the kernel writes it, from each socket's own address, its peer's, its state and its inode.
fn table(rows: &[(&str, &str, &str, u32)]) -> String {
    let hex = |address: &str| {
        let address: SocketAddr = address.parse().unwrap();
        let bytes = match address.ip() {
            IpAddr::V4(ip) => ip.octets().to_vec(),
            IpAddr::V6(ip) => ip.octets().to_vec(),
        };
        let words = bytes.as_chunks().0.iter().map(|&word| format!("{:08X}", u32::from_ne_bytes(word)));
        format!("{}:{:04X}", words.collect::<String>(), address.port())
    };
    rows.iter().fold("  sl  local_address rem_address   st\n".into(), |table, (own, peer, state, inode)| {
        table
            + &format!(
                "   0: {} {} {state} 00000000:00000000 00:00000000 00000000  0  0 {inode} 1\n",
                hex(own),
                hex(peer)
            )
    })
}

#[tokio::test]
async fn without_the_helper_proc_gives_the_same_targets() {
    let (dir, nobody) = (tempfile::tempdir().unwrap(), "0.0.0.0:0");
    let proc = dir.path().join("proc");
    let tcp = [
        ("0.0.0.0:80", nobody, "0A", 11),
        ("127.0.0.2:81", nobody, "0A", 12),
        ("127.0.0.1:82", "127.0.0.1:9", "01", 13),
    ];
    write(&proc.join("net/tcp"), &table(&tcp));
    write(
        &proc.join("net/udp"),
        &table(&[("0.0.0.0:53", nobody, "07", 14), ("127.0.0.1:54", "127.0.0.1:9", "01", 15)]),
    );
    for (pid, command_line, inodes) in
        [(1, "init\0", [11, 14]), (20, "/bin/kilnd:\0-c\0a|b\n\0", [11, 13]), (100, "worker\0", [11, 16])]
    {
        write(&proc.join(format!("{pid}/cmdline")), command_line);
        fs::create_dir(proc.join(format!("{pid}/fd"))).unwrap();
        for inode in inodes {
            symlink(format!("socket:[{inode}]"), proc.join(format!("{pid}/fd/{inode}"))).unwrap();
        }
    }
    write(&proc.join("7/cmdline"), "hidden\0");

    let file = showing("{{ .Protocol }} {{ .Address }} ({{ .Comm }}) ({{ .Cmdline }})");
    let mut want = vec![
        "TCP 127.0.0.1:80 (kilnd) (/bin/kilnd: -c a_b_)",
        "TCP 127.0.0.2:81 () ()",
        "UDP 127.0.0.1:53 (init) (init)",
    ];
    assert_eq!(trial::found(&file, machine(dir.path(), &[])).await, want);

    write(&proc.join("net/tcp6"), &table(&[("[::]:80", "[::]:0", "0A", 17), ("[2001:db8::7]:83", "[::]:0", "0A", 16)]));
    want.insert(2, "TCP6 [2001:db8::7]:83 (worker) (worker)");
    assert_eq!(trial::found(&file, machine(dir.path(), &[])).await, want);
}

#[test]
fn a_socket_on_all_addresses_is_offered_on_a_loopback_that_exists() {
    let proc = tempfile::tempdir().unwrap();
    write(&proc.path().join("net/tcp"), &table(&[]));
    write(&proc.path().join("net/udp"), &table(&[]));
    write(&proc.path().join("net/tcp6"), &table(&[("[::]:80", "[::]:0", "0A", 17)]));
    for (addresses, key) in
        [(format!("{:032} 01 80 10 80 lo\n", 1), "TCP6/[::1]:80"), (String::new(), "TCP/127.0.0.1:80")]
    {
        write(&proc.path().join("net/if_inet6"), &addresses);
        assert_eq!(proc::listeners(proc.path()).unwrap()[0].group().key, key);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_real_proc_has_this_process_behind_its_own_sockets() {
    let any = (Ipv4Addr::LOCALHOST, 0);
    let (tcp, udp) = (TcpListener::bind(any).unwrap(), UdpSocket::bind(any).unwrap());
    let (listeners, program) = (proc::listeners("/proc".as_ref()).unwrap(), std::env::args().next().unwrap());
    for key in [format!("TCP/{}", tcp.local_addr().unwrap()), format!("UDP/{}", udp.local_addr().unwrap())] {
        let ours = listeners.iter().find(|listener| listener.group().key == key).expect(&key);
        assert!(ours.command_line.starts_with(&program), "{key}");
    }
}
