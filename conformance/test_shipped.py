"""The modules that ship as definitions, against their real servers."""

import json
import re
import time
from contextlib import ExitStack
from pathlib import Path
from textwrap import dedent

import pytest
from authority import Authority
from services import assert_shapes, reads, values
from shipped import SERVICES, SET_UPS
from shipped.dns import query
from shipped.nats import Node
from shipped.sockets import ReticentZooKeeper, SecureZooKeeper
from shipped.web import TerseApache
from targets import Reply

SHIPPED = Path(__file__).parent.parent / "crates/definitions/shipped"
OURS = pytest.mark.departs("definitions")
# The pages of NATS that a job reads.
PAGES = ("/healthz", "/varz", "/accstatz", "/routez", "/gatewayz", "/leafz", "/jsz")


@pytest.fixture
def service():
    """Starts a server, given its class or its name in SET_UPS."""
    with ExitStack() as cleanup:
        yield lambda kind: cleanup.enter_context(SET_UPS.get(kind, kind)())


def watch(agent, server, status="running", module="", **options):
    module = module or server.module
    agent.jobs(module, server.job() | {"timeout": 5} | options)
    agent.start().becomes(f"collector:{module}:east", status)


def charts(agent, module, prefix=""):
    """By the id's part after the job."""
    return {id.partition(".")[2]: chart for id, chart in agent.charts(f"{module}_east.{prefix}").items()}


def labelled(agent, module, label):
    return {chart.labels[label] for chart in charts(agent, module).values() if label in chart.labels and chart.samples}


def assert_agrees(agent, server, module=""):
    """The charts have just the server's dimensions, and each is sent between two of the server's own readings.

    Histograms, which go.d lacks, have a case of their own.
    """
    module, doubted = module or server.module, None
    for _ in range(4):
        before, asked = server.says(), time.monotonic()
        # The collection behind the next sample may have begun already.
        pace = f"{module}_east.{next(iter(server.truth))}"
        agent.chart(pace, 2)
        time.sleep(0.1)
        found = charts(agent, module).items()
        found = {id: chart for id, chart in found if chart.context != server.unreported and chart.kind != "heatmap"}
        sent = {
            (id, key): chart.last.get(key) if chart.samples and chart.samples[-1].at > asked else None
            for id, chart in found.items()
            for key in chart.dimensions
        }
        after = server.says()
        assert set(sent) == {(id, key) for id, figures in after.items() for key in figures}
        wrong = {}
        for id, key in sent if doubted is None else doubted:
            low, high = sorted(float(it[id][key]) for it in (before, after))
            # A fraction may be cut off.
            slack = server.slack.get(id, 0) + (0 if low.is_integer() and high.is_integer() else 1)
            if sent[id, key] is None or not low - slack <= sent[id, key] <= high + slack:
                wrong[id, key] = f"sent {sent[id, key]}, and the server says {low} to {high}"
        # A gauge can rise and fall again between two readings.
        if not (doubted := wrong):
            return
    assert not doubted


def copy_of(serve, server, *paths, edit):
    """Serves the server's pages as `edit(path, text)` changes them."""
    return serve({path: lambda request, path=path: edit(path, server.get(request.path)) for path in paths})


@pytest.mark.parametrize("name", [pytest.param(it, marks=[OURS] if it == "apache" else []) for it in SET_UPS])
def test_the_charts_are_the_recorded_ones_and_tell_the_truth(agent, service, name):
    """go.d's `bytespersec` of Apache is eight times too high."""
    watch(agent, server := service(name))
    assert_shapes(agent, server.recording or name, server.varying(), but=server.unreported)
    for id, last in server.truth.items():
        reads(agent, f"{server.module}_east.{id}", last)
    assert_agrees(agent, server)


@OURS
@pytest.mark.parametrize("name", SET_UPS)
def test_a_copy_of_the_definition_gives_the_same_charts(agent, service, name):
    def shapes(module):
        """A context starts with the module's name, unless the definition fixes it."""
        found = {id: chart.shape() for id, chart in charts(agent, module).items()}
        return {id: shape | {"context": shape["context"].partition(".")[2]} for id, shape in found.items()}

    text = (SHIPPED / f"{SET_UPS[name].module}.yaml").read_bytes()
    agent.write(f"{agent.name}/collectors.d/copy.yaml", text)
    server = service(name)
    agent.jobs("copy", server.job() | {"timeout": 5})
    watch(agent, server)
    assert_agrees(agent, server, "copy")
    assert shapes("copy") == shapes(server.module)
    assert not re.findall(r".*level=(?:warn|error).*", agent.log)


@pytest.mark.parametrize("module", [it for it in SERVICES if it not in ("apache", "haproxy", "memcached")])
def test_a_job_is_silent_while_its_server_is_down_and_then_recovers(agent, service, module):
    """test_services.py has this case for the other three."""
    watch(agent, server := service(module))
    id = agent.chart(f"{module}_east.{next(iter(server.truth))}").id
    server.stop()
    time.sleep(0.5)
    before = values(agent, id)
    time.sleep(2)
    assert values(agent, id) == before
    server.start()
    agent.wait(lambda: len(values(agent, id)) > len(before), "a new value")


@pytest.mark.parametrize("module", ["powerdns", "powerdns_recursor", "dnsdist"])
def test_a_wrong_api_key_fails_the_job_and_is_never_shown(agent, service, module):
    server = service(module)
    watch(agent, server, "failed", **server.job("wrong-9953"))
    agent.wait(lambda: re.search(r"job=east.*\b401\b|\b401\b.*job=east", agent.log), "the cause in the log")
    agent.stop()
    assert [line for line in agent.log.splitlines() + agent.lines if "wrong-9953" in line] == []


@pytest.mark.parametrize(
    ("module", "other"),
    [
        *(("apache", "lighttpd"), ("lighttpd", "apache"), ("haproxy", "coredns"), ("coredns", "haproxy")),
        *(("powerdns", "powerdns_recursor"), ("powerdns_recursor", "powerdns")),
    ],
)
def test_a_server_with_a_page_much_like_the_right_one_is_refused(agent, service, module, other):
    """Discovery may offer one port to two modules."""
    job = {key: value for key, value in service(other).job().items() if key in ("name", "url", "headers")}
    agent.jobs(module, job)
    agent.start().becomes(f"collector:{module}:east", "failed")


@OURS
def test_a_page_with_none_of_the_fields_fails_the_job(agent, serve):
    agent.jobs("dnsdist", {"name": "east", "url": serve({"/jsonstat": '{"pots": 1}'}).url("")})
    agent.start().becomes("collector:dnsdist:east", "failed", timeout=5)


def test_apache_without_extended_status_has_only_the_charts_that_it_reports(agent, service):
    watch(agent, service(TerseApache))
    agent.chart("apache_east.workers", 2)
    assert set(charts(agent, "apache")) == {"workers", "scoreboard", "connections", "conns_async"}


@OURS
def test_memcached_has_the_variable_that_the_alerts_read_in_the_units_of_its_chart(agent, service):
    watch(agent, service("memcached"))
    chart = agent.chart("memcached_east.cache", 2)
    assert float(chart.variables["available"]) == pytest.approx(chart.last["avail"] / 2**20)


@pytest.mark.parametrize("name", ["fresh", "eu.fresh"])
def test_a_new_backend_is_charted(agent, service, name):
    watch(agent, server := service("haproxy"))
    agent.chart("haproxy_east.backend_sessions")
    server.backends.append(name)
    server.restart()
    server.get(f"/{name}")
    reads(agent, f"haproxy_east.backend_http_responses_proxy_{name}", {"5xx": 1})
    reads(agent, "haproxy_east.backend_sessions", {name: 1, "shop": 0})


@OURS
def test_a_backend_that_goes_takes_its_charts(agent, service):
    watch(agent, server := service("haproxy"))
    agent.chart("haproxy_east.backend_network_io_proxy_idle")
    server.backends.remove("idle")
    server.restart()
    agent.wait(lambda: not [id for id in charts(agent, "haproxy") if id.endswith("_idle")], "idle to go")
    assert "idle" not in agent.chart("haproxy_east.backend_sessions").last


def test_tubes_are_selected_and_one_that_goes_takes_its_charts(agent, service):
    watch(agent, server := service("beanstalk"), tube_selector="!mail_* !default *")
    agent.wait(lambda: labelled(agent, "beanstalk", "tube_name") == {"mail", "eu.orders"}, "the selected tubes")
    server.remove("eu.orders")
    agent.wait(lambda: labelled(agent, "beanstalk", "tube_name") == {"mail"}, "the tube to go")


@OURS
def test_a_new_tube_is_charted_at_once(agent, service):
    watch(agent, server := service("beanstalk"))
    agent.chart("beanstalk_east.tube_mail_current_jobs")
    server.add("fresh")
    agent.chart("beanstalk_east.tube_fresh_current_jobs", timeout=5)


def test_functions_come_and_go(agent, service):
    watch(agent, server := service("gearman"))
    agent.chart("gearman_east.function_mail_workers")
    server.add("fresh")
    reads(agent, "gearman_east.function_fresh_workers", {"available": 1})
    server.remove("fresh")
    agent.wait(lambda: labelled(agent, "gearman", "function_name") == {"mail", "mail_bulk", "eu.orders"}, "it to go")


def test_gearman_with_no_function_has_no_jobs(agent, service):
    server = service("gearman")
    server.restart()
    watch(agent, server)
    reads(agent, "gearman_east.queued_jobs_by_activity", {"running": 0, "waiting": 0})
    reads(agent, "gearman_east.queued_jobs_by_priority", {"high": 0, "normal": 0, "low": 0})


@pytest.mark.departs("D28")
@pytest.mark.parametrize(("module", "kind"), [("beanstalk", "tube"), ("gearman", "function")])
def test_an_instance_that_goes_takes_only_its_own_charts(agent, service, module, kind):
    server = service(module)
    server.add("kiln")
    server.add("kiln_two")
    watch(agent, server)
    agent.wait(lambda: labelled(agent, module, f"{kind}_name") >= {"kiln", "kiln_two"}, "both")
    kept = next(iter(agent.charts(f"{module}_east.{kind}_kiln_two_")))
    server.remove("kiln")
    agent.wait(lambda: "kiln" not in labelled(agent, module, f"{kind}_name"), "kiln to go")
    assert agent.chart(kept, 2, timeout=5).times_obsoleted == 0


def test_zookeeper_that_refuses_mntr_is_quoted(agent, service):
    watch(agent, service(ReticentZooKeeper), "failed")
    agent.wait(lambda: "whitelist" in agent.log, "the cause in the log")


def test_zookeeper_is_read_over_tls_if_it_is_trusted(agent, service, tmp_path):
    server = service(SecureZooKeeper)
    job = {"address": f"127.0.0.1:{server.port2}", "use_tls": True, "timeout": 10}
    authorities = {"east": server.authority, "west": Authority(tmp_path)}
    agent.jobs("zookeeper", *(job | {"name": name, "tls_ca": it.ca} for name, it in authorities.items()))
    agent.start()
    reads(agent, "zookeeper_east.watches", {"watches": 3})
    agent.becomes("collector:zookeeper:west", "failed")


def test_coredns_charts_only_the_selected_servers_and_zones_and_finds_new_ones(agent, service):
    server = service("coredns")
    server.restart()
    selected = {"includes": ["* *.test."], "excludes": ["= shop.test."]}
    job = {"name": "east", "url": server.job()["url"], "per_zone_stats": selected}
    agent.jobs("coredns", job)
    agent.start()
    reads(agent, "coredns_east.dns_request_count_total", {"requests": 0})
    server.traffic()
    reads(agent, "coredns_east.dns_request_count_total", {"requests": 21})
    reads(agent, "coredns_east.per_zone_kiln.test._dns_request_count_total", {"requests": 5})
    assert {chart.family for chart in charts(agent, "coredns", "per_").values()} == {"zone kiln.test."}


@pytest.mark.departs("D28")
def test_queries_that_coredns_drops_are_not_taken_from_those_that_it_processed(agent, service):
    server = service("coredns")
    query(server.port2, "elsewhere.test", times=6)
    watch(agent, server)
    last = agent.chart("coredns_east.dns_request_count_total_per_status").last
    assert last == {"processed": 21, "dropped": 6}


@OURS
def test_the_histograms_of_coredns_have_the_queries_of_each_bucket(agent, service):
    watch(agent, server := service("coredns"))
    expected = server.histograms()
    for id, buckets in expected.items():
        reads(agent, f"coredns_east.{id}", buckets)
    found = {id: chart.last for id, chart in charts(agent, "coredns").items() if chart.kind == "heatmap"}
    assert found == expected
    assert (len(found), sum(found["dns_requests_duration_seconds"].values())) == (8, 21)


def test_coredns_is_read_by_its_names_from_before_1_7(agent, serve):
    where = 'server="dns://:53",zone="."'
    page = f"""
        coredns_build_info{{version="1.6.9"}} 1
        coredns_panic_count_total 2
        coredns_dns_request_count_total{{family="2",proto="tcp",{where}}} 7
        coredns_dns_request_type_count_total{{type="MX",{where}}} 7
        coredns_dns_response_rcode_count_total{{rcode="REFUSED",{where}}} 6
    """
    agent.jobs("coredns", {"name": "east", "url": serve({"/metrics": dedent(page).lstrip()}).url("/metrics")})
    agent.start()
    reads(agent, "coredns_east.dns_panic_count_total", {"panics": 2})
    reads(agent, "coredns_east.dns_requests_count_total_per_ip_family", {"v4": 0, "v6": 7})
    reads(agent, "coredns_east.dns_requests_count_total_per_type", {"MX": 7, "A": 0})
    reads(agent, "coredns_east.dns_responses_count_total_per_rcode", {"REFUSED": 6})


@OURS
def test_panics_that_coredns_does_not_report_are_not_charted_as_zero(agent, serve):
    page = 'coredns_build_info{version="1.12.0"} 1\n'
    agent.jobs("coredns", {"name": "east", "url": serve({"/metrics": page}).url("/metrics")})
    agent.start().chart("coredns_east.dns_request_count_total", 2)
    assert values(agent, "coredns_east.dns_panic_count_total") == []
    assert not re.findall(r".*level=(?:warn|error).*", agent.log)


@OURS
def test_haproxy_with_no_backend_runs_and_charts_the_first(agent, serve):
    page = 'haproxy_process_nbthread 2\nhaproxy_frontend_current_sessions{proxy="metrics"} 1\n'
    server = serve({"/metrics": page})
    agent.jobs("haproxy", {"name": "east", "url": server.url("/metrics")})
    agent.start().becomes("collector:haproxy:east", "running")
    server.routes["/metrics"] = page + 'haproxy_backend_current_sessions{proxy="shop"} 3\n'
    reads(agent, "haproxy_east.backend_current_sessions", {"shop": 3})


@OURS
def test_nats_is_not_asked_for_links_of_which_it_has_none(agent, service):
    watch(agent, service(Node))
    agent.chart("nats_east.server_uptime", 2)
    assert agent.chart("nats_east.http_endpoint_/jsz_requests").last["requests"] > 0
    for page in ("/routez", "/gatewayz", "/leafz"):
        chart = agent.chart(f"nats_east.http_endpoint_{page}_requests")
        assert (chart.last, chart.labels["http_endpoint"]) == ({"requests": 0}, page)


@OURS
def test_accounts_and_leaf_nodes_that_go_take_their_charts(agent, service):
    watch(agent, server := service("nats"))
    agent.wait(lambda: charts(agent, "nats", "leaf_") and charts(agent, "nats", "account_shop_old"), "both")
    server.leaf.stop()
    server.accounts.remove("shop_old")
    server.restart()
    agent.wait(lambda: not charts(agent, "nats", "leaf_") and not charts(agent, "nats", "account_shop_old"), "none")
    agent.chart("nats_east.account_shop_traffic")


def test_a_gateway_that_goes_takes_its_charts(agent, service):
    watch(agent, server := service("nats_cluster"))
    agent.wait(lambda: labelled(agent, "nats", "remote_gateway") == {"west"}, "the gateway")
    server.west.stop()
    agent.wait(lambda: not labelled(agent, "nats", "remote_gateway"), "the gateway to go")


def test_each_gateway_is_charted_under_its_own_name(agent, service):
    watch(agent, server := service("nats_cluster"))
    agent.wait(lambda: labelled(agent, "nats", "remote_gateway") == {"west"}, "the first gateway")
    server.add("north")
    agent.wait(lambda: labelled(agent, "nats", "remote_gateway") == {"west", "north"}, "both gateways", timeout=5)


@OURS
def test_subscriptions_that_nats_does_not_report_are_not_charted_as_zero(agent, service):
    watch(agent, service("nats"))
    agent.chart("nats_east.account_shop_traffic", 2)
    assert values(agent, "nats_east.account_shop_subscriptions") == []


def test_a_newer_nats_that_is_unwell_after_a_year_is_read(agent, service, serve):
    """Debian's server is too old to count an account's subscriptions, so its pages are edited."""

    def edit(path, text):
        if path == "/healthz":
            return Reply('{"status": "unavailable", "error": "no leader"}', status=503)
        page = json.loads(text)
        for account in page.get("account_statz", ()):
            account["num_subscriptions"] = 14
        return json.dumps(page | {"uptime": "1y2d3h4m5s"})

    server = service("nats")
    copy = copy_of(serve, server, *PAGES, edit=edit)
    watch(agent, server, url=copy.url(""), healthz_check="js-server-only")
    reads(agent, "nats_east.account_shop_subscriptions", {"active": 14})
    reads(agent, "nats_east.server_health_probe_status", {"ok": 0, "error": 1})
    reads(agent, "nats_east.server_uptime", {"uptime": ((367 * 24 + 3) * 60 + 4) * 60 + 5})
    assert {request.path for request in copy.seen("/healthz")} == {"/healthz?js-server-only=true"}
