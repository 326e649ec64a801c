"""A mock of Kubernetes as the issuer of service account tokens, and of its TokenReview API."""

from __future__ import annotations

import json
import time

from targets import Http, Reply, Request

from . import jwt
from .mock import answer

NAMESPACE, ACCOUNT, UID = "monitoring", "netdata", "0b9e1c52-7a44-4d0e-9d1c-3f5a8e6b2c71"
SUBJECT = f"system:serviceaccount:{NAMESPACE}:{ACCOUNT}"
REVIEWS = "/apis/authentication.k8s.io/v1/tokenreviews"


def account_token(audience: str = "kubernetes", *, signer: str = "cluster", seconds: int = 600) -> str:
    """What the kubelet projects into a pod. It has expired if `seconds` is negative."""
    expires = int(time.time()) + seconds
    claims = {"iss": "https://cluster.invalid", "sub": SUBJECT, "aud": [audience], "iat": expires - 600, "exp": expires}
    about = {"namespace": NAMESPACE, "serviceaccount": {"name": ACCOUNT, "uid": UID}}
    return jwt.sign(claims | {"kubernetes.io": about}, signer)


class Kubernetes:
    def __init__(self, server: Http) -> None:
        self.url = server.url("")
        # For each review, `accepted` or why not.
        self.verdicts: list[str] = []
        server.routes[REVIEWS] = self._review

    def _review(self, request: Request) -> Reply:
        review = json.loads(request.body)
        try:
            claims = jwt.verify(review["spec"]["token"], "cluster")
        except jwt.Invalid as error:
            self.verdicts.append(str(error))
            return answer(review | {"status": {"user": {}, "error": f"invalid bearer token: {error}"}}, 201)
        self.verdicts.append("accepted")
        user = {"username": claims["sub"], "uid": UID, "groups": ["system:serviceaccounts", "system:authenticated"]}
        return answer(review | {"status": {"authenticated": True, "user": user, "audiences": claims["aud"]}}, 201)
