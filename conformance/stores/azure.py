"""A mock of Azure: Key Vault's Get Secret, Entra's client credentials grant, managed identities and the `az` program."""

from __future__ import annotations

import json
import shlex
import time
from pathlib import Path
from typing import Any

from targets import Http, Reply, Request

from . import jwt, kubernetes
from .mock import Cloud, answer, bearer, form, query

VAULT, RESOURCE = "kiln-kv", "https://vault.azure.net"
TENANT = "7d3f1a90-52c6-4b8e-a1f4-60c9e2b7d845"
# Client ids: an application with a secret, one that trusts the cluster, and a user-assigned identity.
APPLICATION, WORKLOAD, ASSIGNED = (f"c1e47b02-8f3d-4a59-b6e0-00000000000{n}" for n in (1, 2, 3))
# Identities that no client id selects.
MACHINE, APP_SERVICE, PERSON = "machine", "app service", "person"
EXCHANGE = "api://AzureADTokenExchange"
LOGIN, IMDS, IDENTITY = f"/{TENANT}/oauth2/v2.0/token", "/metadata/identity/oauth2/token", "/msi/token"

# It uses only the shell's own commands, since nothing else is on the PATH.
AZ = """#!/bin/sh
case "$*" in "account get-access-token "*) ;; *) exit 2 ;; esac
case "$* " in *" --resource"[\\ =]"{resource} "* | *" --scope"[\\ =]"{resource}/.default "*) ;; *) exit 2 ;; esac
case "$* " in *" --output"[\\ =]"json "* | *" -o json "*) ;; *) exit 2 ;; esac
printf '%s\\n' {reply}
"""


class Azure(Cloud):
    kind = "azure-kv"

    def __init__(self, server: Http) -> None:
        super().__init__(server)
        self.client_secret, self.identity_header = self.credential("8Q~&"), self.credential("h")
        # The one identity that has access to the vault, and those that the machine has.
        self.reader, self.managed = MACHINE, {MACHINE, ASSIGNED}
        self.retry_after = 2
        server.routes |= {LOGIN: self._login, IMDS: self._imds, IDENTITY: self._app_service}

    def options(self, mode: str) -> dict[str, Any]:
        return {"mode": mode, "endpoint": self.url + "/{vault}", "authority_host": self.url, "imds_endpoint": self.url}

    def put(self, name: str, value: str) -> str:
        attributes = {"enabled": True, "created": 1767323045, "updated": 1767323045, "recoveryLevel": "Recoverable"}
        bundle = {"value": value, "id": f"https://{VAULT}.invalid/secrets/{name}/{'5e' * 16}", "attributes": attributes}
        self.guard(f"/{VAULT}/secrets/{name}", lambda _: answer(bundle))
        return f"{VAULT}/{name}"

    def install_az(self, directory: Path) -> None:
        """Writes an `az` to which a person has logged in."""
        token, expires = self.grant(PERSON), int(time.time()) + self.lifetime
        local = time.strftime("%Y-%m-%d %H:%M:%S.000000", time.localtime(expires))
        reply = {"accessToken": token, "expiresOn": local, "expires_on": expires, "tenant": TENANT}
        text = json.dumps(reply | {"tokenType": "Bearer"}, indent=2)
        (directory / "az").write_text(AZ.format(resource=RESOURCE, reply=shlex.quote(text)))
        (directory / "az").chmod(0o755)

    # Key Vault

    def refusal(self, request: Request) -> Reply | None:
        token = bearer(request)
        if not (grant := self.grants.get(token)) or grant.has_expired:
            challenge = {"WWW-Authenticate": f'Bearer authorization="{self.url}/{TENANT}", resource="{RESOURCE}"'}
            return _vault_error(401, "Unauthorized", f"The token {token} is missing, invalid or expired", challenge)
        if request.method != "GET" or "api-version" not in query(request):
            return _vault_error(400, "BadParameter", "api-version must be specified")
        if grant.identity != self.reader:
            return _vault_error(403, "Forbidden", f"The holder of {token} may not get secrets")
        return None

    def slow_down(self) -> Reply:
        return _vault_error(429, "Throttled", "Too many requests", {"Retry-After": str(self.retry_after)})

    # Tokens

    def _login(self, request: Request) -> Reply:
        fields = form(request)
        if fields.get("grant_type") != "client_credentials":
            return _login_error(400, "unsupported_grant_type", 70003, request)
        if fields.get("scope") != f"{RESOURCE}/.default":
            return _login_error(400, "invalid_scope", 70011, request)
        if (client := fields.get("client_id", "")) not in (APPLICATION, WORKLOAD):
            return _login_error(400, "unauthorized_client", 700016, request)
        if client == APPLICATION and fields.get("client_secret") != self.client_secret:
            return _login_error(401, "invalid_client", 7000215, request)
        if client == WORKLOAD and not _is_federated(fields):
            return _login_error(401, "invalid_client", 700027, request)
        lives = {"expires_in": self.lifetime, "ext_expires_in": self.lifetime}
        return answer({"token_type": "Bearer", "access_token": self.grant(client)} | lives)

    def _imds(self, request: Request) -> Reply:
        asked = query(request)
        if request.headers["Metadata"] != "true":
            return _identity_error("Required metadata header not specified")
        if request.method != "GET" or asked.get("api-version", "") < "2018-02-01":
            return _identity_error("Required query variable 'api-version' is missing or too old")
        lives = {"expires_in": str(self.lifetime), "ext_expires_in": str(self.lifetime), "refresh_token": ""}
        return self._managed_token(asked, MACHINE, lives)

    def _app_service(self, request: Request) -> Reply:
        asked = query(request)
        if (header := request.headers["X-IDENTITY-HEADER"]) != self.identity_header:
            return answer({"statusCode": 401, "message": f"The header {header} is wrong"}, 401)
        if request.method != "GET" or asked.get("api-version", "") < "2019-08-01":
            return _identity_error("Required query variable 'api-version' is missing or too old")
        return self._managed_token(asked, APP_SERVICE, {})

    def _managed_token(self, asked: dict[str, str], own: str, more: dict[str, str]) -> Reply:
        """Both services write numbers as strings, and only one of them gives `expires_in`."""
        if asked.get("resource", "").rstrip("/") != RESOURCE:
            return answer({"error": "invalid_resource", "error_description": "AADSTS500011: no such resource"}, 400)
        if (identity := asked.get("client_id", own)) not in self.managed:
            return _identity_error("Identity not found")
        token = {"access_token": self.grant(identity), "expires_on": str(int(time.time()) + self.lifetime)}
        return answer(token | {"resource": asked["resource"], "token_type": "Bearer"} | more)


def _is_federated(fields: dict[str, str]) -> bool:
    try:
        claims = jwt.verify(fields.get("client_assertion", ""), "cluster")
    except jwt.Invalid:
        return False
    is_jwt = fields.get("client_assertion_type") == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
    return is_jwt and (claims["sub"], claims["aud"]) == (kubernetes.SUBJECT, [EXCHANGE])


def _vault_error(status: int, code: str, message: str, headers: dict[str, str] | None = None) -> Reply:
    return answer({"error": {"code": code, "message": message}}, status, headers)


def _login_error(status: int, error: str, code: int, request: Request) -> Reply:
    description = f"AADSTS{code}: refused {form(request)}"
    return answer({"error": error, "error_description": description, "error_codes": [code]}, status)


def _identity_error(description: str) -> Reply:
    return answer({"error": "invalid_request", "error_description": description}, 400)
