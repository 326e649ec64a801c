"""AWS: moto's Secrets Manager behind a check of each signature, and mocks of the two sources of role credentials."""

from __future__ import annotations

import calendar
import json
import re
import secrets
import sys
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from targets import Http, Reply, Request

from .mock import Cloud, Grant, answer
from .program import Program, listening, send

REGION, SERVICE, JSON = "eu-north-1", "secretsmanager", "application/x-amz-json-1.1"
ECS_PATH = "/v2/credentials/5f0c7d1e-93b2-4a68-8e47-1d2c3b4a5e6f"
ROLES = "/latest/meta-data/iam/security-credentials/"
TTL_HEADER = "X-aws-ec2-metadata-token-ttl-seconds"
MOST_SKEW = 300
_AUTHORIZATION = re.compile(r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)")


def moto(home: Path) -> AbstractContextManager[Program]:
    return listening(sys.executable, "-m", "moto.server", "--host=127.0.0.1", "--port=0", home=home, ready="Running on")


class Aws(Cloud):
    kind = "aws-sm"

    def __init__(self, server: Http, moto_port: int) -> None:
        super().__init__(server)
        self._moto = moto_port
        self._keys: dict[str, Credentials] = {}
        self._sessions: list[str] = []
        # Whether the secret half of each new key is not the one that AWS holds.
        self.issues_wrong = False
        assert send(moto_port, "POST", "/moto-api/reset", {})[0] == 200
        self.guard("/", self._forward)
        server.routes[ECS_PATH] = lambda _: answer(self._role_key("task") | {"RoleArn": "arn:aws:iam::1:role/task"})
        server.routes["/latest/api/token"] = self._imds_session
        self.attach("netdata-reader")

    def options(self, mode: str) -> dict[str, Any]:
        endpoints = dict.fromkeys(("endpoint", "ecs_endpoint", "imds_endpoint"), self.url)
        return {"auth_mode": mode, "region": REGION} | endpoints

    def key(self, identity: str, *, is_temporary: bool = True) -> dict[str, str]:
        """A new access key, as the variables that hold one."""
        id = self.grant(identity, ("ASIA" if is_temporary else "AKIA") + secrets.token_hex(8).upper())
        key = self._keys[id] = Credentials(id, self.credential("k"), self.credential("IQo") if is_temporary else None)
        secret = self.credential("k") if self.issues_wrong else key.secret_key
        token = {"AWS_SESSION_TOKEN": key.token} if key.token else {}
        return {"AWS_ACCESS_KEY_ID": id, "AWS_SECRET_ACCESS_KEY": secret} | token

    def attach(self, role: str) -> None:
        """Gives the instance a role. Its path holds the name unescaped, which is how AWS's own clients send it."""
        self._role = role
        self.server.routes[ROLES] = self.server.routes[ROLES + role] = self._imds

    def put(self, name: str, value: str) -> str:
        self.manage("CreateSecret", Name=name, SecretString=value)
        return name

    def manage(self, action: str, **body: Any) -> Any:
        """Calls moto directly, as the administrator."""
        headers = {"Content-Type": JSON, "X-Amz-Target": f"{SERVICE}.{action}"}
        request = AWSRequest("POST", f"http://127.0.0.1:{self._moto}/", headers, json.dumps(body).encode())
        SigV4Auth(Credentials("administrator", "unchecked"), SERVICE, REGION).add_auth(request)
        status, reply = send(self._moto, "POST", "/", request.headers, request.data)
        assert status == 200, reply
        return json.loads(reply)

    def signer(self, request: Request) -> Grant:
        return self.grants[request.headers["Authorization"].partition("=")[2].partition("/")[0]]

    # Secrets Manager

    def refusal(self, request: Request) -> Reply | None:
        """Signs the request again with botocore, from the bytes that arrived."""
        if not (match := _AUTHORIZATION.fullmatch(request.headers.get("Authorization", ""))):
            return _error("IncompleteSignatureException", "The Authorization header is missing or malformed")
        id, scope, names, signature = match.groups()
        token, signed = request.headers["X-Amz-Security-Token"], names.split(";")
        if not (key := self._keys.get(id)) or token != key.token:
            return _error("UnrecognizedClientException", f"The security token {token} is invalid")
        due = {"host", "content-type", *(name for name in map(str.lower, request.headers) if name.startswith("x-amz-"))}
        if not due | {"x-amz-date"} <= set(signed) or not all(name in request.headers for name in signed):
            return _error("IncompleteSignatureException", f"The signed headers must include {sorted(due)}")
        stamp = request.headers["X-Amz-Date"]
        if abs(calendar.timegm(time.strptime(stamp, "%Y%m%dT%H%M%SZ")) - time.time()) > MOST_SKEW:
            return _error("InvalidSignatureException", f"Signature expired: {stamp}")
        headers = {name: request.headers[name] for name in signed}
        again = AWSRequest(request.method, self.server.url(request.path), headers, request.body)
        again.context["timestamp"] = stamp
        signer = SigV4Auth(key, SERVICE, REGION)
        canonical = signer.canonical_request(again)
        expected = signer.credential_scope(again), signer.signature(signer.string_to_sign(again, canonical), again)
        if (scope, signature) != expected or signed != sorted(signed):
            return _error("InvalidSignatureException", f"The signature does not match this request:\n{canonical}")
        if self.grants[id].has_expired:
            return _error("ExpiredTokenException", f"The security token {token} is expired")
        return None

    def slow_down(self) -> Reply:
        return _error("ThrottlingException", "Rate exceeded")

    def _forward(self, request: Request) -> Reply:
        status, body = send(self._moto, request.method, request.path, dict(request.headers.items()), request.body)
        # moto has 404 for a missing secret, where the API reference has 400 for every fault of the client.
        return Reply(body, 400 if status == 404 else status, {"Content-Type": JSON})

    # Role credentials

    def _role_key(self, identity: str) -> dict[str, str]:
        key = dict(zip(("AccessKeyId", "SecretAccessKey", "Token"), self.key(identity).values()))
        return key | {"Expiration": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + self.lifetime))}

    def _imds_session(self, request: Request) -> Reply:
        seconds = request.headers.get(TTL_HEADER, "")
        if request.method != "PUT":
            return Reply(status=405)
        if not seconds.isdigit() or not 1 <= int(seconds) <= 21600:
            return Reply(status=400)
        self._sessions.append(session := self.credential("AQ"))
        return Reply(session, headers={TTL_HEADER: seconds})

    def _imds(self, request: Request) -> Reply:
        """An instance that requires version 2 of the protocol."""
        if request.headers["X-aws-ec2-metadata-token"] not in self._sessions:
            return Reply(status=401)
        if request.path == ROLES:
            return Reply(self._role)
        return Reply(json.dumps({"Code": "Success", "Type": "AWS-HMAC"} | self._role_key("instance")))


def _error(type: str, message: str) -> Reply:
    return answer({"__type": type, "message": message}, 400, {"Content-Type": JSON})
