//! The SDK as a collector author uses it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::bench::{Bench, Server};
use crate::charts::{Chart, Loss, Samples};
use crate::config::Node;
use crate::net::{HttpClient, HttpOptions};
use crate::runtime::{Context, Owner};
use crate::{Collector, ConfigDir, Env, Error, Module, Result, Shared};

#[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
struct Config {
    /// Where the miller counts.
    url: String,
    patience: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self { url: String::new(), patience: 7 }
    }
}

/// Reads a page with a number for `rye` and then one for `oat`.
struct Mill(HttpClient);

impl Collector for Mill {
    const NAME: &str = "mill";
    const UPDATE_EVERY: u32 = 5;
    type Config = Config;

    async fn new(config: Config, env: &Env, out: &mut Samples) -> Result<Self> {
        out.declare(Chart::new("sacks", "mill.sacks", "sacks").gauge("rye").gauge("oat"));
        if config.url.is_empty() {
            return Err(Error::invalid_config(std::io::Error::other("set `url`")));
        }
        Ok(Self(env.http(&HttpOptions::new(&config.url, Duration::from_secs(30))).await?))
    }

    async fn collect(&mut self, out: &mut Samples) -> Result<()> {
        for (key, word) in ["rye", "oat"].into_iter().zip(self.0.text(100).await?.split(' ')) {
            match word {
                "-" => out.lose(Loss::BadLine, 1, key),
                number => out.set(key, number.parse()?),
            }
        }
        Ok(())
    }

    fn timeout(config: &Config) -> Duration {
        Duration::from_secs(config.patience)
    }
}

pub(crate) fn run(test: impl AsyncFnOnce(&Context)) {
    let owner = Owner::builder("test").current_thread().build().unwrap();
    owner.block_on(test(&owner.context()));
    assert!(owner.shutdown().unwrap().is_healthy());
}

pub(crate) fn options(yaml: &str) -> Node {
    Node::from_yaml(yaml.as_bytes()).unwrap()
}

/// Serves these pages in turn.
async fn serve(context: &Context, pages: &'static [&str]) -> Server {
    let next = AtomicUsize::new(0);
    Server::start(context, move || pages[next.fetch_add(1, Ordering::Relaxed)].to_owned()).await.unwrap()
}

async fn start(context: &Context, yaml: &str) -> Result<Bench> {
    Bench::start(&Module::of::<Mill>(), &options(yaml), &Bench::env(context)).await
}

fn values(bench: &Bench) -> Vec<Option<f64>> {
    bench.charts().chart("mill_test.sacks").unwrap().dimensions.iter().map(|dimension| dimension.value()).collect()
}

#[test]
fn a_module_describes_its_collector() {
    let module = Module::of::<Mill>();
    assert_eq!((module.name(), module.update_every()), ("mill", 5));
    assert!(!module.is_single() && !module.has_functions() && module.functions().is_none());
    assert_eq!(module.schema()["properties"]["url"]["description"], "Where the miller counts.");
}

#[test]
fn absent_options_get_their_defaults() {
    let (blueprint, warnings) = Module::of::<Mill>().configure(&options("url: here")).unwrap();
    assert_eq!(blueprint.options(), serde_json::json!({"url": "here", "patience": 7}));
    assert!(warnings.is_empty());
}

#[test]
fn an_unknown_option_is_a_warning_that_names_the_nearest_and_a_bad_value_is_an_error() {
    let module = Module::of::<Mill>();
    for (yaml, meant) in [("patiense: 1", "`patience`"), ("update_evry: 1", "`update_every`")] {
        let warnings: Vec<_> = module.configure(&options(yaml)).unwrap().1.iter().map(ToString::to_string).collect();
        assert!(warnings.len() == 1 && warnings[0].contains(meant), "{warnings:?}");
    }
    assert!(module.configure(&options("patience: much")).err().unwrap().to_string().contains("patience"));
}

#[test]
fn a_started_job_has_its_timeout_and_its_first_values_staged() {
    run(async |context| {
        let server = serve(context, &["1 2"]).await;
        let options = options(&format!("{{url: '{}', patience: 9}}", server.url("/")));
        let (blueprint, _) = Module::of::<Mill>().configure(&options).unwrap();
        let mut out = Samples::new(crate::charts::Origin::new("mill", "east"));
        let instance = blueprint.start(&Bench::env(context), &mut out).await.unwrap();
        assert_eq!((instance.timeout(), out.render(&mut Vec::new(), None)), (Duration::from_secs(9), 2));
    });
}

#[test]
fn a_bench_shows_each_good_collection_and_nothing_of_a_failed_one() {
    run(async |context| {
        let server = serve(context, &["1 2", "3 4", "5 dust", "- 6"]).await;
        let mut bench = start(context, &format!("url: {}", server.url("/any/path"))).await.unwrap();
        assert_eq!(values(&bench), [Some(1.0), Some(2.0)]);

        bench.collect().await.unwrap();
        let chart = bench.charts().chart("mill_test.sacks").unwrap();
        assert_eq!((chart.update_every, chart.elapsed_microseconds.is_some()), (5, true));

        assert!(bench.collect().await.is_err());
        assert_eq!(values(&bench), [Some(3.0), Some(4.0)]);

        bench.collect().await.unwrap();
        assert_eq!(values(&bench), [None, Some(6.0)]);
        assert_eq!(bench.losses().map(|lost| lost.example.as_str()).collect::<Vec<_>>(), ["«rye»"]);
    });
}

#[test]
fn a_bench_says_why_a_job_does_not_start() {
    run(async |context| {
        let server = serve(context, &["dust"]).await;
        let cases = [
            ("colour: red".to_owned(), "colour", false),
            ("patience: 1".to_owned(), "set `url`", true),
            (format!("url: {}", server.url("/")), "invalid digit", false),
        ];
        for (yaml, want, is_invalid_config) in cases {
            let error = start(context, &yaml).await.err().unwrap();
            assert!(error.to_string().contains(want), "{error}");
            assert_eq!((error.is_invalid_config(), error.rejects_credentials()), (is_invalid_config, false), "{yaml}");
        }
    });
}

#[test]
fn a_server_takes_several_clients_and_lets_go_of_all_when_it_is_dropped() {
    run(async |context| {
        let alive = Arc::new(());
        let held = alive.clone();
        let server = Server::start(context, move || Arc::strong_count(&held).to_string()).await.unwrap();
        assert!(server.url("/page").starts_with("http://127.0.0.1:"));
        let yaml = format!("url: {}", server.url("/page"));
        let benches = [start(context, &yaml).await.unwrap(), start(context, &yaml).await.unwrap()];
        assert!(benches.iter().all(|bench| values(bench) == [Some(2.0), None]));

        // The listener and each open connection hold the page.
        drop(server);
        for _ in 0..10 {
            tokio::task::yield_now().await;
        }
        assert_eq!(Arc::strong_count(&alive), 1);
    });
}

#[test]
fn jobs_that_ask_together_share_one_load_for_each_type() {
    static LOADS: AtomicUsize = AtomicUsize::new(0);
    fn load(dirs: &[ConfigDir]) -> Vec<ConfigDir> {
        LOADS.fetch_add(1, Ordering::Relaxed);
        dirs.to_vec()
    }
    run(async |context| {
        let dirs = vec![ConfigDir { path: "recipes".into(), stock: true }];
        let shared = Arc::new(Shared::new(dirs.clone(), |_| None));
        let [one, other] = [(); 2].map(|()| Env { shared: shared.clone(), ..Bench::env(context) });
        let (first, second) = tokio::try_join!(one.load_once(load), other.load_once(load)).unwrap();
        assert!(Arc::ptr_eq(&first, &second));
        assert_eq!((&*first, LOADS.load(Ordering::Relaxed)), (&dirs, 1));
        assert_eq!(*one.load_once(<[_]>::len).await.unwrap(), 1);
        assert!(Bench::env(context).load_once(load).await.unwrap().is_empty(), "another run loads for itself");
    });
}

#[test]
fn a_load_is_off_the_jobs_thread_and_is_tried_again_after_a_panic() {
    run(async |context| {
        let env = Bench::env(context);
        assert!(env.load_once::<std::thread::ThreadId>(|_| panic!("a bad file")).await.is_err());
        assert_ne!(*env.load_once(|_| std::thread::current().id()).await.unwrap(), std::thread::current().id());
    });
}

#[test]
fn a_lack_of_descriptors_is_told_from_a_fault_of_the_target() {
    const EMFILE: i32 = 24;
    const ECONNREFUSED: i32 = 111;
    for (code, want) in [(EMFILE, true), (ECONNREFUSED, false)] {
        let cause = || std::io::Error::from_raw_os_error(code);
        let errors = [crate::Error::from(cause()), crate::Error::new(gleaner_net::icmp::Error::Socket(cause()))];
        assert_eq!(errors.map(|error| error.is_shortage()), [want; 2]);
    }
}
