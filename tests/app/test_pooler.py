"""Replicas behind a transaction pooler that has fewer connections than they have."""

import asyncio

import psycopg

from tests.app.reviewing import ask, decide, items, put
from tests.standins import DOUBTFUL, SURE, Script


async def test_a_whole_life_passes_through_pgbouncer(pgvector, pgbouncer, replica):
    direct = pgvector.new_database()  # with no tables and no extension
    pooled = pgbouncer.url(direct.rpartition("/")[2])
    one, other = [await replica(database_url=pooled) for _ in range(2)]
    texts = {"leave": "Employees get 27 days of annual leave.", "desks": "Desks are of walnut."}
    await asyncio.gather(*map(put, (one, other), texts, texts.values()))
    runs = await asyncio.gather(*(ask(api) for api in (one, other) * 5))
    assert {run["short_answer"] for run in runs} == {"27 days"}

    one.scorer.verdicts = other.scorer.verdicts = Script(DOUBTFUL)
    pending = await ask(one)
    assert [review["id"] for review in await items(other, "/reviews")] == [pending["review_id"]]
    replies = await asyncio.gather(
        decide(one, pending, by="ann", action="approve"),
        decide(other, pending, by="bob", action="reject"),
    )
    assert sorted(reply.status_code for reply in replies) == [200, 409]

    one.scorer.verdicts = other.scorer.verdicts = Script(SURE)
    (await one.delete("/documents/desks")).raise_for_status()
    assert "walnut" not in (await other.post("/search", json={"question": "Desks?"})).text
    (await other.post("/erasures", json={"document_id": "leave"})).raise_for_status()
    assert "27 days" not in (await one.get(f"/ask/{runs[0]['id']}")).text
    assert await items(one, "/documents") == []
    assert [(await api.get("/readyz")).status_code for api in (one, other)] == [200, 200]
    with psycopg.connect(direct) as connection:
        others = "datname = current_database() AND pid <> pg_backend_pid() AND client_port > 0"
        [(opened,)] = connection.execute(f"SELECT count(*) FROM pg_stat_activity WHERE {others}")
        [(index,)] = connection.execute("SELECT value FROM facts WHERE name = 'index'")
    assert (opened <= pgbouncer.size, index.partition("-")[0]) == (True, "pgvector")
