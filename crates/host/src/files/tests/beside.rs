//! The plugin `p` with `nginx`, `nagios` and `kiln`, which no peer has, beside go.d and scripts.d.

use std::os::unix::fs::PermissionsExt;

use gleaner_config::Saved;

use super::*;
use crate::Severity;
use crate::files::Loaded;

type Files<'a> = &'a [(&'a str, &'a str)];

const GO_D: (&str, &str) = ("plugins/go.d.plugin", "");
const THEIR_MAIN: &str = "user/go.d.conf";
const OFF_THERE: (&str, &str) = (THEIR_MAIN, "modules: {nginx: no}");
const TAKE: (&str, &str) = (MAIN, "default_run: no\ntake: [nginx]");
const THEIR_JOBS: (&str, &str) = ("user/go.d/nginx.conf", "jobs: [name: theirs]");
const OUR_JOBS: (&str, &str) = ("user/p/nginx.conf", "# ours\njobs: [name: ours]");

fn site(files: Files<'_>) -> Site {
    let site = Site::with(files);
    for (path, _) in files.iter().filter(|(path, text)| path.ends_with(".plugin") && text.is_empty()) {
        fs::set_permissions(site.path(path), fs::Permissions::from_mode(0o750)).unwrap();
    }
    site
}

fn loader(site: &Site, adjust: fn(&mut Launch)) -> Loader {
    site.loader_of(&["kiln", "nagios", "nginx"], adjust)
}

fn load(files: Files<'_>) -> Loaded {
    loader(&site(files), |_| {}).load(false)
}

/// Each module that runs, after the peer that it is taken from.
fn modules(loaded: &Loaded) -> String {
    let name = |(name, it): (&String, &ModuleSpec)| it.taken_from.map_or(name.clone(), |peer| format!("{peer}:{name}"));
    loaded.wishes.modules.iter().map(name).collect::<Vec<_>>().join(" ")
}

fn problems(loaded: &Loaded) -> Vec<(Severity, String)> {
    let told = |it: &crate::Problem| {
        let file = it.file.as_ref().map(|path| path.file_name().unwrap().into());
        (it.severity, crate::Problem { file, ..it.clone() }.to_string())
    };
    loaded.problems.iter().map(told).collect()
}

fn pipeline(name: &str, module: &str) -> String {
    format!(
        "{{name: {name}, discoverer: {{docker: {{}}}}, services: [{{id: {module}, match: a, config_template: b}}]}}"
    )
}

fn save(site: &Site, id: &str, rest: &str) {
    site.write(&format!("lib/config/{}", Saved::file_name(id)), &format!("version=1\nid={id}\n{rest}"));
}

#[test]
fn each_module_has_one_owner() {
    let (scripts_d, custom) = (("plugins/scripts.d.plugin", ""), ("user/custom-plugins.d/go.d.plugin", ""));
    let (off_in_daemon, only_nginx) = ("[plugins]\ngo.d = no", "[plugin:go.d]\ncommand options = -m nginx");
    let take_all = (MAIN, "take: [kiln, nagios, nginx]");
    #[rustfmt::skip]
    let cases: &[(&str, Files<'_>, &str)] = &[
        ("alone, all are ours",              &[THEIR_JOBS],                                         "kiln nagios nginx"),
        ("go.d keeps what it has",           &[GO_D],                                               "kiln nagios"),
        ("from any plugins directory",       &[custom],                                             "kiln nagios"),
        ("and so does scripts.d",            &[GO_D, scripts_d],                                    "kiln"),
        ("a later go.d may have more",       &[GO_D, ("stock/go.d/kiln.conf", "")],                 "nagios"),
        ("it must be executable",            &[(GO_D.0, "text")],                                   "kiln nagios nginx"),
        ("and the daemon must start it",     &[GO_D, ("user/netdata.conf", off_in_daemon)],         "kiln nagios nginx"),
        ("what is off there is ours",        &[GO_D, OFF_THERE],                                    "kiln nagios nginx"),
        ("by its stock file too",            &[GO_D, ("stock/go.d.conf", "enabled: no")],           "kiln nagios nginx"),
        ("unless the user's hides that",     &[GO_D, ("stock/go.d.conf", "enabled: no"), (THEIR_MAIN, "")], "kiln nagios"),
        ("`take` alone moves nothing",       &[GO_D, TAKE],                                         ""),
        ("with the switch off it does",      &[GO_D, TAKE, OFF_THERE],                              "go.d:nginx"),
        ("unless go.d would drop its file",  &[GO_D, TAKE, (THEIR_MAIN, "modules: {nginx: 'no'}")], ""),
        ("or is told to run the module",     &[GO_D, TAKE, OFF_THERE, ("user/netdata.conf", only_nginx)], ""),
        ("it stays taken when its peer goes", &[take_all],                                          "kiln scripts.d:nagios go.d:nginx"),
    ];
    for (name, files, want) in cases {
        let loaded = load(files);
        assert_eq!((loaded.is_enabled, &*modules(&loaded)), (true, *want), "{name}");
    }
}

#[test]
fn a_module_waits_for_a_reload_where_its_peers_restart_cannot_be_seen() {
    for (is_blind, want) in [(false, "go.d:nginx"), (true, "")] {
        let site = site(&[GO_D, TAKE]);
        let mut loader = loader(&site, |_| {});
        loader.beside.is_blind = is_blind;
        loader.load(true);
        for text in [OFF_THERE.1, "nginx: no"] {
            site.write(THEIR_MAIN, text);
            assert_eq!(modules(&loader.load(false)), want);
        }
        assert_eq!(modules(&loader.load(true)), "go.d:nginx");
    }
}

#[test]
fn a_peer_with_a_directory_of_its_own_keeps_its_modules_until_we_have_that_too() {
    let site = site(&[GO_D, TAKE, OFF_THERE, ("user/extra/go.d.conf", "modules: {nginx: no}")]);
    site.write("user/extra/go.d/nginx.conf", "jobs: [name: extra]");
    site.write("user/netdata.conf", "[plugin:go.d]\ncommand options = -c extra");
    let load = || loader(&site, |launch| *launch = launch.clone().with_command_options()).load(false);
    assert_eq!(modules(&load()), "");
    assert!(problems(&load())[0].1.starts_with("netdata.conf: go.d has `-c extra`"));
    site.write(
        "user/netdata.conf",
        "[plugin:go.d]\ncommand options = -c extra\n[plugin:p]\ncommand options = -c extra",
    );
    assert_eq!(told(&load().wishes), "user nginx_extra");
}

#[test]
fn under_a_peers_name_it_stands_in_for_that_peer_alone() {
    let site = site(&[GO_D, ("plugins/scripts.d.plugin", ""), (THEIR_MAIN, "take: [nginx]")]);
    assert_eq!(modules(&loader(&site, |launch| launch.plugin = "go.d".into()).load(false)), "kiln nginx");
    assert_eq!(modules(&loader(&site, |launch| launch.plugin = "scripts.d".into()).load(false)), "kiln nagios");
}

#[test]
fn with_no_module_it_stays_only_if_there_is_one_to_take() {
    let all_off = (MAIN, "default_run: no");
    assert_eq!([load(&[all_off]).is_enabled, load(&[all_off, GO_D]).is_enabled], [false, true]);
}

#[test]
fn a_named_module_is_tried_on_a_terminal_whoever_owns_it() {
    let site = site(&[GO_D, THEIR_JOBS]);
    assert_eq!(told(&loader(&site, |launch| launch.module = Some("nginx".into())).load(false).wishes), "");
    site.write("user/netdata.conf", &format!("[directories]\nplugins = {}", site.0.path().join("plugins").display()));
    let by_hand: fn(&mut Launch) = |launch| {
        launch.config_dirs = launch.roots().iter().map(Into::into).collect();
        (launch.module, launch.terminal) = (Some("nginx".into()), true);
    };
    let loaded = loader(&site, by_hand).load(false);
    assert_eq!((&*modules(&loaded), &*loaded.wishes.jobs[0].job.name), ("go.d:nginx", "theirs"));
}

#[test]
fn it_is_an_error_only_if_the_operator_has_asked_for_the_module() {
    use Severity::{Error, Note, Warning};
    let cure = "`nginx` does not run here: go.d runs it; `p take nginx` moves it";
    let all = "go.d runs nginx; scripts.d runs nagios; `p take MODULE` moves a module here";
    let watched = ("more/x/a.conf", "[{module: nginx}, {module: apache}]");
    #[rustfmt::skip]
    let cases: &[(Files<'_>, &[(Severity, &str)])] = &[
        (&[GO_D, ("plugins/scripts.d.plugin", "")],   &[(Note, all)]),
        (&[GO_D, (OUR_JOBS.0, "jobs: []"), watched],  &[(Note, "go.d runs nginx; `p take nginx` moves a module here")]),
        (&[GO_D, OUR_JOBS],                           &[(Error, &format!("nginx.conf:2: {cure}"))]),
        (&[GO_D, TAKE],                               &[(Error, &format!("p.conf:2: {cure}"))]),
        (&[GO_D, OUR_JOBS, (MAIN, "nginx: no")],      &[]),
        (&[(MAIN, "take:\n- ngnix")],                 &[(Warning, "p.conf:2: `take`: `ngnix` has no effect: p has no such module")]),
        (&[GO_D, TAKE, (THEIR_MAIN, "nginx: no\nmax_procs: all")], &[
            (Warning, "go.d.conf:2: `max_procs`: expected a whole number, without quotes (go.d drops the file and runs every module)"),
            (Error, "p.conf:2: `nginx` does not run here: go.d.conf has a flaw, so go.d may run it; mend that file, and run `p take nginx`"),
        ]),
    ];
    for (files, want) in cases {
        let loaded = load(files);
        assert_eq!(problems(&loaded), Vec::from_iter(want.iter().map(|&(level, text)| (level, text.to_owned()))));
        assert_eq!(loaded.wishes.broken_files, want.iter().filter(|(level, _)| *level == Error).count());
    }
}

#[test]
fn a_taken_module_has_its_peers_job_files() {
    let (their_stock, our_stock) = (("stock/go.d/nginx.conf", "jobs: [name: s]"), ("stock/p/nginx.conf", "jobs: [{}]"));
    let scripts = [
        (MAIN, "{default_run: no, take: nagios}"),
        ("user/scripts.d/nagios.conf", "jobs: [name: a]"),
        ("user/scripts.d/more.conf", "[{module: nagios, name: b}]"),
        ("stock/scripts.d/nagios.conf", "jobs: [name: s]"),
    ];
    #[rustfmt::skip]
    let cases: &[(Files<'_>, &str)] = &[
        (&[TAKE],                                    "stock nginx"),
        (&[TAKE, their_stock, our_stock],            "stock nginx_s"),
        (&[TAKE, their_stock, THEIR_JOBS],           "user nginx_theirs"),
        (&[TAKE, THEIR_JOBS, OUR_JOBS],              "user nginx_ours, user nginx_theirs"),
        (&[(MAIN, "{default_run: no, nginx: yes}"), THEIR_JOBS, our_stock], "stock nginx"),
        (&scripts,                                   "user nagios_a, user nagios_b"),
    ];
    for (files, want) in cases {
        assert_eq!(told(&load(files).wishes), *want, "{files:?}");
    }
}

#[test]
fn what_is_saved_beats_the_peers_files_and_is_followed() {
    let (web, cache, store) = (pipeline("web", "nginx"), pipeline("cache", "redis"), "jobs: [{name: a, addr: file}]");
    let site = site(&[
        TAKE,
        ("user/go.d/nginx.conf", ""),
        ("user/vnodes/a.conf", &vnode("v", 1)),
        ("user/go.d/ss/vault.conf", store),
        ("user/p/ss/vault.conf", store),
        ("stock/go.d/sd/web.conf", &web),
        ("stock/go.d/sd/cache.conf", &cache),
        ("user/p/sd/web.conf", &web),
    ]);
    let mut loader = loader(&site, |_| {});
    let things = "vnode v, vnode v, user vault:a, user go.d:vault:a, user docker:web";
    assert_eq!(told(&loader.load(false).wishes), format!("{things}, stock go.d:docker:web"));

    save(&site, "go.d:vnode:v", &format!("content_type=application/json\n---\n{{\"guid\": \"{:032}\"}}", 2));
    save(&site, "go.d:secretstore:vault:a", "---\naddr: saved");
    save(&site, "go.d:sd:docker:web", "user_disabled=true\n");
    save(&site, "go.d:sd:docker:new", &format!("user_disabled=false\n---\n{web}"));
    save(&site, "go.d:collector:nginx:east", "---\n[");
    let Loaded { wishes, problems, .. } = loader.load(false);
    assert_eq!((told(&wishes), problems), (format!("{things}, user go.d:docker:new"), Vec::new()));
    let guids: Vec<_> = wishes.vnodes.iter().map(|(vnode, _)| vnode.guid.trim_start_matches('0')).collect();
    let addresses: Vec<_> = wishes.stores.iter().filter_map(|(store, _)| store.options.get("addr")?.as_str()).collect();
    assert_eq!((guids, addresses), (vec!["1", "2"], vec!["file", "saved"]));

    save(&site, "go.d:vnode:v", "---\nguid: 12");
    let broken = loader.load(false);
    assert_eq!((&broken.wishes.vnodes, broken.problems[0].line), (&wishes.vnodes, None));

    site.write(MAIN, "{default_run: no, kiln: yes}");
    assert_eq!(told(&loader.load(false).wishes), "stock kiln, vnode v, user vault:a, user docker:web");
}

#[test]
fn a_built_in_pipeline_runs_only_for_modules_that_it_can_find() {
    let pipelines = |files: Files<'_>| {
        let site = site(files);
        fs::remove_dir(site.0.path().join("stock/p")).unwrap();
        let wishes = loader(&site, |_| {}).load(false).wishes;
        wishes.pipelines.iter().map(|it| it.id().to_string()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(pipelines(&[GO_D]), "");
    assert_eq!(pipelines(&[GO_D, TAKE, OFF_THERE, ("stock/go.d/nginx.conf", "")]), "");
    assert_eq!(pipelines(&[TAKE]), "go.d:net_listeners:net_listeners go.d:docker:docker");
}
