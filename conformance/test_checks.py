"""httpcheck, portcheck, x509check, dns_query, ping and filecheck."""

import contextlib
import os
import socket
import socketserver
import ssl
import subprocess
import threading
import time

import pytest
from services import assert_shapes, between, reads, values
from targets import Reply, free_port

DAY = 86400
HTTP = ("success", "no_connection", "timeout", "redirect", "bad_content", "bad_status", "bad_header")
TCP = ("success", "failed", "timeout")
MOVED, TAGGED = Reply(status=302, headers={"Location": "/new"}), Reply("all is well", headers={"X-Kiln": "hot"})


def only(state, states):
    return {name: int(name == state) for name in states}


def check(agent, module, **options):
    agent.jobs(module, {"name": "east", **options})
    return agent.start()


@pytest.fixture
def icmp():
    try:
        socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP).close()
    except PermissionError:
        pytest.skip("needs permission to open a raw socket (CAP_NET_RAW)")


@pytest.mark.parametrize(
    ("state", "reply", "options"),
    [
        ("no_connection", None, {}),
        ("timeout", Reply(hang=True), {"timeout": 0.3}),
        ("success", MOVED, {"response_match": "is w.ll", "header_match": [{"key": "x-kiln", "value": "* h*"}]}),
        ("redirect", MOVED, {"not_follow_redirects": True}),
        ("success", MOVED, {"not_follow_redirects": True, "status_accepted": [302]}),
        ("bad_status", Reply(status=503), {"response_match": "well"}),
        ("bad_content", TAGGED, {"response_match": "^well", "header_match": [{"key": "X-Other"}]}),
        ("bad_header", TAGGED, {"header_match": [{"key": "X-Other"}]}),
        ("bad_header", TAGGED, {"header_match": [{"key": "X-Kiln", "value": "= hot", "exclude": True}]}),
    ],
)
def test_httpcheck_reports_exactly_one_status(agent, serve, state, reply, options):
    url = serve({"/": reply, "/new": TAGGED}).url() if reply else f"http://127.0.0.1:{free_port()}/"
    reads(check(agent, "httpcheck", url=url, **options), "httpcheck_east.request_status", only(state, HTTP))


def test_httpcheck_measures_the_reply_and_the_time_in_its_state(agent, serve):
    site = serve({"/": Reply("né" * 50, delay=0.2)})
    assert_shapes(check(agent, "httpcheck", url=site.url()), "httpcheck", {f":{site.port}": ":<port>"})
    reads(agent, "httpcheck_east.response_length", {"length": 150})
    reads(agent, "httpcheck_east.response_time", {"time": between(200, 999)})
    reads(agent, "httpcheck_east.current_state_duration", {"time": between(3, 99)})
    site.routes["/"] = Reply(status=500)
    reads(agent, "httpcheck_east.current_state_duration", {"time": between(0, 2)})


@pytest.mark.departs("D22")
def test_httpcheck_keeps_credentials_out_of_the_url_label(agent, serve):
    site = serve({"/health": "well"})
    check(agent, "httpcheck", url=site.url("/health").replace("//", "//watcher:s3cret@"))
    label = agent.chart("httpcheck_east.request_status").labels["url"]
    assert site.requests[0].headers["Authorization"] == "Basic d2F0Y2hlcjpzM2NyZXQ="
    assert label.endswith(f"127.0.0.1:{site.port}/health") and "s3cret" not in label


@pytest.mark.departs("D28")
def test_httpcheck_has_no_response_time_without_a_response(agent):
    check(agent, "httpcheck", url=f"http://127.0.0.1:{free_port()}/").chart("httpcheck_east.request_status", 2)
    assert not values(agent, "httpcheck_east.response_time")


@pytest.fixture
def hanging():
    """A port whose queue is full, so that a connection is neither made nor refused."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server, socket.create_connection(server.getsockname()):
        yield server.getsockname()[1]


def test_portcheck_tells_open_from_closed_from_hanging(agent, serve, hanging):
    site, closed = serve(), free_port()
    check(agent, "portcheck", host="127.0.0.1", ports=[site.port, closed, hanging], timeout=0.4)
    for port, state in zip((site.port, closed, hanging), TCP):
        reads(agent, f"portcheck_east.port_{port}_status", only(state, TCP))
    assert_shapes(agent, "portcheck", {site.port: "<port>"}, only="<port>")
    reads(agent, f"portcheck_east.port_{site.port}_current_state_duration", {"time": between(2, 99)})
    site.close()
    reads(agent, f"portcheck_east.port_{site.port}_status", only("failed", TCP))
    reads(agent, f"portcheck_east.port_{site.port}_current_state_duration", {"time": between(0, 1.9)})


def test_portcheck_sees_a_udp_port_close(agent, icmp):
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        check(agent, "portcheck", host="127.0.0.1", udp_ports=[port], timeout=0.5)
        reads(agent, f"portcheck_east.udp_port_{port}_check_status", {"open/filtered": 1, "closed": 0})
    reads(agent, f"portcheck_east.udp_port_{port}_check_status", {"open/filtered": 0, "closed": 1})
    assert_shapes(agent, "portcheck.udp", {port: "<port>"})


@pytest.mark.departs("D28")
def test_a_hanging_port_does_not_delay_the_others(agent, serve, hanging):
    site = serve()
    check(agent, "portcheck", host="127.0.0.1", ports=[hanging, site.port], timeout=20)
    assert agent.chart(f"portcheck_east.port_{site.port}_status", 3, timeout=10).last == only("success", TCP)


@pytest.mark.departs("D28")
def test_a_closed_port_has_no_latency(agent):
    port = free_port()
    check(agent, "portcheck", host="127.0.0.1", ports=[port]).chart(f"portcheck_east.port_{port}_status", 2)
    assert not values(agent, f"portcheck_east.port_{port}_connection_latency")


@pytest.fixture
def issue(tmp_path):
    """Gives files that hold a certificate for 127.0.0.1, its key, and ca.pem, the issuer, which has 90 days left."""

    def openssl(line):
        subprocess.run(["openssl", *line.split()], cwd=tmp_path, check=True, capture_output=True)

    def issue(name, days):
        start, end = (time.strftime("%y%m%d%H%M%SZ", time.gmtime(time.time() + n * DAY)) for n in (-30, days))
        openssl(f"{request} -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout key -out csr")
        signer = "ca -batch -notext -config ca.cnf -cert ca.pem -keyfile ca.key -outdir . -md sha256"
        openssl(f"{signer} -in csr -out crt -startdate {start} -enddate {end}")
        (tmp_path / name).write_text("".join((tmp_path / part).read_text() for part in ("crt", "ca.pem", "key")))
        return tmp_path / name

    request = "req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    settings = "[ca] default_ca=c [c] database=issued rand_serial=yes copy_extensions=copy policy=p [p] CN=supplied "
    (tmp_path / "ca.cnf").write_text(settings.replace(" ", "\n"))
    (tmp_path / "issued").touch()
    openssl(f"{request} -x509 -days 90 -subj /CN=guild -keyout ca.key -out ca.pem")
    return issue


def served(serve, file):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    return {"source": serve(tls=tls).url(""), "tls_ca": str(file.parent / "ca.pem")}


def expires(agent, days, depth=0):
    id = f"x509check_east.cert_depth{depth}_time_until_expiration"
    reads(agent, id, {"expiry": pytest.approx(days * DAY, abs=120)})
    return agent.charts(id)[id]


@pytest.mark.parametrize("days", [10, -2])
def test_x509check_reads_a_file(agent, issue, days):
    check(agent, "x509check", source=f"file://{issue('kiln', days)}")
    assert expires(agent, days).labels["common_name"] == "kiln"


def test_x509check_follows_a_served_chain(agent, issue, serve):
    job = served(serve, issue("kiln", 10))
    assert_shapes(check(agent, "x509check", **job, check_full_chain=True), "x509check", {job["source"]: "<source>"})
    expires(agent, 10)
    expires(agent, 90, depth=1)


@pytest.mark.parametrize("skip", [True, pytest.param(False, marks=pytest.mark.departs("D28"))])
def test_x509check_reports_a_served_certificate_that_has_expired(agent, issue, serve, skip):
    expires(check(agent, "x509check", **served(serve, issue("kiln", -2)), tls_skip_verify=skip), -2)


@pytest.mark.departs("D28")
def test_x509check_relabels_a_replaced_certificate(agent, issue):
    file = issue("kiln", 10)
    expires(check(agent, "x509check", source=f"file://{file}"), 10)
    issue("oven", 20).replace(file)
    assert expires(agent, 20).labels["common_name"] == "oven"


@pytest.mark.departs("D28")
def test_x509check_gives_up_on_a_silent_handshake(agent):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        check(agent, "x509check", source=f"tcp://127.0.0.1:{silent.getsockname()[1]}", timeout=0.5)
        agent.becomes("collector:x509check:east", "failed", timeout=6)


def test_dns_query_asks_for_each_record_type_and_reports_each_outcome(agent):
    codes, asked = {1: 0, 15: 3}, set()  # A has an empty answer, MX has no such name, TXT gets no reply.

    def reply(request, client, _):
        query, channel = request
        name, _, rest = query[12:].partition(b"\0")
        asked.add(name)
        if (code := codes.get(int.from_bytes(rest[:2]))) is not None:
            time.sleep(0.05)
            channel.sendto(query[:2] + bytes([0x81, 0x80 | code, 0, 1, *[0] * 6]) + name + b"\0" + rest[:4], client)

    with socketserver.ThreadingUDPServer(("127.0.0.1", 0), reply) as server, contextlib.ExitStack() as stack:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        stack.callback(server.shutdown)
        where = {"servers": ["127.0.0.1"], "port": server.server_address[1], "timeout": 0.5}
        check(agent, "dns_query", **where, domains=["kiln.test"], record_types=["A", "MX", "TXT"])
        states, prefix = ("success", "dns_error", "network_error"), "dns_query_east.server_127_0_0_1_record"
        for record, state in zip(("A", "MX", "TXT"), states):
            reads(agent, f"{prefix}_{record}_query_status", only(state, states))
        reads(agent, f"{prefix}_A_query_time", {"query_time": between(0.05e9, 0.5e9)})
        assert_shapes(agent, "dns_query", only="_A_")
    assert not values(agent, f"{prefix}_TXT_query_time")
    assert asked == {b"\4kiln\4test"}


def test_ping_counts_packets_and_times_them(agent, icmp):
    assert_shapes(check(agent, "ping", hosts=["127.0.0.1"], packets=3, interval="50ms"), "ping")
    reads(agent, "ping_east.host_packets_127_0_0_1", {"sent": 3, "received": 3})
    reads(agent, "ping_east.host_packet_loss_127_0_0_1", {"loss": 0})
    rtt = agent.chart("ping_east.host_rtt_127_0_0_1").last
    assert 0 < rtt["min"] <= rtt["avg"] <= rtt["max"] < 1e6


@pytest.fixture
def shelf(tmp_path):
    """Files named web, web.log and web_log, of 1, 20 and 300 bytes, and a folder with 4000 more."""
    (tmp_path / "shelf/deep").mkdir(parents=True)
    for name, size in {"web": 1, "web.log": 20, "web_log": 300, "deep/pot": 4000}.items():
        (tmp_path / "shelf" / name).write_bytes(bytes(size))
    return tmp_path / "shelf"


def chart_of(path, what, kind="file"):
    return f"filecheck_east.{kind}_{str(path).replace('.', '_').replace(' ', '_')}_{what}"


def sizes(agent):
    """A chart whose labels have not been read yet is listed under an empty name."""
    charts = (chart for chart in agent.charts().values() if chart.context == "filecheck.file_size_bytes")
    return {os.path.basename(chart.labels.get("file_path", "")): chart.last.get("size") for chart in charts}


def test_filecheck_measures_a_file_and_a_directory_and_sees_the_file_go(agent, shelf):
    file, dirs = shelf / "web.log", {"include": [str(shelf)], "collect_dir_size": True}
    os.utime(file, (0, time.time() - 3600))
    check(agent, "filecheck", files={"include": [str(file)]}, dirs=dirs)
    assert_shapes(agent, "filecheck", {shelf: "<dir>", str(shelf).replace(".", "_").replace(" ", "_"): "<dir>"})
    reads(agent, chart_of(file, "modification_time_ago"), {"mtime_ago": between(3599, 3660)})
    reads(agent, chart_of(shelf, "files_count", "dir"), {"files": 4})
    reads(agent, chart_of(shelf, "size", "dir"), {"size": 4321})
    file.unlink()
    reads(agent, chart_of(file, "existence_status"), {"exist": 0, "not_exist": 1})
    agent.wait(lambda: not sizes(agent), "the size chart to go")


def test_filecheck_globs_follow_the_directory_and_skip_links_and_exclusions(agent, shelf):
    (shelf / "link").symlink_to("web")
    check(agent, "filecheck", files={"include": [f"{shelf}/*"], "exclude": [f"{shelf}/web*"]}, discovery_every=1)
    (shelf / "cup").write_text("full")
    agent.wait(lambda: sizes(agent) == {"cup": 4}, "only the new file")
    (shelf / "cup").rename(shelf / "mug")
    agent.wait(lambda: sizes(agent) == {"mug": 4} and not agent.charts(chart_of(shelf / "cup", "")), "the rename")


@pytest.mark.departs("D28")
def test_a_file_that_goes_takes_only_its_own_charts(agent, shelf):
    check(agent, "filecheck", files={"include": [f"{shelf}/web", f"{shelf}/web.log"]})
    agent.wait(lambda: sizes(agent) == {"web": 1, "web.log": 20}, "both files")
    (shelf / "web").unlink()
    agent.wait(lambda: "web" not in sizes(agent), "web to go")
    assert agent.chart(chart_of(shelf / "web.log", "size"), 2, timeout=6).times_obsoleted == 0


@pytest.mark.departs("D3")
def test_files_whose_ids_clash_are_both_charted(agent, shelf):
    check(agent, "filecheck", files={"include": [f"{shelf}/web?log"]})
    agent.wait(lambda: sizes(agent) == {"web.log": 20, "web_log": 300}, "both files", timeout=6)


@pytest.mark.departs("D28")
def test_a_path_that_cannot_be_reached_is_not_said_to_exist(agent, shelf):
    check(agent, "filecheck", files={"include": [f"{shelf}/web/inside"]})
    assert agent.chart(chart_of(shelf / "web/inside", "existence_status")).last["exist"] == 0
