"""What a caller is shown of a run. Each view lists the fields that it allows, and hides others."""

from typing import Any

from sqlalchemy.orm import Session

from hintgate.app.db.tables import RunRow
from hintgate.app.documents import provenance
from hintgate.app.runs.schemas import Run
from hintgate.graph.policy import WHICH_IS_MEANT
from hintgate.graph.state import Step
from hintgate.reward.grounding.source import claims
from hintgate.text.answers import contains

_OF_THE_REQUEST = ("id", "question", "conversation_id", "collection", "strategy", "scope")
_OF_THE_OUTCOME = ("status", "confidence", "review_id", "reviewed", "reused_from", "helpful")
_OF_THE_SERVICE = ("calibrated", "calibrated_on_generated", "created_at", "usage")
_OF_A_STEP_BEFORE_A_DRAFT = {"reasons", "hint", "reasoning", "queries", "kept"}

_QUOTE_CHARS = 25  # fewer are a figure or a name, which anyone may write

_RESTRICTED = "It drew on a document that you may not read, so its text is withheld."
_DELETED = "Its answer quoted a document that has been deleted, so it is withheld."
_OUTDATED = "It asked which of several documents was meant, and one has been deleted."


def without_text(row: RunRow, reason: str = _RESTRICTED) -> Run:
    """For someone who may know of the run, but may not read all that it drew on."""
    steps = [Step.model_validate(step).bare() for step in row.steps]
    allowed = (*_OF_THE_REQUEST, *_OF_THE_OUTCOME, *_OF_THE_SERVICE)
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
    """With no word of a withheld draft, or of a document that has been deleted."""
    deleted = provenance.deleted_since(session, row.id)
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
    """By a citation, or by a sentence that a reviewer copied from a passage before them."""
    passages = [one["text"] for one in row.closest if one["document_id"] in documents]
    said = (sentence.words.text for sentence in claims(released["answer"]))
    return any(cited["document_id"] in documents for cited in released["citations"]) or any(
        contains(passage, text)
        for text in said
        if len(text) >= _QUOTE_CHARS
        for passage in passages
    )


def _steps(row: RunRow) -> list[Step]:
    """Any hint, query or reason after the first draft may have been made from it."""
    steps = [Step.model_validate(step) for step in row.steps]
    drafted = next((at for at, step in enumerate(steps) if step.node == "generate"), len(steps))
    return [
        step.bare(but=_OF_A_STEP_BEFORE_A_DRAFT if at < drafted else {"kept"})
        for at, step in enumerate(steps)
    ]
