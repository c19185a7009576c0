"""Keeps the gaps up to date, inside the transaction that ends a run."""

import json

from sqlalchemy import delete
from sqlalchemy.orm import Session

from hintgate.app.answers.records import signature_of
from hintgate.app.database import now
from hintgate.app.gaps.tables import GapRow
from hintgate.corpus.documents import digest
from hintgate.graph.state import State


def question_group(state: State) -> str:
    """The same for runs that one answer would serve."""
    asked = signature_of(_asked(state), state.scope)
    return digest(state.collection, asked, json.dumps(state.scope.groups))


def widen(session: Session, state: State, run_id: str) -> None:
    if (row := session.get(GapRow, gap_id := question_group(state))) is None:
        row = GapRow(id=gap_id, collection=state.collection, question=_asked(state), times=0)
        session.add(row)
    row.times, row.last_asked_at, row.run_id = row.times + 1, now(), run_id
    row.scope = state.scope.model_dump(mode="json")


def close(session: Session, state: State) -> None:
    session.execute(delete(GapRow).filter_by(id=question_group(state)))


def _asked(state: State) -> str:
    """Not its translation: a saved answer is looked up by the asker's own words."""
    return state.standalone if state.history else state.question
