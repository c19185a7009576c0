from fastapi import APIRouter

from hintgate.app.calibration.dashboard import Dashboard, Period, dashboard
from hintgate.app.db.database import Database
from hintgate.app.web.dependencies import Inject, Reviewer

router = APIRouter(tags=["quality"])


@router.get("/dashboard")
async def get_dashboard(
    database: Inject[Database],
    caller: Reviewer,
    period: Period = "7d",
    collection: str | None = None,
) -> Dashboard:
    """Quality and cost, by the hour over 24h and otherwise by the UTC day."""
    collection = collection or None
    return await database.read(lambda session: dashboard(session, caller, period, collection))
