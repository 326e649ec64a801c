"""Each command, on each of 200 `nginx` jobs. Then a virtual node for each."""

import uuid
from pathlib import Path
from typing import Any

from bench import Target

from interfaces import Figures, Steps, job, subject

JOBS = 200
TEMPLATE = "collector:nginx"


def steps(path: Path, target: Target, scale: int) -> Steps:
    jobs = {f"j{number}": job(target, f"j{number}") for number in range(JOBS * scale)}
    with subject(path) as agent:
        agent.modules("nginx")
        agent.start().becomes(TEMPLATE, "accepted")

        def on_template(template: str, command: str, payloads: dict[str, Any], running: int = 0) -> Figures:
            calls = (agent.begin_config(template, f"{command} {name}", payload) for name, payload in payloads.items())
            return agent.cost(lambda: agent.burst(calls), running)

        def on_jobs(command: str, change: dict[str, Any] | None = None) -> Figures:
            calls = (agent.begin_config(f"{TEMPLATE}:{name}", command, change and jobs[name] | change) for name in jobs)
            return agent.cost(lambda: agent.burst(calls))

        yield "test", on_template(TEMPLATE, "test", jobs)
        yield "add", on_template(TEMPLATE, "add", jobs, len(jobs))
        for command in ("get", "schema"):
            yield command, on_jobs(command)
        yield "userconfig", on_template(TEMPLATE, "userconfig", jobs)
        yield "update", on_jobs("update", {"timeout": 9})
        for command in ("restart", "disable", "enable", "remove"):
            yield command, on_jobs(command)
        yield "add virtual nodes", on_template("vnode", "add", {name: {"guid": str(uuid.uuid4())} for name in jobs})
