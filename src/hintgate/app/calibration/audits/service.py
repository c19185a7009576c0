import asyncio
from collections.abc import Callable, Sequence

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.calibration.audits import lists, repository, selection
from hintgate.app.calibration.audits.schemas import (
    Accepted,
    Audit,
    AuditPaging,
    AuditSelection,
    Feedback,
    ListDetail,
    ListProgress,
    QuestionList,
)
from hintgate.app.db.database import Database, now
from hintgate.app.db.paging import Page, page_of
from hintgate.app.db.tables import AuditRow, RunRow
from hintgate.app.documents.provenance import accessible_to
from hintgate.app.events.telemetry.events import Event, emit
from hintgate.app.reviews.owners.tasks import owned_fields
from hintgate.app.runs.service import Runs
from hintgate.app.runs.visibility import no_run, visible_run
from hintgate.errors import Conflict, InvalidInput, NotFound
from hintgate.text.validation import check_text
from hintgate.text.wording import as_typed


class Audits:
    def __init__(
        self, database: Database, runs: Runs, on_complaint: Callable[[Session, AuditRow], None]
    ) -> None:
        """`on_complaint` is called in the transaction that opens one."""
        self._database = database
        self._runs = runs
        self._on_complaint = on_complaint
        self._adding = asyncio.Lock()  # a list is known by when its runs were made

    async def page(self, caller: Principal, wanted: AuditPaging) -> Page[Audit]:
        """Pending audits come oldest first, and judged ones newest first."""
        caller.require(Role.REVIEWER, wanted.collection or None)
        rows, order = select(AuditRow).where(*selection.matching(caller, wanted)), AuditRow.number
        cursor, limit, newest = wanted.cursor, wanted.limit, wanted.status == "judged"

        def read(session: Session) -> Page[Audit]:
            page = page_of(session, rows, order, cursor, limit, lambda row: row, newest)
            return Page(items=_described(session, caller, page.items), next_cursor=page.next_cursor)

        return await self._database.read(read)

    async def count(self, caller: Principal, wanted: AuditSelection) -> int:
        caller.require(Role.REVIEWER, wanted.collection or None)
        return await self._database.read(lambda session: selection.count(session, caller, wanted))

    async def get(self, caller: Principal, audit_id: str) -> Audit:
        caller.require(Role.REVIEWER)
        return await self._database.read(
            lambda session: _described(session, caller, [_row(session, caller, audit_id)])[0]
        )

    async def judge(self, caller: Principal, audit_id: str, right: bool) -> Audit:
        caller.require(Role.REVIEWER)
        seen = await self._database.read(lambda session: _row(session, caller, audit_id))

        def store(session: Session) -> Audit:
            session.get(RunRow, seen.run_id)  # a decision and a complaint lock the run first too
            if (row := _row(session, caller, audit_id)).status != "pending":
                raise Conflict(f"{row.judged_by} has judged this already.", "Go on to the next.")
            repository.judge(session, row, right, caller.name)
            return _described(session, caller, [row])[0]

        return await self._database.write(store, seen.collection)

    async def ask_list(self, caller: Principal, request: QuestionList) -> Accepted:
        """Ask the distinct questions. Each draft becomes an audit, and none a review."""
        caller.require(Role.REVIEWER, request.collection)
        distinct: dict[str, str] = {}
        for number, question in enumerate(request.questions, 1):
            try:
                checked = check_text(question)
            except InvalidInput as error:
                raise InvalidInput(f"Question {number}: {error.cause}", error.remedy) from None
            distinct.setdefault(as_typed(checked), checked)

        async def ask() -> str:
            async with self._adding:
                began = now()
                await self._runs.ask_for_audit(caller, request.collection, list(distinct.values()))
                span = began, now()
            return await self._database.write(
                lambda session: lists.record(session, caller.name, request.collection, *span)
            )

        # Shielded, or a caller who left would leave a list that nobody can follow.
        return Accepted(questions=len(distinct), list_id=await asyncio.shield(ask()))

    async def newest_lists(self, caller: Principal, limit: int) -> list[ListProgress]:
        caller.require(Role.REVIEWER)
        return await self._database.read(lambda session: lists.newest(session, caller, limit))

    async def get_list(self, caller: Principal, list_id: str) -> ListDetail:
        caller.require(Role.REVIEWER)
        return await self._database.read(lambda session: lists.detail(session, caller, list_id))

    async def feedback(self, caller: Principal, run_id: str, feedback: Feedback) -> None:
        stripped = feedback.comment and feedback.comment.strip()
        comment = check_text(stripped, "comment") if stripped else None
        seen = await self._database.read(lambda session: visible_run(session, caller, run_id))

        def store(session: Session) -> None:
            run = visible_run(session, caller, run_id)
            if run.asker != caller.name and caller.role < Role.ADMIN:
                raise no_run(run_id)
            if run.status in ("running", "pending_review"):
                raise Conflict("This run has not ended yet.", "Send feedback once it has.")
            # Each kind counts once, however often the asker changes their mind.
            new = run.helpful is None
            if not feedback.helpful:
                if complaint := repository.open_complaint(session, run, comment):
                    self._on_complaint(session, complaint)
                new = complaint is not None
            if new:
                metrics = {"praise" if feedback.helpful else "complaints": 1}
                emit(session, Event("feedback", run.collection, metrics, {"run_id": run.id}))
            run.helpful = feedback.helpful

        await self._database.write(store, seen.collection)


def _described(session: Session, caller: Principal, rows: Sequence[AuditRow]) -> list[Audit]:
    owned = zip(rows, owned_fields(session, caller, rows), strict=True)
    return [Audit.model_validate(row).model_copy(update=fields) for row, fields in owned]


def _visible_to(caller: Principal) -> Select[AuditRow]:
    return select(AuditRow).where(accessible_to(caller, AuditRow.run_id, AuditRow.collection))


def _row(session: Session, caller: Principal, audit_id: str) -> AuditRow:
    if row := session.scalar(_visible_to(caller).filter_by(id=audit_id)):
        return row
    raise NotFound(f"There is no audit {audit_id[:80]!r}.", "It may have been deleted.")
