"""What the mocks share."""

from __future__ import annotations

import json
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from targets import Http, Reply, Request


def answer(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> Reply:
    return Reply(json.dumps(body), status, {"Content-Type": "application/json"} | (headers or {}))


def query(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.path.partition("?")[2]))


def form(request: Request) -> dict[str, str]:
    """The fields of a posted form. Any other request has none."""
    is_form = request.method == "POST" and request.headers.get_content_type() == "application/x-www-form-urlencoded"
    return dict(parse_qsl(request.body.decode())) if is_form else {}


def bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme == "Bearer" else ""


@dataclass
class Grant:
    """What a token or an access key stands for."""

    identity: str
    expires: float

    @property
    def has_expired(self) -> bool:
        return time.time() >= self.expires


class Cloud(ABC):
    """One server that plays a provider's login, metadata and secret services.

    Its refusals quote the credential that was sent, as some real ones do, so a plugin that passes them on shows it.
    """

    def __init__(self, server: Http) -> None:
        self.server, self.url = server, server.url("")
        # All that a plugin must never show.
        self.credentials: list[str] = []
        self.grants: dict[str, Grant] = {}
        # The seconds for which a new grant is said to hold. If `issues_expired`, it does not hold at all.
        self.lifetime, self.issues_expired = 3599, False
        self.is_throttling: Callable[[], bool] = lambda: False
        # Requests for a secret, by how they ended.
        self.served: list[Request] = []
        self.refused: list[Request] = []
        self.throttled: list[Request] = []

    def credential(self, prefix: str) -> str:
        """A new one. It holds characters that a form must escape."""
        credential = f"{prefix}{secrets.token_hex(8)}+/{secrets.token_hex(8)}="
        self.credentials.append(credential)
        return credential

    def grant(self, identity: str, token: str = "") -> str:
        token = token or self.credential("ey.")
        self.grants[token] = Grant(identity, 0 if self.issues_expired else time.time() + self.lifetime)
        return token

    def guard(self, path: str, read: Callable[[Request], Reply]) -> None:
        """Serves a secret at the path, to those who pass `refusal`."""

        def route(request: Request) -> Reply:
            if refusal := self.refusal(request):
                self.refused.append(request)
                return refusal
            if self.is_throttling():
                self.throttled.append(request)
                return self.slow_down()
            reply = read(request)
            self.served.append(request)
            return reply

        self.server.routes[path] = route

    @abstractmethod
    def refusal(self, request: Request) -> Reply | None:
        """The provider's answer if the request is not authentic."""

    @abstractmethod
    def slow_down(self) -> Reply:
        """The provider's answer to a client that is over its quota."""
