"""Decides whether an answer may be released, and releases it. Every path to an asker ends here.

Models are never called inside a transaction. So `screen` comes first, and `release` checks
again, in the transaction that writes the answer, that nothing has changed since.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.db.tables import AnswerRow
from hintgate.app.documents.flags import current_flags
from hintgate.app.documents.repository import outdated
from hintgate.app.runs.verdicts.holds import Holds
from hintgate.app.runs.verdicts.repository import newest_against
from hintgate.corpus.attributes import Scope
from hintgate.graph import routing
from hintgate.graph.policy import Citation, Draft
from hintgate.graph.state import Hold, State

Refusal = Literal[
    "not_passed", "new_verdict", "source_changed", "flagged", "other_readers", "retired"
]


class NotReleasable(Exception):
    def __init__(self, why: Refusal) -> None:
        self.why = why


@dataclass(frozen=True)
class Candidate:
    """An answer that is up for release, and what has passed it so far."""

    passed_by: Literal["gate", "approval", "edit", "saved_answer"] | None
    collection: str
    scope: Scope
    draft: Draft
    saved: AnswerRow | None = None
    newest_verdict: int | None = None
    """The mark of the verdicts that `screen` has compared it with."""

    @classmethod
    def of_run(cls, state: State) -> Self:
        """Return the candidate for the draft with which the graph has stopped."""
        assert state.best is not None
        candidate = cls(None, state.collection, state.scope, state.best.draft)
        if routing.outcome(state) != "answered":
            return candidate
        if not state.outcome:
            return replace(candidate, passed_by="gate")
        edited = state.steps[-1].action == "edit"
        return replace(candidate, passed_by="edit" if edited else "approval")

    @classmethod
    def if_approved(cls, state: State) -> Self:
        return replace(cls.of_run(state), passed_by="approval")

    @classmethod
    def of_saved(cls, saved: AnswerRow, scope: Scope) -> Self:
        return cls("saved_answer", saved.collection, scope, Draft(**saved.draft), saved)

    @property
    def sources(self) -> Sequence[Citation]:
        """Its citations and, for a saved edit, those of the draft that it replaced."""
        if self.saved:
            return [Citation(**cited) for cited in self.saved.sources]
        return self.draft.citations

    @property
    def just_reviewed(self) -> bool:
        return self.passed_by in ("approval", "edit")


async def screen(holds: Holds, candidate: Candidate, question: str) -> Candidate | Hold:
    """Return the candidate, marked as screened, or a hold if one like it was judged wrong."""
    saved = candidate.saved
    hold, newest = await holds.on(
        candidate.collection,
        question,
        candidate.scope,
        candidate.draft,
        since=saved.saved_at if saved else None,
        written=bool(saved and saved.written),
    )
    return hold or replace(candidate, newest_verdict=newest)


def refusal(session: Session, candidate: Candidate) -> Refusal | None:
    """Return why the candidate may not be released now, or None if it may."""
    collection, scope, saved = candidate.collection, candidate.scope, candidate.saved
    if candidate.passed_by is None:
        return "not_passed"
    # First, as it locks the sources: a verdict or a flag on them is either seen below, or waits.
    # An edit is the reviewer's own text, and is valid without its citations.
    stale = candidate.passed_by != "edit" and outdated(
        session, collection, scope, candidate.sources
    )
    screened = candidate.newest_verdict
    if screened is not None and screened != newest_against(session, collection):
        return "new_verdict"
    if stale:
        return "source_changed"
    if not candidate.just_reviewed and _is_flagged(session, candidate):
        return "flagged"
    if saved and saved.written and not _has_all(scope.groups, saved.scope["groups"]):
        return "other_readers"
    if saved and not session.scalar(select(AnswerRow).filter_by(id=saved.id, retired=None)):
        return "retired"
    return None


def release(session: Session, candidate: Candidate) -> dict[str, Any]:
    """Return the answer to write in this transaction. An edit loses its outdated citations."""
    assert candidate.just_reviewed or candidate.newest_verdict is not None, "it was not screened"
    if why := refusal(session, candidate):
        raise NotReleasable(why)
    draft = candidate.draft
    if candidate.passed_by == "edit":
        changed = outdated(session, candidate.collection, candidate.scope, draft.citations)
        current = [cited for cited in draft.citations if cited not in changed]
        draft = draft.model_copy(update={"citations": current})
    return draft.model_dump(mode="json")


def _is_flagged(session: Session, candidate: Candidate) -> bool:
    """Whether a source is flagged. An edit ignores its reviewer's own flags, and earlier ones."""
    flags, saved = current_flags(session, candidate.collection), candidate.saved
    if saved is None:
        return any(flag.version == cited.version for flag in flags for cited in candidate.sources)
    documents = {cited.document_id for cited in candidate.sources}
    return any(
        not saved.written
        or (flag.flagged_by != saved.saved_by and flag.flagged_at > saved.saved_at)
        for flag in flags
        if flag.document_id in documents
    )


def _has_all(groups: Sequence[str] | None, required: Sequence[str] | None) -> bool:
    """Whether `groups` include all those required. None means every group."""
    return groups is None or (required is not None and set(groups) >= set(required))
