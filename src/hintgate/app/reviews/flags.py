from pydantic import BaseModel
from sqlalchemy import delete
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db.database import Database, UtcDatetime
from hintgate.app.db.tables import DocumentRow, FlagRow
from hintgate.app.documents.flags import current_flags
from hintgate.app.documents.service import is_visible, visible_row
from hintgate.app.events.journal import record_entry
from hintgate.errors import Conflict


class Flag(BaseModel, from_attributes=True):
    document_id: str
    flagged_by: str
    flagged_at: UtcDatetime


class Flags:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def all(self, caller: Principal, collection: str) -> list[Flag]:
        caller.require(Role.REVIEWER, collection)
        return await self._database.read(
            lambda session: [
                Flag.model_validate(row)
                for row in current_flags(session, collection)
                if is_visible(caller, session.get_one(DocumentRow, (collection, row.document_id)))
            ]
        )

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
            row = visible_row(session, caller, collection, document_id)
            version = row.version or ""
            if on and seen and seen not in (version, *row.earlier_versions):
                raise Conflict(
                    "This document has changed since it was quoted.", "Read it as it is now."
                )
            if on:
                session.merge(FlagRow(**key, version=version, flagged_by=caller.name))
            else:
                session.execute(delete(FlagRow).filter_by(**key))
            action = "flag" if on else "unflag"
            record_entry(session, caller.name, action, document_id, collection=collection)

        await self._database.write(change)
