"""The limits of mysql, postgres and redis. Mocks and a relay give the answers that a real server will not."""

import itertools
import select
import socket

import pytest
import test_limits
from postgresql import VERSIONS, Postgres
from services import PASSWORD
from test_limits import FAR, MIB, case, endless, tries

pytestmark = pytest.mark.departs("D29", always=False)
agent = test_limits.agent


# mysql


def mysql(agent, padding):
    """The port of a server that lets anyone in, and whose status starts with the rows of `padding()`.

    Every other statement succeeds with no rows.
    """

    def texts(*words):
        return b"".join(bytes([len(word)]) + word for word in words)

    def rows(*values):
        columns = [texts(b"def", b"", b"", b"", name, name) + bytes(13) for name in (b"Variable_name", b"Value")]
        return itertools.chain([b"\2", *columns, b"\xfe\0\0\0\0"], *values)

    def answer(statement):
        if b"GLOBAL STATUS" in statement:
            more = [b"\xfe\0\0\x08\0", *[b"\0\0\0\x08\0\0\0"] * (statement.count(b";") - 1), bytes(7)]
            return rows(padding(), [texts(b"Connections", b"9")], more)
        return [bytes(7)]

    def talk(client):
        def send(first, payloads):
            for sequence, payload in enumerate(payloads, first):
                client.sendall(len(payload).to_bytes(3, "little") + bytes([sequence % 256]) + payload)

        file = client.makefile("rb")
        send(0, [b"\n8.0.36\0" + b"x" * 12 + b"\0\0\x82" + bytes(5) + b"\x15" + bytes(10) + b"x" * 12 + b"\0"])
        while head := file.read(4):
            send(head[3] + 1, answer(file.read(int.from_bytes(head[:3], "little"))))

    return agent.listen(talk)


def connections(agent, job):
    return agent.value(f"mysql_{job}.connections")["all"]


@tries("mysql: A reply", mib=100)
def test_a_reply_of_mysql(agent, limit):
    row = b"\3pad\xfc" + (8192 - 11).to_bytes(2, "little") + b"x" * (8192 - 11)
    ports = mysql(agent, lambda: [row] * (limit // 8192 - 1)), mysql(agent, lambda: itertools.repeat(row))
    below, above = ({"dsn": f"watcher@tcp(127.0.0.1:{port})/"} for port in ports)
    agent.once("mysql", below=below, above=above).start()
    assert connections(agent, "below") == 9
    agent.tells("above", f"limit of {limit} bytes")


@tries("mysql: Option files, with all that are included")
def test_option_files(agent, limit):
    file = agent.write("1.cnf", f"[client]\nuser=watcher\nhost=127.0.0.1\nport={mysql(agent, list)}\n")
    for n in range(2, limit + 1):
        file = agent.write(f"{n}.cnf", f"!include {file}\n")
    loop = agent.write("loop.cnf", f"!include {agent.user}/loop.cnf\n" * 2)
    agent.once("mysql", below={"my.cnf": str(file)}, above={"my.cnf": str(loop)}).start()
    assert connections(agent, "below") == 9
    agent.tells("above", "includes 100 files or more")


@tries("mysql: Text of those files", mib=150)
def test_the_text_of_option_files(agent, limit):
    login = agent.write("login.cnf", f"[client]\nuser=watcher\nhost=127.0.0.1\nport={mysql(agent, list)}\n")
    full = agent.write("full.cnf", f"!include {login}\n".ljust(limit - login.stat().st_size, "#"))
    loop = agent.write("loop.cnf", f"!include {agent.user}/loop.cnf\n[client]\n" + "a\n" * 500_000)
    agent.once("mysql", below={"my.cnf": str(full)}, above={"my.cnf": str(loop)}).start()
    assert connections(agent, "below") == 9
    agent.tells("above", "more than 1 MiB", "itself")


# postgres

with_postgres = pytest.mark.xdist_group("limits")


@pytest.fixture(scope="module")
def postgres():
    with Postgres(VERSIONS["debian"]) as server:
        yield server


def notice(size):
    return b"N" + size.to_bytes(4) + b"M".ljust(size - 6, b"x") + b"\0\0"


def padded(agent, postgres, notices):
    """A job on a relay, which puts the notices before the answer to the first query."""

    def relay(client):
        unsent = list(notices)
        with socket.create_connection(("127.0.0.1", postgres.port)) as server:
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                while unsent and source is client and data[:1] == b"Q":
                    client.sendall(unsent.pop())
                (server if source is client else client).sendall(data)

    return {"dsn": f"postgres://watcher:{PASSWORD}@127.0.0.1:{agent.listen(relay)}/postgres?sslmode=disable"}


@with_postgres
@tries("postgres: An answer")
def test_an_answer_of_postgres(agent, postgres, limit):
    notices = [notice(MIB // 2)] * (limit * 2 // MIB - 1)
    agent.once("postgres", below=padded(agent, postgres, notices), above=padded(agent, postgres, notices * FAR))
    assert agent.start().value("postgres_below.connections_usage")["used"] > 0
    agent.tells("above", "limit of 64 MiB")


@with_postgres
@pytest.mark.parametrize(
    ("limit", "kind", "create", "context"),
    [
        case(
            "postgres: Tables of a database other than that in dsn",
            "tables",
            "CREATE TABLE t{} (n int);",
            "postgres.table_rows_count",
        ),
        case("postgres: Indexes of such a database", "indexes", "CREATE INDEX i{} ON t (n);", "postgres.index_size"),
    ],
)
def test_the_relations_of_a_database(agent, postgres, limit, kind, create, context):
    def charted(job):
        return sum(chart.context == context for chart in agent.charts(f"postgres_{job}.").values())

    jobs, first = {}, "CREATE TABLE t (n int);" if kind == "indexes" else ""
    for name, count in (("below", limit), ("above", limit * 4)):
        creations = "".join(create.format(n) for n in range(count))
        postgres.send(f"CREATE DATABASE {kind}_{name};\n\\connect {kind}_{name}\nBEGIN;{first}{creations}COMMIT")
        jobs[name] = {
            "dsn": postgres.dsn("postgres"),
            "collect_databases_matching": f"{kind}_{name}",
            "update_every": 1,
        }
    agent.once("postgres", **jobs).start().tells("above", f"only the largest {limit} {kind}")
    for name in jobs:
        agent.wait(lambda job=name: charted(job) == limit, f"{limit} {kind} of {name}")


@with_postgres
@tries("postgres: A query's text in a Function")
def test_the_text_of_a_query(agent, postgres, limit):
    queries = [
        f"SELECT {columns} /*".ljust(size - 2, "x") + "*/" for columns, size in (("now()", limit), ("pi()", MIB))
    ]
    postgres.send("SELECT pg_stat_statements_reset();" + ";".join(queries))
    job = {"dsn": postgres.dsn(), "functions": {"show_values": True}}
    agent.once("postgres", below=job).start().value("postgres_below.connections_usage")
    cells = [cell for row in agent.call("postgres:top-queries").json()["data"] for cell in row]
    assert queries[0] in cells and queries[1][:limit] in cells


@with_postgres
@tries("postgres: A row or another message")
def test_a_message_of_postgres(agent, postgres, limit):
    below, above = (padded(agent, postgres, [notice(size)]) for size in (limit, limit * FAR))
    assert (
        agent.once("postgres", below=below, above=above).start().value("postgres_below.connections_usage")["used"] > 0
    )
    agent.tells("above", "limit of 1 MiB")


# redis


def bulk(text):
    return b"$%d\r\n%s\r\n" % (len(text), text)


INFO = b"redis_version:7.0.0\r\nconnected_clients:9\r\n"


def redis(agent, info=lambda: [bulk(INFO), bulk(b"")], slow_log=None):
    """A job on a server with these replies. `slow_log` is given the number of entries that is asked for."""

    def talk(client):
        while asked := client.recv(999).split():
            replies = info() if b"INFO" in asked else slow_log(int(asked[-1])) if b"GET" in asked else [b"+PONG\r\n"]
            for piece in replies:
                client.sendall(piece)

    return {"address": f"redis://127.0.0.1:{agent.listen(talk)}"}


def entry(id, command=b"GET", client=b""):
    return b"*6\r\n:%d\r\n:1\r\n:%d\r\n*1\r\n%s%s%s" % (id, id, bulk(command), bulk(b""), bulk(client))


def slow_logs(agent, **logs):
    """What the Function answers for each."""
    options = {"functions": {"top_queries": {"limit": 1_000_000}}}
    agent.once("redis", **{name: redis(agent, slow_log=log) | options for name, log in logs.items()}).start()
    for name in logs:
        agent.value(f"redis_{name}.clients")
    return [agent.call(f"redis:top-queries __job:{name}") for name in logs]


def column(result, name):
    table = result.json()
    return [row[table["columns"][name]["index"]] for row in table["data"]]


@tries("redis: The replies to INFO")
def test_the_info_of_redis(agent, limit):
    below = redis(agent, lambda: [bulk(INFO.ljust(limit - 18, b"#")), bulk(b"")])
    agent.once("redis", below=below, above=redis(agent, lambda: endless(b"#", b"$9000000000\r\n"))).start()
    assert agent.value("redis_below.clients")["connected"] == 9
    agent.tells("above", f"limit of {limit} bytes")


@tries("redis: The slow log", mib=300)
def test_the_size_of_a_slow_log(agent, limit):
    count = limit // MIB
    below, above = slow_logs(
        agent,
        below=lambda _: [b"*%d\r\n" % count, *(entry(n, b"x" * (MIB - 100)) for n in range(count))],
        above=lambda _: endless(b"x", b"*1\r\n*6\r\n$9000000000\r\n"),
    )
    assert sorted(column(below, "id")) == [*range(count)]
    assert above.code >= 500 and f"limit of {limit} bytes" in above.body


@tries("redis: Entries of the slow log")
def test_the_entries_of_a_slow_log(agent, limit):
    def log(length):
        return lambda asked: [
            b"*%d\r\n" % (n := min(asked, length)),
            b"".join(map(entry, range(length, length - n, -1))),
        ]

    lengths = {"below": limit, "above": limit * 1000}
    results = slow_logs(agent, **{name: log(length) for name, length in lengths.items()})
    for result, length in zip(results, lengths.values()):
        assert column(result, "id") == [*range(length, length - limit, -1)]


@tries("redis: A command in the slow log")
def test_a_command_in_a_slow_log(agent, limit):
    (result,) = slow_logs(agent, below=lambda _: [b"*2\r\n", entry(2, b"x" * limit), entry(1, b"y" * limit * 100)])
    assert column(result, "command") == ["x" * limit, "y" * limit + "…"]


@tries("Calls: The result of a Function", mib=600, seconds=15)
def test_the_result_of_a_function(agent, limit):
    def log(size):
        """A control character takes six bytes in JSON."""
        return lambda _: [b"*%d\r\n" % (size // MIB), *[entry(1, client=b"\1" * (MIB // 6))] * (size // MIB)]

    below, above = slow_logs(agent, below=log(limit - MIB), above=log(limit * 3))
    assert below.code == 200 and limit - 2 * MIB < len(below.body) <= limit
    assert above.code == 413 and "100 MiB" in above.body
