"""Discovery of real listening sockets, and the compiled-in pipelines.

These scrape whatever they find, so every case is `isolated`. Nothing that a case starts outlives its namespaces.
"""

import shutil
import socket
import subprocess

import pytest
from isolation import isolated
from netdata import fetch
from targets import Reply, stub_status
from test_discovery import BODY, JOBS, Site, heat, rule
from test_discovery_sources import Docker, container
from test_real_daemon import unpacked

KNOWN_PORT = 9115
NGINX = """
daemon off; user root root; pid {root}/nginx.pid;
events {{}}
http {{
  access_log off; client_body_temp_path {root}/tmp; proxy_temp_path {root}/tmp; fastcgi_temp_path {root}/tmp;
  uwsgi_temp_path {root}/tmp; scgi_temp_path {root}/tmp;
  server {{ listen 80; root {root}/empty; location = /nginx_status {{ stub_status; }} }}
}}
"""


def hold(command, address, port, type=socket.SOCK_STREAM, peer=None):
    """Leaves a socket to a new process whose command line is `<command> 600`."""
    with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, type) as held:
        if ":" in address:
            held.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        held.bind((address, port))
        if peer:
            held.connect(peer)
        elif type == socket.SOCK_STREAM:
            held.listen()
        subprocess.Popen([command, "600"], executable=shutil.which("sleep"), pass_fds=[held.fileno()])


def engine(*containers):
    """A mock engine on the default socket, which is in our own /run. Returns the environment that names it."""
    docker = Docker("/run")
    docker.path = "/run/docker.sock"
    docker.start(*containers)
    return {"DOCKER_HOST": f"unix://{docker.path}"}


def without_stock_files(agent):
    """As where Gleaner is installed under a name that Netdata has no files for."""
    for module in ("prometheus", "nginx"):
        agent.jobs(module)
    shutil.rmtree(agent.stock / agent.name)


def collectors(agent):
    found = list(agent.objects.items())
    return {id.removeprefix("collector:") for id, it in found if id.startswith("collector:") and it.type == "job"}


@isolated
@pytest.mark.departs("built-in")
def test_listeners_are_read_from_proc_when_there_is_no_local_listeners(agent, serve):
    site = Site(agent, serve)
    hold("/opt/kiln/kilnd", "0.0.0.0", 7001)
    hold("near", "127.0.0.9", 7002)
    hold("six", "::", 7003)
    hold("datagrams", "127.0.0.1", 7004, socket.SOCK_DGRAM)
    hold("client", "127.0.0.1", 7005, peer=("127.0.0.1", 7001))
    hold("/usr/bin/docker-proxy", "0.0.0.0", 7006)
    fields = [".Protocol", ".Address", ".Cmdline"]
    template = site.reporter("{{ .Comm }}", fields)
    site.discover("net_listeners", {"interval": "1s"}, rule(template, f'ne .Port "{site.server.port}"'))
    agent.start()
    expected = {
        "kilnd": ["TCP", "127.0.0.1:7001", "/opt/kiln/kilnd 600"],
        "near": ["TCP", "127.0.0.9:7002", "near 600"],
        "six": ["TCP6", "[::1]:7003", "six 600"],
        "datagrams": ["UDP", "127.0.0.1:7004", "datagrams 600"],
    }
    site.settles_on(*expected)
    assert {name: list(site.report(name, fields).values()) for name in expected} == expected

    hold("late", "127.0.0.1", 7007)
    site.settles_on(*expected, "late")
    assert site.untouched("kilnd")


@isolated
@pytest.mark.departs("built-in")
def test_exporters_and_nginx_are_found_with_no_job_and_no_pipeline_written(agent, serve):
    """One exporter is known by its port. As in go.d, node_exporter is known by its program's name."""
    without_stock_files(agent)
    serve({"/metrics": BODY}, port=KNOWN_PORT)
    hold("kilnd", "127.0.0.1", 7001)
    flags = "--web.listen-address=127.0.0.1:9100", "--collector.disable-defaults", "--collector.meminfo"
    subprocess.Popen([unpacked("usr/bin/prometheus-node-exporter"), *flags])
    config = agent.write("../nginx.conf", NGINX.format(root=agent.root))
    subprocess.Popen([unpacked("usr/sbin/nginx"), "-e", "stderr", "-c", config])
    agent.wait(lambda: fetch("http://127.0.0.1:9100/metrics") and fetch("http://127.0.0.1/nginx_status"), "the servers")

    agent.start(env=engine())
    by_port, by_name = "blackbox_exporter_local", "prometheus-node-exporter_9100_local"
    for prefix in (heat(by_port), f"prometheus_{by_name}.node_memory_MemTotal_bytes"):
        agent.wait(lambda prefix=prefix: any(it.last for it in agent.charts(prefix).values()), f"a sample of {prefix}")
    assert agent.chart("nginx_local.connections").last["active"] >= 1
    assert collectors(agent) == {f"prometheus:{by_port}", f"prometheus:{by_name}", "nginx:local"}
    assert agent.objects["collector:nginx:local"].source_type == "discovered"
    for id in ("sd:net_listeners:net_listeners", "sd:docker:docker"):
        assert (agent.objects[id].source_type, agent.status(id)) == ("stock", "running")


@isolated
@pytest.mark.departs("built-in")
def test_a_container_is_found_with_no_job_and_no_pipeline_written(agent, serve):
    without_stock_files(agent)
    serve({"/stub_status": Reply(stub_status(active=31))}, port=80)
    web = container("web", {"PrivatePort": 80, "Type": "tcp"}) | {"Image": "nginx:1.27"}
    agent.start(env=engine(web, container("other", {"PrivatePort": 7001, "Type": "tcp"})))
    assert agent.chart("nginx_docker_web.connections").last["active"] == 31
    assert collectors(agent) == {"nginx:docker_web"}


@isolated
@pytest.mark.departs("built-in")
def test_a_users_file_turns_a_compiled_in_pipeline_off(agent, serve):
    without_stock_files(agent)
    exporter = serve({"/metrics": BODY}, port=KNOWN_PORT)
    agent.write("go.d/sd/net_listeners.conf", "disabled: yes\n")
    agent.jobs("prometheus", {"name": "clock", "url": serve({"/": BODY}).url()})
    agent.start(env=engine()).becomes("sd:docker:docker", "running")
    agent.chart(heat("clock"), samples=3)
    assert "sd:net_listeners:net_listeners" not in agent.objects and not exporter.requests


@isolated
def test_a_stock_directory_turns_all_compiled_in_pipelines_off(agent, serve):
    """Every other file of this suite relies on it."""
    exporter = serve({"/metrics": BODY}, port=KNOWN_PORT)
    agent.jobs("prometheus", {"name": "clock", "url": serve({"/": BODY}).url()})
    agent.start(env=engine()).chart(heat("clock"), samples=3)
    assert {id for id, it in agent.objects.items() if it.type == "job"} == {JOBS + "clock"} and not exporter.requests
