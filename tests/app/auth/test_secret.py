"""A secret in one group's document is in nothing that another group can fetch."""

import itertools
import re

import pytest

from tests.app.reviewing import ask, decide, items
from tests.app.routes import console_routes, operations
from tests.standins import DOUBTFUL, JUNK, SURE, Script

SECRET = "zanzibar"
VAULT = {"id": "vault", "title": f"Vault {SECRET}", "groups": ["hr"]}
VAULT["text"] = f"The vault code word is {SECRET}. Ask {SECRET.title()} Security for the door."
ASKED = "What is the vault code word?"

pytestmark = pytest.mark.usefixtures("either_database")


@pytest.fixture
def settings():
    return {"audit_rate": 1, "rate_limit": 0}


@pytest.fixture
async def hr(api, as_key, generator):
    generator.replies = Script(SECRET)
    await api.post("/documents", json={"documents": [VAULT]})
    return await as_key("hana", groups=["hr"]), await as_key("hugo", "reviewer", groups=["hr"])


async def busy_day(api, asker, reviewer, scorer):
    """Leaves the secret in every kind of record. Returns all their ids."""
    runs = [first := await ask(asker, ASKED, conversation_id="talk")]
    await asker.post(f"/ask/{first['id']}/feedback", json={"helpful": False, "comment": SECRET})
    scorer.verdicts = Script(DOUBTFUL)
    runs.append(
        await ask(asker, "How many days of annual leave does it get?", conversation_id="talk")
    )
    turns = [{"role": "assistant", "text": f"{first['answer']}\n\nSources:"}]
    runs.append(await ask(asker, "And its laptops are replaced when?", history=turns))
    decisions = (
        {"action": "approve"},
        {"action": "edit", "answer": SECRET, "reuse": True},
        {"action": "retry", "hint": SECRET},
    )
    public = "How often are laptops replaced?"  # only the reviewer's words bring the secret in
    for question, decision in zip((ASKED, public, "Who heads Kestrel?"), decisions, strict=True):
        runs.append(await ask(asker, question))
        assert (await decide(reviewer, runs[-1], **decision)).is_success
    runs += [await ask(asker, question) for question in (ASKED, public, "Which vault code word?")]
    assert all(run["reused_from"] for run in runs[-3:-1])
    scorer.verdicts, scorer.enough = Script(JUNK), 2
    runs += [await ask(asker, f"Is the vault word {SECRET} {when}?") for when in ("today", "still")]
    await reviewer.post(
        f"/gaps/{(await items(reviewer, '/gaps'))[0]['id']}/answer", json={"answer": SECRET}
    )
    await reviewer.put("/flags/vault")
    scorer.verdicts, scorer.enough = Script(SURE), 1
    lists = ("/reviews", "/audits", "/answers", "/gaps")
    listed = [
        *[await items(api, path) for path in lists],
        await items(api, "/reviews", status="decided"),
    ]
    assert all(listed)
    return [item["id"] for item in itertools.chain(runs, *listed)]


async def all_it_can_fetch(api, client, ids):
    reads = [operation.path for operation in await operations(api) if operation.method == "GET"]
    reads += [
        path for method, path in console_routes() if method == "GET" and "sign-in" not in path
    ]
    reads += ["/reviews?status=decided", "/console/source?collection=default&id=vault"]
    said = {}
    for path in reads:
        for id_ in [*ids, "vault", "default"] if "{" in path else [""]:
            address = re.sub(r"\{[^}]*\}", id_, path) + ("?wait=0" if "events" in path else "")
            said[address] = (await client.get(address)).text
    tool = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    calls = [
        ("ask", {"question": ASKED}),
        ("search", {"question": ASKED}),
        ("fetch_result", {"id": ids[0]}),
    ]
    sent = [
        *(
            ("/ask", {"question": question})
            for question in (ASKED, "How often are laptops replaced?")
        ),
        ("/ask", {"question": "What is it?", "conversation_id": "talk", "stream": True, "wait": 0}),
        ("/ask", {"question": ASKED, "groups": ["hr"]}),
        ("/search", {"question": ASKED}),
        ("/search/explain", {"question": ASKED, "document_id": "vault"}),
        (
            "/v1/chat/completions",
            {"model": "default", "messages": [{"role": "user", "content": ASKED}]},
        ),
        *(
            ("/mcp", tool | {"params": {"name": name, "arguments": arguments}})
            for name, arguments in calls
        ),
    ]
    accept = {"Accept": "application/json, text/event-stream"}
    for number, (path, body) in enumerate(sent):
        said[f"{path} {number}"] = (await client.post(path, json=body, headers=accept)).text
    return {
        re.sub(r"[0-9a-f]{32}| \d+", "", route)
        for route, text in said.items()
        if SECRET in text.lower()
    }


async def test_another_group_finds_the_secret_nowhere(api, as_key, hr, scorer):
    ids = await busy_day(api, *hr, scorer)
    outsider = await as_key("erik", "reviewer", groups=["eng", "HR", "h"])
    assert await all_it_can_fetch(api, outsider, ids) == set()
    assert await all_it_can_fetch(api, hr[1], ids[:1]) >= {
        *("/ask", "/ask/", "/ask//events?wait=0", "/search", "/mcp", "/v1/chat/completions"),
        *("/reviews", "/audits", "/answers", "/gaps", "/documents", "/console/runs/"),
    }


async def test_a_run_is_withheld_from_its_asker_once_its_source_is_restricted(api, hr):
    run = await ask(hr[0], ASKED, conversation_id="talk")
    await api.post("/documents", json={"documents": [VAULT | {"groups": ["board"]}]})
    for path in (f"/ask/{run['id']}", f"/ask/{run['id']}/events", "/console/runs"):
        response = await hr[0].get(path)
        assert (response.status_code, SECRET in response.text.lower()) == (200, False)
    later = await ask(
        hr[0], "How many days of annual leave do employees get?", conversation_id="talk"
    )
    assert later["citations"]


async def test_a_run_stays_restricted_when_its_source_is_rewritten_for_all(api, as_key, hr, scorer):
    scorer.verdicts = Script(DOUBTFUL)
    await ask(hr[0], ASKED)
    await api.post("/documents", json={"documents": [{"id": "vault", "text": "It is closed."}]})
    assert await items(await as_key("erik", "reviewer"), "/reviews") == []
    assert len(await items(hr[1], "/reviews")) == 1


async def test_a_reviewer_cannot_reach_further_through_the_askers_groups(as_key, hr, scorer):
    scorer.verdicts = Script(DOUBTFUL)
    run, outsider = await ask(hr[0], "Who heads Kestrel?"), await as_key("erik", "reviewer")
    page = await outsider.get(f"/console/reviews/{run['review_id']}", params={"q": ASKED})
    assert (page.status_code, SECRET in page.text.lower()) == (200, False)
    guess = [{"document_id": "vault", "quote": SECRET}]
    assert (
        await decide(outsider, run, action="edit", answer="a", citations=guess)
    ).status_code == 422
    retried = await decide(outsider, run, action="retry", hint="the vault code word is")
    assert (retried.json()["status"], SECRET in retried.text.lower()) == ("pending_review", False)
    assert await items(outsider, "/reviews") == []


async def test_an_answer_carried_into_another_collection_stays_closed(api, as_key, hr, scorer):
    await api.post(
        "/documents?collection=wiki", json={"documents": [{"id": "a", "text": "Laptops last."}]}
    )
    turns = [{"role": "assistant", "text": (await ask(hr[0], ASKED))["answer"]}]
    scorer.verdicts = Script(DOUBTFUL)
    await ask(hr[0], "Do its laptops last?", collection="wiki", history=turns)
    limited = await as_key("erik", "reviewer", groups=["hr"], collections=["wiki"])
    assert [len(await items(client, "/reviews")) for client in (limited, hr[1])] == [0, 1]


async def test_rows_that_a_faulty_upload_keeps_get_its_groups(api, as_key):
    rows = [f'{{"id": "r{n}", "text": "Row {n}."}}\n' for n in range(2)]
    for query, content in (("", "".join(rows)), ("?groups=hr", rows[0] + "{broken")):
        await api.put(f"/documents/rows.jsonl{query}", content=content)
        await api.get("/collections/default?wait=60")
    outsider = await as_key("erik")
    assert (await outsider.get("/documents/r1")).status_code == 404
    assert "Row 1." not in (await outsider.post("/search", json={"question": "Row 1"})).text
