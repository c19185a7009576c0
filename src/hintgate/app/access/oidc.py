"""An OpenID Connect provider: its bearer tokens, and its sign-in for the console."""

import asyncio
import base64
import hashlib
import time
from typing import Any, get_args
from urllib.parse import quote

import httpx
import jwt
from pydantic import ValidationError

from hintgate.app.access.schemas import Grant
from hintgate.app.principal import Role, RoleName
from hintgate.app.settings import Settings, revealed
from hintgate.corpus.decoding import is_text
from hintgate.errors import Forbidden, Unauthorized, Unavailable

# Never HMAC, whose "public key" would be a secret that anyone can fetch.
_ALGORITHMS = [*(f"{x}{bits}" for x in ("RS", "PS", "ES") for bits in (256, 384, 512)), "EdDSA"]
_KEYS_LAST = 3600
_FETCH_AT_MOST_EVERY = 10  # or else made-up key ids could flood the provider
_CLOCK_SKEW = 60


class Provider:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._issuer = settings.oidc_issuer or ""
        self._described: dict[str, Any] = {}
        self._keys: list[jwt.PyJWK] = []
        self._fetched = self._tried = -float("inf")
        self._lock = asyncio.Lock()

    async def of_bearer(self, token: str) -> Grant:
        audience = self._settings.oidc_audience
        if audience is None:
            raise Unauthorized("This service takes no OIDC tokens.", "Send an API key.")
        return self._grant(await self._verified(token, audience))

    async def sign_in_address(self, back_to: str, verifier: str) -> str:
        """State, nonce and PKCE challenge all stem from the one secret that the browser keeps."""
        await self.refresh()
        query = {
            "response_type": "code",
            "client_id": self._settings.oidc_client_id,
            "redirect_uri": back_to,
            "scope": self._settings.oidc_scopes,
            "state": _derived(verifier, "state"),
            "nonce": _derived(verifier, "nonce"),
            "code_challenge": _derived(verifier),
            "code_challenge_method": "S256",
        }
        return str(httpx.URL(self._described["authorization_endpoint"]).copy_merge_params(query))

    async def of_code(self, code: str, state: str, back_to: str, verifier: str) -> Grant:
        if not (code and verifier and state == _derived(verifier, "state")):
            raise Unauthorized("The sign-in was refused, or took too long.", "Sign in again.")
        await self.refresh()
        client, secret = self._settings.oidc_client_id or "", self._settings.oidc_client_secret
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": back_to}
        reply = await self._call(
            "POST",
            self._described["token_endpoint"],
            data=form | {"code_verifier": verifier, "client_id": client},
            auth=(quote(client, ""), quote(revealed(secret) or "", "")) if secret else None,
        )
        claims = await self._verified(str(reply.get("id_token")), client)
        if claims.get("nonce") != _derived(verifier, "nonce"):
            raise Unauthorized("The token is of another sign-in.", "Sign in again.")
        return self._grant(claims)

    async def refresh(self, key_id: str | None = None) -> None:
        """If the provider is away, the keys in hand go on serving."""

        def stale() -> bool:
            unknown = key_id and all(key.key_id != key_id for key in self._keys)
            return bool(unknown) or time.monotonic() - self._fetched > _KEYS_LAST

        if stale():
            async with self._lock:
                if stale() and time.monotonic() - self._tried > _FETCH_AT_MOST_EVERY:
                    self._tried = time.monotonic()
                    try:
                        await self._fetch()
                    except Unavailable:
                        if not self._keys:
                            raise
        if not self._keys:
            raise _failure("could not be read a moment ago")

    async def _fetch(self) -> None:
        address = f"{self._issuer.rstrip('/')}/.well-known/openid-configuration"
        described = await self._call("GET", address)
        if described.get("issuer") != self._issuer:
            raise _failure(f"calls itself {str(described.get('issuer'))[:200]!r}")
        try:
            published = jwt.PyJWKSet.from_dict(await self._call("GET", described["jwks_uri"]))
        except (KeyError, jwt.PyJWTError):
            raise _failure("publishes no usable keys") from None
        self._keys = [key for key in published.keys if key.public_key_use in (None, "sig")]
        self._described, self._fetched = described, time.monotonic()

    async def _verified(self, token: str, audience: str) -> dict[str, Any]:
        try:
            key_id = jwt.get_unverified_header(token).get("kid")
            await self.refresh(key_id)
            keys = [key for key in self._keys if key_id in (None, key.key_id)]
            if len(keys) != 1:
                raise jwt.InvalidKeyError
            return jwt.decode(
                token,
                keys[0].key,
                _ALGORITHMS,
                audience=audience,
                issuer=self._issuer,
                leeway=_CLOCK_SKEW,
                options={"require": ["exp"]},
            )
        except (jwt.PyJWTError, TypeError, ValueError, RecursionError) as error:
            raise Unauthorized(
                f"The token is not accepted ({type(error).__name__}).",
                "Get a new one for this service from your identity provider.",
            ) from None

    def _grant(self, claims: dict[str, Any]) -> Grant:
        settings = self._settings
        names = _values(claims, settings.oidc_name_claim)
        if len(names) != 1 or not is_text(names[0]) or not 0 < len(names[0]) <= 255:
            raise Forbidden(
                f"The token has no usable claim {settings.oidc_name_claim}.",
                "Check HINTGATE_OIDC_NAME_CLAIM.",
            )
        if settings.oidc_name_claim == "email" and claims.get("email_verified") in (False, "false"):
            raise Forbidden("The e-mail address is not verified.", "Verify it with the provider.")
        meanings = settings.oidc_role_map or {name: name for name in get_args(RoleName)}
        held = ["*", *_values(claims, settings.oidc_roles_claim)]
        roles = [meanings[value] for value in held if value in meanings]
        if not roles:
            raise Forbidden(
                f"The token's claim {settings.oidc_roles_claim} gives no role in Hintgate.",
                "Ask an administrator for one.",
            )
        limited = settings.oidc_collections_claim
        collections = _values(claims, limited) if limited else ["*"]
        try:
            return Grant.model_validate(
                {
                    "name": f"oidc:{names[0]}",
                    "role": max(roles, key=lambda name: Role[name.upper()]),
                    "groups": _values(claims, settings.oidc_groups_claim),
                    "collections": None if "*" in collections else collections,
                }
            )
        except ValidationError as error:
            problem = error.errors()[0]
            raise Forbidden(
                f"The token's {problem['loc'][0]} cannot be used: {problem['msg']}.",
                "Have the provider send only those that Hintgate needs.",
            ) from None

    async def _call(self, method: str, url: str, **given: Any) -> dict[str, Any]:
        try:
            async with httpx.AsyncClient(timeout=10) as http:
                response = await http.request(method, url, **given)
            if method == "POST" and response.is_client_error:
                raise Unauthorized(
                    f"The identity provider refused the sign-in ({response.status_code}).",
                    "Sign in again. If it lasts, check HINTGATE_OIDC_CLIENT_SECRET.",
                )
            return dict(response.raise_for_status().json())
        except (httpx.HTTPError, ValueError, TypeError) as error:
            raise _failure(f"failed ({type(error).__name__})") from None


def _derived(verifier: str, purpose: str = "") -> str:
    hashed = hashlib.sha256(f"{purpose}{verifier}".encode()).digest()
    return base64.urlsafe_b64encode(hashed).decode().rstrip("=")


def _values(claims: dict[str, Any], name: str) -> list[str]:
    """A name with dots may be a path, as in realm_access.roles."""
    value: Any = claims
    for part in [name] if name in claims else name.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return [x for x in (value if isinstance(value, list) else [value]) if isinstance(x, str)]


def _failure(what: str) -> Unavailable:
    return Unavailable(
        f"The identity provider {what}.", "Check HINTGATE_OIDC_ISSUER, or try again."
    )
