"""LangGraph's saver knows nothing of leases, so each lease writes to a thread of its own."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from hintgate.app.db.database import Database
from hintgate.app.db.sqlite import truncate_wal
from hintgate.app.runs.graph_saver import LatestCheckpointSaver
from hintgate.errors import StorageFailure

log = logging.getLogger(__name__)


def thread_of(run_id: str, lease: int) -> str:
    return f"{run_id}.{lease}"


@dataclass(frozen=True)
class GraphState:
    saver: BaseCheckpointSaver[Any]
    outages: tuple[type[Exception], ...] = ()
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
        await self.discard_all({run_id: last})

    async def discard_all(self, last_leases: Mapping[str, int]) -> None:
        """Discard each run's threads, up to that of the given lease."""
        runs = last_leases.items()
        threads = [thread_of(id_, lease) for id_, last in runs for lease in range(1, last + 1)]
        with self.translate_errors():
            if isinstance(self.saver, LatestCheckpointSaver):
                await self.saver.delete_threads(threads)
            else:
                for thread in threads:
                    await self.saver.adelete_thread(thread)

    async def purge_deleted(self) -> None:
        def truncate_log(file: Path) -> None:
            with self.translate_errors(), closing(sqlite3.connect(file, timeout=30)) as connection:
                truncate_wal(connection)

        if self.file:
            await asyncio.to_thread(truncate_log, self.file)
        elif isinstance(self.saver, LatestCheckpointSaver):
            await self.saver.purge_format_1()


@asynccontextmanager
async def open_graph_state(database: Database, file: Path) -> AsyncIterator[GraphState]:
    if database.shared:
        yield GraphState(LatestCheckpointSaver(database))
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
