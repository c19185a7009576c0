"""Saves, finds and retires answers, inside the caller's transaction."""

import uuid
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, Select, delete, exists, or_, select, update
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.signatures import Wording
from hintgate.app.db.tables import AnswerRow, ProvenanceRow, QuestionRow, RunRow
from hintgate.app.documents import provenance
from hintgate.app.reviews.answers.sources import documents_of, follow_sources, is_as_quoted
from hintgate.app.reviews.locking import load_documents
from hintgate.app.reviews.questions.repository import remember
from hintgate.app.runs.release import Candidate, refusal
from hintgate.corpus.attributes import Scope
from hintgate.graph.policy import Citation, Draft

SOURCE_CHANGED = "A source has changed."


def save(
    session: Session,
    wording: Wording,
    scope: Scope,
    draft: Draft,
    by: str,
    written: bool,
    run: RunRow | None = None,
    instead_of: Sequence[Citation] = (),
) -> AnswerRow:
    """Save an answer. If a reviewer has `written` it, `instead_of` is what the draft cited.

    The caller holds its wording, so that only one answer to it stays in use for these groups.
    """
    known = run is not None and run.signature == wording.signature
    row = AnswerRow(
        id=uuid.uuid4().hex,
        collection=wording.collection,
        signature=wording.signature if known else remember(session, wording),
        question=wording.text,
        draft=draft.model_dump(),
        sources=[source.model_dump() for source in (*draft.citations, *instead_of)],
        written=written,
        scope=scope.model_dump(mode="json"),
        run_id=run.id if run else None,
        saved_by=by,
    )
    replaced = _in_use(row.collection).filter_by(signature=row.signature)
    for earlier in session.scalars(_to_change(replaced)):
        if earlier.scope["groups"] == scope.groups:
            earlier.retired = "A newer answer replaced it."
    session.add(row)
    provenance.inherit(session, row.id, [run.id] if run else [])
    if written:  # or else it cites only what its run has read
        cited = [(source["document_id"], source["version"]) for source in row.sources]
        provenance.record(session, row.id, row.collection, cited, scope)
    return row


def mark_as_copy(session: Session, row: AnswerRow, original_id: str) -> None:
    """Make a new answer end with the one that it repeats, and with that one's sources."""
    original = session.scalars(select(AnswerRow).filter_by(id=original_id)).one()
    row.copied_from = original.id
    row.sources = [*row.sources, *(cited for cited in original.sources if cited not in row.sources)]
    provenance.inherit(session, row.id, [original.id])


def usable(collection: str, scope: Scope, since: datetime) -> Select[AnswerRow]:
    """Select the answers that are in use and that this asker may read, newest first."""
    rows = _in_use(collection).where(provenance.readable(scope.groups, AnswerRow.id))
    rows = rows.where(AnswerRow.reusable.is_distinct_from(False), AnswerRow.saved_at > since)
    return rows.order_by(AnswerRow.number.desc())


def answered_by(answers: Select[AnswerRow]) -> ColumnElement[bool]:
    """Return the condition that one of these answers is to the stored question."""
    return exists(answers.order_by(None).where(AnswerRow.signature == QuestionRow.signature))


def first_current(
    session: Session, answers: Select[AnswerRow], scope: Scope
) -> tuple[AnswerRow | None, list[AnswerRow]]:
    """Return the first that this asker may have, and those before it whose sources have changed."""
    rows, changed = session.scalars(answers).all(), []
    load_documents(session, documents_of(rows))
    for row in rows:
        if not is_as_quoted(session, row):
            changed.append(row)
        elif not refusal(session, Candidate.of_saved(row, scope)):
            return row, changed
    return None, changed


def bring_up_to_date(session: Session, changed: Sequence[AnswerRow]) -> None:
    """Move their citations to the present versions, and retire any whose quotes are gone."""
    load_documents(session, documents_of(changed))
    rows = select(AnswerRow).where(AnswerRow.id.in_([row.id for row in changed]))
    for row in session.scalars(_to_change(rows.filter_by(retired=None))).all():
        if not follow_sources(session, row):
            row.retired = SOURCE_CHANGED


def retire(session: Session, answer_id: str, why: str) -> None:
    """Retire it, and the copies that reviewers have made of it for other wordings."""
    session.execute(update(AnswerRow).filter_by(id=answer_id, retired=None).values(retired=why))
    copies = select(AnswerRow.id).filter_by(copied_from=answer_id)
    for copy in session.scalars(copies).all():
        retire(session, copy, why)


def retire_alike(session: Session, run: RunRow, answer: str, why: str) -> list[AnswerRow]:
    """Retire the answers with this text that the run was given, or that are to its question."""
    related = [AnswerRow.run_id == run.id, AnswerRow.signature == run.signature]
    rows = _in_use(run.collection).where(or_(AnswerRow.id == run.reused_from, *related))
    retired = [row for row in session.scalars(_to_change(rows)) if row.draft["answer"] == answer]
    for row in retired:
        retire(session, row.id, why)
    return retired


def remove(session: Session, *where: ColumnElement[bool]) -> None:
    """Delete the answers with their provenance."""
    for answer_id in session.scalars(delete(AnswerRow).where(*where).returning(AnswerRow.id)).all():
        session.execute(delete(ProvenanceRow).filter_by(subject=answer_id))


def _to_change(answers: Select[AnswerRow]) -> Select[AnswerRow]:
    return locks.exclusive(answers.order_by(AnswerRow.number), AnswerRow)


def _in_use(collection: str) -> Select[AnswerRow]:
    return select(AnswerRow).filter_by(collection=collection, retired=None)
