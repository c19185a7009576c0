import math
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

from hintgate.app.bootstrap.hosted import Hosted
from hintgate.app.bootstrap.services import open_services
from hintgate.app.config.settings import Settings
from hintgate.errors import InvalidInput
from hintgate.graph.budget import Budget, Usage
from hintgate.graph.critics.rubric import Rubric
from hintgate.graph.meter import Meter
from hintgate.graph.policy import Situation
from hintgate.graph.state import Step
from hintgate.reward import checkpoint
from hintgate.reward.neural import Completion
from hintgate.reward.prm import PRM
from hintgate.training.tuning.steps.environment import Environment
from hintgate.training.tuning.steps.logged import LoggedRun, from_run
from hintgate.training.tuning.steps.rewards import Reward, ZeroReward
from hintgate.training.tuning.tuned_folder import card_of
from tests.hosted import Fault
from tests.loopback import api_of
from tests.reward.test_belief import Entails
from tests.standins import DOCUMENTS, DOUBTFUL, QUESTION, SURE, Script, overlap_models
from tests.training.tuning.toy import EXAMPLE, TEMPLATE, toy_environment


class Writes:
    name = "tuned"

    def __init__(self, *texts):
        self.texts = texts

    def complete(self, prompt, max_tokens, count):
        return Completion(tuple((text, 0.4) for text in self.texts), 50, 5)

    def head(self, prompt, texts):
        return [math.atanh(0.25 * at) for at in range(len(texts))]


@asynccontextmanager
async def served(engine, settings, **agent):
    engine = replace(engine, agent=replace(engine.agent, **agent))
    async with open_services(settings, engine) as services:
        transport = httpx.ASGITransport(api_of(services))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as api:
            rows = [
                {"id": document.id, "title": document.title, "text": document.text}
                for document in DOCUMENTS
            ]
            await api.post("/documents", json={"documents": rows})
            yield api


async def ask(api, question=EXAMPLE.question):
    return (await api.post("/ask", json={"question": question})).json()


async def test_a_tuned_writers_query_runs_beside_the_rules_and_its_garbage_does_not(engine, scorer):
    scorer.enough = 2
    writer = Writes("Missing: the head Query: boss of Kestrel", "garbage")
    async with served(engine, Settings(), writer=writer) as api:
        run = await ask(api)
    hint, search = run["steps"][2:4]
    assert (hint["models"], hint["prompts"]) == (["tuned"], ["write_search.v1"])
    assert search["queries"][0] == "boss of Kestrel"
    assert "Kestrel" in search["queries"]
    assert "garbage" not in str(run)
    assert run["usage"]["model_calls"] == 2


async def test_a_writer_takes_one_place_in_the_beam_and_never_the_answers_call(engine, scorer):
    scorer.enough = 2
    writer = Writes(*(f"Missing: it Query: written {n}" for n in range(3)))
    async with served(engine, Settings(strategy="beam"), writer=writer) as api:
        queries = (await ask(api))["steps"][3]["queries"]
    assert {"Kestrel", "written 0"} <= set(queries)

    situation = Situation("Who?", "Who?", {}, [], {})
    meter = Meter(Budget(model_calls=4), Usage(model_calls=3))
    await replace(engine.agent, writer=writer).hint(situation, None, meter)
    assert meter.usage.model_calls == 0


async def test_criteria_and_rationales_are_for_the_reviewer_alone(engine, scorer, provider):
    scorer.enough, scorer.verdicts = 2, Script(SURE, DOUBTFUL)
    provider.script("step_judge", "Rationale: <b>Sound</b>.\nLogic: good\nGrounding: good")
    async with AsyncExitStack() as stack:
        judge = Hosted(Settings(), stack).step_judge("any")
        critics = [judge, Rubric(Writes("Names the team | Is new | Is enough | A fourth"))]
        api = await stack.enter_async_context(
            served(engine, Settings(budget={"model_calls": 4}), critics=critics)
        )
        assert ((await ask(api))["status"], provider.calls) == ("answered", [])

        run = await ask(api)
        assert run["status"] == "pending_review"
        assert not any(word in str(run) for word in ("Sound", "Names the team"))
        review = (await api.get(f"/reviews/{run['review_id']}")).json()
        said = [
            (remark["step"], remark["by"], round(remark["score"], 2))
            for remark in review["steps"][-1]["remarks"]
        ]
        criteria = [(step, "rubric", score) for step in (0, 3) for score in (0, 0.25, 0.5)]
        assert said == [(0, "judge", 1), (3, "judge", 1), *criteria]
        known, _, found = provider.calls[1].turns[0].partition("Found:")
        assert ("telemetry" in known, "Marisol" in known, "Marisol" in found) == (True, False, True)
        page = (await api.get(f"/console/reviews/{run['review_id']}")).text
        assert (page.count("Names the team"), page.count("&lt;b&gt;Sound")) == (2, 2)

        provider.script("step_judge", Fault("AccessDeniedException"))
        again = await ask(api)
        review = (await api.get(f"/reviews/{again['review_id']}")).json()
        assert review["steps"][-1]["remarks"][0]["score"] is None
        decided = await api.post(f"/reviews/{review['id']}/decision", json={"action": "approve"})
        assert decided.json()["status"] == "answered"

        (await api.post("/erasures", json={"document_id": "beacon"})).raise_for_status()
        assert "Sound" not in (await api.get(f"/reviews/{run['review_id']}")).text


@pytest.mark.parametrize(
    ("most", "status"), [(None, "answered"), (0.7, "answered"), (0.6, "pending_review")]
)
async def test_semantic_entropy_above_its_limit_goes_to_review(engine, scorer, most, status):
    """Two answers as likely as each other have 0.69 nats."""
    shipped = checkpoint.load(checkpoint.SHIPPED)
    models = replace(overlap_models(Writes("27 days", "40 days")), entailer=Entails())
    prm = PRM(shipped.heads, models, shipped.info)

    async def check(request):
        return SURE.model_copy(update={"entropy": (await prm.check(request)).entropy})

    scorer.check = check
    async with served(engine, Settings(entropy_threshold=most)) as api:
        run = await ask(api, QUESTION)
        assert run["status"] == status
        reasons = [item["reason"] for item in (await api.get("/reviews")).json()["items"]]
    assert ["semantic entropy 0.69" in reason for reason in reasons] == [True] * (
        status != "answered"
    )


@pytest.mark.parametrize(
    ("marks", "expected"),
    [({}, {"Kestrel": 1, "Laptops": -1}), ({0: True}, {"Kestrel": 1, "Laptops": 1})],
)
async def test_a_logged_query_is_worth_its_mark_or_else_what_it_found(corpus, marks, expected):
    steps = [
        Step(node="hint_search", hint="Who heads it."),
        Step(node="retrieve", queries=["Laptops", "Kestrel"]),
        Step(node="generate"),
        Step(node="hint_search", hint='Nothing confirms "a withheld draft".'),
        Step(node="retrieve", queries=["a withheld draft"]),
        Step(node="grade"),
    ]
    run = LoggedRun(EXAMPLE.question, TEMPLATE.scope, steps, marks, 1, frozenset({"kestrel"}))
    environment = Environment(toy_environment(corpus).agent)
    (group,) = await from_run(environment, Reward(ZeroReward()), run, TEMPLATE)
    assert {rollout.searches[0].action.query: rollout.value for rollout in group} == expected


def test_a_folder_that_is_not_the_model_asked_for_is_refused():
    with pytest.raises(InvalidInput, match="holds no tuned model"):
        card_of(Path(), "writer")
    Path("serving").mkdir()
    card = Path("serving/hintgate.json")
    card.write_text('{"format": 1, "role": "rubric", "engine": "Generator", "version": "1"}')
    with pytest.raises(InvalidInput, match="is a rubric, not a writer"):
        card_of(Path(), "writer")
    card.write_text(card.read_text().replace("1,", "2,"))
    with pytest.raises(InvalidInput, match="too new"):
        card_of(Path(), "rubric")
