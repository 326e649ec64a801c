"""The work for `width.py`: one file for each interface. Its `steps` gives the cost of each thing that a user does."""

from __future__ import annotations

import json
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench import CountingAgent, Target, cpu_seconds, mebibytes

# isort: split
from agent import Call
from wire import Result

Figures = dict[str, float]
Steps = Iterator[tuple[str, Figures]]
PATIENCE = 180
# As many calls as are sent ahead of their answers. go.d refuses those beyond its queue.
WINDOW = 32


class Subject(CountingAgent):
    """A plugin whose jobs are checked and then seldom collect, so that a step's cost is its own."""

    def __init__(self, binary: Path, root: Path, name: str = "go.d") -> None:
        super().__init__(binary, root, name)
        self.announced: Counter[str] = Counter()
        self._news = threading.Event()

    def _on_config(self, words: Sequence[str]) -> None:
        super()._on_config(words)
        if words[1] in ("create", "status") and ":collector:" in words[0]:
            self.announced[words[2]] += 1
        self._news.set()

    def _on_result(self, uid: str, result: Result) -> None:
        super()._on_result(uid, result)
        self._news.set()

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline or not self.alive:
                raise SystemExit(f"the plugin did not get there: {self.announced}\n{self.log[-2000:]}")
            self._news.wait(0.05)
            self._news.clear()

    def cost(self, act: Callable[[], object], running: int = 0) -> Figures:
        """Of `act`, and of the wait until it has made this many jobs run. It starts the plugin, or finds it at rest."""
        if self.process:
            time.sleep(0.3)
        cpu = cpu_seconds(self.process.pid) if self.process else 0
        began, wanted = time.monotonic(), self.announced["running"] + running
        act()
        self.until(lambda: self.announced["running"] >= wanted)
        assert self.process
        return {
            "wall_ms": 1000 * (time.monotonic() - began),
            "cpu_ms": 1000 * (cpu_seconds(self.process.pid) - cpu),
            "peak_mib": mebibytes(self.process.pid, "VmHWM"),
        }

    def burst(self, calls: Iterable[Call], window: int = WINDOW) -> None:
        """Sends the calls, which `calls` does as it is read, and waits for their answers. All must succeed."""
        sent: list[Call] = []
        for call in calls:
            sent.append(call)
            self.until(lambda: len(sent) < window or sent[-window].results)
        self.until(lambda: all(call.results for call in sent[-window:]))
        if failed := [call.results[0] for call in sent if call.results[0].code >= 300]:
            raise SystemExit(f"{len(failed)} calls failed, the first with {failed[0]}\n{self.log[-2000:]}")


@contextmanager
def subject(path: Path, name: str = "go.d") -> Iterator[Subject]:
    with tempfile.TemporaryDirectory() as root:
        agent = Subject(path, Path(root), name)
        try:
            yield agent
        finally:
            agent.kill()


def job(target: Target, name: str, **more: Any) -> dict[str, Any]:
    return {"name": name, "url": f"{target.url}/nginx/{name}", "update_every": 900, "timeout": 10, **more}


def block_yaml(jobs: Iterable[dict[str, Any]]) -> str:
    """A job file as people write it."""
    entries = ("\n    ".join(f"{key}: {json.dumps(value)}" for key, value in job.items()) for job in jobs)
    return "jobs:\n" + "".join(f"  - {entry}\n" for entry in entries)
