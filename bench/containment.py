#!/usr/bin/env python3
"""What jobs that block, spin or panic cost the healthy ones beside them. See README.md."""

from __future__ import annotations

import argparse
import math
import re
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "conformance"))

from agent import Call
from skimming import SkimmingAgent
from wire import Result

HEALTHY = 200
FAULTS = ("block", "spin", "panic")
CALLS_PER_SECOND = 50
LEAST_KEPT, MOST_P99_MS = 0.99, 100


class TimingAgent(SkimmingAgent):
    """Notes when samples and answers arrive."""

    _SAMPLE = re.compile(rb"^BEGIN '?actor_(well\d+)\.", re.M)

    def __init__(self, binary: Path, root: Path) -> None:
        super().__init__(binary, root, "unruly")
        # The seconds of the wall clock in which each healthy job delivered.
        self.seconds: defaultdict[bytes, set[int]] = defaultdict(set)
        self.answered: dict[str, float] = {}

    def skim(self, lines: bytes) -> None:
        second = int(time.time())
        for job in self._SAMPLE.findall(lines):
            self.seconds[job].add(second)

    def _on_result(self, uid: str, result: Result) -> None:
        self.answered[uid] = time.monotonic()
        super()._on_result(uid, result)


@contextmanager
def plugin(path: Path, bad: int) -> Iterator[TimingAgent]:
    """Gives it once every job collects. The bad jobs are spread evenly among the others."""
    jobs = [{"name": f"well{n}"} for n in range(HEALTHY)] + [{"name": "edited"}]
    jobs += [{"name": f"well{n * HEALTHY // bad}-bad", "cue": "bad"} for n in range(bad)]
    with tempfile.TemporaryDirectory() as root:
        agent = TimingAgent(path, Path(root))
        agent.jobs("actor", *jobs)
        try:
            agent.start()
            agent.wait(lambda: sum(len(seconds) > 2 for seconds in agent.seconds.values()) == HEALTHY, "all jobs")
            yield agent
        finally:
            agent.kill()


def measure(path: Path, fault: str, bad: int, seconds: int) -> dict[str, float]:
    with plugin(path, bad) as agent:
        first = int(time.time()) + 1
        calls: list[Call] = []
        for number in range(seconds * CALLS_PER_SECOND):
            time.sleep(max(0, first + number / CALLS_PER_SECOND - time.time()))
            if number == CALLS_PER_SECOND // 2:
                (agent.root / "bad.collection").write_text(fault)
            # Each of these runs collector code, and so needs one of the threads that the bad jobs take.
            command = ("get", "schema", "restart")[number % 3]
            calls.append(agent.begin_config("collector:actor:edited", command))
        refused = sum(agent.result(call).code != 200 for call in calls)
        if agent.log.count("cue: bad.collection") < bad:
            raise SystemExit("not every bad job went bad")
        due = set(range(first, first + seconds))
        kept = agent.wait(lambda: sum(len(due & delivered) for delivered in agent.seconds.values()))
        waits = sorted(1000 * (agent.answered[call.uid] - call.sent) for call in calls)
    p50, p99 = (waits[math.ceil(share * len(waits)) - 1] for share in (0.5, 0.99))
    return {"kept": kept / (HEALTHY * seconds), "p50_ms": p50, "p99_ms": p99, "max_ms": waits[-1], "refused": refused}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", type=Path, help="the example `unruly`")
    parser.add_argument("--only", action="append", choices=FAULTS)
    parser.add_argument("--bad", action="append", type=int, help="how many jobs go bad; 1 and 64 by default")
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()

    for fault in options.only or FAULTS:
        for bad in options.bad or (1, 64):
            figures = measure(options.plugin.resolve(), fault, bad, options.seconds)
            is_met = figures["kept"] >= LEAST_KEPT and figures["p99_ms"] <= MOST_P99_MS and not figures["refused"]
            cells = (f"{key}={value:.4g}" for key, value in figures.items())
            print(f"{fault:5} {bad:3}", *cells, "ok" if is_met else "SHORT", sep="  ", flush=True)


if __name__ == "__main__":
    main()
