"""Many realistic pods, and a server that gives them out as Kubernetes' does but at almost no cost.

A real API server stores one pod and encodes it. The others are copies of its bytes, in which marks are replaced by text
of the same length. So they come in Protobuf as well as JSON, and each client gets the one that it asks for.
"""

from __future__ import annotations

import gzip
import itertools
import json
import queue
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

from cluster import ADMIN_TOKEN, Api, Namespace
from targets import Reply, Request

KINDS = {"pods": "Pod", "configmaps": "ConfigMap", "secrets": "Secret"}
# The marks. Each pod has a number and an address of its own, and random digits for each digest.
NUMBER, REVISION, IP = "nnnnnn", "rrrrrr", "127.199.199.199"
DIGESTS = [letter * 64 for letter in "abcd"]
# A real server compresses a list from this size on, at the lowest level, and never a watch.
LEAST_COMPRESSED = 128 * 1024
# Those of Gleaner and of go.d. Pages of another size are made while the plugin waits.
PAGE_SIZES = 250, 500
EVENTS_A_WRITE = 16
END_OF_INITIAL_EVENTS = "k8s.io/initial-events-end"


def store_sample(api: Api) -> tuple[str, str]:
    """A Deployment's pod with a sidecar, as its controller and its kubelet leave it. Returns its path and uid."""
    shop, since = Namespace.new(api, "shop"), "2026-01-05T08:00:00Z"

    def container(name: str, port: int) -> dict[str, Any]:
        return {
            "name": name,
            "image": f"depot.invalid/shop/{name}:2.4.1",
            "args": [f"--listen=:{port}", "--log-format=json"],
            "ports": [{"name": name, "containerPort": port}],
            "env": [{"name": "ZONE", "value": "west-2"}, {"name": "LOG_LEVEL", "value": "info"}],
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "512Mi"}},
            "readinessProbe": {"httpGet": {"path": "/ready", "port": port}},
            "volumeMounts": [{"name": "settings", "mountPath": "/etc/shop", "readOnly": True}],
        }

    def state(name: str, image: str, id: str) -> dict[str, Any]:
        ids = {"imageID": f"depot.invalid/shop/{name}@sha256:{image}", "containerID": f"containerd://{id}"}
        running = {"ready": True, "started": True, "state": {"running": {"startedAt": since}}}
        return {"name": name, "image": f"depot.invalid/shop/{name}:2.4.1"} | ids | running

    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d8f7c9b64", "controller": True}
    meta = {
        "labels": {"app.kubernetes.io/name": "web", "pod-template-hash": "5d8f7c9b64", "revision": REVISION},
        "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "9102"},
        "ownerReferences": [owner | {"uid": "0b0e6c1e-52a4-4f0e-9d55-3c1f6f7f2a10"}],
    }
    spec = {
        "nodeName": "node-1",
        "containers": [container("web", 8080), container("metrics", 9102)],
        "volumes": [{"name": "settings", "configMap": {"name": "web"}}],
    }
    conditions = "PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"
    status = {
        "conditions": [{"type": type, "status": "True", "lastTransitionTime": since} for type in conditions],
        "containerStatuses": [state("metrics", *DIGESTS[:2]), state("web", *DIGESTS[2:])],
        "hostIP": "127.0.0.1",
        "startTime": since,
    }
    name = f"web-5d8f7c9b64-{NUMBER}"
    uid = shop.create("pods", name, meta, spec=spec)["metadata"]["uid"]
    shop.patch(f"pods/{name}/status", status=status)
    shop.start(name, IP)
    return f"{shop.path}/pods/{name}", uid


class Encoding(ABC):
    """Objects are held as a list holds them, without their kind."""

    TYPE: str
    STREAM_TYPE: str

    def __init__(self, api: Api, path: str, uid: str) -> None:
        with api.request("GET", path, ADMIN_TOKEN, accept=self.TYPE) as response:
            self.sample, self.uid = self.unwrap(response.read()), uid

    def pod(self, number: int, version: int) -> bytes:
        digits = random.Random(number).randbytes
        texts = {
            NUMBER: f"{number:06}",
            REVISION: f"{version:06}",
            IP: "127.1{:02}.1{:02}.1{:02}".format(*(number // scale % 100 for scale in (10_000, 100, 1))),
            self.uid: "-".join(digits(size).hex() for size in (4, 2, 2, 2, 6)),
        }
        pod = self.sample
        for mark, text in (texts | {digest: digits(32).hex() for digest in DIGESTS}).items():
            pod = pod.replace(mark.encode(), text.encode())
        return self.at(pod, version)

    @abstractmethod
    def unwrap(self, answer: bytes) -> bytes: ...

    @abstractmethod
    def at(self, item: bytes, version: int) -> bytes: ...

    @abstractmethod
    def page(self, kind: str, items: list[bytes], version: int, next: str) -> bytes: ...

    @abstractmethod
    def event(self, type: str, kind: str, item: bytes) -> bytes: ...

    @abstractmethod
    def bookmark(self, version: int) -> bytes: ...


class Json(Encoding):
    TYPE = STREAM_TYPE = "application/json"

    @staticmethod
    def _dump(value: object) -> bytes:
        return json.dumps(value, separators=(",", ":")).encode()

    def unwrap(self, answer: bytes) -> bytes:
        return self._dump({key: part for key, part in json.loads(answer).items() if key not in ("kind", "apiVersion")})

    def at(self, item: bytes, version: int) -> bytes:
        before, key, rest = item.partition(b'"resourceVersion":"')
        return b"%s%s%d%s" % (before, key, version, rest[rest.index(b'"') :])

    def page(self, kind: str, items: list[bytes], version: int, next: str) -> bytes:
        meta = self._dump({"resourceVersion": str(version)} | ({"continue": next} if next else {}))
        return b'{"kind":"%sList","apiVersion":"v1","metadata":%s,"items":[%s]}\n' % (
            kind.encode(),
            meta,
            b",".join(items),
        )

    def event(self, type: str, kind: str, item: bytes) -> bytes:
        return b'{"type":"%s","object":{"kind":"%s","apiVersion":"v1",%s}\n' % (type.encode(), kind.encode(), item[1:])

    def bookmark(self, version: int) -> bytes:
        return self._dump(
            {"metadata": {"resourceVersion": str(version), "annotations": {END_OF_INITIAL_EVENTS: "true"}}}
        )


def field(number: int, value: bytes | str) -> bytes:
    """One of Protobuf's fields that have a length."""
    content = value if isinstance(value, bytes) else value.encode()
    head, size = [number << 3 | 2], len(content)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + content


class Protobuf(Encoding):
    """The numbers are those of the `generated.proto` files in k8s.io/apimachinery."""

    TYPE = "application/vnd.kubernetes.protobuf"
    STREAM_TYPE = f"{TYPE};stream=watch"

    @staticmethod
    def _head(kind: str) -> bytes:
        return b"k8s\0" + field(1, field(1, "v1") + field(2, kind))

    def unwrap(self, answer: bytes) -> bytes:
        # Its tag and length take three bytes, and two empty fields follow it.
        pod = answer[len(self._head("Pod")) + 3 : -4]
        assert answer.startswith(self._head("Pod") + field(2, pod))
        return pod

    def at(self, item: bytes, version: int) -> bytes:
        # A message that is given twice is merged.
        return item + field(1, field(6, str(version)))

    def page(self, kind: str, items: list[bytes], version: int, next: str) -> bytes:
        meta = field(1, field(2, str(version)) + field(3, next))
        return self._head(f"{kind}List") + field(2, meta + b"".join(field(2, item) for item in items))

    def event(self, type: str, kind: str, item: bytes) -> bytes:
        event = field(1, type) + field(2, field(1, self._head(kind) + field(2, item)))
        return len(event).to_bytes(4, "big") + event

    def bookmark(self, version: int) -> bytes:
        return field(1, field(6, str(version)) + field(12, field(1, END_OF_INITIAL_EVENTS) + field(2, "true")))


class Pods:
    """Lists and watches `count` pods, and no ConfigMap or Secret. It takes the place of an Http's routes."""

    def __init__(self, encodings: list[Encoding], count: int, streams: bool) -> None:
        self.encodings, self.count, self.streams = encodings, count, streams
        # How the pods were last asked for.
        self.manner = ""
        self._watches: list[queue.SimpleQueue[tuple[int, int] | None]] = []
        self._items = cache(self._make_items)
        self._page, self._initial_events = cache(self._make_page), cache(self._make_initial_events)
        for encoding in encodings:
            if streams:
                self._initial_events(encoding, "Pod")
            for limit, compressed in itertools.product({*PAGE_SIZES, count}, (False, True)):
                for start in range(0, count, limit):
                    self._page(encoding, "Pod", start, limit, compressed)

    def change(self, number: int, changes_so_far: int) -> None:
        """Gives a pod another `revision` label. Only open watches hear of it."""
        for watch in self._watches:
            watch.put((number, self.count + 1 + changes_so_far))

    def end_watches(self) -> None:
        while self._watches:
            self._watches.pop().put(None)

    def get(self, *_: object) -> Callable[[Request], Reply]:
        return self._serve

    def _serve(self, request: Request) -> Reply:
        path, _, text = request.path.partition("?")
        query, kind = dict(parse_qsl(text)), KINDS[path.removeprefix("/api/v1/")]
        preferred = request.headers.get("Accept", "")
        encoding = next((it for it in self.encodings if preferred.startswith(it.TYPE)), self.encodings[0])
        is_watch, wants_all = query.get("watch") in ("true", "1"), query.get("sendInitialEvents") == "true"
        if wants_all and not self.streams:
            refusal = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Invalid", "code": 422}
            return Reply(json.dumps(refusal), 422, {"Content-Type": Json.TYPE})
        if is_watch:
            reply = Reply(self._watch(encoding, kind, wants_all), headers={"Content-Type": encoding.STREAM_TYPE})
        else:
            # Any version will do for this client, so a real server answers from its cache, in one piece.
            limit = 0 if query.get("resourceVersion") == "0" else int(query.get("limit", 0))
            compressed = "gzip" in request.headers.get("Accept-Encoding", "")
            reply = self._page(encoding, kind, int(query.get("continue", 0)), limit or self.count, compressed)
        if kind == "Pod" and (wants_all or not is_watch):
            words = (
                type(encoding).__name__.lower(),
                "stream" if is_watch else "list",
                reply.headers.get("Content-Encoding"),
            )
            self.manner = "+".join(filter(None, words))
        return reply

    def _make_items(self, encoding: Encoding, kind: str) -> list[bytes]:
        return [encoding.pod(number, number + 1) for number in range(self.count if kind == "Pod" else 0)]

    def _make_page(self, encoding: Encoding, kind: str, start: int, limit: int, compressed: bool) -> Reply:
        items, end = self._items(encoding, kind), start + limit
        body = encoding.page(kind, items[start:end], self.count, str(end) if end < len(items) else "")
        if compressed and len(body) >= LEAST_COMPRESSED:
            return Reply(gzip.compress(body, 1), headers={"Content-Type": encoding.TYPE, "Content-Encoding": "gzip"})
        return Reply(body, headers={"Content-Type": encoding.TYPE})

    def _make_initial_events(self, encoding: Encoding, kind: str) -> list[bytes]:
        events = [encoding.event("ADDED", kind, item) for item in self._items(encoding, kind)]
        events.append(encoding.event("BOOKMARK", kind, encoding.bookmark(self.count)))
        return [b"".join(events[start : start + EVENTS_A_WRITE]) for start in range(0, len(events), EVENTS_A_WRITE)]

    def _watch(self, encoding: Encoding, kind: str, wants_all: bool) -> Iterator[bytes]:
        changes: queue.SimpleQueue[tuple[int, int] | None] = queue.SimpleQueue()
        self._watches.append(changes)
        if wants_all:
            yield from self._initial_events(encoding, kind)
        while change := changes.get():
            if kind == "Pod":
                yield encoding.event("MODIFIED", kind, encoding.pod(*change))
