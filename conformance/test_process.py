"""Start, stop, signals and stdin."""

import signal
import subprocess
import time

import pytest
from agent import Agent
from targets import Reply

BODY = "# TYPE kiln_heat_celsius gauge\nkiln_heat_celsius 912.25\n"
JOB = "collector:prometheus:east"
CHART = "prometheus_east.kiln_heat_celsius"


@pytest.fixture
def kiln(serve):
    return serve({"/": BODY})


@pytest.fixture
def running(agent, kiln):
    agent.jobs("prometheus", {"name": "east", "url": kiln.url()})
    agent.start().chart(CHART)
    return agent


def test_a_file_job_is_announced_enabled_and_charted(running):
    chart = running.chart(CHART)
    assert chart.last == {"kiln_heat_celsius": 912.25}
    assert (chart.plugin, chart.module, chart.labels) == ("go.d", "prometheus", {"_collect_job": "east"})
    job = running.objects[JOB]
    assert (job.status, job.type, job.path, job.source_type) == ("running", "job", "/collectors/go.d/Jobs", "user")


def test_a_job_waits_for_the_daemon_to_enable_it(agent, kiln):
    agent.echoes = False
    agent.jobs("prometheus", {"name": "east", "url": kiln.url()})
    agent.start().becomes(JOB, "accepted")
    time.sleep(2)
    assert not kiln.requests
    assert agent.config(JOB, "enable").code == 200
    agent.chart(CHART)


def test_the_first_argument_is_a_floor_for_the_interval(agent, kiln):
    agent.jobs("prometheus", {"name": "east", "url": kiln.url()})
    chart = agent.start(every=2).chart(CHART, samples=3)
    assert chart.update_every == 2
    assert chart.samples[2].at - chart.samples[1].at == pytest.approx(2, abs=0.7)


def test_the_executable_gives_the_plugin_its_name(plugin, tmp_path, kiln):
    other = Agent(plugin, tmp_path, name="other")
    other.jobs("prometheus", {"name": "east", "url": kiln.url()})
    try:
        assert other.start().chart(CHART).plugin == "other"
        assert other.objects[JOB].path == "/collectors/other/Jobs"
    finally:
        other.kill()


def test_version(agent):
    done = subprocess.run([agent.executable, "--version"], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("go.d.plugin, version: ")


def test_a_disabled_plugin_says_so_and_exits(agent):
    agent.write("go.d.conf", "enabled: no\n")
    assert agent.start().exit_code() == 0
    assert agent.reader.disabled


def test_one_module_and_job_can_be_chosen(agent, kiln):
    agent.jobs("prometheus", {"name": "east", "url": kiln.url()}, {"name": "west", "url": kiln.url()})
    agent.start("-m", "prometheus", "-j", "east").chart(CHART, samples=2)
    assert not agent.charts("prometheus_west")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly_and_leaves_the_charts(running, number):
    running.signal(number)
    assert running.exit_code() == 0
    assert CHART in running.charts()


def test_quit_with_a_newline(running):
    running.send("QUIT\n")
    assert running.exit_code() == 0


@pytest.mark.departs("D1")
@pytest.mark.parametrize("last_words", ["QUIT", ""])
def test_the_daemons_own_goodbye_is_a_clean_stop(running, last_words):
    running.send(last_words)
    running.close_stdin()
    assert running.exit_code(timeout=2) == 0


def test_it_stops_in_time_with_a_request_in_flight(agent, kiln):
    agent.jobs("prometheus", {"name": "east", "url": kiln.url(), "timeout": 100})
    agent.start().chart(CHART)
    kiln.routes["/"] = Reply(hang=True)
    before = len(kiln.requests)
    agent.wait(lambda: len(kiln.requests) > before)
    agent.signal(signal.SIGTERM)
    assert agent.exit_code(timeout=2) == 0


@pytest.mark.departs("D2")
@pytest.mark.parametrize(
    "noise",
    ["SOMETHING_NEW 1 2\n", "FUNCTION_CANCEL\n", "FUNCTION_PAYLOAD abc 10\n{}\nFUNCTION_PAYLOAD_END\n", b"\xff\xfe\n"],
    ids=["keyword", "cancel", "payload", "bytes"],
)
def test_a_line_that_makes_no_sense_is_skipped(running, noise):
    running.send(noise)
    assert running.result(running.begin_config(JOB, "get"), timeout=3).code == 200


def test_an_unknown_function_is_404(running):
    result = running.call("nothing:here")
    assert (result.code, result.json()["status"]) == (404, 404)


def test_an_oversized_payload_is_refused_and_the_stream_stays_in_step(running):
    assert running.config(JOB, "update", '{"url": "' + "x" * (21 << 20) + '"}').code == 413
    assert running.config(JOB, "get").code == 200


def test_every_call_in_a_burst_gets_exactly_one_result(running):
    calls = [running.begin_config(JOB, "schema") for _ in range(300)]
    for call in calls[::3]:
        running.cancel(call)
    running.wait(lambda: all(call.results for call in calls))
    running.chart(CHART, samples=2)
    assert {len(call.results) for call in calls} == {1}
    assert {call.results[0].code for call in calls} <= {200, 499}


def test_reload_keeps_the_process_and_rereads_the_jobs(running, kiln):
    running.jobs("prometheus", {"name": "west", "url": kiln.url()})
    running.signal(signal.SIGHUP)
    running.chart("prometheus_west.kiln_heat_celsius")
    running.wait(lambda: CHART not in running.charts(), "the old job's charts to go")
    assert running.alive


def test_a_storm_of_reloads_ends_with_one_instance_of_the_job(running, kiln):
    for _ in range(20):
        running.signal(signal.SIGHUP)
        time.sleep(0.03)
    running.chart(CHART, samples=3)
    before = len(kiln.requests)
    running.chart(CHART, samples=4)
    assert 3 <= len(kiln.requests) - before <= 5


def test_a_stalled_daemon_loses_no_answer(agent, serve):
    body = "".join(f"# TYPE m{i}_bytes gauge\nm{i}_bytes {i}\n" for i in range(1500))
    agent.jobs("prometheus", {"name": "east", "url": serve({"/": body}).url()})
    agent.start().chart("prometheus_east.m0_bytes")
    agent.reading.clear()
    time.sleep(3)
    calls = [agent.begin_config(JOB, "get") for _ in range(20)]
    time.sleep(1)
    agent.reading.set()
    assert [agent.result(call).code for call in calls] == [200] * 20
    agent.chart("prometheus_east.m1499_bytes", samples=2)


def test_logs_are_logfmt_on_stderr(agent, kiln):
    agent.jobs("prometheus", {"name": "east", "url": kiln.url("/missing")})
    agent.start().becomes(JOB, "failed")
    lines = agent.wait(lambda: [line for line in agent.log.splitlines() if "job=east" in line and "404" in line])
    assert all(key in lines[0] for key in ("time=", "level=", "msg=", "plugin=go.d", "collector=prometheus"))


@pytest.mark.departs("D5")
@pytest.mark.parametrize("version", ["v1.37.1", "unknown"])
def test_an_old_daemon_gets_only_what_it_understands(agent, kiln, version):
    agent.echoes = False
    kiln.routes["/"] += f'kiln_heat_celsius{{zone="{"z" * 300}"}} 1\n'
    agent.jobs("prometheus", {"name": "east", "url": kiln.url()})
    chart = agent.start(env={"NETDATA_VERSION": version}).chart(CHART, samples=2, timeout=6)
    dimension = chart.dimensions["kiln_heat_celsius"]
    assert not dimension.is_float
    assert chart.last["kiln_heat_celsius"] * dimension.multiplier / dimension.divisor == 912.25
    assert [len(id) <= 199 for id in agent.charts(CHART)] == [True, True]
    assert not [line for line in agent.lines if line.startswith(("CONFIG", "FUNCTION_DEL", "HOST", "PLUGIN_KEEPALIVE"))]


@pytest.mark.departs("D30")
def test_a_changed_file_job_collects_until_its_replacement_has_passed(agent, kiln):
    kiln.routes["/next"] = Reply(BODY, hang=True)
    job = {"module": "prometheus", "name": "east", "url": kiln.url(), "update_every": 1, "timeout": 60}
    file = agent.write("watched/jobs.conf", [job])
    agent.modules("prometheus")
    agent.start("-w", str(file)).chart(CHART)
    file.write_text(file.read_text().replace(kiln.url(), kiln.url("/next")))
    agent.wait(lambda: kiln.seen("/next"), "the probe")
    assert agent.chart(CHART, samples=3, timeout=6).times_obsoleted == 0


@pytest.mark.departs("D30")
def test_a_stuck_probe_does_not_hold_up_reading_the_job(agent, kiln):
    kiln.routes["/"] = Reply(BODY, hang=True)
    agent.jobs("prometheus", {"name": "east", "url": kiln.url(), "timeout": 60})
    agent.start().wait(lambda: kiln.requests, "the probe")
    assert agent.result(agent.begin_config(JOB, "get"), timeout=3).json()["url"] == kiln.url()
