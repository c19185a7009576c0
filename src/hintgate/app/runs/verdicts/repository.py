"""Records and finds verdicts, inside the caller's transaction."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Literal

from sqlalchemy import Select, bindparam, func, select
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.signatures import Wording
from hintgate.app.db.tables import AnswerRow, DocumentRow, RunRow, VerdictRow
from hintgate.corpus.attributes import Scope
from hintgate.graph.policy import Draft

Kind = Literal["right", "complaint", "audit", "edit", "reject"]

_MARK = select(func.sum(VerdictRow.number)).where(
    VerdictRow.collection == bindparam("collection"), VerdictRow.kind != "right"
)


def record(
    session: Session, run: RunRow, kind: Kind, draft: Draft, edited_to: str | None = None
) -> None:
    question = run.resolved_question or run.question
    if kind != "right" and draft.citations:  # a release from the same documents waits for it
        cited = DocumentRow.id.in_([citation.document_id for citation in draft.citations])
        sources = select(DocumentRow.id).filter_by(collection=run.collection).where(cited)
        session.execute(locks.exclusive(sources.order_by(DocumentRow.id), DocumentRow))
    session.add(
        VerdictRow(
            run_id=run.id,
            collection=run.collection,
            kind=kind,
            signature=Wording.of(run.collection, question, Scope(**run.scope)).signature,
            question=question,
            draft=draft.model_dump(),
            edited_to=edited_to,
        )
    )


def against(
    session: Session, collection: str, draft: Draft, since: datetime | None
) -> list[VerdictRow]:
    """Return the verdicts against drafts that share words or a source with this, newest first."""
    rows = _against(collection).order_by(VerdictRow.number.desc())
    distinct: dict[tuple[str, str, str | None], VerdictRow] = {}
    for row in session.scalars(rows.where(VerdictRow.given_at > since) if since else rows):
        if _shares_anything(row, draft):
            distinct.setdefault((row.signature, row.draft["answer"], row.edited_to), row)
    return list(distinct.values())


def questions_refused(session: Session, saved: AnswerRow) -> dict[str, str]:
    """Return the other questions, by signature, for which this very answer was judged wrong."""
    rows = _against(saved.collection).with_only_columns(VerdictRow.signature, VerdictRow.question)
    same_text = VerdictRow.draft["answer"].as_string() == saved.draft["answer"]
    return dict(
        session.execute(rows.where(same_text, VerdictRow.signature != saved.signature)).all()
    )


def approvals(
    session: Session, collection: str, signatures: Collection[str]
) -> Sequence[VerdictRow]:
    rows = select(VerdictRow).filter_by(collection=collection, kind="right")
    return session.scalars(rows.where(VerdictRow.signature.in_(signatures))).all()


def newest_against(session: Session, collection: str) -> int:
    """Return a mark of the negative verdicts. A screening is valid while that is unchanged.

    It is the sum of their numbers, since the highest need not be the last to be committed.
    """
    session.flush()
    return int(session.connection().scalar(_MARK, {"collection": collection}) or 0)


def _against(collection: str) -> Select[VerdictRow]:
    return select(VerdictRow).filter_by(collection=collection).where(VerdictRow.kind != "right")


def _shares_anything(row: VerdictRow, draft: Draft) -> bool:
    judged = row.draft
    return (
        judged["answer"] == draft.answer
        or (draft.short_answer is not None and judged["short_answer"] == draft.short_answer)
        or any(
            old["document_id"] == new.document_id
            or old["quote"] in new.quote
            or new.quote in old["quote"]
            for old in judged["citations"]
            for new in draft.citations
        )
    )
