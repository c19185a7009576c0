"""Two replicas on one PostgreSQL. One is held before its commit, and the other races it."""

import asyncio
from functools import partial

import pytest
from sqlalchemy import select

from hintgate.app.calibration.certificates import repository as certificates
from hintgate.app.db.database import Database
from hintgate.app.db.signatures import Wording
from hintgate.app.db.tables import (
    AnswerRow,
    AuditRow,
    CertificateRow,
    DeliveryRow,
    GapRow,
    QuestionRow,
    ReviewRow,
)
from hintgate.app.events.journal import record_entry
from hintgate.app.maintenance.background import BackgroundWork
from hintgate.app.reviews.questions.repository import forget_unused, remember
from hintgate.app.runs.worker import Worker
from hintgate.app.slack.repository import poll
from hintgate.corpus.attributes import Scope
from hintgate.errors import Conflict
from tests.app.reviewing import ask, backdate, decide, items, judge, put
from tests.app.reviews.test_sharing import SAME, now
from tests.races import held_before_commit
from tests.standins import DOUBTFUL, JUNK, QUESTION, SURE, Script

LEAVE = "Employees get 27 days of annual leave."
ALONE = {"action": "reject", "reuse": False}


@pytest.fixture
async def pair(replica):
    """Both replicas, which doubt every draft."""
    both = [await replica(review_overdue="reject") for _ in range(2)]
    await put(both[0], "leave", LEAVE)
    expect(both, DOUBTFUL)
    return both


def expect(replicas, verdict):
    for api in replicas:
        api.scorer.verdicts = Script(verdict)


async def race(api, statement, first, second):
    """Return the results of both. The second starts while the first has yet to commit."""
    async with held_before_commit(api, statement) as held:
        earlier = await held.start(first)
        later = await held.race(second)
        assert not later.done(), "it did not wait"
    return await earlier, await later


async def ask_together(api, count):
    return await asyncio.gather(*(ask(api) for _ in range(count)))


async def stored(api, query):
    return await api.services[Database].read(lambda session: session.scalars(query).all())


async def test_of_two_reviewers_one_wins_and_the_other_is_refused(pair):
    one, other = pair
    for wording in (None, QUESTION, SAME):
        first = await ask(one, groups=[str(wording)])
        second = await ask(other, wording, groups=[str(wording)]) if wording else first
        approval = decide(one, first, "ann", action="approve")
        rejection = decide(other, second, "bob", **ALONE)
        won, lost = await race(one, "UPDATE reviews", approval, rejection)
        assert (won.json()["status"], lost.status_code) == ("answered", 409)
        assert "by ann" in lost.json()["cause"]
        assert (await now(other, second))["short_answer"] == "27 days"
        (saved,) = await items(one, "/answers")
        await one.delete(f"/answers/{saved['id']}")


async def test_a_deadline_skips_what_is_being_decided_and_refuses_what_comes_too_late(pair):
    one, other = pair
    deadlines = other.services[BackgroundWork].deadlines
    in_time = await ask(one)
    await backdate(one.services, ReviewRow.created_at, days=400)
    async with held_before_commit(one, "UPDATE reviews") as held:
        approval = await held.start(decide(one, in_time, action="approve", reuse=False))
        assert (await held.race(deadlines.sweep())).done()
    assert (await approval).json()["status"] == "answered"

    late = await ask(one)
    await backdate(one.services, ReviewRow.created_at, days=400)
    approval = decide(one, late, action="approve")
    _, refused = await race(other, "UPDATE reviews", deadlines.sweep(), approval)
    assert refused.status_code == 409
    assert (await now(other, late))["status"] == "rejected"


@pytest.mark.parametrize("deleted", [False, True])
async def test_a_draft_whose_source_is_just_changing_cannot_be_approved(pair, deleted):
    one, other = pair
    run = await ask(one)
    change = one.delete("/documents/leave") if deleted else put(one, "leave", "Now it is 30 days.")
    _, refused = await race(one, "UPDATE documents", change, decide(other, run, action="approve"))
    assert refused.status_code == 409
    assert await stored(one, select(AnswerRow)) == []


async def test_an_erasure_finds_the_answer_that_is_just_being_saved(pair):
    one, other = pair
    run, quote = await ask(one), {"document_id": "leave", "quote": LEAVE}
    edit = decide(one, run, action="edit", answer=LEAVE, citations=[quote], reuse=True)
    erasure = other.post("/erasures", json={"document_id": "leave"})
    _, erased = await race(one, "INSERT INTO answers", edit, erasure)
    assert erased.json()["runs"] == 1
    assert await stored(one, select(AnswerRow)) == []
    assert "27" not in str(await stored(one, select(ReviewRow.decision)))
    assert (await now(one, run))["answer"] in (None, "[erased]")


async def test_an_answer_is_taken_back_from_an_asker_who_is_just_getting_it(pair):
    one, other = pair
    await decide(one, await ask(one), action="approve")
    (saved,) = await items(one, "/answers")
    withdrawal = other.post(f"/answers/{saved['id']}/withdraw")
    run, _ = await race(one, "reused_from=", ask(one, wait=0), withdrawal)
    assert (await now(one, run))["answer"] is None


async def test_an_answer_that_is_just_being_retired_is_not_given(pair):
    one, other = pair
    await decide(one, await ask(one), action="approve")
    (saved,) = await items(one, "/answers")
    _, run = await race(one, "UPDATE answers", one.delete(f"/answers/{saved['id']}"), ask(other))
    assert (run["status"], run["reused_from"]) == ("pending_review", None)


@pytest.mark.parametrize("table", ["flags", "verdicts"])
async def test_nothing_is_released_past_a_flag_or_a_verdict_that_is_just_given(pair, table):
    one, other = pair
    expect(pair, SURE)
    await one.post(f"/ask/{(await ask(one))['id']}/feedback", json={"helpful": False})
    (complaint,) = await items(one, "/audits")
    against = one.put("/flags/leave") if table == "flags" else judge(one, complaint, right=False)
    _, run = await race(one, f"INSERT INTO {table}", against, ask(other))
    assert run["status"] == "pending_review"


async def test_simultaneous_askers_get_one_topic_one_notification_and_one_claim(pair):
    one, other = pair
    first, _ = await race(one, "INSERT INTO reviews", ask(one), ask_together(other, 4))
    claim = other.post(f"/reviews/{first['review_id']}/claim")
    await race(one, "INSERT INTO reviews", ask(one, SAME), claim)
    assert len(set(await stored(one, select(ReviewRow.topic)))) == 1
    assert await stored(one, select(DeliveryRow.event)) == ["review.opened"]
    assert await stored(one, select(ReviewRow.claimed_by)) == ["local"] * 6


async def test_an_answer_reaches_an_asker_who_is_just_being_counted_in_its_gap(pair):
    one, other = pair
    expect(pair, JUNK)
    await race(one, "INSERT INTO gaps", ask(one), ask_together(other, 4))
    (gap,) = await items(one, "/gaps")
    assert gap["times"] == 5
    answer = other.post(f"/gaps/{gap['id']}/answer", json={"answer": "Ask your manager."})
    run, _ = await race(one, "UPDATE gaps", ask(one, wait=0), answer)
    assert (await now(one, run))["answer"] == "Ask your manager."
    assert await items(one, "/gaps") == []


async def test_a_wording_that_comes_into_use_is_not_forgotten(replica):
    api = await replica()
    database, wording = api.services[Database], Wording.of("default", QUESTION, Scope())
    await database.write(lambda session: remember(session, wording))

    def use(session):
        asked = {"collection": "default", "question": QUESTION, "scope": {}, "run_id": "r"}
        session.add(GapRow(id="g", signature=remember(session, wording), **asked))

    await race(api, "INSERT INTO gaps", database.write(use), database.write(forget_unused))
    assert await stored(api, select(QuestionRow.text)) == [QUESTION]


async def test_audits_are_spent_on_one_certificate(pair):
    one = pair[0]
    await one.post("/audits", json={"questions": [QUESTION]})
    await one.services[Worker].until_idle()
    audits = await stored(one, select(AuditRow.id))

    def issue(session):
        marks = {"threshold": 0.5, "max_error": 0.1, "released": 1, "wrong": 0}
        row = CertificateRow(key="k", setup={"collection": "default"}, issued_by="ann", **marks)
        certificates.issue(session, row, audits)

    first, second = (api.services[Database].write(issue) for api in pair)
    with pytest.raises(Conflict, match="another certificate"):
        await race(one, "UPDATE audits", first, second)


async def test_slack_notices_a_journal_entry_that_is_committed_after_a_later_one(replica):
    database = (await replica()).services[Database]
    entry = partial(record_entry, actor="ann", action="erase", subject="leave")
    async with held_before_commit(database, "INSERT INTO journal") as held:
        late = await held.start(database.write(entry))
        await database.write(entry)
        seen = await database.read(poll)
    await late
    assert (await database.read(poll)).journal != seen.journal
