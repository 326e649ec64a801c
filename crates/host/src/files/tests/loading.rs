use super::*;

type Files<'a> = &'a [(&'a str, &'a str)];
type Case<'a> = (&'a str, Files<'a>, fn(&mut Launch), Option<&'a str>);

#[test]
fn files_and_flags_decide_what_is_proposed() {
    let plain: fn(&mut Launch) = |_| {};
    let cluster: fn(&mut Launch) = |launch| {
        launch.env.extend(["HOST", "PORT"].map(|end| (format!("KUBERNETES_SERVICE_{end}").into(), "x".into())));
    };
    let only_b: fn(&mut Launch) = |launch| (launch.module, launch.jobs) = (Some("kiln".into()), vec!["b".into()]);
    let two = (KILN, "jobs: [name: a, name: b]");
    let (user, stock) = ((KILN, "jobs: [name: b]"), ("stock/p/kiln.conf", "jobs: [name: s]"));
    let (all_off, broken) = ((MAIN, "default_run: no"), (KILN, "jobs: ["));
    let misspelt = (MAIN, "{default_run: no, modules: {klin: yes}}");
    let list = "[{module: mill, name: w}, {module: none}, {name: bare}]";
    let watched = [("more/x/a.conf", list), ("more/x/a.txt", list), ("more/a.conf", list)];
    #[rustfmt::skip]
    let cases: &[Case<'_>] = &[
        ("no file gives an implicit job",   &[],                      plain,   Some("stock kiln, stock mill")),
        ("a user's file hides a stock one", &[user, stock],           plain,   Some("user kiln_b, stock mill")),
        ("even if it is broken",            &[broken, stock],         plain,   Some("stock mill, 1 broken")),
        ("a cluster has no stock jobs",     &[stock],                 cluster, Some("")),
        ("but has the user's",              &[user],                  cluster, Some("user kiln_b")),
        ("and those on a watch path",       &watched,                 cluster, Some("user mill_w, 1 broken")),
        ("no module is no plugin",          &[all_off],               plain,   None),
        ("unless one is named",             &[all_off, two],          only_b,  Some("user kiln_b")),
        ("`enabled` beats that",            &[(MAIN, "enabled: no")], only_b,  None),
        ("a misspelt module is no reason",  &[misspelt],              plain,   Some("")),
        ("a broken main file runs nothing", &[(MAIN, "modules: [")],  plain,   Some("1 broken")),
    ];
    for (name, files, adjust, want) in cases {
        let loaded = Site::with(files).loader(*adjust).load(false);
        assert_eq!(loaded.is_enabled.then(|| told(&loaded.wishes)).as_deref(), *want, "{name}");
    }
}

#[test]
fn the_variable_adds_a_watch_path_except_on_a_terminal() {
    for (terminal, want) in [(false, &["flag", "variable"][..]), (true, &["flag"])] {
        let env = [("NETDATA_PLUGINS_GOD_WATCH_PATH".into(), "variable".into())].into();
        let launch = Launch { terminal, env, watch_paths: vec!["flag".into()], ..Launch::default() };
        assert!(launch.all_watch_paths().eq(want.iter().map(PathBuf::from)));
    }
}

#[test]
fn a_broken_file_keeps_what_it_last_said_until_it_is_mended_or_removed() {
    let files = [(MAIN, "{mill: no, watch: no}"), (KILN, "jobs: [name: a]"), ("user/vnodes/a.conf", &vnode("v", 1))];
    let site = Site::with(&files);
    let mut loader = site.loader(|_| {});
    assert_eq!(told(&loader.load(false).wishes), "user kiln_a, vnode v");
    files.iter().for_each(|(path, _)| site.write(path, "["));
    for everything in [false, true] {
        let loaded = loader.load(everything);
        assert_eq!((&*told(&loaded.wishes), loaded.watch), ("user kiln_a, vnode v, 3 broken", false));
    }
    site.write(KILN, "jobs: [name: b]");
    fs::remove_file(site.path(MAIN)).unwrap();
    assert_eq!(told(&loader.load(false).wishes), "user kiln_b, stock mill, vnode v, 1 broken");
}

#[test]
fn an_entry_that_cannot_be_read_counts_as_broken_and_stops_no_job() {
    let site = Site::with(&[(MAIN, "mill: no"), (KILN, "jobs: [name: a, name: b]")]);
    let mut loader = site.loader(|_| {});
    loader.load(true);
    site.write(KILN, "jobs: [{name: a, update_every: x}, name: b, name: c]");
    let wishes = loader.load(false).wishes;
    assert_eq!(
        (wishes.jobs.iter().map(|it| &*it.job.name).collect::<String>(), wishes.broken_files),
        ("bca".into(), 1)
    );
    site.write(KILN, "jobs: [name: b]");
    assert_eq!(told(&loader.load(false).wishes), "user kiln_b");
}

#[test]
fn a_switch_that_is_not_understood_runs_nothing_but_keeps_the_plugin_alive() {
    for main in ["enabled: ye", "{default_run: no, modules: {kiln: yse}}"] {
        let loaded = Site::with(&[(MAIN, main)]).loader(|_| {}).load(true);
        assert_eq!((loaded.is_enabled, loaded.wishes.modules.len()), (true, 0), "{main}");
    }
}

#[test]
fn a_job_that_only_moved_is_the_same_job() {
    let site = Site::with(&[(KILN, "jobs:\n- {name: a, x: 1, y: 2}\n- name: b")]);
    let mut loader = site.loader(|_| {});
    let before = loader.load(false).wishes.jobs.remove(0);
    site.write(KILN, "jobs:\n- name: b\n\n- {y: 2, x: 1, name: a}");
    let after = loader.load(false).wishes.jobs.remove(1);
    assert_eq!((before.job, before.source), (after.job, after.source));
}

#[test]
fn vnodes_come_from_the_first_directory_and_the_first_of_two_that_clash_wins() {
    let site = Site::with(&[
        ("user/vnodes/a.conf", &[vnode("a", 1), vnode("a", 2), vnode("twin", 1)].concat()),
        ("user/vnodes/hall/b.yaml", &vnode("b", 3)),
        ("user/vnodes/notes.txt", &vnode("notes", 4)),
        ("user/vnodes/..1/old.conf", &vnode("old", 5)),
        ("user/elsewhere.yml", &vnode("linked", 6)),
        ("stock/vnodes/s.conf", &vnode("stock", 7)),
    ]);
    site.link("user/vnodes/link", "../elsewhere.yml");
    site.link("user/vnodes/hall/circle", ".");
    let wishes = site.loader(|_| {}).load(false).wishes;
    assert_eq!(told(&wishes), "stock kiln, stock mill, vnode a, vnode b, vnode linked");
    assert_eq!(*wishes.vnodes[0].1.text, format!("file={}", site.path("user/vnodes/a.conf").display()));
}

#[test]
fn stores_come_from_every_root_and_the_first_of_two_with_one_identity_wins() {
    let site = Site::with(&[
        ("user/p/ss/a.YML", "jobs: [{name: both, kind: vault, n: 1}]"),
        ("user/p/ss/vault.conf", "jobs: [{name: both, n: 2}, {name: a b}]"),
        ("user/p/ss/vault.conf.bak", "jobs: [name: old]"),
        ("user/p/ss/hall.conf/vault.conf", "jobs: [name: deep]"),
        ("stock/p/ss/vault.conf", "jobs: [{name: both, n: 3}, name: stock]"),
    ]);
    let mut loader = site.loader(|_| {});
    let wishes = loader.load(false).wishes;
    assert_eq!(told(&wishes), "stock kiln, stock mill, user vault:both, stock vault:stock, 1 broken");
    assert_eq!(wishes.stores[0].0.options.get("n").and_then(|it| it.as_str()), Some("1"));
    site.write("stock/p/ss/vault.conf", "jobs: [");
    assert!(told(&loader.load(false).wishes).ends_with("stock vault:stock, 2 broken"), "the last good version stays");
}

#[test]
fn a_pipeline_is_hidden_by_its_files_name_or_by_its_own() {
    let named = |name| format!("{{name: '{name}', discoverer: {{http: }}, services: [{{id: a, match: b}}]}}");
    let site = Site::with(&[
        ("stock/p/sd/a.conf", &named("z")),
        ("stock/p/sd/off.conf", &named("")),
        ("stock/p/sd/own.conf", &named("")),
        ("user/p/sd/off.conf", ""),
        ("user/p/sd/other.yaml", &named("")),
        ("user/p/sd/z.conf", &named("")),
    ]);
    let mut loader = site.loader(|_| {});
    assert_eq!(told(&loader.load(false).wishes), "stock kiln, stock mill, stock http:own, user http:z");
    site.write("user/p/sd/z.conf", "services: [");
    assert!(told(&loader.load(false).wishes).ends_with("user http:z, 1 broken"), "the last good version stays");
}

#[test]
fn the_built_in_pipelines_stand_in_for_a_stock_folder() {
    let site = Site::with(&[]);
    let pipelines = |adjust| told(&site.loader(adjust).load(false).wishes).replace("stock kiln, stock mill", "");
    assert_eq!(pipelines(|_| {}), "");
    std::fs::remove_dir(site.path("stock/p")).unwrap();
    assert_eq!(pipelines(|_| {}), ", stock net_listeners:net_listeners, stock docker:docker");
    assert_eq!(pipelines(|launch| launch.terminal = true), "");
    let in_cluster = |launch: &mut Launch| {
        launch.env.extend(["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"].map(|name| (name.into(), "1".into())));
    };
    assert_eq!(pipelines(in_cluster), "stock net_listeners:net_listeners");
    site.write("user/p/sd/docker.conf", "disabled: yes");
    assert_eq!(pipelines(|_| {}), ", stock net_listeners:net_listeners");
}

#[test]
fn a_modules_own_stock_file_stands_in_for_a_stock_folder_and_gives_way_to_a_users() {
    let site =
        Site::with(&[("user/p/sd/docker.conf", "disabled: yes"), ("user/p/sd/net_listeners.conf", "disabled: yes")]);
    let jobs = |adjust| {
        told(&site.loader(adjust).with_stock_jobs(vec![("kiln".into(), "jobs: [{name: local}]")]).load(false).wishes)
    };
    assert_eq!(jobs(|_| {}), "stock kiln, stock mill");
    std::fs::remove_dir(site.path("stock/p")).unwrap();
    assert_eq!(jobs(|_| {}), "stock kiln_local, stock mill");
    let in_cluster = |launch: &mut Launch| {
        launch.env.extend(["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"].map(|name| (name.into(), "1".into())));
    };
    assert_eq!(jobs(in_cluster), "");
    site.write("user/p/kiln.conf", "jobs: [{name: mine}]");
    assert_eq!(jobs(|_| {}), "user kiln_mine, stock mill");
}

#[test]
fn a_directory_that_cannot_be_listed_keeps_its_files() {
    let site = Site::with(&[("user/vnodes/a.conf", &vnode("a", 1))]);
    let mut loader = site.loader(|_| {});
    loader.load(false);
    site.rename("user/vnodes", "user/away");
    site.link("user/vnodes", "vnodes");
    assert_eq!(told(&loader.load(false).wishes), "stock kiln, stock mill, vnode a, 1 broken");
}

#[test]
fn a_named_pipe_is_a_broken_file_and_holds_nothing_up() {
    let site = Site::with(&[]);
    rustix::fs::mkfifoat(rustix::fs::CWD, site.path(KILN), rustix::fs::Mode::RWXU).unwrap();
    assert_eq!(told(&site.loader(|_| {}).load(false).wishes), "stock mill, 1 broken");
}

#[test]
fn a_mistake_is_logged_once_and_again_on_a_reload() {
    let site = Site::with(&[(KILN, "jobs: ["), ("more/x/a.conf", "[module: none]")]);
    let mut loader = site.loader(|_| {});
    let mut lines = |everything| {
        let (_guard, log) = crate::log::capture();
        loader.load(everything);
        log().lines().count()
    };
    assert_eq!([lines(false), lines(false), lines(true)], [2, 0, 2]);
    site.write(KILN, "jobs: [[");
    assert_eq!(lines(false), 1);
}

#[test]
fn many_vnodes_load_in_linear_time() {
    let vnodes: String = (0..30_000).chain([7]).map(|n| format!("- {{hostname: v{n}, guid: {n:032}}}\n")).collect();
    let (site, began) = (Site::with(&[("user/vnodes/a.conf", &vnodes)]), std::time::Instant::now());
    let wishes = site.loader(|_| {}).load(false).wishes;
    assert_eq!(wishes.vnodes.len(), 30_000);
    assert!(began.elapsed().as_secs() < 30);
}
