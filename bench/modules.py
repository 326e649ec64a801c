#!/usr/bin/env python3
"""Whole-process cost of each module, on a small target and a large one. See README.md."""

from __future__ import annotations

import argparse
import importlib
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import SUCCESS, CountingAgent, cell, cpu_seconds, mebibytes
from cases import Case

MODULES = sorted(file.stem for file in (Path(__file__).parent / "cases").glob("[!_]*.py"))


class TallyingAgent(CountingAgent):
    """Counts the collections that succeeded too."""

    collections = 0
    _SUCCESS = re.compile(SUCCESS)

    def skim(self, lines: bytes) -> None:
        super().skim(lines)
        self.collections += len(self._SUCCESS.findall(lines))


@contextmanager
def running(path: Path, module: str, case: Case) -> Iterator[TallyingAgent]:
    with tempfile.TemporaryDirectory() as root:
        agent = TallyingAgent(path, Path(root), case.plugin)
        for name, content in case.files.items():
            agent.write(name, content)
        jobs = (job | {"name": f"j{number}", "update_every": case.every} for number, job in enumerate(case.jobs))
        agent.jobs(module, *jobs)
        try:
            agent.start()
            agent.wait(lambda: sum(o.status == "running" for o in agent.objects.values()) >= len(case.jobs), "all", 90)
            yield agent
        finally:
            agent.kill()


def measure(path: Path, module: str, case: Case, seconds: int) -> dict[str, float]:
    with running(path, module, case) as agent:
        assert agent.process
        time.sleep(3 * case.every + (0.9 - time.time()) % 1)
        pid, values, collections = agent.process.pid, agent.values, agent.collections
        cpu = cpu_seconds(pid)
        time.sleep(seconds)
        figures = {"cpu_percent": 100 * (cpu_seconds(pid) - cpu) / seconds, "peak_mib": mebibytes(pid, "VmHWM")}
        due = len(case.jobs) * seconds / case.every
        figures["values"] = (agent.values - values) / due
        return figures | ({"on_time": (agent.collections - collections) / due} if agent.collections else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugins", nargs="+", type=Path, help="Netdata plugins; ratios are to the first")
    parser.add_argument("--only", action="append", choices=MODULES)
    parser.add_argument("--size", action="append", choices=["small", "large"])
    parser.add_argument("--seconds", type=int, default=10, help="a multiple of 10")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()

    for module in options.only or MODULES:
        for size in options.size or ["small", "large"]:
            with getattr(importlib.import_module(f"cases.{module}"), size)() as case:
                rounds = [
                    [measure(path.resolve(), module, case, options.seconds) for path in options.plugins]
                    for _ in range(options.rounds)
                ]
            medians = [{key: statistics.median(run[key] for run in runs) for key in runs[0]} for runs in zip(*rounds)]
            print(module, size)
            for path, figures in zip(options.plugins, medians):
                print(f"  {path.name:18}", *(cell(key, figures, medians[0]) for key in figures), sep="  ", flush=True)


if __name__ == "__main__":
    main()
