"""A real Netdata daemon that runs one plugin and reaches nothing beyond loopback."""

from __future__ import annotations

import fcntl
import getpass
import json
import os
import shutil
import subprocess
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from targets import free_port

T = TypeVar("T")
PATIENCE = 40.0
# The daemon takes this path over, whatever its configuration says and whoever is listening there.
CONTROL_SOCKET = "/tmp/netdata-ipc"

CONFIG = """
[global]
    run as user = {user}
    hostname = conformance
[directories]
    config = {root}/etc
    stock config = {root}/stock
    stock data = {root}/stock
    log = {root}/log
    web = {root}/web
    cache = {root}/cache
    lib = {root}/lib
    home = {root}/lib
    lock = {root}/lock
    plugins = {root}/plugins.d
[db]
    mode = {storage}
[web]
    bind to = 127.0.0.1:{port}
[statsd]
    enabled = no
[health]
    script to execute on alarm = {root}/notify
    run at least every seconds = 1
[ml]
    enabled = no
[plugins]
    enable running new plugins = no
    proc = no
    diskspace = no
    cgroups = no
    tc = no
    idlejitter = no
    timex = no
    statsd = no
    netdata monitoring = no
    netdata pulse = no
    gleaner = yes
    go.d = yes
"""
# Writes down the recipient, the alert, its chart and the new status, which comes before the old one.
NOTIFY = """#!/bin/sh
echo "$1 $7 $8 $(printf '%s\\n' "$@" | grep -Em1 '^(CLEAR|WARNING|CRITICAL)$')" >>'{file}'
"""


@contextmanager
def running(*command: str | Path, log: Path, env: dict[str, str] | None = None) -> Iterator[None]:
    """Runs a program for the length of the block, without this process's proxy settings."""
    env = {"PATH": os.environ["PATH"]} | (env or {})
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env)
    try:
        yield
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE)
        finally:
            process.kill()


def fetch(url: str) -> bytes | None:
    """The body, or None while the server is not ready to give it."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, timeout=5) as response:
            return bytes(response.read())
    except OSError:
        return None


class Netdata:
    """Everything that the daemon reads or writes lies under `root`. The plugin is installed as `<name>.plugin`."""

    def __init__(self, daemon: Path, plugin: Path, root: Path, name: str = "gleaner", storage: str = "ram") -> None:
        self.daemon, self.root, self.port = daemon, root, free_port()
        self.log_file = root / "log/error.log"
        # Without `stock/<name>`, the plugin's own pipelines would scrape whatever runs on this machine.
        for directory in (f"stock/{name}", "log", "web", "cache", "lock", "run"):
            (root / directory).mkdir(parents=True)
        self.write(
            "etc/netdata.conf", CONFIG.format(user=getpass.getuser(), root=root, port=self.port, storage=storage)
        )
        self.write("etc/.opt-out-from-anonymous-statistics", "")
        self.write("lib/cloud.d/cloud.conf", "[global]\n    enabled = no\n")
        # The stock scripts ask cloud metadata services about the machine, or report its use.
        for script in ("system-info.sh", "get-kubernetes-labels.sh", "anonymous-statistics.sh"):
            self.write(f"plugins.d/{script}", "#!/bin/sh\n").chmod(0o755)
        # There are no alerts but those that a test writes to `etc/health.d`, and they go nowhere but to this file.
        self.write("notify", NOTIFY.format(file=self.write("notified", ""))).chmod(0o755)
        shutil.copy2(plugin, root / f"plugins.d/{name}.plugin")

    def write(self, path: str, text: str) -> Path:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    @contextmanager
    def started(self) -> Iterator[None]:
        """Waits for other tests' daemons to end, since only one can have the control socket."""
        with self.daemon.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if CONTROL_SOCKET in Path("/proc/net/unix").read_text().split():
                raise RuntimeError(f"another Netdata daemon listens on {CONTROL_SOCKET}; stop it first")
            command = self.daemon, "-D", "-c", self.root / "etc/netdata.conf", "-P", self.root / "pid"
            env = {"DISABLE_TELEMETRY": "1", "NETDATA_RUN_DIR": str(self.root / "run")}
            with running(*command, log=self.log_file, env=env):
                yield

    @property
    def log(self) -> str:
        """The daemon's log, which takes in the plugin's."""
        return self.log_file.read_text(errors="replace")

    def notified(self, status: str) -> set[tuple[str, str]]:
        """The alerts, each with its chart, for which the administrator has been told of this status."""
        lines = (line.split() for line in (self.root / "notified").read_text().splitlines())
        return {(alert, chart) for to, alert, chart, new in lines if (to, new) == ("sysadmin", status)}

    def wait(self, condition: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
        deadline = time.monotonic() + timeout
        while not (found := condition()):
            if time.monotonic() > deadline:
                raise AssertionError(f"gave up waiting for {what}\n{self.log[-4000:]}")
            time.sleep(0.2)
        return found

    def api(self, endpoint: str, **query: str | int) -> dict[str, Any]:
        body = fetch(f"http://127.0.0.1:{self.port}/api/v1/{endpoint}?{urllib.parse.urlencode(query)}")
        return dict(json.loads(body)) if body else {}

    def alerts(self) -> dict[tuple[str, str], dict[str, Any]]:
        """All that are attached, raised or not, by name and chart."""
        listed = json.loads(fetch(f"http://127.0.0.1:{self.port}/api/v1/alarms?all") or "")["alarms"]
        return {(alert["name"], alert["chart"]): alert for alert in listed.values()}

    def charts(self, context: str, count: int = 1) -> list[dict[str, Any]]:
        """Waits until there are this many charts of the context."""

        def found() -> list[dict[str, Any]] | None:
            charts = [chart for chart in self.api("charts").get("charts", {}).values() if chart["context"] == context]
            return charts if len(charts) >= count else None

        return self.wait(found, f"{count} chart(s) of {context}")

    def latest(self, chart: dict[str, Any]) -> float | None:
        """The newest value that the daemon has stored for a chart of one dimension."""
        rows = self.api("data", chart=chart["id"], after=-5, format="json", options="unaligned").get("data", [])
        return next((float(value) for _, value in rows if value is not None), None)
