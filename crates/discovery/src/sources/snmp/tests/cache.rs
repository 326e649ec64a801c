use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::agent::{kiln, serving};
use super::{community, scan, with};
use crate::sources::trial;
use crate::testing::Machine;

const FILE: &str = "p-sd-snmp-edge.json";

/// One run of the plugin.
async fn run(dir: &Path, port: u16, more: Value) -> Vec<String> {
    let shown = "{{ .SysInfo.Name }} {{ .SysInfo.SysObjectID }} {{ .SysInfo.Vendor }}";
    let file = scan("127.0.0.1", &[community()], with(json!({"port": port, "timeout": 2}), more), shown);
    let machine = Machine { home: dir.into(), ..Machine::with(&[("NETDATA_LIB_DIR", dir.to_str().unwrap())]) };
    trial::found(&file, machine).await
}

fn first_format(port: u16, seen: u64, name: &str) -> Value {
    json!({"version": 1, "port": port, "networks": {"127.0.0.1:old": {"127.0.0.1": {
        "seen": seen, "sys_object_id": "1.3.6.1.4.1.32473.7", "description": "Kiln Mark II", "contact": "",
        "name": name, "location": "Shed 4", "organization": "Unknown", "vendor": "Kilns", "category": "", "model": "",
    }}}})
}

#[tokio::test]
async fn a_device_is_remembered_in_the_first_format_until_its_time_is_up() {
    let (dir, want) = (tempfile::tempdir().unwrap(), ["kiln 1.3.6.1.4.1.32473.7 Kilns"]);
    let (dir, tables) = (dir.path(), dir.path().join("snmp.profiles/metadata"));
    fs::create_dir_all(&tables).unwrap();
    fs::write(tables.join("a.yaml"), "enterprisenumbers: {pen_to_vendor: {'32473': Kilns}}").unwrap();
    let saved = || serde_json::from_slice::<Value>(&fs::read(dir.join(FILE)).unwrap()).unwrap();

    let (port, found) = serving(kiln(Some("kiln")), async |port| (port, run(dir, port, json!({})).await)).await;
    assert_eq!(found, want);
    let seen = saved()["networks"]["127.0.0.1:old"]["127.0.0.1"]["seen"].as_u64().unwrap();
    assert_eq!(saved(), first_format(port, seen, "kiln"));

    assert_eq!(run(dir, port, json!({})).await, want);
    assert_eq!(run(dir, port, json!({"device_cache_ttl": "1ns"})).await, [""; 0]);
    assert_eq!(saved()["networks"], json!({"127.0.0.1:old": {}}));
}

#[tokio::test]
async fn a_file_that_is_stale_or_of_no_use_costs_only_a_probe() {
    serving(kiln(Some("asked")), async |port| {
        let old = first_format(port, 1000, "remembered");
        for (text, ttl, want) in [
            (old.to_string(), "-1s", "remembered"),
            (old.to_string(), "12h", "asked"),
            (first_format(port, u64::MAX, "remembered").to_string(), "12h", "asked"),
            (first_format(port - 1, 1000, "remembered").to_string(), "-1s", "asked"),
            (with(old.clone(), json!({"version": 2})).to_string(), "-1s", "asked"),
            (old.to_string()[..40].to_owned(), "-1s", "asked"),
        ] {
            let dir = tempfile::tempdir().unwrap();
            fs::write(dir.path().join(FILE), &text).unwrap();
            let found = run(dir.path(), port, json!({"device_cache_ttl": ttl})).await;
            assert!(matches!(&found[..], [device] if device.starts_with(want)), "{found:?} from {text}");
        }
    })
    .await;
}

#[tokio::test]
async fn a_device_that_has_answered_before_is_asked_three_times_before_it_goes() {
    let (dir, silent) = (tempfile::tempdir().unwrap(), std::net::UdpSocket::bind("127.0.0.1:0").unwrap());
    silent.set_nonblocking(true).unwrap();
    let port = silent.local_addr().unwrap().port();
    fs::write(dir.path().join(FILE), first_format(port, 1000, "remembered").to_string()).unwrap();
    for requests in [3, 1] {
        assert_eq!(run(dir.path(), port, json!({"timeout": "200ms"})).await, [""; 0]);
        assert_eq!((0..).take_while(|_| silent.recv(&mut [0; 512]).is_ok()).count(), requests);
    }
}
