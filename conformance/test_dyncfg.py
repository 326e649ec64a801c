"""Commands on collector jobs."""

import json
import signal
import time

import pytest
from agent import CALLER
from targets import Reply, stub_status
from wire import LOCALHOST, split

NGINX = "collector:nginx"
JOB = f"{NGINX}:east"
CHART = "nginx_east.connections"
GUID = "5f0c1b52-7a43-4c0e-9d1a-3b6e8f2a7c11"
HELD = 999
PAGE = {"nginx": 1, "prometheus": "connections"}
departs = pytest.mark.departs


@pytest.fixture
def site(serve):
    """`/N` reports N connections, so a sample tells which config is running. A path not listed here is down."""
    metrics = {f"/{name}": f"# TYPE {name} gauge\n{name} 1\n" for name in ("connections", "successor")}
    return serve(
        {f"/{n}": stub_status(n) for n in range(200)} | metrics | {"/hang": Reply(stub_status(HELD), hang=True)}
    )


def job(site, page, retry=0, **options):
    retries = {} if retry is None else {"autodetection_retry": retry}
    return {"url": site.url(f"/{page}"), "timeout": 60, "update_every": 1} | retries | options


def secret(agent, text):
    (agent.root / "secret").write_text(text)
    return f"${{file:{agent.root}/secret}}"


def collecting(agent, name="east", host=LOCALHOST):
    return agent.chart(f"nginx_{name}.connections", samples=2, host=host).last["active"]


def stopped(agent, name="east"):
    agent.wait(lambda: not agent.charts(f"nginx_{name}."), "the job's charts to go")
    time.sleep(1.5)
    return not agent.charts(f"nginx_{name}.")


def story(agent, since, id=JOB):
    """Every result code, and the object's CONFIG frames, in the order written since that line."""
    told = []
    for words in map(split, agent.lines[since:]):
        if words[:1] == ["FUNCTION_RESULT_BEGIN"]:
            told.append(words[2])
        elif words[:2] == ["CONFIG", f"go.d:{id}"]:
            told += words[2:4]
    return " ".join(told)


def reach(agent, site, state, source="dyncfg", **options):
    """Starts with echoes off and brings the job, on page 1, to a state. Returns the number of lines so far."""
    agent.echoes = False
    config = job(site, 1, **options)
    agent.jobs("nginx", *[config | {"name": "east"}] * (source != "dyncfg"), stock=source == "stock")
    agent.start().becomes(NGINX, "accepted")
    if state != "absent":
        if source == "dyncfg":
            agent.config(NGINX, "add east", config)
        agent.becomes(JOB, "accepted")
    if state in ("running", "failed", "disabled"):
        site.routes["/1"] = stub_status(1) if state == "running" else Reply(status=503)
        agent.config(JOB, "disable" if state == "disabled" else "enable")
        agent.becomes(JOB, state)
        site.routes["/1"] = stub_status(1)
    if state == "running":
        agent.chart(CHART)
    return len(agent.lines)


# The last field is the page collected afterwards. `add` and `update` carry page 2, or page 1 where that is expected.
CELLS = [
    *[("add", state, "202 create accepted", None) for state in ("absent", "accepted", "failed", "disabled")],
    ("update", "accepted", "403 status accepted", None),
    *[("update", "running", "200 status running", page) for page in (1, 2)],
    ("update", "failed", "200 status running", 2),
    ("update", "disabled", "200 status disabled", None),
    *[("enable", state, "200 status running", 1) for state in ("accepted", "running", "failed", "disabled")],
    ("restart", "accepted", "405 status accepted", None),
    ("restart", "running", "200 status running", 1),
    ("restart", "failed", "200 status running", 1),
    ("restart", "disabled", "405 status disabled", None),
    *[("disable", state, "200 status disabled", None) for state in ("accepted", "running", "failed", "disabled")],
    *[("remove", state, "200 delete", None) for state in ("accepted", "running", "failed", "disabled")],
]


@pytest.mark.parametrize(("command", "state", "told", "page"), CELLS)
def test_a_command_gives_its_code_then_its_frame(agent, site, command, state, told, page):
    since, requests = reach(agent, site, state), len(site.requests)
    id, words = (NGINX, "add east") if command == "add" else (JOB, command)
    result = agent.config(id, words, job(site, page or 2) if command in ("add", "update") else None)
    assert collecting(agent) == page if page else stopped(agent)
    assert story(agent, since) == told
    assert result.json().keys() >= {"status", "message" if result.code < 400 else "errorMessage"}
    if state == "running":
        assert agent.reader.charts[LOCALHOST, CHART].times_obsoleted == (command == "restart" or page != 1)
    elif not page:
        assert len(site.requests) == requests


@departs("D30")
@pytest.mark.parametrize("command", ["enable", "disable"])
def test_a_job_that_is_added_again_collects_until_the_next_command_settles_it(agent, site, command):
    since = reach(agent, site, "running")
    agent.config(NGINX, "add east", job(site, 2))
    chart = agent.chart(CHART, samples=3, timeout=6)
    assert (story(agent, since), chart.last, site.seen("/2")) == ("202 create accepted", {"active": 1}, [])
    assert agent.config(JOB, command).code == 200
    assert collecting(agent) == 2 if command == "enable" else stopped(agent)
    assert chart.times_obsoleted == 1


def test_a_file_job_cannot_be_removed_until_an_update_adopts_it(agent, site):
    reach(agent, site, "accepted", "user")
    commands = {"schema", "get", "enable", "disable", "update", "restart", "test", "userconfig"}
    assert set(agent.objects[JOB].commands) == commands
    for command, state in [("get", "accepted"), ("enable", "running"), ("disable", "disabled"), ("enable", "failed")]:
        site.routes["/1"] = Reply(status=503) if state == "failed" else stub_status(1)
        agent.config(JOB, command)
        agent.becomes(JOB, state)
        assert (agent.config(JOB, "remove").code, agent.status(JOB)) == (405, state)
    assert (agent.config(JOB, "update", job(site, 2)).code, collecting(agent)) == (200, 2)
    adopted = agent.objects[JOB]
    assert (adopted.source_type, adopted.source, set(adopted.commands)) == ("dyncfg", CALLER, commands | {"remove"})
    assert agent.config(JOB, "remove").code == 200


FAILURES = [
    ("update", "running", "dyncfg", "target", "200 status failed"),
    ("enable", "accepted", "user", "target", "200 status failed"),
    ("restart", "running", "dyncfg", "target", "422 status failed"),
    ("update", "running", "stock", "target", "200 create failed"),
    ("enable", "accepted", "stock", "target", "200 delete"),
    ("restart", "running", "stock", "target", "422 delete"),
    ("update", "running", "dyncfg", "vnode", "200 status failed"),
    ("enable", "accepted", "stock", "vnode", "200 status failed"),
    ("restart", "running", "user", "secret", "422 status failed"),
    ("update", "disabled", "dyncfg", "vnode", "503 status disabled"),
    ("update", "disabled", "dyncfg", "value", "400 status disabled"),
    pytest.param("enable", "accepted", "user", "value", "200 status failed", marks=departs("D10")),
]


@pytest.mark.parametrize(("command", "state", "source", "fault", "told"), FAILURES)
def test_a_failed_probe_gives_a_reason_and_leaves_nothing_running(agent, site, command, state, source, fault, told):
    faults = {"vnode": {"vnode": "nowhere"}, "secret": {"password": secret(agent, "x")}, "value": {"timeout": "soon"}}
    options = faults.get(fault, {})
    since = reach(agent, site, state, source, **({} if command == "update" else options))
    (agent.root / "secret").unlink()
    if fault == "target":
        site.routes.clear()
    body = agent.config(JOB, command, job(site, 2, **options) if command == "update" else None).json()
    assert (stopped(agent), story(agent, since)) == (True, told)
    assert body.get("message") or body.get("errorMessage")


@pytest.mark.parametrize("command", ["add east", "restart", pytest.param("update", marks=departs("D9"))])
def test_an_invalid_value_is_refused_and_the_job_runs_on(agent, site, command):
    reach(agent, site, "running", timeout=secret(agent, "60"))
    secret(agent, "soon")
    payload, code = (None, 422) if command == "restart" else (job(site, 2, timeout="soon"), 400)
    assert agent.config(NGINX if command == "add east" else JOB, command, payload).code == code
    assert (collecting(agent), agent.status(JOB), agent.chart(CHART).times_obsoleted) == (1, "running", 0)


@pytest.mark.parametrize("code", [499, 504])
@pytest.mark.parametrize(("command", "state"), [("update", "running"), ("restart", "failed")])
def test_a_cancel_or_a_deadline_ends_the_call_and_changes_nothing(agent, site, command, state, code):
    since, page = reach(agent, site, state), "/2" if command == "update" else "/1"
    site.routes[page], before = site.routes["/hang"], len(site.seen(page))
    call = agent.begin_config(JOB, command, job(site, 2) if page == "/2" else None, timeout=2 if code == 504 else 60)
    agent.wait(lambda: len(site.seen(page)) > before, "the probe")
    if code == 499:
        agent.cancel(call)
        agent.result(call)
        site.released.set()
    agent.result(call, timeout=8)
    assert collecting(agent) == 1 if state == "running" else stopped(agent)
    assert story(agent, since) == str(code)


@pytest.mark.parametrize(("code", "state"), [(499, "accepted"), pytest.param(504, "running", marks=departs("D11"))])
def test_the_probe_of_an_enable_outlives_its_deadline_but_not_a_cancel(agent, site, code, state):
    reach(agent, site, "accepted", "user", url=site.url("/hang"))
    call = agent.begin_config(JOB, "enable", timeout=2 if code == 504 else 60, echo=True)
    agent.wait(lambda: site.requests, "the probe")
    if code == 499:
        agent.cancel(call)
    assert agent.result(call).code == code
    site.released.set()
    assert (stopped(agent) if code == 499 else collecting(agent) == HELD) and agent.status(JOB) == state


@pytest.mark.parametrize("payload", [False, pytest.param(True, marks=departs("D2"))])
def test_a_second_call_under_a_live_uid_is_not_run(agent, site, payload):
    reach(agent, site, "accepted", url=site.url("/hang"))
    call = agent.begin_config(JOB, "enable")
    agent.wait(lambda: site.requests, "the probe")
    head = f'{call.uid} 60 "config go.d:{JOB} {"update" if payload else "disable"}" "0x7ff" ""'
    update = f'FUNCTION_PAYLOAD {head} "application/json"\n{json.dumps(job(site, 2))}\nFUNCTION_PAYLOAD_END\n'
    agent.send(update if payload else f"FUNCTION {head}\n")
    assert agent.result(agent.begin_config(NGINX, "schema"), timeout=5).code == 200
    site.released.set()
    assert (collecting(agent), agent.status(JOB)) == (HELD, "running")
    codes = [result.code for result in call.results]
    assert codes == [400, 200] or (payload and codes == [200])


def test_a_malformed_command_or_an_absent_job_is_refused_with_no_frame(agent, site):
    agent.modules("prometheus")
    since, good = reach(agent, site, "running"), job(site, 2)
    refusals = [
        *[(NGINX, f"add {name}", good, 400) for name in ("", "a.b", "a=b", "a'b")],
        *[("collector:prometheus", f"{c} west", bad, 400) for c in ("add", "test") for bad in (None, "{", "null", "[")],
        *[(JOB, command, json.dumps(good)[:-1], 400) for command in ("update", "userconfig")],
        *[(NGINX, "get", None, 400), (JOB, "polish", None, 501), (f"{NGINX}:west", "update", good, 404)],
        *[(f"{NGINX}:west", command, None, 404) for command in ("enable", "restart", "disable", "remove", "get")],
        *[(f"collector:{module}", "add east", good, 404) for module in ("nothing", "apache")],
    ]
    for id, command, payload, code in refusals:
        result = agent.config(id, command, payload)
        assert (result.code, result.json()["status"]) == (code, code), (id, command, payload)
    assert collecting(agent) == 1
    assert not [line for line in agent.lines[since:] if line.startswith("CONFIG")]


@pytest.mark.parametrize(("given", "prefix"), [("eu:1", "nginx_eu_1"), ("nginx", "nginx")])
def test_a_job_is_named_by_the_command_and_never_by_the_payload(agent, site, given, prefix):
    agent.modules("nginx")
    assert agent.start().config(NGINX, f"add {given}", f"url: {site.url('/1')}\nname: b\nmodule: apache").code == 202
    assert agent.chart(f"{prefix}.connections").labels == {"_collect_job": given.replace(":", "_")}
    assert [id for id in agent.objects if id.startswith(f"{NGINX}:")] == [f"{NGINX}:{given.replace(':', '_')}"]


@pytest.mark.parametrize("state", ["running", "disabled"])
def test_read_only_commands_answer_in_any_state_and_change_nothing(agent, site, state):
    password = secret(agent, "sesame")
    since = reach(agent, site, state, update_every=0, password=password)
    shown = agent.config(JOB, "get").json()
    assert shown.items() >= {"url": site.url("/1"), "update_every": 1, "timeout": 60, "password": password}.items()
    assert agent.config(JOB, "schema").body == agent.config(NGINX, "schema").body
    for command, config in [("userconfig", job(site, 2)), ("test", job(site, 2)), ("test", job(site, "down"))]:
        agent.config(JOB, command, config)
    assert collecting(agent) == 1 if state == "running" else stopped(agent)
    assert (story(agent, since), agent.config(JOB, "get").json()) == ("200 200 200 200 200 422", shown)


def test_a_running_test_owns_nothing_and_refuses_only_its_twin(agent, site):
    reach(agent, site, "absent")
    first = agent.begin_config(NGINX, "test east", job(site, "hang"))
    agent.wait(lambda: site.requests, "the test's request")
    assert [agent.config(NGINX, "add east", job(site, 1)).code, agent.config(JOB, "enable").code] == [202, 200]
    assert [agent.config(JOB, "test east", job(site, page)).code for page in ("hang", 2)] == [503, 200]
    site.released.set()
    assert (agent.result(first).code, collecting(agent)) == (200, 1)


def test_userconfig_is_a_file_that_runs_the_same_job(agent, site):
    reach(agent, site, "absent")
    result = agent.config(NGINX, "userconfig west", job(site, 2, name="other"))
    assert (result.content_type, site.url("/2") in result.body, agent.stop()) == ("application/yaml", True, 0)
    agent.jobs("nginx", result.body)
    agent.echoes = True
    assert collecting(agent.start(), "west") == 2


@pytest.mark.parametrize(("module", "options"), [("nginx", set()), ("prometheus", {"selector", "max_time_series"})])
def test_a_template_offers_a_schema_with_the_options_of_its_jobs(agent, module, options):
    agent.modules(module)
    schema = agent.start().config(f"collector:{module}", "schema").json()
    template, properties = agent.objects[f"collector:{module}"], schema["jsonSchema"]["properties"].keys()
    assert (template.type, template.path, template.source_type) == ("template", "/collectors/go.d/Jobs", "internal")
    assert set(template.commands) == {"add", "schema", "enable", "disable", "test", "userconfig"}
    assert properties >= options | {"url", "timeout", "update_every", "autodetection_retry", "vnode", "password"}
    assert "name" not in properties and "uiSchema" in schema


@pytest.mark.parametrize("how", ["restart", "reload"])
def test_the_jobs_and_vnodes_that_the_daemon_saved_come_back(agent, site, how):
    agent.jobs("nginx", job(site, 1, name="edited"))
    agent.start().chart("nginx_edited.connections")
    agent.config(f"{NGINX}:edited", "update", job(site, 2))
    agent.config("vnode", "add kiln", {"guid": GUID})
    for name in ("east", "paused", "removed"):
        agent.config(NGINX, f"add {name}", job(site, 3, vnode="kiln"))
        agent.chart(f"nginx_{name}.connections", host=GUID)
    agent.config(f"{NGINX}:paused", "disable")
    agent.config(f"{NGINX}:removed", "remove")
    agent.wait(lambda: not agent.charts("nginx_paused.", GUID), "the disabled job's charts to go")
    agent.objects.clear()
    if how == "restart":
        agent.stop()
        agent.start()
    else:
        agent.signal(signal.SIGHUP)
    expected = {"edited": "running", "east": "running", "paused": "disabled", "removed": "absent"}
    agent.wait(lambda: {name: agent.status(f"{NGINX}:{name}") for name in expected} == expected, "the replay")
    assert (collecting(agent, host=GUID), collecting(agent, "edited")) == (3, 2)
    assert (agent.objects[f"{NGINX}:edited"].source_type, agent.charts("nginx_paused.", GUID)) == ("dyncfg", {})
