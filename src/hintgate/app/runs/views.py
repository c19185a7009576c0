"""What a caller is shown of a run. Each view lists the fields that it allows, and hides others."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.db.tables import ProvenanceRow, RunRow
from hintgate.app.documents import provenance
from hintgate.app.runs.schemas import Run
from hintgate.graph.policy import WHICH_IS_MEANT
from hintgate.graph.state import Step
from hintgate.reward.grounding.source import claims
from hintgate.text.answers import contains

_REQUEST_FIELDS = ("id", "question", "conversation_id", "collection", "strategy", "scope")
_OUTCOME_FIELDS = ("status", "confidence", "review_id", "reviewed", "reused_from", "helpful")
_SERVICE_FIELDS = ("follows", "calibrated", "calibrated_on_generated", "created_at", "usage")
_PRE_DRAFT_STEP_FIELDS = {"reasons", "hint", "reasoning", "queries", "kept"}

_QUOTE_CHARS = 25  # fewer are a figure or a name, which anyone may write

_RESTRICTED = "It drew on a document that you may not read, so its text is withheld."
_DELETED = "Its answer quoted a document that has been deleted, so it is withheld."
_OUTDATED = "It asked which of several documents was meant, and one has been deleted."


def without_text(row: RunRow, reason: str = _RESTRICTED) -> Run:
    """Return the run for someone who may know of it, but may not read all its sources."""
    steps = [Step.model_validate(step).without_text() for step in row.steps]
    allowed = (*_REQUEST_FIELDS, *_OUTCOME_FIELDS, *_SERVICE_FIELDS)
    return Run.model_validate(
        {
            **{name: getattr(row, name) for name in allowed},
            **dict.fromkeys(("resolved_question", "answer", "short_answer")),
            "citations": [],
            "closest": [],
            "reason": reason,
            "steps": steps,
            "prompts": list(dict.fromkeys(version for step in steps for version in step.prompts)),
        }
    )


def for_asker(session: Session, row: RunRow) -> Run:
    """Return the run with no text from a withheld draft or from a deleted document."""
    return without_deleted(row, provenance.deleted_since(session, row.id))


def all_for_asker(session: Session, rows: Sequence[RunRow]) -> dict[str, Run]:
    """Return each run by its id, as `for_asker` does, with one query for all."""
    sources = select(ProvenanceRow.subject, ProvenanceRow.document_id).filter_by(deleted=True)
    sources = sources.where(ProvenanceRow.subject.in_([row.id for row in rows]))
    deleted = defaultdict[str, set[str]](set)
    for run_id, document_id in session.execute(sources):
        deleted[run_id].add(document_id)
    return {row.id: without_deleted(row, deleted[row.id]) for row in rows}


def without_deleted(row: RunRow, deleted: set[str]) -> Run:
    released = row.released if row.status == "answered" and row.released else {}
    if deleted and released and _quotes_any(released, row, deleted):
        return without_text(row, _DELETED)
    leads = row.closest if row.status in ("abstained", "pending_review") else []
    text = {
        "answer": released.get("answer"),
        "short_answer": released.get("short_answer"),
        "citations": released.get("citations", []),
        "closest": [passage for passage in leads if passage["document_id"] not in deleted],
        "reason": row.reason,
    }
    if deleted and (row.reason or "").startswith(WHICH_IS_MEANT):
        text["reason"] = _OUTDATED
    if not deleted:  # these do not say which document each word came from
        text |= {"resolved_question": row.resolved_question, "steps": _steps(row)}
    return Run.model_validate(dict(without_text(row)) | text)


def _quotes_any(released: dict[str, Any], row: RunRow, documents: set[str]) -> bool:
    """Whether the answer cites these documents, or has a sentence copied from a lead in them."""
    if any(cited["document_id"] in documents for cited in released["citations"]):
        return True
    passages = [lead["text"] for lead in row.closest if lead["document_id"] in documents]
    sentences = (sentence.words.text for sentence in claims(released["answer"]))
    long_enough = (text for text in sentences if len(text) >= _QUOTE_CHARS)
    return any(contains(passage, text) for text in long_enough for passage in passages)


def _steps(row: RunRow) -> list[Step]:
    """Return the steps, without the hints, queries and reasons that may derive from a draft."""
    steps = [Step.model_validate(step) for step in row.steps]
    drafted = next((at for at, step in enumerate(steps) if step.node == "generate"), len(steps))
    return [
        step.without_text(keep=_PRE_DRAFT_STEP_FIELDS if at < drafted else {"kept"})
        for at, step in enumerate(steps)
    ]
