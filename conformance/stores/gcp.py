"""A mock of Google Cloud: Secret Manager's `versions.access`, the OAuth token endpoint and the metadata server."""

from __future__ import annotations

import base64
import time
from typing import Any

from targets import Http, Reply, Request

from . import jwt
from .mock import Cloud, answer, bearer, form

PROJECT, SCOPE = "kiln-prod", "https://www.googleapis.com/auth/cloud-platform"
ACCOUNT, INSTANCE, KEY_ID = f"netdata@{PROJECT}.iam.gserviceaccount.com", "instance", "4f" * 20
LOGIN, METADATA = "/token", "/computeMetadata/v1/instance/service-accounts/default/token"
LONGEST_ASSERTION, MOST_SKEW = 3600, 300


class Gcp(Cloud):
    kind = "gcp-sm"

    def __init__(self, server: Http) -> None:
        super().__init__(server)
        self.reader = INSTANCE
        # For each assertion, `accepted` or why not.
        self.verdicts: list[str] = []
        server.routes |= {LOGIN: self._login, METADATA: self._metadata}

    def options(self, mode: str) -> dict[str, Any]:
        return {"mode": mode, "endpoint": self.url, "metadata_endpoint": self.url}

    def key_file(self, owner: str = ACCOUNT) -> dict[str, str]:
        """The account's key file, with this owner's key in it."""
        self.credentials += jwt.pem(owner).splitlines()[1:-2]
        account = {"type": "service_account", "project_id": PROJECT, "client_email": ACCOUNT, "client_id": "1047"}
        return account | {"private_key_id": KEY_ID, "private_key": jwt.pem(owner), "token_uri": self.url + LOGIN}

    def put(self, name: str, *versions: str | None) -> str:
        """Stores versions 1, 2 and so on. `None` is one that has been disabled."""
        for number, value in enumerate(versions, 1):
            for version in (number, "latest"):
                self._serve(f"projects/{PROJECT}/secrets/{name}/versions", version, number, value)
        return f"{PROJECT}/{name}"

    # Secret Manager

    def _serve(self, parent: str, version: int | str, number: int, value: str | None) -> None:
        if value is None:
            reply = _error(400, "FAILED_PRECONDITION", f"Secret Version [{parent}/{number}] is in DISABLED state.")
        else:
            payload = {"data": base64.b64encode(value.encode()).decode(), "dataCrc32c": str(_crc32c(value.encode()))}
            reply = answer({"name": f"{parent}/{number}", "payload": payload})
        self.guard(f"/v1/{parent}/{version}:access", lambda _: reply)

    def refusal(self, request: Request) -> Reply | None:
        token = bearer(request)
        if not (grant := self.grants.get(token)) or grant.has_expired:
            return _error(401, "UNAUTHENTICATED", f"The token {token} is missing, invalid or expired")
        if request.method != "GET":
            return Reply(status=404)
        if grant.identity != self.reader:
            return _error(403, "PERMISSION_DENIED", f"secretmanager.versions.access is denied to {token}")
        return None

    def slow_down(self) -> Reply:
        return _error(429, "RESOURCE_EXHAUSTED", "Quota exceeded for access requests per minute")

    # Tokens

    def _login(self, request: Request) -> Reply:
        fields = form(request)
        if fields.get("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" or "assertion" not in fields:
            return answer({"error": "unsupported_grant_type", "error_description": "Invalid grant_type"}, 400)
        self.credentials.append(assertion := fields["assertion"])
        try:
            self._check(jwt.verify(assertion, ACCOUNT))
        except jwt.Invalid as error:
            self.verdicts.append(str(error))
            return answer({"error": "invalid_grant", "error_description": f"Invalid JWT {assertion}: {error}"}, 400)
        self.verdicts.append("accepted")
        return self._token(ACCOUNT)

    def _check(self, claims: dict[str, Any]) -> None:
        if (claims.get("iss"), claims.get("aud")) != (ACCOUNT, self.url + LOGIN):
            raise jwt.Invalid("wrong issuer or audience")
        if SCOPE not in claims.get("scope", "").split():
            raise jwt.Invalid("wrong scope")
        issued = claims.get("iat", 0)
        if abs(issued - time.time()) > MOST_SKEW or claims["exp"] - issued > LONGEST_ASSERTION:
            raise jwt.Invalid("not short-lived, or not of this time")

    def _metadata(self, request: Request) -> Reply:
        if request.method != "GET" or request.headers["Metadata-Flavor"] != "Google":
            return Reply("Missing Metadata-Flavor:Google header.", 403)
        return self._token(INSTANCE, {"Metadata-Flavor": "Google"})

    def _token(self, identity: str, headers: dict[str, str] | None = None) -> Reply:
        token = {"access_token": self.grant(identity), "expires_in": self.lifetime, "token_type": "Bearer"}
        return answer(token, headers=headers)


def _error(code: int, status: str, message: str) -> Reply:
    return answer({"error": {"code": code, "message": message, "status": status}}, code)


def _crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF
