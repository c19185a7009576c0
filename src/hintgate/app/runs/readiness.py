"""Whether this process could take a question now."""

import asyncio

from sqlalchemy import false, update
from sqlalchemy.orm import Session

from hintgate.app.db.database import Database
from hintgate.app.db.tables import DocumentRow, ReviewRow, RunRow
from hintgate.app.runs.gate import Gatekeeper
from hintgate.app.runs.warm_up import WarmUp
from hintgate.app.runs.worker import Worker
from hintgate.errors import Unavailable

SECONDS = 3.0

_NO_COLLECTION = "readiness probe"


class Readiness:
    def __init__(
        self, database: Database, gatekeeper: Gatekeeper, warm_up: WarmUp, worker: Worker
    ) -> None:
        self._database = database
        self._gatekeeper = gatekeeper
        self._warm_up = warm_up
        self._worker = worker
        self._probe: asyncio.Task[str | Unavailable] | None = None
        self._waiting_for = ""

    async def checkpoint(self) -> str:
        """Return the scorer's checkpoint, or raise what keeps this process from being ready."""
        if self._worker.draining:
            raise Unavailable("This replica is stopping.", "Use another.")
        if not self._warm_up.done:
            raise Unavailable("The models are still being fetched or loaded.", "Try again shortly.")
        if self._probe is None or self._probe.done():  # probes that hang must not pile up
            self._probe = asyncio.create_task(self._try_everything())
        probe = self._probe
        await asyncio.wait([probe], timeout=SECONDS)
        if not probe.done():
            raise Unavailable(
                f"{self._waiting_for} has not answered for {SECONDS:g} seconds.",
                "Try again shortly. If it persists, see the service's log.",
            )
        if isinstance(result := probe.result(), Unavailable):
            raise result
        return result

    async def _try_everything(self) -> str | Unavailable:
        try:
            self._waiting_for = "The database"
            await self._database.write(_write_nothing)
            self._waiting_for = "The index"
            await asyncio.to_thread(self._gatekeeper.agent.corpus.index.embedder, _NO_COLLECTION)
            self._waiting_for = "The scorer"
            return await self._gatekeeper.scorer_checkpoint()
        except Unavailable as error:  # returned, since nobody may be waiting any more
            return error


def _write_nothing(session: Session) -> None:
    """Fail or wait as a real write would, where the database is read-only or a table is locked."""
    for table in (RunRow, ReviewRow, DocumentRow):
        session.connection().execute(update(table).where(false()).values(status=table.status))
