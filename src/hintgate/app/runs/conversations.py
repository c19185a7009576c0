"""The earlier turns of a conversation are its earlier runs."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, and_, or_, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db.tables import RunRow
from hintgate.app.documents.provenance import readable
from hintgate.app.runs.reasons import SMALL_TALK
from hintgate.app.runs.schemas import Question, Run
from hintgate.app.runs.views import all_for_asker
from hintgate.app.runs.visibility import no_run
from hintgate.errors import InvalidInput
from hintgate.graph.policy import WHICH_IS_MEANT, Turn

_MAX_RUNS = 5
_MAX_SCANNED = 50


def history_of(
    session: Session, caller: Principal, request: Question, thread: Sequence[str] = ()
) -> tuple[list[Turn], list[str]]:
    """Return the earlier turns, and the runs whose text is in them.

    Only the asker's own or the `thread`'s, asked with the same groups. A withheld draft is never
    part of it.
    """
    groups = request.scope(caller).groups
    if thread:
        shown = RunRow.id.in_(thread) & (RunRow.collection == request.collection)
        rows = _newest(session, shown, groups)
    elif request.follows is not None:
        rows = _chain(session, _followed(session, caller, request), groups)
    elif request.conversation_id is not None:
        turns = _turns_of(caller.name, request.collection, request.conversation_id)
        rows = _newest(session, turns, groups)
    else:
        return request.history, _quoted_runs(session, caller, request) if request.history else []
    runs = all_for_asker(session, rows[::-1])
    return [turn for run in runs.values() for turn in _turns(run)], list(runs)


def conversation_for(session: Session, caller: Principal, request: Question) -> str | None:
    """Return the conversation that a question joins. A lone run lends its id to a new one."""
    if request.follows is None:
        return request.conversation_id
    followed = _followed(session, caller, request)
    return followed.conversation_id or followed.id


def in_conversation_of(run: RunRow) -> ColumnElement[bool]:
    return _turns_of(run.asker, run.collection, run.conversation_id or run.id)


def _turns_of(asker: str, collection: str, conversation: str) -> ColumnElement[bool]:
    lone = and_(RunRow.id == conversation, RunRow.conversation_id.is_(None))
    named = or_(RunRow.conversation_id == conversation, lone)
    return and_(named, RunRow.asker == asker, RunRow.collection == collection)


def _followed(session: Session, caller: Principal, request: Question) -> RunRow:
    run = session.get(RunRow, request.follows)
    if run is None or run.asker != caller.name:
        raise no_run(request.follows or "")
    if run.collection != request.collection:
        raise InvalidInput(
            f"The run that this follows was asked in the collection {run.collection!r}.",
            "Name that collection, or leave out follows.",
        )
    if request.conversation_id not in (None, run.conversation_id or run.id):
        raise InvalidInput(
            "The run that this follows is of another conversation.", "Leave out conversation_id."
        )
    return run


def _chain(session: Session, last: RunRow, groups: list[str] | None) -> list[RunRow]:
    """Return the run and those that it followed in turn, newest first.

    It ends at one that may not be used, or the question would be joined to the turn before that.
    """
    rows: list[RunRow] = []
    turns, wanted = in_conversation_of(last), last.id
    while len(rows) < _MAX_RUNS and (found := _newest(session, RunRow.id == wanted, groups)):
        rows.append(row := found[0])
        if row.follows is None:  # so it followed whatever was newest at the time
            rows += _newest(session, turns & (RunRow.created_at < row.created_at), groups)
            break
        wanted = row.follows
    return rows[:_MAX_RUNS]


def _newest(session: Session, where: ColumnElement[bool], groups: list[str] | None) -> list[RunRow]:
    runs = select(RunRow).where(where, readable(groups, RunRow.id))
    newest = session.scalars(runs.order_by(RunRow.created_at.desc()).limit(_MAX_RUNS))
    return [row for row in newest if row.scope["groups"] == groups]


def _turns(run: Run) -> Sequence[Turn]:
    question = Turn(role="user", text=run.resolved_question or run.question)
    if run.status == "abstained" and run.reason == SMALL_TALK:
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
    quoted = [id_ for id_, answer in answers.items() if any(answer in text for text in history)]
    # A writer locks what it loads, so an erasure of these waits, and then finds the new run.
    return [row.id for row in session.scalars(select(RunRow).where(RunRow.id.in_(quoted)))]
