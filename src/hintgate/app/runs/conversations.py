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

_MAX_RUNS = 5
_MAX_SCANNED = 50


def history_of(
    session: Session, caller: Principal, request: Question
) -> tuple[list[Turn], list[str]]:
    """Return the earlier turns, and the runs whose text is in them.

    Only the asker's own, asked with the same groups. A withheld draft is never part of it.
    """
    if request.conversation_id is None:
        return request.history, _quoted_runs(session, caller, request) if request.history else []
    groups = request.scope(caller).groups
    runs = select(RunRow).filter_by(conversation_id=request.conversation_id, asker=caller.name)
    runs = runs.filter_by(collection=request.collection).where(readable(groups, RunRow.id))
    newest = session.scalars(runs.order_by(RunRow.created_at.desc()).limit(_MAX_RUNS))
    rows = [row for row in newest if row.scope["groups"] == groups][::-1]
    turns = [turn for row in rows for turn in _turns(for_asker(session, row))]
    return turns, [row.id for row in rows]


def _turns(run: Run) -> Sequence[Turn]:
    question = Turn(role="user", text=run.resolved_question or run.question)
    if run.status == "abstained" and not run.usage.searches:  # small talk
        return ()
    clarification = run.reason if (run.reason or "").startswith(WHICH_IS_MEANT) else None
    reply = run.answer or clarification
    return (question, Turn(role="assistant", text=reply)) if reply else (question,)


def _quoted_runs(session: Session, caller: Principal, request: Question) -> list[str]:
    """Return the runs whose answers are in the history, as a chat front end sends them back."""
    answered = select(RunRow.id, RunRow.released).filter_by(asker=caller.name, status="answered")
    latest = session.execute(answered.order_by(RunRow.created_at.desc()).limit(_MAX_SCANNED))
    history = [turn.text for turn in request.history]
    answers = {id_: draft["answer"] for id_, draft in latest if draft}
    return [id_ for id_, answer in answers.items() if any(answer in text for text in history)]
