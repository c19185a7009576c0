"""Reserves a call's cost before it is made, so that concurrent calls cannot exceed the cap."""

from sqlalchemy import update
from sqlalchemy.orm import Session

from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import SpendingRow
from hintgate.errors import OverDailyCap


class DailyLedger:
    def __init__(self, database: Database, cap: float | None) -> None:
        self._database = database
        self._cap = cap

    async def reserve(self, usd: float) -> str:
        day = now().date().isoformat()

        def add(session: Session) -> None:
            if (row := session.get(SpendingRow, day)) is None:
                session.add(row := SpendingRow(day=day, usd=0))
            if self._cap is not None and row.usd + usd > self._cap:
                raise OverDailyCap(
                    f"Today's cap of ${self._cap:g} on model calls is reached.",
                    "Ask again after midnight UTC, or raise HINTGATE_DAILY_COST_USD.",
                )
            row.usd += usd

        if usd:
            await self._database.write(add)
        return day

    async def correct(self, day: str, usd: float) -> None:
        change = update(SpendingRow).filter_by(day=day).values(usd=SpendingRow.usd + usd)
        if usd:
            await self._database.write(lambda session: session.execute(change))

    async def today(self) -> float:
        row = await self._database.read(lambda db: db.get(SpendingRow, now().date().isoformat()))
        return row.usd if row else 0.0
