"""Links with which an asker, who may have no key or account, can look at one run."""

import hmac
import json
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Text, cast, delete, exists, select, update
from sqlalchemy.orm import Session

from hintgate.app.auth.keys import digest_of, in_force
from hintgate.app.auth.principal import Principal
from hintgate.app.auth.schemas import Grant
from hintgate.app.db import locks
from hintgate.app.db.database import Database, now
from hintgate.app.db.dialects import upsert
from hintgate.app.db.tables import RunLinkRow
from hintgate.errors import NotFound

TOKEN = re.compile(r"hg_link_[0-9a-f]{64}")  # the form of a key, which every log line is rid of
LIFETIME = timedelta(days=30)


@dataclass(frozen=True)
class RunLink:
    run_id: str
    asker: Principal
    expires_at: datetime


class RunLinks:
    def __init__(self, database: Database, is_valid: Callable[[str], Awaitable[bool]]) -> None:
        """`is_valid` says whether a credential that is no stored key still holds."""
        self._database = database
        self._is_valid = is_valid
        self._secret = secrets.token_bytes(32)

    async def issue(self, asker: Principal, credential: str, run_id: str) -> str:
        """Return a link's token. A person's earlier links get the rights that they have now."""
        # Derived, so that a repeated request gets the same link from this process.
        derived = hmac.digest(self._secret, f"{credential} {run_id}".encode(), "sha256")
        token = f"hg_link_{derived.hex()}"
        rights = {
            "role": asker.role.name.lower(),
            "groups": sorted(asker.groups),
            "collections": None if asker.collections is None else sorted(asker.collections),
        }
        owner = {"asker": asker.name, "credential": credential}
        link = {"digest": digest_of(token), "run_id": run_id, "expires_at": now() + LIFETIME}

        def store(session: Session) -> None:
            expired = select(RunLinkRow.digest).where(RunLinkRow.expires_at <= now())
            unlocked = locks.skip_locked(expired.correlate(None), RunLinkRow)
            session.execute(delete(RunLinkRow).where(RunLinkRow.digest.in_(unlocked)))
            if ":" in asker.name:  # one person, whereas many may ask under a key's own name
                other = cast(RunLinkRow.rights, Text) != json.dumps(rights, ensure_ascii=False)
                earlier = update(RunLinkRow).filter_by(**owner).where(other)
                session.execute(earlier.values(rights=rights))
            new = upsert(session, RunLinkRow).values(rights=rights, **owner, **link)
            session.execute(new.on_conflict_do_nothing())

        await self._database.write(store)
        return token

    async def open(self, token: str) -> RunLink:
        query = select(RunLinkRow, exists().where(in_force(RunLinkRow.credential)))
        query = query.where(RunLinkRow.digest == digest_of(token), RunLinkRow.expires_at > now())
        for row, has_key in await self._database.read(lambda db: db.execute(query).all()):
            if has_key or await self._is_valid(row.credential):
                asker = Grant(name=row.asker, **row.rights).principal()
                return RunLink(row.run_id, asker, row.expires_at)
        raise NotFound("This link is unknown, or has ended.", "Ask the question again.")
