"""The limits of HTTP, of the modules that read pages, and of the texts in charts."""

import gzip
from collections import Counter

import pytest
import test_limits
from authority import Authority, serving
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


def head(size):
    start = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\nPad: " % len(PAGE)
    return start.ljust(size - 4, b"x") + b"\r\n\r\n"


def headers(count):
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n" % len(PAGE) + b"Pad: x\r\n" * (count - 1) + b"\r\n"


def in_http1(make):
    def job(agent, size):
        def talk(client):
            while client.recv(9999):
                client.sendall(make(size) + PAGE)

        return {"url": f"http://127.0.0.1:{agent.listen(talk)}"}

    return job


def in_http2(agent, size):
    """Each header counts as 32 bytes more than its name and value."""
    fields = b"\x88" + b"\0\3pad\x5d".ljust(99, b"x") * (size // 128 - 1)
    parts = [fields[at : at + 16384] for at in range(0, len(fields), 16384)]

    def frame(kind, flags, stream, payload):
        return len(payload).to_bytes(3) + bytes([kind, flags]) + stream + payload

    def talk(client):
        file = client.makefile("rb")
        file.read(24)
        client.sendall(frame(4, 0, bytes(4), b"") + frame(4, 1, bytes(4), b""))
        while start := file.read(9):
            file.read(int.from_bytes(start[:3]))
            if start[3] == 1:
                for at, part in enumerate(parts, 1):
                    client.sendall(frame(1 if at == 1 else 9, 4 if at == len(parts) else 0, start[5:], part))
                client.sendall(frame(0, 1, start[5:], PAGE))

    return {"url": f"http://127.0.0.1:{agent.listen(talk)}", "force_http2": True}


@pytest.mark.parametrize(
    ("limit", "job", "cause"),
    [
        case("HTTP: The head of an answer", in_http1(head), "128 KiB"),
        case("HTTP: Headers of an answer", in_http1(headers), "100 headers"),
        case("HTTP: The head of an answer", in_http2, "128 KiB", variant="in HTTP/2"),
    ],
)
def test_the_head_of_an_answer(agent, limit, job, cause):
    agent.once("nginx", below=job(agent, limit), above=job(agent, limit * FAR)).start()
    assert agent.value("nginx_below.connections") == {"active": 7}
    agent.tells("above", cause)


@tries("HTTP: A proxy's answer to CONNECT")
def test_the_answer_of_a_proxy(agent, limit, tmp_path):
    tls = serving(Authority(tmp_path).issue("kiln"))

    def job(size):
        def talk(client):
            client.recv(9999)
            client.sendall(b"HTTP/1.1 200 OK\r\nPad: ".ljust(size - 4, b"x") + b"\r\n\r\n")
            with tls.wrap_socket(client, server_side=True) as tunnel:
                while tunnel.recv(9999):
                    tunnel.sendall(headers(1) + PAGE)

        place = f"127.0.0.1:{agent.listen(talk)}"
        return {"url": f"https://{place}", "proxy_url": f"http://{place}", "tls_skip_verify": True}

    agent.once("nginx", below=job(limit), above=job(limit * FAR)).start()
    assert agent.value("nginx_below.connections") == {"active": 7}
    agent.tells("above", "16 KiB")


def cookies_kept(agent, **jobs):
    """Each job is sent through redirects that set its cookies. Gives those that it has at the end."""
    ends, options = {}, {}
    for name, cookies in jobs.items():
        url = ends[name] = agent.url("well")
        for at in reversed(range(0, len(cookies), 60)):
            lines = "\r\nSet-Cookie: ".join(cookies[at : at + 60])
            url = agent.url(Reply(status=302, headers={"Location": url, "Set-Cookie": lines}))
        options[name] = {"url": url, "cookie_file": str(agent.write("cookies", ""))}
    agent.once("httpcheck", **options).start()
    for name, url in ends.items():
        assert agent.value(f"httpcheck_{name}.request_status")["success"] == 1
        yield agent.server.seen("/" + url.rpartition("/")[2])[0].headers.get("Cookie", "").split("; ")


@tries("httpcheck: Cookies that servers add")
def test_the_number_of_cookies(agent, limit):
    cookies = [f"c{n}=1" for n in range(limit * FAR)]
    assert list(cookies_kept(agent, below=cookies[:limit], above=cookies)) == [cookies[:limit]] * 2
    agent.tells("50 cookies")


@tries("httpcheck: A cookie from a server")
def test_the_size_of_a_cookie(agent, limit):
    full, huge = "c=".ljust(limit, "x"), "c=".ljust(limit * FAR, "x")
    assert list(cookies_kept(agent, below=[full], above=[huge, "d=1"])) == [[full], ["d=1"]]
    agent.tells("4096 bytes")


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


@tries("prometheus: Buckets or quantiles of a series, with _sum and _count")
def test_the_buckets_of_a_series(agent, limit):
    def histogram(parts):
        bounds = [*range(parts - 3), "+Inf"]
        buckets = "".join(f'wait_bucket{{le="{bound}"}} {at}\n' for at, bound in enumerate(bounds, 1))
        return f"# TYPE wait histogram\n{buckets}wait_sum 1\nwait_count {len(bounds)}\n{UP}"

    pages(agent, "prometheus", histogram(limit), histogram(limit * FAR))
    assert len(agent.value("prometheus_below.wait")) == limit - 2
    assert agent.value("prometheus_above.up") == {"up": 1} and not agent.charts("prometheus_above.wait")
    agent.tells("above", "4096 buckets")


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
