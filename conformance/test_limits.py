"""Each row of docs/limits.md has a case, which takes its figure from there.

`Trial`, `case` and `tries` are shared with the test_limits_*.py files, which hold the cases.
"""

import contextlib
import importlib
import itertools
import os
import re
import resource
import socketserver
from pathlib import Path

import pytest
from agent import Agent
from load import usage
from targets import Reply
from test_dns_query import running
from wire import Reader, split

MIB = 1 << 20
# How many times a limit is far above it, where the input cannot be endless.
FAR = 10
# The kernel ends a plugin that takes this much, so that a broken limit cannot exhaust the machine.
BACKSTOPS = {resource.RLIMIT_DATA: 2048 * MIB, resource.RLIMIT_CPU: 60}
PATIENCE = 120
# The modules that have no `timeout`.
UNTIMED = {"filecheck", "snmp"}
HERE = Path(__file__).parent


def stated(table):
    """The first figure of each row, by its area and subject."""
    rows = {}
    for area, what, limit in re.findall(r"(?m)^\| (?!Area|---)(.+?) \| (.+?) \| (.+?) \|", table):
        figure = re.search(r"([\d,]+)(?: ([KM])iB)?", limit)
        value = int(figure[1].replace(",", "")) * {None: 1, "K": 1024, "M": MIB}[figure[2]] if figure else 0
        rows[f"{area}: {what}".replace("`", "")] = value
    return rows


ROWS, TRIED = stated((HERE.parent / "docs/limits.md").read_text()), set()


class Limit(int):
    """A row's figure, with the most memory and CPU time that the plugin may take in its case."""

    mib: int
    seconds: int


def case(row, *values, mib=40, seconds=5, variant=""):
    """The parameters of a case. The first is its `limit`."""
    TRIED.add(row)
    limit = Limit(ROWS.get(row, 0))
    limit.mib, limit.seconds = mib, seconds
    return pytest.param(limit, *values, id="-".join(re.findall(r"\w+", f"{row} {variant}")))


def tries(row, **caps):
    return pytest.mark.parametrize("limit", [case(row, **caps)])


def endless(piece, head=b""):
    return itertools.chain([head or piece], itertools.repeat(piece * (65536 // len(piece) + 1)))


def flood(piece=b" ", head=b""):
    """A route whose body never ends."""
    return lambda _: Reply(endless(piece, head))


def hollow(path):
    """Makes a file 16 GiB long, in no room."""
    os.truncate(path, 16 << 30)
    return path


class Skimmer(Reader):
    """Reading all of a huge output would take far longer than writing it. So charts whose ids start with `prefixes` are
    only noted as they are collected, and a result's lines are not split into words."""

    prefixes, is_skimming, collected = (), False, None

    def feed(self, line):
        if self._result:
            return self._result_line(line, split(line[:40]))
        if line.startswith(("CHART ", "BEGIN ")) and self.prefixes:
            id = line.split(" ", 3)[2 if line.startswith("SLOT:", 6) else 1].strip("'\n")
            self.is_skimming = id.startswith(self.prefixes)
            if self.is_skimming and line[0] == "B":
                self.collected.add(id)
        if not (self.is_skimming and line.startswith(("CHART", "CLABEL", "DIMENSION", "BEGIN", "SET", "END"))):
            super().feed(line)


class Trial(Agent):
    """A plugin under the backstops. What is called `below` must work in silence, and what is called `above` not."""

    def __init__(self, plugin, root, server, cleanup):
        super().__init__(plugin, root)
        self.server, self.cleanup = server, cleanup
        self.reader = Skimmer(self._on_config, self._on_result)
        self.jobs("portcheck", {"name": "bystander", "host": "127.0.0.1", "ports": [server.port]})

    def start(self, *args, **options):
        super().start(*args, **options)
        for kind, most in BACKSTOPS.items():
            resource.prlimit(self.process.pid, kind, (most, most))
        return self

    def wait(self, condition, what="the condition", timeout=PATIENCE):
        def holds():
            assert self.alive, f"the plugin has ended\n{self.log[-1200:]}"
            return condition()

        return super().wait(holds, what, PATIENCE)

    def url(self, route):
        path = f"/{len(self.server.routes)}"
        self.server.routes[path] = route
        return self.server.url(path)

    def listen(self, talk):
        """The port of a server that gives each connection to `talk`."""

        def handle(client, *_):
            with contextlib.suppress(OSError):
                talk(client)

        return self.cleanup.enter_context(running(socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle)))

    def once(self, module, **jobs):
        """Writes jobs that are tried once, and never run out of time."""
        usual = {"update_every": 600, "autodetection_retry": 600} | ({} if module in UNTIMED else {"timeout": PATIENCE})
        self.jobs(module, *({"name": name} | usual | options for name, options in jobs.items()))
        return self

    def value(self, id):
        """What the chart holds, once it has been collected."""
        return self.wait(lambda: (chart := self.reader.charts.get(("", id))) and chart.last, f"a sample of {id}")

    def skim(self, *prefixes):
        self.reader.prefixes, self.reader.collected = prefixes, set()

    def skimmed(self, count):
        """The ids of the skimmed charts, once there are at least so many."""
        self.wait(lambda: len(self.reader.collected) >= count, f"{count} charts")
        self.goes_on()
        return self.reader.collected

    def tells(self, *parts):
        def lines():
            return [line for line in self.log.splitlines() if all(part in line for part in parts)]

        return self.wait(lines, f"a line of the log with {parts}")[0]

    def goes_on(self):
        assert self.chart(f"portcheck_bystander.port_{self.server.port}_status").last["success"] == 1

    def judge(self, limit):
        self.goes_on()
        assert self.config("collector:portcheck:bystander", "get").code == 200
        # Whether a large collection counts as blocking depends on the machine's load.
        complaints = re.findall(r"level=(?:warn|error) (.*) job=below\b", self.log)
        assert not [it for it in complaints if "blocking its thread" not in it]
        times = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(") ")[2].split()[11:13]
        mib, seconds = usage(self).peak_mib, sum(map(int, times)) / os.sysconf("SC_CLK_TCK")
        print(f"the plugin took {mib:.0f} MiB of {limit.mib}, and {seconds:.2f} s of {limit.seconds}")
        assert mib < limit.mib and seconds < limit.seconds


@pytest.fixture
def agent(plugin, tmp_path, serve, limit):
    """After the case, another job must still be collected, and the plugin must have kept within the case's caps."""
    with contextlib.ExitStack() as cleanup:
        agent = Trial(plugin, tmp_path, serve(), cleanup)
        cleanup.callback(agent.kill)
        yield agent
        if agent.process:
            agent.judge(limit)


def test_each_row_has_a_case_and_each_case_a_row():
    for file in HERE.glob("test_limits_*.py"):
        importlib.import_module(file.stem)
        assert file.name in (HERE.parent / ".ci/conformance.txt").read_text().split()
    assert TRIED == set(ROWS)
