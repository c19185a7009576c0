"""Turns a credential into a principal."""

import secrets
from datetime import timedelta
from typing import TYPE_CHECKING

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from hintgate.app.auth.aliases import has_rows_under, transfer_rows
from hintgate.app.auth.keys import ADMIN, digest_of, in_force
from hintgate.app.auth.principal import LOCAL, Principal
from hintgate.app.auth.run_links import RunLinks
from hintgate.app.auth.schemas import Grant, KeyGrant, PersonalGrant
from hintgate.app.config.settings import Settings, secret_value
from hintgate.app.db import locks
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import KeyRow, SessionRow
from hintgate.errors import NotFound, Unauthorized

if TYPE_CHECKING:
    from hintgate.app.auth.claims import Identity
    from hintgate.app.auth.oidc import Provider

_NO_CREDENTIAL, _OIDC_TOKEN = "none", "token"


class Access:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._controlled = bool(settings.admin_key or settings.oidc_issuer)
        self.public_url = str(settings.public_url).rstrip("/") if settings.public_url else None
        self.session_lifetime = timedelta(hours=settings.session_hours)
        self.local_key = f"hg_local_{secrets.token_hex(32)}"
        """For the commands of whoever runs this process. It ends with the process."""
        self._static_keys = {digest_of(self.local_key): LOCAL}
        if admin_key := secret_value(settings.admin_key):
            self._static_keys[digest_of(admin_key)] = ADMIN
        self.has_oidc_sign_in = settings.oidc_client_id is not None
        self.token_issuer = settings.oidc_issuer if settings.oidc_audience else None
        """Whose bearer tokens are taken."""
        self.token_scopes = [
            scope for scope in settings.oidc_scopes.split() if scope != "offline_access"
        ]
        self.links = RunLinks(database, self._holds_without_key)
        self.provider: Provider | None = None
        self._known_aliases: set[str] = set()
        if settings.oidc_issuer:
            from hintgate.app.auth import oidc  # its cryptography is slow to import

            self.provider = oidc.Provider(settings)

    @property
    def console_provider(self) -> "Provider":
        if not (self.provider and self.has_oidc_sign_in):
            raise NotFound("No identity provider is set up for the console.", "Sign in with a key.")
        return self.provider

    async def is_controlled(self) -> bool:
        """Whether access control is on. Any process's first key turns it on, and for good."""
        if not self._controlled:
            query = select(exists().select_from(KeyRow))
            has_keys = await self._database.read(lambda session: session.scalar(query))
            self._controlled = bool(has_keys)
        return self._controlled

    async def authenticate_bearer(self, token: str, over_mcp: bool = False) -> Principal:
        if self.provider and self.credential_of(token) == _OIDC_TOKEN:
            # Never the request's own host, which would let its sender choose the audience.
            resource = f"{self.public_url}/mcp" if over_mcp and self.public_url else None
            identity = await self.provider.authenticate_bearer(token, resource)
            return (await self.admit(identity)).principal()
        digest = digest_of(token)
        return self._static_keys.get(digest) or await self._of_key(digest)

    def credential_of(self, bearer: str | None) -> str:
        """Name what a request was made with, in a form that may be stored: a key by its digest."""
        if bearer is None:
            return _NO_CREDENTIAL
        digest = digest_of(bearer)
        is_token = bearer.count(".") == 2 and digest not in self._static_keys
        return _OIDC_TOKEN if is_token else digest

    async def admit(self, identity: "Identity") -> Grant:
        """Return the provider's grant, after moving any rows under the alias to the name."""
        alias, name = identity.alias, identity.grant.name
        if alias and alias not in self._known_aliases:
            if await self._database.read(lambda session: has_rows_under(session, alias, name)):
                await self._database.write(lambda session: transfer_rows(session, alias, name))
            self._known_aliases.add(alias)
        return identity.grant

    async def authenticate_session(self, cookie: str) -> Principal:
        query = select(SessionRow, KeyRow).outerjoin(KeyRow, in_force(SessionRow.key_digest))
        query = query.where(SessionRow.digest == digest_of(cookie), SessionRow.expires_at > now())
        for row, key in await self._database.read(lambda session: session.execute(query).all()):
            if row.key_digest:
                return self._static_keys.get(row.key_digest) or _holder_of(key)
            return PersonalGrant.model_validate(row.grant).principal()
        raise Unauthorized("You are not signed in.", "Sign in, and try again.")

    async def sign_in(self, credential: str | Grant) -> str:
        """Open a session with a key or the identity provider's grant, and return its cookie."""
        cookie, grant, key_digest = secrets.token_urlsafe(32), None, None
        if isinstance(credential, Grant):
            grant = credential.model_dump()
        elif (key_digest := digest_of(credential)) not in self._static_keys:
            await self._of_key(key_digest)

        def store(session: Session) -> None:
            expired = select(SessionRow.digest).where(SessionRow.expires_at <= now())
            unlocked = locks.skip_locked(expired.correlate(None), SessionRow)
            session.execute(delete(SessionRow).where(SessionRow.digest.in_(unlocked)))
            row = SessionRow(digest=digest_of(cookie), grant=grant, key_digest=key_digest)
            row.expires_at = now() + self.session_lifetime
            session.add(row)

        await self._database.write(store)
        return cookie

    async def sign_out(self, cookie: str) -> None:
        statement = delete(SessionRow).filter_by(digest=digest_of(cookie))
        await self._database.write(lambda session: session.execute(statement))

    async def _holds_without_key(self, credential: str) -> bool:
        if credential == _NO_CREDENTIAL:
            return not await self.is_controlled()
        if credential == _OIDC_TOKEN:
            return self.token_issuer is not None
        return credential in self._static_keys

    async def _of_key(self, digest: str) -> Principal:
        query = select(KeyRow).where(in_force(digest))
        return _holder_of(await self._database.read(lambda session: session.scalar(query)))


def _holder_of(key: KeyRow | None) -> Principal:
    if key is None:
        raise Unauthorized(
            "The key is unknown, expired or revoked.", "Ask an administrator for a new one."
        )
    return KeyGrant.model_validate(key).principal()
