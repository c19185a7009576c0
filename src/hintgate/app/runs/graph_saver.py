"""LangGraph's checkpoints in the service's own database, one row for each thread.

LangGraph's saver for PostgreSQL keeps every step, a row for each field, on connections of its own
that have no time limits. A run only ever resumes from its latest step.
"""

from collections.abc import Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.checkpoint.serde.types import INTERRUPT
from sqlalchemy import bindparam, column, delete, func, select, table
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from hintgate.app.db import locks
from hintgate.app.db.database import Database
from hintgate.app.db.tables import GraphCheckpointRow, RunRow
from hintgate.app.runs.leases import LeaseLost

_FORMAT_1_TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
_COLUMNS = list(GraphCheckpointRow.__table__.columns)
_OF_THREAD = GraphCheckpointRow.thread == bindparam("thread")
_LOAD = select(GraphCheckpointRow.encoding, GraphCheckpointRow.content).where(_OF_THREAD)
_DELETE = delete(GraphCheckpointRow).where(GraphCheckpointRow.thread.in_(bindparam("threads")))
_FENCED = select(*(bindparam(one.key, type_=one.type) for one in _COLUMNS)).where(
    RunRow.id == bindparam("run"), RunRow.lease == bindparam("lease"), RunRow.status == "running"
)
_INSERT = insert(GraphCheckpointRow).from_select(_COLUMNS, locks.shared(_FENCED, RunRow))
_STORE = _INSERT.on_conflict_do_update(
    index_elements=[GraphCheckpointRow.thread],
    set_={"encoding": _INSERT.excluded.encoding, "content": _INSERT.excluded.content},
).returning(GraphCheckpointRow.thread)


class LatestCheckpointSaver(BaseCheckpointSaver[int]):
    """For a graph that runs one node at a time, on threads that are named for a lease."""

    def __init__(self, database: Database) -> None:
        super().__init__()
        self._database = database

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread = config["configurable"]["thread_id"]
        saved = await self._database.peek(lambda session: self._load(session, thread))
        if saved is None:
            return None
        checkpoint, writes = saved["checkpoint"], [tuple(write) for write in saved["writes"]]
        return CheckpointTuple(_at(thread, checkpoint), checkpoint, saved["metadata"], None, writes)

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread = config["configurable"]["thread_id"]
        if metadata["source"] != "input":  # which holds no state yet
            saved = {"checkpoint": checkpoint, "metadata": metadata, "writes": []}
            await self._database.write(lambda session: self._store(session, thread, saved))
        return _at(thread, checkpoint)

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        """Store an interrupt. A node's other results are in the checkpoint that follows at once."""
        thread = config["configurable"]["thread_id"]
        interrupts = [(task_id, name, value) for name, value in writes if name == INTERRUPT]

        def add(session: Session) -> None:
            saved = self._load(session, thread)
            if saved and saved["checkpoint"]["id"] == config["configurable"]["checkpoint_id"]:
                self._store(session, thread, saved | {"writes": interrupts})

        if interrupts:
            await self._database.write(add)

    async def adelete_thread(self, thread_id: str) -> None:
        await self.delete_threads([thread_id])

    async def delete_threads(self, threads: Sequence[str]) -> None:
        if threads:
            named = {"threads": threads}
            await self._database.update(lambda db: db.connection().execute(_DELETE, named))

    async def purge_format_1(self) -> None:
        """Delete what replicas of format 1 stored while they were being replaced."""

        def purge(session: Session) -> None:
            for name in _FORMAT_1_TABLES:
                if session.scalar(select(func.to_regclass(name))):
                    threads = column("thread_id").regexp_match("^[0-9a-f]{32}[.][0-9]+$")
                    session.execute(delete(table(name)).where(threads))

        await self._database.write(purge)

    def _load(self, session: Session, thread: str) -> dict[str, Any] | None:
        row = session.connection().execute(_LOAD, {"thread": thread}).first()
        return self.serde.loads_typed((row.encoding, row.content)) if row else None

    def _store(self, session: Session, thread: str, saved: dict[str, Any]) -> None:
        encoding, content = self.serde.dumps_typed(saved)
        run, _, lease = thread.partition(".")
        values = {"thread": thread, "encoding": encoding, "content": content}
        if not session.connection().scalar(_STORE, values | {"run": run, "lease": int(lease)}):
            raise LeaseLost  # perhaps to an erasure, which this would undo


def _at(thread: str, checkpoint: Checkpoint) -> RunnableConfig:
    place = {"thread_id": thread, "checkpoint_ns": "", "checkpoint_id": checkpoint["id"]}
    return {"configurable": place}
