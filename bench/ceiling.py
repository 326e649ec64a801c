#!/usr/bin/env python3
"""How much a plugin collects on time, and how it shares out its ticks beyond that. See README.md."""

from __future__ import annotations

import argparse
import re
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from bench import SUCCESS, CountingAgent, Target, Workload, cell, cpu_seconds, job, mebibytes, serving

# One job of each ladder, and the numbers of jobs to try.
LADDERS = {
    "series": (Workload("prometheus", 1, 10_000), [100, 200, 300, 500]),
    "jobs": (Workload("nginx", 1, 7), [5_000, 15_000, 18_000]),
}


class AttendingAgent(CountingAgent):
    """Counts each job's successful collections too."""

    _SUCCESS = re.compile(rb"_(j\d+)" + SUCCESS)

    def __init__(self, binary: Path, root: Path) -> None:
        super().__init__(binary, root)
        self.successes: Counter[bytes] = Counter()

    def skim(self, lines: bytes) -> None:
        super().skim(lines)
        if b"_data_collection_status" in lines:
            self.successes.update(self._SUCCESS.findall(lines))

    def tally(self) -> tuple[int, Counter[bytes]]:
        with self._lock:
            return self.values, self.successes.copy()


def measure(path: Path, workload: Workload, target: Target, jobs: int, seconds: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as root:
        agent = AttendingAgent(path, Path(root))
        agent.jobs(workload.module, *(job(workload, target, number) for number in range(jobs)))
        try:
            began = time.monotonic()
            process = agent.start().process
            assert process
            agent.wait(lambda: len(agent.successes) >= jobs, "a collection of every job", 180)
            started = time.monotonic() - began
            time.sleep(3 + (0.98 - time.time()) % 1)
            cpu, (values, before) = cpu_seconds(process.pid), agent.tally()
            time.sleep(seconds)
            cpu, (more_values, after) = cpu_seconds(process.pid) - cpu, agent.tally()
            kept = [(after[name] - before[name]) / seconds for name in after]
            return {
                "start_s": started,
                "values_per_s": (more_values - values) / seconds,
                "on_time": statistics.mean(kept),
                "worst_job": min(kept),
                "best_job": max(kept),
                "reported": len(set(re.findall(r"skipping collections.* job=(j\d+)", agent.log))),
                "cpu_percent": 100 * cpu / seconds,
                "peak_mib": mebibytes(process.pid, "VmHWM"),
            }
        finally:
            agent.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", type=Path)
    parser.add_argument("--only", action="append", choices=LADDERS)
    parser.add_argument("--jobs", action="append", type=int, help="in the place of the usual steps; may be repeated")
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    for name in options.only or LADDERS:
        workload, steps = LADDERS[name]
        with serving(workload, options.seed) as target:
            for jobs in options.jobs or steps:
                figures = measure(options.plugin.resolve(), workload, target, jobs, options.seconds)
                print(f"{name} {jobs:6}", *(cell(key, figures, figures) for key in figures), sep="  ", flush=True)


if __name__ == "__main__":
    main()
