"""Has a model compare a question with the nearest of the stored wordings."""

import logging
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement

from hintgate.app.db.database import Database
from hintgate.app.db.signatures import Wording
from hintgate.app.reviews.questions.shortlist import Shortlist
from hintgate.errors import StorageFailure, Unavailable
from hintgate.graph.matching import Matcher
from hintgate.graph.meter import Meter
from hintgate.reward.matching.model import SAME, SIMILAR
from hintgate.text.digest import digest

log = logging.getLogger(__name__)

_COMPARED = 4
_CACHE_SIZE = 20_000


@dataclass(frozen=True)
class Match:
    signature: str
    text: str
    score: float

    @property
    def same(self) -> bool:
        return self.score >= SAME


class Questions:
    """While a model is unavailable, a question matches only its own wording."""

    def __init__(self, database: Database, matcher: Matcher, meter: Callable[[], Meter]) -> None:
        self._meter = meter
        self._matcher = matcher
        self._shortlist = Shortlist(database, matcher)
        self._scores: OrderedDict[str, float] = OrderedDict()

    async def matches(
        self, wording: Wording, among: ColumnElement[bool], limit: int = _COMPARED
    ) -> AsyncIterator[Match]:
        """Yield the stored wordings that meet `among` and may ask the same, likeliest first.

        Its own is compared by no model, and of the others only the `limit` nearest are.
        """
        texts: dict[str, str] = {}
        try:
            async for signature, text in self._shortlist.nearest(wording, among):
                if signature == wording.signature:
                    yield Match(signature, wording.text, 1.0)
                else:
                    texts[signature] = text
                if len(texts) == limit:
                    break
            scores = await self._compare(wording.text, [*texts.values()])
        except StorageFailure:
            raise
        except Unavailable as error:
            log.warning("Questions are matched by their words alone: %s", error.cause)
            return
        for match in sorted(map(Match, texts, texts.values(), scores), key=lambda one: -one.score):
            if match.score >= SIMILAR:
                yield match

    async def same(
        self, wording: Wording, among: ColumnElement[bool], limit: int = _COMPARED
    ) -> list[str]:
        """Return its own signature, and then those of the others that ask the same."""
        same = [one.signature async for one in self.matches(wording, among, limit) if one.same]
        return list(dict.fromkeys([wording.signature, *same]))

    async def likeness(self, question: str, others: Sequence[str]) -> float:
        """Return the highest score among the others. Raises Unavailable if a model is."""
        return max(await self._compare(question, others), default=0)

    async def is_same(self, one: str, other: str) -> bool:
        return await self.likeness(one, [other]) >= SAME

    async def _compare(self, question: str, others: Sequence[str]) -> list[float]:
        keys = {other: digest(*sorted((question, other))) for other in others}
        scores = {other: self._scores[key] for other, key in keys.items() if key in self._scores}
        if new := [other for other in keys if other not in scores]:
            compared = await self._matcher.compare(question, new, self._meter())
            scores |= zip(new, compared, strict=True)
            self._scores.update((keys[other], scores[other]) for other in new)
            while len(self._scores) > _CACHE_SIZE:
                self._scores.popitem(last=False)
        return [scores[other] for other in others]

    async def depend_on_the_day(self, *questions: str) -> bool:
        """Whether any of them may ask something else tomorrow."""
        try:
            return any([await self._matcher.depends_on_the_day(text) for text in questions])
        except Unavailable:
            return True
