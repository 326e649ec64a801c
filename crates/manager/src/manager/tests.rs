use std::sync::Arc;
use std::time::Duration;

use gleaner_config::{JobFile, Node};
use gleaner_wire::control::SourceType::{Stock, User};
use gleaner_wire::control::{ConfigFrame, SourceType, Uid};
use serde_json::json;

use self::Act::*;
use super::*;
use crate::FailureKind::{self, Credentials, Invalid, Overdue, Permanent, Transient};
use crate::{Failure, Generation, Next, Source};

/// What the daemon, the collectors and the clock do.
#[derive(Debug, Clone, Copy)]
enum Act {
    /// A command for the job `east`, from a caller who waits 10 s.
    Ask(&'static str),
    /// The last caller gives up.
    Cancel,
    /// The last probe settles.
    Pass,
    Fail(FailureKind),
    /// All retired generations end.
    Release,
    /// The installed generation ends by itself.
    Vanish,
    Wait(u64),
    Stop,
}

const ENABLE: Act = Ask("enable");
const DISABLE: Act = Ask("disable");
const RESTART: Act = Ask("restart");
const DOWN: Act = Fail(Transient);

struct Sim {
    manager: Manager,
    now: Instant,
    calls: u32,
    probed: Option<Generation>,
    installed: Option<Generation>,
    retired: Vec<Generation>,
    story: Vec<String>,
    notices: Vec<Notice>,
    body: Value,
}

fn settings() -> Settings {
    let modules = BTreeMap::from(["kiln", "kiln_a"].map(|name| (name.to_owned(), ModuleSpec { update_every: 5, is_single: false, has_functions: false })));
    Settings { plugin: "p".to_owned(), modules, min_update_every: 2, dyncfg: true, terminal: false, seed: 1 }
}

/// Each item is a source and the keys of one job, which is `east` of `kiln` unless they say otherwise.
type Offers<'a> = &'a [(SourceType, &'a str)];

impl Sim {
    fn start(settings: Settings, offers: Offers<'_>) -> Self {
        let propose = |&(kind, keys): &(SourceType, &str)| {
            let text = format!("- {{ module: kiln, name: east, {keys} }}");
            let job = JobFile::from_node(&Node::from_yaml(text.as_bytes()).unwrap(), "").unwrap().jobs.remove(0);
            Proposal { job, source: Source { kind, text: Arc::from("a file") } }
        };
        let now = Instant::now();
        let manager = Manager::start(now, settings, offers.iter().map(propose).collect());
        let (probed, installed, retired, story, notices, body) = Default::default();
        let mut sim = Self { manager, now, calls: 0, probed, installed, retired, story, notices, body };
        sim.drain();
        sim
    }

    /// A manager whose story so far is forgotten.
    fn after(offers: Offers<'_>, prologue: &[Act]) -> Self {
        let mut sim = Self::start(settings(), offers);
        sim.play(prologue);
        sim
    }

    fn play(&mut self, acts: &[Act]) -> String {
        for act in acts {
            match *act {
                Ask(command) => self.call(&format!("config p:collector:kiln:east {command}")),
                Cancel => self.handle(Event::Cancel(self.uid())),
                Pass => self.handle(Event::Probed(self.probed.clone().unwrap(), Ok(()))),
                Fail(kind) => self.handle(Event::Probed(self.probed.clone().unwrap(), Err(Failure::new(kind, "why")))),
                Release => self.retired.split_off(0).into_iter().for_each(|it| self.handle(Event::Released(it))),
                Vanish => self.handle(Event::Released(self.installed.clone().unwrap())),
                Wait(seconds) => {
                    self.now += Duration::from_secs(seconds);
                    if self.manager.next_deadline().is_some_and(|deadline| deadline <= self.now) {
                        self.handle(Event::Tick);
                    }
                }
                Stop => self.handle(Event::Stop),
            }
        }
        self.story.split_off(0).join(", ")
    }

    fn uid(&self) -> Uid {
        Uid::new(&self.calls.to_string()).unwrap()
    }

    fn call(&mut self, line: &str) {
        self.calls += 1;
        let mut words = line.split(' ').map(str::to_owned);
        let (function, args, timeout) = (words.next().unwrap(), words.collect(), Duration::from_secs(10));
        self.handle(Event::Call(Call {
            uid: self.uid(),
            timeout,
            function,
            args,
            source: String::new(),
            payload: None,
        }));
    }

    fn handle(&mut self, event: Event) {
        self.manager.handle(self.now, event);
        self.drain();
    }

    fn drain(&mut self) {
        while let Some(effect) = self.manager.poll() {
            let told = match effect {
                Effect::Reply(_, reply) => {
                    self.body = serde_json::from_str(reply.body()).unwrap();
                    reply.code().to_string()
                }
                Effect::Publish(ConfigFrame::Create(_, object)) => format!("create {}", object.status.word()),
                Effect::Publish(ConfigFrame::Status(_, status)) => status.word().to_owned(),
                Effect::Publish(ConfigFrame::Delete(_)) => "delete".to_owned(),
                Effect::Probe(generation, spec) => {
                    self.probed = Some(generation);
                    format!("probe{}", spec.options.get("n").and_then(Node::as_str).unwrap_or_default())
                }
                Effect::Install(generation) => {
                    self.installed = Some(generation);
                    "install".to_owned()
                }
                Effect::Retire(generation) => {
                    self.retired.push(generation);
                    "retire".to_owned()
                }
                Effect::Inspect(op, _) => {
                    let own = json!({ "properties": { "key": { "format": "password" } } });
                    self.manager.handle(self.now, Event::Inspected(op, Ok(own)));
                    continue;
                }
                Effect::Log(_, notice) => {
                    self.notices.push(notice);
                    continue;
                }
            };
            self.story.push(told);
        }
    }
}

fn check(offers: Offers<'_>, prologue: &[Act], cases: &[(&str, &[Act], &str)]) {
    for (name, acts, want) in cases {
        assert_eq!(Sim::after(offers, prologue).play(acts), *want, "{name}");
    }
}

#[test]
#[rustfmt::skip]
fn an_accepted_job() {
    check(&[(User, "")], &[], &[
        ("waits for the daemon",             &[Wait(600)],                       ""),
        ("starts on enable",                 &[ENABLE, Pass],                    "probe, install, 200, running"),
        ("cannot be restarted",              &[RESTART],                         "405, accepted"),
        ("can be disabled",                  &[DISABLE, RESTART],                "200, disabled, 405, disabled"),
        ("shows a failure",                  &[ENABLE, DOWN],                    "probe, 200, failed"),
        ("shows a probe that was cut off",   &[ENABLE, Fail(Overdue)],           "probe, 503, failed"),
        ("is read during a probe",           &[ENABLE, Ask("get")],              "probe, 200"),
        ("is changed only after it",         &[ENABLE, DISABLE, Pass],           "probe, install, 200, running, retire, 200, disabled"),
        ("outlives the call",                &[ENABLE, Wait(10), Cancel, Pass],  "probe, 504, install, running"),
        ("but not a timely cancel",          &[ENABLE, Cancel, Pass],            "probe, 499, retire"),
        ("answers everyone at a stop",       &[ENABLE, DISABLE, Stop],           "probe, 503, retire, 503"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_running_job() {
    check(&[(User, "")], &[ENABLE, Pass], &[
        ("is not enabled twice",             &[ENABLE],                          "200, running"),
        ("collects while a successor probes", &[RESTART],                        "probe"),
        ("is released before it is replaced", &[RESTART, Pass],                  "probe, retire"),
        ("and then is replaced",             &[RESTART, Pass, Release],          "probe, retire, install, 200, running"),
        ("even if the caller has left",      &[RESTART, Pass, Cancel, Release],  "probe, retire, 499, install, running"),
        ("even after a disable",             &[DISABLE, ENABLE, Pass],           "retire, 200, disabled, probe"),
        ("stops when a restart fails",       &[RESTART, DOWN],                   "probe, 422, retire, failed"),
        ("but not for an invalid config",    &[RESTART, Fail(Invalid)],          "probe, 422, running"),
        ("or for a restart that is late",    &[RESTART, Wait(10), Pass],         "probe, 504, retire"),
        ("does not vanish in silence",       &[Vanish, Wait(1)],                 "failed, probe"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_failed_job() {
    check(&[(User, "")], &[ENABLE, DOWN], &[
        ("comes back by itself",             &[Wait(1), Pass],                   "probe, install, running"),
        ("fails again with no frame",        &[Wait(1), DOWN, Wait(1)],          "probe"),
        ("is left alone once disabled",      &[DISABLE, Wait(600)],              "200, disabled"),
        ("or if no retry can help",          &[Wait(1), Fail(Permanent), Wait(600)], "probe"),
        ("drops a retry that was overtaken", &[ENABLE, Wait(1), Pass],           "probe, install, 200, running"),
        ("keeps one that was not",           &[ENABLE, Wait(1), Cancel],         "probe, 499, retire, probe"),
    ]);
    check(&[(User, "autodetection_retry: 0")], &[ENABLE, DOWN], &[("zero is never", &[Wait(600)], "")]);
    check(&[(Stock, "autodetection_retry: 7")], &[ENABLE, DOWN], &[
        ("a number is the interval",         &[Wait(6)],                         ""),
        ("for a deleted job too",            &[Wait(7), DOWN, Wait(7), Pass],    "probe, probe, install, create running"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_stock_job() {
    check(&[(Stock, "")], &[ENABLE], &[
        ("is a guess that is not repeated",  &[DOWN, Wait(600), Ask("get")],     "200, delete, 404"),
        ("stays if its file is at fault",    &[Fail(Invalid)],                   "200, failed"),
        ("is retried once it has worked",    &[Pass, RESTART, DOWN, Wait(1)],    "install, 200, running, probe, 422, retire, delete, probe"),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_alternatives_of_the_best_source() {
    check(&[(Stock, "n: 0"), (User, "n: 1"), (User, "n: 2, vnode: x"), (User, "n: 3")], &[], &[
        ("stop at the first that passes",    &[ENABLE, Pass],                    "probe1, install, 200, running"),
        ("are tried in written order",       &[ENABLE, DOWN, Pass],              "probe1, probe3, install, 200, running"),
        ("are retried if any one can be",    &[ENABLE, DOWN, Fail(Permanent), Wait(1)], "probe1, probe3, 200, failed, probe1"),
    ]);
}

#[test]
fn one_full_name_has_one_owner_and_the_loser_is_told() {
    let mut sim = Sim::after(&[(User, "name: a_b, n: 1"), (User, "module: kiln_a, name: b, n: 2")], &[]);
    sim.call("config p:collector:kiln_a:b enable");
    sim.call("config p:collector:kiln:a_b enable");
    assert_eq!(sim.play(&[DOWN]), "404, probe1, 200, failed");
    assert!(matches!(&sim.notices[0], Notice::Displaced(owner) if owner.module == "kiln"));
}

#[test]
fn with_no_daemon_to_enable_them_jobs_start_by_themselves() {
    let (terminal, old) = (Settings { terminal: true, ..settings() }, Settings { dyncfg: false, ..settings() });
    let story = |settings| Sim::start(settings, &[(User, "")]).play(&[DOWN, Wait(1), Pass]);
    assert_eq!(story(terminal), "create accepted, create accepted, probe, create failed, probe, install, running");
    assert_eq!(story(old), "probe, probe, install");
}

#[test]
fn pauses_double_up_to_a_ceiling_and_a_repeat_is_no_news() {
    for (kind, ceiling) in [(Transient, 60), (Credentials, 600)] {
        let mut sim = Sim::after(&[(User, "")], &[ENABLE]);
        for round in 0..12 {
            sim.play(&[Fail(kind), Wait(600)]);
            let Some(Notice::Failed { next: Next::Retry(pause), expected, .. }) = sim.notices.pop() else { panic!() };
            let most = Duration::from_secs(ceiling.min(1 << round));
            assert!((most * 4 / 5..=most).contains(&pause), "{pause:?} in round {round}");
            assert_eq!(expected, round > 0);
        }
    }
}

#[test]
fn what_this_version_cannot_do_is_never_run() {
    let cases = [
        ("vnode: far", "`vnode`"),
        ("function_only: yes", "`function_only`"),
        ("headers: { a: ['x ${env:KEY}'] }", "`headers`"),
        ("labels: { a: '${file:/x}' }", "`labels`"),
    ];
    for (keys, named) in cases {
        let mut sim = Sim::after(&[(Stock, keys)], &[]);
        assert_eq!(sim.play(&[ENABLE, Wait(600)]), "200, failed", "{keys}");
        assert!(sim.body["message"].as_str().unwrap().contains(named), "{keys}");
    }
    assert_eq!(Sim::after(&[(User, "replacement: '${1}:${port}'")], &[]).play(&[ENABLE]), "probe");
}

#[test]
fn a_call_that_cannot_be_served_gets_a_code_and_no_frame() {
    let cases = [
        ("nothing:here", "404"),
        ("config", "404"),
        ("config other:collector:kiln schema", "404"),
        ("config p:collector:oven schema", "404"),
        ("config p:collector:kiln:west enable", "404"),
        ("config p:collector:kiln", "400"),
        ("config p:collector:kiln get", "400"),
        ("config p:collector:kiln add west", "501"),
        ("config p:collector:kiln:east polish", "501"),
    ];
    for (line, want) in cases {
        let mut sim = Sim::after(&[(User, "")], &[]);
        sim.call(line);
        assert_eq!(sim.play(&[]), want, "{line}");
    }
}

#[test]
fn the_form_has_the_common_keys_and_never_fills_in_a_retry() {
    let mut sim = Sim::after(&[(User, "update_every: 1")], &[Ask("get")]);
    assert_eq!((&sim.body["update_every"], sim.body.get("autodetection_retry")), (&json!(2), None));
    sim.play(&[Ask("schema")]);
    let properties = &sim.body["jsonSchema"]["properties"];
    assert_eq!(
        (&properties["update_every"]["default"], properties["autodetection_retry"].get("default")),
        (&json!(5), None)
    );
    assert_eq!(sim.body["uiSchema"]["key"]["ui:widget"], "password");
}
