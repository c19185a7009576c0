"""Decides whether a saved answer may be given to a run. Models are called between transactions."""

import logging
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sqlalchemy import Select, exists, update

from hintgate.app.auth.principal import Principal
from hintgate.app.db.database import Database, now
from hintgate.app.db.signatures import Wording
from hintgate.app.db.tables import AnswerRow, GapRow, QuestionRow, RunRow
from hintgate.app.documents.provenance import accessible_to
from hintgate.app.reviews.answers import repository
from hintgate.app.reviews.answers.backing import BackingCheck
from hintgate.app.reviews.answers.contradiction import Contradictions
from hintgate.app.reviews.questions.matching import Match, Questions
from hintgate.app.reviews.questions.repository import asked_by_a_run
from hintgate.app.runs.release import Candidate, screen
from hintgate.app.runs.verdicts.holds import Holds
from hintgate.app.runs.verdicts.repository import questions_refused
from hintgate.app.runs.wordings import first_wording, wording_of
from hintgate.corpus.attributes import Scope
from hintgate.errors import StorageFailure, Unavailable
from hintgate.graph.policy import Citation
from hintgate.graph.state import Hold, State
from hintgate.graph.thread import Stop
from hintgate.text.wording import as_typed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reuse:
    database: Database
    questions: Questions
    holds: Holds
    backing: BackingCheck
    contradictions: Contradictions
    max_age: timedelta

    async def saved_answer(self, run: RunRow, state: State | None) -> Candidate | Hold | None:
        if not self.max_age or run.review_id or run.audit == "list":
            return None
        scope = Scope(**run.scope)
        if state is None:
            return None if run.follow_up else await self._examined(first_wording(run), scope)
        if state.small_talk:
            return None
        wording, alone = wording_of(run, state), Wording.of(run.collection, state.standalone, scope)
        found = await self._examined(wording, scope)
        if found is None and run.follow_up and wording != alone:
            # It was not restated. If the earlier turns led to the very same answer, it needed none.
            found, draft = await self._examined(alone, scope), state.best and state.best.draft
            same = isinstance(found, Candidate) and draft and found.draft.answer == draft.answer
            return found if same else None
        return found

    async def unanswered(self, run: RunRow, stop: Stop) -> Sequence[str]:
        if stop.state.small_talk or run.audit == "list":
            return []
        gap = exists().where(GapRow.signature == QuestionRow.signature)
        among = asked_by_a_run("pending_review", "rejected") | gap if stop.waiting else gap
        return await self.questions.same(wording_of(run, stop.state), among)

    async def suggestion(
        self, reviewer: Principal, wording: Wording, scope: Scope
    ) -> AnswerRow | None:
        """Return the likeliest answer that both the reviewer and the asker may have."""
        answers = repository.usable(wording.collection, scope, now() - self.max_age)
        answers = answers.where(accessible_to(reviewer, AnswerRow.id, AnswerRow.collection))
        # A follow-up that was not restated may mean what its words do alone.
        for asked in dict.fromkeys([wording, Wording.of(wording.collection, wording.text, scope)]):
            async for match, saved in self._candidates(asked, scope, answers):
                if isinstance(await self._checked(asked, scope, match, saved), Candidate):
                    return saved
        return None

    async def _examined(self, wording: Wording, scope: Scope) -> Candidate | Hold | None:
        answers = repository.usable(wording.collection, scope, now() - self.max_age)
        async for match, saved in self._candidates(wording, scope, answers):
            if not match.same:
                break
            if found := await self._checked(wording, scope, match, saved):
                return found
        return None

    async def _checked(
        self, wording: Wording, scope: Scope, match: Match, saved: AnswerRow
    ) -> Candidate | Hold | None:
        """Return it screened, a hold if new text speaks against it, or None if it does not fit."""
        try:
            if not await self._fits(wording, scope, match, saved):
                return None
            screened = await screen(self.holds, Candidate.of_saved(saved, scope), match.text)
        except StorageFailure:
            raise
        except Unavailable as error:
            log.warning("A saved answer could not be checked, and is not given: %s", error.cause)
            return None
        if isinstance(screened, Hold):
            await self._update(saved, retired="An answer like it was judged wrong.")
            return None
        return await self.contradictions.hold(saved, scope) or screened

    async def _candidates(
        self, wording: Wording, scope: Scope, answers: Select[AnswerRow]
    ) -> AsyncIterator[tuple[Match, AnswerRow]]:
        """Yield those whose quotes still hold, likeliest first."""
        async for match in self.questions.matches(wording, repository.answered_by(answers)):
            to_it = answers.filter_by(signature=match.signature)
            current = partial(repository.first_current, answers=to_it, scope=scope)
            saved, changed = await self.database.read(current)
            if changed:
                follow = partial(repository.bring_up_to_date, changed=changed)
                await self.database.write(follow, wording.collection)
                saved, _ = await self.database.read(current)
            if saved:
                yield match, saved

    async def _fits(self, wording: Wording, scope: Scope, match: Match, saved: AnswerRow) -> bool:
        another_day = scope.as_of != Scope(**saved.scope).as_of
        if another_day and await self.questions.depend_on_the_day(*{wording.text, match.text}):
            return False
        if match.signature != wording.signature and await self._refused(wording, match, saved):
            return False
        return saved.reusable is not None or await self._is_backed(saved)

    async def _refused(self, wording: Wording, match: Match, saved: AnswerRow) -> bool:
        """Whether it was judged wrong for a question that is as near to this one as its own is."""
        refused = await self.database.read(lambda session: questions_refused(session, saved))
        if as_typed(wording.text) in map(as_typed, refused.values()):
            return True
        return await self.questions.likeness(wording.text, [*refused.values()]) >= match.score

    async def _is_backed(self, saved: AnswerRow) -> bool:
        sources = [Citation(**cited) for cited in saved.sources]
        backing = await self.backing.of(saved.question, saved.draft["answer"], sources)
        await self._update(saved, reusable=backing.whole)
        return bool(backing.whole)

    async def _update(self, saved: AnswerRow, **values: object) -> None:
        change = update(AnswerRow).filter_by(id=saved.id, retired=None).values(**values)
        await self.database.write(lambda session: session.execute(change))
