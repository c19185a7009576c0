"""API keys. One holds 256 random bits, so a plain hash of it cannot be searched."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import ColumnElement, SQLColumnExpression, and_, or_, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import LOCAL, Principal, Role
from hintgate.app.auth.schemas import Key, KeyRequest, NewKey
from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import KeyRow
from hintgate.app.events.journal import record_entry
from hintgate.corpus.documents import check_name
from hintgate.errors import InvalidInput, NotFound

ADMIN = Principal("admin-key", Role.ADMIN)
"""Whoever has HINTGATE_ADMIN_KEY."""


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def in_force(digest: str | SQLColumnExpression[str | None]) -> ColumnElement[bool]:
    """Return the condition that a key has this digest, and is neither expired nor revoked."""
    unexpired = or_(KeyRow.expires_at.is_(None), KeyRow.expires_at > now())
    return and_(KeyRow.digest == digest, KeyRow.revoked_at.is_(None), unexpired)


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, caller: Principal, request: KeyRequest) -> NewKey:
        caller.require_everywhere(Role.ADMIN)
        if request.name in (LOCAL.name, ADMIN.name):
            raise InvalidInput(f"The name {request.name} is reserved.", "Choose another.")
        if request.role == "admin" and request.groups:
            raise InvalidInput("An admin reads every group's documents.", "Give no groups.")
        for collection in request.collections or ():
            check_name(collection)
        key_id = secrets.token_hex(4)
        key = f"hg_{key_id}_{secrets.token_hex(32)}"
        expires_at = now() + timedelta(days=request.days) if request.days else None

        def store(session: Session) -> KeyRow:
            given = request.model_dump(exclude={"days"})
            row = KeyRow(id=key_id, digest=digest_of(key), expires_at=expires_at, **given)
            session.add(row)
            granted = request.model_dump(include={"name", "role", "trusted"})
            record_entry(session, caller.name, "create_key", key_id, **granted)
            return row

        return NewKey(**dict(Key.model_validate(await self._database.write(store))), key=key)

    async def all(self, caller: Principal) -> list[Key]:
        caller.require_everywhere(Role.ADMIN)
        query = select(KeyRow).order_by("created_at")
        rows = await self._database.read(lambda session: session.scalars(query).all())
        return list(map(Key.model_validate, rows))

    async def revoke(self, caller: Principal, key_id: str) -> None:
        caller.require_everywhere(Role.ADMIN)

        def revoke(session: Session) -> None:
            if (row := session.get(KeyRow, key_id)) is None:
                # Not quoted: it may be the key itself.
                raise NotFound("There is no key with that id.", "`hintgate keys list` shows them.")
            if row.revoked_at is None:
                row.revoked_at = now()
                record_entry(session, caller.name, "revoke_key", key_id)

        await self._database.write(revoke)
