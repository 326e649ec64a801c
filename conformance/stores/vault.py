"""A real Vault server in dev mode, which keeps everything in memory."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .program import Program, listening, send

# Where `.ci/run` installs it.
PROGRAM = Path(__file__).resolve().parents[2] / "target/ci/vault/bin/vault"
ROOT_TOKEN = "root-of-the-test"
POLICY = "reader"
ROLE_ID = "6a1d9c34-e0b7-4f25-8c63-b94e7d20f1a8"


class Vault:
    """`secret/` is a KV engine of version 2, and `old/` of version 1. The policy `reader` may read both."""

    kind = "vault"

    def __init__(self, program: Program, home: Path) -> None:
        self.pid, self.port = program
        self.url, self._audit = f"http://127.0.0.1:{self.port}", home / "audit"
        self._issued: list[str] = []
        self.write("sys/mounts/old", type="kv", options={"version": "1"})
        rules = (f'path "{mount}/*" {{ capabilities = ["read"] }}' for mount in ("secret", "old"))
        self.write(f"sys/policies/acl/{POLICY}", policy="\n".join(rules))

    # As its administrator

    def call(self, method: str, path: str, body: Any = None) -> bytes:
        content = b"" if body is None else json.dumps(body).encode()
        status, answer = send(
            self.port, method, quote(f"/v1/{path}", safe="/?="), {"X-Vault-Token": ROOT_TOKEN}, content
        )
        assert status in (200, 202, 204), f"{method} {path}: {status} {answer!r}"
        return answer

    def write(self, path: str, /, **body: Any) -> Any:
        return json.loads(self.call("POST", path, body) or "null")

    def put(self, name: str, value: str) -> str:
        """Stores a new version of a secret, and gives the key that refers to it."""
        self.write(f"secret/data/{name}", data={"pass": value})
        return f"secret/data/{name}#pass"

    def token(self, **options: Any) -> str:
        self._issued.append(self.write("auth/token/create", **{"policies": [POLICY]} | options)["auth"]["client_token"])
        return self._issued[-1]

    def is_alive(self, token: str) -> bool:
        return send(self.port, "GET", "/v1/auth/token/lookup-self", {"X-Vault-Token": token})[0] == 200

    def approle(self, mount: str = "approle", **options: Any) -> None:
        """Turns the login method on with one role, whose id is `ROLE_ID`."""
        self.write(f"sys/auth/{mount}", type="approle")
        self.write(f"auth/{mount}/role/collector", token_policies=[POLICY], **options)
        self.write(f"auth/{mount}/role/collector/role-id", role_id=ROLE_ID)

    def secret_id(self, mount: str = "approle", **options: Any) -> str:
        self._issued.append(self.write(f"auth/{mount}/role/collector/secret-id", **options)["data"]["secret_id"])
        return self._issued[-1]

    def is_usable(self, secret_id: str) -> bool:
        """Vault takes an expired secret id until it next tidies up, so this has it tidy."""
        self.write("auth/approle/tidy/secret-id")
        return bool(self.write("auth/approle/role/collector/secret-id/lookup", secret_id=secret_id))

    def kubernetes(self, api: str, namespace: str, account: str, mount: str = "kubernetes") -> str:
        """Turns the login method on with one role, and gives the role's name."""
        self.write(f"sys/auth/{mount}", type="kubernetes")
        self.write(f"auth/{mount}/config", kubernetes_host=api, disable_local_ca_jwt=True)
        bound = {"bound_service_account_namespaces": [namespace], "bound_service_account_names": [account]}
        self.write(f"auth/{mount}/role/collector", token_policies=[POLICY], **bound)
        return "collector"

    # What its clients did

    def audit(self) -> None:
        """Starts the record that the methods below read. Vault writes to it before it answers."""
        self.write("sys/audit/file", type="file", options={"file_path": str(self._audit), "log_raw": "true"})

    def answers(self, path: str = "") -> list[dict[str, Any]]:
        """The audit entries of the answers to anyone but the administrator, for paths that start so."""
        return [entry for entry in self._entries("response") if entry["request"]["path"].startswith(path)]

    def turned_away(self) -> int:
        """How many requests met a rate limit."""
        return sum("rate limit" in entry.get("error", "") for entry in self._entries("request"))

    def logins(self) -> list[str]:
        """The token that each successful login gave."""
        logins = (entry for entry in self.answers("auth/") if entry["request"]["path"].endswith("/login"))
        return [auth["client_token"] for entry in logins if (auth := entry.get("response", {}).get("auth"))]

    @property
    def credentials(self) -> list[str]:
        return self._issued + self.logins()

    def _entries(self, type: str) -> list[dict[str, Any]]:
        entries = map(json.loads, self._audit.read_text().split("\n")[:-1])
        return [e for e in entries if e["type"] == type and e["request"].get("client_token") != ROOT_TOKEN]


@contextmanager
def running(home: Path) -> Iterator[Vault]:
    """Vault's community edition sends no telemetry unless it is told where to."""
    assert PROGRAM.exists(), "run `.ci/run tools` to fetch Vault"
    config = home.with_suffix(".hcl")
    config.write_text("disable_clustering = true\n")
    flags = "-dev", "-dev-no-store-token", f"-dev-root-token-id={ROOT_TOKEN}", "-dev-listen-address=127.0.0.1:0"
    with listening(PROGRAM, "server", *flags, f"-config={config}", home=home, ready="Root Token:") as program:
        yield Vault(program, home)
