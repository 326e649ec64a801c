//! Lists, watches, and all that can go wrong with them.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, advance};

use super::cluster::{play, watch};
use super::{pod, pods};
use crate::Report;
use crate::sources::k8s::api::LIMIT;

const NAME: &str = "{{ .Name }}";

#[tokio::test(start_paused = true)]
async fn pages_are_joined_and_an_ended_watch_resumes_from_the_last_bookmark() {
    play(pods(), NAME, async |cluster| {
        cluster.asked("pods?limit=250").await.page(5, "x&y", &[pod("a")]).await;
        cluster.asked("pods?limit=250&continue=x%26y").await.page(5, "", &[pod("b")]).await;
        let mut events = cluster.watched(5).await;
        cluster.proposes(&["a", "b"]).await;
        events.event("ADDED", 6, pod("c")).await;
        events.event("DELETED", 7, pod("a")).await;
        events.event("BOOKMARK", 9, json!({"spec": {"containers": null}})).await;
        events.write(r#"{"type":"ADDED","object":{"meta"#).await;
        drop(events);
        cluster.is_at(12).await;
        let mut events = cluster.watched(9).await;
        events.event("ADDED", 10, pod("d")).await;
        cluster.proposes(&["b", "c", "d"]).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_list_may_be_compressed_and_a_watch_may_not() {
    play(pods(), NAME, async |cluster| {
        let list = cluster.asked("pods?limit=250").await;
        assert!(list.head.contains("Accept-Encoding: gzip\r\n"), "{}", list.head);
        list.page(5, "", &[]).await;
        assert!(cluster.watched(5).await.head.contains("Accept-Encoding: identity\r\n"));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn whatever_has_expired_leads_to_a_new_list_and_is_no_failure() {
    play(pods(), NAME, async |cluster| {
        let mut events = cluster.lists(5, &[pod("a"), pod("b")]).await;
        cluster.proposes(&["a", "b"]).await;
        events.event("ERROR", 0, json!({"status": "Failure", "code": 410})).await;
        cluster.asked("pods?limit=250").await.page(7, "x", &[pod("a")]).await;
        cluster.asked("pods?limit=250&continue=x").await.refuse(410).await;
        drop(cluster.lists(8, &[pod("b")]).await);
        cluster.proposes(&["b"]).await;
        cluster.is_at(20).await;
        cluster.asked(&watch(8, 300)).await.refuse(410).await;
        let _events = cluster.lists(20, &[pod("c")]).await;
        cluster.proposes(&["c"]).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn lists_that_keep_expiring_are_a_failure() {
    play(pods(), NAME, async |cluster| {
        for _ in 0..3 {
            cluster.asked("pods?limit=250").await.page(7, "x", &[]).await;
            cluster.asked("pods?limit=250&continue=x").await.refuse(410).await;
        }
        assert!(cluster.failure().await.contains("narrow it with `namespaces`"));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_server_whose_versions_went_back_is_listed_again() {
    play(pods(), NAME, async |cluster| {
        drop(cluster.lists(100, &[pod("a")]).await);
        cluster.is_at(99).await;
        let _events = cluster.lists(99, &[pod("b")]).await;
        cluster.proposes(&["b"]).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_stays_silent_past_its_term_is_replaced() {
    play(pods(), NAME, async |cluster| {
        let (start, _silent) = (Instant::now(), cluster.lists(5, &[]).await);
        assert_eq!(cluster.report().await, Report::Complete);
        advance(Duration::from_secs(310)).await;
        cluster.is_at(5).await;
        assert!(start.elapsed() >= Duration::from_secs(315));
        cluster.watched(5).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_rotated_token_is_sent_and_a_failure_keeps_the_targets() {
    play(pods(), NAME, async |cluster| {
        let events = cluster.lists(5, &[pod("a")]).await;
        assert!(events.head.contains("Authorization: Bearer first\r\n"));
        cluster.proposes(&["a"]).await;
        std::fs::write(cluster.account.path().join("token"), "second").unwrap();
        drop(events);
        let request = cluster.asked("pods?limit=1").await;
        assert!(request.head.contains("Authorization: Bearer second\r\n"));
        request.refuse(401).await;
        assert!(cluster.failure().await.contains("(status 401); check the service account's token"));

        let _events = cluster.lists(6, &[pod("a")]).await;
        assert_eq!(cluster.report().await, Report::Recovered);
        cluster.proposes(&["a"]).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_refusal_names_the_grant_and_does_not_pass_for_a_recovery() {
    play(json!({"k8s": [{"role": "service", "namespaces": ["shop"]}]}), NAME, async |cluster| {
        let list = "namespaces/shop/services?limit=250";
        cluster.asked(list).await.refuse(403).await;
        assert_eq!(
            cluster.failure().await,
            "the API server refuses `list` on `services` in the namespace `shop` (status 403); \
             grant that to the plugin's account with a Role or a ClusterRole"
        );
        cluster.asked(list).await.page(5, "", &[]).await;
        cluster.asked(&watch(5, 300).replace("pods", "namespaces/shop/services")).await.refuse(403).await;
        let Report::Failing(error) = cluster.report().await else { panic!("it has recovered") };
        assert!(error.to_string().contains("`watch` on `services`"), "{error}");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_busy_server_is_given_the_time_that_it_asks_for() {
    play(pods(), NAME, async |cluster| {
        let (request, start) = (cluster.asked("pods?limit=250").await, Instant::now());
        request.reply(429, "Retry-After: 4\r\n", "").await;
        let _events = cluster.lists(5, &[pod("a")]).await;
        assert!(start.elapsed() >= Duration::from_secs(4));
        cluster.proposes(&["a"]).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_page_past_the_limit_is_asked_for_in_smaller_ones_down_to_one_object() {
    play(pods(), NAME, async |cluster| {
        let huge = " ".repeat(LIMIT + 1);
        cluster.asked("pods?limit=250").await.reply(200, "", &huge).await;
        cluster.asked("pods?limit=63").await.page(5, "x", &[pod("a")]).await;
        for size in [126, 32, 8, 2, 1] {
            cluster.asked(&format!("pods?limit={size}&continue=x")).await.reply(200, "", &huge).await;
        }
        assert!(cluster.failure().await.contains("larger than the limit of 8 MiB"));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn selectors_stay_text_and_local_mode_adds_the_node() {
    let selector = json!({"label": "a in (b)&limit=1", "field": "c!=d"});
    let entry =
        json!({"role": "pod", "namespaces": ["shop", "shop"], "selector": selector, "pod": {"local_mode": true}});
    play(json!({"k8s": [entry]}), NAME, async |cluster| {
        let query = "labelSelector=a+in+%28b%29%26limit%3D1&fieldSelector=c%21%3Dd%2Cspec.nodeName%3Dnode-1&limit=250";
        cluster.asked(&format!("namespaces/shop/pods?{query}")).await.refuse(400).await;
        assert!(cluster.failure().await.contains("check `selector.label` and `selector.field`"));
    })
    .await;
}
