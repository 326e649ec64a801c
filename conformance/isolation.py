"""Runs a test on what looks like a machine of its own: loopback alone, no other process, and an empty /run."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

# The network namespace that the test was started from.
OUTSIDE = "CONFORMANCE_OUTER_NETWORK"
UNSHARE = "unshare", "--map-root-user", "--net", "--mount-proc", "--pid", "--kill-child"
PREPARE = 'ip link set lo up && mount -t tmpfs tmpfs /run && exec "$@"'


def isolated(test: Callable[..., None]) -> Callable[..., None]:
    """Stands for the test, and runs it with another pytest in new namespaces. It must be the outermost decorator."""
    network = os.readlink("/proc/self/ns/net")
    if os.environ.get(OUTSIDE, network) != network:
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "this network has more than loopback"
        return test

    def outside(request: pytest.FixtureRequest, plugin: Path, tmp_path: Path) -> None:
        flags = [f"--plugin={plugin}", f"--basetemp={tmp_path}/inside", "--quiet", "--no-skips"]
        flags += ["--reference"] if request.config.getoption("--reference") else []
        inside = [sys.executable, "-m", "pytest", *flags, f"{request.path}::{test.__name__}"]
        env = {"PATH": f"{os.environ['PATH']}:/usr/sbin", OUTSIDE: network}
        done = subprocess.run([*UNSHARE, "sh", "-c", PREPARE, "sh", *inside], env=env, capture_output=True, text=True)
        if done.returncode:
            pytest.fail(done.stdout + done.stderr, pytrace=False)

    return outside
