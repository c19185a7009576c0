"""Metadata, dates and groups."""

from datetime import date

import pytest

from hintgate.app.auth.principal import Principal, Role
from hintgate.app.documents.schemas import Selection
from hintgate.app.documents.service import Documents
from hintgate.app.runs.schemas import Explain, Search
from hintgate.app.runs.search import Searches
from hintgate.corpus.attributes import Scope
from hintgate.errors import Forbidden, NotFound
from tests.standins import DOUBTFUL, QUESTION, Script

VARIANTS = {
    "old": {"valid_until": "2020-12-31"},
    "future": {"valid_from": "2999-01-01"},
    "eu": {"metadata": {"region": ["EU", "UK"], "year": 2026}, "url": "https://example.com/eu"},
    "us": {"metadata": {"region": "US"}},
    "secret": {"groups": ["hr", "board"]},
}


@pytest.fixture
async def found(api):
    text = "Employees get 27 days of annual leave."
    rows = [{"id": id_, "text": text, **more} for id_, more in VARIANTS.items()]
    await api.post("/documents?collection=c", json={"documents": rows})

    async def found(**scope):
        reply = await api.post("/search", json={"question": QUESTION, "collection": "c", **scope})
        return " ".join(sorted(passage["document_id"] for passage in reply.json()["passages"]))

    return found


async def test_a_search_sees_what_is_in_force_matches_and_may_be_read(found):
    assert await found() == "eu secret us"
    assert await found(as_of="2020-12-31") == "eu old secret us"
    assert await found(as_of="2999-01-01", groups=[]) == "eu future us"
    assert await found(groups=["board"]) == "eu secret us"
    assert await found(filter={"region": "UK", "year": 2026}) == "eu"
    assert await found(filter={"region": ["US", "EU"]}) == "eu us"
    assert await found(filter={"region": "Mars"}) == ""


async def test_an_answer_cites_the_source_address(api, found):
    body = {"question": QUESTION, "collection": "c", "filter": {"region": "EU"}}
    run = (await api.post("/ask", json=body)).json()
    assert [citation["url"] for citation in run["citations"]] == ["https://example.com/eu"]


async def test_a_second_hop_and_a_reviewers_retry_stay_in_scope(api, scorer):
    secret = {"id": "kestrel", "text": "Kestrel is headed by Marisol Quennell.", "groups": ["hr"]}
    await api.post("/documents", json={"documents": [secret]})
    scorer.enough, scorer.verdicts = 9, Script(DOUBTFUL)
    body = {"question": "Who leads the owner of the Beacon service?", "groups": ["sales"]}
    run = (await api.post("/ask", json=body)).json()
    assert any("Kestrel" in step["queries"] for step in run["steps"])
    retry = {"action": "retry", "hint": "Marisol Quennell heads Kestrel"}
    await api.post(f"/reviews/{run['review_id']}/decision", json=retry)
    assert "is headed by" not in repr(scorer.requests)
    await api.post("/ask", json=body | {"groups": ["hr"]})
    assert "is headed by" in repr(scorer.requests)


async def test_an_asker_learns_nothing_of_a_document_outside_their_groups(services, found):
    asker = Principal("ada", Role.ASKER, frozenset({"sales"}))
    asked = {"question": QUESTION, "collection": "c"}
    result = await services[Searches].search(asker, Search(**asked))
    assert {passage.document_id for passage in result.passages} == {"eu", "us"}
    listed = await services[Documents].page(asker, Selection(collection="c"))
    assert [document.id for document in listed.items] == ["eu", "future", "old", "us"]
    translate_errors = await services[Searches].explain(
        asker, Explain(**asked, document_id="secret")
    )
    assert translate_errors.stage == "missing"
    with pytest.raises(NotFound):
        await services[Documents].get(asker, "c", "secret")
    with pytest.raises(Forbidden):
        await services[Searches].search(asker, Search(**asked, groups=["hr"]))


async def test_a_draft_is_not_approved_once_its_source_is_restricted(api, pending):
    text = "Employees get 27 days of annual leave."
    restricted = {"id": "leave", "title": "Leave", "text": text, "groups": ["hr"]}
    await api.post("/documents", json={"documents": [restricted]})
    approval = await api.post(
        f"/reviews/{pending['review_id']}/decision", json={"action": "approve"}
    )
    assert approval.status_code == 409


async def test_a_draft_is_not_approved_once_its_source_has_lapsed(api, found, scorer, monkeypatch):
    scorer.verdicts = Script(DOUBTFUL)
    await api.put("/documents/a.txt?collection=d&valid_until=2998-01-01", content=QUESTION)
    await api.get("/collections/d?wait=60")
    run = (await api.post("/ask", json={"question": QUESTION, "collection": "d"})).json()
    monkeypatch.setattr(Scope, "now", lambda self: self.model_copy(update={"as_of": date.max}))
    assert (await api.get(f"/reviews/{run['review_id']}")).json()["source_changed"]


@pytest.mark.parametrize(
    "query", ["group=hr", "url=javascript:go()", "valid_from=2026", "metadata=a"]
)
async def test_an_upload_with_a_faulty_attribute_is_refused(api, query):
    assert (await api.put(f"/documents/a.txt?{query}", content="Text.")).status_code == 422
    assert (await api.get("/documents/a.txt")).status_code == 404
