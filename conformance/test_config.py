"""Finding, reading and watching files."""

import base64
import signal
import time

import pytest

BODY = "# TYPE kiln_heat_celsius gauge\nkiln_heat_celsius 912.25\n"
JOBS = "collector:prometheus:"
MAIN = "# What runs\ndefault_run: no\nmodules:\n  prometheus: yes\n"
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text.partition("\n")[2],
    "no-final-newline": str.rstrip,
    "tabs-in-comments": lambda text: text.replace("\n", "\t# a\tnote\n#\tcafé\n"),
    "trailing-spaces": lambda text: text.replace("\n", "  \n   \n"),
    "lone-dash": lambda text: text.replace("jobs:\n", "jobs:\n  -\n"),
}


@pytest.fixture
def kiln(serve):
    return serve({"/": BODY, "/kept": BODY, "/old": BODY, "/new": BODY})


def departure(*values, row="D18"):
    return pytest.param(*values, marks=pytest.mark.departs(row))


def chart(name):
    return f"prometheus_{name}.kiln_heat_celsius"


def names(agent):
    return {id.removeprefix(JOBS) for id in list(agent.objects) if id.startswith(JOBS)}


def listing(kiln, **paths):
    jobs = "".join(f"  - name: {name}\n    url: {kiln.url(path)}\n" for name, path in paths.items())
    return f"# Kilns\nupdate_every: 1\njobs:\n{jobs}"


def options(agent, name):
    agent.wait(lambda: name in names(agent), f"job {name}")
    return agent.config(JOBS + name, "get").json()


def start_idle(agent, kiln, kubernetes=True):
    """Enables no job, and Kubernetes has no implicit ones, so a module that is wrongly on probes nothing."""
    agent.echoes = False
    cluster = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(kiln.port)}
    return agent.start(env=cluster if kubernetes else {})


def mount(agent, version, text):
    """Publishes prometheus.conf as Kubernetes does: a link through `..data`, which is swapped in one step."""
    folder = agent.write(f"go.d/..{version}/prometheus.conf", text).parent.parent
    (folder / "..next").symlink_to(f"..{version}")
    (folder / "..next").replace(folder / "..data")
    if not (folder / "prometheus.conf").is_symlink():
        (folder / "prometheus.conf").symlink_to("..data/prometheus.conf")


@pytest.mark.parametrize("roots", [["extra", "etc", "stock"], ["etc", "stock"], ["stock"]], ids="-".join)
def test_the_first_root_with_the_file_wins_and_nothing_is_merged(agent, kiln, roots):
    agent.modules("prometheus")
    for root in roots:
        agent.write(f"../{root}/go.d/prometheus.conf", listing(kiln, **{root: "/"}))
    agent.start("-c", str(agent.root / "extra")).chart(chart(first := roots[0]), samples=2)
    job = agent.objects[JOBS + first]
    assert (names(agent), job.source_type) == ({first}, "stock" if first == "stock" else "user")
    assert job.source == f"discoverer=file_reader,file={agent.root}/{first}/go.d/prometheus.conf"


@pytest.mark.parametrize("text", ["# jobs:\n", "jobs:\n  - name: [east\n"], ids=["comments", "broken"])
def test_a_user_file_that_gives_no_jobs_still_hides_the_stock_file(agent, kiln, text):
    agent.jobs("prometheus", listing(kiln, east="/"), stock=True)
    agent.jobs("prometheus", text)
    agent.start().becomes("collector:prometheus", "accepted")
    time.sleep(2)
    assert agent.alive and not names(agent)


@pytest.mark.parametrize("kubernetes", [False, True])
def test_a_module_with_no_file_gets_one_job_except_in_kubernetes(agent, kiln, kubernetes):
    agent.write("go.d.conf", MAIN)
    start_idle(agent, kiln, kubernetes).becomes("collector:prometheus", "accepted")
    time.sleep(2)
    found = {id: (job.source_type, job.source) for id, job in agent.objects.items() if id.startswith(JOBS)}
    assert found == ({} if kubernetes else {JOBS + "prometheus": ("stock", "internal")})


@pytest.mark.parametrize(
    "switches",
    [
        "modules:\n  prometheus: On\n  nginx:\n  no_such_module: yes\n",
        "modules:\n  nginx: yes\nprometheus: yes\nnginx: no\n",
        departure('modules:\n  prometheus: yes\n  nginx: "no"\n', row="D16"),
    ],
    ids=["null-is-off", "lost-indentation", "quoted"],
)
def test_the_main_file_switches_modules(agent, kiln, switches):
    agent.jobs("prometheus", listing(kiln, east="/"))
    agent.write("go.d.conf", "default_run: no\n" + switches)
    start_idle(agent, kiln).becomes(JOBS + "east", "accepted")
    assert {id for id in list(agent.objects) if id.startswith("collector:")} == {"collector:prometheus", JOBS + "east"}


@pytest.mark.departs("D17")
def test_a_broken_main_file_turns_nothing_on(agent, kiln):
    agent.write("go.d.conf", "default_run: no\nmodules:\n  nginx: no\n  prometheus: [yes\n")
    start_idle(agent, kiln).wait(lambda: "go.d.conf" in agent.log, "a word about the file")
    time.sleep(2)
    assert "collector:nginx" not in agent.objects, "a module that was switched off is on"


@pytest.mark.departs("D17")
def test_a_misspelt_key_is_pointed_out_and_the_job_runs(agent, kiln):
    agent.jobs("prometheus", listing(kiln, east="/") + "\n" * 131 + "    tls_skip_verfy: yes\n")
    agent.start().chart(chart("east"))
    words = ("tls_skip_verfy", "tls_skip_verify", "prometheus.conf", "137")
    agent.wait(lambda: any(all(w in line for w in words) for line in agent.log.splitlines()), "a warning", timeout=5)


def test_a_number_comes_from_the_job_then_the_file_then_the_module(agent, kiln):
    own = {"own": {"update_every": 3, "autodetection_retry": 30}, "bare": {}, "zero": {"update_every": 0}}
    jobs = [{"name": name, "url": kiln.url(), **keys} for name, keys in own.items()]
    agent.modules("prometheus")
    agent.write("go.d/prometheus.conf", {"update_every": 2, "autodetection_retry": 20, "jobs": jobs})
    agent.start("-w", str(agent.write("more/list.conf", [jobs[1] | {"module": "prometheus", "name": "apart"}])))
    assert [options(agent, name)["update_every"] for name in (*own, "apart")] == [3, 2, 2, 10]
    assert [options(agent, name)["autodetection_retry"] for name in own] == [30, 20, 20]


def test_names_are_cleaned_and_a_bad_one_costs_only_its_job(agent, kiln):
    written = ["eu. db::1", "a/b-c", "печь", "twice", "twice", "it's", "a=b", "a\\b"]
    agent.jobs("prometheus", {"url": kiln.url()}, *({"name": name, "url": kiln.url()} for name in written))
    agent.start().chart("prometheus.kiln_heat_celsius")
    agent.chart(chart("eu__db_1"), samples=2)
    assert names(agent) == {"prometheus", "eu__db_1", "a/b-c", "печь", "twice"}


def test_anchors_merge_keys_and_other_yaml(agent, kiln):
    text = f"""x-base: &base {{ url: "{kiln.url()}", update_every: 1, username: base, headers: {{ X-Base: one }} }}
x-more: &more {{ username: more, password: &word 'it''s #1' }}
jobs:
  - <<: [*base, *more]
    name: east
    method: PUT
    method: POST  # the last one counts
    headers: {{ X-Word: *word, X-Time: 12:30, X-Day: 2024-02-03 }}
"""
    agent.jobs("prometheus", text)
    agent.start().chart(chart("east"))
    request = kiln.requests[0]
    got = [request.headers[name] for name in ("X-Base", "X-Word", "X-Time", "X-Day")]
    assert (request.method, got) == ("POST", [None, "it's #1", "12:30", "2024-02-03"])
    assert base64.b64decode(request.headers["Authorization"].split()[1]) == b"base:it's #1"


@pytest.mark.parametrize(
    ("key", "meanings"),
    [
        ("tls_skip_verify", dict.fromkeys(["yes", "On", "y", "TRUE"], True) | dict.fromkeys(["no", "OFF", "n"], False)),
        ("timeout", {"7": 7, "0.5": 0.5, '"3"': 3, "250ms": 0.25, "1h 30m": 5400, "5min": 300, "1.5d": 129600}),
        ("max_time_series", {"1_000": 1000, "0x10": 16, "+5": 5}),
        departure("username", {text: text for text in ("0123", "1.50", "on", "1e3")}, row="D16"),
        departure("update_every", {'"5"': 5, "5s": 5, "2m": 120}, row="D16"),
        departure("tls_skip_verify", {'"yes"': True, '"false"': False}, row="D16"),
    ],
    ids=["booleans", "durations", "integers", "text", "intervals", "quoted-booleans"],
)
def test_a_value_is_read_as_meant(agent, kiln, key, meanings):
    jobs = (f"- name: j{i}\n  url: {kiln.url()}\n  {key}: {text}\n" for i, text in enumerate(meanings))
    agent.jobs("prometheus", "jobs:\n" + "".join(jobs))
    agent.start()
    assert {text: options(agent, f"j{i}").get(key) for i, text in enumerate(meanings)} == meanings


@pytest.mark.departs("D16")
def test_a_label_needs_no_quotes(agent, kiln):
    agent.jobs("prometheus", listing(kiln, east="/") + "    labels: { rack: 012, prod: yes }\n")
    assert agent.start().chart(chart("east")).labels == {"_collect_job": "east", "rack": "012", "prod": "yes"}


@pytest.mark.departs("D16")
def test_an_ambiguous_value_is_an_error_that_names_it(agent, kiln):
    agent.jobs("prometheus", listing(kiln, kept="/kept", unsure="/new") + "    timeout: 5 or 10s\n")
    agent.start().chart(chart("kept"), samples=3)
    assert not kiln.seen("/new"), "the job ran on a guess"
    assert any("timeout" in line and ("unsure" in line or "prometheus.conf" in line) for line in agent.log.splitlines())


@pytest.mark.parametrize("how", [*list(SAVED)[:-1], departure("lone-dash", row="D17")])
def test_files_are_read_as_people_save_them(agent, kiln, how):
    agent.write("go.d.conf", SAVED[how](MAIN))
    agent.write("go.d/prometheus.conf", SAVED[how](listing(kiln, east="/new")))
    start_idle(agent, kiln).wait(lambda: names(agent) or not agent.alive)
    assert agent.alive, "the plugin exited"
    assert [options(agent, "east")[key] for key in ("url", "update_every")] == [kiln.url("/new"), 1]
    assert "collector:nginx" not in agent.objects and names(agent) == {"east"}


@pytest.mark.parametrize("then", ["stays", departure("is-updated")])
def test_a_config_map_is_followed(agent, kiln, then):
    agent.modules("prometheus")
    mount(agent, 1, listing(kiln, east="/old"))
    agent.start().chart(chart("east"))
    if then == "is-updated":
        mount(agent, 2, listing(kiln, east="/new"))
        agent.wait(lambda: kiln.seen("/new"), "the new version", timeout=8)


@pytest.mark.parametrize("how", ["flag", "variable", departure("symlink")])
def test_jobs_come_and_go_with_watched_files(agent, kiln, how):
    agent.modules("prometheus")
    job = {"module": "prometheus", "url": kiln.url(), "update_every": 1}
    glob = str(agent.write("more/first.conf", [job | {"name": "first"}]).with_name("*.conf"))
    args, env = ([], {"NETDATA_PLUGINS_GOD_WATCH_PATH": glob}) if how == "variable" else (["-w", glob], {})
    agent.start(*args, env=env).chart(chart("first"))
    items = [job | {"name": "east"}, job | {"name": "odd", "module": "no_such"}, {"name": "bare", "url": kiln.url()}]
    real, file = agent.write("more/east.txt", items), agent.user / "more/east.conf"
    file.symlink_to(real) if how == "symlink" else real.rename(file)
    agent.chart(chart("east"), timeout=8)
    assert names(agent) == {"first", "east"}
    assert agent.objects[JOBS + "east"].source == f"discoverer=file_watcher,file={file}"
    file.unlink()
    agent.wait(lambda: names(agent) == {"first"} and not agent.charts(chart("east")), "the job to go")


@pytest.mark.parametrize(
    ("folder", "save"), [("more", "in-place"), departure("more", "rename"), departure("go.d", "rename")]
)
def test_an_edit_touches_only_the_jobs_it_changes_and_a_broken_one_none(agent, kiln, folder, save):
    agent.modules("prometheus")
    file = agent.write(f"{folder}/prometheus.conf", listing(kiln, kept="/kept", moved="/old", gone="/"))
    edit = file.write_text if save == "in-place" else lambda text: agent.write(f"{folder}/prometheus.conf", text)
    kept = agent.start(*(["-w", str(file)] if folder == "more" else [])).chart(chart("kept"), samples=2)
    connection = kiln.seen("/kept")[-1].client_port
    edit("jobs:\n  - name: [kept\n")
    agent.chart(chart("gone"), samples=3)
    edit(listing(kiln, added="/", moved="/new", kept="/kept"))
    agent.wait(lambda: kiln.seen("/new") and names(agent) == {"added", "moved", "kept"}, "the edit", timeout=8)
    agent.chart(chart("kept"), samples=2)
    assert (kiln.seen("/kept")[-1].client_port, kept.times_obsoleted) == (connection, 0)
    assert kiln.seen("/old")[-1].at < kiln.seen("/new")[-1].at and not agent.charts(chart("gone"))


@pytest.mark.departs("D18")
@pytest.mark.parametrize("watch", ["yes", "no"])
def test_the_main_file_and_the_search_are_redone_at_once_or_else_on_reload(agent, kiln, watch):
    agent.jobs("prometheus", listing(kiln, stock="/old"), stock=True)
    agent.write("go.d/nginx.conf", "jobs: []\n")
    agent.write("go.d.conf", f"watch: {watch}\n{MAIN}")
    agent.start().chart(chart("stock"))
    agent.write("go.d/prometheus.conf", listing(kiln, user="/new"))
    agent.write("go.d.conf", f"watch: {watch}\n{MAIN}  nginx: yes\n")
    if watch == "no":
        agent.chart(chart("stock"), samples=3)
        assert names(agent) == {"stock"} and "collector:nginx" not in agent.objects
        agent.signal(signal.SIGHUP)
    agent.becomes("collector:nginx", "accepted", timeout=8)
    agent.chart(chart("user"))
    agent.wait(lambda: not agent.charts(chart("stock")), "the stock job to go")
