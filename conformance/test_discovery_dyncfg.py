"""Pipelines over DynCfg."""

import json
import time

import pytest
from agent import CALLER
from targets import Reply
from test_discovery import EDGE, JOBS, Site, heat, pipelines, rule

HTTP = "sd:http"
TYPES = ["net_listeners", "k8s", "http", "snmp", "docker"]


@pytest.fixture
def site(agent, serve):
    return Site(agent, serve)


def start(agent):
    agent.start().wait(lambda: all(f"sd:{type}" in agent.objects for type in TYPES), "the discoverer templates")


def running(site, source_type):
    """Starts the pipeline `edge`, from a file or over DynCfg, and waits for its job `east`."""
    if source_type == "user":
        site.file()
    start(site.agent)
    if source_type == "dyncfg":
        assert site.agent.config(HTTP, "add edge", site.pipeline()).code == 202
    site.agent.chart(heat("east"))


def malformed(site):
    good = site.pipeline()
    return {
        "no payload": None,
        "cut JSON": json.dumps(good)[:-5],
        "no discoverer": good | {"discoverer": {}},
        "no rules": good | {"services": []},
        "rule without id": good | {"services": [{"match": "true"}]},
        "rule without match": good | {"services": [{"id": "prometheus"}]},
        "option of the wrong shape": site.pipeline(headers=["a"]),
    }


def unbuildable(site):
    return {
        "unknown function": site.pipeline(rule(site.job()), rule("{{ abacus }}", "false")),
        "undefined variable": site.pipeline(rule(site.job()), rule("{{ $never }}", "false")),
        "missing end": site.pipeline(rule(site.job() + "{{ if true }}")),
        "stray end": site.pipeline(rule(site.job() + "{{ end }}")),
        "open action": site.pipeline(rule(site.job()) | {"match": "{{ true"}),
        "no url": site.pipeline(url=""),
        "other scheme": site.pipeline(url=site.server.url("/targets").replace("http", "ftp")),
        "unknown format": site.pipeline(format="toml"),
        "negative interval": site.pipeline(interval="-1s"),
    }


def codes(agent, id, command, payloads):
    return {case: agent.config(id, command, payload).code for case, payload in payloads.items()}


def test_each_discoverer_has_a_template_and_a_schema(agent, site):
    start(agent)
    for type in TYPES:
        found = agent.objects[f"sd:{type}"]
        assert (found.status, found.type, found.path) == ("accepted", "template", "/collectors/go.d/ServiceDiscovery")
        assert (found.source_type, set(found.commands)) == ("internal", {"add", "schema", "test", "userconfig"})
        schema = agent.config(f"sd:{type}", "schema").json()
        assert {"discoverer", "services"} <= set(schema["jsonSchema"]["properties"])
        assert "uiSchema" in schema


def test_a_pipeline_waits_for_the_daemon_to_enable_it(agent, site):
    agent.echoes = False
    site.file()
    agent.start().becomes(EDGE, "accepted")
    time.sleep(1.5)
    assert not site.server.requests
    assert agent.config(EDGE, "update", site.pipeline()).code == 403
    assert agent.config(EDGE, "enable").code == 200
    agent.becomes(EDGE, "running")
    agent.becomes(JOBS + "east", "accepted")


def test_add_get_and_remove(agent, site):
    start(agent)
    payload = site.pipeline() | {"name": "ignored", "disabled": True}
    assert agent.config(HTTP, "add eu.edge", payload).code == 202
    agent.chart(heat("east"))
    ((id, pipeline),) = pipelines(agent).items()
    assert (id, pipeline.status) == ("sd:http:eu.edge", "running")
    assert (pipeline.source_type, pipeline.source, "remove" in pipeline.commands) == ("dyncfg", CALLER, True)
    assert agent.objects[JOBS + "east"].source.endswith(f",dyncfg={CALLER}")
    shown = agent.config(id, "get").json()
    assert (shown["name"], shown["services"]) == ("eu.edge", payload["services"])
    assert shown["discoverer"]["http"]["url"] == site.server.url("/targets")
    assert agent.config(id, "remove").code == 200
    agent.becomes(id, "absent")
    site.settles_on()
    assert not agent.charts(heat("east"))


def test_add_replaces_a_file_pipeline_now_and_after_a_restart(agent, site):
    running(site, "user")
    assert agent.config(HTTP, "add edge", site.pipeline(rule(site.job("west")))).code == 202
    site.settles_on("west")
    agent.stop()
    agent.start()
    site.settles_on("west")
    assert (agent.status(EDGE), agent.objects[EDGE].source_type) == ("running", "dyncfg")


def test_disable_withdraws_the_jobs_and_enable_brings_them_back_with_any_update(agent, site):
    running(site, "user")
    assert [agent.config(EDGE, "disable").code for _ in range(2)] == [200, 200]
    site.settles_on()
    fetches = len(site.server.seen("/targets"))
    assert agent.config(EDGE, "update", site.pipeline(rule(site.job("west")))).code == 200
    time.sleep(1.5)
    assert (agent.status(EDGE), len(site.server.seen("/targets"))) == ("disabled", fetches)
    assert [agent.config(EDGE, "enable").code for _ in range(2)] == [200, 200]
    site.settles_on("west")
    assert agent.status(EDGE) == "running"


def test_update_adopts_a_file_pipeline(agent, site):
    running(site, "user")
    assert agent.config(EDGE, "remove").code == 405
    assert agent.config(EDGE, "update", site.pipeline(rule(site.job("west")))).code == 200
    site.settles_on("west")
    pipeline = agent.objects[EDGE]
    assert (pipeline.status, pipeline.source_type, pipeline.source) == ("running", "dyncfg", CALLER)
    assert agent.config(EDGE, "remove").code == 200


def test_an_unchanged_broken_or_wider_update_leaves_a_dyncfg_pipelines_jobs_alone(agent, site):
    running(site, "dyncfg")
    assert agent.config(EDGE, "update", site.pipeline()).code == 200
    assert agent.config(EDGE, "update", unbuildable(site)["unknown function"]).code in (200, 400)
    assert agent.config(EDGE, "get").json()["services"] == site.pipeline()["services"]
    assert agent.status(EDGE) == "running"
    assert agent.config(EDGE, "update", site.pipeline(rule(site.job()), rule(site.job("west")))).code == 200
    site.settles_on("east", "west")
    assert site.untouched("east")


@pytest.mark.departs("D26")
def test_two_pipelines_from_one_caller_on_one_source_each_keep_their_jobs(agent, site):
    running(site, "dyncfg")
    assert agent.config(HTTP, "add second", site.pipeline(rule(site.job("west")))).code == 202
    agent.chart(heat("west"), samples=2)
    assert site.jobs() == {"east", "west"}


def test_a_malformed_payload_is_400_and_changes_nothing(agent, site):
    running(site, "user")
    payloads = malformed(site)
    for id, command in [(HTTP, "add edge"), (HTTP, "add fresh"), (EDGE, "update"), (HTTP, "test"), (EDGE, "test")]:
        assert codes(agent, id, command, payloads) == dict.fromkeys(payloads, 400), command
    assert {id: (p.status, p.source_type) for id, p in pipelines(agent).items()} == {EDGE: ("running", "user")}
    assert site.untouched("east")


def test_commands_that_miss_their_mark(agent, site):
    running(site, "user")
    good = site.pipeline()
    expected = [
        *(("sd:http:nobody", command, None, 404) for command in ("get", "enable", "disable", "remove")),
        ("sd:http:nobody", "update", good, 404),
        ("sd:abacus", "schema", None, 404),
        ("sd:abacus", "add fresh", good, 400),
        ("sd:k8s", "add fresh", good, 400),
        (HTTP, "add", good, 400),
        (HTTP, "add a=b", good, 400),
        (HTTP, "get", None, 400),
        (HTTP, "userconfig", None, 400),
        (EDGE, "restart", None, 501),
    ]
    found = [(id, command, agent.config(id, command, payload).code) for id, command, payload, _ in expected]
    assert found == [(id, command, code) for id, command, _, code in expected]
    assert set(pipelines(agent)) == {EDGE}


def test_a_pipeline_that_cannot_be_built_fails_whole_and_alone(agent, site):
    broken = {f"sd:http:bad{i}": case for i, case in enumerate(unbuildable(site))}
    for id, case in broken.items():
        site.file(unbuildable(site)[case], id.removeprefix("sd:http:"))
    site.file(site.pipeline(rule(site.job("west"))))
    agent.start().chart(heat("west"), samples=2)
    found = {case: (agent.status(id), agent.config(id, "enable").code) for id, case in broken.items()}
    assert found == dict.fromkeys(broken.values(), ("failed", 422))
    assert site.jobs() == {"west"}
    assert agent.config("sd:http:bad0", "update", site.pipeline()).code == 200
    agent.chart(heat("east"))


@pytest.mark.departs("D9")
@pytest.mark.parametrize("source_type", ["user", "dyncfg"])
def test_an_update_that_cannot_be_built_is_400(agent, site, source_type):
    running(site, source_type)
    assert agent.config(EDGE, "update", unbuildable(site)["unknown function"]).code == 400
    assert site.untouched("east")
    assert (agent.status(EDGE), agent.objects[EDGE].source_type) == ("running", source_type)


def test_test_fetches_once_and_starts_nothing(agent, site):
    start(agent)
    assert agent.config(HTTP, "test", site.pipeline()).code == 200
    assert agent.config(HTTP, "test edge", site.pipeline(method="POST")).code == 200
    payloads = unbuildable(site)
    assert codes(agent, HTTP, "test", payloads) == dict.fromkeys(payloads, 400)
    time.sleep(2.5)
    assert [(request.method, request.path) for request in site.server.requests] == [("GET", "/targets")]
    assert not pipelines(agent) and not site.jobs()


def test_test_is_422_when_the_source_is_unusable_and_repeats_nothing_private(agent, site):
    site.server.routes |= {
        "/denied": Reply("private words", status=401),
        "/slow": Reply("[]", hang=True),
        "/prose": "private words",
        "/no-items": '{"private": []}',
        "/bad-item": '["private", 7]',
        "/two-documents": "- private\n---\n- private\n",
        "/too-big": json.dumps(["x" * (10 << 20)]),
    }
    paths = set(site.server.routes) - {"/metrics", "/targets"}
    start(agent)
    for path in sorted(paths):
        url, timeout = site.server.url(f"{path}?key=private"), 1 if path == "/slow" else 10
        result = agent.config(HTTP, "test", site.pipeline(url=url, timeout=timeout, username="u", password="private"))
        assert (path, result.code) == (path, 422)
        assert "private" not in result.body


def test_userconfig_is_a_working_pipeline_file(agent, site):
    start(agent)
    result = agent.config(HTTP, "userconfig named", site.pipeline())
    assert (result.code, result.content_type) == (200, "application/yaml")
    assert not pipelines(agent)
    agent.stop()
    site.file(result.body)
    agent.start().chart(heat("east"))
    assert set(pipelines(agent)) == {"sd:http:named"}
