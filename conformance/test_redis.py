"""redis on Redis and Valkey: replicas, logins, TLS and sockets."""

import pytest
from redises import PROGRAMS, running
from services import PASSWORD, assert_shapes, between, reads, values


@pytest.fixture(params=PROGRAMS)
def flavour(request):
    return request.param


@pytest.fixture
def server(flavour):
    with running(flavour) as server:
        server.send("SET a 1\nSET b 2 EX 999\nGET a\nGET none\n")
        yield server


def watch(agent, address, **options):
    agent.jobs("redis", {"name": "east", "address": address, "timeout": 10, **options})
    return agent.start()


def logged(agent, words):
    agent.wait(lambda: words in agent.log, f"{words!r} in the log")


def slow_log(agent):
    agent.wait(lambda: ("", "redis:top-queries") in agent.reader.functions, "the Function")
    return agent.call("redis:top-queries")


@pytest.mark.departs("D32")
def test_a_primary_over_tls_with_a_client_certificate(agent, server):
    tls = {"tls_ca": server.authority.ca, "tls_cert": server.client, "tls_key": server.client}
    assert_shapes(watch(agent, server.address("rediss"), **tls), "redis")
    server.send("SELECT 3\nSET c 3\n")
    reads(agent, "redis_east.keys", {"db0": 2, "db3": 1})
    reads(agent, "redis_east.expires_keys", {"db0": 1, "db3": 0})
    reads(agent, "redis_east.key_lookup_hit_rate", {"lookup_hit_rate": 50000})
    reads(agent, "redis_east.bgsave_last_rdb_save_since_time", {"last_bgsave_time": between(0, 99)})
    accepted = agent.chart("redis_east.connections").last["accepted"]
    later = len(agent.chart("redis_east.connections").samples) + 2
    assert agent.chart("redis_east.connections", later).last["accepted"] == accepted
    assert "SET b ? ? ?" in slow_log(agent).body and not agent.charts("redis_east.master")


def test_every_way_to_write_an_address_leads_to_the_server(agent, server):
    server.send("CONFIG SET tls-auth-clients no\nACL SETUSER watcher on >a/b:c@d +@all\n")
    jobs = [
        {"address": server.address("unix", ""), "password": PASSWORD},
        {"address": server.address(login="watcher:a%2Fb:c%40d") + "/3", "password": "overruled"},
        {"address": server.address(login=""), "username": "watcher", "password": "a/b:c@d"},
        {"address": server.address("rediss").replace("rediss", "redis"), "tls_ca": server.authority.ca},
        {"address": server.address("rediss") + "?skip_verify=true"},
    ]
    agent.jobs("redis", *({"name": f"j{number}", "timeout": 10, **job} for number, job in enumerate(jobs)))
    agent.start()
    for number in range(len(jobs)):
        reads(agent, f"redis_j{number}.keys", {"db0": 2})


def test_a_replica_shows_its_link_go_down(agent, flavour, server):
    with running(flavour, server) as replica:
        watch(agent, replica.address())
        reads(agent, "redis_east.master_last_status", {"up": 1, "down": 0})
        reads(agent, "redis_east.master_link_down_since_stime", {"time": 0})
        reads(agent, "redis_east.master_last_io_since_time", {"time": between(0, 11)})
        reads(agent, "redis_east.keys", {"db0": 2})
        server.stop()
        reads(agent, "redis_east.master_last_status", {"up": 0, "down": 1})
        reads(agent, "redis_east.master_link_down_since_stime", {"time": between(1, 99)})


@pytest.mark.departs("D28")
def test_a_replica_that_is_promoted_loses_the_charts_of_its_link(agent, flavour, server):
    with running(flavour, server) as replica:
        watch(agent, replica.address()).chart("redis_east.master_last_status")
        replica.send("REPLICAOF NO ONE\n")
        agent.wait(lambda: not agent.charts("redis_east.master"), "the charts to go")


def test_a_snapshot_that_fails_is_there_for_its_alert(agent, server):
    reads(watch(agent, server.address()), "redis_east.bgsave_health", {"last_bgsave": 0})
    (server.dir / "dump.rdb/in the way").mkdir(parents=True)
    server.send("BGSAVE SCHEDULE\n")
    reads(agent, "redis_east.bgsave_health", {"last_bgsave": 1})


@pytest.mark.departs("D28")
@pytest.mark.parametrize(
    ("held", "charted", "lacked", "lost"),
    [("info", "uptime", "ping", "ping_latency"), ("ping", "ping_latency", "info", "uptime")],
)
def test_a_user_loses_only_what_it_may_not_run_until_the_grant(agent, server, held, charted, lacked, lost):
    server.send(f"ACL SETUSER watcher on >{PASSWORD} +{held}\n")
    watch(agent, server.address(login=f"watcher:{PASSWORD}")).chart(f"redis_east.{charted}", 2)
    logged(agent, f"ACL SETUSER <user> +{lacked}")
    assert not values(agent, f"redis_east.{lost}") and "+slowlog|get" in slow_log(agent).body
    server.send(f"ACL SETUSER watcher +{lacked} +slowlog|get\n")
    agent.chart(f"redis_east.{lost}")
    assert slow_log(agent).code == 200


@pytest.mark.departs("D22")
def test_each_way_to_be_turned_away_is_named(agent, server):
    trusting = {"tls_ca": server.authority.ca}
    failures = {
        "wants a login": {"address": server.address(login="")},
        "refused the login": {"address": server.address(login="nobody:wrong")},
        "wants a client certificate": {"address": server.address("rediss"), **trusting},
        "needs rediss://": {"address": server.address("rediss").replace("rediss", "redis")},
    }
    agent.jobs("redis", *({"name": f"j{n}", "timeout": 10, **job} for n, job in enumerate(failures.values())))
    agent.start()
    for number, words in enumerate(failures):
        agent.becomes(f"collector:redis:j{number}", "failed")
        logged(agent, words)
