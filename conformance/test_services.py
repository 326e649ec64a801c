"""Collectors against real servers, and their Functions."""

import shutil
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from services import KILN, KINDS, PASSWORD, Docker, Server, assert_shapes, between, reads, recorded, values

DEVICE = str(uuid.uuid5(uuid.NAMESPACE_DNS, "127.0.0.1"))
POTS, SHOP = "table_pots_db_shop_schema_public", "\\c shop\n"
CONTAINERS = (("web", "running", "healthy"), ("web2", "running", "unhealthy"), ("old", "exited"))
LEAKS = pytest.mark.departs("D22")
CROSS = "BEGIN; DELETE FROM shop.pots WHERE id = {}; DO SLEEP(2); DELETE FROM shop.pots WHERE id = {}"
PROFILE = f"""
extends: [_shelves.yaml]
selector: [{{sysobjectid: {{include: ['{KILN}.*']}}, sysdescr: {{include: [KILN]}}}}]
metadata: {{device: {{fields: {{model: {{symbol: {{OID: {KILN}.1.4.0, name: model, extract_value: '(K-\\d)'}}}}}}}}}}
metrics:
  - symbol: {{OID: {KILN}.1.1.0, name: kiln.heat, scale_factor: 0.2, chart_meta: {{family: Kiln/Heat, unit: Cel}}}}
  - symbol: {{OID: {KILN}.1.2.0, name: firings}}
  - symbol: {{OID: {KILN}.1.3.0, name: door, mapping: {{1: open, 2: shut}}}}
  - symbol: {{OID: {KILN}.1.4.0, name: fan, extract_value: '(\\d+) rpm'}}
  - symbol: {{OID: {KILN}.1.99.0, name: absent}}
virtual_metrics: [{{name: allPots, sources: [{{metric: pots, table: shelves}}]}}]
"""
SHELVES = f"""
metrics:
  - table: {{OID: {KILN}.2, name: shelves}}
    symbols: [{{OID: {KILN}.2.1.2, name: pots}}]
    metric_tags: [{{tag: shelf, symbol: {{OID: {KILN}.2.1.1, name: shelfName}}}}, {{tag: _row, index: 1}}]
"""
INSERTS = "CREATE TABLE pots (id int PRIMARY KEY);" + "".join(f"INSERT INTO pots VALUES ({n});" for n in range(3))
BLOAT = """CREATE TABLE jars (id int PRIMARY KEY) WITH (fillfactor=10);
INSERT INTO jars SELECT generate_series(1, 600); VACUUM ANALYZE jars"""
SENT = {
    **dict.fromkeys(("nginx", "apache", "haproxy"), ("GET /?auto HTTP/1.0\r\n\r\n",) * 200),
    "memcached": ["".join(f"set k{n} 0 0 1\r\nv\r\n" for n in range(5)) + "get k0 k1 none\r\nquit\r\n"],
    "redis": ["".join(f"SET k{n} v\n" for n in range(5)) + "GET k0\nGET k1\nGET k2\nGET none\n"],
    "postgres": ["CREATE DATABASE shop; CREATE EXTENSION pg_stat_statements", SHOP + INSERTS + BLOAT],
    "mysql": [
        f"GRANT PROCESS, SELECT, SLAVE MONITOR ON *.* TO watcher IDENTIFIED BY '{PASSWORD}'",
        f"CREATE DATABASE shop; USE shop; {INSERTS}",
    ],
}
TRUTH = {
    "nginx": {"requests": {"requests": between(200, 230)}, "connections_statuses": {"writing": 1}},
    "apache": {"requests": {"requests": between(200, 230)}, "workers": {"busy": 1, "idle": 7}},
    "haproxy": {"backend_http_responses_proxy_shop": {"5xx": 200}, "backend_sessions": {"shop": 200, "idle": 0}},
    "memcached": {"items": {"current": 5}, "get": {"hits": 2, "misses": 1}},
    "redis": {"commands_calls": {"GET": 4}, "keys": {"db0": 5}, "key_lookup_hit_rate": {"lookup_hit_rate": 75000}},
    "postgres": {f"{POTS}_rows_count": {"live": 3, "dead": 0}, f"{POTS}_ops_rows_rate": {"inserted": 3, "deleted": 0}},
    "mysql": {"queries_type": {"insert": 3, "delete": 0}, "connections_active": {"limit": 40}},
    "snmp": {
        "snmp_device_prof_kiln_heat": {"kiln.heat": 1825},
        "snmp_device_prof_door": {"open": 0, "shut": 1},
        "snmp_device_prof_fan": {"fan": 1200},
        "snmp_device_prof_pots_low_shelf": {"pots": 22},
        "snmp_device_prof_allPots": {"allPots": 33},
    },
    "docker": {
        "containers_state": {"running": 2, "paused": 0, "exited": 1},
        "healthy_containers": {"healthy": 1, "unhealthy": 1, "no_healthcheck": 1},
        "images_size": {"size": 3500},
        "container_web2_health_status": {"healthy": 0, "unhealthy": 1},
    },
}


@pytest.fixture
def service(agent):
    """Starts a module's server and makes its TRUTH true."""

    def start(module):
        server = (Docker if module == "docker" else Server)(module)
        cleanup.callback(shutil.rmtree, server.dir)
        cleanup.callback(server.stop)
        server.start()
        for text in SENT.get(module, ()):
            server.send(text)
        for container in CONTAINERS if module == "docker" else ():
            server.add(*container)
        return server

    agent.write("go.d/snmp.profiles/kiln.yaml", PROFILE)
    agent.write("go.d/snmp.profiles/_shelves.yaml", SHELVES)
    with ExitStack() as cleanup:
        yield start


def watch(agent, module, server, **options):
    agent.jobs(module, server.job() | options)
    agent.start().becomes(f"collector:{module}:east", "running")
    return DEVICE if module == "snmp" else ""


def table(agent, line, payload=None):
    agent.wait(lambda: ("", line.split()[0]) in agent.reader.functions, "the Function")
    result = agent.call(line, payload)
    assert result.code == 200, result.body
    columns = sorted(result.json()["columns"].items(), key=lambda column: column[1]["index"])
    return [dict(zip(dict(columns), row, strict=True)) for row in result.json()["data"]]


@pytest.mark.parametrize("module", KINDS)
def test_the_charts_are_the_recorded_ones_and_tell_the_truth(agent, service, module):
    host = watch(agent, module, service(module))
    assert_shapes(agent, module, host=host)
    for id, last in TRUTH[module].items():
        reads(agent, f"{module}_east.{id}", last, host)


@pytest.mark.parametrize("module", KINDS)
def test_a_job_is_silent_while_its_server_is_down_and_then_recovers(agent, service, module):
    server, id = service(module), f"{module}_east.{next(iter(TRUTH[module]))}"
    host = watch(agent, module, server)
    agent.wait(lambda: values(agent, id, host), "a first value")
    server.stop()
    time.sleep(1)
    before = values(agent, id, host)
    time.sleep(2)
    assert values(agent, id, host) == before
    server.start()
    agent.wait(lambda: len(values(agent, id, host)) > len(before), "a new value")


@pytest.mark.parametrize("module", ["redis", "mysql", *(pytest.param(m, marks=LEAKS) for m in ("postgres", "snmp"))])
def test_a_wrong_password_fails_the_job_and_is_never_shown(agent, service, module):
    agent.jobs(module, service(module).job("wrong-9953"))
    agent.start().becomes(f"collector:{module}:east", "failed")
    agent.wait(lambda: "job=east" in agent.log, "the job in the log")
    agent.stop()
    assert [line for line in agent.log.splitlines() + agent.lines if "wrong-9953" in line] == []


def test_snmp_v3_reads_a_device_as_a_node_of_its_own(agent, service):
    server = service("snmp")
    user = {"name": "watcher", "auth_proto": "sha256", "auth_key": PASSWORD, "priv_proto": "aes", "priv_key": PASSWORD}
    watch(agent, "snmp", server, community="unused", user=user, options={"port": server.port, "version": "3"})
    reads(agent, "snmp_east.snmp_device_prof_firings", {"firings": 77}, DEVICE)
    labels = {"_vnode_type": "snmp", "model": "K-9", "location": "shed", "_node_stale_after_seconds": "5"}
    assert agent.reader.hosts[DEVICE].hostname == "kiln"
    assert agent.reader.hosts[DEVICE].labels.items() >= labels.items()


def test_docker_follows_containers_and_leaves_out_the_unwanted(agent, service):
    server = service("docker")
    watch(agent, "docker", server, container_selector="!web* *")
    agent.chart("docker_east.container_old_state")
    del server.containers["old"]
    server.add("shy", labels={"netdata.cloud/ignore": "yes"})
    server.add("new")
    agent.chart("docker_east.container_new_state", 2)
    assert {chart.labels["container_name"] for chart in agent.charts("docker_east.container_").values()} == {"new"}


@pytest.mark.departs("D28")
def test_a_container_that_goes_takes_only_its_own_charts(agent, service):
    server = service("docker")
    watch(agent, "docker", server)
    agent.chart("docker_east.container_web_state")
    del server.containers["web"]
    agent.wait(lambda: not agent.charts("docker_east.container_web_"), "web to go")
    assert agent.chart("docker_east.container_web2_state", 2, timeout=6).times_obsoleted == 0


@pytest.mark.departs("D28")
@pytest.mark.parametrize(("name", "limit"), [("tall vases", 50), ("vases", 1)], ids=["odd name", "over the limit"])
def test_postgres_charts_the_largest_table_regardless(agent, service, name, limit):
    server = service("postgres")
    server.send(f'{SHOP}CREATE TABLE "{name}" AS SELECT generate_series(1, 50000)')
    watch(agent, "postgres", server, max_db_tables=limit)

    def rows():
        charts = (chart for chart in agent.charts().values() if chart.context == "postgres.table_rows_count")
        return [(chart.labels.get("table"), chart.last.get("live")) for chart in charts]

    agent.wait(lambda: (name, 50000) in rows(), "the table's rows")
    agent.chart("postgres_east.connections_usage", 2)
    assert len(rows()) <= limit


SIGNED_IN = 0x13
FUNCTIONS = {  # What to run, side by side and free to fail; a column and text in it; the rest of that row.
    "redis:top-queries": ([], "command", "SET k3 ?", {"command_name": "SET"}),
    "postgres:top-queries": ([], "query", "INSERT INTO pots", {"calls": 3, "rows": 3, "database": "shop"}),
    "postgres:running-queries": ([f"{SHOP}SELECT pg_sleep(60)"], "query", "pg_sleep(60)", {"datname": "shop"}),
    "mysql:top-queries": ([], "query", "INSERT INTO `pots`", {"calls": 3, "rowsAffected": 3, "schema": "shop"}),
    "mysql:error-info": (["INSERT INTO shop.pots VALUES (1)"], "query", "pots", {"errorNumber": 1062}),
    "mysql:deadlock-info": ([CROSS.format(0, 1), CROSS.format(1, 0)], "query_text", "pots", {"is_victim": "true"}),
    "docker:container-ls": ([], "names", "old", {"container_id": "6f6c64ffffff", "state": "exited"}),
}


MASKED = {"redis:top-queries": pytest.mark.departs("D32")}


@pytest.mark.parametrize("name", [pytest.param(name, marks=MASKED.get(name, ())) for name in FUNCTIONS])
def test_a_function_describes_itself_and_shows_what_happened(agent, service, name):
    module, (statements, column, part, row) = name.partition(":")[0], FUNCTIONS[name]
    watch(agent, module, server := service(module))
    for statement in statements:
        ThreadPoolExecutor().submit(server.send, statement)
    deadline = time.monotonic() + 15
    while not [r for r in table(agent, name) if part in r[column] and r.items() >= row.items()]:
        assert time.monotonic() < deadline, table(agent, name)
        time.sleep(0.3)
    info, data = agent.call(f"{name} info").json(), agent.call(name).json()
    assert (info["v"], info["status"], info["type"], "data" in info) == (3, 200, "table", False)
    assert info["accepted_params"] == [parameter["id"] for parameter in info["required_params"]]
    shown = {id: c for id, c in data["columns"].items() if c["visible"] or c["unique_key"]}
    found = {f"column {id}": [c["type"], c.get("units"), c["unique_key"]] for id, c in shown.items()}
    tags, access, *rest = agent.reader.functions["", name][2:]
    found |= {"registered": [tags, *rest], "accepted_params": info["accepted_params"]}
    found |= {"default_sort_column": data["default_sort_column"]}
    assert found.items() >= recorded(name.replace(":", "."), found).items()
    assert int(access, 16) == SIGNED_IN or module == "docker"


@pytest.mark.departs("D32")
def test_the_list_of_containers_is_not_for_anonymous_callers(agent, service):
    watch(agent, "docker", service("docker"))
    assert table(agent, "docker:container-ls")
    assert int(agent.reader.functions["", "docker:container-ls"][3], 16) == SIGNED_IN


@pytest.mark.parametrize(("module", "column"), [("redis", "id"), ("postgres", "calls"), ("mysql", "calls")])
def test_top_queries_are_sorted_and_limited_and_a_bad_choice_is_refused(agent, service, module, column):
    watch(agent, module, service(module), functions={"top_queries": {"limit": 4}})
    found = [row[column] for row in table(agent, f"{module}:top-queries __sort:{column}")]
    assert len(found) == 4 and found == sorted(found, reverse=True)
    for arguments, code in {"__sort:nothing": 400, f"__sort:{column},{column}x": 400, "__job:nobody": 404}.items():
        result = agent.call(f"{module}:top-queries {arguments}")
        assert (result.code, result.json()["status"]) == (code, code)
    assert agent.call(f"{module}:top-queries", "{broken").code == 400


def test_the_job_parameter_picks_the_server_and_the_last_job_takes_the_function_with_it(agent, service):
    east, west, name = service("docker"), service("docker"), "docker:container-ls"
    west.add("extra")
    agent.jobs("docker", west.job() | {"name": "west"}, east.job())
    agent.start().becomes("collector:docker:east", "running")
    agent.becomes("collector:docker:west", "running")
    options = agent.call(f"{name} info").json()["required_params"][0]["options"]
    assert [option["id"] for option in options] == ["east", "west"]
    assert len(table(agent, name)) == 3
    assert len(table(agent, f"{name} __job:west")) == len(table(agent, name, {"selections": {"__job": ["west"]}})) == 4
    agent.config("collector:docker:east", "disable")
    assert (len(table(agent, name)), agent.call(f"{name} __job:east").code) == (4, 404)
    agent.config("collector:docker:west", "disable")
    agent.wait(lambda: ("", name) not in agent.reader.functions, "the Function to go")
    assert agent.call(name).code == 404
    agent.config("collector:docker:east", "enable")
    assert len(table(agent, name)) == 3
