"""200 `nginx` jobs in a file: plain, over TLS, with references, and each with a virtual node."""

import signal
import uuid
from pathlib import Path

from bench import Target, Workload, serving

from interfaces import Steps, block_yaml, job, subject

JOBS = 200


def steps(path: Path, target: Target, scale: int) -> Steps:
    names = [f"j{number}" for number in range(JOBS * scale)]
    with subject(path) as agent:
        jobs = [job(target, name, module="nginx") for name in names]
        agent.modules("nginx")
        # Where go.d, too, sees an edit.
        file = agent.write("watched/jobs.conf", block_yaml(jobs).removeprefix("jobs:\n"))
        yield "start", agent.cost(lambda: agent.start("-w", str(file)), len(names))
        edited = block_yaml([jobs[0] | {"timeout": 9}, *jobs[1:]]).removeprefix("jobs:\n")
        yield "edit one job", agent.cost(lambda: file.write_text(edited), 1)
        yield "reload", agent.cost(lambda: agent.signal(signal.SIGHUP), len(names))

    with subject(path) as agent, serving(Workload("nginx", 0, 0, tls=True), 0) as secure:
        agent.jobs("nginx", block_yaml(job(secure, name, tls_ca=str(secure.root / "ca.pem")) for name in names))
        yield "start over TLS", agent.cost(agent.start, len(names))

    with subject(path) as agent:
        passwords = {name: f"${{file:{agent.write(f'secrets/{name}', f'of-{name}-alone')}}}" for name in names}
        logins = (job(target, name, username="${env:WATCHER}", password=passwords[name]) for name in names)
        agent.jobs("nginx", block_yaml(logins))
        yield "start with references", agent.cost(lambda: agent.start(env={"WATCHER": "watcher"}), len(names))

    with subject(path) as agent:
        agent.write("vnodes/all.conf", [{"hostname": name, "guid": str(uuid.uuid4())} for name in names])
        agent.jobs("nginx", block_yaml(job(target, name, vnode=name) for name in names))
        yield "start with virtual nodes", agent.cost(agent.start, len(names))
