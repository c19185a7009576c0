"""Saves, finds and retires answers, inside the caller's transaction."""

import uuid
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, Select, delete, exists, func, select, update
from sqlalchemy.orm import Session

from hintgate.app.db.database import as_utc
from hintgate.app.db.signatures import signature_of
from hintgate.app.db.tables import AnswerRow, DocumentRow, ProvenanceRow, ReviewRow, RunRow
from hintgate.app.documents import provenance
from hintgate.app.documents.repository import outdated, still_holds
from hintgate.app.runs.release import Candidate, refusal
from hintgate.corpus.attributes import Scope
from hintgate.graph.policy import Citation, Draft

SOURCE_CHANGED = "A source has changed."


def save(
    session: Session,
    collection: str,
    question: str,
    scope: Scope,
    draft: Draft,
    by: str,
    written: bool,
    run_id: str | None = None,
    instead_of: Sequence[Citation] = (),
) -> AnswerRow:
    """Save an answer. If a reviewer has `written` it, `instead_of` is what the draft cited."""
    row = AnswerRow(
        id=uuid.uuid4().hex,
        collection=collection,
        signature=signature_of(question, scope),
        question=question,
        draft=draft.model_dump(),
        sources=[source.model_dump() for source in (*draft.citations, *instead_of)],
        written=written,
        scope=scope.model_dump(mode="json"),
        run_id=run_id,
        saved_by=by,
    )
    for earlier in session.scalars(_in_use(collection).filter_by(signature=row.signature)):
        if earlier.scope["groups"] == scope.groups:
            earlier.retired = "A newer answer replaced it."
    session.add(row)
    provenance.inherit(session, row.id, [run_id] if run_id else [])
    cited = [(source["document_id"], source["version"]) for source in row.sources]
    provenance.record(session, row.id, collection, cited, scope)
    return row


def find(
    session: Session, collection: str, question: str, scope: Scope, since: datetime
) -> AnswerRow | None:
    """Return the newest answer that this asker may have, retiring any whose sources changed."""
    rows = _in_use(collection).filter_by(signature=signature_of(question, scope))
    rows = rows.where(provenance.readable(scope.groups, AnswerRow.id))
    rows = rows.where(AnswerRow.reusable.is_distinct_from(False))
    for row in session.scalars(rows.where(AnswerRow.saved_at > since).order_by(-AnswerRow.number)):
        if has_changed(session, row):
            row.retired = SOURCE_CHANGED
        elif not refusal(session, Candidate.of_saved(row, scope)):
            return row
    return None


def has_changed(session: Session, row: AnswerRow) -> bool:
    return not all(
        still_holds(session.get(DocumentRow, (row.collection, cited.document_id)), cited)
        for cited in (Citation(**source) for source in row.sources)
    )


def newer_documents(session: Session, row: AnswerRow, scope: Scope) -> set[str]:
    """Return the documents added, changed or come into force since the reviewed draft."""
    drafted = select(func.max(ReviewRow.created_at)).filter_by(run_id=row.run_id)
    seen = session.scalar(drafted) or row.saved_at
    newer = DocumentRow.updated_at > seen
    if scope.current:
        first_day = DocumentRow.attributes["valid_from"].as_string()
        newer |= first_day > as_utc(seen).astimezone().date().isoformat()
    read = exists().where(
        ProvenanceRow.subject == row.id,
        ProvenanceRow.document_id == DocumentRow.id,
        ProvenanceRow.version == DocumentRow.version,
    )
    documents = select(DocumentRow.id).filter_by(collection=row.collection)
    return set(session.scalars(documents.where(newer, ~read)))


def retire(session: Session, answer_id: str, why: str) -> None:
    session.execute(update(AnswerRow).filter_by(id=answer_id, retired=None).values(retired=why))


def current_citations(
    session: Session, collection: str, scope: Scope, citations: Sequence[Citation]
) -> list[Citation]:
    """Return those still in force, at the present versions, which the reviewer could see."""
    present = []
    for cited in citations:
        if row := session.get(DocumentRow, (collection, cited.document_id)):
            moved = {"version": row.version, "start": None, "end": None}
            present.append(
                cited if cited.version == row.version else cited.model_copy(update=moved)
            )
    stale = outdated(session, collection, scope, present)
    return [cited for cited in present if cited not in stale]


def retire_alike(session: Session, run: RunRow, answer: str, why: str) -> list[AnswerRow]:
    """Retire the answers with this text, since a duplicate's review may have saved it again."""
    signature = signature_of(run.question, Scope(**run.scope))
    rows = session.scalars(_in_use(run.collection).filter_by(signature=signature))
    retired = [row for row in rows if row.draft["answer"] == answer]
    for row in retired:
        row.retired = why
    return retired


def remove(session: Session, *where: ColumnElement[bool]) -> None:
    """Delete the answers with their provenance."""
    for answer_id in session.scalars(delete(AnswerRow).where(*where).returning(AnswerRow.id)).all():
        session.execute(delete(ProvenanceRow).filter_by(subject=answer_id))


def _in_use(collection: str) -> Select[AnswerRow]:
    return select(AnswerRow).filter_by(collection=collection, retired=None)
