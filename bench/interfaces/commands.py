"""Gleaner's commands, on 200 `nginx` jobs. go.d has none of them."""

import json
import os
import subprocess
import time
from pathlib import Path

from bench import Target
from targets import Http

from interfaces import Figures, Steps, Subject, block_yaml, job, subject

JOBS = 200


def run(agent: Subject, *words: str) -> Figures:
    began = time.monotonic()
    with (agent.root / "output").open("w+") as output:
        process = subprocess.Popen(
            [agent.executable, *words], env=agent.environment(), cwd=agent.root, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(words)} failed:\n{Path(output.name).read_text()[-2000:]}")
    return {"wall_ms": 1000 * (time.monotonic() - began), "cpu_ms": 1000 * (usage.ru_utime + usage.ru_stime)}


def steps(path: Path, target: Target, scale: int) -> Steps:
    if b"gleaner" not in subprocess.run([path, "-v"], capture_output=True, check=False).stdout.lower():
        return
    names = [f"j{number}" for number in range(JOBS * scale)]
    with subject(path, "gleaner") as agent:
        agent.jobs("nginx", block_yaml(job(target, name) for name in names))
        for command in ("check", "check --probe", "top --jobs", "reference nginx"):
            yield command, run(agent, *command.split())

        agent.cost(agent.start, len(names))
        yield "status", run(agent, "status")
        yield "status, in the plugin", agent.cost(lambda: run(agent, "status"))
        yield "its Function", agent.cost(lambda: agent.burst([agent.begin("gleaner.plugin:status")]))
        agent.kill()

        queues = [{"name": name, "waiting": 3, "served_total": 900, "bytes": 4096} for name in names]
        page = Http({"/": json.dumps({"queues": queues})})
        try:
            yield "new", run(agent, "new", page.url())
        finally:
            page.close()

    with subject(path, "gleaner") as agent:
        peer = Subject(path, agent.root, "go.d")
        peer.jobs("nginx", block_yaml(job(target, name) for name in names))
        agent.executable = agent.executable.rename(agent.root / "gleaner")
        for command in ("install --no-capabilities", "take nginx", "release nginx", "uninstall"):
            yield command, run(agent, *command.split())
