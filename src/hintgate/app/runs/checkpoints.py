"""Has the scorer use the checkpoint named in the database, so a promotion needs no restart."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from hintgate.app.db.database import Database
from hintgate.app.db.tables import CheckpointRow
from hintgate.errors import DamagedCheckpoint
from hintgate.reward import checkpoint
from hintgate.reward.checkpoint import Checkpoint

_PROMOTED = select(CheckpointRow).filter_by(rolled_back=False).order_by(CheckpointRow.number.desc())


@dataclass(frozen=True)
class Checkpoints:
    """How to load the base checkpoint, and to have the scorer use another."""

    load_base: Callable[[], Checkpoint]
    adopt: Callable[[Checkpoint | None], None]
    """None goes back to the scorer's own."""


class PromotedCheckpoint:
    def __init__(self, database: Database, checkpoints: Checkpoints) -> None:
        self.database = database
        self._checkpoints = checkpoints
        self._lock = asyncio.Lock()
        self._adopted: Checkpoint | None = None

    @cached_property
    def base(self) -> Checkpoint:
        return self._checkpoints.load_base()

    def in_use(self, session: Session) -> CheckpointRow | None:
        rows = session.scalars(_PROMOTED)
        return next((row for row in rows if row.base == self.base.version), None)

    def version(self, session: Session) -> str:
        return row.version if (row := self.in_use(session)) else self.base.version

    def is_adopted(self, session: Session) -> bool:
        """Whether the scorer has the one in use, so that `refresh` would change nothing."""
        row = self.in_use(session)
        return (row and row.version) == (self._adopted and self._adopted.version)

    async def refresh(self) -> Checkpoint | None:
        def read(session: Session) -> Checkpoint | None:
            if (row := self.in_use(session)) is None:
                return None
            if self._adopted and self._adopted.version == row.version:
                return self._adopted
            try:
                return checkpoint.unpack(row.manifest, row.arrays)
            except ValueError as error:
                raise DamagedCheckpoint(
                    f"The promoted checkpoint {row.version} cannot be used: {error}.",
                    "Run `hintgate checkpoints rollback`.",
                ) from None

        async with self._lock:
            if (wanted := await self.database.read(read)) is not self._adopted:
                self._checkpoints.adopt(wanted)
                self._adopted = wanted
            return wanted
