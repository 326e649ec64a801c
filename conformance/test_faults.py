"""Faults of the machine. Each is injected into the plugin alone, or made on a file system of the test's own."""

import contextlib
import json
import random
import struct
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import pytest
from isolation import isolated
from load import answers, collecting, samples, ticks_kept, usage
from targets import Reply, stub_status

DAY = 24 * 3600


class Faults:
    def __init__(self, directory):
        self.file, library = directory / "faults", directory / "faults.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("faults.c")], check=True)
        self.file.touch()
        self.set()
        self.env = {"LD_PRELOAD": str(library), "FAULTS": str(self.file)}

    def set(self, seconds_ahead=0, resolver_hangs=False):
        with self.file.open("r+b") as file:
            file.write(struct.pack("qq", seconds_ahead, resolver_hangs))


@pytest.fixture
def faults(tmp_path):
    return Faults(tmp_path)


@pytest.fixture
def web(serve):
    # Each request needs a new connection, and so a look-up.
    return serve({"/": Reply(stub_status(), headers={"Connection": "close"})})


def fleet(web, count, host="127.0.0.1"):
    return [{"name": f"{host[:4].strip('.')}{n}", "url": f"http://{host}:{web.port}/?{n}"} for n in range(count)]


def mount(*arguments):
    subprocess.run(["mount", *arguments], check=True)


def worked(agent):
    file = agent.lib / "go.d-jobs.json"
    return set(json.loads(file.read_text())["worked"]) if file.exists() else set()


def test_a_clock_that_steps_either_way_costs_no_tick_and_adds_none(agent, web, faults):
    jobs = fleet(web, 5)
    agent.jobs("nginx", *jobs)
    since = collecting(agent.start(env=faults.env), jobs)
    for ahead in (3600, -3600, 3650 * DAY, -3650 * DAY, 0):
        faults.set(seconds_ahead=ahead)
        assert agent.config(f"collector:nginx:{jobs[0]['name']}", "restart").code == 200
        time.sleep(2.2)
    assert f"time={time.gmtime(time.time() + 3650 * DAY).tm_year}-" in agent.log, (
        "the plugin has not seen the clock step"
    )
    collecting(agent, jobs)
    for job in jobs[1:]:
        gaps = [later.at - earlier.at for earlier, later in pairwise(samples(agent, job)) if earlier.at > since]
        assert len(gaps) >= 9 and 0.5 < min(gaps) and max(gaps) < 1.5
    # The daemon makes rates with the time that each sample says has passed.
    passed = [line.split()[-1] for line in agent.lines if line.startswith("BEGIN") and "nginx_1274.req" in line]
    assert all(4e5 < int(microseconds) < 1.6e6 for microseconds in passed[1:]) and len(passed) > 9


@isolated
def test_a_resolver_that_hangs_costs_few_threads_and_only_the_jobs_that_need_it(agent, web, faults):
    well, slow = fleet(web, 10, "kiln.test"), fleet(web, 40, "slow.test")
    agent.jobs("nginx", *well, *slow)
    collecting(agent.start(env=faults.env), well + slow)
    # The first samples come from the checks, between two ticks, and a window must open from a tick.
    since, warm = collecting(agent, well), usage(agent)
    faults.set(resolver_hangs=True)
    agent.wait(lambda: "slow.test" in agent.log, "the cause in the log")
    assert answers(agent, [agent.begin_config(f"collector:nginx:{job['name']}", "get") for job in slow]) == {200}
    assert ticks_kept(agent, well, since, 12) >= 0.95
    assert usage(agent).threads <= warm.threads + 2 * len(slow) + len(well)
    faults.set()
    collecting(agent, slow, timeout=30)

    faults.set(resolver_hangs=True)
    time.sleep(1.5)
    agent.send("QUIT\n")
    assert agent.exit_code(timeout=5) == 0


@isolated
@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_a_state_directory_that_takes_nothing_is_reported_and_written_once_it_does(agent, web, fault):
    mount("-t", "tmpfs", "-o", "size=64k" + (",ro" if fault == "read-only" else ""), "tmpfs", agent.lib)
    with contextlib.suppress(OSError):
        (agent.lib / "filler").write_bytes(bytes(1 << 17))
    jobs = fleet(web, 3)
    agent.jobs("nginx", *jobs)
    collecting(agent.start(), jobs)
    cause = "No space left" if fault == "full" else "Read-only file system"
    agent.wait(lambda: any(cause in line and "go.d-jobs.json" in line for line in agent.log.splitlines()), "the cause")
    assert agent.config("collector:nginx", "add late", {"url": web.url("/?late")}).code == 202
    agent.chart("nginx_late.requests", 3)
    assert agent.log.count("a restart forgets") == 1

    mount("-o", "remount,rw,size=1m", agent.lib)
    assert agent.stop() == 0
    assert worked(agent) == {f"nginx_{job['name']}" for job in jobs} | {"nginx_late"}


def test_a_kill_at_any_moment_leaves_a_whole_state_file_and_no_litter(agent, web):
    moments, known = random.Random(1), set()
    for round in range(40):
        jobs = fleet(web, round + 1)
        agent.jobs("nginx", *jobs)
        agent.start()
        time.sleep(moments.choice((0.02, 0.1, 1.3)) * moments.random())
        agent.kill()
        assert known <= (known := worked(agent))
    collecting(agent.start(), jobs)
    status = subprocess.run([agent.executable, "status"], env=agent.environment(), capture_output=True, text=True)
    assert status.returncode == 0, status.stdout + status.stderr
    assert agent.stop() == 0
    assert len(worked(agent)) == len(jobs)
    assert [file.name for file in agent.lib.iterdir()] == ["go.d-jobs.json"]
