"""Who may see a run: its asker, an admin, and a reviewer if it has a review, audit or gap."""

from functools import lru_cache

from sqlalchemy import ColumnElement, Select, and_, bindparam, exists, or_, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.db.tables import AuditRow, GapRow, ReviewRow, RunRow
from hintgate.app.documents.provenance import accessible_to, has_deleted_source, within
from hintgate.app.runs.schemas import Run
from hintgate.app.runs.views import for_asker, without_deleted, without_text
from hintgate.errors import NotFound


def visible(caller: Principal) -> ColumnElement[bool]:
    """Return the condition that the caller may see a run with all its text."""
    involved = [RunRow.asker == caller.name]
    if caller.role == Role.REVIEWER:
        involved.append(RunRow.review_id.is_not(None))
        involved += [exists().where(table.run_id == RunRow.id) for table in (AuditRow, GapRow)]
    allowed = may_read(caller)
    return allowed if caller.role == Role.ADMIN else and_(or_(*involved), allowed)


def visible_run(session: Session, caller: Principal, run_id: str) -> RunRow:
    if row := session.scalar(select(RunRow).where(RunRow.id == run_id, visible(caller))):
        return row
    raise no_run(run_id)


def known(caller: Principal) -> ColumnElement[bool]:
    """Return the condition that the caller may know of a run, if only as its asker or reviewer."""
    decided = exists().where(ReviewRow.run_id == RunRow.id, ReviewRow.decided_by == caller.name)
    party = or_(RunRow.asker == caller.name, *([decided] if caller.role >= Role.REVIEWER else []))
    return or_(visible(caller), party & within(caller, RunRow.collection))


def may_read(caller: Principal) -> ColumnElement[bool]:
    """Return the condition that the caller may read all that a run drew on."""
    return accessible_to(caller, RunRow.id, RunRow.collection)


def run_as_seen_by(session: Session, caller: Principal, run_id: str) -> Run:
    """Return the run. Its asker or its reviewer gets its status even if they may not read it."""
    for row, readable, deleted in session.execute(_as_seen_by(caller), {"id": run_id}):
        if not readable:
            return without_text(row)
        return for_asker(session, row) if deleted else without_deleted(row, set())
    raise no_run(run_id)


@lru_cache(maxsize=256)  # building it takes as long as running it
def _as_seen_by(caller: Principal) -> Select[RunRow, bool, bool]:
    rows = select(RunRow, may_read(caller), has_deleted_source(RunRow.id))
    return rows.where(RunRow.id == bindparam("id"), known(caller))


def no_run(run_id: str) -> NotFound:
    return NotFound(f"There is no run {run_id[:80]!r}.", "Use the id that POST /ask returned.")
