"""A real Kubernetes API server with etcd, on 127.0.0.1 and with RBAC on.

There is no kubelet, scheduler or controller: a test creates each pod and sets its status itself.
"""

from __future__ import annotations

import json
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

from stores.program import listening, send
from targets import Http, Reply, Request

PROGRAMS = Path(__file__).resolve().parent.parent / "target/ci/kubernetes/bin"
PATIENCE = 90.0
RBAC = "/apis/rbac.authorization.k8s.io/v1"
JSON = "application/json"
ADMIN_TOKEN = "made-up-admin-token"
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
}


def until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


class Cluster:
    """The keys and the etcd that API servers share."""

    def __init__(self, home: Path, etcd_port: int) -> None:
        self.home, self.etcd_port, self.ca = home, etcd_port, home / "ca.pem"
        self._openssl("ca", "")
        self.certificate("api", "-addext subjectAltName=IP:127.0.0.1")
        (home / "tokens.csv").write_text(f"{ADMIN_TOKEN},admin,1,system:masters\n")
        (home / "audit.json").write_text(json.dumps(AUDIT_POLICY))

    def certificate(self, name: str, more: str = "-addext extendedKeyUsage=clientAuth") -> tuple[Path, Path]:
        """A certificate and its key, with which a client is the user of that name."""
        self._openssl(name, f"-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE {more}")
        return self.home / f"{name}.pem", self.home / f"{name}.key"

    def server_tls(self) -> ssl.SSLContext:
        """Lets another server pass for an API server."""
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.home / "api.pem", self.home / "api.key")
        return tls

    @contextmanager
    def serving(self, *flags: str) -> Iterator[Api]:
        with reserved_port() as port:
            api = Api(self, port, *flags)
            try:
                api.start()
                yield api
            finally:
                api.kill()

    def compact(self, version: str) -> None:
        """Makes etcd forget all history before this resource version."""
        status, body = send(self.etcd_port, "POST", "/v3/kv/compaction", {}, json.dumps({"revision": version}).encode())
        assert status == 200, body

    def kubeconfig(self, port: int, user: dict[str, str]) -> str:
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(self.ca)}
        parts = {"context": {"cluster": "it", "user": "it"}, "cluster": server, "user": user}
        lists = {f"{kind}s": [{"name": "it", kind: part}] for kind, part in parts.items()}
        return json.dumps({"apiVersion": "v1", "kind": "Config", "current-context": "it"} | lists)

    def _openssl(self, name: str, more: str) -> None:
        create = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        command = f"{create} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"
        subprocess.run(command.split(), cwd=self.home, check=True, capture_output=True)


@contextmanager
def running(home: Path) -> Iterator[Cluster]:
    assert PROGRAMS.exists(), "run `.ci/run tools` to fetch Kubernetes"
    with reserved_port() as port:
        # It has no peers, so that listener is a socket file, whose name must look like an address.
        client, peer = f"http://127.0.0.1:{port}", "unix://peer:0"
        flags = [f"--{role}-client-urls={client}" for role in ("listen", "advertise")]
        flags += [f"--{role}-peer-urls={peer}" for role in ("listen", "initial-advertise")]
        flags += [f"--initial-cluster=default={peer}", "--unsafe-no-fsync"]
        with listening(PROGRAMS / "etcd", *flags, home=home / "etcd", ready="serving insecure client requests"):
            yield Cluster(home, port)


@contextmanager
def reserved_port() -> Iterator[int]:
    """For a server that cannot choose one. While it is bound here, no other program is given it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class Api:
    """One API server, and its administrator."""

    def __init__(self, cluster: Cluster, port: int, *flags: str) -> None:
        self.cluster, self.port, self._flags = cluster, port, flags
        self._audit, self._process = cluster.home / f"{port}.audit", ExitStack()
        self._tls = ssl.create_default_context(cafile=cluster.ca)

    def start(self) -> None:
        home = self.cluster.home
        options = {
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self.port,
            "permit-address-sharing": "true",
            # Any other refuses to advertise a loopback address.
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "127.96.0.0/24",
            "etcd-servers": f"http://127.0.0.1:{self.cluster.etcd_port}",
            "tls-cert-file": home / "api.pem",
            "tls-private-key-file": home / "api.key",
            "client-ca-file": self.cluster.ca,
            "token-auth-file": home / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": "https://127.0.0.1",
            "service-account-key-file": home / "api.pem",
            "service-account-signing-key-file": home / "api.key",
            # It wants each namespace's default account, which only a controller creates.
            "disable-admission-plugins": "ServiceAccount",
            "audit-policy-file": home / "audit.json",
            "audit-log-path": self._audit,
        }
        flags, run = [f"--{key}={value}" for key, value in options.items()], home / f"api-{time.monotonic_ns()}"
        server = listening(PROGRAMS / "kube-apiserver", *flags, *self._flags, home=run, ready="Serving securely on")
        self._process.enter_context(server)
        until(lambda: self.status("/readyz", ADMIN_TOKEN) == 200, "the API server to be ready")

    def kill(self) -> None:
        self._process.close()

    # Requests

    @contextmanager
    def request(
        self, method: str, path: str, token: str, body: object = None, accept: str = JSON
    ) -> Iterator[HTTPResponse]:
        content_type = "application/merge-patch+json" if method == "PATCH" else JSON
        headers = {"Authorization": f"Bearer {token}", "Content-Type": content_type, "Accept": accept}
        with closing(HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE, context=self._tls)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            yield connection.getresponse()

    def status(self, path: str, token: str) -> int:
        with self.request("GET", path, token) as response:
            return response.status

    def call(self, method: str, path: str, body: object = None) -> Any:
        with self.request(method, path, ADMIN_TOKEN, body) as response:
            answer = json.load(response)
            assert response.status < 300, answer
            return answer

    def kubectl(self, *arguments: str | Path) -> None:
        (self.cluster.home / "admin").write_text(self.cluster.kubeconfig(self.port, {"token": ADMIN_TOKEN}))
        command: list[str | Path] = [PROGRAMS / "kubectl", "--kubeconfig=admin", "--warnings-as-errors", *arguments]
        home = self.cluster.home
        done = subprocess.run(command, cwd=home, env={"HOME": str(home)}, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr

    def allows(self, user: str, verb: str, resource: str, namespace: str = "") -> bool:
        spec = {"user": user, "resourceAttributes": {"verb": verb, "resource": resource, "namespace": namespace}}
        review = self.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
        return bool(review["status"]["allowed"])

    def asked_by(self, user: str) -> set[tuple[str, str, str]]:
        """The verb, resource and object name of all that a service account has asked for, from the audit log."""
        events = map(json.loads, self._audit.read_text().split("\n")[:-1])
        asked = ((e["verb"], e.get("objectRef", {})) for e in events if e["user"]["username"] == user)
        return {(verb, about.get("resource", ""), about.get("name", "")) for verb, about in asked}


class Namespace:
    """A namespace that exists, and one of its service accounts."""

    def __init__(self, api: Api, name: str, account: str) -> None:
        self.api, self.name, self.account = api, name, account
        self.path, self.user = f"/api/v1/namespaces/{name}", f"system:serviceaccount:{name}:{account}"

    @classmethod
    def new(cls, api: Api, name: str) -> Namespace:
        api.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        namespace = cls(api, name, "reader")
        namespace.create("serviceaccounts", namespace.account)
        return namespace

    def create(self, resource: str, name: str, meta: dict[str, Any] | None = None, **parts: object) -> Any:
        return self.api.call("POST", f"{self.path}/{resource}", {"metadata": {"name": name} | (meta or {})} | parts)

    def patch(self, path: str, **parts: object) -> Any:
        return self.api.call("PATCH", f"{self.path}/{path}", parts)

    def delete(self, path: str) -> None:
        self.api.call("DELETE", f"{self.path}/{path}?gracePeriodSeconds=0")

    def pod(self, name: str, *containers: dict[str, Any], starts: bool = True, **meta: object) -> None:
        """Each container is what it has beyond a name and an image."""
        specs = [{"name": f"c{n}", "image": "depot/kiln:2.4"} | more for n, more in enumerate(containers or [{}])]
        self.create("pods", name, meta, spec={"nodeName": "node-1", "containers": specs})
        if starts:
            self.start(name)

    def start(self, pod: str, ip: str = "127.0.0.1", phase: str = "Running") -> Any:
        """Does what a kubelet would."""
        return self.patch(f"pods/{pod}/status", status={"phase": phase, "podIP": ip, "podIPs": [{"ip": ip}]})

    def token(self, bound_to: str = "") -> str:
        """One that is bound to a Secret is revoked when that is deleted, as a pod's is with the pod."""
        spec = {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": bound_to}} if bound_to else {}
        answer = self.api.call("POST", f"{self.path}/serviceaccounts/{self.account}/token", {"spec": spec})
        return str(answer["status"]["token"])

    def grant(self, resource: str, *verbs: str, user: str = "") -> None:
        """Returns once it is in force."""
        user, meta = user or self.user, {"metadata": {"generateName": "grant-"}}
        rules = [{"apiGroups": [""], "resources": [resource], "verbs": verbs}]
        role = self.api.call("POST", f"{RBAC}/namespaces/{self.name}/roles", meta | {"rules": rules})["metadata"]
        binding = {"roleRef": {"kind": "Role", "name": role["name"]}, "subjects": [{"kind": "User", "name": user}]}
        self.api.call("POST", f"{RBAC}/namespaces/{self.name}/rolebindings", meta | binding)
        until(lambda: self.api.allows(user, verbs[0], resource, self.name), "the grant")


class Front:
    """Stands before an API server as a load balancer does, and asks it to end each watch within seconds.

    A client would ask for minutes. All answers are the server's own. It takes the place of an Http's routes.
    """

    WATCH_SECONDS = "2"

    def __init__(self, api: Api, serve: Callable[..., Http]) -> None:
        self.api, self.port = api, serve(self, tls=api.cluster.server_tls()).port
        # The token and the status of each request that has been answered, and the status in each `ERROR` event.
        self.answers: list[tuple[str, int]] = []
        self.errors: list[int] = []
        self._is_open, self._is_holding = threading.Event(), threading.Event()
        self._is_open.set()

    @contextmanager
    def between_watches(self) -> Iterator[None]:
        """Begins when the client's watch has ended, and holds its next request back."""
        self._is_open.clear()
        try:
            assert self._is_holding.wait(PATIENCE), "the client did not come back after its watch"
            yield
        finally:
            self._is_holding.clear()
            self._is_open.set()

    def get(self, *_: object) -> Callable[[Request], Reply]:
        return self._forward

    def _forward(self, request: Request) -> Reply:
        path, _, text = request.path.partition("?")
        query, token = dict(parse_qsl(text)), request.headers.get("Authorization", "").removeprefix("Bearer ")
        if path.endswith("/pods") and not self._is_open.is_set():
            self._is_holding.set()
            self._is_open.wait()
        if "watch" in query:
            query["timeoutSeconds"] = self.WATCH_SECONDS
        cleanup = ExitStack()
        response = cleanup.enter_context(self.api.request("GET", f"{path}?{urlencode(query)}", token))
        self.answers.append((token, response.status))

        def lines() -> Iterator[bytes]:
            with cleanup:
                for line in response:
                    if line.startswith(b'{"type":"ERROR"'):
                        self.errors.append(json.loads(line)["object"]["code"])
                    yield line

        return Reply(lines(), response.status, {"Content-Type": JSON})
