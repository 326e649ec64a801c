//! Which modules move, what goes with them, and how the files are written.

use std::os::unix::fs::{MetadataExt, chown, symlink};

use gleaner_config::{Peer, Saved};
use serde_json::json;

use super::*;
use crate::console::Palette;
use crate::setup::show::{Report, Shown};
use crate::setup::xattr;

const STOCK: &str = "# Stock.\ndefault_run: yes\nmodules:\n  apache: no\n";

fn save(machine: &Machine, id: &str, is_disabled: bool, payload: &str) {
    let text = format!("id={id}\nuser_disabled={is_disabled}\ncontent_type=application/yaml\n---\n{payload}");
    machine.write(&format!("lib/config/{}", Saved::file_name(id)), text);
}

#[test]
fn the_operators_copy_says_what_the_stock_file_says_and_goes_again() {
    let machine = Machine::new();
    machine.write("stock/go.d.conf", STOCK);
    let before = machine.tree();
    let plan = machine.run("take nginx nagios");
    assert_eq!(machine.read(THEIRS), format!("{STOCK}  nginx: no\n"));
    assert_eq!(machine.read("etc/scripts.d.conf"), "modules:\n  nagios: no\n");
    assert_eq!(["nginx", "nagios"].map(|it| machine.owner(it)), [Peer::GoD, Peer::ScriptsD].map(Owner::Taken));
    let report = Report { steps: plan.steps[2..3].iter().map(Shown::of).collect(), ..Report::default() };
    let want = "create  etc/go.d.conf (from stock/go.d.conf, while go.d restarts)
        @@ -4,1 +4,2 @@
           apache: no
        +  nginx: no\n";
    assert_eq!(machine.shorten(&report.opening(Palette::default())), want);

    machine.write("stock/go.d.conf", "# A later release.\n");
    machine.run("release --all");
    assert_eq!(machine.tree(), before);
}

#[test]
fn after_any_step_a_module_has_go_ds_jobs_in_one_plugin_and_a_second_run_finishes() {
    let prepare = |first: &'static [&str]| {
        move || {
            let machine = Machine::bare();
            machine.write("stock/go.d.conf", STOCK);
            machine.write("etc/scripts.d.conf", "modules: {nagios: yes}");
            first.iter().for_each(|line| _ = machine.run(line));
            machine
        }
    };
    let look = |machine: &Machine| assert!(["nginx", "nagios"].iter().all(|it| machine.owner(it) != Owner::Own));
    interrupt("take nginx nagios", prepare(&["install"]), look);
    interrupt("release nginx nagios", prepare(&["install", "take --all"]), look);
    interrupt("uninstall", prepare(&["install", "take --all"]), look);
    interrupt("install", prepare(&[]), look);
}

#[test]
fn an_interrupted_take_can_be_released_instead() {
    for done in 1..=3 {
        let machine = Machine::new();
        let before = machine.tree();
        machine.plan("take nginx").unwrap().steps[..done].iter().for_each(|step| _ = step.apply().unwrap());
        machine.run("release nginx");
        assert_eq!(machine.tree(), before, "after {done} steps");
    }
}

#[test]
fn a_file_keeps_its_link_owner_mode_and_attributes() {
    let machine = Machine::new();
    let real = machine.path("managed/go.d.conf");
    machine.write("managed/go.d.conf", "modules:\n");
    machine.write("managed/.go.d.conf.gleaner-new", "left by a crash");
    symlink("../managed/go.d.conf", machine.path(THEIRS)).unwrap();
    // Not every user and file system can do these two.
    chown(&real, Some(12), Some(34)).ok();
    xattr::set(&fs::File::open(&real).unwrap(), "user.origin", b"ansible").ok();
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    let traits = || {
        let file = fs::metadata(&real).unwrap();
        (file.uid(), file.gid(), file.mode(), xattr::get(&real, "user.origin").ok())
    };
    let before = traits();
    machine.run("take nginx");
    assert_eq!((traits(), &*machine.read("managed/go.d.conf")), (before, "modules:\n  nginx: no\n"));
    assert!(machine.path(THEIRS).is_symlink());
    assert_eq!(fs::read_dir(machine.path("managed")).unwrap().count(), 1);
}

#[test]
fn an_edit_between_plan_and_step_is_not_overwritten() {
    let machine = Machine::new();
    let plan = machine.plan("take nginx").unwrap();
    machine.write(THEIRS, "# Just now.\n");
    let failure = plan.steps.iter().find_map(|step| step.apply().err()).unwrap();
    assert_eq!(machine.shorten(&failure.to_string()), "etc/go.d.conf: it has just been changed by someone else");
    assert_eq!(machine.read(THEIRS), "# Just now.\n");
}

#[test]
fn only_one_command_runs_at_a_time() {
    let machine = Machine::new();
    let _first = machine.site().lock().unwrap();
    assert!(machine.site().lock().unwrap_err().to_string().contains("another command"));
}

#[test]
fn all_means_those_that_a_peer_runs_and_that_we_may() {
    let machine = Machine::new();
    machine.write(THEIRS, "default_run: no\nmodules: {nginx: yes, ping: yes, redis: no}\n");
    machine.write(OURS, "modules: {ping: no}\n");
    let plan = machine.run("take --all");
    assert_eq!(machine.read(OURS), "modules: {ping: no}\ntake:\n  - nagios\n  - nginx\n");
    assert!(plan.notes[0].starts_with("ping stays where it is"), "{:?}", plan.notes);
}

#[test]
fn a_module_that_was_off_stays_off_and_one_that_was_moved_by_hand_is_turned_on() {
    let machine = Machine::new();
    machine.write(THEIRS, "modules:\n  nginx: no\n  ping: no\n");
    machine.write(OURS, "take: [ping]\n");
    machine.run("take nginx ping");
    let plan = machine.run("release --all");
    assert_eq!([machine.read(THEIRS), machine.read(OURS)], ["modules:\n  nginx: no\n  ping: yes\n", "take: []\n"]);
    assert_eq!(plan.notes, ["go.d does not run nginx, so its jobs there stop"]);
}

#[test]
fn a_take_that_would_collect_nothing_is_refused() {
    #[rustfmt::skip]
    let cases = [
        ("take ngnix",   "", "",                                                     "did you mean `nginx`?"),
        ("release pign", "", "",                                                     "did you mean `ping`?"),
        ("take tomcat",  "", "",                                                     "only go.d has the module `tomcat`"),
        ("take nginx", "etc/netdata.conf", "[plugins]\ngleaner = no",                "write `gleaner = yes`"),
        ("take nginx", "etc/netdata.conf", "[plugin:go.d]\ncommand options = -m nginx", "with `-m nginx`"),
        ("take nginx", "etc/go.d/nginx.conf", "jobs:\n- name: a\n  timeout: abc\n",  "`a` (etc/go.d/nginx.conf:2) would not run"),
        ("take nginx", "etc/go.d/nginx.conf", "jobs: [{timeout: abc, password: '${env:A}'}]", "would not run: `timeout`"),
        ("take nginx", "etc/netdata.conf", "[plugin:go.d]\ncommand options = -c /a", "go.d has `-c /a`"),
        ("take nginx", "etc/netdata.conf", "[plugin:go.d]\ncommand options = -w /a", "also reads jobs from `-w /a`"),
        ("take nginx", "etc/go.d/nginx.conf", "jobs:\n- name: a\n url: b\n",         "etc/go.d/nginx.conf:3: not valid YAML"),
        ("take nginx", RECORD, "{\"version\": 2, \"files\": 7}",                     "the record has format 2"),
        ("take nginx", RECORD, "{\"version\": 1",                                    "the record is damaged"),
    ];
    for (line, file, content, want) in cases {
        let machine = Machine::new();
        machine.write(if file.is_empty() { "unused" } else { file }, content);
        let refusal = machine.refusal(line);
        assert!(refusal.contains(want), "{refusal}");
    }
    assert_eq!(Machine::bare().refusal("take nginx"), "gleaner is not installed; run `sudo gleaner install` first");
}

#[test]
fn what_is_set_up_under_our_own_name_gives_way_only_by_force() {
    let machine = Machine::new();
    machine.write(THEIRS, "modules: {nginx: no}");
    machine.write("etc/gleaner/nginx.conf", "jobs: [{name: mine}]");
    assert_eq!(machine.plan("take nginx").unwrap().modules[0].losses, [""; 0], "a taken module reads that file too");

    let jobs = "jobs:\n- name: mine\n- name: idle\n- {name: locked, password: '${store:vault:eu:a#b}'}\n";
    machine.write("etc/gleaner/nginx.conf", jobs);
    save(&machine, "gleaner:collector:nginx:idle", true, "");
    save(&machine, "gleaner:collector:nginx:saved", false, "timeout: 1");
    let losses = machine.run("take nginx --force").modules.remove(0).losses;
    let want = [
        "the job `idle` (etc/gleaner/nginx.conf:3) would run again, as it is not disabled in go.d",
        "the job `locked` (etc/gleaner/nginx.conf:4) would not run, as go.d has no store `vault:eu`",
        "the job `saved` (dashboard) would give way to go.d's jobs",
    ];
    assert_eq!(Vec::from_iter(losses.iter().map(|it| machine.shorten(it))), want);
    assert_eq!(machine.owner("nginx"), Owner::Taken(Peer::GoD));
}

#[test]
fn a_release_names_the_jobs_that_go_d_will_not_find() {
    let machine = Machine::new();
    machine.write("stock/go.d/nginx.conf", "jobs: []");
    machine.write("etc/go.d/nginx.conf", "jobs: [{name: theirs}]");
    machine.run("take nginx");
    machine.write("etc/gleaner/nginx.conf", "jobs: [{name: mine}]");
    let module = machine.run("release nginx").modules.remove(0);
    let want = "nginx moves from gleaner to go.d\n  job       theirs  etc/go.d/nginx.conf:1\n  warning: the job `mine` \
                (etc/gleaner/nginx.conf:1) stops, as go.d does not read that file; move it to etc/go.d/nginx.conf\n";
    assert_eq!(machine.shorten(&module.describe(Palette::default())), want);
}

#[test]
fn a_take_says_when_it_cannot_see_the_saved_jobs() {
    let machine = Machine::new();
    machine.write("lib/config", "no directory");
    assert!(machine.refusal("take nginx").contains("lib/config: what was saved from the dashboard cannot be read"));
}

#[test]
fn an_exporter_that_only_go_d_finds_must_be_written_down_first() {
    let machine = Machine::new();
    let jobs = json!({
        "kiln_local:1": "running", "mill_local:2": "running", "dead_local:3": "failed",
        "postgresql_exporter_local:4": "running", "oven_exporter_7001_local:5": "running",
    });
    machine.write("lib/god-jobs-statuses.json", json!({"prometheus": jobs}).to_string());
    let refusal = machine.refusal("take prometheus");
    assert_eq!(refusal.matches("has found the job").count(), 2, "{refusal}");
    assert!(
        refusal.contains("{name: kiln_local, url:") && refusal.contains("in etc/go.d/prometheus.conf"),
        "{refusal}"
    );
    assert_eq!(machine.plan("take prometheus --force").unwrap().modules[0].losses.len(), 2);

    let jobs =
        "jobs: [{name: kiln_local, url: 'http://127.0.0.1:9001'}, {name: mill_local, url: 'http://127.0.0.1:9002'}]";
    machine.write("etc/go.d/prometheus.conf", jobs);
    machine.run("take prometheus");
}

#[test]
fn all_that_moves_is_listed_without_a_credential() {
    let machine = Machine::new();
    let jobs = "jobs:\n- {name: east, vnode: edge, password: hunter2}\n- {name: idle, timeout: abc}\n";
    let pipeline =
        |id| format!("discoverer: {{docker: {{}}}}\nservices: [{{id: {id}, match: a, config_template: b}}]\n");
    machine.write("etc/go.d/nginx.conf", jobs);
    machine.write("stock/go.d/sd/shop.conf", pipeline("nginx"));
    machine.write("stock/go.d/sd/hidden.conf", pipeline("nginx"));
    machine.write("etc/go.d/sd/hidden.conf", pipeline("redis"));
    save(&machine, "go.d:sd:docker:lab", false, &pipeline("nginx"));
    save(&machine, "go.d:sd:docker:old", true, &pipeline("nginx"));
    save(&machine, "go.d:collector:nginx:idle", true, "");
    save(&machine, "go.d:collector:nginx:west", false, "password: ${store:vault:eu:kv/web#pass}");
    save(&machine, "go.d:collector:nginxplus:north", false, "url: a");
    let listed = machine.shorten(&serde_json::to_string(&machine.run("take nginx").modules).unwrap());
    let want = json!([{
        "module": "nginx", "from": "go.d", "to": "gleaner",
        "jobs": [
            {"name": "east", "source": "etc/go.d/nginx.conf:2", "disabled": false},
            {"name": "idle", "source": "etc/go.d/nginx.conf:3", "disabled": true},
            {"name": "west", "source": "dashboard", "disabled": false},
        ],
        "vnodes": ["edge"], "stores": ["vault:eu"], "pipelines": ["docker:lab", "docker:shop"], "losses": [],
    }]);
    assert_eq!(listed, want.to_string());
}
