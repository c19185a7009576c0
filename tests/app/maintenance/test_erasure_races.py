import asyncio

from hintgate.app.db.database import Database
from hintgate.app.db.tables import RunRow
from hintgate.app.runs.worker import Worker
from tests.app.reviewing import ask
from tests.races import held_before_commit
from tests.standins import QUESTION

LEAVE = {"documents": [{"id": "leave", "text": "Employees get 27 days of annual leave."}]}


async def test_an_erasure_reaches_a_run_of_another_collection_that_is_inheriting_the_text(replica):
    one, other = await replica(works=False), await replica()
    await other.post("/documents", json=LEAVE)
    await other.put("/collections/elsewhere")
    answer = (await ask(other))["answer"]
    await other.services[Worker].drain(0)
    history = [{"role": "user", "text": QUESTION}, {"role": "assistant", "text": answer}]
    async with held_before_commit(one, "INSERT INTO readings") as held:
        asking = await held.start(
            ask(one, "Is it paid?", collection="elsewhere", history=history, wait=0)
        )
        erasing = await held.race(other.post("/erasures", json={"document_id": "leave"}))
    run, erased = await asyncio.gather(asking, erasing)
    row = await one.services[Database].read(lambda session: session.get(RunRow, run["id"]))
    assert (erased.json()["runs"], row.history) == (2, [])
