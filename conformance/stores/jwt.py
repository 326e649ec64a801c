"""JSON Web Tokens that are signed with RS256 (RFC 7515, 7518 and 7519)."""

from __future__ import annotations

import base64
import functools
import json
import re
import time
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa


class Invalid(Exception):
    """Says why a token is refused."""


@functools.cache
def key(owner: str) -> rsa.RSAPrivateKey:
    """Each owner has a key of its own, made once because that is slow."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def pem(owner: str) -> str:
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key(owner).private_bytes(*form).decode()


def sign(claims: dict[str, Any], owner: str) -> str:
    signed = ".".join(_encode(json.dumps(part).encode()) for part in ({"alg": "RS256", "typ": "JWT"}, claims))
    return f"{signed}.{_encode(key(owner).sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


def verify(token: str, owner: str) -> dict[str, Any]:
    """The claims of a token that the owner signed and that has not expired."""
    if not re.fullmatch(r"[\w-]+\.[\w-]+\.[\w-]+", token, re.ASCII):
        raise Invalid("not three parts of unpadded base64url")
    header, body, signature = map(_decode, token.split("."))
    try:
        key(owner).public_key().verify(
            signature, token.rpartition(".")[0].encode(), padding.PKCS1v15(), hashes.SHA256()
        )
    except InvalidSignature:
        raise Invalid("wrong signature") from None
    if json.loads(header).get("alg") != "RS256":
        raise Invalid("wrong algorithm")
    claims = dict(json.loads(body))
    if claims.get("exp", 0) <= time.time():
        raise Invalid("expired")
    return claims


def _encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))
