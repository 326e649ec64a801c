"""The `postgres` module on Debian's PostgreSQL and the newest, each with a standby, passwords and TLS."""

import getpass
import re
import shutil
import subprocess
import time
from contextlib import suppress
from urllib.parse import quote

import pytest
from postgresql import VERSIONS, Postgres
from services import PASSWORD, between, reads, values
from stores import azure
from targets import free_port

EAST = "postgres_east."
POTS = "table_pots_db_shop_schema_public"
SHOP = """CREATE DATABASE shop;
\\c shop
CREATE TABLE pots (id int PRIMARY KEY, glaze text, unused int);
INSERT INTO pots SELECT n, md5(n::text) FROM generate_series(1, 20000) n;
CREATE INDEX shouted ON pots (upper(glaze));
DELETE FROM pots WHERE id % 4 <> 0;
VACUUM ANALYZE pots"""
# The dimensions and variables that Netdata's stock alerts read, by context.
ALERTS = {
    "connections_utilization": {"used"},
    "locks_utilization": {"used"},
    "txid_exhaustion_perc": {"txid_exhaustion"},
    "db_cache_io_ratio": {"miss"},
    "db_transactions_ratio": {"rollback"},
    "db_deadlocks_rate": {"deadlocks"},
    "table_cache_io_ratio": {"miss"},
    "table_index_cache_io_ratio": {"miss"},
    "table_toast_cache_io_ratio": {"miss"},
    "table_toast_index_cache_io_ratio": {"miss"},
    "table_bloat_size_perc": {"bloat", "table_size"},
    "table_autovacuum_since_time": {"time"},
    "table_autoanalyze_since_time": {"time"},
    "index_bloat_size_perc": {"bloat", "index_size"},
}


@pytest.fixture(params=VERSIONS)
def server(request):
    with Postgres(VERSIONS[request.param]) as server:
        server.send(SHOP)
        yield server


@pytest.fixture
def one_server():
    """For what does not depend on the version."""
    with Postgres(VERSIONS["debian"]) as server:
        yield server


def job(dsn, name="east", **options):
    return {"name": name, "dsn": dsn, "timeout": 10, "collect_databases_matching": "*"} | options


def watch(agent, *jobs):
    agent.jobs("postgres", *jobs)
    agent.start()
    for it in jobs:
        agent.becomes(f"collector:postgres:{it['name']}", "running")
        agent.chart(f"postgres_{it['name']}.server_uptime")


def contexts(agent, prefix="postgres_"):
    """The names that have a value, by context."""
    found = {}
    for chart in agent.charts(prefix).values():
        if names := {name for name, value in chart.last.items() if value is not None}:
            found.setdefault(chart.context.removeprefix("postgres."), set()).update(names, chart.variables)
    return found


def errors(server):
    return [line for line in (server.dir / "output").read_text().splitlines() if "ERROR:" in line]


def until(server, condition):
    deadline = time.monotonic() + 30
    while server.ask(condition) != "t":
        assert time.monotonic() < deadline, condition
        time.sleep(0.1)


def outcomes(agent, dsns):
    """Runs a job for each, and gives `running` or the log of its failure."""
    agent.jobs("postgres", *({"name": name, "dsn": dsn, "timeout": 10} for name, dsn in dsns.items()))

    def outcome(name):
        status = agent.status(f"collector:postgres:{name}")
        log = "".join(line for line in agent.log.splitlines() if f" job={name} " in f"{line} ")
        return status if status == "running" else status == "failed" and log

    agent.start().wait(lambda: all(map(outcome, dsns)), "every job to settle", 60)
    return {name: outcome(name) for name in dsns}


def assert_outcomes(agent, cases):
    found = outcomes(agent, {name: dsn for name, (dsn, _) in cases.items()})
    assert {name: text for name, text in found.items() if cases[name][1] not in text} == {}
    assert PASSWORD not in agent.log


@pytest.mark.departs("D28")
def test_a_primary_and_its_standby_fill_all_contexts_and_feed_the_stock_alerts(agent, server):
    server.send("\\c shop\nCREATE TABLE jars AS SELECT generate_series(1, 2000) id; DELETE FROM jars")
    server.send("\\c shop\nGRANT SELECT ON pots, jars TO watcher")
    with Postgres(server.programs, server) as standby:
        server.send(
            "ALTER SYSTEM SET autovacuum = on; ALTER SYSTEM SET autovacuum_naptime = 1; SELECT pg_reload_conf()"
        )
        done = "last_autovacuum IS NOT NULL AND last_autoanalyze IS NOT NULL"
        until(server, f"\\c shop\nSELECT {done} FROM pg_stat_user_tables WHERE relname = 'jars'")
        tls = "sslmode=verify-full&sslrootcert={}/ca.pem"
        watch(
            agent,
            *(job(it.dsn(query=tls.format(it.dir)), name) for name, it in {"east": server, "west": standby}.items()),
        )

        with suppress(AssertionError):
            agent.wait(lambda: len(contexts(agent)) == 70)
        found = contexts(agent)
        assert len(found) == 70, sorted(found)
        assert {context: names & found[context] for context, names in ALERTS.items()} == ALERTS
        reads(agent, f"{EAST}replication_app_spare_wal_lag_size", {"sent_lag": 0, "replay_lag": 0})
        reads(agent, f"{EAST}replication_slot_spare_files_count", {"wal_keep": between(0, 1), "pg_replslot_files": 0})
        reads(agent, "postgres_west.db_shop_conflicts_rate", {"conflicts": 0})
        assert "db_conflicts_rate" not in contexts(agent, EAST)
        agent.chart(f"postgres_west.{POTS}_scans_rate")
        assert "table_rows_count" not in contexts(agent, "postgres_west.")
        assert errors(server) + errors(standby) == []


def test_a_standby_that_pauses_lags_and_one_that_is_promoted_is_still_read(agent, server):
    with Postgres(server.programs, server) as standby:
        watch(agent, job(server.dsn()), job(standby.dsn(), "west"))
        standby.send("SELECT pg_wal_replay_pause()")
        until(standby, "SELECT pg_get_wal_replay_pause_state() = 'paused'")
        server.send("CREATE TABLE more AS SELECT generate_series(1, 20000)")
        reads(agent, f"{EAST}replication_app_spare_wal_lag_size", {"sent_lag": 0, "replay_lag": between(1e6, 4e6)})
        standby.send("SELECT pg_promote(); CREATE TABLE own AS SELECT generate_series(1, 20000)")
        position = int(standby.ask("SELECT pg_current_wal_lsn() - '0/0'"))
        reads(agent, "postgres_west.wal_io_rate", {"written": between(position, position + 1e6)})
        assert errors(standby) == []


def test_wal_files_and_a_slot_that_holds_them_are_counted(agent, server):
    server.send("CHECKPOINT; SELECT pg_create_physical_replication_slot('idle', true)")
    server.send("SELECT pg_switch_wal();".join(["CREATE TABLE jars (); DROP TABLE jars;"] * 4))
    files = int(server.ask("SELECT count(*) FROM pg_ls_waldir() WHERE name <= pg_walfile_name(pg_current_wal_lsn())"))
    watch(agent, job(server.dsn("postgres")))
    reads(agent, f"{EAST}replication_slot_idle_files_count", {"wal_keep": 3})
    reads(agent, f"{EAST}wal_files_count", {"written": files})


@pytest.mark.departs("D28")
def test_a_role_without_pg_monitor_gets_no_false_zeros_and_is_told_the_grants(agent, server):
    server.send("CREATE DATABASE safe; REVOKE CONNECT ON DATABASE safe FROM PUBLIC")
    with Postgres(server.programs, server):
        watch(agent, job(server.dsn("nobody")))
        found = set(contexts(agent))
        assert found >= {
            "connections_usage",
            "db_size",
            "table_rows_count",
            "index_size",
            "replication_slot_files_count",
        }
        hidden = "connections_state|.*_duration|autovacuum_workers|replication_app|wal_.*files|.*_bloat|table_null"
        assert [context for context in found if re.match(hidden, context)] == []
        assert f"{EAST}db_safe_connections" in agent.charts() and f"{EAST}db_safe_size" not in agent.charts()
        agent.wait(
            lambda: all(grant in agent.log for grant in ("GRANT pg_monitor", "`CONNECT`", "`SELECT`")), "the notes"
        )
        assert errors(server) == []


@pytest.mark.departs("D28")
def test_a_view_that_is_revoked_costs_only_its_charts(agent, one_server):
    one_server.send("REVOKE SELECT ON pg_stat_bgwriter FROM PUBLIC")
    watch(agent, job(one_server.dsn()))
    agent.chart(f"{EAST}wal_io_rate", 3)
    assert "checkpoints_rate" not in contexts(agent) and "denied for view pg_stat_bgwriter" in agent.log
    assert len(errors(one_server)) == 1


@pytest.mark.departs("D28")
def test_bloat_is_what_a_rewrite_frees(agent, server):
    watch(agent, job(server.dsn("postgres")))
    ids = {"pots": POTS, "pots_pkey": f"index_pots_pkey_{POTS}", "shouted": f"index_shouted_{POTS}"}

    def sizes():
        return {name: int(server.ask(f"\\c shop\nSELECT pg_relation_size('{name}')")) for name in ids}

    before, estimates = sizes(), {name: agent.chart(f"{EAST}{id}_bloat_size").last["bloat"] for name, id in ids.items()}
    server.send("\\c shop\nVACUUM FULL pots")
    assert estimates == pytest.approx({name: before[name] - size for name, size in sizes().items()}, rel=0.05)
    reads(agent, f"{EAST}{POTS}_null_columns_count", {"null": 1})


def test_a_partial_index_has_no_estimate_of_bloat(agent, server):
    server.send("\\c shop\nCREATE INDEX few ON pots (glaze) WHERE id > 100; ANALYZE pots")
    watch(agent, job(server.dsn("postgres")))
    agent.chart(f"{EAST}index_few_{POTS}_size", 2)
    agent.chart(f"{EAST}index_pots_pkey_{POTS}_bloat_size", 2)
    assert [id for id in agent.charts() if "index_few" in id and "bloat" in id] == []


def test_reserved_connections_are_not_available(agent, server):
    limit = int(server.ask("SHOW max_connections")) - int(server.ask("SHOW superuser_reserved_connections"))
    watch(agent, job(server.dsn()))
    assert sum(agent.chart(f"{EAST}connections_usage").last.values()) == limit


def test_require_auth_none_allows_peer_and_trust_and_holds_back_a_password(agent, one_server):
    account, passfile = getpass.getuser(), one_server.dir / "passfile"
    passfile.write_text(f"*:*:*:*:{PASSWORD}")
    passfile.chmod(0o644)
    rules = one_server.dir / "conf"
    rules.write_text(f'local all postgres trust\nlocal all "{account}" peer\n{rules.read_text()}')
    one_server.send(f'CREATE ROLE "{account}" LOGIN; SELECT pg_reload_conf()')
    rest = f"port={one_server.port} dbname=postgres passfile={passfile}"
    cases = {
        "peer": (f"host={one_server.dir} user={account} {rest} require_auth=none", "running"),
        "trust": (f"host={one_server.dir} user=postgres {rest} require_auth=none", "running"),
        "held": (f"host=127.0.0.1 user=in_clear {rest} require_auth=none", "require_auth"),
        "own": (f"host=127.0.0.1 user=in_clear {rest}", "running"),
    }
    assert_outcomes(agent, cases)


@pytest.mark.departs("D3", "D28")
def test_every_name_is_charted(agent, one_server):
    names = ["a b", "a_b", "a.b", "it's", 'say "so"', "x;--{table}", "glasur-ä", "7"]
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    tables = "".join(f"CREATE TABLE {it} AS SELECT generate_series(0, {n}) id;" for n, it in enumerate(quoted))
    one_server.send(f'CREATE DATABASE "o d.d";\n\\c "o d.d"\nSET client_encoding = UTF8; {tables}')
    one_server.send("CREATE DATABASE raw ENCODING SQL_ASCII TEMPLATE template0")
    one_server.send("\\c raw\nSELECT E'CREATE TABLE \"\\xe4\" AS SELECT generate_series(0, 8)' \\gexec")
    watch(agent, job(one_server.dsn()))

    def rows():
        return sorted(
            it.last.get("live") or 0 for it in agent.charts().values() if it.context.endswith("table_rows_count")
        )

    agent.wait(lambda: rows() == list(range(1, 10)), "each table's own rows")


@pytest.mark.departs("D28")
def test_an_exclusive_lock_holds_up_nothing(agent, server):
    server.send("\\c shop\nCREATE TABLE jars (id int PRIMARY KEY); CREATE TABLE lids (id int PRIMARY KEY)")
    with server.holding("\\c shop\nBEGIN; LOCK pots; REINDEX INDEX jars_pkey"):
        watch(agent, job(server.dsn("postgres")))
        reads(agent, f"{EAST}{POTS}_rows_count", {"dead": between(0, 15000)})
        reads(agent, f"{EAST}table_lids_db_shop_schema_public_total_size", {"size": 8192})
        reads(agent, f"{EAST}db_shop_locks_held", {"access_exclusive": between(2, 3)})
        reads(agent, f"{EAST}connections_state", {"idle_in_transaction": 1})
        assert errors(server) == []


@pytest.mark.departs("D28")
def test_a_charted_database_can_be_dropped(agent, server):
    watch(agent, job(server.dsn()))
    agent.chart(f"{EAST}{POTS}_rows_count")
    # The server waits 5 s, which a loaded machine can miss.
    for _ in range(3):
        with suppress(subprocess.CalledProcessError):
            server.ask("DROP DATABASE IF EXISTS shop")
    agent.wait(lambda: not [id for id in agent.charts() if "db_shop" in id], "its charts to go")


@pytest.mark.departs("D28")
def test_the_server_ends_a_slow_query_and_the_other_charts_go_on(agent, server):
    slow = "CREATE VIEW pg_catalog.pg_replication_slots AS SELECT * FROM pg_catalog.slots WHERE (SELECT pg_sleep(600)) IS NULL"
    server.send(f"SET allow_system_table_mods = on; ALTER VIEW pg_replication_slots RENAME TO slots; {slow}")
    server.send("SELECT pg_create_physical_replication_slot('idle')")
    watch(agent, job(server.dsn("postgres"), timeout=4))
    agent.wait(lambda: "replication slots are not charted" in agent.log, "the note")
    until(server, "SELECT count(*) = 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
    assert {"statement timeout" in line for line in errors(server)} == {True}


def test_a_collection_keeps_its_connections_and_a_killed_one_is_replaced(agent, one_server):
    one_server.send("CREATE DATABASE shop;\n\\c shop\nCREATE TABLE pots ()")
    watch(agent, job(one_server.dsn(query="application_name=mine")))
    ours = "FROM pg_stat_activity WHERE application_name = 'mine'"
    pids = one_server.ask(f"SELECT pid {ours} ORDER BY pid")
    agent.chart(f"{EAST}{POTS}_rows_count", 2)
    assert len(pids.split()) == 2 and one_server.ask(f"SELECT pid {ours} ORDER BY pid") == pids
    one_server.send(f"SELECT pg_terminate_backend(pid) {ours}")
    count = len(values(agent, f"{EAST}{POTS}_rows_count"))
    agent.wait(lambda: len(values(agent, f"{EAST}{POTS}_rows_count")) > count + 4, "new values")


@pytest.mark.departs("D28")
def test_both_functions_answer_on_each_version(agent, server):
    watch(agent, job(server.dsn()))
    agent.wait(lambda: ("", "postgres:running-queries") in agent.reader.functions, "the Functions")

    def rows(line):
        answer = agent.call(line).json()
        return [{id: row[column["index"]] for id, column in answer["columns"].items()} for row in answer["data"]]

    [insert] = [row for row in rows("postgres:top-queries __sort:rows") if row["query"].startswith("INSERT INTO pots")]
    assert (insert["rows"], insert["database"], insert["user"], insert["blkReadTime"]) == (20000, "shop", "postgres", 0)
    assert insert["totalTime"] > 0 and insert["walBytes"] > 0
    with server.holding("SELECT pg_advisory_lock(1)"):
        waiter = subprocess.Popen(
            [server.programs / "psql", "-X", server.dsn("nobody"), "-c", "SELECT pg_advisory_lock(1)"]
        )
        until(server, "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'advisory'")
        [row] = rows("postgres:running-queries")
        assert (row["usename"], row["waitEvent"]) == ("nobody", "advisory") and row["durationMs"] > 0
    assert waiter.wait() == 0


@pytest.mark.departs("D22")
def test_each_kind_of_login_and_of_dsn_works(agent, server):
    place, login = f"host=127.0.0.1 port={server.port} dbname=postgres", f"user=watcher password={PASSWORD}"
    passfile = agent.write("passfile", f"*:1:*:*:no\n127.0.0.1:{server.port}:postgres:watcher:{PASSWORD}\n")
    key = f"sslcert={server.dir}/by_certificate.pem sslkey={server.dir}/by_certificate.key"
    socket = f"postgres://watcher:{PASSWORD}@/postgres?host={quote(str(server.dir))}&port={server.port}"
    cases = {
        "scram": (f"{place} {login} sslmode=disable require_auth=scram-sha-256", "running"),
        "bound": (server.dsn(query="sslmode=require&channel_binding=require"), "running"),
        "md5": (server.dsn("by_md5", query="require_auth=md5"), "running"),
        "clear": (server.dsn("in_clear", query="require_auth=password"), "running"),
        "certificate": (f"{place} user=by_certificate {key}", "running"),
        "passfile": (f"{place} user=watcher passfile={passfile}", "running"),
        "socket": (f"host={server.dir} port={server.port} dbname=postgres {login} sslmode=verify-full", "running"),
        "socket_url": (socket, "running"),
        "settings": (server.dsn(query="options=-c%20work_mem%3D1MB&search_path=nowhere&DateStyle=German"), "running"),
        "bad_setting": (server.dsn(query="no_such_thing=1"), "unrecognized configuration parameter"),
        "no_password": (f"{place} user=watcher", "wants a password"),
        "no_database": (server.dsn(database="none"), "check the database"),
        "wrong_md5": (f"{place} user=by_md5 password=wrong", "check the user and the password"),
    }
    assert_outcomes(agent, cases)


@pytest.mark.departs("D22")
def test_each_sslmode_checks_what_it_should(agent, one_server):
    for suffix in ("pem", "key"):
        shutil.copyfile(one_server.dir / f"misnamed.{suffix}", one_server.dir / f"server.{suffix}")
    one_server.stop()
    one_server.start()
    ca, stranger = (f"&sslrootcert={one_server.dir}/{name}.pem" for name in ("ca", "stranger"))
    cases = [
        ("without_tls", "disable", "running"),
        ("with_tls", "disable", "pg_hba.conf"),
        ("without_tls", "allow", "running"),
        ("with_tls", "allow", "running"),
        ("without_tls", "prefer", "running"),
        ("with_tls", "prefer", "running"),
        ("with_tls", "require", "running"),
        ("without_tls", "require", "pg_hba.conf"),
        ("with_tls", f"require{stranger}", "`sslrootcert`"),
        ("with_tls", f"verify-ca{ca}", "running"),
        ("with_tls", f"verify-ca{stranger}", "`sslrootcert`"),
        ("with_tls", f"verify-full{ca}", "its certificate"),
    ]
    dsns = ((one_server.dsn(user, query=f"sslmode={mode}"), outcome) for user, mode, outcome in cases)
    assert_outcomes(agent, {f"case{number}": case for number, case in enumerate(dsns)})


def test_several_hosts_are_tried_until_one_has_the_wanted_role(agent, one_server):
    one_server.send("CREATE DATABASE shop;\n\\c shop\nCREATE TABLE pots ()")
    with Postgres(one_server.programs, one_server) as standby:
        hosts = ",".join(f"127.0.0.1:{port}" for port in (free_port(), standby.port, one_server.port))
        wanted = {"any": True, "primary": False, "read-write": False, "standby": True, "prefer-standby": True}
        dsn = f"postgres://watcher:{PASSWORD}@{hosts}/postgres?target_session_attrs="
        watch(agent, *(job(dsn + role, role) for role in wanted))
        assert {role: "db_conflicts_rate" in contexts(agent, f"postgres_{role}.") for role in wanted} == wanted
        assert standby.ask("SELECT count(*) FROM pg_stat_activity WHERE datname = 'shop'") == "3"


class Entra(azure.Azure):
    """Its tokens are the password of the role `in_clear`."""

    def __init__(self, server):
        super().__init__(server)
        self.holders = []

    def grant(self, identity, token=""):
        self.holders.append(identity)
        return super().grant(identity, PASSWORD)


def test_cloud_auth_logs_in_with_one_token_for_all_databases(agent, one_server, serve, monkeypatch, request):
    if request.config.getoption("--reference"):
        pytest.xfail("go.d cannot be pointed at a mock of Entra ID")
    monkeypatch.setattr(azure, "RESOURCE", "https://ossrdbms-aad.database.windows.net")
    one_server.send("CREATE DATABASE shop;\n\\c shop\nCREATE TABLE pots ()")
    cloud = Entra(serve())
    principal = {"tenant_id": azure.TENANT, "client_id": azure.APPLICATION, "client_secret": cloud.client_secret}
    logins = {
        "east": {"mode": "service_principal", "mode_service_principal": principal},
        "managed": {"mode": "managed_identity", "mode_managed_identity": {"client_id": azure.ASSIGNED}},
        "denied": {"mode": "service_principal", "mode_service_principal": principal | {"client_secret": "wrong-9953"}},
        "unfinished": {"mode": "service_principal"},
    }
    dsn = f"postgres://in_clear@127.0.0.1:{one_server.port}/postgres?sslrootcert={one_server.dir}/ca.pem"
    endpoints = ("authority_host", "imds_endpoint")
    auth = {
        name: {"provider": "azure_ad", "azure_ad": it | dict.fromkeys(endpoints, cloud.url)}
        for name, it in logins.items()
    }
    agent.jobs("postgres", *(job(dsn, name, cloud_auth=it) for name, it in auth.items()))
    agent.start().chart(f"{EAST}{POTS}_rows_count")
    agent.chart(f"postgres_managed.{POTS}_rows_count")
    agent.wait(
        lambda: "the client secret is wrong" in agent.log and "tenant_id` is not set" in agent.log, "the failures"
    )
    assert sorted(cloud.holders) == [azure.APPLICATION, azure.ASSIGNED]
    assert [secret for secret in (PASSWORD, cloud.client_secret, "wrong-9953") if secret in agent.log] == []
