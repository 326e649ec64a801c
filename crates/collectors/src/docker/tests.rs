use std::sync::{Arc, Mutex};

use gleaner_sdk::Module;
use gleaner_sdk::bench::{Bench, Server};
use gleaner_sdk::config::Node;
use gleaner_sdk::runtime::Owner;
use serde_json::{Value, json};

use super::*;

/// How an engine's listing shows health.
#[derive(Clone, Copy, PartialEq)]
enum Shows {
    InAField,
    InStatusWhileRunning,
    Nowhere,
}

#[derive(Default)]
struct State {
    /// Name, state and health.
    containers: Vec<[&'static str; 3]>,
    asked: Vec<String>,
    refuses_images: bool,
}

struct Rig {
    state: Arc<Mutex<State>>,
    job: Bench,
    _kept: (Server, Owner),
}

impl Rig {
    async fn new(shows: Shows, containers: &[[&'static str; 3]], options: &str) -> Self {
        let state = Arc::new(Mutex::new(State { containers: containers.into(), ..State::default() }));
        let (owner, shared) = (Owner::attach("test").unwrap(), state.clone());
        let answer = move |path: &str| shared.lock().unwrap().answer(shows, path);
        let server = Server::by_path(&owner.context(), answer).await.unwrap();
        let options =
            Node::from_yaml(format!("address: {}\ntimeout: 0\n{options}", server.url("/")).as_bytes()).unwrap();
        let job = Bench::start(&Module::of::<Docker>(), &options, &Bench::env(&owner.context())).await.unwrap();
        Self { state, job, _kept: (server, owner) }
    }

    /// Gives the number of requests.
    async fn collect(&mut self, change: impl FnOnce(&mut State)) -> usize {
        change(&mut self.state.lock().unwrap());
        self.state.lock().unwrap().asked.clear();
        self.job.collect().await.unwrap();
        self.state.lock().unwrap().asked.len()
    }

    /// The values that are not zero, of the charts whose ids start so.
    fn shown(&self, start: &str) -> Vec<String> {
        let values = self.job.values().into_iter().filter(|value| !value.ends_with("=0"));
        values.filter_map(|value| Some(value.strip_prefix(start)?.to_owned())).collect()
    }
}

impl State {
    fn answer(&mut self, shows: Shows, path: &str) -> Option<String> {
        self.asked.push(path.to_owned());
        if path.starts_with("/images") {
            let image = |id, size| json!({ "Id": id, "Size": size, "Containers": -1 });
            return (!self.refuses_images).then(|| json!([image("used", 30), image("idle", 5)]).to_string());
        }
        let wanted = |[.., health]: &&[&str; 3]| !path.contains("filters") || path.contains(&format!("%22{health}%22"));
        let listed = self.containers.iter().filter(wanted).map(|&[name, state, health]| {
            let status = match (shows, state, health) {
                (Shows::Nowhere, "running", _) | (_, "running", "none") => "Up 1 hour".to_owned(),
                (_, "running", "starting") => "Up 1 hour (health: starting)".to_owned(),
                (_, "running", _) => format!("Up 1 hour ({health})"),
                _ => "Exited (1) 2 hours ago".to_owned(),
            };
            json!({
                "Id": format!("{name:f<64}"), "Names": [format!("/other/{name}"), format!("/{name}")],
                "Image": "shop:1", "ImageID": "used", "State": state, "Status": status, "Created": name.len(),
                "Health": (shows == Shows::InAField).then(|| json!({ "Status": health })),
                "Labels": (name == "shy").then(|| json!({ "netdata.cloud/ignore": "Yes" })),
                "Command": "serve --password MARK",
                "SizeRw": if path.contains("size=1") { 4096 } else { 0 },
                "Ports": [
                    { "PrivatePort": 443, "Type": "tcp" },
                    { "PrivatePort": 80, "Type": "tcp", "IP": "::", "PublicPort": 8080 },
                ],
            })
        });
        Some(Value::from_iter(listed).to_string())
    }
}

const MIXED: &[[&str; 3]] = &[
    ["web", "running", "healthy"],
    ["new", "running", "starting"],
    ["plain", "running", "none"],
    ["gone", "exited", "unhealthy"],
    ["shy", "created", "none"],
];

async fn let_a_minute_pass() {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(60)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn every_kind_of_engine_gives_the_same_health_and_is_asked_no_more_than_it_must_be() {
    for (shows, steady) in [(Shows::InAField, 1), (Shows::InStatusWhileRunning, 1), (Shows::Nowhere, 4)] {
        let mut rig = Rig::new(shows, MIXED, "").await;
        let totals = ["healthy=1", "not_running_unhealthy=1", "starting=1", "no_healthcheck=2"];
        assert_eq!(rig.shown("healthy_containers/"), totals);
        assert_eq!(rig.shown("containers_state/"), ["running=3", "exited=2"]);
        assert_eq!(rig.collect(|state| state.containers[0][2] = "unhealthy").await, steady);
        assert_eq!(rig.shown("container_web_"), ["health_status/unhealthy=1", "state/running=1"]);
        assert_eq!(rig.collect(|state| state.containers.push(["more", "running", "none"])).await, steady);
        rig.collect(|state| state.containers[0][1] = "exited").await;
        assert_eq!(rig.shown("container_web_"), ["health_status/not_running_unhealthy=1", "state/exited=1"]);
    }
}

#[tokio::test]
async fn what_is_left_out_is_still_counted() {
    let rig = Rig::new(Shows::InAField, MIXED, "container_selector: '!p* !new *'").await;
    let states = Vec::from_iter(rig.shown("container_").into_iter().filter(|value| value.contains("_state/")));
    assert_eq!(states, ["gone_state/exited=1", "web_state/running=1"]);
    assert_eq!(rig.shown("containers_state/"), ["running=3", "exited=2"]);
}

#[tokio::test]
async fn images_and_sizes_are_asked_for_once_a_minute_and_fail_alone() {
    let mut rig = Rig::new(Shows::InAField, &MIXED[..1], "collect_container_size: yes").await;
    assert_eq!(rig.collect(|state| state.refuses_images = true).await, 1);
    assert_eq!(rig.shown("images_"), ["count/active=1", "count/dangling=1", "size/size=35"]);
    let_a_minute_pass().await;
    assert_eq!(rig.collect(|_| ()).await, 3);
    assert_eq!(
        (rig.shown("images_"), rig.shown("container_web_w")),
        (vec![], vec!["ritable_layer_size/writable_layer=4096".to_owned()])
    );
    assert!(rig.job.notes()[0].starts_with("images are not charted: the answer has status 404"));
    let_a_minute_pass().await;
    rig.collect(|state| state.refuses_images = false).await;
    assert_eq!((rig.shown("images_size"), rig.job.notes()), (vec!["/size=35".to_owned()], vec![]));
}

#[tokio::test]
async fn the_function_lists_the_newest_first_with_its_ports() {
    let rig = Rig::new(Shows::InAField, &MIXED[1..4], "").await;
    let rows = &rig.job.call("docker:container-ls", None).await.body["data"];
    assert_eq!([0, 1, 2].map(|row| &rows[row][7]), ["plain", "gone", "new"]);
    assert_eq!([&rows[0][0], &rows[0][6]], ["plainfffffff", "[::]:8080->80/tcp, 443/tcp"]);
    assert!(rows[0][3].as_str().unwrap().ends_with(" years ago"));
}

#[tokio::test]
async fn the_function_shows_no_argument_unless_the_job_asks_for_that() {
    for (options, want) in [("", "serve …"), ("functions: {show_values: yes}", "serve --password MARK")] {
        let rig = Rig::new(Shows::InAField, &MIXED[..1], options).await;
        assert_eq!(rig.job.call("docker:container-ls", None).await.body["data"][0][2], want);
    }
}
