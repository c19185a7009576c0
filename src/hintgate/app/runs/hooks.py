"""What a run triggers in the features above it. The bootstrap connects them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy.orm import Session

from hintgate.app.db.tables import AnswerRow, RunRow
from hintgate.app.runs.release import Candidate
from hintgate.graph.policy import Draft
from hintgate.graph.state import Hold, State


class SavedAnswers(Protocol):
    def find(self, session: Session, run: RunRow) -> AnswerRow | None: ...

    async def examine(self, run: RunRow, saved: AnswerRow) -> Candidate | Hold | None:
        """Return it screened, a hold if a reviewer must decide, or None to answer afresh."""


@dataclass(frozen=True)
class Hooks:
    """Each is called inside the transaction that stops the run."""

    on_first_stop: Callable[[Session, RunRow, State], None]
    on_escalation: Callable[[Session, RunRow, State], str]
    """Returns the id of the review."""
    on_release: Callable[[Session, RunRow, State, Draft], None]
    on_no_answer: Callable[[Session, RunRow, State], None]
