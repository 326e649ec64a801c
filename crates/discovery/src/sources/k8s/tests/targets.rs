//! Fields, and the ConfigMaps and Secrets behind `Env`.

use std::time::Duration;

use gleaner_config::Shard;
use serde_json::{Value, json};
use tokio::time::advance;

use super::cluster::play;
use super::{pod, pod_with, pods};
use crate::shard::Share;
use crate::testing::Machine;

const WORD: &str = r#"{{ .Name }}-{{ index .Env "WORD" | default "none" }}"#;
const KEYS: &str = "namespaces/shop/secrets/keys";

fn reading(name: &str, secret: &str) -> Value {
    pod_with(name, json!({"envFrom": [{"secretRef": {"name": secret}}]}))
}

fn clay() -> Value {
    json!({"data": {"WORD": "Y2xheQ==", "EMPTY": null}})
}

#[tokio::test(start_paused = true)]
async fn each_port_or_portless_container_of_a_pod_with_an_address_is_a_target() {
    let ports = json!([{"containerPort": 80, "protocol": "TCP"}, {"containerPort": 53, "protocol": "UDP"}]);
    let (mut east, mut waiting) = (pod_with("east", json!({"name": "web", "ports": ports})), pod("waiting"));
    (east["status"]["podIP"], waiting["status"]) = ("::1".into(), json!({}));
    let name = r#"{{ .TUID }}-{{ eq .Address "[::1]:80" "127.0.0.1" }}"#;
    play(pods(), name, async |cluster| {
        let _events = cluster.lists(5, &[east, waiting, pod("west")]).await;
        cluster.proposes(&["shop_east_web_tcp_80-true", "shop_east_web_udp_53-false", "shop_west_main-true"]).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_has_ended_is_no_target() {
    let at = |name, phase: &str| {
        let mut pod = pod(name);
        pod["status"]["phase"] = phase.into();
        pod
    };
    play(pods(), "{{ .Name }}", async |cluster| {
        let mut events = cluster.lists(5, &[at("a", "Running"), at("b", "Failed"), at("c", "Pending")]).await;
        cluster.proposes(&["a", "c"]).await;
        events.event("MODIFIED", 6, at("a", "Succeeded")).await;
        cluster.proposes(&["c"]).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn no_secret_is_read_unless_a_rule_reads_env() {
    play(pods(), "{{ .Name }}", async |cluster| {
        let _events = cluster.lists(5, &[reading("a", "keys")]).await;
        cluster.proposes(&["a"]).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn no_secret_is_read_for_another_replicas_pod() {
    let share = Share::of(Shard { replicas: 2, index: Some(0) }, &Machine::default()).unwrap();
    let named = |ours| (0..).map(|n| format!("p{n}")).find(|name| share.owns(&format!("pod/shop/{name}")) == ours);
    let (ours, theirs) = (named(true).unwrap(), named(false).unwrap());
    play(json!({"k8s": pods()["k8s"], "shard": {"replicas": 2, "index": 0}}), WORD, async |cluster| {
        let _events = cluster.lists(5, &[pod(&ours), reading(&theirs, "keys")]).await;
        cluster.proposes(&[&format!("{ours}-none")]).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_read_once_for_a_list_and_once_for_a_burst_of_changes() {
    play(pods(), WORD, async |cluster| {
        let all = [("a", "keys"), ("b", "keys"), ("c", "absent"), ("d", "absent"), ("e", ""), ("f", "..")];
        cluster.asked("pods?limit=250").await.page(5, "", &all.map(|(name, secret)| reading(name, secret))).await;
        cluster.asked(KEYS).await.json(clay()).await;
        cluster.asked("namespaces/shop/secrets/absent").await.refuse(404).await;
        let mut events = cluster.watched(5).await;
        cluster.proposes(&["a-clay", "b-clay", "c-none", "d-none", "e-none", "f-none"]).await;

        events.event("MODIFIED", 6, reading("a", "keys")).await;
        events.event("MODIFIED", 7, reading("c", "keys")).await;
        cluster.asked(KEYS).await.json(json!({"data": {"WORD": "c2FuZA=="}})).await;
        cluster.proposes(&["a-sand", "b-clay", "c-sand", "d-none", "e-none", "f-none"]).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_changed_secret_shows_after_ten_minutes() {
    play(pods(), WORD, async |cluster| {
        for (secret, name) in [(json!({}), "a-none"), (clay(), "a-clay")] {
            cluster.asked("pods?limit=250").await.page(5, "", &[reading("a", "keys")]).await;
            cluster.asked(KEYS).await.json(secret).await;
            let _events = cluster.watched(5).await;
            cluster.proposes(&[name]).await;
            advance(Duration::from_secs(600)).await;
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_forbidden_secret_names_the_grant_and_holds_back_only_its_pods() {
    play(pods(), WORD, async |cluster| {
        cluster
            .asked("pods?limit=250")
            .await
            .page(5, "", &[reading("a", "keys"), reading("b", "keys"), pod("c")])
            .await;
        cluster.asked(KEYS).await.refuse(403).await;
        let failure = cluster.failure().await;
        let start = "a rule reads `.Env`, but the API server refuses `get` on `secrets` in the namespace `shop`";
        assert!(failure.starts_with(start), "{failure}");
        cluster.proposes(&["c-none"]).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn while_a_secret_is_forbidden_its_pods_stay_as_they_were_and_those_that_go_are_dropped() {
    play(pods(), WORD, async |cluster| {
        cluster.asked("pods?limit=250").await.page(5, "", &[reading("a", "keys"), pod("b")]).await;
        cluster.asked(KEYS).await.json(clay()).await;
        let mut events = cluster.watched(5).await;
        cluster.proposes(&["a-clay", "b-none"]).await;
        events.event("ERROR", 0, json!({"code": 410})).await;
        cluster.asked("pods?limit=250").await.page(7, "", &[reading("a", "keys")]).await;
        cluster.asked(KEYS).await.refuse(403).await;
        cluster.failure().await;
        cluster.proposes(&["a-clay"]).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_pod_with_too_long_a_list_costs_only_itself() {
    play(pods(), "{{ .Name }}", async |cluster| {
        let with = |name, count| pod_with(name, json!({"env": Value::Array(vec![json!({}); count])}));
        let mut events = cluster.lists(5, &[with("a", 10_002), with("b", 10_000), pod("c")]).await;
        cluster.proposes(&["b", "c"]).await;
        events.event("MODIFIED", 6, with("b", 10_001)).await;
        cluster.proposes(&["c"]).await;
    })
    .await;
}
