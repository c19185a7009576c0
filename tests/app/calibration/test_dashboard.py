from datetime import timedelta

import pytest

from hintgate.app.db.database import Database, now
from hintgate.app.db.tables import ReviewRow
from hintgate.app.events.telemetry.events import Event, emit
from tests.app.reviewing import ask, backdate, decide, items, judge
from tests.standins import DOUBTFUL, SURE, UNSUPPORTED, Script

pytestmark = pytest.mark.usefixtures("either_database")


async def figures(api, **query):
    return (await api.get("/dashboard", params=query)).json()


@pytest.mark.parametrize("settings", [{"audit_rate": 1}])
async def test_the_figures_follow_what_happened(api, services, scorer):
    scorer.verdicts = Script(SURE, SURE, DOUBTFUL, UNSUPPORTED)
    _, _, doubtful, _ = [await ask(api) for _ in range(4)]
    await ask(api, "Where can visitors park?", strategy="one-shot")
    for audit, right in zip(await items(api, "/audits"), (True, False, False, False), strict=True):
        await judge(api, audit, right)
    await backdate(services, ReviewRow.created_at, minutes=10)
    await decide(api, doubtful, action="approve")
    await ask(api)
    total = (await figures(api, period="24h"))["total"]
    counts = {"runs": 6, "answered": 2, "escalated": 2, "abstained": 1, "reused": 1, "failed": 0}
    rates = {"hint_rate": 1 / 6, "check_failure_rate": 1 / 4, "reuse_rate": 1 / 6}
    audited = {"audited": 2, "audited_error": 0.5}  # of those that the gate released
    assert total.items() >= {**counts, **rates, **audited, "queue_depth": 1}.items()
    interval = total["audited_error_low"], total["audited_error_high"]
    assert interval == pytest.approx((0.0945, 0.9055), abs=1e-4)
    assert 300 < total["decision_seconds"] <= 900
    nothing = (await figures(api, collection="other"))["total"]
    assert (nothing["runs"], nothing["audited_error"], nothing["queue_depth"]) == (0, None, 0)


async def test_days_are_told_apart_and_drift_is_against_the_period_before(api, services, pending):
    def history(session):
        for days, score in ((3, 0.35), (10, 0.85)):
            for _ in range(40):
                metrics = {"runs": 1, "answer_score": score, "cost_usd": 0.5}
                emit(session, Event("run", "default", metrics, at=now() - timedelta(days=days)))

    await services[Database].write(history)
    week, month = await figures(api), await figures(api, period="30d")
    assert [point["runs"] for point in week["points"]] == [0, 0, 0, 40, 0, 0, 1]
    assert [point["queue_depth"] for point in week["points"]] == [0] * 6 + [1]
    assert (week["total"]["cost_usd"], month["total"]["cost_usd"]) == (20, 40)
    assert (week["drift"] > 1, month["drift"]) == (True, None)
