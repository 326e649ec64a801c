"""Twenty calls, one after another, of each Function of a target with 100 containers, statements or ports."""

import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from bench import Target
from cases import Case, docker, redis, snmp
from mysql_servers import running
from postgresql import VERSIONS, Postgres

from interfaces import Figures, Steps, subject

ROWS, CALLS = 100, 20


def statements(rows: int) -> str:
    """Each is of a shape of its own, so a server keeps them apart."""
    tables = (f"CREATE TABLE pots{row} (id int); SELECT id FROM pots{row} WHERE id > 3;" for row in range(rows // 2))
    return "\n".join(tables)


@contextmanager
def slow_log(rows: int) -> Iterator[Case]:
    with redis.small() as case:
        settings = f"CONFIG SET slowlog-log-slower-than 0\nCONFIG SET slowlog-max-len {rows}\n"
        writes = "".join(f"SET basket:{row} {row}\n" for row in range(rows))
        command = ["redis-cli", "-u", case.jobs[0]["address"]]
        subprocess.run(command, input=(settings + writes).encode(), stdout=subprocess.DEVNULL, check=True)
        yield Case([case.jobs[0] | {"functions": {"top_queries": {"limit": rows}}}])


@contextmanager
def postgres(rows: int) -> Iterator[Case]:
    with Postgres(VERSIONS["debian"]) as server:
        server.send(statements(rows))
        yield Case([{"dsn": server.dsn("postgres"), "timeout": 30, "functions": {"top_queries": {"limit": rows}}}])


@contextmanager
def mysql(rows: int) -> Iterator[Case]:
    options = "--performance-schema --innodb-file-per-table=0 --innodb-flush-log-at-trx-commit=0 --debug-no-sync"
    for consumer in ("statements-digest", "events-statements-current", "events-statements-history-long"):
        options += f" --performance-schema-consumer-{consumer}=on"
    with running("mariadb", options) as server:
        server.send(f"CREATE DATABASE shop; USE shop; {statements(rows)}")
        yield Case([{"dsn": server.dsn(), "timeout": 30, "functions": {"top_queries": {"limit": rows}}}])


def calls(path: Path, name: str, case: Case) -> Figures:
    with subject(path) as agent:
        for file, content in case.files.items():
            agent.write(file, content)
        agent.jobs(name.partition(":")[0], case.jobs[0] | {"name": "only", "update_every": 10})
        agent.start()
        # Some Functions show the last collection.
        agent.until(lambda: agent.values and agent.announced["running"])
        agent.burst([agent.begin(name)])
        return agent.cost(lambda: agent.burst((agent.begin(name) for _ in range(CALLS)), window=1))


def steps(path: Path, _: Target, scale: int) -> Steps:
    rows = ROWS * scale
    targets: dict[str, AbstractContextManager[Case]] = {
        "docker:container-ls": docker.engine(rows),
        "mysql:top-queries mysql:error-info mysql:deadlock-info": mysql(rows),
        "postgres:top-queries postgres:running-queries": postgres(rows),
        "redis:top-queries": slow_log(rows),
        "snmp:interfaces": snmp.ports(rows, every=10),
    }
    for names, target in targets.items():
        with target as case:
            yield from ((name, calls(path, name, case)) for name in names.split())
