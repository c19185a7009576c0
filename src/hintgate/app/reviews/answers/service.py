from collections.abc import Sequence
from datetime import timedelta

from pydantic import BaseModel, Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db import locks
from hintgate.app.db.database import Database, UtcDatetime, now
from hintgate.app.db.paging import Limit, Page, page_of
from hintgate.app.db.tables import AnswerRow, RunRow
from hintgate.app.db.word_search import has_every_word, has_word
from hintgate.app.documents.provenance import accessible_to
from hintgate.app.events.journal import record_entry
from hintgate.app.reviews.answers.repository import retire
from hintgate.app.reviews.answers.sources import with_changed_sources
from hintgate.errors import NotFound
from hintgate.graph.policy import Draft


class SavedAnswer(BaseModel):
    id: str
    collection: str
    question: str
    draft: Draft
    run_id: str | None
    saved_by: str
    saved_at: UtcDatetime
    reused: int = Field(description="How many other runs got it, of those that retention has kept")
    source_changed: bool
    reusable: bool | None = Field(
        description="False for an edit that its sources do not back; null until that is checked"
    )


class AnswerSelection(BaseModel):
    text: str = Field("", max_length=200, description="Words that its question or answer has")
    collection: str | None = None
    cursor: str | None = None
    limit: Limit = 50


class Answers:
    def __init__(self, database: Database, days: float) -> None:
        self._database = database
        self._max_age = timedelta(days=days)

    async def page(self, caller: Principal, wanted: AnswerSelection) -> Page[SavedAnswer]:
        caller.require(Role.REVIEWER, wanted.collection or None)
        since = now() - self._max_age
        rows = _accessible_to(caller).filter_by(retired=None).where(AnswerRow.saved_at > since)
        rows = rows.filter_by(collection=wanted.collection) if wanted.collection else rows
        texts = (AnswerRow.question, AnswerRow.draft["answer"].as_string())
        rows = rows.where(has_every_word(wanted.text, lambda word: has_word(word, *texts)))

        def read(session: Session) -> Page[SavedAnswer]:
            paging = (AnswerRow.number, wanted.cursor, wanted.limit)
            page = page_of(session, rows, *paging, lambda row: row, newest=True)
            changed = with_changed_sources(session, page.items)
            reuses = _reuses(session, page.items)
            items = [
                SavedAnswer(
                    **vars(row), source_changed=row.id in changed, reused=reuses.get(row.id, 0)
                )
                for row in page.items
            ]
            return Page(items=items, next_cursor=page.next_cursor)

        return await self._database.read(read)

    async def retire(self, caller: Principal, answer_id: str) -> None:
        caller.require(Role.REVIEWER)

        def store(session: Session) -> None:
            locks.will_change(session, AnswerRow)
            if not (row := answer_row(session, caller, answer_id)).retired:
                retire(session, row.id, "A reviewer retired it.")
                record_entry(session, caller.name, "retire", row.id, row.run_id)

        await self._database.write(store)


def answer_row(session: Session, caller: Principal, answer_id: str) -> AnswerRow:
    if row := session.scalar(_accessible_to(caller).filter_by(id=answer_id)):
        return row
    raise NotFound(f"There is no answer {answer_id[:80]!r}.", "It may have been deleted.")


def _reuses(session: Session, rows: Sequence[AnswerRow]) -> dict[str | None, int]:
    given = RunRow.reused_from.in_([row.id for row in rows]) & RunRow.audit.is_distinct_from("list")
    counts = select(RunRow.reused_from, func.count()).where(given).group_by(RunRow.reused_from)
    return dict(session.execute(counts).all())


def _accessible_to(caller: Principal) -> Select[AnswerRow]:
    return select(AnswerRow).where(accessible_to(caller, AnswerRow.id, AnswerRow.collection))
