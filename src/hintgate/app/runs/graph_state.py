"""LangGraph's saver knows nothing of leases, so each lease writes to a thread of its own."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from hintgate.app.db.database import Database
from hintgate.app.db.dialects import CONNECT_ARGS, truncate_wal
from hintgate.errors import StorageFailure

log = logging.getLogger(__name__)


def thread_of(run_id: str, lease: int) -> str:
    return f"{run_id}.{lease}"


@dataclass(frozen=True)
class GraphState:
    saver: BaseCheckpointSaver[Any]
    outages: tuple[type[Exception], ...]
    file: Path | None = None

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except self.outages as error:
            raise StorageFailure(
                f"The graph state cannot be read or saved ({type(error).__name__}).",
                "Check the database and its disk.",
            ) from error

    async def copy_thread(self, run_id: str, old: int, new: int) -> None:
        """Copy the latest checkpoint, all that a run resumes from, to the new lease's thread."""
        with self.translate_errors():
            if (saved := await self.saver.aget_tuple(_config(run_id, old))) is None:
                return
            versions = saved.checkpoint["channel_versions"]
            copy = await self.saver.aput(
                _config(run_id, new), saved.checkpoint, saved.metadata, versions
            )
            writes = saved.pending_writes or []
            for task in dict.fromkeys(task for task, _, _ in writes):
                values = [(channel, value) for owner, channel, value in writes if owner == task]
                await self.saver.aput_writes(copy, values, task)

    async def discard(self, run_id: str, lease: int) -> None:
        with self.translate_errors():
            await self.saver.adelete_thread(thread_of(run_id, lease))

    async def discard_up_to(self, run_id: str, last: int) -> None:
        for lease in range(1, last + 1):
            await self.discard(run_id, lease)

    async def purge_deleted(self) -> None:
        def truncate_log(file: Path) -> None:
            with self.translate_errors(), closing(sqlite3.connect(file, timeout=30)) as connection:
                truncate_wal(connection)

        if self.file:
            await asyncio.to_thread(truncate_log, self.file)


@asynccontextmanager
async def open_graph_state(database: Database, file: Path) -> AsyncIterator[GraphState]:
    if database.shared:
        async with _in_postgresql(database) as state:
            yield state
        return
    _discard_if_damaged(file)
    async with AsyncSqliteSaver.from_conn_string(str(file)) as saver:
        state = GraphState(saver, (sqlite3.OperationalError,), file)
        with state.translate_errors():
            await saver.conn.execute("PRAGMA secure_delete=ON")
            # A power cut may then cost a run its last steps, but never a decision or an answer.
            await saver.conn.execute("PRAGMA synchronous=NORMAL")
            await saver.setup()
        yield state


@asynccontextmanager
async def _in_postgresql(database: Database) -> AsyncIterator[GraphState]:
    import psycopg
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
    from psycopg.rows import dict_row
    from psycopg_pool import AsyncConnectionPool

    class FullSnapshotSaver(AsyncPostgresSaver):
        """Writes every channel. The library writes only changes, and ignores a failed write.

        The next checkpoint would lack those fields, and a run would resume with their defaults.
        """

        async def aput(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
            return await super().aput(config, checkpoint, metadata, checkpoint["channel_versions"])

    pool: Any = AsyncConnectionPool(
        str(database.place),
        kwargs={"autocommit": True, "row_factory": dict_row, **CONNECT_ARGS},
        min_size=0,  # so that after an outage it connects when asked, not after a long back-off
        max_size=2,  # the saver uses one at a time
        check=AsyncConnectionPool.check_connection,
        timeout=10,
        reconnect_timeout=5,
        open=False,
    )
    async with pool:
        outages = (psycopg.OperationalError, psycopg.InterfaceError, psycopg.InternalError)
        state = GraphState(saver := FullSnapshotSaver(pool), outages)
        with state.translate_errors(), ExitStack() as stack:
            await asyncio.to_thread(stack.enter_context, database.lock("graph state"))
            await saver.setup()
        yield state


def _config(run_id: str, lease: int) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_of(run_id, lease), "checkpoint_ns": ""}}


def _discard_if_damaged(graph_state: Path) -> None:
    """Set a damaged file aside. Nothing is lost: runs restart, and reviews hold their own copy."""
    try:
        with closing(sqlite3.connect(graph_state)) as connection:
            if connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
                return
    except sqlite3.OperationalError:
        raise  # locked or unreadable, which is not damage
    except sqlite3.DatabaseError:
        pass
    log.warning("%s is damaged and has been set aside", graph_state)
    for file in list(graph_state.parent.glob(f"{graph_state.name}*")):
        file.replace(file.with_name(f"damaged-{file.name}"))
