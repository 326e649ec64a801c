use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::*;
use crate::Node;
use crate::limits::MAX_FILE_BYTES;

fn yaml(text: &str) -> Node {
    Node::from_yaml(text.as_bytes()).unwrap()
}

fn job_file(text: &str) -> JobFile {
    JobFile::from_node(&yaml(text), "nginx").unwrap()
}

fn full_names(file: &JobFile) -> Vec<String> {
    file.jobs.iter().map(Job::full_name).collect()
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn roots_come_from_the_arguments_then_the_environment() {
    let roots = Roots::new(&["/a".into(), "~/b".into(), "/a/".into()], Path::new("/bin"), |name| match name {
        "HOME" => Some("/home/me".into()),
        "NETDATA_USER_CONFIG_DIR" => Some("/user".into()),
        _ => Some("/stock".into()),
    });
    assert_eq!(roots.iter().collect::<Vec<_>>(), ["/a", "/home/me/b", "/user", "/stock"].map(Path::new));
    assert_eq!(roots.origin_of(Path::new("/stock-of-mine/a.conf")), Origin::User);
}

#[test]
fn without_either_the_installation_is_searched_and_the_first_copy_wins() {
    let prefix = tempfile::tempdir().unwrap();
    let [user, stock] = ["etc/netdata", "usr/lib/netdata/conf.d"].map(|dir| prefix.path().join(dir));
    for path in [user.join("both"), stock.join("both"), stock.join("one")] {
        write(&path, "");
    }
    let roots = Roots::new(&[], &prefix.path().join("usr/libexec/netdata/plugins.d"), |_| Some("".into()));
    assert_eq!(roots.find("both"), Some(Found { path: user.join("both"), origin: Origin::User }));
    assert_eq!(roots.find("one"), Some(Found { path: stock.join("one"), origin: Origin::Stock }));
    assert_eq!(roots.find("none"), None);

    std::os::unix::fs::symlink("one", user.join("one")).unwrap();
    assert_eq!(roots.find("one").unwrap().origin, Origin::User, "an unreadable file hides the stock one");
}

#[test]
fn only_regular_files_within_the_limit_are_read() {
    let dir = tempfile::tempdir().unwrap();
    let big = dir.path().join("big");
    fs::File::create(&big).unwrap().set_len(MAX_FILE_BYTES as u64 + 1).unwrap();
    let cases: [(PathBuf, _); 2] = [(big, "larger than 8 MiB"), (dir.path().into(), "not a regular file")];
    for (path, cause) in cases {
        assert!(read_file(&path).unwrap_err().to_string().contains(cause), "{cause}");
    }
}

#[test]
fn the_main_file_switches_modules() {
    #[rustfmt::skip]
    let cases = [
        // The file; whether `nginx` and `redis` run; the number of warnings.
        ("",                                            [true, true],   0),
        ("enabled:\nmodules: {nginx: yes}",             [false, false], 0),
        ("default_run: no\nmodules: {nginx: On, x: y}", [true, false],  0),
        ("modules: {nginx: , redis: 'no'}",             [false, false], 0),
        ("nginx: no\nmodules: {nginx: yes}",            [false, true],  0),
        ("default_run: no\ntake: nginx",                [true, false],  0),
        ("take: [nginx, redis]\nmodules: {nginx: no}",  [false, true],  0),
        ("max_procs: 0\nmodules:",                      [true, true],   0),
        ("modules: {nginx: perhaps}",                   [false, true],  1),
        ("default_run: 0",                              [false, false], 1),
        ("default_rum: no\ncolour: red",                [true, true],   2),
    ];
    for (text, runs, warnings) in cases {
        let file = MainFile::parse(text.as_bytes()).unwrap();
        assert_eq!(
            (["nginx", "redis"].map(|module| file.runs(module)), file.warnings.len()),
            (runs, warnings),
            "{text}"
        );
    }
}

#[test]
fn a_switch_in_other_letter_case_is_a_misspelling_even_if_it_is_off() {
    let file = MainFile::parse(b"modules: {NGINX: no, nginxx: no, rdis: yes}").unwrap();
    assert_eq!(Vec::from_iter(file.misspelt(&["nginx", "redis"])), [("NGINX", "nginx"), ("rdis", "redis")]);
}

#[test]
fn a_main_file_of_the_wrong_shape_is_an_error_with_a_line() {
    for text in ["modules:\n  nginx: [yes\n", "modules: [nginx]", "nginx", "take: {nginx: yes}", "take: a, b"] {
        assert!(MainFile::parse(text.as_bytes()).unwrap_err().line().is_some(), "{text}");
    }
    assert!(!MainFile::unreadable().runs("nginx"));
}

#[test]
fn watch_is_a_setting_and_not_a_module() {
    let file = MainFile::parse(b"watch: no").unwrap();
    assert!(!file.watch && file.modules.is_empty() && MainFile::default().watch);
}

#[test]
fn a_number_comes_from_the_job_then_the_file() {
    #[rustfmt::skip]
    let cases = [
        ("",                                                        [2, 20, 7]),
        ("update_every: '5', autodetection_retry: 1m, priority: 1", [5, 60, 1]),
        ("update_every: 0, autodetection_retry: 0, priority: 0",    [2, 0, 7]),
        ("update_every: -1, autodetection_retry: -1, priority: ~",  [2, 20, 7]),
    ];
    for (keys, want) in cases {
        let file = job_file(&format!("update_every: 2\nautodetection_retry: 20\npriority: 7\njobs: [{{{keys}}}]"));
        let common = &file.jobs[0].common;
        assert_eq!([common.update_every, common.autodetection_retry, common.priority], want.map(Some), "{keys}");
    }
    assert_eq!(job_file("jobs: [{}]").jobs[0].common, CommonKeys::default());
}

#[test]
fn common_keys_are_taken_out_of_the_options() {
    let job = "{name: a, url: x, vnode: 7, function_only: y, labels: {rack: 012, gone: }, __source__: b}";
    let labels = [("rack".into(), "012".into())].into();
    let want = CommonKeys { labels, vnode: Some("7".into()), function_only: true, ..CommonKeys::default() };
    assert_eq!(CommonKeys::split("nginx", &yaml(job)), Ok((want, json!({"url": "x"}).into())));
}

#[test]
fn names_are_cleaned() {
    let file = job_file("jobs: [{}, {name: ''}, {name: 8080, module: other}, {name: \"eu. \\tdb::1\"}, {name: п/-}]");
    assert_eq!(full_names(&file), ["nginx", "nginx", "nginx_8080", "nginx_eu__db_1", "nginx_п/-"]);
    for name in ["a=b", "it's", "\"", "a\\b", "a\0", "a\u{a0}b"] {
        assert!(clean_name(name).is_err(), "{name:?}");
    }
}

#[test]
fn a_bad_job_costs_only_itself() {
    #[rustfmt::skip]
    let cases = [
        ("name: a=b",           "`jobs[1].name`: a job's name cannot hold '='"),
        ("update_every: 2.5",   "`jobs[1].update_every`: expected a whole number of seconds"),
        ("priority: 1e10",      "`jobs[1].priority`: must be at most"),
        ("labels: [a]",         "`jobs[1].labels`: expected a map"),
        ("labels: {a: [b]}",    "`jobs[1].labels.a`: expected a single value"),
        ("just text",           "`jobs[1]`: a job must be a map"),
    ];
    for (job, start) in cases {
        let file = job_file(&format!("jobs:\n- name: a\n- {job}\n- name: b\n"));
        assert_eq!(full_names(&file), ["nginx_a", "nginx_b"], "{job}");
        assert_eq!((file.jobs[1].line, file.rejected[0].line()), (Some(4), Some(3)), "{job}");
        assert!(file.rejected[0].to_string().starts_with(start), "{}", file.rejected[0]);
    }
}

#[test]
fn in_a_list_each_job_names_its_module() {
    let file = job_file("- {module: redis, name: a}\n- {name: b}");
    assert_eq!((full_names(&file), file.rejected.len()), (vec!["redis_a".into()], 1));
}

#[test]
fn likely_mistakes_around_the_jobs_are_pointed_out() {
    #[rustfmt::skip]
    let cases: [(&str, &[u32]); 6] = [
        ("# nothing",                     &[]),
        ("x-base: &base {a: 1}\njobs:",   &[]),
        ("jobs:\n  -\n  - name: a",       &[2]),
        ("jobs: []\nupdate_evry: 5",      &[2]),
        ("jobs: []\nlabels: {a: b}",      &[2]),
        ("name: a\nurl: b",               &[1, 2]),
    ];
    for (text, lines) in cases {
        assert_eq!(
            job_file(text).warnings.iter().flat_map(|warning| warning.line()).collect::<Vec<_>>(),
            lines,
            "{text}"
        );
    }
}

#[test]
fn a_file_of_the_wrong_shape_gives_no_jobs() {
    for text in ["words", "jobs: {name: a}", "update_every: often\njobs: [{}]"] {
        assert_eq!(JobFile::from_node(&yaml(text), "nginx").unwrap_err().line(), Some(1), "{text}");
    }
}

#[test]
fn the_module_is_the_name_of_the_file() {
    let dir = tempfile::tempdir().unwrap();
    for (name, module) in [("nginx.conf", "nginx"), ("wmi.conf", "windows")] {
        write(&dir.path().join(name), "jobs: [{}]");
        assert_eq!(JobFile::read(&dir.path().join(name)).unwrap().jobs[0].module, module);
    }
}

#[test]
fn what_a_file_loses_by_its_shape_is_warned_of() {
    let cases: [(&str, &[u32]); 6] = [
        ("jobs:\n  - name: a\n    name: b", &[3]),
        ("jobs: [name: a]\njobs: [name: b]", &[2]),
        ("jobs: [name: a]\n---\njobs: [name: b]", &[3]),
        ("timeout: 5\njobs: [name: a]", &[1]),
        ("---\njobs: [name: a]\n---\n# the end\n", &[]),
        ("shared: &shared {name: a}\njobs: [{<<: *shared, name: b}]", &[]),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, lines) in cases {
        std::fs::write(&file, text).unwrap();
        let read = JobFile::read(file.path()).unwrap();
        assert_eq!(read.warnings.iter().map(|warning| warning.line().unwrap()).collect::<Vec<_>>(), lines, "{text}");
        assert_eq!(read.jobs.len(), 1);
    }
}

#[test]
fn a_map_under_vnode_is_an_option_of_snmp_alone() {
    let list = "- {module: snmp, vnode: {hostname: kiln}}\n- {module: snmp, vnode: kiln}\n- {module: nginx, vnode: {}}";
    let JobFile { jobs, rejected, .. } = job_file(list);
    assert_eq!((&jobs[0].common.vnode, &jobs[0].options), (&None, &json!({"vnode": {"hostname": "kiln"}}).into()));
    assert_eq!((jobs[1].common.vnode.as_deref(), &jobs[1].options), (Some("kiln"), &json!({}).into()));
    assert!(rejected[0].to_string().contains("expected a single value"), "{rejected:?}");
}
