"""The k8s discoverer against a small API server."""

import base64
import json
import re
import ssl
import subprocess
import threading
import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from targets import Reply
from test_discovery import JOBS, Site, heat, rule

KINDS = {"pods": "Pod", "services": "Service", "configmaps": "ConfigMap", "secrets": "Secret"}
TOKEN = "made-up-token"
PAGE = 2


def status(code, reason):
    return {
        "kind": "Status",
        "apiVersion": "v1",
        "status": "Failure",
        "code": code,
        "reason": reason,
        "message": reason,
    }


def answer(body, code=200):
    return Reply(json.dumps(body) if isinstance(body, dict) else body, code, {"Content-Type": "application/json"})


def selected(item, namespace, query):
    """Understands selector terms of the forms `key=value`, `key==value` and `key!=value`."""
    meta = item["metadata"]
    fields = {f"{part}.{key}": value for part in ("metadata", "spec") for key, value in item.get(part, {}).items()}
    for values, selector in ((meta.get("labels", {}), "labelSelector"), (fields, "fieldSelector")):
        for key, operator, value in re.findall(r"([^,!=]+)(!=|==?)([^,]*)", query.get(selector, "")):
            if (values.get(key) == value) == (operator == "!="):
                return False
    return namespace in (None, meta["namespace"])


class Cluster:
    """Get, paged list, and watch over TLS with a bearer token. It takes the place of an Http's routes."""

    def __init__(self, server):
        self.server, server.routes = server, self
        self.streams_lists = True
        self.lock = threading.RLock()
        self.version = self.oldest = 100
        self.epoch = 0
        self.items, self.history, self.snapshots = {}, [], []

    def put(self, item):
        self._change(item, item)

    def delete(self, item):
        self._change(item, None)

    def end_watches(self, forget=False):
        """After `forget`, a watch that resumes from an earlier version is told 410, and its client must list again."""
        with self.lock:
            self.epoch += 1
            self.oldest = self.version if forget else self.oldest

    def _change(self, item, new):
        key = item["kind"], item["metadata"]["namespace"], item["metadata"]["name"]
        with self.lock:
            self.version += 1
            old = self.items.pop(key, None)
            if new:
                self.items[key] = self._at(new, self.version)
            self.history.append((self.version, item["kind"], old, new))

    @staticmethod
    def _at(item, version):
        return item | {"metadata": item["metadata"] | {"resourceVersion": str(version)}}

    def get(self, *_):
        return self._serve

    def _serve(self, request):
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        path = re.fullmatch(rf"/api/v1(?:/namespaces/([^/]+))?/({'|'.join(KINDS)})(?:/([^/]+))?", url.path)
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return answer(status(401, "Unauthorized"), 401)
        if not path:
            return answer(status(404, "NotFound"), 404)
        namespace, kind, name = path[1], KINDS[path[2]], path[3]
        with self.lock:
            if name:
                item = self.items.get((kind, namespace, name))
                return answer(item) if item else answer(status(404, "NotFound"), 404)
            now = [v for k, v in sorted(self.items.items()) if k[0] == kind and selected(v, namespace, query)]
            if query.get("watch") not in ("true", "1"):
                return answer(self._page(kind, now, query))
            if "sendInitialEvents" in query and not self.streams_lists:
                return answer(status(422, "Invalid"), 422)
            events = self._watch(kind, namespace, query, now, self.version, self.epoch)
            return answer(json.dumps({"type": type, "object": item}).encode() + b"\n" for type, item in events)

    def _page(self, kind, now, query):
        """A server may return fewer items than `limit` asks for, and this one does."""
        self.snapshots.append((self.version, now))
        snapshot, start = map(int, query.get("continue", f"{len(self.snapshots) - 1}-0").split("-"))
        version, items = self.snapshots[snapshot]
        end = start + (min(int(query.get("limit", 0)), PAGE) or len(items))
        meta = {"resourceVersion": str(version)} | ({"continue": f"{snapshot}-{end}"} if end < len(items) else {})
        bare = [{k: v for k, v in item.items() if k not in ("kind", "apiVersion")} for item in items[start:end]]
        return {"kind": f"{kind}List", "apiVersion": "v1", "metadata": meta, "items": bare}

    def _watch(self, kind, namespace, query, now, version, epoch):
        since, initial = int(query.get("resourceVersion", 0)), query.get("sendInitialEvents") == "true"
        if initial or not since:
            since = version
            yield from (("ADDED", item) for item in now)
        if initial:
            meta = {"resourceVersion": str(version), "annotations": {"k8s.io/initial-events-end": "true"}}
            yield "BOOKMARK", {"kind": kind, "apiVersion": "v1", "metadata": meta}
        if since < self.oldest:
            yield "ERROR", status(410, "Expired")
            return
        deadline = time.monotonic() + int(query.get("timeoutSeconds", 1800))
        while time.monotonic() < deadline and not self.server.released.wait(0.05):
            with self.lock:
                if epoch != self.epoch:
                    return
                changes, since = [c for c in self.history if c[0] > since and c[1] == kind], self.version
            for at, _, old, new in changes:
                before, after = (item and selected(item, namespace, query) for item in (old, new))
                if before or after:
                    type = "DELETED" if not after else "MODIFIED" if before else "ADDED"
                    yield type, self._at(new if after else old, at)


@pytest.fixture
def site(agent, serve):
    return Site(agent, serve)


@pytest.fixture
def cluster(agent, serve):
    home = agent.root / ".kube"
    home.mkdir()
    create = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    leaf = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for name, more in (("ca", ""), ("api", leaf)):
        command = f"{create} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"
        subprocess.run(command.split(), cwd=home, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(home / "api.pem", home / "api.key")
    server = serve(tls=tls)
    address = {"server": server.url(""), "certificate-authority-data": encoded((home / "ca.pem").read_text())}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "here",
        "contexts": [{"name": "here", "context": {"cluster": "small", "user": "reader"}}],
        "clusters": [{"name": "small", "cluster": address}],
        "users": [{"name": "reader", "user": {"token": TOKEN}}],
    }
    (home / "config").write_text(json.dumps(kubeconfig))
    return Cluster(server)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def resource(kind, name, namespace="shop", meta=None, **parts):
    metadata = {"name": name, "namespace": namespace, "uid": f"{kind}-{namespace}-{name}"} | (meta or {})
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata} | parts


def container(name="main", **more):
    return {"name": name, "image": "depot/kiln:2.4"} | more


def pod(name, *containers, node="node-1", ready=True, **options):
    spec = {"nodeName": node, "containers": containers or [container()]}
    state = {"phase": "Running", "podIP": "127.0.0.1"} if ready else {"phase": "Pending"}
    return resource("Pod", name, spec=spec, status=state, **options)


def discover(site, *options, template=None, env=None):
    path = site.discover("k8s", options or [{"role": "pod"}], rule(template or site.job("{{ .Name }}")))
    site.agent.start(env=env)
    return path


def test_a_pod_offers_its_fields(agent, site, cluster):
    number = site.server.port
    owners = [
        {"apiVersion": "v1", "kind": "ConfigMap", "name": "bystander", "uid": "1"},
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "kiln-5d", "uid": "2", "controller": True},
    ]
    meta = {"labels": {"app": "kiln"}, "annotations": {"kiln.example/scrape": "yes"}, "ownerReferences": owners}
    ports = [{"name": "web", "containerPort": number, "protocol": "TCP"}]
    cluster.put(pod("east", container(ports=ports), meta=meta))
    fields = {
        ".Address": f"127.0.0.1:{number}",
        ".Namespace": "shop",
        ".Name": "east",
        'index .Annotations "kiln.example/scrape"': "yes",
        ".Labels.app": "kiln",
        ".NodeName": "node-1",
        ".PodIP": "127.0.0.1",
        ".ControllerName": "kiln-5d",
        ".ControllerKind": "ReplicaSet",
        ".ContName": "main",
        ".Image": "depot/kiln:2.4",
        f'eq .Port "{number}"': "true",
        ".PortName": "web",
        ".PortProtocol": "TCP",
        ".TUID": f"shop_east_main_tcp_{number}",
    }
    path = discover(site, template=site.reporter("east", fields))
    assert site.report("east", fields) == fields
    assert agent.objects[JOBS + "east"].source == f"discoverer=k8s,kind=pod,namespace=shop,pod_name=east,file={path}"


def test_a_pod_with_an_address_gives_a_target_for_each_port_or_portless_container(site, cluster):
    number = site.server.port
    ports = [{"containerPort": number, "protocol": protocol} for protocol in ("TCP", "UDP")]
    east = pod("east", container(ports=ports), container("side"))
    east["spec"]["initContainers"] = [container("setup")]
    cluster.put(east)
    cluster.put(pod("waiting", ready=False))
    fields = {".Address": "127.0.0.1", ".Port": "", 'index .Labels "absent" | default "none"': "none"}
    discover(site, template=site.reporter("{{ .TUID }}", fields))
    site.settles_on(f"shop_east_main_tcp_{number}", f"shop_east_main_udp_{number}", "shop_east_side")
    assert site.report("shop_east_side", fields) == fields


def test_a_pods_environment_is_read_from_config_maps_and_secrets(site, cluster):
    cluster.put(resource("ConfigMap", "settings", data={"MODE": "slow", "GLAZE": "matt", "CONE": "6"}))
    cluster.put(resource("ConfigMap", "settings", "elsewhere", data={"MODE": "wrong"}))
    cluster.put(resource("Secret", "keys", data={"WORD": encoded("clay")}))
    sources = [{"configMapRef": {"name": "settings"}}, {"prefix": "KEY_", "secretRef": {"name": "keys"}}]
    entries = [
        {"name": "GLAZE", "value": "gloss"},
        {"name": "PASS", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "WORD"}}},
        {"name": "HEAT", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "CONE"}}},
        {"name": "LOST", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "WORD", "optional": True}}},
        {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
    ]
    cluster.put(pod("east", container(envFrom=sources, env=entries)))
    listing = "range $k, $v := .Env }}{{ $k }}={{ $v }};{{ end"
    discover(site, template=site.reporter("east", [listing]))
    assert site.report("east", [listing])[listing] == "CONE=6;GLAZE=gloss;HEAT=6;KEY_WORD=clay;MODE=slow;PASS=clay;"


def test_a_service_offers_its_fields_and_needs_a_cluster_address(agent, site, cluster):
    number = site.server.port
    spec = {"type": "ClusterIP", "ports": [{"name": "web", "port": number, "protocol": "TCP"}]}
    meta = {"labels": {"app": "kiln"}, "annotations": {"note": "hot"}}
    for name, address in {"east": {"clusterIP": "127.0.0.1"}, "headless": {"clusterIP": "None"}, "bare": {}}.items():
        cluster.put(resource("Service", name, meta=meta, spec=spec | address))
    fields = {
        ".Address": f"east.shop.svc:{number}",
        ".Namespace": "shop",
        ".Annotations.note": "hot",
        ".Labels.app": "kiln",
        f'eq .Port "{number}"': "true",
        ".PortName": "web",
        ".PortProtocol": "TCP",
        ".ClusterIP": "127.0.0.1",
        ".ExternalName": "",
        ".Type": "ClusterIP",
        ".TUID": f"shop_east_tcp_{number}",
    }
    path = discover(site, {"role": "service"}, template=site.reporter("{{ .Name }}", fields))
    site.settles_on("east", "headless")
    assert site.report("east", fields) == fields
    source = agent.objects[JOBS + "east"].source
    assert source == f"discoverer=k8s,kind=service,namespace=shop,service_name=east,file={path}"


def test_namespaces_selectors_and_local_mode_narrow_each_entry(site, cluster):
    kiln = {"labels": {"app": "kiln"}}
    cluster.put(pod("east", meta=kiln))
    cluster.put(pod("west", meta=kiln, namespace="yard"))
    cluster.put(pod("other-namespace", meta=kiln, namespace="attic"))
    cluster.put(pod("other-label", meta={"labels": {"app": "wheel"}}))
    cluster.put(pod("other-node", meta=kiln, node="node-2"))
    cluster.put(pod("excluded", meta=kiln))
    cluster.put(pod("north", namespace="roof", node="node-2"))
    selector = {"label": "app=kiln", "field": "metadata.name!=excluded"}
    narrow = {"role": "pod", "namespaces": ["shop", "yard"], "selector": selector, "pod": {"local_mode": True}}
    discover(site, narrow, {"role": "pod", "namespaces": ["roof"]}, env={"MY_NODE_NAME": "node-1"})
    site.settles_on("east", "west", "north")


def test_jobs_follow_pods_as_the_watch_reports_them(agent, site, cluster):
    for item in (pod("east"), pod("west"), pod("late", ready=False)):
        cluster.put(item)
    discover(site)
    site.settles_on("east", "west")
    cluster.delete(pod("west"))
    cluster.put(pod("late"))
    cluster.put(pod("east", meta={"annotations": {"note": "unused"}}))
    cluster.end_watches()
    cluster.put(pod("north"))
    site.settles_on("east", "late", "north")
    assert not agent.charts(heat("west"))
    assert site.untouched("east")


@pytest.mark.parametrize("streams_lists", [True, False], ids=["streamed list", "paged list"])
def test_after_a_gap_in_the_watch_it_lists_again_and_drops_what_it_missed(agent, site, cluster, streams_lists):
    cluster.streams_lists = streams_lists
    for name in ("a", "b", "c", "d", "e"):
        cluster.put(pod(name))
    discover(site)
    site.settles_on(*"abcde")
    with cluster.lock:
        cluster.delete(pod("b"))
        cluster.put(pod("f"))
        cluster.end_watches(forget=True)
    site.settles_on(*"acdef")
    assert site.untouched("e")


def test_k8s_options_are_validated(agent, site, cluster):
    agent.start().wait(lambda: "sd:k8s" in agent.objects, "the discoverer's template")
    cases = [
        ([{"role": "pod"}, {"role": "service"}], 200),
        ([], 400),
        ({"role": "pod"}, 400),
        ([{}], 400),
        ([{"role": "abacus"}], 400),
        ([{"role": "pod", "pod": {"local_mode": True}}], 400),
    ]
    for options, code in cases:
        result = agent.config("sd:k8s", "test", {"discoverer": {"k8s": options}, "services": [rule("")]})
        assert (options, result.code) == (options, code)
