"""The limits of HTTP, of the modules that read pages, and of the texts in charts."""

import gzip
from collections import Counter

import pytest
import test_limits
from targets import Reply, stub_status
from test_limits import FAR, MIB, case, flood, tries
from test_vnodes import GUID, OTHER

pytestmark = pytest.mark.departs("D29", always=False)
agent = test_limits.agent

PAGE = stub_status().encode()


def pages(agent, module, below, above, **options):
    jobs = {"below": {"url": agent.url(below)} | options, "above": {"url": agent.url(above)} | options}
    return agent.once(module, **jobs).start()


# HTTP


@tries("HTTP: Requests in one exchange, with redirects")
def test_redirects(agent, limit):
    route = PAGE
    for _ in range(limit - 1):
        route = Reply(status=302, headers={"Location": agent.url(route)})
    agent.server.routes["/loop"] = loop = Reply(status=302, headers={"Location": "/loop"})
    assert pages(agent, "nginx", route, loop).value("nginx_below.connections") == {"active": 7}
    agent.tells("above", "after 10 requests")


# nginx and httpcheck


@tries("nginx: The page")
def test_the_page_of_nginx(agent, limit):
    assert pages(agent, "nginx", PAGE.ljust(limit), flood()).value("nginx_below.connections") == {"active": 7}
    agent.tells("above", f"limit of {limit} bytes")


@tries("httpcheck: The body", mib=100)
def test_the_body_of_a_check(agent, limit):
    pages(agent, "httpcheck", "glaze".rjust(limit), flood(head=b"glaze"), response_match="glaze")
    assert [agent.value(f"httpcheck_{job}.request_status")["success"] for job in ("below", "above")] == [1, 1]
    assert agent.value("httpcheck_below.response_length") == {"length": limit}
    agent.tells("above", f"limit of {limit} bytes")
    assert not any(any(it.last.values()) for it in agent.charts("httpcheck_above.response_length").values())


# prometheus

UP = "up 1\n"


def series(count):
    return "# TYPE heat gauge\n" + "".join(f'heat{{n="{n}"}} {n}\n' for n in range(count))


def each_has(agent, count):
    jobs = Counter(id.partition(".")[0] for id in agent.skimmed(2 * count))
    assert jobs == {"prometheus_below": count, "prometheus_above": count}


@tries("prometheus: The body", seconds=15)
def test_the_body_of_a_scrape(agent, limit):
    filler = b"#".ljust(1023) + b"\n"
    packed = gzip.compress(filler * 1024) * (limit // MIB - 1) + gzip.compress(filler * 1023 + UP.encode())
    pages(agent, "prometheus", Reply(packed, headers={"Content-Encoding": "gzip"}), flood(filler))
    assert agent.value("prometheus_below.up") == {"up": 1}
    agent.tells("above", f"limit of {limit} bytes")


@tries("prometheus: A line")
def test_a_line_of_a_scrape(agent, limit):
    pages(agent, "prometheus", "up".ljust(limit - 1) + "1\n", "heat".ljust(limit * 100) + "1\n" + UP)
    assert agent.value("prometheus_below.up") == agent.value("prometheus_above.up") == {"up": 1}
    agent.tells("above", "longer than 1 MiB")


@tries("prometheus: Series", mib=120, seconds=10)
def test_the_series_of_a_job(agent, limit):
    agent.skim("prometheus_below.", "prometheus_above.")
    pages(agent, "prometheus", series(limit), series(limit * FAR))
    each_has(agent, limit)
    agent.tells("above", str(limit * FAR - limit), "`max_time_series`")


@tries("prometheus: Series of one metric")
def test_the_series_of_a_metric(agent, limit):
    agent.skim("prometheus_below.", "prometheus_above.")
    pages(agent, "prometheus", series(100), series(10_000), max_time_series_per_metric=100)
    each_has(agent, 100)
    agent.tells("above", "9900", "`max_time_series_per_metric`")


@tries("prometheus: Memory for the lines that a job knows", mib=400, seconds=15)
def test_the_memory_of_a_job(agent, limit):
    def body(size):
        """Lines of 64 KiB that have little in common, in metrics that are too small to be held back early."""
        for n in range(size >> 16):
            yield b'heat%d{pad="%s"} 1\n' % (n, (b"%07d," % n) * 8180)

    agent.skim("prometheus_below.", "prometheus_above.")
    fitting = limit * 9 // 10
    pages(agent, "prometheus", lambda _: Reply(body(fitting)), lambda _: Reply(body(limit * 3)))
    agent.tells("above", "all the text that its limit allows", "`max_time_series`")
    agent.wait(lambda: sum("below" in id for id in agent.reader.collected) == fitting >> 16, "all that fit")


# Charts


@pytest.mark.parametrize(
    ("limit", "line", "text"),
    [
        case("Charts: A title or another text", "# HELP up %s\nup 1\n", lambda chart: chart.title),
        case("Charts: The key of a chart's or a host's label", 'up{%s="1"} 1\n', lambda it: max(it.labels, key=len)),
        case("Charts: The value of a chart's or a host's label", 'up{k="%s"} 1\n', lambda chart: chart.labels["k"]),
    ],
)
def test_a_text_of_a_chart(agent, limit, line, text):
    pages(agent, "prometheus", line % ("x" * limit), line % ("x" * limit * 100))
    for job in ("below", "above"):
        (chart,) = agent.wait(lambda job=job: [it for it in agent.charts(f"prometheus_{job}.").values() if it.last])
        assert (text(chart), chart.last) == ("x" * limit, {"up": 1})


@tries("Charts: An id")
def test_the_id_of_a_chart(agent, limit):
    full = "x" * (limit - len("prometheus_below.up-k="))
    pages(agent, "prometheus", f'up{{k="{full}"}} 1\n', "".join(f'up{{k="{full * 100}{n}"}} {n}\n' for n in (1, 2)))
    assert agent.value(f"prometheus_below.up-k={full}") == {"up": 1}
    agent.wait(lambda: sorted(it.last.get("up", 0) for it in agent.charts("prometheus_above.").values()) == [1, 2])
    assert {len(id) for id in agent.charts("prometheus_above.")} == {limit}


@pytest.mark.parametrize(
    ("limit", "label"),
    [
        case("Charts: The key of a chart's or a host's label", lambda text: (text, "v"), variant="of a host"),
        case("Charts: The value of a chart's or a host's label", lambda text: ("k", text), variant="of a host"),
    ],
)
def test_a_label_of_a_host(agent, limit, label):
    """YAML allows a key no more than 1,024 characters."""
    labels = dict([label("x" * limit)]), dict([label("x" * limit * 5)])
    nodes = [{"hostname": guid, "guid": guid, "labels": it} for guid, it in zip((GUID, OTHER), labels)]
    agent.write("vnodes/all.conf", nodes)
    url = agent.url(PAGE)
    agent.jobs("nginx", {"name": "below", "url": url, "vnode": GUID}, {"name": "above", "url": url, "vnode": OTHER})
    agent.start().wait(lambda: len(agent.reader.hosts) == 2, "both hosts")
    for guid, host in agent.reader.hosts.items():
        assert host.labels == labels[0] | {"_hostname": guid}
