use std::fs;

use gleaner_sdk::bench::Bench;
use gleaner_sdk::config::{Decoder, Node};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, UdpSocket};

use super::*;
use crate::testing::{Place, skip};

fn query(domain: &str, record_type: RecordType) -> Query {
    Query::new(0x1234, &Name::parse(domain).unwrap(), record_type)
}

fn reply(query: &[u8], code: u8) -> Vec<u8> {
    [&query[..2], &[0x81, 0x80 | code], &query[4..]].concat()
}

/// Failures that belong to other queries, and then the reply: no such name for MX, and success for any other type.
fn replies(query: &[u8]) -> [Vec<u8>; 4] {
    let (mut other_id, mut other_name) = (reply(query, 2), reply(query, 2));
    (other_id[0], other_name[13]) = (!query[0], b'x');
    let code = if query[query.len() - 3] == RecordType::Mx as u8 { 3 } else { 0 };
    [other_id, other_name, vec![], [reply(query, code), vec![7; 3000]].concat()]
}

/// Starts a job on a server that runs for as long as that takes.
async fn served(server: impl Future<Output = ()>, port: u16, more: &str) -> Bench {
    let (place, options) =
        (Place::new(), format!("{{servers: [127.0.0.1], port: {port}, domains: [kiln.test], {more}}}"));
    tokio::select! {
        job = place.job::<DnsQuery>(&options) => job.unwrap(),
        () = server => unreachable!(),
    }
}

/// The states that are 1, and which queries have a time.
fn shown(job: &Bench) -> Vec<String> {
    let values = job.values().into_iter().filter(|value| !value.ends_with("=0"));
    values.map(|value| value["server_127_0_0_1_record_".len()..].split('=').next().unwrap().to_owned()).collect()
}

const ANSWERED: [&str; 4] =
    ["A_query_status/success", "A_query_time/query_time", "MX_query_status/dns_error", "MX_query_time/query_time"];

#[tokio::test]
async fn over_udp_only_the_reply_to_the_query_counts() {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let server = async {
        let mut query = [0; 512];
        while let Ok((length, client)) = socket.recv_from(&mut query).await {
            for reply in replies(&query[..length]) {
                socket.send_to(&reply, client).await.unwrap();
            }
        }
    };
    let port = socket.local_addr().unwrap().port();
    let job = served(server, port, "record_types: [A, A], record_type: MX, timeout: 60").await;
    assert_eq!((shown(&job), job.notes()), (ANSWERED.map(String::from).into(), vec![]));
}

#[test]
fn an_empty_network_or_record_type_counts_as_absent() {
    let read = |options: &str| {
        let node = Node::from_yaml(options.as_bytes()).unwrap();
        let config: Config = Decoder::with_defaults(&Config::default()).decode_strict(&node).ok()?;
        Some((config.network.name(), config.record_type))
    };
    assert_eq!(read("{network: '', record_type: ''}"), Some(("udp", None)));
    assert_eq!(read("{network: tcp-tls, record_type: mx}"), Some(("tcp-tls", Some(RecordType::Mx))));
    assert_eq!([read("network: quic"), read("record_type: B")], [None, None]);
}

#[tokio::test]
async fn a_udp_socket_is_kept_for_a_minute_while_it_gets_replies() {
    let (socket, place) = (UdpSocket::bind("127.0.0.1:0").await.unwrap(), Place::new());
    let port = socket.local_addr().unwrap().port();
    let options = format!("{{servers: [127.0.0.1], port: {port}, domains: [kiln.test], timeout: 600}}");
    let answer = async || {
        let mut query = [0; 512];
        let (length, client) = socket.recv_from(&mut query).await.unwrap();
        socket.send_to(&reply(&query[..length], 0), client).await.unwrap();
        client
    };
    let (job, first) = tokio::join!(place.job::<DnsQuery>(&options), answer());
    let mut job = job.unwrap();
    assert_eq!(tokio::join!(job.collect(), answer()).1, first);
    // The system may give a new socket the old number, but not three times.
    let mut later = Vec::new();
    for _ in 0..3 {
        skip(60).await;
        later.push(tokio::join!(job.collect(), answer()).1);
    }
    assert!(later != [first; 3] && shown(&job) == ANSWERED[..2]);
}

#[tokio::test]
async fn over_tcp_the_same_holds_and_a_server_that_hangs_up_is_a_network_error() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let server = async {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut query = vec![0; client.read_u16().await.unwrap().into()];
            client.read_exact(&mut query).await.unwrap();
            for reply in replies(&query).iter().filter(|_| query[query.len() - 3] != RecordType::Txt as u8) {
                client.write_u16(reply.len() as u16).await.unwrap();
                client.write_all(reply).await.unwrap();
            }
        }
    };
    let port = listener.local_addr().unwrap().port();
    let job = served(server, port, "network: tcp, record_types: [A, MX, TXT], timeout: 60").await;
    assert_eq!(shown(&job), [&ANSWERED[..], &["TXT_query_status/network_error"]].concat());
    assert!(matches!(job.notes()[..], [note] if note.contains("for TXT: the server hung up")), "{:?}", job.notes());
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_is_a_network_error_with_no_time() {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let job = served(std::future::pending(), socket.local_addr().unwrap().port(), "").await;
    assert_eq!(shown(&job), ["A_query_status/network_error"]);
    assert!(job.notes()[0].contains("timed out after 2s"), "{:?}", job.notes());
}

#[test]
fn a_query_is_one_question_that_asks_for_recursion() {
    let want = b"\0\x1b\x12\x34\x01\0\0\x01\0\0\0\0\0\0\x04kiln\x04test\0\0\x1c\0\x01";
    for domain in ["kiln.test", "kiln.test."] {
        assert_eq!(query(domain, RecordType::Aaaa).for_stream(), want);
    }
    assert_eq!(query(".", RecordType::Ns).for_datagram()[12..], [0, 0, 2, 0, 1]);
}

#[test]
fn a_reply_has_the_id_and_the_question_in_any_case() {
    let ours = query("kiln.test", RecordType::A);
    let to = |domain, record_type| reply(query(domain, record_type).for_datagram(), 0);
    let bare = |code| vec![0x12, 0x34, 0x81, code, 0, 0, 0, 0, 0, 0, 0, 0];
    #[rustfmt::skip]
    let cases = [
        ("other letter case",            to("KILN.test", RecordType::A),  Some(0)),
        ("another type",                 to("kiln.test", RecordType::Ns), None),
        ("another name",                 to("kiln.tes", RecordType::A),   None),
        ("the query itself",             ours.for_datagram().to_vec(),    None),
        ("a refusal without a question", bare(5),                         Some(5)),
        ("a success without a question", bare(0),                         None),
    ];
    for (name, message, want) in cases {
        assert_eq!(ours.code_in(&message), want, "{name}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_reply_counts_only_when_its_question_is_whole(
        domain in "([a-z_]{1,63}\\.){1,3}", code in 0..16_u8, cut in 1..18_usize,
    ) {
        let query = query(&domain, RecordType::Srv);
        let reply = reply(query.for_datagram(), code);
        prop_assert_eq!((query.code_in(&reply), query.code_in(&reply[..reply.len() - cut])), (Some(code), None));
    }
}

#[tokio::test]
async fn options_that_can_never_work_are_named() {
    let (place, long) = (Place::new(), ["a".repeat(64), "abc.".repeat(64)]);
    let domains = ["''", "a..b", ".a", "'a b'", "é.test", &long[0], &long[1], ""].map(|it| format!("domains: [{it}]"));
    let cases =
        domains.iter().map(|it| (&**it, "`domains`")).chain([("domains: [a], record_types: []", "`record_types`")]);
    for (options, name) in cases {
        let error =
            place.job::<DnsQuery>(&format!("{{servers: [127.0.0.1], port: 1, {options}}}")).await.err().unwrap();
        assert!(error.is_invalid_config() && error.to_string().contains(name), "{options}: {error}");
    }
}

#[test]
fn the_default_servers_are_those_behind_the_stub_if_it_is_the_only_one() {
    let root = tempfile::tempdir().unwrap();
    let after_writing = |path: &str, text: &str| {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        resolv_conf::servers(root.path()).map_or_else(|error| error.to_string(), |servers| servers.join(" "))
    };
    let mixed =
        "# nameserver 127.0.0.9\nsearch test\n nameserver\t127.0.0.53 # stub\nnameserver x\nnameserver 0::01%lo";
    assert_eq!(after_writing("etc/resolv.conf", mixed), "127.0.0.53 ::1%lo");
    assert!(after_writing("etc/resolv.conf", "search test").ends_with("etc/resolv.conf names no server"));
    assert!(after_writing("etc/resolv.conf", "nameserver 127.0.0.53").contains("resolve/resolv.conf cannot be read"));
    assert_eq!(after_writing("run/systemd/resolve/resolv.conf", "nameserver 127.0.0.2"), "127.0.0.2");
}
