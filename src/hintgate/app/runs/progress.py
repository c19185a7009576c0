"""What a worker has stored of a run that is still on its way."""

import time
from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from hintgate.app.db.tables import RunRow
from hintgate.app.documents import provenance
from hintgate.graph.state import State

Version = tuple[str, str]
"""A document's id and version."""

_STORED_WITH_NEXT = ("retrieve", "check", "critique", "review")  # saves a write each


@dataclass
class Progress:
    quiet_until: float = 0
    """Until then its asker waits for the end, and sees no step."""
    latest: State | None = None
    recorded: set[Version] = field(default_factory=set)

    def is_due(self, followed: bool) -> bool:
        steps = self.latest.steps if self.latest else []
        wanted = followed or time.monotonic() >= self.quiet_until
        return wanted and bool(steps) and steps[-1].node not in _STORED_WITH_NEXT

    def store(self, session: Session, run: RunRow) -> None:
        if self.latest:
            record_progress(session, run, self.latest, set(self.latest.read) - self.recorded)


def record_progress(session: Session, run: RunRow, state: State, read: set[Version]) -> None:
    """Store the steps, and the documents that it has `read` since the last time."""
    provenance.record(session, run.id, run.collection, read, state.scope)
    run.resolved_question = state.standalone if state.standalone != state.question else None
    dumped = state.model_dump(mode="json", include={"steps", "usage"})
    run.steps, run.usage = dumped["steps"], dumped["usage"]
