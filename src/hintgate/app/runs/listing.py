"""Lists of runs and of conversations, and one conversation's turns."""

from collections import defaultdict
from datetime import timedelta
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, and_, case, func, or_, select, true
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db.database import UtcDatetime, now
from hintgate.app.db.tables import RunRow
from hintgate.app.db.word_search import has_every_word, has_word
from hintgate.app.documents.provenance import has_deleted_source, within
from hintgate.app.runs import reasons
from hintgate.app.runs.conversations import in_conversation_of
from hintgate.app.runs.schemas import Run, Status
from hintgate.app.runs.views import all_for_asker, without_text
from hintgate.app.runs.visibility import known, may_read, no_run, visible

Outcome = Literal["answered", "reviewed", "unanswered"]

_TURNS = 100
_NEWS, _NEWS_AGE = 30, timedelta(days=14)

_OUTCOMES: dict[Outcome, ColumnElement[bool]] = {
    "answered": RunRow.status == "answered",
    "reviewed": RunRow.review_id.is_not(None),
    "unanswered": RunRow.status.in_(("abstained", "rejected")),
}
_ASKED = RunRow.audit.is_distinct_from("list")
_WAITED = RunRow.review_id.is_not(None) | (RunRow.reason == reasons.ANSWERED_SINCE)
_LATER = _OUTCOMES["answered"] & _WAITED
_TAKEN_BACK = RunRow.reason.in_((reasons.ANSWER_TAKEN_BACK, reasons.DECISION_TAKEN_BACK))
_THREAD = func.coalesce(RunRow.conversation_id, RunRow.id)
_SUMMARY = (
    *(RunRow.id, RunRow.question, RunRow.status, RunRow.collection, RunRow.asker),
    *(RunRow.confidence, RunRow.created_at),
    case((_LATER, "answered_later"), (_TAKEN_BACK, "taken_back")).label("change"),
    func.coalesce(RunRow.reused_from, RunRow.review_id).label("decision"),
)


class RunSelection(BaseModel):
    q: str = Field("", max_length=200, description="Words of the question or of its answer")
    collection: str = ""
    outcome: Outcome | None = None
    days: int | None = Field(None, ge=1, le=3650)
    before: UtcDatetime | None = None
    limit: int = 50


class RunSummary(BaseModel):
    """It holds none of a document's text."""

    id: str
    question: str
    status: Status
    collection: str
    asker: str
    confidence: float | None
    created_at: UtcDatetime
    change: Literal["answered_later", "taken_back"] | None
    decision: str | None = Field(description="The saved answer or the review behind its outcome")


class RunList(BaseModel):
    items: list[RunSummary]
    total: int
    next_before: UtcDatetime | None


class ConversationSummary(BaseModel):
    turns: list[RunSummary]
    found: RunSummary = Field(description="The newest turn that the selection matches")


class ConversationList(BaseModel):
    items: list[ConversationSummary]
    next_before: UtcDatetime | None


class Conversation(BaseModel):
    id: str = Field(description="That of its first run")
    summaries: dict[str, RunSummary] = Field(description="Of all its runs, in order")
    runs: list[Run] = Field(description="In a long conversation, those around `current`")
    current: str
    open_to_follow_ups: set[str]
    earlier: str | None
    later: str | None


def list_runs(session: Session, caller: Principal, wanted: RunSelection) -> RunList:
    where = (_ASKED, visible(caller), _selected(caller, wanted))
    total = session.scalar(select(func.count()).select_from(RunRow).where(*where)) or 0
    rows = select(*_SUMMARY).where(*where).order_by(RunRow.created_at.desc())
    rows = rows.where(RunRow.created_at < wanted.before) if wanted.before else rows
    found = [RunSummary(**row._asdict()) for row in session.execute(rows.limit(wanted.limit + 1))]
    items = found[: wanted.limit]
    next_before = items[-1].created_at if len(found) > len(items) else None
    return RunList(items=items, total=total, next_before=next_before)


def list_conversations(
    session: Session, caller: Principal, wanted: RunSelection
) -> ConversationList:
    """Return the caller's own conversations in which a turn matches, last used first."""
    selected, last = _selected(caller, wanted), func.max(RunRow.created_at)
    threads = select(RunRow.collection, _THREAD, last).where(_own(caller))
    threads = threads.group_by(RunRow.collection, _THREAD).having(func.count().filter(selected) > 0)
    threads = threads.having(last < wanted.before) if wanted.before else threads
    found = session.execute(threads.order_by(last.desc()).limit(wanted.limit + 1)).all()
    page = [(collection, thread) for collection, thread, _ in found[: wanted.limit]]
    rows = select(*_SUMMARY, _THREAD.label("thread"), selected.label("matches"))
    rows = rows.where(_own(caller), _THREAD.in_([thread for _, thread in page]))
    turns = defaultdict[tuple[str, str], list[RunSummary]](list)
    matching: dict[tuple[str, str], RunSummary] = {}
    for row in session.execute(rows.order_by(RunRow.created_at)):
        turns[row.collection, row.thread].append(summary := RunSummary(**row._asdict()))
        if row.matches:
            matching[row.collection, row.thread] = summary
    items = [ConversationSummary(turns=turns[key], found=matching[key]) for key in page]
    next_before = items[-1].turns[-1].created_at if len(found) > len(items) else None
    return ConversationList(items=items, next_before=next_before)


def recent_changes(session: Session, caller: Principal) -> list[RunSummary]:
    """Return the caller's own runs that lately got an answer after a wait, or lost one."""
    rows = select(*_SUMMARY).where(_own(caller), _LATER | _TAKEN_BACK)
    rows = rows.where(RunRow.updated_at > now() - _NEWS_AGE).order_by(RunRow.updated_at.desc())
    return [RunSummary(**row._asdict()) for row in session.execute(rows.limit(_NEWS))]


def conversation_of(session: Session, caller: Principal, run_id: str, turn: str) -> Conversation:
    """Return the turns of the run's conversation that the caller may know of."""
    run = session.scalar(select(RunRow).where(RunRow.id == run_id, known(caller)))
    if run is None:
        raise no_run(run_id)
    every = select(*_SUMMARY).where(in_conversation_of(run), known(caller))
    ordered = session.execute(every.order_by(RunRow.created_at, RunRow.id))
    summaries = {row.id: RunSummary(**row._asdict()) for row in ordered}
    ids, current = list(summaries), turn if turn in summaries else run_id
    start = ids.index(current) // _TURNS * _TURNS
    page = select(RunRow, may_read(caller)).where(RunRow.id.in_(ids[start : start + _TURNS]))
    rows = session.execute(page.order_by(RunRow.created_at, RunRow.id)).all()
    readable = all_for_asker(session, [row for row, allowed in rows if allowed])
    return Conversation(
        id=ids[0],
        summaries=summaries,
        runs=[readable.get(row.id) or without_text(row) for row, _ in rows],
        current=current,
        open_to_follow_ups=set(readable) if run.asker == caller.name else set(),
        earlier=ids[start - 1] if start else None,
        later=next(iter(ids[start + _TURNS :]), None),
    )


def _own(caller: Principal) -> ColumnElement[bool]:
    return and_(RunRow.asker == caller.name, _ASKED, within(caller, RunRow.collection))


def _selected(caller: Principal, wanted: RunSelection) -> ColumnElement[bool]:
    # A match would give away the words of an answer that is withheld.
    shown = and_(_OUTCOMES["answered"], may_read(caller), ~has_deleted_source(RunRow.id))
    answer = RunRow.released["answer"].as_string()

    def has(word: str) -> ColumnElement[bool]:
        return or_(has_word(word, RunRow.question), shown & has_word(word, answer))

    return and_(
        has_every_word(wanted.q, has),
        _OUTCOMES[wanted.outcome] if wanted.outcome else true(),
        RunRow.collection == wanted.collection if wanted.collection else true(),
        RunRow.created_at >= now() - timedelta(days=wanted.days) if wanted.days else true(),
    )
