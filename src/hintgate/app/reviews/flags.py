from collections.abc import Callable

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db import locks
from hintgate.app.db.database import Database, UtcDatetime, now
from hintgate.app.db.tables import DocumentRow, FlagRow
from hintgate.app.documents.flags import IN_FORCE, current_flag
from hintgate.app.documents.ownership import keys_of
from hintgate.app.documents.provenance import within
from hintgate.app.documents.service import is_visible, visible_row
from hintgate.app.events.journal import record_entry
from hintgate.app.reviews.owners.tasks import Owned, owned_fields
from hintgate.errors import Conflict

_STORED = ("collection", "document_id", "flagged_by", "flagged_at")


class Flag(Owned):
    collection: str
    document_id: str
    title: str | None
    flagged_by: str
    flagged_at: UtcDatetime


class Flags:
    def __init__(self, database: Database, on_flag: Callable[[Session, FlagRow], None]) -> None:
        """`on_flag` is called in the transaction, for a document that had no flag."""
        self._database = database
        self._on_flag = on_flag

    async def all(
        self, caller: Principal, collection: str | None, mine: bool = False
    ) -> list[Flag]:
        """Return the flags of a collection, or of all. `mine` keeps those that the caller owns."""
        caller.require(Role.REVIEWER, collection)
        rows = select(FlagRow, DocumentRow).join(DocumentRow, IN_FORCE)
        rows = rows.where(within(caller, FlagRow.collection))
        rows = rows if collection is None else rows.where(FlagRow.collection == collection)
        rows = rows.where(DocumentRow.owner_key.in_(keys_of(caller))) if mine else rows

        def read(session: Session) -> list[Flag]:
            found = session.execute(rows.order_by(FlagRow.collection, FlagRow.document_id))
            titles = {flag: page.title for flag, page in found if is_visible(caller, page)}
            return [
                Flag(**{name: getattr(flag, name) for name in _STORED}, **owned, title=titles[flag])
                for flag, owned in zip(
                    titles, owned_fields(session, caller, [*titles]), strict=True
                )
            ]

        return await self._database.read(read)

    async def set(
        self,
        caller: Principal,
        collection: str,
        document_id: str,
        on: bool,
        seen: str | None = None,
    ) -> None:
        """Flag or unflag a document. `seen` is the version that the caller means."""
        caller.require(Role.REVIEWER, collection)
        key = {"collection": collection, "document_id": document_id}

        def change(session: Session) -> None:
            locks.will_change(session, DocumentRow)  # so a release from it waits, or is waited for
            row = visible_row(session, caller, collection, document_id)
            version = row.version or ""
            if on and seen and seen not in (version, *row.earlier_versions):
                raise Conflict(
                    "This document has changed since it was quoted.", "Read it as it is now."
                )
            if not on:
                session.execute(delete(FlagRow).filter_by(**key))
            elif flag := current_flag(session, collection, document_id):
                flag.flagged_by, flag.flagged_at = caller.name, now()
            else:
                flag = FlagRow(**key, version=version, flagged_by=caller.name)
                flag.flagged_at, flag.owner_until = now(), None  # in place of an earlier flag's
                self._on_flag(session, session.merge(flag))
            action = "flag" if on else "unflag"
            record_entry(session, caller.name, action, document_id, collection=collection)

        await self._database.write(change, collection)
