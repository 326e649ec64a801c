//! Functions as their authors and callers see them.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::Duration;

use gleaner_wire::control::{Call, Payload, Uid};
use tokio::sync::Notify;

use super::*;
use crate::bench::Bench;
use crate::charts::{Chart, Samples};
use crate::tests::{options, run};
use crate::{Collector, Env, Module};

type Answered<T> = Result<T, Refusal>;

fn bundle<S: Clone + Send + Sync + 'static>(state: S, methods: impl IntoIterator<Item = Method<S>>) -> Bundle {
    Bundle::of_job("mill", Functions::new(state, methods))
}

async fn ask(bundle: &Bundle, words: &str, payload: &str, jobs: &[&str]) -> (u16, Value) {
    let mut words = words.split(' ').map(str::to_owned);
    let call = Call {
        uid: Uid::new("u1").unwrap(),
        timeout: Duration::from_secs(1),
        function: words.next().unwrap(),
        args: words.collect(),
        source: String::new(),
        payload: Some(Payload { content_type: String::new(), body: payload.into() }),
    };
    let reply = bundle.call(call, jobs.iter().map(|&job| job.to_owned()).collect()).await;
    (reply.code(), serde_json::from_str(reply.body()).unwrap())
}

/// A shared one is marked with a star.
fn offered(bundle: &Bundle) -> Vec<String> {
    bundle.offers().into_iter().map(|(function, is_shared)| function.name + if is_shared { "*" } else { "" }).collect()
}

/// Answers with what was chosen for `grain` and `bins`.
fn echo<S: Clone + Send + Sync + 'static>(id: &str) -> Method<S> {
    Method::table(id, "Echoes.", async |_, request: Request| {
        let chosen = format!("{} {}", request.choice("grain").unwrap_or("-"), request.choices("bins").join("+"));
        Ok(Table::new([Column::text("chosen")], [[chosen.into()]]))
    })
}

async fn answer_with(table: Table) -> (u16, Value) {
    ask(&bundle(table, [Method::table("t", "Lists.", async |table, _| Ok(table))]), "mill:t", "", &[]).await
}

#[test]
fn a_method_is_offered_under_each_of_its_names_and_the_first_keeps_a_name() {
    let methods = [
        echo("sacks").alias("sacks"),
        echo("bins").named("all bins").exclusive(),
        echo("late").alias("sacks").tags("logs"),
    ];
    let bundle = bundle((), methods);
    assert_eq!(offered(&bundle), ["mill:sacks*", "sacks*", "all_bins", "mill:late*"]);
    assert_eq!([0, 3].map(|at| bundle.offers()[at].0.tags.clone()), ["top", "logs"]);
    assert!(!bundle.is_polled());
    run(async |_| {
        for (name, code) in [("sacks", 200), ("all_bins", 200), ("mill:bins", 404)] {
            assert_eq!(ask(&bundle, name, "", &[]).await.0, code, "{name}");
        }
    });
}

#[test]
fn a_jobs_method_comes_and_goes_and_a_modules_stays() {
    let is_open = Arc::new(AtomicBool::new(false));
    let functions =
        || Functions::new(is_open.clone(), [echo("a").available_if(|is_open: &Arc<AtomicBool>| is_open.load(Relaxed))]);
    let (job, module) = (Bundle::of_job("mill", functions()), Bundle::of_module("mill", functions()));
    assert!(job.is_polled() && module.is_polled());
    for (now, want) in [(false, ["", ""]), (true, ["mill:a*", "mill:a"]), (false, ["", "mill:a"])] {
        is_open.store(now, Relaxed);
        assert_eq!([&job, &module].map(|bundle| offered(bundle).concat()), want);
    }
}

#[test]
fn info_describes_a_method_without_running_any_of_its_code() {
    let choices = [Choice::new("kg", "Weight").sorting(Order::Descending).by_default(), Choice::from("age").disabled()];
    let method = Method::table("sacks", "Lists the sacks.", async |(), _| unreachable!())
        .computed_parameters(async |()| unreachable!())
        .parameter(Parameter::multiselect(Parameter::SORT, "Sort", choices).help("Which come first."))
        .presentation(json!({"wide": true}))
        .update_every(0);
    let want = json!({
        "v": 3, "status": 200, "type": "table", "has_history": false, "update_every": 1, "help": "Lists the sacks.",
        "accepted_params": ["__job", "__sort"],
        "required_params": [
            {"id": "__job", "name": "Instance", "type": "select", "unique_view": true, "options": [
                {"id": "east", "name": "east", "defaultSelected": true},
                {"id": "west", "name": "west"},
            ]},
            {"id": "__sort", "name": "Sort", "type": "multiselect", "help": "Which come first.", "options": [
                {"id": "kg", "name": "Weight", "defaultSelected": true, "sort": "descending"},
                {"id": "age", "name": "age", "disabled": true},
            ]},
        ],
        "presentation": {"wide": true},
    });
    let bundle = bundle((), [method]);
    run(async |_| assert_eq!(ask(&bundle, "mill:sacks __sort:age info", "", &["east", "west"]).await, (200, want)));
}

#[test]
fn a_handler_gets_only_choices_that_were_listed() {
    let grain = Parameter::select("grain", "Grain", [Choice::from("corn").disabled(), "rye".into(), "oat".into()]);
    let bins = ["1".into(), Choice::from("2").by_default(), Choice::from("3").by_default()];
    let bundle = bundle((), [echo("e").parameter(grain).parameter(Parameter::multiselect("bins", "Bins", bins))]);
    #[rustfmt::skip]
    let cases = [
        ("other:x",              "",                                                  200, "rye 2+3"),
        ("grain=oat bins:3,1,3", "",                                                  200, "oat 3+1"),
        ("grain:rye",            r#"{"grain": "oat", "selections": {"bins": ["1"]}}"#, 200, "rye 1"),
        ("grain:rye,oat",        "",                                                  400, "`grain` takes one value"),
        ("grain:corn",           "",                                                  400, "corn is not among"),
        ("bins:1,4",             "",                                                  400, "4 is not among"),
        ("grain:rye",            "{",                                                 400, "the payload is not JSON"),
    ];
    run(async |_| {
        for (args, payload, want_code, want) in cases {
            let (code, body) = ask(&bundle, &format!("mill:e {args}"), payload, &[]).await;
            let text = body["data"][0][0].as_str().or(body["errorMessage"].as_str()).unwrap();
            assert!(code == want_code && text.starts_with(want), "{args}: {body}");
        }
    });
}

#[test]
fn computed_parameters_replace_static_ones_and_a_failure_to_compute_them_is_a_503() {
    let compute = async |grain: Option<&'static str>| {
        let grain = grain.ok_or(io::Error::other("the mill is shut"))?;
        Ok(vec![Parameter::multiselect("bins", "Bins", [""; 0]), Parameter::select("grain", "Grain", [grain])])
    };
    let method = || echo("e").parameter(Parameter::select("grain", "Grain", ["rye"])).computed_parameters(compute);
    run(async |_| {
        let (_, body) = ask(&bundle(Some("oat"), [method()]), "mill:e", "", &["east"]).await;
        assert_eq!([&body["accepted_params"], &body["data"]], [&json!(["__job", "grain", "bins"]), &json!([["oat "]])]);
        let want = json!({"status": 503, "errorMessage": "the parameters are not available: «the mill is shut»"});
        assert_eq!(ask(&bundle(None, [method()]), "mill:e", "", &[]).await, (503, want));
    });
}

#[test]
fn a_raw_method_answers_info_itself_and_chooses_its_code() {
    async fn logs((): (), request: Request) -> Answered<Value> {
        match request.args().first().map(String::as_str) {
            Some("broken") => Err(crate::Error::from(io::Error::other("no disk")))?,
            Some(code) if !request.is_info() => Err(Refusal::new(code.parse()?, "as asked")),
            _ => Ok(json!([request.is_info(), request.payload(), request.metadata()["v"]])),
        }
    }
    let bundle = bundle((), [Method::raw("logs", "Reads the log.", logs)]);
    run(async |_| {
        assert_eq!(ask(&bundle, "mill:logs info", "7", &[]).await, (200, json!([true, 7, 3])));
        for (arg, code) in [("304", 304), ("429", 429), ("0", 500), ("600", 500), ("x", 500), ("broken", 500)] {
            assert_eq!(ask(&bundle, &format!("mill:logs {arg}"), "", &[]).await.0, code, "{arg}");
        }
    });
}

#[test]
fn a_table_becomes_the_document_that_the_dashboard_reads() {
    let weight = Column::float("kg").tooltip("Weight").units("kg").max(50.0).visualization(Visualization::Bar);
    let rows = [["rye".into(), 2.5.into()], ["oat".into(), f64::NAN.into()]];
    let table = Table::new([Column::text("grain").unique_key().sticky(), weight], rows)
        .sorted_by("kg")
        .chart("load", "Load", &["kg"])
        .grouping("kind", "By grain", &["grain"])
        .default_chart("load", "kind");
    let want = json!({
        "v": 3, "status": 200, "type": "table", "has_history": false, "update_every": 1, "help": "Lists.",
        "accepted_params": [], "required_params": [],
        "columns": {
            "grain": {
                "index": 0, "name": "grain", "type": "string", "visualization": "value", "sort": "ascending",
                "filter": "multiselect", "summary": "count", "unique_key": true, "visible": true, "sortable": true,
                "sticky": true, "full_width": false, "wrap": false, "default_expanded_filter": false,
                "value_options": {"transform": "none", "decimal_points": 0, "default_value": null},
            },
            "kg": {
                "index": 1, "name": "Weight", "type": "float", "visualization": "bar", "sort": "descending",
                "filter": "range", "summary": "sum", "unique_key": false, "visible": true, "sortable": true,
                "sticky": false, "full_width": false, "wrap": false, "default_expanded_filter": false,
                "value_options": {"transform": "number", "decimal_points": 2, "default_value": null, "units": "kg"},
                "units": "kg", "max": 50.0,
            },
        },
        "data": [["rye", 2.5], ["oat", null]],
        "default_sort_column": "kg",
        "charts": {"load": {"name": "Load", "type": "stacked-bar", "columns": ["kg"]}},
        "default_charts": [["load", "kind"]],
        "group_by": {"kind": {"name": "By grain", "columns": ["grain"]}},
    });
    run(async |_| assert_eq!(answer_with(table).await, (200, want)));
}

#[test]
fn a_table_that_contradicts_itself_is_a_500_that_says_where() {
    let table = || Table::new([Column::text("a")], []);
    let cases = [
        (Table::new([Column::text("a"), Column::integer("a")], []), "more than one column `a`"),
        (Table::new([Column::text("a").pointer_to("b")], []), "no column `b`"),
        (table().sorted_by("b"), "no column `b`"),
        (table().grouping("g", "G", &["b"]), "no column `b`"),
        (table().default_chart("c", "a"), "no chart `c`"),
        (table().chart("c", "C", &["a"]).default_chart("c", "g"), "no grouping or column `g`"),
    ];
    run(async |_| {
        for (table, want) in cases {
            let (code, body) = answer_with(table).await;
            assert!(code == 500 && body["errorMessage"].as_str().unwrap().ends_with(want), "{body}");
        }
    });
}

#[derive(Default, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
struct Config {}

#[derive(Default)]
struct Tally {
    collections: AtomicI64,
    changed: Notify,
}

/// Counts its collections, and has a Function of each kind.
struct Mill<const SINGLE: bool> {
    job: String,
    tally: Arc<Tally>,
}

async fn next_count(tally: Arc<Tally>, _: Request) -> Answered<Value> {
    tally.changed.notified().await;
    Ok(tally.collections.load(Relaxed).into())
}

impl<const SINGLE: bool> Collector for Mill<SINGLE> {
    const NAME: &str = "mill";
    const SINGLE_INSTANCE: bool = SINGLE;
    const MODULE_FUNCTIONS: Option<fn() -> Functions> = Some(|| Functions::new((), [echo("about")]));
    const JOB_FUNCTIONS: Option<fn(&Self) -> Functions> = Some(|mill| {
        let next = Method::raw("next", "Waits for a collection.", next_count);
        Functions::new(mill.tally.clone(), [echo("shared"), echo(&mill.job).exclusive(), next])
    });
    type Config = Config;

    async fn new(_: Config, env: &Env, out: &mut Samples) -> crate::Result<Self> {
        if !env.function_only {
            out.declare(Chart::new("turns", "mill.turns", "turns").counter("turns"));
        }
        Ok(Self { job: env.job.clone(), tally: Arc::default() })
    }

    async fn collect(&mut self, out: &mut Samples) -> crate::Result<()> {
        out.set("turns", self.tally.collections.fetch_add(1, Relaxed));
        self.tally.changed.notify_waiters();
        Ok(())
    }
}

#[test]
fn only_a_shared_function_of_a_module_with_many_jobs_has_a_job_to_choose() {
    run(async |context| {
        for module in [Module::of::<Mill<false>>(), Module::of::<Mill<true>>()] {
            assert!(module.has_functions());
            let bench = Bench::start(&module, &options("{}"), &Bench::env(context)).await.unwrap();
            assert_eq!(bench.functions(), ["mill:about", "mill:shared", "mill:test", "mill:next"]);
            for (name, has_job) in [("mill:about", false), ("mill:shared", !module.is_single()), ("mill:test", false)] {
                assert_eq!(bench.call(name, None).await.body["accepted_params"][0] == "__job", has_job, "{name}");
            }
            assert_eq!(bench.call("mill:other", None).await.code, 404);
        }
    });
}

#[test]
fn calls_wait_side_by_side_while_their_job_collects() {
    run(async |context| {
        let mut bench = Bench::start(&Module::of::<Mill<false>>(), &options("{}"), &Bench::env(context)).await.unwrap();
        let [first, second] = [(); 2].map(|()| bench.call("mill:next", None));
        let (first, second, collected) = tokio::join!(biased; first, second, bench.collect());
        assert_eq!((first.body, second.body, collected.is_ok()), (json!(2), json!(2), true));
    });
}

#[test]
fn a_function_only_job_answers_calls_and_is_never_collected() {
    run(async |context| {
        let env = Env { function_only: true, ..Bench::env(context) };
        let mut bench = Bench::start(&Module::of::<Mill<false>>(), &options("{}"), &env).await.unwrap();
        assert_eq!((bench.call("mill:shared", None).await.code, bench.charts().live().count()), (200, 0));
        assert!(bench.collect().await.is_err());
    });
}
