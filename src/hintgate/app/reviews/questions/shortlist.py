"""Finds the stored wordings that are near to a question, as a rule with one statement."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Executable, Row, null, select, union_all

from hintgate.app.db.database import Database
from hintgate.app.db.signatures import Wording
from hintgate.app.db.tables import QuestionRow
from hintgate.app.reviews.questions.vectors import Loaded, Vectors
from hintgate.errors import Unavailable
from hintgate.graph.matching import Matcher

NEAR = 0.45  # a cosine, below which hardly any rewording falls
_PAGE = 500
_FEW = 8  # new wordings, which are compared without being loaded
_WORDINGS = select(QuestionRow.number, QuestionRow.signature, QuestionRow.text)

_Row = Row[*tuple[Any, ...]]
_Cosines = dict[int, float]
"""By the wordings' numbers."""


class Shortlist:
    def __init__(self, database: Database, matcher: Matcher) -> None:
        self._database = database
        self._vectors = Vectors(database, matcher)

    async def nearest(
        self, wording: Wording, among: ColumnElement[bool]
    ) -> AsyncIterator[tuple[str, str]]:
        """Yield the signature and text of those that meet `among`: its own, then the nearest.

        Its own comes even while a model is unavailable.
        """
        loaded, near = self._vectors.loaded(wording.collection), None
        with suppress(Unavailable):
            near = await self._near(loaded, wording)
        asked = set(_ranked(near or {})[:_PAGE])
        found = await self._read(_first_look(loaded, wording, among, asked))
        if own := next((row for row in found.values() if row.signature == wording.signature), None):
            yield own.signature, own.text
        new = [row for number, row in found.items() if number and number > loaded.last]
        added = None if None in found else await self._near_among(new, wording)
        if near is None or added is None:
            near = await self._near(await self._vectors.refresh(wording.collection), wording)
        ranked, asked = _ranked(near | (added or {})), asked.union(row.number for row in new)
        for start in range(0, len(ranked), _PAGE):
            page = ranked[start : start + _PAGE]
            if unasked := set(page) - asked - found.keys():
                found |= await self._read(_WORDINGS.where(QuestionRow.number.in_(unasked), among))
            for row in filter(None, map(found.get, page)):
                if row.signature != wording.signature:
                    yield row.signature, row.text

    async def _read(self, query: Executable) -> dict[int | None, _Row]:
        rows = await self._database.peek(lambda session: session.connection().execute(query).all())
        return {row.number: row for row in rows}

    async def _near(self, loaded: Loaded, wording: Wording) -> _Cosines:
        if loaded.matrix is None:
            return {}
        (vector,) = await self._vectors.embed([wording.text])
        cosines = loaded.matrix @ vector
        close = ((*loaded.keys[at], float(cosines[at])) for at in np.flatnonzero(cosines >= NEAR))
        return {number: cosine for number, kind, cosine in close if kind == wording.narrowing}

    async def _near_among(self, new: Sequence[_Row], wording: Wording) -> _Cosines | None:
        """Return None if they are too many or cannot all be read, and so have to be loaded."""
        if not (others := [row for row in new if row.signature != wording.signature]):
            return {}
        if len(others) <= _FEW:
            with suppress(Unavailable):
                texts = [wording.text, *(row.text for row in others)]
                own, *vectors = await self._vectors.embed(texts)
                cosines = zip(others, np.array(vectors) @ own, strict=True)
                return {row.number: float(cosine) for row, cosine in cosines if cosine >= NEAR}
        return None


def _first_look(
    loaded: Loaded, wording: Wording, among: ColumnElement[bool], near: Iterable[int]
) -> Executable:
    """Select its own, the near ones and a few that are new, and nulls if `loaded` is wrong."""
    wanted = _WORDINGS.where(among)
    new = wanted.filter_by(collection=wording.collection, narrowing=wording.narrowing)
    new = new.where(QuestionRow.number > loaded.last, QuestionRow.signature != wording.signature)
    return union_all(
        wanted.where((QuestionRow.signature == wording.signature) | QuestionRow.number.in_(near)),
        select(new.limit(_FEW + 1).subquery()),
        select(null(), null(), null()).where(loaded.differs),
    )


def _ranked(cosines: _Cosines) -> list[int]:
    return sorted(cosines, key=lambda number: (-cosines[number], number))
