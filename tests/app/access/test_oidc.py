"""Against a provider of our own on loopback, with real signatures."""

import base64
import hashlib
import time
from urllib.parse import parse_qsl

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.app.reviewing import ask
from tests.loopback import Answer, serving

KEYS = {"rsa": rsa.generate_private_key(65537, 2048), "ec": ec.generate_private_key(ec.SECP256R1())}
ALGORITHMS = {"rsa": "RS256", "ec": "ES256"}


class Issuer:
    def __init__(self):
        self.published, self.fetches, self.asked, self.changed = ["rsa"], 0, {}, {}

    def token(self, key="rsa", kid=None, **changed):
        claims = {"iss": self.url, "aud": "api", "sub": "ann", "exp": time.time() + 60}
        claims = {
            x: y for x, y in (claims | {"roles": ["asker"]} | changed).items() if y is not None
        }
        return jwt.encode(claims, KEYS[key], ALGORITHMS[key], {"kid": kid or key})

    def __call__(self, method, path, headers, body):
        if path == "/keys":
            self.fetches += 1
            return Answer({"keys": list(map(self.jwk, self.published))})
        if path == "/token":
            hashed = hashlib.sha256(dict(parse_qsl(body.decode()))["code_verifier"].encode())
            assert (
                base64.urlsafe_b64encode(hashed.digest())[:-1].decode()
                == self.asked["code_challenge"]
            )
            assert (
                headers["Authorization"] == f"Basic {base64.b64encode(b'console:s3cret').decode()}"
            )
            claims = {"aud": "console", "nonce": self.asked["nonce"], "roles": "reviewer"}
            return Answer({"id_token": self.token(**claims | self.changed)})
        paths = {"jwks_uri": "keys", "token_endpoint": "token", "authorization_endpoint": "in?a=1"}
        return Answer({"issuer": self.url, **{x: f"{self.url}/{y}" for x, y in paths.items()}})

    def jwk(self, name):
        algorithm = jwt.get_algorithm_by_name(ALGORITHMS[name])
        return algorithm.to_jwk(KEYS[name].public_key(), as_dict=True) | {"kid": name}


@pytest.fixture
def issuer():
    with serving(issuer := Issuer()) as issuer.url:
        yield issuer


@pytest.fixture
def more():
    return {}


@pytest.fixture
def settings(issuer, more):
    console = {"oidc_client_id": "console", "oidc_client_secret": "s3cret"}
    return (
        {"oidc_issuer": issuer.url, "oidc_audience": "api", "public_url": "http://127.0.0.1"}
        | console
        | more
    )


async def status(api, token, path="/collections"):
    return (await api.get(path, headers={"Authorization": f"Bearer {token}"})).status_code


async def test_only_a_current_token_of_the_issuer_for_this_audience_is_taken(api, issuer):
    assert await status(api, issuer.token()) == 200
    claims = jwt.decode(issuer.token(), options={"verify_signature": False})
    refused = [
        issuer.token(exp=time.time() - 120),
        issuer.token(exp=None),
        issuer.token(nbf=time.time() + 600),
        issuer.token(aud="console"),
        issuer.token(iss="https://other.example"),
        issuer.token("ec", kid="rsa"),
        issuer.token()[:-8] + "A" * 8,
        jwt.encode(claims, None, "none", {"kid": "rsa"}),
        jwt.encode(claims, str(issuer.jwk("rsa")["n"]), "HS256", {"kid": "rsa"}),
        "a.b.c",
    ]
    assert [await status(api, token) for token in refused] == [401] * len(refused)
    for unusable in ({"roles": None}, {"roles": ["other"]}, {"sub": "\0"}, {"groups": ["\n"]}):
        assert await status(api, issuer.token(**unusable)) == 403


async def test_a_new_signing_key_is_fetched_but_made_up_ones_cause_no_flood(
    api, issuer, monkeypatch
):
    assert {await status(api, issuer.token(kid=f"key {n}")) for n in range(5)} == {401}
    assert issuer.fetches == 1
    monkeypatch.setattr("hintgate.app.access.oidc._FETCH_AT_MOST_EVERY", 0)
    issuer.published = ["ec"]
    assert [await status(api, issuer.token(key)) for key in ("ec", "rsa")] == [200, 401]


@pytest.mark.parametrize(
    "more",
    [
        {
            "oidc_role_map": "*=asker, it-staff=admin",
            "oidc_roles_claim": "realm.roles",
            "oidc_collections_claim": "c",
        }
    ],
)
async def test_claims_give_the_role_groups_and_collections(api, issuer):
    def bearing(**claims):
        api.headers["Authorization"] = f"Bearer {issuer.token(**claims)}"
        return api

    document = {"id": "leave", "text": "Employees get 27 days of annual leave.", "groups": ["hr"]}
    for roles, expected in ((["admin"], 403), (["it-staff"], 200)):
        sent = await bearing(realm={"roles": roles}, c="*").post(
            "/documents", json={"documents": [document]}
        )
        assert sent.status_code == expected
    assert (await ask(bearing(groups=["hr"], c=["default"])))["status"] == "answered"
    assert (await ask(bearing(groups=["eng"], c=["default"])))["status"] == "abstained"
    assert (await ask(bearing(groups=["hr"])))["status"] == 403


@pytest.mark.parametrize("wrong", [None, "state", "nonce", "aud"])
async def test_the_console_signs_in_by_code_with_pkce_state_and_nonce(api, issuer, wrong):
    assert "/console/sign-in/provider" in (await api.get("/console/sign-in")).text
    sent = await api.get("/console/sign-in/provider", params={"then": "/console/audits"})
    issuer.asked = dict(httpx.URL(sent.headers["location"]).params)
    issuer.changed = {wrong: "api"} if wrong else {}
    state = "other" if wrong == "state" else issuer.asked["state"]
    back = await api.get(issuer.asked["redirect_uri"], params={"code": "c", "state": state})
    page = await api.get("/console/audits")
    if wrong:
        assert (back.status_code, page.status_code) == (401, 303)
    else:
        assert (back.headers["location"], "oidc:ann" in page.text) == ("/console/audits", True)
