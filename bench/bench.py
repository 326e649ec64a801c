#!/usr/bin/env python3
"""Whole-process cost of collectors on the same work, in one run. See README.md."""

from __future__ import annotations

import argparse
import gzip
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

CONFORMANCE = Path(__file__).resolve().parent.parent / "conformance"
sys.path.insert(0, str(CONFORMANCE))

from agent import Agent  # noqa: E402
from authority import Authority  # noqa: E402
from exposition import SECONDS, bodies  # noqa: E402
from skimming import SkimmingAgent  # noqa: E402
from targets import free_port  # noqa: E402


@dataclass(frozen=True)
class Workload:
    module: str
    jobs: int
    values: int  # that one collection must deliver
    every: int = 1
    churn: bool = False
    gzip: bool = False
    recording: str = ""  # a real exporter's scrape, in the place of generated ones
    assorted: bool = False  # each job has metrics of its own
    tls: bool = False

    def times(self, scale: int) -> Workload:
        """With more series if it is one job, and else with more jobs."""
        return replace(self, values=self.values * scale) if self.jobs == 1 else replace(self, jobs=self.jobs * scale)


WORKLOADS = {
    "exporter": Workload("prometheus", 1, 10_000),
    "fleet": Workload("prometheus", 100, 1_000, every=5),
    "assorted": Workload("prometheus", 100, 1_000, every=5, assorted=True),
    "exporter_tls": Workload("prometheus", 1, 10_000, tls=True),
    "gzip": Workload("prometheus", 1, 10_000, gzip=True),
    "churn": Workload("prometheus", 1, 10_000, churn=True),
    "node_exporter": Workload("prometheus", 25, 395, recording="node_exporter"),
    "prometheus": Workload("prometheus", 25, 367, recording="prometheus"),
    "nginx": Workload("nginx", 1_000, 7),
    "nginx_tls": Workload("nginx", 1_000, 7, tls=True),
    "httpcheck": Workload("httpcheck", 1_000, 10),
    "idle": Workload("nginx", 0, 0),
}

NGINX = """
daemon off; master_process off; pid {root}/nginx.pid; error_log {root}/nginx.log; worker_rlimit_nofile 20000;
events {{ worker_connections 19900; }}
http {{
  log_format tally ''; access_log off; sendfile on; keepalive_requests 1000000; client_max_body_size 0;
  client_body_temp_path {root}/tmp; proxy_temp_path {root}/tmp; fastcgi_temp_path {root}/tmp;
  uwsgi_temp_path {root}/tmp; scgi_temp_path {root}/tmp;
  map $time_iso8601 $second {{ "~:(\\d\\d)[+-]" $1; }}
  map $http_x_key $number {{ "~^key-(\\d+)$" $1; }}
  server {{
    listen 127.0.0.1:{port} backlog=8192 {tls}; root {root}; default_type "text/plain; version=0.0.4";
    location /prometheus {{ access_log {root}/tally tally; {encoding} try_files $uri /$second =404; }}
    location /nginx {{ access_log {root}/tally tally; stub_status; }}
    location /httpcheck {{ access_log {root}/tally tally; return 200 "ok"; }}
    location /keyed {{
      set $totals "server accepts handled requests\\n 1 1 1 \\nReading: 0 Writing: 1 Waiting: 0 \\n";
      return 200 "Active connections: $number \\n$totals";
    }}
    location /write {{ return 204; }}
  }}
}}
"""
TLS = "ssl; ssl_protocols TLSv1.3; ssl_certificate site; ssl_certificate_key site"


@dataclass
class Target:
    """One nginx that stands for all of a workload's endpoints, and counts the collections."""

    root: Path
    url: str
    pid: int

    def collections(self) -> int:
        return (self.root / "tally").stat().st_size


@contextmanager
def child(*command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env={"PATH": os.environ["PATH"]}
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def pages(workload: Workload, seed: int) -> Iterable[str]:
    """What the target serves in each second of the minute."""
    if not workload.recording:
        return bodies(workload.values, seed, workload.churn)
    file = CONFORMANCE / "recorded" / "prometheus" / f"{workload.recording}.json.gz"
    return [json.loads(gzip.decompress(file.read_bytes()))["body"]] * SECONDS


@contextmanager
def serving(workload: Workload, seed: int) -> Iterator[Target]:
    with tempfile.TemporaryDirectory() as directory:
        root, port = Path(directory), free_port()
        if workload.assorted:
            (root / "prometheus").mkdir()
            for number in range(workload.jobs):
                (root / f"prometheus/{number}").write_text(next(bodies(workload.values, seed + number)))
        elif workload.module == "prometheus":
            for second, body in enumerate(pages(workload, seed)):
                (root / f"{second:02}").write_bytes(gzip.compress(body.encode(), 6) if workload.gzip else body.encode())
        encoding = "add_header Content-Encoding gzip;" if workload.gzip else ""
        if workload.tls:
            Authority(root).issue("site")
        tls, scheme = (TLS, "https") if workload.tls else ("", "http")
        (root / "nginx.conf").write_text(NGINX.format(root=root, port=port, encoding=encoding, tls=tls))
        with child("nginx", "-c", root / "nginx.conf") as nginx:
            time.sleep(0.3)
            yield Target(root, f"{scheme}://127.0.0.1:{port}", nginx.pid)


# The sample of a job's status chart that tells of a success, from the end of the job's name.
SUCCESS = rb"_data_collection_status.*\n(?:SET .*\n)?SET '?success'? (?:= )?1\b"


class CountingAgent(SkimmingAgent):
    """Counts values instead of parsing them."""

    values = 0
    _ABOUT_ITSELF = re.compile(rb"\nBEGIN ['\"]?netdata\..*(?:\nSET .*)*")

    def skim(self, lines: bytes) -> None:
        self.values += lines.count(b"\nSET ") - b"".join(self._ABOUT_ITSELF.findall(lines)).count(b"\nSET ")


def job(workload: Workload, target: Target, number: int) -> dict[str, object]:
    limits = {"max_time_series": 0, "max_time_series_per_metric": 0} if workload.module == "prometheus" else {}
    url = f"{target.url}/{workload.module}/{number}"
    trust = {"tls_ca": str(target.root / "ca.pem")} if workload.tls else {}
    return {"name": f"j{number}", "url": url, "update_every": workload.every, "timeout": 5, **limits, **trust}


@contextmanager
def plugin(path: Path, workload: Workload, target: Target, jobs: int) -> Iterator[CountingAgent]:
    with tempfile.TemporaryDirectory() as root:
        agent = CountingAgent(path, Path(root))
        agent.jobs(workload.module, *(job(workload, target, number) for number in range(jobs)))
        try:
            agent.start()
            yield agent
        finally:
            agent.kill()


@contextmanager
def scraper(kind: str, path: Path, workload: Workload, target: Target) -> Iterator[subprocess.Popen[bytes]]:
    """vmagent, or Prometheus in agent mode, forwarding to a sink that discards."""
    host = target.url.removeprefix("http://")
    targets = [
        {"targets": [host], "labels": {"__metrics_path__": f"/prometheus/{n}", "instance": f"j{n}"}}
        for n in range(workload.jobs)
    ]
    config: dict[str, object] = {
        "scrape_configs": [{"job_name": "bench", "scrape_interval": f"{workload.every}s", "static_configs": targets}]
    }
    with tempfile.TemporaryDirectory() as root:
        file, listen, sink = f"{root}/config.yml", f"127.0.0.1:{free_port()}", f"{target.url}/write"
        if kind == "vmagent":
            flags = [f"-promscrape.config={file}", f"-httpListenAddr={listen}", f"-remoteWrite.url={sink}"]
            flags.append(f"-remoteWrite.tmpDataPath={root}/queue")
        else:
            config["remote_write"] = [{"url": sink}]
            flags = [f"--config.file={file}", f"--web.listen-address={listen}", "--enable-feature=agent"]
            flags.append(f"--storage.agent.path={root}/wal")
        Path(file).write_text(json.dumps(config))
        with child(path, *flags) as process:
            yield process


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime((~pid << 3) | 2)  # the id that clock_getcpuclockid(3) returns


def mebibytes(pid: int, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def steady(pid: int, workload: Workload, target: Target, seconds: int, agent: CountingAgent | None) -> dict[str, float]:
    """Waits for three rounds of collections, then measures."""
    warm, deadline = target.collections() + 3 * workload.jobs, time.monotonic() + 120
    time.sleep(2)
    while target.collections() < warm:
        if time.monotonic() > deadline:
            raise SystemExit("it does not collect")
        time.sleep(0.05)
    time.sleep((0.9 - time.time()) % 1)
    cpu, collections, values = cpu_seconds(pid), target.collections(), agent.values if agent else 0
    time.sleep(seconds)
    cpu, collections = cpu_seconds(pid) - cpu, target.collections() - collections
    figures = {
        "cpu_percent": 100 * cpu / seconds,
        "peak_mib": mebibytes(pid, "VmHWM"),
        "heap_mib": mebibytes(pid, "RssAnon"),
    }
    if collections:
        figures["ns_per_value"] = 1e9 * cpu / (collections * workload.values)
        figures["on_time"] = collections / (workload.jobs * seconds / workload.every)
    if collections and agent:
        figures["delivered"] = (agent.values - values) / (collections * workload.values)
    return figures


def control(path: Path, target: Target, jobs: int) -> dict[str, float]:
    """What it takes until `jobs` jobs run: from a file at start-up, then from a burst of DynCfg `add` calls."""
    workload = Workload("nginx", jobs, 7, every=10)

    def until_running(agent: Agent, name: str, since: float) -> dict[str, float]:
        assert agent.process
        agent.wait(lambda: sum(o.status == "running" for o in agent.objects.values()) >= jobs, "all jobs", 600)
        return {f"{name}_s": time.monotonic() - since, f"{name}_cpu_s": cpu_seconds(agent.process.pid)}

    with plugin(path, workload, target, jobs) as agent:
        from_file = until_running(agent, "start", time.monotonic())
    with plugin(path, workload, target, 0) as agent:
        agent.becomes("collector:nginx", "accepted")
        since = time.monotonic()
        for number in range(jobs):
            agent.begin_config("collector:nginx", f"add j{number}", job(workload, target, number), timeout=120)
        return from_file | until_running(agent, "add", since)


def measure(kind: str, path: Path, workload: Workload | None, target: Target, seconds: int) -> dict[str, float]:
    if not workload:
        few, many = control(path, target, 200), control(path, target, 2_000)
        return many | {f"{way}_growth": many[f"{way}_cpu_s"] / few[f"{way}_cpu_s"] for way in ("start", "add")}
    if kind == "plugin":
        with plugin(path, workload, target, workload.jobs) as agent:
            assert agent.process
            return steady(agent.process.pid, workload, target, seconds, agent)
    with scraper(kind, path, workload, target) as process:
        return steady(process.pid, workload, target, seconds, None)


def cell(key: str, figures: dict[str, float], first: dict[str, float]) -> str:
    is_cost = key not in ("on_time", "delivered", "values") and not key.endswith("_growth")
    ratio = f" ({figures[key] / max(first[key], 1e-9):.1f}x)" if is_cost and figures is not first else ""
    return f"{key}={figures[key]:.5g}{ratio}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugins", nargs="+", type=Path, help="Netdata plugins; ratios are to the first")
    parser.add_argument("--vmagent", type=Path)
    parser.add_argument("--prometheus", type=Path)
    parser.add_argument("--only", action="append", choices=[*WORKLOADS, "control"])
    parser.add_argument("--seconds", type=int, default=10, help="a multiple of 5")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the jobs, or the series of a single job")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, help="also write the medians here")
    options = parser.parse_args()

    report: dict[str, dict[str, dict[str, float]]] = {}
    for name in options.only or [*WORKLOADS, "control"]:
        workload = None if name == "control" else WORKLOADS[name].times(options.scale)
        subjects = [("plugin", path.resolve()) for path in options.plugins]
        if workload and workload.module == "prometheus" and not workload.tls:
            subjects += [(kind, path) for kind in ("vmagent", "prometheus") if (path := getattr(options, kind))]
        with serving(workload or WORKLOADS["nginx"], options.seed) as target:
            rounds = [
                [measure(*subject, workload, target, options.seconds) for subject in subjects]
                for _ in range(options.rounds)
            ]
        medians = [{key: statistics.median(run[key] for run in runs) for key in runs[0]} for runs in zip(*rounds)]
        report[name] = {path.name: figures for (_, path), figures in zip(subjects, medians)}
        print(name)
        for subject, figures in report[name].items():
            print(f"  {subject:14}", *(cell(key, figures, medians[0]) for key in figures), sep="  ", flush=True)
    if options.json:
        options.json.write_text(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
