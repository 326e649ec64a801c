"""Ownership, replacement, isolation and retries."""

import json
import random
import signal
import time
from itertools import pairwise

import pytest
import test_dyncfg
from targets import Reply, stub_status
from test_dyncfg import CHART, HELD, JOB, NGINX, PAGE, collecting, departs, job, reach, stopped, story

site = test_dyncfg.site


def watching(agent):
    """Starts with a watched folder under each root, so that user and stock files can offer the same job."""
    agent.modules("nginx")
    for root in (agent.user, agent.stock):
        (root / "watched").mkdir()
    agent.start("-w", f"{agent.user}/watched/*.conf", "-w", f"{agent.stock}/watched/*.conf")
    agent.becomes(NGINX, "accepted")
    return agent


def offer(agent, site, source, page):
    """Offers the job from a watched file, with a second job that shows when the file has been read."""
    jobs = [job(site, page, name="east", module="nginx"), job(site, 0, name=f"{source}{page}", module="nginx")]
    file = agent.write("watched/nginx.conf", jobs, stock=source == "stock")
    agent.chart(f"nginx_{source}{page}.connections", samples=2)
    return file


def test_a_stronger_source_takes_the_name_and_a_removed_override_revives_nothing(agent, site):
    watching(agent)
    for page, source in enumerate(["stock", "user"], 1):
        offer(agent, site, source, page)
        assert (collecting(agent), agent.objects[JOB].source_type) == (page, source)
    agent.config(JOB, "update", job(site, 3))
    assert (collecting(agent), agent.objects[JOB].source_type) == (3, "dyncfg")
    agent.config(JOB, "remove")
    assert (stopped(agent), agent.status(JOB)) == (True, "absent")


@departs("D15")
def test_a_withdrawn_owner_yields_to_the_next_best_source(agent, site):
    offer(watching(agent), site, "stock", 1)
    offer(agent, site, "user", 2).unlink()
    agent.becomes(f"{NGINX}:user2", "absent")
    agent.chart(CHART)
    assert (collecting(agent), agent.objects[JOB].source_type) == (1, "stock")


@pytest.mark.parametrize(("source", "state", "weaker"), [("user", "failed", "stock"), ("dyncfg", "disabled", "user")])
def test_an_owner_that_is_not_running_keeps_the_name(agent, site, source, state, weaker):
    watching(agent)
    if source == "user":
        offer(agent, site, "user", "down")
    else:
        agent.config(NGINX, "add east", job(site, "down"))
    agent.becomes(JOB, "failed")
    if state == "disabled":
        agent.config(JOB, "disable")
    offer(agent, site, weaker, 1)
    assert (agent.status(JOB), agent.objects[JOB].source_type, site.seen("/1")) == (state, source, [])


@departs("D15")
def test_alternatives_are_tried_in_written_order_until_one_passes(agent, site):
    names = [f"j{n}" for n in range(10)]
    agent.jobs("nginx", *[job(site, page, None, name=name) for name in names for page in ("down", 1, 2)], stock=True)
    agent.start().wait(lambda: all(agent.charts(f"nginx_{name}.") for name in names), "every job", timeout=8)
    assert collecting(agent, "j0") == 1
    assert not site.seen("/2")


def test_the_incumbent_collects_while_its_replacement_probes_and_never_after(agent, site):
    reach(agent, site, "running")
    call = agent.begin_config(JOB, "update", job(site, "hang"))
    agent.wait(lambda: site.seen("/hang"), "the probe")
    chart = agent.chart(CHART, samples=3)
    assert (chart.last, chart.times_obsoleted, call.results) == ({"active": 1}, 0, [])
    site.released.set()
    assert (agent.result(call).code, collecting(agent), chart.times_obsoleted) == (200, HELD, 1)
    values = [sample.values["active"] for sample in chart.samples]
    assert values == sorted(values)


@pytest.mark.parametrize("stuck", [False, True])
def test_the_old_charts_are_obsoleted_before_the_replacement_writes(agent, site, stuck):
    agent.jobs("prometheus", job(site, "connections", name="east"))
    agent.start().chart("prometheus_east.connections")
    site.routes["/connections"], before = Reply(site.routes["/connections"], hang=stuck), len(site.requests)
    agent.wait(lambda: len(site.requests) > before, "a collection")
    assert agent.config("collector:prometheus:east", "update", job(site, "successor")).code == 200
    site.released.set()
    agent.chart("prometheus_east.successor", samples=2)
    old, new = ([n for n, line in enumerate(agent.lines) if f"_east.{m}" in line] for m in ("connections", "successor"))
    assert "obsolete" in agent.lines[old[-1]] and old[-1] < new[0]


def test_stuck_probes_delay_neither_the_commands_nor_the_samples_of_other_jobs(agent, site):
    reach(agent, site, "running")
    for n in range(40):
        agent.config(NGINX, f"add stuck{n}", job(site, "hang"))
    stuck = [agent.begin_config(f"{NGINX}:stuck{n}", "enable") for n in range(40)]
    agent.wait(lambda: len(site.seen("/hang")) >= 40, "all the probes")
    calls = [agent.begin_config(NGINX, "add west", job(site, 2))]
    calls += [agent.begin_config(f"{NGINX}:west", command) for command in ("enable", "restart")]
    assert [agent.result(call, timeout=5).code for call in calls] == [202, 200, 200]
    assert collecting(agent, "west") == 2
    assert max(b.at - a.at for a, b in pairwise(agent.chart(CHART, samples=2).samples)) < 3.5
    assert not any(call.results for call in stuck)


def test_commands_on_one_job_wait_their_turn_and_a_cancelled_one_never_runs(agent, site):
    since = reach(agent, site, "accepted", url=site.url("/hang"))
    steps = [("enable", None), ("disable", None), ("remove", None), ("restart", None), ("update", job(site, 2))]
    calls = [agent.begin_config(JOB, *step) for step in [*steps, ("enable", None)]]
    agent.wait(lambda: site.requests, "the probe")
    agent.cancel(calls[2])
    agent.result(calls[2])
    assert (stopped(agent), story(agent, since)) == (True, "499")
    site.released.set()
    agent.result(calls[-1])
    assert collecting(agent) == 2
    turns = ["200 status running", "200 status disabled", "405 status disabled", "200 status disabled"]
    assert story(agent, since) == " ".join(["499", *turns, "200 status running"])


def test_a_reload_does_not_wait_for_a_stuck_probe(agent, site):
    reach(agent, site, "running", "user")
    chart = agent.charts()[CHART]
    agent.config(NGINX, "add west", job(site, "hang"))
    call = agent.begin_config(f"{NGINX}:west", "enable")
    agent.wait(lambda: site.seen("/hang"), "the probe")
    agent.saved.clear()
    agent.echoes = True
    agent.signal(signal.SIGHUP)
    assert agent.result(call, timeout=8).code in (499, 503)
    agent.wait(lambda: chart.times_obsoleted, "the old run to end")
    site.released.set()
    assert (collecting(agent), stopped(agent, "west"), len(call.results), agent.alive) == (1, True, 1, True)


@pytest.mark.parametrize("source, retry", [("user", 1), ("stock", 1), pytest.param("user", None, marks=departs("D7"))])
def test_a_job_whose_target_comes_up_late_starts_by_itself(agent, site, source, retry):
    agent.jobs("nginx", job(site, "late", retry, name="east"), stock=source == "stock")
    agent.start().wait(lambda: len(site.requests) >= 2, "a second probe", timeout=6)
    site.routes["/late"] = stub_status(5)
    assert (collecting(agent), agent.status(JOB), agent.objects[JOB].source_type) == (5, "running", source)


@departs("D7")
@pytest.mark.parametrize("source", ["stock", "dyncfg"])
def test_a_job_that_has_worked_is_retried(agent, site, source):
    reach(agent, site, "running", source, retry=None)
    site.routes["/1"] = Reply(status=503)
    assert (agent.config(JOB, "restart").code, stopped(agent)) == (422, True)
    site.routes["/1"], agent.echoes = stub_status(5), True
    assert agent.chart(CHART, timeout=10).last == {"active": 5}


@pytest.mark.parametrize("inherited", [0, pytest.param(1, marks=departs("D7"))])
def test_a_zero_and_a_stock_guess_are_not_retried_and_a_number_is_the_interval(agent, site, inherited):
    jobs = [job(site, "never", 0, name="never"), job(site, "slow", 3, name="slow")]
    agent.jobs("nginx", json.dumps({"autodetection_retry": inherited, "jobs": jobs}))
    agent.jobs("prometheus", job(site, "guess", None, name="guess"), stock=True)
    agent.start().wait(lambda: all(site.seen(path) for path in ("/never", "/slow", "/guess")), "the first probes")
    agent.echoes = False
    agent.wait(lambda: len(site.seen("/slow")) >= 3, "two retries")
    assert all(1.5 < b.at - a.at < 6 for a, b in pairwise(site.seen("/slow")))
    assert (len(site.seen("/never")), len(site.seen("/guess"))) == (1, 1)


@pytest.mark.parametrize(("command", "status"), [("disable", "disabled"), ("remove", "absent"), ("update", "running")])
def test_a_command_cancels_the_pending_retry(agent, site, command, status):
    reach(agent, site, "failed", url=site.url("/late"), retry=1)
    agent.wait(lambda: len(site.requests) >= 2, "a retry")
    agent.config(JOB, command, job(site, 2) if command == "update" else None)
    site.routes["/late"], probes = stub_status(5), len(site.seen("/late"))
    time.sleep(3)
    assert (len(site.seen("/late")), agent.status(JOB)) == (probes, status)


@pytest.mark.parametrize("module", PAGE)
def test_a_job_outlasts_an_outage_and_keeps_its_charts(agent, site, module):
    agent.jobs(module, job(site, PAGE[module], name="east"))
    chart = agent.start().chart(f"{module}_east.connections")
    routes, site.routes, before = site.routes, {}, len(site.requests)
    agent.wait(lambda: len(site.requests) >= before + 3, "failed collections")
    assert not [s for s in chart.samples if s.at > site.requests[before + 1].at and any(s.values.values())]
    site.routes = routes
    site.drop_connections()
    assert list(agent.chart(chart.id, samples=2).last.values()) == [1]
    assert (chart.times_obsoleted, agent.status(f"collector:{module}:east")) == (0, "running")


@pytest.mark.parametrize("module", ["nginx", pytest.param("prometheus", marks=departs("D13"))])
def test_the_status_and_duration_charts_follow_the_job(agent, site, module):
    site.routes["/slow"] = Reply(site.routes[f"/{PAGE[module]}"], delay=0.2)
    agent.jobs(module, job(site, "slow", name="east"))
    agent.start().chart(f"{module}_east.connections")
    prefix = f"netdata.go_d_{module}_east_data_collection_"
    status, duration = (agent.chart(prefix + name, samples=2, timeout=6) for name in ("status", "duration"))
    assert (status.context, status.last) == ("netdata.plugin_data_collection_status", {"success": 1, "failed": 0})
    assert (duration.context, duration.units) == ("netdata.plugin_data_collection_duration", "ms")
    assert status.labels["_collect_job"] == "east" and 190 <= duration.last["duration"] < 5000
    site.routes.clear()
    agent.wait(lambda: status.last == {"success": 0, "failed": 1}, "the failure to show")
    agent.config(f"collector:{module}:east", "disable")
    agent.wait(lambda: not agent.charts(prefix), "both charts to go")


@departs("D14")
def test_the_first_collection_does_not_wait_for_the_interval(agent, site):
    reach(agent, site, "running")
    chart = agent.charts()[CHART]
    agent.config(JOB, "update", job(site, 2, update_every=600))
    agent.wait(lambda: chart.last == {"active": 2}, "a sample", timeout=5)


@departs("D14")
def test_jobs_are_spread_over_their_interval(agent, site):
    agent.jobs("nginx", *[job(site, 1, name=f"j{n}", update_every=3) for n in range(16)])
    agent.start().chart("nginx_j0.connections", samples=4, timeout=20)
    samples = [agent.charts()[f"nginx_j{n}.connections"].samples for n in range(16)]
    assert all(series[-1].at - series[-2].at == pytest.approx(3, abs=0.9) for series in samples)
    assert len({round(series[-1].at - samples[0][-1].at) % 3 for series in samples}) > 1


def predict(state, page, command, new_page):
    """The code, state and page that follow a command."""
    if command == "add":
        return 202, "accepted", new_page
    refusal = {("update", "accepted"): 403, ("restart", "accepted"): 405, ("restart", "disabled"): 405}
    if state == "absent" or (command, state) in refusal:
        return refusal.get((command, state), 404), state, page
    page = new_page if command == "update" else page
    if command in ("disable", "remove") or (command, state) == ("update", "disabled"):
        return 200, "absent" if command == "remove" else "disabled", page
    return (422 if command == "restart" else 200, "failed", page) if page == "down" else (200, "running", page)


@pytest.mark.parametrize("overlap", [False, pytest.param(True, marks=departs("D2", always=False))])
def test_random_commands_end_as_their_answers_say(agent, site, overlap):
    """Every command is sent in every state. Jobs always overlap; commands on one job only with `overlap`."""
    reach(agent, site, "absent")
    chance, jobs, calls, codes = random.Random(107), dict.fromkeys("abcde", ("absent", None)), [], []
    commands = ["add", "enable", "enable", "enable", "update", "update", "restart", "restart", "disable", "remove"]
    for n in range(200):
        name, page = chance.choice("abcde"), chance.choice([n, n, "down"])
        command = chance.choice(commands + ["add"] * 20 * (jobs[name][0] == "absent"))
        target = (NGINX, f"add {name}") if command == "add" else (f"{NGINX}:{name}", command)
        for earlier in [call for call in calls if call.id == f"{NGINX}:{name}" and not overlap]:
            agent.result(earlier)
        calls.append(agent.begin_config(*target, job(site, page) if command in ("add", "update") else None))
        code, *jobs[name] = predict(*jobs[name], command, page)
        codes.append(code)
    assert [agent.result(call).code for call in calls] == codes
    for name, (state, page) in jobs.items():
        if state == "accepted":  # What ran before the `add` may still collect, but not past a `disable`.
            assert (agent.status(f"{NGINX}:{name}"), agent.config(f"{NGINX}:{name}", "disable").code) == (state, 200)
            state = "disabled"
        assert collecting(agent, name) == page if state == "running" else stopped(agent, name)
        assert agent.status(f"{NGINX}:{name}") == state
        assert state == "absent" or agent.config(f"{NGINX}:{name}", "get").json()["url"] == site.url(f"/{page}")
    assert {len(call.results) for call in calls} == {1}
