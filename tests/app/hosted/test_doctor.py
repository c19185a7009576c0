import json

import pytest

from hintgate.app.cli.doctor import doctor
from hintgate.app.config.settings import Settings
from tests.hosted import GOOD, HAIKU, SONNET, Fault, Says, judge
from tests.processes import REAL, cli

DENIED = Fault("AccessDeniedException")


def counting(most):
    return lambda call: Says("Yes.", counted=min(len(call.turns[0].split()), most))


@pytest.fixture(autouse=True)
def able_models(provider):
    provider.script("restate", "Question: When does annual leave lapse?")
    provider.script("judge", judge(["27 days"]))
    provider.script("step_judge", "Rationale: It found it.\nLogic: good\nGrounding: good")
    provider.script("other", counting(16_384))


@pytest.fixture
def examine(capsys):
    async def examine(**changed):
        await doctor(Settings(**changed), as_json=True)
        checks = json.loads(capsys.readouterr().out)["checks"]
        return {check["name"]: f"{check['status']}: {check['detail']}" for check in checks}

    return examine


def test_it_tries_each_dependency_and_names_the_remedy(provider):
    provider.faults[SONNET] = DENIED
    done = cli(
        *("doctor", "--json"),
        program=REAL,
        status=1,
        HINTGATE_FALLBACK_MODEL="jp.anthropic.claude-sonnet-4-5-20250929-v1:0",
        HINTGATE_EMBEDDER="openai:nomic",
        HINTGATE_WEBHOOK_URL=f"{provider.url}/hook",
        HINTGATE_WEBHOOK_SECRET="s",
        HINTGATE_SCORER_URL=provider.url,
    )
    checks = {check["name"]: check for check in json.loads(done.stdout)["checks"]}
    failing = {name for name, check in checks.items() if check["status"] == "failed"}
    assert failing == {"answer model", "scorer"}
    assert "Allow bedrock:InvokeModel" in checks["answer model"]["detail"]
    assert "price is unknown" in checks["fallback model"]["detail"]
    assert "retiring" in checks["fallback model"]["detail"]
    assert {checks[name]["status"] for name in ("hint model", "embedder", "webhook")} == {"ok"}


async def test_each_model_does_its_own_job(either, examine):
    found = await examine(step_judge_model=SONNET)
    names = ("hint model", "answer model", "judge model", "step judge")
    assert all(found[name].startswith("ok") for name in names), found
    assert {(call.job, call.model) for call in either.calls if call.job != "other"} == {
        *((job, HAIKU) for job in ("restate", "hint", "judge")),
        *((job, SONNET) for job in ("answer", "step_judge")),
    }


@pytest.mark.parametrize(
    ("job", "replies", "name", "status", "said"),
    [
        ("restate", ["Sure!"], "hint model", "failed", "Question:"),
        ("restate", ["Question: When does it lapse?"], "hint model", "warning", "its subject"),
        ("hint", [Says("", thinking=20_000)], "hint model", "failed", "REASONING_EFFORT"),
        ("answer", ["27 days."], "answer model", "failed", "passage's key"),
        ("answer", ["27 days.", GOOD], "answer model", "warning", "needed a repair"),
        ("answer", ["Missing: All of it."], "answer model", "failed", "missed an answer"),
        ("judge", [judge(["27 days", "December"])], "judge model", "failed", "contradicts"),
        ("judge", [judge([])], "judge model", "failed", "did not pass"),
        ("step_judge", ["Fine."], "step judge", "failed", "Rationale:"),
    ],
)
async def test_it_says_what_is_wrong_with_a_reply(
    provider, examine, job, replies, name, status, said
):
    provider.script(job, *replies)
    finding = (await examine(step_judge_model=SONNET))[name]
    assert (finding.startswith(status), said in finding) == (True, True), finding


async def test_it_finds_a_context_that_is_too_small(provider, examine):
    own = {"policy": "openai", "answer_model": "m"}
    assert (await examine(**own))["context"].startswith("ok")
    provider.script("other", counting(2050))
    assert "OLLAMA_CONTEXT_LENGTH" in (await examine(**own))["context"]


async def test_it_finds_an_embedder_that_reads_too_little(provider, examine):
    provider.refuses_to_embed = lambda text: len(text) > 500 and Fault(400, "too long")
    assert "--ubatch-size" in (await examine(policy="local", embedder="openai:m"))["embedder"]
