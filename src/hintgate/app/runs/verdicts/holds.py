"""Finds the verdict, if any, that keeps a draft from being released without a reviewer."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from sqlalchemy.orm import Session

from hintgate.app.db.database import Database
from hintgate.app.db.signatures import Wording
from hintgate.app.db.tables import DocumentRow, VerdictRow
from hintgate.app.runs.verdicts import repository
from hintgate.app.runs.verdicts.basis import Basis
from hintgate.app.runs.verdicts.sentences import is_backed
from hintgate.app.runs.verdicts.similarity import may_be_the_same
from hintgate.corpus.attributes import Scope
from hintgate.graph.agent import Agent
from hintgate.graph.policy import Draft
from hintgate.graph.state import Hold
from hintgate.reward.grounding.source import claims
from hintgate.text.answers import contains, normalise, numbers

IsSame = Callable[[str, str], Awaitable[bool]]
"""Whether two questions ask the same. Raises Unavailable if that cannot be told."""

_SAME_MEANING = 0.7  # the sentence check's score from which two texts count as equivalent
_REASONS = {
    "complaint": "A complaint about an answer like this was upheld.",
    "audit": "An answer like this was found wrong in an audit.",
    "edit": "A reviewer corrected an answer like this.",
    "reject": "A reviewer rejected an answer like this.",
}


@dataclass(frozen=True)
class _Verdicts:
    mark: int
    against: Sequence[VerdictRow]
    approvals: Sequence[VerdictRow]
    changed: dict[str, str]
    """The present text of each of their documents that is no longer as it was quoted."""


class Holds:
    def __init__(self, database: Database, agent: Agent, is_same: IsSame) -> None:
        self._database = database
        self._is_same = is_same
        self._agent = agent

    async def on(
        self,
        collection: str,
        question: str,
        scope: Scope,
        draft: Draft,
        since: datetime | None = None,
        written: bool = False,
    ) -> tuple[Hold | None, int]:
        """Return any hold, and the mark of the verdicts that it has compared the draft with.

        `since` is when a saved answer was approved or `written`.
        """
        signature = Wording.of(collection, question, scope).signature
        verdicts = await self._database.read(
            lambda session: _load_verdicts(session, collection, signature, draft, since)
        )
        new = Basis(draft)
        for verdict in verdicts.against:
            old = Basis(Draft(**verdict.draft))
            dropped = await asyncio.to_thread(_no_longer_quoted, old, new, verdicts.changed)
            if (
                dropped is not None
                and await asyncio.to_thread(self._alike, verdict, question, old, new)
                and (since is None or await self._ends_saved(verdict, signature, question))
                and await is_backed(self._agent.scorer, dropped, new.passage)
                and (not written or await self._either_backs(draft, old.draft))
                and not await self._only_reworded(verdict, old)
                and not await self._approved_since(verdict, verdicts.approvals, signature, draft)
            ):
                return Hold(cause="judged_wrong", reason=_REASONS[verdict.kind]), verdicts.mark
        return None, verdicts.mark

    def _alike(self, verdict: VerdictRow, question: str, old: Basis, new: Basis) -> bool:
        corpus, fluent = self._agent.corpus, self._agent.policy.fluent
        embedder = corpus.model(corpus.embedder_of(verdict.collection))
        return may_be_the_same(embedder, (verdict.question, question), (old, new), fluent)

    async def _ends_saved(self, verdict: VerdictRow, signature: str, question: str) -> bool:
        """Whether it may end a saved answer, whose passage is often turned down for look-alikes."""
        if verdict.kind in ("complaint", "audit") or verdict.signature == signature:
            return True
        return await self._is_same(question, verdict.question)

    async def _either_backs(self, draft: Draft, other: Draft) -> bool:
        """Whether one answer backs the other. A correction may cite what a wrong draft did."""
        backed = partial(is_backed, self._agent.scorer)
        return await backed(draft.answer, other.answer) or await backed(other.answer, draft.answer)

    async def _only_reworded(self, verdict: VerdictRow, old: Basis) -> bool:
        """Whether an edit only reworded it. Text beside the short answer may be a correction."""
        if (edit := verdict.edited_to) is None:
            return False
        if short := old.short:
            beside = [claim for claim in claims(edit) if not contains(claim.words.text, short)]
            if beside or not numbers(edit) <= numbers(f"{short} {verdict.question}"):
                return False
        return await self._says_the_same(edit, old.draft)

    async def _approved_since(
        self, verdict: VerdictRow, approvals: Sequence[VerdictRow], signature: str, draft: Draft
    ) -> bool:
        """Whether it was approved later for this question or the verdict's, not a similar one."""
        later = {
            row.draft["answer"]
            for row in approvals
            if row.number > verdict.number and row.signature in (signature, verdict.signature)
        }
        for approved in later:
            if await self._says_the_same(approved, draft):
                return True
        return False

    async def _says_the_same(self, text: str, draft: Draft) -> bool:
        """Whether `text` adds nothing, and omits only the quote under a short answer."""
        scorer, short = self._agent.scorer, draft.short_answer
        if not await is_backed(scorer, text, draft.answer, least=_SAME_MEANING):
            return False
        if short and draft.answer.startswith(f"{short}\n"):
            return contains(text.partition("\n\n")[0], short)
        return await is_backed(scorer, draft.answer, text, least=_SAME_MEANING)


def _load_verdicts(
    session: Session, collection: str, signature: str, draft: Draft, since: datetime | None
) -> _Verdicts:
    mark = repository.newest_against(session, collection)
    if not (against := repository.against(session, collection, draft, since) if mark else []):
        return _Verdicts(mark, [], [], {})
    citations = [cited for row in against for cited in row.draft["citations"]]
    changed = {}
    for document_id, version in {(cited["document_id"], cited["version"]) for cited in citations}:
        row = session.get(DocumentRow, (collection, document_id))
        if row is None or row.version != version:
            changed[document_id] = (row and row.text) or ""
    signatures = {signature, *(row.signature for row in against)}
    return _Verdicts(mark, against, repository.approvals(session, collection, signatures), changed)


def _no_longer_quoted(old: Basis, new: Basis, changed: dict[str, str]) -> str | None:
    """Return what the old draft rested on that its sources have since dropped or reworded.

    None if the new draft says something else in any case.
    """
    if old.short and new.short and normalise(old.short) == normalise(new.short):
        return ""
    invented = numbers(old.short or "") - numbers(old.passage)
    if invented and invented.isdisjoint(numbers(new.draft.answer)):
        return None
    present = [changed.get(cited.document_id, cited.quote) for cited in old.draft.citations]
    remaining = normalise(" ".join([new.passage, *(present or [old.passage])]))
    dropped = [text for text in old.core if normalise(text) not in remaining]
    compared = new.answering if old.answering and new.answering else new.used
    shared = set(map(normalise, old.core)) & set(map(normalise, compared))
    return "\n".join(dropped) if dropped or shared else None
