"""Finds what a reviewer should know about each of a page of reviews, in a few statements."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import func, select, tuple_
from sqlalchemy.orm import Session, aliased, undefer

from hintgate.app.auth.principal import Principal
from hintgate.app.db.tables import AuditRow, DocumentRow, QuestionRow, ReviewRow, RunRow
from hintgate.app.documents.provenance import accessible_to
from hintgate.app.documents.repository import outdated
from hintgate.app.reviews.locking import load_documents
from hintgate.corpus.attributes import Scope
from hintgate.graph.policy import Draft
from hintgate.text.wording import as_typed

Complaint = Literal["upheld", "open"]

_MAX_COMPLAINTS = 1000


@dataclass(frozen=True)
class Drafted:
    """The parts of a review's state that a list shows."""

    collection: str
    draft: Draft
    scope: Scope
    restated: str | None
    hint: str | None


@dataclass(frozen=True)
class Asker:
    review_id: str
    twins: str
    wording: str


def drafts_of(session: Session, rows: Sequence[ReviewRow]) -> dict[str, Drafted]:
    state = ReviewRow.state
    parts = select(
        ReviewRow.id,
        ReviewRow.collection,
        state[("best", "draft")],
        state["scope"],
        state[("restated", "question")].as_string(),
        state["guidance"].as_string(),
    )
    found = session.execute(parts.where(ReviewRow.id.in_([row.id for row in rows])))
    return {
        id_: Drafted(collection, Draft(**draft), Scope(**scope or {}), restated, hint)
        for id_, collection, draft, scope, restated, hint in found
    }


def askers_of(
    session: Session, caller: Principal, rows: Sequence[ReviewRow]
) -> dict[str, list[Asker]]:
    """Return for each review the others who wait on its question, or were decided with it."""
    pending = [row for row in rows if row.status == "pending"]
    waiting = (ReviewRow.status == "pending") & ReviewRow.topic.in_({row.topic for row in pending})
    settled = ReviewRow.decided_with.in_([row.id for row in rows if row.status == "decided"])
    found = (
        select(
            func.coalesce(ReviewRow.decided_with, ReviewRow.topic),
            ReviewRow.id,
            ReviewRow.twins,
            func.coalesce(QuestionRow.text, ReviewRow.question),  # a follow-up as it was restated
        )
        .join_from(ReviewRow, RunRow)
        .outerjoin(QuestionRow, QuestionRow.signature == RunRow.signature)
        .where(waiting if pending else settled)  # a page has reviews of one status
        .where(accessible_to(caller, ReviewRow.run_id, ReviewRow.collection))
    )
    groups = defaultdict(list)
    for key, review_id, twins, wording in session.execute(found.order_by(ReviewRow.number)):
        groups[key].append(Asker(review_id, twins, wording))
    return {
        row.id: [one for one in groups[row.topic if pending else row.id] if one.review_id != row.id]
        for row in rows
    }


def withdrawn_before(session: Session, rows: Sequence[ReviewRow]) -> dict[str, Any]:
    """Return for each reopened review the decision that was taken back."""
    earlier = aliased(ReviewRow)
    before = (earlier.run_id == ReviewRow.run_id) & (earlier.escalation == ReviewRow.escalation - 1)
    found = select(ReviewRow.id, earlier.decision).join_from(ReviewRow, earlier, before)
    ids = [row.id for row in rows]
    return dict(
        session.execute(found.where(ReviewRow.id.in_(ids), earlier.withdrawn_at.is_not(None))).all()
    )


def complaints_in(
    session: Session, caller: Principal, collections: set[str]
) -> dict[tuple[str, str], Complaint]:
    """Return the latest complaint that is open or was upheld, by collection and typed question."""
    found = select(AuditRow.collection, AuditRow.question, AuditRow.status).where(
        AuditRow.origin == "complaint",
        AuditRow.collection.in_(collections),
        AuditRow.right.is_not(True),
        accessible_to(caller, AuditRow.run_id, AuditRow.collection),
    )
    latest = session.execute(found.order_by(AuditRow.number.desc()).limit(_MAX_COMPLAINTS)).all()
    return {
        (collection, as_typed(question)): "open" if status == "pending" else "upheld"
        for collection, question, status in reversed(latest)
    }


def with_changed_sources(session: Session, drafts: Mapping[str, Drafted]) -> set[str]:
    """Return the reviews whose drafts cite something outdated."""
    cited = {
        ((one.collection, citation.document_id), citation.version)
        for one in drafts.values()
        for citation in one.draft.citations
    }
    key = tuple_(DocumentRow.collection, DocumentRow.id)
    held = load_documents(session, {at for at, _ in cited})
    if reread := [
        at for at, version in cited if at in held and version in held[at].earlier_versions
    ]:
        session.scalars(
            select(DocumentRow).options(undefer(DocumentRow.text)).where(key.in_(reread))
        ).all()
    return {
        review_id
        for review_id, one in drafts.items()
        if any((one.collection, cited.document_id) not in held for cited in one.draft.citations)
        or outdated(session, one.collection, one.scope, one.draft.citations)
    }
