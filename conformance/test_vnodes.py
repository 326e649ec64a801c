"""Virtual nodes."""

import json

import pytest
import test_dyncfg
from agent import Saved
from test_dyncfg import CHART, GUID, HELD, JOB, NGINX, PAGE, collecting, departs, job, reach, stopped, story

OTHER, SPARE = "a1d4e7f0-2b5c-4869-8ace-13579bdf0246", "0b9c3d1e-64f2-4a57-8b30-c2d5e8f1a496"
VNODE = "vnode:kiln.lan"
KILN = {"hostname": "kiln.lan", "guid": GUID, "labels": {"hall": "north"}}
site = test_dyncfg.site


def on_kiln(agent, site, module, **vnode):
    """Runs `east` on a file vnode and `home` on localhost. Returns the chart of `east`."""
    agent.write("vnodes/kiln.conf", [KILN | vnode])
    agent.jobs(module, job(site, PAGE[module], name="east", vnode="kiln.lan"), job(site, PAGE[module], name="home"))
    agent.start().chart(f"{module}_home.connections")
    return agent.chart(f"{module}_east.connections", samples=2, host=GUID)


def test_valid_file_entries_are_announced_and_become_hosts_only_when_used(agent, site):
    bad = [{"guid": SPARE}, {"hostname": "a", "guid": "12"}, {"hostname": "b c", "guid": SPARE}]
    agent.write("vnodes/a.conf", [*bad, KILN, KILN | {"guid": SPARE}, {"hostname": "twin", "guid": GUID.upper()}])
    agent.write("vnodes/broken.conf", "[")
    agent.write("vnodes/hall/b.yaml", [{"hostname": "oven", "guid": OTHER}])
    agent.write("vnodes/notes.txt", [{"hostname": "notes", "guid": SPARE}])
    reach(agent, site, "running")
    assert {id for id in agent.objects if id.startswith("vnode:")} == {VNODE, "vnode:oven"}
    vnode = agent.objects[VNODE]
    assert (vnode.status, vnode.path, vnode.source_type) == ("running", "/collectors/go.d/Vnodes", "user")
    assert set(vnode.commands) == {"userconfig", "schema", "get", "update", "test"}
    assert (agent.config(VNODE, "get").json(), agent.reader.hosts) == (KILN | {"name": "kiln.lan"}, {})
    assert agent.config("vnode", "schema").json()["jsonSchema"]["properties"].keys() >= KILN.keys()
    agent.config(JOB, "update", job(site, 2, vnode="kiln.lan"))
    assert (collecting(agent, host=GUID), stopped(agent), list(agent.reader.hosts)) == (2, True, [GUID])


@pytest.mark.parametrize("module, labels", [*[(m, {}) for m in PAGE], ("nginx", {"_node_stale_after_seconds": "9"})])
def test_a_jobs_charts_alone_go_to_its_vnode_and_leave_with_it_unless_it_can_go_stale(agent, site, module, labels):
    chart, host = on_kiln(agent, site, module, labels=labels), agent.reader.hosts[GUID]
    assert (host.hostname, host.labels) == ("kiln.lan", labels | {"_hostname": "kiln.lan"})
    assert {id.partition(".")[0] for id in agent.charts(host=GUID)} == {f"{module}_east"}
    assert not agent.charts(f"{module}_east.")
    assert agent.config(f"collector:{module}:east", "disable").code == 200
    agent.chart(f"{module}_home.connections", samples=3)
    assert chart.obsolete == (not labels)


@pytest.mark.parametrize("module", PAGE)
def test_an_update_reaches_a_running_job_without_restarting_it(agent, site, module):
    chart, since = on_kiln(agent, site, module), len(agent.lines)
    assert agent.config(VNODE, "update", {"guid": GUID, "hostname": "oven", "labels": {"bay": "2"}}).code == 202
    agent.wait(lambda: agent.reader.hosts[GUID].hostname == "oven", "the host to be redefined")
    assert agent.reader.hosts[GUID].labels == {"bay": "2", "_hostname": "oven"}
    assert agent.chart(chart.id, samples=2, host=GUID).times_obsoleted == 0
    assert agent.objects[VNODE].source_type == "dyncfg"
    assert agent.config(VNODE, "update", {"guid": OTHER}).code == 202
    agent.chart(chart.id, host=OTHER)
    samples = len(chart.samples)
    agent.chart(chart.id, host=OTHER)
    assert (len(chart.samples), agent.reader.hosts[OTHER].hostname) == (samples, "kiln.lan")
    assert story(agent, since, f"collector:{module}:east") == "202 202"


def test_an_update_during_a_probe_is_not_lost(agent, site):
    agent.write("vnodes/kiln.conf", [KILN])
    reach(agent, site, "accepted", url=site.url("/hang"), vnode="kiln.lan")
    agent.begin_config(JOB, "enable")
    agent.wait(lambda: site.requests, "the probe")
    assert agent.config(VNODE, "update", KILN | {"hostname": "oven"}).code == 202
    site.released.set()
    assert (collecting(agent, host=GUID), agent.reader.hosts[GUID].hostname) == (HELD, "oven")


def test_each_command_gives_its_code_then_its_frame(agent, site):
    agent.write("vnodes/oven.conf", [{"hostname": "oven", "guid": OTHER}])
    since = reach(agent, site, "absent")
    invalid = [{}, {"guid": "12"}, {"guid": OTHER.upper().replace("-", "")}, KILN | {"hostname": "oven"}]
    invalid += [KILN | {"hostname": "o'ven"}, KILN | {"labels": {"hall": "a'b"}}, KILN | {"labels": {"": "a"}}, "{"]
    steps = [
        *[(VNODE, command, payload, "404") for command, payload in [("get", None), ("update", KILN), ("remove", None)]],
        *[("vnode", f"{command} kiln.lan", bad, "400") for command in ("add", "test") for bad in invalid],
        ("vnode", "add a=b", KILN, "400"),
        ("vnode", "test kiln.lan", KILN, "202"),
        ("vnode", "userconfig kiln.lan", KILN, "200"),
        *[("vnode", "add kiln.lan", KILN, "202 create running")] * 2,
        (VNODE, "update", KILN, "202"),
        *[(VNODE, "update", bad, "400") for bad in invalid],
        (VNODE, "update", {"guid": GUID.replace("-", "")}, "202 create running"),
        *[(VNODE, command, None, "501") for command in ("enable", "disable", "restart")],
        ("vnode:oven", "remove", None, "405"),
        (VNODE, "remove", None, "200 delete"),
    ]
    for id, command, payload, told in steps:
        assert agent.config(id, command, payload).code == int(told[:3]), (id, command, payload)
        agent.wait(lambda told=told: story(agent, since, VNODE).endswith(told), told)
    assert story(agent, since, VNODE) == " ".join(step[-1] for step in steps)


def test_a_vnode_cannot_be_removed_while_a_job_in_any_state_names_it(agent, site):
    reach(agent, site, "absent")
    agent.config("vnode", "add kiln.lan", KILN)
    agent.config(NGINX, "add east", job(site, 1, vnode="kiln.lan"))
    assert "nginx:east" in agent.config(VNODE, "test kiln.lan", KILN).json()["message"]
    for command, state in [("get", "accepted"), ("enable", "running"), ("restart", "failed"), ("disable", "disabled")]:
        agent.config(JOB, command)
        agent.becomes(JOB, state)
        assert agent.config(VNODE, "remove").code == 409, state
        if state == "running":
            site.routes.clear()
    assert [agent.config(id, "remove").code for id in (JOB, VNODE)] == [200, 200]


WAITS = [("file", 1), pytest.param("file", None, marks=departs("D7")), pytest.param("saved", 1, marks=departs("D12"))]


@pytest.mark.parametrize(("source", "retry"), WAITS)
def test_a_job_waits_for_its_vnode(agent, site, source, retry):
    config = job(site, 1, retry, name="east", vnode="kiln.lan")
    agent.jobs("nginx", *[config] * (source == "file"))
    agent.saved[JOB] = Saved(json.dumps(config) if source == "saved" else None)
    agent.start().becomes(JOB, "failed", timeout=8)
    assert not site.requests
    agent.config("vnode", "add kiln.lan", KILN)
    agent.chart(CHART, host=GUID, timeout=8)
    agent.becomes(JOB, "running")
