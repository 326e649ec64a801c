"""The HTTP and TLS options that collectors share."""

import base64
import gzip
import itertools
import select
import socket
import socketserver
import ssl
import subprocess
import time

import pytest
from targets import Reply

BODY = "# TYPE kiln_heat_celsius gauge\nkiln_heat_celsius 912.25\n"
JOB = "collector:prometheus:east"
CHART = "prometheus_east.kiln_heat_celsius"


@pytest.fixture
def kiln(serve):
    return serve({"/": BODY})


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


def start(agent, url, **options):
    agent.jobs("prometheus", {"name": "east", "url": url, "autodetection_retry": 0} | options)
    return agent.start()


def elsewhere(server):
    """The same server, by an address that does not count as loopback and still cannot leave the machine."""
    return server.url().replace("127.0.0.1", "0.0.0.0")


@pytest.mark.parametrize(
    ("options", "headers"),
    [
        ({"username": "watcher", "password": "p:ä ss"}, {"Authorization": basic("watcher:p:ä ss")}),
        ({"username": "watcher", "headers": {"authorization": "Key 1"}}, {"Authorization": "Key 1"}),
        ({"headers": {"User-Agent": "mine", "hOsT": "kiln.example"}}, {"User-Agent": "mine", "Host": "kiln.example"}),
        ({"method": "POST", "body": '{"a": "é"}'}, {"Authorization": basic("url:p@ss"), "Content-Type": None}),
    ],
    ids=["basic", "header-wins", "host", "post"],
)
def test_options_shape_every_request(agent, kiln, options, headers):
    start(agent, kiln.url("/?match[]=a%2Fb&c").replace("//", "//url:p%40ss@"), **options).chart(CHART, samples=2)
    headers = {"Host": f"127.0.0.1:{kiln.port}"} | headers
    want = options.get("method", "GET"), "/?match[]=a%2Fb&c", options.get("body", "")
    for request in kiln.requests[:2]:
        assert (request.method, request.path, request.body.decode()) == want
        assert {name: request.headers.get_all(name, [None]) for name in headers} == {k: [v] for k, v in headers.items()}


def test_a_bearer_file_beats_basic_auth_and_is_read_again(agent, kiln):
    start(agent, kiln.url(), username="watcher", bearer_token_file=str(agent.write("token", " one\n"))).chart(CHART)
    assert kiln.requests[0].headers["Authorization"] == "Bearer one"
    agent.write("token", "two\n")
    agent.wait(lambda: kiln.requests[-1].headers["Authorization"] == "Bearer two", "the new token")


def test_redirects_keep_credentials_on_the_same_host_only(agent, kiln, serve):
    hops = {"/a/b": (307, "c"), "/a/c": (302, elsewhere(kiln))}
    front = serve({path: Reply(status=code, headers={"Location": to}) for path, (code, to) in hops.items()})
    start(agent, front.url("/a/b"), password="pw", method="POST", body="q").chart(CHART)
    got = [(r.method, r.body, r.headers["Authorization"]) for r in (front.seen("/a/c")[0], kiln.requests[0])]
    assert got == [("POST", b"q", basic(":pw")), ("GET", b"", None)]


@pytest.mark.parametrize(
    ("options", "reply", "most"),
    [
        ({"not_follow_redirects": True}, Reply(BODY, 302, {"Location": "/"}), 1),
        ({}, Reply(BODY, 302, {"Location": "/odd"}), 10),
        ({}, Reply(BODY, 202), 1),
        ({"timeout": 0.5}, Reply(hang=True), 1),
        ({"bearer_token_file": "/dev/null"}, BODY, 0),
    ],
    ids=["redirect", "redirect-loop", "not-200", "timeout", "no-token"],
)
def test_a_job_fails_within_a_few_requests(agent, kiln, options, reply, most):
    kiln.routes["/odd"] = reply
    start(agent, kiln.url("/odd"), **options).becomes(JOB, "failed", timeout=8)
    assert len(kiln.requests) <= most


def test_a_proxy_gets_the_whole_url_and_its_own_credentials(agent, kiln, serve):
    proxy = serve({kiln.url(): BODY})
    start(agent, kiln.url(), proxy_url=proxy.url(""), proxy_username="gate", proxy_password="pw").chart(CHART)
    assert proxy.requests[0].headers["Proxy-Authorization"] == basic("gate:pw")
    assert not kiln.requests


@pytest.mark.parametrize("exempt", ["", "0.0.0.0"])
def test_the_proxy_variables_apply_to_all_but_loopback(agent, kiln, serve, exempt):
    proxy = serve({kiln.url(): BODY, elsewhere(kiln): BODY})
    agent.jobs("prometheus", {"name": "east", "url": elsewhere(kiln)}, {"name": "near", "url": kiln.url()})
    agent.start(env={"http_proxy": proxy.url(""), "NO_PROXY": exempt}).chart(CHART)
    agent.chart("prometheus_near.kiln_heat_celsius")
    assert {request.path for request in proxy.requests} == (set() if exempt else {elsewhere(kiln)})


def test_the_timeout_covers_a_body_that_never_ends_and_the_job_recovers(agent, kiln):
    start(agent, kiln.url(), timeout="500ms").chart(CHART)
    kiln.routes["/"] = lambda _: Reply(time.sleep(0.1) or b"# more\n" for _ in itertools.count())
    before = len(kiln.requests)
    agent.wait(lambda: len(kiln.requests) >= before + 2, "a slow request to be given up", timeout=8)
    kiln.routes["/"] = BODY
    assert agent.chart(CHART).last == {"kiln_heat_celsius": 912.25}


@pytest.mark.parametrize("form", ["gzip", "chunked", "gzip chunked close"])
def test_a_body_is_read_in_any_framing(agent, kiln, form):
    padded = ("# padding\n" * 20000 + BODY).encode()
    data = gzip.compress(padded[:99]) + gzip.compress(padded[99:]) if "gzip" in form else padded
    pieces = [data[:-20], *(bytes([byte]) for byte in data[-20:])]
    headers = dict([("Content-Encoding", "gzip")] * ("gzip" in form) + [("Connection", "close")] * ("close" in form))
    kiln.routes["/"] = Reply(pieces if "chunked" in form else data, headers=headers)
    assert start(agent, kiln.url()).chart(CHART, samples=2).last == {"kiln_heat_celsius": 912.25}
    assert "gzip" in kiln.requests[0].headers["Accept-Encoding"]
    assert kiln.requests[0].headers["User-Agent"].startswith("Netdata go.d.plugin/")


@pytest.mark.parametrize("closed", ["never", "idle", "on-reuse"])
def test_a_connection_is_kept_and_losing_it_costs_no_sample(agent, kiln, closed):
    def hang_up_on_reuse(request):
        if [earlier.client_port for earlier in kiln.requests].count(request.client_port) > 1:
            kiln.drop_connections()
        return BODY

    kiln.routes["/"] = hang_up_on_reuse if closed == "on-reuse" else BODY
    start(agent, kiln.url())
    for _ in range(6):
        samples = agent.chart(CHART).samples
        if closed == "idle":
            kiln.drop_connections()
    assert samples[5].at - samples[1].at < 6.5
    assert (len({request.client_port for request in kiln.requests[-4:]}) == 1) == (closed == "never")


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """`own` is what `openssl req -x509` makes by default: self-signed, and marked as an authority."""
    folder = tmp_path_factory.mktemp("pki")
    leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName="
    own = "-addext basicConstraints=CA:TRUE -addext subjectAltName=IP:127.0.0.1"
    kinds = {"ca": "", "own": own, "server": leaf + "IP:127.0.0.1", "misnamed": leaf + "DNS:kiln.example"}
    for name, extra in (kinds | {"client": leaf + "DNS:client.example"}).items():
        command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} {extra}"
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(command.split() + files, cwd=folder, check=True, capture_output=True)
    return folder


def identity(pki, name, mutual=False):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pki / f"{name}.pem", pki / f"{name}.key")
    context.load_verify_locations(pki / "ca.pem")
    context.verify_mode = ssl.CERT_REQUIRED if mutual else ssl.CERT_NONE
    return context


@pytest.mark.parametrize(
    ("server", "mutual", "good", "bad"),
    [
        ("server", False, {"tls_ca": "ca.pem"}, {}),
        ("server", False, {}, {"tls_ca": "own.pem"}),
        ("own", False, {"tls_ca": "own.pem"}, {"tls_ca": "own.key"}),
        ("misnamed", False, {"tls_skip_verify": True}, {"tls_ca": "ca.pem"}),
        ("server", True, {"tls_ca": "ca.pem", "tls_cert": "client.pem", "tls_key": "client.key"}, {"tls_ca": "ca.pem"}),
    ],
    ids=["private-ca", "system-roots", "self-signed", "skip-verify", "client-certificate"],
)
def test_tls_options_decide_who_is_trusted(agent, serve, pki, server, mutual, good, bad):
    kiln = serve({"/": BODY, "/bad": BODY}, tls=identity(pki, server, mutual))
    good, bad = ({key: v if v is True else str(pki / v) for key, v in options.items()} for options in (good, bad))
    agent.jobs("prometheus", {"name": "east", "url": kiln.url()} | good, {"name": "bad", "url": kiln.url("/bad")} | bad)
    agent.start(env={"SSL_CERT_FILE": str(pki / ("client.pem" if good else "ca.pem"))}).chart(CHART)
    agent.becomes("collector:prometheus:bad", "failed")
    assert not kiln.seen("/bad")


@pytest.mark.departs("D23")
def test_a_rotated_authority_is_picked_up(agent, serve, pki):
    kiln = serve({"/": BODY}, tls=identity(pki, "own"))
    start(agent, kiln.url(), tls_ca=str(agent.write("trust.pem", (pki / "own.pem").read_text()))).chart(CHART)
    agent.write("trust.pem", (pki / "ca.pem").read_text())
    kiln.tls = identity(pki, "server")
    kiln.drop_connections()
    agent.chart(CHART, samples=2, timeout=22)


class Tunnel(socketserver.StreamRequestHandler):
    """A CONNECT proxy that leads to its server's `target`, whatever it is asked for."""

    def handle(self):
        self.server.head = b"".join(itertools.takewhile(bytes.strip, self.rfile)).decode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(self.server.target) as far:
            while data := (source := select.select([self.request, far], [], [])[0][0]).recv(65536):
                (self.request if source is far else far).sendall(data)


@pytest.mark.parametrize("given", ["in-url", pytest.param("as-options", marks=pytest.mark.departs("D22"))])
def test_https_is_tunnelled_and_only_the_proxy_sees_its_password(agent, serve, pki, given):
    kiln, proxy = serve({"/": BODY}, tls=identity(pki, "server")), serve()
    proxy.RequestHandlerClass, proxy.target = Tunnel, kiln.server_address
    login = {} if given == "in-url" else {"proxy_username": "gate", "proxy_password": "pw"}
    url = proxy.url("").replace("//", "//" if login else "//gate:pw@")
    start(agent, kiln.url(), tls_ca=str(pki / "ca.pem"), proxy_url=url, **login).chart(CHART)
    assert kiln.requests[0].headers["Proxy-Authorization"] is None, "the target got the proxy's password"
    assert proxy.head.startswith(f"CONNECT 127.0.0.1:{kiln.port} ") and basic("gate:pw") in proxy.head
