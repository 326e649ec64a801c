"""The http, net_listeners, docker and snmp discoverers."""

import fcntl
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer

import pytest
from targets import Reply
from test_discovery import JOBS, Site, heat, rule


@pytest.fixture
def site(agent, serve):
    return Site(agent, serve)


def live_check(site, type, options):
    site.agent.wait(lambda: f"sd:{type}" in site.agent.objects, "the discoverer's template")
    return site.agent.config(f"sd:{type}", "test", {"discoverer": {type: options}, "services": [rule("")]}).code


# http


def test_http_reads_json_and_yaml_as_a_list_or_under_items(agent, site):
    def reply(body, content_type):
        return Reply(body, headers={"Content-Type": content_type})

    sources = {
        "a": (reply('{"items": ["a"], "next": null}', "application/vnd.depot+json; charset=utf-8"), {}),
        "b": (reply("items:\n- b\n", "text/x-yaml"), {}),
        "c": (reply("- c\n", "text/plain"), {}),
        "d": (reply("- d\n", "application/json"), {"format": "YAML"}),
        "e": (reply("- name: e\n", "application/yaml"), {}),
        "mislabelled": (reply("- mislabelled\n", "application/json"), {}),
        "forced": (reply("- forced\n", "application/yaml"), {"format": "json"}),
    }
    name = '{{ if kindIs "string" .Item }}{{ .Item }}{{ else }}{{ .Item.name }}{{ end }}'
    for path, (answer, options) in sources.items():
        site.server.routes[f"/{path}"] = answer
        site.file(site.pipeline(rule(site.job(name)), url=site.server.url(f"/{path}"), **options), path)
    agent.start().wait(lambda: all(site.server.seen(f"/{path}") for path in sources), "a fetch of each source")
    site.settles_on(*"abcde")


def test_http_takes_the_common_request_options_and_an_interval_of_zero_fetches_once(agent, site):
    options = {"method": "POST", "body": "all", "headers": {"X-Zone": "b"}, "username": "watcher", "password": "pw"}
    site.file(site.pipeline(interval=0, **options))
    agent.start().chart(heat("east"), samples=3)
    (fetch,) = site.server.seen("/targets")
    assert (fetch.method, fetch.body, fetch.headers["X-Zone"]) == ("POST", b"all", "b")
    assert fetch.headers["Authorization"] == "Basic d2F0Y2hlcjpwdw=="


# net_listeners


class Listeners:
    """Stand-ins for `local-listeners`, which only ever names the site's own port, and for `nd-run`."""

    def __init__(self, site):
        self.site, self.port = site, str(site.server.port)
        self.output, self.calls = site.agent.root / "listeners", site.agent.root / "listeners.calls"
        self.calls.touch()
        scripts = {"local-listeners": f'echo "$*" >> "{self.calls}"\ncat "{self.output}"', "nd-run": 'exec "$@"'}
        for name, script in scripts.items():
            (site.agent.plugins / name).write_text(f"#!/bin/sh\n{script}\n")
            (site.agent.plugins / name).chmod(0o755)

    def show(self, *lines):
        """Lines are (protocol, ip, command line). Until the first call, the program fails."""
        scratch = self.output.with_suffix(".next")
        scratch.write_text("".join(f"{protocol}|{ip}|{self.port}|{command}\n" for protocol, ip, command in lines))
        scratch.replace(self.output)

    def runs(self):
        return self.calls.read_text().splitlines()

    def start(self):
        return self.site.agent.start(env={"PATH": f"{self.site.agent.plugins}:{os.environ['PATH']}"})


@pytest.fixture
def listeners(request, agent, site):
    listeners = Listeners(site)
    if request.config.getoption("--reference"):
        listeners.start()
        live_check(site, "net_listeners", {})
        agent.stop()
        if not listeners.runs():
            pytest.skip("this go.d runs local-listeners only through an nd-run at a path fixed when it was built")
        listeners.calls.write_text("")
    return listeners


def test_net_listeners_offers_the_fields_of_a_listener(agent, site, listeners):
    fields = {
        ".Protocol": "TCP",
        ".IPAddress": "127.0.0.1",
        f'eq .Port "{listeners.port}"': "true",
        ".Address": f"127.0.0.1:{listeners.port}",
        ".Cmdline": "/opt/kiln/kilnd: master -c /opt/kiln/a.conf",
        ".Comm": "kilnd",
        f'regexMatch "^tcp_{listeners.port}_[0-9]+$" .TUID': "true",
    }
    listeners.show(("TCP", "0.0.0.0", fields[".Cmdline"]))
    path = site.discover("net_listeners", {}, rule(site.reporter("east", fields)))
    listeners.start()
    assert site.report("east", fields) == fields
    assert agent.objects[JOBS + "east"].source == f"discoverer=net_listeners,host=localhost,file={path}"
    assert listeners.runs() == ["no-udp6 no-local no-inbound no-outbound no-namespaces"]


def test_net_listeners_reports_one_target_for_one_service(site, listeners):
    listeners.show(
        ("TCP6", "::", "twin"),
        ("TCP", "0.0.0.0", "kilnd"),
        ("TCP46", "*", "dual"),
        ("UDP", "0.0.0.0", "/usr/bin/docker-proxy -proto udp"),
        ("UDP6", "::", "six"),
    )
    fields = [".Address"]
    site.discover("net_listeners", {}, rule(site.reporter("{{ .Comm }}", fields)))
    listeners.start()
    site.settles_on("kilnd", "dual", "six")
    found = [site.report(name, fields)[".Address"] for name in ("dual", "six")]
    assert found == [f"127.0.0.1:{listeners.port}", f"[::1]:{listeners.port}"]


def test_net_listeners_finds_a_newcomer_and_keeps_a_listener_that_is_briefly_away(site, listeners):
    listeners.show(("TCP", "127.0.0.1", "east"))
    site.discover("net_listeners", {"interval": "1s"}, rule(site.job("{{ .Comm }}")))
    listeners.start().chart(heat("east"))
    listeners.show(("UDP", "127.0.0.1", "west"))
    site.settles_on("east", "west")
    assert site.untouched("east")


def test_net_listeners_is_tested_with_one_snapshot(site, listeners):
    listeners.start()
    assert live_check(site, "net_listeners", {}) == 422
    listeners.output.write_text("not a listener\n")
    assert live_check(site, "net_listeners", {}) == 422
    listeners.show(("TCP", "127.0.0.1", "east"))
    assert live_check(site, "net_listeners", {}) == 200
    assert len(listeners.runs()) == 3


@pytest.mark.departs("D26")
def test_net_listeners_goes_on_after_a_failed_run(agent, site, listeners):
    site.discover("net_listeners", {"interval": "1s"}, rule(site.job("{{ .Comm }}")))
    listeners.start().wait(listeners.runs, "the first run")
    time.sleep(0.5)
    listeners.show(("TCP", "127.0.0.1", "east"))
    agent.chart(heat("east"), timeout=10)
    agent.becomes("sd:net_listeners:edge", "running")


# docker


class Engine(BaseHTTPRequestHandler):
    """As much of the Docker Engine API as a client needs to agree on a version and list containers."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        path = re.sub(r"^/v[\d.]+", "", self.path.partition("?")[0])
        version = {"Version": "27.0.0", "ApiVersion": "1.46", "MinAPIVersion": "1.24"}
        answers = {"/_ping": "OK", "/version": json.dumps(version), "/containers/json": self.server.containers}
        body = answers.get(path, '{"message": "page not found"}').encode()
        self.send_response(200 if path in answers else 404)
        self.send_header("Api-Version", version["ApiVersion"])
        self.send_header("Content-Type", "text/plain" if path == "/_ping" else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_GET


class Docker:
    def __init__(self, directory):
        self.path, self.server = f"{directory}/engine.sock", None
        self.options = {"address": f"unix://{self.path}"}

    def start(self, *containers):
        self.server = ThreadingUnixStreamServer(self.path, Engine)
        self.server.daemon_threads, self.server.containers = True, json.dumps(containers)
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()


@pytest.fixture
def docker():
    with tempfile.TemporaryDirectory() as directory:  # A socket's path must be short.
        docker = Docker(directory)
        yield docker
        if docker.server:
            docker.server.shutdown()
            docker.server.server_close()


def container(name, *ports, networks=("backend",)):
    return {
        "Id": name.encode().hex().ljust(64, "0"),
        "Names": [f"/{name}", "/other/alias"],
        "Image": "depot/kiln:2.4",
        "Command": "kilnd --hot",
        "State": "running",
        "Labels": {"app.kind/tier": "gold"},
        "Ports": ports,
        "HostConfig": {"NetworkMode": "bridge"},
        "NetworkSettings": {"Networks": {network: {"IPAddress": "127.0.0.1"} for network in networks}},
    }


def port(site, type="tcp", **more):
    return {"PrivatePort": site.server.port, "Type": type} | more


def test_docker_offers_the_fields_of_a_container(agent, site, docker):
    number = site.server.port
    east = container("east", port(site, IP="127.0.0.1", PublicPort=number))
    fields = {
        ".ID": east["Id"],
        ".Name": "east",
        ".Image": "depot/kiln:2.4",
        ".Command": "kilnd --hot",
        'index .Labels "app.kind/tier"': "gold",
        f'eq .PrivatePort "{number}"': "true",
        f'eq .PublicPort "{number}"': "true",
        ".PublicPortIP": "127.0.0.1",
        ".PortProtocol": "tcp",
        ".NetworkMode": "bridge",
        ".NetworkDriver": "backend",
        ".IPAddress": "127.0.0.1",
        ".Address": f"127.0.0.1:{number}",
        ".TUID": f"east_127.0.0.1_127.0.0.1_tcp_{number}_{number}",
    }
    docker.start(east)
    path = site.discover("docker", docker.options, rule(site.reporter("east", fields)))
    agent.start()
    assert site.report("east", fields) == fields
    assert agent.objects[JOBS + "east"].source == f"discoverer=docker,container=east,image=depot/kiln:2.4,file={path}"


def test_docker_gives_one_target_for_each_network_and_port(agent, site, docker):
    docker.start(
        container("east", port(site), port(site, "udp"), networks=("front", "back")),
        container("west", port(site)) | {"Labels": None},
        container("portless"),
        container("offline", port(site), networks=()),
        container("nameless", port(site)) | {"Names": []},
    )
    name = "{{ .Name }}_{{ .NetworkDriver }}_{{ .PortProtocol }}"
    match = 'and (eq .PublicPort "0") (not (index .Labels "absent"))'
    site.discover("docker", docker.options, rule(site.job(name), match))
    agent.start()
    site.settles_on("east_front_tcp", "east_front_udp", "east_back_tcp", "east_back_udp", "west_backend_tcp")


def test_docker_is_tested_with_one_listing(agent, site, docker):
    agent.start()
    assert live_check(site, "docker", docker.options) == 422
    docker.start()
    assert live_check(site, "docker", docker.options) == 200


@pytest.mark.departs("D26")
def test_docker_that_starts_after_the_plugin_shows_as_failed_and_then_is_found(agent, site, docker):
    site.discover("docker", docker.options, rule(site.job("{{ .Name }}")))
    agent.start().becomes("sd:docker:edge", "failed", timeout=8)
    docker.start(container("east", port(site)))
    agent.chart(heat("east"))
    agent.becomes("sd:docker:edge", "running")


# snmp

SNMPD_CONF = """\
rocommunity pottery 127.0.0.1
createUser potter SHA-256 first-phrase AES second-phrase
rouser potter priv
sysDescr Kiln "Mark" `II`
sysObjectID .1.3.6.1.4.1.32473.7
sysContact watcher
sysName kiln-7
sysLocation Shed 4
"""
V2 = {"name": "old", "version": "2c", "community": "pottery"}
V3 = {"name": "new", "version": "3", "username": "potter", "security_level": "authPriv"}
V3 |= {"auth_protocol": "sha256", "auth_password": "first-phrase"}
V3 |= {"priv_protocol": "aes", "priv_password": "second-phrase"}


@pytest.fixture
def snmpd(agent):
    """The discoverer has no port option, so tests take turns on 127.0.0.1:161, and skip if another owns it."""
    program = shutil.which("snmpd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("snmpd is not installed")
    with open(__file__) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        try:
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", 161))
        except OSError as error:
            pytest.skip(f"cannot bind 127.0.0.1:161: {error.strerror}")
        home = agent.root / "snmpd"
        home.mkdir()
        (home / "agent.conf").write_text(SNMPD_CONF)
        command = [program, "-f", "-C", "-c", "agent.conf", "-I", "-smux", "-Lf", "log", "udp:127.0.0.1:161"]
        process = subprocess.Popen(command, cwd=home, env={"SNMP_PERSISTENT_DIR": str(home), "MIBS": ""})
        try:
            deadline = time.monotonic() + 15
            while not (home / "log").exists() or "NET-SNMP version" not in (home / "log").read_text():
                assert process.poll() is None and time.monotonic() < deadline, "snmpd did not start"
                time.sleep(0.05)
            yield process
        finally:
            agent.kill()
            process.kill()
            process.wait()


def scan(*credentials, **options):
    networks = [{"subnet": "127.0.0.1/32", "credential": credential["name"]} for credential in credentials]
    return {"credentials": credentials, "networks": networks, "timeout": "2s", "rescan_interval": -1} | options


def test_snmp_offers_the_fields_of_a_device_for_each_credential_that_works(agent, site, snmpd):
    fields = {
        ".IPAddress": "127.0.0.1",
        ".Credential.Version": "3",
        ".Credential.Community": "",
        ".Credential.UserName": "potter",
        ".Credential.SecurityLevel": "authPriv",
        ".Credential.AuthProtocol": "sha256",
        ".Credential.AuthPassphrase": "first-phrase",
        ".Credential.PrivacyProtocol": "aes",
        ".Credential.PrivacyPassphrase": "second-phrase",
        ".Credential.ContextName": "",
        ".SysInfo.SysObjectID": "1.3.6.1.4.1.32473.7",
        ".SysInfo.Descr": "Kiln Mark II",
        ".SysInfo.Contact": "watcher",
        ".SysInfo.Name": "kiln-7",
        ".SysInfo.Location": "Shed 4",
    }
    credentials = V2, V3, V2 | {"name": "oldest", "version": "1"}, V2 | {"name": "wrong", "community": "other"}
    path = site.discover("snmp", scan(*credentials), rule(site.reporter("{{ .Credential.Name }}", fields)))
    agent.start()
    assert site.report("new", fields) == fields
    assert site.report("old", fields)[".Credential.Community"] == "pottery"
    assert agent.objects[JOBS + "old"].source == f"discoverer=snmp,network=127.0.0.1/32:old,file={path}"
    site.settles_on("old", "new", "oldest")


def test_snmp_remembers_a_device_across_a_restart(agent, site, snmpd):
    site.discover("snmp", scan(V2), rule(site.job("{{ .SysInfo.Name }}")))
    agent.start().chart(heat("kiln-7"))
    agent.stop()
    snmpd.send_signal(signal.SIGSTOP)
    agent.start()
    site.settles_on("kiln-7")


def test_snmp_drops_a_device_that_stops_answering_once_its_time_is_up(agent, site, snmpd):
    options = scan(V2, rescan_interval="1s", device_cache_ttl="1s", timeout="1s")
    site.discover("snmp", options, rule(site.job("{{ .SysInfo.Name }}")))
    agent.start().chart(heat("kiln-7"))
    snmpd.send_signal(signal.SIGSTOP)
    site.settles_on()


def test_snmp_options_are_validated(agent, site, snmpd):
    agent.start()
    invalid = {
        "no credentials": scan(V2) | {"credentials": []},
        "no networks": scan(V2, networks=[]),
        "unknown credential": scan(V2) | {"credentials": [V3]},
        "repeated credential": scan(V2) | {"credentials": [V2, V2]},
        "repeated network": scan(V2, V2) | {"credentials": [V2]},
    }
    assert live_check(site, "snmp", scan(V2)) == 200
    assert {case: live_check(site, "snmp", options) for case, options in invalid.items()} == dict.fromkeys(invalid, 400)
