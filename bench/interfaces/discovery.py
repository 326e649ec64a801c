"""From the plugin's start until 200 targets of a source, or 25 SNMP devices, run as `nginx` jobs."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bench import Target
from cases import docker
from snmp_device import COMMUNITY, Device, switch
from targets import Http

from interfaces import Figures, Steps, block_yaml, job, subject

TARGETS, DEVICES = 200, 25


def steps(path: Path, target: Target, scale: int) -> Steps:
    count = TARGETS * scale

    def found(discoverer: dict[str, Any], name: str, jobs: int = count, listeners: str = "") -> Figures:
        template = block_yaml([job(target, name)]).removeprefix("jobs:\n")
        rule = {"id": "nginx", "match": "{{ true }}", "config_template": template}
        with subject(path) as agent:
            agent.modules("nginx")
            agent.write("go.d/sd/all.conf", {"discoverer": discoverer, "services": [rule]})
            (agent.plugins / "local-listeners").write_text(
                f"#!/bin/sh\nexec cat {agent.write('listeners', listeners)}\n"
            )
            (agent.plugins / "local-listeners").chmod(0o755)
            return agent.cost(agent.start, jobs)

    source = Http({"/": json.dumps([{"name": f"j{number}", "zone": "east"} for number in range(count)])})
    try:
        yield "an HTTP list", found({"http": {"url": source.url()}}, "{{ .Item.name }}")
    finally:
        source.close()
    with docker.engine(count) as engine:
        yield "Docker", found({"docker": {"address": engine.jobs[0]["address"]}}, "{{ .Name }}")

    listeners = "".join(f"TCP|127.0.0.1|{20_000 + number}|/usr/bin/shop --web\n" for number in range(count))
    yield "local listeners", found({"net_listeners": {}}, "j{{ .Port }}", listeners=listeners)

    # The discoverer has no option for the port.
    addresses = [f"127.161.0.{number + 1}" for number in range(DEVICES * scale)]
    with ExitStack() as devices:
        for address in addresses:
            devices.enter_context(Device(switch(1), (address, 161)))
        login = {"name": "all", "version": "2c", "community": COMMUNITY}
        scan = {
            "credentials": [login],
            "networks": [{"subnet": f"{addresses[0]}-{addresses[-1]}", "credential": "all"}],
        }
        yield "SNMP", found({"snmp": scan}, "at{{ .IPAddress }}", len(addresses))
