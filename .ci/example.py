"""Runs the runtime's example service, whose executable is the one argument, twice on one state file."""

from __future__ import annotations

import socket
import subprocess
import sys
import tempfile
from http.client import HTTPConnection
from pathlib import Path


def serve_two_lines(executable: str, state: Path) -> None:
    with subprocess.Popen([executable, state], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            echo, probes = server.stdout.readline().split()
            host, port = echo.split(":")
            with socket.create_connection((host, int(port)), timeout=10) as client:
                client.sendall(b"rye\noat\n")
                assert client.makefile("rb").read(8) == b"rye\noat\n"
                probe = HTTPConnection(probes, timeout=10)
                probe.request("GET", "/readyz")
                assert probe.getresponse().status == 200
                server.terminate()
                assert server.wait(timeout=10) == 0
        finally:
            server.kill()


with tempfile.TemporaryDirectory() as directory:
    file = Path(directory) / "count"
    for total in ("2", "4"):
        serve_two_lines(sys.argv[1], file)
        assert file.read_text() == total
