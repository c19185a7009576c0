"""A run as a stream of events. They are derived from its row, so any can be sent again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from hintgate.app.runs.schemas import Run
from hintgate.errors import InvalidInput

_STARTED, _STEPPED, _WAITING, _ENDED = range(4)


@dataclass(frozen=True, order=True)
class Position:
    """An event's id. Later events have greater ones."""

    run_id: str
    steps: int = 0
    stage: int = -1

    @classmethod
    def parse(cls, event_id: str) -> Self:
        if match := re.fullmatch(r"([0-9a-f]{32})\.([0-9]{1,6})\.([0-3])", event_id):
            return cls(match[1], int(match[2]), int(match[3]))
        raise InvalidInput("Last-Event-ID is not an event's id.", "Send the last one received.")

    @property
    def ended(self) -> bool:
        return self.stage == _ENDED

    def __str__(self) -> str:
        return f"{self.run_id}.{self.steps}.{self.stage}"


@dataclass(frozen=True)
class Event:
    position: Position
    name: str
    data: BaseModel


class Started(BaseModel):
    id: str


def events_after(run: Run, seen: Position) -> Iterator[Event]:
    """Return the events after `seen`. Only the last has the answer, so only once released."""
    steps = len(run.steps)
    events = [Event(Position(run.id, 0, _STARTED), "started", Started(id=run.id))]
    for number, step in enumerate(run.steps, 1):
        events.append(Event(Position(run.id, number, _STEPPED), "step", step))
    if run.status == "pending_review":
        events.append(Event(Position(run.id, steps, _WAITING), "pending_review", run))
    elif run.status != "running":
        # A run that had to start again after a crash may end with fewer steps than were seen.
        events.append(Event(Position(run.id, max(steps, seen.steps), _ENDED), "result", run))
    return (event for event in events if event.position > seen)
