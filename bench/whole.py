#!/usr/bin/env python3
"""What a real Netdata daemon and its plugin cost together. See README.md."""

from __future__ import annotations

import argparse
import json
import tempfile
import time
from pathlib import Path

from bench import WORKLOADS, Target, Workload, cell, cpu_seconds, job, mebibytes, serving

# isort: split
from netdata import Netdata


def processes(root: Path) -> dict[str, int]:
    """The daemon that writes `root` and its plugin."""
    plugin = root / "plugins.d/go.d.plugin"
    [pid] = (
        int(link.parent.name) for link in Path("/proc").glob("[0-9]*/exe") if link.exists() and link.samefile(plugin)
    )
    return {"daemon": int((root / "pid").read_text()), "plugin": pid}


def measure(daemon: Path, path: Path, workload: Workload, target: Target, seconds: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        netdata = Netdata(daemon, path, root, name="go.d", storage="dbengine")
        (root / "stock/go.d/prometheus.profiles/default").mkdir(parents=True)
        netdata.write("etc/go.d.conf", f"default_run: no\nmodules:\n  {workload.module}: yes\n")
        jobs = [job(workload, target, number) for number in range(workload.jobs)]
        netdata.write(f"etc/go.d/{workload.module}.conf", json.dumps({"jobs": jobs}))
        before = target.collections()
        with netdata.started():
            # The daemon goes on writing the new charts' metadata for a while.
            netdata.wait(lambda: target.collections() >= before + 30 // workload.every * workload.jobs, "jobs", 300)
            pids = processes(root)
            time.sleep((0.98 - time.time()) % 1)
            cpu, collections = {name: cpu_seconds(pid) for name, pid in pids.items()}, target.collections()
            time.sleep(seconds)
            cpu = {name: 100 * (cpu_seconds(pid) - cpu[name]) / seconds for name, pid in pids.items()}
            collections = target.collections() - collections
            peaks = {name: mebibytes(pid, "VmHWM") for name, pid in pids.items()}
    return {
        **{f"{name}_cpu_percent": used for name, used in cpu.items()},
        "cpu_percent": sum(cpu.values()),
        "daemon_peak_mib": peaks["daemon"],
        "peak_mib": sum(peaks.values()),
        "on_time": collections / (workload.jobs * seconds / workload.every),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("daemon", type=Path, help="the executable `netdata`")
    parser.add_argument("plugins", nargs="+", type=Path, help="Netdata plugins; ratios are to the first")
    parser.add_argument("--only", action="append", choices=[name for name, work in WORKLOADS.items() if work.jobs])
    parser.add_argument("--seconds", type=int, default=30, help="a multiple of 5")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    for name in options.only or ["exporter", "node_exporter", "nginx"]:
        workload = WORKLOADS[name]
        with serving(workload, options.seed) as target:
            runs = [measure(options.daemon, path, workload, target, options.seconds) for path in options.plugins]
        print(name)
        for path, figures in zip(options.plugins, runs):
            print(f"  {path.name:14}", *(cell(key, figures, runs[0]) for key in figures), sep="  ", flush=True)


if __name__ == "__main__":
    main()
