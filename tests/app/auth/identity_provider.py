"""An identity provider on loopback, with real signatures. It can pose as a well-known one."""

import base64
import hashlib
import time
from urllib.parse import parse_qsl

import httpx
from joserfc import jwt
from joserfc.jwk import ECKey, RSAKey

from tests.loopback import Answer

KEYS = {"rsa": RSAKey.generate_key(2048), "ec": ECKey.generate_key("P-256")}
ALGORITHMS = {"rsa": "RS256", "ec": "ES256"}


class IdentityProvider:
    """`name` is what its tokens call it. Every address that it gives out is below `url`."""

    def __init__(self):
        self.published, self.fetches, self.asked = ["rsa"], 0, {}
        self.sign_in_path, self.scopes = "/in?a=1", ["openid", "profile", "email"]
        self.secret = "s3cret"
        self.id_claims, self.access_token = {"roles": "reviewer"}, "opaque"
        self.by_scope, self.userinfo = {}, lambda scopes: Answer({"sub": "ann"})

    def token(self, key="rsa", kid=None, **changed):
        now = int(time.time())
        usual = {"iss": self.name, "aud": "api", "sub": "ann", "iat": now, "exp": now + 60}
        stated = usual | {"roles": ["asker"]} | changed
        claims = {name: value for name, value in stated.items() if value is not None}
        return jwt.encode({"alg": ALGORITHMS[key], "kid": kid or key}, claims, KEYS[key])

    async def sign_in(self, browser, **reply):
        """Returns the console's response when the browser comes back."""
        sent = await browser.get("/console/sign-in/provider", params={"then": "/console/audits"})
        self.asked = dict(httpx.URL(sent.headers["location"]).params)
        reply = {"code": "c", "state": self.asked["state"]} | reply
        return await browser.get(self.asked["redirect_uri"], params=reply)

    def __call__(self, method, path, headers, body):
        if path == "/keys":
            self.fetches += 1
            return Answer({"keys": [KEYS[name].as_dict(kid=name) for name in self.published]})
        if path == "/token":
            return self._exchange(headers["Authorization"], dict(parse_qsl(body.decode())))
        if path == "/userinfo":
            assert headers["Authorization"] == f"Bearer {self.access_token}"
            return self.userinfo(self.asked["scope"].split())
        return Answer(
            {
                "issuer": self.name,
                "authorization_endpoint": self.url + self.sign_in_path,
                "token_endpoint": f"{self.url}/token",
                "userinfo_endpoint": f"{self.url}/userinfo",
                "jwks_uri": f"{self.url}/keys",
                "scopes_supported": self.scopes,
                "id_token_signing_alg_values_supported": ["RS256"],
            }
        )

    def _exchange(self, authorization, form):
        hashed = hashlib.sha256(form["code_verifier"].encode()).digest()
        assert base64.urlsafe_b64encode(hashed)[:-1].decode() == self.asked["code_challenge"]
        assert form["redirect_uri"] == self.asked["redirect_uri"]
        if authorization and "client_id" in form:  # as strict as Okta
            return _error("invalid_request", "Cannot supply multiple client credentials.")
        basic = "Basic " + base64.b64encode(f"console:{self.secret}".encode()).decode()
        if authorization != basic if self.secret else form["client_id"] != "console":
            return _error("invalid_client", "The client secret is invalid.")
        claims = {"aud": "console", "nonce": self.asked["nonce"], "roles": None} | self.id_claims
        for scope in self.asked["scope"].split():
            claims |= self.by_scope.get(scope, {})
        tokens = {"id_token": self.token(**claims), "access_token": self.access_token}
        return Answer({"token_type": "Bearer", **tokens})


def _error(error, description):
    return Answer({"error": error, "error_description": description}, 401)
