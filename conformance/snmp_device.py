"""A simulated SNMP v2c device on loopback, for what snmpd cannot easily play: any objects, and many of them."""

from __future__ import annotations

import socket
import threading
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from typing import Any, Self

COMMUNITY = "glaze-4471"
SEQUENCE, GET, GET_BULK, RESPONSE = 0x30, 0xA0, 0xA5, 0xA2
NO_SUCH_OBJECT, END_OF_VIEW = b"\x80\0", b"\x82\0"
INTEGER, COUNTER32, GAUGE, TICKS, COUNTER64 = 0x02, 0x41, 0x42, 0x43, 0x46
SYSTEM, IF_ENTRY, IF_X_ENTRY = "1.3.6.1.2.1.1", "1.3.6.1.2.1.2.2.1", "1.3.6.1.2.1.31.1.1.1"


def field(tag: int, body: bytes) -> bytes:
    length = bytes([len(body)]) if len(body) < 128 else b"\x82" + len(body).to_bytes(2)
    return bytes([tag]) + length + body


def fields(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        tag, length, at = data[at], data[at + 1], at + 2
        if length >= 128:
            length, at = int.from_bytes(data[at : at + length - 128]), at + length - 128
        yield tag, data[at : at + length]
        at += length


def number(value: int, tag: int = INTEGER) -> bytes:
    return field(tag, value.to_bytes(value.bit_length() // 8 + 1, signed=True))


def text(value: str | bytes) -> bytes:
    return field(0x04, value.encode() if isinstance(value, str) else value)


def arcs(dotted: str) -> tuple[int, ...]:
    return tuple(map(int, dotted.strip(".").split(".")))


def oid(dotted: str) -> bytes:
    first, second, *rest = arcs(dotted)
    body = bytearray()
    for arc in (first * 40 + second, *rest):
        shifts = range((max(arc.bit_length(), 1) - 1) // 7 * 7, -1, -7)
        body += bytes(arc >> shift & 127 | (128 if shift else 0) for shift in shifts)
    return field(0x06, bytes(body))


def arcs_of(body: bytes) -> tuple[int, ...]:
    found, arc = [], 0
    for byte in body:
        arc = arc << 7 | byte & 127
        if byte < 128:
            found.append(arc)
            arc = 0
    return (*divmod(found[0], 40), *found[1:])


def switch(ports: int, sys_object_id: str = "1.3.6.1.4.1.32473.1") -> dict[str, bytes]:
    """The objects of a switch whose ports are all up."""
    objects = {f"{SYSTEM}.{arc}.0": text(value) for arc, value in ((1, "A switch"), (5, "hall"), (6, "shed"))}
    objects |= {f"{SYSTEM}.2.0": oid(sys_object_id), f"{SYSTEM}.3.0": number(360_000, TICKS)}
    objects["1.3.6.1.2.1.2.1.0"] = number(ports)
    for port in range(1, ports + 1):
        basic = {1: number(port), 2: text(f"Port {port}"), 3: number(6), 5: number(10**9, GAUGE)}
        basic |= {7: number(1), 8: number(1)} | {arc: number(port * 999 + arc, COUNTER32) for arc in range(10, 21)}
        extended = {1: text(f"ge{port}"), 15: number(1000, GAUGE)}
        extended |= {arc: number(port * 99 + arc, COUNTER32) for arc in range(2, 6)}
        extended |= {arc: number(port * 10**10 + arc, COUNTER64) for arc in range(6, 14)}
        for entry, row in ((IF_ENTRY, basic), (IF_X_ENTRY, extended)):
            objects |= {f"{entry}.{arc}.{port}": value for arc, value in row.items()}
    return objects


class Device:
    """Answers within a `with`. It is given encoded values by their OIDs, and counts what it is asked."""

    def __init__(self, objects: Mapping[str, bytes], address: tuple[str, int] = ("127.0.0.1", 0)) -> None:
        names = sorted(objects, key=arcs)
        self._order = [arcs(name) for name in names]
        self._bindings = [field(SEQUENCE, oid(name) + objects[name]) for name in names]
        self._positions = {next(fields(oid(name)))[1]: at for at, name in enumerate(names)}
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(address)
        self._thread = threading.Thread(target=self._serve)
        self.port, self.requests, self.values = self._socket.getsockname()[1], 0, 0

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.sendto(b"", self._socket.getsockname())
        self._thread.join()
        self._socket.close()

    def job(self) -> dict[str, Any]:
        options = {"port": self.port}
        return {"hostname": "127.0.0.1", "community": COMMUNITY, "ping": {"enabled": False}, "options": options}

    def _serve(self) -> None:
        while (received := self._socket.recvfrom(65535))[0]:
            (_, version), (_, community), (kind, request) = fields(next(fields(received[0]))[1])
            (_, id), _, (_, repetitions), (_, asked) = fields(request)
            names = [next(fields(binding))[1] for _, binding in fields(asked)]
            found = self._get(names) if kind == GET else self._next(names, repetitions if kind == GET_BULK else b"\1")
            self.requests, self.values = self.requests + 1, self.values + len(found)
            answer = field(RESPONSE, field(INTEGER, id) + number(0) + number(0) + field(SEQUENCE, b"".join(found)))
            self._socket.sendto(field(SEQUENCE, field(INTEGER, version) + text(community) + answer), received[1])

    def _get(self, names: list[bytes]) -> list[bytes]:
        places = ((name, self._positions.get(name)) for name in names)
        return [lacking(name, NO_SUCH_OBJECT) if at is None else self._bindings[at] for name, at in places]

    def _next(self, names: list[bytes], repetitions: bytes) -> list[bytes]:
        starts = [(name, bisect_right(self._order, arcs_of(name))) for name in names]
        places = ((name, start + step) for step in range(int.from_bytes(repetitions)) for name, start in starts)
        return [self._bindings[at] if at < len(self._order) else lacking(name, END_OF_VIEW) for name, at in places]


def lacking(name: bytes, reason: bytes) -> bytes:
    return field(SEQUENCE, field(0x06, name) + reason)
