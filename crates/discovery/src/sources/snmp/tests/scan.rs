use std::io::ErrorKind;
use std::time::Duration;

use async_snmp::{AuthProtocol as Auth, PrivProtocol as Priv};
use gleaner_net::snmp::{Error, Keys, Login, Security};
use serde_json::json;
use tokio::net::UdpSocket;

use super::agent::{engine, kiln, serving};
use super::{community, scan, with};
use crate::Report;
use crate::sources::snmp::device::Device;
use crate::sources::trial;
use crate::testing::Machine;

#[tokio::test]
async fn a_device_is_offered_for_each_community_that_works() {
    let credentials = [community(), with(community(), json!({"name": "oldest", "version": 0}))];
    let shown = "{{ .Credential.Version }} {{ .Credential.Community }} {{ .IPAddress }}:{{ .Port }} {{ with .SysInfo }}\
        {{ .SysObjectID }}|{{ .Descr }}|{{ .Contact }}|{{ .Name }}|{{ .Location }}|{{ .Organization }}{{ end }}";
    serving(kiln(None), async |port| {
        let file = scan("127.0.0.0/29", &credentials, json!({"port": port}), shown);
        let device = format!("pottery 127.0.0.1:{port} 1.3.6.1.4.1.32473.7|Kiln Mark II||unknown|Shed 4|Unknown");
        assert_eq!(trial::found(&file, Machine::default()).await, [format!("1 {device}"), format!("2c {device}")]);
    })
    .await;
}

#[tokio::test]
async fn each_level_and_protocol_logs_in() {
    let protocols = [
        ("md5", Auth::Md5, "des", Priv::Des),
        ("sha", Auth::Sha1, "aes192c", Priv::Aes192Reeder),
        ("sha", Auth::Sha1, "aes192", Priv::Aes192Blumenthal),
        ("sha224", Auth::Sha224, "aes256c", Priv::Aes256Reeder),
        ("sha224", Auth::Sha224, "aes256", Priv::Aes256Blumenthal),
        ("sha384", Auth::Sha384, "aes", Priv::Aes128),
        ("sha512", Auth::Sha512, "aes", Priv::Aes128),
    ];
    let user = |name: &str, more| with(json!({"name": name, "version": 3, "username": name}), more);
    let signed = json!({"security_level": 2, "auth_protocol": "sha256", "auth_password": "abc"});
    let mut credentials = vec![user("open", json!({})), user("signed", signed)];
    let agent = engine().usm_user("open", Ok).unwrap();
    let mut agent = agent.usm_user("signed", |user| user.auth(Auth::Sha256, "abcabcabcabc")).unwrap();
    for (auth_name, auth, privacy_name, privacy) in protocols {
        let name = format!("{auth_name}-{privacy_name}");
        let sealed = json!({
            "security_level": "authPriv", "auth_protocol": auth_name, "auth_password": "first-phrase",
            "priv_protocol": privacy_name, "priv_password": "second-phrase",
        });
        credentials.push(user(&name, sealed));
        agent = agent.usm_user(name, |user| user.auth_priv(auth, "first-phrase", privacy, "second-phrase")).unwrap();
    }
    let mut want: Vec<_> = credentials.iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect();
    want.sort();
    serving(agent, async |port| {
        let file = scan("127.0.0.1", &credentials, json!({"port": port}), "{{ .Credential.Name }}");
        assert_eq!(trial::found(&file, Machine::default()).await, want);
    })
    .await;
}

#[tokio::test]
async fn a_wrong_password_is_told_from_silence() {
    let user = |user: &str, password: &str| {
        let security = Security::Signed((Auth::Md5, password.into()));
        Keys::derive(&Login::V3 { user: user.into(), context: String::new(), security }).unwrap()
    };
    let keys = [user("signed", "wrong"), user("other", "first-phrase"), Keys::derive(&Login::V2c("a".into())).unwrap()];
    serving(engine().usm_user("signed", |user| user.auth(Auth::Md5, "first-phrase")).unwrap(), async |port| {
        let probe = |keys| Device::probe(([127, 0, 0, 1], port).into(), keys, Duration::from_secs(2), 0);
        let outcomes = futures_util::future::join_all(keys.iter().map(probe)).await;
        let are_told = matches!(outcomes[..], [Err(Error::Refused), Err(Error::Refused), Err(Error::Unanswered)]);
        assert!(are_told, "{outcomes:?}");
    })
    .await;
}

#[tokio::test]
async fn a_device_is_told_while_another_address_is_still_awaited() {
    serving(kiln(Some("kiln")), async |port| {
        let babbler = UdpSocket::bind(("127.0.0.2", port)).await.unwrap();
        let file = scan("127.0.0.0/30", &[community()], json!({"port": port, "timeout": 600}), "{{ .IPAddress }}");
        trial::run(&file, Machine::default(), async |trial| {
            let (_, prober) = babbler.recv_from(&mut [0; 512]).await.unwrap();
            babbler.send_to(b"\x30\x84not SNMP", prober).await.unwrap();
            assert!(matches!(trial.next().await, Report::Found(_)));
            assert_eq!(trial.shown(), ["127.0.0.1"]);
        })
        .await;
    })
    .await;
}

#[tokio::test]
async fn one_replica_asks_an_address_with_all_credentials_and_the_others_never() {
    let device = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    device.set_nonblocking(true).unwrap();
    let credentials = ["a", "b", "c"].map(|name| with(community(), json!({"name": name})));
    let options = json!({"port": device.local_addr().unwrap().port(), "timeout": "200ms"});
    let mut requests = Vec::new();
    for index in 0..3 {
        let file = with(
            scan("127.0.0.1", &credentials, options.clone(), ""),
            json!({"shard": {"replicas": 3, "index": index}}),
        );
        assert_eq!(trial::found(&file, Machine::default()).await, [""; 0]);
        let is_empty = |read: std::io::Result<_>| read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        requests.push((0..).take_while(|_| !is_empty(device.recv(&mut [0; 512]))).count());
    }
    requests.sort_unstable();
    assert_eq!(requests, [0, 0, 3]);
}
