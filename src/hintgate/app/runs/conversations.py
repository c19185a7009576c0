"""The earlier turns of a conversation are its earlier runs."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db.tables import RunRow
from hintgate.app.documents.provenance import readable
from hintgate.app.runs.schemas import Question, Run
from hintgate.app.runs.views import for_asker
from hintgate.graph.policy import WHICH_IS_MEANT, Turn

_RUNS = 5
_LOOKED_THROUGH = 50


def history_of(
    session: Session, caller: Principal, asked: Question
) -> tuple[list[Turn], list[str]]:
    """The turns, and the runs whose text is in them.

    Only the asker's own, asked with the same groups. A withheld draft is never part of it.
    """
    if asked.conversation_id is None:
        return asked.history, _repeated(session, caller, asked) if asked.history else []
    groups = asked.scope(caller).groups
    same = select(RunRow).filter_by(conversation_id=asked.conversation_id, asker=caller.name)
    same = same.filter_by(collection=asked.collection).where(readable(groups, RunRow.id))
    newest = session.scalars(same.order_by(RunRow.created_at.desc()).limit(_RUNS))
    rows = [row for row in newest if row.scope["groups"] == groups][::-1]
    turns = [turn for row in rows for turn in _turns(for_asker(session, row))]
    return turns, [row.id for row in rows]


def _turns(run: Run) -> Sequence[Turn]:
    asked = Turn(role="user", text=run.resolved_question or run.question)
    if run.status == "abstained" and not run.usage.searches:  # small talk
        return ()
    asks_back = run.reason if (run.reason or "").startswith(WHICH_IS_MEANT) else None
    said = run.answer or asks_back
    return (asked, Turn(role="assistant", text=said)) if said else (asked,)


def _repeated(session: Session, caller: Principal, asked: Question) -> list[str]:
    """A chat front end sends our own answers back."""
    answered = select(RunRow.id, RunRow.released).filter_by(asker=caller.name, status="answered")
    latest = session.execute(answered.order_by(RunRow.created_at.desc()).limit(_LOOKED_THROUGH))
    said = [turn.text for turn in asked.history]
    return [id_ for id_, x in latest if x and any(x["answer"] in text for text in said)]
