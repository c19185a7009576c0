"""Where well-known identity providers depart from what the OpenID Connect standard assumes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

Claims = Mapping[str, Any]

_GOOGLE = "https://accounts.google.com"
_ENTRA = re.compile(
    r"https://(?:login\.microsoftonline\.(?:com|us)|sts\.windows\.net|[\w-]+\.ciamlogin\.com)"
    r"/([0-9a-f-]{36})/(?:v2\.0)?"
)
_COGNITO = re.compile(r"https://(?:issuer-)?cognito-idp\.[\w-]+\.amazonaws\.com/[\w-]+")
_KEYCLOAK = re.compile(r".+/realms/[^/]+")
_OKTA_SIGN_IN = re.compile(r"/oauth2(?:/\w+)?/v1/authorize")
_PUBLIC = {
    _GOOGLE,
    "https://appleid.apple.com",
    "https://gitlab.com",
    "https://token.actions.githubusercontent.com",
    "https://login.microsoftonline.com/9188040d-6c67-4c5b-b112-36a304b66dad/v2.0",  # personal
}


@dataclass(frozen=True)
class Issuer:
    url: str

    @property
    def is_public(self) -> bool:
        """Whether anyone at all can get its tokens."""
        return self.url.rstrip("/") in _PUBLIC

    @property
    def is_google(self) -> bool:
        return self.url == _GOOGLE

    @property
    def is_entra(self) -> bool:
        return bool(_ENTRA.fullmatch(self.url))

    @property
    def is_cognito(self) -> bool:
        return bool(_COGNITO.fullmatch(self.url))

    @property
    def is_keycloak(self) -> bool:
        return bool(_KEYCLOAK.fullmatch(self.url))

    @property
    def discovery_url(self) -> str:
        return f"{self.url.rstrip('/')}/.well-known/openid-configuration"

    @property
    def names(self) -> list[str]:
        """What its tokens may have as `iss`. Entra's access tokens are of version 1 by default."""
        if entra := _ENTRA.fullmatch(self.url):
            return [self.url, f"https://sts.windows.net/{entra[1]}/"]
        return [self.url, "accounts.google.com"] if self.is_google else [self.url]

    def scopes(self, configured: str, metadata: Mapping[str, Any]) -> str:
        """The configured scopes, and those without which the provider leaves out a claim."""
        scopes = ["openid", *configured.split()]
        if self.is_google:
            scopes.append("email")  # for `hd`
        if self.is_entra:
            scopes.append("profile")  # for `oid`
        # Only Okta: others list scopes that they refuse to a client which was not given them.
        is_okta = _OKTA_SIGN_IN.fullmatch(urlsplit(metadata["authorization_endpoint"]).path)
        if is_okta and "groups" in metadata.get("scopes_supported", ()):
            scopes.append("groups")
        return " ".join(dict.fromkeys(scopes))

    def is_for(self, audience: str, claims: Claims) -> bool:
        """Whether a bearer token is meant for this audience."""
        claim = claims.get("aud", [])
        audiences = claim if isinstance(claim, list) else [claim]
        if audience in audiences:
            return True
        if self.is_entra:  # version 1 names the application by its URI
            return f"api://{audience}" in audiences
        if self.is_cognito and not audiences:
            return (claims.get("token_use"), claims.get("client_id")) == ("access", audience)
        if self.is_keycloak:  # which leaves a token's own client out of `aud`
            return (claims.get("typ"), claims.get("azp")) == ("Bearer", audience)
        return False

    def subject_claim(self, claims: Claims) -> str:
        """The claim that is the same in all of one person's tokens.

        Entra's `sub` differs by application, and in Okta's access tokens it is the login name.
        """
        if self.is_entra:
            return "oid"
        is_okta = str(claims.get("jti")).startswith("AT.") and "cid" in claims
        return "uid" if is_okta and "uid" in claims else "sub"
