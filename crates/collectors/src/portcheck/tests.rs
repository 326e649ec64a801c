use std::net::{SocketAddr, TcpStream, UdpSocket};

use futures_util::FutureExt;
use gleaner_sdk::bench::Bench;
use gleaner_sdk::charts::Origin;
use gleaner_sdk::config::Seconds;
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::sleep;

use super::knock::{self, Reaction};
use super::timed::Timed;
use super::*;
use crate::testing::{Place, skip};

/// A port that refuses connections until it listens, and that no other test can be given meanwhile.
fn closed() -> (TcpSocket, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

fn open() -> (TcpListener, SocketAddr) {
    let (socket, address) = closed();
    (socket.listen(100).unwrap(), address)
}

/// A port whose queue is full, so that a connection is neither made nor refused.
fn hanging() -> (impl Sized, SocketAddr) {
    let (socket, address) = closed();
    ((socket.listen(0).unwrap(), TcpStream::connect(address).unwrap()), address)
}

/// What the port's charts were given, without the states that are 0 and the value of the latency.
fn shown(job: &Bench, port: SocketAddr) -> String {
    let prefix = format!("port_{}_", port.port());
    let values = job.values();
    let words = values.iter().filter_map(|value| match value.split_once(&prefix)?.1.split_once('/')? {
        ("connection_latency", _) => Some("latency"),
        ("status" | "check_status", state) => state.strip_suffix("=1"),
        (_, duration) => Some(duration),
    });
    Vec::from_iter(words).join(" ")
}

#[tokio::test]
async fn each_port_has_its_own_state_and_only_an_open_one_a_latency() {
    let ((_up, up), (socket, down), place) = (open(), closed(), Place::new());
    let options = format!("{{host: 127.0.0.1, timeout: 60, ports: [{}, {}, {0}]}}", up.port(), down.port());
    let mut job = place.job::<Portcheck>(&options).await.unwrap();
    assert_eq!([shown(&job, up), shown(&job, down)], ["latency time=0 success", "time=0 failed"]);

    skip(1000).await;
    let _now_up = socket.listen(1).unwrap();
    job.collect().await.unwrap();
    assert!(shown(&job, up).starts_with("latency time=100"), "{}", shown(&job, up));
    assert_eq!(shown(&job, down), "latency time=0 success");
    assert_eq!(job.notes(), [""; 0]);
}

#[tokio::test]
async fn a_hanging_port_has_a_gap_until_its_timeout_and_holds_back_no_other() {
    let ((_up, up), (_stuck, stuck), place) = (open(), hanging(), Place::new());
    let options = format!("{{host: 127.0.0.1, timeout: 600, ports: [{}, {}]}}", stuck.port(), up.port());
    let mut job = place.job::<Portcheck>(&options).await.unwrap();
    for (seconds, want) in [(300, ""), (300, "timeout"), (300, "timeout")] {
        skip(seconds).await;
        job.collect().await.unwrap();
        assert_eq!(shown(&job, stuck).rsplit(' ').next(), Some(want));
        assert!(shown(&job, up).ends_with("success"));
    }
}

#[tokio::test]
async fn a_job_whose_ports_are_all_pending_says_that_it_waits() {
    let ((_stuck, stuck), place) = (hanging(), Place::new());
    let (host, ports) = ("127.0.0.1".to_owned(), vec![stuck.port().try_into().unwrap()]);
    let config = Config { host, ports, udp_ports: Vec::new(), timeout: Seconds::from_secs(600) };
    let mut out = Samples::new(Origin::new(Portcheck::NAME, "test"));
    let mut job = Portcheck::new(config, &place.env, &mut out).await.unwrap();
    job.collect(&mut out).await.unwrap();
    assert_eq!((out.is_waiting(), out.notes().count(), out.render(&mut Vec::new(), None)), (true, 0, 0));
}

#[tokio::test]
async fn a_udp_port_is_closed_only_if_it_refuses() {
    let [silent, choosy] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    let [quiet, refusing] = [&silent, &choosy].map(|socket| socket.local_addr().unwrap());
    // A connected socket keeps its port, and refuses everyone else.
    choosy.connect(quiet).unwrap();
    let options = format!("{{host: 127.0.0.1, timeout: 60, udp_ports: [{}, {}]}}", quiet.port(), refusing.port());
    let place = Place::new();
    let mut job = place.job::<Portcheck>(&options).await.unwrap();
    assert_eq!([shown(&job, quiet), shown(&job, refusing)], ["", "closed time=0"]);
    assert_eq!(silent.recv(&mut [0; 8]).unwrap(), 0);
    skip(42).await;
    job.collect().await.unwrap();
    assert_eq!(shown(&job, quiet), "open/filtered time=0");
}

#[tokio::test]
async fn any_address_of_a_host_may_accept() {
    let ((_up, up), (_down, down), (_stuck, stuck)) = (open(), closed(), hanging());
    for addresses in [vec![down, up], vec![stuck, down, up], vec![up, down]] {
        assert!(matches!(knock::tcp(addresses).await, Reaction::Accepted));
    }
    assert!(matches!(knock::tcp(vec![down, down]).await, Reaction::Refused));
}

#[tokio::test(start_paused = true)]
async fn an_attempt_is_timed_to_its_end_and_not_to_the_next_collection() {
    let mut attempt = Timed::new(sleep(Duration::from_secs(3)));
    assert!((&mut attempt).now_or_never().is_none());
    sleep(Duration::from_secs(10)).await;
    assert_eq!(attempt.await.1, Duration::from_secs(3));
}

#[tokio::test]
async fn a_job_needs_a_host_and_a_valid_port() {
    let place = Place::new();
    for (options, name) in
        [("ports: [1]", "`host`"), ("host: 127.0.0.1", "`udp_ports`"), ("{host: 127.0.0.1, ports: [0]}", "`ports")]
    {
        let error = place.job::<Portcheck>(options).await.err().unwrap();
        assert!(error.to_string().contains(name), "{error}");
    }
}
