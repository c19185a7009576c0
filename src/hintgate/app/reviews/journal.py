from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import exists, or_, select

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db.database import Database, UtcDatetime
from hintgate.app.db.paging import Page, page_of
from hintgate.app.db.tables import JournalRow, RunRow
from hintgate.app.events.journal import aliases_of
from hintgate.app.runs.visibility import visible


class Entry(BaseModel, from_attributes=True):
    at: UtcDatetime
    actor: str
    action: str
    subject: str = Field(description="The id of a review, audit, answer, document or checkpoint")
    run_id: str | None
    detail: dict[str, Any]


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def page(
        self, caller: Principal, run_id: str | None, cursor: str | None = None, limit: int = 50
    ) -> Page[Entry]:
        """List entries: all for an unrestricted admin, else one's own and those of visible runs."""
        caller.require(Role.REVIEWER)
        rows = select(JournalRow).filter_by(run_id=run_id) if run_id else select(JournalRow)
        if caller.role < Role.ADMIN or caller.collections is not None:
            seen = exists().where(RunRow.id == JournalRow.run_id, visible(caller))
            own = or_(
                JournalRow.actor == caller.name, JournalRow.actor.in_(aliases_of(caller.name))
            )
            rows = rows.where(or_(own, seen))
        return await self._database.read(
            lambda session: page_of(
                session, rows, JournalRow.number, cursor, limit, Entry.model_validate, newest=True
            )
        )
