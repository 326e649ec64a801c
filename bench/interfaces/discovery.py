"""From the plugin's start until 200 targets of a source run as `nginx` jobs."""

import json
from pathlib import Path
from typing import Any

from bench import Target
from cases import docker
from targets import Http

from interfaces import Figures, Steps, block_yaml, job, subject

TARGETS = 200


def steps(path: Path, target: Target, scale: int) -> Steps:
    count = TARGETS * scale

    def found(discoverer: dict[str, Any], name: str) -> Figures:
        template = block_yaml([job(target, name)]).removeprefix("jobs:\n")
        rule = {"id": "nginx", "match": "{{ true }}", "config_template": template}
        with subject(path) as agent:
            agent.modules("nginx")
            agent.write("go.d/sd/all.conf", {"discoverer": discoverer, "services": [rule]})
            return agent.cost(agent.start, count)

    source = Http({"/": json.dumps([{"name": f"j{number}", "zone": "east"} for number in range(count)])})
    try:
        yield "an HTTP list", found({"http": {"url": source.url()}}, "{{ .Item.name }}")
    finally:
        source.close()
    with docker.engine(count) as engine:
        yield "Docker", found({"docker": {"address": engine.jobs[0]["address"]}}, "{{ .Name }}")
