"""Refuses a question while too many are unfinished, inside the caller's transaction."""

import random
from dataclasses import dataclass

from sqlalchemy import and_, bindparam, exists, func, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal
from hintgate.app.db import locks
from hintgate.app.db.tables import CollectionRow, RunRow
from hintgate.app.documents.collection_repository import require_collection
from hintgate.corpus.documents import check_name
from hintgate.errors import Busy

_RETRY_SECONDS = (5, 15)  # spread, so that rejected callers do not all come back at once
_NEARLY_FULL = 50  # places left, from which writers take turns so as not to overshoot
_RUNNING = and_(RunRow.status == "running", RunRow.lane == bindparam("lane"))
_UNFINISHED = select(func.count()).where(_RUNNING)
_QUEUE = _UNFINISHED.add_columns(
    func.count().filter(RunRow.leased_until.is_(None)),
    exists().where(CollectionRow.name == bindparam("collection")),
)


@dataclass(frozen=True)
class Queue:
    lane: str
    unfinished: int
    waiting: int
    """Those that no worker has taken."""

    def require_room(self, session: Session, limit: int) -> None:
        unfinished = self.unfinished
        if limit - _NEARLY_FULL < unfinished <= limit:
            locks.hold(session, f"queue {self.lane}")
            unfinished = session.scalar(_UNFINISHED, {"lane": self.lane}) or 0
        if unfinished > limit:
            raise Busy("Too many questions are waiting.", random.randint(*_RETRY_SECONDS))


def queue_of(session: Session, caller: Principal, collection: str, lane: str) -> Queue:
    """Raises NotFound if there is no such collection, which the same statement finds out."""
    check_name(collection)
    given = {"lane": lane, "collection": collection}
    unfinished, waiting, known = session.connection().execute(_QUEUE, given).one()
    if not known:
        require_collection(session, collection, caller)
    return Queue(lane, unfinished, waiting)
