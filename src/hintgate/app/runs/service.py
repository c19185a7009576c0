import asyncio
import uuid
from collections.abc import Callable

from sqlalchemy.orm import Session

from hintgate.app.database import Database
from hintgate.app.principal import Principal, Role
from hintgate.app.runs.records import for_asker
from hintgate.app.runs.runner import Runner
from hintgate.app.runs.schemas import Ask, Run
from hintgate.app.runs.tables import RunRow
from hintgate.app.search.service import checked_question
from hintgate.app.settings import Settings
from hintgate.errors import InvalidInput, NotFound


class Runs:
    def __init__(self, database: Database, runner: Runner, settings: Settings) -> None:
        self._database = database
        self._runner = runner
        self._settings = settings

    async def ask(self, caller: Principal, request: Ask) -> Run:
        caller.require(Role.ASKER)
        if request.stream or request.conversation_id is not None:
            raise InvalidInput(
                "This version supports neither streaming nor conversations.",
                "Leave out stream and conversation_id; poll GET /ask/{id} to follow a run.",
            )
        scope = request.scope(caller)
        question = await checked_question(self._database, request)

        def store(session: Session) -> str:
            row = RunRow(
                id=uuid.uuid4().hex,
                question=question,
                collection=request.collection,
                strategy=request.strategy or self._settings.strategy,
                budget=self._settings.budget.model_dump(),
                asker=caller.name,
                scope=scope.model_dump(mode="json"),
            )
            session.add(row)
            return row.id

        return await self.set_going(caller, store, request.wait)

    async def set_going(
        self, caller: Principal, commit: Callable[[Session], str], wait: float
    ) -> Run:
        """`commit` makes a record `running` and gives its id. Then drive that run, and wait."""

        async def commit_and_start() -> str:
            run_id = await self._database.write(commit)
            self._runner.start(run_id)
            return run_id

        # Shielded, or a caller who left in between would leave a record that nothing drives.
        run_id = await asyncio.shield(commit_and_start())
        await self._runner.wait(run_id, wait)
        return await self.get(caller, run_id)

    async def get(self, caller: Principal, run_id: str) -> Run:
        row = await self._database.read(lambda session: session.get(RunRow, run_id))
        if row is None or (row.asker != caller.name and caller.role < Role.REVIEWER):
            raise NotFound(f"There is no run {run_id[:80]!r}.", "Use the id that POST /ask gave.")
        return for_asker(row)
