"""Runs a real server, and talks to it."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

PATIENCE = 60.0
_LOOPBACK, _LISTEN = "0100007F", "0A"


class Program(NamedTuple):
    pid: int
    port: int


@contextmanager
def listening(*command: str | Path, home: Path, ready: str) -> Iterator[Program]:
    """Runs a server that was told to take any port, and gives it once its output has said `ready`.

    A port chosen beforehand could go to another test in the meantime. The server sees none of our environment.
    """
    home.mkdir(parents=True)
    log = home / "log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=home, env={"HOME": str(home)}
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while ready not in log.read_text():
            assert process.poll() is None and time.monotonic() < deadline, f"it did not start:\n{log.read_text()}"
            time.sleep(0.02)
        ((address, port),) = _listeners(process.pid)
        assert address == _LOOPBACK, "it listens beyond loopback"
        yield Program(process.pid, int(port, 16))
    finally:
        process.kill()
        process.wait()


def _listeners(pid: int) -> list[list[str]]:
    """The address and port of each, in the kernel's hexadecimal."""
    files = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            files.add(os.readlink(descriptor))
    rows = (line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:])
    return [row[1].split(":") for row in rows if row[3] == _LISTEN and f"socket:[{row[9]}]" in files]


def send(port: int, method: str, path: str, headers: Mapping[str, str], body: bytes = b"") -> tuple[int, bytes]:
    """The status and the body of the answer."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        connection.request(method, path, body, dict(headers))
        response = connection.getresponse()
        return response.status, response.read()
