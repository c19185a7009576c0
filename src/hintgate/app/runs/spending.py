"""Reserves a call's cost before it is made, so that concurrent calls cannot exceed the cap."""

from sqlalchemy import update
from sqlalchemy.orm import Session

from hintgate.app.db.database import Database, now
from hintgate.app.db.dialects import upsert
from hintgate.app.db.tables import SpendingRow
from hintgate.errors import OverDailyCap


class DailyLedger:
    def __init__(self, database: Database, cap: float | None) -> None:
        self._database = database
        self._cap = cap

    async def reserve(self, usd: float) -> str:
        day = now().date().isoformat()

        def add(session: Session) -> bool:
            total = SpendingRow.usd + usd
            within = None if self._cap is None else total <= self._cap
            new = upsert(session, SpendingRow).values(day=day, usd=usd)
            added = new.on_conflict_do_update(
                index_elements=["day"], set_={"usd": total}, where=within
            )
            return session.scalar(added.returning(SpendingRow.day)) is not None

        too_much = self._cap is not None and usd > self._cap
        if usd and (too_much or not await self._database.update(add)):
            raise OverDailyCap(
                f"Today's cap of ${self._cap:g} on model calls is reached.",
                "Ask again after midnight UTC, or raise HINTGATE_DAILY_COST_USD.",
            )
        return day

    async def correct(self, day: str, usd: float) -> None:
        change = update(SpendingRow).filter_by(day=day).values(usd=SpendingRow.usd + usd)
        once = iter([change])  # a refund that was repeated would let spending pass the cap
        if usd:
            await self._database.update(lambda session: [*map(session.execute, once)])

    async def today(self) -> float:
        row = await self._database.read(lambda db: db.get(SpendingRow, now().date().isoformat()))
        return row.usd if row else 0.0
