//! Real echoes take a privilege, so the tests that send them are in the conformance suite.

use std::future::pending;
use std::net::SocketAddr;

use gleaner_sdk::charts::Origin;
use gleaner_sdk::charts::reader::Reader;

use super::address::Lookup;
use super::*;
use crate::probing::Network;
use crate::testing::Place;

/// The live dimensions after each of these collections of five echoes, whose round trips are in milliseconds.
fn charted(collections: &[&[u64]]) -> Vec<String> {
    let (mut out, mut reader) = (Samples::new(Origin::new("ping", "test")), Reader::default());
    let mut history = History::default();
    let after = |times: &&[u64]| {
        let round_trips = times.iter().copied().map(Duration::from_millis).collect();
        let (echoes, mut frame) = (Echoes { sent: 5, round_trips, failure: None }, Vec::new());
        history.report(&echoes, Smoothing { samples: 4, window: 2 }, &mut out.charts(&HOST, &["a"]));
        out.render(&mut frame, None);
        reader.forget_obsolete();
        reader.read(&frame).unwrap();
        let dimensions = reader.live().flat_map(|(_, chart)| {
            chart.dimensions.iter().map(|line| match line.value().filter(|_| chart.sampled) {
                Some(value) => format!("{}={value}", line.id),
                None => line.id.to_string(),
            })
        });
        Vec::from_iter(dimensions).join(" ")
    };
    collections.iter().map(after).collect()
}

#[test]
fn round_trips_give_their_spread_and_the_loss() {
    let want = "mean=4 ewma=1 sma=4 loss=20 received=4 sent=5 min=2 max=6 avg=4 variance=4 std_dev=2";
    assert_eq!(charted(&[&[2, 6, 2, 6]]), [want]);
}

#[test]
fn jitter_is_smoothed_over_the_collections_that_have_one() {
    let got = charted(&[&[0, 16], &[7], &[8, 0], &[1, 2]]);
    let want = ["mean=16 ewma=4 sma=16 ", "mean ewma sma ", "mean=8 ewma=5 sma=12 ", "mean=1 ewma=4 sma=4.5 "];
    assert!(got.iter().zip(want).all(|(got, want)| got.starts_with(want)), "{got:#?}");
}

#[test]
fn a_silent_host_is_all_loss_with_gaps_and_then_no_charts_for_times() {
    let got = charted(&[&[1, 1], &[], &[], &[], &[], &[], &[1, 1]]);
    assert_eq!(got[4], "mean ewma sma loss=100 received=0 sent=5 min max avg variance std_dev");
    assert_eq!(got[5], "loss=100 received=0 sent=5");
    assert_eq!(got[6], got[0]);
}

#[tokio::test]
async fn options_that_can_never_work_are_named() {
    let place = Place::new();
    for (options, name) in
        [("{}", "`hosts`"), ("hosts: ['::1', '::1']", "twice"), ("{hosts: [a], interval: 0}", "`interval`")]
    {
        let error = place.job::<Ping>(options).await.err().unwrap();
        assert!(error.is_invalid_config() && error.to_string().contains(name), "{error}");
    }
}

#[test]
fn network_chooses_among_the_addresses_of_a_name() {
    let both @ [six, four]: [SocketAddr; 2] = ["[::1]:0", "127.0.0.1:0"].map(|address| address.parse().unwrap());
    let networks = [Network::Ip, Network::Ip4, Network::Ip6];
    assert_eq!(networks.map(|network| network.choose(&both)), [Some(four), Some(four), Some(six)]);
    assert_eq!(networks.map(|network| network.choose(&[six])), [Some(six), None, Some(six)]);
}

#[tokio::test(start_paused = true)]
async fn an_address_is_kept_for_a_minute_and_through_a_slow_look_up() {
    fn found(port: u16, seconds: u64) -> Lookup {
        Box::pin(async move {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            Ok(([127, 0, 0, 1], port).into())
        })
    }
    async fn port(address: &mut Address, lookup: Lookup) -> Option<u16> {
        address.get(|| lookup, Instant::now() + Duration::from_secs(2)).await.ok().map(|found| found.port())
    }
    let mut address = Address::default();
    assert_eq!(port(&mut address, found(1, 3)).await, None);
    assert_eq!(port(&mut address, Box::pin(pending())).await, Some(1), "the first look-up goes on");
    assert_eq!(port(&mut address, found(2, 0)).await, Some(1));
    tokio::time::advance(Duration::from_secs(60)).await;
    assert_eq!(port(&mut address, found(3, 3)).await, Some(1));
    assert_eq!(port(&mut address, found(4, 0)).await, Some(3));
    address.doubt();
    assert_eq!(port(&mut address, Box::pin(async { Err(Error::new("no such name")) })).await, None);
}
